"""Signs, scales, sample sizes and repeated rows in GWAS files."""

import gzip
import math

import numpy as np
import pandas as pd
import pytest
from gwas_files import CASES, CONTROLS, LAYOUTS, N, as_text, laid_out, recoded, simulated
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.special import log_ndtr

import ldlib
from ldlib import InputError
from ldlib.read.formats import FORMATS

TRUTH = simulated()


@pytest.fixture
def read(tmp_path):
    def read(text, name="gwas.txt", **options):
        (tmp_path / name).write_text(text)
        return ldlib.read_sumstats(tmp_path / name, **options)

    return read


def test_every_format_has_a_layout_here():
    assert {form.name for form in FORMATS} <= set(LAYOUTS)


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=2, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 2**31))
def test_each_format_gives_the_signs_and_n_that_were_written(read, layout, seed):
    truth = recoded(TRUTH, seed)
    gwas, written = read(as_text(truth, layout)), {column.split("=", 1)[1] for column in LAYOUTS[layout].split()}
    table = gwas.table
    assert (gwas.reading["Format"], gwas.allele_assumed) == (layout, False)
    np.testing.assert_allclose(table.z, truth.z, atol=1e-8)
    if layout == "PLINK 1.9 .qassoc":
        assert table.effect_allele.isna().all()
    else:
        assert list(table.effect_allele) == list(truth.ea)
        assert layout == "PLINK 1.9 regression" or list(table.other_allele) == list(truth.oa)
    if "id" in written:
        assert list(table.variant) == list(truth.id)
    if written & {"pos", "site", "gtex", "locus"}:
        assert list(table.pos) == list(truth.pos)
        assert set(table.chrom) == {"22"}
    np.testing.assert_allclose(table.frequency, truth.f if written & {"f", "minor", "vcf"} else np.nan)
    has_n = written & {"n", "cases", "vcf", "minor_count"} or layout in ("PGC daner", "eQTL Catalogue")
    np.testing.assert_allclose(table.n, N if has_n else np.nan)
    if {"b", "se"} <= written:
        np.testing.assert_allclose(table[["beta", "se"]], np.c_[truth.z * truth.se, truth.se])


@pytest.fixture(scope="module")
def estimate():
    scores = ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22", region="22:16000000-20000000"), window_kb=200)
    height = ldlib.read_sumstats("height").table.merge(scores.table.variant)
    height = height[~(height.effect_allele + height.other_allele).isin(["AT", "TA", "CG", "GC"])]
    names = {"variant": "id", "effect_allele": "ea", "other_allele": "oa", "frequency": "f"}
    truth = height.rename(columns=names).assign(se=0.02).reset_index(drop=True)
    partner = ldlib.read_sumstats(height.assign(z=height.z + np.random.default_rng(1).normal(size=len(height))))
    return truth, lambda gwas: ldlib.genetic_correlation(gwas, partner, scores, blocks=5).covariance


@pytest.mark.parametrize("layout", ["GWAS-SSF", "PLINK 2", "SAIGE", "METAL", "GWAS-VCF", "LDpred"])
@settings(max_examples=2)
@given(seed=st.integers(0, 2**31))
def test_shuffling_swapping_and_flipping_change_no_estimate(tmp_path_factory, estimate, layout, seed):
    truth, covariance = estimate
    path = tmp_path_factory.mktemp("recoded") / "gwas.txt"
    path.write_text(as_text(recoded(truth, seed), layout))
    expected = covariance(ldlib.read_sumstats(laid_out(truth, "LDSC .sumstats")))
    assert expected > 0
    assert covariance(ldlib.read_sumstats(path, n=N)) == pytest.approx(expected, rel=1e-6)


