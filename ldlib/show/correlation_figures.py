"""The figures of a report on LD score regression."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any, Literal

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list, linkage

from ldlib.analyse import evidence
from ldlib.analyse.correlation import Correlation, Correlations
from ldlib.analyse.heritability import Heritability
from ldlib.executor import Executor
from ldlib.results import Mask
from ldlib.show.correlation_findings import FDR, leading_pairs
from ldlib.show.style import CONTRAST, ESTIMATE, MUTED, plain, subplots

MOST_IN_FOREST = 30
MOST_NUMBERED = 12  # traits in a heat map whose cells have room for a number


def _label(name: str, width: int = 44) -> str:
    """Cut in the middle, since names tend to differ at their ends."""
    return plain(name if len(name) <= width else f"{name[: width // 2 - 1]}…{name[-width // 2 :]}")


def _title(result: Heritability | Correlation, width: int) -> str:
    names = [result.name] if isinstance(result, Heritability) else [result.first.name, result.second.name]
    title = " × ".join(map(_label, names))
    return title if len(title) <= width else "\n× ".join(fill(_label(name), width) for name in names)


def _panels(alt: str, count: int, across: int, height: float, **options: Any) -> tuple[Figure, list[Any], int]:
    """A grid of `count` axes, and how many characters of a title fit over one."""
    across = min(count, across)
    down = -(-count // across)
    width = 5.6 if count == 1 else 8.0
    figure, axes = subplots(alt, down, across, height=0.5 + height * down, width=width, squeeze=False, **options)
    for spare in axes.flat[count:]:
        spare.remove()
    return figure, list(axes.flat[:count]), int(12 * width / across)


def regressions(results: Sequence[Heritability | Correlation]) -> Figure:
    """The binned regression of each result, with its fitted line."""
    cross = isinstance(results[0], Correlation)
    response = "Mean product of z-scores" if cross else "Mean χ²"
    alt = f"{response} in twenty bins of LD score, with 95% intervals and the fitted line."
    figure, axes, width = _panels(alt, len(results), 2 if len(results) == 4 else 3, 3.0 if len(results) < 3 else 2.3)
    for ax, result in zip(axes, results, strict=True):
        points = evidence.regression_points(result)
        ax.axhline(0 if cross else 1, color=MUTED, linewidth=0.8, linestyle=":", label="No signal")
        ax.errorbar(
            points["ld_score"], points["observed"], 1.96 * points["se"], fmt="none", color=ESTIMATE, alpha=0.4, lw=1
        )
        sns.scatterplot(
            points,
            x="ld_score",
            y="observed",
            color=ESTIMATE,
            s=22,
            ax=ax,
            label="Bin, with 95% interval",
            legend=False,
        )
        ax.plot([0, *points["ld_score"]], [result.intercept, *points["fitted"]], color=CONTRAST, label="Fitted line")
        ax.set(title=_title(result, width), xlabel="", ylabel="", xlim=(0, None))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    figure.supxlabel("LD score", fontsize="medium")
    figure.supylabel(response, fontsize="medium")
    return figure


def forest(fits: Correlations) -> Figure:
    """The leading pairs' correlations beside their intercepts."""
    pairs = sorted(leading_pairs(fits, MOST_IN_FOREST), key=lambda pair: np.nan_to_num(pair.rg, nan=-np.inf))
    q = dict(zip(fits.pairs, fits.table["q"], strict=True))
    alt = "Forest plot of genetic correlations and cross-trait intercepts, with 95% intervals."
    figure, (left, right) = subplots(alt, 1, 2, height=1.2 + 0.38 * len(pairs), sharey=True, width_ratios=(2, 1))
    for y, pair in enumerate(pairs):
        face = ESTIMATE if q[pair.first.name, pair.second.name] < FDR else "white"
        for ax, estimate, colour in (
            (left, pair.estimate, ESTIMATE),
            (right, (pair.free or pair).line.intercept, "0.3"),
        ):
            ax.plot(estimate.interval(), (y, y), color=colour, linewidth=1.4)
            ax.plot(estimate.value, y, "o", color=colour, markerfacecolor=face if ax is left else colour, markersize=6)
        if not abs(pair.rg) < 2:
            note = "no estimate" if np.isnan(pair.rg) else f"off the scale, at {pair.rg:.1f}"
            left.annotate(note, (0, y), xytext=(4, 3), textcoords="offset points", fontsize="small", color="0.3")
    ends = np.nan_to_num([(pair.rg, *pair.estimate.interval()) for pair in pairs])
    left.set_xlim(np.clip(ends.min(), -2, -1) - 0.06, np.clip(ends.max(), 1, 2) + 0.06)
    left.set_yticks(
        range(len(pairs)), [f"{_label(it.first.name)}\n× {_label(it.second.name)}" for it in pairs], size="small"
    )
    left.set(
        ylim=(-0.6, len(pairs) - 0.4), xlabel=f"Genetic correlation, with 95% interval\n(filled: FDR under {FDR:.0%})"
    )
    right.set_xlabel("Cross-trait\nintercept")
    for ax in (left, right):
        ax.axvline(0, color=MUTED, linewidth=0.8, zorder=0)
    if len(pairs) < len(fits.pairs):
        left.set_title(f"The {len(pairs)} of {len(fits.pairs):,} pairs with the smallest p-values")
    return figure


