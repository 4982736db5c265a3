"""Putting a finished report in its folder, whole, and without harming anything else there."""

import os
import shutil
import tempfile
from pathlib import Path

from ldlib.errors import InputError
from ldlib.run.record import RESULTS, read_record


def files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def check_folder(out: Path, notebook: str, names: list[str]) -> list[str]:
    """Refuse a folder in which writing `names` would fail or lose something. Returns the earlier report's files."""
    existing = _nearest_existing(out)
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"{existing} is not a folder that you can write to. Choose another with --out.")
    record = read_record(out)
    if record.get("notebook", notebook) != notebook:
        raise InputError(f"{out} holds a report of {record['notebook']}. Choose another folder with --out.")
    listed = (name for name in record.get("files", ()) if (out / name).resolve().is_relative_to(out.resolve()))
    earlier = [name for name in listed if (out / name).is_file()]
    for name in names:
        if os.path.lexists(out / name) and name not in earlier:
            raise InputError(
                f"{out / name} is not from an earlier report, and this one would replace it. "
                "Move it, or choose another folder with --out."
            )
    return earlier


def publish(finished: Path, out: Path, notebook: str) -> None:
    """A new folder appears by one rename. In one that exists, the earlier report's files are swapped for the new."""
    names = sorted(files_in(finished), key=RESULTS.__eq__)
    earlier = check_folder(out, notebook, names)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".ldlib-", dir=_nearest_existing(out)) as scratch:
        new, old = Path(shutil.move(finished, Path(scratch, "new"))), Path(scratch, "old")
        swap = [(out / name, old / name) for name in earlier] + [(new / name, out / name) for name in names]
        moved: list[tuple[Path, Path]] = []
        try:
            for source, target in swap if out.exists() else [(new, out)]:
                target.parent.mkdir(parents=True, exist_ok=True)
                moved.append((source.rename(target), source))
        except OSError:
            for source, target in reversed(moved):
                source.rename(target)
            raise


def _nearest_existing(path: Path) -> Path:
    return next(candidate for candidate in (path, *path.absolute().parents) if candidate.exists())
