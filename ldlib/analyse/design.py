"""Which variants enter an LD score regression, with what weights, and in which jackknife blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np
import polars as pl

from ldlib.align.to_scores import AlignedTrait, shared_rows
from ldlib.errors import InputError, expect
from ldlib.estimate.jackknife import GENOME_BLOCKS, block_edges
from ldlib.estimate.regression import Guess, Regression
from ldlib.read.datasets import credit
from ldlib.results import SINGLE_PRECISION_FROM, Floats, Indices, Mask
from ldlib.tables import MHC, LDScores, Region, Step, is_human

FEWEST_VARIANTS = 20


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The LD scores and the options of a regression, as its result remembers them."""

    scores: str
    about: str
    notes: tuple[str, ...]
    scored: int
    m: float
    chromosomes: tuple[str, ...]
    weights: str
    chi2_max: float | None
    exclude: tuple[Region, ...]
    without_mhc: bool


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
    ) -> None:
        expect("scores", scores, LDScores, "Read them first, as in ldlib.read_ld_scores('eur').")
        expect("weights", weights, LDScores | None, "Read them first, with ldlib.read_ld_scores.")
        expect("keep_mhc", keep_mhc, bool | np.bool_, "Give True or False.")
        for name, value in {"blocks": blocks, "chi2_max": chi2_max}.items():
            expect(name, value, Real | None, "Give a number.")
        if blocks is not None and not (blocks >= 2 and blocks == int(blocks)):
            raise InputError(f"blocks is {blocks}, but a jackknife needs a whole number from 2 up. Leave it unset.")
        scores.check_for_regression()
        self.blocks, self.places = blocks, scores.frame["chrom", "pos"]
        self.ld_score, self.weight_score = scores.frame["ld_score"].to_numpy(), None
        self.single_ld_score = self.ld_score.astype(np.float32)
        self.maf = scores.frame["maf"].to_numpy() if "maf" in scores.frame else None
        regions = tuple(map(Region.parse, [exclude] if isinstance(exclude, str | Region) else exclude))
        self.filters = [(f"in the excluded region {region}", self.outside(region)) for region in regions]
        without_mhc = not keep_mhc and not self.outside(MHC).all() and is_human(scores.frame)
        if without_mhc:
            self.filters.append((f"in the human MHC ({MHC})", self.outside(MHC)))
        if weights is not None:
            rows = weights.id_index.locate(scores.frame["variant"])
            self.weight_score = weights.frame["ld_score"].to_numpy()[rows]
            self.filters.append((f"no regression weight in {weights.source}", rows >= 0))
        # A block must far outlast LD. Among HapMap3 variants that is 1,000; denser scores or longer LD need more.
        self.block_size = max(1000, 40 * float(self.ld_score.mean()) * min(1, len(scores) / scores.m))
        self.settings = Settings(
            scores=scores.source,
            about=credit(scores.source),
            notes=scores.notes,
            scored=len(scores),
            m=scores.m,
            chromosomes=tuple(scores.chromosomes),
            weights="" if weights is None else weights.source,
            chi2_max=chi2_max,
            exclude=regions,
            without_mhc=without_mhc,
        )

    def outside(self, region: Region) -> Mask:
        near = self.places["pos"].is_between(region.start, region.end).arg_true()
        kept = np.ones(len(self.places), bool)
        kept[near.filter(self.places[near].select(region.holds()).to_series())] = False
        return kept

    def regions(self, rows: Indices) -> tuple[Region, ...]:
        """What these rows of the LD scores span, on each chromosome."""
        spans = self.places[rows].group_by("chrom", maintain_order=True).agg(start=pl.min("pos"), end=pl.max("pos"))
        return tuple(Region(*span) for span in spans.iter_rows())

    def edges(self, variants: int) -> Indices:
        return block_edges(variants, int(self.blocks or np.clip(variants // self.block_size, 5, GENOME_BLOCKS)))

    def select(self, *traits: AlignedTrait) -> "Sample":
        """The variants that a regression of one trait or two uses."""
        used, earlier = shared_rows(*traits) if len(traits) == 2 else (traits[0].present, traits[0].steps)
        filters = [("no sample size", trait.sized) for trait in traits if trait.sized is not None] + self.filters
        if (limit := self.settings.chi2_max) is not None:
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
        return Sample(self, traits, used, tuple(steps), self.edges(count))


@dataclass(frozen=True, eq=False)
class Sample:
    """One trait or two at the variants of a regression. No result keeps it."""

    design: Design
    traits: tuple[AlignedTrait, ...]
    used: Mask  # of the LD scores' rows
    steps: tuple[Step, ...]  # what removed the others
    edges: Indices  # of the jackknife blocks, among the variants used

    def __len__(self) -> int:
        return int(self.edges[-1])

    @cached_property
    def rows(self) -> Indices:
        return np.flatnonzero(self.used)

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
        return [Regression(z, z, n, ld, floored, v, m, self.edges) for z, n in columns]

    def products(self, lines: Sequence[Guess]) -> Regression:
        """The regression of z1 z2, given each trait's own line."""
        first, second = self.squares
        n = first.n * second.n
        return replace(first, z2=second.z1, n=np.sqrt(n, out=n), traits=tuple(zip(self.squares, lines, strict=True)))
