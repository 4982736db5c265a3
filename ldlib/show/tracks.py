"""Names along a chromosome, of genes and of variants, placed so that none covers another."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from ldlib.read.genes import Genes
from ldlib.show.style import CONTRAST, MUTED, TRUTH, plain

LETTER = 0.068  # inches allowed for one letter


def draw_genes(ax: Axes, genes: Genes, focus: float, marked: Iterable[str], lanes: int = 5) -> None:
    """The genes in view. Where not all fit, the marked ones come first, and then those nearest `focus`, in Mb."""
    low, high = ax.get_xlim()
    rows = genes.frame.with_columns(pl.col("start", "end") / 1e6, marked=pl.col("gene").is_in(list(marked)))
    rows = rows.filter(pl.col("end") > low, pl.col("start") < high).with_columns(pl.col("start", "end").clip(low, high))
    rows = rows.sort(~pl.col("marked"), pl.max_horizontal(pl.col("start") - focus, focus - pl.col("end"), 0), "gene")
    drawn: list[tuple[int, float, float]] = []
    for name, strand, start, end, is_marked in rows["gene", "strand", "start", "end", "marked"].rows():
        text = name[:20] + {"+": "→", "-": "←"}.get(strand, "")
        half = (len(text) + 1) * _letter(ax) / 2
        x = np.clip((start + end) / 2, low + half, high - half)
        left, right = min(start, x - half), max(end, x + half)
        if free := set(range(lanes)) - {lane for lane, a, b in drawn if a < right and left < b}:
            drawn.append((lane := min(free), left, right))
            colour, weight = (CONTRAST, "bold") if is_marked else (TRUTH, "normal")
            ax.plot([start, end], [lane + 0.85] * 2, color=colour, lw=2.5, solid_capstyle="projecting")
            ax.text(x, lane + 0.7, plain(text), color=colour, size=7, style="italic", weight=weight, ha="center")
    label = "Genes" if len(drawn) == len(rows) else f"Genes\n({len(drawn)} of {len(rows)})"
    ax.set(xlim=(low, high), ylim=(lanes + 0.2, 0), yticks=[], ylabel=label if len(rows) else "No genes")
    ax.spines["left"].set_visible(False)


def label_variants(ax: Axes, rows: pl.DataFrame) -> None:
    """Name the rows above the axes, each with a line to its `x` and `y`. Many names stand upright."""
    rows, (low, high) = rows.sort("x"), ax.get_xlim()
    names = [name[:24] for name in rows["variant"]]
    gap, rotation = (max(map(len, names)) + 1) * _letter(ax), 0
    if gap * len(names) > 0.7 * (high - low):
        gap, rotation = 2.2 * _letter(ax), 90
    steps = gap * np.arange(len(names))
    wanted = rows["x"].to_numpy() - steps  # the names are a gap apart if these never fall
    rising = (np.maximum.accumulate(wanted) + np.minimum.accumulate(wanted[::-1])[::-1]) / 2
    places = rising.clip(low + gap / 2, high - gap / 2 - steps[-1]) + steps
    line = {"arrowstyle": "-", "color": MUTED, "lw": 0.5, "relpos": (0.5, 0), "shrinkA": 0}
    for name, point, x in zip(names, rows["x", "y"].rows(), places, strict=True):
        above = ("data", "axes fraction")
        ax.annotate(
            plain(name),
            point,
            (x, 1.06),
            textcoords=above,
            arrowprops=line,
            size=7.5,
            ha="center",
            va="bottom",
            rotation=rotation,
        )


def _letter(ax: Axes) -> float:
    """A letter's width in the units of x."""
    return float(LETTER * np.ptp(ax.get_xlim()) * ax.figure.dpi / ax.bbox.width)
