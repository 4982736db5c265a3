"""Local genetic correlation: a slow twin, symmetries, calibration, bad input and the real height pair."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import ldlib
from ldlib import InputError, Region
from ldlib.analyse import local
from ldlib.analyse.simulate import simulate_gwas
from ldlib.estimate import directions as module
from ldlib.estimate.directions import Directions
from ldlib.estimate.genotypes import standardise
from ldlib.read.lists import read_blocks
from ldlib.read.traits import parse_traits, read_trait

NUMBERS = ["first_h2", "second_h2", "covariance", "covariance_se", "z"]
BLOCKS = [Region("22", start, start + 499_999) for start in range(25_000_000, 27_000_000, 500_000)]


@pytest.fixture(scope="module")
def panel():
    return ldlib.read_panel("eur378_chr22", region="22:20000000-30000000")


@pytest.fixture(scope="module")
def scores(panel):
    return ldlib.compute_ld_scores(panel, window_kb=500)


@pytest.fixture(scope="module")
def traits(panel, scores):
    drawn = simulate_gwas(panel, scores, n=[50_000] * 3, h2=[0.02] * 3, rg=0.8, cross_intercept=0.3, seed=1)
    return dict(zip("abc", drawn, strict=True))


@pytest.fixture(scope="module")
def run(traits, panel, scores):
    def table(first=traits["a"], second=traits["b"], blocks=BLOCKS):
        return ldlib.local_correlations({"a": first, "b": second}, panel, scores, blocks=blocks).table

    return table


def slow_covariance(genotypes, z1, z2, a, error):
    """b_12 and its z, with loops and whole covariance matrices."""
    people = len(genotypes)
    values, vectors = np.linalg.eigh(np.corrcoef(genotypes.T))
    x, c = [], []
    for value, vector in zip(values, vectors.T, strict=True):
        if value > 1:
            crowding = sum(other / (value + 1j * value / people**0.5 - other) for other in values) / people
            x.append(np.array([vector @ z1, vector @ z2]) * abs(1 + crowding) / value**0.5)
            c.append(value + module.UNSEEN_REACH)
    x, c = np.array(x).T, np.array(c)
    b = [
        min(a[t] * module._SLOPES, key=lambda b, t=t: sum(np.log(a[t] + b * c) + x[t] ** 2 / (a[t] + b * c)))
        for t in (0, 1)
    ]
    w = c / (a[0] + b[0] * c) / (a[1] + b[1] * c)
    coupling, variance = 1 / people + module.UNSEEN_COUPLING, (sum(w) * error) ** 2
    for j, k in np.ndindex(len(c), len(c)):
        variance += coupling * w[j] * w[k] * ((a[0] + b[0] * (c[j] + c[k])) * (a[1] + b[1] * (c[j] + c[k])) + a[2] ** 2)
        variance += (j == k) * w[j] ** 2 * ((a[0] + b[0] * c[j]) * (a[1] + b[1] * c[j]) + a[2] ** 2)
    score = sum(w * (x[0] * x[1] - a[2]))
    return score / sum(w * c), score / variance**0.5


@pytest.mark.parametrize(("people", "variants"), [(378, 120), (110, 200)])
def test_matches_the_slow_twin(panel, people, variants):
    genotypes = panel.genotypes(slice(variants))[:people].astype(float)
    genotypes = genotypes[:, genotypes.std(axis=0) > 0]
    rng, (X, _) = np.random.default_rng(0), standardise(genotypes)
    z = (rng.normal(size=(2, people)) + 0.4 * rng.normal(size=(2, X.shape[1])) @ X.T) @ X
    a = np.array([1.1, 0.9, 0.3])
    found = Directions.of(genotypes).slopes(z, a, np.array([0, 0, 0.05]))[2]
    assert_allclose([found.value, found.z], slow_covariance(genotypes, *z, a, 0.05), rtol=1e-4)


def test_variances_hold_in_other_people(panel):
    """Among independent variants every eigenvalue above 1 is overfitting."""
    rng, (X, _) = np.random.default_rng(0), standardise(panel.genotypes(slice(300)))
    unlinked = Directions.of(rng.normal(size=(400, 300)))
    assert np.square(unlinked.project(np.eye(300))).sum(axis=0).mean() == pytest.approx(1, abs=0.06)
    linked = [
        np.square(Directions.of(rng.normal(size=(400, len(X))) @ X).project(X)).sum(axis=0).mean() for _ in range(5)
    ]
    assert np.mean(linked) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("overlap", [0, 0.8])
@pytest.mark.parametrize("slope", [0.03, 0.3])
def test_false_positives_are_rare_and_true_covariance_is_found(panel, overlap, slope):
    """The bundled people are the population. Panels are drawn from it, and half the causal variants are untyped."""
    rng, null, real, ignored = np.random.default_rng(2), [], [], []
    for start in range(0, 2400, 600):
        X, _ = standardise(panel.genotypes(slice(start, start + 600)))
        directions = Directions.of(rng.normal(size=(500, len(X))) @ X[:, ::2])
        noise, signal = rng.normal(size=(2, 500, len(X))), slope**0.5 * rng.normal(size=(2, 500, 600)) @ X.T
        noise[1] = overlap * noise[0] + (1 - overlap**2) ** 0.5 * noise[1]
        a = np.array([np.ones(500), np.ones(500), overlap + rng.normal(0, 0.05, 500)])
        errors, z = np.array([0, 0, 0.05]), (noise + signal) @ X[:, ::2]
        null.append(directions.slopes(z, a, errors)[2].z)
        ignored.append(directions.slopes(z, np.array([1.0, 1, 0]), errors)[2].z)
        real.append(directions.slopes((noise + signal[0]) @ X[:, ::2], a, errors)[2].z)
    assert 0.01 < np.mean(np.abs(null) > 1.96) < 0.06
    assert np.mean(real) > 1
    assert np.mean(ignored) - np.mean(null) >= overlap / 2 - 0.05


def test_an_uncertain_intercept_or_a_drifted_panel_weakens_the_test(panel):
    genotypes = panel.genotypes(slice(200))
    z, a = np.tile(2 * np.random.default_rng(0).normal(size=378) @ standardise(genotypes)[0], (2, 1)), np.r_[1.0, 1, 0]
    plain = Directions.of(genotypes).slopes(z, a, np.zeros(3))[2].z
    assert 0 < Directions.of(genotypes).slopes(z, a, np.ones(3))[2].z < 0.95 * plain
    assert 0 < Directions.of(genotypes, effective_size=20).slopes(z, a, np.zeros(3))[2].z < 0.95 * plain


@settings(max_examples=4)
@given(seed=st.integers(0, 1000))
def test_flipping_alleles_and_shuffling_rows_change_nothing(run, traits, seed):
    frame = traits["b"].frame.sample(fraction=1, shuffle=True, seed=seed)
    flip = pl.Series(np.random.default_rng(seed).random(frame.height) < 0.5)
    turned = frame.filter(flip).with_columns(
        effect_allele="other_allele", other_allele="effect_allele", z=-pl.col("z"), frequency=1 - pl.col("frequency")
    )
    changed = replace(traits["b"], frame=pl.concat([turned, frame.filter(~flip)]))
    assert_allclose(run(second=changed)[NUMBERS], run()[NUMBERS], rtol=1e-4)


def test_swapping_or_negating_a_trait_changes_only_what_it_should(run, traits):
    table = run()[NUMBERS].to_numpy()
    assert_allclose(run(traits["b"], traits["a"])[NUMBERS], table[:, [1, 0, 2, 3, 4]], rtol=1e-4)
    negated = replace(traits["b"], frame=traits["b"].frame.with_columns(-pl.col("z")))
    assert_allclose(run(second=negated)[NUMBERS], table * [1, 1, -1, 1, -1], rtol=1e-4)


def test_cut_blocks_tile_the_panel_and_add_up_to_the_truth(run, panel):
    table = run(blocks=None)
    assert all(end + 1 == start for (_, end), (start, _) in pairwise(table[["start", "end"]].to_numpy()))
    assert table["variants"].between(200, 750).all()
    assert table["variants"].sum() > 0.9 * len(panel)  # all but the A/T and C/G variants
    assert table["first_h2"].sum() == pytest.approx(0.02, rel=0.4)
    assert table["covariance"].sum() == pytest.approx(0.016, rel=0.4)


def test_the_first_cut_is_where_the_least_ld_crosses(run, panel):
    (shortest, longest), flank = local.CUT_SIZES, local.CUT_FLANK
    r2 = np.corrcoef(panel.genotypes(slice(longest + flank)).T) ** 2
    cut = min(range(shortest, longest), key=lambda at: r2[at - flank : at, at : at + flank].sum())
    assert run(blocks=None)["start"][1] == panel.frame["pos"][cut]


def test_pairs_share_decompositions_and_a_sparse_trait_harms_no_other_pair(run, traits, panel, scores, monkeypatch):
    alone, calls, decompose = run(), [], Directions.of
    monkeypatch.setattr(Directions, "of", lambda *a, **k: calls.append(1) or decompose(*a, **k))
    table = ldlib.local_correlations(traits, panel, scores, blocks=BLOCKS).table
    assert (len(table), len(calls)) == (3 * len(BLOCKS), len(BLOCKS))
    sparse = traits | {"c": replace(traits["c"], frame=traits["c"].frame.gather_every(2))}
    table = ldlib.local_correlations(sparse, panel, scores, blocks=BLOCKS).table
    assert_allclose(table[NUMBERS][: len(BLOCKS)], alone[NUMBERS])


def test_a_block_with_few_variants_has_a_reason(run):
    table = run(blocks=[Region("22", 24_000_000, 24_030_000), *BLOCKS, Region("3", 1, 10**9)])
    assert len(table) == len(BLOCKS) + 1
    assert table.loc[0, ["p", "q", "covariance"]].isna().all()
    assert "Fewer than 20" in table.loc[0, "reason"]
    assert table["q"][1:].notna().all()


def test_bad_input_is_refused(run, traits, panel, scores):
    with pytest.raises(InputError, match="No block holds"):
        run(blocks=[Region("3", 1, 10**9)])
    with pytest.raises(InputError, match="same GWAS"):
        run(second=traits["a"])
    with pytest.raises(InputError, match="two traits"):
        ldlib.local_correlations({"a": traits["a"]}, panel, scores)
    with pytest.raises(InputError, match="has 50 people"):
        ldlib.local_correlations(traits, replace(panel, people=50), scores)
    with pytest.raises(InputError, match="0 of the variants"):
        ldlib.local_correlations(traits, ldlib.read_panel("eur378_chr22", region="22:40000000-41000000"), scores)


def test_the_report_section_keeps_names_as_text_and_lists_untested_pairs(traits, panel, scores):
    named = {"$a_{$ <b>": traits["a"], "b": traits["b"], "again": traits["b"], "c": traits["c"], "d": traits["c"]}
    fits = ldlib.genetic_correlations(named, scores)
    assert len(ldlib.local_correlations(named, panel, scores, fits=fits, blocks=BLOCKS, most_pairs=6).table) == 4 * 4
    local = ldlib.local_correlations(named, panel, scores, fits=fits, blocks=BLOCKS)
    assert [caution.topic for caution in local.cautions()] == ["b and again", "c and d"]
    assert "<b>" not in local.summary().markdown
    assert local.describe("blocks")[0].rows["p"].tolist() == sorted(local.table["p"])[:10]
    figure = local.plot()
    figure.draw_without_rendering()
    assert len(figure.axes) == 8
    assert "378 people" in local.methods()


def test_the_two_height_studies_covary_at_their_strongest_blocks(reference):
    traits = {name: ldlib.quality_control(read_trait(parse_traits(name)[0])) for name in ("height", "giant_height")}
    panel, scores = ldlib.read_panel("eur489_chr22"), ldlib.read_ld_scores("eur")
    table = ldlib.local_correlations(traits, panel, scores, blocks=read_blocks("eur_blocks")).table
    strongest = table.nlargest(5, "first_h2")
    assert (strongest["covariance"] > 0).all()
    assert (strongest["q"] < 0.05).all()
    assert (table["z"] > -2).all()
