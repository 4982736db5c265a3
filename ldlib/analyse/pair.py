"""Comparing two traits at one locus, unless the variants that they share cannot tell."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import polars as pl

from ldlib.align.regions import GENOME_WIDE
from ldlib.analyse.locus import LocusFit
from ldlib.analyse.prepare import IDENTITY, Omissions, Origin, left_out_rows
from ldlib.estimate.colocalisation import HYPOTHESES, Colocalisation, approximate_log_bayes_factors, colocalise_signals
from ldlib.estimate.ld import LD
from ldlib.read.genes import Genes
from ldlib.results import Floats, Indices, Result

if TYPE_CHECKING:
    import pandas as pd

FEWEST = 20  # shared variants
SIGNAL = 4.4  # a |z| below this (p = 1e-5) is no signal, and so cannot be missed
PROXY = 0.8  # the share of a signal's z^2, or of its log Bayes factor, that a shared variant must reach
Sets = tuple[int | None, int | None]  # the numbers of two credible sets
ONE_SIGNAL: Sets = (None, None)  # the comparison that supposes one signal for each trait
_NUMBERS = dict.fromkeys(HYPOTHESES, pl.Float64)
COLUMNS = (
    dict.fromkeys(["locus", "gene", "gene_name", "trait"], pl.String)
    | {"first_set": pl.Int64, "second_set": pl.Int64, "first_lead": pl.String, "second_lead": pl.String, **_NUMBERS}
    | {"shared_variant": pl.String, "shared_probability": pl.Float64, "direction": pl.String}
    | {"variants": pl.Int64, "reason": pl.String}
)


class Priors(NamedTuple):
    p1: float
    p2: float
    p12: float
    p12_sets: float


@dataclass(frozen=True, eq=False)
class Side:
    """One trait at a locus. In its frame, `partner` is the same number for both traits at a shared variant."""

    origin: Origin
    locus: LocusFit  # fine-mapped only where there is LD
    lost: pl.DataFrame  # its variants that could not be aligned, each with the reason
    factors: Floats  # each variant's log Bayes factor, supposing one signal
    gene: str = ""
    gene_name: str = ""

    @classmethod
    def of(
        cls, origin: Origin, locus: LocusFit, lost: pl.DataFrame, ld: LD | None, context: str = "", **gene: str
    ) -> Self:
        """Effects are per allele where frequencies are known, and otherwise per standard deviation of the genotype."""
        z, n, f = (locus.frame[name].to_numpy() for name in ("z", "n", "frequency"))
        variance = 2 * f * (1 - f)
        variance = np.nan_to_num(variance, nan=1 if np.isnan(f).all() else np.nanmean(variance))
        se, prior_sd = (n * variance) ** -0.5, 0.15
        if origin.balanced:  # log odds
            se, prior_sd = 2 * se, 0.2
        exact = ld if ld and ld.in_sample else None  # An outside panel predicts a missing cohort too poorly.
        factors = approximate_log_bayes_factors(z, se, prior_sd=prior_sd, n=n, ld=exact) if len(z) else z
        return cls(replace(origin, name=f"{origin.name} {context}".strip()), locus, lost, factors, **gene)

    def missing_signal(self, shared: Indices) -> str:
        """What is wrong if the locus's strongest signal has no close proxy among the shared variants."""
        frame, lost, region = self.locus.frame, self.lost, self.locus.region
        strength = np.abs(frame["z"].to_numpy()) * frame["inside"].to_numpy()
        best = strength[shared].max(initial=0)
        bar = max(SIGNAL, best / PROXY**0.5)
        if strength.max(initial=0) <= bar and np.abs(lost["z"].to_numpy()).max(initial=0) <= bar:
            return ""
        parts = [frame.filter("inside"), lost.filter(region.holds()) if region else lost]
        tops = (part["variant", "z"].row(part["z"].abs().arg_max() or 0) for part in parts if len(part))
        variant, z = max(tops, key=lambda top: abs(top[1]), default=("", 0))
        if abs(z) <= bar:
            return ""
        return (
            f"The strongest signal of {self.origin.name} ({variant}, |z| = {abs(z):.1f}) is missing from the "
            f"shared variants ({len(shared):,} in all), where its |z| reaches only {best:.1f}."
        )

    @property
    def is_rough(self) -> bool:
        """Whether N varies and the LD is from a panel, so that a credible set may hold only proxies of its cause."""
        fit = self.locus.fit
        return bool(fit and not fit.in_sample and np.quantile(fit.n, 0.1) < 0.98 * np.quantile(fit.n, 0.9))

    def signals(self) -> Iterator[tuple[int, Floats]]:
        """Each credible set's number and log Bayes factors."""
        if fit := self.locus.fit:
            yield from enumerate((fit.log_bayes_factors[found.effect] for found in fit.credible_sets), 1)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PairedLocus(Result):
    """Two traits at one locus, as `Colocalisations.pairs` holds them.

    >>> found = ldlib.colocalise("height", "height", region="22:45300000-46300000")
    >>> bool(found.pairs[0].best.posterior[4] > 0.9)
    True
    """

    shown_by = "pair:PAIR"

    sides: tuple[Side, Side]
    shared: tuple[Indices, Indices]  # the rows of each side that were compared
    reason: str = ""  # why there is no verdict
    comparisons: Mapping[Sets, Colocalisation]
    leading: Sets = ONE_SIGNAL  # the comparison that gives the verdict
    genes: Genes | None = None  # those in the locus
    build: str | None = None
    suffix: str = ""  # ends the names of its figures

    def __repr__(self) -> str:
        return f"PairedLocus({self.names}, {self.sides[0].locus.name}, H4={self.h4:.3f})"

    @property
    def names(self) -> list[str]:
        first, second = (side.origin.name for side in self.sides)
        return [first, f"{self.sides[1].gene_name or self.gene} in {second}" if self.gene else second]

    @property
    def gene(self) -> str:
        return self.sides[1].gene

    @property
    def best(self) -> Colocalisation:
        return self.comparisons[self.leading]

    @property
    def h4(self) -> float:
        return float(self.best.posterior[4]) if self.comparisons else np.nan

    @property
    def rows(self) -> list[dict[str, Any]]:
        """A row for each comparison, or one with the reason for there being none."""
        (first, second), (i, j) = (side.locus.frame for side in self.sides), self.shared
        other, signed = self.sides[1], all(side.origin.signed for side in self.sides)
        test = dict(zip(COLUMNS, (other.locus.name, other.gene, other.gene_name, other.origin.name), strict=False))
        common = {name: value or None for name, value in (test | {"reason": self.reason}).items()} | {
            "variants": len(i)
        }
        rows = []
        for sets, pair in self.comparisons.items():
            best = int(pair.shared.argmax())
            *leads, cause = first["variant"].gather(i[[*pair.leads, best]])
            direction = "same" if first["z"][int(i[best])] * second["turned_z"][int(j[best])] > 0 else "opposite"
            values = *sets, *leads, *pair.posterior, cause, pair.shared[best], direction if signed else None
            rows.append(common | dict(zip(list(COLUMNS)[4:-2], values, strict=True)) | {"leads": sets == self.leading})
        return rows or [common | {"leads": True}]

    @property
    def table(self) -> pd.DataFrame:
        """A row for the single-signal result, then one for each pair of credible sets."""
        return with_whole_sets(pl.DataFrame(self.rows, COLUMNS))

    @property
    def frame(self) -> pl.DataFrame:
        """The shared variants. `shared_probability` is that of the best comparison, given that H4 holds."""
        first, second = (side.locus.frame[rows] for side, rows in zip(self.sides, self.shared, strict=True))
        columns = {
            f"{side}_{name}": rows[name]
            for side, rows in [("first", first), ("second", second.with_columns(z="turned_z"))]
            for name in ("z", "n", "pip", "credible_set")
            if name in rows
        }
        return first.select(*IDENTITY, **columns, shared_probability=self.best.shared)

    @property
    def omissions(self) -> Iterator[Omissions]:
        """Each trait's significant variants that were not compared."""
        for side, shared in zip(self.sides, self.shared, strict=True):
            frame, extent = side.locus.frame, self.sides[0].locus.extent
            alone = frame.filter("inside", ~pl.int_range(pl.len()).is_in(shared))
            lost = left_out_rows(side.lost, alone.with_columns(reason=pl.lit("Not in the other study")))
            yield Omissions.of(frame, lost.unique("variant", keep="first"), extent, GENOME_WIDE)


