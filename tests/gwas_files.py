"""A simulated GWAS, written as each tool would write it. The layouts are spelled out here, apart from ldlib's table."""

import subprocess
import sys

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

CASES, CONTROLS = 4000, 16000
N = CASES + CONTROLS
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def simulated(rows=60, seed=0):
    random = np.random.default_rng(seed)
    pairs = random.choice(["AG", "AC", "GA", "CA", "TC", "TG", "CT", "GT"], rows)
    return pd.DataFrame(
        {
            "id": [f"rs{i + 1}" for i in range(rows)],
            "chrom": 22,
            "pos": 16_000_001 + 1000 * np.arange(rows),
            "ea": [pair[0] for pair in pairs],
            "oa": [pair[1] for pair in pairs],
            "z": random.normal(0, 2, rows),
            "se": random.uniform(0.01, 0.03, rows),
            "f": random.uniform(0.05, 0.95, rows),
        }
    )


def recoded(truth, seed):
    """The same GWAS with rows shuffled, some alleles swapped and some on the other strand."""
    random, other = np.random.default_rng(seed), truth.copy()
    swap, flip = random.random((2, len(truth))) < 0.5
    other.loc[swap, ["ea", "oa"]] = truth.loc[swap, ["oa", "ea"]].to_numpy()
    other.loc[swap, "z"], other.loc[swap, "f"] = -truth.z[swap], 1 - truth.f[swap]
    for allele in ("ea", "oa"):
        other.loc[flip, allele] = other.loc[flip, allele].str.translate(COMPLEMENT)
    return other.sample(frac=1, random_state=seed).reset_index(drop=True)


