"""Keeping this machine's folders out of a report, which may be sent to anyone."""

import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from ldlib.read.datasets import download_folder, named
from ldlib.run.record import as_json
from ldlib.shipped import shipped_folder


def public_path(text: str, folder: Path) -> str:
    """A path as a report may show it: relative if it is inside `folder`, and otherwise its last name."""
    path = Path(os.path.normpath(folder / os.path.expanduser(text)))  # noqa: PTH111  (Path's raises on "~5")
    is_path = text.startswith(("/", "~/", "../")) or Path(text).is_absolute() or os.path.isdir(path.parent)  # noqa: PTH112
    if not is_path or Path(text).name == text:
        return text
    inside = path.is_relative_to(folder) and not Path.home().parent.is_relative_to(folder)
    public = path.relative_to(folder).as_posix() if inside else path.name
    return f"./{public}" if named(public) else public


def public_values(values: Any, folder: Path) -> Any:
    return as_json(values, partial(public_path, folder=folder))


def concealer(values: Any, folder: Path, others: Iterable[Path]) -> Callable[[str], str]:
    """A function that cuts this machine's folders, and those of the paths among `values`, from a text or from HTML."""
    folders = {folder, shipped_folder("data"), download_folder(), Path.home(), *others}

    def note(text: str) -> str:
        path = Path(text)
        if public_path(text, folder).removeprefix("./") == path.name != text:
            folders.update([path.parent, folder / path.parent, (folder / path.parent).resolve()])
        return text

    as_json(values, note)
    prefixes = sorted((f"{each}{os.sep}" for each in folders if each.name), key=len, reverse=True)
    escaped = ("".join(c if c.isalnum() else rf"(?:\\?{re.escape(c)}|&#{ord(c)};)" for c in text) for text in prefixes)
    return partial(re.compile(rf"(?<![\w./])(?:{'|'.join(escaped)})").sub, "")
