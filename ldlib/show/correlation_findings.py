"""What LD score regression found, and what to be careful about, in plain words."""

from collections.abc import Iterable, Iterator, Mapping
from math import isfinite, isnan, log10

from ldlib.analyse import evidence
from ldlib.analyse.correlation import Correlation, Correlations, Pair
from ldlib.analyse.heritability import Heritability
from ldlib.estimate.jackknife import Estimate
from ldlib.show.text import Finding, escape

FDR = 0.05
ALARM = 0.01  # the chance that any intercept in a report is flagged when all are as they should be
ENOUGH_VARIANTS = 200_000
MOST_NAMED = 6


def leading_pairs(fits: Correlations, count: int) -> list[Correlation]:
    """The fitted pairs with the smallest p-values."""
    table = fits.table.sort_values("p", kind="stable")
    pairs = (fits.pairs[names] for names in zip(table["first"], table["second"], strict=True))
    return [pair for pair in pairs if not pair.bad_input][:count]


def answer(fits: Correlations) -> str:
    """The opening of a report, in Markdown."""
    traits = list(fits.heritabilities.values())
    if not fits.pairs:
        return _heritability_sentence(traits[0])
    if len(fits.pairs) == 1:
        (pair,) = fits.pairs.values()
        return f"{_pair_sentence(pair)}\n\n{' '.join(map(_heritability_sentence, traits))}"
    q = fits.table["q"]
    found = int((q < FDR).sum())
    text = f"**Of {len(q):,} pairs of {len(traits)} traits, {found or 'none'} {'is' if found < 2 else 'are'} "
    text += f"genetically correlated at a false discovery rate of {FDR:.0%}.**"
    if q.isna().any():
        text += f" {q.isna().sum():,} could not be tested, for the reasons given below."
    if found:
        text += " The clearest:\n" if found > MOST_NAMED else "\n"
    pairs = leading_pairs(fits, min(found, MOST_NAMED))
    return text + "".join(f"\n- {_names(pair)}: {_with_interval(pair.estimate, pair.p)}" for pair in pairs)


def _pair_sentence(pair: Correlation) -> str:
    if pair.identical:
        return f"**{_names(pair)} hold the same z-scores, so their correlation says nothing.**"
    if pair.reason:
        return f"**No genetic correlation can be given for {_names(pair)}.** {escape(pair.reason)}"
    if _weakest(pair) < evidence.ENOUGH_Z:
        meaning = "There is too little signal to rely on it."
    elif pair.p < 0.05:
        meaning = f"Alleles that raise one trait tend to {'raise' if pair.rg > 0 else 'lower'} the other."
    else:
        meaning = "The data do not show that it differs from zero."
    number, rest = _with_interval(pair.estimate, pair.p).split(" ", 1)
    return f"**The genetic correlation of {_names(pair)} is {number}** {rest}. {meaning}"


def _heritability_sentence(trait: Heritability) -> str:
    if trait.reason:
        return f"No heritability can be given for {escape(trait.name)}. {escape(trait.reason)}"
    where = f" from {part}" if (part := _chromosomes(trait)) else ""
    text = f"The SNP heritability of {escape(trait.name)}{where} is {_with_se(trait.line.slope)} "
    text += f"on the {escape(trait.scale.name)} scale"
    if trait.scale.prevalence:
        least = "at least " * trait.scale.lower_bound
        text += f", or {least}{_with_se(trait.liability())} on the liability scale"
        text += f" at a prevalence of {100 * trait.scale.prevalence:.3g}%"
    return text + (", extrapolated from part of the genome." if trait.extrapolated else ".")


def findings(fits: Correlations, expected: Mapping[Pair, float] | None = None) -> list[Finding]:
    """One finding for each topic that applies, naming the traits or pairs that it applies to."""
    cases: dict[str, list[tuple[str, str]]] = {topic: [] for topic in _ADVICE}
    for trait in fits.heritabilities.values():
        for topic, detail in _of_trait(trait, len(fits.heritabilities), paired=bool(fits.pairs)):
            cases[topic].append((escape(trait.name), detail))
    faults = {trait.bad_input for trait in fits.heritabilities.values()}
    examined = set(map(id, leading_pairs(fits, 20)))
    for (a, b), pair in fits.pairs.items():
        if pair.bad_input and pair.bad_input in faults:
            continue
        known = (expected or {}).get((a, b), (expected or {}).get((b, a)))
        for topic, detail in _of_pair(pair, len(fits.pairs), known, closely=id(pair) in examined):
            cases[topic].append((_names(pair), detail))
    return [
        Finding(
            topic,
            f"{_ADVICE[topic]} {_listed(found, list(map(escape, fits.samples)))}",
            caution=topic not in _REASSURING,
        )
        for topic, found in cases.items()
        if found
    ]