# ruff: noqa: E501
# Each column is NAME=quantity, or NAME='constant.
LAYOUTS = {
    "GWAS-SSF": "chromosome=chrom base_pair_location=pos effect_allele=ea other_allele=oa odds_ratio=or standard_error=se"
    " effect_allele_frequency=f neg_log_10_p_value=mlog rsid=id variant_id=site ref_allele='#NA n=n",
    "GWAS Catalog, harmonised before 2023": "hm_variant_id=site hm_rsid=id hm_chrom=chrom hm_pos=pos hm_other_allele=oa"
    " hm_effect_allele=ea hm_beta=b hm_odds_ratio='NA hm_effect_allele_frequency=f hm_code='11 variant_id=id"
    " chromosome=chrom base_pair_location='5 effect_allele=oa other_allele=ea effect_allele_frequency=g beta=minus_b"
    " standard_error=se p_value=p",
    "PLINK 1.9 .assoc": "CHR=chrom SNP=id BP=pos A1=ea F_A=f F_U=f A2=oa CHISQ=chi P=p OR=or",
    "PLINK 1.9 regression": "CHR=chrom SNP=id BP=pos A1=ea TEST='ADD NMISS=n BETA=b STAT=z P=p",
    "PLINK 2": "#CHROM=chrom POS=pos ID=id REF=first ALT=last A1=ea A1_FREQ=f TEST='ADD OBS_CT=n OR=or LOG(OR)_SE=se"
    " Z_STAT=z NEG_LOG10_P=mlog ERRCODE='.",
    "REGENIE": "CHROM=chrom GENPOS=pos ID=id ALLELE0=oa ALLELE1=ea A1FREQ=f INFO='1 N=n TEST='ADD BETA=b SE=rough_se"
    " CHISQ=chi LOG10P=mlog EXTRA='NA",
    "SAIGE": "CHR=chrom POS=pos MarkerID=id Allele1=oa Allele2=ea AC_Allele2='9 AF_Allele2=f BETA=b SE=rough_se Tstat=chi"
    " var='1 p.value=p p.value.NA='0.5 N_case=cases N_ctrl=controls",
    "SAIGE, cut down": "CHR=chrom POS=pos MarkerID=id Allele1=oa Allele2=ea BETA=b SE=se p.value=p",
    "BOLT-LMM": "SNP=id CHR=chrom BP=pos GENPOS='0.1 ALLELE1=ea ALLELE0=oa A1FREQ=f F_MISS='0 BETA=b SE=se"
    " P_BOLT_LMM_INF=p P_BOLT_LMM='0.5",
    "fastGWA": "CHR=chrom SNP=id POS=pos A1=ea A2=oa N=n AF1=f T=chi SE_T='3 P_noSPA='0.5 BETA=b SE=se P=p CONVERGE='1",
    "GCTA .ma": "SNP=id A1=ea A2=oa freq=f b=b se=se p=p N=n",
    "METAL": "MarkerName=id Allele1=lower_ea Allele2=lower_oa Freq1=f FreqSE='0 Effect=b StdErr=se log(P)=log10"
    " Direction='+? HetPVal='0.5",
    "PGC daner": f"CHR=chrom SNP=id BP=pos A1=ea A2=oa FRQ_A_{CASES}=f FRQ_U_{CONTROLS}=f INFO='1 OR=or SE=se P=p ngt='0",
    "PGC sumstats-VCF": "#CHROM=chrom POS=pos ID=id EA=ea NEA=oa BETA=b SE=se PVAL=p FCAS=f FCON=f IMPINFO='1"
    " NEFF='12000 NCAS=cases NCON=controls",
    "FinnGen": "#chrom=chrom pos=pos ref=oa alt=ea rsids=ids nearest_genes='A,B pval=p mlogp=mlog beta=b sebeta=se af_alt=f",
    "Neale lab": "variant=site minor_allele=minor minor_AF=maf low_confidence_variant='false n_complete_samples=n AC='9"
    " ytx='1 beta=b se=se tstat=z pval=p",
    "Pan-UKB": "chr=chrom pos=pos ref=oa alt=ea af_EUR=f beta_EUR=b se_EUR=se pval_EUR=ln low_confidence_EUR='false",
    "GWAS-VCF": "#CHROM=chrom POS=pos ID=id REF=oa ALT=ea QUAL='. FILTER='PASS INFO='. FORMAT='ES:SE:LP:AF:SS trait=vcf",
    "LDSC .sumstats": "A2=oa SNP=id Z=z N=n A1=ea",
    "GIANT 2010 to 2014": "MarkerName=id Allele1=ea Allele2=oa Freq.Allele1.HapMapCEU=f b=b SE=se p=p N=n",
    "GIANT 2018": "CHR=chrom POS=pos SNP=id Tested_Allele=ea Other_Allele=oa Freq_Tested_Allele_in_HRS=f BETA=b SE=se P=p N=n",
    "GIANT 2022": "SNPID=site RSID=id CHR=chrom POS=pos EFFECT_ALLELE=ea OTHER_ALLELE=oa EFFECT_ALLELE_FREQ=f BETA=b SE=se"
    " P=p N=n",
    "deCODE": "Chrom=chr Pos=pos Name=site rsids=id effectAllele=ea otherAllele=oa Beta=b Pval=p minus_log10_pval=mlog"
    " SE=se N=n ImpMAF=maf",
    "GWAMA": "rs_number=id reference_allele=ea other_allele=oa eaf=f beta=b se=se z=z p-value=p n_samples=n",
    "SNPTEST": "rsid=id chromosome=chrom position=pos alleleA=oa alleleB=ea all_total=n all_maf=maf"
    " frequentist_add_pvalue=p frequentist_add_beta_1=b frequentist_add_se_1=se",
    "eQTL Catalogue": "molecular_trait_id='ENSG1 chromosome=chrom position=pos ref=oa alt=ea variant=site ac='40000 an='900"
    " maf=maf pvalue=p beta=b se=se gene_id='ENSG1 r2='NA rsid=id",
    "GTEx or tensorQTL": "gene_id='ENSG1.4 variant_id=gtex tss_distance='5 ma_count=minor_count maf=maf pval_nominal=p slope=b"
    " slope_se=se",
    "eQTLGen": "Pvalue=p SNP=id SNPChr=chrom SNPPos=pos AssessedAllele=ea OtherAllele=oa Zscore=z Gene='ENSG1 GeneSymbol='A"
    " GeneChr='1 GenePos='5 NrCohorts='30 NrSamples=n",
    "MTAG": "SNP=id CHR=chrom BP=pos A1=ea A2=oa Z='0.3 N=n FRQ=f mtag_beta=b mtag_se=se mtag_z=z mtag_pval=p",
    "GCTA COJO or mtCOJO": "SNP=id A1=ea A2=oa freq=f b='0.1 se='0.1 p='0.317 N=n bC=b bC_se=se bC_pval=p",
    "GenomicSEM": "SNP=id CHR=chrom BP=pos MAF=maf A1=ea A2=oa est=b SE=se Z_Estimate=z Pval_Estimate=p chisq='2 Z_smooth='0",
    "GBMI": "#CHR=chrom POS=pos REF=oa ALT=ea rsid=id all_meta_AF=f inv_var_meta_beta=b inv_var_meta_sebeta=se"
    " inv_var_meta_p=p inv_var_het_p='0.4 direction='+- N_case=cases N_ctrl=controls n_dataset='9",
    "GEM": "SNPID=id CHR=chrom POS=pos Non_Effect_Allele=oa Effect_Allele=ea N_Samples=n AF=f Beta_Marginal=b"
    " robust_SE_Beta_Marginal=se Beta_G='1 robust_SE_Beta_G='1 robust_P_Value_Marginal=p",
    "LDAK .assoc": "Chromosome=chrom Predictor=id Basepair=pos A1=ea A2=oa Wald_Stat=z Wald_P=p Effect=b SD=se MAF=maf",
    "LDAK summaries": "Predictor=id A1=ea A2=oa Direction=b Stat=chi n=n",
    "GMMAT": "CHR=chrom SNP=id cM='0 POS=pos A1=oa A2=ea N=n AF=f SCORE=b VAR=variance PVAL=p",
    "GMMAT on GDS": "SNP=id CHR=chrom POS=pos REF=oa ALT=ea N=n MISSRATE='0 AF=f SCORE=b VAR=variance PVAL=p",
    "GEMMA": "chr=chrom rs=id ps=pos n_miss='45 allele1=ea allele0=oa af=f beta=b se=se logl_H1='-812 p_wald=p",
    "rvtests": "CHROM=chrom POS=pos REF=oa ALT=ea N_INFORMATIVE=n AF=f U_STAT='1 SQRT_V_STAT='1 ALT_EFFSIZE=b PVALUE=p",
    "EPACTS": "#CHROM=chrom BEG=pos END=pos MARKER_ID=epacts NS=n AC='9 MAF=maf STAT=z PVALUE=p BETA=b SEBETA=se R2='0.001",
    "Hail": "locus=locus alleles=hail rsid=id n=n sum_x='9 beta=b standard_error=se t_stat=z p_value=p",
    "LDpred": "CHR=chr POS=pos SNP_ID=id REF=ea ALT=oa REF_FRQ=f PVAL=p BETA=b SE=se N=n",
    "MungeSumstats from a VCF": "SNP=id CHR=chrom BP=pos A1=oa A2=ea END=pos FILTER='PASS FRQ=f BETA=b SE=se LP=mlog P=p",
    "SLALOM": "rsid=id chromosome=chrom position=pos allele1=oa allele2=ea maf=maf beta=b se=se p=p n_samples=n",
    "MVP": "SNP_ID=id chrom=chrom pos=pos ref=first alt=last ea=ea af=f num_samples=n num_cases=cases num_controls=controls"
    " or=or ci='0.9,1.1 pval=p r2='0.97",
    "REGENIE --htp": "Name=id Chr=chrom Pos=pos Ref=oa Alt=ea Trait='Y Cohort='C Model='ADD-WGR-FIRTH Effect=or LCI_Effect=low"
    " UCI_Effect=high Pval=p AAF=f Num_Cases=cases Num_Controls=controls Info='MAC=9;INFO=0.98",
    "PLINK meta-analysis": "CHR=chrom BP=pos SNP=id A1=ea A2=oa N='25 P=p P(R)='0.5 OR=or OR(R)='1.1 Q='0.5 I='0",
    "PLINK 1.9 .qassoc": "CHR=chrom SNP=site BP=pos NMISS=n BETA=b SE=se R2='0.001 T=z P=p",
    "METAL, renamed": "SNP=id EA=ea NEA=oa Freq1=f Weight=n Zscore=z P=p Direction='+?",
    "PheWeb": "chrom=chrom pos=pos ref=oa alt=ea rsids=ids nearest_genes='A,B pval=p beta=b sebeta=se af=f",
    "GENESIS": "variant.id=id chr=chrom pos=pos n.obs=n freq=f Score='3 Score.SE='2 Score.Stat=z Score.pval=p Est=b Est.SE=se"
    " effect.allele=ea other.allele=oa",
    "MVP, in the GWAS Catalog": "chromosome=chrom base_pair_location=pos effect_allele=ea other_allele=oa odds_ratio=or"
    " standard_error='#NA effect_allele_frequency=f p_value=p rsid=id ci_upper=high ci_lower=low alt=last n=n r2='0.9 q_pval='0.1",
    "Plainly named columns": "rsID=id EffectAllele=ea OA=oa B=b StdErr=se CaseN=cases ControlN=controls",
}  # fmt: skip


