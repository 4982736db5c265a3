"""Traits as study files give them."""

import polars as pl
import pytest
from gwas_files import CASES, CONTROLS, N, as_text, simulated

from ldlib import InputError
from ldlib.read.traits import parse_traits, read_trait
from ldlib.tables import Variants


def variants(*ids):
    return Variants(frame=pl.DataFrame({"variant": ids}), source="reference")


@pytest.fixture
def read(tmp_path):
    def read(layout, **settings):
        (tmp_path / "gwas.txt").write_text(as_text(simulated(), f"SNP=id Z=z {layout}"))
        return read_trait(parse_traits({"path": tmp_path / "gwas.txt", **settings})[0])

    return read


def test_names_and_data_sets():
    traits = parse_traits("a/bmi.tsv.gz, b/bmi.txt,height,bipolar")
    assert [trait.name for trait in traits] == ["bmi", "bmi (2)", "Height (UK Biobank)", "Bipolar disorder"]
    assert traits[3].aligned
    assert parse_traits(["height", {"path": "apoe", "name": 7, "n": "1e5"}])[1].n == 100_000


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"path": "a", "prevalance": 0.1}, "Did you mean 'prevalence'"),
        ({"name": "a"}, "needs a `path`"),
        ([], "No trait"),
        ("eur", "not a GWAS"),
        ({"path": "a", "prevalence": 5}, "0.01 for 1%"),
        ({"path": "a", "cases": 5}, "both"),
        ({"path": "a", "n": 9, "n_effective": 5}, "only one"),
        ({"path": "a", "cases": 9, "controls": 9, "n_effective": 5}, "only one"),
        ({"path": "a", "n": "many"}, "positive number"),
        ({"path": "a", "aligned": "perhaps"}, "true or false"),
    ],
)
def test_bad_traits(value, message):
    with pytest.raises(InputError, match=message):
        parse_traits(value)


COUNTS = {"cases": CASES, "controls": CONTROLS}


@pytest.mark.parametrize(
    ("columns", "settings", "expected"),
    [
        ("N=n", COUNTS, (N, None, 0.2)),
        ("", COUNTS, (N, None, 0.2)),
        ("Neff='9000", COUNTS, (None, 9000, 0.2)),
        ("N_case=cases N_ctrl=controls", {}, (N, None, 0.2)),
        ("", {"n_effective": 9000}, (None, 9000, None)),
        ("N='9000", {"columns": {"n_effective": "N"}}, (None, 9000, None)),
    ],
)
def test_each_kind_of_n_comes_with_its_share_of_cases(read, columns, settings, expected):
    gwas = read(columns, prevalence=0.01, **settings)
    assert (*gwas.frame["n", "n_effective"].row(0), gwas.case_fraction) == expected


def test_a_given_effective_n_keeps_the_files_pattern_of_missing_people(tmp_path):
    (tmp_path / "gwas.txt").write_text("SNP Z N\nrs1 1 1000\nrs2 -1 800\n")
    gwas = read_trait(parse_traits({"path": tmp_path / "gwas.txt", "n_effective": 500})[0])
    assert gwas.frame["n_effective"].to_list() == [500, 400]


def test_total_and_effective_n_cannot_be_mixed(read):
    with pytest.raises(InputError, match="If the file's N is the effective N"):
        read("N='12800", prevalence=0.01, **COUNTS)
    with pytest.raises(InputError, match="how many people were cases"):
        read("N=n", prevalence=0.01)
    with pytest.raises(InputError, match="how many people were cases"):
        read("N_case=cases N_ctrl=controls", prevalence=0.01, n=12_800)


def test_gwas_ssf_metadata(read, tmp_path):
    samples = "samples:\n- sample_size: 700\n- sample_size: 300\n"
    (tmp_path / "gwas.txt-meta.yaml").write_text(f"genome_assembly: GRCh38\ncoordinate_system: 0-based\n{samples}")
    gwas = read("CHR=chrom BP=pos")
    assert (gwas.build, *gwas.frame["pos", "n"].row(0)) == ("GRCh38", simulated().pos[0] + 1, 1000)


def test_reference_and_region_lose_nothing_that_could_match(tmp_path):
    (tmp_path / "gwas.txt").write_text("SNP CHR BP Z\nrs1 X 5 1\nrs2 23 900 1\n. 23 7 1\nrs4 2 5 1\nrs5 NA NA 1\n")
    trait = parse_traits(tmp_path / "gwas.txt")[0]
    assert list(read_trait(trait, reference=variants("rs1")).table.variant) == ["rs1", "23:7"]
    assert len(read_trait(trait, reference=variants("X:5:A:G"))) == 5
    assert list(read_trait(trait, region="X:1-10").table.variant) == ["rs1", "rs2", "23:7", "rs5"]


def test_gwas_ssf_metadata_counts_the_cases(read, tmp_path):
    (tmp_path / "gwas.txt-meta.yaml").write_text("samples:\n- {sample_size: 800, case_count: 200, control_count: 600}")
    size = read("", prevalence=0.05).size
    assert (size.values[0], size.case_fraction) == (800, 0.25)
