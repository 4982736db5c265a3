import json
import re

import nbformat
import pytest
from breaking import DERIVATIONS

from ldlib import shipped
from reports import ROOT, run_notebook

START = nbformat.read(ROOT / "notebooks" / "00_start_here.ipynb", as_version=4)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return run_notebook("00_start_here", tmp_path_factory.mktemp("start") / "out")


def test_the_table_and_the_map_say_what_each_derivation_says_that_it_needs(report):
    text = "\n".join(cell.source for cell in START.cells)
    rows = re.findall(r"^\| \[(\w\d)\. .*\|(.*)\|$", text, re.MULTILINE)
    assert {name: re.findall(r"\w\d", first) for name, first in rows} == report.results["needs"]
    names = sorted(path.name[:2] for path in DERIVATIONS.glob("*.ipynb"))
    assert sorted(re.findall(r'^    "(\w\d)": \(', text, re.MULTILINE)) == names == sorted(report.results["needs"])
    assert [name for name, first in report.results["needs"].items() if not first] == ["00"]


def test_every_committed_study_is_answered_from_its_results(report):
    studies = [path.parent.name for path in ROOT.glob("reports/*/results.json")]
    assert [study for study in studies if f"reports/{study}/report.html" not in report.text] == []
    record = json.loads((ROOT / "reports" / "schizophrenia_bipolar" / "results.json").read_bytes())
    assert f"a genetic correlation of {record['results']['correlations'][0]['rg']:.2f}" in report.text


def test_an_installed_copy_says_where_the_studies_are(tmp_path, monkeypatch):
    (tmp_path / "_notebooks").symlink_to(ROOT / "notebooks")
    monkeypatch.setattr(shipped, "__file__", str(tmp_path / "shipped.py"))
    said, variables = [], {}
    monkeypatch.setattr("ldlib.show.text.say", said.append)
    for cell in START.cells:
        if cell.cell_type == "code":
            exec(cell.source, variables)
    assert "this installed copy does not include" in said[0]
    assert variables["needs"]["02"] == ["01"]
