"""The README and the manual are run, or where that needs the reader's own files, checked.

Python blocks run, a page at a time, unless `<!-- not run: why -->` is on the line before. `ldlib` commands have their
notebook and parameters checked, and also run after `<!-- run -->`. Study files, `make` targets and links are checked.
"""

import contextlib
import inspect
import re
import shlex
import shutil

import pytest
import typer
from parameter_tables import MANUAL, with_current_tables

import ldlib
from ldlib.read.datasets import data_sets
from ldlib.run import command
from ldlib.run.jobs import plan
from reports import ROOT, ldlib_command

PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:<!-- (run|not run)\b[^\n]*-->\n+)?^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page, *languages):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(mark, code) for mark, language, code in found if language in languages]


def commands(page):
    for mark, code in blocks(page, "sh", "bash", ""):
        for line in code.replace("\\\n", " ").splitlines():
            if found := re.match(r"(?:\w+=\S+ )*(?:\.venv/bin/)?((?:ldlib|make) .*)", line):
                yield mark, shlex.split(found[1], comments=True)


def pages_with(content):
    return pytest.mark.parametrize("page", [*filter(content, PAGES)], ids=lambda page: str(page.relative_to(ROOT)))


def provide_data(request, text):
    if any(re.search(rf"\b{name}\b", text) for name, data_set in data_sets().items() if not data_set.bundled):
        request.getfixturevalue("reference")


@pages_with(lambda page: blocks(page, "python"))
def test_python_snippets_run(page, request, tmp_path):
    namespace = {}
    for mark, code in blocks(page, "python"):
        compiled = compile(code, page.name, "exec")
        if mark != "not run":
            provide_data(request, code)
            with contextlib.chdir(tmp_path):
                exec(compiled, namespace)


@pages_with(lambda page: list(commands(page)))
def test_commands_are_understood(page, request, tmp_path, monkeypatch):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    subcommands = typer.main.get_command(command.app).commands
    monkeypatch.chdir(ROOT)
    (tmp_path / "reports").symlink_to(ROOT / "reports")
    for name in re.findall(r"^curl -O \S+/(\S+)", page.read_text(encoding="utf-8"), re.MULTILINE):
        shutil.copy(next(request.getfixturevalue("reference").glob(f"data/*/{name}")), tmp_path)
    for mark, (program, *words) in commands(page):
        if program == "make":
            assert all(word in targets or "=" in word for word in words), words
            continue
        given = subcommands[words[0]].make_context(words[0], command._join_pairs(words[1:])).params
        target = given.get("target") or ""
        if target and ("." not in target or target.startswith("reports/")):  # Not a file of the reader's.
            plan(target, command._pairs(given["values"]))
        if mark == "run":
            provide_data(request, " ".join([*words, (ROOT / target).read_text() if ".yaml" in target else ""]))
            process = ldlib_command(*words, cwd=tmp_path)
            assert process.returncode == 0, process.stderr


def test_study_files_are_understood(tmp_path):
    shown = [code for page in PAGES for _, code in blocks(page, "yaml") if re.search("^notebook:", code, re.MULTILINE)]
    assert shown
    for text in shown + [path.read_text(encoding="utf-8") for path in ROOT.glob("reports/*.yaml")]:
        (tmp_path / "study.yaml").write_text(text, encoding="utf-8")
        assert plan(str(tmp_path / "study.yaml"), {}).notebook.is_file()


@pages_with(lambda page: True)
def test_links_lead_somewhere(page):
    for link, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", page.read_text("utf-8"))):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor and target.suffix == ".md":
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_manual_lists_the_notebooks_parameters():
    text = MANUAL.read_text(encoding="utf-8")
    assert text == with_current_tables(text), "Run `python tests/parameter_tables.py`."


def test_the_reference_has_each_public_name_with_its_options():
    text = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    for name in ldlib.__all__:
        assert re.search(rf"`(ldlib\.)?{name}\b", text), name
        if inspect.isfunction(getattr(ldlib, name)):
            parameters = inspect.signature(getattr(ldlib, name)).parameters
            assert f"`{name}({', '.join(parameters)})`" in text
