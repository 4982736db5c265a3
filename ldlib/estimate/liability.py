"""Binary traits: the liability threshold model, effective sample size, and the intercept that shared people give.

K is the prevalence, P the case fraction of the sample, and phi the normal density at the threshold tau.
"""

from math import sqrt
from statistics import NormalDist

from ldlib.errors import InputError


def threshold(prevalence: float) -> float:
    """tau: the liability above which a share K of the population lies."""
    return -NormalDist().inv_cdf(_fraction("prevalence", prevalence))


def ascertainment(prevalence: float, case_fraction: float) -> float:
    """c = phi sqrt(P(1-P)) / (K(1-K)), by which a case-control study multiplies each effect on liability."""
    K, P = prevalence, _fraction("case fraction", case_fraction)
    return NormalDist().pdf(threshold(K)) * sqrt(P * (1 - P)) / (K * (1 - K))


def liability_factor(prevalence: float, case_fraction: float) -> float:
    """1/c^2: heritability on the liability scale divided by heritability on the observed scale."""
    return 1 / ascertainment(prevalence, case_fraction) ** 2


def effective_n(cases: float, controls: float) -> float:
    """4NP(1-P): the size of a study with as many cases as controls and the same power. Sum it over cohorts."""
    return 4 * cases * controls / (cases + controls)


def overlap_intercept(n1: float, n2: float, *, shared: float, correlation: float) -> float:
    """The cross-trait intercept of quantitative traits that have this phenotypic correlation in the shared people."""
    if not 0 <= shared <= min(n1, n2) or abs(correlation) > 1:
        raise InputError(
            f"Studies of {n1:,.0f} and {n2:,.0f} people cannot share {shared:,.0f} whose traits correlate at "
            f"{correlation:g}. Give a count no larger than the smaller study and a correlation from -1 to 1."
        )
    return shared * correlation / sqrt(n1 * n2)


def case_control_intercept(
    first: tuple[float, float],
    second: tuple[float, float],
    *,
    shared_cases: float = 0,
    shared_controls: float = 0,
    case_then_control: float = 0,
    control_then_case: float = 0,
) -> float:
    """The cross-trait intercept of two studies, each given as (cases, controls).

    `case_then_control` counts people who are cases in the first study and controls in the second.
    """
    shared = [[shared_cases, case_then_control], [control_then_case, shared_controls]]
    used = [*map(sum, shared), *map(sum, zip(*shared, strict=True))]
    if min(map(min, shared)) < 0 or any(count > size for count, size in zip(used, (*first, *second), strict=True)):
        raise InputError("More cases or controls are shared than a study has, or a count is negative. Check them.")
    w1, w2 = _status_weights(*first), _status_weights(*second)
    return sum(shared[a][b] * w1[a] * w2[b] for a in range(2) for b in range(2))


def _status_weights(cases: float, controls: float) -> tuple[float, float]:
    """What one case's and one control's standardised genotype adds to z."""
    P = _fraction("case fraction", cases / (cases + controls))
    spread = sqrt((cases + controls) * P * (1 - P))
    return (1 - P) / spread, -P / spread


def _fraction(name: str, value: float) -> float:
    if not 0 < value < 1:
        raise InputError(f"A {name} of {value:g} is not between 0 and 1. Write 1% as 0.01.")
    return value
