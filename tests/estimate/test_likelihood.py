import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from ldlib import InputError, expected_z, log_likelihood, log_likelihood_ratio

PAIR = [[1, 0.8], [0.8, 1]]
TWINS = np.ones((2, 2))
N = 10_000
seeds = st.integers(0, 10_000)


def locus(seed, people=50, m=8):
    """z, R and theta, with z in the range of R. R is singular when there are no more people than variants."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(people, m)).cumsum(axis=1)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    R, theta = X.T @ X / people, rng.normal(0, 0.02, m)
    return np.sqrt(N) * R @ theta + X.T @ rng.normal(size=people) / np.sqrt(people), R, theta


def dense(z, R, theta):
    return multivariate_normal(np.sqrt(N) * R @ theta, R, allow_singular=True).logpdf(z)


def test_worked_examples():
    assert np.exp(log_likelihood([2.1, 1.5], PAIR, [0.02, 0], n=N)) == pytest.approx(0.2523, abs=5e-5)
    ratio = log_likelihood_ratio([3, 2.4], PAIR, [0.03, 0], against=[0, 0.03], n=N)
    assert np.exp(ratio) == pytest.approx(6.050, abs=5e-4)
    R = [[1, 0.5, 0.2], [0.5, 1, 0.4], [0.2, 0.4, 1]]
    assert expected_z(R, [0.02, 0, -0.01], n=N) == pytest.approx([1.8, 0.6, -0.6])


@given(seeds, st.sampled_from([4, 8, 50]), st.sampled_from([1, 8]))
def test_density_matches_scipy_at_full_and_low_rank(seed, people, m):
    z, R, theta = locus(seed, people, m)
    assert log_likelihood(z, R, theta, n=N) == pytest.approx(dense(z, R, theta))


@given(seeds, st.sampled_from([4, 50]))
def test_ratio_is_a_difference_of_densities(seed, people):
    z, R, theta = locus(seed, people)
    assert log_likelihood_ratio(z, R, theta, n=N) == pytest.approx(dense(z, R, theta) - dense(z, R, 0 * theta))
    ratio = log_likelihood_ratio(z, R, theta, against=theta[::-1], n=N)
    assert ratio == pytest.approx(dense(z, R, theta) - dense(z, R, theta[::-1]))


@given(seeds, st.sampled_from([4, 50]))
def test_recoding_alleles_and_shuffling_variants_change_nothing(seed, people):
    z, R, theta = locus(seed, people)
    rng = np.random.default_rng(seed)
    turn = np.diag(rng.choice([-1, 1], len(z)))[rng.permutation(len(z))]
    turned = log_likelihood(turn @ z, turn @ R @ turn.T, turn @ theta, n=N)
    assert turned == pytest.approx(log_likelihood(z, R, theta, n=N))


def test_single_precision_does_not_change_the_rank():
    z, R, theta = locus(1, people=20, m=100)
    assert log_likelihood(z, R.astype(np.float32), theta, n=N) == pytest.approx(dense(z, R, theta), abs=1e-3)


def test_z_outside_the_range_is_impossible():
    assert log_likelihood([2, 2], TWINS, [0.02, 0], n=N) == pytest.approx(-0.5 * np.log(4 * np.pi))
    assert log_likelihood([2, 1.99], TWINS, [0.02, 0], n=N) == -np.inf
    with pytest.raises(InputError, match="outside its range"):
        log_likelihood_ratio([2, 1.99], TWINS, [0.02, 0], n=N)


def test_shrinkage_makes_every_z_possible():
    z, theta, shrunk = [2, 1.9], np.array([0.02, 0]), 0.9 * TWINS + 0.1 * np.eye(2)
    assert log_likelihood(z, TWINS, theta, n=N, shrinkage=0.1) == pytest.approx(dense(z, shrunk, theta))
    ratio = log_likelihood_ratio(z, TWINS, theta, n=N, shrinkage=0.1)
    assert ratio == pytest.approx(dense(z, shrunk, theta) - dense(z, shrunk, 0 * theta))


@pytest.mark.parametrize("function", [log_likelihood, log_likelihood_ratio])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"z": [1, 2, 3]}, "z has shape"),
        ({"z": [1, np.nan]}, "z has missing"),
        ({"z": ["high", "low"]}, "array of numbers"),
        ({"theta": [0.1]}, "theta has shape"),
        ({"R": [1, 0.8]}, "square"),
        ({"R": [[1, 0.8], [0, 1]]}, "symmetric"),
        ({"R": [[2, 0.8], [0.8, 2]]}, "diagonal"),
        ({"R": [[1, 1.2], [1.2, 1]]}, "between -1 and 1"),
        ({"R": 1.9 * np.eye(3) - 0.9, "z": [0, 0, 0], "theta": [0, 0, 0]}, "negative eigenvalue"),
        ({"n": 0}, "one positive number"),
        ({"n": [100, 200]}, "one positive number"),
        ({"shrinkage": 2}, "between 0 and 1"),
    ],
)
def test_bad_input_is_refused_by_name(function, change, message):
    with pytest.raises(InputError, match=message):
        function(**{"z": [2, 1], "R": PAIR, "theta": [0.02, 0], "n": N} | change)
