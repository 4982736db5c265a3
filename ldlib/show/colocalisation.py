"""What a colocalisation report says of all its tests: the ranking, the cautions and the methods."""

from collections.abc import Callable, Iterator

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldlib.align.regions import FLANK
from ldlib.analyse.colocalisation import Colocalisations
from ldlib.analyse.pair import PairedLocus
from ldlib.errors import InputError
from ldlib.estimate.colocalisation import HYPOTHESES
from ldlib.show import locus_tables as tables
from ldlib.show import pair as one
from ldlib.show.arrays import CONVINCING
from ldlib.show.locus import assumed_alleles, gathered, place
from ldlib.show.locus_figures import pair_plot
from ldlib.show.style import CONTRAST, ESTIMATE, MUTED, PALETTE, plain, subplots
from ldlib.show.text import Caution, Table, View, counted, escape, listed, probability

REMEDY = (
    "A test needs every variant of the locus from both studies, and not only the significant ones: for QTL, that is "
    "the file of all pairs. If both files are whole, see which variants were removed in reading them."
)


def _labelled(found: Colocalisations) -> pl.DataFrame:
    """The tests, each with the fewest words that tell it from the others."""
    tests = found.tests
    parts = [pl.coalesce("gene_name", "gene")]
    if tests["trait"].n_unique() > 1 or (tests["gene"].has_nulls() and tests["locus"].n_unique() == 1):
        parts.append(pl.col("trait"))
    if tests["locus"].n_unique() > 1:
        parts.append(pl.col("locus"))
    return tests.with_columns(label=pl.concat_str(parts, separator=", ", ignore_nulls=True))


def summary(found: Colocalisations) -> str:
    tests, (first, *others) = _labelled(found), found.names
    tested, absent = tests.drop_nulls("H4"), len(found.loci) - tests["locus"].n_unique()
    if tested.is_empty():
        why = escape(tests["reason"][0]) if len(tests) else "The studies have no variants at a common locus."
        return f"**No verdict can be given** on {escape(first)} and {listed(others)}. {why} {REMEDY}"
    if len(tests) == 1 and found.pairs:
        text = one.summary(found.pairs[0])
    else:
        shared, against = tested.filter(pl.col("H4") >= CONVINCING), listed(others)
        if count := tested["gene"].drop_nulls().n_unique():
            against = f"{counted(count, 'gene')} of {against}"
        text = (
            f"{escape(first)} was tested against {against} at {counted(tested['locus'].n_unique(), 'locus', 'loci')}. "
        )
        if len(shared):
            named = [f"{label} (H4 {probability(h4)})" for label, h4 in shared["label", "H4"].rows()]
            text += (
                f"**A causal variant is shared in {len(shared):,} of {counted(len(tested), 'test')}**: {listed(named)}."
            )
        else:
            text += f"**None of the {counted(len(tested), 'test')} shows a shared causal variant.** The largest "
            text += f"probability of one (H4) is {probability(tested['H4'][0])}, for {escape(tested['label'][0])}."
        text += assumed_alleles(found.traits)
    if untested := len(tests) - len(tested):
        text += f" For {untested:,} more there is no verdict, and a table below gives the reasons."
    if absent:
        text += f" At {absent:,} of the {len(found.loci):,} loci of {escape(first)}, there was nothing to compare."
    return text


def cautions(found: Colocalisations) -> Iterator[Caution]:
    """Of the studies, and of the tests that are shown in detail."""
    for name, samples in zip(found.names[1:], found.samples, strict=True):
        if samples.verdict == "likely":
            text = (
                f"At {samples.variants:,} weakly associated variants, the z-scores of {listed([found.names[0], name])} "
                f"correlate {samples.correlation.value:.2f}, more than their signals can explain. The method assumes "
                "separate people, and shared ones can overstate H4 where the signals are weak."
            )
            yield Caution("The studies seem to share samples", text)
    if (untested := found.tests["reason"].count()) > len(found.tests) / 2:
        yield Caution(f"No verdict was reached in {counted(untested, 'test')}", REMEDY)
    shown = {f"{escape(pair.names[1])} in {place(pair.sides[0].locus)}": one.cautions(pair) for pair in found.pairs}
    yield from gathered(shown, f"{len(shown)} best tests")


