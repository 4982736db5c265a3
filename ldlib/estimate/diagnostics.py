"""Do the z-scores agree with the LD? The checks of Zou et al. (2022), computed from the panel's low rank."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ldlib.errors import InputError, expect
from ldlib.estimate.information import on_full_sample
from ldlib.estimate.ld import LD, ZERO_EIGENVALUE, as_numbers
from ldlib.results import Floats, Indices, Mask, Reason, Result, as_table

if TYPE_CHECKING:
    import pandas as pd

PER_VARIANT = ("z", "expected_z", "standardised_difference", "flip_log_ratio")
USUAL_MISMATCH = 0.05  # where N varies, the noise D of missing people is weighed against an s of this size
COLLINEAR = 0.1  # a variant needs this share of its variance left to have a conditional z


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics(Result):
    """Each z against its prediction from all the others, under z ~ N(0, (1 - s) R + s I).

    Where N varies, each z is scaled to the full sample for this, and one from fewer people is allowed more noise.
    The arrays follow the input's order, and are NaN for a variant that has no z or does not vary in the panel.

    >>> ldlib.diagnose([8, 8], ldlib.LD.from_matrix([[1, 0.9], [0.9, 1]], panel_size=500), n=9000).flipped.size
    0
    """

    shown_by = "arrays:DIAGNOSTICS"
    mismatch: float  # s: near 0 when z and R come from the same people
    flipped: Indices  # variants whose z would fit far better with the other sign
    z: Floats
    expected_z: Floats
    standardised_difference: Floats
    flip_log_ratio: Floats  # log likelihood of the opposite sign over that of the given sign

    def __repr__(self) -> str:
        return f"<Diagnostics: mismatch {self.mismatch:.2f}, {len(self.flipped)} flipped>"

    @property
    def table(self) -> pd.DataFrame:
        columns = {name: getattr(self, name) for name in PER_VARIANT}
        return as_table(columns | {"flipped": np.isin(np.arange(len(self.z)), self.flipped)})

    def placed(self, positions: Indices, count: int) -> Diagnostics:
        """The same results, for variants at these positions in a longer list."""
        columns = np.full((len(PER_VARIANT), count), np.nan)
        columns[:, positions] = [getattr(self, name) for name in PER_VARIANT]
        return Diagnostics(self.mismatch, positions[self.flipped], *columns)


def diagnose(z: ArrayLike, ld: LD, *, n: ArrayLike) -> Diagnostics:
    """Check z against the LD. `n` is the sample size: one number, or one for each variant.

    >>> ld = ldlib.LD.from_matrix(0.95 + 0.05 * np.eye(20), panel_size=500)
    >>> ldlib.diagnose([8] * 19 + [-8], ld, n=50_000).flipped
    array([19])
    """
    x, sizes, usable = adjusted_z(z, ld, n)
    u, D = on_full_sample(x[usable], sizes[usable])
    scales, checked = (1 + D / USUAL_MISMATCH) ** -0.5, ld.subset(usable)
    mismatch, precision, weighted = _fit_mismatch(u * scales, checked.scaled(scales) if D.any() else checked)
    difference = weighted / np.sqrt(precision)
    if_flipped = 2 * u * scales * np.sqrt(precision) - difference
    kept = x[usable]
    expected = kept - weighted / precision / scales * np.divide(kept, u, out=np.ones(len(u)), where=u != 0)
    log_density = _scale_mixture(difference)
    ratio = log_density(if_flipped) - log_density(difference)
    flipped = np.flatnonzero((ratio > 2) & (np.abs(kept) > 2))
    return Diagnostics(mismatch, flipped, kept, expected, difference, ratio).placed(np.flatnonzero(usable), len(x))


def outliers(checks: Diagnostics, ld: LD, n: Floats) -> dict[int, Reason]:
    """Variants whose z cannot be right if the LD is, each with the reason.

    A causal variant also stands out from its prediction, so that alone is not enough. The z must also be far from
    those of the variant's near copies, and the strongest z is doubted only when several copies contradict it.
    """
    found = dict.fromkeys(checks.flipped.tolist(), Reason("its z would fit far better with the other sign", "flipped"))
    surprise = np.nan_to_num(np.abs(checks.standardised_difference))
    suspects = np.argsort(-surprise)[: min(np.count_nonzero(surprise > 3), 200)]
    for j, r in zip(suspects.tolist(), ld.r(suspects), strict=True):
        copies = (np.abs(r) > 0.9) & ~np.isnan(checks.z)
        copies[j] = False
        if copies.any():
            own, theirs = checks.z[j], np.median(checks.z[copies] * np.sign(r[copies]) * np.sqrt(n[j] / n[copies]))
            outvoted = abs(own) < abs(theirs) or np.count_nonzero(np.abs(r[copies]) > 0.95) >= 3
            if outvoted and abs(own - theirs) > max(2.5, 0.4 * max(abs(own), abs(theirs))):
                wording = f"its z is {own:.1f}, but variants in tight LD with it imply {theirs:.1f}"
                found.setdefault(j, Reason(wording, "contradicted"))
    return found


def conditional_z(z: ArrayLike, ld: LD, *, given: ArrayLike) -> Floats:
    """The z of each variant in a regression that also holds the variants `given` (indices).

    It is (z_j - R_jg R_gg^-1 z_g) / sqrt(1 - R_jg R_gg^-1 R_gj), and NaN where the given variants explain more than
    90% of variant j. With an outside panel of B people its variance is not 1 but about 1 + z_g' R_gg^-1 z_g / B.

    >>> ldlib.conditional_z([10, 8], ldlib.LD.from_matrix([[1, 0.6], [0.6, 1]], in_sample=True), given=[0]).round(1)
    array([nan, 2.5])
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


