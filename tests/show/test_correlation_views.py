"""Each finding appears when its cause is planted, and not otherwise."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from regression_cases import edited, make_gwas, make_scores, make_traits

import ldlib
from ldlib.show.correlation import REGRESSION

SCORES = edited(make_scores(30_000), chrom=(1 + pl.int_range(30_000) // 15_000).cast(pl.String))
A, B = make_traits(SCORES, h2=0.3, intercept=0)
RNG = np.random.default_rng(3)
NULL = make_gwas(SCORES, RNG.standard_normal(len(SCORES)), name="null")
Z = pl.col("z")
ALWAYS = ("Ancestry not checked", "Some chromosomes", "Few variants")  # true of these small scores


def found(first=A, second=B, **options):
    fits = ldlib.genetic_correlations({"A": first, "B": second}, SCORES, **options)
    return {it.topic: it.text for it in fits.cautions() if it.topic not in ALWAYS}


def test_clean_traits_raise_no_caution_but_their_few_variants():
    assert found() == {}
    fits = ldlib.genetic_correlations({"A": A, "B": B}, SCORES)
    assert [it.topic for it in fits.cautions()] == list(ALWAYS)
    assert "from chromosomes 1, 2 is" in fits.summary()
    assert f"is {fits.pairs['A', 'B'].rg:.3f}" in fits.summary()


@pytest.mark.parametrize(
    ("topic", "second"),
    [
        ("An intercept below 1", edited(B, z=Z * 0.7)),
        ("Possible confounding", edited(B, z=Z + 1.5 * pl.Series(RNG.standard_normal(len(B))))),
        ("LD scores of another ancestry", edited(B, frequency=pl.Series(RNG.uniform(0, 1, len(B))))),
        ("Outside the possible range", edited(B, n=pl.col("n") / 4)),
        ("Part of the genome", B.keep(pl.col("chrom") == "1", otherwise="cut")),
        ("The same GWAS twice", A),
        ("Could not be used", edited(B, n=pl.lit(None, pl.Float64))),
    ],
)
def test_a_planted_fault_gives_its_finding_alone(topic, second):
    assert list(found(A, second)) == [topic]


def test_one_block_that_drives_the_result_is_named():
    strong = edited(B, z=pl.when(pl.col("pos").is_between(10_200_000, 12_000_000)).then(Z * 4).otherwise(Z))
    assert "B: without 1" in found(A, strong, method="ldsc")["One region drives the result"]


def test_no_signal_is_not_bad_input():
    assert "Too little signal" in found(A, NULL)
    assert "Could not be used" not in found(A, NULL)
    weak = make_traits(SCORES, h2=0.3, n=250, intercept=0, seed=2)[0]
    assert "B: z is" in found(A, weak)["Too little signal"]


def test_shared_samples_and_what_is_claimed_of_them():
    first, second = make_traits(SCORES, h2=0.3, intercept=0.4)
    assert list(found(first, second)) == ["Shared samples"]
    assert "The fixed intercept does not fit" in found(first, second, cross_intercepts={("A", "B"): 0})
    right, wrong = ([{"shared": count, "correlation": 0.5}] for count in (8000, 1000))
    assert found(first, second, overlaps=right) == {}
    assert "predicted 0.050" in found(first, second, overlaps=wrong)["Not the stated overlap"]
    with pytest.raises(ldlib.InputError, match="shared_cases"):
        found(first, second, overlaps=[{"shared_controls": 10}])


def test_both_scales_and_both_intercepts_are_shown_and_labelled():
    traits = {"A": replace(A, case_fraction=0.2), "B": B}
    fits = ldlib.genetic_correlations(traits, SCORES, prevalences={"A": 0.01}, intercepts={"A": 1, "B": 1})
    row = fits.describe("heritability")[0].rows.iloc[0]
    assert row["Scale"] == "observed (20% cases)"
    assert (row["Intercept"], "(" in row["Free intercept"]) == ("1.000", True)
    assert "rg, free intercepts" in fits.describe("correlation")[0].rows
    assert "at least" not in fits.summary()
    assert "too low if the GWAS is a meta-analysis" in fits.summary()
    assert "A lower bound" in [it.topic for it in fits.cautions()]


def test_the_heat_map_puts_correlated_traits_together():
    one, two = (make_traits(SCORES, h2=0.3, rg=0.9, intercept=0, seed=seed) for seed in (1, 2))
    fits = ldlib.genetic_correlations({"a1": one[0], "b1": two[0], "a2": one[1], "b2": two[1]}, SCORES)
    (ax, _) = fits.plot("correlation_map").axes
    assert "".join(label.get_text()[0] for label in ax.get_yticklabels()) in ("aabb", "bbaa")
    assert sum("*" in text.get_text() for text in ax.texts) == 4


def test_part_of_the_genome_leads_with_its_own_heritability_and_says_where_it_ends():
    fit = ldlib.heritability(A.keep(pl.col("pos") <= 15_000_000, otherwise="cut"), SCORES)
    assert fit.part.value == pytest.approx(0.2 * fit.h2)
    assert fit.summary().startswith("The 20.0% of the genome that trait 0 covers has a SNP heritability of 0.0")
    assert "to 15\u00a0Mb on chromosome 1" in fit.summary()
    assert "run only" not in ldlib.heritability(A, SCORES).summary()


def test_under_a_hundredth_of_the_genome_is_not_extrapolated():
    locus = A.keep(pl.col("pos") < 400_000, otherwise="cut")
    fit = ldlib.heritability(locus, SCORES)
    assert fit.table[["h2", "h2_se", "h2_low"]].isna().all(axis=None)
    assert "too little to extrapolate" in fit.summary()
    assert np.isfinite(ldlib.heritability(locus, SCORES, method="ldsc").h2)


def test_an_impossible_heritability_blames_n_and_leaves_the_correlation():
    fit = ldlib.genetic_correlation(A, edited(B, n=pl.col("n") / 100), SCORES)
    assert np.isnan(fit.second.h2)
    assert "N is too small" in fit.summary()
    assert fit.rg == pytest.approx(0.5, abs=0.05)


def test_a_low_intercept_gives_the_ratio_and_both_causes():
    fit = ldlib.heritability(edited(B, z=Z * 0.7), SCORES)
    assert fit.table["h2_over_intercept"][0] == pytest.approx(0.3, abs=0.04)
    assert "Divided by its low intercept" in fit.summary()
    assert all(cause in str(fit.cautions()) for cause in ("genomic control", "depend on frequency"))


def test_an_assumed_effect_allele_is_in_the_answer():
    assert "untested guess" in ldlib.genetic_correlation(A, replace(B, allele_assumed=True), SCORES).summary()
    assert "untested guess" not in ldlib.genetic_correlation(A, B, SCORES).summary()


def test_methods_describe_the_run():
    plain = ldlib.heritability(A, SCORES).methods()
    assert "vary linearly with sample size" in plain
    assert not any(word in plain for word in ("MHC", "liability", "fixed", "1 Mb", "cross-trait"))
    disease = edited(A, n_effective=pl.col("n"))
    other = ldlib.heritability(disease, SCORES, two_step=30, prevalence=0.02, exclude="1:1-9000", chi2_max=90).methods()
    assert all(words in other for words in ("two steps", "(effective N)", "2% for", "1:1-9000", "90 or more"))


@pytest.mark.parametrize("kind", REGRESSION.plots)
def test_every_figure_has_a_caption_and_can_be_drawn_in_given_axes(kind):
    fits = ldlib.genetic_correlations({"$A_{": replace(A, case_fraction=0.2), "B": B, "null": NULL}, SCORES)
    assert fits.plot(kind).get_label().endswith(".")
    figure = Figure()
    assert fits.plot(kind, ax=figure.subplots()) is figure
    figure.draw_without_rendering()


def test_a_count_of_studies_in_place_of_n_gives_no_heritability(reference):
    table = ldlib.read_sumstats("giant_bmi").table[["variant", "effect_allele", "other_allele", "z"]]
    fit = ldlib.heritability(ldlib.read_sumstats(table.assign(N=25)), ldlib.read_ld_scores("eur"))
    assert np.isnan(fit.h2)
    assert "Check that N counts people" in fit.summary()
