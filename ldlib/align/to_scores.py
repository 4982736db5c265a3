"""Traits laid along the LD scores, each turned once to the standard allele so that any two can be multiplied."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ldlib.align.alleles import ABSENT, UNAMBIGUOUS, Alleles, opposed_share, refuse_reversed, require_signs
from ldlib.align.match import match_variants
from ldlib.errors import InputError
from ldlib.results import SINGLE_PRECISION_FROM, Floats, Indices, Mask
from ldlib.tables import LDScores, Step, Sumstats


@dataclass(frozen=True, kw_only=True, eq=False)
class AlignedTrait:
    """A GWAS as arrays with an entry for each LD score. An array is None where the GWAS lacks that column."""

    source: str
    z: Floats  # NaN where the GWAS lacks the variant
    n: Floats | None = None
    n_effective: Floats | None = None
    case_fraction: float | None = None
    frequency: Floats | None = None  # of the allele that z counts, unless `minor_frequency`
    minor_frequency: bool = False
    kind: NDArray[np.uint8] | None = None  # AC, AG, both if the other allele is unknown, or 0 if unusable in a pair
    lone_allele: NDArray[np.uint8] | None = None  # the effect allele, kept if no row has its other allele
    unsigned: str = ""  # why z cannot be compared with another trait's, if so
    steps: tuple[Step, ...] = ()
    notes: tuple[str, ...] = ()

    @cached_property
    def present(self) -> Mask:
        return ~np.isnan(self.z)


def place(gwas: Sumstats, scores: LDScores) -> AlignedTrait:
    """Lay a GWAS along the LD scores. This is all that a regression keeps of it."""
    matches = match_variants(gwas, scores, catalogue=scores.catalogue)
    ids, alleles = gwas.rows.select("variant").collect().to_series(), Alleles.of(gwas)
    kind, has_alleles = alleles.kind, bool((alleles.effect != ABSENT).any())
    own, partner, scored = _one_to_one(matches.pairs, ids, len(scores), kind > 0)
    target = np.full(len(ids), len(scores))  # Rows without a score go one past the end.
    target[own] = partner
    precision = np.float32 if len(own) >= SINGLE_PRECISION_FROM else np.float64

    def laid(missing: np.generic, *parts: NDArray[Any]) -> NDArray[Any]:
        along, ends = np.full(len(scores) + 1, missing), np.cumsum([len(part) for part in parts])
        for rows, part in zip(np.split(target, ends[:-1]), parts, strict=True):
            along[rows] = part.astype(along.dtype, copy=False)
        return along[:-1]

    def column(name: str) -> Floats | None:
        values = gwas.column(name)
        return None if values is None else laid(precision("nan"), *(part.to_numpy() for part in values.get_chunks()))

    minor = "maf" in gwas.rows.collect_schema()
    z, frequency = column("z"), column("maf" if minor else "frequency")
    assert z is not None
    if has_alleles:
        sign = laid(np.int8(1), alleles.is_standard() * np.int8(2) - np.int8(1))
        z *= sign
        frequency = None if frequency is None else 0.5 + (frequency - 0.5) * sign
    return AlignedTrait(
        source=gwas.source,
        z=z,
        n=column("n"),
        n_effective=column("n_effective"),
        case_fraction=gwas.case_fraction,
        frequency=frequency,
        minor_frequency=minor,
        kind=laid(np.uint8(0), kind & UNAMBIGUOUS) if has_alleles else None,
        lone_allele=laid(np.uint8(ABSENT), alleles.effect) if has_alleles and (alleles.other == ABSENT).all() else None,
        unsigned=_unsigned(gwas, has_alleles),
        steps=(
            *gwas.steps,
            Step(f"No LD score in {scores.source}", len(ids) - scored, scored),
            Step("Several variants for one LD score", scored - len(own), len(own)),
        ),
        notes=(*gwas.notes, *matches.notes),
    )


def _one_to_one(
    pairs: pl.DataFrame, ids: pl.Series, scores: int, is_substitution: Mask
) -> tuple[Indices, Indices, int]:
    """The GWAS's rows and their scores' rows, each used once, and how many rows had a score before that."""
    by_position = not pairs["by_id"].all()
    if by_position:  # LD scores have no alleles to confirm a position, so an rsID is not overruled.
        pairs = pairs.filter(pl.col("by_id") | ~ids.gather(pairs["own"]).str.starts_with("rs"))
    scored = _distinct(pairs["own"], len(ids)) if by_position else len(pairs)  # The scores' ids are unique.
    if _distinct(pairs["partner"], scores) < len(pairs):  # Of rivals, an id wins, then a substitution.
        merit = 2 * pairs["by_id"].cast(pl.Int8) + pl.Series(is_substitution).gather(pairs["own"]).cast(pl.Int8)
        pairs = pairs.with_columns(merit=merit).filter(pl.col("merit") == pl.col("merit").max().over("partner"))
        pairs = pairs.filter(pl.col("partner").is_unique())
    if by_position:  # A position with two scores belongs to the one with the same id, if any.
        pairs = pairs.filter(pl.col("own").is_unique() | pl.col("by_id"))
    return pairs["own"].to_numpy(), pairs["partner"].to_numpy(), scored


def _distinct(rows: pl.Series, length: int) -> int:
    seen = np.zeros(length, bool)
    seen[rows.to_numpy()] = True
    return int(np.count_nonzero(seen))


def _unsigned(gwas: Sumstats, has_alleles: bool) -> str:
    try:
        require_signs(gwas)
    except InputError as error:
        return str(error)
    if has_alleles or gwas.aligned:
        return ""
    return (
        f"{gwas.source} has no allele columns, so the sign of a correlation cannot be known. Name them with `columns`, "
        "or set `aligned: true` for each trait if their z already count the same alleles."
    )


def shared_rows(first: AlignedTrait, second: AlignedTrait) -> tuple[Mask, tuple[Step, ...]]:
    """The LD scores at which the two traits' z can be multiplied, and what removed the first trait's others."""
    if problem := first.unsigned or second.unsigned:
        raise InputError(problem)
    stages = {"Missing from the other trait": first.present & second.present}
    if first.kind is not None and second.kind is not None:
        stages["Indel or strand-ambiguous"] = (first.kind > 0) & (second.kind > 0)
        agree = (first.kind & second.kind) > 0
        if first.lone_allele is not None and second.lone_allele is not None:
            agree &= first.lone_allele + second.lone_allele != 3  # A against T may be a swap or the other strand.
        stages["Alleles differ between the traits"] = agree
    elif first.kind is not None or second.kind is not None:
        raise InputError(
            f"Only one of {first.source} and {second.source} names its alleles, so the two cannot be aligned. "
            "A trait without alleles can be paired only with another that is declared `aligned` and has none."
        )
    steps, count = [], int(np.count_nonzero(first.present))
    for reason, used in stages.items():  # Each stage lies within the one before.
        before, count = count, int(np.count_nonzero(used))
        steps.append(Step(reason, before - count, count))
    if (
        first.frequency is not None
        and second.frequency is not None
        and not (first.minor_frequency or second.minor_frequency)
    ):
        some = slice(None, None, max(1, count // 2000))
        share = opposed_share(first.frequency[some][used[some]], second.frequency[some][used[some]])
        refuse_reversed(share, first.source, second.source)
    return used, tuple(steps)
