"""The sum of single effects (Wang et al. 2020) for z-scores, fitted one effect at a time."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ldlib.estimate.information import Information
from ldlib.estimate.ld import LD
from ldlib.estimate.panel_noise import PanelNoise
from ldlib.results import Floats, Indices, Mask

MOST_SWEEPS = 100
TOLERANCE = 1e-3
RUNAWAY = 1000  # an effect this many times the largest z shows that the fit diverges
WORTHWHILE = 0.5  # the rise in the bound for which a restart replaces a fit
FAINT = 0.5  # a further effect needs this log Bayes factor to stay, except in the standard model
CLEAR, CLEAR_IN_MATRIX = 3, 5  # the log Bayes factor above which an effect is no part of the background
SAME_SIGNAL = 0.25  # the r^2 with an effect's lead above which a variant belongs to its signal
NEAR_PEAK = 0.6  # the share of a peak's |z| that a variant needs to be its cause, when the fit cannot place it


@dataclass(frozen=True, eq=False)
class Effect:
    """The posterior of one effect, which lies at exactly one variant."""

    log_bayes_factor: float
    log_bayes_factors: Floats  # given each variant
    alpha: Floats  # the probability of each variant
    mean: Floats  # b
    fitted: Floats  # R b
    variances: Floats  # t, of the residuals that it was fitted to
    cost: float  # what the effect takes from the evidence lower bound

    @property
    def lead(self) -> int:
        return int(self.alpha.argmax())

    def members(self, coverage: float) -> Indices:
        """The fewest variants that reach the coverage, from the most probable."""
        likely = np.flatnonzero(self.alpha >= (1 - coverage) / len(self.alpha))  # the rest hold too little
        order = likely[np.argsort(-self.alpha[likely], kind="stable")]
        return order[: np.searchsorted(self.alpha[order].cumsum(), coverage) + 1]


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

    def holding(self, place: int, effect: Effect | None) -> Fit:
        return replace(self, slots=(*self.slots[:place], effect, *self.slots[place + 1 :]))

    def total(self, part: str) -> Floats:
        return np.asarray(sum(getattr(effect, part) for effect in self.effects))

    @property
    def explained(self) -> float:
        """b'R b."""
        return float(np.sum(self.total("mean") * self.total("fitted")))


