"""Which variants of a GWAS are significant, and the loci around them."""

from itertools import pairwise
from statistics import NormalDist

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ldlib.errors import InputError
from ldlib.results import Floats, Indices
from ldlib.tables import MHC, Region, Variants, chromosome_order

GENOME_WIDE = 5e-8
FLANK = 250_000  # how far a locus reaches beyond its outermost significant variants
WIDEST = 2_000_000  # a longer run of significant variants is cut
MARGIN = 500_000  # a scan fits this far beyond each locus, so that a neighbour's signal is not taken for its own


def significant(threshold: float = GENOME_WIDE) -> pl.Expr:
    """True where the two-sided p of `z` is below the threshold."""
    if not 0 < threshold < 1:
        raise InputError(f"threshold is {threshold}. Give a p-value, such as 5e-8.")
    return pl.col("z").abs() > -NormalDist().inv_cdf(threshold / 2)


def minus_log10_p(z: ArrayLike) -> Floats:
    """Two-sided, and finite however large z is."""
    from scipy.special import log_ndtr

    return np.asarray(-(log_ndtr(-np.abs(np.asarray(z, dtype=float))) + np.log(2)) / np.log(10))


def widened(region: Region, by: int) -> Region:
    return Region(region.chrom, max(region.start - by, 1), region.end + by)


def find_loci(gwas: Variants, *, threshold: float = GENOME_WIDE) -> list[Region]:
    """Regions that do not overlap and hold every significant variant, in genome order. The MHC is one region.

    >>> str(ldlib.find_loci(ldlib.read_sumstats("height"))[0])
    '22:20525247-21067183'
    """
    hits = gwas.frame.filter(significant(threshold)).drop_nulls(["chrom", "pos"])
    loci = [MHC] if hits.select(MHC.holds().any()).item() else []
    for (chrom,), rows in hits.filter(~MHC.holds()).group_by("chrom"):
        runs = _runs(rows["pos"].unique().sort().to_numpy())
        middles = [(left[-1] + right[0]) // 2 for left, right in pairwise(runs)]
        for run, low, high in zip(runs, [0, *middles], [*middles, np.inf], strict=True):
            if loci[:1] == [MHC] and chrom == MHC.chrom:
                low, high = (max(low, MHC.end), high) if run[0] > MHC.end else (low, min(high, MHC.start - 1))
            loci.append(Region(chrom, int(max(run[0] - FLANK, low + 1)), int(min(run[-1] + FLANK, high))))
    return sorted(loci, key=lambda locus: (chromosome_order(locus.chrom), locus.start))


def _runs(positions: Indices) -> list[Indices]:
    """Positions grouped where their flanks touch. A wide group is cut at the largest gap near its middle."""
    groups = np.split(positions, np.flatnonzero(np.diff(positions) > 2 * FLANK) + 1)
    if len(groups) > 1:
        return [run for group in groups for run in _runs(group)]
    span = positions[-1] - positions[0]
    if span <= WIDEST - 2 * FLANK:
        return groups
    central = np.abs((positions[1:] + positions[:-1]) / 2 - positions[0] - span / 2) <= span / 4
    cut = (np.diff(positions) * central).argmax() + 1
    return _runs(positions[:cut]) + _runs(positions[cut:])
