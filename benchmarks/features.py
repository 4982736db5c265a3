"""Time each feature through the library, papermill and the command, on a small and a large simulated study.

    python benchmarks/features.py FOLDER [--only WORD ...]

Each figure is the seconds of one whole process. Inputs are written to FOLDER once.
"""

import argparse
import sys
from pathlib import Path

from speed import command, library, measure, papermill, prepared

SIZES = 22_000, 1_100_000  # variants in the panel; each GWAS has four times as many
FIRST, BOTH, PANEL, REGION = "regenie.txt.gz", "regenie.txt.gz,metal.tbl.gz", "ref/chr@", "22:1-12500000"
SCORES = "scores = ldlib.read_ld_scores('scores')\n"
READ = "traits = {{name: ldlib.read_sumstats(name) for name in {!r}.split(',')}}\n"
CHECKED = READ + "traits = {{name: ldlib.quality_control(gwas) for name, gwas in traits.items()}}\n" + SCORES


def fine_mapping(reference, options="", **parameters):
    code = f"ldlib.fine_map_gwas(ldlib.read_sumstats({FIRST!r}), ldlib.{reference}{options}).table"
    return code, "fine_mapping", {"sumstats": FIRST} | parameters


def one_locus(panel):
    reference = f"read_panel({panel!r}, region={REGION!r})"
    return fine_mapping(reference, f", region={REGION!r}", panel=panel, region=REGION)


def from_matrix(path):
    reference = f"read_ld_matrix({path!r}, counted='listed')"
    return fine_mapping(reference, ", panel_size=503", ld_matrix=path, counted="listed", panel_size="503")


def regression(call, traits, **parameters):
    return CHECKED.format(traits) + call, "genetic_correlation", {"traits": traits, "ld_scores": "scores"} | parameters


# For each feature: the library's code, and the notebook that does the same with its parameters.
FEATURES = {
    "Heritability": regression("ldlib.heritability(*traits.values(), scores).table", FIRST),
    "Correlation": regression("ldlib.genetic_correlation(*traits.values(), scores).table", BOTH),
    "Local correlation": regression(
        f"ldlib.local_correlations(traits, ldlib.read_panel({PANEL!r}), scores).table", BOTH, panel=PANEL
    ),
    "LD scores": (
        f"ldlib.write_ld_scores(ldlib.compute_ld_scores(ldlib.read_panel({PANEL!r})), 'ours')",
        "ld_scores",
        {"panel": PANEL},
    ),
    "A scan": fine_mapping(f"read_panel({PANEL!r})", panel=PANEL),
    "One locus, PLINK 1": one_locus(PANEL),
    "One locus, PLINK 2": one_locus("plink2.pgen"),
    "One locus, VCF": one_locus("calls.vcf.gz"),
    "One locus, `.npy` matrix": from_matrix("matrix.npy"),
    "One locus, text matrix": from_matrix("matrix.ld"),
    "Colocalisation": (
        READ.format(BOTH)
        + f"ldlib.colocalise(*traits.values(), region={REGION!r}, panel=ldlib.read_panel({PANEL!r})).table",
        "colocalisation",
        {"traits": BOTH, "panel": PANEL, "region": REGION},
    ),
}
LAYOUTS = "regenie.txt.gz regenie.parquet quoted.csv.gz metal.tbl.gz saige.txt.gz padded.assoc.linear.gz gwas.vcf.gz"
SINGLE = {
    **{
        f"Reading `{name}`": library(f"ldlib.read_sumstats({name!r})")
        for name in [*LAYOUTS.split(), "merged.sumstats.gz"]
    },
    "Simulating two GWAS of a chromosome": library(
        SCORES + "ldlib.simulate_gwas(ldlib.read_panel('ref/chr22'), scores, n=[1e5, 1e5], h2=0.3, rg=0.5)"
    ),
    "Verifying the last colocalisation report": [sys.executable, "-m", "ldlib", "verify", "report_colocalisation"],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="run the cases whose names hold any of these")
    options = parser.parse_args()
    folders = [prepared(f"feature_inputs.study({size})", options.folder.absolute()) for size in SIZES]
    cases = {
        name: [library(code), papermill(notebook, **parameters), command(notebook, **parameters)]
        for name, (code, notebook, parameters) in FEATURES.items()
    } | {name: [arguments] for name, arguments in SINGLE.items()}
    print("| Work | Small: library / papermill / command | Large | Large, GB |\n|---|---|---|---|")
    for name in (name for name in cases if any(word in name for word in options.only)):
        small, large = ([measure(arguments, folder) for arguments in cases[name]] for folder in folders)
        times = (" / ".join(f"{seconds:.1f}" for seconds, _ in runs) for runs in (small, large))
        print(f"| {name} | {' | '.join(times)} | {max(memory for _, memory in large):.2f} |", flush=True)


if __name__ == "__main__":
    main()
