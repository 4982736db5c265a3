"""Files of LD scores."""

import gzip

import numpy as np
import pytest

import ldlib
from ldlib import InputError, read_ld_scores
from ldlib.read import kept, ld_scores
from ldlib.read.inputs import FILES_READ


def write_scores(folder, chromosomes, *, name="ld.{}", end=2000):
    for chrom in chromosomes:
        text = f"CHR\tSNP\tBP\tL2\n{chrom}\trs{chrom}b\t{end}\t2.5\n{chrom}\trs{chrom}a\t1000\t1.5\n"
        (folder / f"{name.format(chrom)}.l2.ldscore.gz").write_bytes(gzip.compress(text.encode()))
        (folder / f"{name.format(chrom)}.l2.M_5_50").write_text("10.5\n")


@pytest.mark.parametrize("source", ["", "ld.", "ld.@", "ld.@.l2.ldscore.gz"])
def test_scores_come_in_genome_order_with_m_summed(source, tmp_path):
    write_scores(tmp_path, range(1, 12))
    scores = read_ld_scores(tmp_path / source)
    assert scores.table.variant.tolist() == [f"rs{chrom}{end}" for chrom in range(1, 12) for end in "ab"]
    assert (scores.m, scores.m_all) == (11 * 10.5, None)


@pytest.mark.parametrize("source", ["", "ld.", "ld.22", "ld.22.l2.ldscore.gz"])
def test_one_chromosome_is_deliberate(source, tmp_path):
    write_scores(tmp_path, [22])
    assert read_ld_scores(tmp_path / source).table.ld_score.tolist() == [1.5, 2.5]


@pytest.mark.parametrize("lost", ["ld.1.*", "ld.7.*", "ld.22.*", "ld.22.l2.ldscore.gz", "ld.3.l2.M_5_50"])
def test_a_missing_file_is_named(lost, tmp_path):
    write_scores(tmp_path, range(1, 23))
    for file in tmp_path.glob(lost):
        file.unlink()
    with pytest.raises(InputError, match=lost.replace("*", "l2.ldscore.gz") + " is missing"):
        read_ld_scores(tmp_path)


def test_human_scores_need_all_22_unless_some_are_chosen(tmp_path):
    write_scores(tmp_path, [1], end=249_000_000)
    write_scores(tmp_path, [2, 3], end=243_000_000)
    with pytest.raises(InputError, match=r"ld\.4\.l2\.ldscore\.gz is missing"):
        read_ld_scores(tmp_path)
    assert read_ld_scores(tmp_path, chromosomes=[1, "chr3"]).m == 21


def test_named_chromosomes_and_two_sets_in_one_folder(tmp_path):
    write_scores(tmp_path, ["2L", "2R", "3L"])
    assert len(read_ld_scores(tmp_path)) == 6
    write_scores(tmp_path, ["2L"], name="weights.{}")
    with pytest.raises(InputError, match="both hold chromosome 2L"):
        read_ld_scores(tmp_path)
    assert len(read_ld_scores(tmp_path / "ld.@")) == 6


def test_the_first_of_a_repeated_id_in_genome_order_is_kept(tmp_path):
    (tmp_path / "a.l2.ldscore").write_text("chr snp bp baseL2\nchr10 x 1 1\nchr2 x 9 2\nchr2 z 5 3\nchr2 y 5 4\n")
    (tmp_path / "a.l2.M_5_50").write_text("4")
    assert read_ld_scores(tmp_path).frame.rows() == [("z", "2", 5, 3), ("y", "2", 5, 4), ("x", "2", 9, 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("CHR\tSNP\tBP\tbaseL2\tcodingL2\n1\trs1\t5\t1\t1\n", "a count of variants for each column"),
        ("CHR\tSNP\tBP\tL2\n1\trs1\t5\t1\n1\trs2\t6\n", r"a\.l2\.ldscore"),
        ("CHR\tSNP\tBP\tL2\n1\trs1\t5\tinf\n", r"a\.l2\.ldscore"),
        ("CHR\tSNP\tBP\tL2\n1\trs1\t5\thigh\n", "L2 holds 'high'"),
        ("CHR\tSNP\tBP\tL2\n", r"a\.l2\.ldscore"),
        ("SNP\tZ\nrs1\t5\n", "must have the columns"),
    ],
)
def test_bad_scores(text, message, tmp_path):
    (tmp_path / "a.l2.ldscore").write_text(text)
    (tmp_path / "a.l2.M_5_50").write_text("4")
    with pytest.raises(InputError, match=message):
        read_ld_scores(tmp_path)


