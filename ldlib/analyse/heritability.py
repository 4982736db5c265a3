"""Heritability by LD score regression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf, isnan, nan
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ldlib.align.to_scores import AlignedTrait, Origin
from ldlib.analyse import evidence
from ldlib.analyse.design import Design, Sample, Settings
from ldlib.analyse.fitting import NO_LINE, LargeLocus, fit_lines, fit_loci, fit_two_step
from ldlib.analyse.traits import Scale, place, with_prevalence
from ldlib.errors import InputError
from ldlib.estimate.jackknife import Estimate
from ldlib.estimate.regression import Line
from ldlib.results import Result, as_table
from ldlib.tables import LDScores, Region, Step, Sumstats

if TYPE_CHECKING:
    import pandas as pd

LEAST_COVERED = 0.01  # the share of the genome from which heritability may be extrapolated
NO_SPREAD = "The LD scores or the z-scores hardly vary among these variants, so no line can be fitted."


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Fitted(Result):
    """What a heritability and a correlation have in common."""

    shown_by = "correlation:REGRESSION"

    settings: Settings
    regressed: Line = NO_LINE  # of the variants outside the large loci
    loci: tuple[LargeLocus, ...] = ()
    variants: int = 0
    mean_n: float = nan
    steps: tuple[Step, ...] = ()
    points: evidence.Points = field(default_factory=dict)  # the regression in bins of LD score
    influence: evidence.Influence | None = None
    bad_input: str = ""  # why the files could not be used; never a lack of signal

    @property
    def names(self) -> tuple[str, ...]:
        raise NotImplementedError

    @cached_property
    def line(self) -> Line:
        """The regression's line, with what the large loci add to its slope."""
        slope, added = self.regressed.slope, sum(locus.adds for locus in self.loci)
        shifts = np.ravel([locus.shifts for locus in self.loci])
        return replace(self.regressed, slope=Estimate(slope.value + added, slope.leave_one_out + added, shifts))

    @property
    def polygenic(self) -> Self:
        """The same result without the large loci."""
        return replace(self, loci=())

    @property
    def large_loci(self) -> pd.DataFrame:
        """What each large locus adds to the heritability, or to the genetic covariance."""
        columns = {"region": [str(it.region) for it in self.loci], "lead_variant": [it.lead for it in self.loci]}
        errors = [float(np.linalg.norm(it.shifts)) for it in self.loci]
        chi2 = [it.chi2 for it in self.loci]
        return as_table(columns | {"chi2": chi2, "adds": [it.adds for it in self.loci], "adds_se": errors})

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

    def row(self) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def table(self) -> pd.DataFrame:
        return as_table([self.row()])


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Heritability(Fitted):
    """The heritability of the M common variants of the LD scores, on the observed scale that `scale` describes.

    >>> scores = ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22"))
    >>> ldlib.heritability(ldlib.read_sumstats("height"), scores).scale.name
    'observed'
    """

    name: str
    origin: Origin
    scale: Scale = field(default_factory=Scale)
    free: Heritability | None = None  # the fit with a free intercept, where this one's was fixed
    cutoff: float | None = None  # the chi-square under which variants gave the intercept, in a two-step fit
    two_step: Line = NO_LINE  # what `ldsc.py --h2` estimates from the same variants, if that was asked for
    mean_chi2: float = nan
    lambda_gc: float = nan
    extent: evidence.Extent = field(default_factory=evidence.Extent)
    qq: evidence.Points = field(default_factory=dict)
    ancestry: evidence.Ancestry | None = None  # None if it could not be checked

    @property
    def names(self) -> tuple[str]:
        return (self.name,)

    @property
    def estimate(self) -> Estimate:
        return Estimate.fixed() if self.withheld else self.line.slope

    @property
    def h2(self) -> float:
        return self.estimate.value

    @property
    def h2_se(self) -> float:
        return self.estimate.se

    def liability(self, prevalence: float | None = None) -> Estimate:
        """On the liability scale, at the trait's own prevalence or another. NaN unless the trait is binary."""
        return self.estimate.times(self.scale.to_liability(prevalence))

    @property
    def ratio(self) -> Estimate:
        """(intercept - 1) / (mean chi-square - 1): the share of the inflation that is not polygenic."""
        excess = Estimate(self.intercept - 1, self.line.intercept.leave_one_out - 1)
        return excess.times(1 / (self.mean_chi2 - 1) if self.mean_chi2 > 1 else nan)

    @property
    def genome_covered(self) -> float:
        return self.extent.share

    @property
    def part(self) -> Estimate:
        """The heritability of the part of the genome that the variants span."""
        rest = self.regressed.slope.times(1 - self.genome_covered)
        return self.line.slope - replace(rest, shifts=0 * self.line.slope.shifts)

    @property
    def withheld(self) -> str:
        """Why the slope is not given as a heritability, or nothing."""
        slope, most = self.line.slope, 10 if self.scale.case_fraction else 2  # Ascertainment can take it past 1.
        if self.settings.method == "ldsc":
            return ""
        if self.genome_covered < LEAST_COVERED:
            return (
                f"Its variants span {self.genome_covered:.2%} of the genome, which is too little to extrapolate from."
            )
        if slope.z(most) > 2:
            return (
                f"A sample size of {self.mean_n:,.0f} would make it {slope.value:,.1f}, so N is too small. "
                "Check that N counts people, and not studies or missing calls."
            )
        return ""

    @property
    def extrapolated(self) -> bool:
        """Whether h2 assumes that a tenth or more of the genome, which the GWAS lacks, is like the rest."""
        return self.genome_covered <= 0.9

    @property
    def reason(self) -> str:
        """Why there is no estimate, or nothing."""
        return self.bad_input or self.withheld or (NO_SPREAD if isnan(self.h2_se) else "")

    def row(self) -> dict[str, Any]:
        (low, high), liability, free = self.estimate.interval(), self.liability(), self.free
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
        row |= {"variants": self.variants, "blocks": self.blocks, "reason": self.reason}
        row |= {"two_step_h2": self.two_step.slope.value, "two_step_h2_se": self.two_step.slope.se}
        row |= {
            "polygenic_h2": self.polygenic.h2,
            "polygenic_h2_se": self.polygenic.h2_se,
            "large_loci": len(self.loci),
        }
        row |= {"part_h2": self.part.value, "part_h2_se": self.part.se}
        row |= {"h2_over_intercept": self.h2 / self.intercept if 0 < self.intercept < 1 else nan}
        row |= {"h2_without_driving_block": self.influence.without if self.influence else nan}
        return row | {"ancestry_correlation": self.ancestry.correlation if self.ancestry else nan}

    def __repr__(self) -> str:
        return f"Heritability({self.name!r}, h2={self.h2:.4g}, h2_se={self.h2_se:.2g}, intercept={self.intercept:.4g})"


