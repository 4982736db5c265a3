"""The GWAS formats, as data. Column names are in order of preference, and compared as `text.simple` writes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

_IDS = """rsid rsids rsnumber rsnum rs dbsnp snp snpid markername markerid marker variantid variant id name snpname
    varid uniqid cptid chrpos predictor"""
PAIRED_ALLELES = "ref refallele referenceallele a2 allele2 a0 allele0 alt altallele a1 allele1"

# What each column can be called in any format. The keys are what `columns=` accepts.
SYNONYMS = {
    "variant": _IDS,
    "second_id": _IDS,
    "chrom": "chrom chr chromosome chrname chrid hg19chrc hg19chr",
    "pos": "pos bp position base_pair_location bppos posb37 poshg19 bphg19 pos19 posb38 poshg38 bphg38 pos38",
    "effect_allele": """effect_allele ea effallele alleleeffect tested_allele testallele coded_allele assessed_allele
        inc_allele risk_allele a1 allele1 alt altallele alternate_allele alternative_allele""",
    "other_allele": f"""other_allele oa nea non_effect_allele noneffallele non_coded_allele dec_allele non_risk_allele
        omitted {PAIRED_ALLELES}""",
    "z": "z zscore zstat zvalue zstatistic gc_zscore",
    "beta": "beta b effect effects effect_size log_odds log_or ln_or log_odds_ratio estimate stdbeta",
    "odds_ratio": "odds_ratio or or_a1 hazard_ratio hr",
    "se": "se standard_error stderr sebeta betase log_or_se se_log_or stderr_log_or stderror",
    "ci_lower": "ci_lower l95 or_95l or_lower",
    "ci_upper": "ci_upper u95 or_95u or_upper",
    "t": "t_stat stat t tvalue",
    "chi_square": "chisq chi2 chi_square",
    "log10_p": """neg_log_10_p_value neg_log10_p neglog10_pval minus_log10_pval minus_log10_p mlog10p mlogp log10p
        log10_pval log10_pvalue nlog10p lp""",
    "ln_p": "ln_p ln_pval ln_pvalue",
    "p": "p pval p_value gc_pvalue",
    "log_p": "logp logpval logpvalue",
    "n": "n n_total total_n ntot sample_size total_sample_size n_samples obs_ct nmiss n_analyzed nobs",
    "cases": "cases n_case n_cases ncas nca case_n cases_n num_cases total_cases case_ct",
    "controls": "controls n_control n_controls n_ctrl n_ctrls ncon nco control_n controls_n num_controls ctrl_ct",
    "n_effective": "n_effective neff effective_n effective_sample_size",
    "half_n_effective": "neff_half neffdiv2",
    "case_fraction": "case_fraction",
    "frequency": """frequency effect_allele_frequency effect_allele_freq eaf eafreq effect_af freq_effect_allele
        freq_tested_allele freq_tested_allele_in_hrs coded_allele_freq af1 a1freq a1frq freq1 freq_a1 frq_a1 eaf_a1
        freq_allele1 freq_allele1_hapmapceu af_allele2 af2 a2freq freq_a2 af_alt alt_af alt_freq freq frq af
        allele_freq allele_frequency frq_u f_u fcon af_controls""",
    "maf": "maf minor_af impmaf minor_allele_frequency",
    "minor_allele": "minor_allele",
    "info": "info impinfo imputation_info info_score mach_r2 imputation_quality",
    "test": "test",
}


@dataclass(frozen=True)
class Format:
    """A header is in this format if it has all of `signature`, where `a|b` means either."""

    name: str
    signature: str
    columns: Mapping[str, str] = field(default_factory=dict)  # in place of SYNONYMS
    z_from: tuple[str, ...] = ("z", "se", "ci", "t", "chi_square", "p")  # each row takes the first that it has
    build: str | None = None


def _alleles(effect: str, other: str, **columns: str) -> dict[str, str]:
    return {"effect_allele": effect, "other_allele": other, **columns}


_SAIGE = _alleles("Allele2", "Allele1", t="")
_HARMONISED = {"variant": "hm_rsid", "chrom": "hm_chrom", "pos": "hm_pos", "frequency": "hm_effect_allele_frequency"}
_HARMONISED |= {name: f"hm_{name}" for name in ("beta", "odds_ratio", "ci_lower", "ci_upper")} | {"z": "", "t": ""}

# The first that fits is taken.
FORMATS = (
    Format(
        "GWAS Catalog, harmonised before 2023",
        "hm_effect_allele",
        _alleles("hm_effect_allele", "hm_other_allele", **_HARMONISED),
    ),
    Format(
        "GWAS-SSF",
        "chromosome base_pair_location effect_allele other_allele",
        _alleles("effect_allele", "other_allele"),
    ),
    Format("GWAS-VCF", "REF ALT ES SE SS", _alleles("ALT", "REF", beta="ES", t="EZ", n="SS", cases="NC", info="SI")),
    Format("PLINK 2", "ID A1 REF|OMITTED OBS_CT", _alleles("A1", "OMITTED REF", z="Z_STAT T_STAT", t="")),
    Format("PLINK 1.9 .assoc", "SNP A1 F_A F_U A2", _alleles("A1", "A2"), ("chi_square", "p")),
    Format("PLINK 1.9 regression", "SNP A1 TEST NMISS STAT", {"effect_allele": "A1", "z": "STAT"}),
    Format("REGENIE", "GENPOS ID ALLELE0 ALLELE1", _alleles("ALLELE1", "ALLELE0", pos="GENPOS"), ("chi_square", "p")),
    Format(
        "BOLT-LMM",
        "ALLELE1 ALLELE0 P_BOLT_LMM_INF|P_BOLT_LMM|P_LINREG",
        _alleles("ALLELE1", "ALLELE0", p="P_BOLT_LMM_INF P_BOLT_LMM P_LINREG"),
    ),
    Format(
        "METAL",
        "MarkerName Allele1 Allele2 Direction|Weight|StdErr",
        _alleles("Allele1", "Allele2", n="N TotalSampleSize N_total Weight", log10_p="log(P)"),
    ),
    Format("SAIGE", "Allele1 Allele2 AF_Allele2|AC_Allele2|Is.SPA|p.value.NA|varT|MissingRate", _SAIGE, ("p", "se")),
    Format("SAIGE, cut down", "CHR POS MarkerID|Tstat Allele1 Allele2 BETA SE p.value", _SAIGE, ("p", "se")),
    Format("fastGWA", "CHR SNP POS A1 A2 AF1 BETA SE", _alleles("A1", "A2", t="")),
    Format("PGC daner", "SNP A1 A2 FRQ_A FRQ_U", _alleles("A1", "A2")),
    Format("PGC sumstats-VCF", "ID A1|EA A2|NEA FCAS FCON", _alleles("EA A1", "NEA A2")),
    Format(
        "FinnGen",
        "#chrom ref alt rsids nearest_genes sebeta",
        _alleles("alt", "ref", frequency="af_alt maf"),
        build="GRCh38",
    ),
    Format(
        "Neale lab", "variant minor_allele n_complete_samples", _alleles("", "", n="n_complete_samples"), build="GRCh37"
    ),
    Format(
        "Pan-UKB",
        "chr pos ref alt beta se low_confidence|low_confidence_EUR|pval_heterogeneity|neglog10_pval_heterogeneity",
        _alleles("alt", "ref"),
        build="GRCh37",
    ),
    Format("deCODE", "Chrom Pos Name effectAllele otherAllele", _alleles("effectAllele", "otherAllele")),
    Format("GIANT 2018", "SNP Tested_Allele Other_Allele", _alleles("Tested_Allele", "Other_Allele")),
    Format("GIANT 2022", "SNPID RSID EFFECT_ALLELE OTHER_ALLELE", _alleles("EFFECT_ALLELE", "OTHER_ALLELE")),
    Format("GIANT 2010 to 2014", "MarkerName Allele1 Allele2 Freq.Allele1.HapMapCEU", _alleles("Allele1", "Allele2")),
    Format("GWAMA", "rs_number reference_allele other_allele", _alleles("reference_allele", "other_allele")),
    Format(
        "SNPTEST",
        "alleleA alleleB frequentist_add_beta_1",
        _alleles(
            "alleleB",
            "alleleA",
            beta="frequentist_add_beta_1",
            se="frequentist_add_se_1",
            p="frequentist_add_pvalue",
            n="all_total",
            maf="all_maf",
        ),
    ),
    Format("GCTA .ma", "SNP A1 A2 freq b se p N", _alleles("A1", "A2")),
    Format("LDSC .sumstats", "SNP A1 A2 Z N", _alleles("A1", "A2")),
)
PLAIN = Format("Plainly named columns", "")
