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


def test_a_gwas_that_lost_every_row_is_not_told_to_share_rsids(height):
    with pytest.raises(InputError, match=r"No variant of height is left \(.*maf"):
        ldlib.align_to_reference(height.keep(pl.col("z") > 99, otherwise="MAF"), ldlib.read_panel("eur378_chr22"))
