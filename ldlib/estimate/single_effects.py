"""The sum of single effects (Wang et al. 2020) for x ~ N(R b, R), fitted one effect at a time."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ldlib.estimate.ld import LD
from ldlib.estimate.panel_noise import PanelNoise, panel_variance
from ldlib.results import Floats, Indices

MOST_SWEEPS = 100
TOLERANCE = 1e-3
WORTHWHILE = 0.5  # the rise in the bound for which a restart replaces a fit
FAINT = 0.1  # with an outside panel, a further effect needs this log Bayes factor to stay


@dataclass(frozen=True, eq=False)
class Effect:
    """The posterior of one effect, which lies at exactly one variant."""

    log_bayes_factor: float
    log_bayes_factors: Floats  # given each variant
    alpha: Floats  # the probability of each variant
    mean: Floats  # b
    fitted: Floats  # R b
    cost: float  # what the effect takes from the evidence lower bound

    @property
    def lead(self) -> int:
        return int(self.alpha.argmax())


@dataclass(frozen=True, eq=False)
class Fit:
    """The effects that the data support, with None in each unused place."""

    slots: tuple[Effect | None, ...]
    converged: bool = False
    objective: float = -math.inf  # the evidence lower bound, up to a constant
    size_from_residuals: float = math.inf

    @property
    def effects(self) -> list[Effect]:
        return [effect for effect in self.slots if effect]


@dataclass(frozen=True, eq=False)
class Model:
    """One locus as the fit sees it. `noise` is None where R is exact."""

    x: Floats
    ld: LD
    prior: Floats
    noise: PanelNoise | None

    @cached_property
    def log_prior(self) -> Floats:
        return np.log(self.prior, out=np.full(len(self.prior), -np.inf), where=self.prior > 0)

    def fit(self, start: Fit, sweeps: int = MOST_SWEEPS) -> Fit:
        """Update each effect in turn on what the others leave unexplained, until nothing changes."""
        fit = start
        for sweep in range(sweeps):
            previous, fit = fit, self._sweep(fit)
            if self.noise:  # the bound need not rise when the noise depends on the fit, so watch the fit itself
                change = np.abs(sum(e.alpha for e in fit.effects) - sum(e.alpha for e in previous.effects)).max()
            else:
                change = abs(fit.objective - previous.objective)
            if sweep and change < TOLERANCE:
                return replace(fit, converged=True)
        return fit

    def refine(self, fit: Fit) -> Fit:
        """Escape local optima: start again with each credible set barred in turn, and keep any better fit."""
        sets = self.credible_sets(fit)
        places = min(len(sets) + 1, len(fit.slots))  # faint effects settle slowly, so they join later
        for members in sets.values():
            prior = self.prior.copy()
            prior[members] = 0
            if not prior.any():
                continue
            rival = self.fit(replace(self, prior=prior / prior.sum()).fit(Fit((None,) * places), sweeps=2), sweeps=2)
            if {effect.lead for effect in sets} <= {effect.lead for effect in rival.effects}:
                continue
            rival = self.fit(replace(rival, slots=rival.slots + (None,) * (len(fit.slots) - places)))
            if rival.converged and rival.objective > fit.objective + WORTHWHILE and not self.stacked(rival):
                return self.refine(rival)
        return fit

    def credible_sets(self, fit: Fit, coverage: float = 0.95, purity: float = 0.5) -> dict[Effect, Indices]:
        """For each effect, the fewest variants that reach the coverage, if they are all in LD. Strongest first."""
        sets: dict[Effect, Indices] = {}
        purity -= 1e-5  # in single precision, an r of 1 falls just short
        for effect in sorted(fit.effects, key=lambda effect: -effect.log_bayes_factor):
            likely = np.flatnonzero(effect.alpha >= (1 - coverage) / len(effect.alpha))  # the rest hold too little
            order = likely[np.argsort(-effect.alpha[likely], kind="stable")]
            members = order[: np.searchsorted(effect.alpha[order].cumsum(), coverage) + 1]
            if self.ld.least_r(members[:20]) >= purity and self.ld.least_r(members, purity) >= purity:
                sets[effect] = np.sort(members)
        return sets

    def stacked(self, fit: Fit) -> bool:
        """Whether two signals share a variant, or are in tighter LD than an outside panel can tell apart."""
        sets = self.credible_sets(fit)
        if not self.noise or len(sets) < 2:
            return False
        members = np.concatenate(list(sets.values()))
        between = np.triu(self.ld.among([effect.lead for effect in sets]), 1)
        return len(np.unique(members)) < len(members) or bool(np.abs(between).max() > 0.9)

    def _sweep(self, fit: Fit) -> Fit:
        slots, size = list(fit.slots), fit.size_from_residuals
        b, fitted = np.zeros((2, len(self.x)))
        for effect in fit.effects:
            b, fitted = b + effect.mean, fitted + effect.fitted
        exhausted = False  # an empty place would see the residuals that have just failed to fill one
        for place, old in enumerate(slots):
            if old:
                b, fitted, slots[place] = b - old.mean, fitted - old.fitted, None
            elif exhausted:
                continue
            variances: Floats | float = 1.0
            if self.noise and any(slots):
                # Errors need not cancel where opposed effects do.
                explained = max(float(b @ fitted), sum(float(e.mean @ e.fitted) for e in slots if e))
                variances = 1 + panel_variance(fitted, explained, min(self.noise.size, size), self.noise.share)
            slots[place] = new = self._single_effect(self.x - fitted, variances, FAINT * np.ndim(variances))
            exhausted = new is None
            if new:
                b, fitted = b + new.mean, fitted + new.fitted
                if self.noise:
                    size = self.noise.size_from_residuals(self.x - fitted, float(b @ fitted))
        objective = float(b @ self.x - b @ fitted / 2) - sum(effect.cost for effect in slots if effect)
        return Fit(tuple(slots), False, objective, size)

    def _single_effect(self, r: Floats, t: Floats | float, least: float) -> Effect | None:
        """The posterior of one effect given residuals r of variance t; None unless its log Bayes factor tops `least`.

        The prior variance W maximises the Bayes factor, where it equals a weighted mean of r^2 - t. Newton's method
        comes down to that point from above.
        """
        squares = r**2
        excess, strength = squares - t, squares / t
        W = ceiling = float(excess[self.prior > 0].max())
        for _ in range(50):
            if W < 1e-6:
                return None
            inverse = 1 / (t + W)
            shrinkage, curvature = W * inverse, inverse * inverse
            factors = (strength * shrinkage + np.log(t * inverse)) / 2
            top = (weighted := factors + self.log_prior).max()
            alpha = np.exp(np.maximum(weighted - top, -600))  # subnormal numbers are slow
            weights = alpha * curvature
            weights /= weights.sum()
            target = float(weights @ excess)
            if target <= 0:
                return None
            slope = float(weights @ ((excess - target) * (excess - W) * curvature)) / 2
            step = (target - W) / (1 - slope if slope < 1 else 0.2)
            if abs(step) < 1e-6 * W:
                break
            W = min(max(W + step, min(target, W / 4)), ceiling)
        alpha[self.prior == 0] = 0
        evidence = float(top) + math.log(alpha.sum())
        if evidence <= least:
            return None
        alpha /= alpha.sum()
        b = alpha * r * shrinkage
        fitted = self.ld.times(b)
        cost = float(b @ r - b @ fitted / 2 - (alpha * t).sum() * evidence)
        return Effect(evidence, factors, alpha, b, fitted, cost)
