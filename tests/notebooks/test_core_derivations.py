"""Notebooks 04 and 05: that they cover their method, and hold far from their defaults."""

import re

import nbformat
import pytest

from ldlib import InputError
from ldlib.ranges import require_between
from reports import ROOT, refusal, run_notebook

CROSS_TRAIT, BINARY = "04_cross_trait_ldsc", "05_binary_traits"

# For each topic: the heading that covers it, and something that its section must hold.
TOPICS = {
    CROSS_TRAIT: {
        "two traits and their assumptions": ("The model", "Independence"),
        "LD scores": ("A population with real LD", "ld_score"),
        "covariance and correlation": ("Genetic covariance and genetic correlation", "show_checks"),
        "z and chi-square": ("The product of two z statistics", r"\chi^2"),
        "iterated expectation": ("The tower law", r"\mid X_1, X_2"),
        "averaging over effects and noise": ("The inner expectation", "show_checks"),
        "the non-genetic term": ("The outer expectation", "(T_e) = N_s"),
        "pairs of strangers": ("Two different people", r"= \ell_j"),
        "a person paired with themself": ("One person twice: Isserlis's theorem", "show_checks"),
        "both kinds of pair": ("Adding up the pairs", "show_checks"),
        "the result": ("The regression equation", "show_checks"),
        "approximations": ("The size of each approximation", "exact fourth moments"),
        "shared people": ("Sample overlap moves the intercept and leaves the slope alone", "show_checks"),
        "either sign": ("Negative covariances", "show_checks"),
        "a constrained intercept": ("What fixing the intercept wrongly costs", "show_checks"),
        "weights and errors": ("From the equation to an estimator", "ldlib.genetic_correlation("),
        "papers": ("References", "An atlas of genetic correlations"),
    },
    BINARY: {
        "liability": ("The liability threshold model", "show_checks"),
        "sampling on the outcome": ("Ascertainment", "show_checks"),
        "haploid risk": ("Risk in the population", "haploid"),
        "genotype given status": ("Genotypes of cases and controls", "show_checks"),
        "three regression slopes": ("Population and sample marginal coefficients", "show_checks"),
        "the mean of z": ("The z statistic", r"\sqrt N\,c\,\alpha_j"),
        "two copies": ("From haploid to diploid", "show_checks"),
        "the result": ("The regression equation for two diseases", r"c_1c_2\,\rho_g"),
        "shared people": ("The intercept from shared cases and controls", "N_{00}"),
        "the result, simulated": ("Simulating ascertained studies", "show_checks"),
        "conversions": ("Observed and liability scales", "liability_factor"),
        "a scale-free correlation": ("Why the genetic correlation needs no conversion", "show_checks"),
        "unbalanced studies": ("Effective sample size", "4NP(1-P)"),
        "meta-analysis": ("The sum over cohorts", "show_checks"),
        "beyond first order": ("A rare disease with large effects", "show_checks"),
        "selection on two traits": ("Controls screened for both diseases", "show_checks"),
        "papers": ("References", "Dempster"),
    },
}


def cells(name):
    return nbformat.read(ROOT / "notebooks" / "derivations" / f"{name}.ipynb", as_version=4).cells


def prose(report):
    return " ".join(report.text.split())


def sections(name):
    """The text, code and computed prose under each heading, up to the next."""
    parts = []
    for cell in cells(name):
        parts.append(cell.source if cell.cell_type == "markdown" else cell.source.replace("# ", ""))
        parts += [output.get("data", {}).get("text/markdown", "") for output in cell.get("outputs", ())]
    _, *pieces = re.split(r"^#+ (?:\d+\. )?(.+)$", "\n".join(parts), flags=re.MULTILINE)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


@pytest.mark.parametrize("name", TOPICS)
def test_every_topic_has_its_section(name):
    found = sections(name)
    missing = [topic for topic, (heading, mark) in TOPICS[name].items() if mark not in found.get(heading, "")]
    assert not missing


def test_cross_trait_with_negative_covariances_and_complete_overlap(tmp_path):
    parameters = {"h2_1": 0.2, "h2_2": 0.8, "rg": -0.7, "re": -0.5, "n1": 100, "n2": 400, "overlap": 1}
    report = run_notebook(CROSS_TRAIT, tmp_path / "out", **parameters, replicates=600, seed=7)
    assert report.results["genetic_covariance"] == pytest.approx(-0.28)
    assert report.results["intercept"] == pytest.approx(100 * (-0.28 - 0.2) / 200)
    assert "100 and 400 people, and share 100" in prose(report)
    assert "in place of -0.70" in prose(report)


def test_binary_traits_with_a_common_disease_and_a_negative_correlation(tmp_path):
    parameters = {"prevalence_1": 0.25, "prevalence_2": 0.04, "case_fraction_1": 0.3, "case_fraction_2": 0.6}
    parameters |= {"h2_1": 0.6, "h2_2": 0.5, "rg": -0.6, "re": -0.2, "n": 300, "overlap": 0.3, "replicates": 200}
    report = run_notebook(BINARY, tmp_path / "out", **parameters, seed=7)
    assert report.results["c"] == pytest.approx([0.7767, 1.0994], abs=1e-3)
    assert report.results["large_effect_ratios"] == pytest.approx([1.39, 0.97, 0.61], abs=0.015)
    assert f"correlation of -0.60 appears as {report.results['screened_rg']:.2f}" in prose(report)


def test_an_impossible_parameter_stops_the_run_with_its_range(tmp_path):
    assert "rg is 1.5. This notebook needs a number from -0.9 to 0.9" in refusal(BINARY, tmp_path / "out", rg=1.5)


@pytest.mark.parametrize("value", [-0.1, 1.1, float("nan"), "half", None])
def test_values_outside_a_range_are_refused(value):
    with pytest.raises(InputError, match=r"overlap is .* from 0 to 1"):
        require_between(n=(5, 5, 10), overlap=(value, 0, 1))
