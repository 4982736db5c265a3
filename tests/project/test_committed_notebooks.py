"""nbval compares only what was saved, so what is saved has to be complete, and the same on every machine."""

import ast
import html
import json
import re
import subprocess
import sys

import nbformat
import papermill
import pytest
from toys import write_toy

from ldlib.run.assemble import fingerprint, write_notebook
from ldlib.run.execute import execute
from ldlib.run.jobs import plan, shipped_notebooks
from ldlib.run.parameters import parameters_of
from ldlib.run.record import read_record
from reports import ROOT

SHIPPED = list(shipped_notebooks().values())
STUDIES = [path for path in sorted(ROOT.glob("reports/*.yaml")) if not path.name.startswith("template")]
NOTEBOOKS = SHIPPED + sorted(ROOT.glob("reports/*/report.ipynb"))
MACHINE_PATH = re.compile(r"(?<![\w.:/<])/(home|Users|root|tmp|work|var|opt|mnt|usr)/|site-packages|\b[A-Z]:\\\\Users")


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(ROOT)))


def cells(path, kind):
    return [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == kind]


@each(NOTEBOOKS)
def test_every_code_cell_was_executed_in_order_and_none_opts_out_of_nbval(path):
    code = cells(path, "code")
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    assert not {"nbval-skip", "raises-exception"} & {tag for cell in code for tag in cell["metadata"].get("tags", ())}


@each(NOTEBOOKS)
def test_every_figure_has_alt_text(path):
    figures = [out for cell in cells(path, "code") for out in cell["outputs"] if "image/png" in out.get("data", ())]
    assert all(figure["metadata"]["image/png"]["alt"] for figure in figures)


@each(NOTEBOOKS + sorted(ROOT.glob("reports/*/results.json")) + sorted(ROOT.glob("reports/*/report.html")))
def test_no_path_of_a_machine_is_committed(path):
    text = re.sub(r"[\w+/=]{200,}", "", path.read_text(encoding="utf-8"))  # Without the images.
    assert not MACHINE_PATH.search(html.unescape(text))


@each(SHIPPED)
def test_every_parameter_is_explained_and_out_comes_last(path):
    *parameters, (last, out) = parameters_of(path).items()
    assert (last, out.default) == ("out", "")
    assert [name for name, parameter in parameters if not parameter.help or parameter.default is ...] == []


@each(SHIPPED)
def test_a_shipped_notebook_is_not_taken_for_an_edited_one(path):
    notebook = nbformat.read(path, as_version=4)
    assert notebook.metadata.ldlib == {"name": path.stem, "fingerprint": fingerprint(notebook)}, "Run make notebooks."


@each([path for path in SHIPPED if path.parent.name == "analyses"])
def test_an_analysis_is_prose_and_short_calls(path):
    code = ["".join(cell["source"]) for cell in cells(path, "code")]
    nodes = list(ast.walk(ast.parse("\n".join(code))))
    assert [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)] == ["import ldlib"]
    assert not [node for node in nodes if isinstance(node, ast.FunctionDef | ast.Lambda | ast.ClassDef)]
    assert max(len(source.splitlines()) for source in code[1:]) <= 15
    assert sum(len("".join(cell["source"]).split()) for cell in cells(path, "markdown")) >= 350


@each(SHIPPED)
def test_links_between_notebooks_lead_somewhere(path):
    text = "".join("".join(cell["source"]) for cell in cells(path, "markdown"))
    links = re.findall(r"\]\((?!http)([^)#\s]+\.(?:ipynb|md))", text)
    assert [link for link in links if not (path.parent / link).is_file()] == []


def test_the_start_page_links_to_every_notebook():
    start = SHIPPED[0].read_text(encoding="utf-8")
    assert [path.name for path in SHIPPED[1:] if f"{path.parent.name}/{path.name})" not in start] == []


def test_each_committed_study_was_made_from_its_study_file_as_it_now_stands():
    assert [path.stem for path in STUDIES] == sorted(path.parent.name for path in ROOT.glob("reports/*/results.json"))
    for path in STUDIES:
        job, record = plan(str(path), {}), read_record(path.with_suffix(""))
        assert record["notebook"] == job.notebook.stem
        assert record["parameters"] | job.parameters == record["parameters"], path.name


def test_nbval_fails_when_a_number_changes(tmp_path):
    same = write_toy(tmp_path / "same.ipynb", "print(f'rg = {0.7 + 0.039:.3f}')")
    write_notebook(execute(same, {}, tmp_path, {}), same)
    (tmp_path / "changed.ipynb").write_text(same.read_text().replace("rg = 0.739", "rg = 0.738"))
    pytest_here = [sys.executable, "-m", "pytest", "-c", ROOT / "pyproject.toml", "-p", "no:cacheprovider"]
    run = subprocess.run([*pytest_here, "--rootdir", ".", "."], cwd=tmp_path, capture_output=True, text=True)
    assert re.findall(r"^FAILED (\S+)", run.stdout, re.MULTILINE) == ["changed.ipynb::Cell"], run.stdout
    assert "1 failed, 3 passed" in run.stdout


def test_plain_papermill_sees_every_parameter():
    for path in ROOT.glob("notebooks/*/*.ipynb"):
        assert list(papermill.inspect_notebook(str(path))) == list(parameters_of(path)), path.name
