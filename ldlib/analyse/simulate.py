"""Seeded GWAS on a panel's real LD, drawn from the summary-statistic likelihood z ~ N(sqrt(N) R theta, R)."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ldlib.errors import InputError, expect
from ldlib.estimate.genotypes import standardise
from ldlib.results import Floats
from ldlib.tables import SUMSTATS_SCHEMA, LDScores, Panel, Sumstats

MOST_GENOTYPES = 250_000_000  # 2 GB in memory


class Population:
    """A population whose LD is the panel's, faded to nothing over a few hundred variants.

    A small panel shows chance LD at every distance, which no population has. Here each stretch of variants is carried
    by two copies of the panel's people, fading from one to the next. That gives a factor F with R = F'F.
    """

    def __init__(self, panel: Panel, *, span: int = 400) -> None:
        X, self.frequency = _standardised(panel)
        self.variants, people = len(panel), panel.people
        starts = np.flatnonzero(np.diff(panel.frame["chrom"].rle_id(), prepend=-1))
        self.stretches: list[tuple[slice, slice, Floats]] = []  # columns of F, its rows there, and that part of it
        top = 0
        for first, last in pairwise([*starts, len(panel)]):
            for start in range(first, last, span):
                part = X[:, start : min(start + span, last)]
                angle = np.arange(part.shape[1], dtype=np.float32) * (np.pi / 2 / span)
                factor = np.vstack([part * np.cos(angle), part * np.sin(angle)])
                self.stretches.append((slice(start, start + part.shape[1]), slice(top, top + 2 * people), factor))
                top += people
            top += people
        self.carriers = top

    def carried(self, effects: Floats) -> Floats:
        """F times each column."""
        values = np.zeros((self.carriers, effects.shape[1]), np.float32)
        for columns, rows, factor in self.stretches:
            values[rows] += factor @ effects[columns]
        return values

    def associations(self, values: Floats) -> Floats:
        """F' times each column. Standard normal values give noise whose covariance is R."""
        return np.concatenate([factor.T @ values[rows] for _, rows, factor in self.stretches])

    def ld_scores(self) -> Floats:
        """The sums of squares along each row of R. A stretch is in LD only with itself and its two neighbours."""
        scores = np.zeros(self.variants)
        for columns, _, factor in self.stretches:
            scores[columns] += np.square(factor.T @ factor).sum(axis=1)
        for (columns, rows, factor), (next_columns, next_rows, next_factor) in pairwise(self.stretches):
            shared = rows.stop - next_rows.start  # carriers of both; none across the end of a chromosome
            squares = np.square(factor[len(factor) - shared :].T @ next_factor[:shared])
            scores[columns] += squares.sum(axis=1)
            scores[next_columns] += squares.sum(axis=0)
        return scores


