"""Looking up variant ids. A table of their hashes, built once, is several times quicker than each join on text."""

import numpy as np
import polars as pl

from ldlib.results import Indices

BATCH = 30_000  # ids sought at once, so that their working arrays stay in the processor's cache


class IdIndex:
    """A list of ids, with its rows grouped in buckets by hash.

    Ids count as equal when their 64-bit hashes are. Between two lists of a million, that pairs one variant wrongly
    about once in ten million runs.
    """

    def __init__(self, ids: pl.Series) -> None:
        self.hashes, bits = ids.hash().to_numpy(), len(ids).bit_length() + 1
        self.shift = np.uint64(64 - bits)
        keys = (self.hashes >> self.shift).view(np.int64) << 32
        keys |= np.arange(len(ids), dtype=np.int32)
        keys.sort()
        self.rows = keys.astype(np.uint32)
        keys >>= 32
        self.starts = np.zeros((1 << bits) + 1, np.int32)
        self.starts[1:][keys] = np.arange(1, len(ids) + 1, dtype=np.int32)  # a bucket's last row is written last
        np.maximum.accumulate(self.starts, out=self.starts)

    def find(self, ids: pl.Series) -> tuple[Indices, Indices]:
        """Every pair of rows with equal ids: those of `ids`, in order, and those of this list."""
        hashes = ids.hash().to_numpy()
        parts = (self._find(hashes[start : start + BATCH], start) for start in range(0, max(len(ids), 1), BATCH))
        own, partner = zip(*parts, strict=True)
        return np.concatenate(own), np.concatenate(partner)

    def _find(self, hashes: Indices, start: int) -> tuple[Indices, Indices]:
        buckets = (hashes >> self.shift).view(np.int64)
        first = self.starts.take(buckets)
        count = self.starts[1:].take(buckets) - first
        own = np.repeat(np.arange(len(hashes)), count)
        partner = self.rows.take(np.arange(len(own)) + (first + count - np.cumsum(count)).take(own))
        equal = np.flatnonzero(hashes.take(own) == self.hashes.take(partner))
        return (start + own.take(equal)).astype(np.uint32), partner.take(equal)
