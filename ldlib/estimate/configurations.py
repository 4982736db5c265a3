"""The exact posterior over configurations of up to three causal variants."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ldlib.errors import InputError, expect
from ldlib.estimate.diagnostics import adjusted_z
from ldlib.estimate.fine_mapping import FineMapping, fine_map
from ldlib.estimate.ld import LD
from ldlib.estimate.locus_model import locus_model
from ldlib.estimate.panel_noise import allow_for_panel
from ldlib.estimate.single_effects import Model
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
    """The most probable configurations, and the PIPs from all of them.

    >>> ldlib.enumerate_configurations([9, 1], ldlib.LD.from_matrix(np.eye(2), in_sample=True), n=9000).best[0].indices
    (0,)
    """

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
    (z_c' (R_cc + I/W)^-1 z_c - log det(I + W R_cc)) / 2, which needs no inverse of R.

    The model is that of `fit`: its prior weights, background and panel noise, and the variants that it set aside. The
    likelihood ratio ignores the noise. A large locus is cut to the variants that the fit finds most probable for each
    effect. With an outside panel or a large locus, the fit is by default that of `fine_map`.

    >>> ldlib.enumerate_configurations([9, 1, 7], ldlib.LD.from_matrix(np.eye(3), in_sample=True), n=50_000)
    <Configurations: the best is [0, 2], at 0.94>
    """
    if max_causal not in MOST_CANDIDATES or top < 1 or not (prior_variance is None or 0 < prior_variance < math.inf):
        raise InputError("max_causal must be 1, 2 or 3, and top and prior_variance must be above 0.")
    x, sizes, usable = adjusted_z(z, ld, n)
    if fit is None and (usable.sum() > MOST_CANDIDATES[max_causal] or not ld.in_sample):
        fit = fine_map(z, ld, n=n)
    if fit is None:
        model, kept = locus_model(x, sizes, ld, None, np.ones(len(x)), np.full(len(x), np.nan), usable)
        order = np.flatnonzero(usable[kept])
    else:
        model, kept = _model_of(fit, x, sizes, ld)
        order = np.flatnonzero((model.prior > 0) & ~np.isin(kept, list(fit.set_aside)))
        evidence = np.vstack([fit.log_bayes_factors[:, kept], model.x**2 / 2]) + model.log_prior
        ranks = (-evidence[:, order]).argsort(axis=1).argsort(axis=1)
        order = order[ranks.min(axis=0).argsort(kind="stable")[: MOST_CANDIDATES[max_causal]]]
        strongest = evidence[np.argmax((fit.alpha * np.nan_to_num(x) ** 2).sum(axis=1)) if len(fit.alpha) else 0]
        order = order[np.argsort(-strongest[order], kind="stable")]
    information, candidates = model.information, kept[order]
    x = information.without_background(model.x)[order]
    R = information.without_background(information.completed(model.ld.r(order)))[:, order]
    W = prior_variance or max(float(np.max(model.x[order] ** 2)), 25)
    t = fit.residual_variance[candidates] if fit else np.ones(len(x))

    members, factors = zip(*_log_bayes_factors(x, R, W, max_causal, t), strict=True)
    if model.noise:
        factors = tuple(map(partial(_as_fitted, strongest=strongest[order] - model.log_prior[order]), members, factors))
    odds = [factor + model.log_prior[order][sets].sum(axis=1) for sets, factor in zip(members, factors, strict=True)]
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


def _model_of(fit: FineMapping, x: Floats, n: Floats, ld: LD) -> tuple[Model, Indices]:
    expect("fit", fit, FineMapping, "Give the result of fine_map on the same variants.")
    ld.per_variant(fit.z, "The fit")
    noise, options = None, fit.options
    if not ld.in_sample:
        ld, noise, _ = allow_for_panel(ld, x, float(np.median(n)), options["frequency"])
    x[list(fit.set_aside)] = np.nan
    model, kept = locus_model(x, n, ld, noise, options["prior_weights"], options["frequency"], options["inside"])
    return replace(model, information=replace(model.information, background=fit.background)), kept


def _as_fitted(sets: Indices, factors: Floats, strongest: Floats) -> Floats:
    """Discounting the weaker members would bias the choice of the first, so that is weighed as it is in the fit."""
    if sets.shape[1] < 2:
        return factors
    beside_best, led = np.empty((len(strongest),) * (sets.shape[1] - 1)), sets[:, 0] == 0
    beside_best[tuple(sets[led, 1:].T)] = factors[led]
    return np.asarray(beside_best[tuple(sets[:, 1:].T)] + strongest[sets[:, 0]] - strongest[0])


def _log_bayes_factors(x: Floats, R: Floats, W: float, max_causal: int, t: Floats) -> list[tuple[Indices, Floats]]:
    """For each count from 0, every set as a row of indices, and its log Bayes factor.

    Each set extends a smaller one, so it takes one more step of the Cholesky factorisation of R_cc + I/W. What
    each later member adds is discounted for its residual variance t.
    """
    sets, factors = np.empty((1, 0), dtype=np.intp), np.zeros(1)
    found: list[tuple[Indices, Floats]] = [(sets, factors)]
    # For each set: its rows of the factor, and every variant's residual and variance.
    rows, residuals, variances = np.empty((1, 0, len(x))), x[None], R.diagonal()[None] + 1 / W
    for count in range(1, min(max_causal, len(x)) + 1):
        parent, j = np.nonzero(sets.max(axis=1, initial=-1)[:, None] < np.arange(len(x)))
        r, v = residuals[parent, j], np.maximum(variances[parent, j], 1 / W)  # true but for rounding
        inflation = t[j] if count > 1 else 1
        gains = (r**2 / (v + (inflation - 1) * R[j, j]) - np.log(1 + (W * v - 1) / inflation)) / 2
        sets, factors = np.column_stack([sets[parent], j]), factors[parent] + gains
        found.append((sets, factors))
        if count < max_causal:
            row = (R[j] - np.einsum("sk,skj->sj", rows[parent, :, j], rows[parent])) / np.sqrt(v)[:, None]
            rows = np.hstack([rows[parent], row[:, None]])
            residuals, variances = residuals[parent] - row * (r / np.sqrt(v))[:, None], variances[parent] - row**2
    return found
