"""Colocalisation of a GWAS with other GWAS or with every gene of a QTL file: in one region, or at each of its loci."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import polars as pl

from ldlib.align.regions import GENOME_WIDE, MARGIN, widened
from ldlib.analyse.fine_mapping import fine_map_gwas
from ldlib.analyse.locus import LDSource, LocusFitter
from ldlib.analyse.pair import COLUMNS, PairedLocus, Priors, compare, with_whole_sets
from ldlib.analyse.prepare import Origin, require_variants
from ldlib.analyse.shared_samples import SharedSamples, shared_samples
from ldlib.analyse.simulate import simulate_locus
from ldlib.analyse.studies import WHOLE_CHROMOSOME, Given, Study, near_signals, read_near
from ldlib.errors import InputError, expect
from ldlib.read.genes import Genes, read_genes
from ldlib.read.sumstats import read_sumstats
from ldlib.read.traits import Trait, read_trait
from ldlib.results import Result
from ldlib.tables import LDMatrix, Panel, Region, Sumstats

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Colocalisations(Result):
    """Every test of a locus against a gene or a second GWAS. `pairs` holds the best in full.

    >>> ldlib.colocalise("height", "height").table["locus"].nunique()
    12
    """

    shown_by = "colocalisation:COLOCALISATIONS"

    rows: pl.DataFrame  # of every comparison; `leads` marks the one that gives each test its verdict
    pairs: tuple[PairedLocus, ...]
    traits: tuple[Origin, ...]
    ld: tuple[LDSource, ...]  # of the first trait and of the others, if there is any
    samples: tuple[SharedSamples, ...]  # between the first trait and each other; unknown for a QTL file
    loci: tuple[str, ...]
    threshold: float | None  # that made the loci, unless a region was given
    priors: Priors
    build: str | None

    def __repr__(self) -> str:
        return f"Colocalisations({self.names}, loci={len(self.loci)}, tests={len(self.tests)})"

    @property
    def names(self) -> list[str]:
        return [trait.name for trait in self.traits]

    @property
    def tests(self) -> pl.DataFrame:
        return self.rows.filter("leads").drop("leads").sort("H4", descending=True, nulls_last=True, maintain_order=True)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each locus and gene, from the likeliest to be shared. For a lone test, its `comparisons`."""
        return with_whole_sets(self.tests) if len(self.tests) > 1 else self.comparisons

    @property
    def comparisons(self) -> pd.DataFrame:
        """For each test, a row for the single-signal result, then one for each pair of credible sets."""
        return with_whole_sets(self.rows.drop("leads"))

    @property
    def variants(self) -> pd.DataFrame:
        """The variants compared in each of `pairs`."""
        labels = [pl.DataFrame(pair.rows[:1], COLUMNS).select("locus", "gene", "trait") for pair in self.pairs]
        parts = [label.join(pair.frame, how="cross") for label, pair in zip(labels, self.pairs, strict=True)]
        return pl.concat(parts or [self.rows.select("locus", "gene", "trait").clear()], how="diagonal").to_pandas()


