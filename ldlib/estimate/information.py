"""What z-scores say about effects when N varies and a polygenic background is present. Appendix A2 derives the model.

Scaled to the full sample, the z-scores are u ~ N(R b, R + D + tau R R). D is diagonal: the noise that a variant's
missing people add, infinite if it has no z. tau is the variance of the small effect that every variant has. For that
covariance C, the log likelihood is b'K u - b'K R b / 2 with K = R C^-1, which is applied in two steps:
`completed` allows for D, and `without_background` for tau. With neither, K = I.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ldlib.estimate.ld import LD
from ldlib.results import Floats

FULL_SAMPLE = 0.95  # the quantile of N that counts as the full sample, so that a few variants cannot set it
UNSEEN = 1e-3  # the variance of a z that even perfect copies of its variant leave open
LEAST_AXIS, MOST_AXES = 0.5, 200  # the smallest eigenvalue of an axis along which residuals are watched, and how many
BACKGROUNDS = np.r_[0, np.geomspace(1e-4, 10, 60)]
DOUBT = 2  # the standard errors by which a z from fewer people is taken to have overshot


def full_sample(n: Floats) -> float:
    return float(np.quantile(n, FULL_SAMPLE, method="higher"))


def on_full_sample(x: Floats, n: Floats) -> tuple[Floats, Floats]:
    """u and D: each z scaled to the full sample, and the variance that this adds. A missing z has 0 and infinity."""
    measured = ~np.isnan(x)
    ratio = full_sample(n[measured]) / n
    return np.where(measured, x * np.sqrt(ratio), 0), np.where(measured, np.abs(ratio - 1), np.inf)


def plausible_squares(u: Floats, D: Floats) -> Floats:
    """z^2 for judging which variant is causal when there is no LD to complete the sample with.

    It is t^2 - (|u| - t)^2 / D at the best full-sample z, t, that does not exceed the peak which the data show.
    """
    size, D = np.abs(u), np.clip(D, 1e-9, 1e9)
    peak = np.maximum(size / np.sqrt(1 + D), size - DOUBT * np.sqrt(D)).max()
    t = np.minimum(size / np.maximum(1 - D, 1e-9), peak)
    return np.asarray(np.maximum(t**2 - np.maximum(t - size, 0) ** 2 / D, 0))


@dataclass(frozen=True, eq=False)
class Information:
    """K for one locus. The axes are the leading eigenvectors of the completed LD, as rows."""

    own: Floats  # the weight of a variant's own z in its completed z
    pooling: Floats  # z-scores to the directions of the LD
    predicting: Floats  # and back
    completeness: Floats  # the share of the full sample's information that each variant has once completed
    eigenvalues: Floats
    axes: Floats
    background: float = 0.0  # tau

    @classmethod
    def exact(cls, count: int) -> Information:
        """K = I."""
        none = np.zeros((0, count), dtype=np.float32)
        return cls(np.ones(count), none, none, np.ones(count), np.zeros(0), none)

    @classmethod
    def of(cls, ld: LD, u: Floats, D: Floats) -> Information:
        """K without background. With R = X'X, it takes no inverse larger than the rank of the LD."""
        information, ld = cls.exact(len(ld)), ld.of_low_rank(np.abs(u))
        if D.any():
            X = ld.factor.astype(np.float64)
            unseen = UNSEEN + np.maximum(1 - np.vecdot(X.T, X.T), 0)
            precision = 1 / (unseen + D)
            weighted = X * np.sqrt(precision)
            p, V = np.linalg.eigh(weighted @ weighted.T)
            X, own, left = V.T @ X, unseen * precision, 1 / (1 + p[:, None])  # each direction's posterior variance
            completeness = 1 - (1 - own) ** 2 * np.vecdot((left * X).T, X.T) - (1 - own) * unseen
            pooling, predicting = (left * X * precision).astype(np.float32), (X * (1 - own)).astype(np.float32)
            information = replace(information, own=own, pooling=pooling, predicting=predicting)
            information = replace(information, completeness=completeness.clip(UNSEEN))
            ld = replace(ld, values=(X * np.sqrt(np.abs(1 - left))).astype(np.float32), factored=True)
        d, U = ld.spectrum
        main = np.flatnonzero(d > LEAST_AXIS)[-MOST_AXES:]
        return replace(information, eigenvalues=d[main], axes=U[main].astype(np.float32))

    def completed(self, u: Floats) -> Floats:
        """R (R + D)^-1 u: the z-scores that the full sample is expected to have had."""
        return np.asarray(self.own * u + (u.astype(np.float32) @ self.pooling.T) @ self.predicting)

    def without_background(self, z: Floats) -> Floats:
        """(I + tau R)^-1 z."""
        if not self.background:
            return z
        return np.asarray(z - (z.astype(np.float32) @ self.axes.T * self._background_share) @ self.axes)

    @cached_property
    def diagonal(self) -> Floats:
        """The diagonal of K R: an effect at variant j is estimated with the variance 1 / diagonal[j]."""
        lost = (self._background_share * self.eigenvalues) @ self.axes**2
        return np.asarray(np.maximum(self.completeness - lost, UNSEEN))

    @cached_property
    def _background_share(self) -> Floats:
        return (1 - 1 / (1 + self.background * self.eigenvalues)).astype(np.float32)

    def squares(self, residuals: Floats) -> Floats:
        """Along each axis, the squared residual over the variance that sampling gives it."""
        return np.asarray((self.axes @ residuals.astype(np.float32)) ** 2 / self.eigenvalues)

    def likeliest_background(self, residuals: Floats, noises: Floats) -> float:
        """The tau under which the squares are likeliest. Their means are one of the noises + tau x eigenvalue."""
        means = noises[:, None, None] + np.outer(BACKGROUNDS, self.eigenvalues)
        deviance = (np.log(means) + self.squares(residuals) / means).sum(axis=2)
        return float(BACKGROUNDS[deviance.min(axis=0).argmin()])
