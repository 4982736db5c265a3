"""What all results share: array types, and displaying themselves in a notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

# A regression on this many variants holds them in single precision and adds up in double, which moves it by ~1e-7.
SINGLE_PRECISION_FROM = 250_000


class Displayed:
    """Shows a result as its `table`."""

    @property
    def table(self) -> pd.DataFrame:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return self.table.to_html(index=False, max_rows=20, float_format="{:.4g}".format, border=0)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.table.to_string(index=False, max_rows=20, float_format="{:.4g}".format))


def as_table(data: Any) -> pd.DataFrame:
    """A pandas table of rows or columns. pandas is slow to import, so that waits until a table is wanted."""
    import pandas as pd

    return pd.DataFrame(data)
