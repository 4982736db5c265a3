"""Fine-mapping one locus: posterior inclusion probabilities and credible sets."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ldlib.errors import InputError
from ldlib.estimate.diagnostics import Diagnostics, Reason, adjusted_z, diagnose, outliers
from ldlib.estimate.ld import LD
from ldlib.estimate.panel_noise import allow_for_panel
from ldlib.estimate.single_effects import Fit, Model
from ldlib.results import Floats, Indices, Result, as_table

if TYPE_CHECKING:
    import pandas as pd

MOST_EFFECTS = 100
MOST_CHECKED = 2000  # the rank of LD beyond which only a window of the locus is diagnosed, as that takes cubic time
LEAST_AXIS, MOST_AXES = 0.3, 200  # the smallest eigenvalue of an axis along which residuals are watched, and how many
HOPELESS_MISMATCH = 0.5  # with many flips, this much mismatch means that the alleles are not aligned
NO_Z, NO_LD = Reason("it has no z", "no_z"), Reason("it does not vary in the panel", "no_ld")
UNALIGNED = Reason("The z-scores contradict the LD throughout the locus, as when alleles are not aligned.", "unaligned")
STACKED = Reason("The fit kept placing several effects on one cluster of variants, a sign of wrong LD.", "stacked")
UNCONVERGED = Reason("The fit of several effects did not converge, a sign of wrong LD.", "unconverged")


@dataclass(frozen=True, eq=False)
class CredibleSet:
    """Variants of which one is causal, with probability `coverage`."""

    indices: Indices
    effect: int  # its row of `alpha`
    lead: int  # the most probable variant
    coverage: float
    purity: float  # the least |r| between two members
    log_bayes_factor: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FineMapping(Result):
    """The posterior at one locus. Arrays and indices follow the input's order."""

    shown_by = "arrays:FINE_MAPPING"
    pip: Floats
    credible_sets: tuple[CredibleSet, ...]
    converged: bool  # if False, the result is that of a single effect, and `fallback` says so
    z: Floats
    n: Floats
    fitted_z: Floats
    alpha: Floats  # effects x variants: the probability that the effect lies at the variant
    log_bayes_factors: Floats  # effects x variants
    set_aside: Mapping[int, Reason]  # variants left out of the fit, each with its reason
    fallback: Reason | None  # why only one effect was fitted, if more were asked for
    effective_panel_size: float  # the one used; infinite for in-sample LD
    panel_size_from_frequencies: float  # NaN without usable frequencies
    panel_size_from_residuals: float  # NaN if the residuals show no extra noise
    diagnostics: Diagnostics | None  # None for in-sample LD
    in_sample: bool
    options: Mapping[str, Any]  # effects, coverage, purity, refine and prior_weights
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<FineMapping of {len(self.z):,} variants: sets led by {[each.lead for each in self.credible_sets]}>"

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
    """Fine-map a locus with the sum of at most `effects` single effects.

    `n` is the sample size (the effective one for a binary trait): one number, or one for each variant. `frequency` is
    the GWAS's frequency of the allele that z and the LD count. `refine` restarts the fit to escape local optima.
    A credible set holds its effect with probability `coverage`, and no two members have |r| below `purity`.
    `prior_weights` are relative chances of being causal.

    Unless the LD is in-sample it is treated as uncertain, and variants that contradict it are set aside.
    `effective_panel_size`, best estimated on a whole chromosome, replaces the estimate from this locus's frequencies.

    >>> ld = ldlib.LD.from_genotypes(ldlib.read_panel("eur378_chr22").genotypes(range(100)))
    >>> ldlib.fine_map(9 * ld.r(40), ld, n=50_000)
    <FineMapping of 100 variants: sets led by [40]>
    """
    _check_options(effects, coverage, purity, effective_panel_size)
    x, sizes, usable = adjusted_z(z, ld, n)
    z = ld.per_variant(z, "z")
    gwas_frequency = ld.per_variant(np.full(len(z), np.nan) if frequency is None else frequency, "frequency")
    weights = ld.per_variant(np.ones(len(z)) if prior_weights is None else prior_weights, "prior_weights")
    if not (weights >= 0).all() or not weights[usable].any():
        raise InputError("prior_weights must be zero or more, never missing, and above zero at a usable variant.")
    set_aside = {j: NO_Z if ld.varies[j] else NO_LD for j in np.flatnonzero(~usable).tolist()}
    options = {"effects": effects, "coverage": coverage, "purity": purity, "refine": refine, "prior_weights": weights}
    notes, fallback, checks, noise, from_frequencies = list(ld.notes), None, None, None, math.nan
    kept = np.flatnonzero(usable)
    fitted_ld = ld.subset(kept)

    if not ld.in_sample:
        checks, axes = _diagnose_locus(z, ld, sizes, kept, notes)
        doubted = outliers(checks, ld)
        if checks.mismatch > HOPELESS_MISMATCH and len(checks.flipped) > 0.01 * len(kept) + 1:
            fallback = UNALIGNED
        elif weights[trusted := np.setdiff1d(kept, list(doubted))].any():
            set_aside, kept, fitted_ld = set_aside | doubted, trusted, ld.subset(trusted)
        fitted_ld, noise, from_frequencies = allow_for_panel(
            ld, kept, x, float(np.median(sizes)), gwas_frequency, axes, effective_panel_size
        )

    model = Model(x[kept], fitted_ld, weights[kept] / weights[kept].sum(), noise)
    fit = Fit((None,) * min(effects, len(kept)), converged=True)
    if not fallback:
        model, fit, fallback = _sound_fit(model, fit, refine)
    converged = fit.converged
    if fallback:
        fallback = Reason(
            f"{fallback} This is the result for a single effect, which does not depend on LD.", fallback.code
        )
        fit = model.fit(Fit((None,)))

    alpha, b = np.zeros((2, len(fit.effects), len(z)))
    factors = np.full_like(alpha, -np.inf)
    for row, effect in enumerate(fit.effects):
        alpha[row, kept], b[row, kept], factors[row, kept] = effect.alpha, effect.mean, effect.log_bayes_factors
    fitted = ld.times(b.sum(axis=0))
    fitted[kept] = sum(effect.fitted for effect in fit.effects)
    return FineMapping(
        pip=1 - (1 - alpha).prod(axis=0),
        credible_sets=_credible_sets(replace(model, ld=ld.subset(kept)), fit, kept, coverage, purity),
        converged=converged,
        z=z,
        n=sizes,
        fitted_z=fitted * np.sqrt((np.nan_to_num(z) ** 2 + sizes - 2) / (sizes - 1)),
        alpha=alpha,
        log_bayes_factors=factors,
        set_aside=dict(sorted(set_aside.items())),
        fallback=fallback,
        effective_panel_size=min(model.noise.size, fit.size_from_residuals) if model.noise else math.inf,
        panel_size_from_frequencies=from_frequencies,
        panel_size_from_residuals=fit.size_from_residuals if fit.size_from_residuals < math.inf else math.nan,
        diagnostics=checks,
        in_sample=ld.in_sample,
        options=options,
        notes=tuple(notes),
    )


