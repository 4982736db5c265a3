"""The numbers and names in a report on LD score regression, as text."""

from math import isnan, log10

from ldlib.analyse.correlation import Correlation
from ldlib.analyse.correlations import Correlations
from ldlib.analyse.heritability import Heritability
from ldlib.estimate.jackknife import Estimate
from ldlib.show.text import escape

FDR = 0.05
ALARM = 0.01  # the chance that any intercept in a report is flagged when all are as they should be
Fit = Heritability | Correlation | Correlations


def traits_of(fit: Fit) -> list[Heritability]:
    if isinstance(fit, Correlations):
        return list(fit.heritabilities.values())
    return [fit.first, fit.second] if isinstance(fit, Correlation) else [fit]


def pairs_of(fit: Fit) -> list[Correlation]:
    if isinstance(fit, Correlations):
        return list(fit.pairs.values())
    return [fit] if isinstance(fit, Correlation) else []


def clearest(fit: Fit) -> list[Correlation]:
    """The pairs that were fitted, from the smallest p-value."""
    return sorted((pair for pair in pairs_of(fit) if not pair.bad_input), key=lambda pair: pair.rank)


def both(pair: Correlation) -> str:
    return " and ".join(map(escape, pair.names))


def weakest_z(pair: Correlation) -> float:
    return min(pair.first.line.slope.z(), pair.second.line.slope.z())


def low_intercept(trait: Heritability, tests: int) -> bool:
    intercept = (trait.free or trait).line.intercept
    return 0 < intercept.value < 1 and intercept.p(1) < ALARM / tests


def some_chromosomes(trait: Heritability) -> str:
    """The chromosomes that a heritability belongs to, unless the LD scores have all 22 human autosomes."""
    names = trait.settings.chromosomes
    if set(names) >= set(map(str, range(1, 23))):
        return ""
    text = escape(", ".join(names) if len(names) < 6 else f"{names[0]} to {names[-1]} ({len(names)} in all)")
    return f"chromosome {text}" if len(names) == 1 else f"chromosomes {text}"


def number(value: float, like: float | None = None) -> str:
    """To three decimals, or more where that would leave `like` (by default the value) under two digits."""
    size = abs(value if like is None else like)
    decimals = min(max(3, 1 - int(log10(size) // 1)), 6) if 0 < size < 1 else 3
    return f"{value:z.{decimals}f}".replace("-", "−")


def with_se(estimate: Estimate) -> str:
    return f"{number(estimate.value, estimate.se)} (SE {number(estimate.se)})"


def with_interval(estimate: Estimate, *, tested: bool = False) -> str:
    if isnan(estimate.se):
        return f"{number(estimate.value)} (no interval can be given)"
    value, low, high = (number(each, estimate.se) for each in (estimate.value, *estimate.interval()))
    details = [f"SE {number(estimate.se)}", f"95% interval {low} to {high}"]
    if tested:
        details.append(f"p\u00a0=\u00a0{estimate.p():.2g}" if estimate.p() > 0 else "p below 1e-300")
    return f"{value} ({'; '.join(details)})"


def cell(estimate: Estimate) -> str | None:
    if isnan(estimate.value):
        return None
    return number(estimate.value) if isnan(estimate.se) else with_se(estimate).replace(" (SE ", "\u00a0(")
