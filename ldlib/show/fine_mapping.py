"""What a fine-mapping report says: the answer, the cautions, the tables and the methods."""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd
import polars as pl

from ldlib import __version__
from ldlib.estimate.configurations import Configurations
from ldlib.estimate.locus import LocusFit
from ldlib.estimate.regions import FLANK, MHC, WIDEST, significant, widened
from ldlib.estimate.scan import MARGIN, Scan
from ldlib.read.datasets import named
from ldlib.read.traits import Trait
from ldlib.show.text import Finding, escape, say, show_table
from ldlib.tables import Panel, Step, Variants

SPARSE = 1000  # variants a megabase: HapMap3 has about 400, and imputed common variants are over 2,000
MOST_ROWS = 40
FORMATS = (
    dict.fromkeys(["z", "Conditional z", "Log likelihood ratio", "Log Bayes factor", "Log posterior odds"], "{:,.1f}")
    | dict.fromkeys(["PIP", "Posterior", "Shared probability", "H0", "H1", "H2", "H3", "H4"], "{:.3f}")
    | {"Coverage": "{:.2f}", "Purity": "{:.2f}", "Effective panel size": "{:,.0f}"}
)
HEADINGS = {"z": "z", "pip": "PIP", "chrom": "Chromosome", "pos": "Position", "credible_set": "Set"}


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count or 'no':{',' if count else ''}} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[object], most: int = 4) -> str:
    texts = [escape(name) for name in names]
    texts = [*texts[: most - 1], f"{len(texts) - most + 1:,} more"] if len(texts) > most else texts
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def probability(p: float) -> str:
    return "above 0.99" if p > 0.995 else "below 0.01" if p < 0.005 else f"{p:.2f}"


def show_rows(table: pd.DataFrame, caption: str, *, file: str = "", most: int = MOST_ROWS) -> None:
    """The first rows of a result's table, under readable headings, without the columns that are empty."""
    if len(table):
        shown = table.head(most).replace("", None).dropna(axis="columns", how="all")
        shown = shown.rename(
            columns=lambda name: HEADINGS.get(
                name, name[0].upper() + name[1:].replace("_", " ").replace("bayes", "Bayes")
            )
        )
        more = f" (the first {most} of {len(table):,}{f'; all are in {file}.tsv' * bool(file)})" * (len(table) > most)
        show_table(shown, formats=FORMATS, caption=caption + more)


def answer(scan: Scan, name: str) -> str:
    """The opening sentences."""
    if not scan.searched:
        return f"**{escape(name)}.** {locus_answer(scan.loci[0])}"
    chromosomes = scan.aligned.frame["chrom"].unique(maintain_order=True)
    where = f"chromosome {escape(chromosomes[0])}" if len(chromosomes) == 1 else f"{len(chromosomes)} chromosomes"
    found = counted(len(scan.loci), "significant locus", "significant loci")
    text = f"**{escape(name)} has {found}** (p < {scan.threshold:g}) among the {len(scan.aligned):,} variants "
    text += f"that it shares with the panel, on {where}. "
    if scan.loci:
        sets, fitted = scan.credible_sets, sum(locus.fit is not None for locus in scan.loci)
        text += f"Fine-mapping {'them' if fitted == len(scan.loci) > 1 else f'{fitted:,} of them' if fitted != len(scan.loci) else 'it'}"
        text += f" gives **{counted(len(sets), 'credible set')}**"
        if len(sets):
            sure = sets[sets["pip"] > 0.9].sort_values("z", key=abs, ascending=False)["lead_variant"]
            text += f", of median size {sets['size'].median():g}. "
            text += f"A posterior inclusion probability (PIP) above 0.9 goes to {counted(len(sure), 'variant')}"
            text += f": {listed(sure)}" * bool(len(sure))
        text += ". "
    else:
        top = scan.aligned.frame.sort(-pl.col("z").abs()).row(0, named=True)
        text += f"The strongest is {escape(top['variant'])}, with z = {top['z']:.1f}. "
        text += "To fine-map a region all the same, give it as `region`. "
    lost = scan.aligned.missing.filter(significant(scan.threshold))
    if len(elsewhere := lost.filter(~pl.col("chrom").is_in(chromosomes.implode()))["chrom"]):
        text += f"**The panel does not cover the rest of this GWAS**: {counted(len(elsewhere), 'significant variant')} "
        text += f"on {counted(elsewhere.n_unique(), 'other chromosome')} could not be analysed."
    return text


