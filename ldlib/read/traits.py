"""Traits as a study file or a command line describes them: a GWAS, how to read it, and what it measured."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import polars as pl

from ldlib.errors import InputError, suggest
from ldlib.read.datasets import named
from ldlib.read.sumstats import Selection, among, positive, read_selected, sidecar
from ldlib.tables import Region, Sumstats, Variants, chromosome_key

_ENDINGS = r"(?i)(\.(gz|bgz|bz2|xz|zst|zip|txt|tsv|csv|tbl|vcf|ma|parquet|sumstats|fastgwa|regenie))+$"


@dataclass(frozen=True, kw_only=True)
class Trait:
    """One GWAS. Its size is given as `n`, as `cases` and `controls`, or as `n_effective`: never in two ways."""

    name: str
    path: str  # or the name of a data set
    about: str = ""
    n: float | None = None
    columns: Mapping[str, str | None] | None = None
    study: str | None = None
    aligned: bool = False
    increasing: bool = False
    prevalence: float | None = None
    cases: float | None = None
    controls: float | None = None
    n_effective: float | None = None

    def __post_init__(self) -> None:
        for key in ("n", "prevalence", "cases", "controls", "n_effective"):
            if (value := getattr(self, key)) is not None:
                is_text = isinstance(value, str) and re.fullmatch(r"\d*\.?\d+([eE][-+]?\d+)?", value)  # YAML's 1e5
                object.__setattr__(self, key, positive(f"{self.name}: {key}", float(value) if is_text else value))
        faults = {
            "`prevalence` is a share of the population, below 1: write 0.01 for 1%": (self.prevalence or 0) >= 1,
            "give both `cases` and `controls`": (self.cases is None) != (self.controls is None),
            "give only one of `n`, `cases` with `controls`, and `n_effective`": (
                sum(value is not None for value in (self.n, self.cases, self.n_effective)) > 1
            ),
            "`aligned` and `increasing` are true or false": {type(self.aligned), type(self.increasing)} != {bool},
        }
        if fault := next((text for text, found in faults.items() if found), None):
            raise InputError(f"{self.name}: {fault}.")


def parse_traits(value: Any) -> list[Trait]:
    """Traits from comma-separated paths, one mapping of Trait's fields, or a list of either. Names are made unique."""
    if isinstance(value, str) and not Path(value[:250]).is_file():
        value = [part.strip() for part in value.split(",") if part.strip()]
    traits: dict[str, Trait] = {}
    for entry in value if isinstance(value, list | tuple) else [value]:
        trait = _parse(entry)
        name, copies = trait.name, 1
        while name in traits:
            name = f"{trait.name} ({(copies := copies + 1)})"
        traits[name] = replace(trait, name=name)
    if not traits:
        raise InputError("No trait was given. Name a GWAS file or a data set.")
    return list(traits.values())


def _parse(entry: Any) -> Trait:
    if isinstance(entry, Trait):
        return entry
    given = (
        {key: value for key, value in entry.items() if value is not None}
        if isinstance(entry, Mapping)
        else {"path": entry}
    )
    keys = [field.name for field in fields(Trait)]
    for key in given.keys() - keys:
        raise InputError(f"A trait has no setting {key!r}. {suggest(key, keys)}")
    if not isinstance(path := given.get("path"), str | os.PathLike) or not str(path):
        raise InputError(f"A trait needs a `path`: a GWAS file or the name of a data set. This one is {entry!r}.")
    settings: dict[str, Any] = {
        "name": re.sub(_ENDINGS, "", Path(path).name) + (f" {given['study']}" if "study" in given else "")
    }
    if data_set := named(path):
        if data_set.kind != "gwas":
            raise InputError(f"The data set {path} is not a GWAS. `ldlib list` shows those that are.")
        settings |= {"about": data_set.about, **data_set.options}
        if given.keys() & {"cases", "n_effective"}:
            settings.pop("n", None)
    settings |= given | {"path": f"./{path}" if not data_set and named(str(path)) else str(path)}
    settings["name"] = str(settings["name"])
    return Trait(**settings)


def read_trait(trait: Trait, *, reference: Variants | None = None, region: Region | str | None = None) -> Sumstats:
    """Read a trait's GWAS. `reference` and `region` only save memory: no row that could still be matched is lost.

    So only rsIDs that the reference lacks go, and `region` keeps its whole chromosome, since builds may differ.
    """
    selections: list[Selection] = []
    if reference and reference.frame["variant"].str.starts_with("rs").sum() > 0.99 * len(reference):
        listed = among(reference)  # A reference with other ids is matched by position.
        selections.append(("Not in the reference", lambda rows: listed(rows) | ~rows["variant"].str.starts_with("rs")))
    if region:
        chrom = Region.parse(region).chrom
        same = (chromosome_key(pl.col("chrom")) == chromosome_key(pl.lit(chrom))).fill_null(True)
        selections.append(
            (
                f"Not on chromosome {chrom}",
                lambda rows: rows.with_columns(same=same if "chrom" in rows else True)["same"],
            )
        )
    options = {key: getattr(trait, key) for key in ("n", "columns", "study", "aligned", "increasing")}
    return _sized(read_selected(trait.path, selections, **options), trait)


def _sized(gwas: Sumstats, trait: Trait) -> Sumstats:
    """Apply what the trait says of its size, and never pair one kind of N with the other's share of cases."""

    def having(column: str, value: float, text: str) -> Sumstats:
        """`value` at the best sampled variant, and less where the file says that people are missing."""
        share = n_effective / effective if effective else n / largest if largest else pl.lit(1.0)
        rows = gwas.rows.with_columns((value * share).alias(column))
        return replace(gwas, frame=rows, reading={**gwas.reading, "N": f"{value:,.0f} {text}"})

    n, n_effective = (gwas.stored(name).cast(pl.Float64) for name in ("n", "n_effective"))
    largest, effective = gwas.rows.select(n.max(), n_effective.max()).collect().row(0)
    if trait.n_effective:
        gwas, effective = having("n_effective", trait.n_effective, "(effective N), as given"), trait.n_effective
    elif trait.cases and trait.controls:
        total = trait.cases + trait.controls
        pooled = 4 * trait.cases * trait.controls / total
        if largest is None and effective is None:
            gwas = having("n", total, "people, from the cases and controls given")
        elif effective is None and (largest > 1.05 * total or largest < min(0.95 * total, (total + pooled) / 2)):
            raise InputError(
                f"{trait.name}: N in {gwas.source} reaches {largest:,.0f}, but cases and controls add up to "
                f"{total:,.0f} (an effective N of at most {pooled:,.0f}). If the file's N is the effective N, name "
                "its column as n_effective in `columns`. Otherwise correct the counts."
            )
        gwas = replace(gwas, frame=gwas.rows, case_fraction=trait.cases / total)
    elif largest is None and effective is None:
        sizes = re.findall(r"'sample_size': (\d+)", str(sidecar(gwas.files[0]).get("samples")))
        gwas = having("n", sum(map(int, sizes)), "people, from the metadata file") if sizes else gwas
    if trait.prevalence and effective is None and gwas.case_fraction is None:
        raise InputError(
            f"{trait.name} has a prevalence, but {gwas.source} does not say how many people were cases. Give `cases` "
            "and `controls`, or `n_effective`; if the file's N is the effective N, name it as n_effective in `columns`."
        )
    return replace(gwas, frame=gwas.rows, binary=True) if trait.prevalence else gwas