def _check_options(effects: int, coverage: float, purity: float, effective_panel_size: float | None) -> None:
    if not isinstance(effects, int | np.integer) or not 1 <= effects <= MOST_EFFECTS:
        raise InputError(f"effects is {effects}. Give a whole number from 1 to {MOST_EFFECTS}.")
    if not 0 < coverage < 1:
        raise InputError(f"coverage is {coverage}. Give a probability above 0 and below 1, such as 0.95.")
    if not 0 <= purity <= 1:
        raise InputError(f"purity is {purity}. Give the least |r| allowed within a set, from 0 to 1.")
    if effective_panel_size is not None and effective_panel_size <= 0:
        raise InputError(f"effective_panel_size is {effective_panel_size}. Give a number of people above 0.")


def _diagnose_locus(z: Floats, ld: LD, sizes: Floats, kept: Indices, notes: list[str]) -> tuple[Diagnostics, Floats]:
    """The diagnostics, and the main axes of LD along which residuals are watched."""
    if min(len(kept), len(ld.values)) > MOST_CHECKED:
        start = np.clip(np.abs(z[kept]).argmax() - MOST_CHECKED // 2, 0, len(kept) - MOST_CHECKED)
        kept = kept[start : start + MOST_CHECKED]
        notes.append(f"The z-scores were checked against the LD at the {MOST_CHECKED:,} variants around the strongest.")
    checked = ld.subset(kept)
    checks = diagnose(z[kept], checked, n=sizes[kept]).placed(kept, len(z))
    d, U = checked.spectrum
    count = min(int((d > LEAST_AXIS).sum()), MOST_AXES)
    axes = np.zeros((count, len(z)), dtype=np.float32)
    axes[:, kept] = U[::-1][:count] / np.sqrt(d[::-1][:count, None])
    return checks, axes


def _sound_fit(model: Model, empty: Fit, refine: bool) -> tuple[Model, Fit, Reason | None]:
    """A fit, and what is wrong with it if anything. After each failure an outside panel is trusted half as much."""
    for _ in range(4):
        fit = model.fit(empty)
        if fit.converged and not model.stacked(fit):
            return model, model.refine(fit) if refine else fit, None
        if not model.noise:
            break
        model = replace(model, noise=replace(model.noise, size=min(model.noise.size, fit.size_from_residuals) / 2))
    return model, fit, STACKED if fit.converged else UNCONVERGED


def _credible_sets(model: Model, fit: Fit, kept: Indices, coverage: float, purity: float) -> tuple[CredibleSet, ...]:
    """The sets in the input's indices, strongest first. One that overlaps a stronger set is no separate signal."""
    sets: list[CredibleSet] = []
    for effect, members in model.credible_sets(fit, coverage, purity).items():
        if not any(np.isin(kept[members], earlier.indices).any() for earlier in sets):
            row, lead, reached = fit.effects.index(effect), int(kept[effect.lead]), float(effect.alpha[members].sum())
            least = model.ld.least_r(members) if len(members) > 1 else 1.0
            sets.append(CredibleSet(kept[members], row, lead, reached, least, float(effect.log_bayes_factor)))
    return tuple(sets)
