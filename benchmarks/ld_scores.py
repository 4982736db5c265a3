"""Time LD scores from a simulated PLINK panel as a whole process, in turn with pyldsc if its command is given.

python benchmarks/ld_scores.py [--people 500] [--variants 100000] [--per-cm 3000] [--peer ENV/bin/pyldsc]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

OURS = """
import sys, ldlib
ldlib.write_ld_scores(ldlib.compute_ld_scores(ldlib.read_panel(sys.argv[1]), window_cm=1), sys.argv[2])
"""


def write_panel(prefix: Path, people: int, variants: int, per_cm: int) -> None:
    """Each haplotype copies one of 40 founders, and changes founder now and then."""
    import numpy as np
    from bed_reader import create_bed

    rng, index = np.random.default_rng(1), np.arange(variants)
    properties = {
        "chromosome": ["1"] * variants,
        "sid": [f"rs{j + 1}" for j in index],
        "cm_position": index / per_cm,
        "bp_position": (index + 1) * (1_000_000 // per_cm),
    }
    copied = rng.integers(40, size=(2, people))
    with create_bed(prefix.with_suffix(".bed"), people, variants, properties=properties) as bed:
        for start in range(0, variants, 50):
            size = min(50, variants - start)
            copied = np.where(rng.random(copied.shape) < 0.2, rng.integers(40, size=copied.shape), copied)
            founders = (rng.random((size, 40)) < rng.uniform(0.1, 0.5, (size, 1))).astype(np.int8)
            for counts in np.ascontiguousarray(founders[:, copied[0]] + founders[:, copied[1]]):
                bed.write(counts)


def measure(name: str, command: list[str]) -> None:
    environment = {key: value for key, value in os.environ.items() if not key.endswith("_THREADS")}
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{name} failed")
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{name:7} {wall:6.2f} s wall {cpu:6.2f} s CPU {usage.ru_maxrss / 1024:6.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"people": 500, "variants": 100_000, "per-cm": 3000, "repeats": 3}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    parser.add_argument("--peer")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        panel = Path(folder, "panel")
        # In its own process, since a child's peak memory starts from its parent's.
        sizes = options.people, options.variants, options.per_cm
        writer = get_context("spawn").Process(target=write_panel, args=(panel, *sizes))
        writer.start()
        writer.join()
        for _ in range(options.repeats):
            measure("ldlib", [sys.executable, "-c", OURS, str(panel), f"{folder}/ours"])
            if options.peer:
                arguments = ["l2", "--bfile", str(panel), "--ld-wind-cm", "1", "--out", f"{folder}/peer"]
                measure("pyldsc", [options.peer, *arguments])


if __name__ == "__main__":
    main()