def test_bare_a1_is_an_assumption_that_columns_can_reverse(read):
    text = as_text(TRUTH, "SNP=id A1=oa A2=ea AF1=g BETA=b SE=se")
    assert read(text).allele_assumed
    assert "A1 was assumed" in read(text).notes[0]
    gwas = read(text, columns={"effect_allele": "A2"})
    assert not gwas.notes
    assert (list(gwas.table.effect_allele), list(gwas.table.other_allele)) == (list(TRUTH.ea), list(TRUTH.oa))
    np.testing.assert_allclose(gwas.table.frequency, TRUTH.f)


def test_a_frequency_named_for_alt_follows_the_effect_allele(read):
    alt = TRUTH.f.where(TRUTH.ea > TRUTH.oa, 1 - TRUTH.f)
    gwas = read(as_text(TRUTH.assign(alt=alt), "ID=id REF=first ALT=last A1=ea ALT_FREQ=alt BETA=b SE=se"))
    np.testing.assert_allclose(gwas.table.frequency, TRUTH.f)


def test_gcta_goes_by_position(read):
    gwas = read(as_text(TRUTH, "name=id ref=ea alt=oa x=f y=b err=se sig=p size=n"), name="trait.ma")
    assert list(gwas.table.effect_allele) == list(TRUTH.ea)
    np.testing.assert_allclose(gwas.table.z, TRUTH.z)


def test_a_minor_frequency_is_not_the_effect_alleles(read):
    table = read(as_text(TRUTH, "deCODE")).table
    assert table.frequency.isna().all()
    np.testing.assert_allclose(table.maf, np.minimum(TRUTH.f, 1 - TRUTH.f))


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("BETA=b SE=variance P=p", "BETA / SE contradicts P"),
        ("BETA=b SE=se P=f", "BETA / SE contradicts P"),
        ("BETA=b SE=se LOG10P=ln", "BETA / SE contradicts LOG10P"),
        ("BETA=or SE=se P=p", "BETA centres on 1.* P "),
        ("BETA=or SE=se", "Name it as odds_ratio"),
        ("OR=b SE=se", "OR has negative values"),
        ("BETA=minus_b Z=z", "Z and BETA disagree in sign"),
        ("BETA=b SE=variance", "variance"),
        ("BETA=b P=mlog", "log10_p or ln_p"),
        ("BETA=b", "alone does not give z"),
        ("BETA=b SE=se beta=minus_b", "two columns called BETA"),
        ("Z=z EAF=pos", "EAF is not between 0 and 1"),
        ("Est=b Err=se", "no column that is known to hold z"),
    ],
)
def test_contradictions_are_refused(read, layout, message):
    with pytest.raises(InputError, match=message):
        read(as_text(simulated(200), f"SNP=id A1=ea A2=oa {layout}"))


@pytest.mark.parametrize(
    "layout",
    [
        "BETA=b P=p",
        "OR=or LOG10P=mlog",
        "BETA=b log10_p=log10",
        "BETA=b ln_p=ln",
        "BETA=b -log10(p)=mlog",
        "BETA=b SE=se P=mlog",
        "BETA=b SE=se logP=ln",
        "OR=or L95=low U95=high",
    ],
)
def test_ways_to_z(read, layout):
    np.testing.assert_allclose(read(as_text(TRUTH, f"SNP=id {layout}")).table.z, TRUTH.z, atol=1e-6)


def test_the_strongest_variants_survive(read):
    gwas = read("SNP BETA SE P\nrs1 -1 NA 1e-400\nrs2 0.9 0.01 0\nrs3 1 0 0.0\nrs4 1 NA <1E-300\nrs5 nan 1 0.2\n")
    z = gwas.table.z
    assert z[0] < 0
    assert log_ndtr(z[0]) + math.log(2) == pytest.approx(-400 * math.log(10))
    assert list(z[1:]) == pytest.approx([90, 38.485, 37.066], abs=1e-3)
    assert "lower bound" in gwas.notes[0]


