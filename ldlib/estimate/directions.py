"""One LD block as a few nearly independent directions, and the local test along them (derivation 06).

Along direction k the scaled z-scores of traits s and t have E(x_s x_t) = a_st + b_st c_k. The intercept a_st is known
from LD score regression, the reach c_k from the panel, and the block's covariance is b_st sum(c) / sqrt(N_s N_t).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ldlib.estimate.genotypes import standardise
from ldlib.results import Floats

# What no panel of typed variants shows. Both were chosen on other simulations than those that measure the test.
UNSEEN_REACH = 3  # signal from untyped variants and from beyond the block's edges
UNSEEN_COUPLING = 1 / 500  # squared correlation between directions, from those variants and from slight drift
_SLOPES = np.append(0, np.geomspace(1e-3, 1e4, 57))


class Slope(NamedTuple):
    value: Floats
    se: Floats
    z: Floats  # against a slope of zero


@dataclass(frozen=True)
class Directions:
    """The eigenvectors of a block's LD whose eigenvalues are above 1; a panel shows the others too poorly."""

    project: Callable[[Floats], Floats]  # z to directions, along the last axis. Without signal each has unit variance
    reach: Floats
    coupling: float  # the mean squared correlation that remains between two directions

    @classmethod
    def of(cls, genotypes: Floats, *, effective_size: float = np.nan) -> "Directions":
        """`effective_size` is the panel's, from allele frequencies. It makes the test allow for a drifted panel."""
        X, _ = standardise(genotypes, dtype=np.float32)
        people, variants = X.shape
        values, along_top = _spectrum(X @ X.T if people < variants else X.T @ X)
        top = values[values > 1]
        # A panel overstates its largest eigenvalues. This is the variance in other people (Ledoit and Péché 2011).
        crowding = np.mean(values / (top[:, None] * (1 + 1j / np.sqrt(people)) - values), axis=1) * len(values) / people
        variance = top / np.abs(1 + crowding) ** 2
        coupling = np.fmax(max(1 / people, UNSEEN_COUPLING) + UNSEEN_COUPLING, 1 / (2 * effective_size))

        def project(z: Floats) -> Floats:
            rows = z.reshape(-1, variants).astype(np.float32)
            x = along_top(rows @ X.T) / np.sqrt(top) if people < variants else along_top(rows)
            scaled: Floats = x / np.sqrt(variance)
            return scaled.reshape(*z.shape[:-1], -1)

        return cls(project, top + UNSEEN_REACH, float(coupling))

    def slopes(self, z: Floats, intercepts: Floats, errors: Floats) -> tuple[Slope, Slope, Slope]:
        """b_11, b_22 and b_12, from two traits' z (2 x ... x variants) and their intercepts in that order (3 x ...).

        The test of b_12 allows each trait its own local heritability, and the intercept its standard error.
        """
        x, a, c = self.project(z), intercepts[..., None], self.reach
        own = [self._likeliest(x[t], np.maximum(a[t], 0.1)) for t in (0, 1)]  # LDSC's intercept can be negative

        def slope(s: int, t: int, k: int) -> Slope:
            w = c / (own[s][0] + own[s][1] * c) / (own[t][0] + own[t][1] * c)
            value = np.vecdot(w, x[s] * x[t] - a[k]) / (w @ c)
            apart = self._spread(w, own[s], own[t]) + (w.sum(axis=-1) * errors[k]) ** 2
            fitted, null = (a[k], value[..., None]), (a[k], np.zeros(1))
            se, null_se = (np.sqrt(apart + self._spread(w, line, line)) / (w @ c) for line in (fitted, null))
            return Slope(value, se, value / null_se)

        return slope(0, 0, 0), slope(1, 1, 1), slope(0, 1, 2)

    def _likeliest(self, x: Floats, a: Floats) -> tuple[Floats, Floats]:
        """The line a + b c, with b at least 0, that is the likeliest variance of x. It sets the weights."""
        variance = 1 + _SLOPES[:, None] * self.reach
        deviance = np.log(variance).sum(axis=1) + (x * x / a) @ (1 / variance).T
        return a, a * _SLOPES[deviance.argmin(axis=-1)][..., None]

    def _spread(self, w: Floats, first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> Floats:
        """The sum over pairs of directions of w_j w_k C_jk C'_jk, for the covariances of two lines (a, b).

        C_kk is a + b c_k. Elsewhere C_jk is a + b (c_j + c_k) times an unknown correlation.
        """
        (a1, b1), (a2, b2), c = first, second, self.reach
        s0, s1, s2 = ((w @ c**power)[..., None] for power in range(3))
        between = a1 * a2 * s0**2 + 2 * (a1 * b2 + a2 * b1) * s0 * s1 + 2 * b1 * b2 * (s0 * s2 + s1**2)
        total: Floats = np.vecdot(w * (a1 + b1 * c), w * (a2 + b2 * c)) + self.coupling * between[..., 0]
        return total


def _spectrum(K: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
    """The eigenvalues of K, and a function that projects rows on the eigenvectors of those above 1.

    These are the steps of `eigh` without its last: K = Q T Q' with T tridiagonal, and the few rows are turned by Q.
    """
    from scipy.linalg import eigh_tridiagonal, lapack

    reflectors, diagonal, beside, tau, _ = lapack.ssytrd(K.T, lower=1, lwork=32 * len(K), overwrite_a=1)
    values, vectors = eigh_tridiagonal(diagonal, beside, check_finite=False)

    def along_top(rows: Floats) -> Floats:
        turned = lapack.sormqr("L", "T", reflectors[1:, :-1], tau, rows.T[1:], len(rows))[0]
        projected: Floats = np.vstack([rows[:, 0], turned]).T @ vectors[:, values > 1]
        return projected

    return values.astype(float), along_top
