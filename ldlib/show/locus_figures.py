"""The figures of fine-mapping and colocalisation."""

from __future__ import annotations

from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldlib.align.regions import minus_log10_p
from ldlib.estimate.colocalisation import HYPOTHESES
from ldlib.show.style import CONTRAST, ESTIMATE, MUTED, PALETTE, TRUTH, name_points, plain, subplots
from ldlib.show.tracks import draw_genes, label_variants
from ldlib.tables import chromosome_order

if TYPE_CHECKING:
    from ldlib.analyse.fine_mapping import Scan
    from ldlib.analyse.locus import LocusFit
    from ldlib.analyse.pair import PairedLocus
    from ldlib.read.genes import Genes

LOG_P = "$-\\log_{10} p$"
MOST_NAMED = 250  # variants of one panel that name themselves under the pointer
HOVERED = {"pip": "PIP", "r2_with_lead": "r²"}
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

    def placed(rows: pl.DataFrame) -> pl.DataFrame:
        offset = pl.col("chrom").replace_strict(offsets, return_dtype=pl.Float64)
        return rows.with_columns(x=pl.col("pos") / 1e6 + offset, y=minus_log10_p(rows["z"]))

    rows = placed(scan.overview)
    _points(axes, rows.filter("matched"), color=ESTIMATE, s=6)
    _points(axes, rows.filter(~pl.col("matched")), color=CONTRAST, s=6, label="Not analysed")
    for where in (locus.extent for locus in scan.loci):
        start, end = np.array([where.start, where.end]) / 1e6 + offsets[where.chrom]
        axes.axvspan(start, end, color=MUTED, alpha=0.2, lw=0, zorder=0)
    axes.axhline(-np.log10(scan.threshold), color=TRUTH, lw=0.7, ls="--", label=f"$p$ = {scan.threshold:g}")
    axes.set(xlabel=f"Position on chromosome {plain(names[0])} (Mb)", ylabel=LOG_P, ymargin=0.1, xmargin=0.01)
    axes.set_ylim(bottom=0)
    if len(names) > 1:
        axes.set_xticks((edges[1:] + edges[:-1] - 20) / 2, map(plain, names), fontsize=7)
        axes.set_xlabel("Chromosome")
    if loci := scan.strongest(5):
        label_variants(axes, placed(pl.DataFrame([locus.lead for locus in loci])))
    axes.legend(markerscale=2, **BESIDE)
    return figure


def locus_plot(locus: LocusFit, ax: Axes | None = None) -> Figure:
    caption = (
        "Each variant's association, coloured by its LD with the strongest, above its probability of being causal "
        "(PIP). The members of a credible set share a colour and a shape, and the likeliest is named."
    )
    heights = [1.9, 1.5, 1.5] if "conditional_z" in locus.frame else [1.9, 1.5]
    if locus.genes:
        caption, heights = f"{caption} The gene nearest to each named variant is marked.", [*heights, 1.1]
    options: dict[str, Any] = {"height": 1.2 + sum(heights), "height_ratios": heights, "sharex": True}
    figure, axes = subplots(caption, len(heights), name=f"locus{locus.suffix}", ax=ax, **options)
    rows, pips = _placed(axes[-1], locus.own, locus.genes), axes[-2 if locus.genes else -1]
    _by_ld(axes[0], rows.with_columns(y=minus_log10_p(rows["z"])))
    if "conditional_z" in rows:
        _points(axes[1], rows.with_columns(y=minus_log10_p(rows["conditional_z"])), color=ESTIMATE)
        axes[1].set(ylabel=f"Conditional {LOG_P}")
    rows = rows.with_columns(y="pip").sort("pip", descending=True, maintain_order=True)
    _by_set(pips, rows)
    pips.set(ylabel="PIP", ylim=(-0.04, 1.06), yticks=[0, 0.5, 1])
    leads = rows.drop_nulls("credible_set").unique("credible_set", keep="first", maintain_order=True)
    label_variants(pips, leads := leads if len(leads) else rows.head(1))
    if locus.genes:
        draw_genes(axes[-1], locus.genes, leads["x"][0], locus.genes.nearest(leads["chrom"], leads["pos"]))
    return figure