def test_p_restores_what_four_decimals_lose(read):
    truth = simulated(300)
    table = laid_out(truth.assign(se=truth.se / 15), "MarkerName=id Allele1=ea Allele2=oa Effect=b StdErr=se P-value=p")
    table = table.round({"Effect": 4, "StdErr": 4})
    error = (read(table.to_csv(index=False)).table.z - truth.z)[table.Effect != 0]
    assert error.abs().max() < 1e-6 < 0.1 < (table.Effect / table.StdErr - truth.z).abs().max()


def test_without_an_effect_every_z_is_positive(read):
    gwas = read(as_text(TRUTH, "MarkerName=id Allele1=ea Allele2=oa p=p N=n"), increasing=True)
    np.testing.assert_allclose(gwas.table.z, TRUTH.z.abs())
    assert gwas.increasing
    assert "every z is positive" in " ".join(gwas.notes)


def test_one_of_several_ancestries_must_be_chosen(read):
    text = as_text(TRUTH, LAYOUTS["Pan-UKB"] + " af_meta_hq=g beta_meta_hq=minus_b se_meta_hq=se pval_meta_hq=ln")
    with pytest.raises(InputError, match="one of: EUR, meta_hq"):
        read(text)
    with pytest.raises(InputError, match="no study 'AFR'"):
        read(text, study="AFR")
    gwas = read(text, study="meta_hq")
    np.testing.assert_allclose(gwas.table[["z", "frequency"]], np.c_[-TRUTH.z, 1 - TRUTH.f])
    assert (gwas.build, gwas.table.variant[0]) == ("GRCh37", f"22:16000001:{TRUTH.oa[0]}:{TRUTH.ea[0]}")


def test_one_of_several_vcf_traits_must_be_chosen(read):
    text = """##fileformat=VCFv4.2
##contig=<ID=1,length=9,assembly=GRCh38>
##SAMPLE=<ID=a,TotalControls=900,TotalCases=100>
##SAMPLE=<ID=b,TotalControls=500>
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b
1 5 . A G . PASS RSID=rs5 ES:SE:AF 1:0.5:0.2 3:1:.
1 6 rs6 C T . PASS . SE:ES 0.5:-2 .
""".replace(" ", "\t")
    with pytest.raises(InputError, match="one of: a, b"):
        read(text)
    a, b = read(text, study="a"), read(text, study="b")
    assert a.frame["variant", "z", "n"].rows() == [("rs5", 2, 1000), ("rs6", -4, 1000)]
    assert b.frame["variant", "z", "n"].rows() == [("rs5", 3, 500)]
    assert (a.build, a.case_fraction, b.case_fraction) == ("GRCh38", 0.1, None)


def test_several_traits_in_long_form_are_refused(read):
    with pytest.raises(InputError, match="several traits"):
        read(as_text(pd.concat([simulated(200), simulated(200).assign(z=1.234)], ignore_index=True), "LDSC .sumstats"))


PGC = "ID=id A1=ea A2=oa FCAS=f FCON=f BETA=b SE=se NCAS=cases NCON=controls"


@pytest.mark.parametrize(
    ("layout", "n", "n_effective"),
    [
        (LAYOUTS["PGC daner"] + " Nca='3000 Nco='9000 Neff_half='4400", 12_000, 8800),
        (LAYOUTS["PGC daner"] + " Neff='6000", N, 12_000),
        (PGC + " NEFF='5900", N, 11_800),
        (PGC + " NEFFDIV2='5900", N, 11_800),
        (PGC + " NEFF='9000", N, 9000),
        ("SNP=id Z=z N_case=cases N_control=controls", N, np.nan),
        ("SNP=id Z=z Neff='7000", np.nan, 7000),
        ("SNP=id Z=z N='0", np.nan, np.nan),
        ("MarkerName=id Allele1=ea Allele2=oa Weight=n Zscore=z", N, np.nan),
    ],
)
def test_kinds_of_n(read, layout, n, n_effective):
    text = as_text(TRUTH, layout)
    gwas = read(text)
    np.testing.assert_allclose(gwas.table[["n", "n_effective"]], [[n, n_effective]] * len(TRUTH))
    assert ("effective" in gwas.reading["N"]) == (n_effective > 0)
    np.testing.assert_allclose(read(text, n=123).table[["n", "n_effective"]], [[123, np.nan]] * len(TRUTH))


