"""The derivations of LD score regression, far from their defaults. Their own checks raise if theory fails."""

import json
from runpy import run_path

import pytest
import yaml

from ldlib import InputError
from ldlib.ranges import require_between
from reports import ROOT, refusal, run_notebook

STORED = ROOT / "data" / "schizophrenia_bipolar.json"


def prose(report):
    return " ".join(report.text.split())


def test_one_trait_with_a_small_study_and_strong_confounding(tmp_path):
    values = {"n": 400, "h2": 0.7, "panel_size": 200, "fst": 0.002, "confounding": 0.6, "seed": 7}
    report = run_notebook("03_ld_score_regression", tmp_path / "out", **values)
    assert report.results["simulated_h2"] == pytest.approx(0.7, abs=0.05)
    assert report.results["confounded_intercept"] == pytest.approx(1 + 400 * 0.002 * 0.6, abs=0.08)


def test_two_traits_with_negative_covariances_and_complete_overlap(tmp_path):
    values = {"h2_1": 0.2, "h2_2": 0.8, "rg": -0.7, "re": -0.5, "n1": 100, "n2": 400, "overlap": 1}
    report = run_notebook("04_cross_trait_ldsc", tmp_path / "out", **values, replicates=600, seed=7)
    assert report.results["genetic_covariance"] == pytest.approx(-0.28)
    assert report.results["intercept"] == pytest.approx(100 * (-0.28 - 0.2) / 200)
    assert "in place of -0.70" in prose(report)
    assert "schizophrenia and bipolar disorder is 0.74" in prose(report)


def test_binary_traits_with_a_common_disease_and_the_real_study_recomputed(tmp_path, reference):
    values = {"prevalence_1": 0.25, "prevalence_2": 0.04, "case_fraction_1": 0.3, "case_fraction_2": 0.6}
    values |= {"h2_1": 0.6, "h2_2": 0.5, "rg": -0.6, "re": -0.2, "n": 300, "overlap": 0.3, "replicates": 200}
    report = run_notebook("05_binary_traits", tmp_path / "out", **values, recompute=True, seed=7)
    assert report.results["c"] == pytest.approx([0.7767, 1.0994], abs=1e-3)
    assert report.results["large_effect_ratios"] == pytest.approx([1.39, 0.97, 0.61], abs=0.015)
    assert report.results["schizophrenia_bipolar_h2"] == pytest.approx([0.237, 0.133], abs=0.001)
    assert "gwas/schizophrenia_bipolar.parquet" in [file["file"] for file in report.record["inputs"]]


def test_the_joint_likelihood_with_strong_signal_and_a_poor_panel(tmp_path):
    values = {"mean_chi2": 3.0, "rg": -0.7, "overlap": 1.0, "rho": -0.6, "panel_size": 300, "drift": 0.003}
    report = run_notebook("06_joint_likelihood", tmp_path / "out", **values, draws=600, seed=1)
    ratios = report.results["h2_over_truth"]
    assert report.results["gain"] > 1.5
    assert ratios["Drifted, taken as exact"] < ratios["Matched, taken as exact"] < 0.9


@pytest.mark.slow
def test_the_default_regression_mends_both_faults_of_real_gwas(tmp_path):
    values = {"missing": 0.5, "rho": 0.9, "large_effect": 0.02, "seed": 7}
    results = run_notebook("A3_real_gwas_regression", tmp_path / "out", **values).results
    assert abs(results["false_rg"]["default"]) < 0.1 < 0.3 < results["false_rg"]["ldsc"]
    assert results["h2_error"]["default"] < results["h2_error"]["ldsc"] / 2


@pytest.mark.slow
def test_the_joint_estimators_with_strong_signal_and_a_poor_panel(tmp_path):
    values = {"mean_chi2": 3.0, "rg": -0.7, "overlap": 1.0, "rho": -0.6, "panel_size": 300, "drift": 0.003}
    results = run_notebook("A4_joint_estimators", tmp_path / "out", **values, draws=600, seed=1).results
    assert results["h2_over_truth"]["Plain"] < results["h2_over_truth"]["Truncated at 90%"] < 1
    assert (
        results["false_positives"]["Corrected for shared people"] < 0.05 < results["false_positives"]["Not corrected"]
    )


def test_the_stored_aggregates_are_those_of_the_committed_study(reference):
    script, stored = run_path(str(STORED.with_suffix(".py"))), json.loads(STORED.read_bytes())
    study = yaml.safe_load((ROOT / "reports" / "schizophrenia_bipolar.yaml").read_bytes())
    assert script["TRAITS"] == study["parameters"]["traits"]
    fresh = script["aggregate"]()
    assert fresh.keys() == stored.keys()
    for name, value in fresh.items():
        parts = value.items() if isinstance(value, dict) else [(None, value)]
        for part, numbers in parts:
            assert numbers == pytest.approx(stored[name][part] if part else stored[name], rel=1e-4), (name, part)


def test_an_impossible_parameter_stops_the_run_with_its_range(tmp_path):
    message = refusal("05_binary_traits", tmp_path / "out", rg=1.5)
    assert "rg is 1.5. This notebook needs a number from -0.9 to 0.9" in message


@pytest.mark.parametrize("value", [-0.1, 1.1, float("nan"), "half", None])
def test_values_outside_a_range_are_refused(value):
    with pytest.raises(InputError, match=r"overlap is .* from 0 to 1"):
        require_between(n=(5, 5, 10), overlap=(value, 0, 1))
