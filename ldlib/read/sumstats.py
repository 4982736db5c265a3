"""Read GWAS summary statistics in any known format, and write them for ldsc."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from io import BytesIO
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from isal import igzip

from ldlib.errors import InputError
from ldlib.ids import IdIndex
from ldlib.read.datasets import locate, named
from ldlib.read.formats import PLAIN
from ldlib.read.identity import duplicates, identify, packers
from ldlib.read.inputs import noted
from ldlib.read.layout import KNOWN, P_VALUES, Layout, find_layout
from ldlib.read.sample_size import SampleSize
from ldlib.read.sources import FrameTable, VcfTable
from ldlib.read.statistic import Statistic
from ldlib.read.text import TextTable, in_advance, simple
from ldlib.tables import Step, Sumstats, Variants, without

if TYPE_CHECKING:
    import pandas as pd

_TEXTS = ("variant", "second_id", "chrom", "test", *P_VALUES)
Selection = tuple[str, Callable[[pl.DataFrame], pl.Series]]  # why the other rows go, and which rows of a batch stay


def read_sumstats(
    source: str | os.PathLike[str] | pd.DataFrame | pl.DataFrame,
    *,
    n: float | None = None,
    columns: Mapping[str, str | None] | None = None,
    keep: Iterable[str] | None = None,
    study: str | None = None,
    aligned: bool = False,
    increasing: bool = False,
) -> Sumstats:
    """Read a GWAS from a file, a named data set or a data frame. Nothing is filtered on quality.

    n: the number of people, in place of any N in the file.
    columns: our names mapped to the file's, as in {"z": "Z.x"}. None sets a column aside.
    keep: the variant ids to read. The rest never fill memory.
    study: which trait or ancestry to read from a file that holds several.
    aligned, increasing: declarations about the signs; see `Sumstats`.
    """
    selections = [] if keep is None else [("Not among the variants asked for", among(keep))]
    return read_selected(source, selections, n=n, columns=columns, study=study, aligned=aligned, increasing=increasing)


def among(ids: Iterable[str] | Variants) -> Callable[[pl.DataFrame], pl.Series]:
    """A test of which rows have one of these ids."""
    if isinstance(ids, str | os.PathLike):
        raise InputError(f"`keep` is a list of variant ids, not one text or a path such as {ids!r}.")
    index = ids.id_index if isinstance(ids, Variants) else IdIndex(pl.Series(map(str, ids), dtype=pl.String))
    return lambda batch: pl.Series(index.locate(batch["variant"]) >= 0)


def positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < 1e10:
        raise InputError(f"`{name}` must be a positive number, not {value!r}.")
    return float(value)


def read_selected(
    source: Any,
    selections: Iterable[Selection],
    *,
    n: float | None,
    columns: Mapping[str, str | None] | None,
    study: str | None,
    aligned: bool,
    increasing: bool,
) -> Sumstats:
    """`read_sumstats` with any tests of which rows to keep."""
    if not isinstance(columns, Mapping | None):
        raise InputError(f'`columns` maps our names to the file\'s, as in {{"z": "Z.x"}}. It cannot be {columns!r}.')
    options = data_set.options if (data_set := named(source)) else {}
    n, chosen = options.get("n") if n is None else positive("n", n), {**options.get("columns", {}), **(columns or {})}
    path = locate(source) if isinstance(source, str | os.PathLike) else None
    table = _open(path, KNOWN | {simple(str(name)) for name in chosen.values()}, study) if path else FrameTable(source)
    layout = find_layout(table.source, table.names, chosen, None if isinstance(table, VcfTable) else study)
    numbers = [role for role in layout.columns if role not in _TEXTS and not role.endswith("_allele")]
    batches = table.batches(layout.columns, numbers)
    if (first := next(batches, None)) is None or first.is_empty():
        raise InputError(f"{table.source} has a header but no rows. Download or export it again.")

    additive, packing = _additive(first, layout), packers()
    sample = first.filter(additive(first)) if additive else first
    sample = sample.gather_every(sample.height // 2000 + 1).with_columns(pl.col(pl.Float64).fill_nan(None))
    statistic, size = Statistic(layout, sample), SampleSize(layout, sample, table.preamble)
    sizes = {"n": size.n, "n_effective": size.n_effective} if n is None else {}
    values = {name: value for name, value in (sizes | _frequency_and_info(layout, sample)).items() if value is not None}
    metadata = sidecar(path)
    tests = [("A covariate or another test than the additive one", additive)] if additive else []
    tests += [("No id or position", lambda batch: batch["variant"].is_not_null()), *selections]
    if "effect_allele" in layout and sample["effect_allele"].count() > sample.height / 2:
        tests.append(("No effect allele", lambda batch: batch["effect_allele"].is_not_null()))

    parts, removed, total = [], Counter[str](), 0
    for batch in chain([first], batches):
        total += batch.height
        batch = identify(batch, layout, packing)
        for reason, test in tests:
            batch = _filter(batch, test(batch), reason, removed)
        names = [name for name in ("variant", "chrom", "pos", "effect_allele", "other_allele") if name in batch]
        batch = batch.select(*names, statistic.z(batch), **values).rechunk()
        if "n" in batch and (single := batch["n"].cast(pl.Float32)).equals(batch["n"]):  # half the memory
            batch = batch.with_columns(single)
        parts.append(_filter(batch, batch["z"].is_not_null(), "No usable effect or p", removed))
    frame = pl.concat(parts, how="diagonal_relaxed", rechunk=False)
    parts.clear()
    if frame.is_empty() and not any(removed[reason] for reason, _ in selections):
        raise InputError(f"{table.source}: none of its {total:,} rows has both an id and a usable effect or p.")
    surplus = pl.Series(duplicates(frame, table.source))
    removed["Duplicate of another row"] = int(surplus.sum())

    rows = without(frame.lazy(), surplus) if surplus.any() else frame.lazy()
    rows = rows if n is None else rows.with_columns(n=pl.lit(n, pl.Float64))
    if metadata.get("coordinate_system") == "0-based" and "pos" in frame:
        rows = rows.with_columns(pl.col("pos") + 1)
    allele, assumption = _effect_allele(layout)
    reading = {"Format": layout.format.name, "Effect allele": allele, "z": statistic.description}
    reading["N"] = size.description if n is None else f"{n:,.0f} people, as given"
    steps = [Step(reason, count, total := total - count) for reason, count in (+removed).items()]
    return Sumstats(
        frame=rows,
        source=source if data_set else table.source,
        files=(path,) if path else (),
        notes=tuple(dict.fromkeys(assumption + statistic.notes + (size.notes if n is None else []))),
        steps=tuple(steps),
        reading=reading,
        aligned=aligned or options.get("aligned", False),
        increasing=increasing,
        build=_build(f"{table.preamble} assembly={metadata.get('genome_assembly')}") or layout.format.build,
        case_fraction=size.case_fraction if n is None else None,
    )


def _open(path: Path, known: set[str], study: str | None) -> TextTable | FrameTable | VcfTable:
    if os.access(path, os.R_OK) and path.is_file():
        with path.open("rb") as file:
            if file.read(4) == b"PAR1":
                return FrameTable(path)
    text = TextTable(path, known)
    is_vcf = [simple(name) for name in text.names[6:9]] == ["filter", "info", "format"] and len(text.names) > 9
    return VcfTable(text, study) if is_vcf else text


def _filter(batch: pl.DataFrame, stay: pl.Series, reason: str, removed: Counter[str]) -> pl.DataFrame:
    count = batch.height - int(stay.sum())
    removed[reason] += count
    return batch.filter(stay) if count else batch


def _additive(first: pl.DataFrame, layout: Layout) -> Callable[[pl.DataFrame], pl.Series] | None:
    """A test for the rows of the variant's own effect, in files that also have rows for covariates."""
    tests = sorted(set(first["test"].drop_nulls().unique().str.to_uppercase())) if "test" in layout else []
    if len(tests) > 1 and "ADD" not in tests:
        raise InputError(f"{layout.source} has the tests {tests[:8]} but not ADD. Keep the rows of one test.")
    wanted = "ADD" if "ADD" in tests else "".join(tests)
    return (lambda batch: batch["test"].str.to_uppercase() == wanted) if tests else None


