"""What a fine-mapping report says: the answer, the cautions and the methods."""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd
import polars as pl

from ldlib import __version__
from ldlib.align.regions import FLANK, WIDEST, significant, widened
from ldlib.align.to_reference import Locus
from ldlib.analyse.fine_mapping import MARGIN, Scan
from ldlib.analyse.locus import LocusFit
from ldlib.show.text import Finding, counted, escape, listed, probability
from ldlib.tables import MHC, Panel, Variants

SPARSE = 1000  # variants a megabase: HapMap3 has about 400, and imputed common variants are over 2,000
LEAST_SPAN = 100_000  # bases to count over, or a file of top hits alone would seem dense
POOR_PANEL = 50  # effective people
REFERENCES = (
    "- Wang, Sarkar, Carbonetto and Stephens (2020). *J. R. Stat. Soc. B* 82, 1273–1300.\n"
    "- Zou, Carbonetto, Wang and Stephens (2022). *PLoS Genet.* 18, e1010299.\n"
)


def place(locus: LocusFit) -> str:
    """A locus as prose names it."""
    if not (at := locus.region):
        return "the data given"
    return f"{escape(at.chrom)}:{at.start / 1e6:.2f}–{at.end / 1e6:.2f} Mb"


def answer(scan: Scan, name: str) -> str:
    """The opening sentences."""
    marker = " The variants are sparse, so these mark signals and may not cause them."
    marker *= bool(len(scan.credible_sets) and sparse_caution(scan.loci))
    if not scan.searched:
        return f"**{escape(name)}.** {locus_answer(scan.loci[0])}{marker}"
    chromosomes = scan.aligned.frame["chrom"].unique()
    where = f"chromosome {escape(chromosomes[0])}" if len(chromosomes) == 1 else f"{len(chromosomes)} chromosomes"
    text = (
        f"**{escape(name)} has {counted(len(scan.loci), 'significant locus', 'significant loci')}** "
        f"(p < {scan.threshold:g}) among the {len(scan.aligned):,} variants that it shares with the panel, on {where}. "
    )
    if sizes := scan.credible_sets["size"].tolist():
        sure = scan.credible_sets.query("pip > 0.9").sort_values("z", key=abs, ascending=False)["lead_variant"]
        size = f"{min(sizes)} to {max(sizes)} variants" if min(sizes) < max(sizes) else counted(sizes[0], "variant")
        text += f"Fine-mapping gives **{counted(len(sizes), 'credible set')}** of {size}. "
        text += f"The PIP is above 0.9 for {listed(sure) or 'none of them'}.{marker}"
    elif scan.loci:
        text += "No signal could be narrowed to a credible set."
    else:
        top = scan.aligned.frame.sort(-pl.col("z").abs()).row(0, named=True)
        text += f"The strongest is {escape(top['variant'])}, with z = {top['z']:.1f}. "
        text += "To fine-map a region all the same, give it as `region`."
    if len(lost := scan.aligned.missing.filter(significant(scan.threshold))["chrom"]):
        text += f" **{counted(len(lost), 'significant variant')} could not be analysed**"
        absent = lost.filter(~lost.is_in(chromosomes.implode())).n_unique()
        text += f": the panel has nothing to match on {counted(absent, 'other chromosome')}." if absent else "."
    return text


def locus_answer(locus: LocusFit) -> str:
    assert locus.fit
    lead, sets = locus.lead, locus.credible_sets
    text = f"Among {locus.own.height:,} variants in {place(locus)}, "
    strongest = f" The strongest single association is at {escape(lead['variant'])} (z = {lead['z']:.1f})."
    if not sets:
        text += f"**no signal can be narrowed to a credible set**.{strongest}"
        if len(likely := locus.own.filter(pl.col("pip") > 0.1).sort("pip", descending=True)["variant"]):
            text += f" The likeliest causes are {listed(likely)}, but a set would also need weakly linked variants."
        return text
    best = locus.frame.row(sets[0].lead, named=True)
    found = f"fine-mapping finds **{counted(len(sets), 'signal')}**"
    text += (
        f"{'only **one signal** could be fitted' if locus.fit.fallback else found}. "
        f"{'The clearest' if len(sets) > 1 else 'Its credible set'} "
        f"has {'a credible set of ' * (len(sets) > 1)}{counted(len(sets[0].indices), 'variant')}, "
        f"led by **{escape(best['variant'])}** (z = {best['z']:.1f}, PIP {probability(best['pip'])})."
    )
    if others := [locus.frame["variant"][found.lead] for found in sets[1:]]:
        text += f" The other {'set is' if len(others) == 1 else 'sets are'} led by {listed(others)}."
    if len(loose := locus.own.filter(pl.col("pip") > 0.5, pl.col("credible_set").is_null())["variant"]):
        text += f" There is weaker evidence, short of a credible set, for {listed(loose)}."
    return text + strongest * (lead["variant"] not in [best["variant"], *others])


