"""The delete-a-block jackknife, with the intervals and tests that follow from it."""

from dataclasses import dataclass
from math import erfc, nan, sqrt
from statistics import NormalDist

import numpy as np

from ldlib.results import Floats, Indices

GENOME_BLOCKS = 200  # from this many blocks up, intervals are normal, as in ldsc; below it they are Student's t


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value, and the values that it takes when each block is left out. A fixed or missing value has none."""

    value: float
    leave_one_out: Floats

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

    @property
    def se(self) -> float:
        return sqrt((self.blocks - 1) * np.var(self.leave_one_out)) if self.blocks > 1 else nan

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
        return Estimate(self.value * factor, self.leave_one_out * factor)


def totals(block_sums: Floats) -> Floats:
    """Along the first axis: the sum of all blocks, then that sum without each block in turn."""
    whole = block_sums.sum(axis=0, keepdims=True)
    return np.concatenate([whole, whole - block_sums])


def block_edges(variants: int, blocks: int) -> Indices:
    """Where consecutive blocks of equal size start, and where the last ends."""
    return np.floor(np.linspace(0, variants, min(blocks, variants) + 1)).astype(np.intp)


def correlation(covariance: Estimate, first: Estimate, second: Estimate) -> Estimate:
    """covariance / sqrt(first x second), block by block. NaN wherever a variance is not positive."""
    g, a, b = (np.append(part.value, part.leave_one_out) for part in (covariance, first, second))
    return Estimate.of(g / np.sqrt(np.where((a > 0) & (b > 0), a * b, nan)))
