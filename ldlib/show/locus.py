"""What is said of one locus, in fine-mapping and in colocalisation: its answer, its cautions and its fit."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from ldlib.analyse.locus import LDSource, LocusFit
from ldlib.analyse.prepare import Omissions, Origin
from ldlib.show.arrays import REFERENCES, fit_cautions, fit_methods
from ldlib.show.text import Caution, counted, escape, listed, probability
from ldlib.tables import MHC

SPARSE = 1000  # variants a megabase: HapMap3 has about 400, and imputed common variants are over 2,000
LEAST_SPAN = 100_000  # bases to count over, or a file of top hits alone would seem dense


def place(locus: LocusFit) -> str:
    """A locus as prose names it."""
    if not (at := locus.region):
        return "the data given"
    return f"{escape(at.chrom)}:{at.start / 1e6:.2f}–{at.end / 1e6:.2f} Mb"


def locus_summary(locus: LocusFit) -> str:
    if not locus.fit:
        return f"{place(locus)} was not fine-mapped. {escape(locus.failure)}"
    lead, sets = locus.lead, locus.credible_sets
    leads = [locus.frame.row(found.lead, named=True) for found in sets]
    text = f"Among {locus.own.height:,} variants in **{place(locus)}**, "
    if not sets:
        text += "**no signal can be narrowed to a credible set**."
    else:
        found = f"fine-mapping finds **{counted(len(sets), 'signal')}**"
        text += "only **one signal** could be fitted" if locus.fit.fallback else found
        text += ". The clearest has a credible set of " if len(sets) > 1 else ". Its credible set has "
        text += f"{counted(len(sets[0].indices), 'variant')}, led by **{escape(leads[0]['variant'])}** "
        text += f"(z = {leads[0]['z']:.1f}, PIP {probability(leads[0]['pip'])})"
        text += f", whose nearest gene is **{escape(gene)}**." if (gene := leads[0]["nearest_gene"]) else "."
    if sets and sets[0].purity < locus.fit.options["purity"]:
        text += f" That set is not well resolved: some of its members have an |r| of only {sets[0].purity:.2f}."
    if others := [row["variant"] for row in leads[1:]]:
        text += f" The other {'set is' if len(others) == 1 else 'sets are'} led by {listed(others)}."
    if len(loose := locus.own.filter(pl.col("pip") > 0.5, pl.col("credible_set").is_null())["variant"]):
        text += f" There is weaker evidence, short of a credible set, for {listed(loose)}."
    if lead not in leads:
        text += f" The strongest single association is at {escape(lead['variant'])} (z = {lead['z']:.1f})."
    return text


def locus_cautions(locus: LocusFit) -> Iterator[Caution]:
    if not locus.fit:
        return
    yield from fit_cautions(locus.fit, locus.with_untyped["variant"].to_list())
    if locus.build and locus.frame.select(MHC.holds().any()).item():
        yield Caution("The fit reaches the MHC", "LD there is long, and differs much between populations.")
    if locus.configurations and len(locus.credible_sets) <= 3:
        support = [locus.configurations.pip[found.indices].sum() for found in locus.credible_sets]
        if doubted := [f"set {k} a probability of {p:.2f}" for k, p in enumerate(support, 1) if p < 0.5]:
            text = f"The competing explanations give {' and '.join(doubted)}. Treat that as tentative."
            yield Caution("The data leave room for doubt", text)


def sparse_caution(loci: Iterable[LocusFit]) -> list[Caution]:
    count = length = 0
    for locus in (locus for locus in loci if locus.extent.end):
        pos, extent = locus.frame["pos"].drop_nulls(), locus.extent
        count += len(pos)
        length += max(pos[-1] - pos[0], min(extent.end - extent.start, LEAST_SPAN))
    if not length or (density := 1e6 * count / length) >= SPARSE:
        return []
    text = (
        f"There are about {round(density, -1):,.0f} a megabase, where imputed data have thousands. The causal variant "
        "may well not be among them, whatever a PIP says, and one absent cause can look like several signals. A dense "
        "GWAS and panel are needed to go further."
    )
    return [Caution("The variants are sparse", text)]


def omission_cautions(omissions: Omissions, name: str, stronger_than: float = 0) -> Iterator[Caution]:
    """What a trait's strong variants might have said, had they been analysed."""
    for top in omissions.rows.head(1).filter(pl.col("z").abs() > stronger_than).iter_rows(named=True):
        text = f"The strongest is {escape(top['variant'])}, with |z| = {abs(top['z']):.1f}. If such a variant is "
        text += "causal, its probability has gone to its neighbours. A table below gives the reasons."
        yield Caution(f"{escape(name)} has {counted(len(omissions.rows), 'significant variant')} left out", text)
    if beyond := omissions.beyond:
        text = f"{escape(beyond['variant'])}, at {beyond['pos']:,}, has z = {beyond['z']:.1f} for {escape(name)}. "
        text += "What is seen here may be its shadow. Widen the region."
        yield Caution("A stronger signal lies just outside the region", text)
    if omissions.unplaced:
        text = f"{escape(name)} has {counted(omissions.unplaced, 'significant variant')} with no partner in the "
        text += "reference and no known place in it. Any that lie in this region are not listed."
        yield Caution("Strong variants may be missing", text)


