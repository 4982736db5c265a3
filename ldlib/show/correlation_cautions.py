"""What to be careful about in LD score regression: one caution for each topic, naming the traits that it applies to."""

from collections.abc import Iterator
from math import isnan

from ldlib.analyse.correlation import Correlation
from ldlib.analyse.evidence import ENOUGH_Z
from ldlib.analyse.heritability import Heritability
from ldlib.show import correlation_words as words
from ldlib.show.correlation_words import ALARM, Fit, both, number, with_interval, with_se
from ldlib.show.text import Caution, escape

ENOUGH_VARIANTS = 200_000
MOST_NAMED = 6
Cases = Iterator[tuple[str, str]]  # a topic, and how it applies

ADVICE = {
    "Could not be used": "These inputs gave no estimate; the other results stand.",
    "No heritability": "A correlation can still be estimated, for the part of the genome that two traits share.",
    "The same GWAS twice": "A GWAS correlates perfectly with itself, whatever its heritability.",
    "Too little signal": (
        f"A correlation is unreliable when a heritability is under {ENOUGH_Z:g} standard errors from zero. "
        "This is a lack of people or of variants, not a fault in the file."
    ),
    "Outside the possible range": "Sampling error can do this, so go by the interval. If that is outside too, check N.",
    "The effect allele is assumed": "If the guess is wrong, so is the sign of each correlation. Name it in `columns`.",
    "LD scores of another ancestry": "LD scores from the wrong population bias heritability. Use scores that match.",
    "Ancestry not checked": "Without enough allele frequencies, nothing shows that the GWAS matches the LD scores.",
    "Possible confounding": (
        "An intercept above 1 is inflation that does not grow with LD, as population structure or relatedness gives. "
        "A free intercept keeps it out of the heritability."
    ),
    "An intercept below 1": (
        "One cause is genomic control, which scales heritability down by the same factor, so that heritability over "
        "the intercept is the better figure. The other is effects that depend on frequency or LD, which that "
        "division does not repair. Check whether the study used genomic control. Correlations are not affected by it."
    ),
    "Shared samples": (
        "A cross-trait intercept away from zero suggests shared samples, or confounding common to both studies. "
        "The regression allows for this, unless the intercept is fixed."
    ),
    "Not the stated overlap": "The intercept differs from what the overlap predicts. Check the counts.",
    "The fixed intercept does not fit": "The data reject it, so the estimates that assume it are probably biased.",
    "One region drives the result": "Regression assumes many small effects. Try leaving it out with `exclude`.",
    "Large loci": "Their share is less certain, and tends to run low where the causal variant is not in the GWAS.",
    "Part of the genome": (
        "Heritability is extrapolated to all the variants behind the LD scores, as if the rest were like this part."
    ),
    "Some chromosomes": "Heritability is the share of the chromosomes in the LD scores. Any others would add to it.",
    "Few variants": f"With under {ENOUGH_VARIANTS:,} variants the estimates are noisy, and so are their errors.",
    "A lower bound": (
        "If a disease GWAS is a meta-analysis, pooled counts of cases and controls overstate its power and so "
        "understate heritability. Give `n_effective`, summed over its cohorts. For a single cohort the figure is right."
    ),
}


def cautions(fit: Fit) -> list[Caution]:
    traits, pairs = words.traits_of(fit), words.pairs_of(fit)
    cases: dict[str, list[tuple[str, str]]] = {topic: [] for topic in ADVICE}
    for trait in traits:
        for topic, detail in _of_trait(trait, len(traits), paired=bool(pairs)):
            cases[topic].append((escape(trait.name), detail))
    alone, leading = {trait.name: trait for trait in traits}, words.clearest(fit)[:20]
    for pair in pairs:
        if any(alone[name].bad_input for name in pair.names):
            continue
        for topic, detail in _of_pair(pair, len(pairs), min(alone[name].variants for name in pair.names)):
            cases[topic].append((both(pair), detail))
        if pair in leading:
            cases["One region drives the result"] += [(both(pair), it) for _, it in _influence(pair, "correlation")]
    names = [escape(trait.name) for trait in traits]
    return [Caution(topic, f"{ADVICE[topic]} {_listed(found, names)}") for topic, found in cases.items() if found]


