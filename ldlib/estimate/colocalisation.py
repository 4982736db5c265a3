"""Do two traits share a causal variant? The posteriors of Giambartolomei et al. (2014) and Wallace (2021)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ldlib.errors import InputError, expect
from ldlib.estimate.diagnostics import adjusted_z
from ldlib.estimate.fine_mapping import FineMapping
from ldlib.estimate.information import Information, on_full_sample, plausible_squares
from ldlib.estimate.ld import LD
from ldlib.results import Floats, Result, as_table

if TYPE_CHECKING:
    import pandas as pd

HYPOTHESES = {
    "H0": "neither trait has a causal variant",
    "H1": "only the first has one",
    "H2": "only the second has one",
    "H3": "each has its own",
    "H4": "they share one",
}


@dataclass(frozen=True, eq=False, repr=False)
class Colocalisation(Result):
    """The evidence for each of HYPOTHESES, for one signal of each trait.

    >>> ldlib.colocalise_signals([20, 0], [0, 20]).posterior.round(1)
    array([0., 0., 0., 1., 0.])
    """

    shown_by = "arrays:COLOCALISATION"
    log_evidence: Floats  # Bayes factors against H0, summed over the configurations of each hypothesis
    priors: tuple[float, float, float]  # that a variant is causal for the first trait alone, the second alone, both
    shared: Floats  # for each variant, the probability that it is the shared one, given H4
    leads: tuple[int, int]  # the variant that each trait favours

    def __repr__(self) -> str:
        return f"<Colocalisation: H3 {self.posterior[3]:.2f}, H4 {self.posterior[4]:.2f}>"

    def at_prior(self, p12: float) -> Floats:
        """The posteriors of H0 to H4 under another prior probability of sharing."""
        p1, p2, _ = self.priors
        log_weights = self.log_evidence + np.log([1, p1, p2, p1 * p2, p12])
        return np.asarray(np.exp(log_weights - np.logaddexp.reduce(log_weights)))

    @property
    def posterior(self) -> Floats:
        return self.at_prior(self.priors[2])

    @property
    def table(self) -> pd.DataFrame:
        return as_table(
            {"hypothesis": list(HYPOTHESES), "meaning": list(HYPOTHESES.values()), "posterior": self.posterior}
        )


def approximate_log_bayes_factors(
    z: ArrayLike, se: ArrayLike, *, prior_sd: float = 0.15, n: ArrayLike | None = None, ld: LD | None = None
) -> Floats:
    """Wakefield's log Bayes factors: (log(1 - k) + k z^2) / 2 with k = prior_sd^2 / (prior_sd^2 + se^2).

    `se` and `prior_sd` are on one scale: standard deviations of the trait, or log odds (usually with 0.2).
    Give each variant's `n` if it varies, so that a variant is not doubted for lacking people. The evidence is then
    shared out by the z that the full sample would have had: predicted from `ld`, or else the best that is plausible.

    >>> ldlib.approximate_log_bayes_factors([6, 1], 0.01).round(1)
    array([15.2, -2.2])
    """
    z, se = np.asarray(z, dtype=float), np.asarray(se, dtype=float)

    def wakefield(squares: Floats, variance: Floats) -> Floats:
        return np.asarray((squares * prior_sd**2 / (prior_sd**2 + variance) - np.log1p(prior_sd**2 / variance)) / 2)

    plain = wakefield(z**2, se**2)
    if n is None or not np.ptp(sizes := np.asarray(n, dtype=float)):
        return plain
    if sizes.shape != z.shape or not (sizes > 0).all() or np.isnan(z).any():
        raise InputError("To allow for an N that varies, give a z and an n above 0 for every variant.")
    u, D = on_full_sample(z, sizes)
    squares = plausible_squares(u, D)
    if ld is not None and (known := adjusted_z(z, ld, n)[2]).any():
        information = Information.of(ld.subset(known), u[known], D[known])
        squares[known] = information.completed(u[known]) ** 2 / information.completeness
    factors = wakefield(squares, se**2 * sizes / sizes.max())
    return np.asarray(factors + np.logaddexp.reduce(plain) - np.logaddexp.reduce(factors))


def colocalise_signals(
    first: ArrayLike, second: ArrayLike, *, p1: float = 1e-4, p2: float = 1e-4, p12: float = 1e-5
) -> Colocalisation:
    """Compare two signals, each given as log Bayes factors of the same variants. The samples must be independent.

    >>> ldlib.colocalise_signals([20, 3, 0], [15, 4, 0])
    <Colocalisation: H3 0.00, H4 1.00>
    """
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if a.ndim != 1 or a.shape != b.shape or not np.isfinite(a + b).any() or np.isnan(a + b).any():
        raise InputError("Colocalisation needs a log Bayes factor from each trait for each of the same variants.")
    if not all(0 < p < 1 for p in (p1, p2, p12)):
        raise InputError(f"The priors p1, p2 and p12 must lie between 0 and 1, not {p1:g}, {p2:g} and {p12:g}.")
    p1, p2, p12 = (p if p * len(a) < 1 else 1 / (len(a) + 1) for p in (p1, p2, p12))
    total, running = np.logaddexp.reduce, np.logaddexp.accumulate
    # H3 is summed over j < k and j > k. Taking H4 from all pairs would lose every digit if one variant dominates.
    apart = np.logaddexp(total(a[1:] + running(b)[:-1]), total(b[1:] + running(a)[:-1]))
    together = total(a + b)
    log_evidence = np.array([0, total(a), total(b), apart, together])
    return Colocalisation(log_evidence, (p1, p2, p12), np.exp(a + b - together), (int(a.argmax()), int(b.argmax())))


def colocalise_sets(
    first: FineMapping, second: FineMapping, *, p1: float = 1e-4, p2: float = 1e-4, p12: float = 5e-6
) -> dict[tuple[int, int], Colocalisation]:
    """Compare each credible set of one fit with each of another on the same variants. Sets are numbered from 1.

    A variant for which either fit has no evidence is left out, and so is a signal that lay mostly there.

    >>> ld = ldlib.LD.from_matrix(np.eye(3), in_sample=True)
    >>> ldlib.colocalise_sets(ldlib.fine_map([9, 0, 0], ld, n=50_000), ldlib.fine_map([0, 0, 8], ld, n=9_000))
    {(1, 1): <Colocalisation: H3 1.00, H4 0.00>}
    """
    for name, fit in ("first", first), ("second", second):
        expect(name, fit, FineMapping, "Give a result of fine_map.")
    if len(first.z) != len(second.z):
        raise InputError(f"The fits have {len(first.z):,} and {len(second.z):,} variants. Fit both on the same ones.")
    usable = np.isfinite(np.vstack([first.log_bayes_factors, second.log_bayes_factors])).all(axis=0)
    signals = [
        {
            number: np.where(usable, fit.log_bayes_factors[found.effect], -np.inf)
            for number, found in enumerate(fit.credible_sets, 1)
            if fit.alpha[found.effect, usable].sum() >= 0.5
        }
        for fit in (first, second)
    ]
    return {
        (i, j): colocalise_signals(a, b, p1=p1, p2=p2, p12=p12)
        for i, a in signals[0].items()
        for j, b in signals[1].items()
    }
