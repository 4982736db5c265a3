"""The cross-trait intercept that a known overlap between two studies predicts."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ldlib.align.to_scores import AlignedTrait
from ldlib.analyse.correlation import Pair
from ldlib.errors import InputError
from ldlib.estimate.liability import case_control_intercept, overlap_intercept

_PEOPLE = {"shared", "correlation"}
_STATUSES = {"shared_cases", "shared_controls", "case_then_control", "control_then_case"}


def expected_intercepts(overlaps: Sequence[Mapping[str, Any]], traits: Mapping[str, AlignedTrait]) -> dict[Pair, float]:
    """Each entry names two `traits`, and gives the keyword arguments of either intercept formula in `liability`."""
    expected = {}
    for entry in overlaps:
        counts = dict(entry)
        names = counts.pop("traits", list(traits))
        names = [str(name) for name in names] if isinstance(names, list | tuple) else []
        if len(names) != 2 or not traits.keys() >= set(names):
            raise InputError(f"The overlap {entry} needs `traits`: a list of two of {', '.join(traits)}.")
        numbers = all(isinstance(value, Real) for value in counts.values())
        (n1, P1), (n2, P2) = (_size(traits[name]) for name in names)
        if numbers and counts.keys() == _PEOPLE:
            value = overlap_intercept(n1, n2, **counts)
        elif numbers and counts and counts.keys() <= _STATUSES and P1 and P2:
            value = case_control_intercept(
                (round(n1 * P1), round(n1 * (1 - P1))), (round(n2 * P2), round(n2 * (1 - P2))), **counts
            )
        else:
            raise InputError(
                f"The overlap {entry} needs the numbers `shared` and `correlation` or, for two traits with cases and "
                f"controls, any of {', '.join(sorted(_STATUSES))}."
            )
        expected[names[0], names[1]] = value
    return expected


def _size(trait: AlignedTrait) -> tuple[float, float | None]:
    if trait.n is None:
        raise InputError(f"An overlap is a share of a study's people, and {trait.source} does not give their number.")
    return float(np.nanmax(trait.n)), trait.case_fraction
