"""N from standard errors and frequencies, on simulated studies whose N is known."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ldlib

VARIANTS = 3000
SEEDS = st.integers(0, 2**31)


def study(seed, n, variance=1.0, panel=None, effect="BETA"):
    """`variance` is the trait's, or 4 for log odds ratios with `n` the effective N. `panel` people give EAF."""
    random = np.random.default_rng(seed)
    p = random.uniform(0.02, 0.98, VARIANTS)
    se = np.sqrt(variance / (2 * p * (1 - p) * n)) * random.normal(1, 0.002, VARIANTS)
    beta = random.normal(0, 1.2, VARIANTS) * se
    frequency = random.binomial(2 * panel, p) / (2 * panel) if panel else p
    ids = {"SNP": [f"rs{k}" for k in range(VARIANTS)], "EA": "A", "OA": "G"}
    return pl.DataFrame(ids | {"EAF": frequency, effect: np.exp(beta) if effect == "OR" else beta, "SE": se})


@settings(max_examples=15)
@given(seed=SEEDS, panel=st.sampled_from([None, 60, 500]), decimals=st.sampled_from([3, 4, 8]), imputed=st.booleans())
def test_noise_leaves_one_cohorts_n_alone(seed, panel, decimals, imputed):
    info = np.random.default_rng(seed + 1).uniform(0.5 if imputed else 1, 1, VARIANTS)
    table = study(seed, 100_000 * info, panel=panel).with_columns(pl.col("SE").round(decimals), INFO=info)
    size = ldlib.read_sumstats(table, n=100_000).size
    assert (set(size.values), size.from_data) == ({100_000}, False)


@settings(max_examples=5)
@given(seed=SEEDS)
@pytest.mark.parametrize("shares", [[0.3, 1], [0.9, 0.95, 1, 1]])
def test_one_n_that_hides_a_varying_one(seed, shares):
    n = 100_000 * np.random.default_rng(seed + 1).choice(shares, VARIANTS)
    for gwas in (
        ldlib.read_sumstats(study(seed, n, variance=50), n=100_000),
        ldlib.read_sumstats(study(seed, n).with_columns(N=100_000)),
    ):
        assert np.median(np.abs(gwas.size.values.to_numpy() / n - 1)) < 0.01
        assert set(gwas.table.n) == set(gwas.stated_size.values) == {100_000}
        assert "its own N" in gwas.reading["N"]
    np.testing.assert_allclose(gwas.size.values, n, rtol=0.05)
    assert gwas.keep(n < 100_000).size.values.max() < 98_000


def test_a_varying_n_in_the_file_is_trusted():
    n = np.random.default_rng(0).choice([30_000, 100_000], VARIANTS)
    assert not ldlib.read_sumstats(study(0, 100_000).with_columns(N=n)).size.from_data


COUNTS = {"cases": 10_000, "controls": 90_000}  # an effective N of 36,000 in one cohort


@pytest.mark.parametrize(
    ("table", "given", "expected"),
    [
        (study(1, 36_000, 4), COUNTS, (36_000, "total N", True)),
        (study(1, 20_000, 4), COUNTS, (20_000, "effective N", True)),
        (study(1, 20_000, 4, panel=500), COUNTS, (20_000, "effective N", True)),
        (study(1, 100_000, 0.09), COUNTS, (36_000, "total N", False)),  # a linear model of 0 and 1
        (study(1, 100_000, 0.09, effect="OR"), COUNTS, (36_000, "total N", False)),
        (study(1, 20_000, 4, effect="OR"), {"n": 100_000}, (20_000, "effective N", True)),
        (study(1, 20_000, 4, effect="OR"), {}, (20_000, "effective N", True)),
        (study(1, 20_000, 4, effect="OR"), {"n_effective": 21_000}, (21_000, "effective N", False)),
        (study(1, 20_000, 4), {"n": 100_000}, (100_000, "N", False)),  # nothing says that the trait is binary
    ],
)
def test_log_odds_give_the_effective_n(table, given, expected):
    size = ldlib.read_sumstats(table, **given).size
    assert (size.effective.median(), size.kind, size.from_data) == (pytest.approx(expected[0], rel=0.02), *expected[1:])


@pytest.mark.parametrize("given", [{"n_effective": 100_000}, {"n": 130}, {"cases": 900_000, "controls": 900_000}])
def test_an_n_that_the_errors_rule_out_is_refused(given):
    with pytest.raises(ldlib.InputError, match=r"imply an effective N of (19|20),\d{3}"):
        ldlib.read_sumstats(study(1, 20_000, 4, effect="OR"), **given)


def test_errors_that_ignore_the_frequency_say_nothing():
    se = 1 / np.sqrt(np.random.default_rng(0).choice([30_000, 100_000], VARIANTS))
    assert not ldlib.read_sumstats(study(0, 100_000).with_columns(SE=se), n=100_000).size.from_data


@pytest.mark.parametrize("ratio", [pl.lit(None, pl.Float64), pl.col("BETA").exp()])
def test_odds_ratios_beside_a_beta_do_not_make_a_trait_binary(ratio):
    size = ldlib.read_sumstats(study(0, 100_000, variance=50).with_columns(OR=ratio), n=100_000).size
    assert (size.binary, size.from_data) == (False, False)


def test_chromosome_x_sets_no_standard():
    autosomes, x = study(0, 100_000).with_columns(CHR=pl.lit("1")), study(1, 150_000).with_columns(CHR=pl.lit("X"))
    assert not ldlib.read_sumstats(pl.concat([autosomes[500:], x[:500]]), n=100_000).size.from_data


def test_a_strong_locus_of_score_tests_keeps_its_n():
    table = study(0, 5000).with_columns(BETA=pl.col("SE") * np.random.default_rng(0).uniform(0, 45, VARIANTS))
    assert not ldlib.read_sumstats(table, n=5000).size.from_data
