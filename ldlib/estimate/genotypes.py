"""Standardising genotypes, for every method that uses a panel."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ldlib.results import Floats


def standardise(genotypes: ArrayLike, *, dtype: DTypeLike = np.float64) -> tuple[Floats, Floats]:
    """Return X (people x variants) with X'X = R, and the frequency of each counted allele.

    A missing call takes its variant's mean. A variant that does not vary becomes a column of zeros.
    """
    X: Floats = np.array(genotypes, dtype=dtype)
    mean = X.mean(axis=0)
    if np.isnan(mean).any():
        missing = np.isnan(X)
        X[missing] = 0
        mean = (X.sum(axis=0) / np.maximum(len(X) - missing.sum(axis=0), 1)).astype(X.dtype)
        np.copyto(X, mean, where=missing)
    X -= mean
    length = np.sqrt(np.vecdot(X.T, X.T))
    X *= np.divide(1, length, out=np.zeros_like(length), where=length > 1e-3)
    return X, mean.astype(np.float64) / 2
