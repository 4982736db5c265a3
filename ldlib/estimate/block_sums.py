"""Weighted least squares from sums over blocks, so that leaving a block out is only a subtraction."""

from collections.abc import Callable, Sequence

import numpy as np

from ldlib.results import Floats, Indices

PIECE = 512  # variants that are added in their own precision. The pieces are then added in double precision
CACHED = 512 * PIECE  # variants that are worked on at once. Under 500 pieces, numpy would not let other threads run
Rows = slice | Indices
Terms = Callable[[Rows], tuple[Sequence[Floats], Floats, Floats]]  # the predictors, y and the weight at some rows


def block_sums(terms: Terms, partitions: Sequence[Indices]) -> list[Floats]:
    """X'WX beside X'Wy for each block, as blocks x predictors x (predictors + 1), for each set of block edges."""
    count = partitions[0][-1]
    whole = count // PIECE * PIECE
    pieces = [_piece_sums(*terms(slice(start, min(start + CACHED, whole)))) for start in range(0, whole, CACHED)]
    # The sum up to an edge is that of the whole pieces before it and, if the edge cuts one, of part of that piece.
    edges = np.concatenate(partitions)
    cut = edges[edges % PIECE > 0, None]
    rows = cut // PIECE * PIECE + np.arange(PIECE)
    predictors, y, weight = terms(rows.ravel().clip(max=count - 1))
    parts = _piece_sums(predictors, y, weight * (rows < cut).ravel())
    up_to = np.concatenate([np.zeros((1, *parts.shape[1:])), *pieces]).cumsum(axis=0)[edges // PIECE]
    up_to[edges % PIECE > 0] += parts
    return [
        np.diff(sums, axis=0) for sums in np.split(up_to, np.cumsum([len(it) for it in partitions[:-1]], dtype=int))
    ]


def _piece_sums(predictors: Sequence[Floats], y: Floats, weight: Floats) -> Floats:
    columns = [column.reshape(-1, PIECE) for column in (*predictors, y)]
    sums = np.empty((len(y) // PIECE, len(predictors), len(columns)))
    for i, predictor in enumerate(predictors):
        weighted = (weight * predictor).reshape(-1, PIECE)
        sums[:, i, :i] = sums[:, :i, i]
        for j in range(i, len(columns)):
            sums[:, i, j] = np.vecdot(weighted, columns[j])
    return sums


def solve(sums: Floats) -> Floats:
    """The coefficients for each of a stack of such sums. They are NaN where the predictors are collinear."""
    XWX, XWy = sums[..., :-1], sums[..., -1]
    with np.errstate(all="ignore"):
        scale = np.abs(XWX.diagonal(axis1=1, axis2=2)) ** -0.5
        values, vectors = np.linalg.eigh(np.nan_to_num(XWX * scale[:, None] * scale[..., None], posinf=0, neginf=0))
        values[np.abs(values) < 2e-6] = np.nan
        coefficients: Floats = scale * np.einsum("bik,bk,bjk,bj->bi", vectors, 1 / values, vectors, scale * XWy)
    return coefficients
