"""`ldlib.Report` under plain papermill and in JupyterLab, where nothing else checks a notebook."""

import re

import pytest
from doors import jupyterlab, papermill
from toys import contents, write_toy

from ldlib.run.compare import differences
from ldlib.run.privacy import concealer, public_path
from ldlib.run.verify import verify
from reports import Report

PARAMETERS = 'flag: bool = True\nnames: list[str] = []\nsource: str = "in.txt"\nout: str = ""'
CELLS = [
    "import ldlib, pathlib, pandas\nfrom ldlib.show.style import subplots\nreport = ldlib.Report(out)",
    "ldlib.read.inputs.noted(pathlib.Path(source))\nprint(source)\n[flag, names]",
    "figure, ax = subplots('A line at $5 <b>.', name='line')\nreport.show(figure, figure)",
    "report.save(flags=pandas.DataFrame({'flag': [flag]}))\nreport.finish(flag=flag, big=float('inf'))",
]
FILES = ["flags.tsv", "line.pdf", "line.png", "line_2.pdf", "line_2.png", "report.html", "report.ipynb", "results.json"]


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "in.txt").write_text("1")
    return write_toy(tmp_path / "toy.ipynb", "import ldlib.read.inputs\n" + CELLS[0], *CELLS[1:], parameters=PARAMETERS)


@pytest.fixture
def lab(toy):
    with jupyterlab(toy, toy.parent) as lab:
        lab.set(out="out")
        yield lab


def test_papermill_leaves_a_whole_report_with_typed_values(toy, tmp_path):
    process = papermill(toy, tmp_path, flag="false", names=21, out="out")
    assert process.returncode == 0, process.stderr
    report = Report(tmp_path / "out")
    assert sorted(contents(report.folder)) == FILES
    assert report.results == {"flag": False, "big": None}
    assert "in.txt\n\n[False, ['21']]" in report.text
    assert "It does little" in report.html
    assert "<figcaption><b>Figure 2.</b> A line at $5 &lt;b&gt;.</figcaption>" in report.html
    assert "The numbers agree" in verify(report.folder, {}, None)


def test_papermill_refuses_a_misspelt_parameter(toy, tmp_path):
    assert "has no parameter 'flga'. Did you mean 'flag'?" in papermill(toy, tmp_path, flga=0, out="out").stderr
    assert not (tmp_path / "out").exists()


def test_stepping_editing_and_running_all_leave_one_true_report(lab, tmp_path_factory, tmp_path):
    out = tmp_path / "out"
    assert lab.run(0, 1, 2, 3, 3) is None
    assert not out.exists()
    assert lab.run() is None
    assert sorted(contents(out)) == FILES

    (out / "notes.txt").write_text("mine")
    (elsewhere := tmp_path_factory.mktemp("private") / "far.txt").write_text("2")
    lab.set(flag="no", source=str(elsewhere))
    assert lab.run(0, 4) == "The parameters were set again after this report began. Run all the cells again."
    assert lab.run(0, 1, 2, 3) is None
    lab.cells[3] = lab.cells[3].replace("figure, figure)", "figure, name='other')")
    assert lab.run(3, 4) is None
    assert sorted(contents(out)) == ["flags.tsv", "notes.txt", "other.pdf", "other.png", *FILES[-3:]]
    assert re.findall(r"Figure \d", Report(out).html) == ["Figure 1"]
    assert Report(out).results["flag"] is False
    assert not [name for name, content in contents(out).items() if b"private" in content]

    elsewhere.write_text("33")
    assert "far.txt changed after it was read" in lab.run(4)

    lab.set(out="mine")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "results.json").write_text('{"format_version": 1, "inputs": [], "versions": {}}')
    assert "results.json is not from an earlier report" in lab.run()


@pytest.mark.parametrize(
    ("text", "public"),
    [("../home/me/h.tsv", "h.tsv"), ("own/../../me/h.tsv", "h.tsv"), ("/data/eur", "./eur"), ("BMI/m2", "BMI/m2")],
)
def test_a_path_that_leaves_the_folder_is_known_by_its_name(text, public, tmp_path):
    (tmp_path / "me").mkdir()
    assert public_path(text, tmp_path / "work") == public
    assert concealer([text], tmp_path / "work", [])(f"Read {text}.") == f"Read {public.removeprefix('./')}."


@pytest.mark.parametrize(
    ("column", "saved", "fresh", "agree"),
    [
        ("pip", [0.00032372, 0.5], [0.00032360, 0.5], True),
        ("pip", [0.502, 0.1], [0.5, 0.1], False),
        ("z", [0.00101, 12.5], [0.001, 12.5], True),
        ("coefficient", [2e-8], [3e-8], False),
        ("pos", [45_000_001], [45_000_000], False),
        ("p", [1e-30, 0.5], [1e-10, 0.5], False),
        ("p", [1.001e-30, 0.5], [1e-30, 0.5], True),
        ("rg", ["NA"], [0.5], False),
    ],
)
def test_each_column_is_judged_on_its_own_scale(column, saved, fresh, agree):
    tables = ([{column: value} for value in values] for values in (saved, fresh))
    assert (not list(differences(*tables, "table"))) == agree
