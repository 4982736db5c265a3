"""Time ldlib as whole processes on simulated files, in turn with the established tools.

    python benchmarks/speed.py FOLDER [--peers PEERS] [--only WORD ...]

Inputs are written to FOLDER once. PEERS holds the environments `ldsc`, `pyldsc` and `r`; docs/speed.md shows how to
make them. Beside a peer, times are medians of runs made in turn; any other time is from one run. Work on arrays in
memory is timed inside its process, on both sides. A floor is a process that only inflates and parses the same files.
"""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

HERE = Path(__file__).parent.absolute()
PAIR = """
scores = ldlib.read_ld_scores("scores")
first, second = (ldlib.read_sumstats(f"trait{k}.sumstats.gz") for k in range(2))
print(ldlib.genetic_correlation(first, second, scores).rg)"""
PAIRS = """
traits = {f"trait{k}": ldlib.read_sumstats(f"trait{k}.sumstats.gz") for k in range(10)}
print([pair.rg for pair in ldlib.genetic_correlations(traits, ldlib.read_ld_scores("scores")).pairs.values()])"""
PLACED_PAIRS = """
import glob
scores, files = ldlib.read_ld_scores("scores"), sorted(glob.glob("trait*.gz"))
placed = ldlib.Executor().map(lambda path, _: ldlib.place(ldlib.read_sumstats(path), scores), files)
print([pair.rg for pair in ldlib.genetic_correlations(dict(zip(files, placed)), scores).pairs.values()])"""
MUNGE = """ldlib.write_sumstats(ldlib.quality_control(ldlib.read_sumstats("raw.tsv.gz")), "ours.sumstats.gz")"""
SCORES = """ldlib.write_ld_scores(ldlib.compute_ld_scores(ldlib.read_panel("panel"), window_cm=1), "ours")"""
SCAN = """print(ldlib.fine_map_gwas(ldlib.read_sumstats("gwas.tsv.gz"), ldlib.read_panel("panel")).table)"""
IN_MEMORY = """
import time, numpy as np
from ldlib import LD, diagnose, fine_map
G, z, outside, frequency = np.load("locus.npz").values()
R = np.fromfile("R").reshape(5000, -1) if len(z) == 5000 else None
{prepare}
start = time.perf_counter()
{code}
print("seconds", time.perf_counter() - start)"""
FLOOR = """
import glob, sys, numpy, polars
from concurrent.futures import ThreadPoolExecutor
from isal import igzip
def rows(block):
    return polars.read_csv(block, separator="\\t", has_header=False).height
def read(path):
    with igzip.open(path) as file:
        file.readline()
        return sum(parsers.map(rows, iter(lambda: file.read(4 << 20) + file.readline(), b"")))
with ThreadPoolExecutor(2) as parsers, ThreadPoolExecutor(2) as files:
    print(sum(files.map(read, [path for pattern in sys.argv[1:] for path in glob.glob(pattern)])))"""
IN_R = """z <- readBin("z", "double", 5000); R <- matrix(readBin("R", "double", 5000^2), 5000); library(susieR)
R <- {matrix}
cat("seconds", system.time({function}(z, R, n = 50000))[[3]])"""
SCAN_IN_R = """library(susieR); gwas <- read.delim("gwas.tsv.gz")
fit <- function(locus) { writeLines(locus$SNP, "ids")
system("plink1.9 --bfile panel --extract ids --keep-allele-order --r square bin4 --silent --out locus")
R <- matrix(readBin("locus.ld.bin", "double", nrow(locus)^2, size = 4), nrow(locus))
susie_rss(locus$Z, R, n = 50000)$sets }
sets <- lapply(split(gwas, (seq_len(nrow(gwas)) - 1) %/% 2000), fit)"""


def floor(*patterns):
    return [sys.executable, "-c", FLOOR, *patterns]


def library(code):
    return [sys.executable, "-c", f"import ldlib\n{code}"]


def in_memory(code, prepare=""):
    return library(IN_MEMORY.format(code=code, prepare=prepare))


def command(notebook, **parameters):
    options = [part for name, value in parameters.items() for part in ("-p", name, value)]
    return [sys.executable, "-m", "ldlib", "run", notebook, *options, "--out", f"report_{notebook}"]


