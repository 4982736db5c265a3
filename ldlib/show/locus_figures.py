"""The figures of fine-mapping and colocalisation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ldlib.align.regions import minus_log10_p
from ldlib.estimate.colocalisation import HYPOTHESES
from ldlib.show.style import CONTRAST, ESTIMATE, MUTED, PALETTE, TRUTH, plain, subplots
from ldlib.tables import chromosome_order

if TYPE_CHECKING:
    from ldlib.analyse.colocalisation import PairedLocus
    from ldlib.analyse.fine_mapping import Scan
    from ldlib.analyse.locus import LocusFit

LOG_P = "$-\\log_{10} p$"
FAINT = "#C4C8CC"
R2_BANDS = {"0–0.2": FAINT, "0.2–0.4": "#7AD151", "0.4–0.6": "#21918C", "0.6–0.8": "#3B528B", "0.8–1": "#440154"}
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "alignment": "left", "title_fontsize": 8.5}


def manhattan(scan: Scan, ax: Axes | None = None) -> Figure:
    caption = "Each variant's association along the genome. The significant loci are shaded, and the strongest named."
    figure, axes = subplots(caption, name="manhattan", ax=ax)
    ends = dict(scan.overview.group_by("chrom").agg(pl.max("pos")).rows())
    names = sorted(ends, key=chromosome_order)
    edges = np.cumsum([0, *(ends[name] / 1e6 + 20 for name in names)])
    offsets = dict(zip(names, edges.tolist(), strict=False))
    rows = scan.overview.with_columns(
        x=pl.col("pos") / 1e6 + pl.col("chrom").replace_strict(offsets, return_dtype=pl.Float64),
        y=minus_log10_p(scan.overview["z"]),
    )
    _points(axes, rows.filter("matched"), color=ESTIMATE, s=6)
    _points(axes, rows.filter(~pl.col("matched")), color=CONTRAST, s=6, label="Not analysed")
    for where in (locus.extent for locus in scan.loci):
        start, end = np.array([where.start, where.end]) / 1e6 + offsets[where.chrom]
        axes.axvspan(start, end, color=MUTED, alpha=0.2, lw=0, zorder=0)
    for lead in (locus.lead for locus in scan.strongest(3)):
        _label(axes, lead["variant"], lead["pos"] / 1e6 + offsets[lead["chrom"]], minus_log10_p(lead["z"]))
    axes.axhline(-np.log10(scan.threshold), color=TRUTH, lw=0.7, ls="--", label=f"$p$ = {scan.threshold:g}")
    axes.set(xlabel=f"Position on chromosome {plain(names[0])} (Mb)", ylabel=LOG_P, ymargin=0.1, xmargin=0.01)
    axes.set_ylim(bottom=0)
    if len(names) > 1:
        axes.set_xticks((edges[1:] + edges[:-1] - 20) / 2, map(plain, names), fontsize=7)
        axes.set_xlabel("Chromosome")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, markerscale=2)
    return figure


def locus_plot(locus: LocusFit, ax: Axes | None = None) -> Figure:
    caption = (
        "Each variant's association, coloured by its LD with the strongest, above its probability of being causal "
        "(PIP). The members of a credible set share a colour and a shape."
    )
    panels = 3 if "conditional_z" in locus.frame else 2
    figure, axes = subplots(caption, panels, name=f"locus{locus.suffix}", ax=ax, height=1.4 + 1.6 * panels, sharex=True)
    rows = _placed(axes[-1], locus.own)
    _by_ld(axes[0], rows.with_columns(y=minus_log10_p(rows["z"])), locus.lead["variant"])
    if "conditional_z" in rows:
        _points(axes[1], rows.with_columns(y=minus_log10_p(rows["conditional_z"])), color=ESTIMATE)
        axes[1].set(ylabel=f"Conditional {LOG_P}")
    _by_set(axes[-1], rows.with_columns(y="pip"))
    axes[-1].set(ylabel="PIP", ylim=(-0.04, 1.06))
    return figure


def fit_plot(locus: LocusFit, ax: Axes | None = None) -> Figure:
    caption = "Observed against predicted z. Points near the diagonal agree with the LD; any crosses were set aside."
    views = {"the fitted effects": locus.frame.with_columns(x="fitted_z", y="z")}
    if locus.fit and (checks := locus.fit.diagnostics):
        views["the other variants"] = locus.frame.with_columns(x=checks.expected_z, y=checks.z)
    name, width = f"fit{locus.suffix}", 0.6 + 3.7 * len(views)
    figure, grid = subplots(caption, 1, len(views), name=name, ax=ax, width=width, squeeze=False, sharey=True)
    for axes, (source, rows) in zip(grid[0], views.items(), strict=True):
        axes.axline((0, 0), slope=1, color=TRUTH, lw=0.7)
        _points(axes, rows.filter("inside", pl.col("set_aside").is_null()), color=ESTIMATE, alpha=0.5)
        _points(axes, rows.filter("inside").drop_nulls("set_aside"), color=CONTRAST, marker="X", s=30)
        axes.set(xlabel=f"z predicted from {source}", ylabel="Observed z")
    return figure


def pair_plot(pair: PairedLocus, ax: Axes | None = None) -> Figure:
    caption = (
        "Each trait's associations along the region, and the z of one against the z of the other. With a shared "
        "cause, the same variants lead in both, and the points follow one line through the origin."
    )
    name = f"colocalisation{pair.suffix}"
    figure, grid = subplots(caption, 2, 2, name=name, ax=ax, height=4.2, width=8.4)
    both = grid[0, 1]
    both.set_subplotspec(both.get_gridspec()[:, 1])
    grid[1, 1].remove()
    grid[1, 0].sharex(grid[0, 0])
    rows, colour = _placed(grid[1, 0], pair.frame), 0
    for axes, side, trait in zip(grid[:, 0], ("first", "second"), pair.names, strict=True):
        own = rows.rename({f"{side}_pip": "pip", f"{side}_credible_set": "credible_set"}, strict=False)
        colour = _by_set(axes, own.with_columns(y=minus_log10_p(rows[f"{side}_z"])), colour)
        axes.set(title=plain(trait), ylabel=LOG_P)
    rows = rows.with_columns(x="first_z", y="second_z")
    both.axhline(0, color=MUTED, lw=0.5, zorder=0)
    both.axvline(0, color=MUTED, lw=0.5, zorder=0)
    _points(both, rows, color=MUTED)
    both.set(xlabel=f"z: {plain(pair.names[0])}", ylabel=f"z: {plain(pair.names[1])}", xmargin=0.2, ymargin=0.08)
    if pair.best.posterior[4] > 0.5:
        best = rows.top_k(1, by="shared_probability")
        _points(both, best, color=TRUTH, marker="D", s=30)
        _label(both, *best.select("variant", "x", "y").row(0))
    return figure


def prior_plot(pair: PairedLocus, ax: Axes | None = None) -> Figure:
    caption = "How the probability of each hypothesis depends on the prior probability of sharing a causal variant."
    figure, axes = subplots(caption, name=f"prior{pair.suffix}", ax=ax, height=2.8)
    p1, p2, p12 = pair.best.priors
    priors = np.geomspace(min(p1 * p2, p12), max(min(p1, p2), p12), 100)
    axes.set_prop_cycle(color=[MUTED, *PALETTE[2:4], CONTRAST, ESTIMATE])
    axes.plot(priors, [pair.best.at_prior(p) for p in priors], label=[": ".join(h) for h in HYPOTHESES.items()])
    axes.axvline(p12, color=TRUTH, lw=0.7, ls="--", label="The prior used")
    axes.set(xscale="log", xlabel="Prior probability that a variant causes both traits ($p_{12}$)", ylabel="Posterior")
    axes.legend(**BESIDE)
    return figure


def _placed(ax: Axes, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows with their `x`, and the axis labelled to match."""
    if rows["pos"].has_nulls() or rows["pos"].n_unique() == 1:
        ax.set_xlabel("Variant, in the order given")
        return rows.with_row_index("x")
    ax.set_xlabel(f"Position on chromosome {plain(rows['chrom'][0])} (Mb)")
    ax.ticklabel_format(axis="x", useOffset=False)
    return rows.with_columns(x=pl.col("pos") / 1e6)


