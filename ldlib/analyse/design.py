"""Which variants enter an LD score regression, with what weights, and in which jackknife blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from ldlib.align.to_scores import AlignedTrait, place, shared_rows
from ldlib.errors import InputError
from ldlib.estimate.jackknife import GENOME_BLOCKS, block_edges
from ldlib.estimate.liability import Scale
from ldlib.estimate.regression import Blocks, Squares
from ldlib.results import Indices, Mask
from ldlib.tables import MHC, LDScores, Region, Step, Sumstats

FEWEST_VARIANTS = 20


class Options(TypedDict, total=False):
    """What every regression accepts. None of these changes M: heritability is extended over what they leave out."""

    weights: LDScores | None  # scores summed over the regression's variants only; by default the LD scores themselves
    chi2_max: float | None  # leave out variants at which a trait's z^2 reaches this
    exclude: Sequence[str | Region]  # regions to leave out, in the LD scores' build
    keep_mhc: bool


class Study:
    """A trait at the LD scores' variants, with the sample size to regress on and the scale that goes with it."""

    def __init__(self, gwas: Sumstats | AlignedTrait, prevalence: float | None, scores: LDScores) -> None:
        self.trait = gwas if isinstance(gwas, AlignedTrait) else place(gwas, scores)
        if len(self.trait.z) != len(scores):
            raise InputError(f"{gwas.source} was placed on other LD scores than {scores.source}. Place it again.")
        # The only place where N and the case fraction are chosen, so an effective N never meets the sample's fraction.
        if self.trait.n_effective is not None:
            self.n, self.scale = self.trait.n_effective, Scale("effective N", 0.5, prevalence)
        elif self.trait.n is not None:
            P = self.trait.case_fraction
            self.n, self.scale = self.trait.n, Scale("N" if P is None else "total N", P, prevalence)
        else:
            raise InputError(
                f"{gwas.source} has no sample size. Give n, cases and controls, or n_effective, "
                f"as in the trait {{path: {gwas.source}, n: 50000}}."
            )
        if prevalence is not None and not self.scale.to_liability() > 0:
            raise InputError(
                f"{gwas.source} has a prevalence but no share of cases. Give cases and controls, or n_effective."
            )
        unsized = ~(self.n > 0) & self.trait.present
        self.filters = [("no sample size", ~unsized)] if unsized.any() else []

    def squares(self, blocks: Blocks) -> Squares:
        return Squares(blocks, blocks.gather(self.trait.z), blocks.gather(self.n))


class Design:
    """What all regressions on one set of LD scores share."""

    def __init__(
        self,
        scores: LDScores,
        blocks: int | None,
        *,
        weights: LDScores | None = None,
        chi2_max: float | None = None,
        exclude: Sequence[str | Region] = (),
        keep_mhc: bool = False,
    ) -> None:
        if blocks is not None and not (blocks >= 2 and blocks == int(blocks)):
            raise InputError(f"blocks is {blocks}, but a jackknife needs a whole number from 2 up. Leave it unset.")
        self.source, self.m, self.blocks, self.chi2_max = scores.source, scores.m, blocks, chi2_max
        self.filters = _outside(scores, [exclude] if isinstance(exclude, str | Region) else exclude, keep_mhc)
        self.ld_score, self.weight_score = scores.frame["ld_score"].to_numpy(), None
        if weights is not None:
            rows = weights.id_index.locate(scores.frame["variant"])
            self.weight_score = weights.frame["ld_score"].to_numpy()[rows]
            self.filters.append((f"no regression weight in {weights.source}", rows >= 0))
        # A block must far outlast LD. Among HapMap3 variants that is 1,000; denser scores or longer LD need more.
        self.block_size = max(1000, 40 * float(self.ld_score.mean()) * min(1, len(scores) / scores.m))

    def select(self, *studies: Study) -> tuple[Mask, tuple[Step, ...]]:
        """The rows of the LD scores that a regression of one trait or two uses, and what removed the others."""
        traits = [study.trait for study in studies]
        used, earlier = shared_rows(*traits) if len(traits) == 2 else (traits[0].present, traits[0].steps)
        filters = [*(entry for study in studies for entry in study.filters), *self.filters]
        if self.chi2_max is not None:
            weak = np.logical_and.reduce([trait.z**2 < self.chi2_max for trait in traits])
            filters.append((f"chi-square of {self.chi2_max:g} or more", weak))
        steps, count = list(earlier), int(np.count_nonzero(used))
        for reason, passes in filters:
            used = used & passes
            before, count = count, int(np.count_nonzero(used))
            steps.append(Step(reason, before - count, count))
        if count < FEWEST_VARIANTS:
            losses = "; ".join(f"{step.reason}: {step.removed:,}" for step in steps if step.removed)
            raise InputError(
                f"Only {count} variants of {' and '.join(trait.source for trait in traits)} are left to regress on "
                f"{self.source} ({losses or 'none was removed'}). Check that they cover the same part of the genome."
            )
        return used, tuple(steps)

    def edges(self, variants: int) -> Indices:
        return block_edges(variants, int(self.blocks or np.clip(variants // self.block_size, 5, GENOME_BLOCKS)))

    def lay_out(self, used: Mask, edges: Indices | None = None) -> Blocks:
        edges = self.edges(int(np.count_nonzero(used))) if edges is None else edges
        return Blocks(used, edges, self.ld_score, self.m, self.weight_score)


@dataclass(frozen=True)
class Sample:
    """The data behind a result. Results share it, and work out their evidence from it only when asked."""

    scores: LDScores
    design: Design
    studies: tuple[Study, ...]  # the result's own trait first

    def rows(self) -> Indices:
        return np.flatnonzero(self.design.select(*self.studies)[0])


def _outside(scores: LDScores, exclude: Sequence[str | Region], keep_mhc: bool) -> list[tuple[str, Mask]]:
    def outside(region: Region) -> Mask:
        inside = scores.frame["pos"].is_between(region.start, region.end).arg_true()
        kept = np.ones(len(scores), bool)
        kept[inside.filter(scores.frame["chrom", "pos"][inside].select(region.holds()).to_series())] = False
        return kept

    filters = [(f"in the excluded region {region}", outside(region)) for region in map(Region.parse, exclude)]
    if keep_mhc or (kept := outside(MHC)).all():
        return filters
    # A chromosome numbered above PLINK's 26 shows another species. Losing 9 Mb of one that hides is harmless.
    if max(int(chrom) for chrom in scores.chromosomes if chrom.isdecimal()) <= 26:
        filters.append((f"in the human MHC ({MHC})", kept))
    return filters
