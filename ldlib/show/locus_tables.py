"""The tables of the fine-mapping and colocalisation reports, and the record of how their inputs were read."""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd
import polars as pl

from ldlib.analyse.fine_mapping import Scan
from ldlib.analyse.locus import LDSource, LocusFit
from ldlib.analyse.prepare import Omissions, Origin
from ldlib.show.text import Table, escape, steps_table

MOST_ROWS, MOST_MEMBERS = 40, 200
HEADINGS = {
    "z": "z",
    "pip": "PIP",
    "pos": "Position",
    "credible_set": "Set",
    "se": "SE",
    "p": "p",
    "log_bayes_factor": "Log Bayes factor",
}
FORMATS = (
    dict.fromkeys(["z", "Conditional z", "Log likelihood ratio", "Log Bayes factor", "Log posterior odds"], "{:,.1f}")
    | dict.fromkeys(["PIP", "Posterior", "H3", "H4"], "{:.3f}")
    | {"p": "{:.1e}", "Beta": "{:.3g}", "SE": "{:.2g}"}
    | {"Coverage": "{:.2f}", "Purity": "{:.2f}", "Effective panel size": "{:,.0f}", "Prior of sharing": "{:.2g}"}
)


def first_rows(table: pd.DataFrame, caption: str, *, most: int = MOST_ROWS) -> Iterator[Table]:
    """The top of a table under readable headings, without the columns that are empty. Nothing if it has no rows."""
    if len(table) > most:
        caption += f" ({most} of {len(table):,})"
    if len(table):
        shown = table.head(most).replace("", None).dropna(axis="columns", how="all")
        shown = shown.rename(columns=lambda name: HEADINGS.get(name, name.capitalize().replace("_", " ")))
        yield Table(shown, caption, FORMATS)


def loci(scan: Scan) -> Iterator[Table]:
    table = scan.table.drop(columns=["note", "effective_panel_size"] if scan.ld.in_sample else "note")
    caption = "Loci, strongest first. The lead variant has the largest |z|, and the best variant the largest PIP"
    return first_rows(table.sort_values("z", key=abs, ascending=False), caption)


def sets(locus: LocusFit) -> Iterator[Table]:
    rows = [
        {"credible_set": number, "lead_variant": locus.frame["variant"][found.lead], "size": len(found.indices)}
        | {"coverage": found.coverage, "purity": found.purity, "log_bayes_factor": found.log_bayes_factor}
        for number, found in enumerate(locus.credible_sets, 1)
    ]
    yield from first_rows(pd.DataFrame(rows), f"The credible sets of {locus.name}")
    if rows:
        table = locus.members.drop("chrom", "z").to_pandas()
        yield from first_rows(table, "Their members, from the most probable; all are in members.tsv", most=MOST_MEMBERS)


def conditional(locus: LocusFit) -> Iterator[Table]:
    if locus.given:
        rows = locus.own.filter(pl.col("set_aside").is_null(), pl.col("conditional_z").is_not_nan())
        top = rows.sort(-pl.col("conditional_z").abs()).select("variant", "pos", "z", "conditional_z").head(5)
        caption = f"The strongest associations given {', '.join(locus.given)}. Outside LD makes a conditional z noisy"
        yield from first_rows(top.to_pandas(), caption)


def configurations(locus: LocusFit) -> Iterator[Table]:
    caption = f"The most probable sets of up to three causal variants in {locus.name}"
    return first_rows(pd.DataFrame(locus.explanations), caption)


def left_out(names: Iterable[str], omissions: Iterable[Omissions]) -> Iterator[Table]:
    for name, lost in zip(names, omissions, strict=True):
        yield from first_rows(lost.rows.to_pandas(), f"Significant variants of {name} left out", most=5)


def inputs(traits: Sequence[Origin], references: Iterable[LDSource]) -> Iterator[str | Table]:
    """What the data are, what was assumed or repaired in reading them, and which variants each step removed."""
    described = [(trait.name, trait.about, *trait.notes) for trait in traits]
    for name, *texts in described + [("LD", ld.about, *ld.notes) for ld in dict.fromkeys(references)]:
        if sentences := [text.removesuffix(".") for text in texts if text]:
            yield f"**{escape(name)}.** {escape('. '.join(sentences))}."
    yield Table(pd.DataFrame([{"Trait": trait.name, "File": trait.source, **trait.reading} for trait in traits]))
    steps = {trait.name: trait.steps for trait in traits}
    yield Table(steps_table(steps if len(traits) > 1 else traits[0].steps), "Variants removed at each step")
