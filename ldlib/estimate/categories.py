"""LD score regression with a column for each category: E(y_j) = intercept + N_j sum_c tau_c l_jc.

tau_c is what membership of category c adds to a variant's heritability, or to its genetic covariance.
Source: Finucane et al. (2015), Nature Genetics 47:1228.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ldlib.estimate.jackknife import Estimate, totals
from ldlib.results import Floats, Indices

DEPENDENT = 1e-8  # a column is left out if the earlier ones leave less than this share of it unexplained
RIDGE = 1e-13  # keeps the equations solvable without a block that holds all of a category


@dataclass(frozen=True, eq=False)
class Coefficients:
    tau: Floats  # from all blocks, then without each: (1 + blocks) x categories. 0 for a column that was left out
    inflation: Floats  # of each one's variance by the other columns. Infinite for a column that was left out
    spread: Floats  # the number of equal blocks that would hold each one's information as unevenly as these do
    intercept: Estimate

    def combined(self, factors: Floats) -> Estimate:
        return Estimate.of(self.tau @ factors)

    def of(self, category: int) -> Estimate:
        return Estimate.of(self.tau[:, category]) if self.inflation[category] < np.inf else Estimate.fixed()


class Equations:
    """X'WX and X'Wy for each block. They are made once, however many further columns are then tried beside them."""

    def __init__(
        self,
        columns: Sequence[Floats],
        rows: Indices,
        edges: Indices,
        *,
        y: Floats,
        n: Floats,
        weight: Floats,
        covariates: Sequence[Floats],
        intercept: float | None,
    ) -> None:
        """`columns` have an entry for each LD score. The other arrays have one for each of `rows`."""
        root = np.sqrt(weight)
        self.rows, self.edges, self.factor, self.intercept = rows, edges, n * root, intercept
        others = [y, np.ones_like(y), *covariates] if intercept is None else [y - intercept]
        self.first = len(others)  # of the categories
        self.X = self._weighted(columns, [root * other for other in others])
        self.sums = self._products(self.X, self.X)

    def _weighted(self, columns: Sequence[Floats], before: Sequence[Floats] = ()) -> Floats:
        X = np.empty((len(before) + len(columns), len(self.rows)), np.result_type(self.factor, np.float32))
        for at, row in enumerate(X):
            row[:] = before[at] if at < len(before) else self.factor * columns[at - len(before)][self.rows]
        return X

    def _products(self, X: Floats, Y: Floats) -> Floats:
        """In double precision, since categories are often nearly collinear."""
        blocks = [slice(start, end) for start, end in pairwise(self.edges)]
        return np.array([X[:, block].astype(float) @ Y[:, block].T.astype(float) for block in blocks])

    def solve(self, further: Sequence[Floats] = ()) -> Coefficients:
        sums = self.sums
        if further:
            Z = self._weighted(further)
            across = self._products(self.X, Z)
            sums = np.block([[sums, across], [across.mT, self._products(Z, Z)]])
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
        own = slice(self.first - 1, None)
        return Coefficients(slopes[:, own], inflation[own], spread[own], intercept)
