"""How heritabilities and genetic correlations explain themselves: the answer, the tables and the methods."""

from collections.abc import Iterator, Sequence
from math import isnan
from typing import Any

import pandas as pd

from ldlib import __version__
from ldlib.analyse.correlation import Correlation
from ldlib.analyse.evidence import ENOUGH_Z
from ldlib.analyse.heritability import Heritability
from ldlib.show import correlation_figures as figures
from ldlib.show import correlation_words as words
from ldlib.show.correlation_cautions import MOST_NAMED, cautions
from ldlib.show.correlation_words import (
    FDR,
    Fit,
    both,
    cell,
    clearest,
    number,
    pairs_of,
    traits_of,
    with_interval,
    with_se,
)
from ldlib.show.text import Table, View, counted, escape, listed

MOST_ROWS = 45
REFERENCES = {
    "ldsc": "Bulik-Sullivan BK et al. (2015). LD Score regression distinguishes confounding from polygenicity in "
    "genome-wide association studies. *Nature Genetics* 47, 291–295.",
    "cross": "Bulik-Sullivan B et al. (2015). An atlas of genetic correlations across human diseases and traits. "
    "*Nature Genetics* 47, 1236–1241.",
    "liability": "Lee SH et al. (2011). Estimating missing heritability for disease from genome-wide association "
    "studies. *American Journal of Human Genetics* 88, 294–305.",
    "fdr": "Benjamini Y and Hochberg Y (1995). Controlling the false discovery rate. "
    "*Journal of the Royal Statistical Society B* 57, 289–300.",
}


def summary(fit: Fit) -> str:
    traits, pairs = traits_of(fit), pairs_of(fit)
    if len(pairs) < 2:
        parts = [*map(_pair_sentence, pairs), *(_heritability_sentences(trait, len(traits)) for trait in traits)]
    else:
        parts = [_many_pairs(fit)]
    if pairs and (assumed := [trait.name for trait in traits if trait.origin.allele_assumed]):
        parts.append(f"The sign rests on an untested guess at which allele is the effect allele in {listed(assumed)}.")
    short: dict[str, list[str]] = {}
    for trait in traits:
        if trait.extent.ends:
            short.setdefault(_span(trait), []).append(trait.name)
    for span, names in list(short.items())[:MOST_NAMED]:
        whose = "every trait" if len(names) == len(traits) > 1 else listed(names)
        parts.append(f"The variants of {whose} run only from {span}.")
    return "\n\n".join(parts)


def _span(trait: Heritability) -> str:
    (first, start), (last, end) = trait.extent.ends
    beginning = "" if first == last else f" on chromosome {escape(first)}"
    return f"{start / 1e6:.0f}\u00a0Mb{beginning} to {end / 1e6:.0f}\u00a0Mb on chromosome {escape(last)}"


def _many_pairs(fit: Fit) -> str:
    traits, pairs = traits_of(fit), pairs_of(fit)
    found, untested = sum(pair.q < FDR for pair in pairs), sum(isnan(pair.q) for pair in pairs)
    text = f"**Of {len(pairs):,} pairs of {len(traits)} traits, {found or 'none'} {'is' if found < 2 else 'are'} "
    text += f"genetically correlated at a false discovery rate of {FDR:.0%}.**"
    if untested:
        text += f" {untested:,} could not be tested, for the reasons given below."
    if found > MOST_NAMED:
        text += " The clearest:"
    named = clearest(fit)[: min(found, MOST_NAMED)]
    return f"{text}\n" + "".join(f"\n- {both(pair)}: {with_interval(pair.estimate, tested=True)}" for pair in named)


def _pair_sentence(pair: Correlation) -> str:
    if pair.identical:
        return f"**{both(pair)} hold the same z-scores, so their correlation says nothing.**"
    if pair.reason:
        return f"**No genetic correlation can be given for {both(pair)}.** {escape(pair.reason)}"
    if words.weakest_z(pair) < ENOUGH_Z:
        meaning = "There is too little signal to rely on it."
    elif pair.p < 0.05:
        meaning = f"Alleles that raise one trait tend to {'raise' if pair.rg > 0 else 'lower'} the other."
    else:
        meaning = "The data do not show that it differs from zero."
    value, rest = with_interval(pair.estimate, tested=True).split(" ", 1)
    if pair.loci:
        meaning += f" Without {_loci(pair)} it is {with_se(pair.polygenic.estimate)}."
    return f"**The genetic correlation of {both(pair)} is {value}** {rest}. {meaning}"


def _loci(fit: Heritability | Correlation) -> str:
    return counted(len(fit.loci), "large locus", "large loci")


