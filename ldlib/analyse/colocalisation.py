"""Colocalisation of two GWAS at one locus."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ldlib.align.regions import GENOME_WIDE, WIDEST, widened
from ldlib.analyse.fine_mapping import fine_map_gwas
from ldlib.analyse.locus import LocusFit, LocusFitter
from ldlib.analyse.prepare import IDENTITY, Omissions, Origin, check_and_align, left_out_rows, locus_rows
from ldlib.analyse.simulate import simulate_locus
from ldlib.errors import InputError, expect
from ldlib.estimate.colocalisation import (
    HYPOTHESES,
    Colocalisation,
    SharedSamples,
    approximate_log_bayes_factors,
    colocalise_sets,
    colocalise_signals,
    shared_samples,
)
from ldlib.read.sumstats import read_sumstats
from ldlib.results import Floats, Result, as_table
from ldlib.tables import Panel, Region, Sumstats

if TYPE_CHECKING:
    import pandas as pd

MOST_UNPLACED = 10_000  # more variants than this, without positions, cannot be one locus


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PairedLocus(Result):
    """Two traits on the variants that they share at a locus.

    >>> ldlib.colocalise(*[ldlib.read_sumstats("height")] * 2, region="22:45300000-46300000").samples.verdict
    'likely'
    """

    shown_by = "colocalisation:PAIR"

    traits: tuple[LocusFit, ...]  # fine-mapped only where there is a panel
    origins: tuple[Origin, ...]
    omissions: tuple[Omissions, ...]
    single: Colocalisation  # supposing one causal variant at most for each trait
    sets: Mapping[tuple[int, int], Colocalisation]  # for each pair of credible sets
    samples: SharedSamples
    searched: bool  # the region was chosen from the data
    suffix: str = ""  # ends the names of its figures

    def __repr__(self) -> str:
        return f"PairedLocus({self.names}, H4={self.best.posterior[4]:.3f})"

    @property
    def names(self) -> list[str]:
        return [origin.name for origin in self.origins]

    @property
    def best(self) -> Colocalisation:
        """The pair of credible sets most likely to be shared or, without any, the single-signal result."""
        return max(self.sets.values(), key=lambda pair: pair.posterior[4], default=self.single)

    @property
    def table(self) -> pd.DataFrame:
        """A row for the single-signal result, then one for each pair of credible sets."""
        names = self.traits[0].frame["variant"]
        return as_table(
            {"first_set": i, "second_set": j, "first_lead": names[pair.leads[0]], "second_lead": names[pair.leads[1]]}
            | dict(zip(HYPOTHESES, pair.posterior, strict=True))
            | {"shared_variant": names[int(pair.shared.argmax())], "shared_probability": pair.shared.max()}
            for (i, j), pair in [((None, None), self.single), *self.sets.items()]
        ).astype({"first_set": "Int64", "second_set": "Int64"})

    @property
    def frame(self) -> pl.DataFrame:
        columns = {
            f"{side}_{name}": trait.frame[name]
            for side, trait in zip(("first", "second"), self.traits, strict=True)
            for name in ("z", "n", "pip", "credible_set")
            if name in trait.frame
        }
        return self.traits[0].frame.select(*IDENTITY, **columns, shared_probability=self.best.shared)

    @property
    def variants(self) -> pd.DataFrame:
        """A row for each variant. `shared_probability` is that of the best comparison, given that H4 holds."""
        return self.frame.to_pandas()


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
    effects: int = 10,
    coverage: float = 0.95,
    purity: float = 0.5,
    refine: bool = True,
    quality: Mapping[str, float] | None = None,
) -> PairedLocus:
    """Do two GWAS share a causal variant in `region`? With a panel, each pair of credible sets is compared as well.

    The region is in the build of the panel, or else of the first GWAS that has positions. Without a region, files that
    hold one locus are used whole; otherwise it is the megabase round the variant whose weaker z is strongest.
    `effects` to `quality` are as in `fine_map_gwas`.

    >>> panel, region = ldlib.read_panel("eur378_chr22"), "22:45300000-46300000"
    >>> pair = ldlib.colocalise(*ldlib.example_pair(panel, region), region=region, panel=panel)
    >>> bool(pair.table["H4"].max() > 0.9)
    True
    """
    expect("first", first, Sumstats, "Read it with `read_sumstats`.")
    expect("second", second, Sumstats, "Read it with `read_sumstats`.")
    options = {"effects": effects, "coverage": coverage, "purity": purity, "refine": refine}
    fitter = None if panel is None else LocusFitter(panel, options)
    placed = second if second.frame["pos"].count() and not first.frame["pos"].count() else first
    aligned = [check_and_align(gwas, panel or placed, GENOME_WIDE, quality) for gwas in (first, second)]
    shared = [
        one.frame.join(other.frame, on="row", how="semi", maintain_order="left")
        for one, other in (aligned, aligned[::-1])
    ]
    chosen = Region.parse(region) if region else _shared_peak(*shared)
    traits, origins, omissions, factors = [], [], [], []
    for gwas, locus, rows in zip((first, second), aligned, shared, strict=True):
        frame = locus_rows(rows, chosen, f"{first.source} with {second.source}")
        traits.append(fitter.sized(locus.frame).fit(chosen, frame) if fitter else LocusFit(chosen, frame))
        alone = locus.frame.join(frame, on="row", how="anti").with_columns(reason=pl.lit("Not in the other GWAS"))
        omissions.append(Omissions.of(locus, left_out_rows(locus.missing, alone), traits[-1].extent, GENOME_WIDE))
        origins.append(Origin.of(gwas, locus, frame.height))
        factors.append(_log_bayes_factors(gwas, frame))
    fits = [trait.fit for trait in traits if trait.fit]
    return PairedLocus(
        traits=tuple(traits),
        origins=tuple(origins),
        omissions=tuple(omissions),
        single=colocalise_signals(*factors, p1=p1, p2=p2, p12=p12),
        sets=colocalise_sets(*fits, p1=p1, p2=p2, p12=p12_sets) if fits else {},
        samples=shared_samples(*(rows["z"].to_numpy() for rows in shared)),
        searched=bool(chosen and not region),
    )


def example_pair(panel: Panel, region: Region | str, *, seed: int = 1) -> tuple[Sumstats, Sumstats]:
    """Real height, and a trait simulated to share its clearest signal in a region of chromosome 22.

    >>> height, simulated = ldlib.example_pair(ldlib.read_panel("eur378_chr22"), "22:45300000-46300000")
    >>> simulated.name
    'Simulated trait'
    """
    height = read_sumstats("height")
    cause = fine_map_gwas(height, panel, region=region, detailed=0).table["best_variant"][0]
    nearby = panel.keep(Region.parse(region).holds(), otherwise="Outside the region")
    simulated = simulate_locus(nearby, {cause: 0.04}, n=50_000, seed=seed)
    about = f"Not real: 50,000 people simulated on the panel's LD, with {cause} as the only causal variant"
    return height, replace(simulated, name="Simulated trait", about=about)


def _shared_peak(a: pl.DataFrame, b: pl.DataFrame) -> Region | None:
    if not a["pos"].count() and a.height > MOST_UNPLACED:
        raise InputError("Neither GWAS has positions, and they hold more than one locus. Give a panel and a region.")
    if not a["pos"].count() or (a["chrom"].n_unique() == 1 and np.ptp(a["pos"].drop_nulls().to_numpy()) <= 2 * WIDEST):
        return None
    weaker = np.minimum(a["z"].abs(), b["z"].abs()) * a["pos"].is_not_null().to_numpy()
    chrom, pos = a.select("chrom", "pos").row(int(np.argmax(weaker)))
    return widened(Region(chrom, pos, pos), 500_000)


def _log_bayes_factors(gwas: Sumstats, frame: pl.DataFrame) -> Floats:
    """Effects are per allele where frequencies are known, and otherwise per standard deviation of the genotype."""
    f, binary = frame["frequency"], gwas.size.case_fraction is not None
    variance = (2 * f * (1 - f)).fill_null(strategy="mean").fill_null(1)
    se = (2 if binary else 1) / (frame["n"] * variance).sqrt()
    return approximate_log_bayes_factors(frame["z"], se, prior_sd=0.2 if binary else 0.15)
