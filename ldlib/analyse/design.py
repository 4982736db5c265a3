"""Which variants enter an LD score regression, with what weights, and in which jackknife blocks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np
import polars as pl

from ldlib.align.to_scores import AlignedTrait, shared_rows
from ldlib.errors import InputError, expect, suggest
from ldlib.estimate.block_sums import PIECE
from ldlib.estimate.categories import Columns
from ldlib.estimate.jackknife import GENOME_BLOCKS, block_edges
from ldlib.estimate.large_loci import FLANK, LEAST_CHI2, is_large
from ldlib.estimate.regression import Guess, Regression
from ldlib.read.datasets import credit
from ldlib.results import SINGLE_PRECISION_FROM, Floats, Indices, Mask
from ldlib.tables import MHC, LDScores, Region, Step, is_human

FEWEST_VARIANTS = 20
MEDIAN_CHI2 = 0.4549  # without signal, rounded as in ldsc
METHODS = ("default", "ldsc")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The LD scores and the options of a regression, as its result remembers them."""

    method: str
    scores: str
    about: str
    notes: tuple[str, ...]
    scored: int
    m: float
    annotations: int  # columns of the scores, or 0 for plain ones
    chromosomes: tuple[str, ...]
    weights: str
    chi2_max: float | None
    exclude: tuple[Region, ...]
    without_mhc: bool


class Large(NamedTuple):
    """The large loci that a regression leaves out, as rows of the LD scores."""

    inside: Mask
    spans: Indices  # where each starts, and where it has ended
    outliers: Sequence[Indices]  # each trait's large variants


