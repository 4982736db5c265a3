"""Files that could be misread in silence: each gives the right values, or a message with the cause."""

import gzip
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from gwas_files import LAYOUTS, N, as_text, laid_out, run, simulated

import ldlib
from ldlib import InputError
from ldlib.read.gwas_file import GwasFile
from ldlib.read.options import Options
from ldlib.tables import Region, chromosome_key, is_human

TRUTH = simulated()
NAMED = "SNP=id EA=ea OA=oa "


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "gwas.txt").write_text(content if isinstance(content, str) else content.to_csv(index=False))
        return ldlib.read_sumstats(tmp_path / "gwas.txt", **options)

    return read


def two_studies(layout, column, shared=1):
    first, second = laid_out(TRUTH[: 30 + shared], layout), laid_out(TRUTH[30:].assign(z=-TRUTH.z / 2), layout)
    return pd.concat([first.assign(**{column: "ENSG1.4"}), second.assign(**{column: "ENSG12"})])


@pytest.mark.parametrize("column", ["gene", "molecular_trait_id", "Tissue", "phenotype", "study", "cell_type_2"])
def test_one_variant_under_two_labels_is_no_duplicate(read, column):
    table = two_studies(NAMED + "Z=z", column)
    with pytest.raises(InputError, match=r"more than one .*ENSG12.*Set `study`"):
        read(table)
    np.testing.assert_allclose(read(table, study="ensg1").table.z, TRUTH.z[:31])
    with pytest.raises(InputError, match=f"no study 'ENSG' in {column}"):
        read(table, study="ENSG")


def test_a_gene_column_that_only_annotates_is_harmless(read):
    table = laid_out(TRUTH, NAMED + "Z=z Gene=id")
    assert len(read(pd.concat([table, table[:9].assign(Gene="other")]))) == len(TRUTH)


@pytest.mark.parametrize(("layout", "column"), [("GTEx or tensorQTL", "gene_id"), ("eQTLGen", "Gene")])
def test_a_qtl_file_streams_by_position_with_its_genes(read, layout, column):
    with pytest.raises(InputError, match=f"more than one {column}"):
        read(two_studies(layout, column, shared=0))
    file = GwasFile(two_studies(layout, column), Options())
    rows = pl.concat(file.batches(where=("elsewhere", lambda batch: batch["pos"] == TRUTH.pos[30])))
    assert file.has_genes
    assert rows["gene", "effect_allele", "n"].rows() == [(gene, TRUTH.ea[30], N) for gene in ("ENSG1.4", "ENSG12")]
    assert file.finish(rows).build == {"Gene": "GRCh37", "gene_id": "GRCh38"}[column]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("TEST='DOM Z=z", "additive"),
        ("Model='REC-WGR-LR Z=z", "additive"),
        ("Z=z N='3", "at most 3. That may count studies"),
        ("BETA=b SE=se BETA_cond='1 SE_cond='1", "a result in BETA and another .* cond"),
        ("Z=z joint_z='1 joint_p='0.3", "a result in Z and another .* joint"),
        ("Stat=chi Direction=b", "Stat is never negative"),
        ("Z_smooth=z", "no column that is known to hold z"),
    ],
)
def test_refusals(read, layout, message):
    with pytest.raises(InputError, match=message):
        read(as_text(TRUTH, NAMED + layout))


def test_either_of_two_results_can_be_chosen(read):
    text = as_text(TRUTH, NAMED + "Z=z BETA=b SE=se meta_beta=minus_b meta_se=se")
    np.testing.assert_allclose(read(text, study="meta").table.z, -TRUTH.z)
    np.testing.assert_allclose(read(text, columns={"beta": "BETA"}).table.z, TRUTH.z)


@pytest.mark.parametrize("layout", ["CHISQ=chi Direction=plus", "P=p Sign=b", "Z=z z_het='1 p_het='0.3 Direction='+-"])
def test_a_sign_may_have_a_column_of_its_own(read, layout):
    text = as_text(TRUTH.assign(plus=np.where(TRUTH.z > 0, "+", "-")), NAMED + layout)
    np.testing.assert_allclose(read(text).table.z, TRUTH.z)


