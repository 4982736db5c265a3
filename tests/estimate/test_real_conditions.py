"""Fine-mapping where N varies, a background is present, or the cause lacks a z or LD."""

import subprocess
import sys

import numpy as np
import pytest
from finemap_cases import draw_genotypes, draw_z, members

import ldlib
from ldlib import LD, enumerate_configurations, fine_map
from ldlib.estimate.information import UNSEEN, Information

RNG = np.random.default_rng(1)
POPULATION, PANEL = draw_genotypes(RNG, 3000, copying=0.95), draw_genotypes(RNG, 400, copying=0.95)
EXACT, OUTSIDE = LD.from_genotypes(POPULATION, in_sample=True), LD.from_genotypes(PANEL)
Z = draw_z(RNG, POPULATION, {15: 20, 50: -12})


def meta_analysis(rng, effects):
    """Twenty equal cohorts, each of which lacks a fifth of the variants."""
    cohorts = np.array([draw_z(rng, POPULATION, {j: b / 20**0.5 for j, b in effects.items()}) for _ in range(20)])
    has = rng.random(cohorts.shape) > 0.2
    return (cohorts * has).sum(axis=0) / np.sqrt(has.sum(axis=0)), 10_000 * has.sum(axis=0)


def test_completing_agrees_with_dense_matrices():
    D, S = np.random.default_rng(2).random(60), np.corrcoef(POPULATION.T) + UNSEEN * np.eye(60)
    K, information = S @ np.linalg.inv(S + np.diag(D)), Information.of(EXACT, Z, D)
    assert information.completed(Z) == pytest.approx(K @ Z, abs=1e-3)
    assert information.diagonal == pytest.approx(np.diag(K @ S), abs=2 * UNSEEN)


@pytest.mark.parametrize("ld", [EXACT, OUTSIDE])
def test_a_cause_is_found_though_its_neighbours_have_more_people(ld):
    studies = [meta_analysis(np.random.default_rng(seed), {15: 20}) for seed in range(20)]
    sets = [each for z, n in studies for each in members(fine_map(z, ld, n=n))]
    assert len(sets) >= 20
    assert np.mean([15 not in each for each in sets]) <= 0.05
    assert np.mean([np.abs(z).argmax() != 15 for z, _ in studies]) > 0.2


@pytest.mark.parametrize("ld", [None, OUTSIDE])
def test_one_cause_is_not_called_two_when_n_varies(ld):
    rng = np.random.default_rng(3)

    def posterior(*causes):
        studies = (meta_analysis(rng, {j: 15}) for j in causes)
        factors = (ldlib.approximate_log_bayes_factors(z, n**-0.5, n=n, ld=ld) for z, n in studies)
        return ldlib.colocalise_signals(*factors).posterior

    assert np.mean([posterior(15, 15)[3] >= 0.8 for _ in range(34)]) <= 0.03
    assert posterior(15, 30)[3] > 0.99


def test_a_cause_that_the_panel_lacks_leads_its_set():
    fit = fine_map(Z, ld := LD.from_genotypes(PANEL * (np.arange(60) != 15)), n=1e5)
    assert [each.lead for each in fit.credible_sets] == [15, 50]
    assert [each.topic for each in fit.cautions()] == ["A likely cause has no LD"]
    assert enumerate_configurations(Z, ld, n=1e5, fit=fit).best[0].indices == (15, 50)


def test_a_cause_with_no_z_gives_one_set_of_its_markers():
    fit = fine_map(np.where(np.arange(60) == 15, np.nan, Z), EXACT, n=1e5)
    assert [each.stands_for for each in fit.credible_sets] == [15, None]
    assert members(fit)[0] == [14, 16]


def test_a_significant_locus_gets_a_set_beside_a_stronger_margin():
    z, ld = [6, 6, 0, 0, 20], LD.from_matrix(np.eye(5), in_sample=True)
    fit = fine_map(z, ld, n=1e5, effects=2, inside=[1, 1, 1, 1, 0])
    assert [(each.indices.tolist(), each.purity) for each in fit.credible_sets] == [([0, 1], 0)]


def test_competing_explanations_keep_to_the_prior_weights():
    fit = fine_map(Z, OUTSIDE, n=1e5, prior_weights=np.arange(60) != 15)
    found = enumerate_configurations(Z, OUTSIDE, n=1e5, fit=fit)
    assert found.pip[15] == 0
    assert found.pip[fit.credible_sets[0].lead] > 0.3


@pytest.mark.parametrize("missing", [0.05, 0.1, 0.3])
def test_missing_calls_do_not_shrink_r(missing):
    ld = LD.from_genotypes(np.where(np.random.default_rng(4).random(POPULATION.shape) < missing, np.nan, POPULATION))
    R, pairs = np.corrcoef(POPULATION.T), np.triu_indices(60, 1)
    assert ld.among(range(60))[pairs] @ R[pairs] == pytest.approx(R[pairs] @ R[pairs], rel=0.03)
    assert ld.times(np.eye(60)[7])[7] == pytest.approx(1, abs=1e-4)


@pytest.mark.slow
def test_meets_the_bars_under_real_conditions(reference):
    process = subprocess.run([sys.executable, reference / "score_real_conditions.py"], capture_output=True, text=True)
    assert process.returncode == 0, process.stdout
