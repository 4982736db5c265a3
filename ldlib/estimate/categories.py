"""LD score regression with a column for each category: E(y_j) = intercept + N_j sum_c tau_c l_jc.

tau_c is what membership of category c adds to a variant's heritability, or to its genetic covariance.
Source: Finucane et al. (2015), Nature Genetics 47:1228.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from ldlib.estimate.jackknife import Estimate, totals
from ldlib.results import Floats, Indices

DEPENDENT = 1e-8  # a column is left out if the earlier ones leave less than this share of it unexplained
RIDGE = 1e-13  # keeps the equations solvable without a block that holds all of a category


@dataclass(frozen=True, eq=False)
class Columns:
    scores: Sequence[ArrayLike]  # l_jc for each category, at every variant that has LD scores
    rows: Indices  # those that are in the regression
    m: Floats


@dataclass(frozen=True, eq=False)
class Coefficients:
    tau: Floats  # from all blocks, then without each: (1 + blocks) x categories. 0 for a column that was left out
    inflation: Floats  # of each one's variance by the other columns. Infinite for a column that was left out
    spread: Floats  # the number of equal blocks that would hold each one's information as unevenly as these do
    intercept: Estimate
    drift: float  # the slope of the covariate

    def combined(self, factors: Floats) -> Estimate:
        return Estimate.of(self.tau @ factors)

    def of(self, category: int) -> Estimate:
        return Estimate.of(self.tau[:, category]) if self.inflation[category] < np.inf else Estimate.fixed()


class Equations:
    """X'WX and X'Wy for each block. They are made once, however many further columns are then tried beside them."""

    def __init__(
        self,
        columns: Columns,
        edges: Indices,
        y: Floats,
        n: Floats,
        weight: Floats,
        covariates: Sequence[Floats],
        intercept: float | None,
    ) -> None:
        root = np.sqrt(weight)
        self.edges, self.factor, self.intercept = edges, n * root, intercept
        others = [y, np.ones_like(y), *covariates] if intercept is None else [y - intercept]
        self.first = len(others)  # of the categories
        self.X = np.empty((self.first + len(columns.scores), len(y)), y.dtype)
        self.X[: self.first] = root * others
        for row, column in zip(self.X[self.first :], columns.scores, strict=True):
            row[:] = self.factor * np.asarray(column)[columns.rows]
        with threadpool_limits(1, "blas"):  # On a busy machine, threads would wait for each other at every block.
            self.sums = _products(self.X, self.X, edges)

    def solve(self, further: Sequence[Floats] = (), edges: Indices | None = None) -> Coefficients:
        """`further` columns are added last, and hold just the regression's variants. `edges` are of other blocks."""
        sums = self.sums if edges is None else _products(self.X, self.X, edges)
        if further:
            Z = self.factor * further
            across = _products(self.X, Z, self.edges)
            sums = np.block([[sums, across], [across.mT, _products(Z, Z, self.edges)]])
        sums = totals(sums)
        length = np.sqrt(sums[0].diagonal()[1:].clip(1e-300))
        XWX = sums[:, 1:, 1:] / length / length[:, None] + RIDGE * np.eye(len(length))
        kept = np.linalg.cholesky(XWX[0]).diagonal() ** 2 > DEPENDENT
        XWX, XWy = XWX[:, kept][:, :, kept], sums[:, 1:, :1][:, kept] / length[kept, None]
        slopes, (inflation, spread) = np.zeros((len(sums), len(kept))), np.full((2, len(kept)), np.inf)
        slopes[:, kept] = np.linalg.solve(XWX, XWy)[..., 0] / length[kept]
        inverse = np.linalg.inv(XWX[0])
        variance_by_block = np.vecdot(inverse @ (XWX[0] - XWX[1:]), inverse)
        inflation[kept] = inverse.diagonal()
        spread[kept] = variance_by_block.sum(axis=0) ** 2 / (variance_by_block**2).sum(axis=0)
        intercept = Estimate.of(slopes[:, 0]) if self.intercept is None else Estimate.fixed(self.intercept)
        own, drift = slice(self.first - 1, None), float(slopes[0, 1]) if self.first > 2 else 0.0
        return Coefficients(slopes[:, own], inflation[own], spread[own], intercept, drift)


def _products(X: Floats, Y: Floats, edges: Indices) -> Floats:
    """X Y' for each block, in double precision, since categories are often nearly collinear."""
    return np.array([X[:, a:b].astype(float) @ Y[:, a:b].T.astype(float) for a, b in pairwise(edges)])
