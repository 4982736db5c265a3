"""The delete-a-block jackknife, with the intervals and tests that follow from it."""

from dataclasses import dataclass, field
from functools import cached_property
from math import erfc, nan, sqrt
from statistics import NormalDist

import numpy as np

from ldlib.results import Floats, Indices

GENOME_BLOCKS = 200  # from this many blocks up, intervals are normal, as in ldsc; below it they are Student's t
STEP = 1e-6  # of the delta method


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value, and the values that it takes when each block is left out. A fixed or missing value has none.

    `shifts` are for errors that no block shows: how far the value moves with one standard error of each.
    """

    value: float
    leave_one_out: Floats
    shifts: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def fixed(cls, value: float = nan) -> "Estimate":
        return cls(value, np.empty(0))

    @classmethod
    def of(cls, values: Floats) -> "Estimate":
        """From a statistic computed on each entry of `totals(...)`."""
        return cls(float(values[0]), values[1:])

    @property
    def blocks(self) -> int:
        return len(self.leave_one_out)

    @cached_property
    def se(self) -> float:
        return float(np.linalg.norm(self.deviations)) if self.blocks > 1 else nan

    @property
    def deviations(self) -> Floats:
        """Their inner product with another estimate's, from the same blocks and errors, is the two's covariance."""
        return np.append((self.leave_one_out - self.leave_one_out.mean()) * sqrt(1 - 1 / self.blocks), self.shifts)

    @property
    def variations(self) -> Floats:
        """The value, then without each block, then a small step along each shift. See `like`."""
        return np.concatenate([[self.value], self.leave_one_out, self.value + STEP * self.shifts])

    def like(self, values: Floats) -> "Estimate":
        """From a statistic computed on each of the `variations` of estimates like this one."""
        return Estimate(float(values[0]), values[1 : 1 + self.blocks], (values[1 + self.blocks :] - values[0]) / STEP)

    def z(self, null: float = 0.0) -> float:
        with np.errstate(all="ignore"):
            return float(np.divide(self.value - null, self.se))

    def p(self, null: float = 0.0) -> float:
        """Two-sided."""
        if self.blocks >= GENOME_BLOCKS:
            return erfc(abs(self.z(null)) / sqrt(2))
        from scipy.special import stdtr

        return float(2 * stdtr(self.blocks - 1, -abs(self.z(null))))

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        if self.blocks >= GENOME_BLOCKS:
            quantile = NormalDist().inv_cdf((1 + level) / 2)
        else:
            from scipy.special import stdtrit

            quantile = float(stdtrit(self.blocks - 1, (1 + level) / 2))
        return self.value - quantile * self.se, self.value + quantile * self.se

    def times(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, self.leave_one_out * factor, self.shifts * factor)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self.like(self.variations - other.variations)

    def __repr__(self) -> str:
        return f"Estimate({self.value:.4g}, se={self.se:.2g})"


def totals(block_sums: Floats) -> Floats:
    """Along the first axis: the sum of all blocks, then that sum without each block in turn."""
    whole = block_sums.sum(axis=0, keepdims=True)
    return np.concatenate([whole, whole - block_sums])


def block_edges(variants: int, blocks: int) -> Indices:
    """Where consecutive blocks of equal size start, and where the last ends."""
    return np.floor(np.linspace(0, variants, min(blocks, variants) + 1)).astype(np.intp)


def correlation(covariance: Estimate, first: Estimate, second: Estimate) -> Estimate:
    """covariance / sqrt(first x second), block by block. NaN wherever a variance is not positive."""
    g, a, b = (part.variations for part in (covariance, first, second))
    return covariance.like(g / np.sqrt(np.where((a > 0) & (b > 0), a * b, nan)))