def papermill(notebook, **parameters):
    options = [part for name, value in parameters.items() for part in ("-p", name, value)]
    return [
        sys.executable,
        "-m",
        "papermill",
        f"{HERE.parent}/notebooks/analyses/{notebook}.ipynb",
        "out.ipynb",
        *("-p", "out", f"papermill_{notebook}"),
        *options,
    ]


def files(start, stop):
    return ",".join(f"trait{k}.sumstats.gz" for k in range(start, stop))


def correlations(count):
    return command("genetic_correlation", traits=files(0, count), ld_scores="scores")


def ldsc(count):
    common = ["ldsc/bin/ldsc.py", "--ref-ld-chr", "scores/", "--w-ld-chr", "scores/", "--out", "peer"]
    return [[*common, "--rg", files(first, count)] for first in range(count - 1)]


def pyldsc(arguments):
    return [["pyldsc/bin/pyldsc", *arguments.split(), "--out", "peer"]]


def munge(k):
    return ["pyldsc/bin/pyldsc", *f"munge --sumstats raw{k}.tsv.gz --merge-alleles listed.tsv --out trait{k}".split()]


def susier(function, matrix="R"):
    return [["r/bin/Rscript", "-e", IN_R.format(function=function, matrix=matrix).replace("\n", "; ")]]


@dataclass
class Case:
    name: str
    inputs: str  # a call of a function in speed_inputs.py
    ours: list[str]
    peer: list[list[str]] = field(default_factory=list)
    floor: list[str] = field(default_factory=list)
    rounds: int = 3  # of the peer, which runs after every third run of ldlib


TEN, ATLAS, PANEL = "traits(10, 1_200_000)", "traits(100, 1_200_000)", "panel(500, 100_000)"
EXACT = "fine_map(z, LD.from_{}, in_sample=True), n=50_000, refine=False)"
DEFAULT = "fine_map(outside, LD.from_genotypes(G), n=50_000, frequency=frequency)"
VARYING = DEFAULT.replace("50_000", "np.random.default_rng(0).uniform(25_000, 50_000, len(z))")
ANALYSES = "genetic_correlation", "fine_mapping", "colocalisation", "ld_scores", "partitioned_heritability"
CASES = [
    Case("peer: one pair", TEN, library(PAIR), ldsc(2), floor("trait[01].*", "scores/*.gz")),
    Case("peer: 45 pairs", TEN, library(PLACED_PAIRS), ldsc(10), floor("trait*", "scores/*.gz"), rounds=1),
    Case("scale: 45 pairs, all tables held", TEN, library(PAIRS)),
    Case(
        "peer: raw GWAS",
        "raw_gwas(8_000_000)",
        library(MUNGE),
        pyldsc("munge --sumstats raw.tsv.gz"),
        floor("raw*"),
        rounds=1,
    ),
    Case("peer: LD scores", PANEL, library(SCORES), pyldsc("l2 --bfile panel --ld-wind-cm 1")),
    Case("peer: locus from genotypes", "locus(5000)", in_memory(EXACT.format("genotypes(G")), susier("susie_rss")),
    Case("peer: locus from a matrix", "locus(5000)", in_memory(EXACT.format("matrix(R")), susier("susie_rss")),
    Case(
        "peer: locus from a matrix of full rank",
        "locus(5000)",
        in_memory(EXACT.format("matrix(R"), "R = 0.99 * R + 0.01 * np.eye(5000)"),
        susier("susie_rss", "0.99 * R + 0.01 * diag(5000)"),
    ),
    Case(
        "peer: diagnostics",
        "locus(5000)",
        in_memory("diagnose(z, LD.from_genotypes(G), n=50_000)"),
        susier("kriging_rss"),
    ),
    Case("peer: default fit, N varies", "locus(5000)", in_memory(VARYING), susier("susie_rss")),
    Case("scale: 4,950 pairs", ATLAS, library(PLACED_PAIRS)),
    Case("scale: one pair, 12 million variants", "traits(2, 12_000_000)", library(PAIR)),
    Case("scale: LD scores, a million variants", "panel(500, 1_000_000)", library(SCORES)),
    Case("scale: LD scores, 10,000 people", "panel(10_000, 100_000)", library(SCORES)),
    Case("scale: default fit, 5,000 variants", "locus(5000)", in_memory(DEFAULT)),
    Case("scale: default fit, 50,000 variants", "locus(50_000)", in_memory(VARYING)),
    Case("scale: 100 loci", "loci(100)", library(SCAN)),
    Case("scale: 1,000 loci", "loci(1000)", library(SCAN)),
    *(Case(f"command: bundled {notebook}", "", command(notebook)) for notebook in ANALYSES),
    Case("command: one pair", TEN, correlations(2), ldsc(2)),
    Case("command: 45 pairs", TEN, correlations(10), ldsc(10), rounds=1),
    Case(
        "command: two raw GWAS",
        "raw_pair(8_000_000)",
        command("genetic_correlation", traits="raw0.tsv.gz,raw1.tsv.gz", ld_scores="scores"),
        [*(munge(k) for k in range(2)), *ldsc(2)],
        rounds=1,
    ),
    Case(
        "command: 100 loci",
        "loci(100)",
        command("fine_mapping", sumstats="gwas.tsv.gz", panel="panel"),
        [["r/bin/Rscript", "-e", SCAN_IN_R.replace("\n", "; ")]],
        rounds=1,
    ),
    Case("command: 4,950 pairs", ATLAS, correlations(100)),
    Case("command: 1,000 loci", "loci(1000)", command("fine_mapping", sumstats="gwas.tsv.gz", panel="panel")),
]


