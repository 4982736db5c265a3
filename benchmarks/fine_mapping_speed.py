"""Seconds to fine-map and diagnose a simulated locus of 5,000 variants in 500 people, with the data in memory.

usage: python benchmarks/fine_mapping_speed.py [RSCRIPT]

With the path of an Rscript that has susieR, that is timed on the same locus. Each figure is the CPU time of the
quickest of three runs (one run for susieR); set OMP_NUM_THREADS=1 to compare single threads.
"""

import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from pathlib import Path

import numpy as np
from calibration import simulate_region

from ldlib import LD, diagnose, fine_map

N = 50_000
SUSIER = """
z <- readBin("z", "double", 5000); R <- matrix(readBin("R", "double", 5000^2), 5000)
timed <- function(name, work) cat("| susieR:", name, "|", sum(system.time(work)[1:2]), "|\n")
timed("susie_rss", susieR::susie_rss(z, R, n = 50000))
timed("estimate_s_rss and kriging_rss", susieR::kriging_rss(z, R, n = 50000))
"""


def draw_z(genotypes, rng):
    """Three signals, with the LD of these people."""
    X = (genotypes - genotypes.mean(axis=0)) / genotypes.std(axis=0) / np.sqrt(len(genotypes))
    return (X[:, rng.choice(X.shape[1], 3)] @ [12, -9, 7] + rng.standard_normal(len(X))) @ X


def report(name, work):
    print(f"| {name} | {min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3)):.3f} |", flush=True)


def main(rscript=None):
    rng = np.random.default_rng(1)
    groups = simulate_region(1, people={"gwas": 5500, "panel": 500}, length=4_000_000)
    gwas, G = groups["gwas"][:, :5000], groups["panel"][:, :5000]
    z, outside_z, frequency = draw_z(G, rng), draw_z(gwas, rng), gwas.mean(axis=0) / 2
    R, full = np.corrcoef(G.T), 0.99 * np.corrcoef(gwas.T, dtype=np.float32) + 0.01 * np.eye(5000)

    def default(m):
        return fine_map(outside_z[:m], LD.from_genotypes(G[:, :m]), n=N, frequency=frequency[:m])

    print("| Work | Seconds |\n|---|---|")
    report("From genotypes", lambda: fine_map(z, LD.from_genotypes(G, in_sample=True), n=N, refine=False))
    report("From their dense matrix", lambda: fine_map(z, LD.from_matrix(R, in_sample=True), n=N, refine=False))
    report(
        "From a matrix of full rank",
        lambda: fine_map(outside_z, LD.from_matrix(full, in_sample=True), n=N, refine=False),
    )
    report("Diagnostics from genotypes", lambda: diagnose(z, LD.from_genotypes(G), n=N))
    report("Default fit, 5,000 variants", lambda: default(5000))
    report("Default fit, 2,000 variants", lambda: default(2000))
    if rscript:
        with tempfile.TemporaryDirectory() as folder:
            z.tofile(Path(folder, "z"))
            R.tofile(Path(folder, "R"))
            Path(folder, "time.R").write_text(SUSIER)
            subprocess.run([rscript, "time.R"], cwd=folder, check=True)

    wide = np.hstack([G, *(rng.permutation(G) for _ in range(9))])
    wide_z = np.r_[outside_z, rng.standard_normal(500) @ LD.from_genotypes(wide[:, 5000:]).values]
    tracemalloc.start()
    report(
        "Default fit, 50,000 variants",
        lambda: fine_map(wide_z, LD.from_genotypes(wide), n=N, frequency=np.tile(frequency, 10)),
    )
    print(f"\nPeak memory at 50,000 variants: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
