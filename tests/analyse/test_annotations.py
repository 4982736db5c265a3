"""LD scores by category: computing, writing and reading them."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from panel_files import in_memory, simulate_genotypes, variant_table

import ldlib
from ldlib import InputError, compute_ld_scores, read_ld_scores, write_ld_scores
from ldlib.analyse import ld_scores
from ldlib.estimate import windows
from ldlib.read import annotations
from ldlib.read.genes import read_genes


@pytest.fixture(scope="module")
def small():
    return in_memory(simulate_genotypes(60, 40), variant_table(40))


@pytest.fixture(scope="module")
def human():
    return ldlib.read_panel("eur378_chr22", region="22:30000000-36000000")


def members(scores, name):
    return scores.categories.annotations.filter(pl.col(f"{name}L2"))["pos"].to_list()


def write_annot(path, panel, **columns):
    panel.frame.select(CHR="chrom", BP="pos", SNP="variant", CM="cm", **columns).write_csv(
        path, separator="\t", check_extension=False
    )
    return path


@given(seed=st.integers(0, 999), window=st.sampled_from([1, 7, 100]))
def test_scores_by_category_match_the_definition_across_tiles_and_tasks(tmp_path_factory, seed, window):
    rng, counts = np.random.default_rng(seed), simulate_genotypes(200, 70, seed=seed)
    A = np.column_stack([rng.random(70) < 0.3, rng.normal(size=70)])
    panel = in_memory(counts, variant_table(70))
    file = write_annot(tmp_path_factory.mktemp("annot") / "a.annot", panel, some=A[:, 0], signed=A[:, 1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "TILE", 4)
        patch.setattr(ld_scores, "TILE", 4)
        patch.setattr(ld_scores, "TASK", 6 * 4)
        scores = compute_ld_scores(panel, annotations=file, window_variants=window, keep=panel.frame["variant"][::3])
    r2, near = np.corrcoef(counts.T) ** 2, np.abs(np.subtract.outer(range(70), range(70))) <= window
    expected = (near * (r2 - (1 - r2) / 198)) @ np.column_stack([np.ones(70), A])
    np.testing.assert_allclose(scores.table[["ld_score", "someL2", "signedL2"]], expected[::3], atol=1e-4)
    common = A[np.abs(counts.sum(axis=0) - 200) < 180]
    np.testing.assert_allclose(scores.categories.m, common.sum(axis=0))
    np.testing.assert_allclose(scores.categories.overlap[:2, :2], common.T @ common)


def test_a_bed_region_begins_after_its_start_and_regions_may_nest(small, tmp_path):
    (tmp_path / "open chromatin.bed").write_text(
        "track x\nchr1\t1000\t3000\nchr1\t9999\t14000\n1\t10500\t11000\n2\t0\t99999\n"
    )
    scores = compute_ld_scores(small, annotations=tmp_path, window_kb=5)
    assert scores.categories.names == ("base", "open_chromatin")
    assert members(scores, "open_chromatin") == [2000, 3000, 10_000, 11_000, 12_000, 13_000, 14_000]


def test_genes_are_found_by_name_or_id_and_widened(human, tmp_path):
    gene = read_genes("GRCh37").named(["SYN3"]).frame.row(0, named=True)
    (tmp_path / "names.txt").write_text("gene\nsyn3\n")
    (tmp_path / "ids.txt").write_text(f"{gene['gene_id']}.7\n")
    scores = compute_ld_scores(
        human, annotations={"a": tmp_path / "names.txt", "b": tmp_path / "ids.txt"}, gene_window_kb=20
    )
    near = human.frame.filter(pl.col("pos").is_between(gene["start"] - 20_000, gene["end"] + 20_000))
    assert members(scores, "a") == members(scores, "b") == near["pos"].to_list()


def test_classes_of_ld_and_frequency_hold_each_variant_once(human):
    scores = compute_ld_scores(human, annotations="ld_maf")
    *classes, _ = scores.categories.columns
    assert (scores.categories.annotations.select(classes).sum_horizontal() == 1).all()
    np.testing.assert_allclose(scores.table[classes].sum(axis=1), scores.table.ld_score, atol=1e-3)
    low, high = (scores.frame.filter(pl.col("pos").is_in(members(scores, f"maf_5_20_ld_{k}"))) for k in (1, 2))
    assert low["ld_score"].max() <= high["ld_score"].min() + 1e-3


def test_annotations_that_do_not_fit_the_panel_are_refused(small, human, tmp_path):
    def annot(name, frame):
        return write_annot(tmp_path / f"{name}.annot", in_memory(np.zeros((9, 9)), frame), one=1)

    for name, text in {"peaks.hg38.bed": "22 30000000 31000000", "far.bed": "5 1 9", "words.txt": "a\nb\n"}.items():
        (tmp_path / name).write_text(text)
    faults = [
        (small, annot("order", small.frame.reverse()), "another order"),
        (small, annot("build", small.frame.with_columns(pl.col("pos") + 7)), "another build"),
        (small, annot("short", small.frame[1:]), "annotates 39 variants"),
        (small, 5, "cannot be a int"),
        (small, "genes", "no known human build"),
        (small, tmp_path / "absent.bed", "absent.bed"),
        (human, tmp_path / "peaks.hg38.bed", "is in GRCh38, but"),
        (human, tmp_path / "far.bed", "No variant"),
        (human, tmp_path / "words.txt", "a gene's name"),
        (human, ["genes", "genes"], "Two annotations are called genes"),
    ]
    for panel, source, message in faults:
        with pytest.raises(InputError, match=message):
            compute_ld_scores(panel, annotations=source)


def test_written_categories_read_back_and_their_overlap_is_kept_until_a_file_changes(human, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    reads, side_by_side = [], annotations._side_by_side
    monkeypatch.setattr(annotations, "_side_by_side", lambda *files: reads.append(1) or side_by_side(*files))
    scores = compute_ld_scores(human, annotations="genes")
    prefix = write_ld_scores(scores, tmp_path / "genes.@")
    for back in read_ld_scores(prefix), read_ld_scores(prefix):
        assert (back.categories.names, back.m, back.m_all) == (scores.categories.names, scores.m, scores.m_all)
        np.testing.assert_array_equal(back.categories.overlap, scores.categories.overlap)
        columns = ["ld_score", *scores.categories.columns]
        np.testing.assert_allclose(back.table[columns], scores.table[columns], atol=1e-4)
    assert len(reads) == 1
    before = Path(f"{prefix}.annot.gz").stat()
    wider = compute_ld_scores(human, annotations="genes", gene_window_kb=5)
    write_ld_scores(wider, prefix)
    os.utime(f"{prefix}.annot.gz", ns=(before.st_atime_ns, before.st_mtime_ns))
    np.testing.assert_array_equal(read_ld_scores(prefix).categories.overlap, wider.categories.overlap)


def test_sets_are_joined_only_if_they_are_of_one_panel(human, small, tmp_path):
    genes = write_ld_scores(compute_ld_scores(human, annotations="genes"), tmp_path / "genes")
    classes = write_ld_scores(compute_ld_scores(human, annotations="ld_maf"), tmp_path / "classes")
    joined, together = read_ld_scores([classes, genes]), compute_ld_scores(human, annotations=["genes", "ld_maf"])
    at = [joined.categories.names.index(name) for name in together.categories.names]
    np.testing.assert_allclose(joined.categories.overlap[np.ix_(at, at)], together.categories.overlap[:-1, :-1])
    assert joined.m == together.m
    twice = read_ld_scores([genes, genes]).categories
    assert twice.names[3:] == ("near_genes", "genes_", "promoters_", "near_genes_")
    np.testing.assert_array_equal(twice.overlap.diagonal()[:-1], twice.m)
    other = write_ld_scores(compute_ld_scores(small, annotations="ld_maf"), tmp_path / "other")
    with pytest.raises(InputError, match="other lacks chromosome 22"):
        read_ld_scores([genes, other])
    with pytest.raises(InputError, match="same variants in the same order"):
        read_ld_scores(genes, frequencies=other)
    shutil.copy(f"{classes}.annot.gz", f"{genes}.annot.gz")
    with pytest.raises(InputError, match="do not add up"):
        read_ld_scores(genes)


def test_the_users_own_annot_file_survives_scores_written_beside_it(small, tmp_path):
    own = tmp_path / "mine.annot.gz"
    write_annot(own, small, base=1, half=pl.col("row") % 2)
    before = own.read_bytes()
    write_ld_scores(compute_ld_scores(small, annotations=own), tmp_path / "mine")
    assert read_ld_scores(tmp_path / "mine").categories.overlap is not None
    write_ld_scores(compute_ld_scores(small), tmp_path / "mine")
    assert own.read_bytes() == before


@pytest.mark.parametrize("name", ["binary.22", "continuous.22", "disjoint.22", "cell_types/all.22"])
def test_scores_by_category_are_ldscs(reference, name):
    cases = reference / "cases/partitioned"
    expected = json.loads((cases / "expected.json").read_text())["ld_scores"][name]
    panel = ldlib.read_panel(reference / "data/panels/1000G.EUR.22")
    scores = compute_ld_scores(panel, annotations=cases / f"{name}.annot.gz")
    assert list(scores.categories.names) == expected["categories"]
    ours = scores.table[scores.categories.columns].to_numpy()
    np.testing.assert_allclose(ours[expected["rows"]], expected["ld_scores"], rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(ours.sum(axis=0), expected["column_sums"], rtol=1e-6)
    np.testing.assert_allclose([scores.categories.m, scores.categories.m_all], [expected["m"], expected["m_all"]])


@given(
    seed=st.integers(0, 999),
    full=st.booleans(),
    odd=st.sampled_from([1, 10, 0.5]),
    end=st.sampled_from(["", "\n", "\n\n"]),
)
def test_many_columns_of_flags_are_read_as_any_numbers_are(tmp_path_factory, seed, full, odd, end):
    rng, file = np.random.default_rng(seed), tmp_path_factory.mktemp("flags") / "a.annot"
    A = rng.integers(2, size=(9, 12)).astype(float)
    A[rng.integers(9), rng.integers(12)] = odd
    rows = [[f"c{k}" for k in range(12)], *([f"{value:g}" for value in row] for row in A)]
    if full:
        rows = [[first, *row] for first, row in zip(["SNP", *"abcdefghi"], rows, strict=True)]
    file.write_text("\n".join(map("\t".join, rows)) + end)
    (batch,) = annotations.read_categories(file, {"variant": "snp"})
    np.testing.assert_array_equal(batch.drop("variant", strict=False), A)
