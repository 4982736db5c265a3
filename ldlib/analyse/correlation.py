"""Genetic correlation by cross-trait LD score regression, for one pair of traits or many."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import isnan
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ldlib.align.to_scores import AlignedTrait
from ldlib.analyse.design import Design, Options, Sample, Study
from ldlib.analyse.heritability import NO_SPREAD, Fitted, Heritability, check_intercept, fit_heritability
from ldlib.errors import InputError, suggest
from ldlib.estimate.jackknife import Estimate, correlation
from ldlib.estimate.regression import Line, Products
from ldlib.executor import Executor
from ldlib.results import Displayed, Floats, as_table
from ldlib.tables import LDScores, Sumstats

if TYPE_CHECKING:
    import pandas as pd

Pair = tuple[str, str]
Intercepts = tuple[float | None, float | None, float | None]  # of the first trait, the second, and across them
FREE: Intercepts = (None, None, None)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Correlation(Fitted):
    """Two traits on the variants that they share. `line` and `intercept` belong to the regression of z1 z2."""

    first: Heritability
    second: Heritability
    free: Correlation | None = None  # the fit with free intercepts, where any of this one's was fixed
    identical: bool = False  # the same z-scores twice, up to sign

    @property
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
            if trait.h2 <= 0:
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
        return row | {"variants": self.variants, "blocks": self.blocks, "reason": self.reason}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Correlations(Displayed):
    """Many pairs, by their names, and each trait on all its own variants."""

    pairs: Mapping[Pair, Correlation]
    samples: Mapping[str, Sample | str]  # each trait's data, or why they could not be used
    fixed_intercepts: Mapping[str, float]

    @cached_property
    def heritabilities(self) -> dict[str, Heritability]:
        fits = Executor().map(lambda entry, _: self._alone(*entry), self.samples.items())
        return dict(zip(self.samples, fits, strict=True))

    def _alone(self, name: str, sample: Sample | str) -> Heritability:
        if isinstance(sample, str):
            return Heritability(name=name, bad_input=sample)
        try:
            return fit_heritability(name, sample, intercept=self.fixed_intercepts.get(name))
        except InputError as error:
            return Heritability(name=name, bad_input=str(error))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each pair. `q` is its false discovery rate among the pairs that have a p-value."""
        nothing = Correlation(first=Heritability(name=""), second=Heritability(name=""))
        table = as_table([pair.row() for pair in self.pairs.values()] or {name: [] for name in nothing.row()})
        table.insert(list(table).index("p") + 1, "q", q_values(table["p"]))
        return table

    @cached_property
    def heritability_table(self) -> pd.DataFrame:
        return as_table([trait.row() for trait in self.heritabilities.values()])


def genetic_correlation(
    first: Sumstats | AlignedTrait,
    second: Sumstats | AlignedTrait,
    scores: LDScores,
    *,
    blocks: int | None = None,
    intercepts: tuple[float | None, float | None] = (None, None),
    cross_intercept: float | None = None,
    prevalences: tuple[float | None, float | None] = (None, None),
    **options: Unpack[Options],
) -> Correlation:
    """Fit E(z_1j z_2j) = intercept + sqrt(N_1j N_2j) rho_g l_j / M, and divide rho_g by sqrt(h_1^2 h_2^2).

    intercepts, cross_intercept: fix each trait's own, or the one that shared people give; `free` has the usual fit.
    The other options are those of `heritability`.
    """
    design = Design(scores, blocks, **options)
    studies = tuple(
        Executor().map(lambda trait, _: Study(*trait, scores), zip((first, second), prevalences, strict=True))
    )
    fit = _fit_pair((first.source, second.source), studies, design, (*intercepts, cross_intercept))
    return _with_sample(fit, Sample(scores, design, studies))


