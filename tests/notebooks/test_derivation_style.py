"""What makes a derivation readable, tested on the committed notebooks without running them."""

import re
from itertools import pairwise

import nbformat
import pytest
from breaking import DERIVATIONS

PLUMBING = re.compile(r"\b(subplots|show_checks|say|show_table|report\.\w+)\(|^(import|from) ", re.MULTILINE)
LABEL = re.compile(r"# ((Set-up|Figure|Table|Check|Text|Sliders|Record): |Solution)")


@pytest.fixture(scope="module", params=sorted(DERIVATIONS.glob("*.ipynb")), ids=lambda path: path.stem)
def cells(request):
    return nbformat.read(request.param, as_version=4).cells


def code(cells):
    return [cell for cell in cells if cell.cell_type == "code"]


def tagged(cell, tag):
    return tag in cell.metadata.get("tags", ())


def folded(cell):
    return cell.metadata.get("jupyter", {}).get("source_hidden", False)


def first_line(cell):
    return cell.source.partition("\n")[0]


def has_figure(cell):
    return any("image/png" in output.get("data", ()) for output in cell.get("outputs", ()))


def checks(cells):
    """The rows of every table of checks, by the names of the columns."""
    for output in (output for cell in code(cells) for output in cell.outputs):
        table = output.get("data", {}).get("text/html", "")
        rows = [re.findall(r"<t[hd]\b.*?>(.*?)</t[hd]>", row) for row in re.findall("<tr>.*?</tr>", table)]
        if rows and "Agrees" in rows[0]:
            yield from (dict(zip(rows[0], row, strict=True)) for row in rows[1:])


def test_no_code_cell_is_over_25_lines(cells):
    assert [first_line(cell) for cell in code(cells) if len(cell.source.splitlines()) > 25] == []


def test_the_parameters_come_first_and_are_open(cells):
    assert tagged(code(cells)[0], "parameters")
    assert not folded(code(cells)[0])


def test_plumbing_is_folded_under_a_label(cells):
    assert [first_line(cell) for cell in code(cells) if not folded(cell) and PLUMBING.search(cell.source)] == []
    assert [first_line(cell) for cell in code(cells) if folded(cell) and not LABEL.match(cell.source)] == []


def test_a_figure_comes_within_two_screens(cells):
    before = cells[: next(position for position, cell in enumerate(cells) if has_figure(cell))]
    assert sum(len(cell.source.split()) for cell in before if cell.cell_type == "markdown") <= 400
    assert sum(len(cell.source.splitlines()) for cell in code(before) if not folded(cell)) <= 30


def test_each_exercise_has_a_folded_solution_that_is_run(cells):
    kinds = []
    for cell, following in pairwise(cells):
        if exercise := re.search(r"\*\*Exercise (\d+) \((paper|code)\)\.\*\*", cell.source):
            kinds.append(exercise[2])
            assert "<details><summary>Solution</summary>" in cell.source
            assert first_line(following).startswith(f"# Solution to exercise {exercise[1]}")
            assert following.metadata.jupyter == {"source_hidden": True, "outputs_hidden": True}
            assert list(checks([following]))
    assert len(kinds) >= 3
    assert set(kinds) == {"paper", "code"}


def test_sliders_follow_a_figure_and_are_promised_only_in_jupyterlab(cells):
    for position in (position for position, cell in enumerate(cells) if tagged(cell, "interactive")):
        assert "JupyterLab" in cells[position - 1].source
        assert any(has_figure(cell) for cell in cells[position - 4 : position])


def test_no_check_tolerates_an_error_above_a_quarter(cells):
    def number(check, column):
        return float(check.get(column, "0").replace("–", "0").replace(",", ""))

    def is_loose(check):
        tolerance = 5 * number(check, "Monte Carlo error") + number(check, "Allowance")
        return 0 < abs(number(check, "Theory")) < 4 * tolerance

    rows = list(checks(cells))
    assert rows
    assert [check["Check"] for check in rows if is_loose(check)] == []
