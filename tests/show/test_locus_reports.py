"""What the fine-mapping and colocalisation reports say and draw, on made-up data."""

import io
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from made_up_loci import changed, filtered, make_gwas, make_panel

import ldlib
from ldlib.tables import LDMatrix

REGION = "1:1500000-2500000"
HOSTILE = "<script>$_$ **x**"


@pytest.fixture(scope="module")
def panel():
    return make_panel()


@pytest.fixture(scope="module")
def gwas(panel):
    return make_gwas(panel, {"rs100": 10, "rs600": 9})


def warnings(result):
    return {caution.topic: caution.text for caution in result.cautions()}


def draw(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert figure.get_label()
    assert all(ax.get_ylabel() for ax in figure.axes)
    return figure


def test_clean_dense_data_raise_no_caution():
    panel = make_panel(["1"], spacing=300)
    scan = ldlib.fine_map_gwas(make_gwas(panel, {"rs100": 10}), panel)
    assert not warnings(scan)
    assert "has 1 significant locus" in scan.summary().markdown
    assert "led by **rs100**" in scan.loci[0].summary().markdown


def test_sparse_variants_are_said_in_the_answer_too(gwas, panel):
    scan = ldlib.fine_map_gwas(gwas, panel, region=REGION)
    assert "about 100 a megabase" in warnings(scan)["The variants are sparse"]
    assert "may not cause them" in scan.summary().markdown


def test_a_file_of_top_hits_is_called_sparse(gwas, panel):
    scan = ldlib.fine_map_gwas(filtered(gwas, pl.col("variant").is_in(["rs100", "rs600"])), panel)
    assert "The variants are sparse" in warnings(scan)


def test_a_locus_whose_only_variant_has_no_ld_is_still_described(gwas, panel):
    blank = replace(panel, read_rows=lambda rows: panel.read_rows(rows) * (rows != 100))
    scan = ldlib.fine_map_gwas(filtered(gwas, pl.col("variant").is_in(["rs100", "rs140", "rs150"])), blank)
    assert "set aside no variants" in str(scan.loci[0].describe("fit"))


def test_a_strong_variant_that_a_matrix_without_positions_lacks_is_warned_of(gwas, panel):
    rows = np.delete(np.arange(400), 100)
    frame = panel.frame[rows].with_columns(
        chrom=pl.lit(None, pl.String), pos=pl.lit(None, pl.Int64), row=np.arange(399)
    )
    matrix = LDMatrix(frame=frame, source="R", matrix=np.corrcoef(panel.genotypes(rows).T))
    scan = ldlib.fine_map_gwas(filtered(gwas, pl.col("chrom") == "1"), matrix, panel_size=300)
    assert "Strong variants may be missing" in warnings(scan)


def test_signals_elsewhere_are_not_called_left_out_of_a_one_locus_file(gwas, panel):
    expression = filtered(make_gwas(panel, {"rs100": 9}, seed=1), pl.col("chrom") == "1")
    found = ldlib.colocalise(gwas, expression)
    assert not any("left out" in topic for topic in warnings(found))
    assert "At 1 of the 2 loci" in found.summary()


def test_a_peak_just_beyond_the_end_of_a_one_locus_file_is_warned_of(gwas, panel):
    short = filtered(make_gwas(panel, {"rs90": 9}, seed=1), pl.col("chrom").eq("1") & (pl.col("pos") < 2_000_000))
    assert "rs100" in ldlib.colocalise(gwas, short).table["reason"].item()
    assert "rs100" in warnings(ldlib.colocalise(short, gwas))["A stronger signal lies just outside the region"]


def test_an_untested_effect_allele_is_stated_beside_a_sign(gwas, panel):
    guessed = replace(changed(gwas, frequency=pl.lit(None, pl.Float64)), allele_assumed=True)
    for found in ldlib.fine_map_gwas(guessed, panel, region=REGION), ldlib.colocalise(gwas, guessed, region=REGION):
        assert "signs may be reversed" in found.summary()
    borne_out = ldlib.fine_map_gwas(replace(gwas, allele_assumed=True), panel, region=REGION)
    assert "reversed" not in borne_out.summary()


def test_a_chromosome_that_the_panel_lacks_is_in_the_answer(gwas, panel):
    scan = ldlib.fine_map_gwas(gwas, filtered(panel, pl.col("chrom") == "1"))
    assert "could not be analysed**: the panel has nothing to match on 1 other" in scan.summary().markdown
    ax = draw(scan.plot()).axes[0]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1", "2"]
    assert "Not analysed" in ax.get_legend_handles_labels()[1]


def test_no_significant_locus_still_gives_an_answer(panel):
    scan = ldlib.fine_map_gwas(make_gwas(panel, {}), panel)
    assert "has no significant loci" in scan.summary().markdown
    assert not warnings(scan)
    draw(scan.plot())


def test_each_kind_of_trouble_is_named(gwas, panel):
    def topics(gwas=gwas, region=REGION, **options):
        return warnings(ldlib.fine_map_gwas(gwas, panel, region=region, detailed=0, **options))

    flipped = changed(gwas, z=pl.when(variant="rs101").then(-pl.col("z")).otherwise("z"))
    assert "rs101" in topics(flipped)["Some z-scores contradict the LD"]
    assert "rs100" in topics(region="1:2005000-3000000")["A stronger signal lies just outside the region"]
    assert "No variant here is significant" in topics(region="1:3500000-4500000")
    assert "There may be more signals" in topics(effects=1)
    other_build = changed(gwas, pos=pl.col("pos") + 777, variant=pl.col("variant").replace("rs100", "rs100000"))
    assert "Strong variants may be missing" in topics(other_build)


def test_a_matrix_without_positions_is_drawn_in_its_own_order(gwas, panel):
    frame = panel.frame[:150].with_columns(chrom=pl.lit(None, pl.String), pos=pl.lit(None, pl.Int64))
    matrix = LDMatrix(frame=frame, source="R", matrix=np.corrcoef(panel.genotypes(slice(150)).T))
    scan = ldlib.fine_map_gwas(gwas, matrix, panel_size=300, given=["rs100"])
    assert "**rs100**" in scan.summary().markdown
    assert "300 people" in scan.methods()
    axes = draw(scan.plot()).axes
    assert (len(axes), axes[-1].get_xlabel()) == (3, "Variant, in the order given")


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ({}, {}, "Neither A nor B"),
        ({"rs100": 9}, {}, "A shows a signal and B does not"),
        ({}, {"rs100": 9}, "B shows a signal and A does not"),
        ({"rs100": 9}, {"rs140": 9}, "different causal variants"),
        ({"rs100": 9}, {"rs100": -9}, "opposite directions"),
    ],
)
def test_the_verdict_follows_the_truth(panel, first, second, verdict):
    a, b = replace(make_gwas(panel, first, seed=1), name="A"), replace(make_gwas(panel, second, seed=2), name="B")
    assert verdict in ldlib.colocalise(a, b, region=REGION).summary()