def locus_answer(locus: LocusFit) -> str:
    lead, sets = locus.lead, locus.credible_sets
    text = f"Among {locus.own.height:,} variants in {escape(locus.name)}, "
    strongest = f"The strongest association is at {escape(lead['variant'])} (z = {lead['z']:.1f})."
    if not sets:
        return f"{text}**no signal can be narrowed to a credible set**. {strongest}"
    best = locus.frame.row(sets[0].lead, named=True)
    text += (
        f"fine-mapping finds **{counted(len(sets), 'signal')}**. "
        if locus.fit and not locus.fit.fallback
        else "only **one signal** could be fitted. "
    )
    text += f"{'The strongest' if len(sets) > 1 else 'It'} lies in a credible set of {counted(len(sets[0].indices), 'variant')}, "
    text += f"led by **{escape(best['variant'])}** (z = {best['z']:.1f}; probability of being causal {probability(best['pip'])}). "
    if len(sets) > 1:
        text += f"The other {'set is' if len(sets) == 2 else 'sets are'} led by {listed(locus.frame['variant'][found.lead] for found in sets[1:])}. "
    return text + strongest * (lead["variant"] != best["variant"])


def cautions(scan: Scan) -> list[Finding]:
    """What to be careful about. A scan names the loci at which each kind of trouble arose."""
    findings = [*sparseness(scan.loci), *losses(scan.left_out)]
    if failed := [locus for locus in scan.loci if not locus.fit]:
        reasons = " ".join(f"{escape(locus.name)}: {escape(locus.failure)}" for locus in failed[:5])
        findings.append(Finding(f"{counted(len(failed), 'locus was', 'loci were')} not fine-mapped", reasons, True))
    by_topic = defaultdict(list)
    for locus in scan.strongest(len(scan.loci)):
        for finding in locus_cautions(locus, scan.fitter.options.get("effects", 10)):
            by_topic[finding.topic].append((locus.name, finding))
    for topic, cases in by_topic.items():
        where, finding = cases[0]
        among = f"This holds at {len(cases)} of the {len(scan.loci)} loci, the strongest being {escape(where)}. "
        findings.append(Finding(topic, among * (len(scan.loci) > 1) + finding.text, finding.caution))
    if not scan.searched:
        findings += placement(scan.loci[0], [scan.aligned], scan.fitter.reference)
    return sorted([*findings, *_ld_source(scan)], key=lambda finding: not finding.caution)


def sparseness(loci: Iterable[LocusFit]) -> list[Finding]:
    spans = [
        (locus.frame.height, locus.frame.select(pl.col("pos").max() - pl.col("pos").min()).item()) for locus in loci
    ]
    length = sum(span or 0 for _, span in spans)
    if not length or (density := 1e6 * sum(count for count, _ in spans) / length) >= SPARSE:
        return []
    text = (
        f"There are about {round(density, -1):,.0f} a megabase, where imputed data have several thousand. The causal "
    )
    text += (
        "variant is probably not among them: read each variant named here as a marker of a signal, not as its cause. "
    )
    text += "One absent cause can also look like several signals. Use a dense GWAS and panel to go further."
    return [Finding("The variants are sparse", text, True)]


def losses(left_out: pd.DataFrame, whose: str = "") -> list[Finding]:
    if left_out.empty:
        return []
    top = left_out.iloc[0]
    text = f"The strongest is {escape(top['variant'])} (z = {top['z']:.1f}; {escape(top['reason'][0].lower() + top['reason'][1:])}). "
    text += "If one of them is causal, its probability has gone to its neighbours. They are listed below."
    were = "was" if len(left_out) == 1 else "were"
    return [Finding(f"{counted(len(left_out), 'significant variant')}{whose} {were} left out", text, True)]


