"""Simulated panels, and writing them byte by byte from the formats' specifications."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from ldlib.tables import Panel


def simulate_genotypes(people, variants, *, seed=0, missing=0.0):
    """Counts with LD that decays along the chromosome."""
    rng = np.random.default_rng(seed)
    latent = rng.standard_normal((variants, 2, people))
    for j in range(1, variants):
        latent[j] = 0.9 * latent[j - 1] + 0.19**0.5 * latent[j]
    counts = (latent > rng.uniform(-1.5, 1.5, (variants, 1, 1))).sum(axis=1).T.astype(np.float32)
    return np.where(rng.random(counts.shape) < missing, np.float32(np.nan), counts)


def variant_table(size, *, chrom="1", cm=None):
    return pl.DataFrame({"row": np.arange(size), "cm": np.arange(size) / 10 if cm is None else cm}).select(
        variant=pl.format("v{}_{}", pl.lit(chrom), "row"),
        chrom=pl.lit(chrom),
        pos=(pl.col("row") + 1) * 1000,
        cm="cm",
        effect_allele=pl.lit("A"),
        other_allele=pl.lit("G"),
        row="row",
    )


def in_memory(counts, frame):
    return Panel(frame=frame, source="simulated", people=len(counts), read_rows=partial(np.take, counts, axis=1))


def write_plink(prefix, counts, frame):
    """In a .bed, 00 is two copies of the .bim's first allele, 10 one, 11 none and 01 missing, lowest bits first."""
    codes = np.select([counts == 2, counts == 1, counts == 0], [0, 2, 3], 1).T
    codes = np.pad(codes, [(0, 0), (0, -len(counts) % 4)]).reshape(len(codes), -1, 4)
    Path(f"{prefix}.bed").write_bytes(b"\x6c\x1b\x01" + (codes @ [1, 4, 16, 64]).astype(np.uint8).tobytes())
    write_bim(f"{prefix}.bim", frame)
    Path(f"{prefix}.fam").write_text("".join(f"f{i} p{i} 0 0 0 -9\n" for i in range(len(counts))))
    return prefix


def write_bim(path, frame):
    columns = "chrom", "variant", "cm", "pos", "effect_allele", "other_allele"
    frame.select(columns).write_csv(path, separator="\t", include_header=False)
