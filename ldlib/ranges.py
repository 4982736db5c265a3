"""Refusing parameters outside the range in which a derivation's simulations hold."""

from numbers import Real

from ldlib.errors import InputError


def require_between(**parameters: tuple[float, float, float]) -> None:
    """Each parameter is given as (value, lowest, highest)."""
    for name, (value, lowest, highest) in parameters.items():
        if not isinstance(value, Real) or not lowest <= value <= highest:
            raise InputError(f"{name} is {value!r}. This notebook needs a number from {lowest:,} to {highest:,}.")
