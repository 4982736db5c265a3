"""Each way of installing, in a clean environment, in a folder with spaces and accents. These use what is committed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from reports import ROOT, Report

pytestmark = pytest.mark.slow


def call(*words, cwd):
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("LDLIB_", "PYTHONPATH", "MAKE"))}
    process = subprocess.run(words, cwd=cwd, env=clean, capture_output=True, encoding="utf-8")
    assert process.returncode == 0, process.stdout[-2000:] + process.stderr[-2000:]
    return process.stdout


def python(version):
    pyenv = Path.home().glob(f".pyenv/versions/{version}.*/bin/python")
    return next(pyenv, None) or shutil.which(f"python{version}") or pytest.skip(f"needs Python {version}")


@pytest.fixture
def clone(tmp_path):
    folder = tmp_path / "mes études" / "ldlib"
    call("git", "clone", "--quiet", ROOT, folder, cwd=tmp_path)
    yield folder
    shutil.rmtree(folder.parent)


def use(ldlib, folder):
    """Do from another folder what a new user would."""
    assert "fine_mapping" in call(ldlib, "list", cwd=folder)
    call(ldlib, "copy", "mine", cwd=folder)
    for notebook in ("genetic_correlation", "mine/analyses/fine_mapping.ipynb"):
        call(ldlib, "run", notebook, cwd=folder)
        report = Report(folder / "output" / Path(notebook).stem)
        assert report.results
        assert "<img" in report.html
        assert "études" not in report.text + str(report.record)
    assert "The numbers agree" in call(ldlib, "verify", "output/fine_mapping", cwd=folder)


@pytest.mark.parametrize(("route", "version"), [("wheel", "3.11"), ("git", "3.13")])
def test_pip(route, version, clone):
    home = clone.parent
    if route == "wheel":
        call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", home, clone, cwd=home)
        source = [*home.glob("*.whl")]
    else:
        source = [f"git+{clone.as_uri()}", "--constraint", clone / "constraints.txt"]
    call(python(version), "-m", "venv", "env", cwd=home)
    call(home / "env/bin/python", "-m", "pip", "install", *source, cwd=home)
    shutil.rmtree(clone)
    use(home / "env/bin/ldlib", home)


def test_conda(clone, tmp_path):
    micromamba = shutil.which("micromamba") or pytest.skip("needs micromamba")
    call(micromamba, "create", "--yes", "--prefix", tmp_path / "env", "--file", "environment.yml", cwd=clone)
    use(tmp_path / "env/bin/ldlib", clone.parent)
    shutil.rmtree(tmp_path / "env")


def test_make_reports_sets_itself_up_and_leaves_git_clean(clone):
    call("make", "reports", f"PYTHON={python('3.11')}", cwd=clone)
    index = (clone / "output" / "index.html").read_text(encoding="utf-8")
    for notebook in clone.glob("notebooks/**/*.ipynb"):
        assert f'href="{notebook.stem}/report.html"' in index
        assert "<h1" in Report(clone / "output" / notebook.stem).html
    assert call("git", "status", "--porcelain", cwd=clone) == ""
