"""What the locus figures name and mark. The GWAS are simulated unless they are named data sets."""

import re
from itertools import combinations

import polars as pl
import pytest
from made_up_loci import make_gwas, make_panel
from matplotlib.figure import Figure

import ldlib
from ldlib.show import locus_figures
from ldlib.show.style import _marks, as_png

REGION = "1:1000000-3000000"


@pytest.fixture(scope="module")
def genes():
    """Far more than fit, one every 10 kb. G100 holds rs100."""
    rows = [(f"G{k}", f"ID{k}", "1", 999_000 + 10_000 * k, 1_003_000 + 10_000 * k, "+") for k in range(200)]
    return ldlib.Genes(pl.DataFrame(rows, ["gene", "gene_id", "chrom", "start", "end", "strand"], orient="row"), "G")


@pytest.fixture(scope="module")
def panel():
    return make_panel(["1"])


@pytest.fixture(scope="module")
def gwas(panel):
    return make_gwas(panel, {"rs100": 45, "rs30": 12})


@pytest.fixture(scope="module")
def locus(gwas, panel, genes):
    return ldlib.fine_map_gwas(gwas, panel, region=REGION, genes=genes, in_sample=True, detailed=0).loci[0]


def texts(figure, **wanted):
    found = (text for ax in figure.axes for text in ax.texts)
    return {text.get_text() for text in found if all(getattr(text, f"get_{k}")() == v for k, v in wanted.items())}


def test_leads_and_their_genes_are_named_and_no_name_covers_another(locus):
    figure = locus_figures.locus_plot(locus)
    figure.draw_without_rendering()
    assert {"rs100", "rs30"} <= texts(figure)
    assert texts(figure, fontweight="bold") == {"G100→", "G30→"}
    track = figure.axes[-1]
    assert f"({len(track.texts)} of 200)" in track.get_ylabel()
    assert not any(a.overlaps(b) for a, b in combinations([text.get_window_extent() for text in track.texts], 2))


def test_a_variant_names_itself_under_the_pointer_even_where_p_underflows(locus):
    figure = locus_figures.locus_plot(locus)
    as_png(figure)
    marks = "".join(_marks(figure))
    assert re.search(r">rs100 at 1:2,000,000, p = \d\.\de-4\d\d, PIP = 1, r² = 1<", marks)
    assert len(marks) < 80_000


def test_every_figure_draws_in_given_axes(locus, gwas, panel, genes):
    pair = ldlib.colocalise(gwas, make_gwas(panel, {"rs100": 9}, seed=1), region=REGION, genes=genes)
    for result, kind in (locus, "locus"), (locus, "sets"), (locus, "fit"), (pair, None), (pair, "prior"):
        left, right = (figure := Figure(layout="constrained")).subplots(1, 2)
        assert result.plot(kind, ax=right) is figure
        figure.draw_without_rendering()
        assert not left.has_data()
        assert all(ax.get_position().x0 > left.get_position().x1 for ax in figure.axes if ax is not left)


def test_the_apoe_figures_show_apoe_and_all_of_its_set(reference):
    gwas, panel = ldlib.read_trait("apoe"), ldlib.read_panel("apoe_panel")
    locus = ldlib.fine_map_gwas(gwas, panel, region="19:44900000-45950000", detailed=0).loci[0]
    whole, close = locus_figures.locus_plot(locus), locus_figures.sets_plot(locus)
    assert "APOE→" in texts(whole, fontweight="bold") & texts(close, fontweight="bold")
    assert "GRCh37" in whole.axes[-1].get_xlabel()
    assert set(locus.own.drop_nulls("credible_set")["variant"]) <= texts(close)


def test_a_lead_without_ld_is_marked_and_r2_is_with_the_next(gwas, panel):
    locus = ldlib.fine_map_gwas(gwas, panel.keep(pl.col("variant") != "rs100"), region=REGION, detailed=0).loci[0]
    legend = locus_figures.locus_plot(locus).axes[0].get_legend()
    [proxy] = locus.frame.filter(pl.col("r2_with_lead") > 0.999)["variant"]
    assert (locus.lead["variant"], legend.get_title().get_text()) == ("rs100", f"$r^2$ with {proxy}")
    assert "Not in the LD" in [text.get_text() for text in legend.get_texts()]