def _points(ax: Axes, rows: pl.DataFrame, **style: Any) -> None:
    if len(rows):
        ax.scatter(rows["x"], rows["y"], **{"s": 14, "linewidth": 0, "rasterized": len(rows) > 5000} | style)


def _label(ax: Axes, text: str, x: float, y: ArrayLike) -> None:
    ax.annotate(plain(text[:30]), (x, np.asarray(y).item()), (0, 4), textcoords="offset points", ha="center", size=8)


def _by_ld(ax: Axes, rows: pl.DataFrame, lead: str) -> None:
    kept, band = rows.filter(pl.col("set_aside").is_null()), (5 * pl.col("r2_with_lead")).floor().clip(0, 4)
    for k, (label, colour) in enumerate(R2_BANDS.items()):
        _points(ax, kept.filter(band == k), color=colour, s=18, label=label)
    _points(ax, rows.drop_nulls("set_aside"), color=TRUTH, marker="x", linewidth=0.7, label="Set aside")
    ax.set(ylabel=LOG_P)
    ax.legend(title=f"$r^2$ with {plain(lead[:30])}", reverse=True, **BESIDE)


def _by_set(ax: Axes, rows: pl.DataFrame, look: int = 0) -> int:
    """Grey points, with each credible set in a colour and shape of its own. Returns the first look not used."""
    if "credible_set" not in rows or not rows["credible_set"].count():
        _points(ax, rows, color=MUTED)
        return look
    _points(ax, rows.filter(pl.col("credible_set").is_null()), color=FAINT)
    for members in rows.drop_nulls("credible_set").sort("credible_set", -pl.col("pip")).partition_by("credible_set"):
        label = f"{members['credible_set'][0]}: {plain(members['variant'][0][:30])}"
        _points(ax, members, s=26, color=PALETTE[look % 7], marker="osD^v"[look % 5], label=label)
        look += 1
    ax.legend(title="Credible set", handletextpad=0, **BESIDE)
    return look
