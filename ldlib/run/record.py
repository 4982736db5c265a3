"""results.json: what a report found, and what it was made from, with no folder of this machine in it."""

import hashlib
import json
import math
import os
import platform
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ldlib import __version__

FORMAT_VERSION = 1
RESULTS = "results.json"
_PACKAGES = ("numpy", "scipy", "pandas", "polars", "matplotlib", "seaborn", "papermill")


def new_record(parameters: Mapping[str, Any], inputs: list[dict[str, Any]], results: Any) -> dict[str, Any]:
    versions = {"ldlib": __version__, "python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
    return {
        "format_version": FORMAT_VERSION,
        "parameters": {name: value for name, value in parameters.items() if name != "out"},
        "inputs": inputs,
        "versions": versions,
        "results": results,
    }


def write_record(record: Any, folder: Path) -> None:
    text = json.dumps(record, indent=1, ensure_ascii=False, allow_nan=False)
    (folder / RESULTS).write_text(text + "\n", encoding="utf-8")


def read_record(folder: Path) -> dict[str, Any]:
    """The record in a report's folder, or an empty one if nothing there was written by ldlib."""
    try:
        record = json.loads((folder / RESULTS).read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) and record.keys() >= {"format_version", "inputs", "versions"} else {}


def as_json(value: Any, text: Callable[[str], str] = str) -> Any:
    """Plain lists, mappings and scalars, with each string passed through `text`. NaN and infinity become null."""
    if hasattr(value, "columns"):
        value = value.to_dict("records")
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): as_json(item, text) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item, text) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or type(value).__name__ == "NAType":
        return None
    return value if isinstance(value, int) else text(str(value))


def public_path(text: str, folder: Path) -> str:
    """An absolute path as a report may show it: relative if it is inside `folder`, and otherwise its last name."""
    if not text.startswith(("/", "~/")) and not Path(text).is_absolute():
        return text
    if "," in text and not os.path.exists(text):  # noqa: PTH110  (Path.exists raises on a long list)
        return ",".join(public_path(part.strip(), folder) for part in text.split(","))
    path = Path(text).expanduser()
    inside = path.is_relative_to(folder) and not Path.home().parent.is_relative_to(folder)
    return path.relative_to(folder).as_posix() if inside else path.name


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
