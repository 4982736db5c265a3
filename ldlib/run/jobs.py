"""From a notebook's name or a study file, and values typed at the command, to one thing to run."""

import hashlib
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ldlib.errors import InputError, suggest
from ldlib.read.datasets import named
from ldlib.read.settings import MOST_CHARACTERS, load_yaml
from ldlib.run.parameters import convert_all, parameters_of
from ldlib.shipped import shipped_folder

_STUDY_KEYS = {"notebook": str, "title": str, "description": str, "credit": str, "parameters": dict}
# What follows the prefix of a panel or of LD scores. Any other file may share its stem with a trait's name.
_FILESET_ENDING = r"\d*\.(bed|pgen|vcf|bcf|l2)\b"


@dataclass(frozen=True)
class Job:
    notebook: Path
    parameters: dict[str, Any]  # those given, already converted
    folder: Path  # where relative paths start
    title: str = ""
    description: str = ""
    origin: str = ""  # a code for the file that asked for it, which tells apart two studies of one name


def shipped_notebooks() -> dict[str, Path]:
    folder = shipped_folder("notebooks").absolute()
    paths = [*sorted(folder.glob("*.ipynb")), *sorted(folder.glob("[!.]*/*.ipynb"))]
    return {path.stem: path for path in paths}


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
    if "out" in typed or "out" in study.get("parameters", {}):
        raise InputError("Choose the report's folder with --out, not with the parameter 'out'.")
    try:
        parameters = convert_all(study.get("parameters", {}), declared, notebook.stem)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    given = convert_all(typed, declared, notebook.stem)
    parameters |= given if folder == Path.cwd() else {name: from_here(value) for name, value in given.items()}
    description = "\n\n".join(study[key] for key in ("description", "credit") if key in study)
    return Job(notebook, parameters, folder, study.get("title", ""), description, short_code(os.path.relpath(path)))


def short_code(value: Any, length: int = 6) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:length]


def each_path(value: Any, change: Callable[[str], str]) -> Any:
    """A parameter's value, with `change` applied to every text in it that might be a path."""
    if isinstance(value, list):
        return [each_path(item, change) for item in value]
    if isinstance(value, dict):
        return {key: each_path(item, change) if str(key).lower() == "path" else item for key, item in value.items()}
    return change(value) if isinstance(value, str) and value and not value.isdigit() and not named(value) else value


def is_there(path: Path) -> bool:
    """Whether a path is a file, a folder, or the prefix of a panel or of LD scores."""
    fileset = re.compile(re.escape(path.name).replace("@", r"\w+") + f"($|{_FILESET_ENDING})")
    try:
        return any(fileset.match(file.name) for file in path.parent.iterdir())
    except OSError:
        return False


def from_here(value: Any) -> Any:
    """A path typed at the command starts from the current folder, wherever the notebook runs."""

    def absolute(text: str) -> str:
        return str(Path(text).expanduser().absolute()) if "/" in text or is_there(Path(text)) else text

    return each_path(value, lambda text: text if "://" in text else absolute(text))


def _read_study(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no study file {path}. Check its path.")
    with path.open("rb") as file:
        content = load_yaml(file.read(MOST_CHARACTERS + 1), str(path))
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
