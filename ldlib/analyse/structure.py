"""The genetic covariances of many traits with their sampling covariance, as structural models need them."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from math import isnan, nan, sqrt
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ldlib.analyse.correlation import Correlation, Pair
from ldlib.analyse.heritability import Heritability
from ldlib.errors import InputError, suggest
from ldlib.estimate.jackknife import Estimate, correlation
from ldlib.results import Displayed, Floats, as_table

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Structure(Displayed):
    """S, V and I in GenomicSEM's order. A trait with a prevalence is on the liability scale.

    V and N follow `entries`, the lower triangle of S by columns. All entries leave out the same stretches.

    >>> panel = ldlib.read_panel("eur378_chr22")
    >>> gwas = ldlib.example_traits(panel, scores := ldlib.compute_ld_scores(panel))
    >>> structure = ldlib.genetic_correlations(gwas, scores).structure
    >>> structure.V.shape, structure.correlation("Simulated A", "Simulated B", given=["Simulated C"]).p() < 0.05
    ((6, 6), True)
    """

    names: tuple[str, ...]
    entries: Mapping[Pair, Estimate]
    intercepts: Floats  # for each entry
    N: Floats
    m: float

    @classmethod
    def of(cls, traits: Sequence[Heritability], pairs: Mapping[Pair, Correlation]) -> Structure:
        fits: dict[Pair, Heritability | Correlation] = {}
        for a, b in combinations_with_replacement(traits, 2):
            if (fit := a if a is b else pairs.get((a.name, b.name)) or pairs.get((b.name, a.name))) is None:
                raise InputError("S and V need every pair of traits. Leave out `against`.")
            fits[a.name, b.name] = fit
        factors = {it.name: it.scale.to_liability() if it.scale.prevalence else 1.0 for it in traits}
        blocks, shifts = len(traits[0].line.in_stretches), _shifts(list(fits.values()))
        entries = {}
        for (names, fit), moved in zip(fits.items(), shifts, strict=True):
            slope = fit.line.slope.value
            left_out = (
                np.full(blocks, nan) if isnan(slope) else fit.line.in_stretches + slope - fit.regressed.slope.value
            )
            entries[names] = Estimate(slope, left_out, moved).times(sqrt(factors[names[0]] * factors[names[1]]))
        intercepts, n = np.array([(fit.intercept, fit.mean_n) for fit in fits.values()]).T
        return cls(tuple(factors), entries, intercepts, n, traits[0].settings.m)

    @property
    def S(self) -> Floats:  # noqa: N802
        return self._square(np.array([entry.value for entry in self.entries.values()]))

    @property
    def I(self) -> Floats:  # noqa: E743, N802
        return self._square(self.intercepts)

    @property
    def V(self) -> Floats:  # noqa: N802
        deviations = np.array([entry.deviations for entry in self.entries.values()])
        return deviations @ deviations.T

    @property
    def table(self) -> pd.DataFrame:
        """A row for each entry of S and I."""
        rows = [(*names, entry.value, entry.se) for names, entry in self.entries.items()]
        columns = dict(zip(["first", "second", "S", "S_se"], zip(*rows, strict=True), strict=True))
        return as_table(columns | {"I": self.intercepts, "N": self.N})

    @property
    def sampling_table(self) -> pd.DataFrame:
        """V, with its rows and columns named."""
        labels = [" × ".join(names) for names in self.entries]
        return as_table({"entry": labels, **dict(zip(labels, self.V, strict=True))})

    def correlation(self, first: str, second: str, *, given: Sequence[str] = ()) -> Estimate:
        """The genetic correlation of two traits when others are held fixed. Two of these can be subtracted.

        It is NaN where the estimates leave no genetic variance to correlate.
        """
        names = [first, second, *([given] if isinstance(given, str) else given)]
        for name in names:
            if name not in self.names or names.count(name) > 1:
                raise InputError(f"'{name}' must be one of the traits, and named once. {suggest(name, self.names)}")
        entries = [[self.entries.get((a, b)) or self.entries[b, a] for a in names] for b in names]
        S = np.array([[entry.variations for entry in row] for row in entries])
        for _ in names[2:]:  # Take away what the last trait explains of the others.
            S = S[:-1, :-1] - S[:-1, -1, None] * S[-1, :-1] / np.where(S[-1, -1] > 0, S[-1, -1], nan)
        return correlation(*map(entries[0][0].like, (S[0, 1], S[0, 0], S[1, 1])))

    def partial_table(self, given: Sequence[str]) -> pd.DataFrame:
        """The correlation of each pair of the other traits, given these."""
        pairs = list(combinations([name for name in self.names if name not in given], 2))
        if not pairs:
            raise InputError("`given` must leave two traits to correlate.")
        found = {pair: self.correlation(*pair, given=given) for pair in pairs}
        return as_table(
            [{"first": a, "second": b, "rg": it.value, "rg_se": it.se, "p": it.p()} for (a, b), it in found.items()]
        )

    def write_r(self, path: str | os.PathLike[str]) -> None:
        """Write the list that GenomicSEM takes, for R's `dget`. Names keep only what lavaan allows."""

        def matrix(values: Floats, more: str = "") -> str:
            numbers = ", ".join("NA" if isnan(value) else repr(value) for value in values.ravel().tolist())
            return f"matrix(c({numbers}), nrow = {len(values)}{more})"

        words = [re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") for name in self.names]
        if len(set(words)) < len(words) or not all(word[:1].isalpha() for word in words):
            words = [f"trait{k}_{word}".strip("_") for k, word in enumerate(words, 1)]
        quoted = ", ".join(f'"{word}"' for word in words)
        parts = {"V": matrix(self.V), "S": matrix(self.S, f", dimnames = list(NULL, c({quoted}))")}
        parts |= {"I": matrix(self.I), "N": matrix(self.N[None]), "m": str(self.m)}
        body = ",\n".join(f"  {name} = {text}" for name, text in parts.items())
        Path(path).write_text(f"list(\n{body}\n)\n", encoding="ascii")

    def _square(self, entries: Floats) -> Floats:
        square, upper = np.empty((len(self.names),) * 2), np.triu_indices(len(self.names))
        square[upper] = square.T[upper] = entries
        return square

    def __repr__(self) -> str:
        return f"Structure(traits={len(self.names)})"


def _shifts(fits: Sequence[Heritability | Correlation]) -> Floats:
    """Entries x sources of error. Large loci in one stretch are taken to be the same locus in every regression."""
    sources: dict[tuple[int, int | str], Floats] = {}
    for entry, fit in enumerate(fits):
        for locus in fit.loci:
            kinds: tuple[int | str, ...] = (0, 1, *fit.names)  # tagging, the remainder, and each trait's noise
            for kind, shift in zip(kinds, locus.shifts, strict=True):
                sources.setdefault((locus.stretch, kind), np.zeros(len(fits)))[entry] += shift
    return np.reshape(list(sources.values()), (len(sources), len(fits))).T
