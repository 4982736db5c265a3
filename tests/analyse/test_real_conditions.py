"""The default regression where N varies and where loci are large. ldsc's method is shown to fail on the same data."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from regression_cases import edited, make_gwas, make_scores, make_traits

import ldlib
from ldlib import genetic_correlation, heritability
from ldlib.estimate.large_loci import explained

N, SIZE = 50_000, 60_000
LOCUS = slice(30_000, 30_200)
R = 0.95 ** np.abs(np.subtract.outer(np.arange(200), np.arange(200)))
SCORES = make_scores(SIZE)
SCORES = edited(SCORES, ld_score=SCORES.frame["ld_score"].clone().scatter(range(30_000, 30_200), (R**2).sum(axis=0)))
X = N * SCORES.frame["ld_score"].to_numpy() / SIZE


def with_locus(first, second, seed=0):
    """Two traits with h2 = 0.05 and rg = 0 from small effects, and these effects, by variant, at one locus."""
    rng = np.random.default_rng(seed)
    z = np.sqrt(1 + 0.05 * X) * rng.standard_normal((2, SIZE))
    for own, effects in zip(z, (first, second), strict=True):
        own[LOCUS] += sum(N**0.5 * effect * R[k] for k, effect in effects.items())
    return [make_gwas(SCORES, own, N, name=name) for own, name in zip(z, "ab", strict=True)]


def test_a_shared_cohort_that_lacks_variants_gives_no_correlation():
    rng, scores = np.random.default_rng(1), make_scores(600_000)
    has_cohort, (g1, g2, shared, e1, e2) = rng.random(600_000) < 0.5, rng.standard_normal((5, 600_000))
    share, signal = np.where(has_cohort, 1, 0.7), 0.2 * N * scores.frame["ld_score"].to_numpy() / scores.m
    z1 = np.sqrt(signal * share) * g1 + np.where(has_cohort, 0.3**0.5 * shared + 0.7**0.5 * e1, e1)
    z2 = np.sqrt(signal) * g2 + 0.8 * shared + 0.6 * e2
    pair = make_gwas(scores, z1, N * share), make_gwas(scores, z2, N)
    fit = genetic_correlation(*pair, scores)
    assert abs(fit.estimate.z()) < 2 < 3 < genetic_correlation(*pair, scores, method="ldsc").estimate.z()
    assert fit.line.drift == pytest.approx(0.8 * 0.3**0.5 / (1 - 0.7**0.5) * 0.92, rel=0.15)


def test_n_that_is_constant_or_differs_in_one_block_needs_no_drift():
    gwas = with_locus({}, {})[0]
    assert heritability(gwas, SCORES).line.drift == pytest.approx(0, abs=1e-6)
    few = heritability(edited(gwas, n=pl.when(pl.col("pos") < 10_000).then(0.7 * N).otherwise(N)), SCORES)
    assert few.h2_se == pytest.approx(heritability(gwas, SCORES).h2_se, rel=0.1)


def test_a_large_locus_is_listed_and_added():
    gwas = with_locus({100: 0.05**0.5}, {})[0]
    fit = heritability(gwas, SCORES)
    ((region, lead, _, adds, _),) = fit.large_loci.itertuples(index=False)
    assert (lead, adds) == ("rs30101", pytest.approx(0.05, rel=0.1))
    assert ldlib.Region.parse(region).start < 74_300_000
    assert fit.polygenic.h2 == pytest.approx(0.05, abs=0.003)
    assert fit.h2 == pytest.approx(fit.polygenic.h2 + adds)
    assert fit.h2_se > 0.3 * 0.045 > 3 * fit.polygenic.h2_se
    assert "Without 1 large locus" in fit.summary()
    assert heritability(gwas, SCORES, method="ldsc").large_loci.empty


def test_the_slow_twin_of_a_locus_is_theta_r_theta():
    ld, n, none = (R**2).sum(axis=0), np.full((2, 200), float(N)), np.zeros((2, 2, 200))
    theta = np.zeros((2, 200))
    theta[:, 100] = 0.2, -0.1
    assert explained(N**0.5 * theta @ R, n, none, ld, 1, [0, 1])[0] == pytest.approx(theta @ R @ theta.T)
    theta[0, [40, 170]] = 0.15, -0.1
    assert explained(N**0.5 * theta @ R, n, none, ld, 1, [0, 1])[0] == pytest.approx(theta @ R @ theta.T, rel=0.1)


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_a_shared_locus_in_either_order_and_either_sign(seed):
    first, second = with_locus({100: 0.2}, {100: -0.1}, seed)
    fit = genetic_correlation(first, second, SCORES)
    assert fit.rg == pytest.approx(-0.02 / (0.09 * 0.06) ** 0.5, abs=0.08)
    assert abs(fit.polygenic.estimate.z()) < 4
    turned = genetic_correlation(edited(second, z=-pl.col("z")), first, SCORES)
    assert (turned.rg, turned.rg_se, turned.second.h2) == pytest.approx((-fit.rg, fit.rg_se, fit.first.h2))


def test_one_traits_locus_adds_nothing_to_the_other():
    fit = genetic_correlation(*with_locus({100: 0.2}, {}), SCORES)
    assert fit.second.h2 == pytest.approx(fit.second.polygenic.h2, abs=5e-4)
    assert abs(fit.estimate.z()) < 3


def test_v_holds_the_errors_of_large_loci():
    fits = ldlib.genetic_correlations(dict(zip("ab", with_locus({100: 0.2}, {100: -0.1}), strict=True)), SCORES)
    assert fits.structure.V[0, 0] ** 0.5 == pytest.approx(fits.heritabilities["a"].h2_se, rel=0.02)
    assert fits.structure.correlation("a", "b").se == pytest.approx(fits.pairs["a", "b"].rg_se, rel=0.1)
    assert fits.large_loci[["first", "second"]].to_numpy().tolist() == [["a", "a"], ["b", "b"], ["a", "b"]]


def test_strong_polygenic_signal_is_not_a_large_locus():
    gwas = make_traits(SCORES, h2=0.5, n=100_000)[0]
    assert (gwas.frame["z"] ** 2 > 100).sum() > 100
    assert heritability(gwas, SCORES).large_loci.empty


def test_ldsc_keeps_the_stated_n_where_the_standard_errors_show_another():
    gwas = make_traits(SCORES, h2=0.1, n=N)[0]
    derived = replace(edited(gwas, n_from_se=pl.col("n"), n=pl.lit(2.0 * N)), kind_from_se="N")
    assert heritability(derived, SCORES).h2 == heritability(gwas, SCORES).h2
    assert heritability(derived, SCORES, method="ldsc").h2 < 0.05
    assert heritability(derived, SCORES).two_step.slope.value < 0.05