def sets_plot(locus: LocusFit, ax: Axes | None = None) -> Figure:
    caption = "A closer view of each credible set: the PIPs of its members and neighbours, with up to 12 members named."
    numbers = range(1, max(len(locus.credible_sets), 1) + 1)
    heights = ([1.2, 0.5] if locus.genes else [1.2]) * len(numbers)
    options: dict[str, Any] = {"height": 1.2 * len(numbers) + sum(heights), "height_ratios": heights, "squeeze": False}
    figure, grid = subplots(caption, len(heights), name=f"sets{locus.suffix}", ax=ax, **options)
    for number, axes in zip(numbers, grid.reshape(len(numbers), -1), strict=True):
        rows = _placed(axes[-1], locus.own, locus.genes).sort("pip", descending=True, maintain_order=True)
        rows = rows.with_columns(pl.when(credible_set=number).then("credible_set"), y="pip")
        members = rows.drop_nulls("credible_set") if locus.credible_sets else rows.head(5)
        low, high = np.quantile(members["x"], [0, 1])
        margin = max(0.15 * (high - low), 0.02 * np.ptp(rows["x"].to_numpy()))
        _by_set(axes[0], rows.filter(pl.col("x").is_between(low - margin, high + margin)), number - 1)
        axes[0].set(ylabel="PIP", xlim=(low - margin, high + margin))
        label_variants(axes[0], members.head(12))
        if locus.genes:
            axes[1].sharex(axes[0])
            axes[0].tick_params(labelbottom=False)
            nearest = locus.genes.nearest(members["chrom"][:1], members["pos"][:1])
            draw_genes(axes[1], locus.genes, members["x"][0], nearest, lanes=2)
    return figure


def fit_plot(locus: LocusFit, ax: Axes | None = None) -> Figure:
    caption = "Observed against predicted z. Points near the diagonal agree with the LD; any crosses were set aside."
    views = {"the fitted effects": locus.frame.with_columns(x="fitted_z", y="z")}
    if locus.fit and (checks := locus.fit.diagnostics):
        views["the other variants"] = locus.with_untyped.with_columns(x=checks.expected_z, y=checks.z)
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
    heights = [1.7, 1.7, 1.1] if pair.genes else [1.7, 1.7]
    options: dict[str, Any] = {"height": 1 + sum(heights), "height_ratios": heights, "width_ratios": [5, 3]}
    figure, grid = subplots(caption, len(heights), 2, name=f"colocalisation{pair.suffix}", ax=ax, width=8.6, **options)
    both = grid[0, 1]
    both.set_subplotspec(both.get_gridspec()[:2, 1])
    for left, right in grid[1:]:
        left.sharex(grid[0, 0])
        right.remove()
    rows, look = _placed(grid[-1, 0], pair.frame, pair.genes), 0
    best = rows.top_k(1, by="shared_probability")
    for axes, side, trait in zip(grid[:2, 0], ("first", "second"), pair.names, strict=True):
        own = rows.rename({f"{side}_{name}": name for name in ("z", "pip", "credible_set")}, strict=False)
        look = _by_set(axes, own.with_columns(y=minus_log10_p(own["z"])), look, loc="best", fontsize=7)
        axes.set(title=plain(trait), ylabel=LOG_P)
    if pair.genes:
        draw_genes(grid[2, 0], pair.genes, best["x"][0], pair.genes.named([pair.gene]).frame["gene"])
    both.axhline(0, color=MUTED, lw=0.5, zorder=0)
    both.axvline(0, color=MUTED, lw=0.5, zorder=0)
    _points(both, rows.with_columns(x="first_z", y="second_z"), color=MUTED)
    both.set(xlabel=f"z: {plain(pair.names[0])}", ylabel=f"z: {plain(pair.names[1])}")
    if pair.best.posterior[4] > 0.5:
        label = f"Likeliest shared: {plain(best['variant'][0][:20])}"
        _points(both, best.with_columns(x="first_z", y="second_z"), color=TRUTH, marker="D", s=30, label=label)
        both.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, handletextpad=0)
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