def _heritability_sentences(trait: Heritability, tests: int) -> str:
    name, scale = escape(trait.name), f"on the {escape(trait.scale.name)} scale"
    if trait.reason:
        return f"No heritability can be given for {name}. {escape(trait.reason)}"
    where = f" from {part}" if (part := words.some_chromosomes(trait)) else ""
    text = f"The SNP heritability of {name}{where} is {with_se(trait.estimate)} {scale}"
    if trait.genome_covered < 0.5:
        text = f"The {trait.genome_covered:.1%} of the genome that {name} covers has a SNP heritability of "
        text += f"{with_se(trait.part)} {scale}. If the rest is alike, the whole has {with_se(trait.estimate)}"
    elif trait.extrapolated:
        text += ", extrapolated from part of the genome"
    if trait.scale.prevalence:
        text += f", or {with_se(trait.liability())} on the liability scale "
        text += f"at a prevalence of {100 * trait.scale.prevalence:.3g}%"
    text += " (too low if the GWAS is a meta-analysis)." if trait.scale.lower_bound else "."
    if trait.loci:
        text += f" Without {_loci(trait)}, the observed heritability is {with_se(trait.polygenic.estimate)}."
    if words.low_intercept(trait, tests) and not trait.free:
        text += (
            f" Divided by its low intercept, to undo any genomic control, it is {number(trait.h2 / trait.intercept)}."
        )
    return text


def _filled(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows).dropna(axis="columns", how="all")


def heritabilities(fit: Fit) -> Iterator[Table | str]:
    rows = [
        {
            "Trait": trait.name,
            "h²": cell(trait.estimate),
            "Without large loci": cell(trait.polygenic.estimate) if trait.loci else None,
            "In the part covered": cell(trait.part) if trait.extrapolated and not trait.withheld else None,
            "Scale": trait.scale.name,
            "h², liability scale": cell(trait.liability()),
            "Prevalence": trait.scale.prevalence and f"{100 * trait.scale.prevalence:.3g}%",
            "Intercept": cell(trait.line.intercept),
            "h², free intercept": trait.free and cell(trait.free.estimate),
            "Free intercept": trait.free and cell(trait.free.line.intercept),
            "h² by ldsc": None if trait.withheld else cell(trait.two_step.slope),
            "Mean χ²": round(trait.mean_chi2, 2),
            "Variants": trait.variants,
        }
        for trait in traits_of(fit)
    ]
    yield Table(_filled(rows), "SNP heritability, with standard errors in brackets")
    if not traits_of(fit)[0].settings.annotations:
        yield (
            "These figures assume that a variant's effect does not depend on its LD or its frequency. Real effects do, "
            "which can make heritability a fifth too low. To allow for that, use the LD scores `baseline_ld`, or "
            'compute scores with `annotations=["ld_maf"]`.'
        )
    if rows := _locus_rows(traits_of(fit)):
        yield Table(_filled(rows), "The large loci that add most to heritability")


def _locus_rows(fits: Sequence[Heritability | Correlation]) -> list[dict[str, Any]]:
    loci = sorted(((it, fit) for fit in fits for it in fit.loci), key=lambda found: -abs(found[0].adds))
    return [
        {"Of": " and ".join(fit.names), "Region": str(it.region), "Lead": it.lead, "χ²": it.chi2, "Adds": it.adds}
        for it, fit in loci[:10]
    ]


def correlations(fit: Fit) -> Iterator[Table | str]:
    pairs = pairs_of(fit)
    rows = [
        {
            "First": pair.first.name,
            "Second": pair.second.name,
            "rg": cell(pair.estimate) or "–",
            "p": pair.p,
            "FDR": pair.q if len(pairs) > 1 else None,
            "Without large loci": cell(pair.polygenic.estimate) if pair.loci else None,
            "rg by ldsc": cell(pair.ldsc) if pair.settings.method == "default" else None,
            "Covariance, observed scales": cell(pair.line.slope),
            "Cross-trait intercept": cell(pair.line.intercept),
            "Predicted intercept": pair.expected_intercept,
            "rg, free intercepts": pair.free and cell(pair.free.estimate),
            "Free intercept": pair.free and cell(pair.free.line.intercept),
            "Variants": pair.variants,
        }
        for pair in clearest(fit)[:MOST_ROWS]
    ]
    which = f" of the {len(rows)} pairs with the smallest p-values" if len(rows) < len(pairs) else ""
    caption = f"Genetic correlation{which}, with standard errors in brackets"
    yield Table(_filled(rows), caption, {"p": "{:.2g}", "FDR": "{:.2g}"}) if rows else "There is no pair of traits."
    if rows := _locus_rows(clearest(fit)):
        yield Table(_filled(rows), "The large loci that add most to genetic covariance")


def inputs(fit: Fit) -> Iterator[Table | str]:
    traits = traits_of(fit)
    settings = traits[0].settings
    readings = [{"Trait": it.name, "File": it.origin.source, **it.origin.reading} for it in traits]
    yield Table(_filled(readings), "How each file was read")
    notes = [(it.name, note) for it in traits for note in (it.origin.about, *it.origin.notes)]
    notes += [(settings.scores, note) for note in (settings.about, *settings.notes)]
    yield "\n".join(f"- **{escape(name)}.** {escape(note.rstrip('.'))}." for name, note in notes if note)
    steps = {trait.name: trait.steps for trait in traits}
    steps |= {" with ".join(pair.names): pair.steps for pair in clearest(fit)[:3]}
    rows: list[tuple[str, str, int | None, int]] = []
    for name, taken in steps.items():
        rows += [(name, "At the start", None, first.removed + first.remaining) for first in taken[:1]]
        rows += [("", it.reason[0].upper() + it.reason[1:], it.removed, it.remaining) for it in taken if it.removed]
    yield Table(pd.DataFrame(rows, columns=["Trait", "Step", "Removed", "Remaining"]), "What each step removed")


