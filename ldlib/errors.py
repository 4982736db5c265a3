"""The one error that bad input raises."""


class InputError(ValueError):
    """Input that cannot be used. The message names the source, the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """In Jupyter, show the message alone: the fault is in the input, not in the code."""
        return [f"InputError: {self}"]
