"""Fine-mapping the aligned variants of one locus against a panel or an LD matrix."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ldlib.analyse.prepare import reference_frequency
from ldlib.errors import InputError, expect
from ldlib.estimate.configurations import Configurations, enumerate_configurations
from ldlib.estimate.diagnostics import conditional_z
from ldlib.estimate.fine_mapping import CredibleSet, FineMapping, fine_map
from ldlib.estimate.ld import LD, MOST_GENOTYPES
from ldlib.estimate.panel_noise import panel_size_from_frequencies
from ldlib.read.datasets import credit
from ldlib.results import Result
from ldlib.tables import LDMatrix, Panel, Region

if TYPE_CHECKING:
    import pandas as pd

FREQUENCY_SAMPLE = 5_000_000  # genotypes read to compare the panel's frequencies with the GWAS's


@dataclass(frozen=True)
class LDSource:
    """Where the LD came from."""

    source: str
    about: str
    notes: tuple[str, ...]
    people: float | None
    in_sample: bool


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
    ld: LDSource | None = None
    fit: FineMapping | None = None
    credible_sets: tuple[CredibleSet, ...] = ()  # those of the fit that are led from inside the region
    given: tuple[str, ...] = ()  # the variants that `conditional_z` is conditional on
    configurations: Configurations | None = None  # the best sets of causal variants, for a locus shown in detail
    failure: str = ""  # why there is no fit
    suffix: str = ""  # ends the names of its figures

    def __repr__(self) -> str:
        return f"LocusFit({self.name}, variants={self.own.height}, credible_sets={len(self.credible_sets)})"

    @property
    def name(self) -> str:
        return str(self.region or "the LD matrix")

    @property
    def extent(self) -> Region:
        """The region, or else the span of the variants."""
        first, last = self.frame.row(0, named=True), self.frame.row(-1, named=True)
        return self.region or Region(first["chrom"] or "", first["pos"] or 0, last["pos"] or 0)

    @property
    def own(self) -> pl.DataFrame:
        """The variants in the region or in its credible sets."""
        return self.frame.filter(pl.col("inside") | (pl.col("credible_set").is_not_null() if self.fit else False))

    @property
    def lead(self) -> dict[str, Any]:
        """The variant in the region with the largest |z|."""
        return self.frame.row(_strongest(self.frame), named=True)

    @property
    def explanations(self) -> list[dict[str, Any]]:
        """The best configurations, with their variants named."""
        return [
            {"causal_variants": " + ".join(self.frame["variant"].gather([*each.indices])) or "none"}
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
        return LDSource(reference.source, credit(reference.source), reference.notes, people, self.in_sample)

    def sized(self, frame: pl.DataFrame) -> LocusFitter:
        """With the effective panel size from variants spread over all of `frame`: one locus estimates it poorly."""
        panel, known = self.reference, frame.drop_nulls("frequency")
        if self.options.get("effective_panel_size") is not None:
            return self
        if self.in_sample or isinstance(panel, LDMatrix) or known.is_empty():
            return self
        sample = known.gather_every(1 + known.height // max(FREQUENCY_SAMPLE // panel.people, 500))
        frequency, n, z = sample.select("frequency", "n", "z").to_numpy().T
        in_panel = reference_frequency(panel, sample)
        size = panel_size_from_frequencies(frequency, in_panel, n=float(np.median(n)), panel_size=panel.people, z=z)
        return replace(self, options={**self.options, "effective_panel_size": None if np.isnan(size) else size})

    def ld(self, frame: pl.DataFrame) -> LD:
        rows = frame["row"].to_numpy()
        if isinstance(self.reference, LDMatrix):
            R = self.reference.matrix[np.ix_(rows, rows)]
            return LD.from_matrix(R, panel_size=self.panel_size, in_sample=self.in_sample)
        if len(rows) * self.reference.people > MOST_GENOTYPES:
            raise InputError(f"The locus has over {MOST_GENOTYPES:,} genotypes. Use a smaller region or fewer people.")
        return LD.from_genotypes(self.reference.read_rows(rows), in_sample=self.in_sample)

    def fit(self, region: Region | None, frame: pl.DataFrame, *, detailed: bool = False) -> LocusFit:
        """Fit the rows of `frame`, whose column `inside` tells the region from its margin."""
        ld, z, n = self.ld(frame), frame["z"].to_numpy(), frame["n"].to_numpy()
        weights = frame["prior_weight"].to_numpy() if "prior_weight" in frame else None
        fit = fine_map(z, ld, n=n, frequency=frame["frequency"].to_numpy(), prior_weights=weights, **self.options)
        sets = tuple(found for found in fit.credible_sets if frame["inside"][found.lead])
        membership = pl.Series([None] * len(z), dtype=pl.Int64)
        for number, found in enumerate(sets, 1):
            membership.scatter(found.indices, number)
        reasons = pl.Series([None] * len(z), dtype=pl.String)
        frame = frame.with_columns(
            pip=fit.pip,
            credible_set=membership,
            r2_with_lead=ld.r(_strongest(frame)) ** 2,
            fitted_z=fit.fitted_z,
            set_aside=reasons.scatter(list(fit.set_aside), [str(reason) for reason in fit.set_aside.values()]),
        )
        given = np.flatnonzero(frame["variant"].is_in(self.given) | frame["gwas_variant"].is_in(self.given))
        for name in frame["variant"].gather(given[~ld.varies[given]]):
            raise InputError(f"Cannot condition on {name}: it does not vary in {self.reference.source}.")
        if len(given):
            frame = frame.with_columns(conditional_z=conditional_z(z, ld, given=given))
        configurations = enumerate_configurations(z, ld, n=n, top=6, fit=fit) if detailed else None
        return LocusFit(region, frame, self.source, fit, sets, tuple(frame["variant"].gather(given)), configurations)


def _strongest(frame: pl.DataFrame) -> int:
    return int(frame.select((pl.col("z").abs() + 1).mul(pl.col("inside")).arg_max()).item())
