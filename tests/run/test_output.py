"""What notebooks save, and the page that is made from them."""

import json

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from ldlib import InputError
from ldlib.run.output import Output
from ldlib.run.page import render
from ldlib.show.style import subplots


def use(output):
    figure, axes = subplots("A line")
    axes.plot([0, 1])
    output.figure(figure, "line")
    output.table(pd.DataFrame({"a": [1]}), "one")
    results = {"table": pd.DataFrame({"x": [np.nan, 1.5], "n": pd.array([None, 2])}), "big": np.float32("inf")}
    output.finish(parameters={"seed": np.int64(1), "out": "here"}, results=results)


def test_nothing_is_written_without_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    use(Output(""))
    assert not list(tmp_path.iterdir())


def test_figures_tables_and_strict_json_are_written(tmp_path):
    use(Output(tmp_path))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["line.pdf", "line.png", "one.tsv", "results.json"]
    record = json.loads((tmp_path / "results.json").read_text(), parse_constant=pytest.fail)
    assert record["parameters"] == {"seed": 1}
    assert record["results"] == {"table": [{"x": None, "n": None}, {"x": 1.5, "n": 2}], "big": None}


def test_text_in_a_table_cannot_become_a_formula(tmp_path):
    names = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "a\tb", "-", None, "-1"]
    Output(tmp_path).table(pd.DataFrame({"=name": names, "z": -1.5}), "t")
    table = pd.read_csv(tmp_path / "t.tsv", sep="\t", keep_default_na=False)
    assert table["'=name"].tolist() == ["'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "' =1", "a\tb", "-", "NA", "'-1"]
    assert set(table["z"]) == {-1.5}


def test_a_table_keeps_its_numbers_truth_values_and_empty_texts(tmp_path):
    table = pd.DataFrame({"z": [-0.1 - 0.2, None], "ok": [True, False], "note": ["", "a"], "mixed": [-1.5, "-1+1"]})
    Output(tmp_path).table(table, "t")
    rows = [line.split("\t") for line in (tmp_path / "t.tsv").read_text().splitlines()]
    assert rows == [list(table), ["-0.30000000000000004", "True", "", "-1.5"], ["NA", "False", "a", "'-1+1"]]


def page(*cells):
    cells = [new_markdown_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    return BeautifulSoup(render(new_notebook(cells=cells), show_code=False), "html.parser")


def test_maths_is_rendered_wherever_jupyterlab_renders_it():
    html = page(
        "Inline $a$\n\n$$b$$\n\n\\begin{equation}c\\tag{3}\\end{equation}",
        "<details><summary>Why $d$?</summary>\n\nAs $e$.\n\n</details>",
        new_code_cell(outputs=[new_output("display_data", {"text/latex": "$f$"})]),
    )
    assert [math.text for math in html.find_all("math")] == ["a", "b", "c(3)", "d", "e", "f"]
    assert len(html.details.find_all("math")) == 2


def test_maths_that_cannot_be_rendered_is_shown_as_text_with_a_warning(capsys):
    assert page(r"$\nonsense <b>$").select_one(".bad-maths").text == r"\nonsense <b>"
    assert "nonsense" in capsys.readouterr().err


def test_the_contents_of_a_long_page_lead_to_its_sections():
    html = page("# Title", *(f"## Part {name}" for name in "aabcd"))
    targets = [link["href"][1:] for link in html.nav.find_all("a")]
    assert targets == [heading["id"] for heading in html.find_all("h2")]
    assert len(set(targets)) == 5
    assert page("# Title", "## Part").nav is None


def test_a_report_on_its_own_has_no_dead_link():
    html = page("[a](other.ipynb) [b](../docs/x.md) [c](https://doi.org/10.1038/ng.3406)")
    assert [link.text for link in html.find_all("a")] == ["c"]


def test_printed_text_stays_text():
    html = page(new_code_cell(outputs=[new_output("stream", text="<script>$a$</script>")]))
    assert html.pre.text == "<script>$a$</script>"


def test_a_users_own_table_is_not_replaced_but_an_earlier_reports_is(tmp_path):
    (tmp_path / "variants.tsv").write_text("mine")
    output, table = Output(tmp_path), pd.DataFrame({"z": [1]})
    with pytest.raises(InputError, match=r"variants\.tsv is not from an earlier report"):
        output.table(table, "variants")
    assert (tmp_path / "variants.tsv").read_text() == "mine"
    first = Output(tmp_path / "report")
    first.table(table, "variants")
    first.finish(parameters={})
    Output(tmp_path / "report").table(table + 1, "variants")
    assert (tmp_path / "report/variants.tsv").read_text().split() == ["z", "2"]
