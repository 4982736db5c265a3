"""Whether two studies that are to be colocalised seem to share people."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ldlib.estimate.jackknife import Estimate, block_edges, totals
from ldlib.results import Floats


@dataclass(frozen=True)
class SharedSamples:
    """Shared people correlate two studies' z-scores everywhere. So does a shared polygenic signal, up to a limit."""

    variants: int
    correlation: Estimate
    beyond_signal: Estimate  # |E z1 z2| - sqrt((E z1^2 - 1)(E z2^2 - 1)), above 0 only if the noise is correlated

    @property
    def verdict(self) -> Literal["unknown", "likely", "possible", "no sign"]:
        if abs(self.correlation.value) > max(0.05, 3 * self.correlation.se):
            return "likely" if self.beyond_signal.z() > 2 else "possible"
        return "no sign" if self.correlation.se < 0.1 else "unknown"


def shared_samples(first: Floats, second: Floats) -> SharedSamples:
    """Evidence of shared samples, from aligned z-scores in genome order. Those of 4 or more are left out."""
    quiet = (np.abs(first) < 4) & (np.abs(second) < 4)
    a, b = first[quiet], second[quiet]
    if len(a) < 200:
        return SharedSamples(len(a), Estimate.fixed(), Estimate.fixed())
    edges = block_edges(len(a), int(np.clip(len(a) // 1000, 10, 200)))
    count, aa, bb, ab = totals(np.add.reduceat(np.column_stack([np.ones(len(a)), a * a, b * b, a * b]), edges[:-1])).T
    signal = np.sqrt(np.maximum(aa - count, 0) * np.maximum(bb - count, 0))
    return SharedSamples(len(a), Estimate.of(ab / np.sqrt(aa * bb)), Estimate.of((np.abs(ab) - signal) / count))
