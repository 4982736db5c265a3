"""What a colocalisation report says: the answer, the cautions and the methods."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ldlib import __version__
from ldlib.estimate.colocalisation import Colocalisation, SharedSamples
from ldlib.estimate.paired_locus import PairedLocus
from ldlib.show.fine_mapping import (
    REFERENCES,
    counted,
    locus_cautions,
    losses,
    placement,
    probability,
    show_rows,
    sparseness,
)
from ldlib.show.text import Finding, escape

CONVINCING = 0.8


def answer(pair: PairedLocus, names: Sequence[str]) -> str:
    first, second = map(escape, names)
    locus, best = pair.traits[0], pair.best
    verdicts = [
        f"Neither {first} nor {second} shows a signal",
        f"Only {first} shows a signal, not {second},",
        f"Only {second} shows a signal, not {first},",
        f"{first} and {second} have different causal variants",
        f"{first} and {second} share a causal variant",
    ]
    k = int(best.posterior.argmax())
    verdict = verdicts[k] if best.posterior[k] >= CONVINCING else f"It is unclear whether {verdicts[4]}"
    text = f"**{verdict}** in {escape(locus.region or 'these files')}. "
    text += f"The probability of a shared variant (H4) is {probability(best.posterior[4])}, and that of two different "
    text += f"ones (H3) is {probability(best.posterior[3])}, "
    if pair.sets:
        text += (
            f"for the best of {counted(len(pair.sets), 'pair')} of credible sets. "
            if len(pair.sets) > 1
            else "for their two credible sets. "
        )
        text += f"Supposing one signal for each trait instead, H4 is {probability(pair.single.posterior[4])}. "
    else:
        text += "supposing at most one signal for each trait. "
    if (shared := sum(one.posterior[4] >= CONVINCING for one in pair.sets.values())) > 1:
        text += f"In all, {shared} pairs have H4 above {CONVINCING}. "
    if best.posterior[4] > 0.5:
        row = pair.variants.iloc[int(best.shared.argmax())]
        text += f"Of the {locus.frame.height:,} variants compared, the likeliest to be the shared one is "
        text += (
            f"**{escape(row['variant'])}** (probability {probability(row['shared_probability'])} if they share one). "
        )
        text += f"It moves the traits in {'the same direction' if row['first_z'] * row['second_z'] > 0 else 'opposite directions'}."
    return text


def cautions(pair: PairedLocus, names: Sequence[str]) -> list[Finding]:
    findings = [_samples(pair.samples), _prior(pair.best), *sparseness(pair.traits[:1])]
    for k, (trait, name) in enumerate(zip(pair.traits, map(escape, names), strict=True)):
        findings += losses(pair.left_out(k), f" of {name}")
        findings += [replace(it, topic=f"{it.topic} ({name})") for it in locus_cautions(trait)] if trait.fit else []
    if not pair.sets:
        why = (
            "The traits do not both have a credible set to compare."
            if pair.traits[0].fit
            else "Give a `panel` to compare signal by signal."
        )
        text = f"If a trait has several here, a weaker one that is shared can be missed. {why}"
        findings.append(Finding("One signal for each trait is assumed", text))
    if pair.searched:
        text = "It surrounds the variant at which the weaker of the two z-scores is strongest. Give `region` to test another."
        findings.append(Finding("The region was chosen from the data", text))
    findings += placement(pair.traits[0], pair.aligned, pair.reference)
    return sorted(findings, key=lambda finding: not finding.caution)


def _samples(samples: SharedSamples) -> Finding:
    r = samples.correlation
    seen = f"Over {samples.variants:,} weakly associated variants their z-scores have correlation {r.value:.2f} (SE {r.se:.2f})"
    harm = "The method assumes separate people, and shared ones can overstate H4 where the signals are weak."
    return {
        "likely": Finding(
            "The studies seem to share samples", f"{seen}, more than their signals can explain. {harm}", True
        ),
        "possible": Finding(
            "The studies may share samples",
            f"{seen}. Shared genetic signal could explain that too; the cross-trait intercept of the `genetic_correlation` "
            f"report tells the two apart. {harm}",
            True,
        ),
        "no sign": Finding("No sign of shared samples", f"{seen}."),
        "unknown": Finding(
            "Shared samples could not be checked", f"There are too few weakly associated variants. {harm}"
        ),
    }[samples.verdict]


def show_pairs(pair: PairedLocus) -> None:
    table = pair.table.iloc[1:].sort_values("H4", ascending=False)
    columns = ["first_set", "first_lead", "second_set", "second_lead", "H3", "H4"]
    show_rows(table[columns], "Pairs of credible sets, from the likeliest to be shared", file="colocalisation", most=12)


def prior_table(best: Colocalisation) -> pd.DataFrame:
    """H3 and H4 with the prior of sharing ten times smaller, as used, and ten times larger."""
    priors = best.priors[2] * np.array([0.1, 1, 10])
    return pd.DataFrame([(f"{p:.2g}", *best.at_prior(p)[3:]) for p in priors], columns=["Prior of sharing", "H3", "H4"])


def _prior(best: Colocalisation) -> Finding:
    low, _, high = prior_table(best)["H4"]
    text = f"With a prior of sharing ten times smaller, H4 is {probability(low)}; with one ten times larger, {probability(high)}."
    fragile = low < CONVINCING <= high
    return Finding(
        "The answer depends on the prior" if fragile else "The prior does not decide the answer", text, fragile
    )


def methods(pair: PairedLocus) -> str:
    p1, p2, p12 = pair.single.priors
    text = (
        f"We tested for colocalisation at the {pair.traits[0].frame.height:,} variants that both studies share, with "
        f"approximate Bayes factors (Giambartolomei et al. 2014) as implemented in ldlib {__version__}. The priors were "
        f"p1 = {p1:.2g}, p2 = {p2:.2g} and p12 = {p12:.2g}. The prior standard deviation of an effect was 0.15 for a "
        "quantitative trait in standard deviations, and 0.2 for a binary trait in log odds. "
    )
    references = "- Giambartolomei et al. (2014). *PLoS Genet.* 10, e1004383.\n"
    if pair.sets:
        text += (
            "Each trait was also fine-mapped with the sum-of-single-effects model (Wang et al. 2020; Zou et al. 2022), allowing "
            f"for the sampling error of LD from {escape(pair.reference.source)}, and each pair of credible sets was compared "
            f"with p12 = {pair.best.priors[2]:.2g} (Wallace 2021)."
        )
        references += f"- Wallace (2021). *PLoS Genet.* 17, e1009440.\n{REFERENCES}"
    return f"{text}\n\n{references}"