def cautions(scan: Scan) -> list[Finding]:
    """What to be careful about. A scan counts the loci at which each kind of trouble arose."""
    findings = [*left_out_caution(scan.left_out), *sparse_caution(scan.loci)]
    if failed := [locus for locus in scan.loci if not locus.fit]:
        reasons = " ".join(f"{place(locus)}: {escape(locus.failure)}" for locus in failed[:5])
        findings.append(Finding(f"{counted(len(failed), 'locus was', 'loci were')} not fine-mapped", reasons, True))
    by_topic = defaultdict(list)
    for locus in scan.strongest(len(scan.loci)):
        for finding in locus_cautions(locus, scan.fitter.options.get("effects", 10)):
            by_topic[finding.topic].append((locus, finding))
    for topic, cases in by_topic.items():
        where = f"This is so at {len(cases)} of the {len(scan.loci)} loci, such as {place(cases[0][0])}. "
        findings.append(Finding(topic, where * (len(scan.loci) > 1) + cases[0][1].text, True))
    if not scan.searched:
        findings += edge_cautions(scan.loci[0], [scan.aligned])
        if scan.loci[0].own.filter(significant(scan.threshold)).is_empty():
            text = f"None has p < {scan.threshold:g}. A credible set shows where a signal lies, not that there is one."
            findings.append(Finding("No variant here is significant", text, True))
    findings += [*_ld_source(scan), build_finding(scan.fitter.reference)]
    return sorted(findings, key=lambda finding: not finding.caution)


def sparse_caution(loci: Iterable[LocusFit]) -> list[Finding]:
    count = length = 0
    for locus in (locus for locus in loci if locus.has_positions):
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
    return [Finding("The variants are sparse", text, True)]


def left_out_caution(left_out: pd.DataFrame, whose: str = "") -> list[Finding]:
    if left_out.empty:
        return []
    text = (
        f"The strongest is {escape(left_out['variant'].iloc[0])}, with |z| = {abs(left_out['z'].iloc[0]):.1f}. "
        "If such a variant is causal, its probability has gone to its neighbours. The table below gives the reasons."
    )
    were = "was" if len(left_out) == 1 else "were"
    return [Finding(f"{counted(len(left_out), 'significant variant')}{whose} {were} left out", text, True)]


def locus_cautions(locus: LocusFit, effects: int) -> list[Finding]:
    assert locus.fit
    fit, found = locus.fit, {}
    if fit.fallback:
        found["Only one effect was fitted"] = f"{fit.fallback} Any further signals are not shown. Seek better LD."
    if fit.effective_panel_size < POOR_PANEL:
        found["Weaker signals may be missed"] = (
            f"The data are as noisy as if the panel had only {fit.effective_panel_size:.0f} people, and the fit allows "
            "for that. Very many small effects, a panel of another ancestry, or a meta-analysis whose cohorts differ "
            "by variant can each cause this."
        )
    doubted = locus.own.filter(pl.col("set_aside").str.starts_with("its z")).sort(-pl.col("z").abs())["variant"]
    if len(doubted):
        found["Some z-scores contradict the LD"] = (
            f"The fit set aside {listed(doubted)}; variants.tsv gives each reason. A wrong allele, poor imputation or "
            "a panel that does not match can each cause this."
        )
    least, usual, most = locus.own["n"].to_pandas().quantile([0.05, 0.5, 0.95])
    if most - least > 0.2 * usual:
        found["The sample size varies between variants"] = (
            f"Nine in ten lie between {least:,.0f} and {most:,.0f}. A variant measured in fewer people has a smaller "
            "z, and can lose its place to a neighbour. Raise `min_n_share` to see whether the answer changes."
        )
    if effects <= len(fit.credible_sets):
        found["There may be more signals"] = f"Every effect allowed ({effects}) was used. Raise `effects`."
    if locus.frame.select(MHC.holds().any()).item():
        found["The fit reaches the MHC"] = "LD there is long, and differs much between populations."
    return [Finding(topic, text, True) for topic, text in found.items()]


