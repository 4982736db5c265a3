import json
import pickle
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from finemap_cases import CONVERGED, HARD, draw_genotypes, draw_z, load_case, members
from hypothesis import given
from hypothesis import strategies as st

from ldlib import LD, InputError, fine_map
from ldlib.estimate import fine_mapping, single_effects

RNG = np.random.default_rng(1)
POPULATION, PANEL = draw_genotypes(RNG, 3000), draw_genotypes(RNG)
Z, FREQUENCY = draw_z(RNG, POPULATION, {15: 12, 45: -8}), POPULATION.mean(axis=0) / 2
EXACT, OUTSIDE = LD.from_genotypes(POPULATION, in_sample=True), LD.from_genotypes(PANEL)


def plain_pips(z, R, effects, sweeps=20):
    """The sum of single effects with a dense R and a grid for each prior variance."""
    W = np.r_[0, np.geomspace(0.01, 1000, 2000)][:, None]
    alpha, b = np.zeros((2, effects, len(z)))
    for _ in range(sweeps):
        for effect in range(effects):
            r = z - R @ (b.sum(axis=0) - b[effect])
            factors = np.exp(r**2 * W / (1 + W) / 2) / np.sqrt(1 + W)
            best = factors.mean(axis=1).argmax()
            alpha[effect] = factors[best] / factors[best].sum() * (best > 0)
            b[effect] = alpha[effect] * r * W[best] / (1 + W[best])
    return 1 - (1 - alpha).prod(axis=0)


def test_agrees_with_the_plain_algorithm():
    z = draw_z(np.random.default_rng(2), POPULATION, {15: 5, 45: -4.5})
    fit = fine_map(z, EXACT, n=1e12, effects=2, refine=False)
    assert fit.pip == pytest.approx(plain_pips(z, np.corrcoef(POPULATION.T), 2), abs=2e-3)


@pytest.mark.parametrize(
    ("name", "answer", "effects"), [(c, "fit", 10) for c in CONVERGED] + [(c, "fit_L1", 1) for c in HARD]
)
def test_matches_susier(reference, name, answer, effects):
    case = load_case(reference, name, in_sample=True)
    expected = json.loads((case.answers / f"{answer}.json").read_text())
    fit = fine_map(case.z, case.ld, n=case.n, refine=False, effects=effects)
    assert fit.converged
    assert fit.pip == pytest.approx(expected["pip"], abs=1e-4)
    purities = {tuple(np.atleast_1d(each["index"])): each["min_abs_corr"] for each in expected["credible_sets"]}
    assert {tuple(each.indices): each.purity for each in fit.credible_sets} == pytest.approx(purities, abs=1e-5)


def test_refining_escapes_a_local_optimum(reference):
    case = load_case(reference, "local_optimum", in_sample=True)
    assert members(fine_map(case.z, case.ld, n=case.n)) == [[33], [86, 90]]


@pytest.mark.parametrize("name", HARD)
def test_one_cluster_is_never_several_signals(reference, name):
    case = load_case(reference, name, in_sample=False)
    fit = fine_map(case.z, case.ld, n=case.n)
    assert fit.converged
    assert len(fit.credible_sets) == 1 or (name == "mismatch_real" and not fit.credible_sets)  # it is not significant
    assert (fit.fallback is not None) == ("unharmonised" in name)
    assert fit.set_aside or fit.fallback


@pytest.mark.parametrize("name", HARD)
def test_wrong_ld_declared_in_sample_gives_the_single_effect(reference, name):
    case = load_case(reference, name, in_sample=True)
    fit = fine_map(case.z, case.ld, n=case.n)
    assert not fit.converged
    assert "did not converge" in fit.fallback
    assert fit.pip == pytest.approx(json.loads((case.answers / "fit_L1.json").read_text())["pip"], abs=2e-4)


def test_apoe_ranks_rs429358_first(reference):
    case = load_case(reference, "apoe_alzheimer", in_sample=False)
    assert case.table["id"][fine_map(case.z, case.ld, n=case.n).pip.argmax()] == "rs429358"


