"""The checked tables that pass between layers.

Inside ldlib a table is a polars `frame`. Users get it as a pandas `table`, made on first use.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
import polars as pl

from ldlib.categories import Categories
from ldlib.errors import InputError
from ldlib.ids import IdIndex
from ldlib.results import Displayed, Floats, Indices, Mask, Result

if TYPE_CHECKING:
    import pandas as pd

SizeKind = Literal["N", "total N", "effective N"]  # "total N" counts cases and controls together
Chromosomes = str | int | Iterable[str | int]
MISSING = ["", ".", "-", "NA", "#NA", "N/A", "#N/A", "<NA>", "NAN", "NULL", "NONE", "#DIV/0!", "#NUM!", "#VALUE!"]
_NUMBERED = {"X": "23", "Y": "24"}
CHROMOSOME_ALIASES = _NUMBERED | {number: name for name, number in _NUMBERED.items()}
# Bounds on the chromosomes of NCBI36, GRCh37, GRCh38 and T2T. 23 to 26 are PLINK's X, Y, XY and MT, or X, Y and MT.
_HUMAN_MB = [250, 244, 202, 194, 183, 173, 161, 147, 151, 136, 136, 134, 116, 108, 103, 97, 85, 81, 64, 67, 49, 52]
_HUMAN_MB += [157, 157, 157, 1]
SUMSTATS_SCHEMA = pl.Schema(
    {
        "variant": pl.String,
        "chrom": pl.String,
        "pos": pl.Int64,
        "effect_allele": pl.String,
        "other_allele": pl.String,
        "z": pl.Float64,
        "n": pl.Float64,
        "n_effective": pl.Float64,
        "frequency": pl.Float64,
        "info": pl.Float64,
    }
)


def chromosome_name(text: object) -> str:
    """A chromosome's name as every table holds it: `chr01` and `1.0` are `1`, and `x` is `X`."""
    name = re.sub(r"^CHR|^NC_0000(?=[0-2]\d\b)(\d\d).*", r"\1", str(text).upper())  # RefSeq's human names too
    return re.sub(r"^0*(\d+)([.,]0*)?$", r"\1", name)


def chromosome_names(chosen: Chromosomes) -> list[str]:
    """The clean names in a list, in one number, or in a text such as "21" or "21, 22"."""
    if isinstance(chosen, str) or not isinstance(chosen, Iterable):
        chosen = str(chosen).replace(",", " ").split()
    return [chromosome_name(name) for name in chosen]


def clean_chromosome(names: pl.Series) -> pl.Series:
    """`chromosome_name` for a column, with null for an unknown chromosome."""
    names = names.cast(pl.String)
    held = names.filter(names.ne_missing(names.shift())).drop_nulls().unique()  # quick where rows are in order
    clean = {name: None if name.upper() in MISSING else chromosome_name(name) for name in held}
    changes = {name: new for name, new in clean.items() if new != name}
    return names.replace(changes) if changes else names


def chromosome_key(name: pl.Expr) -> pl.Expr:
    """What clean chromosome names are compared by, since files write X as `X` or `23`."""
    name = name.cast(pl.String)
    has_both = (name == "X").any() & (name == "23").any()  # as cattle do
    return pl.when(has_both).then(name).otherwise(name.replace(_NUMBERED))


def chromosome_order(name: str) -> tuple[bool, int, str]:
    """The key that sorts clean chromosome names: by number, and then the others alphabetically."""
    return (False, int(name), "") if name.isdecimal() else (True, 0, name)


def is_human(frame: pl.DataFrame) -> bool:
    """Whether a table's chromosomes and positions could be human. Part of another genome may pass as well."""
    ends = frame.group_by("chrom").agg(pl.max("pos")).drop_nulls("chrom")
    numbered = [(int(chrom), end or 0) for chrom, end in ends.rows() if chrom.isdecimal() and int(chrom) > 0]
    return all(number <= len(_HUMAN_MB) and end <= _HUMAN_MB[number - 1] * 1e6 for number, end in numbered)


