"""What reports ask of a regression."""

import numpy as np
import polars as pl
import pytest
from regression_cases import edited, make_gwas, make_scores, make_traits
from scipy import stats

from ldlib import genetic_correlation, heritability
from ldlib.analyse import evidence

SCORES = make_scores(15_000)
A, B = make_traits(SCORES, h2=0.2, missing=0)
MEDIAN_N = 0.85  # as a share of the n that make_traits is given


@pytest.mark.parametrize("pair", [False, True])
def test_binned_points_are_plain_means_and_scatter_about_the_line(pair):
    fit = genetic_correlation(A, B, SCORES) if pair else heritability(A, SCORES)
    points = evidence.regression_points(fit, bins=10)
    y = (A.frame["z"] * (B if pair else A).frame["z"]).to_numpy()
    groups = y[np.argsort(SCORES.frame["ld_score"].to_numpy())].reshape(10, -1)
    assert points["observed"].tolist() == pytest.approx(groups.mean(axis=1))
    assert np.mean(points["se"] / stats.sem(groups, axis=1)) == pytest.approx(1, abs=0.2)
    assert (abs(points["observed"] - points["fitted"]) < 4 * points["se"]).all()


def test_qq_points_of_null_z_lie_on_the_diagonal_and_survive_a_huge_one():
    z = stats.norm.isf((np.arange(15_000) + 0.5) / 30_000) * np.resize([1, -1], 15_000)
    z[0] = 60
    points = evidence.qq_points(heritability(make_gwas(SCORES, z), SCORES))
    assert points["observed"][1:].tolist() == pytest.approx(points["expected"][1:].tolist())
    assert points["observed"][0] == pytest.approx(783.6, abs=0.1)


def test_two_step_uses_the_results_own_variants():
    options = {"exclude": ["1:1-5000000"], "blocks": 50}
    beside = evidence.two_step(heritability(A, SCORES, **options))
    assert beside.h2 == heritability(A, SCORES, two_step=30, **options).h2 != heritability(A, SCORES, **options).h2


def test_a_block_that_drives_the_estimate_is_found():
    locus = pl.col("pos").is_between(10_100_000, 10_900_000) & (SCORES.frame["ld_score"] > 20)
    found = evidence.influential_block(heritability(edited(A, z=pl.when(locus).then(15).otherwise("z")), SCORES))
    assert found.drives
    assert str(found.regions[0]) == "1:10002500-12500000"
    assert found.without == pytest.approx(0.2, abs=0.03)


def test_blocks_seldom_drive_an_estimate_by_chance():
    fits = [heritability(gwas, SCORES, blocks=6) for gwas in make_traits(SCORES, 40, rg=0, intercept=0)]
    assert sum(evidence.influential_block(fit).drives for fit in fits) <= 2


def test_the_sample_size_needed_does_give_a_z_near_four():
    def fits(n):
        return [heritability(gwas, SCORES, blocks=100) for gwas in make_traits(SCORES, 30, n=n, rg=0, intercept=0)]

    small = fits(1800)
    assert np.median([fit.line.slope.z() for fit in small]) < 3
    needed = np.nanmedian([evidence.n_for_signal(fit) for fit in small])
    assert np.median([fit.line.slope.z() for fit in fits(needed / MEDIAN_N)]) == pytest.approx(4, abs=0.6)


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
    assert evidence.ancestry(heritability(edited(A, frequency=frequency), SCORES)).differs == differs
    assert evidence.ancestry(heritability(A, SCORES)) is None
