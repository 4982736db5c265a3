"""A simulated study for features.py, in the forms that people bring. Files are written into the current folder."""

from pathlib import Path

import numpy as np
import polars as pl
from bed_reader import to_bed
from isal import igzip
from pgenlib import PgenWriter
from scipy.special import ndtr
from speed_inputs import genotypes

import ldlib

PEOPLE, STRETCH, IMPUTED = 503, 1000, 3  # a GWAS has this many more variants for each of the panel's
VCF_COLUMNS = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]


def study(variants):
    """A panel of 22 chromosomes, its LD scores, and two correlated GWAS with a locus in every tenth stretch."""
    rng, size, parts = np.random.default_rng(4), variants // 22, []
    Path("ref").mkdir()
    for chrom in range(1, 23):
        counts, pos = genotypes(PEOPLE, size, rng), 2500 * np.arange(1, size + 1)
        sites = _sites(chrom, pos, rng).with_columns(f=counts.mean(axis=0) / 2)
        _write_bed(f"ref/chr{chrom}", counts, sites)
        if chrom == 22:
            _write_other_ld(counts, sites)
        z = np.hstack([_z(counts[:, at : at + STRETCH], at % (10 * STRETCH), rng) for at in range(0, size, STRETCH)])
        others = _sites(chrom, (pos[:, None] + 500 * np.arange(1, IMPUTED + 1)).ravel(), rng, indels=0.08)
        noise = {name: rng.standard_normal(len(others)) for name in ("z1", "z2")}
        parts += [sites.with_columns(z1=z[0], z2=z[1]), others.with_columns(f=rng.beta(0.5, 1, len(others)), **noise)]
    ldlib.write_ld_scores(ldlib.compute_ld_scores(ldlib.read_panel("ref/chr@")), "scores/")
    table = pl.concat(parts).sort("chrom", "pos")
    _write_layouts(_statistics(table, "z1", rng))
    _write(_metal(_statistics(table, "z2", rng)).sample(fraction=1, shuffle=True, seed=0), "metal.tbl.gz")


