"""LD scores against their definition, and against ldsc."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from panel_files import in_memory, simulate_genotypes, variant_table

import ldlib
from ldlib.analyse import ld_scores
from ldlib.estimate import windows


def by_definition(counts, along, window, annotation=1):
    """Each correlation is over the people who are called at both variants."""
    X = np.nan_to_num((counts - np.nanmean(counts, axis=0, dtype=float)) / np.nanstd(counts, axis=0, dtype=float))
    called = np.isfinite(counts).astype(float)
    both = called.T @ called
    r2, chance = (X.T @ X / both) ** 2, len(X) / (len(X) - 1) / both
    unbiased = (r2 - chance) / (1 - chance) * annotation
    return np.array([unbiased[j, np.abs(along - along[j]) <= window].sum() for j in range(len(along))])


def varying(counts):
    return counts[:, np.nanmin(counts, axis=0) < np.nanmax(counts, axis=0)]


@pytest.mark.parametrize(("kinship", "held"), [(False, 2**26), (True, 2**26), (True, 100)])
@given(seed=st.integers(0, 999), window=st.sampled_from([1, 4, 30, 500]), missing=st.sampled_from([0, 0.1]))
def test_both_methods_match_the_definition_across_tiles_and_tasks(kinship, held, seed, window, missing):
    counts = varying(simulate_genotypes(21, 120, seed=seed, missing=missing))
    cm = np.random.default_rng(seed).choice([0, 0, 1, 1, 2, 25], counts.shape[1]).cumsum().astype(float)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "TILE", 4)
        patch.setattr(ld_scores, "TILE", 4)
        patch.setattr(ld_scores, "TASK", 6 * 4)
        patch.setattr(windows, "SLAB_NUMBERS", 3 * 4 * 21)
        patch.setattr(windows, "HELD_NUMBERS", held)
        patch.setattr(ld_scores, "_kinship_is_cheaper", lambda *_: kinship)
        scores = ldlib.compute_ld_scores(in_memory(counts, variant_table(len(cm), cm=cm)), window_cm=window)
    np.testing.assert_allclose(scores.table.ld_score, by_definition(counts, cm, window), atol=1e-4)


@pytest.mark.parametrize("pattern", ["at random", "in some people", "in some variants"])
@pytest.mark.parametrize("share", [0.05, 0.1])
def test_missing_calls_leave_the_scores_as_they_were(pattern, share):
    panel, rng = ldlib.read_panel("eur378_chr22", region="22:30000000-37000000"), np.random.default_rng(1)
    counts, frame = panel.genotypes(), panel.frame.with_columns(row=np.arange(len(panel)))
    rates = {
        "at random": share,
        "in some people": 9 * share * (np.arange(378)[:, None] % 9 == 0),
        "in some variants": 4 * share * (rng.random(len(panel)) < 1 / 4),
    }
    holed = np.where(rng.random(counts.shape) < rates[pattern], np.float32("nan"), counts)
    whole, corrected = (ldlib.compute_ld_scores(in_memory(it, frame)) for it in (counts, holed))
    assert corrected.table.ld_score.mean() == pytest.approx(whole.table.ld_score.mean(), rel=0.015)
    assert "of calls were missing" in corrected.methods()
    assert "missing" not in whole.methods()


@pytest.mark.parametrize("window", [{"window_cm": 0.7}, {"window_kb": 7}, {"window_variants": 7}])
def test_each_unit_includes_both_ends_and_stops_at_a_chromosome(window):
    counts = varying(simulate_genotypes(80, 70))[:, :60]
    frame = pl.concat([variant_table(30, chrom="scaffold_9"), variant_table(30, chrom="31")])
    scores = ldlib.compute_ld_scores(in_memory(counts, frame.with_columns(row=np.arange(60))), **window)
    expected = [by_definition(half, np.arange(30), 7) for half in (counts[:, 30:], counts[:, :30])]
    np.testing.assert_allclose(scores.table.ld_score, np.concatenate(expected), atol=1e-5)


@given(seed=st.integers(0, 999))
def test_row_order_and_counted_allele_do_not_matter(seed):
    rng, counts, frame = np.random.default_rng(seed), simulate_genotypes(40, 50), variant_table(50)
    changed = in_memory(np.where(rng.random(50) < 0.5, 2 - counts, counts), frame[rng.permutation(50)])
    first, second = ldlib.compute_ld_scores(in_memory(counts, frame)), ldlib.compute_ld_scores(changed)
    assert first.frame["variant"].equals(second.frame["variant"])
    np.testing.assert_allclose(first.table[["ld_score", "maf"]], second.table[["ld_score", "maf"]], atol=1e-5)


def test_a_frequency_filter_changes_the_sums_and_a_list_does_not():
    counts = simulate_genotypes(100, 60)
    counts[:, :3] = [0, 1, np.nan]
    maf = np.minimum(counts.sum(axis=0), 200 - counts.sum(axis=0)).astype(float) / 200
    used = (maf > 0.2) & (np.arange(60) > 2)
    panel = in_memory(counts, variant_table(60))
    scores = ldlib.compute_ld_scores(panel, window_variants=5, min_maf=0.2)
    np.testing.assert_allclose(
        scores.table.ld_score, by_definition(counts[:, used], np.arange(used.sum()), 5), atol=1e-5
    )
    assert {step.reason: step.removed for step in scores.steps}["does not vary in the panel"] == 3
    listed = ldlib.compute_ld_scores(panel, window_variants=5, min_maf=0.2, keep=scores.table.variant[::3])
    assert listed.frame.equals(scores.frame[::3])
    assert listed.m == scores.m == used.sum()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"cm": 0.0}, {}, "chromosome 1 .* are all 0. Use window_kb"),
        ({"cm": pl.col("cm") / 10, "pos": pl.col("pos") * 2000}, {}, "morgans"),
        ({"cm": pl.when(pl.col("row") == 20).then(0).otherwise("cm")}, {}, "go backwards at v1_20"),
        ({"chrom": pl.lit("X")}, {}, "not on an autosome: 30"),
        ({"chrom": pl.lit("23"), "pos": pl.col("pos") * 5000}, {}, "not on an autosome: 30"),
        ({}, {"window_cm": 1, "window_kb": 1}, "Give one of"),
        ({}, {"window_kb": -1}, "above 0"),
        ({}, {"min_maf": 5}, "under 0.5"),
        ({}, {"keep": ["rs1"]}, "look like v1_0"),
        ({}, {"chromosomes": [2]}, "no chromosome 2"),
    ],
)
def test_what_would_give_wrong_scores_is_refused(change, options, message):
    panel = in_memory(simulate_genotypes(50, 30), variant_table(30).with_columns(**change))
    with pytest.raises(ldlib.InputError, match=message):
        ldlib.compute_ld_scores(panel, **options)


def test_the_bundled_panel_gives_ldscs_scores_to_its_three_decimals(reference):
    ours = ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22"), window_cm=1)
    theirs = ldlib.read_ld_scores(reference / "cases/ldsc/1000G_eur_chr22_1cM")
    assert ours.frame["variant"].equals(theirs.frame["variant"])
    assert (ours.m, ours.m_all) == (theirs.m, theirs.m_all)
    np.testing.assert_allclose(
        ours.table.ld_score, theirs.table.ld_score, rtol=0, atol=5e-4 + 1e-4
    )  # rounding, float32


@pytest.mark.parametrize(("last", "length"), [(29, 158_000_000), (25, 78_000_000)])
def test_chromosome_23_is_an_autosome_in_cattle_and_zebrafish(last, length):
    frame = pl.concat(variant_table(10, chrom=str(chrom)) for chrom in (1, 23, last))
    frame = frame.with_columns(row=np.arange(30), pos=pl.col("pos") * (length // 10_000))
    scores = ldlib.compute_ld_scores(in_memory(simulate_genotypes(50, 30), frame), window_variants=3)
    assert scores.chromosomes == ["1", "23", str(last)]


def test_scores_explain_themselves_whether_computed_or_read(tmp_path):
    panel = in_memory(simulate_genotypes(50, 30), variant_table(30))
    scores = ldlib.compute_ld_scores(panel, window_kb=5, keep=["v1_3", "v1_4", "rs1"], chromosomes="1")
    assert {caution.topic for caution in scores.cautions()} > {"A small panel", "Listed variants are absent"}
    assert "50 individuals" in scores.methods()
    assert "within exactly 5 kb" in scores.methods()
    back = ldlib.read_ld_scores(ldlib.write_ld_scores(scores, tmp_path / "mine"))
    assert back.summary() == scores.summary()
    assert "taken from mine" in back.methods()
    assert back.plot("distribution").axes[0].get_xlabel() == "LD score"
    assert len(repr(back)) < 80
    with pytest.raises(ldlib.InputError, match="Use read_panel"):
        ldlib.compute_ld_scores("eur378_chr22")
