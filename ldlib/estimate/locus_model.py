"""From a locus's z-scores and LD to the model that fine-mapping and enumeration share."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ldlib.estimate.information import Information, on_full_sample, plausible_squares
from ldlib.estimate.ld import LD
from ldlib.estimate.panel_noise import PanelNoise
from ldlib.estimate.single_effects import Fit, Model
from ldlib.results import Floats, Indices, Mask

SUGGESTIVE = 4  # the least |z| with which a variant that has no LD competes
WITHIN_REACH, MOST_RIVALS = 30, 300  # how far its z^2 may fall short of the best, and how many compete
LEEWAY = 2  # how far noise and other signals may carry a z beyond what an r allows
HIDDEN_SHARE = 0.03  # of the z^2 that such a variant has beyond the panel's best, what is noise in every residual
PROXY = 0.5  # the least r^2 with an effect's lead at which a variant may take its place
LEAST_COMPLETENESS = 0.5  # a variant with no z can hold an effect if the others predict this much of its variance


def locus_model(
    x: Floats, n: Floats, ld: LD, noise: PanelNoise | None, weights: Floats, frequency: Floats, inside: Mask
) -> tuple[Model, Indices]:
    """The model before its background is fitted, and which variants it holds. x is NaN where there is no z.

    Strong variants that have no LD are joined to a lead that has, by the r that their z-scores imply. The lead is the
    strongest variant whose allele frequency allows it that r with the best of them.
    """
    u, D = on_full_sample(x, n)
    size = np.sqrt(plausible_squares(u, D) * (inside & (weights > 0))) + 1e-9
    absent = size * (~ld.varies & (np.abs(x) > SUGGESTIVE))
    best, odds = int(absent.argmax()), np.minimum(frequency, 1 - frequency) / np.maximum(frequency, 1 - frequency)
    most_r = np.sqrt(np.fmin(_ratio(odds + 1e-9, odds[best] + 1e-9), 1))
    possible = np.minimum(size, size[best]) < most_r * np.maximum(size, size[best]) + LEEWAY
    lead = int(np.argmax((size * possible + 1) * ld.varies * np.isfinite(D)))
    rivals = np.flatnonzero(absent**2 > max(max(size[lead], size[best]) ** 2 - WITHIN_REACH, 1))
    rivals = rivals[np.argsort(-size[rivals], kind="stable")[:MOST_RIVALS]]
    hidden = np.zeros(len(x))
    if len(rivals):
        sizes = size[np.r_[lead, rivals]]
        ld = ld.joined(lead, rivals, _ratio(sizes[:, None], sizes))
        u[rivals], D[rivals] = np.copysign(sizes[1:], u[lead]), 0
        hidden = HIDDEN_SHARE * np.clip(size[best] ** 2 - size[lead] ** 2, 0, (most_r * size[best]) ** 2)
        hidden[rivals] = 0
    kept = np.flatnonzero(ld.varies)
    if noise and noise.frequency is not None:
        noise = replace(noise, frequency=noise.frequency[np.where(np.isin(kept, rivals), lead, kept)])
    u, D, ld = u[kept], D[kept], ld.subset(kept)
    information = Information.of(ld, u, D)
    prior = weights[kept] * (np.isfinite(D) | (information.completeness > LEAST_COMPLETENESS))
    return Model(information.completed(u), ld, prior / prior.sum(), information, noise, hidden[kept]), kept


def hedged(model: Model, fit: Fit, x: Floats, n: Floats) -> Fit:
    """With half of the strongest effect's probability placed as it would be without LD, where N varies.

    The error with which an outside panel completes a z grows with that z, and can rule out the very cause.
    """
    top = max(fit.effects, key=lambda effect: effect.log_bayes_factor, default=None)
    u, D = on_full_sample(x, n)
    if not top or not model.noise or not D[np.isfinite(D)].any():
        return fit
    residuals = np.sign(model.x) * np.abs(u) - (fit.total("fitted") - top.fitted)
    squares = plausible_squares(residuals * np.isfinite(D), D) * (model.prior > 0)
    plausible = (squares > squares.max() - 2 * WITHIN_REACH) | np.isinf(D)
    linked = model.ld.r(top.lead if plausible[top.lead] else int(squares.argmax())) ** 2 > PROXY
    squares = np.where(linked, squares, 0)
    free = model.prior * linked * np.exp((squares - squares.max()) / 2)
    alpha = free / free.sum() + top.alpha * plausible
    alpha /= alpha.sum()
    factors = np.log(alpha.clip(1e-300) / model.prior.clip(1e-300)) + top.log_bayes_factor
    return fit.holding(fit.slots.index(top), replace(top, alpha=alpha, log_bayes_factors=factors))


def _ratio(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.minimum(a, b) / np.maximum(a, b))