def simulate_gwas(
    panel: Panel,
    scores: LDScores,
    *,
    n: float | Sequence[float],
    h2: float | Sequence[float],
    rg: ArrayLike = 0.0,
    cross_intercept: ArrayLike = 0.0,
    causal_share: float = 1.0,
    names: Sequence[str] | None = None,
    seed: int | np.random.Generator = 0,
) -> list[Sumstats]:
    """A polygenic GWAS for each entry of `n` and `h2`, with signal scaled so that E(z_j^2) = 1 + N h^2 l_j / M.

    rg, cross_intercept: one number for all pairs, or a matrix. See `overlap_intercept` for what shared people give.

    >>> panel = ldlib.read_panel("eur378_chr22", region="22:30000000-35000000")
    >>> first, second = ldlib.simulate_gwas(panel, ldlib.compute_ld_scores(panel), n=[5e4, 8e4], h2=0.01, rg=0.5)
    """
    expect("scores", scores, LDScores, "Use read_ld_scores or compute_ld_scores.")
    rng, population = np.random.default_rng(seed), Population(panel)
    sizes, heritabilities = np.broadcast_arrays(np.atleast_1d(n), np.atleast_1d(h2))
    if not (np.all(sizes > 0) and np.all((heritabilities >= 0) & (heritabilities <= 1)) and 0 < causal_share <= 1):
        raise InputError("To simulate, n must be positive, h2 from 0 to 1, and causal_share above 0 and at most 1.")
    count = len(sizes)
    genetic, shared = _root("rg", rg, count), _root("cross_intercept", cross_intercept, count)

    ld_score = panel.frame.join(scores.frame, on="variant", how="left", maintain_order="left")["ld_score"].to_numpy()
    # What chance LD is left would inflate the signal, so each variant's is brought to its LD score.
    to_score = np.sqrt(np.fmax(ld_score, 0) / np.maximum(population.ld_scores(), 1) / scores.m)
    causal = (rng.random((len(panel), 1)) < causal_share) / causal_share**0.5
    effects = causal * rng.standard_normal((len(panel), count))
    signal = to_score[:, None] * population.associations(population.carried(effects.astype(np.float32)))
    noise = population.associations(rng.standard_normal((population.carriers, count), np.float32))
    z = np.sqrt(sizes * heritabilities) * (signal @ genetic.T) + noise @ shared.T
    z[np.isnan(ld_score)] = np.nan
    names = names or [f"Trait {k + 1}" for k in range(len(sizes))]
    return [_sumstats(panel, population.frequency, *trait) for trait in zip(z.T, sizes, names, strict=True)]


def simulate_locus(
    panel: Panel, effects: Mapping[str, float], *, n: float, name: str = "Trait", seed: int | np.random.Generator = 0
) -> Sumstats:
    """A GWAS whose LD is exactly the panel's, with these causal variants. For a few megabases, not a chromosome.

    `effects` gives theta by variant id: its square is the variance explained, and a lone variant has z near
    sqrt(n) theta.

    >>> panel = ldlib.read_panel("eur378_chr22", region="22:33000000-33500000")
    >>> gwas = ldlib.simulate_locus(panel, {"rs762899": 0.03}, n=100_000)
    """
    X, frequency = _standardised(panel)
    if absent := set(effects) - set(panel.frame["variant"]):
        raise InputError(f"{panel.source} has no variant {min(absent)}. Choose causal variants from its table.")
    theta = np.array([effects.get(variant, 0.0) for variant in panel.frame["variant"]])
    z = X.T @ (np.sqrt(n) * (X @ theta) + np.random.default_rng(seed).standard_normal(panel.people))
    return _sumstats(panel, frequency, z, n, name)


def _standardised(panel: Panel) -> tuple[Floats, Floats]:
    expect("panel", panel, Panel, "Use read_panel.")
    if len(panel) * panel.people > MOST_GENOTYPES:
        raise InputError(f"{panel.source} has over {MOST_GENOTYPES:,} genotypes. Simulate a chromosome at a time.")
    return standardise(panel.genotypes(), dtype=np.float32)


def _root(name: str, correlations: ArrayLike, count: int) -> Floats:
    """The Cholesky factor, so that the first trait keeps the first draw."""
    try:
        matrix = np.array(np.broadcast_to(correlations, (count, count)), dtype=float)
        np.fill_diagonal(matrix, 1 + 1e-12)
        if np.allclose(matrix, matrix.T):
            return np.linalg.cholesky(matrix)
    except ValueError:
        pass
    raise InputError(f"{name} must be one number or a {count} by {count} matrix that {count} traits could have.")


def _sumstats(panel: Panel, frequency: Floats, z: Floats, n: float, name: str) -> Sumstats:
    frame = panel.frame.with_columns(z=z, n=pl.lit(float(n)), n_effective=None, frequency=frequency, info=None)
    frame = frame.filter(pl.col("z").is_not_nan(), pl.col("z") != 0).select(SUMSTATS_SCHEMA.names())
    return Sumstats(
        frame=frame.cast(SUMSTATS_SCHEMA),
        source=name if "simulated" in name.lower() else f"{name} (simulated)",
        reading={"Format": f"simulated on the genotypes of {panel.source}"},
    )
