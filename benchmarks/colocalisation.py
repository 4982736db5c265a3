"""Colocalisation from files: how often its calls are wrong on simulated loci, and its speed on a whole QTL file.

usage: python benchmarks/colocalisation.py genes|causes [--loci 100] [--seed 1] [--no-panel]
       python benchmarks/colocalisation.py speed FOLDER [--scale 1] [--crowded]

`genes` tests a GWAS against five genes, and `causes` two GWAS that share one cause. Both simulate on the dense
chromosome 22 of 1000 Genomes Europeans. 303 of its people give the studies their LD, and the other 200 are the panel.
`speed` writes about 2 GB to FOLDER, once.
"""

import argparse
import os
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from isal import igzip
from scipy.special import erfc
from speed import FLOOR

import ldlib

STUDIED, WIDTH, COHORTS = 303, 500_000, 20
GENES = {"shared": (1, 0), "shared and another": (1, 1), "other": (0, 1), "two others": (0, 2), "none": (0, 0)}
SCAN = (
    "import sys, ldlib; t = ldlib.colocalise(*sys.argv[1:]).table; print(len(t), 'tests,', sum(t.H4 > 0.8), 'shared')"
)


class Locus:
    """Common variants of one stretch, with the genotypes of the people studied and a panel of the others."""

    def __init__(self, whole, rng):
        start = int(rng.choice(whole.frame["pos"].to_numpy()))
        self.region, self.rng = ldlib.Region("22", start - WIDTH // 2, start + WIDTH // 2), rng
        panel = whole.keep(self.region.holds(), otherwise="")
        counts = panel.genotypes()[rng.permutation(whole.people)]
        common = np.abs(counts[:STUDIED].mean(axis=0) / 2 - 0.5) < 0.47
        self.frame, counts = panel.frame.filter(common).with_columns(row=pl.int_range(pl.len())), counts[:, common]
        self.frequency, self.X = counts[:STUDIED].mean(axis=0) / 2, counts[:STUDIED] - counts[:STUDIED].mean(axis=0)
        self.X /= np.linalg.norm(self.X, axis=0)
        others = counts[STUDIED:]
        self.panel = replace(panel, frame=self.frame, people=len(others), read_rows=lambda rows: others[:, rows])
        self.central = np.flatnonzero(np.abs(self.frame["pos"].to_numpy() - start) < WIDTH // 5)

    def study(self, causes, n, lacking=0.0):
        """A meta-analysis in which each cohort lacks a share of the variants. `causes` gives each one's z."""
        b = np.zeros(len(self.frame))
        b[list(causes)] = list(causes.values())
        z = self.X.T @ ((self.X @ b)[:, None] / COHORTS**0.5 + self.rng.standard_normal((STUDIED, COHORTS)))
        has = self.rng.random(z.shape) >= lacking
        count = np.maximum(has.sum(axis=1), 1)
        se = (2 * self.frequency * (1 - self.frequency) * n * count / COHORTS) ** -0.5
        columns = {"beta": se * (z * has).sum(axis=1) / count**0.5, "se": se, "n": n * count // COHORTS}
        rows = self.frame.select("variant", "chrom", "pos", "effect_allele", "other_allele")
        return rows.with_columns(**columns, effect_allele_frequency=self.frequency)

    def causes(self, count, low, high):
        chosen = self.rng.choice(self.central, count, replace=False).tolist()
        return {j: self.rng.choice([-1, 1]) * self.rng.uniform(low, high) for j in chosen}


def several_genes(locus, folder, counts, with_panel):
    own = locus.causes(locus.rng.integers(1, 3), 7, 20)
    locus.study(own, 200_000).write_csv(folder / "gwas.csv")
    genes = {
        kind: {j: locus.rng.uniform(5, 10) for j in list(own)[:shared]} | locus.causes(others, 5, 10)
        for kind, (shared, others) in GENES.items()
    }
    rows = [locus.study(causes, 1000).with_columns(phenotype_id=pl.lit(kind)) for kind, causes in genes.items()]
    pl.concat(rows).write_csv(folder / "qtl.csv")
    for name, panel in [("no LD", None), ("a panel", locus.panel)][: 1 + with_panel]:
        table = ldlib.colocalise(folder / "gwas.csv", folder / "qtl.csv", panel=panel).tests
        for gene, h4 in table["gene", "H4"].fill_null(0).rows():
            shares = bool(genes[gene].keys() & own.keys())
            counts[f"Five genes, {name}: calls that are false"].update({not shares: h4 > 0.8})
            r2 = ((locus.X[:, list(own)].T @ locus.X[:, list(genes[gene])]) ** 2).max(initial=0)
            counts[f"Five genes, {name}: calls whose causes have r2 below 0.8"].update({bool(r2 < 0.8): h4 > 0.8})
            counts[f"Five genes, {name}: shared causes that are called"].update({h4 > 0.8: shares})


def one_shared_cause(locus, folder, counts, with_panel):
    [(cause, z)] = locus.causes(1, 8, 30).items()
    name = locus.frame["variant"][cause]
    incomplete = locus.panel.keep(pl.col("variant") != name, otherwise="")
    cases = [("N is constant", 0, locus.panel), ("4% lacking", 0.04, locus.panel), ("25% lacking", 0.25, locus.panel)]
    for case, lacking, panel in [*cases, ("Cause off the panel", 0, incomplete)]:
        files = folder / "first.csv", folder / "second.csv"
        for file, strength in zip(files, (z, locus.rng.uniform(8, 30)), strict=True):
            locus.study({cause: strength}, 200_000, lacking).write_csv(file)
        for form, ld in [("no LD", None), ("a panel", panel)][panel is incomplete : 1 + with_panel]:
            test = ldlib.colocalise(*files, panel=ld).tests.fill_null(0).row(0, named=True)
            counts[f"{case}, {form}: said to have different causes"][test["H3"] >= 0.8] += 1
            counts[f"{case}, {form}: said to share one"][test["H4"] >= 0.8] += 1
        if not with_panel:
            continue
        sets = ldlib.fine_map_gwas(ldlib.read_sumstats(files[0]), panel, detailed=0).credible_sets["variants"]
        counts[f"{case}: credible sets that are false"].update(name not in each.split(",") for each in sets)

    if not with_panel:
        return
    locus.study({cause: z}, 200_000).filter(pl.col("variant") != name).write_csv(folder / "untyped.csv")
    r2 = np.delete((locus.X[:, cause] @ locus.X) ** 2, cause)
    proxies = set(np.delete(locus.frame["variant"].to_numpy(), cause)[r2 >= min(0.8, 0.9 * r2.max())])
    sets = ldlib.fine_map_gwas(ldlib.read_sumstats(folder / "untyped.csv"), locus.panel, detailed=0).credible_sets
    false = (proxies.isdisjoint(each.split(",")) for each in sets["variants"])
    counts["Cause not in the GWAS: credible sets that hold no close proxy"].update(false)


class Tallies(dict):
    def __missing__(self, key):
        return self.setdefault(key, Counter())


def calls(trial, loci, seed, with_panel):
    whole, rng, counts = ldlib.read_panel("eur503_chr22"), np.random.default_rng(seed), Tallies()
    with TemporaryDirectory() as folder:
        for _ in range(loci):
            trial(Locus(whole, rng), Path(folder), counts, with_panel)
    for name, count in counts.items():
        print(f"| {name} | {count[True]} of {count.total()} | {count[True] / max(count.total(), 1):.1%} |")


def append(file, rows):
    rows.write_csv(text := BytesIO(), separator="\t", include_header=not file.tell(), float_precision=6)
    file.write(igzip.compress(text.getbuffer(), 1))


def write_large_files(folder, scale, crowded):
    """Two GWAS and a QTL file in GTEx's layout, with 5,000 variants for each gene. One gene shares each locus."""
    rng, variants, loci, genes = (
        np.random.default_rng(0),
        int(400_000 * scale),
        max(round(10 * scale), 1),
        int(500 * scale),
    )
    with (
        (folder / "first.gz").open("wb") as a,
        (folder / "second.gz").open("wb") as b,
        (folder / "qtl.gz").open("wb") as q,
    ):
        for chrom in range(1, 21):
            pos, f = 10**6 + np.cumsum(rng.integers(1, 700, variants)), rng.uniform(0.05, 0.5, variants)
            peaks = (np.arange(loci) * 2 + 1) * variants // (2 * loci)
            signal = np.zeros(variants)
            signal[peaks[:, None] + np.arange(-20, 21)] = 12 * 0.6 ** np.abs(np.arange(-20, 21))
            sites = pl.DataFrame({"CHR": chrom, "POS": pos, "EAF": f}).with_columns(EA=pl.lit("G"), OA=pl.lit("A"))
            sites = sites.with_columns(SNP=pl.format("rs{}", pl.int_range(pl.len()) + chrom * 10**7))
            for file in a, b:
                se = (2 * f * (1 - f) * 300_000) ** -0.5
                append(file, sites.with_columns(BETA=se * (signal + rng.standard_normal(variants)), SE=se, N=300_000))
            ids = sites.select(pl.format("chr{}_{}_A_G", "CHR", "POS")).to_series()
            centres = (
                np.resize(peaks, genes) if crowded else [*peaks, *rng.integers(2500, variants - 2500, genes - loci)]
            )
            for gene, centre in enumerate(centres):
                at = slice(centre - 2500, centre + 2500)
                se, z = (2 * f[at] * (1 - f[at]) * 500) ** -0.5, rng.standard_normal(5000) + signal[at] * (gene < loci)
                columns = {
                    "gene_id": f"gene{chrom}_{gene}",
                    "variant_id": ids[at],
                    "tss_distance": pos[at] - pos[centre],
                }
                columns |= {"ma_samples": (f[at] * 700).astype(int), "ma_count": (f[at] * 1000).round().astype(int)}
                columns |= {"maf": f[at], "pval_nominal": erfc(np.abs(z) / 2**0.5), "slope": z * se, "slope_se": se}
                append(q, pl.DataFrame(columns))


def timed(name, code, *files):
    start, process = time.perf_counter(), subprocess.Popen([sys.executable, "-c", code, *files])
    _, status, usage = os.wait4(process.pid, 0)
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"| {name} | {wall:.1f} s | {cpu:.1f} s of CPU | {usage.ru_maxrss / 2**20:.2f} GB |", flush=True)
    if status:
        sys.exit(f"{name} failed.")


def speed(folder, scale, crowded):
    if not folder.exists():
        folder.mkdir(parents=True)
        write_large_files(folder, scale, crowded)
    for other in "qtl.gz", "second.gz":
        timed(f"A bare read of first.gz and {other}", FLOOR, folder / "first.gz", folder / other)
        timed("Colocalising them", SCAN, folder / "first.gz", folder / other)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["genes", "causes", "speed"])
    parser.add_argument("folder", type=Path, nargs="?", default=Path("colocalisation_inputs"))
    parser.add_argument("--loci", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-panel", action="store_true", help="skip the tests that use LD, which take longest")
    parser.add_argument("--scale", type=float, default=1, help="1 is 8 million rows and 200 loci, against 50 million")
    parser.add_argument("--crowded", action="store_true", help="put every gene at a locus, so that no row is skipped")
    given = parser.parse_args()
    if given.what != "speed":
        calls(several_genes if given.what == "genes" else one_shared_cause, given.loci, given.seed, not given.no_panel)
    else:
        speed(given.folder, given.scale, given.crowded)
