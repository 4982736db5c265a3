"""The figures of the fine-mapping and colocalisation reports."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ldlib.align.regions import chromosome_order, minus_log10_p
from ldlib.analyse.colocalisation import PairedLocus
from ldlib.analyse.fine_mapping import Scan
from ldlib.analyse.locus import LocusFit
from ldlib.estimate.colocalisation import HYPOTHESES
from ldlib.results import Floats
from ldlib.show.style import CONTRAST, ESTIMATE, MUTED, PALETTE, TRUTH, plain, subplots

LOG_P = "$-\\log_{10} p$"
FAINT = "#C4C8CC"
R2_BANDS = ["0.8–1", "0.6–0.8", "0.4–0.6", "0.2–0.4", "0–0.2"]
R2_COLOURS = ["#440154", "#3B528B", "#21918C", "#7AD151", FAINT]
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "alignment": "left", "title_fontsize": 8.5}


def manhattan(scan: Scan) -> Figure:
    """Every variant's p, with the loci shaded. Weak variants are thinned, as they only hide one another."""
    columns = ["chrom", "pos", "z"]
    lost = scan.aligned.missing.select(columns).with_columns(matched=False)
    frame = pl.concat(
        [scan.aligned.frame.select(columns).with_columns(matched=True), lost], how="vertical_relaxed"
    ).drop_nulls()
    spans = frame.group_by("chrom").agg(low=pl.col("pos").min(), high=pl.col("pos").max()).rows()
    spans.sort(key=lambda span: chromosome_order(span[0]))
    starts = np.cumsum([0, *(high - low + 2e7 for _, low, high in spans)])
    offsets = {chrom: (start - low) * (len(spans) > 1) for (chrom, low, _), start in zip(spans, starts, strict=False)}
    frame = frame.filter((pl.col("z").abs() > 3) | (pl.int_range(pl.len()) % (1 + frame.height // 100_000) == 0))
    x = (frame["pos"] + frame["chrom"].replace_strict(offsets, return_dtype=pl.Float64)).to_numpy() / 1e6
    y, matched = minus_log10_p(frame["z"]), frame["matched"].to_numpy()

    figure, ax = subplots(f"Manhattan plot of the GWAS, with its {len(scan.loci)} significant loci shaded.")
    _points(ax, x[matched], y[matched], color=ESTIMATE, s=6)
    _points(ax, x[~matched], y[~matched], color=CONTRAST, s=6, label="Not analysed")
    for locus in scan.loci:
        where = locus.extent
        ax.axvspan(
            *(np.array([where.start, where.end]) + offsets[where.chrom]) / 1e6, color=MUTED, alpha=0.2, lw=0, zorder=0
        )
    for lead in (locus.lead for locus in scan.strongest(3)):
        _label(ax, lead["variant"], (lead["pos"] + offsets[lead["chrom"]]) / 1e6, float(minus_log10_p(lead["z"])))
    ax.axhline(-np.log10(scan.threshold), color=TRUTH, lw=0.7, ls="--", label=f"$p$ = {scan.threshold:g}")
    ax.set(xlabel=f"Position on chromosome {plain(spans[0][0])} (Mb)", ylabel=LOG_P, ymargin=0.1, xmargin=0.01)
    ax.set_ylim(bottom=0)
    if len(spans) > 1:
        ax.set_xticks((starts[1:] + starts[:-1] - 2e7) / 2e6, [plain(span[0]) for span in spans], fontsize=7)
        ax.set_xlabel("Chromosome")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, markerscale=2)
    return figure


def locus_plot(locus: LocusFit) -> Figure:
    """Associations coloured by LD with the strongest variant, above the PIPs and credible sets."""
    rows, conditioned = locus.table, "conditional_z" in locus.frame
    alt = "Each variant's association, coloured by LD, above its probability of being causal and its credible set."
    figure, axes = subplots(alt, 2 + conditioned, height=4.6 + 1.6 * conditioned, sharex=True)
    x = _positions(axes[-1], rows)
    _by_ld(axes[0], x, minus_log10_p(rows["z"]), rows, locus.lead["variant"])
    axes[0].set(ylabel=LOG_P)
    if conditioned:
        _points(axes[1], x, minus_log10_p(rows["conditional_z"]), color=ESTIMATE)
        axes[1].set(ylabel=f"Conditional {LOG_P}")
    _by_set(axes[-1], x, rows["pip"].to_numpy(), rows)
    axes[-1].set(ylabel="PIP", ylim=(-0.04, 1.06))
    if locus.credible_sets:
        axes[-1].legend(title="Credible set", **BESIDE)
    return figure


def fit_plot(locus: LocusFit) -> Figure:
    """Each z against what the fitted effects predict and, with outside LD, against what the other variants predict."""
    assert locus.fit
    rows, checks = locus.frame.to_pandas(), locus.fit.diagnostics
    views: list[tuple[Any, Any, str]] = [(rows["fitted_z"], rows["z"], "the fitted effects")]
    views += [(checks.expected_z, checks.z, "the other variants")] if checks else []
    alt = "Observed z against predicted z. Points near the diagonal agree with the LD."
    figure, axes = subplots(alt, 1, len(views), height=3.2, width=0.6 + 3.7 * len(views), squeeze=False, sharey=True)
    aside, kept = rows["inside"] & rows["set_aside"].notna(), rows["inside"] & rows["set_aside"].isna()
    for ax, (predicted, observed, source) in zip(axes[0], views, strict=True):
        ax.axline((0, 0), slope=1, color=TRUTH, lw=0.7)
        _points(ax, predicted[kept], observed[kept], color=ESTIMATE, alpha=0.5)
        _points(ax, predicted[aside], observed[aside], color=CONTRAST, marker="X", s=30)
        ax.set(xlabel=f"z predicted from {source}", ylabel="Observed z")
    axes[0, 0].set_title("Crosses mark the variants set aside" if aside.any() else "")
    return figure


def pair_plot(pair: PairedLocus, names: Sequence[str]) -> Figure:
    """Each trait along the region, and one z against the other."""
    figure, grid = subplots(
        "Both traits' associations along the region, and the z of one against the z of the other.",
        2,
        2,
        height=4.2,
        width=8.4,
        sharex="col",
    )
    for ax in grid[:, 1]:
        ax.remove()
    both = figure.add_subplot(grid[0, 1].get_gridspec()[:, 1])
    tables, best = [trait.table for trait in pair.traits], int(pair.best.shared.argmax())
    x, z = _positions(grid[1, 0], tables[0]), [rows["z"].to_numpy() for rows in tables]
    colours = 0, len(pair.traits[0].credible_sets)  # one colour in both panels would suggest one signal
    for ax, rows, name, colour in zip(grid[:, 0], tables, names, colours, strict=True):
        _by_set(ax, x, minus_log10_p(rows["z"]), rows, colour)
        ax.set(title=plain(name), ylabel=LOG_P)
        if ax.get_legend_handles_labels()[0]:
            ax.legend(title="Credible set", handletextpad=0, **BESIDE)
    both.axhline(0, color=MUTED, lw=0.5, zorder=0)
    both.axvline(0, color=MUTED, lw=0.5, zorder=0)
    _points(both, z[0], z[1], color=MUTED)
    both.set(xlabel=f"z: {plain(names[0])}", ylabel=f"z: {plain(names[1])}", xmargin=0.2, ymargin=0.08)
    if pair.best.posterior[4] > 0.5:
        _points(both, [z[0][best]], [z[1][best]], color=TRUTH, marker="D", s=30)
        _label(both, tables[0]["variant"][best], z[0][best], z[1][best])
    return figure


def prior_plot(pair: PairedLocus) -> Figure:
    """The posteriors of the best comparison as the prior probability of sharing changes."""
    p1, p2, p12 = pair.best.priors
    priors = np.geomspace(min(p1 * p2, p12), max(min(p1, p2), p12), 100)
    curves = pd.DataFrame(
        [pair.best.at_prior(p) for p in priors], index=priors, columns=[": ".join(h) for h in HYPOTHESES.items()]
    )
    figure, ax = subplots("The posterior of each hypothesis against the prior probability of sharing.", height=2.8)
    sns.lineplot(curves, palette=[MUTED, *PALETTE[2:4], CONTRAST, ESTIMATE], dashes=False, estimator=None, ax=ax)
    ax.axvline(p12, color=TRUTH, lw=0.7, ls="--", label="The prior used")
    ax.set(
        xscale="log", xlabel="Prior probability that a variant is causal for both traits ($p_{12}$)", ylabel="Posterior"
    )
    ax.legend(**BESIDE)
    return figure


def _positions(ax: Axes, rows: pd.DataFrame) -> Floats:
    """Where to draw each variant, with the axis labelled to match."""
    placed = rows["pos"].notna().all() and rows["pos"].nunique() > 1
    ax.set_xlabel(f"Position on chromosome {plain(rows['chrom'][0])} (Mb)" if placed else "Variant, in the order given")
    ax.ticklabel_format(axis="x", useOffset=False)
    return rows["pos"].to_numpy() / 1e6 if placed else np.arange(len(rows), dtype=float)


def _points(ax: Axes, x: ArrayLike, y: ArrayLike, **style: object) -> None:
    if size := np.size(x):
        sns.scatterplot(
            x=np.asarray(x), y=np.asarray(y), ax=ax, **{"s": 14, "linewidth": 0, "rasterized": size > 5000} | style
        )


def _label(ax: Axes, text: str, x: float, y: float) -> None:
    ax.annotate(plain(text[:30]), (x, y), (0, 4), textcoords="offset points", ha="center", fontsize=8)


def _by_ld(ax: Axes, x: Floats, y: Floats, rows: pd.DataFrame, lead: str) -> None:
    band = np.array(R2_BANDS)[np.digitize(rows["r2_with_lead"], [0.8, 0.6, 0.4, 0.2])]
    order, aside = np.argsort(rows["r2_with_lead"].to_numpy()), rows["set_aside"].notna().to_numpy()
    order = order[~aside[order]]
    _points(ax, x[order], y[order], hue=band[order], hue_order=R2_BANDS, palette=R2_COLOURS, s=18)
    _points(ax, x[aside], y[aside], color=TRUTH, marker="x", linewidth=0.7, label="Set aside")
    ax.legend(title=f"$r^2$ with {plain(lead[:30])}", **BESIDE)


def _by_set(ax: Axes, x: Floats, y: Floats, rows: pd.DataFrame, first_colour: int = 0) -> None:
    """Grey points, with each credible set in a colour and shape of its own."""
    sets = rows.get("credible_set", pd.Series(0, rows.index)).fillna(0).to_numpy(dtype=int)
    _points(ax, x[sets == 0], y[sets == 0], color=FAINT if sets.any() else MUTED)
    for k in np.unique(sets[sets > 0]).tolist():
        members, look = sets == k, first_colour + k - 1
        label = f"{k}: {plain(rows['variant'][members].iloc[rows['pip'][members].argmax()][:30])}"
        ax.scatter(x[members], y[members], 26, PALETTE[look % 7], marker="osD^v"[look % 5], lw=0, label=label)