def test_a_count_of_missing_people_is_no_n(read):
    assert read(as_text(TRUTH, NAMED + "Z=z n_miss='45")).table.n.isna().all()


def test_an_n_that_the_top_hits_rule_out_is_refused(read):
    text = as_text(TRUTH.assign(chrom=np.arange(60) % 22 + 1, z=TRUTH.z * 5), NAMED + "CHR=chrom Z=z")
    assert len(read(text, n=130_644)) == 60
    with pytest.raises(InputError, match=r"at most 130\. The best variant of each chromosome"):
        read(text, n=130)


@pytest.mark.parametrize(("layout", "rounded"), [("L95=low U95=high", ["OR", "L95", "U95"]), ("SE=se", ["OR"])])
def test_an_exact_p_beats_an_odds_ratio_of_two_decimals(read, layout, rounded):
    truth = simulated(300)
    table = laid_out(truth.assign(se=truth.se / 2), f"{NAMED}OR=or P=p {layout}").round(dict.fromkeys(rounded, 2))
    found = read(table).table.merge(truth, left_on="variant", right_on="id")
    assert len(found) > 290
    assert (found.z_x - found.z_y)[found.z_y.abs() > 1].abs().max() < 1e-6


def test_minus_nine_is_a_code_only_beside_another(read):
    gwas = read("SNP Z P EAF N\nrs1 -9 -9 0.2 100\nrs2 -9 2.26e-19 -9 -9\nrs3 1 0.317 -9 100\nrs4 -9 NA -9 100\n")
    assert gwas.frame["variant", "z", "frequency", "n"].rows() == [("rs2", -9, None, None), ("rs3", 1, None, 100)]


def test_columns_of_particular_tools(read):
    assert set(read(as_text(TRUTH, NAMED + "Z=z Rsq='0.4")).table["info"]) == {0.4}
    assert set(read(as_text(TRUTH, NAMED + "Z=z CHR='NC_000022.11")).table.chrom) == {"22"}
    htp = read(as_text(TRUTH, "REGENIE --htp"))
    assert (htp.case_fraction, set(htp.table["info"])) == (0.2, {0.98})
    linear = "Ref=oa Alt=ea Name=id Effect=b LCI_Effect='NA Pval=p Num_Cases=n Num_Controls='NA"
    np.testing.assert_allclose(read(as_text(TRUTH, linear)).table[["z", "n"]], np.c_[TRUTH.z, [N] * 60])
    assert set(read(as_text(TRUTH, LAYOUTS["rvtests"].replace("=n ", "='900:300:600 "))).table.n) == {900}
    cojo = read(as_text(TRUTH, "Chr=chrom SNP=id bp=pos refA=ea freq=f b='1 se='1 p='0.3 n=n bC=b bC_se=se pC=p"))
    np.testing.assert_allclose(cojo.table.z, TRUTH.z)
    gwama = read(as_text(TRUTH, LAYOUTS["GWAMA"].replace("beta=b se=se", "OR=or OR_se=se effects='+-")))
    np.testing.assert_allclose(gwama.table.z, TRUTH.z)


def test_a_vcf_gives_its_effective_n_and_a_total_in_e_notation(read):
    header = "##SAMPLE=<ID=T,TotalControls=1e+05,TotalCases=5000>\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT T\n"
    gwas = read(f"{header}1 5 rs1 A G . PASS . ES:SE:NE 0.1:0.05:9000\n".replace(" ", "\t"))
    assert gwas.frame["n", "n_effective"].row(0) == (105_000, 9000)


def test_alleles_in_an_id_are_an_assumption(read):
    gwas = read(as_text(TRUTH, "SNP=site Z=z"))
    assert (list(gwas.table.effect_allele), gwas.allele_assumed) == (list(TRUTH.ea), True)
    assert read(as_text(TRUTH, "SNP=site Z=z"), aligned=True).table.effect_allele.isna().all()


