"""The human genome builds: telling which one some positions are in, and lifting them to the other."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from ldlib.errors import InputError
from ldlib.read.datasets import locate
from ldlib.read.inputs import noted
from ldlib.shipped import shipped_folder
from ldlib.tables import Region, Sumstats, Variants, chromosome_key

COMPLEMENTS = {"A": "T", "C": "G", "G": "C", "T": "A"}
_SITE = (chromosome_key(pl.col("chrom")).cast(pl.Int64, strict=False) * 2**32 + pl.col("pos")).alias("site")


def detect_build(frame: pl.DataFrame) -> str | None:
    """The build in which the positions are those of known common variants. None if that is so in neither, or both.

    About 1 in 10,000 positions is a landmark by chance, and 1 in 50 common variants is one in its own build.
    """
    sites = (
        frame["chrom", "pos"].gather_every(1 + len(frame) // 100_000).select(_SITE).to_series().drop_nulls().unique()
    )
    hits = {known.name: int(known.is_in(sites.implode()).sum()) for known in _landmarks()}
    other, best = sorted(hits, key=hits.__getitem__)
    return best if hits[best] > 2 + len(sites) / 1000 + 2 * hits[other] else None


def build_of(variants: Variants) -> str | None:
    """The build that the positions show, or else the one that their file states."""
    return detect_build(variants.frame) or variants.build


def in_build_of(gwas: Sumstats, reference: Variants) -> Sumstats:
    """The GWAS with its positions in the reference's build. No row is removed."""
    source, target = build_of(gwas), build_of(reference)
    if not source or not target or source == target:
        return gwas
    try:
        frame = lift(gwas.frame, source, target)
    except InputError as error:  # The chain could not be downloaded.
        if _has_rsids(gwas):
            return replace(gwas, notes=(*gwas.notes, f"Its positions were not lifted to {target}: {error}"))
        raise
    note = (
        f"Its positions were lifted from {source} to {target} with Ensembl's chain. That left "
        f"{gwas.frame['pos'].count() - frame['pos'].count():,} of {len(frame):,} variants with no position."
    )
    return replace(gwas, frame=frame, build=target, notes=(*gwas.notes, note))


def at_positions_of(gwas: Sumstats, scores: Variants) -> Sumstats:
    """A GWAS that needs no lifting to match by rsID, or else one with the scores' positions where it shares a site.

    It is the scores that are lifted, because they have several times fewer variants.
    """
    if _has_rsids(gwas) and _has_rsids(scores):
        return gwas
    own, other = build_of(gwas), build_of(scores)
    if not own or not other or own == other:
        return gwas
    sites = lift(scores.frame.select("chrom", "pos", there="pos"), other, own).select(_SITE, "there")
    sites = sites.drop_nulls().unique("site", keep="none")
    frame = gwas.frame.with_columns(pos=_SITE.replace_strict(sites["site"], sites["there"], default=None))
    note = f"Its positions are in {own}, and those of {scores.source} were lifted from {other} to match them."
    return replace(gwas, frame=frame, build=other, notes=(*gwas.notes, note))


def lift(frame: pl.DataFrame, source: str, target: str) -> pl.DataFrame:
    """The same rows in another build. `pos` is null where it has no single place on the same chromosome.

    Where the strand is reversed, a substitution's alleles are complemented, and any other variant has no place.
    """
    chain, places = _chain(source, target), np.zeros(len(frame), np.int64)
    for (chrom,), rows in frame["chrom", "pos"].with_row_index().drop_nulls().group_by(pl.col("chrom").cast(pl.String)):
        name = {"23": "X", "24": "Y"}.get(chrom, chrom)
        positions, at = np.unique(rows["pos"], return_inverse=True)
        found = map(chain[name].__getitem__, positions.tolist())
        places[rows["index"]] = np.array([_signed_place(name, matches) for matches in found])[at]
    frame = frame.with_columns(pos=pl.Series(abs(places)).replace(0, None))
    if "effect_allele" not in frame:
        return frame
    turned, alleles = pl.lit(pl.Series(places < 0)), pl.col("effect_allele", "other_allele")
    longer = pl.any_horizontal(~alleles.is_in(COMPLEMENTS)).fill_null(False)
    return frame.with_columns(
        pl.when(turned & ~longer).then(alleles.replace(COMPLEMENTS)).otherwise(alleles),
        pl.when(~(turned & longer)).then("pos"),
    )


def lift_region(region: Region, source: str, target: str) -> Region | None:
    """Where the body of a region lies in another build, or None if nowhere."""
    points = pl.DataFrame({"chrom": region.chrom, "pos": np.linspace(region.start, region.end, 1000, dtype=int)})
    if not len(lifted := lift(points, source, target)["pos"].drop_nulls().sort().to_numpy()):
        return None
    near = lifted[abs(lifted - lifted[len(lifted) // 2]) <= 2 * (region.end - region.start)]
    return Region(region.chrom, int(near[0]), int(near[-1]))


def _has_rsids(variants: Variants) -> bool:
    some = variants.frame["variant"].gather_every(1 + len(variants) // 10_000)
    return 2 * some.str.starts_with("rs").sum() > len(some)


def _signed_place(chrom: str, matches: list[tuple[str, int, str]]) -> int:
    """The position, negative on the reversed strand, or 0 for none."""
    places = [pos if strand == "+" else -pos for name, pos, strand in matches if name == chrom]  # not on a patch
    return places[0] if len(places) == 1 else 0


@cache
def _landmarks() -> pl.DataFrame:
    table = pl.read_parquet(shipped_folder("data") / "landmarks.parquet", glob=False)
    return table.select(GRCh38=_SITE, GRCh37=_SITE + pl.col("shift"))


def _chain(source: str, target: str) -> Any:
    from liftover import ChainFile

    return ChainFile(noted(locate(f"{source}_to_{target}".lower())), one_based=True)