_ADVICE = {
    "Could not be used": "These inputs gave no estimate; the other results stand.",
    "The same GWAS twice": "A GWAS correlates perfectly with itself, whatever its heritability.",
    "Too little signal": (
        f"A correlation is unreliable when a heritability is under {evidence.ENOUGH_Z:g} standard errors from zero. "
        "This is a lack of people or of variants, not a fault in the file."
    ),
    "Outside the possible range": "Sampling error can do this, so the estimate is not clipped. Go by its interval.",
    "LD scores of another ancestry": "LD scores from the wrong population bias heritability. Use scores that match.",
    "Possible confounding": (
        "An intercept above 1 is inflation that does not grow with LD, as population structure or relatedness gives. "
        "A free intercept keeps it out of the heritability."
    ),
    "Genomic control": (
        "An intercept below 1 suggests that the statistics were scaled down by genomic control. "
        "That lowers heritability by about the same factor and leaves correlations alone."
    ),
    "Shared samples": (
        "A cross-trait intercept away from zero suggests shared samples, or confounding common to both studies. "
        "A free intercept keeps this out of the correlation."
    ),
    "Not the stated overlap": "The intercept differs from what the overlap predicts. Check the counts.",
    "The fixed intercept does not fit": "The data reject it, so the estimates that assume it are probably biased.",
    "One region drives the result": "Regression assumes many small effects. Try leaving it out with `exclude`.",
    "Part of the genome": (
        "Heritability is extrapolated to all the variants behind the LD scores, as if the rest were like this part."
    ),
    "Some chromosomes": "Heritability is the share of the chromosomes in the LD scores. Any others would add to it.",
    "Few variants": f"With under {ENOUGH_VARIANTS:,} variants the estimates are noisy, and so are their errors.",
    "A lower bound": (
        "If a disease GWAS is a meta-analysis, pooled counts of cases and controls overstate its power and so "
        "understate heritability. Give `n_effective`, summed over its cohorts. Correlations are not affected."
    ),
    "The stated overlap fits": "The intercept agrees with what the overlap predicts.",
    "No bias from shared samples": (
        "The cross-trait intercept is within chance of zero. Studies of unrelated traits can still share people."
    ),
}
_REASSURING = ("The stated overlap fits", "No bias from shared samples")
Cases = Iterator[tuple[str, str]]


def _of_trait(trait: Heritability, tests: int, *, paired: bool) -> Cases:
    if trait.reason:
        yield "Could not be used", escape(trait.reason).rstrip(".")
        return
    h2, free = trait.line.slope, trait.free or trait
    intercept = free.line.intercept
    if h2.z() < evidence.ENOUGH_Z and (paired or h2.z() < 2):
        yield "Too little signal", f"z is {h2.z():.1f}, and {_size_needed(trait)}"
    if not 0 <= trait.h2 <= 1 and (trait.h2 < 0 or trait.scale.case_fraction is None):
        yield "Outside the possible range", f"heritability is {_with_interval(h2)}"
    elif trait.liability().value > 1:
        yield "Outside the possible range", f"liability-scale heritability is {_with_interval(trait.liability())}"
    if (ancestry := evidence.ancestry(trait)) and ancestry.differs:
        yield "LD scores of another ancestry", f"allele frequencies correlate at only {ancestry.correlation:.2f}"
    elif not ancestry and (hint := evidence.ancestry_from_ld(trait)) and hint.differs:
        yield "LD scores of another ancestry", "a weak sign is that its rarer variants' scores are not as low as usual"
    if intercept.p(1) < ALARM / tests and intercept.value < 1:
        yield "Genomic control", f"the intercept is {_with_se(intercept)}"
    elif intercept.p(1) < ALARM / tests and not free.ratio.value < 0.2:  # Up to a fifth is usual in a clean GWAS.
        share = f", which is {min(free.ratio.value, 1):.0%} of the inflation" * (free.ratio.value > 0)
        yield "Possible confounding", f"the intercept is {_with_se(intercept)}{share}"
    if trait.free and intercept.p(trait.intercept) < ALARM / tests:
        yield "The fixed intercept does not fit", f"fixed at {trait.intercept:g}, estimated at {_with_se(intercept)}"
    yield from _influence(trait, "heritability")
    if trait.extrapolated:
        yield "Part of the genome", f"its variants span {trait.genome_covered:.1%} of what the LD scores cover"
    if part := _chromosomes(trait):
        yield "Some chromosomes", part
    if trait.variants < ENOUGH_VARIANTS:
        yield "Few variants", f"{trait.variants:,} variants"
    if trait.scale.lower_bound:
        yield "A lower bound", "from total N and the share of cases"


