"""Lists that come with panels and LD matrices: of variants, ids, prior weights and blocks."""

import csv
import os
import re
from itertools import pairwise
from pathlib import Path

import polars as pl

from ldlib.errors import InputError
from ldlib.read.datasets import locate
from ldlib.read.inputs import noted
from ldlib.read.numbers import Numbers
from ldlib.read.text import blocks, find_columns, read_table
from ldlib.tables import Region, clean_chromosome

# Positions are read as floats, because R writes 100000 as 1e+05.
BIM = pl.Schema({"chrom": str, "variant": str, "cm": float, "pos": float, "effect_allele": str, "other_allele": str})
IDS = {"variant": "variant rsid snp id snpid variantid markername"}
NUMBERS = {
    "pos": "pos bp position basepairlocation",
    "cm": "cm",
    "frequency": "frequency effectallelefrequency eaf a1freq",
}
# The counted allele and the other, taken only as pairs.
ALLELES = ["effectallele otherallele", "ea oa", "ea nea", "a1 a2", "a1 a0", "allele1 allele2", "alt ref"]
COLUMNS = IDS | NUMBERS | {"chrom": "chrom chr chromosome"} | {name: name for name in " ".join(ALLELES).split()}


def read_fields(path: Path, *, separators: str = "\t;,", most: int = 20_000_000) -> list[list[str]]:
    """The fields of each line that has any, for lists that may have no header. White space separates by default."""
    parts, entries = [], 0
    for block in blocks(path):
        parts.append(block)
        entries += max(sum(map(block.count, b"\n\t ,;")), len(block) // 20)
        if entries > most:
            raise InputError(f"{path.name} is longer than the limit of {most:,} entries. Is it the right file?")
    text = b"".join(parts).decode(errors="replace")
    separator = next((mark for mark in separators if mark in text[-1000:]), "\n")
    rows = (
        next(csv.reader([line], delimiter=separator)) if separator in line else line.split()
        for line in text.splitlines()
    )
    try:
        return [fields for row in rows if any(fields := [field.strip('" ') for field in row])]
    except csv.Error as error:
        raise InputError(f"{path.name} is not a list ({error}). Write one entry on each line.") from error


def read_ids(source: str | os.PathLike[str]) -> list[str]:
    """Variant ids: one on each line, or the SNP or rsid column of a table, or those of a .bim.

    >>> ldlib.read_ids("height")[:2]
    ['rs131538', 'rs9605903']
    """
    path = locate(source)
    if path.suffix == ".bim":
        return read_variants(path)["variant"].to_list()
    lines = read_fields(path)
    for at, line in enumerate(lines[:200]):
        for column in find_columns(line, IDS).values():
            return [fields[column] for fields in lines[at + 1 :] if len(fields) > column]
    return lines[0] if len(lines) == 1 else [fields[0] for fields in lines]


def read_prior_weights(source: str | os.PathLike[str]) -> dict[str, float] | None:
    """Weights by id, from the columns variant and weight (or PolyFun's SNP and SNPVAR). None if `source` is empty.

    >>> _ = Path("weights.txt").write_text("variant weight\\nrs1 2.5\\n")
    >>> ldlib.read_prior_weights("weights.txt")
    {'rs1': 2.5}
    """
    if not source:
        return None
    path = locate(source)
    table = read_table(path, columns=IDS | {"weight": "weight priorweight prior snpvar"})
    if table.width < 2:
        raise InputError(f"{path.name} needs two columns, named variant and weight.")
    text = table["weight"]
    decimal_comma = text.str.contains(r"^0?,|^\d+,(\d{1,2}|\d{4,})($|\D)").any()
    if len(grouped := text.filter(text.str.contains(r"\." if decimal_comma else ","))):
        raise InputError(f"In {path.name}, {grouped[0]} could hold thousands or decimals. Write no thousands marks.")
    table = Numbers(path.name).convert(table, {"weight": "weight"}).select("variant", "weight").drop_nulls().unique()
    if len(twice := table["variant"].filter(table["variant"].is_duplicated())):
        raise InputError(f"{path.name} gives {min(twice)} two different weights. Keep one row for each variant.")
    return dict(table.iter_rows())


def read_blocks(source: str | os.PathLike[str]) -> list[Region]:
    """The regions of a BED file. A block begins one base after its start, so blocks that touch share no variant.

    >>> _ = Path("blocks.bed").write_text("chr1 0 1000")
    >>> ldlib.read_blocks("blocks.bed")
    [Region(chrom='1', start=1, end=1000)]
    """
    path = locate(source)
    regions = [region for region, _ in read_bed(path)]
    for first, second in pairwise(sorted(regions, key=lambda block: (block.chrom, block.start))):
        if first.chrom == second.chrom and second.start <= first.end:
            raise InputError(f"The blocks {first} and {second} of {path.name} overlap. Merge or shorten them.")
    return regions


def read_bed(path: Path) -> list[tuple[Region, list[str]]]:
    """Each region of a BED file, with its further fields."""
    rows: list[tuple[Region, list[str]]] = []
    for fields in read_fields(path):
        ends = [float(field) for field in fields[1:3] if re.fullmatch(r"\d{1,12}(\.0+|(\.\d+)?[eE]\+?0?\d)?", field)]
        if fields[0].startswith(("#", "`")) or not (rows or any(field[:1].isdigit() for field in fields[1:3])):
            continue  # a comment, or a title or header
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise InputError(f"{path.name}: '{' '.join(fields):.60}' is not a chromosome, a start and a later end.")
        rows.append((Region.parse(f"{fields[0]}:{int(ends[0]) + 1}-{int(ends[1])}"), fields[3:]))
    if not rows:
        raise InputError(f"{path.name} holds no regions. Each row needs a chromosome, a start and an end.")
    return rows


def read_variants(path: Path) -> pl.DataFrame:
    """Every row of a .bim, or of a table with a header: variant, chrom, pos, cm, alleles, and frequency if given."""
    if ".bim" in path.suffixes[-2:]:
        return tidy_variants(_read_bim(path))
    table = _read_parquet(path) if path.suffix == ".parquet" else read_table(path, columns=COLUMNS, numbers=NUMBERS)
    alleles = next((pair for pair in map(str.split, ALLELES) if set(pair) <= set(table.columns)), None)
    if alleles is None or not ("variant" in table or {"chrom", "pos"} <= set(table.columns)):
        raise InputError(
            f"{path.name} must give each variant's id and two alleles. "
            "Give a .bim, or a table with the columns variant, chrom, pos, effect_allele (counted) and other_allele."
        )
    return tidy_variants(table.with_columns(effect_allele=alleles[0], other_allele=alleles[1]))


def _read_parquet(path: Path) -> pl.DataFrame:
    try:
        table = pl.read_parquet(noted(path), glob=False)
        found = find_columns(table.columns, COLUMNS)
        return table.select(**{name: pl.nth(at).cast(float if name in NUMBERS else str) for name, at in found.items()})
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path.absolute()} is missing or damaged, or has text among its numbers.") from error


def _read_bim(path: Path) -> pl.DataFrame:
    fault = InputError(f"Each line of {path.name} must give just a chromosome, id, cM, position and two alleles.")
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
