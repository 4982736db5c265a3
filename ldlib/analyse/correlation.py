"""Genetic correlation of two traits by cross-trait LD score regression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isnan, nan
from typing import Any, Self

import numpy as np

from ldlib.align.to_scores import AlignedTrait
from ldlib.analyse import evidence
from ldlib.analyse.design import Design, Sample
from ldlib.analyse.fitting import NO_LINE, fit_lines, fit_loci
from ldlib.analyse.heritability import NO_SPREAD, Fitted, Heritability, check_intercept, described, examined
from ldlib.analyse.traits import place, with_prevalence
from ldlib.estimate.jackknife import Estimate, correlation
from ldlib.executor import Executor
from ldlib.tables import LDScores, Region, Sumstats

Pair = tuple[str, str]
Intercepts = tuple[float | None, float | None, float | None]  # of the first trait, the second, and across them
FREE: Intercepts = (None, None, None)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Correlation(Fitted):
    """Two traits on the variants that they share. `line` and `intercept` belong to the regression of z1 z2.

    >>> panel = ldlib.read_panel("eur378_chr22")
    >>> a, b, c = ldlib.example_traits(panel, scores := ldlib.compute_ld_scores(panel)).values()
    >>> ldlib.genetic_correlation(a, b, scores).second.name
    'Simulated B'
    """

    first: Heritability
    second: Heritability
    free: Correlation | None = None  # the fit with free intercepts, where any of this one's was fixed
    identical: bool = False  # the same z-scores twice, up to sign
    ldsc: Estimate = NO_LINE.slope  # what `ldsc.py --rg` estimates, if that was asked for
    q: float = nan  # the false discovery rate, among the pairs of `genetic_correlations`
    expected_intercept: float | None = None  # what a stated overlap predicts

    @property
    def names(self) -> Pair:
        return self.first.name, self.second.name

    @property
    def polygenic(self) -> Self:
        return replace(self, loci=(), first=self.first.polygenic, second=self.second.polygenic)

    @property
    def rank(self) -> float:
        """What sorts pairs from the clearest: the p-value, with those that have none last."""
        return 2.0 if isnan(p := self.p) else p

    @cached_property
    def estimate(self) -> Estimate:
        """r_g, which is the same on the observed and liability scales."""
        return correlation(self.line.slope, self.first.line.slope, self.second.line.slope)

    @property
    def rg(self) -> float:
        return self.estimate.value

    @property
    def rg_se(self) -> float:
        return self.estimate.se

    @property
    def p(self) -> float:
        return self.estimate.p()

    @property
    def covariance(self) -> float:
        """On the traits' observed scales."""
        return self.line.slope.value

    @property
    def covariance_se(self) -> float:
        return self.line.slope.se

    @property
    def reason(self) -> str:
        """Why rg or its standard error is missing, or nothing."""
        if self.bad_input or not isnan(self.rg_se):
            return self.bad_input
        for trait in (self.first, self.second):
            if trait.line.slope.value <= 0:
                return f"Too little signal: the heritability estimate of {trait.name} is not above zero."
        for trait in (self.first, self.second):
            if (trait.line.slope.leave_one_out <= 0).any():
                return f"Too little signal for a standard error: one block holds all the heritability of {trait.name}."
        return NO_SPREAD

    def row(self) -> dict[str, Any]:
        rg, free = self.estimate, self.free
        low, high = rg.interval()
        row: dict[str, Any] = {"first": self.first.name, "second": self.second.name}
        row |= {"rg": rg.value, "rg_se": rg.se, "rg_low": low, "rg_high": high, "p": rg.p()}
        row |= {"covariance": self.covariance, "covariance_se": self.covariance_se}
        row |= {"intercept": self.intercept, "intercept_se": self.intercept_se}
        if free:
            row |= {"free_rg": free.rg, "free_rg_se": free.rg_se}
            row |= {"free_intercept": free.intercept, "free_intercept_se": free.intercept_se}
        for side, trait in (("first", self.first), ("second", self.second)):
            row |= {f"{side}_h2": trait.h2, f"{side}_h2_se": trait.h2_se, f"{side}_scale": trait.scale.name}
        row |= {"variants": self.variants, "blocks": self.blocks, "reason": self.reason}
        polygenic = self.polygenic if self.loci else self
        row |= {"polygenic_rg": polygenic.rg, "polygenic_rg_se": polygenic.rg_se, "large_loci": len(self.loci)}
        return row | {"ldsc_rg": self.ldsc.value, "ldsc_rg_se": self.ldsc.se}

    def __repr__(self) -> str:
        return f"Correlation({self.first.name!r}, {self.second.name!r}, rg={self.rg:.4g}, rg_se={self.rg_se:.2g})"


