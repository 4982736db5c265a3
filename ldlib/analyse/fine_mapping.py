"""Fine-mapping a GWAS: one region, or every significant locus."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from ldlib.align.regions import GENOME_WIDE, find_loci, widened
from ldlib.align.to_reference import Locus
from ldlib.analyse.locus import (
    LocusFit,
    LocusFitter,
    check_and_align,
    left_out_rows,
    locus_rows,
    size_from_all_frequencies,
    strongest_first,
    variant_names,
)
from ldlib.errors import InputError
from ldlib.executor import Executor
from ldlib.results import Displayed, as_table
from ldlib.tables import MHC, LDMatrix, Panel, Region, Sumstats

if TYPE_CHECKING:
    import pandas as pd

MARGIN = 500_000  # a scan fits this far beyond each locus, so that a neighbour's signal is not taken for its own
SET_COLUMNS = "locus credible_set lead_variant chrom pos z pip size coverage purity log_bayes_factor variants"
LOCUS_COLUMNS = "locus variants lead_variant z credible_sets best_variant pip effective_panel_size note"


@dataclass(frozen=True, kw_only=True, eq=False)
class Scan(Displayed):
    """The fine-mapped loci of one GWAS, in genome order. Positions and alleles are the reference's."""

    loci: tuple[LocusFit, ...]
    aligned: Locus
    fitter: LocusFitter
    searched: bool  # the loci were found by significance, not given
    threshold: float

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each locus."""
        return as_table([_summary(locus) for locus in self.loci]).reindex(columns=LOCUS_COLUMNS.split())

    @cached_property
    def variants(self) -> pd.DataFrame:
        """A row for each variant of each locus."""
        frames = [locus.own.select(pl.lit(locus.name).alias("locus"), pl.all()) for locus in self.loci]
        empty = self.aligned.frame.clear().select(pl.lit("").alias("locus"), pl.all(), pip=0.0, credible_set=0)
        return (
            pl.concat([empty.clear(), *frames], how="diagonal_relaxed").drop("row", "inside", strict=False).to_pandas()
        )

    @cached_property
    def credible_sets(self) -> pd.DataFrame:
        """A row for each credible set, with its members from most to least probable."""
        rows = []
        for locus in self.loci:
            for number, found in enumerate(locus.credible_sets, 1):
                lead = locus.frame.select("variant", "chrom", "pos", "z", "pip").row(found.lead)
                members = locus.frame[found.indices].sort("pip", descending=True, maintain_order=True)["variant"]
                quality = len(members), found.coverage, found.purity, found.log_bayes_factor
                values = locus.name, number, *lead, *quality, ",".join(members)
                rows.append(dict(zip(SET_COLUMNS.split(), values, strict=True)))
        return as_table(rows).reindex(columns=SET_COLUMNS.split())

    @cached_property
    def left_out(self) -> pd.DataFrame:
        """The significant variants that no credible set could hold, strongest first, each with the reason."""
        lost = self.aligned.missing if self.searched else self.aligned.missing.filter(self.loci[0].extent.holds())
        reason = "Set aside: " + pl.col("set_aside")
        aside = [locus.own.drop_nulls("set_aside").with_columns(reason=reason) for locus in self.loci if locus.fit]
        return strongest_first(left_out_rows(lost, *aside), self.threshold)

    def strongest(self, count: int) -> list[LocusFit]:
        """The fitted loci with the largest |z|."""
        return sorted((locus for locus in self.loci if locus.fit), key=lambda locus: -abs(locus.lead["z"]))[:count]


def fine_map_gwas(
    gwas: Sumstats,
    reference: Panel | LDMatrix,
    *,
    region: Region | str | None = None,
    threshold: float = GENOME_WIDE,
    in_sample: bool = False,
    panel_size: float | None = None,
    prior_weights: Mapping[str, float] | None = None,
    given: str | Iterable[str] = (),
    quality: Mapping[str, float] | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> Scan:
    """Fine-map `region`, in the reference's build. Without one: an LD matrix whole, or a panel's significant loci.

    An LD matrix needs `panel_size` or `in_sample`. `prior_weights` maps variant ids to weights, and
    a few unlisted ones get the median. `given` names variants to condition on, which adds a column `conditional_z`.
    `quality` overrides the fine-mapping thresholds of `quality_control`, and `options` (effects, coverage, purity,
    refine) go to `fine_map`. A scan records a locus that fails, and goes on.
    """
    chosen = Region.parse(region) if region else None
    aligned, given = check_and_align(gwas, reference, threshold, quality), variant_names(given)
    if prior_weights is not None:
        aligned = _weighted(aligned, prior_weights, chosen)
    searched = not region and isinstance(reference, Panel)
    tasks: Sequence[tuple[Region | None, pl.DataFrame]]
    if searched:
        tasks = _windows(aligned.frame, find_loci(aligned, threshold=threshold))
    else:
        tasks = [(chosen, locus_rows(aligned, chosen))]
    for name in given:
        if not any(name in frame["variant"] or name in frame["gwas_variant"] for _, frame in tasks):
            raise InputError(f"Cannot condition on {name}: {reference.source} and the GWAS share no such variant here.")
    size = None if in_sample else size_from_all_frequencies(aligned.frame, reference)
    fitter = LocusFitter(reference, in_sample, panel_size, given, options | {"effective_panel_size": size})
    loci = []
    if searched:
        light = replace(fitter, reference=replace(reference, frame=reference.frame.clear()))  # Tasks bring their rows.
        many = len(tasks) >= 30  # enough to repay the start of processes
        loci = (executor or Executor()).map(_try_to_fit, tasks, shared=light, label="Loci", processes=many)
    if tasks and not any(locus.fit or locus.region == MHC for locus in loci):
        loci = [fitter.fit(*task) for task in tasks]  # when nothing can be fitted, the error is the answer
    return Scan(loci=tuple(loci), aligned=aligned, fitter=fitter, searched=searched, threshold=threshold)


def _weighted(aligned: Locus, weights: Mapping[str, float], region: Region | None) -> Locus:
    values = pl.Series(list(weights.values()), dtype=pl.Float64)
    if not (values.is_finite() & (values >= 0)).all():
        raise InputError("The prior weights must be numbers of 0 or more.")
    by_id = pl.col("gwas_variant", "variant").replace_strict(
        pl.Series(list(weights), dtype=pl.String), values, default=None
    )
    frame = aligned.frame.with_columns(prior_weight=pl.coalesce(by_id))
    used = frame.filter(region.holds() if region else True)["prior_weight"]
    count = f"{used.null_count():,} of {len(used):,} variants have no prior weight"
    if used.null_count() > used.count():
        raise InputError(f"{count}. Weights are relative, so list the ordinary variants too, by the GWAS's ids.")
    frame = frame.with_columns(pl.col("prior_weight").fill_null(pl.lit(used.median(), pl.Float64)))
    return replace(
        aligned, frame=frame, notes=aligned.notes + (f"{count}, and were given the median.",) * used.has_nulls()
    )


def _windows(frame: pl.DataFrame, regions: list[Region]) -> list[tuple[Region, pl.DataFrame]]:
    """Each region with its variants and those of its margin."""
    chromosomes, windows = frame.partition_by("chrom", as_dict=True), []
    for region in regions:
        rows, wide = chromosomes[(region.chrom,)], widened(region, MARGIN)
        start, stop = rows["pos"].search_sorted(pl.Series([wide.start, wide.end + 1]))
        windows.append((region, rows[start:stop].with_columns(inside=region.holds())))
    return windows


def _try_to_fit(task: tuple[Region | None, pl.DataFrame], fitter: LocusFitter) -> LocusFit:
    if task[0] == MHC:
        return LocusFit(*task, failure="It is the MHC, whose long LD no outside panel captures.")
    try:
        return fitter.fit(*task)
    except (ValueError, ArithmeticError, MemoryError) as error:
        return LocusFit(*task, failure=str(error) or type(error).__name__)


def _summary(locus: LocusFit) -> dict[str, Any]:
    own, lead = locus.own, locus.lead
    row = {"locus": locus.name, "variants": own.height, "lead_variant": lead["variant"], "z": lead["z"]}
    if not locus.fit:
        return row | {"note": f"Not fine-mapped. {locus.failure}"}
    best = own.sort("pip", descending=True, maintain_order=True).row(0, named=True)
    return row | {
        "credible_sets": len(locus.credible_sets),
        "best_variant": best["variant"],
        "pip": best["pip"],
        "effective_panel_size": locus.fit.effective_panel_size,
        "note": locus.fit.fallback or "",
    }
