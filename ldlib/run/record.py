"""results.json: what a report found, and what it was made from."""

import hashlib
import json
import math
import platform
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ldlib import __version__
from ldlib.errors import InputError

FORMAT_VERSION = 2
RESULTS = "results.json"
_PACKAGES = ("numpy", "scipy", "pandas", "polars", "matplotlib", "papermill")


def versions() -> dict[str, str]:
    return {"ldlib": __version__, "python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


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


def migrated(record: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A record of any released format, as this version would rerun it."""
    if "notebook" not in record:
        raise InputError(f"{folder} holds no results.json of a whole report. Give a report's folder.")
    made_by = f"{folder} was made by ldlib {record['versions']['ldlib']}."
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(f"{made_by} Upgrade ldlib to verify it.")
    if record["format_version"] == FORMAT_VERSION or record["notebook"] == "ld_scores":
        return record
    if record["notebook"] == "genetic_correlation" and record["parameters"]["traits"]:
        results = {name: rows for name, rows in record["results"].items() if name != "findings"}  # words, not numbers
        note = 'It was rerun with method="ldsc", the default of the version that made it.'
        return record | {"parameters": record["parameters"] | {"method": "ldsc"}, "results": results, "note": note}
    why = "Its notebook has since been rewritten"
    if record["notebook"] in ("fine_mapping", "colocalisation"):
        why = "The default fine-mapping has since been corrected for varying N, background and incomplete panels"
    raise InputError(f"{made_by} {why}, so only that version can verify it. Run it again for today's results.")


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


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