def genetic_correlation(
    first: Sumstats | AlignedTrait,
    second: Sumstats | AlignedTrait,
    scores: LDScores,
    *,
    method: str = "default",
    blocks: int | None = None,
    intercepts: tuple[float | None, float | None] = (None, None),
    cross_intercept: float | None = None,
    prevalences: tuple[float | None, float | None] = (None, None),
    weights: LDScores | None = None,
    chi2_max: float | None = None,
    exclude: Sequence[str | Region] = (),
    keep_mhc: bool = False,
) -> Correlation:
    """Fit E(z_1j z_2j) = intercept + sqrt(N_1j N_2j) rho_g l_j / M, and divide rho_g by sqrt(h_1^2 h_2^2).

    intercepts, cross_intercept: fix each trait's own, or the one that shared people give; `free` has the usual fit.
    The other options are those of `heritability`.

    >>> panel = ldlib.read_panel("eur378_chr22")
    >>> a, b, c = ldlib.example_traits(panel, scores := ldlib.compute_ld_scores(panel)).values()
    >>> low, high = ldlib.genetic_correlation(a, b, scores).estimate.interval()
    >>> 0 < low < 0.6 < high  # They are simulated with a correlation of 0.6
    True
    """
    design = Design(scores, blocks, weights, chi2_max, exclude, keep_mhc, method)
    for value in intercepts:
        check_intercept(value)
    placed = Executor().map(place, (first, second), shared=scores)
    traits = [with_prevalence(*each) for each in zip(placed, prevalences, strict=True)]
    return fit_pair((first.source, second.source), traits, design, (*intercepts, cross_intercept), detail=2)


def fit_pair(
    names: Pair, traits: Sequence[AlignedTrait], design: Design, fixed: Intercepts, detail: int, compare: bool = False
) -> Correlation:
    """`detail` is 1 to keep the pair's binned points, and 2 to keep each trait's evidence too. Both take time."""
    sample = design.select(*traits)
    fit = _fit(names, sample, fixed, None if fixed == FREE else _fit(names, sample, FREE, None, detail), detail)
    if sample.ldsc:
        return replace(fit, ldsc=fit.estimate)
    if compare and not design.categories:  # ldsc's own correlation from several columns is faulty.
        return replace(fit, ldsc=_fit(names, design.select(*traits, ldsc=True), fixed, None, 0).estimate)
    return fit


def _fit(names: Pair, sample: Sample, fixed: Intercepts, free: Correlation | None, detail: int) -> Correlation:
    (_, one), (_, two), (products, across) = fit_lines(sample, fixed)
    if (sign := _sign_if_identical(sample)) and fixed == FREE:
        across = replace(across, slope=two.slope.times(sign), intercept=two.intercept.times(sign))
    loci, own = fit_loci(sample, [one, two, across]), []
    for which, line in enumerate([one, two]):
        beside = (free.first, free.second)[which] if free else None
        trait = replace(described(names[which], sample, which, line, loci[which]), free=beside)
        own.append(examined(trait, sample, which) if detail > 1 else trait)
    fit = Correlation(
        settings=sample.design.settings,
        regressed=across,
        loci=loci[2],
        first=own[0],
        second=own[1],
        variants=len(sample),
        mean_n=products.mean_n,
        steps=sample.steps,
        free=free,
        identical=bool(sign),
        points=evidence.binned(products, across) if detail else {},
    )
    return replace(fit, influence=evidence.influence(fit.estimate, sample))


def _sign_if_identical(sample: Sample) -> int:
    """1 for the same GWAS twice, -1 if every sign is turned in one, and 0 for any other pair."""
    first, second = sample.squares
    if first.mean_y != second.mean_y or not np.array_equal(first.n, second.n):
        return 0
    return np.array_equal(first.z1, second.z1) - np.array_equal(first.z1, -second.z1)