def test_shared_noise_and_a_fragile_answer_are_warned_of(gwas, panel):
    same_people = ldlib.colocalise(gwas, make_gwas(panel, {"rs100": 9}), region=REGION)
    assert any("share samples" in topic for topic in warnings(same_people))
    weak = ldlib.colocalise(gwas, make_gwas(panel, {"rs100": 4}, seed=5), region=REGION)
    assert "The answer depends on the prior" in warnings(weak)
    assert not any("share samples" in topic for topic in warnings(weak))


def test_hostile_names_and_ids_stay_text(gwas, panel):
    gwas, panel = (changed(part, variant=pl.lit(HOSTILE) + pl.col("variant")) for part in (gwas, panel))
    gwas, panel = replace(gwas, source=HOSTILE, name=HOSTILE, about=HOSTILE), replace(panel, source=HOSTILE)
    scan, pair = ldlib.fine_map_gwas(gwas, panel), ldlib.colocalise(gwas, gwas, region=REGION, panel=panel)
    for result in (scan, scan.loci[0], pair):
        assert "script" in result.summary()
        for text in (result.summary(), result.methods(), *result.cautions()):
            assert not any(live in text.markdown for live in ("<script", "$", "**x**"))
        draw(result.plot())  # matplotlib raises if it reads $_$ as maths
