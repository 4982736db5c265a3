"""Panels in each format give the genotypes that were written."""

import gzip
import pickle
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from panel_files import simulate_genotypes, variant_table, write_plink

from ldlib import (
    InputError,
    Region,
    read_blocks,
    read_ids,
    read_ld_matrix,
    read_panel,
    read_prior_weights,
    read_reference,
)
from ldlib.read.inputs import FILES_READ

COUNTS = simulate_genotypes(11, 8, missing=0.1)
VCF_HEADER = """##fileformat=VCFv4.2
##contig=<ID=chr1>
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"""


def write_vcf(prefix, counts, frame):
    lines = [VCF_HEADER + "\t".join(f"p{i}" for i in range(len(counts)))]
    for row, column in zip(frame.iter_rows(named=True), counts.T, strict=True):
        calls = "\t".join({0: "0/0", 1: "1|0", 2: "1/1"}.get(count, "./.") for count in column)
        lines.append(f"chr{row['chrom']}\t{row['pos']}\t{row['variant']}\tG\tA\t.\t.\t.\tGT\t{calls}")
    Path(f"{prefix}.vcf.gz").write_bytes(gzip.compress(("\n".join(lines) + "\n").encode()))
    return prefix


def write_pgen(prefix, counts, frame):
    import pgenlib

    with pgenlib.PgenWriter(f"{prefix}.pgen".encode(), len(counts), variant_ct=len(frame), nonref_flags=False) as pgen:
        pgen.append_biallelic_batch(np.ascontiguousarray(np.nan_to_num(counts.T, nan=-9), np.int8))
    table = frame.select("chrom", "pos", "variant", "other_allele", "effect_allele")
    rows = table.write_csv(separator="\t", include_header=False)
    Path(f"{prefix}.pvar").write_text(f"##source=simulated\n#CHROM\tPOS\tID\tREF\tALT\n{rows}")
    Path(f"{prefix}.psam").write_text("#IID\tSEX\n" + "".join(f"p{i}\tNA\n" for i in range(len(counts))))
    return prefix


@pytest.fixture(params=[write_plink, write_pgen, write_vcf])
def write(request):
    return request.param


def test_the_effect_allele_is_the_one_counted(write, tmp_path):
    panel = read_panel(write(tmp_path / "a.b", COUNTS, variant_table(8)))
    assert panel.frame.drop("cm").equals(variant_table(8).drop("cm"))
    assert (panel.people, panel.genotypes().dtype) == (11, np.float32)
    np.testing.assert_array_equal(panel.genotypes(), COUNTS)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(panel)).genotypes([5, 0, 5]), COUNTS[:, [5, 0, 5]])
    assert read_panel(panel.files[0]).frame.equals(panel.frame)


def test_a_region_and_a_subset_of_people(write, tmp_path):
    prefix = write(tmp_path / "p", COUNTS, variant_table(8))
    panel = read_panel(prefix, region="chr1:2,000-4,000", people=["p7", "p2", "stranger"])
    np.testing.assert_array_equal(panel.genotypes(), COUNTS[[2, 7], 1:4])
    assert "1 entries of the list" in panel.notes[0]
    with pytest.raises(InputError, match="no variants in 2:1-9"):
        read_panel(prefix, region="2:1-9")
    with pytest.raises(InputError, match="look like p0"):
        read_panel(prefix, people=["stranger"])


@pytest.mark.parametrize(
    "text",
    [
        "p1\np3\n",
        "FID IID\r\nf1 p1\r\nf3\tp3\r\n",
        "0,p3\n\n0,p1",
        "p1 GBR EUR\np3 FIN EUR",
        "p1,p3",
        "p3, p1,\n",
        "p1 p3 stranger",
        "p1,p3,p1\np3,p1,p3\n",
        "f1 p1 p0 p2 1 -9\nf3 p3 p4 p5 2 -9",
    ],
)
def test_files_of_people(text, tmp_path):
    (tmp_path / "keep").write_text(text)
    panel = read_panel(write_plink(tmp_path / "p", COUNTS, variant_table(8)), people=tmp_path / "keep")
    np.testing.assert_array_equal(panel.genotypes(), COUNTS[[1, 3]])


