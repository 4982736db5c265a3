"""Which variants of a GWAS are significant, and the loci around them."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from statistics import NormalDist

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ldlib.errors import InputError
from ldlib.results import Floats, Indices
from ldlib.tables import CHROMOSOME_ALIASES, MHC, Region, Variants, chromosome_order, is_human

GENOME_WIDE = 5e-8
FLANK = 250_000  # how far a locus reaches beyond its outermost significant variants
WIDEST = 2_000_000  # a longer run of significant variants is cut
MARGIN = 500_000  # a fit reaches this far beyond its locus, so that a neighbour's signal is not taken for its own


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


def reach_of(region: Region, loci: Iterable[Region]) -> Region:
    """What is fitted for a region: each significant locus that it touches, whole and with its margin.

    So a locus is fitted on the same variants in a scan and in any region that does not go beyond that margin.
    """
    touched = [widened(locus, MARGIN) for locus in loci if locus.start <= region.end and region.start <= locus.end]
    parts = [region, *(part for part in touched if region.chrom in (part.chrom, CHROMOSOME_ALIASES.get(part.chrom)))]
    return Region(region.chrom, min(part.start for part in parts), max(part.end for part in parts))


def rows_in(frame: pl.DataFrame, region: Region) -> pl.DataFrame:
    """`frame.filter(region.holds())`, without reading all of a frame that is sorted by chrom and pos."""
    for chrom in (region.chrom, CHROMOSOME_ALIASES.get(region.chrom, region.chrom)):
        rows = frame[frame["chrom"].search_sorted(chrom, "left") : frame["chrom"].search_sorted(chrom, "right")]
        if len(rows):
            break
    start, stop = rows["pos"].search_sorted(pl.Series([region.start, region.end + 1]))
    return rows[start:stop]


def within(regions: Sequence[Region]) -> Callable[[pl.DataFrame], pl.Series]:
    """A test of which rows lie in any of many regions: those at which more regions have started than ended."""
    offsets = {chrom: k * 2**40 for k, chrom in enumerate({region.chrom for region in regions}, 1)}
    offsets = {alias: offsets[name] for alias, name in CHROMOSOME_ALIASES.items() if name in offsets} | offsets
    starts = np.sort([offsets[region.chrom] + region.start for region in regions])
    ends = np.sort([offsets[region.chrom] + region.end for region in regions])

    def holds(rows: pl.DataFrame) -> pl.Series:
        runs = rows["chrom"].rle().struct.unnest()  # few, where rows are in order
        offset = runs["value"].replace_strict(offsets, default=0, return_dtype=pl.Int64).fill_null(0)
        at = np.repeat(offset.to_numpy(), runs["len"]) + rows["pos"].fill_null(-1).to_numpy()
        return pl.Series(np.searchsorted(starts, at, side="right") > np.searchsorted(ends, at))

    return holds


def one_locus(frame: pl.DataFrame) -> Region | None:
    """The span of some variants, if they have positions and one fit could take them all."""
    chroms, (start, end) = frame["chrom"].drop_nulls().unique(), frame.select(pl.min("pos"), end=pl.max("pos")).row(0)
    return Region(chroms[0], start, end) if len(chroms) == 1 and end and end - start <= WIDEST + 2 * MARGIN else None


def uncovered(gwas: pl.DataFrame, reference: pl.DataFrame) -> list[Region]:
    """The ends of the reference's chromosomes that a GWAS stops well short of. One that it lacks starts at 1."""
    own, ends = (dict(side.group_by("chrom").agg(pl.max("pos")).drop_nulls().rows()) for side in (gwas, reference))
    short = [
        Region(chrom, own.get(chrom, 0) + 1, end) for chrom, end in ends.items() if end - own.get(chrom, 0) > WIDEST
    ]
    return sorted(short, key=lambda region: chromosome_order(region.chrom))


def find_loci(gwas: Variants, *, threshold: float = GENOME_WIDE, human: bool = True) -> list[Region]:
    """Regions that do not overlap and hold every significant variant, in genome order.

    The MHC is one region, unless `human` is false or the chromosomes are of another species.

    >>> str(ldlib.find_loci(ldlib.read_sumstats("height"))[0])
    '22:20525247-21067183'
    """
    hits = gwas.frame.filter(significant(threshold)).drop_nulls(["chrom", "pos"])
    loci = []
    if human and hits.select(MHC.holds().any()).item() and is_human(gwas.frame):
        loci, hits = [MHC], hits.filter(~MHC.holds())
    for (chrom,), rows in hits.group_by("chrom"):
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