def minor_frequency(frame: pl.DataFrame) -> pl.Expr:
    return pl.col("maf") if "maf" in frame else pl.min_horizontal("frequency", 1 - pl.col("frequency"))


def single_byte(text: pl.Series) -> pl.Series:
    """The code of each text that is one byte long, and null for the others."""
    return text.cast(pl.Binary).bin.reinterpret(dtype=pl.UInt8)


def amended(values: pl.Series, where: pl.Series, rows: pl.DataFrame, value: pl.Expr) -> pl.Series:
    """`values`, with `value` at some rows. Unlike `when`, this works it out at those rows alone."""
    if not where.any():
        return values
    new = rows.filter(where).with_columns(amended=value)["amended"].alias(values.name)
    return new if len(new) == len(values) else values.clone().scatter(where.arg_true(), new)


@dataclass(frozen=True)
class Step:
    """One reason for which rows were removed."""

    reason: str
    removed: int
    remaining: int


@dataclass(frozen=True)
class Region:
    """A stretch of one chromosome, both ends included.

    >>> str(ldlib.Region.parse("chr22:32,000,000-34,000,000"))
    '22:32000000-34000000'
    """

    chrom: str
    start: int
    end: int

    @classmethod
    def parse(cls, text: str | Region) -> Region:
        """Read `22:32000000-34000000`; `chr22:32,000,000-34,000,000` means the same."""
        if isinstance(text, Region):
            return text
        found = re.fullmatch(r"(.+):(\d+)[-–](\d+)", re.sub(r"[,\s]", "", str(text)))
        if not found or int(found[2]) > int(found[3]):
            raise InputError(f"'{text}' is not a region. Write chromosome:start-end, as in 22:32000000-34000000.")
        return cls(chromosome_name(found[1]), int(found[2]), int(found[3]))

    def holds(self) -> pl.Expr:
        """True for the rows of a frame that lie in the region."""
        same_chromosome = pl.col("chrom") == self.chrom
        if alias := CHROMOSOME_ALIASES.get(self.chrom):  # Cattle have both a chromosome 23 and an X.
            same_chromosome |= (pl.col("chrom") == alias) & ~same_chromosome.any()
        return (same_chromosome & pl.col("pos").is_between(self.start, self.end)).fill_null(False)

    def __str__(self) -> str:
        return f"{self.chrom}:{self.start}-{self.end}"


MHC = Region("6", 25_000_000, 34_000_000)  # wide enough for GRCh37 and GRCh38; the `eur` scores lack the same stretch


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Variants(Displayed):
    """A table with a row for each variant, and where it came from."""

    frame: pl.DataFrame
    source: str  # what messages call it: a file's name or a data set's
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()  # assumptions and repairs that a report should state
    steps: tuple[Step, ...] = ()
    build: str | None = None  # "GRCh37" or "GRCh38", where known

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.frame.to_pandas()

    @cached_property
    def id_index(self) -> IdIndex:
        return IdIndex(self.frame["variant"])

    def __len__(self) -> int:
        return self.frame.height

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} variants from {self.source}>"

    def keep(self, condition: pl.Expr | pl.Series | pd.Series[bool] | Mask, *, otherwise: str = "Not kept") -> Self:
        """The rows that meet a condition, such as `gwas.table.z > 0`. The others are counted as `otherwise`."""
        if not isinstance(condition, pl.Expr | pl.Series):
            mask = np.asarray(condition.sort_index() if hasattr(condition, "sort_index") else condition)
            if mask.dtype != bool or mask.shape != (len(self),):
                raise InputError(f"`keep` needs True or False for each of the {len(self):,} rows of {self.source}.")
            condition = pl.Series(mask)
        frame = self.frame.filter(condition)
        step = Step(otherwise, len(self) - frame.height, frame.height)
        return replace(self, frame=frame, steps=(*self.steps, step))


