"""Aggregate results of the schizophrenia and bipolar study, by the textbook regression, for derivations 04 and 05.

Running this file rewrites schizophrenia_bipolar.json. It needs the data sets `schizophrenia`, `bipolar` and `eur`.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ldlib

TRAITS = [
    {"path": "schizophrenia", "n_effective": 117_500, "prevalence": 0.01},
    {"path": "bipolar", "cases": 41_917, "controls": 371_549, "prevalence": 0.02},
]
BINS = 20


def binned(products: pd.Series, bins: pd.Series, blocks: int) -> dict[str, list[float]]:
    """The mean in each bin, with a standard error that treats only whole blocks as independent."""
    block = np.arange(len(products)) * blocks // len(products)
    groups = products.groupby(bins)
    parts = (products - groups.transform("mean")).groupby([bins, block]).sum()
    se = (parts**2).groupby(level=0).sum() ** 0.5 / groups.size()
    return {"mean": groups.mean().tolist(), "se": se.tolist()}


def aggregate() -> dict[str, Any]:
    scores = ldlib.read_ld_scores("eur")
    first, second = (ldlib.quality_control(ldlib.read_trait(trait)) for trait in ldlib.parse_traits(TRAITS))
    fit = ldlib.genetic_correlation(first, second, scores, method="ldsc")
    rows = scores.table[["variant", "ld_score"]].merge(first.table[["variant", "z"]], on="variant")
    rows = rows.merge(second.table[["variant", "z"]], on="variant", suffixes=("1", "2"))  # one file, so one allele
    bins = pd.qcut(rows.ld_score, BINS, labels=False)
    regressions = {
        "schizophrenia": (rows.z1**2, fit.first, fit.first.h2, fit.first.h2_se),
        "bipolar": (rows.z2**2, fit.second, fit.second.h2, fit.second.h2_se),
        "both": (rows.z1 * rows.z2, fit, fit.covariance, fit.covariance_se),
    }
    study = {"variants": len(rows), "m": scores.m, "rg": fit.rg, "rg_se": fit.rg_se}
    study["correlation_of_z"] = rows.z1.corr(rows.z2)
    study["ld_score"] = rows.ld_score.groupby(bins).mean().tolist()
    for name, (products, line, slope, slope_se) in regressions.items():
        fitted = {"slope": slope, "slope_se": slope_se, "intercept": line.intercept, "intercept_se": line.intercept_se}
        study[name] = fitted | binned(products, bins, fit.blocks)
    return json.loads(json.dumps(study), parse_float=lambda number: float(f"{float(number):.6g}"))


if __name__ == "__main__":
    Path(__file__).with_suffix(".json").write_text(json.dumps(aggregate(), indent=1) + "\n", encoding="utf-8")
