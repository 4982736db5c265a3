"""Looking up variant ids. A table of their hashes, built once, is several times quicker than each join on text."""

import numpy as np
import polars as pl

from ldlib.results import Indices

BATCH = 60_000  # ids handled at once, so that their working arrays stay in the processor's cache
RUN = 8  # ids that are expected in the list's own order
_MIXER = 0x9E3779B97F4A7C15  # Knuth's multiplicative hashing; each level takes another power of it


class IdIndex:
    """A list of ids, in levels of slots. An id that loses its slot to another moves to the next, smaller level.

    Ids count as equal when their 64-bit hashes are. Between two lists of a million, that pairs one variant wrongly
    about once in ten million runs.
    """

    def __init__(self, ids: pl.Series) -> None:
        self.hashes, self.levels = ids.hash().to_numpy(), list[Indices]()
        waiting: Indices = np.arange(len(ids), dtype=np.int32)
        holders, repeats = [waiting[:0]], [waiting[:0]]
        while len(waiting):
            level, losers = len(self.levels), []
            self.levels.append(np.full(1 << (len(waiting) * 3 // 2).bit_length(), -1, np.int32))
            for rows in _batches(waiting):
                hashes = self.hashes.take(rows)
                slots = self._slots(hashes, level)
                free = np.flatnonzero(self.levels[level].take(slots) < 0)
                self.levels[level][slots.take(free)] = rows.take(free)
                holder = self.levels[level].take(slots)
                lost = np.flatnonzero(holder != rows)
                holder, rows = holder.take(lost), rows.take(lost)
                same = self.hashes.take(holder) == hashes.take(lost)
                holders.append(holder[same])
                repeats.append(rows[same])
                losers.append(rows[~same])
            waiting = np.concatenate(losers)
        # Of rows with one id, a single one holds a slot. The others are listed beside it.
        self.repeats = pl.DataFrame({"holder": np.concatenate(holders), "row": np.concatenate(repeats)}).cast(pl.UInt32)

    def locate(self, ids: pl.Series) -> Indices:
        """For each id, a row of this list that has it, or -1."""
        hashes, found = ids.hash().to_numpy(), np.full(len(ids), -1, np.int32)
        for sought, rows in zip(_batches(hashes), _batches(found), strict=True) if self.levels else ():
            # Most files are in the order of the genome, so the rows that follow a match are tried first.
            rows[:] = (self._look_up(sought[::RUN])[:, None] + np.arange(RUN, dtype=np.int32)).ravel()[: len(rows)]
            rows %= len(self.hashes)
            wrong = np.flatnonzero(self.hashes.take(rows) != sought)
            rows[wrong] = self._look_up(sought.take(wrong))
        return found

    def find(self, ids: pl.Series) -> pl.DataFrame:
        """Every pair of rows with equal ids, in order: `own` among `ids`, and `partner` in this list."""
        rows = self.locate(ids)
        own, found = np.arange(len(rows), dtype=np.uint32), rows >= 0
        pairs = pl.DataFrame({"own": own[found], "partner": rows[found].view(np.uint32)})
        if len(self.repeats):
            pairs = pairs.join(self.repeats, left_on="partner", right_on="row", how="left")
            pairs = pairs.select("own", partner=pl.coalesce("holder", "partner"))
            others = pairs.join(self.repeats, left_on="partner", right_on="holder").select("own", partner="row")
            pairs = pl.concat([pairs, others]).sort("own", "partner")
        return pairs

    def _look_up(self, hashes: Indices) -> Indices:
        found, waiting = np.full(len(hashes), -1, np.int32), np.arange(len(hashes))
        for level, slots in enumerate(self.levels):
            found[waiting] = holder = slots.take(self._slots(hashes, level))
            other = np.flatnonzero((holder >= 0) & (self.hashes.take(holder) != hashes))
            hashes, waiting = hashes.take(other), waiting.take(other)
            if not len(waiting):
                break
        found[waiting] = -1
        return found

    def _slots(self, hashes: Indices, level: int) -> Indices:
        mixed = hashes * np.uint64(pow(_MIXER, level, 1 << 64))
        mixed >>= np.uint64(65 - len(self.levels[level]).bit_length())
        return mixed.view(np.int64)


def repeated(keys: pl.Series) -> pl.Series:
    """Which rows share their key. Sorting is many times quicker than a hash table here."""
    ordered = keys.drop_nulls().sort()
    twice = ordered.filter(ordered == ordered.shift())
    if twice.is_empty():
        return pl.repeat(False, len(keys), eager=True)
    return keys.is_in(twice.implode()).fill_null(False)


def _batches(rows: Indices) -> list[Indices]:
    return [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
