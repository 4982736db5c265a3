"""A small simulated panel, and GWAS on it whose causal variants are known."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

import ldlib
from ldlib.analyse.simulate import simulate_locus
from ldlib.tables import LDMatrix, Panel


def make_panel(
    chromosomes=("1", "2"), variants=400, spacing=10_000, people=300, start=1_000_000, seed=0, tightness=0.9
):
    """Variants named rs0, rs1, ..., in LD that fades over about 1 / (1 - tightness) of them."""
    rng, total = np.random.default_rng(seed), len(chromosomes) * variants
    latent = rng.standard_normal((total, 2, people), dtype=np.float32)
    for j in range(1, total):
        latent[j] = tightness * latent[j - 1] + (1 - tightness**2) ** 0.5 * latent[j]
    counts = (
        (latent > rng.uniform(-0.8, 0.8, (total, 1, 1)) * min(1, 10 * (1 - tightness) + 1e-9))
        .sum(axis=1)
        .T.astype(np.float32)
    )
    frame = pl.DataFrame(
        {
            "variant": [f"rs{j}" for j in range(total)],
            "chrom": np.repeat(chromosomes, variants),
            "pos": np.tile(start + spacing * np.arange(variants), len(chromosomes)),
            "row": np.arange(total),
        }
    ).with_columns(cm=0.0, effect_allele=pl.lit("A"), other_allele=pl.lit("G"))
    return Panel(frame=frame, source="made-up panel", people=people, read_rows=partial(np.take, counts, axis=1))


def make_gwas(panel, causal, *, n=40_000, seed=0):
    """`causal` gives each causal variant's expected z. Chromosomes are simulated apart."""
    parts = []
    for k, frame in enumerate(panel.frame.partition_by("chrom")):
        effects = {name: z / n**0.5 for name, z in causal.items() if name in frame["variant"]}
        parts.append(simulate_locus(replace(panel, frame=frame), effects, n=n, seed=100 * seed + k))
    return replace(parts[0], frame=pl.concat(part.frame for part in parts))


def meta_analysis(panel, causal, lacking, seed, cohorts=20):
    """Each cohort lacks a random share of the variants."""
    X, rng = ldlib.LD.from_genotypes(panel.genotypes()).values, np.random.default_rng(seed)
    b = np.array([causal.get(name, 0) for name in panel.frame["variant"]]) / cohorts**0.5
    z = X.T @ ((X @ b)[:, None] + rng.standard_normal((panel.people, cohorts)))
    has = rng.random(z.shape) >= lacking
    return changed(make_gwas(panel, {}), z=(z * has).sum(axis=1) / has.sum(axis=1) ** 0.5, n=10_000.0 * has.sum(axis=1))


def saved(gwas, path):
    se = (2 * pl.col("frequency") * (1 - pl.col("frequency")) * pl.col("n")) ** -0.5
    rows = gwas.frame.select("variant", "chrom", "pos", "effect_allele", "other_allele", "n", "frequency", "z", se=se)
    rows.with_columns(beta=pl.col("z") * pl.col("se")).drop("z").write_csv(path, separator="\t")
    return path


def as_matrix(panel):
    return LDMatrix(frame=panel.frame, source="R", matrix=np.corrcoef(panel.genotypes().T))


def changed(variants, **columns):
    return replace(variants, frame=variants.frame.with_columns(**columns))


def filtered(variants, condition):
    return replace(variants, frame=variants.frame.filter(condition))


def reshuffled(gwas, seed):
    """The same GWAS with its rows shuffled and half of its alleles swapped."""
    swap = pl.Series(np.random.default_rng(seed).random(len(gwas)) < 0.5)
    swapped = {
        "effect_allele": pl.col("other_allele"),
        "other_allele": pl.col("effect_allele"),
        "z": -pl.col("z"),
        "frequency": 1 - pl.col("frequency"),
    }
    frame = gwas.frame.with_columns(**{name: pl.when(swap).then(new).otherwise(name) for name, new in swapped.items()})
    return replace(gwas, frame=frame.sample(fraction=1, shuffle=True, seed=seed))
