"""Each way of installing, in a clean environment, in a folder with spaces and accents. These use what is committed."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import psutil
import pytest
import requests
import websocket
from doors import LAB_OPTIONS

from reports import ROOT, Report

pytestmark = pytest.mark.slow


CLEAN = {name: value for name, value in os.environ.items() if not name.startswith(("LDLIB_", "PYTHONPATH", "MAKE"))}


def call(*words, cwd):
    process = subprocess.run(words, cwd=cwd, env=CLEAN, capture_output=True, encoding="utf-8")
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


def test_the_lowest_versions_that_are_allowed_work(clone):
    project = tomllib.loads((clone / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + [project["optional-dependencies"][extra][0] for extra in ("plink2", "vcf")]
    lowest = [requirement.partition(",")[0].replace(">=", "==") for requirement in wanted]
    call(python("3.11"), "-m", "venv", "env", cwd=clone.parent)
    call(clone.parent / "env/bin/python", "-m", "pip", "install", clone, *lowest, "pytest", "hypothesis", cwd=clone)
    use(clone.parent / "env/bin/ldlib", clone.parent)
    call(
        clone.parent / "env/bin/python",
        "-m",
        "pytest",
        "tests/read/test_panels.py",
        "tests/run/test_report.py",
        cwd=clone,
    )


def test_the_terminal_of_make_lab_runs_a_study_with_a_vcf_panel(clone, reference):
    log, options = clone.parent / "log", f"LAB_OPTIONS={' '.join(LAB_OPTIONS)}"
    folders = {f"JUPYTER_{name}_DIR": str(clone.parent / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    environment = CLEAN | folders | {"LDLIB_DATA": str(reference / "data"), "PATH": os.defpath}
    with log.open("w") as file:
        launch = ["make", "lab", f"PYTHON={python('3.11')}", options]
        make = psutil.Popen(
            launch, cwd=clone, env=os.environ | environment | {"PYTHONPATH": ""}, stdout=file, stderr=file
        )
    try:
        while not (address := re.search(r"//(127\.0\.0\.1:[1-9]\d*)/lab\?(token=\w+)", log.read_text())):
            assert make.poll() is None, log.read_text()
            time.sleep(1)
        host, token = address.groups()
        name = requests.post(f"http://{host}/api/terminals?{token}", timeout=60).json()["name"]
        terminal = websocket.create_connection(f"ws://{host}/terminals/websocket/{name}?{token}", timeout=300)
        terminal.send(json.dumps(["stdin", "ldlib run reports/apoe.yaml; echo status $?\r"]))
        printed = ""
        while not re.search(r"status \d", printed):
            printed += str(json.loads(terminal.recv())[1])
        terminal.close()
        assert "status 0" in printed, printed
        assert "rs429358" in Report(clone / "output" / "apoe").text
    finally:
        for process in make.children(recursive=True):
            process.terminate()
        make.wait()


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
