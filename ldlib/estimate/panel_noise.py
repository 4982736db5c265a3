"""How far an outside panel's LD can be trusted. Appendices A1 and A2 derive the model.

If the panel's R is off by E, subtracting effects b leaves E b in the residuals, with a variance that grows as
b'Rb / B. The effective panel size B is the size of a panel from the GWAS's own population that would be as noisy.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ldlib.errors import InputError
from ldlib.estimate.ld import LD
from ldlib.results import Floats

if TYPE_CHECKING:
    from ldlib.estimate.single_effects import Effect

# The error in r has variance about share (1 + LINKED r^2) / B. These are fitted to coalescent simulations.
PLAIN_SHARE, REWEIGHTED_SHARE, MATRIX_SHARE, LINKED = 0.6, 0.42, 1.0, 3.0  # a matrix's B does not allow for drift
TABLE_SHARE, LEAST_SHARE, SKEW = 0.55, 0.22, 0.2  # with frequencies, parts of that: see PanelNoise.variances
AXIS_SHARE = 1.2  # along the main axes of LD, residuals have variance about 1 + this x share x b'Rb / B
BEFORE_BACKGROUND = 1.7  # the same factor, for how much is put down to the panel before any background
CHANCE = 1.5  # standard errors of that inflation put down to chance
WEAKEST_SIGNAL = 30  # z^2 at genome-wide significance: residuals are not blamed on a smaller b'Rb
MATCHED_VARIANTS = 400  # the strongest variants, whose frequencies the reweighted panel should match
FOREIGN_SIZE = 20  # below this effective size, frequencies describe another ancestry and cannot guide reweighting


@dataclass(frozen=True, eq=False)
class PanelNoise:
    """The variance of the residual z-scores that an outside panel leaves."""

    size: float  # the effective panel size, before the residuals are seen
    share: float
    frequency: Floats | None  # the GWAS's, of the allele that is counted

    def along_axes(self, explained: float) -> Floats:
        """Variances that residuals may have along the axes of LD. A panel can be far worse than it seems."""
        return 1 + BEFORE_BACKGROUND * self.share * explained / self.size * np.geomspace(1, 30, 12)

    def size_from_residuals(self, excess: Floats, explained: float) -> float:
        """The effective size that residuals show, after effects with b'Rb = `explained`; infinite if none.

        Along each axis of the LD the `excess` of the squared residual should average zero. A signal not yet fitted
        adds its z^2 only once to their sum, whereas wrong LD inflates every term.
        """
        if not len(excess) or (inflation := excess.mean() - CHANCE * math.sqrt(2 / len(excess))) <= 0:
            return math.inf
        return float(AXIS_SHARE * self.share * max(explained, WEAKEST_SIGNAL) / inflation)

    def variances(self, residuals: Floats, effects: Sequence[Effect], size: float) -> Floats:
        """t: each residual is as surprising as a normal one of this variance, once these effects are subtracted.

        Without frequencies, the panel's errors are taken as normal. With them, the error that the strongest effect
        leaves is skewed, most of all between rare variants, and it cannot carry an r out of its range.
        """
        b, fitted = (np.sum([getattr(each, part) for each in effects], axis=0) for part in ("mean", "fitted"))
        alone = [max(float(each.mean @ each.fitted), 1e-9) for each in effects]
        explained = max(float(b @ fitted), sum(alone))  # errors need not cancel where opposed effects do
        normal = panel_variance(fitted, explained, size, self.share)
        if (p := self.frequency) is None:
            return 1 + normal
        top, odds = effects[int(np.argmax(alone))], np.sqrt(p / (1 - p))
        product, ratio = odds * odds[top.lead], odds / odds[top.lead]
        low, high = -np.minimum(product, 1 / product), np.minimum(ratio, 1 / ratio)
        effect = math.copysign(math.sqrt(max(alone)), top.mean[top.lead])
        r, implied = (np.clip(z / effect, low, high) for z in (top.fitted, top.fitted + residuals))
        gap = residuals + top.fitted - effect * r
        skewness, unit = (1 - 2 * p) / np.sqrt(p * (1 - p)), TABLE_SHARE * self.share / size
        r_variance = unit * np.maximum(1 + skewness * skewness[top.lead] * (r + SKEW * (implied - r)), 1e-6)
        rest = 1 + LEAST_SHARE * normal + unit * (explained - effect**2)
        # The likeliest way to split each residual between an error in r and the rest.
        error = np.clip(gap * effect * r_variance / (effect**2 * r_variance + rest), low - r, high - r)
        surprise = error**2 / r_variance + (gap - effect * error) ** 2 / rest
        return np.asarray(np.maximum((residuals**2 + rest / 10) / (surprise + 1 / 10), 1))


def allow_for_panel(ld: LD, x: Floats, n: float, frequency: Floats) -> tuple[LD, PanelNoise, float]:
    """The best LD that the panel can give, its noise, and the effective size that frequencies show."""
    if ld.frequency is None:  # a matrix cannot confirm which allele's frequency is given, but a minor one is no use
        usable = ((frequency > 0) & (frequency < 1))[ld.varies].all() and (frequency > 0.5).any()
        if usable:
            return ld, PanelNoise(ld.panel_size, MATRIX_SHARE, frequency), math.nan
        return ld, PanelNoise(ld.panel_size, PLAIN_SHARE, None), math.nan
    shown = panel_size_from_frequencies(frequency, ld.frequency, n=n, panel_size=ld.panel_size, z=x)
    size = float(np.fmin(shown, ld.panel_size))
    if not shown >= FOREIGN_SIZE:
        return ld, PanelNoise(size, PLAIN_SHARE, None), shown
    matched = _matched(frequency, ld.frequency)
    noise = PanelNoise(size, REWEIGHTED_SHARE, np.where(np.isnan(matched), ld.frequency, matched))
    return reweight(ld, frequency, np.nan_to_num(x)), noise, shown


def panel_variance(fitted: Floats, explained: Floats | float, size: float, share: float = PLAIN_SHARE) -> Floats:
    """What a panel adds to each residual's variance, once effects with R b = `fitted` are subtracted."""
    return share * (explained + LINKED * fitted**2) / size


