"""GWAS sources other than plain text, behind the interface of `TextTable`: data frames, Parquet and GWAS-VCF."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from ldlib.errors import InputError
from ldlib.read.inputs import noted
from ldlib.read.layout import pick_study
from ldlib.read.numbers import Numbers
from ldlib.read.text import TextTable, in_advance, simple

_VCF_KEYS = ["ES", "SE", "LP", "AF", "EZ", "SI", "NC", "NE", "SS"]


def open_table(source: Any, known: Collection[str], study: str | None) -> "TextTable | FrameTable | VcfTable":
    """The table in a data frame or at a path. The kind of file is told by its content."""
    if not isinstance(source, Path):
        return FrameTable(source)
    if os.access(source, os.R_OK) and source.is_file():
        with source.open("rb") as file:
            if file.read(4) == b"PAR1":
                return FrameTable(source)
    text = TextTable(source, known)
    is_vcf = [simple(name) for name in text.names[6:9]] == ["filter", "info", "format"] and len(text.names) > 9
    return VcfTable(text, study) if is_vcf else text


def sidecar(path: Path | None) -> dict[str, Any]:
    """The metadata that GWAS-SSF keeps beside a file."""
    if path is None or not (beside := path.with_name(f"{path.name}-meta.yaml")).is_file():
        return {}
    from ldlib.read.settings import load_yaml  # slow to import

    with noted(beside).open("rb") as file:
        metadata = load_yaml(file.read(4 << 20), beside.name)
    if not isinstance(metadata, dict):
        raise InputError(f"{beside.name} is not GWAS-SSF metadata. Download it again, or remove it.")
    return metadata


class FrameTable:
    """A Parquet file, or a pandas or polars data frame."""

    preamble = ""

    def __init__(self, data: Any) -> None:
        self.source = data.name if isinstance(data, Path) else "The data frame"
        try:
            self._rows = pl.scan_parquet(noted(data), glob=False) if isinstance(data, Path) else _lazy(data)
            self.names = self._rows.collect_schema().names()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
            raise self._unreadable(error) from error

    def batches(self, columns: Mapping[str, int], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        converter, labels = Numbers(self.source), {name: self.names[columns[name]] for name in numbers}
        rows = self._rows.select(pl.nth(i).alias(name) for name, i in columns.items())
        try:
            texts = [
                name for name, kind in rows.collect_schema().items() if name not in numbers or not kind.is_numeric()
            ]
            for batch in rows.with_columns(pl.col(texts).cast(pl.String).str.strip_chars()).collect_batches():
                yield converter.convert(batch, labels)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise self._unreadable(error) from error

    def _unreadable(self, error: BaseException) -> InputError:
        return InputError(f"{self.source} cannot be read ({str(error).splitlines()[0]}). Make or download it again.")


def _lazy(data: Any) -> pl.LazyFrame:
    if isinstance(data, pl.DataFrame):
        return data.lazy()
    if not hasattr(data, "reset_index"):
        raise ValueError(f"it is a {type(data).__name__}, not a path or a data frame")
    data = data.reset_index(drop=data.index.name is None or data.index.name in data.columns)
    return pl.DataFrame(data.astype(dict.fromkeys(data.columns[data.dtypes == "object"], "string"))).lazy()


class VcfTable:
    """One trait of a GWAS-VCF, with a column for each FORMAT key."""

    def __init__(self, text: TextTable, study: str | None) -> None:
        self.source, self._text = text.source, text
        self.names = ["CHROM", "POS", "ID", "REF", "ALT", "RSID", *_VCF_KEYS]
        if not re.search(r"(?i)ID=E[SZ]\b", text.preamble) and "##FORMAT" in text.preamble:
            raise InputError(f"{self.source} is a VCF with no effect sizes (ES). Genotypes are given as the panel.")
        study = pick_study(self.source, text.names[9:], study)
        self._column = text.names.index(study, 9)
        about = re.compile(rf'(?i)##(?!(sample|trait)=)|##\w+=<ID="?{re.escape(study)}"?[,>]')
        self.preamble = "\n".join(filter(about.match, text.preamble.splitlines()))

    def batches(self, columns: Mapping[str, int], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        converter, labels = Numbers(self.source), {name: self.names[columns[name]] for name in numbers}
        fixed = {"CHROM": 0, "POS": 1, "ID": 2, "REF": 3, "ALT": 4, "INFO": 7, "keys": 8, "values": self._column}
        for batch in in_advance(_spread, self._text.batches(fixed, ())):
            yield converter.convert(batch.select(**{name: self.names[i] for name, i in columns.items()}), labels)


def _spread(batch: pl.DataFrame) -> pl.DataFrame:
    """A column for each FORMAT key, and the rsID from INFO. The keys can differ from row to row."""
    lists, cells = batch["keys"].unique().drop_nulls(), dict.fromkeys(_VCF_KEYS, pl.lit(None, pl.String))
    most = max((keys.count(":") for keys in lists), default=0)
    values = batch["values"].str.split_exact(":", most).struct.unnest()
    for keys in lists:
        for key, value in zip(keys.upper().replace("NS", "SS").split(":"), values, strict=False):
            if key in cells:
                cells[key] = pl.when(batch["keys"] == keys).then(value).otherwise(cells[key])
    return batch.with_columns(**cells, RSID=pl.col("INFO").str.extract(r"(?i)\bRSID=(\w+)"))
