"""Fine-mapping the aligned variants of one locus against a panel or an LD matrix."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ldlib.align.quality import quality_control
from ldlib.align.regions import significant
from ldlib.align.to_reference import Locus, align_to_reference, reference_frequency
from ldlib.errors import InputError
from ldlib.estimate.configurations import Configurations, enumerate_configurations
from ldlib.estimate.diagnostics import conditional_z
from ldlib.estimate.fine_mapping import CredibleSet, FineMapping, fine_map
from ldlib.estimate.ld import LD, MOST_GENOTYPES
from ldlib.estimate.panel_noise import panel_size_from_frequencies
from ldlib.results import Displayed
from ldlib.tables import CHROMOSOME_ALIASES, LDMatrix, Panel, Region, Sumstats, Variants, in_usual_types

if TYPE_CHECKING:
    import pandas as pd


IDENTITY = ["variant", "chrom", "pos", "effect_allele", "other_allele"]
FREQUENCY_SAMPLE = 5_000_000  # genotypes read to compare the panel's frequencies with the GWAS's


@dataclass(frozen=True, eq=False)
class LocusFit(Displayed):
    """One locus. `frame` has a row for each variant fitted, and some of these may lie in a margin round the region."""

    region: Region | None  # None for all the variants of an LD matrix
    frame: pl.DataFrame
    fit: FineMapping | None = None
    credible_sets: tuple[CredibleSet, ...] = ()  # those of the fit that are led from inside the region
    failure: str = ""  # why there is no fit

    @property
    def name(self) -> str:
        return str(self.region or "the LD matrix")

    @property
    def extent(self) -> Region:
        """The region, or else the span of the variants."""
        first, last = self.frame.row(0, named=True), self.frame.row(-1, named=True)
        return self.region or Region(first["chrom"] or "", first["pos"] or 0, last["pos"] or 0)

    @property
    def has_positions(self) -> bool:
        return bool(self.frame["pos"].max())

    @property
    def own(self) -> pl.DataFrame:
        """The variants in the region or in its credible sets."""
        return self.frame.filter(pl.col("inside") | (pl.col("credible_set").is_not_null() if self.fit else False))

    @property
    def lead(self) -> dict[str, Any]:
        """The variant in the region with the largest |z|."""
        return self.frame.row(_strongest(self.frame), named=True)

    @property
    def table(self) -> pd.DataFrame:
        return self.own.drop("row", "inside").to_pandas()


@dataclass(frozen=True, eq=False)
class LocusFitter:
    """What every locus of one GWAS is fitted with."""

    reference: Panel | LDMatrix
    in_sample: bool = False
    panel_size: float | None = None
    given: tuple[str, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)  # for fine_map

    def __post_init__(self) -> None:
        if isinstance(self.reference, Panel) and self.panel_size is not None:
            raise InputError("panel_size describes an LD matrix. A panel's people are counted: leave it out.")

    def ld(self, frame: pl.DataFrame) -> LD:
        rows = frame["row"].to_numpy()
        if isinstance(self.reference, LDMatrix):
            R = self.reference.matrix[np.ix_(rows, rows)]
            return LD.from_matrix(R, panel_size=self.panel_size, in_sample=self.in_sample)
        if len(rows) * self.reference.people > MOST_GENOTYPES:
            raise InputError(f"The locus has over {MOST_GENOTYPES:,} genotypes. Use a smaller region or fewer people.")
        return LD.from_genotypes(self.reference.read_rows(rows), in_sample=self.in_sample)

    def fit(self, region: Region | None, frame: pl.DataFrame) -> LocusFit:
        """Fit the rows of `frame`, whose column `inside` tells the region from its margin."""
        ld, z = self.ld(frame), frame["z"].to_numpy()
        fit = fine_map(
            z,
            ld,
            n=frame["n"].to_numpy(),
            frequency=frame["frequency"].to_numpy(),
            prior_weights=frame["prior_weight"].to_numpy() if "prior_weight" in frame else None,
            **self.options,
        )
        sets = tuple(found for found in fit.credible_sets if frame["inside"][found.lead])
        membership = pl.Series([None] * len(z), dtype=pl.Int64)
        for number, found in enumerate(sets, 1):
            membership.scatter(found.indices, number)
        frame = frame.with_columns(
            pip=fit.pip,
            credible_set=membership,
            r2_with_lead=ld.r(_strongest(frame)) ** 2,
            fitted_z=fit.fitted_z,
            set_aside=pl.Series([fit.set_aside.get(j) for j in range(len(z))], dtype=pl.String),
        )
        if len(given := np.flatnonzero(frame["variant"].is_in(self.given) | frame["gwas_variant"].is_in(self.given))):
            for name in frame["variant"].gather(given[~ld.varies[given]]):
                raise InputError(f"Cannot condition on {name}: it does not vary in {self.reference.source}.")
            frame = frame.with_columns(conditional_z=conditional_z(z, ld, given=given))
        return LocusFit(region, frame, fit, sets)

    def configurations(self, locus: LocusFit, *, top: int = 6) -> Configurations:
        """The best sets of up to three causal variants at a fitted locus."""
        z, n = locus.frame.select("z", "n").to_numpy().T
        return enumerate_configurations(z, self.ld(locus.frame), n=n, top=top, fit=locus.fit)


def check_and_align(gwas: Sumstats, reference: Variants, threshold: float, quality: Mapping[str, Any] | None) -> Locus:
    """A GWAS after quality control, on the reference's variants in order of position.

    `n` becomes the effective N for a binary trait, and `missing` gains the significant variants that it dropped.
    """
    checked = quality_control(gwas, purpose="fine_mapping", **quality or {})
    locus = align_to_reference(checked, reference)
    if isinstance(reference, Panel):
        locus = _without_unplaced(locus, reference)
    balance = 4 * gwas.case_fraction * (1 - gwas.case_fraction) if gwas.case_fraction else 1
    n = locus.frame["n_effective"] if locus.frame["n_effective"].count() else locus.frame["n"] * balance
    if not n.count():
        raise InputError(f"{gwas.source} gives no sample size. Give it as n (for a binary trait, the effective N).")
    own = pl.col("own_variant")
    frame = locus.frame.with_columns(
        variant=pl.when(own.str.starts_with("rs") | (pl.col("variant") == ".")).then(own).otherwise("variant"),
        gwas_variant=own,
        n=n.fill_null(n.median()),
        frequency=pl.coalesce("frequency", "^maf$"),
    ).select(*IDENTITY, "gwas_variant", "z", "n", "frequency", "row")

    before, after = (in_usual_types(part.rows.filter(significant(threshold))) for part in (gwas, checked))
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


def variant_names(given: str | Iterable[str]) -> tuple[str, ...]:
    """A list of ids, or one text of them separated by commas, which is all that `papermill -p` can pass."""
    return tuple(given.replace(",", " ").split() if isinstance(given, str) else given)


def left_out_rows(*frames: pl.DataFrame) -> pl.DataFrame:
    """Variants that were left out, each with its reason."""
    return pl.concat(
        [frame.select("variant", "chrom", "pos", "z", "reason") for frame in frames], how="vertical_relaxed"
    )


def strongest_first(frame: pl.DataFrame, threshold: float) -> pd.DataFrame:
    return frame.filter(significant(threshold)).sort(-pl.col("z").abs(), "variant").to_pandas()


def locus_rows(aligned: Variants, region: Region | None) -> pl.DataFrame:
    """The rows of one locus, all marked as inside it."""
    frame = aligned.frame.filter(region.holds()) if region else aligned.frame
    if frame.height < 2:
        raise InputError(
            f"{aligned.source} has {frame.height} matched variants in {region or 'all'}. Check the chromosome, and "
            "that the region is in base pairs of the reference's build."
        )
    return frame.with_columns(inside=True)


def size_from_all_frequencies(frame: pl.DataFrame, reference: Panel | LDMatrix) -> float | None:
    """The effective panel size, from variants spread over all that was aligned: one locus estimates it poorly."""
    known = frame.drop_nulls("frequency")
    if isinstance(reference, LDMatrix) or known.is_empty():
        return None
    sample = known.gather_every(1 + known.height // max(FREQUENCY_SAMPLE // reference.people, 500))
    in_panel = reference_frequency(reference, sample)
    frequency, n, z = sample.select("frequency", "n", "z").to_numpy().T
    size = panel_size_from_frequencies(frequency, in_panel, n=float(np.median(n)), panel_size=reference.people, z=z)
    return None if np.isnan(size) else size


def _strongest(frame: pl.DataFrame) -> int:
    return int(frame.select((pl.col("z").abs() + 1).mul(pl.col("inside")).arg_max()).item())
