"""S, V and I: against GenomicSEM, against the truth in simulation, and in R."""

import json
import os
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from regression_cases import make_scores, make_traits

import ldlib

SCORES = make_scores(6000)
TRAITS = dict(zip("abc", make_traits(SCORES, 3, h2=0.1), strict=True))


@pytest.fixture(scope="module")
def fits():
    return ldlib.genetic_correlations(TRAITS, SCORES, blocks=30)


def test_the_order_is_the_lower_triangle_by_columns(fits):
    structure, (ab, ac, bc) = fits.structure, (pair.covariance for pair in fits.pairs.values())
    a, b, c = (trait.h2 for trait in fits.heritabilities.values())
    assert structure.S.tolist() == [[a, ab, ac], [ab, b, bc], [ac, bc, c]]
    assert structure.table["S"].tolist() == [a, ab, ac, b, bc, c]
    assert structure.I[2, 0] == fits.pairs["a", "c"].intercept


def test_v_is_a_refit_without_each_shared_stretch():
    """With constant weights, since a jackknife keeps those of the whole fit."""
    traits = {"a": TRAITS["a"], "b": TRAITS["b"].keep(pl.col("pos") % 7500 > 0, otherwise="")}
    table = SCORES.table.set_index("variant")
    z, n = (
        pl.DataFrame({k: v.table.set_index("variant")[c].reindex(table.index) for k, v in traits.items()}) for c in "zn"
    )
    z, n, ld = z.to_numpy().T, n.to_numpy().T, table["ld_score"].to_numpy()
    anywhere = np.flatnonzero(~np.isnan(z).all(axis=0))
    stretch = np.searchsorted(anywhere[np.linspace(0, len(anywhere), 11).astype(int)[1:-1]], range(6000), "right")

    def left_out(s, t):
        used = ~np.isnan(z[s] * z[t])

        def expected(u, v):
            root = np.sqrt(n[u] * n[v])
            slope = np.mean((z[u] * z[v] - (u == v))[used]) / np.mean((root * ld)[used])
            return (u == v) + slope * root * np.maximum(ld, 1)

        weight = 1 / np.maximum(ld, 1) / (expected(s, s) * expected(t, t) + expected(s, t) ** 2)
        x, y = np.sqrt(n[s] * n[t]) * ld / SCORES.m, z[s] * z[t] - (s == t)
        return [
            np.sum((weight * x * y)[used & (stretch != k)]) / np.sum((weight * x * x)[used & (stretch != k)])
            for k in range(10)
        ]

    fits = ldlib.genetic_correlations(traits, SCORES, blocks=10, intercepts=1, cross_intercepts=0)
    assert pytest.approx(9 * np.cov([left_out(0, 0), left_out(0, 1), left_out(1, 1)], bias=True)) == fits.structure.V


def test_a_partial_correlation_comes_from_the_inverse_of_s(fits):
    P = np.linalg.inv(fits.structure.S)
    assert fits.structure.correlation("c", "a", given=["b"]).value == pytest.approx(
        -P[0, 2] / (P[0, 0] * P[2, 2]) ** 0.5
    )
    assert fits.structure.partial_table(["b"])[["first", "second"]].to_numpy().tolist() == [["a", "c"]]


def test_bad_requests_are_refused(fits):
    for given in (["B"], ["a"]):
        with pytest.raises(ldlib.InputError, match="named once"):
            fits.structure.correlation("a", "c", given=given)
    with pytest.raises(ldlib.InputError, match="against"):
        _ = ldlib.genetic_correlations(TRAITS, SCORES, against="a").structure


@pytest.mark.parametrize("name", ["four", "scz_bip", "scz_bip_liability"])
def test_s_is_within_a_standard_error_of_genomic_sems(reference, name):
    case = json.loads((reference / "cases/structure/expected.json").read_text())["cases"][name]
    traits, prevalences = {}, {}
    for trait, P, K in zip(case["traits"], case["sample_prev"], case["population_prev"], strict=True):
        traits[trait] = ldlib.read_sumstats(reference / f"cases/ldsc/{trait}.sumstats.gz")
        if K:
            traits[trait], prevalences[trait] = replace(traits[trait], case_fraction=P), K
    scores = ldlib.read_ld_scores("eur", chromosomes=case["chromosomes"])
    structure = ldlib.genetic_correlations(traits, scores, prevalences=prevalences).structure
    gaps = (structure.S - case["S"])[np.triu_indices(len(traits))] / np.diag(case["V"]) ** 0.5
    assert np.abs(gaps).max() < 1
    assert (structure.m, structure.N) == (case["m"], pytest.approx(case["N"][0], rel=0.01))


@pytest.mark.slow
def test_intervals_from_v_cover_the_truth_when_the_traits_variants_differ():
    covered = []
    for seed in range(400):
        a, b, c = make_traits(SCORES, 3, h2=0.1, rg=0.6, missing=0.15, seed=seed)
        traits = {"a": a, "b": b.keep(pl.col("pos") > 3e6, otherwise=""), "c": c}
        correlation = ldlib.genetic_correlations(traits, SCORES, blocks=40).structure.correlation
        plain, partial = correlation("a", "b"), correlation("a", "b", given=["c"])
        covered.append([plain.p(0.6) > 0.05, partial.p(0.6 / 1.6) > 0.05, (plain - correlation("a", "c")).p() > 0.05])
    print("Coverage:", np.mean(covered, axis=0))
    assert np.mean(covered, axis=0) == pytest.approx(0.945, abs=0.025)


@pytest.mark.slow
def test_r_loads_the_file(tmp_path):
    if not (rscript := os.environ.get("RSCRIPT") or shutil.which("Rscript")):
        pytest.skip("R is not installed. RSCRIPT can name its Rscript.")
    structure = ldlib.genetic_correlations(
        dict(zip(['a+b "é"', "2 b", "c"], TRAITS.values(), strict=True)), SCORES
    ).structure
    structure.write_r(tmp_path / "structure.R")
    code = 'x <- dget("structure.R"); cat(names(x), colnames(x$S), dim(x$N), sprintf("%.17g", c(x$V, x$S, x$I)))'
    words = subprocess.check_output([rscript, "-e", code], cwd=tmp_path, text=True).split()
    assert words[:10] == ["V", "S", "I", "N", "m", "trait1_a_b", "trait2_2_b", "trait3_c", "1", "6"]
    assert np.array(words[10:], float) == pytest.approx(np.r_[structure.V.flat, structure.S.flat, structure.I.flat])
