"""The genetic correlation report, through the command."""

import numpy as np
import polars as pl
import pytest
from regression_cases import edited, make_gwas, make_scores, make_traits

import ldlib
from reports import refusal, run_notebook

HOSTILE = "<script>$x$ =1+1 *é*"


def test_schizophrenia_and_bipolar_disorder(reference, tmp_path):
    report = run_notebook(
        "genetic_correlation", tmp_path / "out", traits="schizophrenia,bipolar", ld_scores="eur", method="ldsc"
    )
    (pair,) = report.table("correlations").to_dict("records")
    assert (round(pair["rg"], 3), round(pair["rg_se"], 2), round(pair["intercept"], 3)) == (0.739, 0.05, 0.166)
    assert "suggests shared samples" in report.text
    assert "gwas/schizophrenia_bipolar.parquet" in [file["file"] for file in report.record["inputs"]]


def test_the_six_real_gwas_of_chromosome_22(reference):
    names = ["height", "giant_height", "giant_bmi", "t2d", "t2d_predicted_same_people", "t2d_predicted_other_people"]
    traits = {name: ldlib.quality_control(ldlib.read_sumstats(name)) for name in names}
    fits = ldlib.genetic_correlations(traits, ldlib.read_ld_scores("eur"))
    text = {it.topic: it.text.replace("&#95;", "_") for it in fits.cautions()}
    assert "t2d and t2d_predicted_same_people: the intercept is 0.5" in text["Shared samples"]
    assert "t2d and t2d_predicted_other_people" not in text["Shared samples"]
    assert "giant_bmi: the intercept is 0.6" in text["An intercept below 1"]
    assert "LD scores of another ancestry" not in text


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Simulated files: two heritable traits, a null one and one of 400 people."""
    folder, scores = tmp_path_factory.mktemp("simulated"), make_scores(20_000)
    ldlib.write_ld_scores(scores, folder / "scores")
    first, second = make_traits(scores, h2=0.3)
    null = make_gwas(scores, np.random.default_rng(1).standard_normal(len(scores)))
    small = make_traits(scores, h2=0.3, n=400, seed=5)[0]
    bare = edited(second, effect_allele=pl.lit(None, pl.String), other_allele=pl.lit(None, pl.String))
    for name, gwas in {"first": first, "second": second, "null": null, "small": small}.items():
        ldlib.write_sumstats(gwas, folder / f"{name}.sumstats.gz")
    bare.frame.select("variant", "z", "n").write_csv(folder / "bare.csv")
    return folder


def test_awkward_traits_lose_no_pair_and_their_names_stay_text(study, tmp_path):
    traits = [
        {"path": "first.sumstats.gz", "name": HOSTILE},
        {"path": "second.sumstats.gz", "name": "=disease", "cases": 2000, "controls": 8000, "prevalence": 0.05},
        *("null.sumstats.gz", "small.sumstats.gz", "first.sumstats.gz", "bare.csv"),
    ]
    report = run_notebook("genetic_correlation", tmp_path / "out", cwd=study, traits=traits, ld_scores="scores")
    pairs = report.table("correlations").set_index(["first", "second"])
    assert len(pairs) == 15
    assert pairs.loc[(HOSTILE, "'=disease"), "rg"] == pytest.approx(0.5, abs=0.1)
    assert pairs.loc[(HOSTILE, "first"), "rg"] == pytest.approx(1)
    assert {"Too little signal", "The same GWAS twice", "Could not be used"} <= set(report.results["findings"])
    assert "<script" not in report.html
    assert "<em>é</em>" not in report.html
    assert "<mi>x</mi>" not in report.html
    assert (report.folder / "prevalence.pdf").exists()
    assert len(report.table("structure")) == len(report.table("structure_v")) == 21
    assert 'c("script_x_1_1", "disease", "null"' in (report.folder / "structure.R").read_text()


def test_one_trait_gives_a_heritability_report(study, tmp_path):
    options = {"traits": "first.sumstats.gz", "ld_scores": "scores", "intercept": 1}
    report = run_notebook("genetic_correlation", tmp_path / "out", cwd=study, **options)
    (row,) = report.table("heritability").to_dict("records")
    assert (row["h2"], row["free_h2"]) == pytest.approx((0.3, 0.3), abs=0.03)
    assert f"from chromosome 1 is {row['h2']:.3f}"[:-1] in report.text


def test_a_pair_that_cannot_be_aligned_is_an_error(study, tmp_path):
    message = refusal(
        "genetic_correlation", tmp_path / "out", cwd=study, traits="bare.csv,bare.csv", ld_scores="scores"
    )
    assert "bare.csv has no allele columns" in message
