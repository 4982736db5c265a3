import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ldlib import ids
from ldlib.ids import IdIndex, repeated

IDS = st.lists(st.sampled_from(["rs1", "rs2", "rs12", ".", "é", "1:123456789:ACGT:A"]), max_size=12)


@given(IDS, IDS)
def test_the_index_finds_the_pairs_that_a_double_loop_finds(sought, listed):
    pairs = IdIndex(pl.Series(listed, dtype=pl.String)).find(pl.Series(sought, dtype=pl.String))
    assert pairs.rows() == [(i, j) for i, a in enumerate(sought) for j, b in enumerate(listed) if a == b]


@pytest.mark.parametrize("order", [np.sort, np.flip, np.random.default_rng(1).permutation])
def test_a_long_list_with_gaps_and_repeats_agrees_with_a_join(monkeypatch, order):
    monkeypatch.setattr(ids, "BATCH", 1001)
    rng = np.random.default_rng(0)
    listed, sought = (np.sort([*rng.choice(20_000, 17_000, replace=False), *rng.choice(20_000, 300)]) for _ in "ab")
    listed, sought = (pl.DataFrame({"id": numbers}).cast(pl.String) for numbers in (listed, order(sought)))
    index = IdIndex(listed["id"])
    joined = sought.with_row_index("own").join(listed.with_row_index("partner"), on="id")
    assert len(index.levels) > 3
    assert index.find(sought["id"]).rows() == sorted(joined["own", "partner"].rows())


@given(st.lists(st.none() | st.integers(0, 9), max_size=12))
def test_repeated_keys_are_those_counted_twice(keys):
    frame = pl.DataFrame({"key": keys}, {"key": pl.UInt64})
    assert list(repeated(frame["key"])) == [k is not None and keys.count(k) > 1 for k in keys]