def _frequency_and_info(layout: Layout, sample: pl.DataFrame) -> dict[str, pl.Expr]:
    values: dict[str, pl.Expr] = {"info": pl.when(pl.col("info").is_finite()).then("info")} if "info" in layout else {}
    for role in [role for role in ("frequency", "maf") if role in layout][:1]:
        valid = pl.col(role).is_between(0, 1)
        if sample.select(valid.mean() < 0.5).item():
            raise InputError(
                f"{layout.source}: {layout[role]} is not between 0 and 1, so it is no frequency. "
                f'Correct it, or set it aside with columns={{"{role}": None}}.'
            )
        share = pl.when(valid).then(role)
        if role == "frequency":
            values[role] = share
        elif "minor_allele" in layout and ("effect_allele" in layout or layout.format.name == "Neale lab"):
            is_minor = pl.col("minor_allele") == pl.col("effect_allele")
            values["frequency"] = pl.when(is_minor).then(share).when(~is_minor).then(1 - share)
        else:
            values[role] = pl.min_horizontal(share, (1 - share).round(12))
    return values


def _effect_allele(layout: Layout) -> tuple[str, list[str]]:
    """Where the effect allele is, and the assumption to state if the header does not settle that."""
    if "effect_allele" not in layout:
        return "The last allele in the variant's id" if layout.format.name == "Neale lab" else "None in the file", []
    name = layout["effect_allele"]
    bare = layout.format == PLAIN or layout.format.name == "LDSC .sumstats"
    if bare and "effect_allele" not in layout.chosen and re.match("a1|allele1|alt", simple(name)):
        return f"{name} (assumed)", [f"{name} was assumed to be the effect allele; the header does not say."]
    return name, []


