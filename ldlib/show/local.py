"""The section of a report on local genetic correlation."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ldlib.analyse.correlation import Correlations
from ldlib.analyse.local import LocalCorrelations
from ldlib.show.correlation_findings import FDR
from ldlib.show.style import CONTRAST, ESTIMATE, MUTED, plain, subplots
from ldlib.show.text import Finding, escape

MOST_PAIRS = 6


def pairs_to_test(fits: Correlations) -> Correlations:
    """The pairs that a report has room for: those with the smallest genome-wide p-values, in their first order."""
    best = sorted(fits.pairs, key=lambda pair: np.nan_to_num(fits.pairs[pair].p, nan=2))[:MOST_PAIRS]
    return replace(fits, pairs={pair: fit for pair, fit in fits.pairs.items() if pair in best})


def along_genome(local: LocalCorrelations) -> Figure:
    table = local.table
    lengths = table.groupby("chrom", sort=False)["end"].max() / 1e6
    offsets = lengths.cumsum() - lengths
    alt = "The genetic covariance in each LD block along the genome, with the significant blocks marked."
    figure, axes = subplots(alt, len(local.fits), height=0.9 + 1.9 * len(local.fits), sharex=True, squeeze=False)
    for ax, (pair, rows) in zip(axes[:, 0], _by_pair(local), strict=True):
        x = rows["chrom"].map(offsets) + (rows["start"] + rows["end"]) / 2e6
        y, half, found = 1000 * rows["covariance"], 1960 * rows["covariance_se"], rows["q"] < FDR
        ax.axhline(0, color=MUTED, linewidth=0.6)
        few = len(rows) <= 150
        for among, colour, label in (
            (~found, ESTIMATE if few else MUTED, "Other blocks"),
            (found, CONTRAST, f"FDR < {FDR:.0%}"),
        ):
            bars = half[among] if few else None
            ax.errorbar(x[among], y[among], bars, fmt="o", ms=4 if few else 2, lw=0.8, color=colour, label=label)
        ax.set(title=plain(pair), ylabel="Local covariance × 1,000")
    note = " (bars are 95% intervals)" if few else ""
    ax.set_xlabel(
        f"Position on chromosome {plain(lengths.index[0])}, Mb{note}" if len(lengths) == 1 else f"Chromosome{note}"
    )
    if len(lengths) > 1:
        ax.set_xticks(offsets + lengths / 2, [plain(name) for name in lengths.index], fontsize=7)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower right", ncols=2)
    return figure


def top_blocks(local: LocalCorrelations, count: int = 10) -> pd.DataFrame:
    top = local.table.dropna(subset="p").nsmallest(count, "p")
    names = {"first": "First trait", "second": "Second trait"} if len(local.fits) > 1 else {}
    names |= {"block": "Block", "variants": "Variants", "first_h2": "h², first", "second_h2": "h², second"}
    names |= {"covariance": "Covariance", "covariance_se": "SE", "rg": "rg", "p": "p", "q": "FDR"}
    return top.assign(block=_regions(top))[list(names)].rename(columns=names)


def findings(local: LocalCorrelations) -> list[Finding]:
    found = []
    for pair, rows in _by_pair(local):
        tested = rows.dropna(subset="p").sort_values("p")
        z = tested.loc[tested["q"] < FDR, "z"]
        text = f"{len(z) or 'None'} of {len(tested):,} blocks showed genetic covariance at a false discovery rate of 5%"
        if len(z):
            text += f": {sum(z > 0)} positive and {sum(z < 0)} negative. The clearest is {escape(_regions(tested)[0])}."
        else:
            text += ". A single block holds little information, so there may still be some."
        if len(tested) < len(rows):
            text += f" Blocks with too few shared variants to test: {len(rows) - len(tested):,}."
        found.append(Finding(escape(pair), text))
    found += [
        Finding(escape(" and ".join(pair)), f"Not tested. {escape(why)}", caution=True)
        for pair, why in local.refused.items()
    ]
    if local.effective_panel_size < local.panel.people / 5:
        text = (
            f"By allele frequency, its {local.panel.people:,} people are worth about {local.effective_panel_size:,.0f} "
            "from the GWAS's own population. The test is more cautious for that, but a closer panel would be better."
        )
        found.append(Finding("The panel is a poor match", text, caution=True))
    return found


def methods(local: LocalCorrelations) -> str:
    blocks = "the LD blocks given" if local.blocks_given else "blocks cut where the panel's LD was weakest"
    return (
        f"Local heritabilities and genetic covariances were estimated in {blocks}, from the z-scores along the "
        f"leading eigenvectors of LD in {local.panel.people:,} people ({escape(local.panel.source)}), with eigenvalues "
        "corrected for the panel's size (Ledoit and Péché 2011). Sample overlap was removed with the cross-trait LD "
        "score regression intercept, whose standard error entered each test. False discovery rates are within pairs."
    )


def _by_pair(local: LocalCorrelations) -> list[tuple[str, pd.DataFrame]]:
    return [(f"{a} and {b}", rows) for (a, b), rows in local.table.groupby(["first", "second"], sort=False)]


def _regions(rows: pd.DataFrame) -> list[str]:
    return [f"{row.chrom}:{row.start}-{row.end}" for row in rows.itertuples()]
