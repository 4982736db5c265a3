"""Colocalisation of two GWAS at one locus."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ldlib.align.regions import GENOME_WIDE, WIDEST, widened
from ldlib.align.to_reference import Locus
from ldlib.analyse.locus import (
    IDENTITY,
    LocusFit,
    LocusFitter,
    check_and_align,
    left_out_rows,
    locus_rows,
    size_from_all_frequencies,
    strongest_first,
)
from ldlib.errors import InputError
from ldlib.estimate.colocalisation import (
    HYPOTHESES,
    Colocalisation,
    SharedSamples,
    approximate_log_bayes_factors,
    colocalise_sets,
    colocalise_signals,
    shared_samples,
)
from ldlib.results import Displayed, Floats, as_table
from ldlib.tables import Panel, Region, Sumstats, Variants

if TYPE_CHECKING:
    import pandas as pd

MOST_UNPLACED = 10_000  # more variants than this, without positions, cannot be one locus


@dataclass(frozen=True, kw_only=True, eq=False)
class PairedLocus(Displayed):
    """Two traits on the variants that they share at a locus."""

    traits: tuple[LocusFit, ...]  # fine-mapped only where there is a panel
    single: Colocalisation  # supposing one causal variant at most for each trait
    sets: Mapping[tuple[int, int], Colocalisation]  # for each pair of credible sets
    samples: SharedSamples
    aligned: tuple[Locus, ...]
    reference: Variants
    searched: bool  # the region was chosen from the data

    @property
    def best(self) -> Colocalisation:
        """The pair of credible sets most likely to be shared or, without any, the single-signal result."""
        return max(self.sets.values(), key=lambda pair: pair.posterior[4], default=self.single)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for the single-signal result, then one for each pair of credible sets."""
        names = self.traits[0].frame["variant"]
        return as_table(
            {"first_set": i, "second_set": j, "first_lead": names[pair.leads[0]], "second_lead": names[pair.leads[1]]}
            | dict(zip(HYPOTHESES, pair.posterior, strict=True))
            | {"shared_variant": names[int(pair.shared.argmax())], "shared_probability": pair.shared.max()}
            for (i, j), pair in [((None, None), self.single), *self.sets.items()]
        ).astype({"first_set": "Int64", "second_set": "Int64"})

    @cached_property
    def variants(self) -> pd.DataFrame:
        """A row for each variant. `shared_probability` is that of the best comparison, given that H4 holds."""
        columns = {
            f"{side}_{name}": trait.frame[name]
            for side, trait in zip(("first", "second"), self.traits, strict=True)
            for name in ("z", "n", "pip", "credible_set")
            if name in trait.frame
        }
        return self.traits[0].frame.select(*IDENTITY, **columns, shared_probability=self.best.shared).to_pandas()

    def left_out(self, trait: int) -> pd.DataFrame:
        """One trait's significant variants in the region that were not compared, strongest first."""
        aligned, used = self.aligned[trait], self.traits[trait]
        alone = aligned.frame.join(used.frame, on="row", how="anti").with_columns(
            reason=pl.lit("Not in the other GWAS")
        )
        lost = left_out_rows(aligned.missing, alone)
        return strongest_first(lost.filter(used.extent.holds()) if used.has_positions else lost, GENOME_WIDE)


def colocalise(
    first: Sumstats,
    second: Sumstats,
    *,
    region: Region | str | None = None,
    panel: Panel | None = None,
    p1: float = 1e-4,
    p2: float = 1e-4,
    p12: float = 1e-5,
    p12_sets: float = 5e-6,
    quality: Mapping[str, float] | None = None,
    **options: Any,
) -> PairedLocus:
    """Do two GWAS share a causal variant in `region`? With a panel, each pair of credible sets is compared as well.

    The region is in the build of the panel, or else of the first GWAS that has positions. Without a region, files that
    hold one locus are used whole; otherwise it is the megabase round the variant whose weaker z is strongest.
    `quality` and `options` are as in `fine_map_gwas`.
    """
    placed = second if first.column("pos") is None and second.column("pos") is not None else first
    reference = panel or placed
    aligned = tuple(check_and_align(gwas, reference, GENOME_WIDE, quality) for gwas in (first, second))
    a, b = (
        one.frame.join(other.frame, on="row", how="semi", maintain_order="left")
        for one, other in (aligned, aligned[::-1])
    )
    chosen = Region.parse(region) if region else _shared_peak(a, b)
    frames = [
        locus_rows(Variants(frame=frame, source=f"{first.source} with {second.source}"), chosen) for frame in (a, b)
    ]

    traits, sets = tuple(LocusFit(chosen, frame) for frame in frames), {}
    if panel:
        sizes = ({"effective_panel_size": size_from_all_frequencies(locus.frame, panel)} for locus in aligned)
        traits = tuple(
            LocusFitter(panel, options=options | size).fit(chosen, frame)
            for size, frame in zip(sizes, frames, strict=True)
        )
        sets = colocalise_sets(*(trait.fit for trait in traits if trait.fit), p1=p1, p2=p2, p12=p12_sets)
    return PairedLocus(
        traits=traits,
        single=colocalise_signals(*map(_log_bayes_factors, (first, second), frames), p1=p1, p2=p2, p12=p12),
        sets=sets,
        samples=shared_samples(a["z"].to_numpy(), b["z"].to_numpy()),
        aligned=aligned,
        reference=reference,
        searched=bool(chosen and not region),
    )


def _shared_peak(a: pl.DataFrame, b: pl.DataFrame) -> Region | None:
    if not a["pos"].count():
        if a.height > MOST_UNPLACED:
            raise InputError(
                "Neither GWAS has positions, and they hold more than one locus. Give a panel and a region."
            )
        return None
    if a["chrom"].n_unique() == 1 and a.select(pl.col("pos").max() - pl.col("pos").min()).item() <= 2 * WIDEST:
        return None
    weaker = np.minimum(a["z"].abs(), b["z"].abs()) * a["pos"].is_not_null().to_numpy()
    chrom, pos = a.select("chrom", "pos").row(int(np.argmax(weaker)))
    return widened(Region(chrom, pos, pos), 500_000)


def _log_bayes_factors(gwas: Sumstats, frame: pl.DataFrame) -> Floats:
    """Effects are per allele where frequencies are known, and otherwise per standard deviation of the genotype."""
    f = frame["frequency"]
    variance = (2 * f * (1 - f)).fill_null(strategy="mean").fill_null(1)
    binary = bool(gwas.case_fraction or gwas.column("n_effective") is not None)
    se = (2 if binary else 1) / (frame["n"] * variance).sqrt()
    return approximate_log_bayes_factors(frame["z"], se, prior_sd=0.2 if binary else 0.15)
