"""The categories of variants by which LD scores are split."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from ldlib.results import Floats

COMMON = 0.05  # heritability refers to variants with MAF above this


@dataclass(frozen=True, eq=False)
class Categories:
    """The columns of A, a matrix of annotations with a row for each variant of the panel. They may overlap."""

    names: tuple[str, ...]
    m: Floats  # each column's sum over the variants that heritability refers to
    m_all: Floats | None = None  # and over all variants
    overlap: Floats | None = None  # see `overlap_of`; over the variants of `m`
    annotations: pl.DataFrame | None = None  # if they were computed here: the panel's table, with A in `columns`

    @property
    def columns(self) -> list[str]:
        return [f"{name}L2" for name in self.names]

    @cached_property
    def whole(self) -> Floats:
        """The sum of categories that counts each variant once. Without `overlap` they are taken as disjoint."""
        if "base" in (names := [name.lower() for name in self.names]):
            return np.asarray(np.eye(len(names))[names.index("base")])
        if self.overlap is None:
            return np.ones(len(self.names))
        return np.linalg.lstsq(self.overlap[:-1, :-1], self.overlap[:-1, -1])[0].round(9)

    def without_second_base(self) -> "Categories":
        """Sets that were joined may each have brought one."""
        at = [k for k, name in enumerate(self.names) if not re.fullmatch("base_+", name)]
        m_all = None if self.m_all is None else self.m_all[at]
        overlap = None if self.overlap is None else self.overlap[np.ix_([*at, -1], [*at, -1])]
        return Categories(tuple(self.names[k] for k in at), self.m[at], m_all, overlap)

    def added(self, factors: Floats) -> pl.Expr:
        terms = [factor * pl.col(name) for name, factor in zip(self.columns, factors, strict=True) if factor]
        return pl.sum_horizontal(0.0, *terms).cast(pl.Float64)


def overlap_of(batches: Iterable[Floats]) -> Floats:
    """A'A, after a last column of ones is added to A. So its last row holds the categories' sizes, and the total."""
    parts = []
    for A in batches:
        sizes = np.ones((1, len(A))) @ A
        parts.append(np.block([[A.T @ A, sizes.T], [sizes, len(A)]]))
    return np.asarray(sum(parts))