@dataclass(frozen=True, eq=False)
class Size:
    """The N to analyse a GWAS with. An effective N is that of a study with as many cases as controls."""

    values: pl.Series  # one for each row, and null where unknown
    kind: SizeKind
    case_fraction: float | None  # what goes with `values` if the trait is binary: always a half for an effective N
    binary: bool  # known to be a binary trait. An effective N alone does not show that
    from_data: bool = False  # the standard errors gave `values`, or bore out pooled counts of cases and controls

    @property
    def effective(self) -> pl.Series:
        if self.case_fraction is None:
            return self.values
        return self.values * (4 * self.case_fraction * (1 - self.case_fraction))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Sumstats(Variants):
    """One GWAS, with the columns of SUMSTATS_SCHEMA. `z` and `frequency` belong to `effect_allele`.

    `variant` and `z` are never missing, and alleles are upper case. `beta` and `se` are there if the file has them.

    >>> gwas = ldlib.read_sumstats("height")
    >>> gwas.keep(gwas.table.z > 10).size.kind
    'N'
    """

    name: str = ""  # the trait's
    about: str = ""  # what it is and who made it, where known
    reading: Mapping[str, str] = field(default_factory=dict)  # "Format", "Effect allele", "z", "N": how each was found
    aligned: bool = False  # declared to count the same alleles as the other aligned traits
    increasing: bool = False  # declared to be coded for the trait-increasing allele
    case_fraction: float | None = None  # the share of cases in `n`
    kind_from_se: SizeKind | None = None  # set if there is a column `n_from_se`
    binary: bool = False  # declared to be a binary trait, or given with odds ratios
    allele_assumed: bool = False  # the header does not say which is the effect allele, and nothing could test the guess

    def __post_init__(self) -> None:
        lacking = {name: None for name in SUMSTATS_SCHEMA if name not in self.frame}
        frame = self.frame.with_columns(**lacking).cast(SUMSTATS_SCHEMA)
        object.__setattr__(self, "frame", frame.select(*SUMSTATS_SCHEMA, pl.exclude(*SUMSTATS_SCHEMA)))
        object.__setattr__(self, "name", self.name or self.source)

    @cached_property
    def table(self) -> pd.DataFrame:
        table = self.frame.to_pandas()
        return table if self.case_fraction is None else table.assign(case_fraction=self.case_fraction)

    @property
    def size(self) -> Size:
        """The N to analyse with: as stated, unless the standard errors show otherwise."""
        if self.kind_from_se is None:
            return self.stated_size
        fraction = 0.5 if self.kind_from_se == "effective N" else self.case_fraction
        binary = self.binary or self.case_fraction is not None
        return Size(self.frame["n_from_se"], self.kind_from_se, fraction, binary, from_data=True)

    @property
    def stated_size(self) -> Size:
        """N as the file or the user gave it, which is what ldsc would use. An effective N comes first."""
        binary = self.binary or self.case_fraction is not None
        if self.frame["n_effective"].count():
            return Size(self.frame["n_effective"], "effective N", 0.5, binary)
        if self.frame["n"].count():
            return Size(self.frame["n"], "N" if self.case_fraction is None else "total N", self.case_fraction, binary)
        raise InputError(f"{self.source} has no sample size. Give `n`, `cases` and `controls`, or `n_effective`.")

    @property
    def maf(self) -> pl.Series:
        """Each row's minor-allele frequency, or null. `frequency` is null where a file gives only this."""
        return self.frame.select(maf=minor_frequency(self.frame)).to_series()


