"""Rerunning a report from its record, and comparing."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ldlib import __version__
from ldlib.errors import InputError
from ldlib.run.assemble import note_of
from ldlib.run.compare import contents, differences, page_differences
from ldlib.run.execute import RunError, make_report
from ldlib.run.folder import CORE_FILES
from ldlib.run.jobs import Job, each_path, find_notebook, from_here, is_there, shipped_notebooks
from ldlib.run.parameters import convert_all, parameters_of
from ldlib.run.record import RESULTS, as_json, checksum, migrated, read_record


def verify(out: Path, typed: Mapping[str, str], notebook: str | None) -> str:
    """Say what agreed, or raise an error that says what did not."""
    record = migrated(read_record(out), out)
    attachments = [name for name in record["files"] if name not in CORE_FILES]
    bare = not any((out / name).exists() for name in attachments)  # as when only the page and its record were sent
    if lost := [name for name in (CORE_FILES if bare else record["files"]) if not (out / name).is_file()]:
        raise RunError(f"The report is not whole: {out} lacks {', '.join(lost[:5])}. Ask for the whole folder.")
    with tempfile.TemporaryDirectory(prefix="ldlib-") as scratch:
        rerun = Path(scratch, "rerun")
        try:
            make_report(_job(out, record, typed, notebook), rerun)
        except RunError as error:
            hint = "If the inputs are elsewhere, put them beside the report or give them with -p NAME VALUE."
            raise RunError(f"The report could not be rerun. {error} {hint}") from None
        again = read_record(rerun)
        note_of(again, rerun).unlink(missing_ok=True)
        read_again = {file["sha256"] for file in again["inputs"]}
        if changed := [file["file"] for file in record["inputs"] if file["sha256"] not in read_again]:
            raise RunError(f"The inputs are not the report's: the checksums of {', '.join(changed[:5])} differ.")
        is_current = record["versions"]["ldlib"] == __version__
        listed = again["files"] if is_current else attachments
        names = [name for name in listed if not bare and not name.endswith((".pdf", ".png", *CORE_FILES))]
        saved = {RESULTS: record["results"]} | {name: contents(out / name) for name in names}
        fresh = {RESULTS: again["results"]} | {name: contents(_counterpart(rerun / name)) for name in names}
        found: Iterator[str] = chain(*(differences(saved[k], fresh[k], k, only_saved=not is_current) for k in saved))
        compared = list(saved)
        if is_current and _input_names(record) == _input_names(again):  # Otherwise the page is worded differently.
            exact = bool(again["results"]) and saved == fresh
            found = chain(found, page_differences(out / "report.html", rerun / "report.html", exact=exact))
            compared.append("the text of report.html")
        first = list(islice(found, 10))

    now = again["versions"]
    moved = [f"{name} {old} to {now[name]}" for name, old in record["versions"].items() if now.get(name, old) != old]
    versions = [f"Versions have changed: {', '.join(moved)}."] if moved else []
    if first:
        raise RunError("\n  ".join([" ".join(["The numbers differ.", *versions, "The first differences:"]), *first]))
    said = [f"The numbers agree: a rerun matches {', '.join(compared)}."]
    if record["inputs"]:
        said.append(f"Every input's checksum matches ({len(record['inputs'])} in all).")
    if bare and attachments:
        said.append("The folder holds none of the report's tables and figures, so those were not compared.")
    if "note" in record:
        said.append(record["note"])
    return " ".join(said + versions)


def _counterpart(path: Path) -> Path:
    """Version 0.1.0 called the LD scores of several chromosomes `genome`, and later ones name their range."""
    return next(path.parent.glob(path.name.replace("genome.", "*.", 1)), path)


def _input_names(record: Mapping[str, Any]) -> set[str]:
    return {Path(file["file"]).name for file in record["inputs"]}


def _job(out: Path, record: dict[str, Any], typed: Mapping[str, str], notebook: str | None) -> Job:
    """As it was run on this machine if its inputs are still there, and otherwise with the inputs found nearby."""
    own = note_of(read_record(out), out)
    notes = [json.loads(note.read_bytes()) for note in sorted(own.parent.glob("*.json"), key=own.__ne__)]
    # The code in a report that someone sent is never run unless the user names it.
    earlier = next((Path(note[0]) for note in notes if Path(note[0]).is_file()), None)
    source = earlier if record["edited"] else shipped_notebooks().get(record["notebook"])
    source = find_notebook(notebook, Path.cwd()) if notebook else source
    if source is None:
        raise InputError(
            f"{out} was made by an edited notebook. If you trust its code, add --notebook {out / 'report.ipynb'}."
        )
    declared = parameters_of(source)
    if unknown := record["parameters"].keys() - declared.keys():
        raise InputError(f"{source.stem} has no parameter '{min(unknown)}'. Use ldlib {record['versions']['ldlib']}.")
    values = {name: value for name, value in record["parameters"].items() if value != as_json(declared[name].default)}
    usable = [note for note in notes if all(Path(path).exists() for path in [note[2], *chain(*note[3:])])]
    if usable and own.exists():
        values, folder = values | usable[0][1], Path(usable[0][2])
    else:
        homes = [Path(path).parent for note in usable for path in chain(*note[3:])]
        folders = [Path.cwd(), out.resolve(), out.resolve().parent, *(Path(note[2]) for note in usable), *homes]
        find = partial(_found, folders=list(dict.fromkeys(folders)), inputs=record["inputs"])
        values, folder = {name: each_path(value, find) for name, value in values.items()}, Path.cwd()
    values.pop("scheduler", None)  # The author's cluster is not the reviewer's.
    given = {name: from_here(value) for name, value in convert_all(typed, declared, source.stem).items()}
    return Job(source, values | given, folder)


def _found(text: str, folders: list[Path], inputs: list[dict[str, Any]]) -> str:
    """A recorded path in one of the folders: as it was written, by its last name, or in a folder within."""
    name = Path(text).name
    places = [place for folder in folders for place in (folder / text, folder / name)]
    if any(Path(file["file"]).name.startswith(name.partition("@")[0]) for file in inputs):
        places += [inner / name for folder in folders for inner in sorted(folder.glob("*/"))]
    there = [place for place in places if is_there(place)]
    recorded = {file["sha256"] for file in inputs}
    return str(next((place for place in there if place.is_file() and checksum(place) in recorded), [*there, text][0]))
