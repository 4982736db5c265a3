"""Seeded GWAS on a panel's real LD, drawn from the summary-statistic likelihood z ~ N(sqrt(N) R theta, R)."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ldlib.align.to_reference import align_to_reference
from ldlib.analyse.heritability import heritability
from ldlib.errors import InputError
from ldlib.estimate.genotypes import standardise
from ldlib.results import Floats
from ldlib.tables import SUMSTATS_SCHEMA, LDScores, Panel, Sumstats

MOST_GENOTYPES = 250_000_000  # 2 GB in memory
UNLINKED_NOISE = 0.02  # the share of a real z-score's variance that is taken to ignore the panel's LD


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

    def band(self, stretch: int) -> tuple[Floats, Floats]:
        """R within a stretch, and between it and every variant that it is in LD with."""
        _, rows, factor = self.stretches[stretch]
        within, half = factor.T @ factor, len(factor) // 2
        parts = [within]
        for _, other_rows, other in self.stretches[max(stretch - 1, 0) : stretch + 2]:
            if other_rows.start == rows.start - half:
                parts.append(factor[:half].T @ other[half:])
            elif other_rows.start == rows.start + half:
                parts.append(factor[half:].T @ other[:half])
        return within, np.hstack(parts)

    def ld_scores(self) -> Floats:
        return np.concatenate([(self.band(k)[1] ** 2).sum(axis=1, dtype=float) for k in range(len(self.stretches))])


def simulate_gwas(
    panel: Panel,
    scores: LDScores,
    *,
    n: float | Sequence[float],
    h2: float | Sequence[float],
    rg: ArrayLike = 0.0,
    cross_intercept: ArrayLike = 0.0,
    causal_share: float = 1.0,
    partner_of: Sumstats | None = None,
    names: Sequence[str] | None = None,
    seed: int | np.random.Generator = 0,
) -> list[Sumstats]:
    """A polygenic GWAS for each entry of `n` and `h2`, with signal scaled so that E(z_j^2) = 1 + N h^2 l_j / M.

    rg, cross_intercept: one number for all pairs, or a matrix. See `overlap_intercept` for what shared people give.
    partner_of: a real GWAS, which is then the first row of both matrices. Its signal is drawn given its z-scores.
    """
    rng, population = np.random.default_rng(seed), Population(panel)
    sizes, heritabilities = np.broadcast_arrays(np.atleast_1d(n), np.atleast_1d(h2))
    if not (np.all(sizes > 0) and np.all((heritabilities >= 0) & (heritabilities <= 1)) and 0 < causal_share <= 1):
        raise InputError("To simulate, n must be positive, h2 from 0 to 1, and causal_share above 0 and at most 1.")
    count = len(sizes) + (partner_of is not None)
    genetic, shared = _root("rg", rg, count), _root("cross_intercept", cross_intercept, count)

    ld_score = _by_variant(panel, scores.frame, "ld_score")
    # What chance LD is left would inflate the signal, so each variant's is brought to its LD score.
    to_score = np.sqrt(np.fmax(ld_score, 0) / np.maximum(population.ld_scores(), 1) / scores.m)
    causal = (rng.random((len(panel), 1)) < causal_share) / causal_share**0.5
    effects = causal * rng.standard_normal((len(panel), count))
    signal = to_score[:, None] * population.associations(population.carried(effects.astype(np.float32)))
    noise = population.associations(rng.standard_normal((population.carriers, count), np.float32))
    if partner_of is not None:
        _condition(signal[:, 0], noise[:, 0], partner_of, panel, scores, population, to_score, rng)
    z = np.sqrt(sizes * heritabilities) * (signal @ genetic[-len(sizes) :].T) + noise @ shared[-len(sizes) :].T
    z[np.isnan(ld_score)] = np.nan
    names = names or [f"Trait {k + 1}" for k in range(len(sizes))]
    return [_sumstats(panel, population.frequency, *trait) for trait in zip(z.T, sizes, names, strict=True)]


def simulate_locus(
    panel: Panel, effects: Mapping[str, float], *, n: float, name: str = "Trait", seed: int | np.random.Generator = 0
) -> Sumstats:
    """A GWAS whose LD is exactly the panel's, with these causal variants. For a few megabases, not a chromosome.

    `effects` gives theta by variant id: its square is the variance explained, and a lone variant has z near
    sqrt(n) theta.
    """
    if absent := set(effects) - set(panel.frame["variant"]):
        raise InputError(f"{panel.source} has no variant {min(absent)}. Choose causal variants from its table.")
    X, frequency = _standardised(panel)
    theta = np.array([effects.get(variant, 0.0) for variant in panel.frame["variant"]])
    z = X.T @ (np.sqrt(n) * (X @ theta) + np.random.default_rng(seed).standard_normal(panel.people))
    return _sumstats(panel, frequency, z, n, name)


def _condition(
    signal: Floats,
    noise: Floats,
    gwas: Sumstats,
    panel: Panel,
    scores: LDScores,
    population: Population,
    to_score: Floats,
    rng: np.random.Generator,
) -> None:
    """Turn a draw of signal and noise into a draw given a real GWAS, a stretch at a time (Matheron's rule)."""
    fit = heritability(gwas, scores)
    if not (fit.h2 > 0 and fit.intercept > 0):
        raise InputError(f"{gwas.source} shows no heritability on {scores.source}, so nothing can correlate with it.")
    frame = align_to_reference(gwas, panel).frame.with_columns(n=pl.coalesce("n_effective", "n"))
    z, strength = _by_variant(panel, frame, "z"), np.sqrt(_by_variant(panel, frame, "n") * fit.h2)
    spread = np.sqrt(fit.intercept)
    for k, (columns, _, _) in enumerate(population.stretches):
        within, band = population.band(k)
        seen = np.flatnonzero(~np.isnan(z[columns] + strength[columns]))
        rows, loadings = columns.start + seen, to_score[columns, None] * band
        with_signal, with_noise = loadings @ loadings[seen].T * strength[rows], spread * within[:, seen]
        covariance = strength[rows, None] * with_signal[seen] + spread * with_noise[seen]
        drawn = strength[rows] * signal[rows] + spread * noise[rows] + rng.normal(0, UNLINKED_NOISE**0.5, len(rows))
        surprise = np.linalg.solve(covariance + UNLINKED_NOISE * np.eye(len(rows)), z[rows] - drawn)
        signal[columns] += with_signal @ surprise
        noise[columns] += with_noise @ surprise


def _standardised(panel: Panel) -> tuple[Floats, Floats]:
    if len(panel) * panel.people > MOST_GENOTYPES:
        raise InputError(f"{panel.source} has over {MOST_GENOTYPES:,} genotypes. Simulate a chromosome at a time.")
    return standardise(panel.genotypes(), dtype=np.float32)


def _by_variant(panel: Panel, frame: pl.DataFrame, column: str) -> Floats:
    values = frame.select("variant", column).unique("variant", keep="first")
    return (
        panel.frame.select("variant").join(values, on="variant", how="left", maintain_order="left")[column].to_numpy()
    )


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