def laid_out(truth, layout):
    """A table in one of LAYOUTS, or in a layout written the same way."""
    t = truth
    b, ln = t.z * t.se, log_ndtr(-t.z.abs()) + np.log(2)
    quantities = dict(t) | {
        "b": b, "minus_b": -b, "or": np.exp(b), "chi": t.z**2, "rough_se": t.se * 1.01, "variance": t.se**2,
        "p": np.exp(ln), "ln": ln, "log10": ln / np.log(10), "mlog": -ln / np.log(10),
        "g": 1 - t.f, "maf": np.minimum(t.f, 1 - t.f), "minor": t.ea.where(t.f < 0.5, t.oa),
        "n": N, "cases": CASES, "controls": CONTROLS, "chr": "chr22", "ids": t.id + ",rs99999999",
        "site": "22:" + t.pos.astype(str) + ":" + t.oa + ":" + t.ea, "lower_ea": t.ea.str.lower(),
        "lower_oa": t.oa.str.lower(), "first": t.ea.where(t.ea < t.oa, t.oa), "last": t.oa.where(t.ea < t.oa, t.ea),
        "gtex": "chr22_" + t.pos.astype(str) + "_" + t.oa + "_" + t.ea + "_b38", "locus": "22:" + t.pos.astype(str),
        "epacts": "22:" + t.pos.astype(str) + "_" + t.oa + "/" + t.ea + "_Intron:A", "hail": '["' + t.oa + '","' + t.ea + '"]',
        "minor_count": (2 * N * np.minimum(t.f, 1 - t.f)).round(),
        "low": np.exp(b - 1.959964 * t.se), "high": np.exp(b + 1.959964 * t.se),
        "vcf": [":".join(map(str, row)) + f":{N}" for row in zip(b, t.se, -ln / np.log(10), t.f, strict=True)],
    }  # fmt: skip
    cells = (column.split("=", 1) for column in LAYOUTS.get(layout, layout).split())
    return pd.DataFrame({name: value[1:] if value[0] == "'" else quantities[value] for name, value in cells}, t.index)


def as_text(truth, layout):
    table = laid_out(truth, layout)
    if layout.startswith("PLINK 1.9"):
        return table.to_string(index=False, float_format="{:.12g}".format).replace("\n", " \n") + " \n"
    preamble = "##fileformat=VCFv4.2\n" if "VCF" in layout else ""
    return preamble + table.to_csv(sep=" " if layout in ("REGENIE", "GCTA .ma", "SNPTEST") else "\t", index=False)


def run(code):
    """What some code prints in a process of its own, and that process's peak memory in MB."""
    peak = "print(int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) // 1024)"
    done = subprocess.run([sys.executable, "-c", f"{code}\n{peak}"], capture_output=True, text=True, check=True)
    *printed, megabytes = done.stdout.splitlines()
    return "\n".join(printed), int(megabytes)