def _of_pair(pair: Correlation, tests: int, expected: float | None, *, closely: bool) -> Cases:
    if pair.bad_input:
        yield "Could not be used", escape(pair.bad_input).rstrip(".")
        return
    if pair.identical:
        yield "The same GWAS twice", "their z-scores are equal"
        return
    intercept = (pair.free or pair).line.intercept
    if pair.reason:
        yield "Too little signal", "no correlation can be tested"
    elif tests == 1 and (weakest := _weakest(pair)) < evidence.ENOUGH_Z:
        yield "Too little signal", f"on the variants that they share, one has a z of {weakest:.1f}"
    if abs(pair.rg) > 1:
        yield "Outside the possible range", f"the correlation is {_with_interval(pair.estimate)}"
    if expected is not None:
        topic = "Not the stated overlap" if intercept.p(expected) < ALARM / tests else "The stated overlap fits"
        yield topic, f"predicted {expected:.3f}, estimated {_with_se(intercept)}"
    elif intercept.p() < ALARM / tests:
        yield "Shared samples", f"the intercept is {_with_se(intercept)}"
    elif tests == 1 and intercept.p() > 0.05:
        yield "No bias from shared samples", _with_se(intercept)
    if pair.free and isnan(pair.intercept_se) and intercept.p(pair.intercept) < ALARM / tests:
        yield "The fixed intercept does not fit", f"fixed at {pair.intercept:g}, estimated at {_with_se(intercept)}"
    if pair.variants < min(ENOUGH_VARIANTS, 0.5 * min(_own_variants(pair))):
        yield "Few variants", f"{pair.variants:,} are shared"
    if closely:
        yield from _influence(pair, "correlation")


def _weakest(pair: Correlation) -> float:
    return min(trait.line.slope.z() for trait in (pair.first, pair.second))


def _own_variants(pair: Correlation) -> Iterable[int]:
    return (study.trait.steps[-1].remaining for study in pair.sample.studies) if pair.sample else (0,)


def _influence(result: Heritability | Correlation, what: str) -> Cases:
    if (block := evidence.influential_block(result)) and block.drives:
        where = escape(" and ".join(map(str, block.regions)))
        yield "One region drives the result", f"without {where} the {what} is {number(block.without)}"


def _chromosomes(trait: Heritability) -> str:
    names = evidence.few_chromosomes(trait)
    listed = ", ".join(names) if len(names) < 6 else f"{names[0]} to {names[-1]} ({len(names)} in all)"
    return f"chromosome{'s' * (len(names) > 1)} {escape(listed)}" if names else ""


def _size_needed(trait: Heritability) -> str:
    needed = evidence.n_for_signal(trait)
    if isnan(needed):
        return "with no heritability in sight the sample size needed cannot be worked out"
    if not isfinite(needed):
        return "only more of the genome, not more people, would raise it enough"
    return f"about {round(needed, 1 - int(log10(needed))):,.0f} people ({trait.scale.sample_size}) would be needed"


def _listed(found: list[tuple[str, str]], traits: list[str]) -> str:
    if len(traits) > 1 and found == [(name, found[0][1]) for name in traits]:
        found = [("Each trait", found[0][1])]
    cases = [f"{subject}: {detail}" for subject, detail in found]
    if len(cases) == 1:
        return f"{cases[0]}."
    more = [f"{len(cases) - MOST_NAMED:,} more"] * (len(cases) > MOST_NAMED)
    return "\n" + "".join(f"\n- {case}." for case in cases[:MOST_NAMED] + more)


def _names(pair: Correlation) -> str:
    return f"{escape(pair.first.name)} and {escape(pair.second.name)}"


def number(value: float, like: float | None = None) -> str:
    """To three decimals, or more where that would leave `like` (by default the value) under two digits."""
    size = abs(value if like is None else like)
    return f"{value:z.{min(max(3, 1 - int(log10(size) // 1)), 6) if 0 < size < 1 else 3}f}".replace("-", "−")


def _with_se(estimate: Estimate) -> str:
    return f"{number(estimate.value, estimate.se)} (SE {number(estimate.se)})"


def _with_interval(estimate: Estimate, p: float | None = None) -> str:
    if isnan(estimate.se):
        return f"{number(estimate.value)} (no interval can be given)"
    value, low, high = (number(each, estimate.se) for each in (estimate.value, *estimate.interval()))
    test = "" if p is None else f"; p\u00a0=\u00a0{p:.2g}" if p > 0 else "; p below 1e-300"
    return f"{value} (SE {number(estimate.se)}; 95% interval {low} to {high}{test})"
