"""Derivation 06 at other values than its defaults. Its own checks raise if theory and simulation disagree."""

import pytest

from reports import run_notebook


def test_the_argument_holds_at_other_values(tmp_path):
    values = {"mean_chi2": 3.0, "rg": -0.7, "overlap": 1.0, "rho": -0.6, "panel_size": 300, "drift": 0.003}
    report = run_notebook("06_joint_likelihood", tmp_path / "out", **values, draws=600, seed=1)
    ratios = report.results["h2_over_truth"]
    assert report.results["gain"] > 1.5
    assert ratios["Matched, cross-fitted"] == pytest.approx(1, abs=0.08)
    assert max(ratios["Matched, taken as exact"], ratios["Drifted, cross-fitted"]) < 0.9
    assert "an intercept of -0.60" in report.text