def test_a_low_but_full_effective_n_is_left_alone(read):
    text = as_text(TRUTH, PGC + " NEFF='5900")
    uneven = as_text(TRUTH.assign(se=np.sqrt(2 / (5900 * TRUTH.f * (1 - TRUTH.f)))), PGC + " NEFF='5900")
    for gwas in (read("##fileFormat=PGCv1.0\n" + text), read(uneven), read(text, columns={"n_effective": "NEFF"})):
        assert set(gwas.table.n_effective) == {5900}
        assert gwas.case_fraction == CASES / (CASES + CONTROLS)


ROWS = """rs1 1 10 A G ADD 1.0 100
rs1 1 10 A G AGE 9.0 900
rs1 1 10 G A ADD -1.1 200
rs2 1 20 A G ADD 2.0 100
rs2 1 20 C G ADD 2.5 100
rs3 1 30 A AT ADD 3.0 100
rs3 1 30 AT A ADD 3.5 100
rs4 1 40 A C ADD 4.0 100
1:40:A:C 1 40 C A ADD -4.0 100
rs5 1 50 A C ADD 5.0 100
rs5 1 50 T G ADD 5.5 100
rs6 1 60 A C ADD NA 100
. 1 70 A C ADD 7.0 100
NA NA NA A C ADD 8.0 100""".splitlines()


@given(rows=st.permutations(ROWS))
def test_one_row_for_each_variant_in_any_order(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("rows") / "gwas.txt"
    path.write_text("\n".join(["SNP CHR BP A1 A2 TEST Z N", *rows]))
    gwas = ldlib.read_sumstats(path)
    assert sorted(gwas.frame["z", "variant"].rows()) == [
        (-1.1, "rs1"), (2, "rs2"), (2.5, "rs2"), (3, "rs3"), (3.5, "rs3"), (4, "rs4"), (5, "rs5"), (7, "1:70:C:A")
    ]  # fmt: skip
    assert [(step.removed, step.remaining) for step in gwas.steps] == [(1, 13), (1, 12), (1, 11), (3, 8)]


def test_ids_give_positions_and_the_other_allele(read):
    gwas = read("SNP A1 Z\nchr1:123:A:G g 1\nX_45_C_T C 2\n2:7 A 3\nrs4:10:A:AC A 4\n")
    assert gwas.frame["variant", "chrom", "pos", "other_allele"].rows() == [
        ("chr1:123:A:G", "1", 123, "A"), ("X_45_C_T", "X", 45, "T"), ("2:7", "2", 7, None), ("rs4", None, None, None)
    ]  # fmt: skip


def test_alleles_are_cleaned(read):
    gwas = read("SNP A1 A2 Z\nrs1 A c 1\nrs2 at NA 1\nrs3 TRUE - 1\nrs4 C 0 1\n")
    assert gwas.frame["effect_allele", "other_allele"].rows() == [("A", "C"), ("AT", None), ("T", "-"), ("C", None)]


def test_a_boolean_array_keeps_rows_and_what_is_known(read):
    gwas = read(as_text(TRUTH, "SAIGE"))
    for condition in (gwas.table.z > 0, gwas.table.sort_values("z").z > 0, (TRUTH.z > 0).to_numpy()):
        kept = gwas.keep(condition)
        assert list(kept.table.variant) == list(TRUTH.id[TRUTH.z > 0])
        assert (kept.case_fraction, kept.steps[-1].removed) == (0.2, (TRUTH.z <= 0).sum())
    with pytest.raises(InputError, match="each of the 60 rows"):
        gwas.keep(gwas.table.head().z > 0)
    with pytest.raises(InputError, match="list of variant ids"):
        read(as_text(TRUTH, "SAIGE"), keep=gwas.table.z > 0)
    assert repr(gwas) == "<Sumstats of 60 variants from gwas.txt>"


@pytest.mark.parametrize(
    ("columns", "options", "expected"),
    [
        ("N=n", {}, (N, "N", None, False)),
        ("", {"cases": CASES, "controls": CONTROLS}, (12_800, "total N", 0.2, True)),
        ("N_case=cases N_ctrl=controls", {}, (12_800, "total N", 0.2, True)),
        ("N_case=cases N_ctrl=controls Neff='11000", {}, (11_000, "effective N", 0.5, True)),
        ("Neff='11000", {}, (11_000, "effective N", 0.5, False)),
        ("N=n", {"n_effective": 9000}, (9000, "effective N", 0.5, False)),
    ],
)
def test_the_size_survives_writing_and_the_table(read, tmp_path, columns, options, expected):
    gwas = read(as_text(TRUTH, f"SNP=id A1=ea A2=oa Z=z {columns}"), **options)
    ldlib.write_sumstats(gwas, tmp_path / "out.gz")
    for size in (gwas.size, ldlib.read_sumstats(tmp_path / "out.gz").size, ldlib.read_sumstats(gwas.table).size):
        assert (round(size.effective.max()), size.kind, size.case_fraction, size.binary) == expected


def test_keep(read):
    text = as_text(TRUTH, "fastGWA")
    gwas = read(text, keep={"rs7", "rs3", "rs0"})
    assert list(gwas.table.variant) == ["rs3", "rs7"]
    assert (gwas.steps[0].removed, len(read(text, keep=[]))) == (len(TRUTH) - 2, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"betta": "BETA"}}, "Did you mean 'beta'"),
        ({"columns": {"beta": "BETAS"}}, "Did you mean 'BETA'"),
        ({"n": -1}, "positive number"),
        ({"keep": "ids.txt"}, "list of variant ids"),
        ({"study": "EUR"}, "no study"),
    ],
)
def test_bad_options(read, options, message):
    with pytest.raises(InputError, match=message):
        read(as_text(TRUTH, "fastGWA"), **options)


