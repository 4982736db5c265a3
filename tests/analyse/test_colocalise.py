import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_loci import changed, filtered, make_gwas, make_panel, reshuffled

import ldlib
from ldlib.read.traits import parse_traits, read_trait

REGION = "1:1500000-3500000"


@pytest.mark.parametrize("panel", [None, "eur378_chr22"])
def test_the_two_height_gwas_colocalise_at_45_8_mb(reference, panel):
    studies = map(read_trait, parse_traits("height,giant_height"))
    pair = ldlib.colocalise(*studies, region="22:45300000-46300000", panel=panel and ldlib.read_panel(panel))
    assert min(pair.single.posterior[4], pair.best.posterior[4]) > 0.9
    assert bool(pair.sets) == bool(panel)


@pytest.fixture(scope="module")
def panel():
    return make_panel()


@pytest.fixture(scope="module")
def first(panel):
    return make_gwas(panel, {"rs100": 14, "rs200": 9}, seed=1)


@pytest.fixture(scope="module")
def second(panel):
    return make_gwas(panel, {"rs200": -9}, seed=2)


def test_credible_sets_find_a_shared_signal_that_a_stronger_one_hides(first, second, panel):
    pair = ldlib.colocalise(first, second, region=REGION, panel=panel)
    assert pair.single.posterior[3] > 0.99
    assert pair.sets[1, 1].posterior[3] > 0.99
    assert pair.best is pair.sets[2, 1]
    assert pair.table.iloc[2][["shared_variant", "H4"]].tolist() == ["rs200", pytest.approx(1, abs=0.01)]


@settings(max_examples=4)
@given(st.integers(0, 1000))
def test_swapping_traits_rows_and_alleles_changes_only_the_labels(first, second, seed):
    expected = ldlib.colocalise(first, second, region=REGION).single.log_evidence
    swapped = ldlib.colocalise(reshuffled(second, seed), reshuffled(first, seed + 1), region=REGION)
    np.testing.assert_allclose(swapped.single.log_evidence[[0, 2, 1, 3, 4]], expected, rtol=1e-9)


def test_without_a_region_the_shared_peak_is_tested(first, second):
    unplaced = changed(first, chrom=pl.lit(None, pl.String), pos=pl.lit(None, pl.Int64))
    pair = ldlib.colocalise(unplaced, second)
    assert pair.searched
    assert str(pair.traits[0].region) == "1:2500000-3500000"
    assert pair.single.posterior[4] > 0.9


def test_a_strong_variant_absent_from_the_other_gwas_is_listed(first, second):
    pair = ldlib.colocalise(first, filtered(second, pl.col("variant") != "rs200"), region=REGION)
    assert pair.omissions[0].rows["variant", "reason"].rows() == [("rs200", "Not in the other GWAS")]


def test_an_unknown_option_is_refused(first, second):
    with pytest.raises(TypeError, match="p_12"):
        ldlib.colocalise(first, second, p_12=1e-8)


def test_a_result_holds_neither_its_gwas_nor_its_panel(first, second, panel):
    pair = ldlib.colocalise(first, second, region=REGION, panel=panel)
    stored = pickle.dumps(pair)
    assert len(stored) < 200_000
    assert len(repr(pair)) < 120
    assert pickle.loads(stored).summary() == pair.summary()