@pytest.mark.parametrize("ld", [EXACT, OUTSIDE, LD.from_matrix(np.corrcoef(PANEL.T), panel_size=300)])
def test_finds_planted_signals_and_describes_them(ld):
    fit = pickle.loads(pickle.dumps(fine_map(Z, ld, n=50_000, frequency=FREQUENCY)))
    assert [each.lead for each in fit.credible_sets] == [15, 45]
    assert fit.fitted_z[[15, 45]] == pytest.approx(Z[[15, 45]], abs=0.5)
    for number, each in enumerate(fit.credible_sets, 1):
        assert each.coverage == pytest.approx(fit.alpha[each.effect, each.indices].sum())
        assert fit.log_bayes_factors[each.effect].argmax() == each.lead
        assert fit.table.query(f"credible_set == {number}").index.tolist() == each.indices.tolist()


@given(st.integers(0, 1000), st.booleans())
def test_the_order_of_variants_and_the_allele_counted_do_not_matter(seed, in_sample):
    rng = np.random.default_rng(seed)
    order, swap = rng.permutation(60), rng.random(60) < 0.5
    genotypes = POPULATION[:1000] if in_sample else PANEL
    z = draw_z(rng, POPULATION[:1000], {15: 9, 40: 6})
    fit = fine_map(z, LD.from_genotypes(genotypes, in_sample=in_sample), n=50_000, frequency=FREQUENCY)
    ld = LD.from_genotypes(np.where(swap, 2 - genotypes, genotypes)[:, order], in_sample=in_sample)
    other = fine_map(
        np.where(swap, -z, z)[order], ld, n=50_000, frequency=np.where(swap, 1 - FREQUENCY, FREQUENCY)[order]
    )
    assert other.pip == pytest.approx(fit.pip[order], abs=1e-3)


def test_a_single_effect_does_not_depend_on_ld():
    fits = [fine_map(Z, ld, n=50_000, effects=1, frequency=FREQUENCY) for ld in (EXACT, OUTSIDE)]
    assert fits[0].pip == pytest.approx(fits[1].pip, abs=1e-4)


def test_unusable_and_flipped_variants_are_set_aside_in_place():
    z, panel = Z.copy(), PANEL.copy()
    z[2], z[17], panel[:, 5] = np.nan, -z[17], 0
    fit = fine_map(z, LD.from_genotypes(panel), n=50_000, frequency=FREQUENCY)
    assert list(fit.set_aside) == [2, 5, 17]
    assert "other sign" in fit.set_aside[17]
    assert not fit.pip[[2, 5, 17]].any()
    assert [each.lead for each in fit.credible_sets] == [15, 45]


@pytest.mark.parametrize("factor", [0.4, 2.5])
def test_a_z_that_its_copies_contradict_is_set_aside(factor):
    rng = np.random.default_rng(3)
    z = draw_z(rng, draw_genotypes(rng, 3000, copying=0.985), {30: 12})
    z[32] *= factor
    fit = fine_map(z, LD.from_genotypes(draw_genotypes(rng, copying=0.985)), n=50_000)
    assert list(fit.set_aside) == [32]
    assert [30 in each for each in members(fit)] == [True]


def test_residuals_reveal_noise_that_frequencies_cannot():
    z = draw_z(np.random.default_rng(4), draw_genotypes(np.random.default_rng(5), 60), {15: 40})
    fit = fine_map(z, OUTSIDE, n=500_000, frequency=FREQUENCY)
    assert fit.effective_panel_size == fit.panel_size_from_residuals < fit.panel_size_from_frequencies / 2
    assert members(fit) == [[15]]


def test_a_chromosome_wide_panel_size_replaces_the_local_one():
    fit = fine_map(Z, OUTSIDE, n=50_000, frequency=FREQUENCY, effective_panel_size=2)
    assert fit.effective_panel_size == 2
    assert len(fit.credible_sets) < 2


