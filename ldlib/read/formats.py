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
    "chrom": "chrom chr chromosome chrname chrid snpchr hg19chrc hg19chr",
    "pos": """pos bp position base_pair_location basepair bppos snppos ps beg posb37 poshg19 bphg19 pos19 posb38 poshg38
        bphg38 pos38""",
    "effect_allele": """effect_allele ea effallele alleleeffect tested_allele testallele coded_allele assessed_allele
        inc_allele risk_allele a1 allele1 alt altallele alternate_allele alternative_allele""",
    "other_allele": f"""other_allele oa nea non_effect_allele noneffallele non_coded_allele dec_allele non_risk_allele
        omitted {PAIRED_ALLELES}""",
    "z": "z zscore zstat zvalue zstatistic gc_zscore",
    "beta": "beta b effect effect_size log_odds log_or ln_or log_odds_ratio estimate stdbeta effects",
    "odds_ratio": "odds_ratio or or_a1 hazard_ratio hr",
    "se": "se standard_error stderr sebeta betase log_or_se se_log_or stderr_log_or stderror robust_se_beta",
    "ci_lower": "ci_lower l95 or_95l or_lower",
    "ci_upper": "ci_upper u95 or_95u or_upper",
    "t": "t_stat stat t tvalue",
    "chi_square": "chisq chi2 chi_square",
    "sign": "direction sign score",
    "log10_p": """neg_log_10_p_value neg_log10_p neglog10_pval minus_log10_pval minus_log10_p mlog10p mlogp log10p
        log10_pval log10_pvalue nlog10p lp""",
    "ln_p": "ln_p ln_pval ln_pvalue",
    "p": "p pval p_value gc_pvalue robust_p_value",
    "log_p": "logp logpval logpvalue",
    "n": """n n_total total_n ntot sample_size total_sample_size n_samples num_samples nr_samples obs_ct nmiss
        n_analyzed n_informative nobs nsample""",
    "cases": "cases n_case n_cases ncas nca case_n cases_n num_cases total_cases case_ct case_count",
    "controls": """controls n_control n_controls n_ctrl n_ctrls ncon nco control_n controls_n num_controls ctrl_ct
        control_count""",
    "n_effective": "n_effective neff effective_n effective_sample_size",
    "half_n_effective": "neff_half neffdiv2",
    "case_fraction": "case_fraction",
    "frequency": """frequency effect_allele_frequency effect_allele_freq eaf eafreq effect_af freq_effect_allele
        freq_tested_allele freq_tested_allele_in_hrs coded_allele_freq af1 a1freq a1frq freq1 freq_a1 frq_a1 eaf_a1
        freq_allele1 freq_allele1_hapmapceu af_allele2 af2 a2freq freq_a2 af_alt alt_af alt_freq pooled_alt_af
        freq frq af allele_freq allele_frequency frq_u f_u fcon af_controls""",
    "maf": "maf minor_af impmaf minor_allele_frequency",
    "minor_allele": "minor_allele",
    "info": """info impinfo imputation_info info_score mach_r2 imputation_quality rsq imp_rsq imputation_rsq
        imputation_r2 imp_r2 r2_imp info_r2 minimac_r2 dr2""",
    "test": "test model genetic_model inheritance",
    "gene": "molecular_trait_id phenotype_id probe_id probe gene_id gene protein",
    "gene_name": "gene_symbol gene_name",
    "tissue": "tissue tissue_id cell_type qtl_group",
    "trait": "trait phenotype pheno phenocode outcome",
}
LABELS = ("gene", "gene_name", "tissue", "trait")  # what tells apart the studies in a file's rows
OTHER_LABELS = (
    "(?<!nearest)gene(?!tic)|protein|probe|transcript|tissue|cell|pheno|trait|study|cohort|ancestry|^pop|sex|^ens[eg]"
    "|symbol|group|^(analysis|analyte|aptamer|assay|biomarker|condition|cpg|dataset|disease|endpoint|exon|exposure"
    "|feature|intron|metabolite|peak|pid|seq|target|timepoint|uniprot)(id|name)?$"
)
NOT_LABELS = "(n|nr|num|number)(of)?(stud|cohort)|direction"  # a meta-analysis's tallies


