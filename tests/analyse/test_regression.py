"""Heritability and genetic correlation: the slow twin, changes that should not matter, and each option."""

import pickle
import time
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from regression_cases import edited, make_gwas, make_scores, make_traits, slow_correlation
from scipy import stats

import ldlib
from ldlib import Executor, InputError, genetic_correlation, genetic_correlations, heritability
from ldlib.analyse import correlations
from ldlib.analyse.correlations import q_values
from ldlib.analyse.traits import place
from ldlib.estimate.block_sums import block_sums
from ldlib.estimate.jackknife import Estimate, totals
from ldlib.estimate.liability import liability_factor

SCORES = make_scores()
A, B, C = make_traits(SCORES, 3)
seeds = st.integers(0, 10_000)


def numbers(pair):
    return pair.rg, pair.rg_se, pair.intercept, pair.first.h2, pair.second.h2


def assert_matches(fit, slow, tolerance=1e-9):
    assert {name: fit.row()[name] for name in slow} == pytest.approx(slow, rel=tolerance)


@given(seeds, st.integers(2, 30), st.sampled_from(["ldsc", "default"]))
def test_matches_a_refit_for_each_block(seed, blocks, method):
    pair = make_traits(SCORES, seed=seed)
    assert_matches(
        genetic_correlation(*pair, SCORES, blocks=blocks, method=method),
        slow_correlation(*pair, SCORES, blocks, method=method),
    )


def test_single_precision_on_a_large_genome_keeps_six_digits():
    scores = make_scores(300_000)
    pair = make_traits(scores, h2=0.5, n=100_000)
    for method in ("ldsc", "default"):
        fit = genetic_correlation(*pair, scores, blocks=10, method=method)
        assert_matches(fit, slow_correlation(*pair, scores, 10, method=method), 2e-6)


@given(st.lists(st.integers(1, 60_000), min_size=1, max_size=8, unique=True))
def test_block_sums_are_each_blocks_matrix_products(ends):
    edges = np.array([0, *sorted(ends)])
    *X, y, weight = np.random.default_rng(0).random((5, edges[-1]))
    sums = block_sums(lambda rows: ([x[rows] for x in X], y[rows], weight[rows]), [edges])[0]
    plain = [(X * weight)[:, a:b] @ np.array([*X, y])[:, a:b].T for a, b in pairwise(edges)]
    assert sums == pytest.approx(np.array(plain), abs=1e-9)


def test_jackknife_of_a_mean_is_its_usual_t_test():
    values = np.random.default_rng(0).normal(0.5, 1, 12)
    mean, usual = Estimate.of(totals(values) / totals(np.ones(12))), stats.ttest_1samp(values, 0)
    assert (mean.se, mean.p()) == pytest.approx((stats.sem(values), usual.pvalue))
    assert mean.interval() == pytest.approx(tuple(usual.confidence_interval()))


@given(seeds)
def test_shuffling_rows_and_swapping_alleles_changes_nothing(seed):
    swap = pl.Series(np.random.default_rng(seed).random(len(B)) < 0.5)
    other = edited(
        B,
        effect_allele=pl.when(swap).then("other_allele").otherwise("effect_allele"),
        other_allele=pl.when(swap).then("effect_allele").otherwise("other_allele"),
        z=pl.when(swap).then(-pl.col("z")).otherwise("z"),
    )
    other = replace(other, frame=other.frame.sample(fraction=1, shuffle=True, seed=seed))
    assert numbers(genetic_correlation(A, other, SCORES)) == pytest.approx(numbers(genetic_correlation(A, B, SCORES)))


@given(seeds)
def test_swapping_traits_or_turning_one_over(seed):
    first, second = make_traits(SCORES, seed=seed)
    rg, se, intercept, one, two = numbers(genetic_correlation(first, second, SCORES))
    assert numbers(genetic_correlation(second, first, SCORES)) == pytest.approx((rg, se, intercept, two, one))
    turned = edited(second, z=-pl.col("z"))
    assert numbers(genetic_correlation(first, turned, SCORES)) == pytest.approx((-rg, se, -intercept, one, two))


