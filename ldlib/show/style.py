"""The one colour-blind-safe style of every figure."""

import io
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from functools import cache
from html import escape
from typing import Any, cast
from weakref import WeakKeyDictionary

import matplotlib
import numpy as np
from anyascii import anyascii
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from numpy.typing import ArrayLike

from ldlib.errors import InputError
from ldlib.show.text import display_as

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
_EAST_ASIAN = re.compile("Noto Sans CJK|Source Han Sans|WenQuanYi|Hiragino Sans|Arial Unicode|Microsoft YaHei|Malgun")
_NAMED_POINTS: WeakKeyDictionary[Axes, list[tuple[Any, str]]] = WeakKeyDictionary()


class Plot(Figure):
    """A figure that displays itself. Its label is its caption, and a report saves it under its `name`."""

    name = ""

    def _repr_png_(self) -> bytes:
        return as_png(self)


def subplots(
    caption: str,
    nrows: int = 1,
    ncols: int = 1,
    *,
    name: str = "",
    ax: Axes | None = None,
    height: float = 3.4,
    width: float = 8.0,
    **options: Any,
) -> tuple[Figure, Any]:
    """A figure and its axes, with sizes in inches. Given `ax`, they share its place, and it is the first of them."""
    if ax is None:
        matplotlib.rcParams.update(_STYLE | {"font.family": _families()})
        figure = Plot(figsize=(width, height), layout="constrained")
        figure.set_label(caption)
        figure.name = name
        return figure, figure.subplots(nrows, ncols, **options)
    axes = np.full((nrows, ncols), ax)
    if axes.size > 1:
        if (place := ax.get_subplotspec()) is None:
            raise InputError("This figure has several panels, so `ax` must come from `subplots`.")
        grid = place.subgridspec(nrows, ncols, **{key: options[key] for key in options if key.endswith("_ratios")})
        shared = {key: ax for key in ("sharex", "sharey") if options.get(key)}
        ax.set_subplotspec(grid[0])
        axes.flat[1:] = [ax.figure.add_subplot(grid[k], **shared) for k in range(1, axes.size)]
    return cast("Figure", ax.get_figure(root=True)), axes.squeeze()[()] if options.get("squeeze", True) else axes


def name_points(ax: Axes, x: ArrayLike, y: ArrayLike, labels: Iterable[str]) -> None:
    """Have a report show each label when its reader points at that place."""
    for point, label in zip(np.column_stack([x, y]), labels, strict=True):
        _NAMED_POINTS.setdefault(ax, []).append((point, label))


def as_png(figure: Figure) -> bytes:
    figure.savefig(png := io.BytesIO(), format="png", dpi=150, metadata={"Software": None})
    return png.getvalue()


def plain(text: object) -> str:
    """A user's text as a label that is never read as maths. Letters that no font here has are spelled in Latin."""
    fonts = [get_font(findfont(FontProperties(family=family))) for family in _families()]
    letters = (
        c if c.isascii() or any(font.get_char_index(ord(c)) for font in fonts) else anyascii(c) for c in str(text)
    )
    return "".join(letters).replace("$", r"\$")


@cache
def _families() -> list[str]:
    return ["DejaVu Sans", *sorted(filter(_EAST_ASIAN.match, fontManager.get_font_names()))[:3]]


def display_figure(figure: Figure, number: str = "", caption: str = "") -> bytes:
    """Show a figure, above its caption if it has a number, and return it as PNG."""
    png, alt = as_png(figure), caption or str(figure.get_label()) or number
    figure.set_layout_engine("none")  # Saving it again need not lay it out again.
    width, data = round(100 * figure.get_figwidth()), {"image/png": b64encode(png).decode(), "text/plain": "Figure"}
    if marks := "".join(_marks(figure)):
        data["text/html"] = (
            f'<div class="pointable mathjax_ignore" style="position:relative;display:inline-block;line-height:0">'
            f'<img alt="{escape(alt)}" width="{width}" src="data:image/png;base64,{data["image/png"]}">'
            f'<svg viewBox="0 0 {width} {100 * figure.get_figheight():.0f}" fill="transparent" aria-hidden="true" '
            f'style="position:absolute;inset:0;width:100%;height:100%">{marks}</svg></div>'
        )
    legend = {"caption": f"<b>{number}.</b> {escape(caption)}"} if number else {}
    display(data, metadata={"image/png": {"alt": alt, "width": width}} | legend, raw=True)
    if number:
        display_as("text/html", f'<p class="mathjax_ignore">{legend["caption"]}</p>', is_caption=True)
    return png


def _marks(figure: Figure) -> Iterator[str]:
    """Unseen circles over the named points, in hundredths of an inch."""
    for ax in figure.axes:
        for point, label in _NAMED_POINTS.get(ax, ()):
            x, y = 100 * ax.transData.transform(point) / figure.dpi
            if ax.bbox.padded(1).contains(*ax.transData.transform(point)):
                y = 100 * figure.get_figheight() - y
                yield f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4"><title>{escape(label)}</title></circle>'
