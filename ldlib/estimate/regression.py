"""The weighted regression behind heritability and genetic covariance (Bulik-Sullivan et al. 2015).

Both fit E(y_j) = intercept + slope x_j with x_j = N_j l_j / M, so the slope is h^2 or rho_g itself. A variant's weight
is 1 / (Var(y_j) v_j), where the weight score v_j corrects for counting correlated variants many times.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ldlib.estimate.jackknife import Estimate, totals
from ldlib.results import Floats, Indices

_PIECES = 8  # partial sums in each block; numpy lets other threads run only during many short sums
_SINGLE_PRECISION_FROM = 250_000  # variants; partial sums are added in double precision, so estimates move by ~1e-7

Variance = Callable[[float, float], Floats]  # from a slope and an intercept to Var(y), up to a constant


@dataclass(frozen=True)
class Line:
    slope: Estimate
    intercept: Estimate


class Blocks:
    """The variants of one regression, laid out with a jackknife block in each row and zeros after its end."""

    def __init__(self, rows: Indices, edges: Indices, ld_score: Floats, weight: Floats, m: float) -> None:
        sizes = np.diff(edges)
        width = -(-sizes.max() // _PIECES) * _PIECES
        self.index = sliding_window_view(np.pad(rows, (0, width)), width)[edges[:-1]]
        block, column = np.nonzero(np.arange(sizes.min(), width) >= sizes[:, None])
        self.padding = block, column + sizes.min()
        self.dtype = np.float32 if len(rows) >= _SINGLE_PRECISION_FROM else np.float64
        self.count, self.m = len(rows), m
        self.weight = self.gather(weight)
        self.ld = self.gather(ld_score, 1 / m)
        self.ld_floored = np.maximum(self.ld, self.dtype(1 / m))  # for variances only

    def gather(self, values: Floats, factor: float = 1.0) -> Floats:
        """A column that has an entry for each LD score, in this layout."""
        laid_out: Floats = values.take(self.index, mode="clip").astype(self.dtype, copy=False)
        laid_out[self.padding] = 0
        if factor != 1:
            laid_out *= factor
        return laid_out

    def sums(self, values: Floats, by: Floats | None = None) -> Floats:
        """For each block, the sum of the values, or of their products with `by`."""
        pieces = values.reshape(len(values), _PIECES, -1)
        other = np.ones(pieces.shape[-1], self.dtype) if by is None else by.reshape(pieces.shape)
        summed: Floats = np.vecdot(pieces, other).sum(axis=1, dtype=np.float64)
        return summed

    def mean(self, values: Floats) -> float:
        return float(self.sums(values).sum()) / self.count


def fit_line(blocks: Blocks, x: Floats, y: Floats, variance: Variance, start: Floats, intercept: float | None) -> Line:
    """Fit with the variance `start`, then twice more with the variance that the last fit implies, as ldsc does."""
    line = _solve(blocks, x, y, start, intercept)
    for _ in range(2):
        line = _solve(blocks, x, y, variance(line.slope.value, line.intercept.value), intercept)
    return line


def _solve(blocks: Blocks, x: Floats, y: Floats, variance: Floats, intercept: float | None) -> Line:
    """Weighted least squares on all blocks, and without each. Overwrites `variance`."""
    with np.errstate(all="ignore"):
        weight = np.divide(blocks.weight, variance, out=variance)
        w, wy = totals(blocks.sums(weight)), totals(blocks.sums(weight, y))
        weight *= x
        wx, wxx, wxy = totals(blocks.sums(weight)), totals(blocks.sums(weight, x)), totals(blocks.sums(weight, y))
        if intercept is not None:
            return Line(Estimate.of((wxy - intercept * wx) / wxx), Estimate.fixed(intercept))
        spread = wxx - wx * wx / w
        slope = (wxy - wx * wy / w) / np.where(spread > 1e-5 * wxx, spread, np.nan)
        return Line(Estimate.of(slope), Estimate.of((wy - slope * wx) / w))


class Squares:
    """The regression of one trait's z^2: its slope is the heritability."""

    def __init__(self, blocks: Blocks, z: Floats, n: Floats) -> None:
        self.blocks, self.z, self.n = blocks, z, n
        self.x, self.y, self.x_floored = n * blocks.ld, z * z, n * blocks.ld_floored
        self.mean_chi2 = blocks.mean(self.y)

    def expected(self, h2: float, intercept: float) -> Floats:
        expected = self.x_floored * min(max(h2, 0.0), 1.0)
        expected += intercept
        return expected

    def variance(self, h2: float, intercept: float) -> Floats:
        expected = self.expected(h2, intercept)
        expected *= expected
        return expected

    def sign_if_identical(self, other: "Squares") -> int:
        """1 for the same GWAS, -1 for it with every sign turned, and 0 for any other."""
        if self.mean_chi2 != other.mean_chi2 or not np.array_equal(self.n, other.n):
            return 0
        return np.array_equal(self.z, other.z) - np.array_equal(self.z, -other.z)

    def guess(self, intercept: float = 1.0) -> float:
        return (self.mean_chi2 - intercept) / self.blocks.mean(self.x)

    def fit(self, intercept: float | None) -> Line:
        null = 1.0 if intercept is None else intercept
        return fit_line(self.blocks, self.x, self.y, self.variance, self.variance(self.guess(null), null), intercept)

    def fit_two_step(self, weak: "Squares") -> Line:
        """The intercept from the weak variants alone, then the slope from all. Their blocks must start together."""
        guess, m = self.guess(), self.blocks.m
        start = weak.variance(guess, 1.0)
        # ldsc applies N twice when it reweights this step, and published values depend on that.
        weak.x_floored = weak.n * np.maximum(weak.x / self.blocks.mean(self.n), 1 / m)
        intercept = fit_line(weak.blocks, weak.x, weak.y, weak.variance, start, None).intercept
        start = self.variance(guess, 1.0)
        weighted = self.blocks.weight * self.x / start
        sensitivity = self.blocks.sums(weighted).sum() / self.blocks.sums(weighted, self.x).sum()
        slope = fit_line(self.blocks, self.x, self.y, self.variance, start, intercept.value).slope
        shift = sensitivity * (intercept.leave_one_out - intercept.value)
        return Line(Estimate(slope.value, slope.leave_one_out - shift), intercept)


def fit_products(first: Squares, second: Squares, lines: tuple[Line, Line], intercept: float | None) -> Line:
    """The regression of z1 z2, given each trait's own line: its slope is the genetic covariance."""
    blocks, y, n = first.blocks, first.z * second.z, np.sqrt(first.n * second.n)
    x, x_floored = n * blocks.ld, np.multiply(n, blocks.ld_floored, out=n)
    unrelated = first.expected(lines[0].slope.value, lines[0].intercept.value)
    unrelated *= second.expected(lines[1].slope.value, lines[1].intercept.value)

    def variance(covariance: float, intercept: float) -> Floats:
        total = x_floored * min(max(covariance, -1.0), 1.0)
        total += intercept
        total *= total
        total += unrelated
        return total

    null = intercept or 0.0
    return fit_line(blocks, x, y, variance, variance((blocks.mean(y) - null) / blocks.mean(x), null), intercept)
