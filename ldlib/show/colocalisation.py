"""What a colocalisation report says: the answer, the cautions, the evidence and the methods."""

from collections.abc import Iterator

import pandas as pd

from ldlib import __version__
from ldlib.analyse.colocalisation import PairedLocus
from ldlib.show import locus_tables as tables
from ldlib.show.arrays import CONVINCING, coloc_prior_caution
from ldlib.show.locus import locus_cautions, locus_methods, omission_cautions, place, sparse_caution
from ldlib.show.locus_figures import pair_plot, prior_plot
from ldlib.show.text import Caution, Table, View, escape, listed, probability


def summary(pair: PairedLocus) -> str:
    (first, second), best = map(escape, pair.names), pair.best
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
        f"**{verdict}** in {place(pair.traits[0])}. The probability of a shared variant (H4) is "
        f"{probability(best.posterior[4])}, and that of two different ones (H3) is {probability(best.posterior[3])}, "
    )
    if pair.sets:
        text += f"for the best of {len(pair.sets)} pairs of" if len(pair.sets) > 1 else "for their two"
        text += " credible sets. "
        if len(shared := pair.table.iloc[1:].query(f"H4 >= {CONVINCING}")["shared_variant"]) > 1:
            text += f"They share {len(shared)} signals in all, at {listed(shared)}. "
        text += f"Supposing one signal for each trait instead, H4 is {probability(pair.single.posterior[4])}. "
    else:
        text += "supposing at most one signal for each trait. "
    if best.posterior[4] > 0.5:
        row = pair.frame.row(int(best.shared.argmax()), named=True)
        directions = "the same direction" if row["first_z"] * row["second_z"] > 0 else "opposite directions"
        text += (
            f"Of the {pair.frame.height:,} variants compared, the likeliest to be the shared one is "
            f"**{escape(row['variant'])}** (probability {probability(row['shared_probability'])}, if they share one). "
            f"Its associations with the two traits go in {directions}."
        )
    return text


def cautions(pair: PairedLocus) -> Iterator[Caution]:
    if pair.samples.verdict == "likely":
        text = (
            f"At {pair.samples.variants:,} weakly associated variants their z-scores correlate "
            f"{pair.samples.correlation.value:.2f}, more than their signals can explain. The method assumes separate "
            "people, and shared ones can overstate H4 where the signals are weak."
        )
        yield Caution("The studies seem to share samples", text)
    yield from coloc_prior_caution(pair.best)
    yield from sparse_caution(pair.traits[:1])
    for name, trait, omissions in zip(pair.names, pair.traits, pair.omissions, strict=True):
        yield from omission_cautions(omissions, name)
        yield from (Caution(f"{escape(name)}: {each.topic}", each.text) for each in locus_cautions(trait))
    if not pair.sets and pair.best.posterior[3] > 0.2:
        why = "They have no pair of credible sets." if pair.traits[0].fit else "A `panel` lets each signal be compared."
        text = f"If a trait has several here, a weaker one that is shared can be missed. {why}"
        yield Caution("One signal for each trait is assumed", text)
    if pair.searched:
        text = "It surrounds the variant whose weaker z is strongest. Give `region` to test another."
        yield Caution("The region was chosen from the data", text)


def methods(pair: PairedLocus) -> str:
    p1, p2, p12 = pair.single.priors
    text = (
        f"We tested for colocalisation at {pair.frame.height:,} variants that both studies share, with "
        f"approximate Bayes factors (Giambartolomei et al. 2014) as implemented in ldlib {__version__}. The priors "
        f"were p1 = {p1:.2g}, p2 = {p2:.2g} and p12 = {p12:.2g}. The prior standard deviation of an effect was 0.15 "
        "for a quantitative trait in standard deviations, and 0.2 for a binary trait in log odds. "
    )
    reference = "- Giambartolomei et al. (2014). *PLoS Genet.* 10, e1004383.\n"
    if not pair.sets:
        return f"{text}\n\n{reference}"
    text += f"Each pair of credible sets was compared with p12 = {pair.best.priors[2]:.2g} (Wallace 2021). "
    return f"{text}{locus_methods(pair.traits[0])}{reference}- Wallace (2021). *PLoS Genet.* 17, e1009440.\n"


def hypotheses(pair: PairedLocus) -> Iterator[Table]:
    yield from tables.first_rows(pair.single.table, f"One signal each. First: {pair.names[0]}. Second: {pair.names[1]}")
    sets = pair.table.iloc[1:].sort_values("H4", ascending=False)
    columns = ["first_set", "first_lead", "second_set", "second_lead", "H3", "H4"]
    yield from tables.first_rows(sets[columns], "Pairs of credible sets, from the likeliest to be shared", most=12)


def prior(pair: PairedLocus) -> Iterator[Table]:
    priors = (pair.best.priors[2] * factor for factor in (0.1, 1, 10))
    table = pd.DataFrame([(p, *pair.best.at_prior(p)[3:]) for p in priors], columns=["prior_of_sharing", "H3", "H4"])
    return tables.first_rows(table, "With the prior of sharing ten times smaller, as used, and ten times larger")


PAIR = View(
    summary,
    cautions,
    methods,
    {"pair": pair_plot, "prior": prior_plot},
    {
        "hypotheses": hypotheses,
        "prior": prior,
        "left_out": lambda pair: tables.left_out(pair.origins, pair.omissions),
        "inputs": lambda pair: tables.inputs(pair.origins, [trait.ld for trait in pair.traits if trait.ld]),
    },
)
