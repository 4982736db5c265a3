"""The weighted regression behind heritability and genetic covariance (Bulik-Sullivan et al. 2015).

Both fit E(y_j) = intercept + slope x_j with x_j = N_j l_j / M, so the slope is h^2 or rho_g itself. A variant's weight
is 1 / (Var(y_j) v_j), where the weight score v_j corrects for counting correlated variants many times.
"""

import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from ldlib.estimate.jackknife import Estimate, totals
from ldlib.results import SINGLE_PRECISION_FROM, Floats, Indices, Mask

_PIECES = 8  # partial sums in each block; numpy lets other threads run only during many short sums
_THREAD = threading.local()

Variance = Callable[[float, float], Floats]  # from a slope and an intercept to Var(y), up to a constant


@dataclass(frozen=True)
class Line:
    slope: Estimate
    intercept: Estimate


class Blocks:
    """The variants of one regression, laid out with a jackknife block in each row and zeros after its end."""

    def __init__(self, used: Mask, edges: Indices, ld_score: Floats, m: float, weight_score: Floats | None) -> None:
        self.used, self.starts, self.count, self.m = pl.Series(used), edges[:-1], int(edges[-1]), m
        sizes = np.diff(edges)
        self.width = -(-sizes.max() // _PIECES) * _PIECES
        block, column = np.nonzero(np.arange(sizes.min(), self.width) >= sizes[:, None])
        self.padding = block, column + sizes.min()
        self.dtype = np.float32 if self.count >= SINGLE_PRECISION_FROM else np.float64
        # A thread keeps its arrays from one regression to the next. Fresh pages would cost as much as the arithmetic.
        self._spare, self._held = vars(_THREAD).pop("memory", []), list[Any]()
        weakref.finalize(self, setattr, _THREAD, "memory", self._held)
        self.scratch, self.ld = self.new(), self.gather(ld_score)
        self.low = np.flatnonzero(self.ld < 1)
        self.weight = np.maximum(self.ld if weight_score is None else self.gather(weight_score), 1, out=self.new())
        np.divide(1, self.weight, out=self.weight)[self.padding] = 0
        self.ld /= m

    def new(self) -> Floats:
        size = len(self.starts) * self.width * np.dtype(self.dtype).itemsize
        memory = self._spare.pop() if self._spare else np.empty(0)
        self._held.append(memory if size <= len(memory) <= 2 * size else np.empty(size * 9 // 8, np.uint8))
        return np.ndarray((len(self.starts), self.width), self.dtype, self._held[-1])

    def gather(self, values: Floats) -> Floats:
        """A column that has an entry for each LD score, in this layout."""
        kept, laid_out = pl.Series(values).filter(self.used).to_numpy(), self.new()
        whole = np.searchsorted(self.starts, self.count - self.width, side="right")  # rows that `kept` can fill
        windows = sliding_window_view(kept, min(self.width, self.count))
        for first in range(0, whole, step := 1 + 100_000 // self.width):
            rows = slice(first, min(first + step, whole))
            laid_out[rows] = windows[self.starts[rows]]
        for row, start in enumerate(self.starts[whole:], whole):
            laid_out[row, : self.count - start] = kept[start:]
        laid_out[self.padding] = 0
        return laid_out

    def sums(self, values: Floats, by: Floats | None = None) -> Floats:
        """For each block, the sum of the values, or of their products with `by`."""
        pieces = values.reshape(len(values), _PIECES, -1)
        other = np.ones(pieces.shape[-1], self.dtype) if by is None else by.reshape(pieces.shape)
        summed: Floats = np.vecdot(pieces, other).sum(axis=1, dtype=np.float64)
        return summed

    def mean(self, values: Floats) -> float:
        return float(self.sums(values).sum()) / self.count


class Regressor:
    """x = N l / M, written over N. Variances take the few LD scores below 1 as 1, so those x are kept beside it."""

    def __init__(self, blocks: Blocks, n: Floats) -> None:
        self.blocks = blocks
        self.floored: tuple[Indices | slice, Floats] = blocks.low, n.take(blocks.low) / blocks.m
        self.x = np.multiply(n, blocks.ld, out=n)

    def line(self, slope: float, intercept: float) -> Floats:
        """intercept + slope x with the floor, in the scratch array."""
        line, (rows, x) = np.multiply(self.x, slope, out=self.blocks.scratch), self.floored
        line.ravel()[rows] = slope * x
        return np.add(line, intercept, out=line)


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


class Squares(Regressor):
    """The regression of one trait's z^2: its slope is the heritability. It overwrites z and N."""

    def __init__(self, blocks: Blocks, z: Floats, n: Floats) -> None:
        self.y = np.square(z, out=z)
        self.mean_chi2 = blocks.mean(self.y)
        super().__init__(blocks, n)

    def expected(self, h2: float, intercept: float) -> Floats:
        return self.line(min(max(h2, 0.0), 1.0), intercept)

    def variance(self, h2: float, intercept: float) -> Floats:
        return np.square(self.expected(h2, intercept), out=self.blocks.scratch)

    def guess(self, intercept: float = 1.0) -> float:
        return (self.mean_chi2 - intercept) / self.blocks.mean(self.x)

    def fit(self, intercept: float | None) -> Line:
        null = 1.0 if intercept is None else intercept
        return fit_line(self.blocks, self.x, self.y, self.variance, self.variance(self.guess(null), null), intercept)

    def fit_two_step(self, weak: "Squares", weak_n: Floats, mean_n: float) -> Line:
        """The intercept from the weak variants alone, then the slope from all. Their blocks must start together."""
        guess, m = self.guess(), self.blocks.m
        start = weak.variance(guess, 1.0)
        # ldsc applies N twice when it reweights this step, and published values depend on that.
        weak.floored = slice(None), (weak_n * np.maximum(weak.x / mean_n, 1 / m)).ravel()
        intercept = fit_line(weak.blocks, weak.x, weak.y, weak.variance, start, None).intercept
        start = self.variance(guess, 1.0)
        weighted = self.blocks.weight * self.x / start
        sensitivity = self.blocks.sums(weighted).sum() / self.blocks.sums(weighted, self.x).sum()
        slope = fit_line(self.blocks, self.x, self.y, self.variance, start, intercept.value).slope
        shift = sensitivity * (intercept.leave_one_out - intercept.value)
        return Line(Estimate(slope.value, slope.leave_one_out - shift), intercept)


class Products(Regressor):
    """The regression of z1 z2: its slope is the genetic covariance. `first` and `second` are each trait's own."""

    def __init__(self, blocks: Blocks, z: Sequence[Floats], n: Sequence[Floats]) -> None:
        self.y, both = (np.multiply(one, two, out=blocks.new()) for one, two in (z, n))
        super().__init__(blocks, np.sqrt(both, out=both))
        self.first, self.second = Squares(blocks, z[0], n[0]), Squares(blocks, z[1], n[1])
        self.unrelated = blocks.ld  # whose values are no longer needed

    def sign_if_identical(self) -> int:
        """1 for the same GWAS twice, -1 if every sign is turned in one, and 0 for any other pair."""
        first, second = self.first, self.second
        if first.mean_chi2 != second.mean_chi2 or not np.array_equal((first.x, first.y), (second.x, second.y)):
            return 0
        return np.array_equal(self.y, first.y) - np.array_equal(self.y, -first.y)

    def variance(self, covariance: float, intercept: float) -> Floats:
        expected = self.line(min(max(covariance, -1.0), 1.0), intercept)
        return np.add(np.square(expected, out=expected), self.unrelated, out=expected)

    def fit(self, first: Line, second: Line, intercept: float | None) -> Line:
        """Given each trait's own line, which sets the variance that z1 z2 would have if they were unrelated."""
        self.unrelated[:] = self.first.expected(first.slope.value, first.intercept.value)
        self.unrelated *= self.second.expected(second.slope.value, second.intercept.value)
        null = intercept or 0.0
        guess = (self.blocks.mean(self.y) - null) / self.blocks.mean(self.x)
        return fit_line(self.blocks, self.x, self.y, self.variance, self.variance(guess, null), intercept)