def test_written_scores_read_back_and_replace_all_of_an_earlier_set(tmp_path):
    scores = ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22", region="22:30000000-31000000"))
    ldlib.write_ld_scores(scores, tmp_path / "new" / "22")
    back = read_ld_scores(tmp_path / "new")
    assert (back.m, back.m_all, back.table.variant.tolist()) == (scores.m, scores.m_all, scores.table.variant.tolist())
    np.testing.assert_allclose(back.table[["ld_score", "maf"]], scores.table[["ld_score", "maf"]], atol=5e-5)
    write_scores(tmp_path, [1])
    ldlib.write_ld_scores(read_ld_scores(tmp_path), tmp_path / "new" / "22")
    assert sorted(file.name for file in (tmp_path / "new").iterdir()) == ["22.l2.M_5_50", "22.l2.ldscore.gz"]


def test_the_published_scores(reference):
    scores = read_ld_scores("eur")
    assert (scores.m, scores.frame["chrom"].n_unique()) == (1_173_569, 22)


@pytest.mark.parametrize("chosen", ["21", 21, ["chr21"], "21,"])
def test_one_chromosome_may_be_given_as_text_and_its_files_are_noted(chosen, tmp_path):
    write_scores(tmp_path, [1, 2, 21])
    assert read_ld_scores(tmp_path, chromosomes=chosen).chromosomes == ["21"]
    assert {tmp_path / "ld.21.l2.ldscore.gz", tmp_path / "ld.21.l2.M_5_50"} <= FILES_READ.keys()


def test_runs_for_different_chromosomes_get_different_names(tmp_path):
    write_scores(tmp_path, range(1, 6))
    for chosen in "1, 2", "3, 4", "5":
        ldlib.write_ld_scores(read_ld_scores(tmp_path, chromosomes=chosen), tmp_path / "new" / "@")
    assert read_ld_scores(tmp_path / "new").frame.equals(read_ld_scores(tmp_path).frame)


@pytest.mark.parametrize("source", ["", "@"])
def test_the_spare_chromosome_6_of_ldscs_download_is_passed_over(source, tmp_path):
    write_scores(tmp_path, range(1, 23), name="{}")
    write_scores(tmp_path, [6], name="{}_old")
    assert read_ld_scores(tmp_path / source).m == 22 * 10.5


def test_scores_without_counts_serve_only_as_weights(tmp_path):
    scores, gwas = ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22")), ldlib.read_sumstats("height")
    ldlib.write_ld_scores(scores, tmp_path / "weights.22")
    for file in tmp_path.glob("*.l2.M*"):
        file.unlink()
    weights = read_ld_scores(tmp_path / "weights.")
    assert ldlib.heritability(gwas, scores, weights=weights).h2 == pytest.approx(
        ldlib.heritability(gwas, scores).h2, rel=1e-4
    )
    with pytest.raises(InputError, match=r"can only be the weights.*l2\.M_5_50"):
        ldlib.heritability(gwas, weights)


def test_a_large_set_is_parsed_once_and_only_the_latest_are_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(ld_scores, "KEPT_FROM", 0)
    monkeypatch.setattr(kept, "MOST_KEPT", 4)
    for end in range(2000, 2005):
        write_scores(tmp_path, [1, 2], end=end)
        assert read_ld_scores(tmp_path).frame["pos"].max() == end
    assert read_ld_scores(tmp_path, chromosomes=2).chromosomes == ["2"]
    assert len(list(tmp_path.glob("cache/ldlib/parsed/*"))) < 6
    monkeypatch.setattr(ld_scores, "read_categories", None)
    assert read_ld_scores(tmp_path).frame["pos"].max() == end


@pytest.mark.parametrize("header", ["CHR,SNP,BP,baseL2,BCL2L2", "chr,snp,bp,BASE l2,BCL2 l2"])
def test_base_is_the_plain_score_however_it_is_written(header, tmp_path):
    (tmp_path / "a.l2.ldscore").write_text(f"{header}\n1,rs1,5,7.5,2\n")
    (tmp_path / "a.l2.M_5_50").write_text("40 4")
    scores = read_ld_scores(tmp_path)
    assert (scores.m, scores.frame["ld_score"][0], scores.categories.names[1]) == (40, 7.5, "BCL2")