@pytest.fixture(scope="module")
def height():
    """Coded for the allele that is not the reference, as in a VCF."""
    table = ldlib.read_sumstats("height").table[::20]
    names = {"variant": "id", "other_allele": "ea", "effect_allele": "oa"}
    return table.rename(columns=names).assign(z=-table.z, f=1 - table.frequency)


@pytest.mark.parametrize("site", ["SNP=id", "CHR=chrom BP=pos"])
@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("A1=oa A2=ea FRQ=f", "FRQ is the other allele's frequency"),
        ("A1=oa A2=ea AF2=f", "AF2 is named for the other allele"),
        ("A1=oa A2=ea", "always the genome's reference"),
    ],
)
def test_a_guess_that_the_data_contradict_is_refused(read, height, site, layout, message):
    text = as_text(height, f"{site} BETA=b SE=se {layout}")
    with pytest.raises(InputError, match=f'{message}.*columns={{"effect_allele": "A2"}}'):
        read(text)
    assert list(read(text, columns={"effect_allele": "A2"}).table.effect_allele) == list(height.ea)


@pytest.mark.parametrize(
    ("layout", "untested"),
    [
        ("A1=ea A2=oa BETA=b SE=se", False),
        ("A1=oa A2=ea AF1=g BETA=minus_b SE=se", False),
        ("A1=oa A2=ea Z=z N=n", False),  # ldsc's own format defines A1
        ("A1=first A2=last BETA=b SE=se", True),
    ],
)
def test_a_guess_is_flagged_only_if_nothing_tests_it(read, height, layout, untested):
    gwas = read(as_text(height, f"SNP=id {layout}"))
    assert gwas.allele_assumed == bool(gwas.notes) == untested


def test_positions_that_meet_by_chance_test_nothing(read, height):
    others = height.assign(ea=np.roll(height.ea, 1), oa=np.roll(height.oa, 1))
    others["f"] = height.f.where(others.ea == height.oa, 1 - height.f)  # opposed wherever the alleles happen to fit
    assert read(as_text(others, "CHR=chrom BP=pos A1=ea A2=oa FRQ=f BETA=b SE=se")).allele_assumed


def test_chromosome_23_is_x_only_where_there_is_no_other():
    cattle, people = (pl.DataFrame({"chrom": names, "pos": 5}) for names in (["23", "X", "29"], ["1", "X"]))
    assert [len(cattle.filter(Region(name, 1, 9).holds())) for name in ("23", "X")] == [1, 1]
    assert people.filter(Region("23", 1, 9).holds())["chrom"].to_list() == ["X"]
    assert cattle.select(chromosome_key(pl.col("chrom")).n_unique()).item() == 3
    assert (is_human(cattle), is_human(people)) == (False, True)


@pytest.mark.skipif(sys.platform != "linux", reason="measures memory through /proc")
@pytest.mark.parametrize("fault", ["repeated rows", "nested aliases"])
def test_inputs_that_would_fill_memory_are_refused_under_a_cap(tmp_path, fault):
    header, rows = as_text(simulated(200), "LDSC .sumstats").encode().split(b"\n", 1)
    copies, message = (4000, "more than three times each") if fault == "repeated rows" else (1, "aliases")
    (tmp_path / "gwas.gz").write_bytes(gzip.compress(header + b"\n") + gzip.compress(rows * 100) * copies)
    if fault == "nested aliases":
        levels = [f"a{k}: &a{k} [{', '.join([f'*a{k - 1}'] * 9)}]" for k in range(1, 12)]
        (tmp_path / "gwas.gz-meta.yaml").write_text("\n".join(["a0: &a0 x", *levels, "samples: *a11"]))
    printed, megabytes = run(
        "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))\n"
        "resource.setrlimit(resource.RLIMIT_CPU, (20, 20)); import ldlib\n"
        f"try: ldlib.read_trait({str(tmp_path / 'gwas.gz')!r})\nexcept ldlib.InputError as error: print(error)"
    )
    assert message in printed
    assert megabytes < 800