def edge_cautions(locus: LocusFit, traits: Iterable[Locus]) -> list[Finding]:
    """Whether the locus cuts a signal off, or hides what is missing from it."""
    findings = []
    for trait in traits:
        beyond = [] if locus.region else [trait.missing]  # the end of a file cuts a signal off as a region does
        known = pl.concat(
            [part.select("variant", "chrom", "pos", "z") for part in (trait.frame, *beyond)], how="vertical_relaxed"
        )
        near = known.filter(widened(locus.extent, FLANK).holds(), significant()).sort(-pl.col("z").abs())
        for top in near.head(1).filter(~locus.extent.holds()).iter_rows(named=True):
            text = (
                f"{escape(top['variant'])}, at {top['pos']:,}, has z = {top['z']:.1f} in {escape(trait.source)}. "
                "What is seen here may be its shadow. Widen the region."
            )
            findings.append(Finding("A stronger signal lies just outside the region", text, True))
        lost = trait.missing.filter(significant())["pos"]
        if unplaced := lost.null_count() if locus.has_positions else len(lost):
            text = (
                f"{escape(trait.source)} has {counted(unplaced, 'significant variant')} with no partner in the "
                "reference and no known place in it. Any that lie in this region are not listed."
            )
            findings.append(Finding("Strong variants may be missing", text, True))
    return findings


def build_finding(reference: Variants) -> Finding:
    return Finding(
        "Genome build", f"Every region and position here is in the build of the reference ({escape(reference.source)})."
    )


def _ld_source(scan: Scan) -> list[Finding]:
    if scan.fitter.in_sample:
        text = "It was declared in-sample. If it comes from other people, many credible sets will be false."
        return [Finding("The LD is taken as exact", text)]
    sizes = scan.table["effective_panel_size"].dropna()
    where = "At a typical locus," if len(sizes) > 1 else "Here"
    text = (
        f"It comes from {_people(scan):,.0f} people outside the GWAS. {where} the data are as noisy as with "
        f"{sizes.median():,.0f} from the GWAS's own population: the *effective panel size*. The fit allows for this, "
        "and so reports fewer signals than exact LD could."
    )
    return [Finding("The LD is treated as uncertain", text)] * bool(len(sizes))


def _people(scan: Scan) -> float:
    reference = scan.fitter.reference
    return reference.people if isinstance(reference, Panel) else scan.fitter.panel_size or 0


def fit_summary(locus: LocusFit) -> str:
    """The numbers behind the figure of observed and predicted z."""
    assert locus.fit
    rows = locus.own.filter(pl.col("set_aside").is_null()).with_columns(gap=(pl.col("z") - pl.col("fitted_z")).abs())
    text = "".join(
        f"The largest gap between an observed and a fitted z is {gap:.1f}, at {escape(variant)}. "
        for gap, variant in rows.sort("gap", descending=True).select("gap", "variant").head(1).rows()
    )
    text += f"The fit set aside {counted(locus.own['set_aside'].count(), 'variant')}."
    if (n := locus.own["n"].to_numpy()).min() < n.max():
        text += f" Sample sizes run from {n.min():,.0f} to {n.max():,.0f}."
    if checks := locus.fit.diagnostics:
        text += f" The mismatch between z and LD is s = {checks.mismatch:.2f}, where 0 is none and 1 is complete."
        if len(flipped := locus.frame[checks.flipped].filter("inside")["variant"]):
            text += f" The z of {listed(flipped)} would fit better with the other sign, as after an allele flip."
    return " ".join([text, *locus.fit.notes])


def methods(scan: Scan, *, effects: int, coverage: float, purity: float) -> str:
    loci = (
        f"Loci were formed from variants with p < {scan.threshold:g} and {FLANK // 1000} kb on either side, merged "
        f"where they touched and cut where wider than {WIDEST // 10**6} Mb. Each was fitted with a margin of "
        f"{MARGIN // 1000} kb, and credible sets led from the margin were discarded. The MHC was not fine-mapped. "
    )
    outside = (
        f"{_people(scan):,.0f} people ({escape(scan.fitter.reference.source)}). Its sampling error was allowed for "
        "through an effective panel size, estimated from the residuals and, where given, from allele frequencies. "
        "With genotypes and usable frequencies, the panel's people were first reweighted to match the GWAS's "
        "frequencies. Variants whose z contradicted the LD were set aside."
    )
    inside = "the GWAS's own sample."
    return (
        f"Variants were matched to the LD reference by identifier or position, and by allele. {loci * scan.searched}"
        "We fine-mapped with the sum-of-single-effects model (Wang et al. 2020) for summary statistics (Zou et al. "
        f"2022), as implemented in ldlib {__version__}, with at most {counted(effects, 'effect')} and "
        f"{'the given' if 'prior_weight' in scan.aligned.frame else 'equal'} prior weights. Credible sets have "
        f"{100 * coverage:g}% coverage and no pair of members with |r| below {purity:g}. "
        f"LD came from {inside if scan.fitter.in_sample else outside}\n\n{REFERENCES}"
    )
