"""A simulated population with real LD, in which GWAS can be drawn with any heritability for each variant."""

import numpy as np
import polars as pl
from panel_files import in_memory

import ldlib
from ldlib.tables import SUMSTATS_SCHEMA, Sumstats

SEGMENT = 200  # variants


class Genome:
    """Copies of chromosome 22, cut into independent segments that each have the bundled panel's LD exactly.

    `panel` is a fresh sample of that population.
    """

    def __init__(self, copies=1, people=500, seed=0):
        real, rng = ldlib.read_panel("eur378_chr22"), np.random.default_rng(seed)
        counts = real.genotypes(slice(len(real) // SEGMENT * SEGMENT)).T.reshape(-1, SEGMENT, real.people)
        self.X = (counts - counts.mean(axis=2, keepdims=True)) / counts.std(axis=2, keepdims=True) / real.people**0.5
        self.copies, self.size = copies, copies * len(counts) * SEGMENT
        self.ld_score = np.tile(np.square(self.X @ self.X.mT).sum(axis=2).ravel(), copies)
        sample = np.vstack([part[:, rng.integers(real.people, size=people)] for _ in range(copies) for part in counts])
        row = pl.int_range(self.size)
        frame = pl.select(
            variant=pl.format("v{}", row),
            chrom=(row // (self.size // copies) + 30).cast(pl.String),
            pos=row * 2000 + 2000,
            cm=row // SEGMENT * 2.0,
            effect_allele=pl.lit("A"),
            other_allele=pl.lit("G"),
            row=row,
        )
        self.panel = in_memory(sample.T, frame)
        self.common = np.abs(sample.mean(axis=1, dtype=float) - 1) < 0.9

    def z(self, effects, n, rng):
        """z ~ N(sqrt(n) R effects, R)."""
        by_copy = effects.astype(np.float32).reshape(self.copies, -1, SEGMENT).transpose(1, 2, 0)
        values = n**0.5 * (self.X.mT @ by_copy)
        values += rng.standard_normal(values.shape, np.float32)
        return (self.X @ values).transpose(2, 0, 1).ravel()

    def gwas(self, effects, n, rng):
        frame = self.panel.frame.with_columns(
            z=self.z(effects, n, rng), n=n, n_effective=None, frequency=None, info=None
        )
        return Sumstats(frame=frame.select(SUMSTATS_SCHEMA.names()).cast(SUMSTATS_SCHEMA), source="simulated")

    def write_bed(self, path, inside):
        self.panel.frame.filter(inside).select("chrom", pl.col("pos") - 1, end="pos").write_csv(path, separator="\t")
        return path
