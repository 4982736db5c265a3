"""Arrays to numbers, in code that resembles the formulas of the derivations."""

from ldlib.estimate import liability

__all__ = ["liability"]
