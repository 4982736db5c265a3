"""A report's tables, in which no text can run as a spreadsheet's formula."""

from pathlib import Path

import pandas as pd
import polars as pl


def write_tsv(table: pd.DataFrame, path: Path) -> None:
    table = table.reset_index(drop=not any(table.index.names)).rename(columns=str).infer_objects()
    others = table.select_dtypes(exclude="number")
    rows = pl.from_pandas(table.astype(dict.fromkeys(others, "string"))).lazy()
    rows = rows.with_columns(_as_text(pl.nth(at)) for at, column in enumerate(table.columns) if column in others)
    cells = pl.all().cast(pl.String).fill_null("NA").replace("", None)  # An empty text would be quoted.
    header = {column: pl.select(_as_text(pl.lit(column))).item() for column in table.columns}
    with path.open("wb") as file:
        rows.select(cells).rename(header).sink_csv(file, separator="\t")


def _as_text(text: pl.Expr) -> pl.Expr:
    return text.str.replace(r"(?s)^(\s*[=+\-@].)", "'$1")
