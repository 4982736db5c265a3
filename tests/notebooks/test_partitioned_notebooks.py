"""The analysis and the derivation of partitioned heritability, away from their defaults."""

import pytest
from breaking import unbroken_checks

import ldlib
from reports import refusal, run_notebook

BREAKS = [
    ("expected = 1 + n * L @ tau", "expected = n * L @ tau"),
    ("np.reshape(n, (-1, 1)) * L,", "np.reshape(n, (-1, 1)) * np.roll(L, 1, axis=1),"),
    ("np.sqrt((blocks - 1) * values", "np.sqrt(values"),
    ("within = tau @ overlap", "within = tau * np.diag(overlap)"),
    ("return difference[0] / standard_error(difference)", "return difference[0] / difference[1:].std()"),
    ("within / size - (total - within) / (M - size)", "(total - within) / (M - size) - within / size"),
    ("np.column_stack([np.eye(4)[quarter], np.log(plain)])", "np.ones((M, 1))"),
    ("root_weight = 1 / (line * np.sqrt(L_real[:, 0].clip(1)))", "root_weight = 1 / line"),
    ("[1, 0, 10]), np.array", "[1, 0, 5]), np.array"),
    ("fit(row, L[:, :2], n, plain, 2)", "fit(row, L, n, plain, 2)"),
    ("(overlap @ slopes[:-1])[2]", "(overlap @ slopes[:-1])[1]"),
]


def test_scores_and_cell_types_from_files(reference, tmp_path):
    cases = reference / "cases/partitioned"
    files = {"ld_scores": [cases / "binary.22", cases / "continuous.22"], "frequencies": cases / "panel.22"}
    files |= {"weights": cases / "weights.22", "cell_types": cases / "cell_types.ldcts"}
    report = run_notebook("partitioned_heritability", tmp_path / "out", **files)
    table = report.table("categories").set_index("category")
    assert table.enrichment["dnase"] > 2
    assert table.enrichment.isna().tolist() == [False] * 9 + [True] * 3
    assert report.table("cell_types").cell_type[0] == report.results["cell_types"][0]["cell_type"] == "urothelial"
    assert "Too little signal to divide" in report.text


def test_a_trait_of_the_users_own_needs_ld_scores(tmp_path):
    ldlib.write_sumstats(ldlib.read_sumstats("height"), tmp_path / "mine.gz")
    assert "Choose LD scores" in refusal("partitioned_heritability", tmp_path / "out", trait=tmp_path / "mine.gz")


@pytest.mark.slow
def test_the_derivation_holds_at_other_values(tmp_path):
    report = run_notebook("07_partitioned_heritability", tmp_path / "out", n=90_000, h2=0.1, boost=20, seed=7)
    assert report.results["one_column_h2"] < 0.085 < 0.092 < report.results["h2_with_ld"]


@pytest.mark.slow
def test_each_check_of_the_derivation_can_fail():
    assert unbroken_checks("07_partitioned_heritability", BREAKS) == []