def locus_cautions(locus: LocusFit, effects: int = 10) -> list[Finding]:
    assert locus.fit
    fit, checks, found = locus.fit, locus.fit.diagnostics, {}
    if fit.fallback:
        found["Only one effect was fitted"] = f"{fit.fallback} Any further signals are not shown. Seek better LD."
    if fit.effective_panel_size < 100:
        found["The LD fits this GWAS poorly"] = (
            f"It is worth only about {fit.effective_panel_size:.0f} people from the GWAS's own population. The fit allows "
            "for that, so weaker signals may be missed. The usual causes are another ancestry, or a meta-analysis whose "
            "cohorts differ by variant."
        )
    if checks and len(checks.flipped):
        found["Some alleles may be flipped"] = (
            f"The z of {listed(locus.frame['variant'].gather(checks.flipped))} would fit the LD far better with the other "
            "sign. Check which allele each file counts."
        )
    least, usual, most = (float(n) for n in locus.own["n"].to_pandas().quantile([0.05, 0.5, 0.95]))
    if most - least > 0.2 * usual:
        found["The sample size varies between variants"] = (
            f"Nine in ten lie between {least:,.0f} and {most:,.0f}. A variant measured in fewer people has a smaller z, "
            "and can lose its place to a neighbour."
        )
    if 1 < effects <= len(fit.credible_sets):
        found["There may be more signals"] = f"All {effects} effects were used. Raise `effects`."
    if locus.frame.select(MHC.holds().any()).item():
        found["This region reaches the MHC"] = "Its LD is long, and differs much between populations."
    return [Finding(topic, text, True) for topic, text in found.items()]


def placement(locus: LocusFit, traits: Iterable[Variants], reference: Variants) -> list[Finding]:
    """The build of a given region, and whether it cuts a signal off."""
    if not locus.region:
        return []
    text = f"{escape(locus.region)} and every position here are in the build of {escape(reference.source)}."
    findings = [Finding("Genome build", text)]
    for trait in traits:
        near = (
            trait.frame.filter(widened(locus.region, FLANK).holds(), significant(5e-8)).sort(-pl.col("z").abs()).head(1)
        )
        if len(near.filter(~locus.region.holds())):
            text = f"{escape(near['variant'][0])}, at {near['pos'][0]:,}, has z = {near['z'][0]:.1f} in {escape(trait.source)}. "
            findings.append(
                Finding(
                    "A stronger signal lies just outside",
                    text + "What is seen here may be its shadow. Widen the region.",
                    True,
                )
            )
        if getattr(trait, "same_build", None) is False:
            text = f"{escape(trait.source)} was matched by id. Its unmatched variants cannot be placed, so a strong one may be missing unlisted."
            findings.append(Finding("The GWAS is in another build", text, True))
    return findings


def _ld_source(scan: Scan) -> list[Finding]:
    if scan.fitter.in_sample:
        text = "It was declared in-sample. If it comes from other people, many credible sets will be false."
        return [Finding("The LD is taken as exact", text)]
    fits = [locus.fit for locus in scan.loci if locus.fit]
    if not fits:
        return []
    size = pd.Series([fit.effective_panel_size for fit in fits]).median()
    text = f"It comes from {_people(scan):,.0f} people outside the GWAS, who are worth about {size:,.0f} from its own population"
    text += (
        " at a typical locus" * (len(fits) > 1)
        + ". The fit allows for this, and so reports fewer signals than exact LD could."
    )
    return [Finding("The LD is treated as uncertain", text)]


def _people(scan: Scan) -> float:
    reference = scan.fitter.reference
    return reference.people if isinstance(reference, Panel) else scan.fitter.panel_size or 0


def fit_summary(locus: LocusFit) -> str:
    """The numbers behind the figure of observed and predicted z."""
    assert locus.fit
    rows = locus.own.filter(pl.col("set_aside").is_null()).with_columns(gap=(pl.col("z") - pl.col("fitted_z")).abs())
    worst = rows.sort("gap", descending=True).row(0, named=True)
    text = f"The largest gap between an observed and a fitted z is {worst['gap']:.1f}, at {escape(worst['variant'])}. "
    if checks := locus.fit.diagnostics:
        text += f"The mismatch between z and LD is s = {checks.mismatch:.3f}, on a scale from 0 (the same people) to 1 (no relation). "
    return (
        text + f"The fit set aside {counted(locus.own['set_aside'].count(), 'variant')}. " + " ".join(locus.fit.notes)
    )


def show_loci(scan: Scan) -> None:
    table = scan.table.drop(columns="note").astype({"credible_sets": "Int64"})
    caption = "The lead variant has the largest |z|, and the best variant the largest PIP"
    if len(table) > MOST_ROWS:
        table = table.sort_values("z", key=abs, ascending=False)
    show_rows(table if not scan.fitter.in_sample else table.iloc[:, :-1], caption, file="loci")


