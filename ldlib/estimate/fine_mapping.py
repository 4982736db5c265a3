"""Fine-mapping one locus: posterior inclusion probabilities and credible sets."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ldlib.estimate.diagnostics import Diagnostics, diagnose, scores
from ldlib.estimate.ld import LD
from ldlib.estimate.panel_noise import panel_size_from_frequencies
from ldlib.estimate.single_effects import fit_effects
from ldlib.results import Displayed, Floats, Indices, as_table

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class CredibleSet:
    """Variants of which one is causal, with probability `coverage`."""

    indices: Indices
    effect: int  # its row of `alpha`
    lead: int  # the most probable variant
    coverage: float
    purity: float  # the least |r| between two members
    log_bayes_factor: float


@dataclass(frozen=True, kw_only=True, eq=False)
class FineMapping(Displayed):
    """The posterior at one locus. Arrays and indices follow the input's order."""

    pip: Floats
    credible_sets: tuple[CredibleSet, ...]
    converged: bool
    z: Floats
    fitted_z: Floats
    alpha: Floats  # effects x variants: the probability that the effect lies at the variant
    log_bayes_factors: Floats  # effects x variants
    set_aside: Mapping[int, str]  # variants left out of the fit, each with its reason
    fallback: str | None  # why only one effect was fitted, if more were asked for
    effective_panel_size: float  # the one used; infinite for in-sample LD
    panel_size_from_frequencies: float
    panel_size_from_residuals: float
    diagnostics: Diagnostics | None  # None for in-sample LD
    notes: tuple[str, ...]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each variant. Credible sets are numbered from 1, and 0 means none."""
        membership = np.zeros(len(self.z), dtype=int)
        for number, credible_set in enumerate(self.credible_sets, 1):
            membership[credible_set.indices] = number
        columns = {"z": self.z, "fitted_z": self.fitted_z, "pip": self.pip, "credible_set": membership}
        return as_table(columns | {"set_aside": [self.set_aside.get(j, "") for j in range(len(self.z))]})


def fine_map(
    z: ArrayLike,
    ld: LD,
    *,
    n: ArrayLike,
    frequency: ArrayLike | None = None,
    refine: bool = True,
    effects: int = 10,
    coverage: float = 0.95,
    purity: float = 0.5,
    prior_weights: ArrayLike | None = None,
    effective_panel_size: float | None = None,
) -> FineMapping:
    """Fine-map a locus with the sum of single effects."""
    x, sizes, usable = scores(z, ld, n)
    kept = np.flatnonzero(usable)
    prior = np.ones(len(kept)) if prior_weights is None else ld.per_variant(prior_weights, "prior_weights")[kept]
    size = effective_panel_size or math.nan
    if frequency is not None and ld.frequency is not None and effective_panel_size is None:
        size = panel_size_from_frequencies(frequency, ld.frequency, n=float(np.median(sizes)), panel_size=ld.panel_size)
    used = math.inf if ld.in_sample else float(np.fmin(size, ld.panel_size))
    fit = fit_effects(x[kept], ld.subset(kept), prior / prior.sum() + 2**-26, (None,) * min(effects, len(kept)), used)
    alpha, mean = np.zeros((2, len(fit.effects), len(x)))
    factors = np.full_like(alpha, -np.inf)
    sets: list[CredibleSet] = []
    for row, effect in enumerate(fit.effects):
        alpha[row, kept], mean[row, kept], factors[row, kept] = effect.alpha, effect.mean, effect.log_bayes_factors
        order = np.argsort(-alpha[row], kind="stable")
        members = np.sort(order[: np.searchsorted(alpha[row, order].cumsum(), coverage) + 1])
        if np.abs(ld.r(order[0])[members]).min() >= purity and (least := np.abs(ld.among(members)).min()) >= purity:
            sets.append(
                CredibleSet(members, row, int(order[0]), alpha[row, members].sum(), least, effect.log_bayes_factor)
            )
    return FineMapping(
        pip=1 - (1 - alpha).prod(axis=0),
        credible_sets=tuple(sets),
        converged=fit.converged,
        z=ld.per_variant(z, "z"),
        fitted_z=ld.times(mean.sum(axis=0)),
        alpha=alpha,
        log_bayes_factors=factors,
        set_aside={int(j): "no z, or does not vary in the panel" for j in np.flatnonzero(~usable)},
        fallback=None,
        effective_panel_size=used,
        panel_size_from_frequencies=size,
        panel_size_from_residuals=math.nan,
        diagnostics=None if ld.in_sample else diagnose(z, ld, n=n),
        notes=ld.notes,
    )
