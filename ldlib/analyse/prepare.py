"""A GWAS made ready for the analysis of its loci, and what a result remembers of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from ldlib.align.alleles import require_signs
from ldlib.align.quality import quality_control
from ldlib.align.regions import FLANK, significant, widened, within
from ldlib.align.to_reference import FAULTS, RIVALLED, Locus, join
from ldlib.errors import InputError, expect, suggest
from ldlib.read.builds import in_build_of
from ldlib.results import Floats
from ldlib.tables import CHROMOSOME_ALIASES, LDMatrix, Panel, Region, Step, Sumstats, Variants

IDENTITY = ["variant", "chrom", "pos", "effect_allele", "other_allele"]
QUALITY_OPTIONS = ("min_info", "min_maf", "min_n_share")
Quality = Mapping[str, Any] | None


@dataclass(frozen=True)
class Origin:
    """A trait's name, and how its file was read."""

    name: str
    source: str
    about: str
    reading: Mapping[str, str]
    notes: tuple[str, ...]
    steps: tuple[Step, ...]
    balanced: bool  # N is that of a study with as many cases as controls
    signed: bool  # z has not lost its sign
    allele_assumed: bool


@dataclass(frozen=True, eq=False)
class Aligned:
    """A GWAS after quality control. `n` is the effective N for a binary trait."""

    origin: Origin
    frame: pl.DataFrame  # in order of position; `row` is the reference's, and null for a variant that it lacks
    missing: pl.DataFrame  # the rest, each with the reason; of those that failed quality control, only the significant