def test_data_frames_and_parquet(read, tmp_path):
    table = laid_out(TRUTH, "fastGWA")
    gwas = ldlib.read_sumstats(table)
    table.to_parquet(tmp_path / "[gwas].parquet")
    for same in (tmp_path / "[gwas].parquet", table.astype(str), table.set_index("SNP"), gwas.table, gwas.frame):
        assert ldlib.read_sumstats(same).frame.equals(gwas.frame)


def test_written_files_read_back_with_their_kind_of_n(read, tmp_path):
    path = tmp_path / "out.sumstats.gz"
    for layout, header, sizes in (
        ("fastGWA", "SNP A1 A2 Z N", (N, None)),
        ("PGC sumstats-VCF", "SNP A1 A2 Z N N_EFF CASE_FRACTION", (None, 12_000)),
    ):
        ldlib.write_sumstats(read(as_text(TRUTH, layout)), path)
        assert gzip.decompress(path.read_bytes()).decode().splitlines()[0].split("\t") == header.split()
        back = ldlib.read_sumstats(path)
        np.testing.assert_allclose(back.table.z, TRUTH.z, atol=1e-6)
        assert set(back.frame["n", "n_effective"].rows()) == {sizes}


def test_a_failed_write_changes_nothing(read, tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(InputError, match="no sample size"):
        ldlib.write_sumstats(read(as_text(TRUTH, "BOLT-LMM")), tmp_path / "out.gz")
    for place in ("folder", "absent/out.gz", "gwas.txt/out.gz"):
        with pytest.raises(InputError, match="cannot be written"):
            ldlib.write_sumstats(read(as_text(TRUTH, "fastGWA")), tmp_path / place)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["folder", "gwas.txt"]
