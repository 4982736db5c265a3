"""Traits laid along the LD scores, each turned once to the standard allele so that any two can be multiplied."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import polars as pl
from isal import isal_zlib
from numpy.typing import NDArray

from ldlib.align.alleles import ABSENT, UNAMBIGUOUS, Alleles, opposed_share, refuse_reversed, require_signs
from ldlib.align.match import match_variants
from ldlib.errors import InputError
from ldlib.results import SINGLE_PRECISION_FROM, Floats, Indices, Mask
from ldlib.tables import LDScores, Size, Step, Sumstats


@dataclass(frozen=True)
class Origin:
    """What a result remembers of a GWAS."""

    source: str
    about: str = ""
    reading: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    allele_assumed: bool = False
    quality: tuple[float, float] | None = None  # the least INFO and MAF, if `read_traits` applied them


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AlignedTrait:
    """A GWAS as arrays with an entry for each LD score. An array is None where the GWAS lacks that column."""

    origin: Origin
    placed_on: int  # the `fingerprint` of the LD scores
    z: Floats  # NaN where the GWAS lacks the variant
    n: Floats
    size: Size  # what kind of N that is. Its values are not kept
    stated: tuple[Floats, Size] | None = None  # N as the file or the user gave it, where the data gave another
    prevalence: float | None = None
    people: tuple[float | None, float | None] = (None, None)  # the most at any variant, and the share of cases
    frequency: Floats | None = None  # of the allele that z counts, unless `minor_frequency`
    minor_frequency: bool = False
    kind: NDArray[np.uint8] | None = None  # AC, AG, both if the other allele is unknown, or 0 if unusable in a pair
    lone_allele: NDArray[np.uint8] | None = None  # the effect allele, kept if no row has its other allele
    unsigned: str = ""  # why z cannot be compared with another trait's, if so
    steps: tuple[Step, ...] = ()

    @property
    def source(self) -> str:
        return self.origin.source

    @cached_property
    def present(self) -> Mask:
        return ~np.isnan(self.z)

    @cached_property
    def sized(self) -> Mask | None:
        """The variants that have an N, unless all do."""
        sized = self.n > 0
        return sized if (self.present & ~sized).any() else None

    @cached_property
    def significant(self) -> Indices:
        return np.flatnonzero(self.z**2 > 30)

    def as_stated(self) -> "AlignedTrait":
        """With the N that ldsc would use."""
        return replace(self, n=self.stated[0], size=self.stated[1], stated=None) if self.stated else self

    def __repr__(self) -> str:
        return f"AlignedTrait({self.source!r}, variants={np.count_nonzero(self.present):,})"


def fingerprint(scores: LDScores) -> int:
    """A number that differs between LD scores whose variants, or their order, differ."""
    return isal_zlib.crc32(scores.id_index.hashes.data)


def lay_along(gwas: Sumstats, scores: LDScores) -> AlignedTrait:
    frame, size, matches = gwas.frame, gwas.size, match_variants(gwas, scores)
    alleles = Alleles.of(frame)
    kind, has_alleles = alleles.kind, bool((alleles.effect != ABSENT).any())
    own, partner, scored = _one_to_one(matches.pairs, frame, scores.frame, kind > 0)
    target = np.full(len(frame), len(scores))  # Rows without a score go one past the end.
    target[own] = partner
    nan = np.float32("nan") if len(own) >= SINGLE_PRECISION_FROM else np.float64("nan")

    def laid(values: pl.Series | NDArray[Any], missing: np.generic = nan) -> NDArray[Any]:
        along = np.full(len(scores) + 1, missing)
        along[target] = np.asarray(values, along.dtype)
        return along[:-1]

    z, frequency, minor = laid(frame["z"]), None, not frame["frequency"].count()
    sign = laid(alleles.is_standard() * np.int8(2) - np.int8(1), np.int8(1)) if has_alleles else np.int8(1)
    z *= sign
    if not minor:
        frequency = 0.5 + (laid(frame["frequency"]) - 0.5) * sign
    elif "maf" in frame:
        frequency = laid(gwas.maf)
    stated = gwas.stated_size
    lone = has_alleles and (alleles.other == ABSENT).all()
    origin = Origin(gwas.source, gwas.about, gwas.reading, (*gwas.notes, *matches.notes), gwas.allele_assumed)
    return AlignedTrait(
        origin=origin,
        placed_on=fingerprint(scores),
        z=z,
        n=laid(size.values),
        size=replace(size, values=size.values.clear()),
        stated=(laid(stated.values), replace(stated, values=stated.values.clear())) if size.from_data else None,
        people=(cast("float | None", frame["n"].max()), gwas.case_fraction),
        frequency=frequency,
        minor_frequency=minor,
        kind=laid(kind & UNAMBIGUOUS, np.uint8(0)) if has_alleles else None,
        lone_allele=laid(alleles.effect, np.uint8(ABSENT)) if lone else None,
        unsigned=_unsigned(gwas, has_alleles),
        steps=(
            *gwas.steps,
            Step(f"No LD score in {scores.source}", len(frame) - scored, scored),
            Step("Several variants for one LD score", scored - len(own), len(own)),
        ),
    )


def _one_to_one(
    pairs: pl.DataFrame, gwas: pl.DataFrame, scores: pl.DataFrame, is_substitution: Mask
) -> tuple[Indices, Indices, int]:
    """The GWAS's rows and their scores' rows, each used once, and how many rows had a score before that."""
    ids, by_position = gwas["variant"], not pairs["by_id"].all()
    if by_position:  # LD scores have no alleles to confirm a position, so an rsID is not overruled.
        pairs = pairs.filter(pl.col("by_id") | ~ids.gather(pairs["own"]).str.starts_with("rs"))
    scored = _distinct(pairs["own"], len(ids)) if by_position else len(pairs)  # The scores' ids are unique.
    if _distinct(pairs["partner"], len(scores)) < len(pairs):  # Of rivals, an id wins, then a substitution.
        merit = 2 * pairs["by_id"].cast(pl.Int8) + pl.Series(is_substitution).gather(pairs["own"]).cast(pl.Int8)
        if "a1" in scores and "a2" in scores:  # PolyFun's scores say which of a site's variants they belong to.
            own, partner = gwas["effect_allele", "other_allele"][pairs["own"]], scores["a1", "a2"][pairs["partner"]]
            merit += 4 * ((own[:, 0] == partner["a1"]) & (own[:, 1] == partner["a2"])).fill_null(False).cast(pl.Int8)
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
    some = slice(None, None, max(1, count // 2000))
    known = [it.frequency[some][used[some]] for it in (first, second) if it.frequency is not None]
    if len(known) == 2 and not (first.minor_frequency or second.minor_frequency):
        refuse_reversed(opposed_share(*known), first.source, second.source)
    return used, tuple(steps)
