"""The number of people and the effective N of a GWAS, from its columns or its header."""

import re

import polars as pl

from ldlib.read.layout import Layout


def _stated(pattern: str, text: str) -> float | None:
    return float(found[1]) if (found := re.search(rf"(?i)\b{pattern}(\d+)", text)) else None


class SampleSize:
    """How one file's N is obtained: `n` and `n_effective` are expressions, or None where the file has no such N."""

    def __init__(self, layout: Layout, sample: pl.DataFrame, preamble: str) -> None:
        self.notes: list[str] = []
        header = " ".join(layout.names) + " " + preamble
        totals = {
            "cases": "(?:FRQ[ _.]?A[ _.]?|TotalCases=)",
            "controls": "(?:FRQ[ _.]?U[ _.]?|TotalControls=)",
            "n": "TotalSamples=",
        }
        stated = {role: pl.lit(_stated(pattern, header), pl.Float64) for role, pattern in totals.items()}
        given = {role: pl.col(role) if role in layout else pl.lit(None, pl.Float64) for role in totals}
        ways = {
            "{cases} + {controls}": given["cases"] + given["controls"],
            "{n}": given["n"],
            "The study's total, from the header": pl.coalesce(
                stated["n"], stated["cases"].fill_null(0) + stated["controls"]
            ),
        }
        ways = {text: pl.when(n.is_between(0, 1e10, closed="none")).then(n) for text, n in ways.items()}
        used = [text for text, n in ways.items() if sample.with_columns(n=n)["n"].count()]
        named = {role: layout[role] for role in layout.columns}
        used = used or [text for text in ways if text[0] == "{" and set(re.findall(r"\w+", text)) <= set(named)]
        self.n = pl.coalesce(ways[text] for text in used) if used else None
        descriptions = [f"{text.format(**named)} (people)" for text in used[:1]]

        share = pl.coalesce(given["cases"] / pl.coalesce(*ways.values()), stated["cases"] / ways[list(ways)[-1]])
        middle = sample.select(share.median()).item()
        self.case_fraction: float | None = middle if middle and 0 < middle < 1 else None

        self.n_effective = None
        if role := next((role for role in ("half_n_effective", "n_effective") if role in layout), None):
            half = role == "half_n_effective" or (role not in layout.chosen and self._is_half(layout, sample, preamble))
            self.n_effective = pl.when(pl.col(role).is_between(0, 1e10, closed="none")).then(pl.col(role) * (1 + half))
            descriptions.append(f"{'Twice ' * half}{layout[role]} (effective N)")
            if layout.format.name == "LDSC .sumstats" and sample.select(self.n_effective.eq(self.n).all()).item():
                self.n, descriptions = None, descriptions[-1:]  # as `write_sumstats` marks an effective N
        self.description = "; ".join(descriptions) or "None in the file"

    def _is_half(self, layout: Layout, sample: pl.DataFrame, preamble: str) -> bool:
        """Some PGC releases call half the effective N `Neff`. That is at most half the pooled counts' value."""
        if self.n is None or self.case_fraction is None or "PGCV1.0" in preamble.upper():
            return False
        pooled = 4 * self.n * self.case_fraction * (1 - self.case_fraction)
        ratio = sample.select((pl.col("n_effective") / pooled).median()).item()
        if ratio is None or ratio > 0.52:
            return False
        half = layout.format.name.startswith("PGC") or ratio > 0.4
        if "se" in layout and "frequency" in layout:  # uneven cohorts also lower the ratio, but not this one
            implied = 2 / (pl.col("frequency") * (1 - pl.col("frequency")) * pl.col("se") ** 2)
            half &= not 0.75 < (sample.select((implied / pl.col("n_effective")).median()).item() or 0) < 1.25
        self.notes.append(
            f"{layout['n_effective']} is {ratio:.2f} of the effective N of the pooled cases and controls, and was "
            f"taken as {'half the effective N and doubled' if half else 'the full effective N'}. "
            "To decide otherwise, name it in `columns` as n_effective or half_n_effective."
        )
        return half
