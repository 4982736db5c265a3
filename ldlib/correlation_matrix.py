"""Checking that a matrix holds correlations, and repairing what rounding did to it."""

import math

import numpy as np

from ldlib.errors import InputError
from ldlib.results import Floats, Mask

MOST_DECOMPOSED = 5000  # for more variants, eigenvalues take minutes, so a cheaper repair is tried first
ROUNDING = 0.01  # the largest fault in one entry that rounding to two decimals can explain
HARMLESS_EIGENVALUE = 1e-3  # how far below zero an eigenvalue may lie and need no repair
TILE = 256  # rows handled at once, to stay in the processor's cache


def checked_entries(given: Floats) -> tuple[Floats, Mask, tuple[str, ...]]:
    """A symmetric single-precision copy with a unit diagonal, which variants vary, and what was repaired."""
    R = np.array(given, dtype=np.float32, order="C")
    varies = np.ones(len(R), dtype=bool)
    for j in np.flatnonzero(~(np.abs(R[np.argmax(np.count_nonzero(np.abs(R[:TILE]) > 0, axis=1))]) > 0)):
        blank = np.delete(R[j], j)
        if np.isnan(blank).all() or (not R[j, j] > 0 and not np.nan_to_num(blank).any()):
            varies[j] = False
    R[~varies], R[:, ~varies] = 0, 0
    R[~varies, ~varies] = 1
    least, most = R.min(), R.max()
    if np.isnan(least):
        row, column = np.argwhere(np.isnan(R))[0]
        raise InputError(f"The LD matrix has NaN at row {row}, column {column}. Remove the variants that have no LD.")
    diagonal_fault, range_fault = np.abs(R.diagonal() - 1).max(), max(most, -least) - 1
    if max(diagonal_fault, range_fault) > ROUNDING:
        raise InputError(
            f"The LD matrix does not hold correlations: its entries run from {least:.3g} to {most:.3g}, and its "
            f"diagonal is up to {diagonal_fault:.3g} from 1. Give signed r, not covariances."
        )
    asymmetry = _symmetrise(R)
    if asymmetry > 1.001 * ROUNDING:
        raise InputError(
            f"The LD matrix is not symmetric: mirrored entries differ by up to {asymmetry:.3g}. "
            "Give the whole square matrix, with rows and columns in the same order."
        )
    if least >= 0 and _looks_unsigned(R[:TILE, :TILE]):
        raise InputError(
            "The LD matrix has no negative entry, so it looks like r-squared or |r|. Give signed r (in PLINK, --r)."
        )
    if range_fault > 0:
        R.clip(-1, 1, out=R)
    np.fill_diagonal(R, 1)
    faults = {"was asymmetric": asymmetry, "had a diagonal off 1": diagonal_fault, "went beyond ±1": range_fault}
    notes = (
        f"The LD matrix {what} by up to {size:.1g}; this was repaired." for what, size in faults.items() if size > 1e-6
    )
    return R, varies, tuple(notes)


def _symmetrise(R: Floats) -> float:
    """Average R with its transpose in place, and return the largest difference between the two."""
    largest = 0.0
    for i in range(0, len(R), TILE):
        for j in range(0, i + 1, TILE):
            lower, upper = R[i : i + TILE, j : j + TILE], R[j : j + TILE, i : i + TILE].T
            if not np.array_equal(lower, upper):
                largest = max(largest, float(np.abs(lower - upper).max()))
                lower[:] = upper[:] = (lower + upper) / 2
    return largest


def _looks_unsigned(R: Floats) -> bool:
    """Whether a matrix with no negative entry has lost its signs.

    Measured correlations near zero fall on both sides of it. A textbook matrix, such as r^|j-k|, may be all
    positive, but unlike a measured one it stays semi-definite when a root is taken of each entry.
    """
    weak_pairs = np.count_nonzero((R > 0) & (R < 0.1)) // 2
    return bool(weak_pairs >= 10 and np.linalg.eigvalsh(R ** (1 / 8))[0] < -HARMLESS_EIGENVALUE)


def semi_definite(R: Floats) -> tuple[Floats, bool, tuple[str, ...]]:
    """R or a factor of it, whether it is a factor, and what was repaired. Refuses R if it is far from valid."""
    if (X := _thin_factor(R)) is not None:
        return X, True, ()
    if _eigenvalues_exceed(R, -HARMLESS_EIGENVALUE):
        return R, False, ()
    if len(R) > MOST_DECOMPOSED and _eigenvalues_exceed(R, -ROUNDING):
        R /= 1 + ROUNDING
        np.fill_diagonal(R, 1)
        return R, False, ("The LD matrix had small negative eigenvalues; this was repaired by shrinking each r by 1%.",)
    limit = ROUNDING * math.sqrt(len(R))  # independent rounding errors move eigenvalues by less than this
    if not _eigenvalues_exceed(R, -limit):
        raise InputError(
            f"The LD matrix is not positive semi-definite: it has an eigenvalue below {-limit:.2g}, which rounding "
            "cannot explain. Compute every entry from the same people and alleles, with no threshold or window."
        )
    d, U = np.linalg.eigh(R)
    X = (U[:, d > 0] * np.sqrt(d[d > 0])).T
    note = f"The LD matrix had negative eigenvalues, down to {d[0]:.2g}; this was repaired by setting them to zero."
    return X / np.linalg.norm(X, axis=0), True, (note,)


def _thin_factor(R: Floats) -> Floats | None:
    """X with X'X = R by pivoted Cholesky, if a large R has low rank. Finding it shows that R is semi-definite."""
    if len(R) < 2000:
        return None
    X = np.empty((min(len(R) // 8, 1000), len(R)), dtype=np.float32)
    left = R.diagonal().copy()
    for rank in range(len(X)):
        j = left.argmax()
        if left[j] < 1e-4:
            probes = np.random.default_rng(0).standard_normal((4, len(R)), dtype=np.float32)
            error = probes @ R - (probes @ X[:rank].T) @ X[:rank]
            return X[:rank] if np.abs(error).max() < HARMLESS_EIGENVALUE else None
        X[rank] = (R[j] - X[:rank, j] @ X[:rank]) / np.sqrt(left[j])
        left -= X[rank] ** 2
    return None


def _eigenvalues_exceed(R: Floats, floor: float) -> bool:
    """Whether R - floor I has a Cholesky factor, which is far quicker to learn than the eigenvalues."""
    from scipy.linalg.lapack import spotrf

    shifted = R.copy()
    np.fill_diagonal(shifted, R.diagonal() - floor)
    return bool(spotrf(shifted.T, overwrite_a=True, clean=False)[1] == 0)
