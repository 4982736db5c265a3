import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ldlib
from ldlib.analyse.shared_samples import shared_samples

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
