"""The fine-mapping and colocalisation notebooks, through the command, on a user's own files."""

import numpy as np
import polars as pl
import pytest

import ldlib
from reports import refusal, run_notebook

HOSTILE = "<script>alert(1)</script> $_$"
REGION = "22:20300000-21300000"


@pytest.fixture(scope="module")
def height():
    return ldlib.read_sumstats("height").frame.drop("n_effective", "info")


def test_a_region_with_options_and_hostile_text(height, tmp_path):
    renamed = pl.col("variant").replace("rs1477178", f"=1+{HOSTILE}")
    height.with_columns(renamed).drop("n").rename({"z": "score"}).write_csv(tmp_path / "own.csv")
    height.select("variant", weight=1 + pl.col("pos") % 2).write_csv(tmp_path / "weights.csv")
    ids = ldlib.read_panel("eur378_chr22", region=REGION)
    ids.frame.with_columns(renamed).drop("row", "cm").write_csv(tmp_path / "variants.csv")
    np.save(tmp_path / "R.npy", ldlib.LD.from_genotypes(ids.genotypes()).among(np.arange(len(ids))))
    report = run_notebook(
        "fine_mapping",
        tmp_path / "out",
        sumstats={"path": tmp_path / "own.csv", "name": HOSTILE},
        n=450_000,
        columns={"z": "score"},
        ld_matrix=tmp_path / "R.npy",
        variants=tmp_path / "variants.csv",
        panel_size=378,
        region=REGION,
        prior_weights=tmp_path / "weights.csv",
        given=height.filter(pl.col("pos") > 20_800_000)["variant"][0],
    )
    variants, sets = report.table("variants"), report.table("credible_sets")
    assert len(variants) == len(ids)
    assert variants["credible_set"].value_counts().sort_index().tolist() == sets["size"].tolist() != []
    assert {"conditional_z", "prior_weight"} <= set(variants)
    assert f"'=1+{HOSTILE}" in set(variants["variant"])
    assert "<script" not in report.html
    assert all(said in report.text for said in ("alert(1)", "GRCh37", "sparse", "Log likelihood ratio"))
    assert len(report.record["inputs"]) == 4


def test_a_gwas_beyond_the_bundled_panel_must_be_given_one(height, tmp_path):
    height.with_columns(chrom=pl.lit("1")).write_csv(tmp_path / "own.csv")
    assert "covers only chromosome 22" in refusal("fine_mapping", tmp_path / "out", sumstats=tmp_path / "own.csv")


def test_colocalisation_needs_no_panel_and_notices_one_study_given_twice(height, tmp_path):
    height.write_csv(tmp_path / "own.csv")
    traits = ["height", {"path": tmp_path / "own.csv", "name": HOSTILE}]
    report = run_notebook("colocalisation", tmp_path / "out", traits=traits, region=REGION)
    assert report.table("colocalisation")["H4"].item() > 0.9
    assert report.results["shared_samples"] == "likely"
    assert "<script" not in report.html
    assert "imulated" not in report.text
