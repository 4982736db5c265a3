"""Fine-mapping one locus: posterior inclusion probabilities and credible sets."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ldlib.errors import InputError
from ldlib.estimate.diagnostics import Diagnostics, adjusted_z, diagnose, outliers
from ldlib.estimate.information import Information, full_sample
from ldlib.estimate.ld import LD
from ldlib.estimate.locus_model import hedged, locus_model
from ldlib.estimate.panel_noise import allow_for_panel
from ldlib.estimate.single_effects import Effect, Fit, Model
from ldlib.results import Floats, Indices, Mask, Reason, Result, as_table

if TYPE_CHECKING:
    import pandas as pd

MOST_EFFECTS = 100
MOST_CHECKED = 2000  # the rank of LD beyond which only a window of the locus is diagnosed, as that takes cubic time
MOST_MARKED, MARKER = 200, 0.9  # variants with no z that a set names markers for, and the share of the best r^2 needed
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
    stands_for: int | None = None  # a variant that has no usable z, if such are the likeliest cause. Members mark it


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FineMapping(Result):
    """The posterior at one locus. Arrays and indices follow the input's order.

    >>> ldlib.fine_map([9, 1], ldlib.LD.from_matrix(np.eye(2), in_sample=True), n=50_000).pip.round(2)
    array([1., 0.])
    """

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
    background: float  # the mean squared effect, as a z, of the polygenic background at one variant
    without_ld: Indices  # variants that competed for the strongest signal by their z alone
    residual_variance: Floats  # t, for an effect other than the strongest
    diagnostics: Diagnostics | None  # None for in-sample LD
    in_sample: bool
    options: Mapping[str, Any]  # effects, coverage, purity, refine, prior_weights, frequency and inside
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
    inside: ArrayLike | None = None,
    threshold: float = 5e-8,
) -> FineMapping:
    """Fine-map a locus with the sum of at most `effects` single effects.

    `n` is the sample size (the effective one for a binary trait): one number, or one for each variant. `frequency` is
    the GWAS's frequency of the allele that z and the LD count. `refine` restarts the fit to escape local optima.
    A credible set holds its effect with probability `coverage`, and no two members have |r| below `purity`.
    `prior_weights` are relative chances of being causal.

    The fit allows for an N that varies, for a polygenic background, and for a cause that has no z (NaN) or no LD.
    If a variant has p below `threshold`, the strongest signal has a set whatever its purity. Outside a mask `inside`,
    variants are a margin, whose own sets are dropped. In-sample LD with `refine=False` gives the standard method.

    Unless the LD is in-sample it is treated as uncertain, and variants that contradict it are set aside.
    `effective_panel_size`, best estimated on a whole chromosome, replaces the estimate from this locus's frequencies.

    >>> ld = ldlib.LD.from_genotypes(ldlib.read_panel("eur378_chr22").genotypes(range(100)))
    >>> ldlib.fine_map(9 * ld.r(40), ld, n=50_000)
    <FineMapping of 100 variants: sets led by [40]>
    """
    _check_options(effects, coverage, purity, effective_panel_size, threshold)
    x, sizes, usable = adjusted_z(z, ld, n)
    z = ld.per_variant(z, "z")
    frequency = ld.per_variant(np.full(len(z), np.nan) if frequency is None else frequency, "frequency")
    weights = ld.per_variant(np.ones(len(z)) if prior_weights is None else prior_weights, "prior_weights")
    inside = ld.per_variant(np.ones(len(z)) if inside is None else inside, "inside") > 0
    if not (weights >= 0).all() or not weights[usable].any():
        raise InputError("prior_weights must be zero or more, never missing, and above zero at a usable variant.")
    options: dict[str, Any] = {"effects": effects, "coverage": coverage, "purity": purity, "refine": refine}
    options |= {"prior_weights": weights, "frequency": frequency, "inside": inside}
    notes, fallback, checks, doubted, best_ld, noise, from_frequencies = [*ld.notes], None, None, {}, ld, None, math.nan

    if not ld.in_sample:
        best_ld, noise, from_frequencies = allow_for_panel(ld, x, float(np.median(sizes)), frequency)
        if effective_panel_size is not None and not math.isnan(effective_panel_size):
            noise = replace(noise, size=min(effective_panel_size, ld.panel_size))
            from_frequencies = effective_panel_size
        checks = _diagnose_locus(z, best_ld, sizes, np.flatnonzero(usable), notes)
        if checks.mismatch > HOPELESS_MISMATCH and len(checks.flipped) > 0.01 * usable.sum() + 1:
            fallback = UNALIGNED
        elif np.delete(weights * usable, list(found := outliers(checks, ld, sizes))).any():
            doubted = found
            x[list(doubted)] = np.nan

    if ld.in_sample and not refine:
        kept: Indices = np.flatnonzero(usable)
        prior = weights[kept] / weights[kept].sum()
        model = Model(x[kept], ld.subset(kept), prior, Information.exact(len(kept)), standard=True)
    else:
        model, kept = locus_model(x, sizes, best_ld, noise, weights, frequency, inside)
    fit = Fit((None,) * min(effects, len(kept)), converged=True)
    if not fallback:
        model, fit, fallback = _sound_fit(model, fit, refine)
    converged = fit.converged
    if fallback:
        wording = f"{fallback} This is the result for a single effect, which does not depend on LD."
        fallback = Reason(wording, fallback.code)
        prior = model.prior * ~np.isnan(x[kept])
        model = Model(np.nan_to_num(x[kept]), model.ld, prior, Information.exact(len(kept)), model.noise)
        fit = model.fit(Fit((None,)))

    fit = hedged(model, fit, x[kept], sizes[kept])
    own = [effect for effect in fit.effects if inside[kept[effect.lead]]]
    found_sets = {e: members for e, members in model.credible_sets(fit, coverage, purity).items() if e in own}
    significant = np.nan_to_num(np.abs(z) * inside).max() > -NormalDist().inv_cdf(threshold / 2)
    strongest = max(own, key=lambda effect: effect.log_bayes_factor, default=None)
    if significant and not model.standard and strongest not in found_sets:
        fit, effect = model.insist(fit, inside[kept])
        found_sets = {effect: effect.members(coverage)} | {e: found_sets[e] for e in found_sets if e in fit.effects}

    alpha, b = np.zeros((2, len(fit.effects), len(z)))
    factors = np.full_like(alpha, -np.inf)
    for row, effect in enumerate(fit.effects):
        alpha[row, kept], b[row, kept] = effect.alpha, effect.mean
        factors[row, kept] = np.where(np.isnan(x[kept]) & (model.prior == 0), -np.inf, effect.log_bayes_factors)
    fitted, variances = ld.times(b.sum(axis=0)), np.ones(len(z))
    fitted[kept], variances[kept] = model.ld.times(b.sum(axis=0)[kept]), model.further_variances(fit)
    if not model.standard:
        fitted *= np.sqrt(sizes / full_sample(sizes[usable]))
    left_out = np.union1d(np.flatnonzero(np.isnan(z)), np.setdiff1d(range(len(z)), kept))
    set_aside = {j: NO_Z if ld.varies[j] else NO_LD for j in left_out.tolist()} | doubted
    return FineMapping(
        pip=(1 - (1 - alpha).prod(axis=0)) * ~np.isnan(x),
        credible_sets=_credible_sets(found_sets, fit, model.ld, kept, ~np.isnan(x[kept]), ld),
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
        background=model.information.background,
        without_ld=kept[~ld.varies[kept]],
        residual_variance=variances,
        diagnostics=checks,
        in_sample=ld.in_sample,
        options=options,
        notes=tuple(notes),
    )


def _check_options(
    effects: int, coverage: float, purity: float, effective_panel_size: float | None, threshold: float
) -> None:
    if not 0 < threshold <= 1:
        raise InputError(f"threshold is {threshold}. Give a p-value above 0, such as 5e-8.")
    if not isinstance(effects, int | np.integer) or not 1 <= effects <= MOST_EFFECTS:
        raise InputError(f"effects is {effects}. Give a whole number from 1 to {MOST_EFFECTS}.")
    if not 0 < coverage < 1:
        raise InputError(f"coverage is {coverage}. Give a probability above 0 and below 1, such as 0.95.")
    if not 0 <= purity <= 1:
        raise InputError(f"purity is {purity}. Give the least |r| allowed within a set, from 0 to 1.")
    if effective_panel_size is not None and effective_panel_size <= 0:
        raise InputError(f"effective_panel_size is {effective_panel_size}. Give a number of people above 0.")


def _diagnose_locus(z: Floats, ld: LD, sizes: Floats, kept: Indices, notes: list[str]) -> Diagnostics:
    if min(len(kept), len(ld.values)) > MOST_CHECKED:
        start = np.clip(np.abs(z[kept]).argmax() - MOST_CHECKED // 2, 0, len(kept) - MOST_CHECKED)
        kept = kept[start : start + MOST_CHECKED]
        notes.append(f"The z-scores were checked against the LD at the {MOST_CHECKED:,} variants around the strongest.")
    return diagnose(z[kept], ld.subset(kept), n=sizes[kept]).placed(kept, len(z))


def _sound_fit(model: Model, empty: Fit, refine: bool) -> tuple[Model, Fit, Reason | None]:
    """A fit, and what is wrong with it if anything. After each failure an outside panel is trusted half as much."""
    if not model.standard:
        model = model.with_background(len(empty.slots))
    for _ in range(4):
        fit = model.fit(empty)
        if fit.converged and not model.stacked(fit):
            return model, model.refine(fit) if refine else fit, None
        if not model.noise:
            break
        model = replace(model, noise=replace(model.noise, size=min(model.noise.size, fit.size_from_residuals) / 2))
    return model, fit, STACKED if fit.converged else UNCONVERGED


def _credible_sets(
    found: Mapping[Effect, Indices], fit: Fit, fitted_ld: LD, kept: Indices, measured: Mask, ld: LD
) -> tuple[CredibleSet, ...]:
    """The sets in the input's indices, strongest first. One that overlaps a stronger set is no separate signal.

    A member that has no z gives its place to its best markers. Purity is by the LD as given, where there is any.
    """
    sets: list[CredibleSet] = []
    for effect, members in found.items():
        unmeasured, chances = members[~measured[members]][:MOST_MARKED], effect.alpha * measured
        r2 = fitted_ld.r(unmeasured) ** 2 * measured
        markers = r2 >= MARKER * r2.max(axis=1, keepdims=True)
        chances += effect.alpha[unmeasured] @ (markers * r2 / (markers * r2).sum(axis=1, keepdims=True))
        indices = kept[np.union1d(members[measured[members]], np.flatnonzero(markers.any(axis=0)))]
        if not any(np.isin(indices, earlier.indices).any() for earlier in sets):
            linked, lead = indices[ld.varies[indices]], int(kept[chances.argmax()])
            purity, reached = ld.least_r(linked) if len(linked) > 1 else 1.0, float(effect.alpha[members].sum())
            cause = int(kept[unmeasured[0]]) if effect.alpha[unmeasured].sum() > 0.5 else None
            row = fit.effects.index(effect)
            sets.append(CredibleSet(indices, row, lead, reached, purity, effect.log_bayes_factor, cause))
    return tuple(sets)
