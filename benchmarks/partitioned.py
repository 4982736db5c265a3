"""Time partitioned heritability and cell types beside ldsc, as whole processes on a simulated genome.

    python benchmarks/partitioned.py FOLDER [--ldsc ENVIRONMENT] [--scale 0.05] [--ldsc-cell-types 200]

The files have the shape of ldsc's baseline model: 53 annotations of 10 million variants, and LD scores of 1.29 million.
They are written to FOLDER once. ENVIRONMENT is a virtual environment with ldsc; docs/speed.md shows how to make it.
ldsc fits each cell type afresh, so by default it runs on 1 and on 5, and its time for 200 is read off that line.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from isal import igzip

CATEGORIES, CELL_TYPES, PEOPLE = 53, 200, 100_000
READ = """import ldlib
gwas, weights = ldlib.read_sumstats("gwas.sumstats.gz"), ldlib.read_ld_scores("weights/")
"""
PARTITION = """scores = ldlib.read_ld_scores("baseline/", frequencies="frequencies/")
ldlib.partitioned_heritability(gwas, scores, weights=weights{}).table.to_csv("ours.tsv", sep="\\t")"""
CELLS = """scores = ldlib.read_ld_scores("baseline/")
ldlib.cell_types(gwas, scores, "200.ldcts", weights=weights{}).table.to_csv("our_cells.tsv", sep="\\t")"""


def write(path, table):
    text = table.write_csv(separator="\t", float_precision=3).encode()
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(igzip.compress(text, 2) if path.endswith(".gz") else text)


def write_scores(prefix, variants, scores, counts):
    write(f"{prefix}.l2.ldscore.gz", variants.with_columns(**scores))
    Path(f"{prefix}.l2.M_5_50").write_text("\t".join(map(str, counts)) + "\n")


def chromosome(chrom, size, rng):
    """Write one chromosome's files, and return its GWAS."""
    panel = pl.DataFrame({"BP": np.arange(1, size + 1) * 280 + 35_000_000})
    panel = panel.select(CHR=chrom, BP="BP", SNP=pl.format("rs{}", pl.col("BP") // 280 * 23 + chrom), CM=0.0)
    maf, rows = np.exp(rng.uniform(np.log(0.01), np.log(0.5), size)).round(3), np.flatnonzero(rng.random(size) < 0.129)
    variants, level = panel[rows].select("CHR", "SNP", "BP"), np.repeat(rng.gamma(2, 50, size), 100)[rows]

    def category(share, length):
        """Runs of variants, their LD scores as a moving average, and how many of them are common."""
        inside = np.repeat(rng.random(size // length + 1) < share, length)[:size]
        running = np.cumsum(inside)
        near = running[np.minimum(rows + 100, size - 1)] - running[np.maximum(rows - 100, 0)]
        return inside.astype(np.int8), inside[rows] + level * near / 200, int(inside[maf > 0.05].sum())

    shares = [1, *np.geomspace(0.005, 0.5, CATEGORIES - 1)]
    inside, scores, counts = zip(*(category(share, 20) for share in shares), strict=True)
    names = ["base", *(f"c{k}" for k in range(1, CATEGORIES))]
    write(f"baseline/{chrom}.annot.gz", panel.with_columns(**dict(zip(names, inside, strict=True))))
    write_scores(f"baseline/{chrom}", variants, {f"{a}L2": b for a, b in zip(names, scores, strict=True)}, counts)
    write_scores(f"weights/{chrom}", variants, {"L2": 1 + level / 6}, [len(rows)])
    alleles = {"A1": pl.lit("A"), "A2": pl.lit("G")}
    write(f"frequencies/{chrom}.frq", panel.select("CHR", "SNP", **alleles, MAF=maf, NCHROBS=978))
    for cell in ["control", *range(CELL_TYPES)]:
        _, score, count = category(0.7 if cell == "control" else 0.15, 700)
        write_scores(f"cells/{cell}.{chrom}", variants, {"L2": score}, [count])
    z = rng.normal(0, np.sqrt(1 + PEOPLE * 3e-8 * (scores[0] + 20 * scores[15])))
    return variants.select("SNP", **alleles, Z=z, N=PEOPLE)


def write_inputs(scale):
    rng, lengths = np.random.default_rng(0), np.linspace(5, 1, 22)
    sizes = (scale * 10_000_000 * lengths / lengths.sum()).astype(int)
    gwas = pl.concat([chromosome(chrom, size, rng) for chrom, size in enumerate(sizes, 1)])
    write("./gwas.sumstats.gz", gwas)


def cell_list(count):
    Path(f"{count}.ldcts").write_text("".join(f"cell{k}\tcells/{k}.,cells/control.\n" for k in range(count)))
    return f"{count}.ldcts"


def measure(*arguments):
    """Wall seconds, CPU seconds and peak gigabytes."""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
    with Path("log").open("w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            arguments, env=environment | {"XDG_CACHE_HOME": f"{Path.cwd()}/cache"}, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(Path("log").read_text())
    return np.array([time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9])


def show(work, cost, peer=None):
    ratios = " | " if peer is None else f"{peer[0] / cost[0]:.1f} | {peer[1] / cost[1]:.1f}"
    print(f"| {work} | {cost[0]:.1f} | {cost[1]:.1f} | {cost[2]:.2f} | {ratios} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ldsc", type=lambda path: Path(path).absolute() / "bin")
    parser.add_argument("--scale", type=float, default=1, help="of the genome, when the inputs are first written")
    parser.add_argument("--ldsc-cell-types", type=int, default=5)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(options.folder)
    if not Path("gwas.sumstats.gz").exists():
        with ProcessPoolExecutor(1) as other:  # a child's peak memory starts from its parent's
            other.submit(write_inputs, options.scale).result()
    shutil.rmtree("cache", ignore_errors=True)
    cell_list(CELL_TYPES)

    def ldsc(*arguments):
        files = "--ref-ld-chr", "baseline/", "--w-ld-chr", "weights/", "--out", "peer"
        return measure(options.ldsc / "python", options.ldsc / "ldsc.py", *files, *arguments)

    def ours(code, method=""):
        return measure(sys.executable, "-c", READ + code.format(method))

    print("| Work | Wall, s | CPU, s | GB | Times faster, wall | Times faster, CPU |\n|---|---|---|---|---|---|")
    peer = None
    if options.ldsc:
        peer = ldsc("--h2", "gwas.sumstats.gz", "--overlap-annot", "--frqfile-chr", "frequencies/")
        show("ldsc, 53 annotations", peer)
    show("ldlib, the first time", ours(PARTITION), peer)
    show("ldlib, afterwards", ours(PARTITION), peer)
    if options.ldsc:
        ours(PARTITION, ", method='ldsc'")
        theirs, our = (pl.read_csv(file, separator="\t", null_values="NA") for file in ("peer.results", "ours.tsv"))
        np.testing.assert_allclose(our["enrichment"], theirs["Enrichment"], atol=1e-3)
        count = options.ldsc_cell_types
        one, some = (ldsc("--h2-cts", "gwas.sumstats.gz", "--ref-ld-chr-cts", cell_list(k)) for k in (1, count))
        peer = np.append((one + (some - one) * (CELL_TYPES - 1) / (count - 1))[:2], some[2])
        show(f"ldsc, 200 cell types, from runs of 1 and {count}", peer)
    show("ldlib, 200 cell types", ours(CELLS), peer)


if __name__ == "__main__":
    main()
