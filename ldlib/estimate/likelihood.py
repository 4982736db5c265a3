"""The summary-statistic likelihood, z ~ N(sqrt(n) R theta, R) (Hormozdiari et al. 2014; Zou et al. 2022).

theta holds the joint effects, in standard deviations of the trait per standard deviation of genotype.
"""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ldlib.errors import InputError
from ldlib.estimate.ld import as_numbers
from ldlib.results import Floats

ROUNDING = 1e-5  # what single precision can do to a correlation matrix


def expected_z(R: ArrayLike, theta: ArrayLike, *, n: float) -> Floats:
    """The mean of the marginal z statistics, sqrt(n) R theta.

    >>> ldlib.expected_z([[1, 0.5], [0.5, 1]], [0.1, 0], n=10_000)
    array([10.,  5.])
    """
    ld = _correlations(R)
    return ld @ _noncentrality(theta, n, len(ld))


def log_likelihood(z: ArrayLike, R: ArrayLike, theta: ArrayLike, *, n: float, shrinkage: float = 0.0) -> float:
    """The full log density of z.

    A singular R confines z to its range. The density is then the one on that subspace, and -inf for a z outside it.
    `shrinkage` replaces R by (1 - shrinkage) R + shrinkage I, under which every z is possible.

    >>> round(ldlib.log_likelihood([10, 5], [[1, 0.5], [0.5, 1]], [0.1, 0], n=10_000), 2)
    -1.69
    """
    ld = _correlations(R, shrinkage)
    residual = _numbers(z, "z", len(ld)) - ld @ _noncentrality(theta, n, len(ld))
    variances, directions = np.linalg.eigh(ld)
    if variances[0] < -ROUNDING * variances[-1]:
        raise InputError(
            f"R has a negative eigenvalue ({variances[0]:.2g}), so no genotypes have these correlations. "
            "Compute all of R from the same people without rounding, or raise `shrinkage`."
        )
    floor = max(1e-10 * variances[-1], -2 * variances[0])  # a negative eigenvalue shows how large the rounding is
    supported, along = variances > floor, directions.T @ residual
    if np.any(np.abs(along[~supported]) > 10 * np.sqrt(floor)):
        return -np.inf
    variances, along = variances[supported], along[supported]
    return float(-0.5 * np.sum(np.log(2 * np.pi * variances) + along**2 / variances))


def log_likelihood_ratio(
    z: ArrayLike, R: ArrayLike, theta: ArrayLike, *, n: float, against: ArrayLike | None = None, shrinkage: float = 0.0
) -> float:
    """How much better `theta` explains z than the effects `against` do (by default, no effects). Not posterior odds.

    >>> ldlib.log_likelihood_ratio([10, 5], [[1, 0.5], [0.5, 1]], [0.1, 0], n=10_000)
    50.0
    """
    ld = _correlations(R, shrinkage)
    if log_likelihood(z, ld, np.zeros(len(ld)), n=n) == -np.inf:
        raise InputError(
            "R is singular and z lies outside its range, so no effects could have produced z. "
            "Check that z and R count the same alleles. If R comes from a panel, set `shrinkage`, to 0.01 say."
        )
    first = _noncentrality(theta, n, len(ld))
    second = np.zeros(len(ld)) if against is None else _noncentrality(against, n, len(ld), "against")
    return float((first - second) @ (_numbers(z, "z", len(ld)) - ld @ (first + second) / 2))


def _numbers(values: ArrayLike, name: str, length: int | None = None) -> Floats:
    array = as_numbers(values, name).astype(np.float64)
    if length is not None and array.shape != (length,):
        raise InputError(f"{name} has shape {array.shape}, but R has {length} variants. Give one value for each.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} has missing or infinite values. Remove those variants from z, R and theta.")
    return array


def _noncentrality(theta: ArrayLike, n: float, length: int, name: str = "theta") -> Floats:
    if not isinstance(n, Real) or not 0 < n < np.inf:
        raise InputError("n must be one positive number: the sample size that all the variants share.")
    return _numbers(theta, name, length) * float(np.sqrt(n))


def _correlations(R: ArrayLike, shrinkage: float = 0.0) -> Floats:
    ld = _numbers(R, "R")
    if ld.ndim != 2 or ld.shape[0] != ld.shape[1] or ld.size == 0:
        raise InputError(f"R has shape {ld.shape}. Give a square matrix with a row for each variant.")
    if max(np.abs(ld - ld.T).max(), np.abs(np.diag(ld) - 1).max(), np.abs(ld).max() - 1) > ROUNDING:
        raise InputError("R must hold correlations: symmetric, between -1 and 1, with ones on the diagonal.")
    if not 0 <= shrinkage <= 1:
        raise InputError(f"shrinkage is {shrinkage}, but must lie between 0 and 1.")
    return (1 - shrinkage) * ld + shrinkage * np.eye(len(ld))