def _sites(chrom, pos, rng, indels=0.0):
    bases, first = pl.Series(list("ACGT")), rng.integers(4, size=len(pos))
    second = bases.gather((first + rng.choice([1, 2, 3], len(pos), p=[0.15, 0.7, 0.15])) % 4)
    sites = pl.DataFrame({"chrom": chrom, "pos": pos, "ref": bases.gather(first), "alt": second})
    indel = pl.Series(rng.random(len(pos)) < indels)
    return sites.with_columns(
        alt=pl.when(indel).then(pl.col("ref") + pl.col("alt") + "T").otherwise("alt"),
        id=pl.when(indel)
        .then(pl.format("{}:{}_{}_I", "chrom", "pos", "ref"))
        .otherwise(pl.format("rs{}", pl.col("pos") // 500 * 23 + chrom)),
    )


def _z(counts, is_quiet, rng):
    X = ((counts - counts.mean(axis=0)) / counts.std(axis=0) / PEOPLE**0.5).astype(np.float32)
    effects = rng.normal(0, 0.13, (X.shape[1], 2)) + rng.normal(0, 0.13, (X.shape[1], 1))
    effects[rng.integers(X.shape[1], size=0 if is_quiet else 2)] += 9
    return (X @ effects + rng.standard_normal((PEOPLE, 2))).T @ X


def _write_bed(prefix, counts, sites):
    names = {"chromosome": "chrom", "sid": "id", "bp_position": "pos", "allele_1": "alt", "allele_2": "ref"}
    properties = {key: sites[name].to_list() for key, name in names.items()}
    to_bed(f"{prefix}.bed", counts, properties=properties | {"cm_position": sites["pos"].to_numpy() / 1e6})


def _write_other_ld(counts, sites):
    """One chromosome as PLINK 2 files and as a VCF, and its first 5,000 variants as matrices."""
    people = [f"p{k}" for k in range(PEOPLE)]
    with PgenWriter(b"plink2.pgen", PEOPLE, len(sites), False) as writer:
        writer.append_biallelic_batch(np.ascontiguousarray(counts.T))
    Path("plink2.psam").write_text("\n".join(["#IID", *people, ""]))
    fixed = _vcf_sites(sites, "GT")
    fixed[VCF_COLUMNS[:5]].write_csv("plink2.pvar", separator="\t")
    calls = {name: pl.Series(["0/0", "0/1", "1/1"]).gather(row) for name, row in zip(people, counts, strict=True)}
    header = '##fileformat=VCFv4.2\n##contig=<ID=22>\n##FORMAT=<ID=GT,Number=1,Type=String,Description="Call">\n'
    _write(fixed.with_columns(**calls), "calls.vcf.gz", header)
    _write_bed("matrix", counts[:, :5000], sites[:5000])
    np.save("matrix.npy", R := np.corrcoef(counts[:, :5000].T))
    np.savetxt("matrix.ld", R, "%.6g", "\t")


def _vcf_sites(table, keys):
    values = "chrom", "pos", "id", "ref", "alt", *map(pl.lit, (".", "PASS", ".", keys))
    return table.select(**dict(zip(VCF_COLUMNS, values, strict=True)))


def _statistics(table, z, rng):
    """Each GWAS lacks 3% of the variants, and has no result at a further 1%."""
    table = table.filter(rng.random(len(table)) > 0.03)
    f, z = table["f"].to_numpy().clip(1e-3, 0.999), np.where(rng.random(len(table)) < 0.01, np.nan, table[z])
    n = rng.integers(180_000, 200_000, len(table))
    se, p = (2 * n * f * (1 - f)) ** -0.5, 2 * ndtr(-abs(z))
    numbers = {"f": f, "z": z, "beta": z * se, "se": se, "p": p, "lp": -np.log10(p), "info": rng.beta(30, 1, len(n))}
    rounded = {name: pl.Series(values, nan_to_null=True).round_sig_figs(5) for name, values in numbers.items()}
    return table.with_columns(n=n, **rounded)


def _columns(table, theirs, ours):
    return table.select(**dict(zip(theirs.split(), ours.split(), strict=True)))


def _metal(table):
    table = table.with_columns(pl.col("ref", "alt").str.to_lowercase(), pl.col("beta", "se").round(4), way=pl.lit("+-"))
    names = "MarkerName Allele1 Allele2 Freq1 Effect StdErr P-value Direction N"
    return _columns(table, names, "id alt ref f beta se p way n")


def _write_layouts(table):
    table = table.with_columns(test=pl.lit("ADD"), chisq=(pl.col("z") ** 2).round_sig_figs(5), extra=None)
    names = "CHROM GENPOS ID ALLELE0 ALLELE1 A1FREQ INFO N TEST BETA SE CHISQ LOG10P EXTRA"
    regenie = _columns(table, names, "chrom pos id ref alt f info n test beta se chisq lp extra")
    _write(regenie, "regenie.txt.gz", separator=" ")
    regenie.write_parquet("regenie.parquet")
    _write(regenie, "quoted.csv.gz", separator=",", quote_style="non_numeric")

    placed = table.with_columns(id=pl.format("chr{}:{}:{}:{}", "chrom", "pos", "ref", "alt"))
    names = "CHR POS MarkerID Allele1 Allele2 AF_Allele2 BETA SE p.value N"
    _write(_columns(placed, names, "chrom pos id ref alt f beta se p n"), "saige.txt.gz")

    plink = _columns(table, "CHR SNP BP A1 TEST NMISS BETA STAT P", "chrom id pos alt test n beta z p")
    plink = plink.select(pl.all().cast(pl.String).fill_null("NA").str.pad_start(11))
    _write(plink, "padded.assoc.linear.gz", separator=" ", quote_style="never")

    values = pl.col("beta", "se", "lp", "f", "n").cast(pl.String).fill_null(".")
    vcf = _vcf_sites(table, "ES:SE:LP:AF:SS").with_columns(table.select(trait=pl.concat_str(values, separator=":")))
    _write(vcf, "gwas.vcf.gz", "##fileformat=VCFv4.2\n")

    blanked = table.with_columns(pl.when(pl.col("info") > 0.95).then(pl.col("alt", "ref", "z", "n")))
    _write(_columns(blanked, "SNP A1 A2 Z N", "id alt ref z n"), "merged.sumstats.gz", null_value="")


def _write(frame, path, preamble="", **options):
    text = preamble + frame.write_csv(**{"separator": "\t", "null_value": "NA"} | options)
    Path(path).write_bytes(igzip.compress(text.encode(), 3))
