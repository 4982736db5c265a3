"""Simulated people for the joint-likelihood and local-correlation benchmarks.

A segment is 6.5 Mb of a European-like coalescent genealogy with recombination hotspots. One variant in four is typed,
at the density of HapMap3, and any variant above 1% can be causal. The GWAS population and the panels' populations
descend from one ancestral population through Wright-Fisher generations with recombination.
"""

from dataclasses import dataclass, replace

import msprime
import numpy as np

from ldlib.estimate.genotypes import standardise
from ldlib.estimate.jackknife import block_edges
from ldlib.estimate.regression import Line, Regression

LENGTH = 6_500_000  # base pairs, at 1.2 cM per Mb
MORGANS = 1.2e-8 * LENGTH
HOTSPOTS = 130
TYPED, UNTYPED = 2_500, 7_500
HAPLOTYPES = 20_000  # in every population
STUDY = 5_000  # people in each GWAS
PANEL = 500
TOTAL_SCORE = 70  # about the mean LD score of a typed variant in a GWAS sample, over the whole segment
# Generations since the split. Hudson's Fst is the generations between two populations over 2 * HAPLOTYPES.
GWAS_BRANCH = 20
PANEL_BRANCH = {"near": 20, "near, one-sided": 40, "far": 180}  # Fst 0.001, 0.001 and 0.005
PANELS = ("matched", *PANEL_BRANCH)


@dataclass(frozen=True)
class Segment:
    ancestors: np.ndarray  # variants x haplotypes
    position: np.ndarray
    typed: np.ndarray  # indices of variants
    edges: np.ndarray  # the variants between two hotspots are inherited together
    genetic_map: np.ndarray  # Morgans up to each hotspot; the genealogy's own, or descent would erode LD
    population: np.ndarray  # stretches x haplotypes: the ancestor of each stretch in the GWAS population

    def people(self, count: int, population: str, rng: np.random.Generator) -> np.ndarray:
        """Genotypes (people x all variants) from the GWAS population, or from one that has drifted afresh."""
        if population == "matched":
            lineages = self.population[:, rng.integers(HAPLOTYPES, size=2 * count)]
        else:
            sampled = rng.integers(HAPLOTYPES, size=2 * count)
            lineages = descend(sampled, PANEL_BRANCH[population], self.genetic_map, rng)
        if population == "near, one-sided":  # it descends from the GWAS population, so all the drift is its own
            lineages = np.take_along_axis(self.population, lineages, axis=1)
        stretches = np.split(self.ancestors, self.edges)
        alleles = np.vstack([stretch.take(row, axis=1) for stretch, row in zip(stretches, lineages, strict=True)])
        return (alleles[:, :count] + alleles[:, count:]).T