def test_a_wrong_n_changes_heritability_but_not_rg():
    right, wrong = genetic_correlation(A, B, SCORES), genetic_correlation(A, edited(B, n=2 * pl.col("n")), SCORES)
    assert (wrong.rg, 2 * wrong.second.h2) == pytest.approx((right.rg, right.second.h2))


def test_a_trait_has_one_heritability_on_the_same_variants():
    pair = make_traits(SCORES, missing=0)
    alone, paired = heritability(pair[1], SCORES), genetic_correlation(*pair, SCORES).second
    assert (alone.h2, alone.h2_se, alone.lambda_gc) == (paired.h2, paired.h2_se, paired.lambda_gc)


@pytest.mark.parametrize(("size", "ld", "blocks"), [(500, 1, 5), (15_500, 1, 15), (15_500, 4, 6), (250_000, 1, 200)])
def test_default_blocks_are_fewer_on_less_of_the_genome_and_with_more_ld(size, ld, blocks):
    scores = edited(make_scores(size), ld_score=pl.col("ld_score") * ld)
    assert heritability(make_traits(scores, missing=0)[0], scores).blocks == blocks


def test_fixed_intercepts_keep_the_free_fit_beside_them():
    fit = genetic_correlation(A, B, SCORES, blocks=10, intercepts=(1, None), cross_intercept=0.1)
    assert_matches(fit, slow_correlation(A, B, SCORES, 10, fixed=(1, None, 0.1)))
    assert numbers(fit.free) == numbers(genetic_correlation(A, B, SCORES, blocks=10))
    assert np.isnan(fit.intercept_se)
    assert fit.table["free_intercept"][0] == fit.free.intercept
    assert heritability(A, SCORES, intercept=1).free.intercept == heritability(A, SCORES).intercept


def test_separate_weights_are_matched_by_id():
    weights = make_scores(seed=1)
    backwards = replace(weights, frame=weights.frame.reverse())
    fit = genetic_correlation(A, B, SCORES, blocks=10, weights=backwards)
    assert_matches(fit, slow_correlation(A, B, SCORES, 10, weights=weights))
    fewer = heritability(make_traits(SCORES, missing=0)[0], SCORES, weights=replace(weights, frame=weights.frame[100:]))
    assert (fewer.steps[-1].removed, fewer.variants) == (100, 2900)


@pytest.mark.parametrize(
    ("option", "kept"),
    [({"chi2_max": 9}, pl.col("z") ** 2 < 9), ({"exclude": ["chr1:1-1,000,000"]}, pl.col("pos") > 1_000_000)],
)
def test_a_filter_equals_removing_the_variants(option, kept):
    fit = genetic_correlation(A, B, SCORES, **option)
    by_hand = genetic_correlation(A.keep(kept, otherwise=""), B.keep(kept, otherwise=""), SCORES)
    assert numbers(fit) == numbers(by_hand)
    assert fit.steps[-1].removed == genetic_correlation(A, B, SCORES).variants - fit.variants > 0


def test_the_mhc_is_left_out_unless_kept_or_the_species_is_not_human():
    scores = make_scores(chrom="6", step=20_000)
    gwas = make_traits(scores, missing=0)[0]
    spiked = edited(gwas, z=pl.when(pl.col("pos").is_between(28e6, 33.5e6)).then(30 * pl.col("z")).otherwise("z"))
    assert heritability(spiked, scores).h2 == heritability(gwas, scores).h2
    assert "MHC" in heritability(gwas, scores).steps[-1].reason
    assert heritability(gwas, scores, keep_mhc=True).variants == 3000
    chrom = pl.when(pl.col("pos") > 50e6).then(pl.lit("29")).otherwise("chrom")
    assert heritability(edited(gwas, chrom=chrom), edited(scores, chrom=chrom)).variants == 3000


