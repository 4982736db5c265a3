"""Scales of binary traits, and the intercept of shared people."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from regression_cases import edited, make_scores, make_traits

from ldlib import InputError, heritability
from ldlib.estimate.liability import case_control_intercept, effective_n, liability_factor, overlap_intercept

SCORES = make_scores()
GWAS = make_traits(SCORES)[0]


def test_the_factor_equals_ldsc():
    assert liability_factor(0.01, 0.5) == pytest.approx(0.551907298)


def test_total_and_effective_n_give_one_liability_from_different_observed_scales():
    total = heritability(replace(GWAS, case_fraction=0.1), SCORES, prevalence=0.02)
    both = replace(edited(GWAS, n_effective=pl.col("n") * effective_n(0.1, 0.9)), case_fraction=0.1)
    effective = heritability(both, SCORES, prevalence=0.02)
    assert effective.liability().interval() == pytest.approx(total.liability().interval())
    assert total.liability().value == pytest.approx(total.h2 * liability_factor(0.02, 0.1))
    assert (total.scale.name, total.scale.lower_bound) == ("observed (10% cases)", True)
    assert (effective.scale.name, effective.scale.lower_bound) == ("observed (50% cases)", False)
    assert effective.table["h2_liability"][0] == effective.liability().value != effective.liability(0.1).value


def test_a_quantitative_trait_has_no_liability():
    assert np.isnan(heritability(GWAS, SCORES).liability(0.1).value)


def test_the_intercept_is_the_correlation_of_null_z_scores():
    groups = [((1, 1), 30), ((1, 0), 10), ((0, 1), 5), ((0, 0), 150), ((1, np.nan), 60), ((np.nan, 0), 145)]
    status = np.array([pair for pair, count in groups for _ in range(count)])
    weights = np.nan_to_num((status - np.nanmean(status, axis=0)) / np.nanstd(status, axis=0))
    z = np.random.default_rng(0).standard_normal((10_000, len(status))) @ weights
    counts = {"shared_cases": 30, "case_then_control": 10, "control_then_case": 5, "shared_controls": 150}
    assert case_control_intercept((100, 155), (35, 305), **counts) == pytest.approx(np.corrcoef(z.T)[0, 1], abs=0.03)
    assert overlap_intercept(400, 100, shared=100, correlation=-0.5) == -0.25


@pytest.mark.parametrize(
    "call",
    [
        lambda: liability_factor(1, 0.5),
        lambda: overlap_intercept(10, 20, shared=11, correlation=1),
        lambda: case_control_intercept((10, 10), (20, 20), shared_cases=8, case_then_control=8),
    ],
)
def test_impossible_numbers_are_refused(call):
    with pytest.raises(InputError):
        call()
