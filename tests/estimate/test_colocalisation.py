import json
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_loci import changed, filtered, make_gwas, make_panel, reshuffled

import ldlib
from ldlib.estimate.colocalisation import shared_samples
from ldlib.read.traits import parse_traits, read_trait

REGION = "1:1500000-3500000"
signals = st.lists(st.tuples(st.floats(-5, 30), st.floats(-5, 30)), min_size=1, max_size=8)


def every_configuration(a, b, p1=1e-4, p2=1e-4, p12=1e-5):
    weights = np.zeros(5)
    for j, k in product([None, *range(len(a))], repeat=2):
        h = (j is not None) + 2 * (k is not None) + (j is not None and j == k)
        weights[h] += [1, p1, p2, p1 * p2, p12][h] * np.exp((0 if j is None else a[j]) + (0 if k is None else b[k]))
    return weights / weights.sum()


@given(signals)
def test_posteriors_equal_a_sum_over_every_configuration(rows):
    a, b = np.array(rows).T
    result = ldlib.colocalise_signals(a, b)
    np.testing.assert_allclose(result.posterior, every_configuration(a, b), rtol=1e-9)
    np.testing.assert_allclose(result.at_prior(1e-7), every_configuration(a, b, p12=1e-7), rtol=1e-9)
    np.testing.assert_allclose(ldlib.colocalise_signals(b, a).posterior, result.posterior[[0, 2, 1, 3, 4]], rtol=1e-9)


def test_h3_keeps_its_digits_when_one_variant_dominates():
    assert ldlib.colocalise_signals([900, 0], [900, 0]).log_evidence[3] == pytest.approx(900 + np.log(2))


@pytest.mark.parametrize(("a", "options"), [([1], {}), ([1, np.nan], {}), ([1, 2], {"p12": 0})])
def test_bad_input_is_refused(a, options):
    with pytest.raises(ldlib.InputError):
        ldlib.colocalise_signals(a, [1, 2], **options)


def load_case(reference, name):
    folder = reference / "cases" / "finemap" / name
    meta = json.loads((folder / "meta.json").read_text())
    expected = json.loads((folder / "susieR-0.14.2" / "coloc.json").read_text())
    return folder, meta.get("input", meta), pd.read_csv(folder / "z.tsv", sep="\t"), expected


def posteriors(summary):
    return [summary[f"PP.H{k}.abf"] for k in range(5)]


@pytest.mark.parametrize("name", ["coloc_d3_d4", "lipids_chr4_ldl_tg", "sort1_abf_only"])
def test_single_signals_match_coloc(reference, name):
    _, meta, rows, expected = load_case(reference, name)
    factors = [
        ldlib.approximate_log_bayes_factors(
            rows[f"z{k}"],
            rows[f"se{k}"] if "se" in rows else meta[f"n{k}"] ** -0.5,
            prior_sd=0.15 * meta.get(f"sdY{k}", 1),
        )
        for k in ("", "2")
    ]
    result = ldlib.colocalise_signals(*factors)
    np.testing.assert_allclose(result.posterior, posteriors(expected["abf"]["summary"]), atol=1e-8)
    np.testing.assert_allclose(result.shared, expected["abf"]["snp_pp_h4"], atol=1e-8)
    if name == "sort1_abf_only":
        assert rows["id"][result.shared.argmax()] == "rs12740374"
        assert result.posterior[4] > 0.99


@pytest.mark.parametrize("name", ["coloc_d3_d4", "lipids_chr4_ldl_tg"])
def test_credible_sets_match_coloc(reference, name):
    folder, meta, rows, expected = load_case(reference, name)
    ld = ldlib.LD.from_matrix(np.load(folder / "R.npy"), in_sample=True)
    pairs = ldlib.colocalise_sets(
        *(ldlib.fine_map(rows[f"z{k}"], ld, n=meta[f"n{k}"], refine=False) for k in ("", "2"))
    )
    found = {tuple(rows["id"][list(pair.leads)]): pair.posterior for pair in pairs.values()}
    assert len(found) == len(expected["susie"]["summary"])
    for summary in expected["susie"]["summary"]:
        np.testing.assert_allclose(found[summary["hit1"], summary["hit2"]], posteriors(summary), atol=1e-3)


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
    assert pair.left_out(0)[["variant", "reason"]].to_numpy().tolist() == [["rs200", "Not in the other GWAS"]]


@pytest.mark.parametrize(
    ("overlap", "signal", "variants", "verdict"),
    [
        (0, 0, 20_000, "no sign"),
        (0.3, 0, 20_000, "likely"),
        (-0.3, 0.3, 20_000, "likely"),
        (0, 0.6, 20_000, "possible"),
        (0.5, 0, 100, "unknown"),
    ],
)
def test_shared_noise_is_told_from_shared_signal(overlap, signal, variants, verdict):
    genetic, a, b = np.random.default_rng(0).standard_normal((3, variants))
    b = overlap * a + (1 - overlap**2) ** 0.5 * b
    assert shared_samples(a + signal * genetic, b + signal * genetic).verdict == verdict
