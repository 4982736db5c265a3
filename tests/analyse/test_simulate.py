"""What is simulated on real genotypes is what the regression recovers."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ldlib
from ldlib.analyse.simulate import Population, simulate_gwas, simulate_locus


@pytest.fixture(scope="module")
def panel():
    return ldlib.read_panel("eur378_chr22")


@pytest.fixture(scope="module")
def scores(panel):
    return ldlib.compute_ld_scores(panel, window_cm=1.0)


def test_the_population_keeps_near_ld_and_has_none_far_away(panel):
    part = replace(panel, frame=panel.frame[:250])
    population = Population(part, span=100)
    R = population.associations(population.carried(np.eye(250, dtype=np.float32)))
    assert np.diag(R) == pytest.approx(1, abs=1e-5)
    assert np.diag(R, 1) == pytest.approx(np.diag(np.corrcoef(part.genotypes().T), 1), abs=1e-3)
    assert not np.triu(R, 200).any()
    assert population.ld_scores() == pytest.approx((R**2).sum(axis=1), rel=1e-4)


def test_the_regression_recovers_what_was_simulated(panel, scores):
    pairs = np.eye(40)
    rg, noise = (np.kron(pairs, np.full((2, 2), value)) for value in (-0.5, 0.3))
    traits = simulate_gwas(panel, scores, n=[200_000] * 80, h2=0.01, rg=rg, cross_intercept=noise)
    fits = pd.DataFrame([ldlib.genetic_correlation(*traits[k : k + 2], scores).row() for k in range(0, 80, 2)])
    for name, truth in {"rg": -0.5, "intercept": 0.3, "first_h2": 0.01, "second_h2": 0.01}.items():
        assert fits[name].mean() == pytest.approx(truth, abs=3 * fits[name].sem())
        assert fits[name].sem() < abs(truth) / 10


def test_a_seed_fixes_the_draw_and_the_source_says_simulated(panel, scores):
    part = replace(panel, frame=panel.frame[:500])
    one, again, other = (simulate_gwas(part, scores, n=1e5, h2=0.1, names=["a"], seed=seed)[0] for seed in (1, 1, 2))
    assert one.frame.equals(again.frame)
    assert not one.frame.equals(other.frame)
    assert one.source == "a (simulated)"
    with pytest.raises(ldlib.InputError, match="3 traits could have"):
        simulate_gwas(part, scores, n=[1e5] * 3, h2=0.1, rg=-0.9)


def test_a_locus_follows_the_likelihood(panel):
    part = replace(panel, frame=panel.frame[1000:1020])
    R, causal = np.corrcoef(part.genotypes().T), part.frame["variant"][7]
    z = np.array([simulate_locus(part, {causal: -0.05}, n=10_000, seed=seed).frame["z"] for seed in range(300)])
    assert z.mean(axis=0) == pytest.approx(-5 * R[7], abs=0.25)
    assert np.cov(z.T) == pytest.approx(R, abs=0.3)
    with pytest.raises(ldlib.InputError, match="no variant rs0"):
        simulate_locus(part, {"rs0": 0.1}, n=100)


def test_default_intervals_cover_on_one_chromosome():
    """The short form of benchmarks/coverage.py: 25 studies of each of its 18 designs."""
    benchmark = runpy.run_path(Path(__file__).parents[2] / "benchmarks/coverage.py")
    genome = benchmark["Genome"](copies=1)
    pooled = pd.DataFrame([benchmark["run"](genome, design, 25) for design in benchmark["DESIGNS"]])
    for kind, designs in pooled.groupby("kind"):
        assert abs(designs["rg_bias"].mean()) < 0.02, kind
        assert (designs[["h2_1_bias", "h2_2_bias"]].mean().abs() < 0.05).all(), kind
    assert 0.92 < pooled.filter(like="cover").to_numpy().mean() < 0.97
