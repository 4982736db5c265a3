"""The weighted regression behind heritability and genetic covariance (Bulik-Sullivan et al. 2015).

Both fit E(y_j) = intercept + slope x_j with x_j = N_j l_j / M. For y = z^2 the slope is h^2. For y = z1 z2, with
N = sqrt(N1 N2), it is rho_g. A variant's weight is 1 / (Var(y_j) v_j), where the weight score v_j corrects for
counting correlated variants many times.

Confounding and shared people depend on which cohorts have a variant, and so does x. The intercept is therefore
allowed to drift with N_j, or the slope would absorb part of it. ldsc has no such term.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ldlib.estimate.block_sums import Rows, block_sums, solve
from ldlib.estimate.categories import Coefficients, Columns, Equations
from ldlib.estimate.jackknife import Estimate, totals
from ldlib.results import Floats, Indices

STEADY_N = 0.01  # N that varies by less than this share is as good as constant


class Guess(NamedTuple):
    """A line that sets the weights."""

    slope: float
    intercept: float


@dataclass(frozen=True)
class Line:
    slope: Estimate
    intercept: Estimate  # at the mean N
    drift: float = 0.0  # of the intercept, with N / mean N
    in_stretches: Floats = field(default_factory=lambda: np.empty(0))  # the slope without each shared stretch
    coefficients: Coefficients | None = None  # of the categories, if any. The slope is then their total

    @property
    def guess(self) -> Guess:
        return Guess(self.slope.value, self.intercept.value)


@dataclass(frozen=True, eq=False)
class Regression:
    """Of z1 z2. For one trait's z^2, both are its z."""

    z1: Floats
    z2: Floats
    n: Floats
    ld: Floats
    floored_ld: Floats  # at least 1, for variances
    v: Floats  # at least 1
    m: float
    edges: Indices  # of the jackknife blocks
    traits: tuple[tuple["Regression", Guess], ...] = ()  # of two traits: each one's own regression and line
    drifts: bool = False  # whether a free intercept may follow N
    stretches: Indices | None = None  # the edges of other blocks, which the regressions of many traits share
    categories: Columns | None = None  # which then take the place of x, and leave `ld` only the weights

    def x(self, rows: Rows) -> Floats:
        return self.n[rows] * self.ld[rows] * (1 / self.m)

    def y(self, rows: Rows) -> Floats:
        return self.z1[rows] * self.z2[rows]

    def covariates(self, rows: Rows) -> list[Floats]:
        """The predictors that go with a free intercept."""
        return [self.n[rows] * (1 / self.mean_n) - 1] if self.drifts else []

    @cached_property
    def mean_n(self) -> float:
        return float(self.n.mean())

    @cached_property
    def mean_x(self) -> float:
        return float(self.n @ self.ld) / self.m / len(self.n)

    @cached_property
    def mean_y(self) -> float:
        return float(self.z1 @ self.z2) / len(self.n)

    def expected(self, rows: Rows, guess: Guess) -> Floats:
        """E(y), with the slope kept within what is possible."""
        slope = min(max(guess.slope, -1.0 if self.traits else 0.0), 1.0)
        return guess.intercept + self.n[rows] * self.floored_ld[rows] * (slope / self.m)

    def weight(self, rows: Rows, guess: Guess) -> Floats:
        """Var(z1 z2) = E(z1 z2)^2 + E(z1^2) E(z2^2). For one trait the two parts are equal, so one will do."""
        variance = self.expected(rows, guess) ** 2
        if self.traits:
            first, second = (trait.expected(rows, line) for trait, line in self.traits)
            variance += first * second
        return 1 / (variance * self.v[rows])

    def start(self, intercept: float | None) -> Guess:
        """The line through the means, from the intercept that is fixed or usual."""
        if intercept is None:
            intercept = 0.0 if self.traits else 1.0
        return Guess((self.mean_y - intercept) / self.mean_x, float(intercept))

    def fit(self, guess: Guess, intercept: float | None) -> Line:
        """One weighted fit, with a fixed intercept or a free one."""
        if self.categories:
            return self.total(self.equations(guess, intercept))

        def terms(rows: Rows) -> tuple[list[Floats], Floats, Floats]:
            x, y, weight = self.x(rows), self.y(rows), self.weight(rows, guess)
            if intercept is not None:
                return [x], y - intercept, weight
            return [x, np.ones_like(x), *self.covariates(rows)], y, weight

        partitions = [self.edges] if self.stretches is None else [self.edges, self.stretches]
        with np.errstate(all="ignore"):
            sums = np.concatenate([totals(blocks) for blocks in block_sums(terms, partitions)])
        if sums.shape[1] > 2:
            sums[:, 2, 2] += STEADY_N**2 * sums[:, 1, 1]  # a ridge, which leaves no drift where N is constant
        coefficients, own = solve(sums).T, len(self.edges)
        constant = Estimate.of(coefficients[1, :own]) if intercept is None else Estimate.fixed(intercept)
        drift = float(coefficients[2, 0]) if len(coefficients) > 2 else 0.0
        return Line(Estimate.of(coefficients[0, :own].copy()), constant, drift, coefficients[0, own + 1 :].copy())

    def equations(self, guess: Guess, intercept: float | None) -> Equations:
        """Of the regression with a column for each category."""
        assert self.categories
        every = slice(None)
        terms = self.y(every), self.n, self.weight(every, guess), self.covariates(every)
        return Equations(self.categories, self.edges, *terms, intercept)

    def total(self, equations: Equations) -> Line:
        """The sum over categories of M_c tau_c, as the slope of a line."""
        assert self.categories
        fit, m = equations.solve(), self.categories.m
        in_stretches = np.empty(0) if self.stretches is None else equations.solve(edges=self.stretches).tau[1:] @ m
        return Line(fit.combined(m), fit.intercept, fit.drift, in_stretches, fit)

    def reweighted(self, guess: Guess, intercept: float | None, times: int = 2) -> Guess:
        """As ldsc does, fit twice, each time with the weights of the last line. With categories it is not done."""
        unblocked = replace(self, edges=self.edges[[0, -1]], stretches=None)
        for _ in range(0 if self.categories else times):
            guess = unblocked.fit(guess, intercept).guess
        return guess


def two_step(every: Regression, weak: Regression) -> Line:
    """As `ldsc.py --h2`: the intercept from weak variants, then the slope from all. Their blocks start together."""
    start = every.start(None)
    # ldsc applies N twice when it reweights the first step, and published values depend on that.
    twice = replace(weak, floored_ld=np.maximum(weak.n * weak.ld / every.mean_n, 1))
    intercept = twice.fit(twice.reweighted(weak.reweighted(start, None, 1), None, 1), None).intercept
    slope = every.fit(every.reweighted(start, intercept.value), intercept.value).slope
    # The error of the intercept passes to the slope, at the rate at which the one moves the other.
    sensitivity = replace(every, z2=np.zeros_like(every.z2)).reweighted(start, -1.0, 1).slope
    shift = sensitivity * (intercept.leave_one_out - intercept.value)
    return Line(Estimate(slope.value, slope.leave_one_out - shift), intercept)
