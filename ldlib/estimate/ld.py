"""The LD at one locus, checked once and held in the form that is cheapest to multiply by."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ldlib.errors import InputError
from ldlib.estimate.genotypes import standardise
from ldlib.results import Displayed, Floats, Indices, Mask, as_table

if TYPE_CHECKING:
    import pandas as pd

MOST_VARIANTS = 200_000
MOST_GENOTYPES = 500_000_000  # people x variants
MOST_MATRIX_VARIANTS = 25_000
MOST_DECOMPOSED = 5000  # for more variants, eigenvalues take minutes, so a cheaper repair is tried first
ROUNDING = 0.01  # the largest fault in one entry that rounding to two decimals can explain
HARMLESS_EIGENVALUE = 1e-3  # how far below zero an eigenvalue may lie and need no repair
ZERO_EIGENVALUE = 1e-8
LANDMARKS = 1000  # LD of a higher rank is approximated by what this many variants predict, where it must be inverted
TILE = 256  # rows handled at once, to stay in the processor's cache


@dataclass(frozen=True, eq=False, repr=False)
class LD(Displayed):
    """Signed correlations R between the variants of a locus. Make one with `from_genotypes` or `from_matrix`.

    >>> ldlib.LD.from_genotypes(ldlib.read_panel("eur378_chr22").genotypes(range(100)))
    <LD of 100 variants>
    """

    values: Floats  # X with X'X = R where `factored`, otherwise R
    factored: bool
    in_sample: bool
    panel_size: float  # people; infinite for an in-sample matrix
    varies: Mask  # False for a variant that is monomorphic in the panel
    frequency: Floats | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def from_genotypes(cls, genotypes: ArrayLike, *, in_sample: bool = False) -> LD:
        """LD from allele counts, people x variants, with NaN for a missing call. R itself is never formed."""
        counts = as_numbers(genotypes, "The genotypes")
        if counts.ndim != 2 or len(counts) < 3 or not counts.size:
            raise InputError(f"The genotypes have shape {counts.shape}. Give people x variants, with 3 or more people.")
        if counts.shape[1] > MOST_VARIANTS or counts.size > MOST_GENOTYPES:
            raise InputError(
                f"The locus has {counts.shape[1]:,} variants in {len(counts):,} people. The limits are "
                f"{MOST_VARIANTS:,} variants and {MOST_GENOTYPES:,} genotypes: use a smaller region or fewer people."
            )
        least, most = np.fmin.reduce(counts, axis=None), np.fmax.reduce(counts, axis=None)
        if not 0 <= least <= most <= 2 + ROUNDING:
            raise InputError(
                f"The genotypes run from {least:g} to {most:g}. Give allele counts from 0 to 2, with NaN where missing."
            )
        X, frequency = standardise(counts, dtype=np.float32)
        return cls(X, True, in_sample, len(X), np.einsum("ij,ij->j", X, X) > 0, frequency)

    @classmethod
    def from_matrix(cls, R: ArrayLike, *, panel_size: float | None = None, in_sample: bool = False) -> LD:
        """LD from signed correlations, measured in `panel_size` other people or in the GWAS's own sample.

        Faults that rounding explains are repaired and listed in `notes`; larger ones are refused. A variant whose
        whole row is NaN or zero, as tools write a monomorphic one, is marked as not varying.
        """
        if in_sample == (panel_size is not None):
            raise InputError(
                "Say where the LD matrix comes from: give either panel_size= (the people in its reference panel) "
                "or in_sample=True (it was computed on the GWAS's own sample)."
            )
        if panel_size is not None and not 3 <= panel_size < math.inf:
            raise InputError(f"panel_size is {panel_size}. Give the number of people in the panel, 3 or more.")
        given = as_numbers(R, "The LD matrix")
        if given.ndim != 2 or given.shape[0] != given.shape[1] or not given.size:
            raise InputError(f"The LD matrix is not square: its shape is {given.shape}. Give variants x variants.")
        if len(given) > MOST_MATRIX_VARIANTS:
            raise InputError(
                f"The LD matrix has {len(given):,} variants, and the limit is {MOST_MATRIX_VARIANTS:,}. "
                "Use a smaller region, or genotypes."
            )
        matrix, varies, notes = _checked_entries(given)
        values, factored, repairs = _semi_definite(matrix)
        return cls(values, factored, in_sample, panel_size or math.inf, varies, notes=notes + repairs)

    def __len__(self) -> int:
        return len(self.varies)

    def __repr__(self) -> str:
        return f"<LD of {len(self):,} variants>"

    @property
    def table(self) -> pd.DataFrame:
        return as_table([{"variants": len(self), "panel_size": self.panel_size, "in_sample": self.in_sample}])

    def times(self, b: Floats) -> Floats:
        """R b. Entries of b below single precision are skipped, so a sharp effect costs only a few columns."""
        size = np.abs(b)
        used = np.flatnonzero(size > 1e-10 * size.max())
        columns = used if 20 * len(used) < len(b) else slice(None)
        weights = np.where(size > 1e-20, b, 0)[columns].astype(np.float32)  # subnormal numbers are slow
        product = (self.values[:, columns] @ weights) @ self.values if self.factored else weights @ self.values[columns]
        return np.asarray(product, dtype=np.float64)

    def r(self, variants: int | Indices) -> Floats:
        """Correlations of every variant with the given one; for several, a row for each."""
        rows = self.values[:, variants].T @ self.values if self.factored else self.values[variants]
        return np.asarray(rows, dtype=np.float64).clip(-1, 1)

    def among(self, variants: ArrayLike) -> Floats:
        """The dense R of some variants."""
        values = self.subset(variants).values.astype(np.float64)
        return (values.T @ values if self.factored else values).clip(-1, 1)

    def least_r(self, variants: Indices, enough: float = 0) -> float:
        """The least |r| among some variants, or the first value found below `enough`."""
        part, least = self.subset(variants), 1.0
        for start in range(0, len(part), TILE):
            least = min(least, float(np.abs(part.r(np.arange(start, min(start + TILE, len(part))))).min()))
            if least < enough:
                break
        return least

    def subset(self, variants: ArrayLike) -> LD:
        """The LD of some variants, in the order given."""
        chosen = np.arange(len(self))[np.asarray(variants)]
        if np.array_equal(chosen, np.arange(len(self))):
            return self
        values = self.values[:, chosen] if self.factored else self.values[np.ix_(chosen, chosen)]
        frequency = None if self.frequency is None else self.frequency[chosen]
        return replace(self, values=values, varies=self.varies[chosen], frequency=frequency)

    def scaled(self, scales: Floats) -> LD:
        """The covariances of the variants, each multiplied by its scale."""
        scales = scales.astype(np.float32)
        return replace(self, values=self.values * scales if self.factored else self.values * scales * scales[:, None])

    def joined(self, lead: int, others: Indices, R: Floats) -> LD:
        """With LD for variants that had none. R is that of the lead and them, and the lead is their only link."""
        values, varies, r = self.values.copy(), self.varies.copy(), R[0, 1:]
        varies[others] = True
        values[:, others] = np.outer(values[:, lead], r)
        if self.factored:
            d, V = np.linalg.eigh(R[1:, 1:] - np.outer(r, r))
            values = np.vstack([values, np.zeros((len(others), len(self)), dtype=np.float32)])
            values[-len(others) :, others] = (V * np.sqrt(d.clip(0))).T
        else:
            values[others] = values[:, others].T
            values[np.ix_(others, others)] = R[1:, 1:]
        return replace(self, values=values, varies=varies)

    def of_low_rank(self, importance: Floats) -> LD:
        """This LD, or the part of it that the most important variants and an even spread of others predict."""
        if min(self.values.shape) <= LANDMARKS:
            return self
        spread = np.linspace(0, len(self) - 1, LANDMARKS // 2).astype(int)
        landmarks = np.union1d(np.argsort(-importance)[: LANDMARKS // 4], spread)
        d, U = self.subset(landmarks).spectrum
        whitening = U[d > ROUNDING] / np.sqrt(d[d > ROUNDING, None])
        return replace(self, values=(whitening @ self.r(landmarks)).astype(np.float32), factored=True)

    @property
    def factor(self) -> Floats:
        """X with X'X = R, and no more rows than columns."""
        if self.factored and len(self.values) <= len(self):
            return self.values
        d, U = self.spectrum
        return np.asarray(np.sqrt(d)[:, None] * U)

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The positive eigenvalues of R in rising order, and their eigenvectors as rows."""
        if not self.factored or len(self.values) >= len(self):
            d, V = np.linalg.eigh(self.among(np.arange(len(self))))
            return d[d > ZERO_EIGENVALUE], V.T[d > ZERO_EIGENVALUE]
        slabs = [slice(start, start + 4 * TILE) for start in range(0, len(self), 4 * TILE)]
        doubles = (self.values[:, slab].astype(np.float64) for slab in slabs)
        d, V = np.linalg.eigh(sum(X @ X.T for X in doubles))  # X X' is smaller than R, with the same eigenvalues
        d, V = d[d > ZERO_EIGENVALUE], V[:, d > ZERO_EIGENVALUE]
        U, left = np.empty((len(d), len(self))), (V / np.sqrt(d)).T
        for slab in slabs:
            np.matmul(left, self.values[:, slab].astype(np.float64), out=U[:, slab])
        return d, U

    def per_variant(self, values: ArrayLike, name: str) -> Floats:
        """A copy of the values, checked to hold one number or NaN for each variant."""
        numbers = as_numbers(values, name).astype(np.float64)
        if numbers.shape != (len(self),):
            raise InputError(
                f"{name} has shape {numbers.shape}, but the LD has {len(self):,} variants. Give one value for each "
                "variant, in the same order. Genotypes must be people x variants."
            )
        if np.isinf(numbers).any():
            raise InputError(f"{name} is infinite at index {np.isinf(numbers).argmax()}. Give finite numbers.")
        return numbers


def as_numbers(values: ArrayLike, name: str) -> Floats:
    """An array of the values, not copied where they are numbers already."""
    try:
        array = np.asarray(values)
        return array if array.dtype.kind in "fiu" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None


def _checked_entries(given: Floats) -> tuple[Floats, Mask, tuple[str, ...]]:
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


def _semi_definite(R: Floats) -> tuple[Floats, bool, tuple[str, ...]]:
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
