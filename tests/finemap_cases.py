"""Loci for the fine-mapping tests: small simulated ones, and real ones with the answers that susieR gives."""

import json
from types import SimpleNamespace

import numpy as np

import ldlib

CONVERGED = ["apoe_alzheimer", "coloc_d3_d4", "flip", "flip_corrected", "height_chr22_20Mb", "height_chr22_33Mb"]
CONVERGED += ["lipids_chr4_ldl_tg", "local_optimum", "n3_insample", "null_insample"]
HARD = ["height_chr22_33Mb_unharmonised", "ldl_glgc_chr1_25Mb", "mismatch_real"]  # susieR does not converge on these
CASES = CONVERGED + HARD


def load_case(reference, name, *, in_sample):
    folder = reference / "cases" / "finemap" / name
    meta = json.loads((folder / "meta.json").read_text())["input"]
    table = np.genfromtxt(folder / "z.tsv", names=True, dtype=None, encoding="utf-8")
    if (folder / "G.npy").exists():
        ld = ldlib.LD.from_genotypes(np.load(folder / "G.npy"), in_sample=in_sample)
    else:
        size = None if in_sample else meta.get("panel_n", 500)
        ld = ldlib.LD.from_matrix(np.load(folder / "R.npy"), in_sample=in_sample, panel_size=size)
    return SimpleNamespace(z=table["z"], table=table, ld=ld, n=meta["n"], meta=meta, answers=folder / "susieR-0.14.2")


def draw_genotypes(rng, people=300, variants=60, copying=0.9):
    """Each allele copies its neighbour's, and a random half of the variants count the other allele."""
    alleles = rng.random((variants, 2, people)) < 0.3
    for j in range(1, variants):
        alleles[j] = np.where(rng.random((2, people)) < copying, alleles[j - 1], alleles[j])
    counts = alleles.sum(axis=1).T.astype(float)
    return np.where(np.random.default_rng(0).random(variants) < 0.5, 2 - counts, counts)


def draw_z(rng, genotypes, effects):
    """z from N(R b, R), where `effects` maps variants to b."""
    X = (genotypes - genotypes.mean(axis=0)) / genotypes.std(axis=0) / np.sqrt(len(genotypes))
    return (X[:, list(effects)] @ np.array(list(effects.values()), dtype=float) + rng.standard_normal(len(X))) @ X


def members(fit):
    return sorted(credible_set.indices.tolist() for credible_set in fit.credible_sets)
