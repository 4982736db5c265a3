"""The exact posterior over configurations of up to three causal variants."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ldlib.errors import InputError
from ldlib.estimate.diagnostics import adjusted_z
from ldlib.estimate.fine_mapping import FineMapping, fine_map
from ldlib.estimate.ld import LD
from ldlib.estimate.panel_noise import panel_variance
from ldlib.results import Floats, Indices, Result, as_table

if TYPE_CHECKING:
    import pandas as pd

MOST_CANDIDATES = {1: 2000, 2: 1500, 3: 200}  # by the number of causal variants: about a million configurations


@dataclass(frozen=True)
class Configuration:
    """One set of causal variants, compared with there being none."""

    indices: tuple[int, ...]
    log_likelihood_ratio: float  # at the effects that fit best, so adding a variant never lowers it
    log_bayes_factor: float  # averaged over the prior on effects
    log_posterior_odds: float  # the Bayes factor times the prior odds
    posterior: float  # among all the configurations enumerated


@dataclass(frozen=True, eq=False, repr=False)
class Configurations(Result):
    """The most probable configurations, and the PIPs from all of them."""

    shown_by = "arrays:CONFIGURATIONS"
    best: tuple[Configuration, ...]
    pip: Floats  # 0 for a variant that was not a candidate
    candidates: Indices
    prior_variance: float
    max_causal: int

    def __repr__(self) -> str:
        return f"<Configurations: the best is {list(self.best[0].indices)}, at {self.best[0].posterior:.2f}>"

    @property
    def table(self) -> pd.DataFrame:
        return as_table(self.best)


def enumerate_configurations(
    z: ArrayLike,
    ld: LD,
    *,
    n: ArrayLike,
    max_causal: int = 3,
    top: int = 10,
    prior_variance: float | None = None,
    fit: FineMapping | None = None,
) -> Configurations:
    """Score every set of up to `max_causal` variants.

    Each of the m variants is causal with prior odds 1/m, and a causal effect is N(0, W) on the z scale. W is
    `prior_variance`: by default the largest z^2, and at least 25. For a set c the log Bayes factor is
    (z_c' (R_cc + I/W)^-1 z_c - log det(I + W R_cc)) / 2, which needs no inverse of R. Unless the LD is in-sample,
    what each weaker member adds is discounted for the panel's noise, as in `fine_map`; the likelihood ratio is not.

    A locus too large for that is cut to the candidates that `fit` (by default, `fine_map`) finds most probable for
    each effect. Variants that a given `fit` set aside are left out.

    >>> ldlib.enumerate_configurations([9, 1, 7], ldlib.LD.from_matrix(np.eye(3), in_sample=True), n=50_000)
    <Configurations: the best is [0, 2], at 0.94>
    """
    if max_causal not in MOST_CANDIDATES or top < 1 or not (prior_variance is None or 0 < prior_variance < math.inf):
        raise InputError("max_causal must be 1, 2 or 3, and top and prior_variance must be above 0.")
    x, _, usable = adjusted_z(z, ld, n)
    if fit is None and usable.sum() > MOST_CANDIDATES[max_causal]:
        fit = fine_map(z, ld, n=n)
    if fit is not None:
        usable[list(fit.set_aside)] = False
    candidates = np.flatnonzero(usable)
    log_prior_odds = -math.log(len(candidates))
    if fit is not None:
        ranks = (-np.vstack([np.abs(x), fit.log_bayes_factors])[:, candidates]).argsort(axis=1).argsort(axis=1)
        candidates = candidates[ranks.min(axis=0).argsort(kind="stable")[: MOST_CANDIDATES[max_causal]]]
    candidates = candidates[np.argsort(-np.abs(x[candidates]), kind="stable")]
    size = math.inf if ld.in_sample else fit.effective_panel_size if fit else ld.panel_size
    x, R = x[candidates], ld.among(candidates)
    W = prior_variance or max(float(np.max(x**2)), 25)

    members, factors = zip(*_log_bayes_factors(x, R, W, max_causal, size), strict=True)
    odds = [factor + count * log_prior_odds for count, factor in enumerate(factors)]
    total = np.logaddexp.reduce(np.concatenate(odds))
    posteriors = [np.exp(log_odds - total) for log_odds in odds]
    pip, best = np.zeros(len(ld)), []
    for sets, factor, log_odds, posterior in zip(members, factors, odds, posteriors, strict=True):
        pip[candidates] += np.bincount(sets.ravel(), posterior.repeat(sets.shape[1]), len(x))
        for k in np.argpartition(-log_odds, min(top, len(sets)) - 1)[:top]:
            c = sets[k]
            ratio = x[c] @ np.linalg.pinv(R[np.ix_(c, c)], rcond=1e-5, hermitian=True) @ x[c] / 2
            numbers = map(float, (ratio, factor[k], log_odds[k], posterior[k]))
            best.append(Configuration(tuple(sorted(candidates[c].tolist())), *numbers))
    best.sort(key=lambda configuration: (-configuration.log_posterior_odds, configuration.indices))
    return Configurations(tuple(best[:top]), pip, np.sort(candidates), W, max_causal)


def _log_bayes_factors(x: Floats, R: Floats, W: float, max_causal: int, size: float) -> list[tuple[Indices, Floats]]:
    """For each count from 0, every set as a row of indices, and its log Bayes factor.

    Each set extends a smaller one, so it takes one more step of the Cholesky factorisation of R_cc + I/W.
    """
    sets, factors = np.empty((1, 0), dtype=np.intp), np.zeros(1)
    found: list[tuple[Indices, Floats]] = [(sets, factors)]
    # For each set: what its members explain, its rows of the factor, and every variant's residual and variance.
    explained, rows, residuals, variances = np.zeros(1), np.empty((1, 0, len(x))), x[None], R.diagonal()[None] + 1 / W
    for count in range(1, min(max_causal, len(x)) + 1):
        parent, j = np.nonzero(sets.max(axis=1, initial=-1)[:, None] < np.arange(len(x)))
        r, v = residuals[parent, j], np.maximum(variances[parent, j], 1 / W)  # true but for rounding
        noise = panel_variance(x[j] - r, explained[parent], size)
        sets, factors = np.column_stack([sets[parent], j]), factors[parent] + (r**2 / (v + noise) - np.log(W * v)) / 2
        found.append((sets, factors))
        if count < max_causal:
            row = (R[j] - np.einsum("sk,skj->sj", rows[parent, :, j], rows[parent])) / np.sqrt(v)[:, None]
            explained, rows = explained[parent] + r**2 / v, np.hstack([rows[parent], row[:, None]])
            residuals, variances = residuals[parent] - row * (r / np.sqrt(v))[:, None], variances[parent] - row**2
    return found