def methods(fit: Fit) -> str:
    cited: list[str] = []

    def cite(key: str) -> str:
        cited.append(REFERENCES[key])
        return f"[{len(cited)}]"

    traits, pairs = [it for it in traits_of(fit) if not it.bad_input], clearest(fit)
    if not traits:
        return "Nothing could be estimated."
    results: list[Heritability | Correlation] = [*traits, *pairs]
    settings, (fewest, most) = traits[0].settings, (each(it.blocks for it in results) for each in (min, max))
    text = f"With ldlib {__version__}, SNP heritability was estimated by LD score regression {cite('ldsc')}"
    text += f", and genetic correlation by its cross-trait form {cite('cross')}. " if pairs else ". "
    if settings.annotations:
        text += f"The regression was stratified by {settings.annotations} annotations. "
    else:
        text += "The model gives every common variant the same expected heritability. "
    text += f"We used LD scores for {settings.scored:,} variants "
    text += f"({escape(settings.about or settings.scores)}; M = {settings.m:,.0f}). "
    text += f"The mean sample size was {_sizes(traits)}. {_variants_kept(traits)}"
    steps = "one step" if traits[0].cutoff is None else f"two steps, with the intercept from χ² < {traits[0].cutoff:g}"
    text += f"Each regression was fitted in {steps}, with weights for heteroscedasticity and for LD between variants"
    text += f" (from {escape(settings.weights)}). " if settings.weights else ". "
    fixed = sorted({f"{it.intercept:g}" for it in results if it.free and isnan(it.intercept_se)})
    if fixed:
        text += f"Intercepts that are given without a standard error were fixed, at {listed(fixed)}. "
    if any(not isnan(it.intercept_se) for it in results):
        text += "The other intercepts were free" if fixed else "Intercepts were free"
        text += ", as in ldsc. " if settings.method == "ldsc" else ", and could vary linearly with sample size. "
    if any(it.loci for it in results):
        text += (
            "Loci within 1 Mb of a variant whose χ² exceeded 80, N/1,000 and 30 times its polygenic expectation were "
            "left out of the regression. What each explains was estimated from its lead variant and its summed excess "
            "χ², and added, as was its uncertainty. "
        )
    text += f"Standard errors are from a jackknife over {fewest if fewest == most else f'{fewest} to {most}'} blocks"
    text += " of adjacent variants, with Student's t for intervals and tests." if fewest < 200 else " of variants."
    if diseases := [f"{100 * K:.3g}% for {escape(it.name)}" for it in traits if (K := it.scale.prevalence)]:
        text += f" The liability scale {cite('liability')} assumes a prevalence of {', '.join(diseases)}."
    if len(pairs) > 1:
        text += f" False discovery rates are those of Benjamini and Hochberg {cite('fdr')}."
    return text + "\n" + "".join(f"\n{k}. {reference}" for k, reference in enumerate(cited, 1))


def _sizes(traits: list[Heritability]) -> str:
    def size(trait: Heritability) -> str:
        kind = {"N": "", "effective N": " (effective N)", "total N": " (cases and controls)"}[trait.scale.sample_size]
        how = ", from its standard errors" if trait.scale.from_data else ""
        return f"{trait.mean_n:,.0f}{kind} for {escape(trait.name)}{how}"

    if len(traits) > 10:
        traits = [min(traits, key=lambda it: it.mean_n), max(traits, key=lambda it: it.mean_n)]
        return f"from {size(traits[0])} to {size(traits[1])}"
    return "; ".join(map(size, traits))


def _variants_kept(traits: list[Heritability]) -> str:
    settings, text = traits[0].settings, ""
    if quality := traits[0].origin.quality:
        text += (
            "We kept single-base variants that were not strand-ambiguous and, where the files gave these, had an INFO "
            f"of at least {quality[0]:g}, a minor allele frequency above {quality[1]:g} and a sample size of at least "
            "two thirds of its 90th percentile. "
        )
    left_out = [f"the region {escape(region)}" for region in settings.exclude]
    if settings.without_mhc:
        left_out.append("the MHC")
    if settings.chi2_max is not None:
        left_out.append(f"variants with a χ² of {settings.chi2_max:g} or more")
    return f"{text}We left out {' and '.join(left_out)}. " if left_out else text


REGRESSION = View(
    summary=summary,
    cautions=cautions,
    methods=methods,
    plots={
        "main": figures.main,
        "heritability_regression": figures.heritability_regression,
        "cross_trait_regression": figures.cross_trait_regression,
        "forest": figures.forest,
        "correlation_map": figures.correlation_map,
        "intercept_map": figures.intercept_map,
        "qq": figures.qq,
        "prevalence": figures.prevalence,
    },
    topics={"heritability": heritabilities, "correlation": correlations, "inputs": inputs},
)
