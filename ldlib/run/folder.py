"""Putting a finished report in its folder, whole, and without harming anything else there."""

import os
import shutil
import tempfile
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ldlib.errors import InputError
from ldlib.run.record import RESULTS, read_record, write_record

CORE_FILES = ("report.html", "report.ipynb", RESULTS)
_REMEDY = "Choose another folder, with --out or the parameter `out`."


def files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def check_folder(out: Path, notebook: str, names: Collection[str] = CORE_FILES) -> list[str]:
    """Refuse a folder in which writing `names` would fail or lose something. Returns the earlier reports' files."""
    existing = _nearest_existing(out)
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"{existing} is not a folder that you can write to. {_REMEDY}")
    record = read_record(out)
    if record.get("notebook", notebook) != notebook:
        raise InputError(f"{out} holds a report of {record['notebook']}. {_REMEDY}")
    listed = [*record.get("files", ()), *record.get("kept", ())]
    earlier = [name for name in listed if (out / name).resolve().is_relative_to(out.resolve())]
    for name in names:
        if os.path.lexists(out / name) and not (name in earlier and (out / name).is_file()):
            raise InputError(f"{out / name} is not from an earlier report, and this one would replace it. {_REMEDY}")
    return [name for name in earlier if (out / name).is_file()]


def publish(draft: Path, record: dict[str, Any], out: Path) -> None:
    """Swap an earlier report's files for those of the draft. Data that it left in subfolders stay, unless replaced."""
    names = [*(name for name in files_in(draft) if name != RESULTS), RESULTS]
    earlier = check_folder(out, record["notebook"], names)
    kept = [name for name in earlier if "/" in name and name not in names]
    write_record(record | {"files": sorted(names), "kept": kept}, draft)
    try:
        with tempfile.TemporaryDirectory(prefix=".ldlib-", dir=_nearest_existing(out)) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            for name in names:
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(draft / name, new / name)
            swap = [(out / name, old / name) for name in earlier if name not in kept]
            _rename_all(swap + [(new / name, out / name) for name in names] if out.exists() else [(new, out)])
    except OSError as error:
        raise InputError(f"The report could not be written to {out}: {error.strerror}. {_REMEDY}") from error


def _rename_all(moves: list[tuple[Path, Path]]) -> None:
    """All of them, or none."""
    with ExitStack() as undo:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            undo.callback(source.rename(target).rename, source)
        undo.pop_all()


def _nearest_existing(path: Path) -> Path:
    return next(candidate for candidate in (path, *path.absolute().parents) if candidate.exists())