def _of_trait(trait: Heritability, tests: int, *, paired: bool) -> Cases:
    if trait.reason:
        yield "No heritability" if trait.withheld else "Could not be used", escape(trait.reason).rstrip(".")
        return
    h2, free = trait.line.slope, trait.free or trait
    intercept = free.line.intercept
    if h2.z() < (ENOUGH_Z if paired else 2):
        yield "Too little signal", f"z is {h2.z():.1f}"
    if trait.h2 < 0 or (trait.h2 > 1 and trait.scale.case_fraction is None):
        yield "Outside the possible range", f"heritability is {with_interval(h2)}"
    elif trait.liability().value > 1:
        yield "Outside the possible range", f"liability-scale heritability is {with_interval(trait.liability())}"
    if (ancestry := trait.ancestry) and ancestry.differs:
        weak = "a weak sign is that its rarer variants' scores are not as low as usual"
        clear = f"allele frequencies correlate at only {ancestry.correlation:.2f}"
        yield "LD scores of another ancestry", weak if ancestry.from_ld else clear
    elif not ancestry:
        yield (
            "Ancestry not checked",
            f"assumed to suit the {escape(trait.settings.about or f'scores {trait.settings.scores}')}",
        )
    if paired and trait.origin.allele_assumed:
        yield "The effect allele is assumed", escape(trait.origin.reading.get("Effect allele", "")).rstrip(".")
    if words.low_intercept(trait, tests):
        ratio = number(free.h2 / free.intercept)
        yield "An intercept below 1", f"the intercept is {with_se(intercept)}, and heritability over it is {ratio}"
    elif intercept.p(1) < ALARM / tests and intercept.value > 1 and not free.ratio.value < 0.2:  # A fifth is usual.
        share = f", which is {min(free.ratio.value, 1):.0%} of the inflation" if free.ratio.value > 0 else ""
        yield "Possible confounding", f"the intercept is {with_se(intercept)}{share}"
    if trait.free and intercept.p(trait.intercept) < ALARM / tests:
        yield "The fixed intercept does not fit", f"fixed at {trait.intercept:g}, estimated at {with_se(intercept)}"
    yield from _influence(trait, "heritability")
    if trait.loci and (added := trait.h2 - trait.polygenic.h2) > 0.1 * abs(trait.h2):
        yield "Large loci", f"they hold {number(added)} of its heritability of {number(trait.h2)}"
    if trait.extrapolated:
        yield "Part of the genome", f"its variants span {trait.genome_covered:.1%} of what the LD scores cover"
    if part := words.some_chromosomes(trait):
        yield "Some chromosomes", part
    if trait.variants < ENOUGH_VARIANTS:
        yield "Few variants", f"{trait.variants:,} variants"
    if trait.scale.lower_bound:
        yield "A lower bound", "from total N and the share of cases"


def _of_pair(pair: Correlation, tests: int, own_variants: int) -> Cases:
    if pair.bad_input:
        yield "Could not be used", escape(pair.bad_input).rstrip(".")
        return
    if pair.identical:
        yield "The same GWAS twice", "their z-scores are equal"
        return
    intercept, expected = (pair.free or pair).line.intercept, pair.expected_intercept
    if pair.reason:
        yield "Too little signal", "no correlation can be tested"
    elif tests == 1 and words.weakest_z(pair) < ENOUGH_Z:
        yield "Too little signal", f"on the variants that they share, one has a z of {words.weakest_z(pair):.1f}"
    if abs(pair.rg) > 1:
        yield "Outside the possible range", f"the correlation is {with_interval(pair.estimate)}"
    if expected is None and intercept.p() < ALARM / tests:
        yield "Shared samples", f"the intercept is {with_se(intercept)}"
    if expected is not None and intercept.p(expected) < ALARM / tests:
        yield "Not the stated overlap", f"predicted {expected:.3f}, estimated {with_se(intercept)}"
    if pair.free and isnan(pair.intercept_se) and intercept.p(pair.intercept) < ALARM / tests:
        yield "The fixed intercept does not fit", f"fixed at {pair.intercept:g}, estimated at {with_se(intercept)}"
    if pair.variants < min(ENOUGH_VARIANTS, own_variants / 2):
        yield "Few variants", f"{pair.variants:,} are shared"


def _influence(result: Heritability | Correlation, what: str) -> Cases:
    if block := result.influence:
        where = escape(" and ".join(map(str, block.regions)))
        yield "One region drives the result", f"without {where} the {what} is {number(block.without)}"


def _listed(found: list[tuple[str, str]], traits: list[str]) -> str:
    subjects: dict[str, list[str]] = {}
    for subject, detail in found:
        subjects.setdefault(detail, []).append(subject)
    cases = []
    for detail, names in subjects.items():
        if len(names) > MOST_NAMED and names != traits:
            names[MOST_NAMED:] = [f"{len(names) - MOST_NAMED:,} more"]
        cases.append(f"{'Each trait' if names == traits and len(names) > 1 else '; '.join(names)}: {detail}.")
    if len(cases) > MOST_NAMED:
        cases[MOST_NAMED:] = [f"{len(cases) - MOST_NAMED:,} more."]
    return cases[0] if len(cases) == 1 else "\n\n- " + "\n- ".join(cases)
