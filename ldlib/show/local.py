"""How local genetic correlations explain themselves."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldlib.analyse.local import LocalCorrelations
from ldlib.show.correlation_words import FDR
from ldlib.show.style import CONTRAST, ESTIMATE, MUTED, plain, subplots
from ldlib.show.text import Caution, Table, View, escape


def summary(local: LocalCorrelations) -> str:
    paragraphs = []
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
        paragraphs.append(f"**{escape(pair)}.** {text}")
    return "\n\n".join(paragraphs)


def cautions(local: LocalCorrelations) -> Iterator[Caution]:
    for pair, why in local.refused.items():
        yield Caution(escape(" and ".join(pair)), f"Not tested. {escape(why)}")
    if local.effective_panel_size < local.people / 5:
        yield Caution(
            "The panel is a poor match",
            f"By allele frequency, its {local.people:,} people are worth about {local.effective_panel_size:,.0f} "
            "from the GWAS's own population. The test is more cautious for that, but a closer panel would be better.",
        )


def methods(local: LocalCorrelations) -> str:
    blocks = "the LD blocks given" if local.blocks_given else "blocks cut where the panel's LD was weakest"
    return (
        f"Local heritabilities and genetic covariances were estimated in {blocks}, from the z-scores along the "
        f"leading eigenvectors of LD in {local.people:,} people ({escape(local.panel)}), with eigenvalues "
        "corrected for the panel's size (Ledoit and Péché 2011). Sample overlap was removed with the cross-trait LD "
        "score regression intercept, whose standard error entered each test. False discovery rates are within pairs."
    )


def along_genome(local: LocalCorrelations, ax: Axes | None) -> Figure:
    lengths, count = local.table.groupby("chrom", sort=False)["end"].max() / 1e6, len(local.fits)
    offsets, few = lengths.cumsum() - lengths, len(local.rows) <= 150 * count
    caption = (
        f"The genetic covariance in each LD block{', with 95% intervals' if few else ''}. "
        f"Orange blocks differ from zero at a false discovery rate of {FDR:.0%}."
    )
    height = 0.7 + 1.7 * count
    figure, axes = subplots(caption, count, name="local_correlations", ax=ax, height=height, sharex=True, squeeze=False)
    for panel, (pair, rows) in zip(axes[:, 0], _by_pair(local), strict=True):
        x = rows["chrom"].map(offsets) + (rows["start"] + rows["end"]) / 2e6
        y, half, found = 1000 * rows["covariance"], 1960 * rows["covariance_se"], rows["q"] < FDR
        panel.axhline(0, color=MUTED, linewidth=0.6)
        for among, colour in ((~found, ESTIMATE if few else MUTED), (found, CONTRAST)):
            bars = half[among] if few else None
            panel.errorbar(x[among], y[among], bars, fmt="o", ms=4 if few else 2, lw=0.8, color=colour)
        panel.set(title=plain(pair), ylabel="Covariance × 1,000")
    panel.set_xlabel(f"Position on chromosome {plain(lengths.index[0])}, Mb" if len(lengths) == 1 else "Chromosome")
    if len(lengths) > 1:
        panel.set_xticks(offsets + lengths / 2, [plain(name) for name in lengths.index], fontsize=7)
    return figure


def top_blocks(local: LocalCorrelations) -> Iterator[Table]:
    top = local.table.dropna(subset="p").nsmallest(10, "p")
    names = {"first": "First trait", "second": "Second trait"} if len(local.fits) > 1 else {}
    names |= {"block": "Block", "variants": "Variants", "first_h2": "h², first", "second_h2": "h², second"}
    names |= {"covariance": "Covariance", "covariance_se": "SE", "rg": "rg", "p": "p", "q": "FDR"}
    rows = top.assign(block=_regions(top))[list(names)].rename(columns=names)
    yield Table(rows, "The blocks with the smallest p-values", {"p": "{:.2g}", "FDR": "{:.2g}"})


def _by_pair(local: LocalCorrelations) -> list[tuple[str, pd.DataFrame]]:
    return [(f"{a} and {b}", rows) for (a, b), rows in local.table.groupby(["first", "second"], sort=False)]


def _regions(rows: pd.DataFrame) -> list[str]:
    return [f"{row.chrom}:{row.start}-{row.end}" for row in rows.itertuples()]


LOCAL = View(summary, cautions, methods, plots={"local_correlations": along_genome}, topics={"blocks": top_blocks})