def methods(found: Colocalisations) -> str:
    loci = f"in {escape(found.loci[0])}"
    if len(found.loci) > 1:
        loci = f"at each of its {len(found.loci):,} loci (variants with p < {found.threshold:g}, and "
        loci += f"{FLANK // 1000} kb on either side)"
    text = f"{escape(found.names[0])} was compared {loci} with {listed(found.names[1:])}"
    text += ", gene by gene. " if found.rows["gene"].count() else ". "
    if found.rows["reason"].count():
        text += "No verdict was given where few variants were shared, or where they lacked a study's strongest signal. "
    fitted = [pair for pair in found.pairs if len(pair.comparisons) > 1] or found.pairs
    return text + "".join(map(one.methods, fitted[:1]))


def ranking(found: Colocalisations) -> Iterator[Table]:
    tests = found.tests.drop_nulls("H4").with_columns(gene=pl.coalesce("gene_name", "gene"))
    likely = pl.when(pl.col("H4") > 0.5).then(pl.col("shared_variant", "direction"))
    tests = tests.select("locus", "gene", "trait", "H3", "H4", likely, "variants")
    if len(found.tests) > 1:
        caption = "The tests, from the likeliest to share a causal variant; all are in colocalisation.tsv"
        tests = tests if tests["trait"].n_unique() > 1 else tests.drop("trait")
        yield from tables.first_rows(tests.to_pandas(), caption, most=10)


def untested(found: Colocalisations) -> Iterator[Table]:
    rows = _labelled(found).drop_nulls("reason").select(test="label", reason="reason")
    return tables.first_rows(rows.to_pandas(), "The tests with no verdict; all are in colocalisation.tsv")


def ranking_plot(found: Colocalisations, ax: Axes | None) -> Figure:
    tests = _labelled(found).head(8)
    caption = "The probability of each hypothesis in the best tests. A bar that is mostly blue shows a shared cause."
    figure, ax = subplots(caption, name="ranking", ax=ax, height=max(1.1 + 0.24 * len(tests), 1.8))
    left = pl.zeros(len(tests), eager=True)
    for name, colour in zip(reversed(HYPOTHESES), [ESTIMATE, CONTRAST, *PALETTE[3:1:-1], MUTED], strict=True):
        ax.barh(
            range(len(tests)), tests[name].fill_null(0), left=left, color=colour, label=f"{name}: {HYPOTHESES[name]}"
        )
        left += tests[name].fill_null(0)
    for row in tests["H4"].is_null().arg_true():
        ax.text(0.01, row, "no verdict", va="center", color="0.4")
    ax.set_yticks(range(len(tests)), [plain(label[:45]) for label in tests["label"]])
    ax.set(xlabel="Posterior probability", xlim=(0, 1), ylim=(len(tests) - 0.4, -0.6))
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _of_best(plot: Callable[[PairedLocus, Axes | None], Figure]) -> Callable[[Colocalisations, Axes | None], Figure]:
    def draw(found: Colocalisations, ax: Axes | None) -> Figure:
        if not found.pairs:
            raise InputError("No test was kept in detail, so there is none to draw. See the result's `.summary()`.")
        return plot(found.pairs[0], ax)

    return draw


def overview_plot(found: Colocalisations, ax: Axes | None) -> Figure:
    return pair_plot(found.pairs[0], ax) if len(found.tests) == len(found.pairs) == 1 else ranking_plot(found, ax)


COLOCALISATIONS = View(
    summary,
    cautions,
    methods,
    {"overview": overview_plot, "ranking": ranking_plot} | {k: _of_best(plot) for k, plot in one.PAIR.plots.items()},
    {"ranking": ranking, "untested": untested, "inputs": lambda found: tables.inputs(found.traits, found.ld)},
)
