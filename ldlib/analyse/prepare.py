"""A GWAS made ready for the analysis of its loci, and what a result remembers of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from ldlib.align.alleles import require_signs
from ldlib.align.quality import quality_control
from ldlib.align.regions import FLANK, significant, widened
from ldlib.align.to_reference import Locus, join
from ldlib.errors import InputError, expect, suggest
from ldlib.results import Floats
from ldlib.tables import CHROMOSOME_ALIASES, Panel, Region, Step, Sumstats, Variants

IDENTITY = ["variant", "chrom", "pos", "effect_allele", "other_allele"]
QUALITY_OPTIONS = ("min_info", "min_maf", "min_n_share")


@dataclass(frozen=True)
class Origin:
    """A trait's name, and how its file was read."""

    name: str
    source: str
    about: str
    reading: Mapping[str, str]
    notes: tuple[str, ...]
    steps: tuple[Step, ...]

    @classmethod
    def of(cls, gwas: Sumstats, aligned: Variants, used: int) -> Self:
        steps = (*aligned.steps, Step("Not among the variants analysed", len(aligned) - used, used))
        return cls(gwas.name, gwas.source, gwas.about, gwas.reading, aligned.notes, steps)


@dataclass(frozen=True, eq=False)
class Omissions:
    """A trait's significant variants that an analysis could not use."""

    rows: pl.DataFrame  # variant, chrom, pos, z and reason, strongest first
    unplaced: int = 0  # how many more have no known place, and so might lie in the region
    beyond: dict[str, Any] | None = None  # the strongest variant near the region, if it lies outside

    @classmethod
    def of(cls, aligned: Locus, lost: pl.DataFrame, extent: Region | None, threshold: float) -> Self:
        """`lost` holds the variants left out, and `extent` is the region, or None for the whole GWAS."""
        lost = lost.filter(significant(threshold)).sort(-pl.col("z").abs(), "variant")
        if extent is None:
            return cls(lost)
        if not extent.end:
            return cls(lost.clear(), lost.height)
        near = [
            rows.filter(widened(extent, FLANK).holds(), significant(threshold)).select("variant", "chrom", "pos", "z")
            for rows in (aligned.frame, lost)
        ]
        top = pl.concat(near, how="vertical_relaxed").top_k(1, by=pl.col("z").abs())
        beyond = next(top.filter(~extent.holds()).iter_rows(named=True), None)
        return cls(lost.filter(extent.holds()), lost["pos"].null_count(), beyond)


def align_to_reference(gwas: Sumstats, reference: Variants, *, region: Region | str | None = None) -> Locus:
    """A GWAS with z turned to the allele that a panel, matrix or other GWAS counts. `region` is in that one's build.

    >>> len(ldlib.align_to_reference(ldlib.read_sumstats("height"), ldlib.read_panel("eur378_chr22")))
    15935
    """
    expect("gwas", gwas, Sumstats, "Read it with `read_sumstats`.")
    expect("reference", reference, Variants, "Read it with `read_panel`, `read_ld_matrix` or `read_sumstats`.")
    require_signs(gwas)
    return join(gwas, reference, partial(reference_frequency, reference), region)


def reference_frequency(reference: Variants, sites: pl.DataFrame) -> Floats:
    """The reference's frequency of its counted allele at some of its rows; NaN where it has none."""
    if not isinstance(reference, Panel):
        known = "frequency" in sites.columns and (reference.frame["frequency"] > 0.5).any()
        return sites["frequency"].to_numpy() if known else np.full(len(sites), np.nan)
    parts = np.array_split(sites["row"].to_numpy(), 1 + len(sites) * reference.people // 20_000_000)
    counts = (reference.read_rows(part) for part in parts if len(part))
    halves = [np.nansum(part, axis=0) / np.maximum(2 * (~np.isnan(part)).sum(axis=0), 1) for part in counts]
    return np.concatenate([[], *halves])


def check_and_align(gwas: Sumstats, reference: Variants, threshold: float, quality: Mapping[str, Any] | None) -> Locus:
    """A GWAS after quality control, on the reference's variants in order of position.

    `n` becomes the effective N for a binary trait, and `missing` gains the significant variants that it dropped.
    """
    for option in set(quality or {}).difference(QUALITY_OPTIONS):
        raise InputError(f"`quality` has no option {option!r}. {suggest(option, QUALITY_OPTIONS)}")
    checked = quality_control(gwas, purpose="fine_mapping", **quality or {})
    n = checked.size.effective
    sized = checked.frame.with_columns(n=n.fill_null(n.median()), minor=checked.maf)
    locus = align_to_reference(replace(checked, frame=sized), reference)
    if isinstance(reference, Panel):
        locus = _without_unplaced(locus, reference)
    own = pl.col("own_variant")
    frame = locus.frame.with_columns(
        variant=pl.when(own.str.starts_with("rs") | (pl.col("variant") == ".")).then(own).otherwise("variant"),
        gwas_variant=own,
        frequency=pl.coalesce("frequency", "minor"),
    ).select(*IDENTITY, "gwas_variant", "z", "n", "frequency", "row")

    before, after = (part.frame.filter(significant(threshold)) for part in (gwas, checked))
    failed = before.join(after, on=IDENTITY, how="anti", nulls_equal=True)
    places = reference.frame.select("variant", "chrom", "pos").join(failed, on="variant", how="semi")
    if locus.same_build is False:
        failed = failed.with_columns(pos=pl.lit(None, pl.Int64))
    failed = failed.update(places.unique("variant"), on="variant").with_columns(
        reason=pl.lit("Failed quality control (INFO, MAF or N)")
    )
    missing, names = left_out_rows(locus.missing, failed), set(reference.frame["chrom"].unique())
    if renamed := {alias: name for alias, name in CHROMOSOME_ALIASES.items() if name in names and alias not in names}:
        missing = missing.with_columns(pl.col("chrom").replace(renamed))
    return replace(locus, frame=frame.sort("chrom", "pos", "row"), missing=missing)


def _without_unplaced(locus: Locus, panel: Panel) -> Locus:
    """PLINK gives position 0 to a variant that is not on its map, and such a variant belongs to no locus."""
    unplaced, reason = locus.frame.filter(pl.col("pos") < 1), "No position in the panel"
    if unplaced.is_empty():
        return locus
    if unplaced.height == len(locus):
        raise InputError(f"{panel.source} gives its variants no positions. Give a panel that has them.")
    lost = unplaced.with_columns(variant="own_variant", chrom=None, pos=None, reason=pl.lit(reason))
    return replace(locus.keep(pl.col("pos") >= 1, otherwise=reason), missing=left_out_rows(locus.missing, lost))


def left_out_rows(*frames: pl.DataFrame) -> pl.DataFrame:
    """Variants that were left out, each with its reason."""
    return pl.concat(
        [frame.select("variant", "chrom", "pos", "z", "reason") for frame in frames], how="vertical_relaxed"
    )


def locus_rows(frame: pl.DataFrame, region: Region | None, source: str) -> pl.DataFrame:
    """The rows of one locus, all marked as inside it."""
    frame = frame.filter(region.holds()) if region else frame
    if frame.height < 2:
        raise InputError(
            f"{source} has {frame.height} matched variants in {region or 'all'}. Check the chromosome, and "
            "that the region is in base pairs of the reference's build."
        )
    return frame.with_columns(inside=True)
