"""Candidate estimators of genetic correlation that use more of Cov(z_s, z_t) = a_st R + b_st R^2 than its diagonal.

Along any unit direction u, E[(u'z_s)(u'z_t)] = a_st d + b_st q + t_st, with d = u'Ru, q = u'R^2 u and a nugget t for
noise that ignores LD. Each candidate chooses directions, pools them into bins, and fits that line by generalised least
squares. Directions come from one half of the panel, and d and q from the other. Notebook 06 derives all of this.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, eigh

from ldlib.estimate.genotypes import standardise

VARIANCE_EDGES = np.array([0.01, 0.02, 0.04, 0.07, 0.12, 0.2, 0.35, 0.6, 1, 1.7, 3, 5, 8, 13, 20, 32])
SCORE_EDGES = np.array([0.2, 0.35, 0.5, 0.7, 0.9, 1.2, 1.5, 2])  # relative to the mean LD score
FAMILY = np.repeat(["eigenvectors", "residuals", "variants", "plug-in"], [17, 9, 9, 17])  # of each bin
RESIDUAL_DRIFT = 1.5  # drift moves residuals further than eigenvectors that overfit as much; chosen on the trial seed


@dataclass(frozen=True)
class Candidate:
    families: tuple[str, ...]
    drift: str = "ignored"  # or "frequencies", "shared", "free", or "ratio" (each bin's d is unknown)
    nugget: bool = True
    least_variance: float = 0  # bins of directions with less are left out


CANDIDATES = {
    "Panel taken as exact": Candidate(("plug-in",), nugget=False),
    "Cross-fitted": Candidate(("eigenvectors",)),
    "Cross-fitted, drift fitted": Candidate(("eigenvectors",), "shared"),
    "Cross-fitted, drift from frequencies": Candidate(("eigenvectors",), "frequencies"),
    "Noise correlation only": Candidate(("residuals", "variants"), "ratio"),
    "Neighbour residuals": Candidate(("residuals", "variants"), "frequencies"),
    "Two families": Candidate(("eigenvectors", "residuals"), "free"),
    # Added after the real height pair showed that per-variant noise is not the same at all variants.
    "Neighbour residuals, guarded": Candidate(("residuals", "variants"), "frequencies", least_variance=0.04),
}


@dataclass(frozen=True)
class Moments:
    """Sums over the directions in each bin, for one block or (with a leading axis) for many."""

    design: np.ndarray  # bins x (q, d, 1, d - lambda); lambda is the variance in the half that chose the direction
    noise: np.ndarray  # bins x bins: the covariance of the products, up to a constant
    products: np.ndarray  # bins x (z1 z1, z2 z2, z1 z2) x draws


def scaled(genotypes):
    return standardise(genotypes, dtype=np.float32)[0]


def eigenvectors(X):
    variance, people = eigh(X @ X.T, driver="evd")
    kept = variance > 1e-3
    return X.T @ (people[:, kept] / np.sqrt(variance[kept])), variance[kept]


def residuals(X, steps=8, window=50, ridge=0.01):
    """Each variant less its prediction from a few of those before it, chosen by forward selection."""
    R = X.T @ X
    np.fill_diagonal(R, 1)
    rows = np.arange(len(R))
    near = rows[:, None] - np.arange(window + 1)  # column 0 is the variant itself
    exists, near = near >= 0, np.maximum(near, 0)
    covariance, variance = R[rows[:, None], near] * exists, exists + np.float32(ridge)
    weights, chosen = np.zeros_like(covariance), []
    weights[:, 0] = 1
    for _ in range(steps):
        gain = covariance**2 / variance.clip(1e-4)
        gain[:, 0] = 0
        best = rows, gain.argmax(axis=1)
        column, recipe = R[near[best][:, None], near] * exists, np.zeros_like(weights)
        column[best] += ridge
        recipe[best] = 1
        for old_column, old_recipe in chosen:  # Gram-Schmidt
            column -= old_column * old_column[best][:, None]
            recipe -= old_recipe * old_column[best][:, None]
        worthwhile = gain[best] > np.maximum(0.08 * covariance[:, 0], 0.002)
        scale = (worthwhile / np.sqrt(variance[best].clip(1e-4)))[:, None]
        chosen.append((column * scale, recipe * scale))
        step = covariance[best][:, None] * scale
        covariance, weights = covariance - step * chosen[-1][0], weights - step * chosen[-1][1]
        variance = variance - chosen[-1][0] ** 2
    U = np.zeros_like(R)
    U[near[exists], np.nonzero(exists)[0]] = weights[exists]
    U /= np.linalg.norm(U, axis=0)
    return U, np.square(X @ U).sum(axis=0)


def held_out(genotypes, block, U):
    """d and q from people who did not choose U. Twice the whole less the mean of its halves cancels their bias."""

    def estimate(people):
        X = scaled(people)
        along = X[:, block] @ U
        return np.array([np.square(along).sum(axis=0), (along * ((X @ X.T) @ along)).sum(axis=0)])

    return 2 * estimate(genotypes) - (estimate(genotypes[::2]) + estimate(genotypes[1::2])) / 2


def in_bins(values, edges, family):
    bins = np.flatnonzero(family == FAMILY)
    return (bins[np.digitize(values, edges).clip(max=len(bins) - 1)] == np.arange(len(FAMILY))[:, None]).astype("f")


def products(pool, z):
    first, second = z[:, 0], z[:, 1]
    return np.stack([pool @ (first * first), pool @ (second * second), pool @ (first * second)], axis=1)


def block_moments(genotypes, block, z, relative_score, typed_score, excess):
    """genotypes: the panel at a block and its flanks.  z: variants x 2 x draws.

    relative_score: each variant's LD score over the genome's mean.  typed_score: that mean, over typed variants alone.
    excess: about the mean chi-square less 1; it only sets the weights.
    """
    X = scaled(genotypes[:, block])
    U, variance = eigenvectors(X)
    pool = in_bins(variance, VARIANCE_EDGES, "plug-in")
    design = pool @ np.c_[variance**2, variance, np.ones_like(variance), np.zeros_like(variance)]
    noise = np.diag(pool @ (variance + excess / typed_score * variance**2) ** 2)
    observed = products(pool, np.tensordot(U, z, (0, 0)))
    singles = in_bins(relative_score, SCORE_EDGES, "variants") / relative_score.astype("f")
    observed += products(singles, z)
    design += singles @ np.c_[relative_score * typed_score, np.ones((len(z), 2)), np.zeros(len(z))]
    for train, test in ((genotypes[::2], genotypes[1::2]), (genotypes[1::2], genotypes[::2])):
        X = scaled(train[:, block])
        (U1, variance1), (U2, variance2) = eigenvectors(X), residuals(X)
        U, variance = np.hstack([U1, U2]), np.r_[variance1, variance2]
        pool = (
            np.hstack(
                [in_bins(variance1, VARIANCE_EDGES, "eigenvectors"), in_bins(variance2, VARIANCE_EDGES, "residuals")]
            )
            / 2
        )
        d, q = held_out(test, block, U)
        design += pool @ np.c_[q, d, np.ones_like(d), d - variance]
        observed += products(pool, np.tensordot(U, z, (0, 0)))
        X = scaled(test[:, block])
        along, pool = np.hstack([X @ U, X]), np.hstack([pool, singles / 2])
        noise += pool @ np.square(along.T @ (along + excess / typed_score * (X @ X.T) @ along)) @ pool.T
    return Moments(design, noise, observed)


def stack(blocks):
    return Moments(*(np.array([getattr(b, name) for b in blocks]) for name in ("design", "noise", "products")))


def estimate(candidate, moments, *, drift):
    """r_g, its block-jackknife standard error, and the three intercepts with theirs, for each draw.

    drift: Hudson's Fst between panel and GWAS, from allele frequencies, times the people in half of the panel.
    """
    design = moments.design.copy()
    design[:, FAMILY == "residuals", 3] *= RESIDUAL_DRIFT
    _, d, count, overfit = moments.design.sum(axis=0).T
    used = np.isin(FAMILY, candidate.families) & (count > 0) & (d - overfit >= candidate.least_variance * count)
    design, observed = design[:, used], moments.products[:, used]
    precision = np.linalg.inv(moments.noise.sum(axis=0)[np.ix_(used, used)])
    if candidate.drift == "frequencies":  # the truth if both populations have drifted equally
        design[..., 1] += drift * design[..., 3]
    columns = [0, 1] + [2] * candidate.nugget + [3] * (candidate.drift == "free")

    def solve(X, y, weight):
        """The fit to all blocks, and to first order each block's pull on it."""
        total = X.sum(axis=0)
        fit = np.linalg.solve(total.T @ weight @ total, total.T @ weight)
        value = fit @ y.sum(axis=0)
        return value, fit @ (y - X @ value)

    value, pull = solve(design[..., columns], observed.reshape(*observed.shape[:2], -1), precision)
    value, pull = value.reshape(len(columns), 3, -1), pull.reshape(len(design), len(columns), 3, -1)
    if candidate.drift in ("shared", "ratio"):  # an error in d is common to the three products, so fit them together
        unknown = design[..., 3:]
        if candidate.drift == "ratio":
            unknown = design[..., 1:2] * np.eye(used.sum())[:, FAMILY[used] == "residuals"]
        lines = np.array([block_diag(*[block] * 3) for block in design[..., columns]])
        for draw in range(value.shape[2]):
            a = value[1, :, draw]
            r = a[2] / np.sqrt(abs(a[0] * a[1]))
            among = np.array([[2, 2 * r * r, 2 * r], [2 * r * r, 2, 2 * r], [2 * r, 2 * r, 1 + r * r]])
            X = np.concatenate([lines, np.concatenate([unknown * each for each in a], axis=1)], axis=2)
            y = observed[..., draw].swapaxes(1, 2).reshape(len(X), -1, 1)
            joint, joint_pull = solve(X, y, np.kron(np.linalg.inv(among), precision))
            order = np.arange(3 * len(columns)).reshape(3, -1).T
            value[..., draw], pull[..., draw] = joint[order, 0], joint_pull[:, order, 0]
    without, factor = correlation((value[0] - pull[:, 0]).swapaxes(0, 1)), np.sqrt(len(design) - 1)
    return correlation(value[0]), factor * without.std(axis=0), value[1], factor * pull[:, 1].std(axis=0)


def correlation(slopes):
    return slopes[2] / np.sqrt(np.where((slopes[0] > 0) & (slopes[1] > 0), slopes[0] * slopes[1], np.nan))
