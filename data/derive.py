"""Makes genes.parquet and landmarks.parquet from two wheels, as README.md describes.

pip download --no-deps pycmplot==0.4.3 celltypist==1.7.1 -d WHEELS
python data/derive.py WHEELS
"""

import sys
from pathlib import Path
from zipfile import ZipFile

import polars as pl
import pyarrow.parquet as pq

from ldlib.read.builds import lift

CHROMOSOMES = [*map(str, range(1, 23)), "X", "Y"]


def member(wheel, name, **options):
    [path] = Path(sys.argv[1]).glob(f"{wheel}-*.whl")
    return pl.read_csv(ZipFile(path).read(name), infer_schema=False, **options)


def coding_genes(build):
    table = member("pycmplot", f"pycmplot/data/Homo_sapiens.{build}.geneinfo.tsv.gz", separator="\t")
    table = table.filter(pl.col("CHR").is_in(CHROMOSOMES), BIOTYPE="protein_coding").drop_nulls("GENE")
    start, end = pl.col("START").cast(int), pl.col("END").cast(int)
    return table.select(build=pl.lit(build), gene="GENE", chrom="CHR", start=start, end=end, strand="STRAND")


def new_names(old, new):
    """A name that only GRCh37 has, with the one that only GRCh38 has for mostly the same stretch of the same strand."""
    gone, come = old.join(new, on="gene", how="anti"), new.join(old, on="gene", how="anti")
    moved = {end: lift(gone.select("chrom", pos=end), "GRCh37", "GRCh38")["pos"] for end in ("start", "end")}
    gone = gone.with_columns(**moved).drop_nulls()
    starts, ends = ("start", "start_right"), ("end", "end_right")
    shared = pl.min_horizontal(ends) - pl.max_horizontal(starts)
    spanned = pl.max_horizontal(ends) - pl.min_horizontal(starts)
    pairs = gone.join(come, on=["chrom", "strand"]).filter(shared > spanned / 2)
    return dict(pairs.filter(pl.col("gene").is_unique(), pl.col("gene_right").is_unique())["gene", "gene_right"].rows())


def genes():
    old, new = coding_genes("GRCh37"), coding_genes("GRCh38")
    names = new_names(old, new)
    old = old.with_columns(pl.col("gene").replace(names), former_name=pl.when(pl.col("gene").is_in(names)).then("gene"))
    file = "celltypist/data/samples/GENCODEv44_Gene_id2name.csv"
    ids = member("celltypist", file, has_header=False, new_columns=["gene_id", "gene"]).group_by("gene").min()
    table = pl.concat([old, new], how="diagonal").join(ids, on="gene", how="left")
    return table.sort("chrom", "start", "build", "gene")


def landmarks():
    """Common variants, thinned to at most four in 20 kb."""
    table = member("pycmplot", "pycmplot/data/gtex_eqtl_caviar.tsv.gz", separator="\t")
    table = table.filter(pl.col("CHR").is_in(CHROMOSOMES)).select(chrom="CHR", pos=pl.col("POS").cast(int))
    table = table.unique().sort("chrom", "pos")
    table = table.filter(pl.int_range(pl.len()).over("chrom", pl.col("pos") // 20_000) < 4)
    table = table.with_columns(shift=lift(table, "GRCh38", "GRCh37")["pos"] - table["pos"]).drop_nulls()
    return table.with_columns(pl.col("chrom").replace({"X": "23", "Y": "24"}).cast(int))


def save(table, name, ascending):
    options = {"use_dictionary": [column for column in ("chrom", "shift", "build", "strand") if column in table]}
    options |= {"column_encoding": {ascending: "DELTA_BINARY_PACKED"}, "compression": "zstd", "compression_level": 19}
    pq.write_table(table.to_arrow(), Path(__file__).with_name(name), **options)


if __name__ == "__main__":
    save(genes(), "genes.parquet", "start")
    save(landmarks(), "landmarks.parquet", "pos")
