"""Each layer keeps to its job, as the table in docs/architecture.md gives it."""

import ast
import inspect
import subprocess
import sys
from pkgutil import resolve_name

import pytest

import ldlib
from reports import ROOT

LAYERS = ["read", "align", "estimate", "analyse", "show", "run"]
DISPLAY = {"matplotlib", "IPython", "ipywidgets", "jupyter_client", "nbconvert", "nbformat", "papermill"}
FILE_CALLS = {"open", "read_bytes", "read_text", "write_bytes", "write_text", "read_csv", "scan_csv", "to_csv"}
FORBIDDEN_IMPORTS = {
    "": {*LAYERS} | DISPLAY,
    "read": {*LAYERS[1:]} | DISPLAY,
    "align": {"read", *LAYERS[2:], "executor", "pooch"} | DISPLAY,
    "estimate": {*LAYERS, "tables", "executor", "polars"} - {"estimate"} | DISPLAY,
    "analyse": {"show", "run"} | DISPLAY,
    "show": {"run", "executor"},
    "run": {"align", "estimate", "analyse", "scipy"},
}
FORBIDDEN_CALLS = {
    "read": {"print"},
    "align": FILE_CALLS | {"print", "read_rows", "genotypes", "catalogue"},
    "estimate": FILE_CALLS | {"print"},
    "analyse": {"print"},
    "show": FILE_CALLS | {"startswith", "starts_with", "read_rows", "genotypes"},
}
MAY_BE_SHOWN = {"minus_log10_p"}  # functions of the fitting layers that only change a number's units


def imported_by(node):
    """Full names, apart from those that only annotations use."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported_by(child)


def breaches(source, layer):
    tree, found = ast.parse(source), set()
    for name in imported_by(tree):
        thing = resolve_name(name) if name.startswith("ldlib.") else None
        home = thing.__module__ if inspect.isfunction(thing) or inspect.isclass(thing) else name
        home = home.removeprefix("ldlib.").partition(".")[0]
        found |= {home} & FORBIDDEN_IMPORTS[layer]
        can_fit = home in ("estimate", "analyse") and (inspect.isfunction(thing) or inspect.ismodule(thing))
        if layer == "show" and can_fit and name.rpartition(".")[2] not in MAY_BE_SHOWN:
            found.add(name)
    called = {ast.unparse(node.func).rpartition(".")[2] for node in ast.walk(tree) if isinstance(node, ast.Call)}
    return found | called & FORBIDDEN_CALLS.get(layer, set())


@pytest.mark.parametrize("layer", FORBIDDEN_IMPORTS)
def test_a_layer_keeps_to_its_job(layer):
    modules = [path for path in (ROOT / "ldlib" / layer).glob("*.py") if path.name != "__main__.py"]
    assert modules
    found = {path.name: breaches(path.read_text(encoding="utf-8"), layer) for path in modules}
    assert {name: broken for name, broken in found.items() if broken} == {}


def test_every_folder_is_a_layer():
    assert {path.parent.name for path in ROOT.glob("ldlib/*/*.py")} == set(LAYERS)


def test_a_breach_is_noticed():
    source = "from ldlib import read_sumstats\ndef f():\n    import ldlib.show.text, polars\n    print(1)"
    assert breaches(source, "estimate") == {"read", "show", "polars", "print"}
    source = "from ldlib import Heritability, heritability\nreason.startswith('Too')"
    assert breaches(source, "show") == {"ldlib.heritability", "startswith"}


def test_the_statistics_can_be_read_alone():
    assert sum(len(path.read_bytes().splitlines()) for path in ROOT.glob("ldlib/estimate/*.py")) < 2_500


def test_the_statistics_load_no_plotting_jupyter_or_dask():
    names = [name for name in ldlib.__all__ if name != "Report"]
    code = f"import sys, ldlib; [getattr(ldlib, name) for name in {names}]; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "ldlib.estimate.fine_mapping" in loaded
    assert not loaded & (DISPLAY | {"dask", "distributed"})