def _placed(ax: Axes, rows: pl.DataFrame, genes: Genes | None) -> pl.DataFrame:
    """The rows with their `x`, and the axis labelled to match."""
    if not genes and (rows["pos"].has_nulls() or rows["pos"].n_unique() == 1):
        ax.set_xlabel("Variant, in the order given")
        return rows.with_row_index("x")
    unit = f"Mb, {genes.build}" if genes and genes.build else "Mb"
    ax.set_xlabel(f"Position on chromosome {plain(rows['chrom'][0])} ({unit})")
    ax.ticklabel_format(axis="x", useOffset=False)
    return rows.drop_nulls("pos").with_columns(x=pl.col("pos") / 1e6)


def _points(ax: Axes, rows: pl.DataFrame, **style: Any) -> None:
    if len(rows):
        style = {"s": 14, "linewidth": 0, "rasterized": len(rows) > 5000} | style
        ax.scatter(rows["x"], rows["y"], **style)


def _name_points(ax: Axes, rows: pl.DataFrame) -> None:
    """The highest points say under the pointer what they are. The others hide one another."""
    rows, labels = rows.top_k(MOST_NAMED, by="y").reverse(), []
    for row, exponent in zip(rows.iter_rows(named=True), -minus_log10_p(rows["z"]), strict=True):
        place = f" at {row['chrom']}:{row['pos']:,}" if row["pos"] else ""
        numbers = [f"{name} = {row[key]:.3g}" for key, name in HOVERED.items() if row.get(key) is not None]
        labels.append(", ".join([row["variant"] + place, f"p = {10 ** Decimal(exponent):.1e}", *numbers]))
    name_points(ax, rows["x"], rows["y"], labels)


def _by_ld(ax: Axes, rows: pl.DataFrame) -> None:
    lead = rows.filter("inside").drop_nulls("r2_with_lead").top_k(1, by="y")["variant"][0]
    kept, band = rows.filter(pl.col("set_aside").is_null()), (5 * pl.col("r2_with_lead")).floor().clip(0, 4)
    for k, (label, colour) in enumerate(R2_BANDS.items()):
        _points(ax, kept.filter(band == k), color=colour, s=18, label=label)
    _points(ax, rows.drop_nulls("set_aside"), color=TRUTH, marker="x", linewidth=0.7, label="Set aside")
    _points(ax, kept.filter(band.is_null()), color="none", edgecolor=CONTRAST, linewidth=0.8, label="Not in the LD")
    _name_points(ax, rows)
    ax.set(ylabel=LOG_P)
    ax.legend(title=f"$r^2$ with {plain(lead[:30])}", reverse=True, **BESIDE)


def _by_set(ax: Axes, rows: pl.DataFrame, look: int = 0, **legend: Any) -> int:
    """Grey points, with each credible set in a colour and shape of its own. Returns the first look not used."""
    _name_points(ax, rows)
    if "credible_set" not in rows or not rows["credible_set"].count():
        _points(ax, rows, color=MUTED)
        return look
    _points(ax, rows.filter(pl.col("credible_set").is_null()), color=FAINT)
    for members in rows.drop_nulls("credible_set").sort("credible_set", -pl.col("pip")).partition_by("credible_set"):
        label = f"{members['credible_set'][0]}: {plain(members['variant'][0][:30])}"
        _points(ax, members, s=26, color=PALETTE[look % 7], marker="osD^v"[look % 5], label=label)
        look += 1
    ax.legend(title="Credible set", handletextpad=0, **legend or BESIDE)
    return look
