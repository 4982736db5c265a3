"""Traits as a study file or a command line describes them: a GWAS, how to read it, and what it measured."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import polars as pl

from ldlib.errors import InputError, suggest
from ldlib.read.datasets import named
from ldlib.read.gwas_file import GwasFile, Selection, usual_options
from ldlib.read.options import Options
from ldlib.tables import CHROMOSOME_ALIASES, Region, Sumstats, Variants


@dataclass(frozen=True, kw_only=True)
class Trait(Options):
    """One GWAS: its `path` or data set, its `name`, its `prevalence`, and the options of `read_sumstats`."""

    path: str
    size_from_metadata = True


def parse_traits(value: Any) -> list[Trait]:
    """Traits from comma-separated paths, one mapping of Trait's fields, or a list of either. Names are made unique.

    >>> [trait.name for trait in ldlib.parse_traits(["height", {"path": "gwas/bmi.tsv.gz", "n": 250_000}])]
    ['Height (UK Biobank)', 'bmi']
    """
    if isinstance(value, str) and not Path(value[:250]).is_file():
        value = [part.strip() for part in value.split(",") if part.strip()]
    traits: dict[str, Trait] = {}
    for entry in value if isinstance(value, list | tuple) else [value]:
        trait = parse_trait(entry)
        name, copies = trait.name, 1
        while name in traits:
            name = f"{trait.name} ({(copies := copies + 1)})"
        traits[name] = replace(trait, name=name)
    if not traits:
        raise InputError("No trait was given. Name a GWAS file or a data set.")
    return list(traits.values())


def parse_trait(entry: Any) -> Trait:
    if isinstance(entry, Trait):
        return entry
    given = dict(entry) if isinstance(entry, Mapping) else {"path": entry}
    keys = [field.name for field in fields(Trait)]
    for key in given.keys() - keys:
        raise InputError(f"A trait has no setting {key!r}. {suggest(key, keys)}")
    if not isinstance(path := given.pop("path", None), str | os.PathLike) or not str(path):
        raise InputError(f"A trait needs a `path`: a GWAS file or the name of a data set. This one is {entry!r}.")
    is_namesake = not named(path) and named(str(path))
    return Trait(path=f"./{path}" if is_namesake else str(path), **usual_options(path, given))


def read_trait(
    trait: Trait | str | os.PathLike[str] | Mapping[str, Any],
    *,
    reference: Variants | None = None,
    region: Region | str | None = None,
    n: float | None = None,
    columns: Mapping[str, str | None] | None = None,
) -> Sumstats:
    """Read a trait's GWAS. `n` and `columns`, if given, take the place of the trait's own.

    `reference` and `region` only save memory: no row that could still be matched is lost. So only rsIDs that the
    reference lacks go, and `region` keeps its whole chromosome, since builds may differ.

    >>> ldlib.read_trait({"path": "height", "name": "Stature"}).name
    'Stature'
    """
    trait = parse_trait(trait)
    trait = replace(trait, n=trait.n if n is None else n, columns=columns or trait.columns)

    def could_match(rows: pl.DataFrame) -> pl.Series:
        assert reference
        return ~rows["variant"].str.starts_with("rs") | pl.Series(reference.id_index.locate(rows["variant"]) >= 0)

    def on_chromosome(rows: pl.DataFrame) -> pl.Series:
        same = pl.col("chrom").is_in([chrom, CHROMOSOME_ALIASES.get(chrom, chrom)]).fill_null(True)
        return rows.with_columns(same=same if "chrom" in rows else True)["same"]

    selections: list[Selection] = []
    if reference and reference.frame["variant"].str.starts_with("rs").sum() > 0.99 * len(reference):
        selections.append(("Not in the reference", could_match))  # A reference with other ids is matched by position.
    if region:
        chrom = Region.parse(region).chrom
        selections.append((f"Not on chromosome {chrom}", on_chromosome))
    return GwasFile(trait.path, trait).read(selections)
