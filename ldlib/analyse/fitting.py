"""Fitting the regressions of one trait or two, and estimating their large loci."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ldlib.analyse.design import FEWEST_VARIANTS, Sample
from ldlib.estimate import large_loci
from ldlib.estimate.jackknife import Estimate
from ldlib.estimate.regression import Line, Regression, two_step
from ldlib.results import Floats
from ldlib.tables import Region

NO_LINE = Line(Estimate.fixed(), Estimate.fixed())
Fixed = Sequence[float | None]  # each trait's intercept and then, for two, the one across them


@dataclass(frozen=True, eq=False)
class LargeLocus:
    """What one locus adds to a heritability or a genetic covariance."""

    region: Region
    lead: str
    chi2: float  # the largest, in either trait
    adds: float
    shifts: Floats  # of `adds`, by one standard error of each source of error in `large_loci.explained`
    stretch: int  # the shared jackknife block that holds the lead


def fit_lines(sample: Sample, fixed: Fixed) -> list[tuple[Regression, Line]]:
    """Each trait's regression and then, for two, that of their product."""

    def fit(regression: Regression, intercept: float | None) -> tuple[Regression, Line]:
        guess = regression.start(intercept)
        return regression, regression.fit(regression.reweighted(guess, intercept) if sample.ldsc else guess, intercept)

    fits = [fit(squares, intercept) for squares, intercept in zip(sample.squares, fixed, strict=False)]
    if len(fits) == 2:
        guesses = [line.guess if sample.ldsc else squares.start(None) for squares, line in fits]
        fits.append(fit(sample.products(guesses), fixed[2]))
    return fits


def fit_loci(sample: Sample, lines: Sequence[Line]) -> list[tuple[LargeLocus, ...]]:
    """What the loci that a sample left out add to each of the slopes of `fit_lines`."""
    if sample.large is None or any(np.isnan(line.slope.value) for line in lines):
        return [()] * len(lines)
    design, (inside, spans, outliers) = sample.design, sample.large
    inner, guesses = design.sample(sample.traits, inside), [line.guess for line in lines]
    z, n = np.array([it.z1 for it in inner.squares], float), np.array([it.n for it in inner.squares], float)
    regressions = inner.squares if len(z) == 1 else [*inner.squares, inner.products(guesses[:2])]
    entries = [(0, 0), (1, 1), (0, 1)][: len(lines)]
    expected = np.empty((len(z), *z.shape))
    for (s, t), regression, guess in zip(entries, regressions, guesses, strict=True):
        expected[s, t] = expected[t, s] = regression.expected(slice(None), guess)
    loci: list[list[LargeLocus]] = [[] for _ in lines]
    cuts = [*np.searchsorted(inner.rows, spans[:, 0]), len(inner)]
    for (start, end), here in zip(spans, (slice(*cut) for cut in pairwise(cuts)), strict=True):
        rows, ld = inner.rows[here], inner.squares[0].floored_ld[here]
        large = [t for t, own in enumerate(outliers) if ((own >= start) & (own < end)).any()]
        density = design.density * (end - start) / len(rows)
        parts = large_loci.explained(z[:, here], n[:, here], expected[..., here], ld, density, large)
        chi2 = (z[:, here] ** 2).max(axis=0)
        lead = int(chi2.argmax())
        where = design.regions(rows)[0], design.places["variant"][int(rows[lead])], float(chi2[lead])
        stretch = 0 if design.stretches is None else int(np.searchsorted(design.stretches, rows[lead], "right"))
        for found, (s, t) in zip(loci, entries, strict=True):
            found.append(LargeLocus(*where, float(parts[0, s, t]), parts[1:, s, t], stretch))
    return [tuple(found) for found in loci]


def fit_two_step(sample: Sample, cutoff: float) -> Line:
    """What `ldsc.py --h2` estimates, from a sample that was selected as ldsc would."""
    is_weak = sample.traits[0].z ** 2 < cutoff
    weak = np.flatnonzero(is_weak[sample.used])
    if cutoff <= 1 or len(weak) < FEWEST_VARIANTS or sample.design.categories:
        return NO_LINE
    fewer = sample.design.sample(sample.traits, sample.used & is_weak, ldsc=True)
    every = replace(sample.squares[0], edges=np.array([0, *weak[fewer.edges[1:-1]], len(sample)]), stretches=None)
    return two_step(every, replace(fewer.squares[0], stretches=None))
