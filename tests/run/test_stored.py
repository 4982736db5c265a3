"""Reports that version 0.1.0 stored. Their records are in tests/stored, as that version wrote them."""

import json
import shutil

import polars as pl
import pytest
from panel_files import simulate_genotypes, variant_table, write_plink

from ldlib import InputError
from ldlib.run.execute import RunError
from ldlib.run.verify import verify
from reports import ROOT, run_notebook


def stored(name, tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "stored" / name, tmp_path / name)
    for page in ("report.html", "report.ipynb"):
        (folder / page).touch()
    return folder


@pytest.mark.parametrize("name", ["schizophrenia_bipolar", pytest.param("six_traits_chr22", marks=pytest.mark.slow)])
def test_a_correlation_report_verifies_with_the_method_that_made_it(name, tmp_path, reference):
    said = verify(stored(name, tmp_path), {}, None)
    assert said.startswith("The numbers agree")
    assert 'method="ldsc"' in said


def test_a_changed_correlation_is_still_noticed(tmp_path, reference):
    path = stored("schizophrenia_bipolar", tmp_path) / "results.json"
    record = json.loads(path.read_bytes())
    record["results"]["correlations"][0]["rg"] += 0.001
    path.write_text(json.dumps(record))
    with pytest.raises(RunError, match=r"correlations > rg: 0\.7\d+ in the report"):
        verify(path.parent, {}, None)


def test_a_fine_mapping_report_is_told_that_the_default_has_been_corrected(tmp_path):
    with pytest.raises(InputError, match=r"made by ldlib 0\.1\.0\. .*default .* has since been corrected"):
        verify(stored("apoe", tmp_path), {}, None)


def test_a_record_from_a_later_version_is_refused(tmp_path):
    path = stored("apoe", tmp_path) / "results.json"
    path.write_text(path.read_text().replace('"format_version": 1', '"format_version": 3'))
    with pytest.raises(InputError, match="Upgrade ldlib"):
        verify(path.parent, {}, None)


def test_ld_scores_verify_under_the_name_that_they_had_and_not_once_they_are_junk(tmp_path):
    write_plink(tmp_path / "two", simulate_genotypes(50, 40), pl.concat(variant_table(20, chrom=c) for c in "12"))
    report = run_notebook("ld_scores", "out", cwd=tmp_path, panel="two", window_kb=5)
    for path in list(report.folder.glob("ld_scores/*")):
        path.rename(path.with_name(path.name.replace("1-2", "genome")))
    record = json.loads(json.dumps(report.record).replace("/1-2.", "/genome.").replace('"0.2.0"', '"0.1.0"'))
    (report.folder / "results.json").write_text(json.dumps(record | {"format_version": 1}))
    assert "ld_scores/genome.l2.ldscore.gz" in verify(report.folder, {}, None)
    (report.folder / "ld_scores/genome.l2.ldscore.gz").write_text("junk")
    with pytest.raises(RunError, match="unreadable in the report"):
        verify(report.folder, {}, None)
