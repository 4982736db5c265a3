"""Theory beside simulation, in a table that raises if they disagree."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ldlib.show.text import show_table

LIMIT = 5  # Monte Carlo errors. The notebooks hold over a hundred checks, and must pass with any seed.


@dataclass(frozen=True)
class Check:
    name: str
    theory: float
    found: float
    error: float = 0.0  # the Monte Carlo standard error of `found`
    allowance: float = 0.0  # how far an approximate theory is said to be out

    @classmethod
    def mean(cls, name: str, theory: float, draws: ArrayLike, *, allowance: float = 0.0) -> Self:
        values = np.asarray(draws, dtype=float)
        return cls(name, theory, values.mean(), values.std(ddof=1) / values.size**0.5, allowance)

    @classmethod
    def share(cls, name: str, theory: float, events: ArrayLike) -> Self:
        """Three events are allowed for, since a small count is far from normal."""
        values = np.asarray(events, dtype=float)
        return cls(name, theory, values.mean(), (theory * (1 - theory) / values.size) ** 0.5, 3 / values.size)

    @classmethod
    def exact(cls, name: str, theory: float, found: float, *, allowance: float = 0.0) -> Self:
        return cls(name, theory, found, 0.0, allowance)

    @property
    def agrees(self) -> bool:
        rounding = 1e-8 * max(1, abs(self.theory))
        return bool(abs(self.found - self.theory) <= LIMIT * self.error + self.allowance + rounding)


def show_checks(*checks: Check) -> None:
    simulated = any(check.error for check in checks)
    columns = {
        "Check": [check.name for check in checks],
        "Theory": [round(float(check.theory), 10) for check in checks],
        "Simulation" if simulated else "Computed": [round(float(check.found), 10) for check in checks],
        "Monte Carlo error": [float(check.error) or np.nan for check in checks],
        "Allowance": [float(check.allowance) or np.nan for check in checks],
        "Agrees": [check.agrees for check in checks],
    }
    table = pd.DataFrame(columns).dropna(axis="columns", how="all")
    show_table(table, formats=dict.fromkeys(["Monte Carlo error", "Allowance"], "{:.2g}"))
    if failed := [check.name for check in checks if not check.agrees]:
        raise AssertionError(f"Theory and computation disagree: {'; '.join(failed)}")
