"""Telling the genome build, and lifting. The HapMap3 lists of both builds give the right answers."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import ldlib
from ldlib import InputError
from ldlib.read import builds
from ldlib.read.builds import build_of, detect_build, lift
from ldlib.read.datasets import locate
from ldlib.read.lists import read_variants


@pytest.fixture(scope="module")
def hapmap(reference):
    return {build: read_variants(locate(f"hapmap3_{build.lower()}")) for build in ("GRCh37", "GRCh38")}


@pytest.fixture(scope="module")
def height():
    return ldlib.read_sumstats("height")


@pytest.fixture(scope="module")
def height_38(hapmap, height):
    """Height as a study in GRCh38 would give it, with positions for ids."""
    frame = height.frame.drop("pos").join(hapmap["GRCh38"]["variant", "pos"], on="variant", maintain_order="left")
    frame = frame.with_columns(rsid="variant", variant=pl.format("{}:{}", "chrom", "pos"))
    return replace(height, frame=frame)


@pytest.mark.parametrize("build", ["GRCh37", "GRCh38"])
def test_the_build_of_a_genome_and_of_its_loci(hapmap, build):
    assert detect_build(hapmap[build]) == build
    loci = hapmap[build].group_by("chrom", pl.col("pos").floordiv(2_000_000).alias("locus"), maintain_order=True)
    found = [detect_build(rows) for k, (_, rows) in enumerate(loci) if k % 25 == 0]
    assert set(found) <= {build, None}
    assert found.count(build) > 0.8 * len(found)


@pytest.mark.parametrize("size", [0, 30, 1000, 200_000])
def test_other_positions_have_no_build(size):
    positions = np.random.default_rng(size).integers(30_000_000, 30_000_000 + 300 * size + 1, size)
    assert detect_build(pl.DataFrame({"pos": positions}).with_columns(chrom=pl.lit("6"))) is None


def test_positions_outweigh_a_stated_build(height):
    assert build_of(replace(height, build="GRCh38")) == "GRCh37"
    assert build_of(replace(height, build="GRCh38", frame=height.frame[:2])) == "GRCh38"


@pytest.mark.parametrize(("source", "target"), [("GRCh37", "GRCh38"), ("GRCh38", "GRCh37")])
def test_lifted_positions_are_the_other_lists_and_alleles_turn_where_the_order_does(hapmap, source, target):
    rows = hapmap[source].sample(fraction=1, shuffle=True, seed=0)
    lifted = lift(rows, source, target)
    both = lifted.join(hapmap[target], "variant")
    assert (both["pos"] == both["pos_right"]).mean() > 0.9999
    assert both["pos"].null_count() < 0.002 * len(both)
    ordered = lifted.with_columns(old=rows["pos"], turned=lifted["effect_allele"] != rows["effect_allele"])
    ordered = ordered.drop_nulls("pos").sort("chrom", "old")
    backwards = ordered.group_by("turned").agg((pl.col("pos").diff() < 0).mean())
    assert dict(backwards.rows()) == {True: pytest.approx(0.9, abs=0.1), False: pytest.approx(0, abs=0.001)}


def test_a_gwas_without_rsids_finds_its_ld_scores_in_the_other_build(height, height_38):
    scores = ldlib.read_ld_scores("eur", chromosomes=[22])
    found, expected = ldlib.place(height_38, scores), ldlib.place(height, scores)
    assert np.isfinite(found.z).sum() > 0.99 * len(height_38)
    assert (found.z == expected.z)[np.isfinite(found.z)].all()
    assert builds.at_positions_of(height, scores) is height


def test_a_gwas_without_rsids_is_lifted_to_its_panel(height, height_38):
    panel = ldlib.read_panel("eur378_chr22")
    lifted = builds.in_build_of(height_38, panel)
    assert (panel.build, lifted.build, len(lifted)) == ("GRCh37", "GRCh37", len(height_38))
    assert f"left {lifted.frame['pos'].null_count()} of {len(lifted):,} variants" in lifted.notes[-1]
    found, expected = (ldlib.align_to_reference(gwas, panel).frame["variant", "z"] for gwas in (lifted, height))
    assert len(found) > 0.995 * len(height_38)
    assert found.join(expected, on=["variant", "z"], how="anti").is_empty()
    assert builds.in_build_of(height, panel) is height


def test_an_id_from_the_old_build_does_not_match_another_variant(height):
    ids = pl.format("22:{}", "pos")
    panel = ldlib.read_panel("eur378_chr22")
    panel = replace(panel, frame=panel.frame.with_columns(variant=ids))
    placed = pl.when(pl.int_range(pl.len()) % 10 > 0).then("pos")  # the others were lost in lifting
    stale = replace(height, frame=height.frame.with_columns(variant=ids.reverse(), pos=placed))
    found, expected = (ldlib.align_to_reference(gwas, panel).frame["variant", "z"] for gwas in (stale, height))
    assert found.join(expected, on=["variant", "z"], how="anti").is_empty()
    assert len(found) > 0.89 * len(expected)


def test_an_arrays_id_is_not_taken_for_a_position(height):
    ids = pl.col("variant").str.replace("^rs1", "Affx-1")
    panel = ldlib.read_panel("eur378_chr22")
    frame = height.frame.with_columns(ids, pl.when(ids == pl.col("variant")).then("pos"))
    found = ldlib.align_to_reference(replace(height, frame=frame), replace(panel, frame=panel.frame.with_columns(ids)))
    assert len(found) == len(ldlib.align_to_reference(height, panel))


def test_on_a_reversed_strand_a_substitution_is_complemented_and_an_indel_is_lost(reference):
    frame = pl.DataFrame({"effect_allele": ["A", "A", "C"], "other_allele": ["T", "AT", None]})
    lifted = lift(frame.with_columns(chrom=pl.lit("1"), pos=145_990_515), "GRCh38", "GRCh37")
    assert lifted.drop("chrom").rows() == [("T", "A", 145_444_556), ("A", "AT", None), ("G", None, 145_444_556)]


def test_a_region_is_lifted(reference):
    apoe = ldlib.Region("19", 45_411_941, 45_412_079)  # rs429358 to rs7412
    assert builds.lift_region(apoe, "GRCh37", "GRCh38") == ldlib.Region("19", 44_908_684, 44_908_822)
    assert builds.lift_region(ldlib.Region("22", 1, 1000), "GRCh37", "GRCh38") is None


def test_without_the_chain_rsids_still_match(height, height_38, monkeypatch):
    def offline(name):
        raise InputError(f"{name} could not be downloaded.")

    monkeypatch.setattr(builds, "locate", offline)
    named = replace(height_38, frame=height_38.frame.with_columns(variant="rsid"))
    assert "not lifted" in builds.in_build_of(named, height).notes[-1]
    with pytest.raises(InputError, match="grch38_to_grch37"):
        builds.in_build_of(height_38, height)