def genetic_correlations(
    traits: Mapping[str, Sumstats | AlignedTrait],
    scores: LDScores,
    *,
    against: str | None = None,
    blocks: int | None = None,
    intercepts: Mapping[str, float] | None = None,
    cross_intercepts: Mapping[Pair, float] | None = None,
    prevalences: Mapping[str, float] | None = None,
    executor: Executor | None = None,
    **options: Unpack[Options],
) -> Correlations:
    """Every pair of traits, or the trait named in `against` with each other, as `genetic_correlation` gives them.

    A pair that cannot be estimated is NaN with a reason. To save memory, pass traits through `place` as they are read.
    """
    intercepts, cross, prevalences = intercepts or {}, cross_intercepts or {}, prevalences or {}
    _check_names(
        [*intercepts, *prevalences, *(name for pair in cross for name in pair), *filter(None, [against])], traits
    )
    for value in intercepts.values():
        check_intercept(value)
    design = Design(scores, blocks, **options)
    faults: dict[str, str] = {}

    def prepare(name: str, _: None) -> Study | None:
        try:
            return Study(traits[name], prevalences.get(name), scores)
        except InputError as error:
            faults[name] = str(error)
            return None

    studies = {name: study for name, study in zip(traits, Executor().map(prepare, traits), strict=True) if study}
    wanted = [(against, name) for name in traits if name != against] if against else list(combinations(traits, 2))
    pairs = {(a, b): _failed((a, b), faults.get(a) or faults.get(b, "")) for a, b in wanted}
    tasks = [
        ((a, b), (intercepts.get(a), intercepts.get(b), cross.get((a, b), cross.get((b, a)))))
        for a, b in wanted
        if a in studies and b in studies
    ]
    for fit in (executor or Executor()).map(_task, tasks, shared=(studies, design), label="Pairs"):
        a, b = fit.first.name, fit.second.name
        pairs[a, b] = fit if fit.bad_input else _with_sample(fit, Sample(scores, design, (studies[a], studies[b])))
    samples = {name: faults.get(name) or Sample(scores, design, (studies[name],)) for name in traits}
    return Correlations(pairs=pairs, samples=samples, fixed_intercepts=dict(intercepts))


def q_values(p_values: ArrayLike) -> Floats:
    """Benjamini and Hochberg's adjusted p-values. A missing p-value is not counted as a test."""
    q = np.array(p_values, dtype=float)
    largest_first = np.argsort(q)[: np.count_nonzero(~np.isnan(q))][::-1]
    tests = len(largest_first)
    q[largest_first] = np.minimum.accumulate(q[largest_first] * tests / np.arange(tests, 0, -1))
    return q


def _task(task: tuple[Pair, Intercepts], shared: tuple[Mapping[str, Study], Design]) -> Correlation:
    ((a, b), fixed), (studies, design) = task, shared
    try:
        return _fit_pair((a, b), (studies[a], studies[b]), design, fixed)
    except InputError as error:
        return _failed((a, b), str(error))


def _fit_pair(names: Pair, studies: tuple[Study, ...], design: Design, fixed: Intercepts) -> Correlation:
    """The numbers alone, which are small enough to send between machines."""
    check_intercept(fixed[0])
    check_intercept(fixed[1])
    used, steps = design.select(*studies)
    blocks = design.lay_out(used)
    z, n = [blocks.gather(study.trait.z) for study in studies], [blocks.gather(study.n) for study in studies]
    products = Products(blocks, z, n)
    one, two, sign = products.first, products.second, products.sign_if_identical()

    def fit(intercepts: Intercepts, free: Correlation | None) -> Correlation:
        lines = one.fit(intercepts[0]), two.fit(intercepts[1])
        if sign and intercepts == FREE:
            line = Line(lines[0].slope.times(sign), lines[0].intercept.times(sign))
        else:
            line = products.fit(*lines, intercepts[2])
        first, second = (
            Heritability(name=name, line=own, mean_chi2=squares.mean_chi2, variants=blocks.count, steps=steps)
            for name, own, squares in zip(names, lines, (one, two), strict=True)
        )
        return Correlation(
            line=line, first=first, second=second, variants=blocks.count, steps=steps, free=free, identical=bool(sign)
        )

    return fit(FREE, None) if fixed == FREE else fit(fixed, fit(FREE, None))


def _with_sample(fit: Correlation, sample: Sample) -> Correlation:
    free = fit.free and _with_sample(fit.free, sample)
    first = replace(fit.first, sample=sample, free=free.first if free else None)
    turned = replace(sample, studies=sample.studies[::-1])
    second = replace(fit.second, sample=turned, free=free.second if free else None)
    return replace(fit, first=first, second=second, sample=sample, free=free)


def _failed(names: Pair, why: str) -> Correlation:
    first, second = (Heritability(name=name, bad_input=why) for name in names)
    return Correlation(first=first, second=second, bad_input=why)


def _check_names(names: list[str], traits: Collection[str]) -> None:
    if not traits:
        raise InputError("No trait was given. Give at least one.")
    for name in names:
        if name not in traits:
            raise InputError(f"'{name}' is not one of the traits. {suggest(name, traits)}")
