"""Do the z-scores agree with the LD? The checks of Zou et al. (2022), computed from the panel's low rank."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ldlib.errors import InputError
from ldlib.estimate.ld import LD, as_numbers
from ldlib.results import Displayed, Floats, Indices, Mask, as_table

if TYPE_CHECKING:
    import pandas as pd

ZERO_EIGENVALUE = 1e-8
COLLINEAR = 0.1  # a variant needs this share of its variance left to have a conditional z


@dataclass(frozen=True, eq=False)
class Diagnostics(Displayed):
    """Each z against its prediction from all the others, under z ~ N(0, (1 - s) R + s I).

    The arrays follow the input's order, and are NaN for a variant that has no z or does not vary in the panel.
    """

    mismatch: float  # s: near 0 when z and R come from the same people
    flipped: Indices  # variants whose z would fit far better with the other sign
    z: Floats
    expected_z: Floats
    standardised_difference: Floats
    flip_log_ratio: Floats  # log likelihood of the opposite sign over that of the given sign
    n_spread: tuple[float, float]  # the least and greatest sample size, over the median

    @property
    def table(self) -> pd.DataFrame:
        columns = {
            name: getattr(self, name) for name in ("z", "expected_z", "standardised_difference", "flip_log_ratio")
        }
        return as_table(columns | {"flipped": np.isin(np.arange(len(self.z)), self.flipped)})


def diagnose(z: ArrayLike, ld: LD, *, n: ArrayLike) -> Diagnostics:
    """Check z against the LD. `n` is the sample size: one number, or one for each variant."""
    x, sizes, usable = scores(z, ld, n)
    kept = x[usable]
    mismatch, precision, weighted = _fit_mismatch(kept, ld.subset(usable))
    expected = kept - weighted / precision
    difference, if_flipped = (kept - expected) * np.sqrt(precision), (kept + expected) * np.sqrt(precision)
    log_density = _scale_mixture(difference)
    ratio = log_density(if_flipped) - log_density(difference)
    columns = np.full((3, len(x)), np.nan)
    columns[:, usable] = expected, difference, ratio
    flipped = np.flatnonzero(usable)[(ratio > 2) & (np.abs(kept) > 2)]
    spread = sizes[usable] / np.median(sizes[usable])
    return Diagnostics(mismatch, flipped, x, columns[0], columns[1], columns[2], (spread.min(), spread.max()))


def conditional_z(z: ArrayLike, ld: LD, *, given: ArrayLike) -> Floats:
    """The z of each variant in a regression that also holds the variants `given` (indices).

    It is (z_j - R_jg R_gg^-1 z_g) / sqrt(1 - R_jg R_gg^-1 R_gj), and NaN where the given variants explain more than
    90% of variant j. With an outside panel of B people its variance is not 1 but about 1 + z_g' R_gg^-1 z_g / B.
    """
    z = np.where(ld.varies, ld.per_variant(z, "z"), np.nan)
    chosen = np.atleast_1d(np.asarray(given))
    if chosen.size and (chosen.dtype.kind not in "iu" or not np.isin(chosen, np.flatnonzero(~np.isnan(z))).all()):
        raise InputError(f"given is {chosen.tolist()}. Give indices of variants that have a z and vary in the panel.")
    chosen = chosen.astype(int)
    r = ld.r(chosen)
    slopes = np.linalg.pinv(r[:, chosen], rcond=1e-5, hermitian=True) @ r
    left = 1 - (slopes * r).sum(axis=0)
    return np.asarray((z - z[chosen] @ slopes) / np.sqrt(np.where(left > COLLINEAR, left, np.nan)))


def scores(z: ArrayLike, ld: LD, n: ArrayLike) -> tuple[Floats, Floats, Mask]:
    """Checked input: each t statistic as sqrt(n - 1) times its correlation, each n, and which variants are usable."""
    z = ld.per_variant(z, "z")
    usable = ld.varies & ~np.isnan(z)
    if not usable.any():
        raise InputError("No variant both has a z and varies in the panel. Check the region and the panel.")
    sizes = as_numbers(n, "n")
    sizes = ld.per_variant(sizes if sizes.ndim else np.full(len(ld), sizes), "n")
    if np.isnan(sizes).all() or (sizes[usable] <= 2).any():
        raise InputError("n is missing or below 3. Give the GWAS's sample size: for a binary trait, the effective one.")
    sizes = np.where(sizes > 2, sizes, np.nanmedian(sizes))
    return z * np.sqrt((sizes - 1) / (z**2 + sizes - 2)), sizes, usable


def minimise(function: Callable[[Floats], Floats], low: float, high: float) -> float:
    """The minimum of a function of one positive number, which takes many values at once, by ever finer grids."""
    for _ in range(9):
        grid = np.geomspace(low, high, 13)
        best = int(function(grid).argmin())
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, 12)]
    return float(grid[best])


def _fit_mismatch(x: Floats, ld: LD) -> tuple[float, Floats, Floats]:
    """The most likely s and, for P = ((1 - s) R + s I)^-1, the diagonal of P and P x."""
    thin = ld.factored and len(ld.values) < len(ld)
    if thin:  # R = X'X has the non-zero eigenvalues of the smaller X X'
        d, V = np.linalg.eigh(sum(X @ X.T for X in _slabs(ld)))
    else:
        d, V = np.linalg.eigh(ld.among(np.arange(len(ld))))
    d, V = d[d > ZERO_EIGENVALUE], V[:, d > ZERO_EIGENVALUE]
    U = np.vstack([X.T @ (V / np.sqrt(d)) for X in _slabs(ld)]) if thin else V
    along = x @ U
    outside = x - U @ along

    def deviance(s: Floats) -> Floats:
        h = np.outer(1 - s, d) + s[:, None]
        return np.asarray(
            (np.log(h) + along**2 / h).sum(axis=1) + (len(x) - len(d)) * np.log(s) + outside @ outside / s
        )

    s = minimise(deviance, ZERO_EIGENVALUE, 1)
    h = (1 - s) * d + s
    weighted = U @ (along / h) + outside / s
    U *= U
    return s, U @ (1 / h) + (1 - U.sum(axis=1)).clip(0) / s, weighted


def _slabs(ld: LD) -> Iterator[Floats]:
    """The factor in double precision, a few thousand variants at a time."""
    return (ld.values[:, j : j + 5000].astype(np.float64) for j in range(0, len(ld), 5000))


def _scale_mixture(t: Floats) -> Callable[[Floats], Floats]:
    """The log density, up to a constant, of the mixture of centred normal distributions that fits t best."""
    widest = 2 * max(np.abs(t).max(), 1)
    scales = widest / 1.05 ** np.arange(math.ceil(math.log(widest / 0.8, 1.05)) + 1)

    def components(values: Floats) -> Floats:
        """Each component's density, over exp(-value^2 / 2 widest^2) so that none underflows."""
        return np.asarray(np.exp(np.outer(values**2 / 2, widest**-2 - scales**-2).clip(-200)) / scales)

    weights = _mixture_weights(components(t)) + 1e-15
    return lambda values: np.log(components(values) @ weights) - (values / widest) ** 2 / 2


def _mixture_weights(L: Floats) -> Floats:
    """Weights w >= 0 that maximise mean(log L w) - sum(w), and so sum to 1, by a primal-dual interior-point method."""
    count = L.shape[1]
    w, slack = np.full(count, 1 / count), np.ones(count)
    for _ in range(100):
        shares = L / (L @ w)[:, None]
        gradient = 1 - shares.mean(axis=0)
        if w @ slack < 1e-12 and np.abs(gradient - slack).max() < 1e-7:
            break
        target = 0.1 * (w @ slack) / count
        step = np.linalg.solve(shares.T @ shares / len(L) + np.diag(slack / w), target / w - gradient)
        slack_step = target / w - slack - slack * step / w
        length = 0.99 / max(0.99, (-step / w).max(), (-slack_step / slack).max())
        w, slack = w + length * step, slack + length * slack_step
    return w
