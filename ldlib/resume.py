"""The finished tasks of an unfinished run, saved under a fingerprint of everything that their results depend on."""

import dataclasses
import hashlib
import os
import pickle
import shutil
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np
import platformdirs
import polars as pl

KEPT_SECONDS = 14 * 24 * 3600  # for a run that is never taken up again


@dataclasses.dataclass(frozen=True)
class SavedWork:
    files: dict[int, Path]

    def load(self) -> dict[int, Any]:
        results = {}
        for place, file in self.files.items():
            with suppress(OSError, EOFError, pickle.UnpicklingError):  # not begun, or cut short
                results[place] = pickle.loads(file.read_bytes())
        return results

    def save(self, place: int, result: Any) -> None:
        with suppress(OSError):  # a full disk costs only the chance to resume
            self.files[place].write_bytes(cloudpickle.dumps(result))


@contextmanager
def saved_work(where: bool | str | Path, common: Any, tasks: dict[int, Any]) -> Iterator[SavedWork | None]:
    """The saved work of these tasks, which is removed if the block ends without an error."""
    base = platformdirs.user_cache_path("ldlib") if isinstance(where, bool) else Path(where).expanduser()
    root = base / "ldlib-unfinished"
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.name == "posix" and root.stat().st_uid != os.getuid():
            raise PermissionError("it belongs to another user")
        root.chmod(0o700)
    except OSError as error:
        warnings.warn(f"This run could not be resumed, because {root} cannot be used: {error}", stacklevel=1)
        yield None
        return
    for old in root.iterdir():
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > KEPT_SECONDS:
                shutil.rmtree(old)
    contents = cache(_contents)
    code = sorted(Path(__file__).parent.rglob("*.py"))  # holds the version, and tells edited copies apart
    folder = root / _fingerprint((code, common), contents)
    folder.mkdir(mode=0o700, exist_ok=True)
    yield SavedWork({place: folder / _fingerprint(item, contents) for place, item in tasks.items()})
    shutil.rmtree(folder, ignore_errors=True)


def _contents(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fingerprint(value: Any, contents: Any) -> str:
    """SHA-256 of a value's pickle, in which a Path stands for its file's contents."""

    def stand_in(part: Any) -> Any:
        if isinstance(part, Path) and part.is_file():
            return part.name, contents(part)
        if isinstance(part, pl.DataFrame):
            return str(part.schema), part.hash_rows().to_numpy()
        if isinstance(part, np.ndarray) and not part.dtype.hasobject:
            return str(part.dtype), part.shape, hashlib.sha256(np.ascontiguousarray(part).data).digest()
        if dataclasses.is_dataclass(part) and not isinstance(part, type):  # without what it has cached
            return type(part), [getattr(part, field.name) for field in dataclasses.fields(part)]
        return None

    class Fingerprinter(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            simpler = stand_in(part)
            return super().reducer_override(part) if simpler is None else (tuple, (simpler,))

    digest = hashlib.sha256()
    Fingerprinter(SimpleNamespace(write=digest.update)).dump(value)
    return digest.hexdigest()
