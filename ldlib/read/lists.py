"""Lists of variants and of ids, as they come with panels and LD matrices."""

import csv
import os
from itertools import chain
from pathlib import Path

import polars as pl

from ldlib.errors import InputError
from ldlib.read.datasets import locate
from ldlib.read.text import TextTable, blocks, simple
from ldlib.tables import clean_chromosome

BIM = pl.Schema(
    {
        "chrom": pl.String,
        "variant": pl.String,
        "cm": pl.Float64,
        "pos": pl.Float64,  # R writes 100000 as 1e+05
        "effect_allele": pl.String,
        "other_allele": pl.String,
    }
)
HEADERS = {
    "variant": ["variant", "rsid", "snp", "id", "snpid", "variantid", "markername"],
    "chrom": ["chrom", "chr", "chromosome"],
    "pos": ["pos", "bp", "position", "basepairlocation"],
    "cm": ["cm"],
    "frequency": ["frequency", "effectallelefrequency", "eaf", "a1freq"],
}
# The counted allele and the other, taken only as pairs.
ALLELE_HEADERS = ["effectallele otherallele", "ea oa", "ea nea", "a1 a2", "a1 a0", "allele1 allele2", "alt ref"]


def read_fields(path: Path, *, separators: str = "\t;,") -> list[list[str]]:
    """The fields of each line that has any, for lists that may have no header. White space separates by default."""
    text = b"".join(blocks(path)).decode(errors="replace")
    separator = next((mark for mark in separators if mark in text[-1000:]), "\n")
    lines = (line[:9999] for line in text.splitlines())
    rows = (next(csv.reader([line], delimiter=separator)) if separator in line else line.split() for line in lines)
    return [fields for row in rows if any(fields := [field.strip('" ') for field in row])]


def read_ids(source: str | os.PathLike[str]) -> list[str]:
    """Variant ids: one on each line, or the SNP or rsid column of a table, or those of a .bim."""
    path = locate(source)
    if path.suffix == ".bim":
        return read_variants(path)["variant"].to_list()
    lines = read_fields(path)
    for at, line in enumerate(lines[:200]):
        if names := [name for name in HEADERS["variant"] if name in map(simple, line)]:
            column = [simple(name) for name in line].index(names[0])
            return [fields[column] for fields in lines[at + 1 :] if len(fields) > column]
    return [fields[0] for fields in lines]


def read_variants(path: Path) -> pl.DataFrame:
    """Every row of a .bim, or of a table with a header: variant, chrom, pos, cm, alleles, and frequency if given."""
    if ".bim" in path.suffixes[-2:]:
        return tidy_variants(_read_bim(path))
    if path.suffix == ".parquet":
        try:
            stored = pl.read_parquet(path, glob=False)
            found = _columns(stored.columns, path)
            frame = stored.select(**{name: pl.nth(at).cast(BIM.get(name, pl.Float64)) for name, at in found.items()})
        except (OSError, pl.exceptions.PolarsError) as error:
            raise InputError(f"{path.name} is missing or damaged, or has text among its numbers.") from error
        return tidy_variants(frame)
    table = TextTable(path, set(chain(*HEADERS.values(), *map(str.split, ALLELE_HEADERS))))
    found = _columns(table.names, path)
    batches = list(table.batches(found, found.keys() & {"pos", "cm", "frequency"}))
    if not batches:
        raise InputError(f"{path.name} lists no variants. Export it again.")
    return tidy_variants(pl.concat(batches).filter(pl.any_horizontal(pl.all().is_not_null())))


def _columns(names: list[str], path: Path) -> dict[str, int]:
    places = {simple(name): at for at, name in enumerate(names)}
    found = {name: places[word] for name, words in HEADERS.items() for word in words[::-1] if word in places}
    alleles = next((pair for pair in map(str.split, ALLELE_HEADERS) if places.keys() >= set(pair)), None)
    if alleles is None or not ("variant" in found or found.keys() >= {"chrom", "pos"}):
        raise InputError(
            f"{path.name} must give each variant's id and two alleles, but its columns are {', '.join(names):.100}. "
            "Give a .bim, or a table with the columns variant, chrom, pos, effect_allele (counted) and other_allele."
        )
    return found | {"effect_allele": places[alleles[0]], "other_allele": places[alleles[1]]}


def _read_bim(path: Path) -> pl.DataFrame:
    fault = InputError(
        f"Each line of {path.name} must give a chromosome, id, cM, position and two alleles, and no more."
    )
    frames = []
    for block in blocks(path):
        if b" " in block or block.count(b"\t") != 5 * block.count(b"\n") or b"\t\n" in block:
            block = b"\n".join(b"\t".join(fields) for line in block.splitlines() if (fields := line.split()))
        try:
            frames.append(pl.read_csv(block, has_header=False, separator="\t", schema=BIM, raise_if_empty=False))
        except pl.exceptions.PolarsError as error:
            raise fault from error
    frame = pl.concat(frames)
    if any(frame.null_count().row(0)) or not (frame["cm"] + frame["pos"]).is_finite().all():
        raise fault
    return frame


def tidy_variants(frame: pl.DataFrame) -> pl.DataFrame:
    """The usual columns and spellings, with no row removed. A variant with no id is named by position and alleles."""
    frame = frame.with_columns(pl.lit(None, kind).alias(name) for name, kind in BIM.items() if name not in frame)
    frame = frame.select(
        pl.when(pl.col("variant") != ".").then("variant"),
        clean_chromosome(frame["chrom"]),
        pl.col("pos").cast(pl.Int64, strict=False),
        "cm",
        pl.col("effect_allele", "other_allele").str.to_uppercase().fill_null("0"),
        pl.col("^frequency$"),
    )
    made = pl.concat_str("chrom", "pos", "other_allele", "effect_allele", separator=":", ignore_nulls=True)
    return frame.with_columns(pl.col("variant").fill_null(made)) if frame["variant"].has_nulls() else frame