def test_many_traits_equal_each_pair_alone():
    traits = {"a": A, "b": place(B, SCORES), "c": C}
    fits = genetic_correlations(traits, SCORES, executor=Executor())
    assert list(fits.pairs) == [("a", "b"), ("a", "c"), ("b", "c")]
    for (a, b), fit in fits.pairs.items():
        assert numbers(fit) == numbers(genetic_correlation(traits[a], traits[b], SCORES))
    assert fits.heritabilities["c"].h2 == heritability(C, SCORES).h2
    assert list(genetic_correlations(traits, SCORES, against="b").pairs) == [("b", "a"), ("b", "c")]
    assert pickle.loads(pickle.dumps(fits)).table.equals(fits.table)


@pytest.mark.slow
def test_a_cluster_gives_the_local_results(tmp_path):
    from distributed import LocalCluster

    traits = {"a": A, "b": B, "c": C}
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        fits = genetic_correlations(traits, SCORES, executor=Executor(scheduler=cluster, resume=tmp_path))
    assert fits.table.equals(genetic_correlations(traits, SCORES).table)
    assert fits.pairs["a", "b"].points["se"].tolist() == genetic_correlation(A, B, SCORES).points["se"].tolist()


def test_an_interrupted_run_resumes(tmp_path, monkeypatch):
    fit_pair, fitted = correlations.fit_pair, []

    def interrupted_once(names, *rest, **options):
        fitted.append(names)
        if names == ("b", "c") and fitted.count(names) == 1:
            give_up = time.monotonic() + 10
            while sum(path.is_file() for path in tmp_path.rglob("*")) < 2 and time.monotonic() < give_up:
                time.sleep(0.01)
            raise KeyboardInterrupt
        return fit_pair(names, *rest, **options)

    monkeypatch.setattr(correlations, "fit_pair", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        genetic_correlations({"a": A, "b": B, "c": C}, SCORES, executor=Executor(resume=tmp_path))
    fits = genetic_correlations({"a": A, "b": B, "c": C}, SCORES, executor=Executor(resume=tmp_path))
    assert fitted[3:] == [("b", "c")]
    assert numbers(fits.pairs["a", "b"]) == numbers(genetic_correlation(A, B, SCORES))


def test_many_traits_take_fixed_intercepts_by_name():
    fits = genetic_correlations({"a": A, "b": B, "c": C}, SCORES, intercepts={"a": 1}, cross_intercepts={("b", "a"): 0})
    alone = genetic_correlation(A, B, SCORES, intercepts=(1, None), cross_intercept=0)
    assert numbers(fits.pairs["a", "b"]) == numbers(alone)
    assert fits.pairs["b", "c"].free is None


def test_one_trait_gives_a_heritability_and_an_empty_table():
    fits = genetic_correlations({"a": A}, SCORES)
    assert fits.table.empty
    assert {"first", "rg", "q"} <= set(fits.table)
    assert fits.heritability_table["h2"][0] == heritability(A, SCORES).h2


def test_pairs_that_fail_say_why_and_lose_no_other():
    noise = np.random.default_rng(0).standard_normal(len(SCORES))
    traits = {
        "a": A,
        "b": B,
        "falling": make_gwas(SCORES, noise / SCORES.frame["ld_score"].to_numpy() ** 0.1),
        "zeros": make_gwas(SCORES, 0 * noise),
        "left": A.keep(pl.col("pos") < 3e6, otherwise=""),
        "right": B.keep(pl.col("pos") > 3e6, otherwise=""),
        "no n": make_gwas(SCORES, noise, None),
        "no alleles": edited(B, effect_allele=pl.lit(None, pl.String), other_allele=pl.lit(None, pl.String)),
    }
    fits = genetic_correlations(traits, SCORES)
    assert numbers(fits.pairs["a", "b"]) == numbers(genetic_correlation(A, B, SCORES))
    no_signal = fits.pairs["a", "falling"]
    assert no_signal.second.h2 < 0
    assert "Too little signal" in no_signal.reason
    assert not no_signal.bad_input
    for pair in [("left", "right"), ("a", "no n"), ("a", "no alleles")]:
        assert fits.pairs[pair].bad_input
    assert fits.heritabilities["no alleles"].h2 == heritability(B, SCORES).h2
    assert (fits.table["rg_se"].isna() == (fits.table["reason"] != "")).all()
    assert (fits.table["q"].isna() == fits.table["p"].isna()).all()


@given(seeds)
def test_a_study_of_400_people_gives_an_estimate_or_a_lack_of_signal(seed):
    fit = genetic_correlation(A, make_traits(SCORES, n=400, h2=0.005, seed=seed)[0], SCORES)
    assert np.isfinite(fit.rg_se) or fit.reason.startswith("Too little signal")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_trait_with_itself(sign):
    fit = genetic_correlation(A, edited(A, z=sign * pl.col("z")), SCORES)
    assert (fit.rg, fit.rg_se, fit.identical, fit.reason) == (sign, 0, True, "")
    assert fit.intercept == sign * fit.first.intercept


def test_constant_ld_scores_give_a_reason():
    fit = heritability(make_gwas(SCORES, np.linspace(-3, 3, 3000)), edited(SCORES, ld_score=pl.lit(7.0)))
    assert np.isnan(fit.h2)
    assert "hardly vary" in fit.reason


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_q_values_are_benjamini_hochberg(p):
    assert q_values([np.nan, *p])[1:] == pytest.approx(stats.false_discovery_control(p))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"blocks": 1}, "jackknife"),
        ({"method": "LDSC"}, "Did you mean 'ldsc'"),
        ({"intercept": 0}, "cannot be fixed at 0"),
        ({"intercept": 1, "two_step": 30}, "Leave one out"),
        ({"two_step": True}, "usually 30"),
        ({"exclude": "1:1-900000000"}, "excluded region"),
        ({"exclude": ["MHC"]}, "not a region"),
        ({"prevalence": 0.01}, "no share of cases"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        heritability(A, SCORES, **options)


def test_an_unknown_name_is_refused_with_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'height'"):
        genetic_correlations({"height": A, "weight gain": B}, SCORES, against="Height")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: heritability("height", "eur"), "read_ld_scores"),
        (lambda: heritability("height", SCORES), "read_sumstats"),
        (lambda: genetic_correlation(A, "height", SCORES), "read_sumstats"),
        (lambda: genetic_correlations({"a": A, "b": "height"}, SCORES), "read_traits"),
        (lambda: genetic_correlations([A, B], SCORES), "read_traits"),
        (lambda: heritability(A, SCORES, weights="eur"), "read_ld_scores"),
        (lambda: heritability(A, SCORES, keep_mhc="false"), "True or False"),
        (lambda: ldlib.read_traits("height", "eur"), "read_ld_scores"),
    ],
)
def test_a_name_in_place_of_what_a_reader_gives_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_misspelt_option_is_refused():
    for function, data in [(heritability, [A]), (genetic_correlation, [A, B]), (genetic_correlations, [{"a": A}])]:
        with pytest.raises(TypeError, match=f"{function.__name__}.*chisq_max"):
            function(*data, SCORES, chisq_max=80)


