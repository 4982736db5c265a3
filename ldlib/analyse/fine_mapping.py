"""Fine-mapping a GWAS: one region, or every significant locus."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from ldlib.align.regions import GENOME_WIDE, MARGIN, find_loci, widened
from ldlib.align.to_reference import Locus
from ldlib.analyse.locus import LDSource, LocusFit, LocusFitter
from ldlib.analyse.prepare import Omissions, Origin, check_and_align, left_out_rows, locus_rows
from ldlib.errors import InputError, expect
from ldlib.executor import Executor
from ldlib.results import Result, as_table
from ldlib.tables import MHC, LDMatrix, Panel, Region, Sumstats

if TYPE_CHECKING:
    import pandas as pd

SET_COLUMNS = "locus credible_set lead_variant chrom pos z pip size coverage purity log_bayes_factor variants"
LOCUS_COLUMNS = "locus variants lead_variant z credible_sets best_variant pip effective_panel_size note"
Task = tuple[LocusFit, bool]  # a locus not yet fitted, and whether it is shown in detail


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Scan(Result):
    """The fine-mapped loci of one GWAS, in genome order. Positions and alleles are the reference's.

    >>> scan = ldlib.fine_map_gwas(ldlib.read_sumstats("height"), ldlib.read_panel("eur378_chr22"), detailed=0)
    >>> len(scan.loci)
    12
    """

    shown_by = "fine_mapping:SCAN"

    loci: tuple[LocusFit, ...]
    trait: Origin
    ld: LDSource
    omissions: Omissions
    overview: pl.DataFrame  # chrom, pos, z and matched, for enough variants to draw a Manhattan plot
    searched: bool  # the loci were found by significance, not given
    threshold: float

    def __repr__(self) -> str:
        return f"Scan({self.trait.name!r}, loci={len(self.loci)}, credible_sets={len(self.credible_sets)})"

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each locus."""
        return as_table([_summary(locus) for locus in self.loci]).reindex(columns=LOCUS_COLUMNS.split())

    @property
    def variants(self) -> pd.DataFrame:
        """A row for each variant of each locus."""
        frames = [locus.own.select(pl.lit(locus.name).alias("locus"), pl.all()) for locus in self.loci]
        if not frames:
            return as_table({name: [] for name in ("locus", "variant", "chrom", "pos", "z", "pip", "credible_set")})
        return pl.concat(frames, how="diagonal_relaxed").drop("row", "inside").to_pandas()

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

    @property
    def configurations(self) -> pd.DataFrame:
        """The competing sets of causal variants at each locus that is shown in detail."""
        rows = [{"locus": locus.name} | row for locus in self.detailed for row in locus.explanations]
        return as_table(rows or {"locus": [], "causal_variants": []})

    @property
    def left_out(self) -> pd.DataFrame:
        """The significant variants that no credible set could hold, strongest first, each with the reason."""
        return self.omissions.rows.to_pandas()

    @property
    def detailed(self) -> list[LocusFit]:
        """The loci that a report shows in detail, strongest first."""
        return [locus for locus in self.strongest(len(self.loci)) if locus.configurations or not self.searched]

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
    effective_panel_size: float | None = None,
    effects: int = 10,
    coverage: float = 0.95,
    purity: float = 0.5,
    refine: bool = True,
    prior_weights: Mapping[str, float] | None = None,
    given: str | Iterable[str] = (),
    quality: Mapping[str, float] | None = None,
    detailed: int = 3,
    executor: Executor | None = None,
) -> Scan:
    """Fine-map `region`, in the reference's build. Without one: an LD matrix whole, or a panel's significant loci.

    An LD matrix needs `panel_size` or `in_sample`. `effective_panel_size` to `refine` are as in `fine_map`.
    `prior_weights` maps variant ids to weights, and a few unlisted ones get the median. `given` names variants to
    condition on, which adds a column `conditional_z`. `quality` overrides the thresholds of `quality_control`.
    The `detailed` strongest loci also get their competing configurations. A scan records a locus that fails.

    >>> gwas, panel = ldlib.read_sumstats("height"), ldlib.read_panel("eur378_chr22")
    >>> ldlib.fine_map_gwas(gwas, panel, region="22:20500000-21100000").credible_sets["lead_variant"].tolist()
    ['rs1477178']
    """
    expect("gwas", gwas, Sumstats, "Read it with `read_sumstats`.")
    given = tuple(given.replace(",", " ").split() if isinstance(given, str) else given)
    options = {"effects": effects, "coverage": coverage, "purity": purity, "refine": refine}
    fitter = LocusFitter(
        reference, options | {"effective_panel_size": effective_panel_size}, in_sample, panel_size, given
    )
    chosen = Region.parse(region) if region else None
    aligned = check_and_align(gwas, reference, threshold, quality)
    if prior_weights is not None:
        aligned = _weighted(aligned, prior_weights, chosen)
    searched = not region and isinstance(reference, Panel)
    if searched:
        tasks = _windows(aligned.frame, find_loci(aligned, threshold=threshold), detailed)
    else:
        tasks = [(LocusFit(chosen, locus_rows(aligned.frame, chosen, gwas.source)), detailed > 0)]
    for name in given:
        if not any(name in locus.frame["variant"] or name in locus.frame["gwas_variant"] for locus, _ in tasks):
            raise InputError(f"Cannot condition on {name}: {reference.source} and the GWAS share no such variant here.")

    loci = _fit_all(tasks, fitter.sized(aligned.frame), executor or Executor())
    reason = "Set aside: " + pl.col("set_aside")
    aside = [locus.own.drop_nulls("set_aside").with_columns(reason=reason) for locus in loci if locus.fit]
    scan = Scan(
        loci=tuple(loci),
        trait=Origin.of(gwas, aligned, sum(int(locus.frame["inside"].sum()) for locus in loci)),
        ld=fitter.source,
        omissions=Omissions.of(
            aligned, left_out_rows(aligned.missing, *aside), None if searched else loci[0].extent, threshold
        ),
        overview=_overview(aligned),
        searched=searched,
        threshold=threshold,
    )
    ranked = {locus: replace(locus, suffix=f"_{rank}") for rank, locus in enumerate(scan.detailed, 1) if searched}
    return replace(scan, loci=tuple(ranked.get(locus, locus) for locus in loci))