@pytest.mark.parametrize(
    "layout",
    [
        "locus=locus alleles=hail CHR=chrom POS=pos Allele1=oa Allele2=ea AF_Allele2=f BETA=b SE=se N=n",
        "variant=site A1=oa A2=ea n_complete_samples=n beta=b se=se",
        "SNP=id A1=oa A2=ea N=n AF=f SCORE=b VAR=variance PVAL=p",
        "SNP=id A1=ea A2=oa Z='0.3 N=n mtag_beta=b mtag_se=se",
        "SNP=site REF=oa ALT=ea all_meta_N='25 all_inv_var_meta_beta=b all_inv_var_meta_sebeta=se"
        " all_inv_var_meta_cases=cases all_inv_var_meta_controls=controls",
        NAMED + "Z=z N.miss='45 Nsample=n",
    ],
)
def test_relatives_of_known_formats(read, layout):
    table = read(laid_out(TRUTH, layout)).table
    np.testing.assert_allclose(table.z, TRUTH.z)
    assert (list(table.effect_allele), set(table.n)) == (list(TRUTH.ea), {N})


def test_the_wald_test_of_rvtests_loses_only_its_covariates(read):
    table = laid_out(TRUTH, "CHROM=chrom POS=pos REF=oa ALT=ea N_INFORMATIVE=n Test=locus Beta=b SE=se")
    np.testing.assert_allclose(read(pd.concat([table, table.assign(Test="age", Beta=0)])).table.z, TRUTH.z)


@pytest.mark.parametrize("column", ["ENSG", "SeqId", "exposure", "metabolite_name", "sample_group"])
def test_other_names_for_a_trait_keep_rows_apart(read, column):
    with pytest.raises(InputError, match=f"more than one {column}"):
        read(two_studies(NAMED + "Z=z", column))


def test_a_count_of_cohorts_names_no_study(read):
    table = laid_out(TRUTH, NAMED + "Z=z N=n N_cohorts='9")
    np.testing.assert_allclose(read(pd.concat([table, table[:2].assign(Z=0, N=50, N_cohorts=1)])).table.z, TRUTH.z)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        (NAMED + "Z=z genetic_model='recessive", "additive"),
        (LAYOUTS["SAIGE"] + " BETA_c='1 SE_c='1 p.value_c='0.3", "a result in BETA and another"),
        (NAMED + "Z=z TEST='ADD-INT_SNPxAGE", "additive"),
        ("SNP=id REF=ea ALT=oa REF_FRQ=f Z=z", "REF_FRQ is named for the other allele"),
    ],
)
def test_other_tests_results_and_alleles_are_refused(read, layout, message):
    with pytest.raises(InputError, match=message):
        read(laid_out(TRUTH, layout))


def test_a_short_file_of_rounded_odds_ratios_takes_z_from_p(read):
    table = laid_out(TRUTH, NAMED + "OR=or SE=se P=p").round({"OR": 2, "SE": 2})
    table = table[table.OR != 1]
    np.testing.assert_allclose(read(table).table.z, TRUTH.z[table.index], atol=0.01)


def test_a_frequency_of_no_named_allele_does_not_vouch_for_the_reference_allele(read):
    height = ldlib.read_sumstats("height").table[::40]
    table = height[["variant", "z"]].assign(A1=height.effect_allele, A2=height.other_allele)
    assert read(table.assign(FRQ=height.frequency)).allele_assumed
    assert not read(table.assign(EAF=height.frequency)).allele_assumed


def test_scores_without_a_count_of_all_variants_say_so():
    with pytest.raises(InputError, match=r"no \.l2\.M files"):
        ldlib.LDScores(frame=pl.DataFrame(), source="mine", m=None).check_for_regression()
