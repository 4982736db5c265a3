"""Fine-mapping the aligned variants of one locus against a panel or an LD matrix."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ldlib.analyse.prepare import IDENTITY, reference_frequency
from ldlib.errors import InputError, expect
from ldlib.estimate.configurations import Configurations, enumerate_configurations
from ldlib.estimate.diagnostics import conditional_z
from ldlib.estimate.fine_mapping import CredibleSet, FineMapping, fine_map
from ldlib.estimate.ld import LD, MOST_GENOTYPES
from ldlib.estimate.panel_noise import panel_size_from_frequencies
from ldlib.read.datasets import credit
from ldlib.read.genes import Genes
from ldlib.results import Mask, Result
from ldlib.tables import LDMatrix, Panel, Region

if TYPE_CHECKING:
    import pandas as pd

MEMBER_COLUMNS = ["credible_set", *IDENTITY, "beta", "se", "p", "z", "pip", "nearest_gene"]
FREQUENCY_SAMPLE = 5_000_000  # genotypes read to compare the panel's frequencies with the GWAS's


@dataclass(frozen=True)
class LDSource:
    """Where the LD came from."""

    source: str
    about: str
    notes: tuple[str, ...]
    people: float | None
    in_sample: bool
    is_matrix: bool


@dataclass(frozen=True, eq=False, repr=False)
class LocusFit(Result):
    """One locus of a `Scan`. `frame` has a row for each variant fitted, and some may lie in a margin round the region.

    >>> scan = ldlib.fine_map_gwas(ldlib.read_sumstats("height"), ldlib.read_panel("eur378_chr22"), detailed=0)
    >>> scan.strongest(1)[0].lead["variant"]
    'rs9614670'
    """

    shown_by = "fine_mapping:LOCUS"

    region: Region | None  # None for all the variants of an LD matrix
    frame: pl.DataFrame
    untyped: pl.DataFrame | None = None  # variants of the reference that have no z, though one may be the cause
    ld: LDSource | None = None
    fit: FineMapping | None = None
    given: tuple[str, ...] = ()  # the variants that `conditional_z` is conditional on
    configurations: Configurations | None = None  # the best sets of causal variants, for a locus shown in detail
    failure: str = ""  # why there is no fit
    genes: Genes | None = None  # those in the region
    build: str | None = None
    suffix: str = ""  # ends the names of its figures

    def __repr__(self) -> str:
        return f"LocusFit({self.name}, variants={self.own.height}, credible_sets={len(self.credible_sets)})"

    @property
    def credible_sets(self) -> tuple[CredibleSet, ...]:
        return self.fit.credible_sets if self.fit else ()

    @property
    def name(self) -> str:
        return str(self.region or "the LD matrix")

    @property
    def extent(self) -> Region:
        """The region, or else the span of the variants."""
        first, last = self.frame.row(0, named=True), self.frame.row(-1, named=True)
        return self.region or Region(first["chrom"] or "", first["pos"] or 0, last["pos"] or 0)

    @property
    def with_untyped(self) -> pl.DataFrame:
        """The rows to which the arrays of `fit` belong."""
        return self.frame if self.untyped is None else pl.concat([self.frame, self.untyped], how="diagonal_relaxed")

    @property
    def own(self) -> pl.DataFrame:
        """The variants in the region or in its credible sets."""
        return self.frame.filter(pl.col("inside") | (pl.col("credible_set").is_not_null() if self.fit else False))

    @property
    def lead(self) -> dict[str, Any]:
        """The variant in the region with the largest |z|."""
        return self.frame.row(_strongest(self.frame), named=True)

    @property
    def members(self) -> pl.DataFrame:
        """The variants of its credible sets, from the most probable of each."""
        if not self.fit:
            return pl.DataFrame()
        rows = self.frame.drop_nulls("credible_set").sort("credible_set", -pl.col("pip"), maintain_order=True)
        return rows.select(MEMBER_COLUMNS)

    @property
    def explanations(self) -> list[dict[str, Any]]:
        """The best configurations, with their variants named."""
        return [
            {"causal_variants": " + ".join(self.with_untyped["variant"].gather([*each.indices])) or "none"}
            | {name: value for name, value in vars(each).items() if name != "indices"}
            for each in (self.configurations.best if self.configurations else ())
        ]

    @property
    def table(self) -> pd.DataFrame:
        return self.own.drop("row", "inside").to_pandas()


@dataclass(frozen=True, eq=False)
class LocusFitter:
    """What every locus of one GWAS is fitted with."""

    reference: Panel | LDMatrix
    options: Mapping[str, Any]  # for fine_map
    in_sample: bool = False
    panel_size: float | None = None
    given: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        expect("reference", self.reference, Panel | LDMatrix, "Give what `read_panel` or `read_ld_matrix` returns.")
        expect("in_sample", self.in_sample, bool | np.bool_, "Give True or False.")
        if isinstance(self.reference, Panel) and self.panel_size is not None:
            raise InputError("panel_size describes an LD matrix. A panel's people are counted: leave it out.")

    @property
    def source(self) -> LDSource:
        reference = self.reference
        people = reference.people if isinstance(reference, Panel) else self.panel_size
        return LDSource(
            reference.source,
            credit(reference.source),
            reference.notes,
            people,
            self.in_sample,
            isinstance(reference, LDMatrix),
        )

    def sized(self, frame: pl.DataFrame) -> LocusFitter:
        """With the effective panel size from variants spread over all of `frame`: one locus estimates it poorly."""
        panel, known = self.reference, frame.drop_nulls(["frequency", "row"])
        if self.options.get("effective_panel_size") is not None:
            return self
        if self.in_sample or isinstance(panel, LDMatrix) or known.is_empty():
            return self
        sample = known.gather_every(1 + known.height // max(FREQUENCY_SAMPLE // panel.people, 500))
        frequency, n, z = sample.select("frequency", "n", "z").to_numpy().T
        in_panel = reference_frequency(panel, sample)
        size = panel_size_from_frequencies(frequency, in_panel, n=float(np.median(n)), panel_size=panel.people, z=z)
        return replace(self, options={**self.options, "effective_panel_size": None if np.isnan(size) else size})

    def covered(self, reach: Region) -> Region:
        """The part of a stretch for which there is LD."""
        return self.reference.span(reach) if isinstance(self.reference, LDMatrix) else reach

    def ld(self, frame: pl.DataFrame) -> LD:
        """A variant that the reference lacks is marked as not varying in it."""
        rows, known = frame["row"].drop_nulls().to_numpy(), frame["row"].is_not_null().to_numpy()
        if isinstance(self.reference, Panel) and len(known) * self.reference.people > MOST_GENOTYPES:
            raise InputError(f"The locus has over {MOST_GENOTYPES:,} genotypes. Use a smaller region or fewer people.")
        values = self.reference.read_rows(rows)
        if isinstance(self.reference, LDMatrix):
            ld = LD.from_matrix(values, panel_size=self.panel_size, in_sample=self.in_sample)
        else:
            ld = LD.from_genotypes(values, in_sample=self.in_sample)
        return ld if known.all() else _with_gaps(ld, known)

    def fit(self, locus: LocusFit, ld: LD, *, detailed: bool = False) -> LocusFit:
        """Fit the rows of a locus. `ld` is theirs, followed by that of its untyped variants."""
        frame, rows = locus.frame, locus.with_untyped
        z, frequency, inside = (rows[name].to_numpy() for name in ("z", "frequency", "inside"))
        usual = rows.select(pl.col(name).fill_null(pl.median(name)) for name in ("n", "prior_weight") if name in rows)
        n, weights = usual["n"].to_numpy(), usual["prior_weight"].to_numpy() if "prior_weight" in usual else None
        fit = fine_map(z, ld, n=n, frequency=frequency, prior_weights=weights, inside=inside, **self.options)
        membership, reasons = (pl.repeat(None, len(z), dtype=kind, eager=True) for kind in (pl.Int64, pl.String))
        for number, found in enumerate(fit.credible_sets, 1):
            membership.scatter(found.indices, number)
        r = ld.r(int(np.nanargmax(np.abs(z) * inside * ld.varies)))  # with the strongest variant that has LD
        columns = {
            "pip": fit.pip,
            "credible_set": membership,
            "r2_with_lead": np.where(ld.varies, r**2, np.nan),
            "fitted_z": np.where(ld.varies, fit.fitted_z, np.nan),
            "set_aside": reasons.scatter([*fit.set_aside], [*map(str, fit.set_aside.values())]),
        }
        given = np.flatnonzero(frame["variant"].is_in(self.given) | frame["gwas_variant"].is_in(self.given))
        for name in frame["variant"].gather(given[~ld.varies[given]]):
            raise InputError(
                f"Cannot condition on {name}: {self.reference.source} lacks it, or it does not vary there."
            )
        frame = frame.hstack(pl.DataFrame(columns, nan_to_null=True).head(len(frame)))
        if len(given):
            frame = frame.with_columns(conditional_z=conditional_z(z, ld, given=given)[: len(frame)])
        configurations = enumerate_configurations(z, ld, n=n, top=6, fit=fit) if detailed else None
        names = tuple(frame["variant"].gather(given))
        return replace(locus, frame=frame, ld=self.source, fit=fit, given=names, configurations=configurations)


def _with_gaps(ld: LD, known: Mask) -> LD:
    frequency = np.zeros(len(known))
    if ld.factored:
        values = np.zeros((len(ld.values), len(known)), np.float32)
        values[:, known] = ld.values
    else:
        values = np.eye(len(known), dtype=np.float32)
        values[np.ix_(known, known)] = ld.values
    frequency[known], varies = 0 if ld.frequency is None else ld.frequency, known.copy()
    varies[known] = ld.varies
    return replace(ld, values=values, varies=varies, frequency=None if ld.frequency is None else frequency)


def _strongest(frame: pl.DataFrame) -> int:
    return int(frame.select((pl.col("z").abs() + 1).mul(pl.col("inside")).arg_max()).item())
