"""What all results share: array types, a table, and explaining themselves through `ldlib.show`."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ldlib.show.text import Passage, Text, View

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

# A regression on this many variants holds them in single precision and adds up in double, which moves it by ~1e-7.
SINGLE_PRECISION_FROM = 250_000


class Reason(str):
    """Why something was done, in words. Programs test its `code`."""

    code: str

    def __new__(cls, wording: str, code: str = "") -> Self:
        reason = super().__new__(cls, wording)
        reason.code = code
        return reason


class Displayed:
    """Shows itself in a notebook as its `table`."""

    @property
    def table(self) -> pd.DataFrame:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return self.table.to_html(index=False, max_rows=20, float_format="{:.4g}".format, border=0)


class Result(Displayed):
    """Numbers that explain themselves. The words and figures are loaded when they are first asked for."""

    shown_by: ClassVar[str]  # "module:NAME" of its View in ldlib.show

    @property
    def _view(self) -> View:
        view: View = resolve_name(f"ldlib.show.{self.shown_by}")
        return view

    def summary(self) -> Text:
        """The answer, in plain sentences."""
        return self._view.text_of(self._view.summary, self)

    def cautions(self) -> Passage:
        """What to be careful about in these data: a list of texts, each with a `topic`."""
        return self._view.cautions_of(self)

    def methods(self) -> Text:
        """A paragraph for a paper, with its references."""
        return self._view.text_of(self._view.methods, self)

    def plot(self, kind: str | None = None, *, ax: Axes | None = None) -> Figure:
        """The main figure, or another kind. It is drawn in `ax` if that is given."""
        return self._view.choose(self._view.plots, kind)(self, ax)

    def describe(self, topic: str) -> Passage:
        """Sentences and tables on one topic, such as "inputs", laid out for reading."""
        return self._view.passage_of(self._view.choose(self._view.topics, topic), self)


def as_table(data: Any) -> pd.DataFrame:
    """A pandas table of rows or columns. pandas is slow to import, so that waits until a table is wanted."""
    import pandas as pd

    return pd.DataFrame(data)