@pytest.mark.parametrize("source", ["", "chr", "chr@"])
def test_one_fileset_for_each_chromosome(write, source, tmp_path):
    write(tmp_path / "chr10", COUNTS[:, 5:], variant_table(3, chrom="10"))
    write(tmp_path / "chr2", COUNTS[:, :5], variant_table(5, chrom="2"))
    np.testing.assert_array_equal(read_panel(tmp_path / source).genotypes([7, 0, 5]), COUNTS[:, [7, 0, 5]])
    np.testing.assert_array_equal(read_panel(tmp_path / source, region="10:1-9999").genotypes(), COUNTS[:, 5:])
    with pytest.raises(InputError, match="No panel"):
        read_panel(tmp_path / "chr1")


def test_filesets_that_are_not_one_panel(tmp_path):
    write_plink(tmp_path / "eur", COUNTS, variant_table(8))
    write_plink(tmp_path / "other", COUNTS, variant_table(8))
    with pytest.raises(InputError, match="both hold chromosome 1"):
        read_panel(tmp_path)
    write_plink(tmp_path / "other", COUNTS[:5], variant_table(8, chrom="2"))
    with pytest.raises(InputError, match="same people"):
        read_panel(tmp_path)
    (tmp_path / "other.bed").unlink()
    with pytest.raises(InputError, match=r"other\.bed is missing"):
        read_panel(tmp_path)


@pytest.mark.parametrize("damage", [lambda data: data[:-12], lambda data: b"<html>" + data, lambda data: b""])
def test_a_damaged_file_is_named(write, damage, tmp_path):
    file = read_panel(write(tmp_path / "p", COUNTS, variant_table(8))).files[0]
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(InputError, match=file.name):
        read_panel(file)


@pytest.mark.parametrize(("ending", "separator"), [(".bim", " "), (".bim", "   "), (".fam", "\t")])
def test_resaved_lists_read_the_same(ending, separator, tmp_path):
    clean = read_panel(write_plink(tmp_path / "p", COUNTS, variant_table(8)))
    file = tmp_path / f"p{ending}"
    lines = [separator.join(line.lower().split()) for line in file.read_text().splitlines()]
    file.write_bytes(("\ufeff" + "\r\n".join(lines) + "\r\n\r\n").encode())
    assert read_panel(file, people=["p0"]).frame.equals(clean.frame)


@given(ending=st.sampled_from([".bim", ".fam", ".bed"]), at=st.integers(0, 150), junk=st.binary(max_size=4))
def test_mutated_files_raise_only_input_errors(ending, at, junk, tmp_path_factory):
    file = Path(f"{write_plink(tmp_path_factory.mktemp('p') / 'p', COUNTS, variant_table(8))}{ending}")
    file.write_bytes(file.read_bytes()[:at] + junk + file.read_bytes()[at + 2 :])
    try:
        panel = read_panel(file)
    except InputError:
        return
    assert panel.genotypes().shape == (panel.people, len(panel))


def test_a_vcf_splits_alleles_names_variants_and_doubles_haploid_calls(tmp_path):
    (tmp_path / "p.vcf").write_text(VCF_HEADER + "a\tb\tc\td\nchr1\t5\t.\tG\tA,T\t.\t.\t.\tGT\t1/2\t2\t0/.\t0/1\n")
    panel = read_panel(tmp_path / "p.vcf")
    assert panel.table.variant.tolist() == ["1:5:G:A", "1:5:G:T"]
    np.testing.assert_array_equal(panel.genotypes().T, [[1, 0, np.nan, 1], [1, 2, np.nan, 0]])


def test_a_real_vcf_and_one_cut_at_a_block_boundary(reference, tmp_path):
    panel = read_panel("apoe_panel", region="19:45411000-45413000")
    e4 = panel.table.variant.tolist().index("rs429358")
    assert (panel.people, panel.table.effect_allele[e4]) == (503, "C")
    assert panel.genotypes([e4]).mean() / 2 == pytest.approx(0.155, abs=0.001)
    (tmp_path / "cut.vcf.gz").write_bytes(panel.files[0].read_bytes()[:-28])
    with pytest.raises(InputError, match="cut short"):
        read_panel(tmp_path / "cut.vcf.gz")