def heritability(
    gwas: Sumstats | AlignedTrait,
    scores: LDScores,
    *,
    method: str = "default",
    two_step: float | None = None,
    intercept: float | None = None,
    blocks: int | None = None,
    prevalence: float | None = None,
    weights: LDScores | None = None,
    chi2_max: float | None = None,
    exclude: Sequence[str | Region] = (),
    keep_mhc: bool = False,
) -> Heritability:
    """Fit E(z_j^2) = intercept + N_j h^2 l_j / M, with standard errors from a block jackknife.

    method: by default the intercept may follow N, and large loci are estimated on their own and added. "ldsc" does
        neither, and gives ldsc's numbers.
    two_step: as ldsc, with the intercept from the variants whose z^2 is under this. `ldsc.py --h2` uses 30.
    intercept: fix it at this value. The result's `free` then holds the usual fit.
    blocks: by default 200 on a whole genome, and fewer on less, so that each is longer than the LD.
    prevalence: of a binary trait, for the liability scale. The GWAS must have an effective N or a case fraction.
    weights: scores summed over the regression's variants only; by default the LD scores themselves.
    chi2_max: leave out variants at which z^2 reaches this.
    exclude, keep_mhc: regions to leave out, in the LD scores' build. Heritability is extended over them.

    >>> scores = ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22"))
    >>> round(ldlib.heritability(ldlib.read_sumstats("height"), scores).h2, 3)  # of chromosome 22
    0.005
    """
    design = Design(scores, blocks, weights, chi2_max, exclude, keep_mhc, method if two_step is None else "ldsc")
    check_intercept(intercept)
    if two_step is not None and scores.categories:
        raise InputError("two_step is for LD scores with one column. For ldsc's numbers, give method='ldsc'.")
    if two_step is not None and intercept is not None:
        raise InputError("two_step estimates the intercept, so it cannot be used with a fixed one. Leave one out.")
    trait = place(gwas, scores)
    return fit_heritability(trait.source, with_prevalence(trait, prevalence), design, intercept, two_step)


def fit_heritability(
    name: str,
    trait: AlignedTrait,
    design: Design,
    intercept: float | None,
    cutoff: float | None = None,
    compare: bool = True,
) -> Heritability:
    """One trait on all its variants, with all its evidence."""
    in_two_steps = (
        fit_two_step(design.select(trait, ldsc=True), 30 if cutoff is None else cutoff) if compare else NO_LINE
    )
    if cutoff is not None and in_two_steps is NO_LINE:
        raise InputError(f"two_step={cutoff} leaves too little of {name}. It is a chi-square, usually 30.")
    sample = design.select(trait)

    def fit(fixed: float | None, free: Heritability | None) -> Heritability:
        line = in_two_steps if cutoff else fit_lines(sample, [fixed])[0][1]
        result = described(name, sample, 0, line, *fit_loci(sample, [line]))
        return examined(replace(result, free=free, cutoff=cutoff, two_step=in_two_steps), sample, 0)

    return fit(intercept, None if intercept is None else fit(None, None))


def described(name: str, sample: Sample, which: int, line: Line, loci: tuple[LargeLocus, ...]) -> Heritability:
    """The result for one of a sample's traits, without the evidence that takes time."""
    trait, squares = sample.traits[which], sample.squares[which]
    size, binary = trait.size, trait.size.binary or trait.prevalence is not None
    return Heritability(
        name=name,
        origin=trait.origin,
        settings=sample.design.settings,
        scale=Scale(size.kind, size.case_fraction, trait.prevalence, binary, size.from_data),
        regressed=line,
        loci=loci,
        variants=len(sample),
        steps=sample.steps,
        mean_chi2=squares.mean_y,
        mean_n=squares.mean_n,
        extent=evidence.extent(sample),
    )


def examined(result: Heritability, sample: Sample, which: int) -> Heritability:
    squares = sample.squares[which]
    qq, lambda_gc = evidence.quantiles(squares.z1)
    return replace(
        result,
        points=evidence.binned(squares, result.regressed),
        qq=qq,
        lambda_gc=lambda_gc,
        influence=evidence.influence(result.line.slope, sample),
        ancestry=evidence.ancestry(sample.traits[which].frequency, sample),
    )


def check_intercept(intercept: float | None) -> None:
    if intercept is not None and not (isinstance(intercept, Real) and 0 < intercept < inf):
        raise InputError(f"A trait's intercept cannot be fixed at {intercept!r}. Without confounding it is 1.")
