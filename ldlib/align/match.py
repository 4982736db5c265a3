"""Which rows of a GWAS and of a reference may be one variant: by id, and by position where the builds agree."""

from dataclasses import dataclass
from typing import cast

import polars as pl

from ldlib.errors import InputError
from ldlib.tables import Sumstats, Variants, chromosome_key

LEAST_MATCH_RATE = 0.1  # of positions, on the same build. On another, chance gives under 0.01.
_POSITION_AS_ID = r"(?i)^(chr)?(\d+[A-Z]?|[XYZW]|MT?)[:_-]\d+($|[:_-])"


@dataclass(frozen=True)
class Matches:
    pairs: pl.DataFrame  # own and partner (row numbers, neither unique), and by_id
    same_build: bool | None = None  # None if a side has no positions
    notes: tuple[str, ...] = ()


def match_variants(gwas: Sumstats, reference: Variants) -> Matches:
    """Pair rows, leaving their alleles to the caller."""
    own, partner = gwas.frame, reference.frame
    pairs = reference.id_index.find(own["variant"]).with_columns(by_id=True)
    same_build, notes = None, []
    if own["pos"].count() and partner["pos"].count():
        # An id such as 1:12345 is only a position, so it says nothing about the build.
        is_name = ~own["variant"].gather(pairs["own"]).str.contains(_POSITION_AS_ID)
        same_place = own["pos"].gather(pairs["own"]) == partner["pos"].gather(pairs["partner"])
        named, agree = pairs.filter(is_name), same_place.filter(is_name).drop_nulls()
        own_sites, partner_sites = _sites(own), _sites(partner)
        placed = _join(own_sites, partner_sites).with_columns(by_id=False)
        if len(agree) >= 10:
            same_build = 2 * agree.sum() > len(agree)
        else:
            same_build = _match_rate(placed, own_sites, partner_sites) >= LEAST_MATCH_RATE
        if same_build:
            pairs = pairs.filter(
                is_name | same_place
            )  # a lifted variant keeps its old place's id, even with no new one
            extra = placed.join(pairs, on=["own", "partner"], how="anti")
            pairs = pl.concat([pairs, extra])
            if len(extra) > len(named):
                notes.append(f"Variants were matched to {reference.source} by chromosome and position.")
        else:
            pairs = named
            if len(agree):
                notes.append(f"Its positions are in another build than {reference.source}; only ids were matched.")
    if pairs.is_empty():
        raise InputError(
            f"No variant of {gwas.source} ({_examples(own)}) matches {reference.source} ({_examples(partner)}). "
            "They must cover the same part of the genome and share rsIDs, or else positions in the same genome build."
        )
    return Matches(pairs, same_build, tuple(notes))


def _join(own: pl.DataFrame, partner: pl.DataFrame) -> pl.DataFrame:
    first, second = (side.select(site=pl.col("chrom") + pl.col("pos")) for side in (own, partner))
    return first.with_row_index("own").join(second.with_row_index("partner"), on="site").select("own", "partner")


def _sites(frame: pl.DataFrame) -> pl.DataFrame:
    """Positions, and each chromosome as a hash of its name, so that their sum is one number to join on."""
    chrom = frame["chrom"] if frame["chrom"].dtype == pl.Categorical else frame["chrom"].cast(pl.Categorical)
    names = cast("pl.Categorical", chrom.dtype).categories.to_series()
    hashes = pl.select(chromosome_key(pl.lit(names)).hash().reinterpret(signed=True)).to_series()
    return pl.DataFrame({"chrom": hashes.gather(chrom.to_physical()), "pos": frame["pos"].cast(pl.Int64)})


def _match_rate(pairs: pl.DataFrame, own: pl.DataFrame, partner: pl.DataFrame) -> float:
    """Shared positions, as a share of the sparser side's in the stretches that both sides cover."""
    counts = [side.drop_nulls().group_by("chrom", pl.col("pos") // 100_000).len() for side in (own, partner)]
    possible = counts[0].join(counts[1], on=["chrom", "pos"]).select(pl.min_horizontal("len", "len_right").sum()).item()
    return float(pairs["partner"].n_unique() / max(possible, min(len(own), len(partner), 20)))


def _examples(frame: pl.DataFrame) -> str:
    rows = frame.head(3).to_dicts()
    places = (f" at {row.get('chrom')}:{row['pos']}" if row.get("pos") else "" for row in rows)
    return ", ".join(row["variant"] + place for row, place in zip(rows, places, strict=True)) or "no rows"
