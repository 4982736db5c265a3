"""How partitions and tests of cell types explain themselves."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldlib.analyse.cell_types import CellTypes
from ldlib.analyse.heritability import Heritability
from ldlib.analyse.partitioned import Partition
from ldlib.show import correlation as regression
from ldlib.show.correlation_words import FDR, both, traits_of
from ldlib.show.style import ESTIMATE, MUTED, TRUTH, plain, subplots
from ldlib.show.text import Caution, Table, View, counted, escape, listed

ENOUGH_Z = 7  # of the heritability, as Finucane et al. (2015) required
SMALL_SHARE, FEW_BLOCKS, COLLINEAR = 0.005, 10, 1000
MOST_DRAWN = 20
ADVICE = {
    "Small categories": "These have very few variants or lie in few places, so their errors are understated",
    "Collinear categories": "Others nearly add up to these, so read their shares and not their coefficients",
    "Redundant categories": "These are empty, or a combination of earlier ones, which take up their coefficients",
}
HEADINGS = {"category": "Category", "variant_share": "Variants", "share": "Share", "enrichment": "Enrichment"}
HEADINGS |= {"enrichment_se": "SE", "p": "p", "coefficient": "Coefficient", "z": "Its z", "rg": "rg", "rg_se": "Its SE"}


def _subject(result: Partition) -> str:
    if isinstance(result.total, Heritability):
        return f"heritability of {escape(result.total.name)}"
    return f"genetic covariance of {both(result.total)}"


def _enriched(result: Partition) -> pd.DataFrame:
    """The categories that could be tested, from the clearest, with a Bonferroni verdict."""
    tested = result.table.dropna(subset="p").sort_values("p")
    return tested.assign(clear=tested.p < 0.05 / max(len(tested), 1))


def summary(result: Partition) -> str:
    tested, subject, total = _enriched(result), _subject(result), result.total.summary().markdown.replace("**", "")
    if tested.empty or not abs(result.total.regressed.slope.z()) > 2:  # Shares of nothing have no meaning.
        return f"**No enrichment can be given for the {subject}.** {total}"
    found, among = sum(tested.clear & (tested.enrichment > 1)), counted(len(tested), "category", "categories")
    text = f"**The {subject} is enriched in {found or 'none'} of {among}**, allowing for the number of tests. "
    text += "The clearest departures from an even spread:\n"
    for row in tested.head(3).to_dict("records"):
        text += (
            f"\n- **{escape(row['category'])}** has {row['share']:.0%} of it in {row['variant_share']:.1%} of the "
            f"variants: an enrichment of {row['enrichment']:.2f} (SE {row['enrichment_se']:.2f}; p = {row['p']:.2g})"
        )
    return f"{text}\n\n{total} {'The shares leave out the large loci.' if result.total.loci else ''}"


def _weak(traits: list[Heritability]) -> Iterator[Caution]:
    if weak := [f"{z:.1f} for {it.name}" for it in traits if not (z := it.regressed.slope.z()) >= ENOUGH_Z]:
        yield Caution(
            "Too little signal to divide",
            f"Shares are unstable, and real enrichments are easily missed, unless the polygenic heritability is about "
            f"{ENOUGH_Z} standard errors from zero. It is {listed(weak)}.",
        )


def cautions(result: Partition) -> Iterator[Caution]:
    table, fit = result.table, result.coefficients
    yield from _weak(traits_of(result.total))
    if result.categories.overlap is None:
        remedy = "Put the .annot files beside the scores, and give the panel's .frq files as `frequencies`."
        yield Caution("Coefficients only", f"Shares need to know how the categories overlap. {remedy}")
    small = table.variant_share.between(0, SMALL_SHARE, inclusive="neither").to_numpy()
    small = small | (fit.spread < min(FEW_BLOCKS, result.total.blocks / 4))
    redundant = np.isinf(fit.inflation)
    for topic, applies in zip(ADVICE, [small, ~redundant & (fit.inflation > COLLINEAR), redundant], strict=True):
        if applies.any():
            yield Caution(topic, f"{ADVICE[topic]}: {listed(table.category[applies])}.")
    yield from (it for it in result.total.cautions() if it.topic != "Too little signal")


def methods(result: Partition) -> str:
    skew = ", with fewer degrees of freedom for a depletion, since χ² statistics are skewed"
    return (
        f"The {_subject(result)} was divided among {len(result.categories.names)} annotations by stratified LD score "
        "regression (Finucane et al. 2015, *Nature Genetics* 47, 1228–1235). Enrichment is a category's share of it "
        "over its share of the variants, and was tested by the difference per variant between the category and the "
        f"rest{'' if result.total.settings.method == 'ldsc' else skew}. {result.total.methods().markdown}"
    )


def _with_z(result: Partition) -> pd.DataFrame:
    return result.table.assign(z=lambda table: table.coefficient / table.coefficient_se)


def categories(result: Partition) -> Iterator[Table]:
    rows = _with_z(result).filter(list(HEADINGS)).rename(columns=HEADINGS)
    formats = dict.fromkeys(rows.columns[1:], "{:.2f}")
    formats |= {"Variants": "{:.1%}", "Share": "{:.1%}", "p": "{:.2g}", "Coefficient": "{:.2e}"}
    yield Table(rows, "Each category's share, and its coefficient given the others", formats)


def _forest(
    caption: str, name: str, rows: pd.DataFrame, column: str, null: float, ax: Axes | None
) -> tuple[Figure, Axes]:
    """The first rows of a table, whose first column names them and whose column `clear` colours them."""
    if len(rows) > MOST_DRAWN:
        caption += f" Only the {MOST_DRAWN} clearest of {len(rows)} are drawn."
    rows = rows.head(MOST_DRAWN).reset_index(drop=True)
    figure, axis = subplots(caption, name=name, ax=ax, height=1.1 + 0.24 * max(len(rows), 3))
    axis.axvline(null, color=TRUTH, linewidth=0.8)
    for clear, some in rows.groupby("clear"):
        axis.errorbar(some[column], some.index, xerr=some[f"{column}_se"], fmt="o", color=ESTIMATE if clear else MUTED)
    axis.set_yticks(rows.index, [plain(label)[:40] for label in rows.iloc[:, 0]])
    axis.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    return figure, axis


def enrichment(result: Partition, ax: Axes | None) -> Figure:
    if (rows := _enriched(result)).empty:
        return coefficients(result, ax)
    caption = "Enrichment, with one standard error to each side. Blue differs from 1, allowing for the number of tests."
    figure, axis = _forest(caption, "enrichment", rows, "enrichment", 1, ax)
    axis.set_xlabel("Enrichment: the category's share of the total over its share of the variants")
    return figure


def coefficients(result: Partition, ax: Axes | None) -> Figure:
    rows = _with_z(result).sort_values("z", key=abs, ascending=False)
    caption = "What each annotation adds to a variant, given the others, in standard errors. Blue is beyond 3."
    figure, axis = _forest(caption, "coefficients", rows.assign(z_se=1, clear=rows.z.abs() > 3), "z", 0, ax)
    axis.set_xlabel("Coefficient over its standard error")
    return figure


def cell_summary(result: CellTypes) -> str:
    table, best = result.table, result.table.iloc[0]
    text = f"**Cell types that add to the heritability of {escape(result.baseline.name)}: "
    text += f"{listed(table.cell_type[table.q < FDR]) or 'none'}**, of {len(table)} at a false discovery rate of "
    return f"{text}{FDR:.0%}. The smallest p-value is {best.p:.2g}, for {escape(best.cell_type)}."


def cell_cautions(result: CellTypes) -> Iterator[Caution]:
    yield from _weak([result.baseline])
    table = result.table
    if len(names := table.cell_type[table.p.isna()]):
        yield Caution("Not tested", f"These are empty, or add nothing new to the baseline: {listed(names)}.")


def cell_methods(result: CellTypes) -> str:
    return (
        f"Each of {counted(len(result.tests), 'annotation')} was added in turn, with any controls of its own, to a "
        f"stratified LD score regression on {escape(result.baseline.settings.scores)}, and its coefficient was tested "
        "for being above zero (Finucane et al. 2018, *Nature Genetics* 50, 621–629). False discovery rates are those "
        "of Benjamini and Hochberg."
    )


def cell_table(result: CellTypes) -> Iterator[Table]:
    rows = result.table.head(MOST_DRAWN).set_axis(["Cell type", "Coefficient", "SE", "p", "FDR"], axis=1)
    yield Table(rows, "The cell types with the smallest one-sided p-values", dict.fromkeys(rows.columns[1:], "{:.2g}"))


def cell_figure(result: CellTypes, ax: Axes | None) -> Figure:
    caption = f"Each cell type's coefficient, with one standard error. Blue has a false discovery rate under {FDR:.0%}."
    figure, axis = _forest(caption, "cell_types", result.table.assign(clear=result.table.q < FDR), "coefficient", 0, ax)
    axis.set_xlabel("Heritability added to each variant, given the baseline")
    return figure


PARTITION = View(
    summary,
    cautions,
    methods,
    plots={"enrichment": enrichment, "coefficients": coefficients},
    topics={"categories": categories, "inputs": lambda result: regression.inputs(result.total)},
)
CELL_TYPES = View(cell_summary, cell_cautions, cell_methods, {"cell_types": cell_figure}, {"cell_types": cell_table})