@dataclass(frozen=True, eq=False)
class Model:
    """One locus as the fit sees it. The standard model is x ~ N(R b, R), with nothing else allowed for."""

    x: Floats  # completed
    ld: LD
    prior: Floats
    information: Information
    noise: PanelNoise | None = None  # None where R is exact
    hidden: Floats | float = 0.0  # the variance in the residuals from a signal that the LD cannot describe
    standard: bool = False

    @cached_property
    def log_prior(self) -> Floats:
        return np.log(self.prior, out=np.full(len(self.prior), -np.inf), where=self.prior > 0)

    def fit(self, start: Fit, sweeps: int = MOST_SWEEPS) -> Fit:
        """Update each effect in turn on what the others leave unexplained, until nothing changes."""
        fit = start
        for sweep in range(sweeps):
            previous, fit = fit, self._sweep(fit)
            if np.abs(fit.total("mean")).max() > RUNAWAY * np.abs(self.x).max():
                break
            if self.noise:  # the bound need not rise when the noise depends on the fit, so watch the fit itself
                change = np.abs(fit.total("alpha") - previous.total("alpha")).max()
            else:
                change = abs(fit.objective - previous.objective)
            if sweep and change < TOLERANCE:
                return replace(fit, converged=True)
        return fit

    def with_background(self, places: int) -> Model:
        """The model with the background that its effects leave unexplained. Each is fitted in turn."""
        model, fit = self, Fit((None,) * places)
        clear = CLEAR_IN_MATRIX if self.noise and self.ld.frequency is None else CLEAR
        for _ in range(3):
            fit = model.fit(fit, sweeps=3)
            first, *rest = fit.slots
            fit = Fit((first, *(effect if effect and effect.log_bayes_factor > clear else None for effect in rest)))
            noises = self.noise.along_axes(fit.explained) if self.noise else np.ones(1)
            background = self.information.likeliest_background(self.x - fit.total("fitted"), noises)
            if background == model.information.background:
                break
            model = replace(self, information=replace(self.information, background=background))
        return model

    def insist(self, fit: Fit, inside: Mask) -> tuple[Fit, Effect]:
        """The effect behind the peak inside. If it is vague, or none explains a tenth of it, one is fitted there."""
        strength = np.abs(self.x) * inside * (self.prior > 0)
        peak, fit = strength.argmax(), replace(fit, slots=(*fit.effects, None))
        place = int(np.argmax([effect.fitted[peak] / self.x[peak] if effect else 0.1 for effect in fit.slots]))
        if (effect := fit.slots[place]) and effect in self.credible_sets(fit):
            return fit, effect
        prior = self.prior * (strength >= NEAR_PEAK * strength[peak])
        estimates, t = self.estimates(fit.holding(place, None))
        effect = replace(self, prior=prior / prior.sum())._effect(estimates, t, float(strength[peak] ** 2 + 1))
        return fit.holding(place, effect), effect

    def estimates(self, others: Fit) -> tuple[Floats, Floats]:
        """Each variant's effect if it were added to the others, and the variance of that estimate."""
        information = self.information
        estimates = information.without_background(self.x - others.total("fitted")) / information.diagonal
        t = np.full(len(estimates), 1.0)
        if self.noise and others.effects:
            t = self.noise.variances(estimates, others.effects, min(self.noise.size, others.size_from_residuals))
            # Close copies share their error, so differences in t must not decide between the best and its copies.
            r2 = self.ld.r(int(np.argmax(estimates**2 * information.diagonal / t + 2 * self.log_prior))) ** 2
            t += r2 * (np.average(t, weights=r2**8) - t)
        return estimates, (t + self.hidden * bool(others.effects)) / information.diagonal

    def further_variances(self, fit: Fit) -> Floats:
        """The t by which each variant is judged as an effect other than the strongest."""
        t = self.estimates(fit)[1] * self.information.diagonal
        for effect in sorted(fit.effects, key=lambda effect: effect.mean @ effect.fitted)[:-1]:
            t = np.where(self.ld.r(effect.lead) ** 2 > SAME_SIGNAL, effect.variances, t)
        return t

    def refine(self, fit: Fit) -> Fit:
        """Escape local optima: start again with each credible set barred in turn, and keep any better fit."""
        sets = self.credible_sets(fit)
        if not self.standard:  # one vague effect may be spread over two signals
            vague = (effect for effect in fit.effects if effect not in sets and effect.log_bayes_factor > CLEAR)
            sets |= {effect: np.flatnonzero(self.ld.r(effect.lead) ** 2 > SAME_SIGNAL) for effect in vague}
        places = min(len(sets) + 1, len(fit.slots))  # faint effects settle slowly, so they join later
        leads = {effect.lead for effect in sets}
        for members in sets.values():
            prior = self.prior.copy()
            prior[members] = 0
            if not prior.any():
                continue
            rival = self.fit(replace(self, prior=prior / prior.sum()).fit(Fit((None,) * places), sweeps=2), sweeps=2)
            richer = not self.standard and len(rival.effects) > len(fit.effects)
            if leads <= {effect.lead for effect in rival.effects} and not richer:
                continue
            rival = self.fit(replace(rival, slots=rival.slots + (None,) * (len(fit.slots) - places)))
            if rival.converged and rival.objective > fit.objective + WORTHWHILE and not self.stacked(rival):
                return self.refine(rival)
        return fit

    def credible_sets(self, fit: Fit, coverage: float = 0.95, purity: float = 0.5) -> dict[Effect, Indices]:
        """For each effect, its members, if they are all in LD. Strongest first."""
        sets: dict[Effect, Indices] = {}
        purity -= 1e-5  # in single precision, an r of 1 falls just short
        for effect in sorted(fit.effects, key=lambda effect: -effect.log_bayes_factor):
            members = effect.members(coverage)
            if self.ld.least_r(members[:20]) >= purity and self.ld.least_r(members, purity) >= purity:
                sets[effect] = members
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
        information = self.information
        exhausted = False  # an empty place would see the residuals that have just failed to fill one
        for place, old in enumerate(fit.slots):
            if exhausted and not old:
                continue
            others = fit.holding(place, None)
            estimates, t = self.estimates(others)
            W = self._prior_variance(estimates, t)
            new = self._effect(estimates, t, W) if W else None
            if new and new.log_bayes_factor <= (FAINT if others.effects and not self.standard else 0):
                new = None
            fit, exhausted = others.holding(place, new), new is None
            if new and self.noise:
                expected = 1 + information.background * information.eigenvalues
                excess = information.squares(self.x - fit.total("fitted")) / expected - 1
                fit = replace(fit, size_from_residuals=self.noise.size_from_residuals(excess, fit.explained))
        gain = np.sum(fit.total("mean") * information.without_background(self.x - fit.total("fitted") / 2))
        return Fit(fit.slots, False, float(gain) - sum(effect.cost for effect in fit.effects), fit.size_from_residuals)

    def _posterior(self, estimates: Floats, t: Floats, W: float) -> tuple[Floats, Floats, float]:
        """For an effect of prior variance W: each variant's log Bayes factor and probability, and the effect's own."""
        factors = (estimates**2 / t * W / (t + W) - np.log1p(W / t)) / 2
        top = (weighted := factors + self.log_prior).max()
        alpha = np.exp(np.maximum(weighted - top, -600)) * (self.prior > 0)  # subnormal numbers are slow
        return factors, alpha / alpha.sum(), float(top) + math.log(alpha.sum())

    def _prior_variance(self, estimates: Floats, t: Floats) -> float:
        """The W with the largest Bayes factor: a weighted mean of estimates^2 - t. Newton's method comes down to it."""
        excess = estimates**2 - t
        W = ceiling = float(excess[self.prior > 0].max())
        for _ in range(50):
            if W < 1e-6:
                return 0
            curvature = (t + W) ** -2
            weights = self._posterior(estimates, t, W)[1] * curvature
            weights /= weights.sum()
            target = float(weights @ excess)
            if target <= 0:
                return 0
            slope = float(weights @ ((excess - target) * (excess - W) * curvature)) / 2
            step = (target - W) / (1 - slope if slope < 1 else 0.2)
            if abs(step) < 1e-6 * W:
                break
            W = min(max(W + step, min(target, W / 4)), ceiling)
        return W

    def _effect(self, estimates: Floats, t: Floats, W: float) -> Effect:
        factors, alpha, evidence = self._posterior(estimates, t, W)
        information, b = self.information, alpha * estimates * W / (t + W)
        fitted = information.completed(self.ld.times(b))
        gain = b @ (estimates * information.diagonal - information.without_background(fitted) / 2)
        t = t * information.diagonal
        return Effect(evidence, factors, alpha, b, fitted, t, float(gain - alpha @ t * evidence))
