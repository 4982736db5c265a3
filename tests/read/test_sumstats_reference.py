"""Files that the GWAS tools wrote, against their right readings."""

import numpy as np
import pandas as pd
import pytest

import ldlib
from ldlib.read.datasets import data_sets
from ldlib.read.traits import parse_traits, read_trait

OPTIONS = {
    "gwas_vcf/example.vcf.txt": {"study": "EFO0004340"},
    "mungesumstats_output/ieu-a-298.tsv": {"columns": {"effect_allele": "A2"}},
}


def test_every_expected_row(reference):
    folder = reference / "cases/formats"
    expected = pd.read_csv(folder / "EXPECTED.tsv", sep="\t", dtype={"variant": str})
    assert len(expected) > 70
    for file, rows in expected.groupby("file"):
        table = ldlib.read_sumstats(folder / file, **OPTIONS.get(file, {})).table
        for row in rows.itertuples():
            found = table[(table.variant == row.variant) & (table.effect_allele == row.effect_allele)]
            assert len(found) == 1, row
            assert found.other_allele.fillna("").item() == ("" if pd.isna(row.other_allele) else row.other_allele), row
            assert found.z.item() == pytest.approx(row.z, abs=2e-6), row
            assert found.n.item() == pytest.approx(row.n, nan_ok=True), row


QTL = {"gtex_liver_sort1": ("ENSG00000134243", 128), "blueprint_t_cells": ("ENSG00000153250", 167)}
WHOLE = [name for name, entry in data_sets().items() if entry.kind == "gwas" and name not in (*QTL, "ldl_sort1")]


@pytest.mark.parametrize("name", QTL)
def test_one_gene_of_a_real_qtl_file(reference, name):
    gene, people = QTL[name]
    with pytest.raises(ldlib.InputError, match="more than one molecular_trait_id"):
        ldlib.read_sumstats(name)
    gwas = ldlib.read_sumstats(name, study=gene)
    assert gwas.size.values.max() == people
    assert not gwas.table.duplicated(["pos", "effect_allele", "other_allele"]).any()


@pytest.mark.parametrize("name", WHOLE)
def test_named_data_sets(reference, name):
    gwas = read_trait(parse_traits(name)[0])
    assert gwas.frame.equals(ldlib.read_sumstats(name).frame)
    assert len(ldlib.quality_control(gwas, purpose="fine_mapping")) > 1000
    assert gwas.table.n.min() > 1000
    assert 0.3 < (gwas.table.z > 0).mean() < 0.7
    assert gwas.aligned == (name in ("schizophrenia", "bipolar"))


def test_files_with_choices_or_gaps(reference):
    pair = reference / "data/gwas/schizophrenia_bipolar.parquet"
    with pytest.raises(ldlib.InputError, match="one of: x, y"):
        ldlib.read_sumstats(pair)
    assert ldlib.read_sumstats(pair, study="y").frame.equals(ldlib.read_sumstats("bipolar").frame)
    sort1 = ldlib.read_sumstats(reference / "data/loci/sort1/Figure1C_eqtl_direct_tagging.tsv")
    assert sort1.table.z[0] == pytest.approx(0.0423 / 0.0068)
    assert (
        ldlib.read_sumstats(reference / "cases/formats/generated_plink19/p19.qassoc").table.effect_allele.isna().all()
    )


@pytest.mark.parametrize(("name", "munged"), [("height", "ukb_height"), ("giant_bmi", "giant_bmi")])
def test_quality_control_keeps_what_ldsc_keeps(reference, name, munged):
    ours = ldlib.quality_control(ldlib.read_sumstats(name)).table.set_index("variant")
    theirs = ldlib.read_sumstats(reference / f"cases/ldsc/{munged}.sumstats.gz").table.set_index("variant")
    listed = set(ldlib.read_ld_scores("eur").frame["variant"])  # the munger was given this list
    assert set(theirs.index) <= set(ours.index)
    assert len(set(ours.index) & listed - set(theirs.index)) <= 1  # its N cut-off comes from the listed rows alone
    np.testing.assert_allclose(ours.z[theirs.index], theirs.z, atol=2e-3)
