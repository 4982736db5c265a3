"""The rows of a QTL file that lie near some loci. They wait on disk, since a file of all pairs may not fit memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ldlib.errors import InputError
from ldlib.read.formats import LABELS
from ldlib.tables import Step

CHUNK = 500_000  # rows held at once
_OPTIONAL = [("chrom", pl.String), ("pos", pl.Int64), ("n", pl.Float64), ("gene_name", pl.String)]
_IDENTITY = pl.col("^(chrom|pos|effect_allele|other_allele)$")


@dataclass(frozen=True, eq=False)
class Qtl:
    """Each variant is listed once in `sites`, so that it is aligned once however many genes it was tested for."""

    sites: pl.DataFrame  # the columns of a GWAS, with each variant's most extreme z, and its key `site`
    genes: list[str]
    chunks: list[tuple[Path, set[str]]]  # each file of rows, with the chromosomes that it holds
    step: Step  # from rows to sites

    def at(self, sites: pl.DataFrame) -> pl.DataFrame:
        """Some rows of `sites`, or of a table made from it, each with a row for every gene, and its z and N."""
        chromosomes = set(sites["own_chrom"].unique())
        rows = pl.scan_parquet([file for file, held in self.chunks if held & chromosomes], glob=False)
        if not (places := sites["own_pos"]).has_nulls():
            rows = rows.filter(pl.col("place").is_between(places.min(), places.max()))
        found = sites.select("site").with_row_index("at").join(rows.drop("place").collect(), on="site")
        found = found.sort("at", "gene_z").unique(["at", "gene", "context"], keep="first", maintain_order=True)
        return sites[found["at"]].hstack(found.drop("at", "site"))  # once, though some files have a row for each rsID


def read_qtl(batches: Iterable[pl.DataFrame], folder: Path) -> Qtl:
    """Store the batches of a `GwasFile` that has genes in an empty folder."""
    sites, genes, files, count = [], set[str](), list[tuple[Path, set[str]]](), 0
    for chunk in _chunks(batches):
        chunk = chunk.with_columns(pl.lit(None, kind).alias(name) for name, kind in _OPTIONAL if name not in chunk)
        chunk = chunk.with_columns(site=pl.struct(_IDENTITY, pl.when(pl.col("pos").is_null()).then("variant")).hash())
        effects = ["beta", "se"] if chunk["n"].count() else []  # Each gene has its own scale, so they say little of N.
        sites.append(_distinct(chunk.drop(*LABELS, *effects, strict=False)))
        if sum(map(len, sites[1:])) > len(sites[0]):
            sites = [_distinct(pl.concat(sites, how="diagonal"))]
        context = pl.concat_str(pl.lit(None, pl.String), "^(tissue|trait|cohort)$", separator=" ", ignore_nulls=True)
        rows = chunk.select("site", "gene", "gene_name", context=context, place="pos", gene_z="z", gene_n="n")
        files.append((folder / f"{len(files)}.parquet", set(chunk["chrom"].unique())))
        genes.update(rows["gene"].unique().drop_nulls())
        try:
            rows.drop_nulls("gene").sort("place").write_parquet(
                files[-1][0], compression="lz4", row_group_size=CHUNK // 10
            )
        except OSError as error:
            raise InputError(f"{folder.parent} has no room for the QTL. Set TMPDIR to a larger disk.") from error
        count += chunk.height
    distinct = _distinct(pl.concat(sites, how="diagonal")).with_columns(own_chrom="chrom", own_pos="pos")
    return Qtl(
        distinct,
        sorted(genes),
        files,
        Step("A further row of a variant, counted once", count - len(distinct), len(distinct)),
    )


def _chunks(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    waiting, count = list[pl.DataFrame](), 0
    for batch in batches:
        if count >= CHUNK:
            yield pl.concat(waiting, rechunk=True)
            waiting, count = [], 0
        waiting.append(batch)
        count += batch.height
    yield pl.concat(waiting, rechunk=True)


def _distinct(rows: pl.DataFrame) -> pl.DataFrame:
    z, n = pl.col("z"), pl.col("n")
    extreme = pl.when(z.max() > -z.min()).then(z.max()).otherwise(z.min())
    first = rows.with_row_index("at").group_by("site").agg(pl.min("at"), n.max(), z=extreme).sort("at")
    return rows[first["at"]].with_columns(first["z"], first["n"])
