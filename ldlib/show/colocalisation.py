"""What a colocalisation report says: the answer, the cautions and the methods."""

from collections.abc import Sequence
from dataclasses import replace

from ldlib import __version__
from ldlib.analyse.colocalisation import PairedLocus
from ldlib.estimate.colocalisation import Colocalisation, SharedSamples
from ldlib.show import fine_mapping as loci
from ldlib.show.locus_tables import prior_table
from ldlib.show.text import Finding, escape, listed, probability

CONVINCING = 0.8


def answer(pair: PairedLocus, names: Sequence[str]) -> str:
    first, second = map(escape, names)
    locus, best = pair.traits[0], pair.best
    verdicts = [
        f"Neither {first} nor {second} shows a signal",
        f"{first} shows a signal and {second} does not",
        f"{second} shows a signal and {first} does not",
        f"{first} and {second} have different causal variants",
        f"{first} and {second} share a causal variant",
    ]
    k = int(best.posterior.argmax())
    verdict = verdicts[k] if best.posterior[k] >= CONVINCING else f"It is unclear whether {verdicts[4]}"
    text = (
        f"**{verdict}** in {loci.place(locus)}. The probability of a shared variant (H4) is "
        f"{probability(best.posterior[4])}, and that of two different ones (H3) is {probability(best.posterior[3])}, "
    )
    if pair.sets:
        shared = pair.table.iloc[1:].query(f"H4 >= {CONVINCING}")["shared_variant"]
        text += f"for the best of {len(pair.sets)} pairs of" if len(pair.sets) > 1 else "for their two"
        text += " credible sets. "
        text += f"They share {len(shared)} signals in all, at {listed(shared)}. " * (len(shared) > 1)
        text += f"Supposing one signal for each trait instead, H4 is {probability(pair.single.posterior[4])}. "
    else:
        text += "supposing at most one signal for each trait. "
    if best.posterior[4] > 0.5:
        row = pair.variants.iloc[int(best.shared.argmax())]
        directions = "the same direction" if row["first_z"] * row["second_z"] > 0 else "opposite directions"
        text += (
            f"Of the {locus.frame.height:,} variants compared, the likeliest to be the shared one is "
            f"**{escape(row['variant'])}** (probability {probability(row['shared_probability'])}, if they share one). "
            f"Its associations with the two traits go in {directions}."
        )
    return text


def cautions(pair: PairedLocus, names: Sequence[str], *, effects: int = 10) -> list[Finding]:
    findings = [_samples(pair.samples), _prior(pair.best), *loci.sparse_caution(pair.traits[:1])]
    for k, (trait, name) in enumerate(zip(pair.traits, map(escape, names), strict=True)):
        findings += loci.left_out_caution(pair.left_out(k), f" of {name}")
        if trait.fit:
            findings += [replace(it, topic=f"{name}: {it.topic}") for it in loci.locus_cautions(trait, effects)]
    if not pair.sets:
        why = "They have no pair of credible sets." if pair.traits[0].fit else "A `panel` lets each signal be compared."
        text = f"If a trait has several here, a weaker one that is shared can be missed. {why}"
        findings.append(Finding("One signal for each trait is assumed", text))
    if pair.searched:
        text = "It surrounds the variant whose weaker z is strongest. Give `region` to test another."
        findings.append(Finding("The region was chosen from the data", text, True))
    if pair.traits[0].has_positions:  # without them, `left_out` lists every significant variant
        findings += loci.edge_cautions(pair.traits[0], pair.aligned)
    findings.append(loci.build_finding(pair.reference))
    return sorted(findings, key=lambda finding: not finding.caution)


def _samples(samples: SharedSamples) -> Finding:
    r, verdict = samples.correlation, samples.verdict
    seen = f"At {samples.variants:,} weakly associated variants their z-scores correlate {r.value:.2f} (SE {r.se:.2f})"
    harm = "The method assumes separate people, and shared ones can overstate H4 where the signals are weak."
    topic, text = {
        "likely": ("The studies seem to share samples", f"{seen}, more than their signals can explain. {harm}"),
        "possible": (
            "The studies may share samples",
            f"{seen}. Shared genetic signal could explain that too: the cross-trait intercept of the "
            f"`genetic_correlation` report tells the two apart. {harm}",
        ),
        "no sign": ("No sign of bias from shared samples", f"{seen}."),
        "unknown": ("Shared samples could not be ruled out", f"The files share too few variants to tell. {harm}"),
    }[verdict]
    return Finding(topic, text, verdict in ("likely", "possible"))


def _prior(best: Colocalisation) -> Finding:
    low, _, high = prior_table(best)["H4"]
    fragile = low < CONVINCING <= high
    return Finding(
        "The answer depends on the prior" if fragile else "The prior does not decide the answer",
        f"H4 is {probability(low)} if sharing is ten times rarer than assumed, and {probability(high)} if it is ten "
        "times more common.",
        fragile,
    )


def methods(pair: PairedLocus) -> str:
    p1, p2, p12 = pair.single.priors
    text = (
        f"We tested for colocalisation at {pair.traits[0].frame.height:,} variants that both studies share, with "
        f"approximate Bayes factors (Giambartolomei et al. 2014) as implemented in ldlib {__version__}. The priors "
        f"were p1 = {p1:.2g}, p2 = {p2:.2g} and p12 = {p12:.2g}. The prior standard deviation of an effect was 0.15 "
        "for a quantitative trait in standard deviations, and 0.2 for a binary trait in log odds. "
    )
    references = "- Giambartolomei et al. (2014). *PLoS Genet.* 10, e1004383.\n"
    if pair.sets:
        text += (
            "Each trait was also fine-mapped with the sum-of-single-effects model (Wang et al. 2020; Zou et al. 2022), "
            f"allowing for the sampling error of LD from {escape(pair.reference.source)}, and each pair of credible "
            f"sets was compared with p12 = {pair.best.priors[2]:.2g} (Wallace 2021)."
        )
        references += f"- Wallace (2021). *PLoS Genet.* 17, e1009440.\n{loci.REFERENCES}"
    return f"{text}\n\n{references}"
