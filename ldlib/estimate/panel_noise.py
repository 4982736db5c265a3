"""How far an outside panel's LD can be trusted, as the size of a perfectly matched panel that would be as noisy."""

import numpy as np
from numpy.typing import ArrayLike


def panel_size_from_frequencies(gwas: ArrayLike, panel: ArrayLike, *, n: float, panel_size: float) -> float:
    """B = 1 / (2 mean((p_gwas - p_panel)^2 / (p (1 - p)))), at most the real size."""
    p, q = np.asarray(gwas, dtype=float), np.asarray(panel, dtype=float)
    middle = (p + q) / 2
    known = (middle > 0) & (middle < 1)
    if not known.any():
        return np.nan
    return float(1 / max(2 * np.mean((p - q)[known] ** 2 / (middle * (1 - middle))[known]), 1 / panel_size))