def test_an_unconverged_fit_is_not_the_answer(monkeypatch):
    monkeypatch.setattr(single_effects, "TOLERANCE", 0)
    fit = fine_map(Z, OUTSIDE, n=50_000)
    assert not fit.converged
    assert "single effect" in fit.fallback
    assert members(fit) == [[15]]


def test_a_locus_of_high_rank_is_checked_around_its_peak(monkeypatch):
    monkeypatch.setattr(fine_mapping, "MOST_CHECKED", 20)
    fit = fine_map(Z, OUTSIDE, n=50_000)
    assert np.flatnonzero(~np.isnan(fit.diagnostics.expected_z)).tolist() == list(range(5, 25))
    assert "20 variants around the strongest" in fit.notes[0]
    assert [each.lead for each in fit.credible_sets] == [15, 45]


def test_prior_weights_coverage_and_purity():
    twins = LD.from_matrix([[1, 1, 0.6], [1, 1, 0.6], [0.6, 0.6, 1]], in_sample=True)
    options = {"z": [6, 6, 5.8], "ld": twins, "n": 1e6, "effects": 1, "refine": False}
    assert fine_map(**options, prior_weights=[3, 1, 0]).pip == pytest.approx([0.75, 0.25, 0])
    assert members(fine_map(**options)) == [[0, 1, 2]]
    assert members(fine_map(**options, coverage=0.8)) == [[0, 1]]
    assert members(fine_map(**options, purity=0.7)) == []


@pytest.mark.parametrize("in_sample", [True, False])
@pytest.mark.parametrize(("z", "sets"), [([8], [[0]]), ([0], []), ([0, 0, 0], []), ([300, 0, 1], [[0]])])
def test_tiny_loci(z, sets, in_sample):
    ld = LD.from_matrix(np.eye(len(z)), in_sample=in_sample, panel_size=None if in_sample else 500)
    assert members(fine_map(z, ld, n=1e6)) == sets


def test_coverage_and_purity_change_the_sets_but_not_the_fit():
    fit, loose = fine_map(Z, OUTSIDE, n=50_000), fine_map(Z, OUTSIDE, n=50_000, coverage=0.999, purity=0)
    assert loose.pip == pytest.approx(fit.pip)
    assert min(each.coverage for each in loose.credible_sets) >= 0.999


def test_sets_never_overlap():
    for seed in range(8):
        z = draw_z(np.random.default_rng(seed), POPULATION, {15: 5, 16: 4, 18: -4})
        for ld in (EXACT, OUTSIDE):
            assert not any(set(a) & set(b) for a, b in combinations(members(fine_map(z, ld, n=50_000)), 2))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"z": Z[1:]}, "the LD has 60 variants"),
        ({"z": np.full(60, np.nan)}, "No variant"),
        ({"z": np.r_[np.inf, Z[1:]]}, "infinite at index 0"),
        ({"n": None}, "sample size"),
        ({"n": 0}, "sample size"),
        ({"frequency": FREQUENCY * 100}, "from 0 to 1"),
        ({"frequency": FREQUENCY[1:]}, "frequency has shape"),
        ({"prior_weights": np.zeros(60)}, "prior_weights"),
        ({"effects": 0}, "effects"),
        ({"coverage": 95}, "coverage"),
        ({"purity": -1}, "purity"),
        ({"effective_panel_size": 0}, "effective_panel_size"),
        ({"ld": np.eye(60)}, "LD.from_matrix"),
    ],
)
def test_bad_input_is_refused_with_the_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        fine_map(**{"z": Z, "ld": OUTSIDE, "n": 50_000} | options)


def test_fine_mapping_loads_nothing_slow():
    fit = "ldlib.fine_map([6, 1], ldlib.LD.from_genotypes([[0, 1], [1, 0], [2, 2]]), n=99)"
    code = f"import sys, ldlib; {fit}; print(*sys.modules)"
    assert not {"pandas", "polars", "scipy"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )
