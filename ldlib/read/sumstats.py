"""Read GWAS summary statistics in any known format, and write them for ldsc."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from isal import igzip

from ldlib.errors import InputError, expect
from ldlib.ids import IdIndex
from ldlib.read.gwas_file import GwasFile, usual_options
from ldlib.read.options import Options
from ldlib.read.text import in_advance
from ldlib.tables import Sumstats

if TYPE_CHECKING:
    import pandas as pd


def read_sumstats(
    source: str | os.PathLike[str] | pd.DataFrame | pl.DataFrame,
    *,
    n: float | None = None,
    cases: float | None = None,
    controls: float | None = None,
    n_effective: float | None = None,
    columns: Mapping[str, str | None] | None = None,
    keep: Iterable[str] | None = None,
    study: str | None = None,
    aligned: bool = False,
    increasing: bool = False,
) -> Sumstats:
    """Read a GWAS from a file, a named data set or a data frame. Nothing is filtered on quality.

    n: the number of people, in place of any N in the file. For a binary trait give `cases` and `controls` instead, or
        `n_effective`, which is 4 / (1/cases + 1/controls) summed over cohorts.
    columns: our names mapped to the file's, as in {"z": "Z.x"}. None sets a column aside.
    keep: the variant ids to read. The rest never fill memory.
    study: which trait, ancestry or gene to read from a file that holds several.
    aligned, increasing: declarations about the signs; see `Sumstats`.

    >>> ldlib.read_sumstats("height").reading["z"]
    'BETA / SE'
    """
    sizes = {"n": n, "cases": cases, "controls": controls, "n_effective": n_effective}
    given = {"columns": columns, "study": study, "aligned": aligned or None, "increasing": increasing or None}
    file = GwasFile(source, Options(**usual_options(source, sizes | given)))
    if keep is None:
        return file.read()
    ids = [None] if isinstance(keep, str | os.PathLike) else list(keep)
    if not all(isinstance(variant, str) for variant in ids):
        raise InputError("`keep` is a list of variant ids. To keep rows by a condition, call `.keep` on the result.")
    index = IdIndex(pl.Series(ids, dtype=pl.String))
    return file.read([("Not among the variants asked for", lambda rows: pl.Series(index.locate(rows["variant"]) >= 0))])


def write_sumstats(gwas: Sumstats, path: str | os.PathLike[str]) -> None:
    """Write SNP, A1, A2, Z and N for ldsc, gzipped if the name ends in .gz. The file appears whole or not at all.

    A further column, N_EFF, marks an effective N, and CASE_FRACTION holds a binary trait's share of cases.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     ldlib.write_sumstats(ldlib.read_sumstats("height"), f"{folder}/height.sumstats.gz")
    """
    expect("gwas", gwas, Sumstats, "Read it with ldlib.read_sumstats first.")
    path, size = Path(path).expanduser(), gwas.size
    ids = pl.col("variant").str.replace_all(" ", "_", literal=True)  # ldsc splits at any white space
    columns = {"SNP": ids, "A1": pl.col("effect_allele"), "A2": pl.col("other_allele"), "Z": pl.col("z").round(6)}
    columns["N"] = pl.col("n").round(3)
    if size.kind == "effective N":
        columns["N_EFF"] = columns["N"]
    if gwas.case_fraction is not None:
        columns["CASE_FRACTION"] = pl.lit(gwas.case_fraction)

    def packed(rows: pl.DataFrame, header: bool = False) -> bytes:
        """A gzip file may be made of several, as bgzip's are."""
        rows.select(**columns).write_csv(text := BytesIO(), separator="\t", null_value="NA", include_header=header)
        return igzip.compress(text.getbuffer(), 1, mtime=0) if path.suffix == ".gz" else text.getvalue()

    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.write(packed(gwas.frame.clear(), header=True))
            file.writelines(in_advance(packed, gwas.frame.with_columns(n=size.values).iter_slices(100_000)))
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}. Choose another place.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
