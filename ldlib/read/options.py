"""What a user can say about a GWAS: how to read it, and how large it is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

from ldlib.errors import InputError

_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The size is given as `n`, as `cases` and `controls`, or as `n_effective`: never in two ways."""

    name: str = ""
    about: str = ""
    n: float | None = None
    columns: Mapping[str, str | None] | None = None
    study: str | None = None
    aligned: bool = False
    increasing: bool = False
    prevalence: float | None = None
    cases: float | None = None
    controls: float | None = None
    n_effective: float | None = None
    size_from_metadata: ClassVar[bool] = False  # whether a -meta.yaml may supply what the file lacks

    def __post_init__(self) -> None:
        for key in ("n", "prevalence", "cases", "controls", "n_effective"):
            if (value := getattr(self, key)) is not None:
                object.__setattr__(self, key, self._positive(key, value))
        for key in ("aligned", "increasing"):
            if (truth := _TRUTHS.get(str(getattr(self, key)).lower())) is None:
                raise self._refuse(f"`{key}` is true or false, not {getattr(self, key)!r}")
            object.__setattr__(self, key, truth)
        if not isinstance(self.columns, Mapping | None):
            raise self._refuse(f'`columns` maps our names to the file\'s, as in {{"z": "Z.x"}}, not {self.columns!r}')
        if (self.prevalence or 0) >= 1:
            raise self._refuse("`prevalence` is a share of the population, below 1: write 0.01 for 1%")
        if (self.cases is None) != (self.controls is None):
            raise self._refuse("Give both `cases` and `controls`")
        if sum(value is not None for value in (self.n, self.cases, self.n_effective)) > 1:
            raise self._refuse("Give only one of `n`, `cases` with `controls`, and `n_effective`")

    def _positive(self, key: str, value: Any) -> float:
        if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}([,_]\d{3})+|\d*\.?\d+([eE][-+]?\d+)?", value):
            value = float(value.replace(",", ""))
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < 1e10:
            raise self._refuse(f"`{key}` must be a positive number, not {value!r}")
        return float(value)

    def _refuse(self, fault: str) -> InputError:
        return InputError(f"{self.name}: {fault}." if self.name else f"{fault}.")
