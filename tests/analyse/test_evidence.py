"""What reports ask of a regression."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from regression_cases import edited, make_gwas, make_scores, make_traits
from scipy import stats

from ldlib import genetic_correlation, heritability

SCORES = make_scores(15_000)
A, B = make_traits(SCORES, h2=0.2, missing=0)


@pytest.mark.parametrize("pair", [False, True])
def test_binned_points_are_plain_means_and_scatter_about_the_line(pair):
    fit = genetic_correlation(A, B, SCORES) if pair else heritability(A, SCORES)
    points = pd.DataFrame(fit.points)
    y = (A.frame["z"] * (B if pair else A).frame["z"]).to_numpy()
    groups = y[np.argsort(SCORES.frame["ld_score"].to_numpy())].reshape(20, -1)
    assert points["observed"].tolist() == pytest.approx(groups.mean(axis=1))
    assert np.mean(points["se"] / stats.sem(groups, axis=1)) == pytest.approx(1, abs=0.2)
    assert (abs(points["observed"] - points["fitted"]) < 4 * points["se"]).all()


def test_qq_points_of_null_z_lie_on_the_diagonal_and_survive_a_huge_one():
    z = stats.norm.isf((np.arange(15_000) + 0.5) / 30_000) * np.resize([1, -1], 15_000)
    z[0] = 60
    fit = heritability(make_gwas(SCORES, z), SCORES, method="ldsc")
    expected, observed = fit.plot("qq").axes[0].lines[1].get_data()
    assert observed[1:] == pytest.approx(expected[1:])
    assert observed[0] == pytest.approx(783.6, abs=0.1)
    assert fit.lambda_gc == pytest.approx(np.median(z**2) / 0.4549)


def test_a_result_keeps_its_evidence_and_none_of_the_data():
    fit = genetic_correlation(A, B, SCORES)
    assert len(stored := pickle.dumps(fit)) < 40_000
    assert pickle.loads(stored).summary() == fit.summary()
    assert pickle.loads(stored).first.plot("qq").axes


def test_two_step_uses_the_results_own_variants():
    options = {"exclude": ["1:1-5000000"], "blocks": 50}
    beside = heritability(A, SCORES, **options).two_step.slope
    assert beside.value == heritability(A, SCORES, two_step=30, **options).h2 != heritability(A, SCORES, **options).h2


def test_a_block_that_drives_the_estimate_is_found():
    locus = pl.col("pos").is_between(10_100_000, 10_900_000) & (SCORES.frame["ld_score"] > 20)
    found = heritability(edited(A, z=pl.when(locus).then(8.5).otherwise("z")), SCORES).influence
    assert str(found.regions[0]) == "1:10002500-12500000"
    assert found.without == pytest.approx(0.2, abs=0.03)


def test_blocks_seldom_drive_an_estimate_by_chance():
    fits = [heritability(gwas, SCORES, blocks=6) for gwas in make_traits(SCORES, 40, rg=0, intercept=0)]
    assert sum(fit.influence is not None for fit in fits) <= 2


def test_coverage_tells_thin_from_partial():
    thin = heritability(A.keep(pl.col("pos") % 10_000 == 0, otherwise=""), SCORES)
    partial = heritability(A.keep(pl.col("pos") <= 7_500_000, otherwise=""), SCORES)
    assert (thin.genome_covered, partial.genome_covered) == pytest.approx((1, 0.2))
    assert partial.table["extrapolated"][0]
    assert not heritability(A, SCORES).extrapolated


@pytest.mark.parametrize(("fst", "differs"), [(0.005, False), (0.1, True)])
def test_frequencies_show_another_ancestry(fst, differs):
    p, spread = SCORES.frame["maf"].to_numpy(), 1 / (2 * fst) - 1
    frequency = 1 - np.random.default_rng(0).beta(p * spread, (1 - p) * spread)
    assert heritability(edited(A, frequency=frequency), SCORES).ancestry.differs == differs
    assert heritability(A, SCORES).ancestry is None