def fit_topic(locus: LocusFit) -> Iterator[str]:
    """The numbers behind the figure of observed and predicted z."""
    if not locus.fit:
        return
    rows = (
        locus.own.filter(pl.col("set_aside").is_null())
        .drop_nulls("fitted_z")
        .with_columns(gap=(pl.col("z") - pl.col("fitted_z")).abs())
    )
    text = f"In {place(locus)}, the fit set aside {counted(locus.own['set_aside'].count(), 'variant')}."
    for gap, variant in rows.top_k(1, by="gap").select("gap", "variant").rows():
        text += f" The largest gap between an observed and a fitted z is {gap:.1f}, at {escape(variant)}."
    if (n := locus.own["n"].to_numpy()).min() < n.max():
        text += f" Sample sizes run from {n.min():,.0f} to {n.max():,.0f}."
    if checks := locus.fit.diagnostics:
        text += f" The mismatch between z and LD is s = {checks.mismatch:.2f}, where 0 is none and 1 is complete."
        text += f" The effective panel size is {locus.fit.effective_panel_size:,.0f}."
    yield " ".join([text, *locus.fit.notes])


def gathered(by_place: Mapping[str, Iterable[Caution]], places: str) -> Iterator[Caution]:
    """One caution for each kind of trouble, with the number of places at which it arose."""
    by_topic = defaultdict(list)
    for where, cautions in by_place.items():
        for caution in cautions:
            by_topic[caution.topic].append((where, caution.text))
    for topic, cases in by_topic.items():
        where, text = cases[0]
        if len(by_place) > 1:
            text = f"This is so for {len(cases)} of the {places}, such as {where}. {text}"
        yield Caution(topic, text)


def assumed_alleles(traits: Iterable[Origin]) -> str:
    if not (names := [trait.name for trait in traits if trait.allele_assumed]):
        return ""
    return f" The effect allele of {listed(names)} was assumed and could not be tested, so signs may be reversed."


def ld_methods(ld: LDSource) -> str:
    form = "a matrix of correlations" if ld.is_matrix else "genotypes"
    return f"{form} of {ld.people:,.0f} people ({escape(ld.source)})" if ld.people else f"{form} ({escape(ld.source)})"


def in_build(build: str | None) -> str:
    return f"Positions are in {build or 'the genome build of the LD reference, or else of the first GWAS'}."


def locus_methods(locus: LocusFit) -> str:
    if not (locus.fit and locus.ld):
        return locus_summary(locus)
    text = f"LD came from {ld_methods(locus.ld)}. {fit_methods(locus.fit)} {in_build(locus.build)}"
    if locus.genes:
        text += f" Genes are from {escape(locus.genes.source)}."
    return f"{text}\n\n{REFERENCES}"
