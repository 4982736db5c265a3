"""How often are fine_map's 95% credible sets false? Simulated loci with known causal variants.

usage: python benchmarks/calibration.py [REGIONS] [SEED]

Each region is 400 kb from the coalescent, with variants above 2% frequency. z is drawn from N(R b, R) with the LD of
10,000 people. The panels are other people: from the same population, or from one that split off 20 generations ago
(near, Fst 0.001) or 100 (far, Fst 0.005).
"""

import sys
from collections import Counter
from dataclasses import dataclass

import msprime
import numpy as np

import ldlib
from ldlib.estimate.genotypes import standardise

SPLITS = {"near": 20, "far": 100}
PEOPLE = {"gwas": 10_000, "matched": 500, "large": 5_000, "near": 500, "far": 500}
PANELS = ("matched", "near", "far")


@dataclass(frozen=True)
class Scenario:
    panels: tuple[str, ...] = PANELS
    causal: tuple[int, ...] = (1, 2, 3)  # the possible numbers of causal variants
    strongest: tuple[float, float] = (5, 25)  # the range of the first effect, on the z scale; the others are 5 to 25
    n: int = 50_000
    frequency: str | None = "gwas"  # whose allele frequencies the GWAS file holds
    minor: bool = False  # the file gives the minor allele's frequency
    trusted: bool = False  # take the panel's LD as exact and do not refine, as the standard method does


SCENARIOS = {
    "Default": Scenario(),
    "LD taken as exact": Scenario(trusted=True),
    "No frequencies": Scenario(frequency=None),
    "Minor-allele frequencies": Scenario(("near",), minor=True),
    "Another cohort's frequencies": Scenario(("matched", "near"), frequency="far"),
    "5,000-person panel": Scenario(("large",)),
    "N = 500,000, z of 60 to 90": Scenario(strongest=(60, 90), n=500_000),
    "No causal variant": Scenario(causal=(0,)),
}


def simulate_region(seed, people=PEOPLE, length=400_000):
    """The genotypes of each group of people."""
    demography = msprime.Demography()
    for name in ("gwas", *SPLITS):
        demography.add_population(name=name, initial_size=10_000, initially_active=True, default_sampling_time=0)
    for name, generations in SPLITS.items():
        demography.add_population_split(time=generations, derived=[name], ancestral="gwas")
    samples = [msprime.SampleSet(count, name if name in SPLITS else "gwas") for name, count in people.items()]
    trees = msprime.sim_ancestry(
        samples, demography=demography, sequence_length=length, recombination_rate=1e-8, random_seed=seed
    )
    trees = msprime.sim_mutations(trees, rate=1e-8, model=msprime.BinaryMutationModel(), random_seed=seed)
    alleles = (site.genotypes for site in trees.variants(copy=False))
    genotypes = np.array([a[::2] + a[1::2] for a in alleles if 0.02 < a.mean() < 0.98], dtype=np.int8).T
    return dict(zip(people, np.split(genotypes, np.cumsum(list(people.values()))[:-1]), strict=True))


def draw_locus(X, scenario, rng):
    """The t statistics of one GWAS whose LD is X'X, and its causal variants."""
    causal = rng.choice(X.shape[1], rng.choice(scenario.causal), replace=False)
    ranges = np.log([scenario.strongest, (5, 25), (5, 25)])[: len(causal)]
    b = np.exp(rng.uniform(*ranges.T)) * rng.choice([-1, 1], len(causal))
    x = (X[:, causal] @ b + rng.standard_normal(len(X))).astype(np.float32) @ X
    return x / np.sqrt(1 - x**2 / scenario.n), set(causal.tolist())


def calibrate(scenarios, *, regions, seed, loci=8, **region_options):
    """Counts for each scenario and panel. Scenarios that differ only in the analysis see the same loci."""
    tallies = {(name, panel): Counter() for name, scenario in scenarios.items() for panel in scenario.panels}
    for region in range(seed, seed + regions):
        groups = simulate_region(region, **region_options)
        X = standardise(groups["gwas"], dtype=np.float32)[0]
        panels = {}
        for (name, panel), tally in tallies.items():
            scenario, rng = scenarios[name], np.random.default_rng(region)
            if (key := (panel, scenario.trusted)) not in panels:
                panels[key] = ldlib.LD.from_genotypes(groups[panel], in_sample=scenario.trusted)
            frequency = groups[scenario.frequency].mean(axis=0) / 2 if scenario.frequency else None
            if scenario.minor:
                frequency = np.minimum(frequency, 1 - frequency)
            for _ in range(loci):
                z, causal = draw_locus(X, scenario, rng)
                fit = ldlib.fine_map(z, panels[key], n=scenario.n, frequency=frequency, refine=not scenario.trusted)
                sets = [set(each.indices.tolist()) for each in fit.credible_sets]
                tally.update(loci=1, sets=len(sets), members=sum(map(len, sets)), planted=len(causal))
                tally.update(false=sum(not causal & each for each in sets), found=len(causal & set().union(*sets)))
                tally.update(fallbacks=fit.fallback is not None)
    return tallies


def main(regions=25, seed=1001):
    print(
        "| Scenario | Panel | Loci | False sets | Causal variants found | Mean size | Fallbacks |\n" + "|---" * 7 + "|"
    )
    for (name, panel), t in calibrate(SCENARIOS, regions=regions, seed=seed).items():
        false = f"{t['false']} of {t['sets']}"
        measures = f"{false} | - | -"
        if t["planted"]:
            found, size = t["found"] / t["planted"], t["members"] / t["sets"]
            measures = f"{t['false'] / t['sets']:.1%} ({false}) | {found:.1%} | {size:.1f}"
        print(f"| {name} | {panel} | {t['loci']} | {measures} | {t['fallbacks']} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
