"""The LD at one locus, checked once and held in the form that is cheapest to multiply by."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ldlib.correlation_matrix import ROUNDING, TILE, checked_entries, semi_definite
from ldlib.errors import InputError
from ldlib.estimate.genotypes import standardise
from ldlib.results import Displayed, Floats, Indices, Mask, as_table

if TYPE_CHECKING:
    import pandas as pd

MOST_VARIANTS = 200_000
MOST_GENOTYPES = 500_000_000  # people x variants
MOST_MATRIX_VARIANTS = 25_000
LEAST_CALL_RATE = 0.5  # below this, r is not fully corrected for missing calls
ZERO_EIGENVALUE = 1e-8
LANDMARKS = 1000  # LD of a higher rank is approximated by what this many variants predict, where it must be inverted


@dataclass(frozen=True, eq=False, repr=False)
class LD(Displayed):
    """Signed correlations R between the variants of a locus. Make one with `from_genotypes` or `from_matrix`.

    >>> ldlib.LD.from_genotypes(ldlib.read_panel("eur378_chr22").genotypes(range(100)))
    <LD of 100 variants>
    """

    values: Floats  # X with X'X = R (off the diagonal, if calls are missing) where `factored`, otherwise R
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
        if not in_sample and np.isnan(counts.sum()):  # missing calls shrink r in a panel; in a GWAS they shrink z alike
            X /= np.sqrt(np.maximum(1 - np.isnan(counts).mean(axis=0), LEAST_CALL_RATE))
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
        matrix, varies, notes = checked_entries(given)
        values, factored, repairs = semi_definite(matrix)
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
        return np.asarray(product - self._excess * b)

    @cached_property
    def _excess(self) -> Floats:
        """How far the correction for missing calls takes the diagonal of X'X above 1."""
        excess = np.vecdot(self.values.T, self.values.T) - 1 if self.factored else np.zeros(len(self))
        return np.where(excess > 1e-4, excess, 0)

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
