"""Partitioned heritability and cell types, against the obvious regression and against known truths."""

import pickle
import shutil
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from partitioned_cases import Genome

import ldlib
from ldlib import InputError, compute_ld_scores, partitioned_heritability, write_ld_scores
from ldlib.estimate.categories import Columns, Equations

N = 50_000


@pytest.fixture(scope="module")
def genome():
    return Genome(copies=2, people=300)


@pytest.fixture(scope="module")
def runs(genome):
    """Categories of runs of 20 variants: one that will be enriched, and two that will not."""
    rng = np.random.default_rng(0)
    return {name: np.repeat(rng.random(genome.size // 20) < 0.15, 20) for name in ("rich", "plain", "<b>$odd")}


@pytest.fixture(scope="module")
def beds(genome, runs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("beds")
    return {name: genome.write_bed(folder / f"{name}.bed", inside) for name, inside in runs.items()}


@pytest.fixture(scope="module")
def scores(genome, beds):
    return compute_ld_scores(genome.panel, annotations=beds)


def variances(genome, runs):
    relative = 1 + 5 * runs["rich"]
    return 0.05 * relative / relative.sum()


@pytest.fixture(scope="module")
def gwas(genome, runs):
    rng = np.random.default_rng(1)
    return genome.gwas(rng.normal(0, variances(genome, runs) ** 0.5), N, rng)


@given(seed=st.integers(0, 999), intercept=st.sampled_from([None, 1.0]), further=st.integers(0, 2))
def test_the_equations_match_a_refit_without_each_block(seed, intercept, further):
    rng, edges = np.random.default_rng(seed), np.array([0, 30, 45, 90, 100])
    L, rows = rng.gamma(2, size=(4, 150)), np.sort(rng.choice(150, 100, replace=False))
    y, n, weight, covariate = rng.gamma(2, size=(4, 100))
    equations = Equations(Columns(L[: 4 - further], rows, np.ones(4)), edges, y, n, weight, [covariate], intercept)
    fit = equations.solve(list(L[4 - further :, rows]))
    D = np.column_stack([*(n * L[:, rows]), *([np.ones(100), covariate] if intercept is None else [])])
    for tau, (start, end) in zip(fit.tau, [(0, 0), *pairwise(edges)], strict=True):
        root = np.sqrt(weight) * ~np.isin(range(100), range(start, end))
        np.testing.assert_allclose(
            tau, np.linalg.lstsq(D * root[:, None], (y - (intercept or 0)) * root)[0][:4], atol=1e-9
        )


def test_enrichment_and_the_total_are_recovered(genome, runs, scores):
    rng, v = np.random.default_rng(2), variances(genome, runs)
    results = [partitioned_heritability(genome.gwas(rng.normal(0, v**0.5), N, rng), scores) for _ in range(20)]
    truth = [v[genome.common & inside].mean() / v[genome.common].mean() for inside in runs.values()]
    assert np.mean([it.table.enrichment[1:] for it in results], axis=0) == pytest.approx(truth, abs=0.25)
    assert np.mean([it.total.h2 for it in results]) == pytest.approx(v[genome.common].sum(), rel=0.1)


def test_one_large_effect_is_kept_out_of_the_shares_and_in_the_total(genome, runs, scores, gwas):
    effect = np.zeros(genome.size)
    effect[np.flatnonzero(runs["plain"] & ~runs["rich"] & genome.common & (genome.ld_score > 25))[50]] = 0.2
    lift = genome.z(effect, N, np.random.default_rng(0)) - genome.z(0 * effect, N, np.random.default_rng(0))
    before = partitioned_heritability(gwas, scores)
    after = partitioned_heritability(replace(gwas, frame=gwas.frame.with_columns(pl.col("z") + lift)), scores)
    assert after.total.h2 - before.total.h2 == pytest.approx(0.04, rel=0.3)
    assert after.table.enrichment.to_numpy() == pytest.approx(before.table.enrichment.to_numpy(), abs=0.3)
    assert "shares leave out the large loci" in after.summary()


def test_order_and_repeats_of_categories_change_no_share(genome, beds, scores, gwas):
    first = partitioned_heritability(gwas, scores).table.set_index("category")
    others = compute_ld_scores(genome.panel, annotations=dict(reversed(beds.items())) | {"again": beds["rich"]})
    result = partitioned_heritability(replace(gwas, frame=gwas.frame.reverse()), others)
    second = result.table.set_index("category")
    np.testing.assert_allclose(second.loc[first.index[1:]], first[1:], rtol=1e-4)
    assert np.isnan(second.coefficient["again"])
    assert second.share["again"] == second.share["rich"]
    assert any(it.topic == "Redundant categories" and "again" in it for it in result.cautions())


def test_a_result_is_small_and_warns_of_a_tiny_category_and_a_weak_trait(genome, scores, gwas, tmp_path):
    result = partitioned_heritability(gwas, scores, name="*trait*")
    assert len(pickle.dumps(result)) < 100_000
    assert "enriched in 1 of 3 categories" in result.summary()
    assert "<b>" not in result.summary().markdown + result.describe("categories")[0]._repr_html_()
    assert not {"Small categories", "Too little signal to divide"} & {it.topic for it in result.cautions()}
    tiny = compute_ld_scores(
        genome.panel, annotations=genome.write_bed(tmp_path / "tiny.bed", np.arange(genome.size) < 60)
    )
    weak = partitioned_heritability(genome.gwas(np.zeros(genome.size), N, np.random.default_rng(0)), tiny)
    assert {"Small categories", "Too little signal to divide"} <= {it.topic for it in weak.cautions()}
    assert "No enrichment can be given" in weak.summary()
    assert [weak.plot(kind).name for kind in ("enrichment", "coefficients")] == ["enrichment", "coefficients"]


def test_covariance_is_found_in_the_category_that_two_traits_share(genome, runs, scores):
    rng, v = np.random.default_rng(3), variances(genome, runs)
    shared, own = rng.normal(0, v**0.5, (2, genome.size))
    first, second = (genome.gwas(effects, 4 * N, rng) for effects in (shared, np.where(runs["rich"], shared, own)))
    result = ldlib.partitioned_covariance(first, second, scores)
    rich = result.table.set_index("category").loc["rich"]
    assert (rich.share, rich.rg) == pytest.approx((1, 1), abs=0.25)
    np.testing.assert_allclose(
        ldlib.partitioned_covariance(second, first, scores).table.covariance, result.table.covariance
    )
    many = ldlib.genetic_correlations({"a": first, "b": second}, scores)
    assert many.table.rg[0] == pytest.approx(result.total.rg)
    assert "genetic covariance of" in result.summary()


def test_cell_types_are_the_same_from_a_folder_a_list_and_a_joint_fit(genome, beds, gwas, tmp_path):
    baseline = compute_ld_scores(genome.panel, annotations=beds["plain"])
    from_folder = ldlib.cell_types(gwas, baseline, beds["rich"].parent, panel=genome.panel)
    table = from_folder.table.set_index("cell_type")
    assert table.index[table.q < 0.05].tolist() == ["rich"]
    assert "add nothing new to the baseline: plain" in str(from_folder.cautions())
    assert from_folder.plot().name == "cell_types"
    both = compute_ld_scores(genome.panel, annotations=[beds["plain"], beds["rich"]])
    joint = partitioned_heritability(gwas, both).table.iloc[-1]
    assert tuple(table.loc["rich"][:2]) == pytest.approx((joint.coefficient, joint.coefficient_se), rel=1e-4)

    write_ld_scores(replace(both, frame=both.frame.with_columns(ld_score="richL2"), categories=None), tmp_path / "rich")
    write_ld_scores(baseline.keep(pl.col("chrom") == "30", otherwise=""), tmp_path / "half")
    (tmp_path / "cells.ldcts").write_text("rich rich\n")
    listed = ldlib.cell_types(gwas, baseline, tmp_path / "cells.ldcts")
    assert listed.table.coefficient[0] == pytest.approx(joint.coefficient, rel=1e-3)
    for text, message in {
        "a\thalf\n": "half lacks",
        "a\trich\na\trich\n": "of its own",
        "a\tgone.": "No LD scores",
    }.items():
        (tmp_path / "cells.ldcts").write_text(text)
        with pytest.raises(InputError, match=message):
            ldlib.cell_types(gwas, baseline, tmp_path / "cells.ldcts")


def test_lists_of_genes_are_tested_with_all_genes_as_a_control(tmp_path):
    panel, height = ldlib.read_panel("eur378_chr22"), ldlib.read_sumstats("height")
    genes = ldlib.read_genes("GRCh37").within("22:1-60000000").table.gene
    (tmp_path / "some.txt").write_text("\n".join(genes[::8]))
    (tmp_path / "all.txt").write_text("\n".join(genes))
    table = ldlib.cell_types(height, compute_ld_scores(panel, annotations="ld_maf"), tmp_path, panel=panel).table
    assert dict(zip(table.cell_type, table.p.notna(), strict=True)) == {"some": True, "all": False}


def test_scores_and_weights_that_do_not_belong_together_are_refused(genome, scores, gwas, tmp_path):
    plain = replace(scores, categories=None)
    renamed = replace(plain, frame=plain.frame.with_columns(pl.col("variant") + "x"))
    for options, message in [
        ({"scores": plain}, "has no categories"),
        ({"scores": scores, "weights": renamed}, "different variants"),
        ({"scores": scores, "weights": plain.keep(pl.col("chrom") == "30", otherwise="")}, "lacks chromosome 31"),
    ]:
        with pytest.raises(InputError, match=message):
            partitioned_heritability(gwas, **options)
    pl.select(a=pl.int_range(genome.size) % 3 // 2, b=pl.int_range(genome.size) % 5 // 4).write_csv(
        tmp_path / "some.annot"
    )
    prefix = write_ld_scores(compute_ld_scores(genome.panel, annotations=tmp_path / "some.annot"), tmp_path / "x")
    with pytest.raises(InputError, match="leave out some variants"):
        partitioned_heritability(gwas, ldlib.read_ld_scores(prefix))


def test_the_named_baseline_brings_its_frequencies_and_weights(reference, tmp_path, monkeypatch):
    cases, folder = reference / "cases/partitioned", tmp_path / "ld_scores/baseline_ld"
    folder.mkdir(parents=True)  # A folder that exists is not downloaded.
    for ending in "annot.gz", "l2.ldscore.gz", "l2.M_5_50":
        shutil.copy(cases / f"binary.22.{ending}", folder / f"baselineLD.22.{ending}")
    shutil.copy(cases / "panel.22.frq.gz", folder / "1000G.EUR.QC.22.frq")
    shutil.copy(reference / "data/ld_scores/eur/22.l2.ldscore.gz", folder / "weights.hm3_noMHC.22.l2.ldscore.gz")
    height = ldlib.read_sumstats("height")
    by_hand = ldlib.read_ld_scores(cases / "binary.22", frequencies=cases / "panel.22")
    expected = partitioned_heritability(height, by_hand, ldlib.read_ld_scores("eur", chromosomes=22)).table
    monkeypatch.setenv("LDLIB_DATA", str(tmp_path))
    assert partitioned_heritability(height, ldlib.read_ld_scores("baseline_ld")).table.equals(expected)


@pytest.mark.slow
def test_false_enrichment_is_rare_whatever_the_size_of_a_category(tmp_path):
    genome, rng = Genome(copies=8, people=300, seed=5), np.random.default_rng(11)
    sizes = np.repeat([5, 20, 100, 1000], 5)  # in runs of 20 variants
    for at, size in enumerate(sizes):
        genome.write_bed(tmp_path / f"{at:02}.bed", np.repeat(rng.permutation(genome.size // 20) < size, 20))
    scores, p = compute_ld_scores(genome.panel, annotations=tmp_path), []
    for causal in [1, 0.01] * 50:
        effects = rng.normal(0, (0.1 / genome.size / causal) ** 0.5, genome.size) * (rng.random(genome.size) < causal)
        p.append(partitioned_heritability(genome.gwas(effects, N, rng), scores).table.p[1:])
    rates = (np.array(p) < 0.05).reshape(-1, 4, 5).mean(axis=(0, 2))
    print("false positives by size:", rates)
    assert 0.01 < rates.mean() <= 0.06
    assert rates.max() < 0.08  # Each is from only 500 tests.


@pytest.mark.slow
def test_ld_maf_scores_remove_most_of_the_bias_when_effects_depend_on_ld():
    genome, rng = Genome(copies=4, seed=6), np.random.default_rng(12)
    v = 0.1 * genome.ld_score**-0.25 / np.sum(genome.ld_score**-0.25)
    both = compute_ld_scores(genome.panel), compute_ld_scores(genome.panel, annotations="ld_maf")
    studies = (genome.gwas(rng.normal(0, v**0.5), N, rng) for _ in range(100))
    found = np.array([[ldlib.heritability(gwas, scores).h2 for scores in both] for gwas in studies])
    plain, split = found.mean(axis=0) / v[genome.common].sum() - 1
    print("bias:", plain, split, "relative spread:", found.std(axis=0) / v[genome.common].sum())
    assert plain < -0.15
    assert abs(split) < 0.08
