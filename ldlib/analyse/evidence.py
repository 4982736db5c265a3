"""What a report shows beside an estimate, worked out while the regression's variants are at hand."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import nan

import numpy as np

from ldlib.analyse.design import MEDIAN_CHI2, Sample
from ldlib.estimate.jackknife import Estimate, totals
from ldlib.estimate.regression import Line, Regression
from ldlib.results import Floats
from ldlib.tables import Region

ENOUGH_Z = 4.0  # the heritability z under which a correlation is too noisy to read (Bulik-Sullivan et al. 2015)
BINS, MOST_BINNED = 20, 250_000
Points = Mapping[str, Floats]  # the columns of a small table


@dataclass(frozen=True)
class Influence:
    """A jackknife block that holds over half of the variance of an estimate, which is more than chance gives."""

    regions: tuple[Region, ...]  # more than one where the block runs over the end of a chromosome
    without: float  # the estimate when the block is left out


@dataclass(frozen=True)
class Ancestry:
    """How well a GWAS's allele frequencies suit the LD scores."""

    correlation: float  # of its MAF with the panel's or, if `from_ld`, with the log of the LD score
    differs: bool
    from_ld: bool


@dataclass(frozen=True)
class Extent:
    """How much of the LD scores' genome a regression's variants span."""

    share: float = nan  # of the stretches of 200 LD scores, those in which any variant was used
    ends: tuple[
        tuple[str, int], ...
    ] = ()  # the first and last positions, if they fall short of the LD scores' by over 1%


def extent(sample: Sample) -> Extent:
    used = sample.used if sample.large is None else sample.used | sample.large.inside
    share = float(np.logical_or.reduceat(used, np.arange(0, len(used), 200)).mean())
    before, after = int(used.argmax()), len(used) - 1 - used.tobytes().rindex(1)
    if before + after <= len(used) / 100:
        return Extent(share)
    return Extent(share, tuple(sample.design.places[[before, -1 - after], ["chrom", "pos"]].rows()))


def binned(regression: Regression, line: Line) -> Points:
    """y in bins of LD score: ld_score, observed, its jackknife se, and what the line predicts (fitted).

    Of a whole genome it takes every few variants, which their LD makes nearly as informative as all.
    """
    step = 1 + len(regression.n) // MOST_BINNED
    some = slice(None, None, step)
    ld, edges = regression.ld[some].copy(), -(-regression.edges // step)
    cell = np.repeat(BINS * np.arange(len(edges) - 1), np.diff(edges))
    cuts = np.quantile(ld[:: 1 + len(ld) // 20_000], np.arange(1, BINS) / BINS).astype(ld.dtype)
    cell += (ld > cuts[:, None]).sum(axis=0, dtype=np.uint8)
    count, *sums = (
        totals(np.bincount(cell, values, (len(edges) - 1) * BINS).reshape(-1, BINS).astype(float))
        for values in (None, ld, regression.y(some), regression.x(some))
    )
    ld_score, y, x = ((total / np.where(count > 0, count, nan))[:, count[0] > 0] for total in sums)
    se = np.sqrt((len(edges) - 2) * y[1:].var(axis=0))
    fitted = line.intercept.value + line.slope.value * x[0]
    return {"ld_score": ld_score[0], "observed": y[0], "se": se, "fitted": fitted}


def quantiles(z: Floats) -> tuple[Points, float]:
    """The chi-square at ranks that thin out from the strongest, with the p expected there; and lambda_GC."""
    ordered, count = np.sort(z * z), len(z)
    rank = np.unique(np.geomspace(1, count, 200).round().astype(int))
    median = float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    return {"expected_p": (rank - 0.5) / count, "chi2": ordered[-rank].astype(float)}, median / MEDIAN_CHI2


def influence(estimate: Estimate, sample: Sample) -> Influence | None:
    if not estimate.se > 0:
        return None
    squares, blocks = (estimate.leave_one_out - estimate.leave_one_out.mean()) ** 2, estimate.blocks
    block, share = int(squares.argmax()), float(squares.max() / squares.sum())
    if share <= 0.5:
        return None
    from scipy.special import betainc

    if not blocks * betainc((blocks - 2) / 2, 0.5, max(1 - share * blocks / (blocks - 1), 0)) < 0.01:  # Grubbs's test
        return None
    rows = sample.rows[sample.edges[block] : sample.edges[block + 1]]
    return Influence(sample.design.regions(rows), float(estimate.leave_one_out[block]))


def ancestry(frequency: Floats | None, sample: Sample) -> Ancestry | None:
    """Compare MAF with the panel's. Failing that, a variant that is rarer in the panel has a lower score.

    By chromosome, European MAF correlates at 0.27 to 0.39 with log `eur` scores, and at 0.12 to 0.22 with log `eas`.
    That tells nothing where the variants are few or all common, or where frequency is unrelated to LD.
    """
    if frequency is None:
        return None
    rows, design = sample.rows[:: 1 + len(sample) // 100_000], sample.design
    maf = np.minimum(frequency[rows], 1 - frequency[rows])
    if design.maf is not None and not np.isnan(r := _correlation(maf, design.maf[rows], fewest=200)):
        return Ancestry(r, differs=r < 0.9, from_ld=False)
    r = _correlation(maf, np.log(np.maximum(design.ld_score[rows], 1)), fewest=10_000)
    return Ancestry(r, differs=r < 0.24, from_ld=True) if r > 0.05 and np.mean(maf < 0.05) >= 0.05 else None


def _correlation(first: Floats, second: Floats, fewest: int) -> float:
    both = np.stack([first, second])[:, ~np.isnan(first + second)]
    return float(np.corrcoef(both)[0, 1]) if both.shape[1] >= fewest and np.ptp(both, axis=1).all() else nan
