"""Loci whose effects are too large for a regression that assumes many small ones, and what each explains.

The excess e_j = (z_sj z_tj - E_j) / sqrt(N_sj N_tj), over what small effects give, estimates the product of two
traits' marginal effects. One cause k gives e_j = r_jk^2 e_k, so the locus explains e_k and its excesses add up to
l_k e_k. Any excess beyond that has other causes, and is divided by their LD score, as in the regression.
"""

import numpy as np

from ldlib.results import Floats, Mask

LEAST_CHI2, LEAST_SHARE = 80, 1 / 1000  # of a large variant: its z^2, and its share of the trait's variance
OUTLIER, CLEAR = 30, 10  # z^2 over its expectation: what small effects never give, and what they seldom do
FLANK = 1_000_000  # base pairs on each side of a large variant
TAGGING_ERROR = 0.3  # the root mean square share of an untyped cause that the best HapMap3 variant misses


def is_large(z: Floats, n: Floats, relative_ld: Floats, inflation: float) -> Mask:
    """`relative_ld` is the LD score over its mean, and `inflation` is lambda_GC, which a few loci cannot move."""
    polygenic = 1 + max(inflation - 1, 0) * relative_ld
    large: Mask = z**2 > np.maximum(LEAST_CHI2, np.maximum(LEAST_SHARE * n, OUTLIER * polygenic))
    return large


def explained(z: Floats, n: Floats, expected: Floats, ld: Floats, density: float, large: list[int]) -> Floats:
    """The genetic covariance of one locus, then its shift by each source of error: (3 + traits) x traits x traits.

    z and n are traits x variants, and `expected` is E(z_s z_t). `density` counts the variants behind the LD scores
    for each one here. `large` lists the traits that have a large variant here, and so a lead.
    The sources of error are the lead's tagging, the remainder, and the noise in each trait's z at the lead.
    """
    both_n, traits = np.sqrt(n[:, None] * n), np.arange(len(z))
    excess = (z[:, None] * z - expected) / both_n

    def from_lead(t: int) -> list[Floats]:
        k = np.argmax(z[t] ** 2)
        lead = excess[..., k]
        signal = np.where(z[t] ** 2 >= np.minimum(CLEAR * expected[t, t], z[t, k] ** 2), z[t] ** 2, 0)
        remainder = density * (excess.sum(axis=-1) - lead) - (ld[k] - 1) * lead
        remainder *= np.average(1 / ld, weights=signal)
        dz = np.diag(np.copysign(np.sqrt(np.maximum(expected[traits, traits, k], 1)), z[:, k]))
        noise = [(np.outer(step, z[:, k]) + np.outer(z[:, k], step)) / both_n[..., k] for step in dz]
        return [lead + remainder if remainder[t, t] > 0 else lead, TAGGING_ERROR * lead, remainder, *noise]

    by_lead = np.array([from_lead(t) for t in large])
    combined: Floats = by_lead.mean(axis=0)
    for own, t in zip(by_lead, large, strict=True):
        combined[:, t, t] = own[:, t, t]
    return combined