def measure(arguments, folder):
    """Seconds, and the peak gigabytes of the largest process."""
    environment = {name: value for name, value in os.environ.items() if not name.endswith(("_THREADS", "BYTECODE"))}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    with (folder / "log").open("w") as log:
        start = time.perf_counter()
        _, status, usage = os.wait4(
            subprocess.Popen(arguments, cwd=folder, env=environment, stdout=log, stderr=log).pid, 0
        )
        seconds = time.perf_counter() - start
    printed = (folder / "log").read_text()
    if status:
        sys.exit(printed)
    return float(printed.split()[-1]) if printed.split()[-2:-1] == [
        "seconds"
    ] else seconds, usage.ru_maxrss * 1024 / 1e9


def prepared(inputs, root):
    """The inputs' folder. Another process fills it, since a child's peak memory starts from its parent's."""
    module, _, call = inputs.rpartition(".")
    folder = root / "".join(filter(str.isalnum, call or "bundled"))
    folder.mkdir(parents=True, exist_ok=True)
    if inputs and not (folder / "ready").exists():
        code = f"import sys; sys.path.append({str(HERE)!r}); from {module or 'speed_inputs'} import *; {call}"
        subprocess.run([sys.executable, "-c", code], cwd=folder, check=True)
        (folder / "ready").touch()
    return folder


def middle(runs):
    return median(seconds for seconds, _ in runs)


def summary(runs):
    return f"{middle(runs):.3g}", f"{max(memory for _, memory in runs):.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="run the cases whose names hold any of these")
    options = parser.parse_args()
    print("| Work | ldlib, s | GB | Peer, s | GB | Ratio | Floor, s |\n|---|---|---|---|---|---|---|")
    for case in (case for case in CASES if any(word in case.name for word in options.only)):
        folder = prepared(case.inputs, options.folder.absolute())
        peer = [[options.peers.absolute() / tool, *rest] for tool, *rest in case.peer] if options.peers else []
        ours, theirs, floors = [], [], []
        for turn in range(3 * case.rounds + 2 if peer else 1):
            ours.append(measure(case.ours, folder))
            floors += [measure(case.floor, folder)] if case.floor else []
            if turn % 3 == 2:
                times, sizes = zip(*(measure(arguments, folder) for arguments in peer), strict=True)
                theirs.append((sum(times), max(sizes)))
        cells = [case.name, *summary(ours)]
        cells += [*summary(theirs), f"{middle(theirs) / middle(ours):.1f}"] if theirs else [""] * 3
        print(f"| {' | '.join(cells)} | {summary(floors)[0] if floors else ''} |", flush=True)


if __name__ == "__main__":
    main()
