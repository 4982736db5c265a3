"""Heritability and genetic covariance, split among categories of variants."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import nan
from typing import TYPE_CHECKING, Any

import numpy as np

from ldlib.align.to_scores import AlignedTrait
from ldlib.analyse.correlation import Correlation, genetic_correlation
from ldlib.analyse.heritability import Heritability, heritability
from ldlib.categories import Categories
from ldlib.errors import InputError, expect
from ldlib.estimate.categories import Coefficients
from ldlib.estimate.jackknife import Estimate, correlation
from ldlib.results import Result, as_table
from ldlib.tables import LDScores, Region, Sumstats

if TYPE_CHECKING:
    import pandas as pd

UNKNOWN = Estimate.fixed()
SKEW_COST = 8  # blocks to a degree of freedom, chosen by simulation


@dataclass(frozen=True, eq=False, repr=False)
class Partition(Result):
    """A heritability or a genetic covariance by category. Shares are of its polygenic part, without large loci.

    >>> scores = ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22"), annotations="genes")
    >>> ldlib.partitioned_heritability(ldlib.read_sumstats("height"), scores).enrichment(1).value > 1  # genes
    True
    """

    shown_by = "partitioned:PARTITION"

    total: Heritability | Correlation
    categories: Categories

    @property
    def coefficients(self) -> Coefficients:
        return _coefficients(self.total)

    def variant_share(self, category: int) -> float:
        """NaN for a continuous annotation, whose squares do not add up to its sum, and if the overlap is unknown."""
        if (overlap := self.categories.overlap) is None or overlap[category, category] != overlap[category, -1]:
            return nan
        return float(overlap[category, -1] / overlap[-1, -1])

    def within(self, category: int, fit: Heritability | Correlation | None = None) -> Estimate:
        """The sum over the category's variants: (O tau)_c, for the overlap matrix O."""
        if self.categories.overlap is None or not self.variant_share(category) > 0:
            return UNKNOWN
        return _coefficients(fit or self.total).combined(self.categories.overlap[category, :-1])

    def share(self, category: int) -> Estimate:
        part, whole = self.within(category), self.coefficients.combined(self.categories.m)
        return Estimate(part.value / whole.value, part.leave_one_out / whole.leave_one_out) if part.blocks else UNKNOWN

    def enrichment(self, category: int) -> Estimate:
        return self.share(category).times(1 / (self.variant_share(category) or nan))

    def p(self, category: int) -> float:
        """Two-sided, for the difference per variant between the inside of the category and the outside."""
        from scipy.special import stdtr

        if (overlap := self.categories.overlap) is None or not 0 < self.variant_share(category) < 1:
            return nan
        inside, outside = overlap[category], overlap[-1] - overlap[category]
        difference = self.coefficients.combined(inside[:-1] / inside[-1] - outside[:-1] / outside[-1])
        freedom: float = difference.blocks - 1
        if self.total.settings.method == "ldsc":
            freedom = difference.blocks
        elif difference.value < 0:  # Chi-squares are skewed, so a low estimate from few blocks has too small an error.
            freedom = float(np.clip(self.coefficients.spread[category] / SKEW_COST, 1, freedom))
        return float(2 * stdtr(freedom, -abs(difference.z())))

    def row(self, category: int) -> dict[str, Any]:
        def pair(name: str, estimate: Estimate) -> dict[str, float]:
            return {name: estimate.value, f"{name}_se": estimate.se}

        row = {"category": self.categories.names[category], "variant_share": self.variant_share(category)}
        row |= pair("share", self.share(category)) | pair("enrichment", self.enrichment(category))
        row |= {"p": self.p(category)} | pair("coefficient", self.coefficients.of(category))
        if isinstance(self.total, Heritability):
            return row | pair("h2", self.within(category))
        parts = [self.within(category, fit) for fit in (self.total, self.total.first, self.total.second)]
        return row | pair("covariance", parts[0]) | pair("rg", correlation(*parts))

    @property
    def table(self) -> pd.DataFrame:
        return as_table([self.row(category) for category in range(len(self.categories.names))])

    def __repr__(self) -> str:
        return f"Partition({self.total!r}, categories={len(self.categories.names)})"


def _coefficients(fit: Heritability | Correlation) -> Coefficients:
    assert fit.regressed.coefficients
    return fit.regressed.coefficients


def categories_in(scores: LDScores) -> Categories:
    """Without their annotations, which are too large for a result to keep."""
    expect("scores", scores, LDScores, "Use read_ld_scores or compute_ld_scores.")
    if scores.categories is None:
        raise InputError(f"{scores.source} has no categories. Use baseline_ld, or compute scores with `annotations`.")
    return replace(scores.categories, annotations=None)


def partitioned_heritability(
    gwas: Sumstats | AlignedTrait,
    scores: LDScores,
    weights: LDScores | None = None,
    blocks: int | None = None,
    *,
    name: str = "",
    method: str = "default",
    intercept: float | None = None,
    chi2_max: float | None = None,
    exclude: Sequence[str | Region] = (),
    keep_mhc: bool = False,
) -> Partition:
    """Fit E(z_j^2) = intercept + N_j sum_c tau_c l_jc, and find each category's share of h^2 and its enrichment.

    The options are those of `heritability`, whose result on these scores is `.total`. `name` is the trait's.

    >>> scores = ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22"), annotations="genes")
    >>> ldlib.partitioned_heritability(ldlib.read_sumstats("height"), scores).table.category.tolist()
    ['base', 'genes', 'promoters', 'near_genes']
    """
    options: dict[str, Any] = {"weights": weights, "blocks": blocks, "exclude": exclude, "keep_mhc": keep_mhc}
    categories = categories_in(scores)
    total = heritability(gwas, scores, method=method, intercept=intercept, chi2_max=chi2_max, **options)
    return Partition(replace(total, name=name or total.name), categories)


def partitioned_covariance(
    first: Sumstats | AlignedTrait,
    second: Sumstats | AlignedTrait,
    scores: LDScores,
    weights: LDScores | None = None,
    blocks: int | None = None,
    *,
    method: str = "default",
    exclude: Sequence[str | Region] = (),
    keep_mhc: bool = False,
) -> Partition:
    """The same for z_1j z_2j: each category's genetic covariance and correlation. `.total` is their `Correlation`.

    >>> scores = ldlib.compute_ld_scores(panel := ldlib.read_panel("eur378_chr22"), annotations="genes")
    >>> a, b, c = ldlib.example_traits(panel, scores).values()
    >>> bool(ldlib.partitioned_covariance(a, b, scores).table.rg[1] > 0)  # within genes
    True
    """
    options: dict[str, Any] = {"weights": weights, "blocks": blocks, "exclude": exclude, "keep_mhc": keep_mhc}
    categories = categories_in(scores)
    return Partition(genetic_correlation(first, second, scores, method=method, **options), categories)
