from itertools import combinations

import numpy as np
import pytest
from finemap_cases import draw_genotypes, draw_z, load_case

from ldlib import LD, InputError, enumerate_configurations


@pytest.mark.parametrize("max_causal", [1, 2, 3])
def test_agrees_with_a_dense_normal_density_for_each_configuration(max_causal):
    rng = np.random.default_rng(1)
    genotypes = draw_genotypes(rng, variants=9, copying=0.7)
    z, R = draw_z(rng, genotypes, {1: 4, 6: -4}), np.corrcoef(genotypes.T)

    def log_density(covariance, mean=0):
        return -(np.linalg.slogdet(covariance)[1] + (z - mean) @ np.linalg.solve(covariance, z - mean)) / 2

    sets = [c for count in range(max_causal + 1) for c in combinations(range(9), count)]
    factors = {c: log_density(R + 30 * R[:, c] @ R[c, :]) - log_density(R) for c in sets}
    odds = {c: np.exp(factors[c]) / 9 ** len(c) for c in sets}
    ld = LD.from_genotypes(genotypes, in_sample=True)
    result = enumerate_configurations(z, ld, n=1e12, max_causal=max_causal, prior_variance=30, top=5)
    pips = [sum(odds[c] for c in sets if j in c) / sum(odds.values()) for j in range(9)]
    assert result.pip == pytest.approx(pips, abs=1e-5)
    assert result.table["indices"].tolist() == sorted(sets, key=odds.get, reverse=True)[:5]
    for best in result.best:
        c = list(best.indices)
        fitted = R[:, c] @ np.linalg.solve(R[np.ix_(c, c)], z[c])
        assert best.log_likelihood_ratio == pytest.approx(log_density(R, fitted) - log_density(R), abs=1e-4)
        assert best.log_bayes_factor == pytest.approx(factors[best.indices], abs=1e-4)
        assert best.log_posterior_odds == pytest.approx(np.log(odds[best.indices]), abs=1e-4)


def test_identical_variants_share_their_probability():
    result = enumerate_configurations([6, 6], LD.from_matrix(np.ones((2, 2)), in_sample=True), n=1e5)
    assert result.pip[0] == pytest.approx(result.pip[1])
    assert result.best[-2].log_likelihood_ratio == pytest.approx(result.best[0].log_likelihood_ratio)


def test_a_large_locus_keeps_a_signal_that_is_masked_in_its_own_z():
    rng = np.random.default_rng(2)
    genotypes = draw_genotypes(rng, 1000, 1500)
    r = np.corrcoef(genotypes[:, [700, 705]].T)[0, 1]
    z = draw_z(rng, genotypes, {700: 20, 705: -20 * r})
    result = enumerate_configurations(z, LD.from_genotypes(genotypes, in_sample=True), n=1e9)
    assert abs(z[705]) < 2
    assert len(result.candidates) == 200
    assert result.best[0].indices == (700, 705)


def test_an_outside_panel_does_not_turn_one_cluster_into_several_variants(reference):
    case = load_case(reference, "ldl_glgc_chr1_25Mb", in_sample=False)
    assert enumerate_configurations(case.z, case.ld, n=case.n).best[0].indices == (np.abs(case.z).argmax(),)


def test_more_than_three_are_refused():
    with pytest.raises(InputError, match="1, 2 or 3"):
        enumerate_configurations([1], LD.from_matrix([[1]], in_sample=True), n=100, max_causal=4)
