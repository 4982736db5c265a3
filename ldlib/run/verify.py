"""Rerunning a report from its record, and comparing."""

import csv
import hashlib
import json
import math
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import platformdirs

from ldlib.errors import InputError
from ldlib.run.execute import RunError
from ldlib.run.jobs import Job, find_notebook, from_here, parameters_of, shipped_notebooks
from ldlib.run.parameters import convert_all
from ldlib.run.record import FORMAT_VERSION, as_json, checksum, read_record
from ldlib.run.report import absolute_paths, make_report

# Single-precision products differ between processors in about the fifth digit.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-4, 1e-9


def remember(job: Job, out: Path) -> None:
    """Keep the real paths in the user's own state folder. The report, which may be sent on, has none."""
    with suppress(OSError):
        note = _note(out)
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(json.dumps([str(job.notebook), job.parameters, str(job.folder)]), encoding="utf-8")


def verify(out: Path, typed: Mapping[str, str], notebook: str | None) -> str:
    """Say what agreed, or raise an error that says what did not."""
    record = read_record(out)
    if "notebook" not in record or record["format_version"] != FORMAT_VERSION:
        raise InputError(f"{out} holds no results.json from this version of `ldlib run`. Give a report's folder.")
    job = _job(out, record, typed, notebook)
    for file in record["inputs"]:
        found = [] if file["data_set"] else _copies(job, file)
        if found and file["sha256"] not in map(checksum, found):
            raise RunError(f"{found[0]} is not the file that the report was made from: its checksum differs.")
    with tempfile.TemporaryDirectory(prefix="ldlib-") as scratch:
        rerun = Path(scratch, "rerun")
        try:
            make_report(job, rerun)
        except RunError as error:
            hint = "If the inputs are elsewhere, run this from their folder or give them with -p NAME VALUE."
            raise RunError(f"The report could not be rerun. {error} {hint}") from None
        again = read_record(rerun)
        before, after = ({file["sha256"]: file["file"] for file in it["inputs"]} for it in (record, again))
        if changed := sorted({(before | after)[key] for key in before.keys() ^ after.keys()}):
            raise RunError(f"The inputs are not the report's: the checksums of {', '.join(changed[:5])} differ.")
        tables = [name for name in again["files"] if name.endswith(".tsv") and (out / name).is_file()]
        saved, fresh = _numbers(out, tables, again), _numbers(rerun, tables, again)
    moved = [
        f"{k} {v} to {again['versions'].get(k)}" for k, v in record["versions"].items() if again["versions"].get(k) != v
    ]
    versions = f" Versions have changed: {', '.join(moved)}." if moved else ""
    if differences := list(islice(_differences(saved, fresh, ""), 10)):
        raise RunError("\n  ".join([f"The numbers differ.{versions} The first differences:", *differences]))
    inputs = f" Every input's checksum matches ({len(record['inputs'])} in all)." if record["inputs"] else ""
    return f"The numbers agree: a rerun matches {', '.join(saved)}.{inputs}{versions}"


def _note(out: Path) -> Path:
    record = read_record(out)
    keys = (json.dumps([record["notebook"], record["inputs"], record["parameters"]]), str(out.resolve()))
    run, place = (hashlib.sha256(key.encode()).hexdigest()[:20] for key in keys)
    return platformdirs.user_state_path("ldlib") / "runs" / run / f"{place}.json"


def _job(out: Path, record: dict[str, Any], typed: Mapping[str, str], notebook: str | None) -> Job:
    """The first way of rerunning that finds every input: as it was run here, from nearby, or as before it moved."""

    def recall(note: Path) -> Job:
        source, parameters, folder = json.loads(note.read_bytes())
        return Job(out.name, Path(source), parameters, Path(folder))

    note = _note(out)
    remembered = [recall(path) for path in sorted(note.parent.glob("*.json"), key=lambda path: path != note)]
    nearby = [
        Job(out.name, Path(), record["parameters"], it) for it in (Path.cwd(), out.resolve(), out.resolve().parent)
    ]
    jobs = [job for job in (remembered[:1] if note.exists() else []) + nearby + remembered if job.folder.is_dir()]
    job = next((job for job in jobs if all(f["data_set"] or _copies(job, f) for f in record["inputs"])), jobs[0])
    # The code in a report that someone sent is never run unless the user names it.
    own = [earlier.notebook for earlier in remembered if earlier.notebook.is_file()]
    shipped = None if record["edited"] else shipped_notebooks().get(record["notebook"])
    source = find_notebook(notebook, Path.cwd()) if notebook else shipped or next(iter(own), None)
    if source is None:
        raise InputError(
            f"{out} was made by an edited notebook. If you trust its code, add --notebook {out / 'report.ipynb'}."
        )
    declared = parameters_of(source)
    if unknown := record["parameters"].keys() - declared.keys():
        raise InputError(f"{source.stem} has no parameter '{min(unknown)}'. Use ldlib {record['versions']['ldlib']}.")
    recorded = {name: value for name, value in record["parameters"].items() if value != as_json(declared[name].default)}
    recorded |= job.parameters if job in remembered else {}
    recorded.pop("scheduler", None)  # The author's cluster is not the reviewer's.
    given = {name: from_here(value) for name, value in convert_all(typed, declared, source.stem).items()}
    return replace(job, notebook=source, parameters=recorded | given)


def _copies(job: Job, file: Mapping[str, Any]) -> list[Path]:
    """Where a recorded input may be. It was recorded without its folder if that was outside the job's."""
    folders = [job.folder, *(folder for path in absolute_paths(job.parameters) for folder in (path, path.parent))]
    return [path for folder in folders if (path := folder / file["file"]).is_file()]


def _numbers(folder: Path, tables: list[str], rerun: Mapping[str, Any]) -> dict[str, Any]:
    """The results and tables or, for a notebook that records none, all that it printed."""
    if not rerun["results"]:
        cells = json.loads((folder / "report.ipynb").read_bytes())["cells"]
        kept = (cell for cell in cells if "nbval-ignore-output" not in cell["metadata"].get("tags", ()))
        outputs = (output.get("data", output) for cell in kept for output in cell.get("outputs", ()))
        return {"report.ipynb": [[output[key] for key in output if key.startswith("text")] for output in outputs]}
    numbers = {"results.json": read_record(folder).get("results")}
    for name in tables:
        with (folder / name).open(encoding="utf-8", newline="") as file:
            numbers[name] = list(csv.DictReader(file, delimiter="\t"))
    return numbers


def _differences(saved: Any, fresh: Any, where: str) -> Iterator[str]:
    if isinstance(saved, list) and isinstance(fresh, list):
        saved, fresh = dict(enumerate(saved, 1)), dict(enumerate(fresh, 1))
    if isinstance(saved, dict) and isinstance(fresh, dict):
        for key in saved | fresh:
            yield from _differences(saved.get(key, "absent"), fresh.get(key, "absent"), f"{where} > {key}")
    elif saved != fresh:
        with suppress(TypeError, ValueError):
            if math.isclose(float(saved), float(fresh), rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE):
                return
        yield f"{where[3:]}: {saved!s:.80} in the report, {fresh!s:.80} in the rerun"
