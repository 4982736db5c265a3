"""Quality control against the obvious version."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ldlib


def random_gwas(seed, frequency="EAF", n="N"):
    random = np.random.default_rng(seed)
    alleles = random.choice(["A/G", "C/T", "T/G", "A/T", "G/C", "A/AT", "D/I"], 200)
    table = pd.DataFrame({"SNP": [f"rs{i}" for i in range(200)], "Z": random.normal(size=200)})
    table[["A1", "A2"]] = [pair.split("/") for pair in alleles]
    table["INFO"] = random.choice([0.2, 0.5, 0.9, 1, np.nan], 200)
    table[frequency] = random.choice([0, 0.005, 0.01, 0.011, 0.4, 0.99, 0.995, np.nan], 200)
    table[n] = random.choice([400, 600, 700, 1000, 1000, np.nan], 200)
    return table


@given(seed=st.integers(0, 999), frequency=st.sampled_from(["EAF", "MAF"]), n=st.sampled_from(["N", "Neff"]))
def test_regression_defaults(seed, frequency, n):
    table = random_gwas(seed, frequency, n)
    gwas = ldlib.read_sumstats(table)
    maf = np.minimum(table[frequency], 1 - table[frequency]).round(9)
    left = table[~(table.INFO < 0.9) & ~(maf <= 0.01) & (table.A1 + table.A2).isin(["AG", "CT", "TG"])]
    left = left[left[n] >= left[n].quantile(0.9) / 1.5]
    checked = ldlib.quality_control(gwas)
    assert list(checked.table.variant) == list(left.SNP)
    assert checked.steps[0].removed == (table.INFO < 0.9).sum()
    assert len(table) - sum(step.removed for step in checked.steps) == checked.steps[-1].remaining == len(left)
    assert len(gwas) == len(table)


def test_fine_mapping_keeps_indels_and_rare_variants():
    table = random_gwas(0)
    left = table[~(table.INFO < 0.3) & (table.EAF != 0) & (table.N >= 500)]
    checked = ldlib.quality_control(ldlib.read_sumstats(table), purpose="fine_mapping")
    assert list(checked.table.variant) == list(left.SNP)


def test_what_a_file_lacks_removes_nothing():
    gwas = ldlib.read_sumstats(random_gwas(0)[["SNP", "Z"]])
    assert len(ldlib.quality_control(gwas)) == len(gwas)


@pytest.mark.parametrize("options", [{"purpose": "coloc"}, {"min_info": 90}, {"min_maf": 1}])
def test_bad_options(options):
    with pytest.raises(ldlib.InputError):
        ldlib.quality_control(ldlib.read_sumstats(random_gwas(0)), **options)


def test_losing_every_row_is_explained():
    with pytest.raises(ldlib.InputError, match=r"removed every variant .*INFO below 0\.9: 200"):
        ldlib.quality_control(ldlib.read_sumstats(random_gwas(0).assign(INFO=0.5)))