def colocalise(
    first: Given,
    second: Given | Sequence[Given],
    *,
    region: Region | str | None = None,
    threshold: float = GENOME_WIDE,
    panel: Panel | LDMatrix | None = None,
    in_sample: bool = False,
    panel_size: float | None = None,
    second_panel: Panel | LDMatrix | None = None,
    second_in_sample: bool = False,
    second_panel_size: float | None = None,
    p1: float = 1e-4,
    p2: float = 1e-4,
    p12: float = 1e-5,
    p12_sets: float = 5e-6,
    effects: int = 10,
    coverage: float = 0.95,
    purity: float = 0.5,
    refine: bool = True,
    quality: Mapping[str, float] | None = None,
    genes: Genes | None = None,
    detailed: int = 3,
) -> Colocalisations:
    """Does a GWAS share causal variants with another, or with the genes of a QTL file, or with each of a list?

    A study is a `Sumstats`, or whatever `read_trait` takes; of a file, only the rows near the loci are kept. Without
    `region`, each significant locus of `first` is tested. With LD as `panel`, credible sets are compared as well. It
    serves both traits unless there is a `second_panel`. Positions are in its build, or else in that of `first`.
    The `detailed` best tests are kept in full. The other options are as in `fine_map_gwas`.

    >>> panel, region = ldlib.read_panel("eur378_chr22"), "22:45300000-46300000"
    >>> found = ldlib.colocalise(*ldlib.example_pair(panel, region), region=region, panel=panel)
    >>> bool(found.table["H4"].max() > 0.9)
    True
    """
    options = {"effects": effects, "coverage": coverage, "purity": purity, "refine": refine, "threshold": threshold}
    if panel is None and (in_sample or panel_size or second_panel):
        raise InputError("`in_sample`, `panel_size` and `second_panel` need LD for the first trait. Give `panel`.")
    if second_panel is None and (second_in_sample or second_panel_size):
        raise InputError("`second_in_sample` and `second_panel_size` describe `second_panel`. Give that too.")
    fitter = other_fitter = None if panel is None else LocusFitter(panel, options, in_sample, panel_size)
    if second_panel is not None:
        other_fitter = LocusFitter(second_panel, options, second_in_sample, second_panel_size)
    others: list[Any] = list(second) if isinstance(second, list | tuple) else [second]
    if not others:
        raise InputError(
            "Colocalisation needs a second study. Give a GWAS and another, or a QTL file, as first,second."
        )
    for each in first, *others:
        expect(
            "first or second",
            each,
            Sumstats | Trait | str | PathLike | Mapping,
            "Give a path, or read a data frame with `read_sumstats`.",
        )
    chosen, priors = Region.parse(region) if region else None, Priors(p1, p2, p12, p12_sets)
    gwas = near_signals(first if isinstance(first, Sumstats) else read_trait(first, region=region), chosen, threshold)
    one = Study.first(gwas, others[0], fitter, threshold, quality)
    reaches = one.loci(chosen, threshold)
    sides = [one.side(each, one.window(each, reach), one.lost) for each, reach in reaches.items()]
    near = [reach for reach in reaches.values() if reach] or None
    if chosen:
        require_variants(sides[0].locus.frame, chosen, gwas.source)
        near = [widened(chosen, WHOLE_CHROMOSOME)]  # which shows shared samples, and how well the panel fits

    rows, best, origins, samples = [], list[PairedLocus](), [one.origin], []
    for other in others:
        with TemporaryDirectory(prefix="ldlib-") as folder:
            study = one.partner(*read_near(other, one.gwas, near, Path(folder)), other_fitter, quality, genes)
            origins.append(study.origin)
            samples.append(shared_samples(*study.paired_z(one, [each for each in reaches if each])))
            for side, locus in zip(sides, reaches.items(), strict=True):
                pairs = [compare(side, each, priors) for each in study.sides(*locus, every_gene=len(sides) == 1)]
                rows.append(pl.DataFrame([row for pair in pairs for row in pair.rows], COLUMNS | {"leads": pl.Boolean}))
                best = nlargest(detailed, [*best, *(pair for pair in pairs if not pair.reason)], lambda pair: pair.h4)
    build, table = one.gwas.build, pl.concat(rows)
    if genes is None and build:
        genes = read_genes(build)
    for rank, pair in enumerate(best):
        nearby = genes.within(pair.sides[0].locus.extent) if genes else None
        best[rank] = replace(pair, genes=nearby, build=build, suffix=f"_{rank + 1}" if table["leads"].sum() > 1 else "")
    return Colocalisations(
        rows=table,
        pairs=tuple(best),
        traits=tuple(origins),
        ld=tuple(each.source for each in (fitter, other_fitter) if each),
        samples=tuple(samples),
        loci=tuple(side.locus.name for side in sides),
        threshold=None if chosen else threshold,
        priors=priors,
        build=build,
    )


def example_pair(panel: Panel, region: Region | str, *, seed: int = 1) -> tuple[Sumstats, Sumstats]:
    """Real height, and a trait simulated to share its clearest signal in a region of chromosome 22.

    >>> height, simulated = ldlib.example_pair(ldlib.read_panel("eur378_chr22"), "22:45300000-46300000")
    >>> simulated.name
    'Simulated trait'
    """
    height = read_sumstats("height")
    cause = fine_map_gwas(height, panel, region=region, detailed=0).table["best_variant"][0]
    nearby = panel.keep(widened(Region.parse(region), MARGIN).holds(), otherwise="Outside the region")
    simulated = simulate_locus(nearby, {cause: 0.04}, n=50_000, seed=seed)
    about = f"Not real: 50,000 people simulated on the panel's LD, with {cause} as the only causal variant"
    return height, replace(simulated, name="Simulated trait", about=about)
