"""The files that describe the project agree with one another."""

import tomllib

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import ldlib
from ldlib.read.datasets import data_sets
from reports import ROOT


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


PROJECT = tomllib.loads(read("pyproject.toml"))["project"]


def test_the_conda_environment_has_the_packages_dependencies():
    *conda, pip = yaml.safe_load(read("environment.yml"))["dependencies"]
    listed = {
        line.replace("matplotlib-base", "matplotlib").replace("python-isal", "isal") for line in conda + pip["pip"]
    }
    assert listed == {*PROJECT["dependencies"], "python=3.13", "pip", "-e ."}


def test_every_dependency_has_a_tested_version_that_it_allows():
    pins = dict(line.split("==") for line in read("constraints.txt").splitlines() if not line.startswith("#"))
    extras = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]
    for requirement in map(Requirement, PROJECT["dependencies"] + extras):
        assert requirement.name == "ldlib" or pins[canonicalize_name(requirement.name)] in requirement.specifier


def test_there_is_one_version_number():
    assert PROJECT["version"] == ldlib.__version__ == yaml.safe_load(read("CITATION.cff"))["version"]
    assert f"## {ldlib.__version__}\n" in read("CHANGELOG.md")


def test_every_data_set_is_credited():
    assert [name for name in data_sets() if f"`{name}`" not in read("data/README.md")] == []


def test_committed_data_and_studies_stay_small():
    assert sum(path.stat().st_size for path in ROOT.glob("data/*")) < 5e6
    kept = [path for name in ("report.html", "report.ipynb", "results.json") for path in ROOT.glob(f"reports/*/{name}")]
    assert sum(path.stat().st_size for path in kept) < 15e6
