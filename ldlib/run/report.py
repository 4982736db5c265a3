"""What a notebook shows and saves, whether JupyterLab, papermill or `ldlib run` runs it."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from textwrap import dedent
from typing import Any

import pandas as pd
from IPython.core.getipython import get_ipython
from matplotlib.figure import Figure

from ldlib.errors import InputError, expect
from ldlib.read.datasets import download_folder
from ldlib.read.inputs import FILES_READ, stamp
from ldlib.results import Displayed
from ldlib.run.assemble import DRAFT, complete
from ldlib.run.folder import check_folder
from ldlib.run.jobs import Job
from ldlib.run.privacy import public_path, public_values
from ldlib.run.record import as_json, checksum, versions, write_record
from ldlib.run.transcript import Transcript
from ldlib.run.tsv import write_tsv
from ldlib.shipped import shipped_folder
from ldlib.show.style import display_figure
from ldlib.show.text import Table, Text, display_as, show

MOST_ROWS = 60  # of a data frame that is shown as it stands


class Report:
    """A notebook's report. Making one checks the notebook's parameters, and converts them to their declared types.

    With `out` set, `finish` leaves the figures, the tables, results.json, report.ipynb and report.html in that
    folder. Until then they are drafted in `folder`, where a notebook may write further files.

    >>> report = ldlib.Report()
    >>> report.save(people=ldlib.read_panel("eur378_chr22").table.head())
    >>> [path.name for path in report.folder.iterdir()]
    ['people.tsv']
    """

    def __init__(self, out: str | Path | None = "") -> None:
        self._out = Path(str(out)).expanduser().absolute() if out else None
        self._by_command = str(out) == os.environ.get(DRAFT)
        self._scratch = tempfile.TemporaryDirectory(prefix="ldlib-")
        self.folder = Path(str(out) if self._by_command else self._scratch.name)
        self._figures: dict[Any, tuple[int, list[str]]] = {}  # for each cell, its latest run and the names that it drew
        self._transcript, self._job = None, Job(Path("notebook"), {}, Path.cwd())
        FILES_READ.clear()
        shell: Any = get_ipython()
        if hasattr(shell, "kernel") and any(shell.history_manager.input_hist_raw):  # nbval keeps no history.
            self._transcript = Transcript(shell)
            file = self._transcript.file()
            self._job = Job(file, self._transcript.parameters(file.stem), Path.cwd())
            if self._out and not self._by_command:
                check_folder(self._out, file.stem)
                self._transcript.follow()
        elif self._out:
            raise InputError("A report is made from a notebook. Run this in JupyterLab, papermill or `ldlib run`.")

    def show(self, *parts: Any, name: str = "", caption: str = "") -> None:
        """Display texts, figures, tables and results in order. A plain string is Markdown.

        Figures are numbered, and saved as PDF and PNG. `name` and `caption` replace a figure's or a table's own.
        """
        for part in parts:
            if isinstance(part, Figure):
                self._figure(part, name or getattr(part, "name", "") or "figure", caption or str(part.get_label()))
            elif isinstance(part, Text | Table):
                show(part)
            elif isinstance(part, str):
                show(Text(dedent(part).strip()))
            elif isinstance(part, list | tuple):
                self.show(*part or [getattr(part, "if_empty", None)])
            elif isinstance(part, pd.DataFrame | pd.Series | Displayed):
                rows = part.table if isinstance(part, Displayed) else pd.DataFrame(part)
                cut = f" (the first {MOST_ROWS} of {len(rows):,} rows)" if len(rows) > MOST_ROWS else ""
                show(Table(rows.head(MOST_ROWS), caption + cut))
            else:
                expect("part", part, type(None), "Show a result, a figure, a table or a text.")

    def save(self, **tables: pd.DataFrame | None) -> None:
        """Save each table as NAME.tsv. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
        for name, table in tables.items():
            expect(name, table, pd.DataFrame | None, "Save a pandas table, such as a result's `.table`.")
            if table is not None:
                write_tsv(table, self.folder / f"{_file_name(name)}.tsv")

    def finish(self, **results: Any) -> None:
        """Record these results, display the provenance, and put the whole report in `out`."""
        inputs = [_describe(path, as_read) for path, as_read in sorted(FILES_READ.items())]
        display_as("text/markdown", "## Provenance")
        display_as("text/html", _provenance(public_values(self._job.parameters, Path.cwd()), inputs))
        write_record(as_json({"inputs": inputs, "paths": list(FILES_READ), "results": results}), self.folder)
        if self._transcript and self._out and not self._by_command:
            notebook = self._transcript.notebook(self._job.notebook)
            complete(notebook, self._job, self._transcript.declared, self.folder, self._out)
            print(f"The report is {self._out / 'report.html'}")

    def _figure(self, figure: Figure, name: str, caption: str) -> None:
        cell, run = (self._transcript.cell, len(self._transcript.history)) if self._transcript else (None, 0)
        earlier_run, own = self._figures.setdefault(cell, (run, []))
        if earlier_run != run:  # The cell is being run again, so it keeps its numbers and replaces its files.
            for path in self.folder.iterdir():
                if path.stem in own and path.suffix in (".pdf", ".png"):
                    path.unlink()
            self._figures[cell] = run, (own := [])
        taken = [each for _, names in self._figures.values() for each in names]
        choices = [_file_name(name), *(f"{_file_name(name)}_{k + 2}" for k in range(len(taken)))]
        own.append(name := next(choice for choice in choices if choice not in taken))
        number = [each for _, names in self._figures.values() for each in names].index(name) + 1
        png = display_figure(figure, f"Figure {number}", caption)
        if self._out:
            figure.savefig(self.folder / f"{name}.pdf", metadata={"CreationDate": None})
            (self.folder / f"{name}.png").write_bytes(png)


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)


def _describe(path: Path, as_read: tuple[int, ...]) -> dict[str, Any]:
    digest = checksum(path) if path.is_file() else ""
    if not digest or stamp(path) != as_read:
        raise InputError(f"{path} changed after it was read, so it cannot be recorded. Run the notebook again.")
    home = next((home for home in (shipped_folder("data"), download_folder()) if path.is_relative_to(home)), None)
    name = path.relative_to(home).as_posix() if home else public_path(str(path), Path.cwd())
    return {"file": name, "data_set": home is not None, "bytes": path.stat().st_size, "sha256": digest}


def _provenance(parameters: Mapping[str, Any], inputs: list[dict[str, Any]]) -> str:
    def table(header: tuple[str, str], rows: Iterable[tuple[str, str]]) -> str:
        return Table(pd.DataFrame(rows, columns=header))._repr_html_()

    values = {name: json.dumps(value, ensure_ascii=False) for name, value in parameters.items()}
    unset = [name for name, text in values.items() if text in ("null", '""', "[]")]
    parts = [table(("Parameter", "Value"), (row for row in values.items() if row[0] not in unset))]
    if unset:
        parts.append(f"<p>Not set: {escape(', '.join(unset))}.</p>")
    if inputs:
        listing = table(("Input", "SHA-256"), ((file["file"], file["sha256"]) for file in inputs))
        parts.append(f"<details><summary>Checksums of the input files</summary>{listing}</details>")
    made_with = ", ".join(f"{name} {number}" for name, number in versions().items())
    parts.append(f"<p>Made with {made_with}. <code>ldlib verify</code> reruns a saved report and compares.</p>")
    return f'<div class="provenance mathjax_ignore">{"".join(parts)}</div>'
