"""Time a scan of many loci against a PLINK panel: python benchmarks/scan_speed.py FOLDER [--loci 1000].

The inputs are simulated from a seed and kept in FOLDER. Each locus has one to three causal variants, and its z-scores
come from other people than the panel's.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl
from bed_reader import create_bed

import ldlib
from ldlib.estimate.genotypes import standardise

PEOPLE, GWAS_PEOPLE, N = 500, 4000, 300_000
LOCUS_LENGTH, KINDS = 1_500_000, 10  # loci reuse this many stretches of genotypes


def stretch(rng: np.random.Generator, variants: int) -> np.ndarray:
    """Genotypes with LD that fades over about a hundred variants."""
    latent = rng.standard_normal((variants, 2, PEOPLE + GWAS_PEOPLE), dtype=np.float32)
    for j in range(1, variants):
        latent[j] = 0.995 * latent[j - 1] + (1 - 0.995**2) ** 0.5 * latent[j]
    return (latent > rng.uniform(-1.5, 1.5, (variants, 1, 1))).sum(axis=1, dtype=np.int8).T


def simulate(folder: Path, loci: int, variants: int) -> None:
    rng, index = np.random.default_rng(1), np.arange(loci * variants)
    stretches = [stretch(rng, variants) for _ in range(KINDS)]
    samples = [standardise(counts[PEOPLE:], dtype=np.float32) for counts in stretches]
    z = []
    for k in range(loci):
        X, causal = samples[k % KINDS][0], variants // 2 + rng.integers(-variants // 20, variants // 20, 1 + k % 3)
        y = X[:, causal] @ rng.uniform(8, 14, len(causal)) + rng.standard_normal(GWAS_PEOPLE)
        z.append(y.astype(np.float32) @ X)
    locus = index // variants
    frame = pl.DataFrame(
        {
            "chrom": 7 + locus // 70,
            "pos": 1 + locus % 70 * 2 * LOCUS_LENGTH + index % variants * (LOCUS_LENGTH // variants),
            "z": np.concatenate(z),
            "frequency": np.concatenate([samples[k % KINDS][1] for k in range(loci)]),
        }
    ).with_columns(
        variant="rs" + pl.row_index().cast(pl.String), effect_allele=pl.lit("A"), other_allele=pl.lit("G"), n=N
    )
    frame.write_csv(folder / "gwas.tsv", separator="\t", float_precision=4)
    with create_bed(folder / "panel.bed", iid_count=PEOPLE, sid_count=len(index)) as bed:
        for k in range(loci):
            for column in np.asfortranarray(stretches[k % KINDS][:PEOPLE]).T:
                bed.write(column)
    bim = frame.select("chrom", "variant", pl.lit(0), "pos", "effect_allele", "other_allele")
    bim.write_csv(folder / "panel.bim", separator="\t", include_header=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--loci", type=int, default=1000)
    parser.add_argument("--variants", type=int, default=2000, help="at each locus")
    given = parser.parse_args()
    if not (given.folder / "gwas.tsv").exists():
        given.folder.mkdir(parents=True, exist_ok=True)
        simulate(given.folder, given.loci, given.variants)
    wall, cpu = time.perf_counter(), time.process_time()
    scan = ldlib.fine_map_gwas(ldlib.read_sumstats(given.folder / "gwas.tsv"), ldlib.read_panel(given.folder / "panel"))
    print(f"{len(scan.loci):,} loci of {len(scan.aligned):,} variants gave {len(scan.credible_sets):,} credible sets")
    print(f"{time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} CPU s")
