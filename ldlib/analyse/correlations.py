"""The heritabilities of many traits, and the genetic correlations of their pairs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ldlib.align.to_scores import AlignedTrait, Origin
from ldlib.analyse.correlation import Correlation, Intercepts, Pair, fit_pair
from ldlib.analyse.design import Design
from ldlib.analyse.heritability import Heritability, check_intercept, fit_heritability
from ldlib.analyse.structure import Structure
from ldlib.analyse.traits import expected_intercepts, place, with_prevalence
from ldlib.errors import InputError, expect, suggest
from ldlib.executor import Executor
from ldlib.results import Floats, Result, as_table
from ldlib.tables import LDScores, Region, Sumstats

if TYPE_CHECKING:
    import pandas as pd

FEWEST_EXAMINED, EXAMINED_VARIANTS = 4, 3_000_000  # evidence is kept for this many pairs, or variants in all pairs


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Correlations(Result):
    """Many pairs, by their names, and each trait on all its own variants.

    >>> panel = ldlib.read_panel("eur378_chr22")
    >>> gwas = ldlib.example_traits(panel, scores := ldlib.compute_ld_scores(panel))
    >>> ldlib.genetic_correlations(gwas, scores).pairs["Simulated B", "Simulated C"].intercept > 0.3  # shared people
    True
    """

    shown_by = "correlation:REGRESSION"

    pairs: Mapping[Pair, Correlation]
    heritabilities: Mapping[str, Heritability]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each pair. `q` is its false discovery rate among the pairs that have a p-value."""
        trait = next(iter(self.heritabilities.values()))
        columns = Correlation(first=trait, second=trait, settings=trait.settings).row()
        table = as_table([pair.row() for pair in self.pairs.values()] or {name: [] for name in columns})
        table.insert(list(table).index("p") + 1, "q", [pair.q for pair in self.pairs.values()])
        return table

    @property
    def heritability_table(self) -> pd.DataFrame:
        return as_table([trait.row() for trait in self.heritabilities.values()])

    @property
    def points_table(self) -> pd.DataFrame:
        """The binned regression of each trait, and of the clearest pairs."""
        points = {(name, name): trait.points for name, trait in self.heritabilities.items()}
        points |= {names: pair.points for names, pair in self.pairs.items()}
        return as_table([{"first": a, "second": b, **row} for (a, b), each in points.items() for row in _rows(each)])

    @property
    def qq_table(self) -> pd.DataFrame:
        return as_table([{"trait": name, **row} for name, it in self.heritabilities.items() for row in _rows(it.qq)])

    @property
    def large_loci(self) -> pd.DataFrame:
        """What each large locus adds to a trait's heritability (where both names are its own) or to a covariance."""
        fits = [fit for fit in (*self.heritabilities.values(), *self.pairs.values()) if fit.loci]
        rows = [(fit.names, row) for fit in fits for row in fit.large_loci.to_dict("records")]
        columns = ["first", "second", *next(iter(self.heritabilities.values())).large_loci]
        return as_table([{"first": names[0], "second": names[-1], **row} for names, row in rows]).reindex(
            columns=columns
        )

    @cached_property
    def structure(self) -> Structure:
        """S, V and I of the traits that could be used."""
        self.require_estimates()
        return Structure.of([trait for trait in self.heritabilities.values() if not trait.bad_input], self.pairs)

    def require_estimates(self) -> None:
        """Raise the first fault if no pair, or the only trait, could be fitted."""
        faults = [each.bad_input for each in (self.pairs or self.heritabilities).values()]
        if all(faults):
            raise InputError(faults[0])

    def __repr__(self) -> str:
        return f"Correlations(traits={len(self.heritabilities)}, pairs={len(self.pairs)})"


