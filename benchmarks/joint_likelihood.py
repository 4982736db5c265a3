"""Judge the candidates of joint_estimators.py against LD score regression, on simulated people and on real pairs.

    python benchmarks/joint_likelihood.py simulated    # about 6 CPU minutes; writes data/joint_simulated.tsv
    python benchmarks/joint_likelihood.py real         # needs the named data sets; writes data/joint_real.tsv

The candidates were designed and tuned on seed 1, and are judged on seed 2. The bar, with matched and near panels:
at most 1/1.5 of the variance of LD score regression, a bias under 0.02, and 95% intervals that cover at least 92%.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from joint_estimators import CANDIDATES, block_moments, estimate, stack
from simulated_people import (
    PANEL,
    PANELS,
    STUDY,
    TYPED,
    UNTYPED,
    Studies,
    correlated,
    ld_scores,
    regression,
    simulate_segment,
)

import ldlib
from ldlib.analyse.prepare import align_to_reference
from ldlib.estimate.genotypes import standardise
from ldlib.estimate.jackknife import correlation
from ldlib.read.lists import read_blocks
from ldlib.read.traits import parse_traits, read_trait

SEED = 2
SEGMENTS, COPIES = 8, 10  # each copy has its own causal variants, panels and drift: 200,000 typed variants in all
DRAWS = 150  # of the traits, in each copy
GENOMES = 1_000  # each takes one draw from every copy
BLOCK, FLANK = 500, 150  # blocks are cut blindly, so LD crosses their edges
RG, CAUSAL, NOISE_CORRELATION = 0.5, 500, 0.2
EXCESS = 0.5  # mean chi-square less 1
SCENARIOS = {"no overlap": False, "full overlap": True}
PAIRS = [
    ("height", "giant_height"),
    ("height", "giant_bmi"),
    ("t2d", "t2d_predicted_other_people"),
    ("t2d", "t2d_predicted_same_people"),
]
BASELINE = "LD score regression"
DATA = Path(__file__).parents[1] / "data"


def draw_traits(studies, rng):
    """z as variants x 2 x (scenarios and draws)."""
    causal = rng.choice(TYPED + UNTYPED, CAUSAL, replace=False)
    effects, z = correlated(RG, (CAUSAL, DRAWS), rng), []
    for overlap in SCENARIOS.values():
        noise = correlated(NOISE_CORRELATION * overlap, (STUDY, DRAWS), rng)
        z.append([studies.z(0 if overlap else t, causal, effects[t], EXCESS, noise[t]) for t in (0, 1)])
    return np.ascontiguousarray(np.concatenate(z, axis=2).swapaxes(0, 1))


def hudson_fst(gwas, panel, *, n, people):
    middle = (gwas + panel) / 2
    return (np.mean((gwas - panel) ** 2) / np.mean(middle * (1 - middle)) - 1 / (2 * n) - 1 / (2 * people)) / 2


def moments_of(genotypes, starts, z, scores, typed_score, excess):
    for start, end in starts:
        left = max(start - FLANK, 0)
        block, own = slice(start - left, end - left), slice(start, end)
        yield block_moments(genotypes[:, left : end + FLANK], block, z[own], scores[own], typed_score, excess)


def simulated():
    rng = np.random.default_rng(SEED)
    blocks, fst = {name: [] for name in PANELS}, {name: [] for name in PANELS}
    all_z, all_scores = [], []
    starts = [(start, start + BLOCK) for start in range(0, TYPED, BLOCK)]
    for number in range(SEGMENTS):
        segment = simulate_segment(rng)
        studies, (scores, typed_score) = Studies(segment, rng), ld_scores(segment, rng)
        for _ in range(COPIES):
            z = draw_traits(studies, rng)
            all_z.append(np.ascontiguousarray(z.transpose(2, 0, 1)))
            all_scores.append(scores)
            for name in PANELS:
                genotypes = segment.people(PANEL, name, rng)[:, segment.typed]
                fst[name].append(hudson_fst(studies.frequency, genotypes.mean(axis=0) / 2, n=STUDY, people=PANEL))
                blocks[name] += moments_of(genotypes, starts, z, scores / scores.mean(), typed_score, EXCESS)
        print(f"segment {number + 1} of {SEGMENTS}", file=sys.stderr)

    scores, rows = np.concatenate(all_scores), []
    for place, scenario in enumerate(SCENARIOS):
        picks = place * DRAWS + rng.permuted(np.tile(np.arange(GENOMES) % DRAWS, (len(all_z), 1)), axis=1)
        baseline, chi2 = [], []
        for genome in picks.T:
            z = np.concatenate([copy[draw] for copy, draw in zip(all_z, genome, strict=True)])
            first, second, across = regression(z, scores)
            rg = correlation(across.slope, first.slope, second.slope)
            baseline.append((rg.value, rg.se))
            chi2.append(np.mean(z * z))
        baseline = np.transpose(baseline)
        about = {"scenario": scenario, "mean_chi2": np.mean(chi2)}
        rows.append(about | {"estimator": BASELINE, "panel": "near"} | judge(*baseline, baseline[0], rng))
        for name in PANELS:
            moments, drift = stack(blocks[name]), np.mean(fst[name])
            by_block = np.repeat(picks, len(starts), axis=0)[:, None, None]
            moments = replace(moments, products=np.take_along_axis(moments.products, by_block, axis=3))
            for label, candidate in CANDIDATES.items():
                rg, se, *_ = estimate(candidate, moments, drift=drift * PANEL / 2)
                rows.append(about | {"estimator": label, "panel": name, "fst": drift} | judge(rg, se, baseline[0], rng))
    return rows


def judge(rg, se, baseline, rng):
    """An estimate that could not be made counts against coverage. `gain_se` is from a bootstrap of the genomes."""
    made = np.isfinite(rg) & np.isfinite(baseline)
    result = {"answered": np.isfinite(rg).mean(), "coverage": np.mean(abs(rg - RG) < 1.96 * se)}
    if made.mean() < 0.5:
        return result
    rg, baseline = rg[made], baseline[made]
    again = rng.integers(len(rg), size=(200, len(rg)))
    result |= {"bias": rg.mean() - RG, "sd": rg.std(), "gain": baseline.var() / rg.var()}
    return result | {"gain_se": np.std(baseline[again].var(axis=1) / rg[again].var(axis=1))}


def real():
    """Chromosome 22 in published blocks. Drift is measured on the first trait, from UK Biobank."""
    panel, scores, blocks = ldlib.read_panel("eur489_chr22"), ldlib.read_ld_scores("eur"), read_blocks("eur_blocks")
    rows = []
    for names in PAIRS:
        traits = [ldlib.quality_control(read_trait(parse_traits(name)[0])) for name in names]
        one, two = (align_to_reference(trait, panel).frame for trait in traits)
        shared = one.join(two.select("row", z2="z"), on="row").join(scores.frame["variant", "ld_score"], on="variant")
        shared = shared.sort("pos").with_row_index()
        genotypes, z = panel.read_rows(shared["row"].to_numpy()), shared["z", "z2"].to_numpy().astype("f")[..., None]
        inside = [shared.filter(block.holds())["index"] for block in blocks if block.chrom == "22"]
        starts = [(index[0], index[-1] + 1) for index in inside if len(index) >= 20]
        relative = shared["ld_score"].to_numpy().clip(1) / shared["ld_score"].mean()
        typed = panel.keep(panel.frame["row"].is_in(shared["row"].implode()), otherwise="not in both traits")
        typed_score = ldlib.compute_ld_scores(typed, window_kb=1_000).frame["ld_score"].mean()
        moments = stack(list(moments_of(genotypes, starts, z, relative, typed_score, float(np.mean(z * z) - 1))))
        frequencies = shared["frequency"].to_numpy(), standardise(genotypes)[1]
        fst = hudson_fst(*frequencies, n=shared["n"].mean(), people=panel.people)

        fit = ldlib.genetic_correlation(*traits, scores, blocks=len(starts), method="ldsc")
        parts = fit.first, fit.second, fit
        results = {BASELINE: (fit.rg, fit.rg_se, [p.intercept for p in parts], [p.intercept_se for p in parts])}
        results |= {label: estimate(each, moments, drift=fst * panel.people / 2) for label, each in CANDIDATES.items()}
        about = {"first": names[0], "second": names[1], "variants": shared.height, "blocks": len(starts), "fst": fst}
        columns = ["rg", "rg_se", "a11", "a22", "a12", "a11_se", "a22_se", "a12_se"]
        for label, values in results.items():
            rows.append(
                about | {"estimator": label} | dict(zip(columns, np.concatenate(values, axis=None), strict=True))
            )
    return rows


if __name__ == "__main__":
    part = {"simulated": simulated, "real": real}[sys.argv[1]]
    table = pd.DataFrame(part())
    table.to_csv(DATA / f"joint_{sys.argv[1]}.tsv", sep="\t", index=False, float_format="%.4g")
    print(table.round(3).to_string(index=False))
