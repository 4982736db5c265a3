"""From a locus's z-scores and LD to the model that fine-mapping and enumeration share."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ldlib.estimate.information import Information, on_full_sample, plausible_squares
from ldlib.estimate.ld import LD
from ldlib.estimate.panel_noise import PanelNoise
from ldlib.estimate.single_effects import Model
from ldlib.results import Floats, Indices, Mask

SUGGESTIVE = 4  # the least |z| with which a variant that has no LD competes
WITHIN_REACH, MOST_RIVALS = 30, 300  # how far its z^2 may fall short of the best, and how many compete
HIDDEN_SHARE = 0.06  # of the z^2 that such a variant has beyond the panel's best, what is noise in every residual
LEAST_COMPLETENESS = 0.5  # a variant with no z can hold an effect if the others predict this much of its variance


def locus_model(
    x: Floats, n: Floats, ld: LD, noise: PanelNoise | None, weights: Floats, inside: Mask
) -> tuple[Model, Indices]:
    """The model before its background is fitted, and which variants it holds. x is NaN where there is no z.

    A strong variant that has no LD is joined to the strongest that has, by the r that their z-scores imply.
    """
    u, D = on_full_sample(x, n)
    squares = plausible_squares(u, D) * (inside & (weights > 0))
    lead = int(np.argmax((squares + 1) * ld.varies * np.isfinite(D)))
    rivals = np.flatnonzero(~ld.varies & (np.abs(x) > SUGGESTIVE) & (squares > max(squares.max() - WITHIN_REACH, 0)))
    rivals = rivals[np.argsort(-squares[rivals], kind="stable")[:MOST_RIVALS]]
    hidden = 0.0
    if len(rivals):
        sizes = np.sqrt(squares[np.r_[lead, rivals]] + 1e-9)
        ld = ld.joined(lead, rivals, np.minimum.outer(sizes, sizes) / np.maximum.outer(sizes, sizes))
        u[rivals], D[rivals] = sizes[1:] / sizes[0] * (u[lead] or sizes[0]), 0
        hidden = HIDDEN_SHARE * (squares.max() - squares[lead])
    kept = np.flatnonzero(ld.varies)
    if noise and noise.frequency is not None:
        noise = replace(noise, frequency=noise.frequency[np.where(np.isin(kept, rivals), lead, kept)])
    u, D, ld = u[kept], D[kept], ld.subset(kept)
    information = Information.of(ld, u, D)
    prior = weights[kept] * (np.isfinite(D) | (information.completeness > LEAST_COMPLETENESS))
    return Model(information.completed(u), ld, prior / prior.sum(), information, noise, hidden), kept