@dataclass(frozen=True)
class Recipe:
    """How LD scores were computed from a panel."""

    people: int
    window: str  # to each side, with its unit
    min_maf: float
    listed: int | None  # how many ids were asked for
    missing: float  # the share of calls


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LDScores(Variants, Result):
    """LD scores in genome order, one row for each id: variant, chrom, pos, ld_score, and maf where known.

    With `categories`, ld_score is still the plain score, and each category has a column NAME + "L2".

    >>> ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22")).chromosomes
    ['22']
    """

    shown_by = "ld_scores:LD_SCORES"

    m: float  # variants with MAF above 5% that the scores sum over; heritability refers to these. NaN if unknown
    m_all: float | None = None  # the same at any frequency
    categories: Categories | None = None
    weights: LDScores | None = None  # the regression weights that a data set comes with
    recipe: Recipe | None = None  # how they were computed; unknown for scores that were read

    @cached_property
    def chromosomes(self) -> list[str]:
        return self.frame["chrom"].unique(maintain_order=True).to_list()

    @property
    def by_chromosome(self) -> pd.DataFrame:
        score = pl.col("ld_score")
        columns = {"variants": pl.len(), "mean": score.mean(), "median": score.median(), "highest": score.max()}
        peak = pl.col("pos").get(score.round(2).arg_max())
        groups = self.frame.group_by(pl.col("chrom").cast(pl.String), maintain_order=True)
        return groups.agg(**columns, highest_at=peak).to_pandas()

    def check_for_regression(self, weights: LDScores | None = None) -> None:
        if self.m is None:  # as `replace(scores, m=scores.m_all)` can leave it
            raise InputError(f"{self.source} has no .l2.M files, so it does not count all variants. Keep its own `m`.")
        if not self.m > 0:
            raise InputError(
                f"{self.source} counts no common variants, so it can only be the weights. Heritability needs the "
                ".l2.M_5_50 files that were made with the scores: put them beside the others."
            )
        if self.categories and self.categories.overlap is not None and self.m < 0.99 * self.categories.overlap[-1, -1]:
            raise InputError(f"The categories of {self.source} leave out some variants. Read them with a baseline.")
        if self.categories and weights is not None:
            self.rows_in(weights)

    def rows_in(self, other: LDScores) -> Indices:
        """Each variant's row in scores that are to be used with these, or -1."""
        rows = other.id_index.locate(self.frame["variant"])
        if absent := [chrom for chrom in self.chromosomes if chrom not in other.chromosomes]:
            raise InputError(f"{other.source} lacks chromosome {absent[0]}, which {self.source} has. Add its files.")
        if (rows >= 0).sum() < min(len(self), len(other)) / 2:
            raise InputError(f"{self.source} and {other.source} are of different variants. Make both from one panel.")
        return rows

    def __repr__(self) -> str:
        return f"LDScores({self.source!r}, variants={len(self)}, m={self.m:.0f})"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Panel(Variants):
    """Genotypes, read on demand: variant, chrom, pos, cm, effect_allele (the one counted), other_allele, row.

    >>> ldlib.read_panel("eur378_chr22").genotypes([0, 1]).shape
    (378, 2)
    """

    people: int
    read_rows: Callable[[Indices], Floats]  # values of `row` to people x variants float32 counts, NaN where missing

    def genotypes(self, indices: Indices | slice = slice(None)) -> Floats:
        """Counts of the effect allele at the given rows of the table: people x variants, NaN where missing."""
        return self.read_rows(self.frame["row"].to_numpy()[indices])


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LDMatrix(Variants):
    """Signed correlations with their variants: variant, chrom, pos, effect_allele (the one counted), other_allele, row.

    `row` indexes `matrix`. For a large one, `matrix` is instead the function that reads a part of it.

    >>> variants = ldlib.read_panel("eur378_chr22").frame[:2]
    >>> ldlib.LDMatrix(frame=variants, source="mine", matrix=np.eye(2)).read_rows([1])
    array([[1.]])
    """

    matrix: Floats | Callable[[Indices], Floats]
    windows: tuple[Region, ...] = ()  # if there are any, r is known only between variants that share one

    def read_rows(self, rows: Indices) -> Floats:
        """The correlations among some values of `row`."""
        return self.matrix(rows) if callable(self.matrix) else self.matrix[np.ix_(rows, rows)]

    def span(self, region: Region) -> Region:
        """The part of a region that lies in the window which is most nearly centred on it."""
        windows = (window for window in self.windows if window.chrom == region.chrom)
        best = min(windows, key=lambda w: abs(w.start + w.end - region.start - region.end), default=region)
        return Region(region.chrom, max(region.start, best.start), min(region.end, best.end))
