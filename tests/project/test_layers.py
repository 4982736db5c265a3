"""Data flows read, align, estimate, show, run. Imports point the other way."""

import ast
import subprocess
import sys

import pytest

import ldlib
from reports import ROOT

LAYERS = ["read", "align", "estimate", "show", "run"]
PLOTTING = {"matplotlib", "seaborn"}
JUPYTER = {"IPython", "ipywidgets", "jupyter_client", "nbconvert", "nbformat", "papermill"}
FILE_CALLS = {"open", "read_bytes", "read_text", "write_bytes", "write_text", "read_csv", "scan_csv", "to_csv"}
FORBIDDEN_IMPORTS = {
    "": {*LAYERS} | PLOTTING | JUPYTER,
    "read": {*LAYERS[1:]} | PLOTTING | JUPYTER,
    "align": {*LAYERS[2:]} | PLOTTING | JUPYTER,
    "estimate": {"read", *LAYERS[3:]} | PLOTTING | JUPYTER,
    "show": {"run"},
    "run": {"align", "estimate", "scipy"},
}
FORBIDDEN_CALLS = {"align": FILE_CALLS | {"print"}, "estimate": FILE_CALLS | {"print"}, "read": {"print"}}


def breaches(source, layer):
    """The forbidden imports and calls in a module, those inside functions included."""
    imported, called = set(), set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported |= {f"{node.module or 'ldlib'}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Call):
            called.add(ast.unparse(node.func).rpartition(".")[2])
    names = {name.removeprefix("ldlib.") for name in imported}
    homes = {ldlib._HOMES.get(name, name).partition(".")[0] for name in names}
    return homes & FORBIDDEN_IMPORTS[layer] | called & FORBIDDEN_CALLS.get(layer, set())


@pytest.mark.parametrize("layer", FORBIDDEN_IMPORTS)
def test_a_layer_keeps_to_its_job(layer):
    modules = [path for path in (ROOT / "ldlib" / layer).glob("*.py") if path.name != "__main__.py"]
    assert modules
    found = {path.name: breaches(path.read_text(encoding="utf-8"), layer) for path in modules}
    assert {name: broken for name, broken in found.items() if broken} == {}


def test_every_folder_is_a_layer():
    assert {path.parent.name for path in ROOT.glob("ldlib/*/*.py")} == set(LAYERS)


def test_a_breach_is_noticed():
    source = "from ldlib import read_sumstats\ndef f():\n    import ldlib.show.text\n    print(1)"
    assert breaches(source, "estimate") == {"read", "show", "print"}


def test_the_public_names_load_no_plotting_jupyter_or_dask():
    code = "import sys, ldlib; [getattr(ldlib, name) for name in ldlib.__all__]; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "ldlib.estimate.fine_mapping" in loaded
    assert not loaded & (PLOTTING | JUPYTER | {"dask", "distributed"})
