"""Orienting alleles, for both methods.

Whatever the order and the strand, a substitution is of one of four kinds. Each kind has a standard allele: the A or T
of A/C and A/G, the A of A/T and the C of C/G. Two tables agree on a variant if its kinds are equal, and a z passes
from one to the other through the standard allele. Only for A/T and C/G does that allele depend on the strand.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ldlib.errors import InputError
from ldlib.results import Floats, Mask
from ldlib.tables import Sumstats, single_byte

A, C, G, T, ABSENT, LONGER = range(6)  # a base and its complement add up to 3
_CODES = np.full(256, LONGER, np.uint8)  # by byte, with 0 for no allele
_CODES[[*b"ACGT", 0]] = A, C, G, T, ABSENT
# Kinds are bits, so that a variant whose other allele is unknown can be of several.
AC, AG, AT, CG = 1, 2, 4, 8
UNAMBIGUOUS = AC | AG
_KINDS = np.zeros((6, 6), np.uint8)
_KINDS[[A, C, T, G], [C, A, G, T]] = AC
_KINDS[[A, G, T, C], [G, A, C, T]] = AG
_KINDS[[A, T], [T, A]] = AT
_KINDS[[C, G], [G, C]] = CG
_KINDS[[A, T], ABSENT] = UNAMBIGUOUS | AT
_KINDS[[C, G], ABSENT] = UNAMBIGUOUS | CG


@dataclass(frozen=True)
class Alleles:
    """The effect and other alleles of a table's rows, as codes."""

    effect: NDArray[np.uint8]
    other: NDArray[np.uint8]

    @classmethod
    def of(cls, rows: pl.DataFrame) -> Self:
        def codes(alleles: pl.Series) -> NDArray[np.uint8]:
            letters = single_byte(alleles)
            if letters.has_nulls():
                letters = letters.zip_with(letters.is_not_null(), alleles.is_not_null().cast(pl.UInt8))
            return _CODES.take(letters.to_numpy())

        return cls(codes(rows["effect_allele"]), codes(rows["other_allele"]))

    @property
    def kind(self) -> NDArray[np.uint8]:
        """0 for anything but a substitution."""
        return _KINDS.take(self.effect * np.uint8(6) + self.other)

    def is_standard(self, ambiguous: Mask | bool = False) -> Mask:
        """Whether the effect allele is the standard one."""
        return np.asarray((self.effect == A) | (self.effect == T - ambiguous * np.uint8(T - C)))


def require_signs(gwas: Sumstats) -> None:
    """Refuse a GWAS whose z has lost its sign."""
    if len(gwas) >= 30 and not gwas.increasing and (gwas.frame["z"] >= 0).all():
        raise InputError(
            f"Every z in {gwas.source} is positive, so the direction of its effects seems to be lost. Name the "
            "signed column with `columns`, or set `increasing: true` if its effect allele always raises the trait."
        )


def opposed_share(first: Floats, second: Floats) -> float:
    """How often two frequencies of one allele lie on opposite sides of a half. NaN if too few are far from it."""
    clear = (np.abs(first - 0.5) > 0.1) & (np.abs(second - 0.5) > 0.1)
    return float(np.mean((first > 0.5)[clear] != (second > 0.5)[clear])) if clear.sum() >= 10 else np.nan


def refuse_reversed(share: float, source: str, other_source: str) -> None:
    if share > 0.85:
        raise InputError(
            f"The allele frequencies of {source} are at odds with {other_source}: at {share:.0%} of variants, the "
            "rarer allele of one is the commoner of the other. A file's effect allele is probably not the one assumed. "
            "Check its documentation, then name effect_allele, other_allele and frequency in `columns`."
        )
