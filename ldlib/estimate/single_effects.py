"""The sum of single effects (Wang et al. 2020) for x ~ N(R b, R), fitted one effect at a time."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ldlib.estimate.ld import LD
from ldlib.results import Floats

MOST_SWEEPS = 100
TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Effect:
    """The posterior of one effect, which lies at exactly one variant."""

    prior_variance: float  # W
    log_bayes_factor: float
    log_bayes_factors: Floats  # given each variant
    alpha: Floats  # the probability of each variant
    mean: Floats  # b
    fitted: Floats  # R b
    cost: float  # what the effect takes from the evidence lower bound


@dataclass(frozen=True, eq=False)
class Fit:
    """The effects that the data support, with None in each unused place."""

    slots: tuple[Effect | None, ...]
    converged: bool
    objective: float

    @property
    def effects(self) -> list[Effect]:
        return [effect for effect in self.slots if effect]


def single_effect(r: Floats, noise: float, prior: Floats, ld: LD, start: float = 0) -> Effect | None:
    """The posterior of one effect, given residuals r of variance `noise`; None if no effect fits better."""
    half_squares = r**2 / (2 * noise)
    top = half_squares.max()
    below = half_squares - top

    def evaluate(k: float) -> tuple[float, Floats]:
        weights = prior * np.exp((k * below).clip(-600))
        total = weights.sum()
        return math.log(total) + k * top + math.log1p(-k) / 2, weights / total

    if top <= 0.5:
        return None
    # In k = W / (noise + W), a maximum has 1 / (1 - k) = the posterior mean of r^2 / noise.
    k = 1 - 0.5 / top
    for _ in range(50):
        evidence, alpha = evaluate(k)
        mean = float(alpha @ half_squares)
        if mean <= 0.5:
            return None
        slope = float(alpha @ (half_squares - mean) ** 2) / (2 * mean**2)
        step = (1 - 0.5 / mean - k) / (1 - slope if slope < 1 else 0.2)
        if abs(step) < 1e-7:
            break
        k = min(max(k + step, k / 4), 1 - 0.5 / top)
    if evidence <= math.log(prior.sum()) or k < 1e-6:
        return None
    b = alpha * r * k
    fitted = ld.times(b)
    cost = float(b @ r - b @ fitted / 2) - noise * evidence
    return Effect(noise * k / (1 - k), evidence, k * half_squares + math.log1p(-k) / 2, alpha, b, fitted, cost)


def fit_effects(x: Floats, ld: LD, prior: Floats, start: tuple[Effect | None, ...], panel_size: float) -> Fit:
    slots = list(start)
    b, fitted = (sum((getattr(e, name) for e in slots if e), np.zeros(len(x))) for name in ("mean", "fitted"))
    objective = -math.inf
    for _ in range(MOST_SWEEPS):
        exhausted = False
        for place, old in enumerate(slots):
            if old:
                b, fitted = b - old.mean, fitted - old.fitted
            elif exhausted:
                continue
            slots[place] = new = single_effect(x - fitted, 1 + max(b @ fitted, 0) / panel_size, prior, ld)
            exhausted = new is None
            if new:
                b, fitted = b + new.mean, fitted + new.fitted
        previous, objective = objective, float(b @ x - b @ fitted / 2) - sum(e.cost for e in slots if e)
        if abs(objective - previous) < TOLERANCE:
            return Fit(tuple(slots), True, objective)
    return Fit(tuple(slots), False, objective)
