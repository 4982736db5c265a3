"""From a notebook's name or a study file, and values typed at the command, to one thing to run."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ldlib.errors import InputError, suggest
from ldlib.read.datasets import named
from ldlib.run.parameters import Parameter, convert_all, declared_parameters, load_yaml
from ldlib.shipped import shipped_folder

_STUDY_KEYS = {"notebook": str, "title": str, "description": str, "credit": str, "parameters": dict}
# What follows the prefix of a panel or of LD scores. Any other file may share its stem with a trait's name.
_FILESET_ENDING = r"\d*\.(bed|pgen|vcf|bcf|l2)\b"


@dataclass(frozen=True)
class Job:
    name: str
    notebook: Path
    parameters: dict[str, Any]  # those given, already converted
    folder: Path  # where relative paths start
    title: str = ""
    description: str = ""


def shipped_notebooks() -> dict[str, Path]:
    folder = shipped_folder("notebooks").absolute()
    paths = [*sorted(folder.glob("*.ipynb")), *sorted(folder.glob("[!.]*/*.ipynb"))]
    return {path.stem: path for path in paths}


def parameters_of(notebook: Path) -> dict[str, Parameter]:
    try:
        return declared_parameters(json.loads(notebook.read_bytes()))
    except SyntaxError as error:
        raise InputError(f"Line {error.lineno} of the parameters cell of {notebook} is not plain Python.") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{notebook} is not a Jupyter notebook. Save it again from JupyterLab.") from None


def find_notebook(name: str, folder: Path) -> Path:
    """A name ending in .ipynb is the user's own file if there is one; any other is a notebook of ldlib's."""
    shipped, path = shipped_notebooks(), folder / Path(name).expanduser()
    if path.suffix == ".ipynb" and path.is_file():
        return path
    if name in shipped:
        return shipped[name]
    raise InputError(f"There is no notebook or study file '{name}'. {suggest(path.stem, shipped)}")


def plan(target: str, typed: Mapping[str, str]) -> Job:
    """What `ldlib run TARGET -p NAME VALUE ...` asks for."""
    path = Path(target).expanduser()
    is_study = path.suffix.lower() in (".yaml", ".yml")
    study: dict[str, Any] = _read_study(path) if is_study else {"notebook": target}
    folder = path.parent.resolve() if is_study else Path.cwd()
    notebook = find_notebook(study["notebook"], folder)
    declared = parameters_of(notebook)
    try:
        parameters = convert_all(study.get("parameters", {}), declared, notebook.stem)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    given = convert_all(typed, declared, notebook.stem)
    parameters |= given if folder == Path.cwd() else {name: from_here(value) for name, value in given.items()}
    description = "\n\n".join(study[key] for key in ("description", "credit") if key in study)
    return Job(path.stem, notebook, parameters, folder, study.get("title", ""), description)


def from_here(value: Any) -> Any:
    """A path typed at the command starts from the current folder, wherever the notebook runs."""
    if isinstance(value, list):
        return [from_here(item) for item in value]
    if isinstance(value, dict):
        return {key: from_here(item) if key.lower() == "path" else item for key, item in value.items()}
    if not isinstance(value, str) or not value or value.isdigit() or named(value):
        return value
    fileset = re.compile(re.escape(value).replace("@", r"\w+") + f"($|{_FILESET_ENDING})")
    is_path = "/" in value or os.path.lexists(value) or any(fileset.match(file.name) for file in Path().iterdir())
    return str(Path(value).expanduser().absolute()) if is_path and "://" not in value else value


def _read_study(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no study file {path}. Check its path.")
    content = load_yaml(path.read_bytes(), str(path))
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a study file. It should start with a line such as 'notebook: fine_mapping'.")
    study = {key.strip().lower(): value for key, value in content.items()}
    if len(study) < len(content):
        raise InputError(f"{path} gives one heading twice, in different letter case. Keep one.")
    for key, value in study.items():
        if key not in _STUDY_KEYS:
            hint = "A notebook's parameters are indented under 'parameters:'."
            raise InputError(f"{path} has the unknown heading '{key}'. {suggest(key, _STUDY_KEYS)} {hint}")
        if value and not isinstance(value, _STUDY_KEYS[key]):
            wanted = "indented lines of 'name: value'" if key == "parameters" else "text"
            raise InputError(f"{path}: '{key}' must be followed by {wanted}.")
    if not study.get("notebook"):
        raise InputError(f"{path} names no notebook. Add a line such as 'notebook: genetic_correlation'.")
    return {key: value for key, value in study.items() if value}