@dataclass(frozen=True)
class Format:
    """A header is in this format if it has all of `signature`, where `a|b` means either."""

    name: str
    signature: str
    columns: Mapping[str, str] = field(default_factory=dict)  # in place of SYNONYMS; no effect allele means "in the id"
    z_from: tuple[str, ...] = ("z", "se", "t", "chi_square", "p", "ci")  # each row takes the first that it has
    build: str | None = None
    if_binary: Mapping[str, str] = field(default_factory=dict)  # what columns become where there are controls


def _alleles(effect: str, other: str, **columns: str) -> dict[str, str]:
    return {"effect_allele": effect, "other_allele": other, **columns}


_SAIGE = _alleles("Allele2", "Allele1", t="")
_HARMONISED = {"variant": "hm_rsid", "chrom": "hm_chrom", "pos": "hm_pos", "frequency": "hm_effect_allele_frequency"}
_HARMONISED |= {name: f"hm_{name}" for name in ("beta", "odds_ratio", "ci_lower", "ci_upper")} | {"z": "", "t": ""}
_VCF = _alleles("ALT", "REF", beta="ES", t="EZ", n="SS", n_effective="NE", cases="NC", info="SI")
_HTP = _alleles("Alt", "Ref", n="Num_Cases", frequency="AAF", ci_lower="LCI_Effect", ci_upper="UCI_Effect")
_HTP |= {"info": "", "info_list": "Info"}
_CATALOGUE = _alleles("alt", "ref", info="r2", allele_count="ac", allele_number="an", gene="molecular_trait_id")
_GTEX = _alleles(
    "", "", beta="slope", se="slope_se", p="pval_nominal", gene="phenotype_id gene_id", minor_count="ma_count"
)
_MTAG = _alleles("A1", "A2", z="mtag_z", beta="mtag_beta", se="mtag_se", p="mtag_pval")
_MTAG |= {"frequency": "FRQ freq meta_freq"}
_COJO = _alleles("refA A1", "A2", beta="bC bJ", se="bC_se bJ_se", p="pC pJ bC_pval")
_SEM = _alleles("A1", "A2", z="Z_Estimate", beta="est", se="se_c SE", p="Pval_Estimate", chi_square="")
_GBMI = {role: f"inv_var_meta_{name} all_inv_var_meta_{name}" for role, name in (("beta", "beta"), ("se", "sebeta"))}
_GBMI |= _alleles("ALT", "REF", p="inv_var_meta_p all_inv_var_meta_p", frequency="all_meta_AF")
_GBMI |= {role: f"{SYNONYMS[role]} all_inv_var_meta_{role}" for role in ("cases", "controls")}
_GBMI |= {"n": f"all_meta_sample_N {SYNONYMS['n']}"}
_RVTESTS = _alleles("ALT", "REF", beta="ALT_EFFSIZE EFFECT BETA", t="", frequency="AF ALL_AF")
_GENESIS = {"z": "Score.Stat Wald.Stat", "beta": "Est", "se": "Est.SE", "p": "Score.pval Wald.pval"}
_GEM = {"beta": "Beta_Marginal", "se": "robust_SE_Beta_Marginal SE_Beta_Marginal"}
_GEM |= _alleles("Effect_Allele", "Non_Effect_Allele", p="robust_P_Value_Marginal P_Value_Marginal")
_LDAK = _alleles("A1", "A2", beta="Effect Log_OR Approx_Log_OR", se="SE SD Approx_SE Approx_SD", p="Wald_P Score_P")
_EPACTS = _alleles("", "", z="SCORE", n="NS", cases="NS.CASE N.CASE", controls="NS.CTRL N.CTRL")
_SNPTEST = {"beta": "frequentist_add_beta_1", "se": "frequentist_add_se_1", "p": "frequentist_add_pvalue"}
_SNPTEST |= {"n": "all_total", "maf": "all_maf"}