def genetic_correlations(
    traits: Mapping[str, Sumstats | AlignedTrait],
    scores: LDScores,
    *,
    method: str = "default",
    compare: bool = False,
    against: str | None = None,
    blocks: int | None = None,
    intercepts: Mapping[str, float] | float | None = None,
    cross_intercepts: Mapping[Pair, float] | float | None = None,
    prevalences: Mapping[str, float] | None = None,
    overlaps: Sequence[Mapping[str, Any]] = (),
    weights: LDScores | None = None,
    chi2_max: float | None = None,
    exclude: Sequence[str | Region] = (),
    keep_mhc: bool = False,
    executor: Executor | None = None,
) -> Correlations:
    """Every pair of traits, or the trait named in `against` with each other, as `genetic_correlation` gives them.

    compare: also estimate what ldsc prints, for each trait (`two_step`) and the clearest pairs (`ldsc`).
    intercepts, cross_intercepts: fix them by name, or all at one number.
    overlaps: known ones to check, such as {"traits": ["A", "B"], "shared": 5000, "correlation": 0.3}.
    A trait or pair that cannot be estimated is NaN with a reason. `read_traits` gives traits in little memory.

    >>> panel = ldlib.read_panel("eur378_chr22")
    >>> gwas = ldlib.example_traits(panel, scores := ldlib.compute_ld_scores(panel))
    >>> ldlib.genetic_correlations(gwas, scores, against="Simulated A")
    Correlations(traits=3, pairs=2)
    """
    expect("traits", traits, Mapping, "Give names and their GWAS, as ldlib.read_traits returns them.")
    design = Design(scores, blocks, weights, chi2_max, exclude, keep_mhc, method)
    wanted = [(against, name) for name in traits if name != against] if against else list(combinations(traits, 2))
    own = intercepts if isinstance(intercepts, Mapping) else dict.fromkeys(traits, intercepts)
    cross = cross_intercepts if isinstance(cross_intercepts, Mapping) else dict.fromkeys(wanted, cross_intercepts)
    prevalences = prevalences or {}
    if not traits:
        raise InputError("No trait was given. Give at least one.")
    for name in [*own, *prevalences, *(name for pair in [*wanted, *cross] for name in pair)]:
        if name not in traits:
            raise InputError(f"'{name}' is not one of the traits. {suggest(name, traits)}")
    for name, gwas in traits.items():
        expect(name, gwas, Sumstats | AlignedTrait, "Read it first, with ldlib.read_traits or ldlib.read_sumstats.")
        check_intercept(own.get(name))
    placed, singles = _each_alone(traits, scores, design, own, prevalences, compare)
    usable = {name: placed[name] for name, trait in singles.items() if not trait.bad_input}
    expected = expected_intercepts(overlaps, placed)

    def fit(pairs: Iterable[Pair], closely: bool, where: Executor) -> dict[Pair, Correlation | str]:
        tasks = [((a, b), (own.get(a), own.get(b), cross.get((a, b), cross.get((b, a))))) for a, b in pairs]
        fits = where.map(_task, tasks, shared=(usable, design, closely, compare), label="Pairs")
        return {names: fit for (names, _), fit in zip(tasks, fits, strict=True)}

    room = max(FEWEST_EXAMINED, EXAMINED_VARIANTS // max(1, *(trait.variants for trait in singles.values())))
    few = len(wanted) <= room
    fits = fit([pair for pair in wanted if usable.keys() >= set(pair)], few, executor or Executor())
    if not few:
        fitted = sorted((pair for pair in fits.values() if isinstance(pair, Correlation)), key=lambda pair: pair.rank)
        fits |= fit([pair.names for pair in fitted[:room]], True, Executor())
    pairs = [_or_failed(fits.get((a, b)), singles[a], singles[b]) for a, b in wanted]
    return Correlations(
        heritabilities=singles,
        pairs={
            pair.names: replace(pair, q=float(q), expected_intercept=expected.get(frozenset(pair.names)))
            for pair, q in zip(pairs, q_values([pair.p for pair in pairs]), strict=True)
        },
    )


def _each_alone(
    traits: Mapping[str, Sumstats | AlignedTrait],
    scores: LDScores,
    design: Design,
    intercepts: Mapping[str, float | None],
    prevalences: Mapping[str, float],
    compare: bool,
) -> tuple[dict[str, AlignedTrait], dict[str, Heritability]]:
    """The traits that could be placed, and every trait's heritability or its fault."""
    placed: dict[str, AlignedTrait] = {}
    singles = {
        name: Heritability(name=name, origin=getattr(gwas, "origin", Origin(gwas.source)), settings=design.settings)
        for name, gwas in traits.items()
    }

    def attempt(name: str, fitting: bool) -> None:
        try:
            if fitting:
                singles[name] = fit_heritability(name, placed[name], design, intercepts.get(name), compare=compare)
            else:
                placed[name] = with_prevalence(place(traits[name], scores), prevalences.get(name))
        except InputError as error:
            singles[name] = replace(singles[name], bad_input=str(error))

    Executor().map(attempt, traits, shared=False)
    design.share_stretches(placed.values())
    Executor().map(attempt, placed, shared=True)
    return {name: placed[name] for name in traits if name in placed}, singles


def q_values(p_values: ArrayLike) -> Floats:
    """Benjamini and Hochberg's adjusted p-values. A missing p-value is not counted as a test."""
    q = np.array(p_values, dtype=float)
    largest_first = np.argsort(q)[: np.count_nonzero(~np.isnan(q))][::-1]
    tests = len(largest_first)
    q[largest_first] = np.minimum.accumulate(q[largest_first] * tests / np.arange(tests, 0, -1))
    return q


def _task(
    task: tuple[Pair, Intercepts], shared: tuple[Mapping[str, AlignedTrait], Design, bool, bool]
) -> Correlation | str:
    """A pair, or why its files could not be used."""
    (names, fixed), (traits, design, closely, compare) = task, shared
    try:
        return fit_pair(names, [traits[name] for name in names], design, fixed, int(closely), compare and closely)
    except InputError as error:
        return str(error)


def _or_failed(fit: Correlation | str | None, *traits: Heritability) -> Correlation:
    if isinstance(fit, Correlation):
        return fit
    why = fit or traits[0].bad_input or traits[1].bad_input
    first, second = (Heritability(name=it.name, origin=it.origin, settings=it.settings, bad_input=why) for it in traits)
    return Correlation(first=first, second=second, settings=first.settings, bad_input=why)


def _rows(columns: Mapping[str, Floats]) -> list[dict[str, float]]:
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
