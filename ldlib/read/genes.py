"""Genes: the bundled protein-coding ones of humans, or those of a BED or GTF file."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ldlib.errors import InputError
from ldlib.read.datasets import locate
from ldlib.read.lists import read_bed
from ldlib.read.text import blocks
from ldlib.results import Displayed
from ldlib.shipped import shipped_folder
from ldlib.tables import Region, chromosome_key, clean_chromosome

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Genes(Displayed):
    """A row for each gene: gene (its name), gene_id, chrom, start and end (from 1, both included), and strand.

    >>> ldlib.read_genes("GRCh38").names_of(["ENSG00000134243.12"]).to_list()
    ['SORT1']
    """

    frame: pl.DataFrame = field(repr=False)
    source: str
    build: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def table(self) -> pd.DataFrame:
        return self.frame.to_pandas()

    def within(self, region: Region | str) -> Genes:
        """The genes that overlap a region."""
        region = Region.parse(region)
        nearest_base = pl.lit(region.start).clip("start", "end")
        return replace(self, frame=self.frame.with_columns(pos=nearest_base).filter(region.holds()).drop("pos"))

    def named(self, names: str | Iterable[str]) -> Genes:
        """The genes with these names or ids, in any letter case. `notes` counts those that are unknown."""
        wanted = _comparable(pl.Series([names] if isinstance(names, str) else list(names), dtype=pl.String)).unique()
        known = [_comparable(column) for column in self.frame.select(pl.col("^(gene|gene_id|former_name)$"))]
        frame = self.frame.filter(pl.any_horizontal(column.is_in(wanted.implode()) for column in known))
        if unknown := sorted(set(wanted).difference(*known)):
            note = f"{len(unknown):,} of the {len(wanted):,} genes, such as {unknown[0]}, are not in {self.source}."
            return replace(self, frame=frame, notes=(note,))
        return replace(self, frame=frame)

    def names_of(self, ids: Iterable[str]) -> pl.Series:
        """The name of each id, which may end in Ensembl's version. Null for one that is unknown."""
        known = self.frame.drop_nulls("gene_id")
        names = dict(zip(_comparable(known["gene_id"]), known["gene"], strict=True))
        return _comparable(pl.Series("gene", list(ids), pl.String)).replace_strict(
            names, default=None, return_dtype=pl.String
        )

    def nearest(self, chrom: pl.Series, pos: pl.Series) -> pl.Series:
        """The gene that holds each position, or else has the nearest end. Null where its chromosome has none."""
        sites = pl.DataFrame({"chrom": clean_chromosome(pl.Series(chrom)), "pos": pos}).with_row_index().drop_nulls()
        names = pl.Series("nearest_gene", [None] * len(pos), pl.String)
        for key, rows in sites.group_by(chromosome_key(pl.col("chrom"))):
            if len(genes := self.frame.filter(chromosome_key(pl.col("chrom")) == key[0]).sort("start", "gene")):
                start, end, at = genes["start"].to_numpy(), genes["end"].to_numpy(), rows["pos"].to_numpy()
                before = (np.searchsorted(start, at, side="right") - 1).clip(0)
                furthest = np.searchsorted(
                    reach := np.maximum.accumulate(end), reach[before]
                )  # of all that begin earlier
                choices = np.stack([before, furthest, (before + 1).clip(max=len(genes) - 1)])
                distance = np.maximum(start[choices] - at, at - end[choices]).clip(0)
                names.scatter(rows["index"], genes["gene"].gather(np.choose(distance.argmin(axis=0), choices)))
        return names


def read_genes(source: str | os.PathLike[str]) -> Genes:
    """The human protein-coding genes of "GRCh37" or "GRCh38", or the genes of a BED or GTF file.

    >>> ldlib.read_genes("GRCh37").within("19:45410000-45412000").table["gene"].tolist()
    ['APOE']
    """
    if build := {"grch37": "GRCh37", "hg19": "GRCh37", "grch38": "GRCh38", "hg38": "GRCh38"}.get(str(source).lower()):
        frame = pl.read_parquet(shipped_folder("data") / "genes.parquet", glob=False).filter(build=build)
        return Genes(frame.drop("build"), f"Ensembl's protein-coding genes of {build}", build)
    path = locate(source)
    return Genes(_read_gtf(path) if ".gtf" in path.name.lower() else _read_named_bed(path), path.name)


def _read_named_bed(path: Path) -> pl.DataFrame:
    rows = []
    for region, (name, _, strand, *_) in ((region, [*more, "", "", ""]) for region, more in read_bed(path)):
        if not name:
            raise InputError(f"{path.name} gives {region} no name. A BED file of genes has it in its fourth column.")
        rows.append((name, name, region.chrom, region.start, region.end, strand))
    return pl.DataFrame(rows, ["gene", "gene_id", "chrom", "start", "end", "strand"], orient="row")


def _read_gtf(path: Path) -> pl.DataFrame:
    """Each gene spans all of its rows. Where the file says which genes code for proteins, only those are kept."""
    schema = dict.fromkeys(["chrom", "source", "kind", "start", "end", "score", "strand", "frame", "tags"], pl.String)
    tags = {"gene_id": "gene_id", "gene": "gene(?:_name)?", "biotype": "gene_(?:bio)?type"}
    found = {name: pl.col("tags").str.extract(rf'\b{tag} "([^"]+)"') for name, tag in tags.items()}
    spans = pl.col("start").cast(int).min(), pl.col("end").cast(int).max(), pl.col("gene", "strand", "biotype").max()
    options: dict[str, Any] = {"separator": "\t", "has_header": False, "comment_prefix": "#", "quote_char": None}
    try:
        tables = (pl.read_csv(block, schema=schema, raise_if_empty=False, **options) for block in blocks(path))
        parts = [table.with_columns(**found).group_by("gene_id", "chrom").agg(spans) for table in tables]
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path.name} is not a GTF: each row needs nine columns, with tabs between them.") from error
    frame = pl.concat(parts).group_by("gene_id", "chrom").agg(spans).drop_nulls(["gene_id", "start", "end"])
    frame = frame.filter(pl.col("biotype").fill_null("protein_coding") == "protein_coding").sort(
        "chrom", "start", "gene_id"
    )
    if frame.is_empty():
        raise InputError(f"{path.name} has no protein-coding gene with a gene_id. Give its genes as a BED file.")
    return frame.select(
        pl.coalesce("gene", "gene_id"), "gene_id", clean_chromosome(frame["chrom"]), "start", "end", "strand"
    )


def _comparable(names: pl.Series) -> pl.Series:
    return names.str.to_uppercase().str.replace(r"^(ENS[A-Z]*\d+)\..*", "$1")
