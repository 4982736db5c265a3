"""Finding input files: a user's own, or a named data set, which is bundled or downloaded on first use."""

import csv
import logging
import os
import re
import tarfile
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ldlib.errors import InputError, expect
from ldlib.shipped import shipped_folder


@dataclass(frozen=True)
class DataSet:
    kind: str
    path: str
    about: str
    bundled: bool = False
    unpacked: str = ""  # the folder into which its archives are unpacked, if it comes as archives
    size: str = ""  # of those archives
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
    expect("source", source, str | os.PathLike, "Give a path, or the name of a data set.")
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
    if data_set.unpacked:
        _unpack(data_set, download_folder() / data_set.unpacked)
    elif not data_set.bundled:
        _fetch(data_set.path)
    return path


def missing_hint(source: str | os.PathLike[str]) -> str:
    """How a missing file's message ends: where it was looked for, and any data set that its name resembles."""
    if data_set := named(source):
        return f"That data set is of the kind '{data_set.kind}'."
    if Path(source).expanduser().is_absolute():
        return "Check the path."
    near = get_close_matches(str(source).lower(), data_sets(), n=1, cutoff=0.75)
    return f"A relative path starts from {Path.cwd()}." + "".join(f" Did you mean the data set '{n}'?" for n in near)


def with_ending(prefix: Path, *endings: str) -> Path | None:
    """The first file that exists with one of these endings added."""
    return next((file for ending in endings if (file := Path(f"{prefix}{ending}")).is_file()), None)


def find_prefixes(path: Path, endings: Sequence[str]) -> dict[Path, str | None]:
    """The prefixes that a file, prefix, folder or `@` pattern names, each with the chromosome in its name, if any."""
    ending = f"(?:{'|'.join(map(re.escape, endings))})"
    if path.is_file() and (found := re.fullmatch(f"(.+?){ending}", path.name)):
        return {path.with_name(found[1]): None}
    if with_ending(path, *endings):
        return {path: None}
    if path.is_dir():
        folder, pattern = path, r"(?!\.).+?"
    elif "@" in path.name:
        before, after = re.sub(f"{ending}$", "", path.name).split("@", 1)
        folder, pattern = path.parent, rf"{re.escape(before)}(?P<chrom>[^.]+){re.escape(after)}"
    else:  # chr2 is not the start of chr21
        folder, pattern = path.parent, rf"{re.escape(path.name)}(?<!\d)(?P<chrom>\d+|X|Y)"
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208 (a folder of cell types has thousands)
    matches = map(re.compile(f"({pattern}){ending}").fullmatch, names)
    prefixes = {folder / found[1]: found.groupdict().get("chrom") for found in matches if found}
    return dict(sorted(prefixes.items(), key=lambda entry: re.sub(r"\d+", lambda n: n[0].zfill(12), entry[0].name)))


def download_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("LDLIB_DATA") or platformdirs.user_cache_dir("ldlib")).expanduser().absolute()


def _downloads() -> list[dict[str, str]]:
    with (shipped_folder("data") / "downloads.tsv").open(encoding="utf-8") as listing:
        return list(csv.DictReader(listing, delimiter="\t"))


def _fetch(prefix: str, *, progress: bool = False) -> list[Path]:
    """The listed files that lie at a path, inside it or with it as their prefix, each checked by its hash."""
    import pooch

    entries = [row for row in _downloads() if re.match(rf"{re.escape(prefix)}($|[/.])", row["file"])]
    hashes, urls = ({row["file"]: row[column] for row in entries} for column in ("hash", "url"))
    store = pooch.Pooch(download_folder(), "", registry=hashes, urls=urls, retry_if_failed=2)
    for name, url in urls.items():
        try:
            store.fetch(name, _share, pooch.HTTPDownloader(progressbar=progress, chunk_size=1 << 16))
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if isinstance(error, ValueError) else type(error).__name__
            raise InputError(
                f"{Path(name).name} could not be downloaded from {url} ({cause}). "
                f"Check the connection and try again, or save the file as {download_folder() / name}."
            ) from error
    return [download_folder() / name for name in urls]


def _share(file: str, action: str, _: object) -> None:
    """Whoever may read the folder may read a download, which pooch leaves to its owner alone."""
    if action != "fetch":
        Path(file).chmod(Path(file).parent.stat().st_mode & 0o664)


def _unpack(data_set: DataSet, folder: Path) -> None:
    """The folder appears whole or not at all. Only plain files are taken, by their bare names, so none escapes it."""
    if folder.is_dir():
        return
    logging.getLogger("ldlib").warning(f"Fetching {data_set.size} into {folder}, once. {data_set.about}.")
    archives = _fetch(data_set.unpacked, progress=True)
    try:
        with TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
            (draft := Path(scratch, folder.name)).mkdir()
            for archive in archives:
                with tarfile.open(archive) as members:
                    for member in filter(tarfile.TarInfo.isfile, members):
                        members.makefile(member, draft / Path(member.name).name)
            draft.rename(folder)
    except OSError as error:
        if not folder.is_dir():  # Otherwise another process unpacked it first.
            raise InputError(f"{folder} cannot be written: {error.strerror}. Make room, or set LDLIB_DATA.") from error
    for archive in archives:
        archive.unlink(missing_ok=True)