@pytest.mark.parametrize(
    "text", ["chr1\t0\t10\nchr1\t10\t100000\n", "Blocks\nchr , start , stop\n1,0,10\n\n1,10,1e+05"]
)
def test_blocks_that_touch_share_no_base(text, tmp_path):
    (tmp_path / "blocks").write_text(text)
    assert read_blocks(tmp_path / "blocks") == [Region("1", 1, 10), Region("1", 11, 100_000)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 0 10\n1 5 20", "overlap"),
        ("1 0 10\n1 10 NA", "1 10 NA"),
        ("1 9 2\n1 10 20", "1 9 2"),
        ("1\t10,583\t20,000", "10,583"),
        ("chr a b", "no regions"),
    ],
)
def test_bad_blocks(text, message, tmp_path):
    (tmp_path / "blocks").write_text(text)
    with pytest.raises(InputError, match=message):
        read_blocks(tmp_path / "blocks")


@pytest.mark.parametrize(
    "text", ["rs1\nrs2", "My list\nCHR,SNP\n1,rs1\n\n1,rs2\n", "SNP A1 A2\nrs1 A G\nrs2 C T\n", "rs1, rs2"]
)
def test_lists_of_variant_ids(text, tmp_path):
    (tmp_path / "ids").write_text(text)
    assert read_ids(tmp_path / "ids") == ["rs1", "rs2"]


def test_the_published_blocks(reference):
    assert len(read_blocks("eur_blocks")) == 1703
    assert all(len(read_blocks(file)) > 1400 for file in (reference / "data/blocks").iterdir())


@pytest.mark.parametrize("name", ["ref", "ref.vcf.gz", "."])
def test_a_vcf_is_read_only_near_the_region_however_it_is_named(tmp_path, name):
    frame = variant_table(8)
    write_vcf(tmp_path / "ref", COUNTS, frame.with_columns(pos=frame["pos"] * 1000))
    assert len(read_reference(panel=str(tmp_path / name), region="1:1500000-2500000")) == 4


def test_people_without_a_panel_do_not_read_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_plink(tmp_path / "ref", COUNTS, variant_table(8))
    Path("people.txt").write_text("p1\np2\np3\n")
    with pytest.raises(InputError, match="No panel was given"):
        read_reference(people="people.txt")


def test_every_file_of_a_panel_is_noted(write, tmp_path):
    (tmp_path / "keep").write_text("p1\np3\n")
    read_panel(write(tmp_path / "p", COUNTS, variant_table(8)), people=tmp_path / "keep")
    assert set(tmp_path.iterdir()) <= FILES_READ.keys()


@pytest.mark.parametrize("read", [read_panel, read_ld_matrix, read_blocks, read_ids])
def test_a_missing_file_says_where_it_was_looked_for(read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=str(tmp_path)):
        read("ref/absent")


def test_a_mistyped_data_set_is_named():
    with pytest.raises(InputError, match="Did you mean the data set 'eur378_chr22'"):
        read_panel("EUR378_chr_22")


@pytest.mark.parametrize(("write", "module"), [(write_vcf, "cyvcf2"), (write_pgen, "pgenlib")])
def test_a_missing_library_is_to_be_installed_by_this_pythons_pip(write, module, tmp_path, monkeypatch):
    prefix = write(tmp_path / "p", COUNTS, variant_table(8))
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError) as refusal:
        read_panel(prefix)
    assert str(refusal.value).endswith(f"{shlex.quote(sys.executable)} -m pip install {module}")


def test_a_long_line_of_people_is_read_to_its_end(tmp_path):
    (tmp_path / "keep").write_text(",".join(f"p{i}" for i in range(3000)))
    prefix = write_plink(tmp_path / "p", simulate_genotypes(3001, 2), variant_table(2))
    assert read_panel(prefix, people=tmp_path / "keep").people == 3000


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ("1,000 2", None),
        ("1,000,000 20,000", None),
        ("1.000 0,5", None),
        ("1,000 0,500", [1, 0.5]),
        ("1.000 2e3", [1, 2000]),
    ],
)
def test_a_comma_in_a_weight_is_a_decimal_only_if_the_file_shows_it(weights, expected, tmp_path):
    (tmp_path / "w").write_text("variant\tweight\nrs1\t{}\nrs2\t{}\n".format(*weights.split()))
    if expected:
        assert read_prior_weights(tmp_path / "w") == dict(zip(["rs1", "rs2"], expected, strict=True))
    else:
        with pytest.raises(InputError, match="thousands or decimals"):
            read_prior_weights(tmp_path / "w")
