"""docs/inputs.md against the code. Run this file with python to rewrite the page's generated tables."""

import re
from pathlib import Path

from ldlib.align.quality import THRESHOLDS
from ldlib.read.formats import FORMATS, PLAIN, SYNONYMS

PAGE = Path(__file__).parents[2] / "docs/inputs.md"
WAYS = {"chi_square": "chi-square", "se": "effect / SE", "p": "p"}


def names(words):
    return ", ".join(" or ".join(f"`{name}`" for name in word.split("|")) for word in words.split())


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def format_row(form):
    listed = form.columns.get("effect_allele")
    effect = "By its name" if listed is None else names(listed.replace(" ", "|")) or "The last allele in the id"
    ways = "" if form.z_from == PLAIN.z_from else ", then ".join(WAYS[way] for way in form.z_from)
    return [form.name, names(form.signature), effect, ways, form.build or ""]


def generated(page):
    limits = {purpose: [f"{info:g}", f"{maf:g}", f"{n:.0%}"] for purpose, (info, maf, n) in THRESHOLDS.items()}
    tables = {
        "formats": table(["Format", "Recognised by", "Effect allele", "z from", "Build"], map(format_row, FORMATS)),
        "columns": table(
            ["Key", "Names, best first"], ([f"`{key}`", names(text)] for key, text in SYNONYMS.items() if text)
        ),
        "quality": table(
            ["`purpose`", "INFO at least", "MAF above", "N at least, of its 90th percentile"],
            ([f"`{purpose}`", *cells] for purpose, cells in limits.items()),
        ),
    }
    for name, text in tables.items():
        page, count = re.subn(rf"(?s)(<!-- generated: {name} -->\n).*?(<!-- end -->)", rf"\1\n{text}\n\n\2", page)
        assert count == 1
    return page


def test_tables_match_the_code():
    page = PAGE.read_text(encoding="utf-8")
    assert page == generated(page), f"run python {__file__}"


if __name__ == "__main__":
    PAGE.write_text(generated(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
