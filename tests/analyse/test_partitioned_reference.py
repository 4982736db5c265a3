"""Partitioned heritability, cell types and covariance by category against ldsc's own numbers."""

import json
import re

import numpy as np
import pytest

import ldlib


@pytest.fixture(scope="module")
def cases(reference):
    return reference / "cases/partitioned"


def expected(cases, kind):
    return json.loads((cases / "expected.json").read_text())[kind]


def as_in(cases, command):
    """The GWAS, the scores and the options that one of ldsc's commands names."""
    flags = dict(re.findall(r"--(\S+) ?((?!--)\S*)", command.replace("-chr ", " ")))
    options = {"method": "ldsc", "blocks": int(flags["n-blocks"]) if "n-blocks" in flags else None}
    if flags["ref-ld"] == "annotations":
        return [ldlib.read_sumstats("red_cells")], ldlib.read_ld_scores("red_cells_scores"), options
    for flag, name in {"intercept-h2": "intercept", "chisq-max": "chi2_max"}.items():
        if flag in flags:
            options[name] = float(flags[flag])
    traits = [
        ldlib.read_sumstats(cases / it) for it in (flags.get("h2") or flags.get("h2-cts") or flags["rg"]).split(",")
    ]
    scores = ldlib.read_ld_scores(
        [cases / prefix for prefix in flags["ref-ld"].split(",")],
        frequencies=cases / "panel.22" if "frqfile" in flags or "rg" in flags else None,
        common_only="not-M-5-50" not in flags,
    )
    return traits, scores, options | {"weights": ldlib.read_ld_scores(cases / flags["w-ld"])}


def assert_fit(fit, case):
    assert fit.variants == case["variants"]
    found = fit.line.slope.value, fit.line.slope.se, fit.intercept
    np.testing.assert_allclose(found, [case["total"], case["total_se"], case["intercept"]], rtol=1e-6)
    coefficients = [fit.line.coefficients.of(at) for at in range(len(case["m"]))]
    np.testing.assert_allclose([it.value for it in coefficients], case["coefficient"], rtol=1e-6)
    np.testing.assert_allclose([it.se for it in coefficients], case["coefficient_se"], rtol=1e-6)


@pytest.mark.parametrize("number", range(10))
def test_every_heritability_and_enrichment_is_ldscs(cases, number):
    case = expected(cases, "heritability")[number]
    (gwas,), scores, options = as_in(cases, case["command"])
    result = ldlib.partitioned_heritability(gwas, scores, **options)
    assert_fit(result.total, case)
    table = result.table
    if "share" not in case:
        assert table.enrichment.isna().all()
        assert "Coefficients only" in [caution.topic for caution in result.cautions()]
        return
    continuous = table.category.isin(["tss_distance", "recombination", "dnase_score"]).to_numpy()
    assert table[continuous].drop(columns=["category", "coefficient", "coefficient_se"]).isna().all(axis=None)
    compared = ~continuous & (table.category != "base")
    for column in "variant_share", "share", "share_se", "enrichment", "enrichment_se", "p":
        theirs = np.array(case["enrichment_p" if column == "p" else column], float)
        np.testing.assert_allclose(table[column][compared], theirs[compared], rtol=1e-6, err_msg=column)


@pytest.mark.parametrize("number", range(2))
def test_every_cell_type_is_ldscs(cases, number):
    case = expected(cases, "cell_types")[number]
    (gwas,), scores, options = as_in(cases, case["command"])
    table = ldlib.cell_types(gwas, scores, cases / case["command"].split()[-1], **options).table
    for column in "coefficient", "coefficient_se", "p":
        np.testing.assert_allclose(table.set_index("cell_type")[column][case["cell_types"]], case[column], rtol=1e-6)


@pytest.mark.parametrize("number", [2, 3])
def test_covariance_is_that_of_one_fit_with_ldscs_starting_weights(cases, number):
    case = expected(cases, "covariance")[number]
    traits, scores, options = as_in(cases, case["command"])
    result = ldlib.partitioned_covariance(*traits, scores, **options)
    for fit, name in (result.total.first, "first"), (result.total.second, "second"), (result.total, "covariance"):
        assert_fit(fit, case[name])
    np.testing.assert_allclose([result.total.rg, result.total.rg_se], [case["rg"], case["rg_se"]], rtol=1e-6)
    if "disjoint" in case["name"]:
        np.testing.assert_allclose(result.table.covariance, case["covariance"]["category_total"], rtol=1e-6)
        np.testing.assert_allclose(result.table.share_se, case["covariance"]["plain_share_se"], rtol=1e-6)
