"""The figures of a report on LD score regression."""

from collections.abc import Callable, Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldlib.align.regions import minus_log10_p
from ldlib.analyse.correlation import Correlation
from ldlib.analyse.evidence import MOST_BINNED
from ldlib.analyse.heritability import Heritability
from ldlib.errors import InputError
from ldlib.show.correlation_words import FDR, Fit, clearest, pairs_of, traits_of
from ldlib.show.style import CONTRAST, ESTIMATE, MUTED, plain, subplots

MOST_IN_FOREST = 30
MOST_NUMBERED = 12  # traits in a heat map whose cells have room for a number
Results = Sequence[Heritability | Correlation]


def main(fit: Fit, ax: Axes | None) -> Figure:
    pairs = pairs_of(fit)
    if len(pairs) < 2:
        return cross_trait_regression(fit, ax) if pairs else heritability_regression(fit, ax)
    return correlation_map(fit, ax) if len(pairs) > max(10, len(traits_of(fit))) else forest(fit, ax)


def _label(name: str, width: int = 44) -> str:
    """Cut in the middle, since names tend to differ at their ends."""
    return plain(name if len(name) <= width else f"{name[: width // 2 - 1]}…{name[-width // 2 :]}")


def _panels(
    name: str, caption: str, results: Results, ax: Axes | None, x: str, y: str, most: int
) -> tuple[Figure, list[tuple[Any, Any]]]:
    """A titled and labelled panel for each result."""
    if not results:
        raise InputError(f"No trait or pair here has what the figure '{name}' shows. Fit a pair alone to plot it.")
    if len(results) > most:
        caption, results = f"{caption} These are the first {most} of {len(results)}.", results[:most]
    across = 2 if len(results) == 4 else min(len(results), 3 if len(results) <= 9 else 5)
    down, width = -(-len(results) // across), 5.6 if len(results) == 1 else 8.0
    height = 0.5 + down * {1: 2.7, 2: 2.7, 3: 2.2, 5: 1.6}[across]
    figure, axes = subplots(caption, down, across, name=name, ax=ax, height=height, width=width, squeeze=False)
    for spare in axes.flat[len(results) :]:
        spare.remove()
    for k, (panel, result) in enumerate(zip(axes.flat, results, strict=False)):
        names = result.names if isinstance(result, Correlation) else [result.name]
        title, room = " × ".join(map(_label, names)), int(11 * width / across)
        if len(title) > room:
            title = "\n× ".join(fill(_label(each), room) for each in names)
        panel.set_title(title, size="x-small" if across == 5 else "medium")
        panel.set(xlabel=x if k >= len(results) - across else "", ylabel="" if k % across else y)
    return figure, list(zip(axes.flat, results, strict=False))


def heritability_regression(fit: Fit, ax: Axes | None) -> Figure:
    caption = (
        "Mean χ² in bins of LD score, with 95% intervals. Variants that tag more of the genome are more strongly "
        "associated, and the slope of the line gives the heritability. Confounding lifts its start above the dotted 1."
    )
    return _regressions("heritability_regression", caption, traits_of(fit), ax, "Mean χ²", 1)


def cross_trait_regression(fit: Fit, ax: Axes | None) -> Figure:
    caption = (
        "The mean product of two traits' z-scores in bins of LD score, with 95% intervals. The slope of the line gives "
        "the genetic covariance. People who took part in both studies move its start away from the dotted 0."
    )
    return _regressions("cross_trait_regression", caption, clearest(fit), ax, "Mean z₁z₂", 0)


def _regressions(name: str, caption: str, results: Results, ax: Axes | None, response: str, null: float) -> Figure:
    if any(it.variants >= MOST_BINNED for it in results):
        caption += " The bins hold an even sample of the variants."
    if any(it.loci for it in results):
        caption += " Large loci are left out."
    figure, panels = _panels(name, caption, [it for it in results if it.points], ax, "LD score", response, most=6)
    for panel, result in panels:
        ld_score, points = result.points["ld_score"], result.points
        panel.axhline(null, color=MUTED, linewidth=0.8, linestyle=":")
        panel.errorbar(ld_score, points["observed"], 1.96 * points["se"], fmt="o", ms=4, lw=0.7, color=ESTIMATE)
        panel.plot([0, *ld_score], [result.intercept, *points["fitted"]], color=CONTRAST)
        panel.set_xlim(0, None)
    return figure


def qq(fit: Fit, ax: Axes | None) -> Figure:
    caption = (
        "The p-values of the variants in each regression, against those expected with no signal. Many small effects "
        "lift the points and λ just as confounding does. The intercept tells the two apart."
    )
    traits = [trait for trait in traits_of(fit) if trait.qq]
    figure, panels = _panels("qq_1", caption, traits, ax, "Expected −log₁₀ p", "Observed −log₁₀ p", most=25)
    for panel, trait in panels:
        panel.axline((0, 0), slope=1, color=MUTED, linewidth=0.8)
        panel.plot(-np.log10(trait.qq["expected_p"]), minus_log10_p(trait.qq["chi2"] ** 0.5), "o", ms=2.5)
        panel.text(0.04, 0.96, f"λ = {trait.lambda_gc:.2f}", transform=panel.transAxes, va="top", size="small")
    return figure


def prevalence(fit: Fit, ax: Axes | None) -> Figure:
    caption = (
        "Heritability on the liability scale, with a 95% band. It does not depend on a study's share of cases, but it "
        "does on the prevalence. A point marks the prevalence assumed, where one was given."
    )
    diseases = [
        trait for trait in traits_of(fit) if trait.scale.binary and trait.scale.case_fraction and not trait.reason
    ]
    figure, panels = _panels("prevalence", caption, diseases, ax, "Prevalence", "h², liability scale", most=9)
    for panel, trait in panels:
        assumed = trait.scale.prevalence
        grid = np.geomspace(min(0.001, (assumed or 1) / 2), max(0.5, assumed or 0), 40)
        h2, low, high = np.transpose([(it.value, *it.interval()) for it in map(trait.liability, grid)])
        panel.fill_between(100 * grid, low, high, color=ESTIMATE, alpha=0.15, linewidth=0)
        panel.semilogx(100 * grid, h2, color=ESTIMATE)
        panel.xaxis.set_major_formatter("{x:g}%")
        panel.minorticks_off()
        if assumed:
            panel.plot(100 * assumed, trait.liability().value, "o", color=CONTRAST)
    return figure


def forest(fit: Fit, ax: Axes | None) -> Figure:
    caption = (
        f"Genetic correlations with 95% intervals. Filled points pass a false discovery rate of {FDR:.0%}. On the "
        "right, an intercept away from zero points to people who took part in both studies."
    )
    pairs = sorted(clearest(fit)[:MOST_IN_FOREST], key=lambda pair: np.nan_to_num(pair.rg, nan=-np.inf))
    if not pairs:
        raise InputError("A forest plot needs a pair of traits.")
    if len(pairs) < len(pairs_of(fit)):
        caption += f" These are the {len(pairs)} pairs with the smallest p-values."
    layout: dict[str, Any] = {"height": 1 + 0.38 * len(pairs), "sharey": True, "width_ratios": (2, 1)}
    figure, (left, right) = subplots(caption, 1, 2, name="forest", ax=ax, **layout)
    for y, pair in enumerate(pairs):
        intercept, found = (pair.free or pair).line.intercept, np.fmax(pair.q, pair.p) < FDR
        left.plot(pair.estimate.interval(), (y, y), color=ESTIMATE)
        left.plot(pair.rg, y, "o", color=ESTIMATE, markerfacecolor=ESTIMATE if found else "white")
        right.plot(intercept.interval(), (y, y), "-", intercept.value, y, "o", color="0.3")
        if not abs(pair.rg) < 2:
            note = "no estimate" if np.isnan(pair.rg) else f"off the scale, at {pair.rg:.1f}"
            left.annotate(note, (0, y), xytext=(4, 3), textcoords="offset points", fontsize="small", color="0.3")
    ends = np.nan_to_num([(pair.rg, *pair.estimate.interval()) for pair in pairs])
    left.set_xlim(np.clip(ends.min(), -2, -1) - 0.06, np.clip(ends.max(), 1, 2) + 0.06)
    left.set_yticks(range(len(pairs)), ["\n× ".join(map(_label, pair.names)) for pair in pairs], size="small")
    left.set(ylim=(-0.6, len(pairs) - 0.4), xlabel="Genetic correlation")
    right.set_xlabel("Cross-trait intercept")
    right.tick_params(labelleft=False)
    for panel in (left, right):
        panel.axvline(0, color=MUTED, linewidth=0.8, zorder=0)
    return figure


def correlation_map(fit: Fit, ax: Axes | None) -> Figure:
    caption = f"The genetic correlation of each pair. A star marks a false discovery rate under {FDR:.0%}."
    return _heat_map("correlation_map", caption, fit, ax, lambda pair: (pair.rg, pair.q < FDR), least_limit=1)


def intercept_map(fit: Fit, ax: Axes | None) -> Figure:
    caption = "The cross-trait intercept of each pair. It is 0 where two studies share neither people nor confounding."
    return _heat_map("intercept_map", caption, fit, ax, lambda pair: ((pair.free or pair).intercept, False), 0.2)


def _heat_map(
    name: str, caption: str, fit: Fit, ax: Axes | None, cell: Callable[[Correlation], Any], least_limit: float
) -> Figure:
    from scipy.cluster.hierarchy import leaves_list, linkage

    index = {trait.name: k for k, trait in enumerate(traits_of(fit))}
    if (count := len(index)) < 2:
        raise InputError("A heat map needs two traits or more.")
    cells = np.full((count, count, 3), np.nan)
    for pair in pairs_of(fit):
        a, b = (index[each] for each in pair.names)
        cells[a, b] = cells[b, a] = pair.rg, *cell(pair)
    distance = 1 - np.nan_to_num(cells[..., 0]).clip(-1, 1)
    order = leaves_list(linkage(distance[np.triu_indices(count, 1)], "average", optimal_ordering=True))
    _, values, starred = cells[order][:, order].T
    caption += " Correlated traits sit together, and grey means no estimate."
    side = min(2.2 + 0.3 * count, 7.4) if count <= 50 else 10.4
    figure, panel = subplots(caption, name=name, ax=ax, width=side + 2, height=side)
    limit = np.clip(np.abs(np.nan_to_num(values)).max(), least_limit, 1)
    panel.figure.colorbar(panel.pcolormesh(values, cmap="RdBu_r", vmin=-limit, vmax=limit), ax=panel, shrink=0.6)
    labels, size = [_label(list(index)[k], 30) for k in order], float(np.clip(400 / count, 5.5, 9))
    slant = {"rotation": 35, "rotation_mode": "anchor", "ha": "right"} if count <= 20 else {"rotation": 90}
    panel.set_xticks(np.arange(count) + 0.5, labels, size=size, **slant)
    panel.set_yticks(np.arange(count) + 0.5, labels, size=size)
    panel.set(ylim=(count, 0), facecolor="0.85")
    if count > MOST_NUMBERED:
        panel.scatter(*(np.argwhere(starred == 1).T + 0.5), s=300 / count, marker="*", color="black", linewidth=0)
        return figure
    for row, column in np.argwhere(~np.isnan(values)):
        text = f"{values[row, column]:z.2f}{'*' if starred[row, column] else ''}".replace("-", "−")
        colour = "white" if abs(values[row, column]) > 0.6 * limit else "black"
        panel.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=8, color=colour)
    return figure
