"""The tables of the fine-mapping and colocalisation reports, and the record of how their inputs were read."""

from collections.abc import Iterable

import pandas as pd
import polars as pl

from ldlib.analyse.colocalisation import PairedLocus
from ldlib.analyse.fine_mapping import Scan
from ldlib.analyse.locus import LocusFit, variant_names
from ldlib.estimate.colocalisation import Colocalisation
from ldlib.estimate.configurations import Configurations
from ldlib.read.datasets import credit
from ldlib.read.traits import Trait
from ldlib.show.text import Finding, escape, show_findings, show_table
from ldlib.tables import Panel, Step, Variants

MOST_ROWS = 40
HEADINGS = {"z": "z", "pip": "PIP", "pos": "Position", "credible_set": "Set", "log_bayes_factor": "Log Bayes factor"}
FORMATS = (
    dict.fromkeys(["z", "Conditional z", "Log likelihood ratio", "Log Bayes factor", "Log posterior odds"], "{:,.1f}")
    | dict.fromkeys(["PIP", "Posterior", "H3", "H4"], "{:.3f}")
    | {"Coverage": "{:.2f}", "Purity": "{:.2f}", "Effective panel size": "{:,.0f}", "Prior of sharing": "{:.2g}"}
)


def show_rows(table: pd.DataFrame, caption: str, *, most: int = MOST_ROWS) -> None:
    """The first rows of a result's table, under readable headings, without the columns that are empty."""
    if len(table):
        shown = table.head(most).replace("", None).dropna(axis="columns", how="all")
        shown = shown.rename(columns=lambda name: HEADINGS.get(name, name.capitalize().replace("_", " ")))
        show_table(shown, formats=FORMATS, caption=caption + f" ({most} of {len(table):,})" * (len(table) > most))


def show_loci(scan: Scan) -> None:
    table = scan.table.drop(columns=["note", *["effective_panel_size"] * scan.fitter.in_sample])
    table = table.loc[table["z"].abs().nlargest(MOST_ROWS).index.sort_values()]
    show_rows(table, f"The {len(table)} strongest loci; all are in loci.tsv" if len(scan.loci) > MOST_ROWS else "")


def show_sets(scan: Scan, locus: LocusFit) -> None:
    table = scan.credible_sets[scan.credible_sets["locus"] == locus.name]
    members = (text.split(",") for text in table["variants"])
    table = table.assign(other_members=[", ".join(names[1:4]) + ", …" * (len(names) > 4) for names in members])
    table = table.drop(columns=["locus", "chrom", "log_bayes_factor", "variants"])
    show_rows(table, "Credible sets. Purity is the least |r| between two members")


def show_conditional(locus: LocusFit, given: str | Iterable[str]) -> None:
    if "conditional_z" in locus.frame:
        ids = {*locus.frame["variant"], *locus.frame["gwas_variant"]}
        here = [name for name in variant_names(given) if name in ids]
        rows = locus.own.filter(pl.col("set_aside").is_null(), pl.col("conditional_z").is_not_nan())
        top = rows.sort(-pl.col("conditional_z").abs()).select("variant", "pos", "z", "conditional_z").head(5)
        caption = f"The strongest associations given {', '.join(here)}. Outside LD makes a conditional z noisy"
        show_rows(top.to_pandas(), caption)


def show_configurations(locus: LocusFit, configurations: Configurations) -> None:
    table = configurations.table
    names = [" + ".join(locus.frame["variant"].gather(indices)) or "none" for indices in table.pop("indices")]
    table.insert(0, "causal_variants", names)
    show_rows(table, "The most probable configurations of up to three causal variants")
    support = {k: configurations.pip[found.indices].sum() for k, found in enumerate(locus.credible_sets, 1)}
    if doubted := [f"set {k} a probability of {p:.2f}" for k, p in support.items() if p < 0.5 and len(support) <= 3]:
        text = f"This table has a stricter prior than the fit, and gives {' and '.join(doubted)}."
        show_findings([Finding("The data leave room for doubt", f"{text} Treat that as tentative.", caution=True)])


def show_pairs(pair: PairedLocus) -> None:
    table = pair.table.iloc[1:].sort_values("H4", ascending=False)
    columns = ["first_set", "first_lead", "second_set", "second_lead", "H3", "H4"]
    show_rows(table[columns], "Pairs of credible sets, from the likeliest to be shared", most=12)


def prior_table(best: Colocalisation) -> pd.DataFrame:
    """H3 and H4 with the prior of sharing ten times smaller, as used, and ten times larger."""
    priors = (best.priors[2] * factor for factor in (0.1, 1, 10))
    return pd.DataFrame([(p, *best.at_prior(p)[3:]) for p in priors], columns=["prior_of_sharing", "H3", "H4"])


def sources(traits: Iterable[Trait], aligned: Iterable[Variants], reference: Variants) -> str:
    """What the data are, and what was assumed or repaired in reading them."""
    lines = [f"**{escape(trait.name)}.** {escape(trait.about)}." for trait in traits if trait.about]
    if isinstance(reference, Panel) and credit(reference.source):
        lines.append(f"**LD.** {escape(credit(reference.source))}.")
    notes = dict.fromkeys((part.source, note) for part in (*aligned, reference) for note in part.notes)
    return "\n\n".join(lines + [f"{escape(source)}: {escape(note)}" for source, note in notes])


def steps(aligned: Variants, loci: Iterable[LocusFit]) -> list[Step]:
    """Every step that removed variants, from the file to the loci."""
    used = sum(int(locus.frame["inside"].sum()) for locus in loci)
    return [*aligned.steps, Step("Not among the variants analysed", len(aligned) - used, used)]
