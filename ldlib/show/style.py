"""The one colour-blind-safe style of every figure."""

import io
from typing import Any

import matplotlib
from IPython.display import Image, display
from matplotlib.figure import Figure

# Okabe and Ito's colours.
TRUTH, ESTIMATE, CONTRAST, MUTED = "#000000", "#0072B2", "#D55E00", "#9AA0A6"
PALETTE = [ESTIMATE, CONTRAST, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7A6F00", "#555555"]
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={[colour[1:] for colour in PALETTE]})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.size": 9.5,
    "legend.fontsize": 8.5,
    "legend.frameon": False,
}


def subplots(
    alt: str, nrows: int = 1, ncols: int = 1, *, height: float = 3.4, width: float = 8.0, **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes. `alt` says what it shows to someone who cannot see it. Sizes are in inches."""
    matplotlib.rcParams.update(_STYLE)
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.set_label(alt)
    return figure, figure.subplots(nrows, ncols, **options)


def plain(text: object) -> str:
    """A user's text as a label that is never read as maths."""
    return str(text).replace("$", r"\$")


def display_figure(figure: Figure) -> bytes:
    """Show a figure, and return it as PNG."""
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=150, metadata={"Software": None})
    figure.set_layout_engine("none")  # Saving it again need not lay it out again.
    width = round(100 * figure.get_figwidth())
    display(Image(png.getvalue(), alt=figure.get_label(), width=width))  # type: ignore[no-untyped-call]
    return png.getvalue()