def show_sets(scan: Scan, locus: LocusFit) -> None:
    table = scan.credible_sets[scan.credible_sets["locus"] == locus.name]
    others = [
        ", ".join(names[1:4]) + ", …" * (len(names) > 4) for names in (text.split(",") for text in table["variants"])
    ]
    table = table.drop(columns=["locus", "chrom", "log_bayes_factor", "variants"]).assign(other_members=others)
    show_rows(table, "Credible sets. Purity is the least |r| between two members", file="credible_sets")


def show_conditional(locus: LocusFit, given: Iterable[str]) -> None:
    if "conditional_z" not in locus.frame:
        return
    here = [name for name in given if name in locus.frame["variant"] or name in locus.frame["gwas_variant"]]
    rows = locus.own.filter(pl.col("set_aside").is_null(), pl.col("conditional_z").is_not_nan())
    text = f"### Conditional on {listed(here)}\n\nThe credible sets do not use this conditioning. "
    say(
        text
        + "With outside LD a conditional z is noisier than usual, the more so the stronger the variants held fixed."
    )
    top = rows.sort(-pl.col("conditional_z").abs()).select("variant", "pos", "z", "conditional_z").head(5)
    show_rows(top.to_pandas(), "The strongest associations that remain")


def show_configurations(locus: LocusFit, configurations: Configurations, *, explain: bool) -> None:
    if explain:
        say(
            "The *likelihood ratio* says how much better the z-scores are explained by some causal variants than by none. "
            "It can only rise when a variant is added. The *Bayes factor* charges for each effect that is fitted, and "
            "the *posterior odds* also charge for the choice of variants. All three are natural logarithms. Only "
            "configurations of up to three variants are compared, so they can differ from the credible sets."
        )
    table = configurations.table
    names = [" + ".join(locus.frame["variant"].gather(indices)) or "none" for indices in table.pop("indices")]
    show_rows(table.assign(causal_variants=names).iloc[:, [-1, 0, 1, 2, 3]], "The most probable configurations")


def sources(traits: Iterable[Trait], aligned: Iterable[Variants], reference: Variants) -> str:
    """What the data are, and what was assumed or repaired in reading them."""
    lines = [f"**{escape(trait.name)}.** {escape(trait.about)}." for trait in traits if trait.about]
    if data_set := named(reference.source):
        lines += [f"**LD.** {escape(data_set.about)}."] * (data_set.kind == "panel")
    notes = dict.fromkeys((part.source, note) for part in (*aligned, reference) for note in part.notes)
    return "\n\n".join(lines + [f"{escape(source)}: {escape(note)}" for source, note in notes])


def steps(aligned: Variants, loci: Iterable[LocusFit]) -> list[Step]:
    """Every step that removed variants, from the file to the loci."""
    used = sum(locus.frame["inside"].to_numpy().sum().item() for locus in loci)
    return [*aligned.steps, Step("Outside what was analysed", len(aligned) - used, used)]


def methods(scan: Scan, *, effects: int, coverage: float, purity: float) -> str:
    text = "Variants were matched to the LD reference by identifier or position, and by allele. "
    if scan.searched:
        text += (
            f"Loci were formed from variants with p < {scan.threshold:g} and {FLANK // 1000} kb on either side, merged where "
            f"they touched and cut where wider than {WIDEST // 10**6} Mb. Each was fitted with a margin of {MARGIN // 1000} kb, "
            "and credible sets led from the margin were discarded. The MHC was not fine-mapped. "
        )
    text += (
        f"We fine-mapped with the sum-of-single-effects model (Wang et al. 2020) for summary statistics (Zou et al. 2022), "
        f"as implemented in ldlib {__version__}, with at most {counted(effects, 'effect')} and "
        f"{'the given' if 'prior_weight' in scan.aligned.frame else 'equal'} prior weights. Credible sets have "
        f"{100 * coverage:g}% coverage and no pair of members with |r| below {purity:g}. "
    )
    if scan.fitter.in_sample:
        return f"{text}LD came from the GWAS's own sample.\n\n{REFERENCES}"
    return (
        f"{text}LD came from {_people(scan):,.0f} people ({escape(scan.fitter.reference.source)}). Its sampling error was "
        "allowed for through an effective panel size, estimated from the residuals and from allele frequencies where "
        f"given. Variants whose z contradicted the LD were set aside.\n\n{REFERENCES}"
    )


REFERENCES = (
    "- Wang, Sarkar, Carbonetto and Stephens (2020). *J. R. Stat. Soc. B* 82, 1273–1300.\n"
    "- Zou, Carbonetto, Wang and Stephens (2022). *PLoS Genet.* 18, e1010299.\n"
)