def with_whole_sets(rows: pl.DataFrame) -> pd.DataFrame:
    return rows.to_pandas().astype({"first_set": "Int64", "second_set": "Int64"})


def compare(first: Side, second: Side, priors: Priors) -> PairedLocus:
    """Supposing one signal for each trait and, where both have credible sets, signal by signal."""
    keys = [side.locus.frame["partner"].to_numpy() for side in (first, second)]
    _, i, j = np.intersect1d(np.where(first.locus.frame["inside"], keys[0], np.nan), keys[1], return_indices=True)
    known: dict[str, Any] = {"sides": (first, second), "shared": (i, j)}
    reason = first.missing_signal(i) or second.missing_signal(j)
    if not len(i):
        reason = "The studies share no variant in this locus."
    if reason or len(i) < FEWEST:
        reason = reason or f"The studies share only {len(i)} of the {FEWEST} variants that a test needs."
        return PairedLocus(**known, reason=reason, comparisons={})

    def tested(a: Floats, b: Floats, p12: float, *, rough: bool = False) -> Colocalisation | None:
        """Two proxies of one absent cause can look like two causes, so H3 needs the causes themselves."""
        usable = np.isfinite(a[i] + b[j])
        if any(x[at][usable].max(initial=-np.inf) < PROXY * x.max() - 2 for x, at in ((a, i), (b, j))):
            return None
        pair = colocalise_signals(a[i], b[j], p1=priors.p1, p2=priors.p2, p12=p12)
        alike = a[i][pair.leads[1]] > a.max() / 2 and b[j][pair.leads[0]] > b.max() / 2
        absent = any(np.exp(x[at] - x.max()).sum() < np.exp(x - x.max()).sum() / 2 for x, at in ((a, i), (b, j)))
        return None if pair.posterior[3] > 0.5 and alike and (absent or rough) else pair

    whole = [np.where(side.locus.frame["inside"], side.factors, -np.inf) for side in (first, second)]
    single = tested(whole[0], whole[1], priors.p12)
    tried: dict[Sets, Colocalisation | None] = {
        (k, m): tested(a, b, priors.p12_sets, rough=first.is_rough or second.is_rough)
        for k, a in first.signals()
        for m, b in second.signals()
    }
    found = {sets: pair for sets, pair in [(ONE_SIGNAL, single), *tried.items()] if pair}
    rivals = list(tried) if tried and all(tried.values()) else list(found)
    leading = max(rivals, key=lambda key: found[key].posterior[4], default=None)
    if leading is None or (not single and not all(tried.values()) and found[leading].posterior[4] < 0.5):
        reason = "The likeliest cause of one trait is missing from the shared variants, and its proxies cannot decide."
        return PairedLocus(**known, reason=reason, comparisons={})
    return PairedLocus(**known, comparisons=found, leading=leading)
