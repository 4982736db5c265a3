import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from ldlib.ids import IdIndex

IDS = st.lists(st.sampled_from(["rs1", "rs2", "rs12", ".", "é", "1:123456789:ACGT:A"]), max_size=12)


@given(IDS, IDS)
def test_the_index_finds_the_pairs_that_a_double_loop_finds(sought, listed):
    own, partner = IdIndex(pl.Series(listed, dtype=pl.String)).find(pl.Series(sought, dtype=pl.String))
    slow = [(i, j) for i, a in enumerate(sought) for j, b in enumerate(listed) if a == b]
    assert list(zip(own, partner, strict=True)) == slow