class Design:
    """What all regressions on one set of LD scores share. The options are those of `heritability`."""

    def __init__(
        self,
        scores: LDScores,
        blocks: int | None = None,
        weights: LDScores | None = None,
        chi2_max: float | None = None,
        exclude: Sequence[str | Region] = (),
        keep_mhc: bool = False,
        method: str = "default",
    ) -> None:
        expect("scores", scores, LDScores, "Read them first, as in ldlib.read_ld_scores('eur').")
        expect("weights", weights, LDScores | None, "Read them first, with ldlib.read_ld_scores.")
        expect("keep_mhc", keep_mhc, bool | np.bool_, "Give True or False.")
        for name, value in {"blocks": blocks, "chi2_max": chi2_max}.items():
            expect(name, value, Real | None, "Give a number.")
        if blocks is not None and not (blocks >= 2 and blocks == int(blocks)):
            raise InputError(f"blocks is {blocks}, but a jackknife needs a whole number from 2 up. Leave it unset.")
        if method not in METHODS:
            raise InputError(f"There is no method '{method}'. {suggest(method, METHODS)}")
        weights = scores.weights if weights is None else weights
        scores.check_for_regression(weights)
        if scores.categories and method == "ldsc":
            keep_mhc, blocks = True, blocks or GENOME_BLOCKS
        self.categories = None if scores.categories is None else replace(scores.categories, annotations=None)
        self.columns = scores.frame[self.categories.columns].get_columns() if self.categories else []
        self.blocks, self.places = blocks, scores.frame["variant", "chrom", "pos"]
        self.ld_score, self.weight_score = scores.frame["ld_score"].to_numpy(), None
        self.single_ld_score = self.ld_score.astype(np.float32)
        self.maf = scores.frame["maf"].to_numpy() if "maf" in scores.frame else None
        regions = tuple(map(Region.parse, [exclude] if isinstance(exclude, str | Region) else exclude))
        self.filters = [(f"in the excluded region {region}", self.outside(region)) for region in regions]
        without_mhc = not keep_mhc and not (outside_mhc := self.outside(MHC)).all() and is_human(scores.frame)
        if without_mhc:
            self.filters.append((f"in the human MHC ({MHC})", outside_mhc))
        if weights is not None:
            rows = weights.id_index.locate(scores.frame["variant"])
            self.weight_score = weights.frame["ld_score"].to_numpy()[rows]
            self.filters.append((f"no regression weight in {weights.source}", rows >= 0))
        # A block must far outlast LD. Among HapMap3 variants that is 1,000; denser scores or longer LD need more.
        self.block_size = max(1000, 40 * float(self.ld_score.mean()) * min(1, len(scores) / scores.m))
        self.density = max(1, (scores.m_all or scores.m) / len(scores))  # variants that the scores sum over, per score
        self.stretches: Indices | None = None  # rows at which the blocks start that all regressions share
        self.settings = Settings(
            method=method,
            scores=scores.source,
            about=credit(scores.source),
            notes=scores.notes,
            scored=len(scores),
            m=scores.m,
            annotations=len(self.columns),
            chromosomes=tuple(scores.chromosomes),
            weights="" if weights is None else weights.source,
            chi2_max=chi2_max,
            exclude=regions,
            without_mhc=without_mhc,
        )

    def outside(self, region: Region) -> Mask:
        near = self.places["pos"].is_between(region.start, region.end).arg_true()
        kept = np.ones(len(self.places), bool)
        kept[near.filter(self.places[near, ["chrom", "pos"]].select(region.holds()).to_series())] = False
        return kept

    def regions(self, rows: Indices) -> tuple[Region, ...]:
        """What these rows of the LD scores span, on each chromosome."""
        spans = self.places[rows].group_by("chrom", maintain_order=True).agg(start=pl.min("pos"), end=pl.max("pos"))
        return tuple(Region(*span) for span in spans.iter_rows())

    def edges(self, variants: int) -> Indices:
        return block_edges(variants, int(self.blocks or np.clip(variants // self.block_size, 5, GENOME_BLOCKS)))

    def share_stretches(self, traits: Iterable[AlignedTrait]) -> None:
        """Have each regression also leave out the same stretches, so that their errors can be compared."""
        rows = np.flatnonzero(np.any([trait.present for trait in traits], axis=0))
        if len(rows) >= FEWEST_VARIANTS:
            self.stretches = np.array([0, *rows[self.edges(len(rows))[1:-1]], len(self.places)])

    def select(self, *traits: AlignedTrait, ldsc: bool = False) -> "Sample":
        """The variants that a regression of one trait or two uses. `ldsc` selects as that method does."""
        if ldsc := ldsc or self.settings.method == "ldsc":
            traits = tuple(trait.as_stated() for trait in traits)
        used, earlier = shared_rows(*traits) if len(traits) == 2 else (traits[0].present, traits[0].steps)
        filters = [("no sample size", trait.sized) for trait in traits if trait.sized is not None] + self.filters
        if (limit := self.settings.chi2_max) is None and ldsc and self.categories and len(traits) == 1:
            joined = np.logical_and.reduce([used, *(passes for _, passes in filters)])
            limit = max(80, float(traits[0].n[joined].max(initial=0)) / 1000)  # ldsc's own, for several columns
        if limit is not None:
            weak = np.logical_and.reduce([trait.z**2 < limit for trait in traits])
            filters.append((f"chi-square of {limit:g} or more", weak))
        steps, count = list(earlier), int(np.count_nonzero(used))
        for reason, passes in filters:
            used = used & passes
            before, count = count, int(np.count_nonzero(used))
            steps.append(Step(reason, before - count, count))
        if count < FEWEST_VARIANTS:
            losses = "; ".join(f"{step.reason}: {step.removed:,}" for step in steps if step.removed)
            raise InputError(
                f"Only {count} variants of {' and '.join(trait.source for trait in traits)} are left to regress on "
                f"{self.settings.scores} ({losses or 'none was removed'}). Check that they cover the same part of the "
                "genome."
            )
        large = None if ldsc else self.large_loci(traits, used)
        # Where most of the variants are in large loci, too few would be left to tell what is large.
        if large is None or (inside := int(np.count_nonzero(large.inside))) > min(count / 2, count - FEWEST_VARIANTS):
            return replace(self.sample(traits, used, ldsc=ldsc), steps=tuple(steps))
        steps.append(Step("in a large locus, which is estimated on its own", inside, count - inside))
        return replace(self.sample(traits, used & ~large.inside), steps=tuple(steps), large=large)

    def sample(self, traits: tuple[AlignedTrait, ...], used: Mask, *, ldsc: bool = False) -> "Sample":
        edges = self.edges(int(np.count_nonzero(used)))
        if not ldsc and edges[1] > 8 * PIECE:
            edges[:-1] -= edges[:-1] % PIECE  # Blocks of whole pieces are quicker to sum, and still nearly equal.
        return Sample(self, traits, used, edges, ldsc)

    def large_loci(self, traits: Sequence[AlignedTrait], used: Mask) -> Large | None:
        some, outliers = slice(None, None, 1 + int(np.count_nonzero(used)) // 20_000), []
        for trait in traits:
            rows = trait.significant[used[trait.significant]]
            if len(rows := rows[trait.z[rows] ** 2 > LEAST_CHI2]):
                inflation = float(np.median(trait.z[some][used[some]] ** 2)) / MEDIAN_CHI2
                relative_ld = self.ld_score[rows] / self.ld_score[some][used[some]].mean()
                rows = rows[is_large(trait.z[rows], trait.n[rows], relative_ld, inflation)]
            outliers.append(rows)
        if not len(rows := np.unique(np.concatenate(outliers))):
            return None
        where = self.along_genome[rows]
        apart = np.diff(where) > 2 * FLANK
        first, last = where[np.append(True, apart)] - FLANK, where[np.append(apart, True)] + FLANK
        spans = np.column_stack([self.along_genome.searchsorted(first), self.along_genome.searchsorted(last, "right")])
        inside = np.zeros_like(used)
        for start, end in spans:
            inside[start:end] = used[start:end]
        return Large(inside, spans, outliers)

    @cached_property
    def along_genome(self) -> Indices:
        """Positions that rise from one chromosome to the next."""
        return (self.places["chrom"].rle_id().cast(pl.Int64) * 2**40 + self.places["pos"].fill_null(0)).to_numpy()


@dataclass(frozen=True, eq=False)
class Sample:
    """One trait or two at the variants of a regression. No result keeps it."""

    design: Design
    traits: tuple[AlignedTrait, ...]
    used: Mask  # of the LD scores' rows
    edges: Indices  # of the jackknife blocks, among the variants used
    ldsc: bool
    steps: tuple[Step, ...] = ()  # what removed the other variants
    large: Large | None = None

    def __len__(self) -> int:
        return int(self.edges[-1])

    @cached_property
    def rows(self) -> Indices:
        return np.flatnonzero(self.used)

    @property
    def stretches(self) -> Indices | None:
        return None if self.design.stretches is None else self.rows.searchsorted(self.design.stretches)

    @cached_property
    def squares(self) -> list[Regression]:
        """Each trait's own regression."""
        used, design, single = pl.Series(self.used), self.design, len(self) >= SINGLE_PRECISION_FROM

        def take(column: Floats) -> Floats:
            return pl.Series(column).filter(used).cast(pl.Float32 if single else pl.Float64).to_numpy()

        ld = take(design.single_ld_score if single else design.ld_score)
        floored = np.maximum(ld, 1)
        v = floored if design.weight_score is None else np.maximum(take(design.weight_score), 1)
        m, columns = float(design.settings.m), [(take(trait.z), take(trait.n)) for trait in self.traits]
        stretches = self.stretches if len(columns) == 1 else None
        categories = Columns(design.columns, self.rows, design.categories.m) if design.categories else None
        if categories and self.ldsc:  # It takes its weights from the sum of all the columns, however they overlap.
            ld, m = take(pl.DataFrame(design.columns).sum_horizontal().to_numpy()), float(categories.m.sum())
            floored = np.maximum(ld, 1)
        z, n = columns[0]
        first = Regression(z, z, n, ld, floored, v, m, self.edges, (), not self.ldsc, stretches, categories)
        return [replace(first, z1=z, z2=z, n=n) for z, n in columns]

    def products(self, lines: Sequence[Guess]) -> Regression:
        """The regression of z1 z2, given each trait's own line."""
        first, second = self.squares
        n, traits = first.n * second.n, tuple(zip(self.squares, lines, strict=True))
        return replace(first, z2=second.z1, n=np.sqrt(n, out=n), traits=traits, stretches=self.stretches)
