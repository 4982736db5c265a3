"""A GWAS joined to a panel, an LD matrix or another GWAS, with z turned to the allele that the reference counts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from ldlib.align.alleles import ABSENT, UNAMBIGUOUS, Alleles, opposed_share, refuse_reversed
from ldlib.align.match import match_variants
from ldlib.errors import InputError
from ldlib.results import Floats, Indices, Mask
from ldlib.tables import Region, Step, Sumstats, Variants

FAULTS = (
    "Not in the reference",
    "Alleles differ from the reference's",
    "A/T or C/G variant of unknown strand",
    "Matches the same reference variant as another row",
)
MISMATCHED, UNSTRANDED, RIVALLED, MATCHED = 1, 2, 3, 4  # how far a row got; all but the last index FAULTS
_SITE = ("variant", "chrom", "pos", "effect_allele", "other_allele", "row")
Frequencies = Callable[[pl.DataFrame], Floats]  # of the counted allele at some of the reference's rows


@dataclass(frozen=True, kw_only=True, eq=False)
class Locus(Variants):
    """In the reference's order: its variant, chrom, pos, alleles and row, with the GWAS's statistics for that allele.

    Those are z, n, n_effective, frequency and info, and maf if the GWAS gives only minor-allele frequencies.
    `own_variant` is the GWAS's id.
    """

    missing: pl.DataFrame  # the GWAS's rows that found no partner, each with a `reason`
    same_build: bool | None = None  # whether the GWAS's positions are the reference's; None if either has none
    frequencies_agree: bool = False  # which bears out the effect allele


def join(gwas: Sumstats, reference: Variants, frequency_of: Frequencies, region: Region | str | None = None) -> Locus:
    """Join by variant and allele, never by row order."""
    matches = match_variants(gwas, reference)
    frame, pairs, notes = gwas.frame, matches.pairs, [*gwas.notes, *matches.notes]
    sites = reference.frame if "row" in reference.frame.columns else reference.frame.with_row_index("row")
    own, partner = pairs["own"].to_numpy(), pairs["partner"].to_numpy()
    mine, theirs = frame[own], sites[partner]
    if mine["effect_allele"].count() and theirs["effect_allele"].count():
        sign, stage, strand_notes = _orient(mine, theirs, pairs["by_id"].to_numpy(), frequency_of)
        notes += strand_notes
    elif gwas.aligned and isinstance(reference, Sumstats) and reference.aligned:
        sign, stage = np.ones(len(own)), np.full(len(own), MATCHED)
    else:
        bare = reference.source if mine["effect_allele"].count() else gwas.source
        raise InputError(f"{bare} has no allele columns, so its z cannot be aligned. Name them with `columns`.")
    stage[_rivalled(pairs.with_columns(stage=stage, sign=sign))] = RIVALLED

    share = np.nan
    if mine["frequency"].count() and "maf" not in frame.columns:
        some = np.flatnonzero(stage == MATCHED)
        some = some[:: max(1, len(some) // 1000)]
        turned = 0.5 + (mine["frequency"].to_numpy()[some] - 0.5) * sign[some]
        share = opposed_share(turned, frequency_of(theirs[some]))
        refuse_reversed(share, gwas.source, reference.source)
        if share > 0.1 and (frame["frequency"] <= 0.5).all():
            mine = mine.with_columns(maf="frequency", frequency=pl.lit(None, pl.Float64))
            notes.append("Its frequencies are those of the minor allele, not of the effect allele.")

    statistics = mine.drop("chrom", "pos", "effect_allele", "other_allele").rename({"variant": "own_variant"})
    statistics = statistics.with_columns(
        pl.col("^(z|beta)$") * pl.Series(sign), frequency=0.5 + (pl.col("frequency") - 0.5) * pl.Series(sign)
    )
    joined = theirs.select(_SITE).hstack(statistics).with_columns(partner=partner).filter(stage == MATCHED)

    steps, placed = list(gwas.steps), frame
    if matches.same_build is False:
        placed = frame.with_columns(chrom=pl.lit(None, pl.String), pos=pl.lit(None, pl.Int64))
    failed = theirs.select(pl.col("chrom").cast(pl.String), "pos", own=own, stage=stage).filter(stage < MATCHED)
    missing = _missing(placed, own[stage == MATCHED], failed)
    remaining = len(frame)
    if region is not None:
        region = Region.parse(region)
        joined, missing = joined.filter(region.holds()), missing.filter(region.holds())
        remaining = len(joined) + len(missing)
        steps.append(Step(f"Not known to lie in {region}", len(frame) - remaining, remaining))
    for reason, count in zip(FAULTS, np.bincount(missing["stage"].to_numpy(), minlength=MATCHED), strict=True):
        remaining -= int(count)
        steps.append(Step(reason, int(count), remaining))
    if joined.is_empty():
        losses = "; ".join(
            f"{step.reason.lower()}: {step.removed:,}" for step in steps[len(gwas.steps) :] if step.removed
        )
        raise InputError(
            f"{gwas.source} and {reference.source} share no usable variant{f' in {region}' if region else ''} "
            f"({losses}). Check the alleles, and that any region is in the build of {reference.source}."
        )
    return Locus(
        frame=joined.sort("partner").drop("partner"),
        source=gwas.source,
        files=gwas.files,
        notes=tuple(notes),
        steps=tuple(steps),
        missing=missing.drop("stage").hstack([pl.Series("reason", FAULTS).gather(missing["stage"])]),
        same_build=matches.same_build,
        frequencies_agree=share <= 0.1,
    )


def _missing(rows: pl.DataFrame, matched: Indices, failed: pl.DataFrame) -> pl.DataFrame:
    """The other rows, with how far each got. One that met a partner takes the reference's position."""
    lost = np.ones(len(rows), bool)
    lost[matched] = False
    missing, failed = rows.filter(lost), failed.filter(lost[failed["own"].to_numpy()])
    failed = failed.sort("stage", "chrom", "pos").unique("own", keep="last")
    at = np.searchsorted(np.flatnonzero(lost), failed["own"].to_numpy())
    missing = missing.with_columns(stage=np.zeros(len(missing), np.uint8))
    return missing.with_columns(
        missing[name].clone().scatter(at, failed[name]) for name in ("chrom", "pos", "stage") if len(at)
    )


