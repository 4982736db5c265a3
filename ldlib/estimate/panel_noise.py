"""How far an outside panel's LD can be trusted. Notebook 02 derives the model.

If the panel's R is off by E, subtracting effects b leaves E b in the residuals, with a variance that grows as
b'Rb / B. The effective panel size B is the size of a panel from the GWAS's own population that would be as noisy.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ldlib.errors import InputError
from ldlib.estimate.ld import LD
from ldlib.results import Floats, Indices

# The error in r has variance about share (1 + LINKED r^2) / B. These are fitted to coalescent simulations.
PLAIN_SHARE, REWEIGHTED_SHARE, LINKED = 0.6, 0.42, 3.0
AXIS_SHARE = 0.72  # along the main axes of LD, residuals have variance about 1 + this x b'Rb / B
CHANCE = 1.5  # standard errors of that inflation put down to chance
WEAKEST_SIGNAL = 30  # z^2 at genome-wide significance: residuals are not blamed on a smaller b'Rb
MATCHED_VARIANTS = 400  # the strongest variants, whose frequencies the reweighted panel should match
FOREIGN_SIZE = 20  # below this effective size, frequencies describe another ancestry and cannot guide reweighting


@dataclass(frozen=True, eq=False)
class PanelNoise:
    """The variance of the residual z-scores that an outside panel leaves."""

    size: float  # the effective panel size, before the residuals are seen
    share: float
    axes: Floats  # the leading eigenvectors of R as rows, each over the root of its eigenvalue

    def size_from_residuals(self, residuals: Floats, explained: float) -> float:
        """The effective size that the residuals show, after effects with b'Rb = `explained`; infinite if none.

        Along each axis the residual should be standard normal. A signal not yet fitted adds its z^2 only once to
        their sum of squares, whereas wrong LD inflates every term.
        """
        if not len(self.axes):
            return math.inf
        excess = (
            float(np.mean((self.axes @ residuals.astype(np.float32)) ** 2)) - 1 - CHANCE * math.sqrt(2 / len(self.axes))
        )
        return AXIS_SHARE * max(explained, WEAKEST_SIGNAL) / excess if excess > 0 else math.inf


def allow_for_panel(
    ld: LD, kept: Indices, x: Floats, n: float, frequency: Floats, axes: Floats, size: float | None
) -> tuple[LD, PanelNoise, float]:
    """The best LD of the kept variants, its noise, and the effective size: that given, or else from frequencies."""
    best, share, shown = ld.subset(kept), PLAIN_SHARE, math.nan
    if ld.frequency is not None:
        shown = panel_size_from_frequencies(frequency, ld.frequency, n=n, panel_size=ld.panel_size, z=x)
    if shown >= FOREIGN_SIZE:
        best, share = reweight(best, frequency[kept], x[kept]), REWEIGHTED_SHARE
    if size is not None and not math.isnan(size):
        shown = size
    return best, PanelNoise(float(np.fmin(shown, ld.panel_size)), share, axes[:, kept]), shown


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
    X /= np.sqrt(np.einsum("ij,ij->j", X, X))
    return replace(ld, values=X)


def _frequency_gaps(gwas: Floats, panel: Floats) -> Floats:
    """The GWAS's mean genotype minus the panel's, in standard deviations; NaN where unknown or plainly mislabelled."""
    if gwas.shape != panel.shape or ((gwas < 0) | (gwas > 1)).any():
        raise InputError("frequency must hold one number from 0 to 1 for each variant, or NaN where it is unknown.")
    known = (gwas > 0) & (gwas < 1) & (panel > 0) & (panel < 1)
    mirrored = np.abs(1 - gwas - panel) < np.abs(gwas - panel)
    telling = known & (np.abs(panel - 0.5) > 0.25)
    if mirrored[telling].sum() > 0.02 * telling.sum():  # the file gives the minor allele's, whichever is counted
        gwas = np.where(mirrored, 1 - gwas, gwas)
    middle = np.where(known, (gwas + panel) / 2, np.nan)
    gaps = (gwas - panel) * np.sqrt(2 / (middle * (1 - middle)))
    typical = np.median(np.abs(gaps[known])) if known.any() else 0
    return np.where(np.abs(gaps) <= 10 * typical, gaps, np.nan)
