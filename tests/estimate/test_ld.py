import numpy as np
import pytest
from finemap_cases import draw_genotypes

from ldlib import LD, InputError
from ldlib.correlation_matrix import _eigenvalues_exceed
from ldlib.estimate.ld import MOST_MATRIX_VARIANTS, MOST_VARIANTS

GENOTYPES = draw_genotypes(np.random.default_rng(1), people=40)
R = np.corrcoef(GENOTYPES.T)


def changed(matrix, entries):
    matrix = matrix.copy()
    for place, value in entries.items():
        matrix[place] = value
    return matrix


@pytest.mark.parametrize("ld", [LD.from_genotypes(GENOTYPES), LD.from_matrix(R, panel_size=40)])
def test_both_forms_act_as_the_dense_matrix(ld):
    for b in (np.random.default_rng(2).normal(size=60), np.eye(60)[7] * 30):
        assert ld.times(b) == pytest.approx(R @ b, abs=1e-4)
    assert ld.r(5) == pytest.approx(R[5], abs=1e-6)
    assert ld.among([9, 2, 4]) == pytest.approx(R[np.ix_([9, 2, 4], [9, 2, 4])], abs=1e-6)
    assert ld.least_r(np.arange(4)) == pytest.approx(np.abs(R[:4, :4]).min(), abs=1e-6)
    d, U = ld.spectrum
    assert (U.T * d) @ U == pytest.approx(R, abs=1e-5)
    assert ld.notes == ()


def test_a_missing_call_takes_the_mean_and_a_constant_variant_is_marked():
    genotypes = changed(GENOTYPES, {(0, 0): np.nan})
    genotypes[:, 3], genotypes[:, 4] = 2, np.nan
    ld = LD.from_genotypes(genotypes)
    filled = changed(GENOTYPES, {(0, 0): GENOTYPES[1:, 0].mean()})
    assert ld.r(0)[1] == pytest.approx(np.corrcoef(filled.T)[0, 1] / (1 - 1 / len(filled)) ** 0.5, abs=1e-6)
    assert np.flatnonzero(~ld.varies).tolist() == [3, 4]


@pytest.mark.parametrize(("blank", "diagonal"), [(np.nan, np.nan), (np.nan, 1), (0, 0)])
@pytest.mark.parametrize("variant", [0, 17])
def test_a_blank_row_is_a_monomorphic_variant(blank, diagonal, variant):
    matrix = R.copy()
    matrix[variant], matrix[:, variant], matrix[variant, variant] = blank, blank, diagonal
    assert np.flatnonzero(~LD.from_matrix(matrix, in_sample=True).varies).tolist() == [variant]


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (R**2, "r-squared"),
        ((R**2).round(2), "r-squared"),
        (np.abs(R), "r-squared"),
        (R[:-1], "not square"),
        (R[0], "not square"),
        (np.tril(R), "not symmetric"),
        (changed(R, {(0, 1): -R[0, 1], (1, 0): -R[0, 1]}), "not positive semi-definite"),
        (np.where(np.abs(R) > 0.4, R, 0), "not positive semi-definite"),
        (changed(R, {(3, 8): np.nan, (8, 3): np.nan}), "NaN at row 3, column 8"),
        (changed(R, {(3, 8): np.inf}), "does not hold correlations"),
        (np.cov(GENOTYPES.T), "not covariances"),
        ([["a", "b"], ["c", "d"]], "array of numbers"),
        (np.broadcast_to(0.0, (MOST_MATRIX_VARIANTS + 1,) * 2), "the limit is"),
    ],
)
def test_a_wrong_matrix_is_refused_with_the_cause(matrix, cause):
    with pytest.raises(InputError, match=cause):
        LD.from_matrix(matrix, panel_size=40)


@pytest.mark.parametrize(
    ("genotypes", "cause"),
    [
        (changed(GENOTYPES, {(0, 0): -9}), "allele counts from 0 to 2"),
        (GENOTYPES[0], "people x variants"),
        (np.broadcast_to(np.int8(0), (10, MOST_VARIANTS + 1)), "The limits are"),
        (np.broadcast_to(np.int8(0), (100_000, 10_000)), "The limits are"),
    ],
)
def test_wrong_genotypes_are_refused_with_the_cause(genotypes, cause):
    with pytest.raises(InputError, match=cause):
        LD.from_genotypes(genotypes)


@pytest.mark.parametrize("options", [{}, {"panel_size": 500, "in_sample": True}, {"panel_size": 0}])
def test_a_matrix_needs_one_origin(options):
    with pytest.raises(InputError, match="panel_size"):
        LD.from_matrix(R, **options)


def test_textbook_matrices_without_negative_entries_are_accepted():
    decaying = 0.8 ** np.abs(np.subtract.outer(np.arange(300), np.arange(300)))
    blocks = np.kron(np.diag([0.9, 0.05, 0.5]), np.ones((10, 10)))
    np.fill_diagonal(blocks, 1)
    for matrix in (decaying, blocks, np.eye(30), [[1, 0.6], [0.6, 1]], [[1]]):
        assert LD.from_matrix(matrix, in_sample=True).r(0) == pytest.approx(np.array(matrix)[0], abs=1e-6)


@pytest.mark.parametrize(
    ("matrix", "repair"),
    [
        (R.round(2), "negative eigenvalues"),
        (changed(R, {(0, 1): R[0, 1] + 1e-4}), "asymmetric"),
        (R * 0.999, "diagonal"),
    ],
)
def test_rounding_is_repaired_and_reported(matrix, repair):
    before = matrix.copy()
    ld = LD.from_matrix(matrix, panel_size=40)
    repaired = ld.among(np.arange(60))
    assert repair in " ".join(ld.notes)
    assert repaired == pytest.approx(R, abs=0.02)
    assert np.diag(repaired) == pytest.approx(1, abs=1e-5)
    assert np.linalg.eigvalsh(repaired)[0] > -1e-3
    assert np.array_equal(matrix, before)


def test_a_large_matrix_is_repaired_without_its_eigenvectors(monkeypatch):
    monkeypatch.setattr("ldlib.correlation_matrix.MOST_DECOMPOSED", 10)
    ld = LD.from_matrix(R.round(3), panel_size=40)
    assert "shrinking" in ld.notes[0]
    assert ld.among(np.arange(60)) == pytest.approx(R, abs=0.011)
    assert np.linalg.eigvalsh(ld.among(np.arange(60)))[0] > 0


@pytest.mark.parametrize("gap", [-1e-4, 1e-4])
def test_the_blocked_test_of_eigenvalues_agrees_with_the_eigenvalues(gap):
    R = np.corrcoef(np.random.default_rng(0).standard_normal((700, 400)).cumsum(axis=0)).round(3)
    least = np.linalg.eigvalsh(R)[0]
    assert _eigenvalues_exceed(R.astype(np.float32), least + gap) == (gap < 0)


def test_a_large_matrix_of_low_rank_is_factored_and_still_checked():
    large = np.corrcoef(draw_genotypes(np.random.default_rng(3), people=80, variants=2000).T)
    ld = LD.from_matrix(large, panel_size=80)
    assert len(ld.values) == 79
    assert ld.r(1234) == pytest.approx(large[1234], abs=1e-4)
    with pytest.raises(InputError, match="semi-definite"):
        LD.from_matrix(changed(large, {(700, 701): -large[700, 701], (701, 700): -large[700, 701]}), panel_size=80)