def test_a_trait_placed_on_other_scores_of_the_same_length_is_refused():
    with pytest.raises(InputError, match="placed on other LD scores"):
        heritability(place(A, SCORES), replace(SCORES, frame=SCORES.frame.reverse()))


def test_an_effective_n_alone_does_not_make_a_trait_binary():
    gwas = edited(A, n_effective=pl.col("n"))
    assert heritability(gwas, SCORES).scale.name == "observed"
    assert heritability(gwas, SCORES, prevalence=0.01).scale.name == "observed (50% cases)"


def test_read_traits_keeps_names_prevalences_and_how_each_was_read(tmp_path):
    ldlib.write_sumstats(A, tmp_path / "a.sumstats.gz")
    trait = {"path": tmp_path / "a.sumstats.gz", "name": "Disease", "cases": 2000, "controls": 8000, "prevalence": 0.1}
    fit = genetic_correlations(ldlib.read_traits([trait], SCORES, min_maf=0.02), SCORES).heritabilities["Disease"]
    assert fit.liability().value == pytest.approx(fit.h2 * liability_factor(0.1, 0.2))
    assert "a.sumstats.gz" in str(fit.describe("inputs"))
    assert "frequency above 0.02" in fit.methods()
    assert "10% for Disease" in fit.methods()