def _build(text: str) -> str | None:
    found = re.findall(r"(?i)(?:assembly|genomeReference|build)\W{1,3}(?:GRCh|hg|b)?(37|38|19)", text)
    builds = {"GRCh38" if number == "38" else "GRCh37" for number in found}
    return builds.pop() if len(builds) == 1 else None


def sidecar(path: Path | None) -> dict[str, Any]:
    """The metadata that GWAS-SSF keeps beside a file."""
    if path is None or not (beside := path.with_name(f"{path.name}-meta.yaml")).is_file():
        return {}
    import yaml

    try:
        return dict(yaml.safe_load(noted(beside).read_bytes()))
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise InputError(f"{beside.name} is not valid GWAS-SSF metadata. Download it again, or remove it.") from error


def write_sumstats(gwas: Sumstats, path: str | os.PathLike[str]) -> None:
    """Write SNP, A1, A2, Z and N for ldsc, gzipped if the name ends in .gz. The file appears whole or not at all.

    N is the effective N where the GWAS has one, and a further column, N_EFF, then says so.
    """
    path = Path(path).expanduser()
    size = next((name for name in ("n_effective", "n") if gwas.column(name) is not None), None)
    if size is None:
        raise InputError(f"{gwas.source} has no sample size, which ldsc needs. Read it with `n`.")
    n = pl.col(size).cast(pl.Float64).round(3)
    ids = pl.col("variant").str.replace_all(" ", "_", literal=True)  # ldsc splits at any white space
    alleles = {"A1": gwas.stored("effect_allele"), "A2": gwas.stored("other_allele")}
    rows = gwas.rows.select(SNP=ids, **alleles, Z=pl.col("z").round(6), N=n)
    rows = rows.with_columns(N_EFF="N") if size == "n_effective" else rows

    def packed(part: pl.DataFrame, header: bool = False) -> bytes:
        """A gzip file may be made of several, as bgzip's are."""
        part.write_csv(text := BytesIO(), separator="\t", null_value="NA", include_header=header)
        return igzip.compress(text.getbuffer(), 1, mtime=0) if path.suffix == ".gz" else text.getvalue()

    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.write(packed(rows.clear().collect(), header=True))
            file.writelines(in_advance(packed, rows.collect_batches(chunk_size=100_000)))
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}. Choose another place.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