def _square(fits: Correlations, values: pd.Series) -> pd.DataFrame:
    names = list(fits.samples)
    half = fits.table.assign(value=values).pivot(index="first", columns="second", values="value")
    half = half.reindex(index=names, columns=names).astype(float)
    return half.fillna(half.T)


def heat_maps(fits: Correlations, *of: Literal["rg", "intercept"]) -> Figure:
    """All pairs, with the traits in the order that clusters their genetic correlations."""
    table, count = fits.table, len(fits.samples)
    likeness = _square(fits, table["rg"]).fillna(0).clip(-1, 1).to_numpy()
    order = leaves_list(linkage(1 - likeness[np.triu_indices(count, 1)], "average", optimal_ordering=True))
    intercepts = pd.Series([(pair.free or pair).intercept for pair in fits.pairs.values()])
    maps = {"rg": ("Genetic correlation", table["rg"]), "intercept": ("Cross-trait intercept", intercepts)}
    alt = f"Heat map of each pair's {' and '.join(maps[name][0].lower() for name in of)}."
    height = 2.4 + 0.25 * count if len(of) > 1 else min(3 + 0.4 * count, 7.4) if count <= 50 else 10.4
    figure, axes = subplots(
        alt, 1, len(of), width=8 if count <= 50 else 11.5, height=height, sharey=True, squeeze=False
    )
    for ax, name in zip(axes.flat, of, strict=True):
        title, values = maps[name]
        limit = 1 if name == "rg" else np.clip(np.nan_to_num(values.abs().max()), 0.2, 1)
        marked = (_square(fits, table["q"]).iloc[order, order].to_numpy() < FDR) & (name == "rg")
        _heat_map(ax, _square(fits, values).iloc[order, order], marked, limit)
        ax.set_title(title + f" ({'*' if count <= MOST_NUMBERED else '•'} FDR under {FDR:.0%})" * (name == "rg"))
    return figure


def _heat_map(ax: Any, values: pd.DataFrame, marked: Mask, limit: float) -> None:
    count, labels = len(values), [_label(name, 30) for name in values.index]
    mesh = ax.pcolormesh(values, cmap=sns.color_palette("vlag", as_cmap=True), vmin=-limit, vmax=limit)
    ax.figure.colorbar(mesh, ax=ax, shrink=0.6)
    size = float(np.clip(400 / count, 5.5, 9))
    slant = {"rotation": 35, "rotation_mode": "anchor", "ha": "right"} if count <= 20 else {"rotation": 90}
    ax.set_xticks(np.arange(count) + 0.5, labels, size=size, **slant)
    ax.set_yticks(np.arange(count) + 0.5, labels, size=size)
    ax.set(ylim=(count, 0), facecolor="0.85")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if count > MOST_NUMBERED:
        ax.scatter(*(np.argwhere(marked).T + 0.5), s=min(12, 150 / count), color="black", linewidth=0)
        return
    for (row, column), value in np.ndenumerate(values.to_numpy()):
        text = "" if np.isnan(value) else f"{value:z.2f}{'*' * int(marked[row, column])}".replace("-", "−")
        colour = "white" if abs(value) > 0.7 * limit else "black"
        ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=8, color=colour)


def qq_plots(traits: Sequence[Heritability]) -> Figure:
    alt = "QQ plot of each trait's p-values at the variants of its regression."
    across = 3 if len(traits) <= 9 else 5
    figure, axes, width = _panels(alt, len(traits), across, 2.5 if across == 3 else 1.6)
    ranked = Executor().map(lambda trait, _: evidence.qq_points(trait), traits)
    for ax, trait, points in zip(axes, traits, ranked, strict=True):
        ax.axline((0, 0), slope=1, color=MUTED, linewidth=0.8)
        ax.plot(points["expected"], points["observed"], "o", color=ESTIMATE, markersize=2.5)
        ax.text(0.04, 0.96, f"λ = {trait.lambda_gc:.2f}", transform=ax.transAxes, va="top", size="small")
        ax.set_title(_title(trait, width), size="medium" if across == 3 else "x-small")
    figure.supxlabel("Expected −log₁₀ p", fontsize="medium")
    figure.supylabel("Observed −log₁₀ p", fontsize="medium")
    return figure


def prevalence_curves(traits: Sequence[Heritability]) -> Figure:
    alt = "Liability-scale heritability against the prevalence assumed, with a 95% band, for each disease."
    figure, axes, width = _panels(alt, len(traits), 3, 2.5)
    for ax, trait in zip(axes, traits, strict=True):
        assumed = trait.scale.prevalence
        grid = np.geomspace(min(0.001, (assumed or 1) / 2), max(0.5, assumed or 0), 40)
        curve = np.array([(it.value, *it.interval()) for it in map(trait.liability, grid)])
        ax.fill_between(100 * grid, curve[:, 1], curve[:, 2], color=ESTIMATE, alpha=0.15, linewidth=0)
        sns.lineplot(x=100 * grid, y=curve[:, 0], color=ESTIMATE, ax=ax)
        if assumed:
            ax.plot(100 * assumed, trait.liability().value, "o", color=CONTRAST, label="As assumed")
            ax.legend()
        ax.set(xscale="log", title=_title(trait, width) + ", lower bound" * trait.scale.lower_bound)
        ax.xaxis.set_major_formatter("{x:g}%")
    figure.supxlabel("Prevalence", fontsize="medium")
    figure.supylabel("h² on the liability scale", fontsize="medium")
    return figure