def descend(haplotypes: np.ndarray, generations: int, genetic_map: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Trace each stretch of the given haplotypes back through a random pedigree."""
    stretch = np.arange(HOTSPOTS + 1, dtype=np.int32)[:, None]
    lineages = np.tile(haplotypes, (HOTSPOTS + 1, 1))
    for _ in range(generations):
        parent = rng.integers(HAPLOTYPES, size=HAPLOTYPES)
        crossover = np.searchsorted(genetic_map, rng.random(HAPLOTYPES)).astype(np.int32)  # mostly off the segment
        lineages = parent[lineages] ^ (stretch > crossover[lineages])  # haplotypes 2i and 2i + 1 share a person
    return lineages


def simulate_segment(rng: np.random.Generator) -> Segment:
    hotspots = np.sort(rng.choice(LENGTH // 2_000 - 2, HOTSPOTS, replace=False) + 1) * 2_000
    heat = rng.exponential(size=HOTSPOTS)
    rate = np.full(2 * HOTSPOTS + 1, 0.2 * MORGANS / LENGTH)
    rate[1::2] = 0.8 * MORGANS * heat / heat.sum() / 1_000
    breaks = np.r_[0, np.column_stack([hotspots, hotspots + 1_000]).ravel(), LENGTH]
    history = msprime.Demography.isolated_model([10_000])
    history.add_population_parameters_change(800, initial_size=2_500)  # the bottleneck out of Africa
    history.add_population_parameters_change(2_500, initial_size=14_000)
    first_seed, second_seed = rng.integers(1, 2**31, size=2)
    genealogy = msprime.sim_ancestry(
        HAPLOTYPES // 2,
        demography=history,
        recombination_rate=msprime.RateMap(position=breaks, rate=rate),
        random_seed=first_seed,
    )
    genealogy = msprime.sim_mutations(genealogy, rate=1.3e-8, model="binary", random_seed=second_seed)
    carriers = np.array([tree.num_samples(s.mutations[0].node) for tree in genealogy.trees() for s in tree.sites()])
    maf = np.minimum(carriers, HAPLOTYPES - carriers) / HAPLOTYPES
    single = np.bincount(genealogy.mutations_site) == 1
    kept = np.sort(rng.choice(np.flatnonzero(single & (maf > 0.01)), TYPED + UNTYPED, replace=False))
    genealogy = genealogy.delete_sites(np.setdiff1d(np.arange(len(maf)), kept))
    ancestors = np.array([variant.genotypes.astype(np.int8) for variant in genealogy.variants(copy=False)])
    favour = np.minimum(maf[kept], 0.1) * (maf[kept] > 0.02)  # arrays favour common variants
    typed = np.sort(rng.choice(len(kept), TYPED, replace=False, p=favour / favour.sum()))
    position = genealogy.sites_position.astype(int)
    genetic_map = np.cumsum(rate * np.diff(breaks))[1::2]
    population = descend(np.arange(HAPLOTYPES), GWAS_BRANCH, genetic_map, rng)
    return Segment(ancestors, position, typed, np.searchsorted(position, hotspots), genetic_map, population)


def ld_scores(segment: Segment, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Scores over all variants within 1 Mb in a near panel, as published ones are, and their mean over typed ones."""
    X, _ = standardise(segment.people(PANEL, "near", rng), dtype=np.float32)
    r2 = np.square(X[:, segment.typed].T @ X)
    r2 -= (1 - r2) / (len(X) - 2)
    r2 *= abs(segment.position[segment.typed, None] - segment.position) < 1e6
    return r2.sum(axis=1, dtype=float).clip(1), float(r2[:, segment.typed].sum(axis=1).mean())


class Studies:
    """Two GWAS of the typed variants, in different people of the GWAS population."""

    def __init__(self, segment: Segment, rng: np.random.Generator) -> None:
        samples = [standardise(segment.people(STUDY, "matched", rng), dtype=np.float32) for _ in range(2)]
        self.X = [X for X, _ in samples]
        self.typed = [X[:, segment.typed] for X in self.X]
        self.frequency = samples[0][1][segment.typed]

    def z(self, study: int, causal: np.ndarray, effects: np.ndarray, excess: float, noise: np.ndarray) -> np.ndarray:
        """Typed variants x draws. Effects and noise have unit variance; the mean chi-square is about 1 + excess."""
        scale = np.float32(np.sqrt(excess / TOTAL_SCORE * (TYPED + UNTYPED) / len(causal)))
        y = self.X[study][:, causal] @ (scale * effects) + noise
        return self.typed[study].T @ (y / y.std(axis=0))


def correlated(correlation: float, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Two arrays of standard normals with the given correlation."""
    first, other = rng.standard_normal((2, *shape), dtype=np.float32)
    return np.array([first, correlation * first + (1 - correlation**2) ** 0.5 * other])


def regression(z: np.ndarray, scores: np.ndarray) -> tuple[Line, Line, Line]:
    """ldlib's LD score regressions of z1^2, z2^2 and z1 z2, for z of shape variants x 2."""
    edges = block_edges(len(scores), min(200, len(scores) // 1_000))
    n = np.full(len(scores), len(scores) / 2)  # N only scales h2; this keeps it well below 1
    floored = np.maximum(scores, 1)

    def fit(regression: Regression) -> Line:
        return regression.fit(regression.reweighted(regression.start(None), None), None)

    squares = [Regression(column, column, n, scores, floored, floored, 4 * len(scores), edges) for column in z.T]
    own = fit(squares[0]), fit(squares[1])
    traits = (squares[0], own[0].guess), (squares[1], own[1].guess)
    return *own, fit(replace(squares[0], z2=z[:, 1], traits=traits))
