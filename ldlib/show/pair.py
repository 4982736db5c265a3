"""What is said of two traits at one locus: the verdict, the cautions, the evidence and the methods."""

from collections.abc import Iterator

import pandas as pd

from ldlib import __version__
from ldlib.analyse.locus import LocusFit
from ldlib.analyse.pair import ONE_SIGNAL, PairedLocus
from ldlib.show import locus_tables as tables
from ldlib.show.arrays import CONVINCING, REFERENCES, coloc_prior_caution, fit_methods
from ldlib.show.locus import (
    assumed_alleles,
    in_build,
    ld_methods,
    locus_cautions,
    omission_cautions,
    place,
    sparse_caution,
)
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
        f"**{verdict}** in {place(pair.sides[0].locus)}. The probability of a shared variant (H4) is "
        f"{probability(best.posterior[4])}, and that of two different ones (H3) is {probability(best.posterior[3])}, "
    )
    if pair.leading == ONE_SIGNAL:
        text += "supposing at most one signal for each trait."
    else:
        sets = pair.table.dropna(subset="first_set")
        text += f"for the best of {len(sets)} pairs of credible sets." if len(sets) > 1 else "for their credible sets."
        if len(shared := sets.query(f"H4 >= {CONVINCING}")["shared_variant"]) > 1:
            text += f" They share {len(shared)} signals in all, at {listed(shared)}."
        if single := pair.comparisons.get(ONE_SIGNAL):
            text += f" Supposing one signal for each trait instead, H4 is {probability(single.posterior[4])}."
    if best.posterior[4] > 0.5:
        [row] = [row for row in pair.rows if row["leads"]]
        text += (
            f" Of the {row['variants']:,} variants compared, the likeliest to be the shared one is "
            f"**{escape(row['shared_variant'])}** (probability {probability(row['shared_probability'])}, if they "
            "share one)."
        )
        if row["direction"]:
            way = "the same direction" if row["direction"] == "same" else "opposite directions"
            text += f" Its associations with the two traits go in {way}."
            text += assumed_alleles(side.origin for side in pair.sides)
    return text


def cautions(pair: PairedLocus) -> Iterator[Caution]:
    yield from coloc_prior_caution(pair.best)
    yield from sparse_caution([LocusFit(pair.sides[0].locus.region, pair.frame)])
    for name, side, omissions in zip(pair.names, pair.sides, pair.omissions, strict=True):
        yield from omission_cautions(omissions, name, stronger_than=side.locus.frame["z"].abs().to_numpy().max() * 0.9)
        yield from (Caution(f"{escape(name)}: {each.topic}", each.text) for each in locus_cautions(side.locus))
    if len(pair.comparisons) == 1 and pair.leading == ONE_SIGNAL and pair.best.posterior[3] > 0.2:
        why = "They have no pair of credible sets." if pair.sides[0].locus.fit else "A `panel` compares each signal."
        text = f"If a trait has several here, a weaker one that is shared can be missed. {why}"
        yield Caution("One signal for each trait is assumed", text)


def methods(pair: PairedLocus) -> str:
    scales = ("0.2 in log odds" if side.origin.balanced else "0.15 standard deviations" for side in pair.sides)
    scale = listed(f"{scale} for {side.origin.name}" for scale, side in zip(scales, pair.sides, strict=True))
    p12 = {key == ONE_SIGNAL: each.priors[2] for key, each in pair.comparisons.items()}
    text = (
        f"We tested for colocalisation at the variants that both studies share in ldlib {__version__}, with the priors "
        f"p1 = {pair.best.priors[0]:.2g} and p2 = {pair.best.priors[1]:.2g}. "
    )
    references = "- Giambartolomei et al. (2014). *PLoS Genet.* 10, e1004383.\n"
    if True in p12:
        text += (
            f"Supposing one signal for each trait, we used approximate Bayes factors (Giambartolomei et al. 2014) with "
            f"p12 = {p12[True]:.2g}. The prior standard deviation of an effect was {scale}. "
        )
    if False in p12:
        loci = [side.locus for side in pair.sides]
        text += f"Each pair of credible sets was compared with p12 = {p12[False]:.2g} (Wallace 2021). "
        sources = [ld_methods(locus.ld) for locus in loci if locus.ld]
        text += f"LD came from {' for the first trait, and from '.join(dict.fromkeys(sources))}. "
        text += " For the second trait: ".join(dict.fromkeys(fit_methods(locus.fit) for locus in loci if locus.fit))
        references += f"- Wallace (2021). *PLoS Genet.* 17, e1009440.\n{REFERENCES}"
    return f"{text.strip()} {in_build(pair.build)}\n\n{references}"


def hypotheses(pair: PairedLocus) -> Iterator[Table]:
    caption = f"First: {pair.names[0]}. Second: {pair.names[1]}"
    if single := pair.comparisons.get(ONE_SIGNAL):
        yield from tables.first_rows(single.table, f"Supposing one signal for each trait. {caption}")
    sets = pair.table.dropna(subset="first_set").sort_values("H4", ascending=False)
    columns = ["first_set", "first_lead", "second_set", "second_lead", "H3", "H4"]
    yield from tables.first_rows(sets[columns], f"Pairs of credible sets. {caption}", most=12)


def prior(pair: PairedLocus) -> Iterator[Table]:
    priors = (pair.best.priors[2] * factor for factor in (0.1, 1, 10))
    table = pd.DataFrame([(p, *pair.best.at_prior(p)[3:]) for p in priors], columns=["prior_of_sharing", "H3", "H4"])
    return tables.first_rows(table, "With the prior of sharing ten times smaller, as used, and ten times larger")


PAIR = View(
    summary,
    cautions,
    methods,
    {"pair": pair_plot, "prior": prior_plot},
    {"hypotheses": hypotheses, "prior": prior, "left_out": lambda pair: tables.left_out(pair.names, pair.omissions)},
)
