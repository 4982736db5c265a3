"""Making reports: execute, take out this machine's folders, export, publish."""

import os
import re
import tempfile
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

from ldlib.read.datasets import download_folder
from ldlib.run.execute import execute, stop_if_asked, write_notebook
from ldlib.run.folder import check_folder, files_in, publish
from ldlib.run.jobs import Job, parameters_of, shipped_notebooks
from ldlib.run.record import RESULTS, as_json, checksum, new_record, public_path, read_record, write_record
from ldlib.shipped import shipped_folder


def make_report(job: Job, out: Path, *, siblings: Collection[str] = (), threads: int | None = None) -> Any:
    """Write the job's report to `out`, whole or not at all, and return the executed notebook."""
    check_folder(out, job.notebook.stem, ["report.html", "report.ipynb", RESULTS])
    declared = parameters_of(job.notebook)
    with tempfile.TemporaryDirectory(prefix="ldlib-") as scratch:
        draft = Path(scratch, "report")
        draft.mkdir()
        destination = {"out": str(draft)} if "out" in declared else {}
        notebook = execute(job.notebook, job.parameters | destination, job.folder, threads=threads)

        from ldlib.run.page import render

        given = as_json(job.parameters, partial(public_path, folder=job.folder))
        conceal = _concealer(job, draft)
        _edit_for_readers(notebook, job, given, conceal)
        write_notebook(notebook, draft / "report.ipynb")
        is_derivation = job.notebook.parent.name == "derivations" or job.notebook.stem[0].isdigit()
        html = render(notebook, show_code=is_derivation, siblings=siblings)
        (draft / "report.html").write_text(html, encoding="utf-8")

        defaults = {name: it.default for name, it in declared.items() if it.default is not ...}
        written = read_record(draft)
        record = new_record(
            as_json(defaults | given, partial(public_path, folder=job.folder)),
            written.get("inputs", []),
            as_json(written.get("results", {}), conceal),
        )
        original = shipped_notebooks().get(job.notebook.stem)
        edited = original is None or checksum(original) != checksum(job.notebook)
        about = {"format_version": record["format_version"], "notebook": job.notebook.stem, "edited": edited}
        write_record(about | record | {"files": sorted({*files_in(draft), RESULTS})}, draft)
        stop_if_asked()
        publish(draft, out, job.notebook.stem)
    return notebook


def absolute_paths(value: Any) -> list[Path]:
    """Those among the parameters' values, however deep."""
    if isinstance(value, dict | list):
        return [
            path for item in (value.values() if isinstance(value, dict) else value) for path in absolute_paths(item)
        ]
    path = Path(os.path.expanduser(str(value)))  # noqa: PTH111  (Path.expanduser raises on text such as "~5")
    return [path] if path.is_absolute() else []


def _concealer(job: Job, draft: Path) -> Callable[[str], str]:
    """A function that cuts this machine's folders from the paths in a text, whether or not it is escaped for HTML."""
    outside = [
        path.parent for path in absolute_paths(job.parameters) if public_path(str(path), job.folder) == path.name
    ]
    folders = {job.folder, draft, shipped_folder("data"), download_folder(), Path.home(), *outside}
    prefixes = sorted((f"{folder}{os.sep}" for folder in folders if folder.name), key=len, reverse=True)
    escaped = ("".join(c if c.isalnum() else rf"(?:\\?{re.escape(c)}|&#{ord(c)};)" for c in text) for text in prefixes)
    return partial(re.compile(rf"(?<![\w./])(?:{'|'.join(escaped)})").sub, "")


def _edit_for_readers(notebook: Any, job: Job, given: dict[str, Any], conceal: Callable[[str], str]) -> None:
    """Show the parameters without `out`, so that running the saved notebook writes nothing, and add the heading."""
    for cell in notebook.cells:
        if "injected-parameters" in cell.metadata.get("tags", ()):
            cell.source = "\n".join(["# Parameters of this run", *(f"{k} = {v!r}" for k, v in given.items())])
            cell.metadata["tags"] += [] if given else ["remove-input"]
        for output in cell.get("outputs", ()):
            holder = output.get("data", output)
            holder.update({key: conceal(holder[key]) for key in holder if key.startswith("text")})
    if job.title or job.description:
        _add_heading(notebook, job)


def _add_heading(notebook: Any, job: Job) -> None:
    from nbformat.v4 import new_markdown_cell

    from ldlib.show.text import escape

    opening = next((cell for cell in notebook.cells if cell.cell_type == "markdown"), None)
    own_title = re.match(r"\s*# (.*)\n*", opening.source) if opening else None
    if opening and own_title:
        opening.source = opening.source[own_title.end() :]
    title = escape(job.title) or (own_title[1] if own_title else escape(job.name))
    paragraphs = (f'<p class="study">{escape(text)}</p>' for text in job.description.splitlines() if text.strip())
    heading = new_markdown_cell("\n\n".join([f"# {title}", *paragraphs]), id="study")  # type: ignore[no-untyped-call]
    notebook.cells.insert(0, heading)