def _orient(
    mine: pl.DataFrame, theirs: pl.DataFrame, by_id: Mask, frequency_of: Frequencies
) -> tuple[Floats, Indices, list[str]]:
    """For each pair of rows, the sign that takes z to the reference's allele, and how far the pair got."""
    first, second = Alleles.of(mine), Alleles.of(theirs)
    kind = first.kind & second.kind
    ambiguous = (kind > 0) & (kind & UNAMBIGUOUS == 0)
    sign = np.where(first.is_standard(ambiguous) == second.is_standard(ambiguous), 1.0, -1.0)
    both_lone = (first.other == ABSENT) & (second.other == ABSENT)
    stage = np.where((kind > 0) & ~(both_lone & (first.effect + second.effect == 3)), MATCHED, MISMATCHED)

    # The other substitutions show which strand the GWAS is on.
    telling = (kind > 0) & ~ambiguous & ~both_lone
    flipped = (first.effect + np.where(sign > 0, second.effect, second.other) == 3)[telling]
    notes = [f"{flipped.sum():,} variants were on the other strand, and were turned."] if flipped.any() else []
    if len(flipped) >= 5 and not 0.01 < flipped.mean() < 0.99:
        sign[ambiguous] *= -1 if flipped.mean() > 0.5 else 1
    elif len(rows := np.flatnonzero(ambiguous)):
        own, other = mine["frequency"].to_numpy()[rows] - 0.5, frequency_of(theirs[rows]) - 0.5
        sign[rows] = np.where(own * other > 0, 1, -1)
        trusted = (mine["frequency"] > 0.5).any()  # Otherwise they may be minor-allele frequencies.
        stage[rows[~(trusted & (np.abs(own) > 0.1) & (np.abs(other) > 0.1))]] = UNSTRANDED

    if len(rows := np.flatnonzero((first.kind == 0) | (second.kind == 0))):
        sign[rows] = _orient_indels(mine[rows], theirs[rows], by_id[rows])
        stage[rows] = np.where(sign[rows] != 0, MATCHED, MISMATCHED)
    return sign, stage, notes


def _orient_indels(mine: pl.DataFrame, theirs: pl.DataFrame, by_id: Mask) -> Floats:
    """1, -1, or 0 for no match. At one position A/AT and AT/A can be two variants, so only an id allows a swap."""
    effect, other, counted, uncounted = (
        side[name].cast(pl.String) for side in (mine, theirs) for name in ("effect_allele", "other_allele")
    )
    named = pl.Series(by_id) & ~mine["variant"].str.contains(r"^[^:_]+[:_]\d+$")
    same = (effect == counted) & (other == uncounted).fill_null(True)
    swapped = (effect == uncounted) & (other == counted).fill_null(True)
    growth = (counted.str.len_bytes().cast(pl.Int64) - uncounted.str.len_bytes()).sign()
    lettered = (effect.str.head(1) + other.str.head(1)).replace_strict({"ID": 1, "DI": -1}, default=0)
    sign = pl.when(same).then(1).when(named & swapped).then(-1).when(named).then(lettered * growth).fill_null(0)
    return pl.select(sign).to_series().to_numpy()


def _rivalled(pairs: pl.DataFrame) -> Indices:
    """The matched pairs that share a row with another. A match by id beats one by position, and then one as written."""
    matched = pairs.with_row_index("pair").filter(pl.col("stage") == MATCHED)
    own, partner = (matched[name].to_numpy() for name in ("own", "partner"))
    contested = matched.filter((np.bincount(own)[own] > 1) | (np.bincount(partner)[partner] > 1))
    merit = 2 * pl.col("by_id").cast(pl.Int8) + (pl.col("sign") > 0).cast(pl.Int8)
    best = contested.filter(merit == merit.max().over("own"), merit == merit.max().over("partner"))
    # A variant that the reference lists twice is one variant; two rows of the GWAS for one of its variants are not.
    winners = best.sort("partner").filter(pl.col("own").is_first_distinct()).filter(pl.col("partner").is_unique())
    return np.setdiff1d(contested["pair"].to_numpy(), winners["pair"].to_numpy())