def panel_size_from_frequencies(
    gwas: ArrayLike, panel: ArrayLike, *, n: float, panel_size: float, z: ArrayLike | None = None
) -> float:
    """B = 1 / (2 mean((p_gwas - p_panel)^2 / (p (1 - p)))), or NaN if the frequencies say nothing about the GWAS.

    The LD that z follows is that of the GWAS's own n people, so their sampling counts too, and B is at most
    1 / (1 / panel_size + 1 / n). Sampling cases shifts frequencies in proportion to `z`; that part is left out.
    """
    gaps = _frequency_gaps(np.asarray(gwas, dtype=float), np.asarray(panel, dtype=float))
    known = ~np.isnan(gaps)
    gaps = gaps[known]
    if len(gaps) < 10 or np.mean(gaps**2) < 0.1 / panel_size:  # too few, or copied from this very panel
        return math.nan
    if z is not None:
        trend = np.nan_to_num(np.asarray(z, dtype=float)[known])
        gaps = gaps - trend * (trend @ gaps) / max(trend @ trend, 1)
    return 1 / max(float(np.mean(gaps**2)), 1 / panel_size + 1 / n)


def reweight(ld: LD, frequency: Floats, z: Floats) -> LD:
    """The panel with its people weighted so that its allele frequencies come close to the GWAS's.

    Frequencies and LD both follow from how common each haplotype is, so mending the one mends part of the other.
    The weights are a ridge solution, fitted at the variants with the largest |z| because their LD matters most.
    """
    assert ld.frequency is not None
    gaps = _frequency_gaps(frequency, ld.frequency)
    known = np.flatnonzero(~np.isnan(gaps))
    chosen = known[np.argsort(-np.abs(z[known]), kind="stable")[:MATCHED_VARIANTS]]
    tags, people = ld.values[:, chosen], len(ld.values)
    slopes = np.linalg.solve(tags.T @ tags + np.eye(len(chosen)), gaps[chosen])
    weights = np.maximum(1 + math.sqrt(people) * tags @ slopes, 0.1).astype(np.float32)
    X = ld.values - weights @ ld.values / weights.sum()
    X *= np.sqrt(weights)[:, None]
    X *= np.linalg.norm(ld.values, axis=0) / (np.linalg.norm(X, axis=0) + ~ld.varies)
    return replace(ld, values=X)


def _frequency_gaps(gwas: Floats, panel: Floats) -> Floats:
    """The GWAS's mean genotype minus the panel's, in standard deviations; NaN where unknown."""
    return _gaps(_matched(gwas, panel), panel)


def _gaps(gwas: Floats, panel: Floats) -> Floats:
    middle = (gwas + panel) / 2
    return np.asarray((gwas - panel) * np.sqrt(2 / (middle * (1 - middle))))


def _matched(gwas: Floats, panel: Floats) -> Floats:
    """The GWAS's frequency of the allele that the panel counts; NaN where unknown or plainly mislabelled."""
    if gwas.shape != panel.shape or ((gwas < 0) | (gwas > 1)).any():
        raise InputError("frequency must hold one number from 0 to 1 for each variant, or NaN where it is unknown.")
    known = (gwas > 0) & (gwas < 1) & (panel > 0) & (panel < 1)
    mirrored = np.abs(1 - gwas - panel) < np.abs(gwas - panel)
    telling = known & (np.abs(panel - 0.5) > 0.25)
    if mirrored[telling].sum() > 0.02 * telling.sum():  # the file gives the minor allele's, whichever is counted
        gwas = np.where(mirrored, 1 - gwas, gwas)
    gaps = np.abs(_gaps(np.where(known, gwas, np.nan), panel))
    typical = np.median(gaps[known]) if known.any() else 0
    return np.where(gaps <= 10 * typical, gwas, np.nan)