def adjusted_z(z: ArrayLike, ld: LD, n: ArrayLike) -> tuple[Floats, Floats, Mask]:
    """Checked input: each t statistic as sqrt(n - 1) times its correlation, each n, and which variants are usable."""
    expect("ld", ld, LD, "Make an LD with LD.from_genotypes or LD.from_matrix.")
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


def _minimise(function: Callable[[Floats], Floats], low: float, high: float) -> float:
    """The minimum of a function of one positive number, which takes many values at once, by ever finer grids."""
    for _ in range(9):
        grid = np.geomspace(low, high, 13)
        best = int(function(grid).argmin())
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, 12)]
    return float(grid[best])


def _fit_mismatch(x: Floats, ld: LD) -> tuple[float, Floats, Floats]:
    """The most likely s and, for P = ((1 - s) R + s I)^-1, the diagonal of P and P x."""
    d, U = ld.spectrum
    along = U @ x
    outside = x - along @ U

    def deviance(s: Floats) -> Floats:
        h = np.outer(1 - s, d) + s[:, None]
        return np.asarray(
            (np.log(h) + along**2 / h).sum(axis=1) + (len(x) - len(d)) * np.log(s) + outside @ outside / s
        )

    s = _minimise(deviance, ZERO_EIGENVALUE, 1)
    h = (1 - s) * d + s
    diagonal = 1 / s + np.einsum("k,kj,kj->j", 1 / h - 1 / s, U, U)
    return s, diagonal.clip(1 / h.max()), (along / h) @ U + outside / s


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
    w, slack, shares = np.full(count, 1 / count), np.ones(count), np.empty_like(L)
    for _ in range(100):
        inverse = 1 / (L @ w)
        gradient = 1 - inverse @ L / len(L)
        if w @ slack < 1e-12 and np.abs(gradient - slack).max() < 1e-7:
            break
        np.multiply(L, inverse[:, None], out=shares)
        target = 0.1 * (w @ slack) / count
        step = np.linalg.solve(shares.T @ shares / len(L) + np.diag(slack / w), target / w - gradient)
        slack_step = target / w - slack - slack * step / w
        length = 0.99 / max(0.99, (-step / w).max(), (-slack_step / slack).max())
        w, slack = w + length * step, slack + length * slack_step
    return w
