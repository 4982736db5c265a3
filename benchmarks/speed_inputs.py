"""Seeded, simulated inputs for speed.py. Each function writes its files into the current folder."""

from pathlib import Path

import numpy as np
import polars as pl
from bed_reader import to_bed
from isal import igzip
from scipy.special import ndtr


def write(frame, path, **options):
    Path(path).write_bytes(igzip.compress(frame.write_csv(separator="\t", **options).encode(), 3))


def genome(variants, rng):
    place = pl.int_range(variants, eager=True)
    chrom = place * 22 // variants
    return pl.DataFrame({"CHR": 1 + chrom, "id": rng.choice(900_000_000, variants, replace=False)}).select(
        "CHR",
        SNP="rs" + pl.col("id").cast(pl.String),
        BP=(3_000_000_000 // variants) * (1 + pl.int_range(pl.len()).over("CHR")),
    )


def write_scores(table):
    Path("scores").mkdir()
    for (chrom,), part in table.group_by("CHR"):
        write(part, f"scores/{chrom}.l2.ldscore.gz", float_precision=3)
        Path(f"scores/{chrom}.l2.M_5_50").write_text(f"{len(part)}\n")


def traits(count, variants):
    """LD scores, and traits that each lack a different 3% of them, vary in N, and have a tenth of alleles swapped."""
    rng = np.random.default_rng(0)
    ld_score, common = 1 + rng.gamma(2, 10, variants), rng.standard_normal(variants)
    table = genome(variants, rng).with_columns(L2=ld_score)
    table = table.filter((pl.col("CHR") != 6) | ~pl.col("BP").is_between(25e6, 34e6))  # the MHC, as in `eur`
    ld_score, common, variants = table["L2"].to_numpy(), common[: len(table)], len(table)
    first, second = (pl.Series(list(bases)).gather(rng.integers(2, size=variants)) for bases in ("AT", "CG"))
    write_scores(table)
    for k in range(count):
        n, swap = np.round(100_000 * rng.uniform(0.8, 1, variants)), pl.Series(rng.random(variants) < 0.1)
        signal = np.sqrt(0.15 * n * ld_score / variants) * (common + rng.standard_normal(variants))
        z = (signal + rng.standard_normal(variants)) * np.where(swap, -1, 1)
        alleles = {"A1": second.zip_with(swap, first), "A2": first.zip_with(swap, second)}
        gwas = table.select("SNP", **alleles, Z=pl.Series(z), N=pl.Series(n))
        write(gwas.filter(rng.random(variants) > 0.03), f"trait{k}.sumstats.gz", float_precision=3)


def raw_gwas(variants):
    rng, bases = np.random.default_rng(0), pl.Series(list("ACGT"))
    first, z, se = rng.integers(4, size=variants), rng.normal(0, 1.1, variants), rng.uniform(0.002, 0.02, variants)
    table = genome(variants, rng).with_columns(
        A1=bases.gather(first),
        A2=bases.gather((first + rng.choice([1, 2, 3], variants, p=[0.15, 0.7, 0.15])) % 4),
        N=rng.integers(380_000, 450_000, variants),
        FRQ=rng.uniform(0, 1, variants).round(4),
        BETA=(z * se).round(6),
        SE=se.round(6),
        P=pl.Series(2 * ndtr(-abs(z))).round_sig_figs(4),
        INFO=(1 - rng.beta(1, 20, variants)).round(3),
    )
    write(table, "raw.tsv.gz")


def raw_pair(variants):
    """Two raw GWAS of one genome, and LD scores and a list of alleles for a seventh of its variants."""
    rng, bases = np.random.default_rng(5), pl.Series(list("ACGT"))
    first, ld_score = rng.integers(4, size=variants), 1 + rng.gamma(2, 10, variants)
    shift, frequency = rng.choice([1, 2, 3], variants, p=[0.15, 0.7, 0.15]), rng.uniform(0.002, 0.998, variants)
    table = genome(variants, rng).with_columns(A1=bases.gather(first), A2=bases.gather((first + shift) % 4))
    listed = table.with_columns(L2=ld_score).filter((first + (first + shift) % 4 != 3) & (rng.random(variants) < 0.18))
    listed.select("SNP", "A1", "A2").write_csv("listed.tsv", separator="\t")
    write_scores(listed.select("CHR", "SNP", "BP", "L2"))
    common = rng.standard_normal(variants)
    for k in range(2):
        n = rng.integers(380_000, 450_000, variants)
        z = np.sqrt(0.1 * n * ld_score / 6e6) * (common + rng.standard_normal(variants)) + rng.standard_normal(variants)
        se, info = (2 * n * frequency * (1 - frequency)) ** -0.5, 1 - rng.beta(1, 40, variants)
        numbers = {"FRQ": frequency, "BETA": z * se, "SE": se, "P": 2 * ndtr(-abs(z)), "INFO": info}
        rounded = {name: pl.Series(values).round_sig_figs(4) for name, values in numbers.items()}
        write(table.with_columns(N=n, **rounded), f"raw{k}.tsv.gz")


def genotypes(people, variants, rng):
    """Each haplotype copies one of 40 founders, and changes founder now and then."""
    counts, copied = np.empty((variants, people), np.int8), rng.integers(40, size=(2, people))
    for start in range(0, variants, 20):
        size = min(20, variants - start)
        copied = np.where(rng.random(copied.shape) < 0.1, rng.integers(40, size=copied.shape), copied)
        founders = (rng.random((size, 40)).argsort() < rng.integers(4, 21, (size, 1))).astype(np.int8)
        counts[start : start + size] = founders[:, copied[0]] + founders[:, copied[1]]
    return counts.T


def write_panel(counts, chrom, pos):
    ids = np.char.add("rs", np.arange(1, len(pos) + 1).astype(str))
    alleles = {"allele_1": ["A"] * len(pos), "allele_2": ["G"] * len(pos)}
    properties = {"chromosome": chrom.astype(str), "sid": ids, "cm_position": pos / 1e6, "bp_position": pos, **alleles}
    to_bed("panel.bed", counts, properties=properties)
    return ids


def panel(people, variants):
    """3,000 variants to the centimorgan."""
    counts = genotypes(people, variants, np.random.default_rng(1))
    write_panel(counts, np.ones(variants, int), np.arange(1, variants + 1) * 1000 // 3)


def draw_z(counts, rng, draws=1):
    """Three signals in each draw, with the LD of these people."""
    X = ((counts - counts.mean(axis=0)) / counts.std(axis=0) / np.sqrt(len(counts))).astype(np.float32)
    values = X[:, rng.integers(X.shape[1], size=(draws, 3))] @ [12, -9, 7] + rng.standard_normal((len(X), draws))
    return values.T.astype(np.float32) @ X


def loci(count, variants=2000):
    """Loci of half a megabase on 20 patterns of LD, with a GWAS of other people than the panel's 500."""
    rng, patterns, z, frequency = np.random.default_rng(2), [], [], []
    for _ in range(20):
        counts = genotypes(5500, variants, rng)
        patterns += [counts[:500].T] * (count // 20)
        z.append(draw_z(counts[500:], rng, count // 20).ravel())
        frequency.append(np.tile(counts[500:].mean(axis=0) / 2, count // 20))
    locus, within = np.divmod(np.arange(count * variants), variants)
    chrom, pos = 1 + locus // 50, 40_000_000 + 3_000_000 * (locus % 50) + within * (500_000 // variants)
    ids = write_panel(np.concatenate(patterns).T, chrom, pos)
    columns = {"CHR": chrom, "SNP": ids, "BP": pos, "EA": "A", "OA": "G", "N": 50_000}
    write(pl.DataFrame(columns | {"EAF": np.concatenate(frequency), "Z": np.concatenate(z)}), "gwas.tsv.gz")


def locus(variants):
    """One locus as arrays: z with the LD of the 500 people, and z of a GWAS in others."""
    rng = np.random.default_rng(3)
    counts = genotypes(3500, variants, rng)
    G, z = counts[:500], draw_z(counts[:500], rng)[0].astype(float)
    np.savez("locus.npz", G=G, z=z, outside=draw_z(counts[500:], rng)[0], frequency=counts[500:].mean(axis=0) / 2)
    if variants <= 5000:
        z.tofile("z")
        np.corrcoef(G.T).tofile("R")
