"""Looking up variant ids. Sorting their hashes is several times quicker than a join on text."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ldlib.results import Indices

_ROW = np.uint64(2**28 - 1)  # The low bits of a key hold its row, and the rest the hash of its id.


def _sorted_keys(ids: pl.Series) -> NDArray[np.uint64]:
    keys: NDArray[np.uint64] = ids.hash().to_numpy() & ~_ROW
    keys |= np.arange(len(ids), dtype=np.uint64)
    keys.sort()
    return keys


class IdIndex:
    """A list of ids, prepared once for many searches."""

    def __init__(self, ids: pl.Series) -> None:
        self.ids = ids.rechunk()
        self.keys = _sorted_keys(self.ids)
        firsts = np.flatnonzero(np.diff(self.keys & ~_ROW, prepend=~np.uint64(0)))
        self.repeats = np.zeros(len(ids) + 1, np.int32)  # at the first key of each hash, how many have that hash
        self.repeats[firsts] = np.diff(firsts, append=len(ids))

    def find(self, ids: pl.Series) -> tuple[Indices, Indices]:
        """Every pair of rows with equal ids: those of `ids`, in order, and those of this list."""
        keys = _sorted_keys(ids)
        first = np.searchsorted(self.keys, keys & ~_ROW)
        count = (
            self.repeats.take(first) * (self.keys.take(first, mode="clip") <= keys | _ROW) if len(self.ids) else first
        )
        found = np.arange(count.sum()) + np.repeat(first + count - np.cumsum(count), count)
        pairs = np.repeat(keys & _ROW, count) << np.uint64(32) | self.keys.take(found) & _ROW
        pairs.sort()
        own, partner = (pairs >> np.uint64(32)).astype(np.uint32), (pairs & _ROW).astype(np.uint32)
        equal = (ids.rechunk().gather(own) == self.ids.gather(partner)).fill_null(False).to_numpy()
        return (own, partner) if equal.all() else (own[equal], partner[equal])
