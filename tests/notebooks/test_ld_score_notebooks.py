"""The LD score analysis, away from its defaults."""

import numpy as np
import polars as pl
import pytest
from panel_files import simulate_genotypes, variant_table, write_plink

import ldlib
from reports import refusal, run_notebook

NAME = "<b>$x$ *é*"


@pytest.fixture
def flies(tmp_path):
    """Named chromosomes, a fileset for each, missing calls, and no genetic map."""
    for seed, chrom in enumerate(["2L", "3R", "X"]):
        frame = variant_table(300, chrom=chrom).with_columns(pl.lit(0).alias("cm"))
        write_plink(tmp_path / f"{NAME}.{chrom}", simulate_genotypes(90, 300, seed=seed, missing=0.02), frame)
    return tmp_path / f"{NAME}.@"


def test_ld_scores_for_another_species(flies, tmp_path):
    ids = [f"v{chrom}_{at}" for chrom in ("2L", "3R") for at in range(0, 300, 2)]
    people = [f"p{at}" for at in range(80)]
    (tmp_path / "ids").write_text("\n".join(ids))
    (tmp_path / "people").write_text("\n".join(people))
    files = {"panel": flies, "keep": tmp_path / "ids", "people": tmp_path / "people"}
    report = run_notebook("ld_scores", tmp_path / "out", window_kb=20, min_maf=0.02, **files)

    expected = ldlib.compute_ld_scores(ldlib.read_panel(flies, people=people), window_kb=20, min_maf=0.02, keep=ids)
    written = ldlib.read_ld_scores(report.folder / "ld_scores")
    assert written.frame["variant"].equals(expected.frame["variant"])
    np.testing.assert_allclose(written.table.ld_score, expected.table.ld_score, atol=1e-4)
    assert written.m == report.results["m"] == expected.m > len(written)
    assert report.table("chromosomes").chrom.tolist() == ["2L", "3R"]
    assert "With 80 people the scores are noisy" in report.text
    assert "<b>$x$" not in report.html


def test_two_chromosomes_run_apart_into_one_folder_are_both_kept(flies, tmp_path):
    for chrom in "2L", "3R":
        report = run_notebook("ld_scores", tmp_path / "out", panel=flies, window_kb=20, chromosomes=chrom)
    assert ldlib.read_ld_scores(report.folder).chromosomes == ["2L", "3R"]


def test_a_panel_with_no_genetic_map_needs_another_window(flies, tmp_path):
    assert "are all 0. Use window_kb" in refusal("ld_scores", tmp_path / "out", panel=flies)
    assert not (tmp_path / "out").exists()
