"""Looking up variant ids. A table of their hashes, built once, is several times quicker than each join on text."""

import numpy as np
import polars as pl

from ldlib.results import Indices


class IdIndex:
    """A list of ids, with its rows grouped in buckets by hash."""

    def __init__(self, ids: pl.Series) -> None:
        self.ids, self.bits = ids.rechunk(), len(ids).bit_length() + 1
        keys = np.sort(self._buckets(ids) << 32 | np.arange(len(ids)))
        self.rows = keys.astype(np.uint32)
        self.starts = np.zeros((1 << self.bits) + 1, np.int32)
        self.starts[(keys >> 32) + 1] = np.arange(1, len(ids) + 1)  # the last to be written is the bucket's end
        np.maximum.accumulate(self.starts, out=self.starts)

    def _buckets(self, ids: pl.Series) -> Indices:
        return (ids.hash().to_numpy() >> np.uint64(64 - self.bits)).view(np.int64)

    def find(self, ids: pl.Series) -> tuple[Indices, Indices]:
        """Every pair of rows with equal ids: those of `ids`, in order, and those of this list."""
        buckets = self._buckets(ids)
        first = self.starts.take(buckets)
        count = self.starts[1:].take(buckets) - first
        own = np.repeat(np.arange(len(ids)), count)
        partner = self.rows.take(np.arange(len(own)) + (first + count - np.cumsum(count)).take(own))
        equal = np.flatnonzero((ids.rechunk().gather(own) == self.ids.gather(partner)).fill_null(False))
        return own.take(equal).astype(np.uint32), partner.take(equal)
