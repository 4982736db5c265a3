"""The page that is made from an executed notebook."""

from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from ldlib.run.page import render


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
