import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ldlib import LD
from ldlib.estimate.panel_noise import panel_size_from_frequencies, reweight

TRUE = np.random.default_rng(1).uniform(0.1, 0.9, 5000)
SMALL_REGION = {"people": {"gwas": 3000, "matched": 250, "far": 250}, "length": 150_000}


def sampled(people, seed):
    return np.random.default_rng(seed).binomial(2 * people, TRUE) / (2 * people)


def size(gwas, n=100_000, **options):
    return panel_size_from_frequencies(gwas, sampled(200, 2), n=n, panel_size=500, **options)


@pytest.fixture(scope="module")
def calibration():
    return runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "calibration.py")


def test_the_size_is_that_of_a_sample_with_the_same_noise():
    assert size(TRUE) == pytest.approx(200, rel=0.06)
    assert size(sampled(200, 3), n=200) == pytest.approx(100, rel=0.06)
    assert panel_size_from_frequencies(TRUE, sampled(600, 4), n=1e9, panel_size=500) == pytest.approx(500)


def test_minor_allele_frequencies_and_stray_labels_do_not_pass_for_drift():
    minor = np.minimum(TRUE, 1 - TRUE)
    stray = np.where(np.arange(5000) % 100 == 0, 1 - TRUE, TRUE)
    for gwas in (minor, np.where(np.arange(5000) % 2, minor, 1 - minor), stray):
        assert size(gwas) == pytest.approx(size(TRUE), rel=0.1)


def test_the_shift_from_sampling_cases_is_left_out():
    z = np.random.default_rng(5).normal(0, 8, 5000)
    shifted = TRUE + z * np.sqrt(TRUE * (1 - TRUE) / (2 * 10_000))
    assert size(shifted) < 0.6 * size(TRUE)
    assert size(shifted, z=z) == pytest.approx(size(TRUE), rel=0.03)


def test_frequencies_that_are_missing_or_copied_from_the_panel_say_nothing():
    assert np.isnan(size(np.full(5000, np.nan)))
    assert np.isnan(size(sampled(200, 2).round(3)))


def test_reweighting_brings_a_drifted_panel_closer_to_the_true_ld(calibration):
    before = after = 0
    for seed in (1, 2, 3):
        groups = calibration["simulate_region"](seed, **SMALL_REGION)
        varies = groups["far"].std(axis=0) > 0
        gwas, ld = groups["gwas"][:, varies], LD.from_genotypes(groups["far"][:, varies])
        R, everything = np.corrcoef(gwas.T), np.arange(len(ld))
        mended = reweight(ld, gwas.mean(axis=0) / 2, np.ones(len(ld)))
        before += np.sum((ld.among(everything) - R)[np.abs(R) > 0.3] ** 2)
        after += np.sum((mended.among(everything) - R)[np.abs(R) > 0.3] ** 2)
    assert after < 0.7 * before


def test_sets_are_seldom_false_on_simulated_loci(calibration):
    scenario, panels = calibration["Scenario"], ("matched", "far")
    scenarios = {
        "default": scenario(panels),
        "strong": scenario(panels, strongest=(60, 90), n=500_000),
        "exact": scenario(("far",), trusted=True),
        "null": scenario(("far",), causal=(0,)),
    }
    tallies = calibration["calibrate"](scenarios, regions=8, loci=5, seed=11, **SMALL_REGION)
    false = {key: tally["false"] / max(tally["sets"], 1) for key, tally in tallies.items()}
    assert false["exact", "far"] > 0.4
    assert max(false["default", panel] for panel in panels) <= 0.05
    assert max(false["strong", panel] for panel in panels) < 0.115  # The manual says up to 11% for this small panel.
    assert tallies["null", "far"]["sets"] <= 1
    assert tallies["default", "matched"]["found"] > 0.75 * tallies["default", "matched"]["planted"]
    assert tallies["default", "far"]["found"] > 0.55 * tallies["default", "far"]["planted"]


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--no-frequency"]])
def test_meets_the_bars_on_the_reference_loci(reference, options):
    process = subprocess.run([sys.executable, reference / "score_credible_sets.py", *options], capture_output=True)
    assert process.returncode == 0, process.stdout
