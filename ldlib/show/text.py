"""Prose, tables and findings in a notebook. Users' text stays text."""

import html
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from textwrap import dedent, indent
from typing import Any

import pandas as pd
from IPython.display import display

from ldlib.tables import Step, Sumstats


@dataclass(frozen=True)
class Finding:
    """One statement of a report, in Markdown."""

    topic: str
    text: str
    caution: bool = False


def say(markdown: str) -> None:
    display({"text/markdown": dedent(markdown).strip()}, raw=True)  # type: ignore[no-untyped-call]


def escape(text: object) -> str:
    """A user's text for Markdown. A dollar gets an element of its own, where MathJax cannot pair it with another."""
    entities = re.sub(r"[^\w ,.]|_", lambda found: f"&#{ord(found[0])};", " ".join(str(text).split()))
    return entities.replace("&#36;", "<span>&#36;</span>")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{f'{count:,}' if count else 'no'} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[object], most: int = 5) -> str:
    texts = [escape(name) for name in names]
    texts = [*texts[: most - 1], f"{len(texts) - most + 1:,} more"] if len(texts) > most else texts
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def probability(p: float) -> str:
    return "above 0.99" if p > 0.995 else "below 0.01" if p < 0.005 else f"{p:.2f}"


def show_findings(findings: Iterable[Finding]) -> None:
    if paragraphs := [indent(f"**{it.topic}.** {it.text}", "> " * it.caution, lambda _: True) for it in findings]:
        say("\n\n".join(paragraphs))


def show_table(
    table: pd.DataFrame, *, formats: Mapping[str, str | Callable[[Any], str]] | None = None, caption: str = ""
) -> None:
    """Every row, with numbers to four digits unless `formats` gives a column a format string or a function."""
    table = table.reset_index(drop=not any(table.index.names))
    chosen = [(formats or {}).get(name) for name in table.columns]
    styles = ("right;white-space:nowrap" if kind.kind in "iuf" else "left" for kind in table.dtypes)
    sides = [f' style="text-align:{style}"' for style in styles]

    def row(tag: str, texts: Iterable[str]) -> str:
        cells = (f"<{tag}{side}>{html.escape(text)}</{tag}>" for side, text in zip(sides, texts, strict=True))
        return f"<tr>{''.join(cells)}</tr>\n"

    title = f"<caption>{html.escape(caption)}</caption>" if caption else ""
    head = row("th", map(str, table.columns))
    body = "".join(row("td", map(_cell, values, chosen)) for values in table.itertuples(index=False))
    markup = f'<table class="mathjax_ignore">{title}<thead>{head}</thead><tbody>{body}</tbody></table>'
    display({"text/html": markup}, raw=True)  # type: ignore[no-untyped-call]


def _cell(value: Any, form: str | Callable[[Any], str] | None) -> str:
    if pd.isna(value) is True:
        return "–"
    if form:
        return form.format(value) if isinstance(form, str) else form(value)
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.api.types.is_float(value) and abs(float(value)) < 1000:
        return f"{value + 0.0:.4g}"
    return f"{value:,.0f}" if pd.api.types.is_number(value) else str(value)


def reading_table(studies: Mapping[str, Sumstats]) -> pd.DataFrame:
    """How each file was read."""
    return pd.DataFrame([{"Trait": name, "File": gwas.source, **gwas.reading} for name, gwas in studies.items()])


def steps_table(steps: Mapping[str, Iterable[Step]] | Iterable[Step]) -> pd.DataFrame:
    """What each step removed: from one table, or from several by name."""
    named = steps if isinstance(steps, Mapping) else {"": steps}
    rows = [(name, step.reason, step.removed, step.remaining) for name, taken in named.items() for step in taken]
    table = pd.DataFrame(rows, columns=["Trait", "Step", "Removed", "Remaining"])
    return table if isinstance(steps, Mapping) else table.drop(columns="Trait")