def _weighted(aligned: Locus, weights: Mapping[str, float], region: Region | None) -> Locus:
    expect("prior_weights", weights, Mapping, "Map ids to weights, or read a file of them with `read_prior_weights`.")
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
    if used.has_nulls():
        aligned = replace(aligned, notes=(*aligned.notes, f"{count}, and were given the median."))
    return replace(aligned, frame=frame.with_columns(pl.col("prior_weight").fill_null(pl.lit(used.median()))))


def _windows(frame: pl.DataFrame, regions: list[Region], detailed: int) -> list[Task]:
    """Each region with its variants and those of its margin."""
    chromosomes, loci = frame.partition_by("chrom", as_dict=True), []
    for region in regions:
        rows, wide = chromosomes[(region.chrom,)], widened(region, MARGIN)
        start, stop = rows["pos"].search_sorted(pl.Series([wide.start, wide.end + 1]))
        failure = "It is the MHC, whose long LD no outside panel captures." if region == MHC else ""
        loci.append(LocusFit(region, rows[start:stop].with_columns(inside=region.holds()), failure=failure))
    strongest = sorted((locus for locus in loci if not locus.failure), key=lambda locus: -abs(locus.lead["z"]))
    return [(locus, locus in strongest[:detailed]) for locus in loci]


def _fit_all(tasks: list[Task], fitter: LocusFitter, executor: Executor) -> list[LocusFit]:
    light = replace(fitter, reference=replace(fitter.reference, frame=fitter.reference.frame.clear()))
    many = len(tasks) >= 30  # enough to repay the start of processes
    loci = executor.map(_try_to_fit, tasks, shared=light, label="Loci", processes=many)
    if tasks and not any(locus.fit for locus in loci) and not any(locus.failure for locus, _ in tasks):
        raise InputError(loci[0].failure)  # when nothing can be fitted, the error is the answer
    return loci


def _try_to_fit(task: Task, fitter: LocusFitter) -> LocusFit:
    locus, detailed = task
    try:
        return locus if locus.failure else fitter.fit(locus.region, locus.frame, detailed=detailed)
    except (ValueError, ArithmeticError, MemoryError) as error:
        return replace(locus, failure=str(error) or type(error).__name__)


def _overview(aligned: Locus) -> pl.DataFrame:
    """Weak variants are thinned, and so are strong ones that would only hide one another."""
    parts = []
    for rows, matched in (aligned.frame, True), (aligned.missing, False):
        sampled = pl.int_range(pl.len()) % (1 + rows.height // 50_000) == 0
        rows = rows.select("chrom", "pos", "z", matched=matched).filter(sampled | (pl.col("z").abs() > 3))
        spot = pl.struct("chrom", pl.col("pos") // 50_000, pl.col("z").abs().round(1))
        parts.append(rows.drop_nulls().filter(spot.is_first_distinct()))
    return pl.concat(parts, how="vertical_relaxed")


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
        "note": str(locus.fit.fallback or ""),
    }
