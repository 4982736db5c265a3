"""Fine-mapping a GWAS: one region, or every significant locus."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from ldlib.align.regions import (
    GENOME_WIDE,
    find_loci,
    minus_log10_p,
    one_locus,
    reach_of,
    rows_in,
    significant,
    uncovered,
    within,
)
from ldlib.analyse.locus import MEMBER_COLUMNS, LDSource, LocusFit, LocusFitter
from ldlib.analyse.prepare import Aligned, Omissions, Origin, check_and_align, left_out_rows, require_variants
from ldlib.errors import InputError, expect
from ldlib.executor import Executor
from ldlib.read.builds import build_of
from ldlib.read.genes import Genes, read_genes
from ldlib.results import Result, as_table
from ldlib.tables import MHC, LDMatrix, Panel, Region, Step, Sumstats, Variants, is_human

if TYPE_CHECKING:
    import pandas as pd

SET_COLUMNS = "locus credible_set lead_variant chrom pos z pip size coverage purity log_bayes_factor variants"
EFFECT_COLUMNS = ["beta", "se", "p", "nearest_gene"]
LOCUS_COLUMNS = "locus variants lead_variant z credible_sets best_variant pip effective_panel_size note nearest_gene"
MOST_UNTYPED = 2000  # at one locus: those nearest to a significant variant
IN_MHC = "It is the MHC, whose long LD no outside panel captures."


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
    uncovered: tuple[Region, ...]  # where the reference goes on and the GWAS does not
    build: str | None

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
                lead = locus.frame.row(found.lead, named=True)
                members = locus.frame[found.indices].sort("pip", descending=True, maintain_order=True)["variant"]
                quality = len(members), found.coverage, found.purity, found.log_bayes_factor
                values = locus.name, number, lead["variant"], *map(lead.get, ("chrom", "pos", "z", "pip")), *quality
                rows.append(lead | dict(zip(SET_COLUMNS.split(), (*values, ",".join(members)), strict=True)))
        return as_table(rows).reindex(columns=SET_COLUMNS.split() + EFFECT_COLUMNS)

    @property
    def members(self) -> pd.DataFrame:
        """A row for each member of each credible set, from the most probable."""
        rows = [{"locus": locus.name} | row for locus in self.loci for row in locus.members.to_dicts()]
        return as_table(rows).reindex(columns=["locus", *MEMBER_COLUMNS])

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
    genes: Genes | None = None,
    detailed: int = 3,
    executor: Executor | None = None,
) -> Scan:
    """Fine-map `region`, in the reference's build. Without one: every significant locus, or a small matrix whole.

    An LD matrix needs `panel_size` or `in_sample`. `effective_panel_size` to `refine` are as in `fine_map`.
    `prior_weights` maps variant ids to weights, and a few unlisted ones get the median. `given` names variants to
    condition on, which adds a column `conditional_z`. `quality` overrides the thresholds of `quality_control`.
    The `detailed` strongest loci also get their competing configurations. A scan records a locus that fails.
    `genes` are by default the human protein-coding ones of the reference's build.

    >>> gwas, panel = ldlib.read_sumstats("height"), ldlib.read_panel("eur378_chr22")
    >>> ldlib.fine_map_gwas(gwas, panel, region="22:20500000-21100000").credible_sets["lead_variant"].tolist()
    ['rs1477178']
    """
    expect("gwas", gwas, Sumstats, "Read it with `read_sumstats`.")
    given = tuple(given.replace(",", " ").split() if isinstance(given, str) else given)
    options = {"effects": effects, "coverage": coverage, "purity": purity, "refine": refine, "threshold": threshold}
    fitter = LocusFitter(
        reference, options | {"effective_panel_size": effective_panel_size}, in_sample, panel_size, given
    )
    chosen = Region.parse(region) if region else None
    aligned = check_and_align(gwas, reference, threshold, quality, off_panel=max(threshold, GENOME_WIDE))
    if prior_weights is not None:
        aligned = _weighted(aligned, prior_weights, chosen)
    frame, build = aligned.frame, build_of(reference)
    is_one_locus = isinstance(reference, LDMatrix) and (one_locus(reference.frame) or not frame["pos"].count())
    searched = not (chosen or is_one_locus)
    human = searched and is_human(reference.frame) and is_human(gwas.frame)
    regions = find_loci(Variants(frame=frame, source=""), threshold=threshold, human=human)
    untyped = reference.frame.select("variant", "chrom", "pos", "row").filter(within(regions)(reference.frame))
    untyped = untyped.filter(~pl.col("row").is_in(frame["row"].drop_nulls().implode())).sort("chrom", "pos", "row")
    if searched:
        loci = [_window(frame, untyped, each, [each], fitter) for each in regions]
        loci = [replace(locus, failure=IN_MHC) if human and locus.region == MHC else locus for locus in loci]
    else:
        loci = [_window(frame, untyped, chosen, regions, fitter)]
        require_variants(loci[0].frame, chosen, gwas.source)
    for name in given:
        if not any(name in locus.frame["variant"] or name in locus.frame["gwas_variant"] for locus in loci):
            raise InputError(f"Cannot condition on {name}: {reference.source} and the GWAS share no such variant here.")

    loci = _fit_all(loci, fitter.sized(frame), detailed, executor or Executor())
    loci = loci if searched else [replace(loci[0], suffix="")]
    if genes is None and build:
        genes = read_genes(build)
    reason, used = "Set aside: " + pl.col("set_aside"), sum(int(locus.frame["inside"].sum()) for locus in loci)
    aside = [locus.own.drop_nulls("set_aside").with_columns(reason=reason) for locus in loci if locus.fit]
    steps = (*aligned.origin.steps, Step("Not among the variants analysed", len(frame) - used, used))
    lost = left_out_rows(aligned.missing, *aside)
    return Scan(
        loci=tuple(_annotated(locus, genes, build) for locus in loci),
        trait=replace(aligned.origin, steps=steps),
        ld=fitter.source,
        omissions=Omissions.of(frame, lost, None if searched else loci[0].extent, threshold),
        overview=_overview(aligned),
        searched=searched,
        threshold=threshold,
        uncovered=tuple(uncovered(frame, reference.frame)) if searched else (),
        build=build,
    )


def _weighted(aligned: Aligned, weights: Mapping[str, float], region: Region | None) -> Aligned:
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
        notes = (*aligned.origin.notes, f"{count}, and were given the median.")
        aligned = replace(aligned, origin=replace(aligned.origin, notes=notes))
    return replace(aligned, frame=frame.with_columns(pl.col("prior_weight").fill_null(pl.lit(used.median()))))


def _window(
    frame: pl.DataFrame, untyped: pl.DataFrame, region: Region | None, loci: list[Region], fitter: LocusFitter
) -> LocusFit:
    """A locus not yet fitted, with the variants of its margin."""
    inside = pl.lit(True)
    if region:
        reach, inside = fitter.covered(reach_of(region, loci)), region.holds()
        frame, untyped = rows_in(frame, reach), rows_in(untyped, reach)
    if len(untyped) > MOST_UNTYPED:
        hits = frame.filter(significant(fitter.options["threshold"])).select(hit="pos")
        nearest = untyped.join_asof(hits, left_on="pos", right_on="hit", strategy="nearest", check_sortedness=False)
        untyped = nearest.sort((pl.col("pos") - pl.col("hit")).abs(), "row").head(MOST_UNTYPED).drop("hit")
    return LocusFit(region, frame.with_columns(inside=inside), untyped.with_columns(inside=inside))


def _fit_all(loci: list[LocusFit], fitter: LocusFitter, detailed: int, executor: Executor) -> list[LocusFit]:
    """In genome order, with the figures of the strongest numbered by rank."""
    strongest = sorted((locus for locus in loci if not locus.failure), key=lambda locus: -abs(locus.lead["z"]))
    ranks = {locus: rank for rank, locus in enumerate(strongest[:detailed], 1)}
    light = replace(fitter, reference=replace(fitter.reference, frame=fitter.reference.frame.clear()))
    tasks = [(locus, ranks.get(locus)) for locus in loci]
    # Thirty loci repay the start of processes. Windows of LD are read in this one, so that a report can record them.
    many = len(loci) >= 30 and not getattr(fitter.reference, "windows", ())
    fits = executor.map(_try_to_fit, tasks, shared=light, label="Loci", processes=many)
    if loci and len(strongest) == len(loci) and not any(locus.fit for locus in fits):
        raise InputError(fits[0].failure)  # when nothing can be fitted, the error is the answer
    return fits


def _try_to_fit(task: tuple[LocusFit, int | None], fitter: LocusFitter) -> LocusFit:
    locus, rank = task
    if locus.failure:
        return locus
    try:
        fitted = fitter.fit(locus, fitter.ld(locus.with_untyped), detailed=bool(rank))
    except (ValueError, ArithmeticError, MemoryError) as error:
        return replace(locus, failure=str(error) or type(error).__name__)
    return replace(fitted, suffix=f"_{rank}") if rank else fitted


def _annotated(locus: LocusFit, genes: Genes | None, build: str | None) -> LocusFit:
    frame, unknown = locus.frame, pl.lit(None, pl.Float64)
    frame = frame.with_columns(
        *(unknown.alias(name) for name in ("beta", "se") if name not in frame),
        p=10 ** -minus_log10_p(frame["z"]),
        nearest_gene=genes.nearest(frame["chrom"], frame["pos"]) if genes else unknown.cast(pl.String),
    )
    return replace(locus, frame=frame, genes=genes.within(locus.extent) if genes else None, build=build)


def _overview(aligned: Aligned) -> pl.DataFrame:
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
    row["nearest_gene"] = lead["nearest_gene"]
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
