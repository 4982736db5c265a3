"""Reports and JupyterLab, in a real browser."""

import os
import re
import secrets
import shutil
import subprocess
import sys
import time

import nbformat
import pytest
from doors import LAB_OPTIONS
from playwright.sync_api import expect, sync_playwright

from ldlib.run import command
from ldlib.run.jobs import shipped_notebooks
from ldlib.run.page import render
from reports import ROOT, Report

pytestmark = pytest.mark.browser
A4_TEXT_WIDTH = 680  # In pixels, inside the page's margins.
TOO_WIDE = """() => [...document.querySelectorAll('table, .equation, pre, img')]
    .filter(it => it.getBoundingClientRect().left + it.scrollWidth > document.documentElement.clientWidth + 1)
    .map(it => it.textContent.replace(/\\s+/g, ' ').slice(0, 80))"""
PROSE = """() => { const copy = document.body.cloneNode(true);
    copy.querySelectorAll('pre, code, math').forEach(it => it.remove()); return copy.textContent }"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    page = browser.new_page()
    page.set_default_timeout(90_000)
    yield page
    page.close()


@pytest.mark.parametrize(
    "path",
    [*shipped_notebooks().values(), *sorted(ROOT.glob("reports/*/report.html"))],
    ids=lambda path: str(path.relative_to(ROOT)),
)
def test_a_report_renders_loads_nothing_and_prints(path, page, tmp_path):
    notebook = nbformat.read(path.with_suffix(".ipynb"), as_version=4)
    if path.suffix == ".ipynb":
        show_code, path = path.parent.name == "derivations", tmp_path / "report.html"
        path.write_text(render(notebook, show_code=show_code), encoding="utf-8")
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))  # A load that the page's policy blocked.
    page.goto(path.as_uri())

    assert page.locator("script, .bad-maths, merror").count() == 0
    assert not re.findall(r".{0,30}(?:\$|\\[a-z]{3}).{0,30}", page.evaluate(PROSE))
    if page.locator("math").count():
        assert page.evaluate("document.fonts.ready.then(fonts => [...fonts].map(font => font.status))") == ["loaded"]
    figures = sum("image/png" in out.get("data", ()) for cell in notebook.cells for out in cell.get("outputs", ()))
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth && image.alt).length") == figures
    assert ([url for url in requests if not url.startswith("data:")], complaints) == ([path.as_uri()], [])

    captions = page.locator("figcaption b").all_text_contents()
    assert captions == [f"Figure {k + 1}." for k in range(len(captions))]
    assert len(captions) == figures

    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 1000})
    assert page.evaluate(TOO_WIDE) == []
    assert page.evaluate("[...document.querySelectorAll('details p')].every(answer => answer.checkVisibility())")
    assert page.pdf(format="A4").count(b"/Subtype /Image") >= figures


def test_a_reader_can_point_at_a_variant_enlarge_a_figure_and_keep_the_contents(page):
    page.set_viewport_size({"width": 1366, "height": 768})
    page.goto((ROOT / "reports/apoe/report.html").as_uri())
    figure = page.locator("figure").first
    lead = figure.locator("circle", has_text="rs429358").first
    lead.hover()
    assert re.search("rs429358.*45,411,941.*PIP", page.locator("circle:hover").text_content(), re.DOTALL)
    page.get_by_role("heading", name="Provenance").scroll_into_view_if_needed()
    expect(page.locator("nav.contents")).to_be_in_viewport()

    page.set_viewport_size({"width": 390, "height": 800})
    figure.locator("label").click()
    assert figure.locator("img").bounding_box()["width"] > 800


@pytest.fixture
def lab(tmp_path):
    """The address of JupyterLab, serving copies of the notebooks with no outputs."""
    command.copy(tmp_path / "notebooks")
    start = tmp_path / "notebooks" / "00_start_here.ipynb"
    notebook = nbformat.read(start, as_version=4)
    for cell in notebook.cells:
        cell.update({"outputs": [], "execution_count": None} if cell.cell_type == "code" else {})
    nbformat.write(notebook, start)
    analysis = start.parent / "analyses" / "fine_mapping.ipynb"
    analysis.write_text(
        analysis.read_text(encoding="utf-8").replace(r"out: str = \"\"", r"out: str = \"mine\""), "utf-8"
    )
    token, log = secrets.token_hex(), tmp_path / "log"
    folders = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = [*LAB_OPTIONS, "--allow-root", f"--IdentityProvider.token={token}"]
    with log.open("w") as file:
        launch = [sys.executable, "-m", "jupyterlab", *options]
        server = subprocess.Popen(launch, cwd=start.parent, env=os.environ | folders, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + 120
        while not (address := re.search(r"http://127\.0\.0\.1:[1-9]\d*/lab", log.read_text())):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield f"{address[0]}/tree/00_start_here.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait()


def test_jupyterlab_runs_the_start_page_follows_a_link_and_saves_a_report(lab, page, tmp_path):
    page.set_viewport_size({"width": 1200, "height": 3600})  # JupyterLab draws only the cells in view.
    page.goto(lab)
    wait = {"timeout": 90_000}
    shown = page.locator(".jp-NotebookPanel:visible")
    expect(shown.locator("h1")).to_contain_text("Start here", **wait)
    expect(page.locator("#jp-main-statusbar")).to_contain_text("Idle", **wait)
    shown.locator("a[href*='fine_mapping.ipynb']").first.click()
    expect(page.locator(".lm-DockPanel-tabBar .lm-mod-current")).to_contain_text("fine_mapping.ipynb", **wait)

    expect(shown.locator(".jp-Toolbar-kernelName").last).to_contain_text("Python 3", **wait)
    expect(shown.locator(".jp-Notebook-ExecutionIndicator").last).to_have_attribute("data-status", "idle", **wait)
    saved = Report(tmp_path / "notebooks/analyses/mine")
    for second in range(180):
        if saved.folder.exists():
            break
        if second % 45 == 0:  # JupyterLab ignores a Run All that comes before its kernel is ready.
            page.get_by_role("menuitem", name="Run", exact=True).click()
            page.get_by_text("Run All Cells", exact=True).click()
        page.wait_for_timeout(1000)
    assert (saved.record["notebook"], saved.record["edited"]) == ("fine_mapping", False)
    assert "<figcaption>" in saved.html

    page.locator(".lm-DockPanel-tabBar").get_by_text("00_start_here.ipynb").click()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_text("Run All Cells", exact=True).click()
    answer = shown.locator(".jp-OutputArea-output", has_text="credible set holds the causal variant")
    expect(answer).to_be_visible(**wait)
    complaints = shown.locator("[data-mime-type='application/vnd.jupyter.stderr'], mjx-merror").all_text_contents()
    assert [text for text in complaints if not re.match(r"\s*Loci: +\d+%", text)] == []  # A slow scan shows a bar.
