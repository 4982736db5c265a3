"""Heritability by LD score regression."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, inf, isnan, nan
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ldlib.align.to_scores import AlignedTrait
from ldlib.analyse.design import FEWEST_VARIANTS, Design, Options, Sample, Study
from ldlib.errors import InputError
from ldlib.estimate.jackknife import Estimate
from ldlib.estimate.liability import Scale
from ldlib.estimate.regression import Line
from ldlib.results import Displayed, as_table
from ldlib.tables import LDScores, Step, Sumstats

if TYPE_CHECKING:
    import pandas as pd

NO_LINE = Line(Estimate.fixed(), Estimate.fixed())
NO_SPREAD = "The LD scores or the z-scores hardly vary among these variants, so no line can be fitted."


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Fitted(Displayed):
    """What a heritability and a correlation have in common."""

    line: Line = NO_LINE
    variants: int = 0
    steps: tuple[Step, ...] = ()
    sample: Sample | None = None
    bad_input: str = ""  # why the files could not be used; never a lack of signal

    @property
    def intercept(self) -> float:
        return self.line.intercept.value

    @property
    def intercept_se(self) -> float:
        """NaN where the intercept was fixed."""
        return self.line.intercept.se

    @property
    def blocks(self) -> int:
        return self.line.slope.blocks

    @cached_property
    def genome_covered(self) -> float:
        """The share of the stretches of 200 LD scores in which any variant was used."""
        if self.sample is None:
            return nan
        return np.count_nonzero(np.bincount(self.sample.rows() // 200)) / ceil(len(self.sample.scores) / 200)

    def row(self) -> dict[str, Any]:
        raise NotImplementedError

    @cached_property
    def table(self) -> pd.DataFrame:
        return as_table([self.row()])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.row().items())})"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Heritability(Fitted):
    """The heritability of the M common variants of the LD scores, on the observed scale that `scale` describes."""

    name: str
    mean_chi2: float = nan
    free: Heritability | None = None  # the fit with a free intercept, where this one's was fixed

    @property
    def h2(self) -> float:
        return self.line.slope.value

    @property
    def h2_se(self) -> float:
        return self.line.slope.se

    @property
    def scale(self) -> Scale:
        return self.sample.studies[0].scale if self.sample else Scale()

    def liability(self, prevalence: float | None = None) -> Estimate:
        """On the liability scale, at the trait's own prevalence or another. NaN unless the trait is binary."""
        return self.line.slope.times(self.scale.to_liability(prevalence))

    @property
    def ratio(self) -> Estimate:
        """(intercept - 1) / (mean chi-square - 1): the share of the inflation that is not polygenic."""
        excess = Estimate(self.intercept - 1, self.line.intercept.leave_one_out - 1)
        return excess.times(1 / (self.mean_chi2 - 1) if self.mean_chi2 > 1 else nan)

    @cached_property
    def lambda_gc(self) -> float:
        if self.sample is None:
            return nan
        return float(np.median(self.sample.studies[0].trait.z[self.sample.rows()] ** 2)) / 0.4549

    @property
    def extrapolated(self) -> bool:
        """Whether h2 assumes that a tenth or more of the genome, which the GWAS lacks, is like the rest."""
        return self.genome_covered <= 0.9

    @property
    def reason(self) -> str:
        """Why there is no estimate, or nothing."""
        return self.bad_input or (NO_SPREAD if isnan(self.h2_se) else "")

    def row(self) -> dict[str, Any]:
        (low, high), liability, free = self.line.slope.interval(), self.liability(), self.free
        row = {"trait": self.name, "h2": self.h2, "h2_se": self.h2_se, "h2_low": low, "h2_high": high}
        row |= {"h2_z": self.line.slope.z(), "scale": self.scale.name, "sample_size": self.scale.sample_size}
        row |= {"h2_liability": liability.value, "h2_liability_se": liability.se}
        row |= {"prevalence": self.scale.prevalence or nan, "lower_bound": self.scale.lower_bound}
        row |= {"intercept": self.intercept, "intercept_se": self.intercept_se}
        if free:
            row |= {"free_h2": free.h2, "free_h2_se": free.h2_se}
            row |= {"free_intercept": free.intercept, "free_intercept_se": free.intercept_se}
        row |= {"ratio": self.ratio.value, "mean_chi2": self.mean_chi2, "lambda_gc": self.lambda_gc}
        row |= {"genome_covered": self.genome_covered, "extrapolated": self.extrapolated}
        return row | {"variants": self.variants, "blocks": self.blocks, "reason": self.reason}


def heritability(
    gwas: Sumstats | AlignedTrait,
    scores: LDScores,
    *,
    two_step: float | None = None,
    intercept: float | None = None,
    blocks: int | None = None,
    prevalence: float | None = None,
    **options: Unpack[Options],
) -> Heritability:
    """Fit E(z_j^2) = intercept + N_j h^2 l_j / M, with standard errors from a block jackknife.

    two_step: take the intercept from the variants whose z^2 is under this. 30 gives what `ldsc.py --h2` prints.
    intercept: fix it at this value. The result's `free` then holds the usual fit.
    blocks: by default 200 on a whole genome, and fewer on less, so that each is longer than the LD.
    prevalence: of a binary trait, for the liability scale. The GWAS must have an effective N or a case fraction.
    options: weights, chi2_max, exclude and keep_mhc; see `Options`.
    """
    sample = Sample(scores, Design(scores, blocks, **options), (Study(gwas, prevalence, scores),))
    return fit_heritability(gwas.source, sample, two_step=two_step, intercept=intercept)


def fit_heritability(
    name: str, sample: Sample, *, two_step: float | None = None, intercept: float | None = None
) -> Heritability:
    check_intercept(intercept)
    if two_step is not None and intercept is not None:
        raise InputError("two_step estimates the intercept, so it cannot be used with a fixed one. Leave one out.")
    design, study = sample.design, sample.studies[0]
    used, steps = design.select(*sample.studies)
    if two_step is None:
        squares = study.squares(design.lay_out(used))
        line = squares.fit(None)
    else:
        is_weak = study.trait.z**2 < two_step
        weak = np.flatnonzero(is_weak[used])
        if two_step <= 1 or len(weak) < FEWEST_VARIANTS:
            raise InputError(f"two_step={two_step} leaves too little of {name}. It is a chi-square, usually 30.")
        edges = np.array([0, *weak[design.edges(len(weak))[1:-1]], np.count_nonzero(used)])
        squares = study.squares(design.lay_out(used, edges))
        fewer, mean_n = design.lay_out(used & is_weak), float(study.n[used].mean(dtype=float))
        line = squares.fit_two_step(study.squares(fewer), fewer.gather(study.n), mean_n)
    result = Heritability(
        name=name, line=line, mean_chi2=squares.mean_chi2, variants=squares.blocks.count, steps=steps, sample=sample
    )
    return result if intercept is None else replace(result, line=squares.fit(intercept), free=result)


def check_intercept(intercept: float | None) -> None:
    if intercept is not None and not 0 < intercept < inf:
        raise InputError(f"A trait's intercept cannot be fixed at {intercept:g}. Without confounding it is 1.")
