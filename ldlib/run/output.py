"""What a notebook saves: figures, tables and results.json."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
from IPython.display import display
from matplotlib.figure import Figure
from pandas.api.types import infer_dtype

from ldlib.errors import InputError
from ldlib.read.datasets import download_folder
from ldlib.run.record import RESULTS, as_json, checksum, new_record, public_path, read_record, write_record
from ldlib.shipped import shipped_folder
from ldlib.show.style import display_figure


class Output:
    """The folder that a notebook writes to. With `out=""` everything is displayed and nothing is written."""

    def __init__(self, out: str | Path = "") -> None:
        self.folder = Path(str(out)).expanduser() if out else None
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)
        self._others = set() if not self.folder or read_record(self.folder) else set(self.folder.iterdir())

    def _target(self, name: str) -> Path:
        """Where to write a file. A folder that holds no earlier report keeps all that is in it."""
        assert self.folder
        if (path := self.folder / name) in self._others:
            raise InputError(f"{path} is not from an earlier report, and would be replaced. Move it, or change `out`.")
        return path

    def figure(self, figure: Figure, name: str) -> None:
        """Display a figure, and save it as PDF and PNG."""
        png = display_figure(figure)
        if self.folder:
            figure.savefig(self._target(f"{name}.pdf"), metadata={"CreationDate": None})
            self._target(f"{name}.png").write_bytes(png)

    def table(self, table: pd.DataFrame, name: str) -> None:
        """Save a table as TSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
        if not self.folder:
            return
        table = table.reset_index(drop=not any(table.index.names))
        others = table.select_dtypes(exclude="number")
        mixed = {column for column in others if infer_dtype(table[column]) not in ("string", "categorical")}
        rows = pl.from_pandas(table.astype(dict.fromkeys(others, "string"))).lazy()
        texts = (_as_text(pl.nth(at), mixed=column in mixed) for at, column in enumerate(table) if column in others)
        rows = rows.with_columns(texts)
        cells = pl.all().cast(pl.String).fill_null("NA").replace("", None)  # An empty text would be quoted.
        header = {column: pl.select(_as_text(pl.lit(column))).item() for column in map(str, table)}
        with self._target(f"{name}.tsv").open("wb") as file:
            rows.select(cells).rename(header).sink_csv(file, separator="\t")

    def finish(
        self, *, parameters: Mapping[str, Any], files: Iterable[Path] = (), results: Mapping[str, Any] | None = None
    ) -> None:
        """Write results.json, and display the parameters, the inputs' checksums and the versions."""
        inputs = [_describe(path) for path in dict.fromkeys(Path(file).absolute() for file in files)]
        shown = as_json(parameters, partial(public_path, folder=Path.cwd()))
        record = new_record(shown, inputs, as_json(results or {}))
        if self.folder:
            write_record(record, self._target(RESULTS).parent)
        display({"text/markdown": "## Provenance"}, raw=True)  # type: ignore[no-untyped-call]
        display({"text/html": _provenance(record)}, raw=True)  # type: ignore[no-untyped-call]


def _as_text(text: pl.Expr, *, mixed: bool = False) -> pl.Expr:
    """In a column of `mixed` types, a negative number is taken for one."""
    is_number = text.str.contains(r"^-\d+(\.\d+)?(e[-+]\d+)?$") & mixed
    return pl.when(is_number).then(text).otherwise(text.str.replace(r"(?s)^(\s*[=+\-@].)", "'$1"))


def _describe(path: Path) -> dict[str, Any]:
    home = next((home for home in (shipped_folder("data"), download_folder()) if path.is_relative_to(home)), None)
    name = path.relative_to(home).as_posix() if home else public_path(str(path), Path.cwd())
    return {"file": name, "data_set": home is not None, "bytes": path.stat().st_size, "sha256": checksum(path)}


def _provenance(record: dict[str, Any]) -> str:
    def table(header: tuple[str, str], rows: Iterable[tuple[str, str]]) -> str:
        cells = "".join(f"<tr><td>{escape(name)}</td><td><code>{escape(text)}</code></td></tr>" for name, text in rows)
        return f"<table><thead><tr><th>{header[0]}</th><th>{header[1]}</th></tr></thead>{cells}</table>"

    values = {name: json.dumps(value, ensure_ascii=False) for name, value in record["parameters"].items()}
    unset = [name for name, text in values.items() if text in ("null", '""', "[]")]
    parts = [table(("Parameter", "Value"), (row for row in values.items() if row[0] not in unset))]
    parts += [f"<p>Not set: {escape(', '.join(unset))}.</p>"] if unset else []
    if inputs := record["inputs"]:
        listing = table(("Input", "SHA-256"), ((file["file"], file["sha256"]) for file in inputs))
        folded = f"<details><summary>Checksums of the {len(inputs)} input files</summary>{listing}</details>"
        parts.append(folded if len(inputs) > 8 else listing)
    versions = ", ".join(f"{name} {number}" for name, number in record["versions"].items())
    parts.append(f"<p>Made with {versions}. <code>ldlib verify</code> reruns a saved report and compares.</p>")
    return f'<div class="provenance tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