# The first that fits is taken.
FORMATS = (
    Format(
        "GWAS Catalog, harmonised before 2023",
        "hm_effect_allele",
        _alleles("hm_effect_allele", "hm_other_allele", **_HARMONISED),
    ),
    Format("MVP, in the GWAS Catalog", "effect_allele other_allele r2 q_pval|case_af", {"info": "r2"}),
    Format(
        "GWAS-SSF",
        "chromosome base_pair_location effect_allele other_allele",
        _alleles("effect_allele", "other_allele"),
    ),
    Format("GWAS-VCF", "REF ALT ES SE SS", _VCF),
    Format("eQTL Catalogue", "molecular_trait_id ref alt", _CATALOGUE, build="GRCh38"),
    Format("GTEx or tensorQTL", "variant_id slope slope_se", _GTEX),
    Format(
        "eQTLGen", "SNPChr AssessedAllele Gene", _alleles("AssessedAllele", "OtherAllele", gene="Gene"), build="GRCh37"
    ),
    Format("MTAG", "A1 A2 mtag_z|mtag_beta", _MTAG),
    Format("GCTA COJO or mtCOJO", "refA|A1 bC_se|bJ_se", _COJO),
    Format("GenomicSEM", "A1 A2 Z_Estimate", _SEM),
    Format("GBMI", "REF ALT inv_var_meta_beta|all_inv_var_meta_beta", _GBMI),
    Format("GEM", "Effect_Allele Beta_Marginal", _GEM),
    Format("LDAK .assoc", "Predictor A1 Wald_Stat|Score_Stat", _LDAK),
    Format("LDAK summaries", "Predictor A1 Z|Direction", _alleles("A1", "A2", t="", chi_square="Stat")),
    Format("GMMAT", "A1 A2 AF PVAL VAR|converged", _alleles("A2", "A1")),
    Format("GMMAT on GDS", "REF ALT MISSRATE SCORE VAR", _alleles("ALT", "REF")),
    Format("GEMMA", "rs ps allele1 allele0", _alleles("allele1", "allele0", p="p_wald p_lrt p_score")),
    Format("rvtests", "REF ALT N_INFORMATIVE", _RVTESTS),
    Format("GENESIS", "variant.id Est Est.SE", _GENESIS),
    Format("EPACTS", "BEG|BEGIN MARKER_ID NS", _EPACTS),
    Format("Hail", "locus alleles", _alleles("", "", variant="locus", alleles="alleles")),
    Format("LDpred", "SNP_ID REF ALT REF_FRQ", _alleles("REF", "ALT", frequency="REF_FRQ")),
    Format("MungeSumstats from a VCF", "SNP CHR BP A1 A2 LP END|FILTER|ID", _alleles("A2", "A1")),
    Format("SLALOM", "chromosome position allele1 allele2 n_samples|lead_variant", _alleles("allele2", "allele1")),
    Format("MVP", "SNP_ID ref alt ea num_samples", _alleles("ea", "ref alt", info="r2")),
    Format("REGENIE --htp", "Ref Alt LCI_Effect Num_Cases", _HTP, if_binary={"beta": "odds_ratio", "n": "cases"}),
    Format("PLINK meta-analysis", "SNP N P(R)", _alleles("A1", "A2", n="")),
    Format("PLINK 1.9 .qassoc", "SNP NMISS BETA SE R2 T"),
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
    Format("METAL, renamed", "Direction Weight|Zscore|StdErr|FreqSE|HetISq", {"n": f"{SYNONYMS['n']} Weight"}),
    Format(
        "FinnGen",
        "#chrom ref alt rsids nearest_genes sebeta af_alt|maf_cases",
        _alleles("alt", "ref", frequency="af_alt maf"),
        build="GRCh38",
    ),
    Format("PheWeb", "chrom ref alt rsids nearest_genes", _alleles("alt", "ref")),
    Format("Neale lab", "variant n_complete_samples", _alleles("", "", n="n_complete_samples"), build="GRCh37"),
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
    Format(
        "GWAMA", "rs_number reference_allele other_allele", _alleles("reference_allele", "other_allele", beta="beta")
    ),
    Format("SNPTEST", "alleleA alleleB frequentist_add_beta_1", _alleles("alleleB", "alleleA", **_SNPTEST)),
    Format("GCTA .ma", "SNP A1 A2 freq b se p N", _alleles("A1", "A2")),
    Format("LDSC .sumstats", "SNP A1 A2 Z N", _alleles("A1", "A2")),
)
PLAIN = Format("Plainly named columns", "")
