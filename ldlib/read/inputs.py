"""The files that have been read, so that a report can record them and notice one that changed afterwards."""

from contextlib import suppress
from pathlib import Path

FILES_READ: dict[Path, tuple[int, ...]] = {}  # each with its stamp when it was last read


def stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def noted(path: Path) -> Path:
    """A reader calls this just before it opens a file."""
    with suppress(OSError):  # the reader explains a missing file
        FILES_READ[path.absolute()] = stamp(path)
    return path
