"""Prose, cautions and tables that display themselves. Users' text stays text."""

import html
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from textwrap import dedent, indent
from typing import Any, Self, TypeVar

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from ldlib.errors import InputError, suggest
from ldlib.tables import Step

Choice = TypeVar("Choice")
Formats = Mapping[str, str | Callable[[Any], str]]


class Text(str):
    """Plain sentences, which a notebook displays from their `markdown`."""

    markdown: str

    def __new__(cls, markdown: str) -> Self:
        text = super().__new__(cls, html.unescape(re.sub(r"(?m)^> ?|[*`]|</?span>", "", markdown)))
        text.markdown = markdown
        return text

    def __reduce__(self) -> tuple[Any, ...]:
        return Text, (self.markdown,)

    def _repr_markdown_(self) -> str:
        return self.markdown


class Caution(Text):
    """One thing to be careful about. Its topic and its text are Markdown."""

    topic: str
    text: str

    def __new__(cls, topic: str, text: str) -> Self:
        caution = super().__new__(cls, indent(f"**{topic}.** {text}", "> ", lambda _: True))
        caution.topic, caution.text = topic, text
        return caution

    def __reduce__(self) -> tuple[Any, ...]:
        return Caution, (self.topic, self.text)


@dataclass(frozen=True)
class Table:
    """Rows for reading. Numbers have four digits, unless `formats` gives their column a format or a function."""

    rows: pd.DataFrame
    caption: str = ""
    formats: Formats = field(default_factory=dict)

    def _repr_html_(self) -> str:
        rows = self.rows.reset_index(drop=not any(self.rows.index.names))
        forms = [self.formats.get(name) for name in rows.columns]
        styles = ["right;white-space:nowrap" if kind.kind in "iuf" else "left" for kind in rows.dtypes]

        def line(tag: str, texts: Iterable[str]) -> str:
            pairs = zip(styles, map(html.escape, texts), strict=True)
            cells = "".join(f'<{tag} style="text-align:{style}">{text}</{tag}>' for style, text in pairs)
            return f"<tr>{cells}</tr>\n"

        title = f"<caption>{html.escape(self.caption)}</caption>" if self.caption else ""
        head = line("th", map(str, rows.columns))
        body = "".join(line("td", map(_cell, values, forms)) for values in rows.itertuples(index=False))
        return f'<table class="mathjax_ignore">{title}<thead>{head}</thead><tbody>{body}</tbody></table>'

    def __repr__(self) -> str:
        return f"{self.caption}\n{self.rows.to_string(index=False, float_format='{:.4g}'.format)}".strip("\n")


class Passage(list[Any]):
    """Texts and tables that are read in order."""

    if_empty: Text | None = None  # what a report says in their place

    def _ipython_display_(self) -> None:
        show(*self)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self))


@dataclass(frozen=True)
class View:
    """How one kind of result explains itself. Each function takes the result, and each plain string is Markdown."""

    summary: Callable[[Any], str]
    cautions: Callable[[Any], Iterable[Caution]]
    methods: Callable[[Any], str]
    plots: Mapping[str, Callable[[Any, Any], Figure]]  # each also takes axes or None; the first is the main figure
    topics: Mapping[str, Callable[[Any], Iterable[str | Table]]] = field(default_factory=dict)

    def cautions_of(self, result: Any) -> Passage:
        cautions = Passage(self.cautions(result))
        cautions.if_empty = Text("None of the checks on these data raised a caution.")
        return cautions

    def text_of(self, write: Callable[[Any], str], result: Any) -> Text:
        return Text(write(result))

    def passage_of(self, write: Callable[[Any], Iterable[str | Table]], result: Any) -> Passage:
        return Passage(Text(part) if type(part) is str else part for part in write(result) if part)

    def choose(self, choices: Mapping[str, Choice], name: str | None) -> Choice:
        if name is not None and name not in choices:
            raise InputError(f"This result has no '{name}' to show. {suggest(name, choices)}")
        return choices[name or next(iter(choices))]


def show(*parts: Text | Table) -> None:
    for part in parts:
        if isinstance(part, Text):
            display_as("text/markdown", part.markdown)
        else:
            display_as("text/html", part._repr_html_())


def display_as(kind: str, content: str, **metadata: Any) -> None:
    display({kind: content}, metadata=metadata, raw=True)


def say(markdown: str) -> None:
    show(Text(dedent(markdown).strip()))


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


def show_table(table: pd.DataFrame, *, formats: Formats | None = None, caption: str = "") -> None:
    show(Table(table, caption, formats or {}))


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


def steps_table(steps: Mapping[str, Iterable[Step]] | Iterable[Step]) -> pd.DataFrame:
    """What each step removed: from one table, or from several by name."""
    named = steps if isinstance(steps, Mapping) else {"": steps}
    rows = [(name, step.reason, step.removed, step.remaining) for name, taken in named.items() for step in taken]
    table = pd.DataFrame(rows, columns=["Trait", "Step", "Removed", "Remaining"])
    return table if isinstance(steps, Mapping) else table.drop(columns="Trait")
