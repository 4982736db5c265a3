"""False positives, power and bias of the local test, on simulated people, with intercepts estimated by LDSC.

    python benchmarks/local_correlation.py    # about 2 CPU minutes; writes data/local_simulated.tsv

The test's two allowances were chosen on seed 1. Intercepts come from each simulated genome, which is as long as
chromosome 22, or from 50 of them together, which is more like a whole genome and leaves the test less slack.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from simulated_people import (
    STUDY,
    TOTAL_SCORE,
    TYPED,
    UNTYPED,
    Studies,
    correlated,
    ld_scores,
    regression,
    simulate_segment,
)

from ldlib.estimate.directions import Directions
from ldlib.estimate.panel_noise import panel_size_from_frequencies

SEED, GENOMES, SEGMENTS, DRAWS, BLOCK = 3, 3, 5, 50, 500
PANELS = [("matched", 500), ("near", 500), ("near, one-sided", 500), ("far", 500), ("near", 100), ("near", 2_000)]
# Mean chi-square less 1, causal variants in a segment, whether the traits share them, and the effects' correlation.
TRAITS = {
    "not heritable": (0, 500, True, 0),
    "polygenic": (0.5, 500, True, 0),
    "polygenic, strong": (3, 500, True, 0),
    "sparse, strong": (3, 15, False, 0),
    "polygenic, rg 0.5": (0.5, 500, True, 0.5),
    "polygenic, strong, rg 0.5": (3, 500, True, 0.5),
}
NOISE_CORRELATION = {"none": 0, "full": 0.8}


def draw(studies, traits, overlap, rng):
    """z as 2 x draws x variants."""
    excess, count, shared, rg = TRAITS[traits]
    causal = rng.choice(TYPED + UNTYPED, (2, count), replace=False)
    effects, noise = correlated(rg, (count, DRAWS), rng), correlated(NOISE_CORRELATION[overlap], (STUDY, DRAWS), rng)
    study = (0, 0) if overlap == "full" else (0, 1)
    return np.array([studies.z(study[t], causal[0 if shared else t], effects[t], excess, noise[t]).T for t in (0, 1)])


def main():
    rng, results = np.random.default_rng(SEED), []
    blocks = [slice(start, start + BLOCK) for start in range(0, TYPED, BLOCK)]
    cases = [(traits, overlap) for traits in TRAITS for overlap in NOISE_CORRELATION]
    for _ in range(GENOMES):
        z, scores, directions = {case: [] for case in cases}, [], {panel: [] for panel in PANELS}
        for _ in range(SEGMENTS):
            segment = simulate_segment(rng)
            studies = Studies(segment, rng)
            scores.append(ld_scores(segment, rng)[0])
            for case in cases:
                z[case].append(draw(studies, *case, rng))
            for population, people in PANELS:
                genotypes = segment.people(people, population, rng)[:, segment.typed]
                size = panel_size_from_frequencies(
                    studies.frequency, genotypes.mean(axis=0) / 2, n=STUDY, panel_size=people
                )
                directions[population, people] += [Directions.of(genotypes[:, b], effective_size=size) for b in blocks]
        for traits, overlap in cases:
            genome = np.concatenate(z[traits, overlap], axis=2)
            lines = [regression(genome[:, draw].T, np.concatenate(scores)) for draw in range(DRAWS)]
            a, errors = np.array([[(line.intercept.value, line.intercept.se) for line in three] for three in lines]).T
            excess, _, _, rg = TRAITS[traits]
            h2 = excess / TOTAL_SCORE * (TYPED + UNTYPED) * BLOCK / TYPED  # N times a block's heritability
            pooled = a.mean(axis=1), errors.mean(axis=1) / np.sqrt(DRAWS)
            for (population, people), each in directions.items():
                for block, values in zip(each, np.split(genome, len(each), axis=2), strict=True):
                    (first, _, across), short = block.slopes(values, *pooled), block.slopes(values, a, errors)[2]
                    results.append(
                        {"traits": traits, "overlap": overlap, "panel": population, "people": people}
                        | {"p<0.05, short": np.mean(abs(short.z) > 1.96), "p<0.05": np.mean(abs(across.z) > 1.96)}
                        | {"p<0.001": np.mean(abs(across.z) > 3.2905)}
                        | {"h2/truth": first.value.mean() * block.reach.sum() / h2 if h2 else np.nan}
                        | {"cov/truth": across.value.mean() * block.reach.sum() / (rg * h2) if rg else np.nan}
                    )
    table = pd.DataFrame(results).groupby(["traits", "overlap", "panel", "people"], sort=False).mean()
    table.to_csv(Path(__file__).parents[1] / "data" / "local_simulated.tsv", sep="\t", float_format="%.4g")
    print(f"{GENOMES * SEGMENTS * len(blocks) * DRAWS:,} tests in each row\n{table.round(4).to_string()}")


if __name__ == "__main__":
    main()
