"""Matching variants and orienting alleles, for a locus and for a regression."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ldlib
from ldlib import InputError, align_to_reference, place
from ldlib.align.to_scores import shared_rows
from ldlib.tables import SUMSTATS_SCHEMA, LDScores, Sumstats, Variants, clean_chromosome

COMPLEMENT = dict(zip("ACGT", "TGCA", strict=True))
PAIRS = list(permutations("ACGT", 2))


def table(alleles, **columns):
    rows = range(1, len(alleles) + 1)
    effect, other = zip(*alleles, strict=True)
    data = {"variant": [f"rs{k}" for k in rows], "chrom": "1", "pos": [1000 * k for k in rows], "n": 1000.0}
    data |= {"effect_allele": effect, "other_allele": other, "z": [float((-1) ** k * k) for k in rows]}
    frame = pl.DataFrame(data | dict.fromkeys(["n_effective", "frequency", "info"]) | columns, strict=False)
    return frame.select(SUMSTATS_SCHEMA.names()).cast(SUMSTATS_SCHEMA)


def gwas_of(alleles, **columns):
    return Sumstats(frame=table(alleles, **columns), source="mine.tsv")


def reference_of(alleles, **columns):
    return Variants(frame=table(alleles, **columns), source="ref")


def scores_for(gwas):
    return LDScores(frame=gwas.frame.select("variant", "chrom", "pos", ld_score=1.0), source="scores", m=100)


def removed(steps):
    return {step.reason: step.removed for step in steps if step.removed}


def obvious_sign(first, second):
    """1 or -1 if two pairs of alleles are one unambiguous variant, else 0."""
    if COMPLEMENT[first[0]] == first[1]:
        return 0
    strands = [tuple(second), tuple(COMPLEMENT[base] for base in second)]
    return 1 if tuple(first) in strands else -1 if tuple(first)[::-1] in strands else 0


def disguised(frame, seed, *, flip):
    """The same GWAS with its rows shuffled, some alleles swapped, and a share on the other strand."""
    rng, effect, other = np.random.default_rng(seed), pl.col("effect_allele"), pl.col("other_allele")
    swap, turn = (pl.Series(rng.random(len(frame)) < share) for share in (0.5, flip))
    frame = frame.with_columns(
        pl.col("^beta$") * (1 - 2 * swap.cast(pl.Int8)),
        effect_allele=pl.when(swap).then(other).otherwise(effect),
        other_allele=pl.when(swap).then(effect).otherwise(other),
        z=pl.when(swap).then(-pl.col("z")).otherwise("z"),
        frequency=pl.when(swap).then(1 - pl.col("frequency")).otherwise("frequency"),
    )
    frame = frame.with_columns(pl.when(turn).then(it.replace(COMPLEMENT)).otherwise(it) for it in (effect, other))
    return frame.sample(fraction=1, shuffle=True, seed=seed)


@pytest.fixture(scope="module")
def height():
    return ldlib.read_sumstats("height")


@pytest.fixture(scope="module")
def panel():
    return ldlib.read_panel("eur378_chr22")


def test_every_pair_of_alleles_gets_the_obvious_sign_in_both_methods():
    firsts, seconds = zip(*product(PAIRS, PAIRS), strict=True)
    expected = np.array(list(map(obvious_sign, firsts, seconds)))
    one, two = gwas_of(firsts), gwas_of(seconds)
    traits = place(one, scores_for(one)), place(two, scores_for(one))
    used, steps = shared_rows(*traits)
    assert (np.sign(traits[0].z * traits[1].z) * used == expected).all()
    assert removed(steps) == {"Indel or strand-ambiguous": 80, "Alleles differ between the traits": 32}
    locus = align_to_reference(one, two).frame
    assert locus["z"].to_list() == (one.frame["z"].to_numpy() * expected)[expected != 0].tolist()


@given(seed=st.integers(0, 1000), flip=st.sampled_from([0, 1]))
def test_a_locus_is_the_same_whatever_the_order_allele_and_strand(height, panel, seed, flip):
    part = replace(height, frame=height.frame[:600])
    plain = align_to_reference(part, panel).frame
    turned = align_to_reference(replace(part, frame=disguised(part.frame, seed, flip=flip)), panel).frame
    assert len(plain) == 600
    assert turned.drop("frequency").equals(plain.drop("frequency"))
    assert np.allclose(turned["frequency"], plain["frequency"])


def test_on_mixed_strands_only_a_clear_frequency_keeps_an_ambiguous_variant(height, panel):
    plain = align_to_reference(height, panel).frame
    mixed = align_to_reference(replace(height, frame=disguised(height.frame, 1, flip=0.5)), panel)
    assert mixed.frame["z"].equals(plain.filter(pl.col("row").is_in(mixed.frame["row"].implode()))["z"])
    lost = mixed.missing
    assert set(lost["reason"]) == {"A/T or C/G variant of unknown strand"}
    assert 0 < len(lost) < 400
    assert (lost["frequency"] - 0.5).abs().max() < 0.2


def test_reversed_alleles_are_refused_by_their_frequencies(height, panel):
    frame = height.frame.with_columns(effect_allele="other_allele", other_allele="effect_allele")
    backwards, scores = replace(height, frame=frame), scores_for(height)
    with pytest.raises(InputError, match="frequencies of height are at odds with eur378_chr22"):
        align_to_reference(backwards, panel)
    with pytest.raises(InputError, match="at odds"):
        shared_rows(place(height, scores), place(backwards, scores))


def test_minor_frequencies_under_another_name_are_not_taken_for_the_effect_alleles(height, panel):
    folded = height.frame.with_columns(frequency=pl.min_horizontal("frequency", 1 - pl.col("frequency")))
    locus = align_to_reference(
        replace(height, frame=disguised(height.frame, 0, flip=0).update(folded["variant", "frequency"], on="variant")),
        panel,
    )
    assert locus.frame["frequency"].count() == 0
    assert locus.frame["maf"].max() <= 0.5


def test_a_mismatch_costs_only_its_row_and_a_multiallelic_site_finds_its_own_allele():
    gwas = gwas_of(["AG", "AC", "AG", "AG"], variant=["rs1", "rs1", "rs2", "rs9"], pos=[1000, 1000, 2000, 9000])
    locus = align_to_reference(gwas, reference_of(["CA", "AC"]))
    assert locus.frame["variant", "z"].rows() == [("rs1", -2.0)]
    assert removed(locus.steps) == {"Not in the reference": 1, "Alleles differ from the reference's": 2}


def test_indels_are_swapped_only_when_an_id_says_that_they_are_one_variant():
    reference = reference_of([("A", "AT")] * 4 + [("A", "G")])
    ids = ["rs1", "1:2000", "1:3000", "rs4", "rs5"]
    gwas = gwas_of([("AT", "A"), ("AT", "A"), ("A", "AT"), ("I2", "D"), ("A", "G")], variant=ids)
    found = dict(align_to_reference(gwas, reference).frame["variant", "z"].rows())
    assert found == {"rs1": 1, "rs3": -3, "rs4": -4, "rs5": -5}


def test_an_effect_allele_alone_is_enough_beside_a_table_with_both():
    lone, full = gwas_of([("A", None), ("G", None), ("A", None)]), gwas_of(["AG", "AG", "AT"])
    assert align_to_reference(lone, full).frame["z"].to_list() == [-1, -2]
    first, second = (place(each, scores_for(full)) for each in (lone, full))
    assert (np.sign(first.z * second.z) * shared_rows(first, second)[0]).tolist() == [1, -1, 0]
    other = place(gwas_of([("T", None), ("A", None), ("A", None)]), scores_for(full))
    assert shared_rows(first, other)[0].tolist() == [False, True, True]


def test_a_table_without_alleles_needs_a_declaration():
    bare = gwas_of([(None, None)] * 3)
    scores, declared = scores_for(bare), replace(bare, aligned=True)
    assert shared_rows(place(declared, scores), place(declared, scores))[0].all()
    with pytest.raises(InputError, match=r"no allele columns.*aligned"):
        shared_rows(place(bare, scores), place(declared, scores))
    with pytest.raises(InputError, match="Only one of"):
        shared_rows(place(declared, scores), place(gwas_of(["AG"] * 3), scores))
    with pytest.raises(InputError, match="no allele columns"):
        align_to_reference(declared, reference_of(["AG"] * 3))


def test_every_z_positive_is_refused_unless_declared(height, panel):
    unsigned, scores = replace(height, frame=height.frame.with_columns(pl.col("z").abs())), scores_for(height)
    with pytest.raises(InputError, match="Every z in height is positive"):
        align_to_reference(unsigned, panel)
    with pytest.raises(InputError, match="Every z in height is positive"):
        shared_rows(place(unsigned, scores), place(height, scores))
    assert len(align_to_reference(replace(unsigned, increasing=True), panel)) == len(height)


def without_rsids(gwas, shift=0):
    frame = gwas.frame.with_columns(pos=pl.col("pos") + shift)
    return replace(gwas, frame=frame.with_columns(variant=pl.format("{}:{}", "chrom", "pos")))


def test_positions_match_on_one_build_and_only_rsids_across_builds(height, panel):
    region = "22:32000000-33000000"
    plain = align_to_reference(height, panel, region=region).frame["variant", "pos", "z"]
    assert align_to_reference(without_rsids(height), panel, region=region).frame["variant", "pos", "z"].equals(plain)
    moved = replace(height, frame=height.frame.with_columns(pos=pl.col("pos") - 400_000))
    locus = align_to_reference(moved, panel, region=region)
    assert locus.frame["variant", "pos", "z"].equals(plain)
    assert "another build" in locus.notes[-1]
    with pytest.raises(InputError, match=r"No variant of height \(22:16471137 .*eur378_chr22 \(rs131538 .*build"):
        align_to_reference(without_rsids(height, -400_000), panel)


def test_the_steps_account_for_every_row(height, panel):
    locus = align_to_reference(height, replace(panel, frame=panel.frame[::2]), region="22:32000000-33000000")
    assert sum(step.removed for step in locus.steps) + len(locus) == len(height)
    assert locus.steps[-1].remaining == len(locus)
    assert len(locus.missing) == removed(locus.steps)["Not in the reference"]


def test_positions_match_within_a_chromosome_whichever_way_x_is_written():
    gwas = gwas_of(["AG"] * 4, variant=list("abcd"), chrom=["23", "1", "2", None], pos=[5, 6, 6, 7])
    locus = align_to_reference(gwas, reference_of(["AG"] * 4, chrom=["X", "2", "3", None], pos=[5, 6, 6, 7]))
    assert locus.frame["variant", "own_variant"].rows() == [("rs1", "a"), ("rs2", "c")]
    assert locus.missing["variant"].to_list() == ["b", "d"]


def test_a_chromosome_has_one_name_however_it_is_written():
    names = clean_chromosome(pl.Series(["Chr01", "1.0", "chr10", "x", None, "2L"]))
    assert names.to_list() == ["1", "1", "10", "X", None, "2L"]
    assert ldlib.Region.parse("Chr01:5-9") == ldlib.Region("1", 5, 9)
