"""Named data sets: bundled with ldlib, or downloaded on first use and checked by SHA-256."""

import csv
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from ldlib.errors import InputError
from ldlib.shipped import shipped_folder


@dataclass(frozen=True)
class DataSet:
    kind: str
    path: str
    about: str
    bundled: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)


@cache
def data_sets() -> dict[str, DataSet]:
    entries = tomllib.loads((shipped_folder("data") / "datasets.toml").read_text(encoding="utf-8"))
    return {name: DataSet(**entry) for name, entry in entries.items()}


def named(source: object) -> DataSet | None:
    """The data set that a string names. A Path, or a string such as `./eur`, always means the user's own file."""
    return data_sets().get(source) if isinstance(source, str) else None


def credit(source: object) -> str:
    """What a named data set is and who made it. Nothing for a user's own file."""
    return data_set.about if (data_set := named(source)) else ""


def locate(source: str | os.PathLike[str]) -> Path:
    """The path of a user's file, folder or prefix, or of a named data set, which is downloaded if need be."""
    data_set = named(source)
    if data_set is None:
        return Path(source).expanduser()
    path = shipped_folder("data") / data_set.path if data_set.bundled else download_folder() / data_set.path
    own = Path(source)
    rival = own.is_dir() if data_set.kind == "ld_scores" else own.is_file() or own.with_suffix(".bed").is_file()
    if rival and own.resolve() != path.resolve():
        raise InputError(
            f"'{source}' names both a data set and something in this folder. "
            f"Write ./{source} for your own, or rename yours to use the data set."
        )
    if not data_set.bundled:
        for entry in _downloads():
            if entry["file"] == data_set.path or entry["file"].startswith((f"{data_set.path}/", f"{data_set.path}.")):
                _fetch(entry["url"], entry["sha256"], download_folder() / entry["file"])
    return path


def download_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("LDLIB_DATA") or platformdirs.user_cache_dir("ldlib")).expanduser().absolute()


def _downloads() -> list[dict[str, str]]:
    with (shipped_folder("data") / "downloads.tsv").open(encoding="utf-8") as listing:
        return list(csv.DictReader(listing, delimiter="\t"))


def _fetch(url: str, sha256: str, target: Path) -> None:
    import pooch

    try:
        pooch.retrieve(url, f"sha256:{sha256}", fname=target.name, path=target.parent)
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if isinstance(error, ValueError) else type(error).__name__
        raise InputError(
            f"{target.name} could not be downloaded from {url} ({cause}). "
            f"Check the connection and try again, or save the file as {target}."
        ) from error
