"""What is slow to read is kept in the user's cache, until any of its files changes."""

import pickle
from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar, cast

import platformdirs
import polars as pl

from ldlib import __version__
from ldlib.read.inputs import noted, stamp

Value = TypeVar("Value")
MOST_KEPT = 100  # files: the scores and overlaps of four baseline models


def kept(read: Callable[[Any], Value], source: Any, files: Iterable[Path]) -> Value:
    """`read(source)`, which depends only on these files."""
    stamps = [(stamp(noted(file)), file.stat().st_ctime_ns) for file in files]
    folder = platformdirs.user_cache_path("ldlib") / "parsed"
    path = folder / sha256(repr((__version__, pl.__version__, source, stamps)).encode()).hexdigest()
    with suppress(OSError, EOFError, pickle.UnpicklingError), path.open("rb") as saved:
        return cast("Value", pickle.load(saved))
    value = read(source)
    with suppress(OSError):  # which costs only time
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for old in sorted(folder.iterdir(), key=lambda file: -file.stat().st_mtime)[MOST_KEPT - 1 :]:
            old.unlink()
        with NamedTemporaryFile(dir=folder, delete=False) as partial:
            pickle.dump(value, partial, protocol=5)
        Path(partial.name).replace(path)
    return value