@dataclass(frozen=True, eq=False)
class Omissions:
    """A trait's significant variants that an analysis could not use."""

    rows: pl.DataFrame  # variant, chrom, pos, z and reason, strongest first
    unplaced: int = 0  # how many more have no known place, and so might lie in the region
    beyond: dict[str, Any] | None = None  # the strongest variant near the region, if it lies outside

    @classmethod
    def of(cls, kept: pl.DataFrame, lost: pl.DataFrame, extent: Region | None, threshold: float) -> Self:
        """`lost` holds the variants left out, and `extent` is the region, or None for the whole GWAS."""
        lost = lost.drop("site", strict=False).filter(significant(threshold)).sort(-pl.col("z").abs(), "variant")
        if extent is None:
            return cls(lost)
        if not extent.end:
            return cls(lost.clear(), lost.height)
        near = [
            rows.filter(widened(extent, FLANK).holds(), significant(threshold)).select("variant", "chrom", "pos", "z")
            for rows in (kept, lost)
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
    return join(in_build_of(gwas, reference), reference, partial(reference_frequency, reference), region)


def reference_frequency(reference: Variants, sites: pl.DataFrame) -> Floats:
    """The reference's frequency of its counted allele at some of its rows; NaN where it has none."""
    if not isinstance(reference, Panel):
        known = "frequency" in sites.columns and (reference.frame["frequency"] > 0.5).any()
        return sites["frequency"].to_numpy() if known else np.full(len(sites), np.nan)
    parts = np.array_split(sites["row"].to_numpy(), 1 + len(sites) * reference.people // 20_000_000)
    counts = (reference.read_rows(part) for part in parts if len(part))
    halves = [np.nansum(part, axis=0) / np.maximum(2 * (~np.isnan(part)).sum(axis=0), 1) for part in counts]
    return np.concatenate([[], *halves])


def check_and_align(
    gwas: Sumstats, reference: Variants | None, threshold: float, quality: Quality, *, off_panel: float = 0
) -> Aligned:
    """On the reference's variants, if there is one, and with those that it lacks if their p is below `off_panel`."""
    for option in set(quality or {}).difference(QUALITY_OPTIONS):
        raise InputError(f"`quality` has no option {option!r}. {suggest(option, QUALITY_OPTIONS)}")
    if isinstance(reference, Panel | LDMatrix):
        require_signs(gwas)
    gwas = in_build_of(gwas, reference) if reference else gwas
    checked = quality_control(gwas, purpose="fine_mapping", **quality or {})
    before, after = (part.frame.filter(significant(threshold)) for part in (gwas, checked))
    failed = before.join(after, on=IDENTITY, how="anti", nulls_equal=True)
    size, signed = checked.size, gwas.increasing or bool((gwas.frame["z"] < 0).any())
    n = size.effective
    sized = replace(checked, frame=checked.frame.with_columns(n=n.fill_null(n.median()), minor=checked.maf))
    if reference:
        locus = join(sized, reference, partial(reference_frequency, reference))
        if locus.same_build is False:
            failed = failed.with_columns(pos=pl.lit(None, pl.Int64))
        places = reference.frame.select("variant", "chrom", "pos").join(failed, on="variant", how="semi")
        failed = failed.update(places.unique("variant"), on="variant")
    else:
        rows = sized.frame.with_columns(own_variant="variant", row=None)
        locus = Locus(frame=rows, source="", notes=sized.notes, steps=sized.steps, missing=failed.clear())
    if isinstance(reference, Panel):
        locus = _without_unplaced(locus, reference)
    own, failed = pl.col("own_variant"), failed.with_columns(reason=pl.lit("Failed quality control (INFO, MAF or N)"))
    frame = locus.frame.with_columns(
        variant=pl.when(own.str.starts_with("rs") | (pl.col("variant") == ".")).then(own).otherwise("variant")
    )
    missing = _named_as(pl.concat([locus.missing, failed], how="diagonal_relaxed"), frame)
    steps = locus.steps
    if off_panel and reference:
        taken = _could_compete(missing, reference, off_panel)
        lacking, missing = missing.filter(taken).with_columns(own_variant="variant"), missing.filter(~taken)
        frame = pl.concat([frame, lacking], how="diagonal_relaxed")
        if len(lacking):
            steps += (Step("Taken back, though the reference cannot match them", -len(lacking), len(frame)),)
    frame = frame.select(
        *IDENTITY, own.alias("gwas_variant"), "^(beta|se|site)$", "z", "n", pl.coalesce("frequency", "minor"), "row"
    )
    balanced, assumed = size.case_fraction is not None, gwas.allele_assumed and not locus.frequencies_agree
    origin = Origin(gwas.name, gwas.source, gwas.about, gwas.reading, locus.notes, steps, balanced, signed, assumed)
    return Aligned(origin, frame.sort("chrom", "pos", "row", "variant"), left_out_rows(missing))


def _named_as(missing: pl.DataFrame, matched: pl.DataFrame) -> pl.DataFrame:
    """With the reference's names for X and Y and, where a file of one locus gives none, with its chromosome."""
    names = set(matched["chrom"].drop_nulls().unique())
    renamed = {alias: name for alias, name in CHROMOSOME_ALIASES.items() if name in names and alias not in names}
    chrom = pl.col("chrom").replace(renamed)
    return missing.with_columns(chrom.fill_null(names.pop()) if len(names) == 1 else chrom)


def _could_compete(missing: pl.DataFrame, reference: Variants, threshold: float) -> pl.Series:
    """Variants whose |z| is sound though their LD is unknown, in the stretches that the reference covers."""
    sound = pl.col("reason").is_in(FAULTS[:RIVALLED]) & (significant(threshold) if threshold < 1 else True)
    bins = reference.frame.select("chrom", pl.col("pos") // FLANK).drop_nulls().unique().rows()
    covered = within([Region(chrom, (k - 1) * FLANK, (k + 2) * FLANK) for chrom, k in bins])
    return missing.select(sound).to_series() & covered(missing)


def _without_unplaced(locus: Locus, panel: Panel) -> Locus:
    """PLINK gives position 0 to a variant that is not on its map, and such a variant belongs to no locus."""
    unplaced, reason = locus.frame.filter(pl.col("pos") < 1), "No position in the panel"
    if unplaced.is_empty():
        return locus
    if unplaced.height == len(locus):
        raise InputError(f"{panel.source} gives its variants no positions. Give a panel that has them.")
    lost = unplaced.with_columns(variant="own_variant", chrom=None, pos=None, reason=pl.lit(reason))
    missing = pl.concat([locus.missing, lost], how="diagonal_relaxed")
    return replace(locus.keep(pl.col("pos") >= 1, otherwise=reason), missing=missing)


def left_out_rows(*frames: pl.DataFrame) -> pl.DataFrame:
    """Variants that were left out, each with its reason."""
    parts = [frame.select("variant", "chrom", "pos", "z", "reason", "^site$") for frame in frames]
    return pl.concat(parts, how="diagonal_relaxed")


def require_variants(window: pl.DataFrame, region: Region | None, source: str) -> None:
    if (count := window["inside"].sum()) < 2:
        raise InputError(
            f"{source} has {count} matched variants in {region or 'all'}. Check the chromosome, and "
            "that the region is in base pairs of the reference's build."
        )
