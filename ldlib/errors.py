"""The one error that bad input raises, and the hint that follows an unknown name."""

from collections.abc import Collection
from difflib import get_close_matches
from types import UnionType


class InputError(ValueError):
    """Input that cannot be used. The message names the source, the cause and the remedy.

    >>> ldlib.Region.parse("22")
    Traceback (most recent call last):
    ldlib.errors.InputError: '22' is not a region. ...
    """

    def _render_traceback_(self) -> list[str]:
        """In Jupyter, show the message alone: the fault is in the input, not in the code."""
        return [f"InputError: {self}"]


def suggest(name: object, choices: Collection[str]) -> str:
    """The nearest choice in any letter case or, if none is near, the first 40."""
    lowered = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(str(name).lower(), lowered, n=1):
        return f"Did you mean '{lowered[nearest[0]]}'?"
    return f"Choose from: {', '.join([*choices][:40]) or 'none'}."


def expect(name: str, value: object, kind: type | UnionType, remedy: str) -> None:
    """Refuse an argument of the wrong type, such as a file's name in place of what a reader makes of it."""
    if not isinstance(value, kind):
        raise InputError(f"`{name}` cannot be a {type(value).__name__}. {remedy}")
