"""Annotations of variants: ldsc's .annot files, BED files and lists of genes."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from math import isfinite
from pathlib import Path

import polars as pl
from threadpoolctl import threadpool_limits

from ldlib.categories import COMMON, overlap_of
from ldlib.errors import InputError
from ldlib.read.builds import build_of
from ldlib.read.datasets import find_prefixes, with_ending
from ldlib.read.genes import Genes, read_genes
from ldlib.read.inputs import noted
from ldlib.read.kept import kept
from ldlib.read.lists import read_bed, read_fields
from ldlib.read.text import TextTable, find_columns, read_table, simple
from ldlib.results import Floats
from ldlib.tables import Panel

ANNOT_ENDINGS = (".annot.gz", ".annot.parquet", ".annot")
FREQUENCY_ENDINGS = (".frq.gz", ".frq", ".afreq")
KEYS = {"variant": "snp", "chrom": "chr", "pos": "bp"}
BUILD_NAMES = {"GRCh37": "hg19|grch37", "GRCh38": "hg38|grch38"}


def find_files(path: Path, endings: Sequence[str]) -> list[Path]:
    return [file for prefix in find_prefixes(path, endings) if (file := with_ending(prefix, *endings))]


def read_categories(file: Path, keys: dict[str, str]) -> Iterator[pl.DataFrame]:
    """Batches of a table of scores or annotations: those of `keys` that it has, and each category as NAME + "L2"."""
    described = {*KEYS.values(), *keys.values(), "cm", "a1", "a2", ""}
    try:
        table = None if file.suffix == ".parquet" else TextTable(file, {*described, "l2"} - {""})
        names = table.names if table else list(pl.read_parquet_schema(noted(file)))
        suffix = r"(?i)(\s*L2)?$" if table and ".l2.ldscore" in file.name else "$"  # which ldsc adds to the names
        labels = {at: re.sub(suffix, "L2", name, count=1) for at, name in enumerate(names)}
        own = [(label, at) for at, label in labels.items() if simple(names[at]) not in described]
        if len(dict(own)) < len(own) or not own:
            raise InputError(f"{file.name} must have the columns of its scores or categories, each with its own name.")
        found = find_columns(names, keys) | dict(own)
        types = {name: str if name in ("variant", "chrom", "a1", "a2") else float for name in found}
        if table:
            batches = table.batches(found, [name for name in found if types[name] is float])
        else:
            stored = pl.read_parquet(file, glob=False).iter_slices(100_000)
            batches = (it.select(**{name: pl.nth(at).cast(types[name]) for name, at in found.items()}) for it in stored)
        for batch in batches:
            if batch[own[0][0]].has_nulls():
                batch = batch.filter(pl.any_horizontal(pl.all().is_not_null()))
            complete = not any(batch.drop("maf", strict=False).null_count().row(0))
            if not complete or not all(isfinite(batch[name].sum()) for name, _ in own):
                raise InputError(f"{file.name} has a row that lacks a value. Copy or compute it again.")
            yield batch
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{file.name} is damaged, or has text among its numbers. Copy it again.") from error


def read_annot(files: list[Path], panel: Panel) -> pl.DataFrame:
    """The categories of .annot files, which must have a row for each variant of the panel, in its order."""
    batches = []
    for batch in chain.from_iterable(read_categories(file, KEYS) for file in files):
        binary = [it.name for it in batch.select("^.*L2$") if ((it == 0) | (it == 1)).all()]
        batches.append(batch.cast(dict.fromkeys(binary, pl.Boolean)))
    if len({tuple(batch.columns) for batch in batches}) != 1:
        raise InputError(f"{files[0].name} and its fellows must have rows, and the same columns. Make them again.")
    table, remedy = pl.concat(batches, how="vertical_relaxed"), "Annotate this panel's variants, in its order."
    if len(table) != len(panel):
        raise InputError(f"{files[0].name} annotates {len(table):,} variants of {len(panel):,}. {remedy}")
    for key, fault in {"variant": "other variants or another order", "pos": "positions of another build"}.items():
        if key in table and len(differing := panel.frame["variant"].filter(table[key] != panel.frame[key])):
            raise InputError(f"{files[0].name} has {fault} than {panel.source}, from {differing[0]} on. {remedy}")
    return table.select("^.*L2$")


def genes_of(panel: Panel) -> Genes:
    if (build := build_of(panel)) is None:
        raise InputError(f"{panel.source} is in no known human build, so genes cannot be placed. Give BED files.")
    return read_genes(build)


def is_bed(file: Path) -> bool:
    return bool(re.search(r"(?i)(\.bed|peak)(\.gz)?$", file.name))


def files_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("[!.]*") if file.is_file() and "readme" not in file.name.lower())


def read_regions(file: Path, panel: Panel) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """The regions of a BED file, or the genes that any other file lists; and notes on them."""
    if is_bed(file):
        named = [build for build, pattern in BUILD_NAMES.items() if re.search(pattern, file.name.lower())]
        if named and (build := build_of(panel)) and build not in named:
            raise InputError(f"By its name {file.name} is in {named[0]}, but {panel.source} is in {build}. Lift it.")
        return pl.DataFrame([region for region, _ in read_bed(file)]), ()
    listed = {line[0] for line in read_fields(file)}
    genes = genes_of(panel).named(listed)
    if len(genes.frame) < len(listed) / 3:
        raise InputError(f"{file.name} must end in .bed, or have a gene's name or Ensembl id first on each line.")
    return genes.frame, tuple(f"{file.name}: {note}" for note in genes.notes)


def read_overlap(sets: list[list[Path]], frequencies: list[Path]) -> Floats:
    """The overlap of the categories in these sets of .annot files, among common variants if `frequencies` are given."""
    with threadpool_limits(1, "blas"):  # The parsers need the other cores.
        return kept(lambda files: overlap_of(_side_by_side(*files)), (sets, frequencies), chain(*sets, frequencies))


def _side_by_side(sets: list[list[Path]], frequencies: list[Path]) -> Iterator[Floats]:
    """Batches of the rows that count, with the categories of all the sets."""
    streams = [chain.from_iterable(read_categories(file, {"variant": "snp"}) for file in files) for files in sets]
    if frequencies:
        streams.append(chain(map(_read_frequencies, frequencies)))
    names = " and ".join(files[0].name for files in (*sets, frequencies) if files)
    fault = InputError(f"{names} do not list the same variants in the same order. Use files made from one panel.")
    waiting = [next(stream, None) for stream in streams]
    while parts := [part for part in waiting if part is not None]:
        rows = min(map(len, parts))
        ids = [part["variant"][:rows] for part in parts if "variant" in part]
        if len(parts) < len(streams) or not all(other.equals(ids[0]) for other in ids):
            raise fault
        columns = [column[:rows] for part in parts for column in part if column.name.endswith("L2")]
        batch = pl.DataFrame({str(at): column for at, column in enumerate(columns)})
        if frequencies:
            batch = batch.filter(parts[-1]["frequency"][:rows].is_between(COMMON, 1 - COMMON, closed="none"))
        yield batch.to_numpy()
        waiting = [part[rows:] if len(part) > rows else next(it, None) for part, it in zip(parts, streams, strict=True)]


def _read_frequencies(file: Path) -> pl.DataFrame:
    table = read_table(
        file, columns={"variant": "snp id", "frequency": "maf frq freq alt_freqs"}, numbers=["frequency"]
    )
    if "frequency" not in table:
        raise InputError(f"{file.name} has no column MAF. Make it with plink --freq, from the panel of the scores.")
    return table
