"""What a report asks of a finished regression. Each is worked out from the result's own variants, when called."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf, nan
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from scipy.special import betainc

from ldlib.align.regions import minus_log10_p
from ldlib.analyse.correlation import Correlation
from ldlib.analyse.design import Sample
from ldlib.analyse.heritability import Fitted, Heritability, fit_heritability
from ldlib.errors import InputError
from ldlib.estimate.jackknife import Estimate, totals
from ldlib.results import Floats, as_table
from ldlib.tables import Region

if TYPE_CHECKING:
    import pandas as pd

ENOUGH_Z = 4.0  # the heritability z under which a correlation is too noisy to read (Bulik-Sullivan et al. 2015)


@dataclass(frozen=True)
class Influence:
    """The jackknife block that moves an estimate most."""

    regions: tuple[Region, ...]  # more than one where the block runs over the end of a chromosome
    without: float  # the estimate when the block is left out
    drives: bool  # it holds over half of the jackknife variance, and more than chance gives among this many blocks


@dataclass(frozen=True)
class Ancestry:
    correlation: float  # of the GWAS's MAF with the panel's, or with the log of the LD score
    differs: bool


def regression_points(result: Heritability | Correlation, *, bins: int = 20) -> pd.DataFrame:
    """z^2 or z1 z2 in bins of LD score: ld_score, observed, its jackknife se, and what the line predicts (fitted)."""
    sample = _sample(result)
    rows, first = sample.rows(), sample.studies[0]
    second = sample.studies[1] if isinstance(result, Correlation) else first
    ld_score = sample.design.ld_score[rows]
    n = np.sqrt(first.n[rows] * second.n[rows])
    fitted = result.intercept + result.line.slope.value * n * ld_score / sample.design.m
    edges = sample.design.edges(len(rows))
    cell = np.searchsorted(np.quantile(ld_score, np.arange(1, bins) / bins), ld_score)
    cell += bins * np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    count, *sums = (
        totals(np.bincount(cell, values, (len(edges) - 1) * bins).reshape(-1, bins).astype(float))
        for values in (None, ld_score, first.trait.z[rows] * second.trait.z[rows], fitted)
    )
    x, y, line = (total[:, count[0] > 0] / np.where(count > 0, count, nan)[:, count[0] > 0] for total in sums)
    se = [Estimate.of(values).se for values in y.T]
    return as_table({"ld_score": x[0], "observed": y[0], "se": se, "fitted": line[0]})


def qq_points(result: Heritability, *, points: int = 200) -> pd.DataFrame:
    """Expected and observed -log10 p, at ranks that thin out away from the strongest variant."""
    sample = _sample(result)
    size = np.sort(np.abs(sample.studies[0].trait.z[sample.rows()]))[::-1]
    rank = np.unique(np.geomspace(1, len(size), points).round().astype(int))
    observed = minus_log10_p(size[rank - 1])
    return as_table({"expected": -np.log10((rank - 0.5) / len(size)), "observed": observed})


def two_step(result: Heritability) -> Heritability:
    """What `ldsc.py --h2` estimates from the same variants, for comparison with published values."""
    try:
        return fit_heritability(result.name, _sample(result), two_step=30)
    except InputError as error:
        return Heritability(name=result.name, bad_input=str(error))


def influential_block(result: Heritability | Correlation) -> Influence | None:
    """For h^2 or r_g. None where there is no standard error."""
    estimate = result.estimate if isinstance(result, Correlation) else result.line.slope
    if not estimate.se > 0:
        return None
    sample, blocks = _sample(result), estimate.blocks
    squares = (estimate.leave_one_out - estimate.leave_one_out.mean()) ** 2
    block, rows = int(squares.argmax()), sample.rows()
    start, end = sample.design.edges(len(rows))[block : block + 2]
    spans = sample.scores.frame[rows[start:end]].group_by("chrom", maintain_order=True)
    regions = tuple(Region(*span) for span in spans.agg(start=pl.min("pos"), end=pl.max("pos")).iter_rows())
    share = float(squares[block] / squares.sum())
    by_chance = blocks * betainc((blocks - 2) / 2, 0.5, max(1 - share * blocks / (blocks - 1), 0))  # Grubbs's test
    return Influence(regions, float(estimate.leave_one_out[block]), bool(share > 0.5 and by_chance < 0.01))


def n_for_signal(result: Heritability) -> float:
    """The N, of the kind that `scale` names, at which h^2 would have a z of 4 on these variants if it is as estimated.

    With s the mean chi-square that h^2 explains, z grows as s / (intercept + s) and s as N. It is infinite where
    that levels off below 4, so that only more of the genome would help, and NaN where h^2 is not above zero.
    """
    z, a = result.line.slope.z(), (result.free or result).intercept
    if not (z > 0 and a > 0):
        return nan
    sample = _sample(result)
    rows, study = sample.rows(), sample.studies[0]
    n = study.n[rows]
    s = result.h2 * float(np.mean(n * sample.design.ld_score[rows])) / sample.design.m
    room = z * (a + s) - ENOUGH_Z * s
    return float(np.median(n)) * ENOUGH_Z * a / room if room > 0 else inf


def few_chromosomes(result: Heritability) -> list[str]:
    """The chromosomes that the heritability belongs to, unless the LD scores have all 22 human autosomes."""
    names = _sample(result).scores.chromosomes
    return [] if set(names) >= set(map(str, range(1, 23))) else names


def ancestry(result: Heritability) -> Ancestry | None:
    """Whether the GWAS's frequencies are those of the LD scores' panel. None where either has too few."""
    sample = _sample(result)
    if "maf" not in sample.scores.frame:
        return None
    both = _with_maf(sample, sample.scores.frame["maf"].to_numpy())
    if both.shape[1] < 200 or np.ptp(both, axis=1).min() == 0:
        return None
    correlation = float(np.corrcoef(both[0], both[1])[0, 1])
    return Ancestry(correlation, differs=correlation < 0.9)


def ancestry_from_ld(result: Heritability) -> Ancestry | None:
    """Weaker evidence, for scores without frequencies: a variant that is rarer in their panel has a lower score.

    By chromosome, European MAF correlates at 0.27 to 0.39 with log `eur` scores, and at 0.12 to 0.22 with log `eas`.
    None where the variants are too few or too common to tell, or frequency is unrelated to LD.
    """
    sample = _sample(result)
    both = _with_maf(sample, np.log(np.maximum(sample.design.ld_score, 1)))
    if both.shape[1] < 10_000 or np.mean(both[0] < 0.05) < 0.05 or np.ptp(both, axis=1).min() == 0:
        return None
    correlation = float(np.corrcoef(both[0], both[1])[0, 1])
    return Ancestry(correlation, differs=correlation < 0.24) if correlation > 0.05 else None


def _with_maf(sample: Sample, values: Floats) -> Floats:
    """The GWAS's MAF above the values, at the variants used that have both."""
    frequency = sample.studies[0].trait.frequency
    if frequency is None:
        return np.empty((2, 0))
    both = np.stack([np.minimum(frequency, 1 - frequency), values])[:, sample.rows()]
    return both[:, ~np.isnan(both).any(axis=0)]


def _sample(result: Fitted) -> Sample:
    if result.sample is None:
        raise InputError(result.bad_input)
    return result.sample
