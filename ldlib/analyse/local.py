"""Local heritability and genetic covariance in each LD block, corrected for shared people."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, pairwise
from math import erfc, inf, nan, sqrt
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from ldlib.align.alleles import opposed_share, refuse_reversed
from ldlib.align.to_scores import AlignedTrait, shared_rows
from ldlib.analyse.correlation import Correlation, Pair
from ldlib.analyse.correlations import Correlations, genetic_correlations, q_values
from ldlib.analyse.traits import place
from ldlib.errors import InputError, expect
from ldlib.estimate.directions import Directions
from ldlib.estimate.genotypes import standardise
from ldlib.estimate.panel_noise import panel_size_from_frequencies
from ldlib.executor import Executor
from ldlib.results import Floats, Indices, Result, as_table
from ldlib.tables import CHROMOSOME_ALIASES, LDScores, Panel, Region, Sumstats, chromosome_key

if TYPE_CHECKING:
    import pandas as pd

FEWEST_VARIANTS = 20  # in a block
FEWEST_PEOPLE = 100  # in a panel
CUT_SIZES = (350, 750)  # variants in a block cut from the panel; published blocks hold about 650 of HapMap3
CUT_FLANK = 50
COMMON_SHARE = 0.9  # a pair uses the variants that all traits have, if they are this share of its own
MANY = 100_000  # variants, from which it pays to start processes
Reader = Callable[[Indices], Floats]  # of a panel's genotypes
NUMBERS = ["first_h2", "first_h2_se", "second_h2", "second_h2_se", "covariance", "covariance_se", "rg", "z", "p"]


@dataclass(frozen=True, eq=False, repr=False)
class LocalCorrelations(Result):
    """Each pair of traits in each block. Heritabilities and covariances are on the scales of the genome-wide fit.

    >>> panel = ldlib.read_panel("eur378_chr22")
    >>> gwas = ldlib.example_traits(panel, scores := ldlib.compute_ld_scores(panel))
    >>> ldlib.local_correlations(gwas, panel, scores, blocks=[ldlib.Region("22", 30_000_000, 32_000_000)]).people
    378
    """

    shown_by = "local:LOCAL"

    rows: Sequence[Mapping[str, Any]]
    fits: Mapping[Pair, Correlation]  # the genome-wide fits of the pairs that were tested
    refused: Mapping[Pair, str]  # why the others were not
    panel: str
    people: int
    effective_panel_size: float  # the least that the traits' allele frequencies show; NaN if they have none
    blocks_given: bool

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each pair and block. `z` and `p` test the covariance, and `q` allows for the pair's blocks."""
        table = as_table(self.rows)
        table.insert(list(table).index("p") + 1, "q", table.groupby(["first", "second"])["p"].transform(q_values))
        return table

    def __repr__(self) -> str:
        return f"LocalCorrelations(pairs={len(self.fits)}, blocks={len(self.rows) // len(self.fits)})"


def local_correlations(
    traits: Mapping[str, Sumstats | AlignedTrait],
    panel: Panel,
    scores: LDScores,
    *,
    blocks: Sequence[Region] | None = None,
    fits: Correlations | None = None,
    most_pairs: int | None = None,
    executor: Executor | None = None,
) -> LocalCorrelations:
    """Test, in each block, that two traits' effects are unrelated there. Both traits may be heritable in it.

    blocks: in the panel's build, as from `read_blocks`; by default the panel is cut where its LD is weakest.
    fits: `genetic_correlations` on these scores, for the intercepts. Its pairs among `traits` are tested.
    most_pairs: test only this many, those with the smallest genome-wide p-values.

    >>> panel = ldlib.read_panel("eur378_chr22")
    >>> gwas = ldlib.example_traits(panel, scores := ldlib.compute_ld_scores(panel))
    >>> ldlib.local_correlations(gwas, panel, scores, blocks=[ldlib.Region("22", 30_000_000, 32_000_000)])
    LocalCorrelations(pairs=3, blocks=1)
    """
    expect("panel", panel, Panel, "Read it first, as in ldlib.read_panel('eur378_chr22').")
    expect("blocks", blocks, list | tuple | None, "Give a list of regions, as ldlib.read_blocks returns.")
    if panel.people < FEWEST_PEOPLE:
        raise InputError(f"{panel.source} has {panel.people} people. Local tests need a panel of {FEWEST_PEOPLE}.")
    executor = executor or Executor()
    fits = fits or genetic_correlations(traits, scores, executor=executor)
    panel = _scored(panel, scores)
    wanted = {pair: fit for pair, fit in fits.pairs.items() if traits.keys() >= set(pair)}
    if most_pairs is not None and len(wanted) > most_pairs:
        best = sorted(wanted.values(), key=lambda fit: fit.rank)[:most_pairs]
        wanted = {pair: fit for pair, fit in wanted.items() if fit in best}
    z, sizes, faults = {}, {}, {}
    sites = _placed(panel, scores)
    for name in dict.fromkeys(name for pair in wanted for name in pair):
        try:
            z[name], sizes[name] = _align(place(traits[name], scores), panel, sites)
        except InputError as error:
            faults[name] = str(error)
    why = {(a, b): faults.get(a) or faults.get(b) or _unusable(fit) for (a, b), fit in wanted.items()}
    tested = {pair: fit for pair, fit in wanted.items() if not why[pair]}
    if not tested:
        raise InputError(next(iter(why.values()), "Local correlation needs two traits that were fitted as a pair."))

    lines = {pair: _lines(fit) for pair, fit in tested.items()}
    names = list(dict.fromkeys(name for pair in tested for name in pair))
    size = float(np.fmin.reduce([sizes[name] for name in names]))
    columns = {name: pl.Series(z[name].T) for name in names}
    chromosomes = panel.frame.select("chrom", "pos", "row", traits=pl.DataFrame(columns).to_struct()).partition_by(
        "chrom"
    )
    shared = panel.read_rows, blocks, size, lines
    found = executor.map(_test_chromosome, chromosomes, shared=shared, label="Blocks", processes=len(panel) > MANY)
    if not (by_block := list(chain(*found))):
        raise InputError(f"No block holds a variant of {panel.source}. Give blocks for its chromosomes, or none.")
    rows = [row for by_pair in zip(*by_block, strict=True) for row in by_pair]
    refused = {pair: reason for pair, reason in why.items() if reason}
    return LocalCorrelations(rows, tested, refused, panel.source, panel.people, size, blocks is not None)


def _scored(panel: Panel, scores: LDScores) -> Panel:
    """The panel at the variants that the intercepts describe, in order along each chromosome."""
    site = pl.struct(chromosome_key(pl.col("chrom")), "pos")
    scored = scores.id_index.locate(panel.frame["variant"]) >= 0
    if not scored.all():
        scored |= panel.frame.select(site.is_in(scores.frame.select(site).to_series().implode())).to_series().to_numpy()
    panel = panel.keep(scored, otherwise="no LD score")
    if len(panel) < FEWEST_VARIANTS:
        raise InputError(
            f"{panel.source} has {len(panel)} of the variants of {scores.source}. Give it rsIDs or their build."
        )
    number = chromosome_key(pl.col("chrom")).cast(pl.Int64, strict=False)
    return replace(panel, frame=panel.frame.sort(number, "chrom", "pos", "row", nulls_last=True))


def _placed(panel: Panel, scores: LDScores) -> AlignedTrait:
    """The panel along the LD scores, as a GWAS whose z counts its variants from 1. Placing gives that a sign."""
    frame = panel.frame.with_columns(z=1.0 + pl.int_range(len(panel)), n=1.0)
    return place(Sumstats(frame=frame, source=panel.source, increasing=True), scores)


def _align(trait: AlignedTrait, panel: Panel, sites: AlignedTrait) -> tuple[Floats, float]:
    """z above N at each of the panel's variants (NaN where absent), and the panel's effective size for this GWAS."""
    shared, _ = shared_rows(trait, sites)
    index, sign = np.abs(sites.z[shared]).astype(int) - 1, np.sign(sites.z[shared])
    z = np.full((2, len(panel)), nan)
    z[:, index] = trait.z[shared] * sign, trait.n[shared]
    if trait.frequency is None or trait.minor_frequency or not len(index):
        return z, nan
    some = np.argsort(index, kind="stable")[:: 1 + len(index) // 2_000]
    own, frequency = 0.5 + (trait.frequency[shared] - 0.5) * sign, standardise(panel.genotypes(index[some]))[1]
    refuse_reversed(opposed_share(own[some], frequency), trait.source, panel.source)
    return z, panel_size_from_frequencies(own[some], frequency, n=inf, panel_size=panel.people)


def _unusable(fit: Correlation) -> str:
    if fit.identical:
        return "The two files hold the same GWAS."
    return fit.reason if np.isnan(fit.intercept) else ""


class _Lines(NamedTuple):
    """What the genome-wide fit of a pair gives its blocks. The arrays are for first, second and across."""

    intercepts: Floats
    errors: Floats
    drifts: Floats
    n: Floats
    follows_n: bool


def _lines(fit: Correlation) -> _Lines:
    parts, n1, n2 = (fit.first, fit.second, fit), fit.first.mean_n, fit.second.mean_n
    intercepts, errors, drifts = np.array([(it.intercept, it.intercept_se, it.line.drift) for it in parts]).T
    n = np.array([n1, n2, sqrt(n1 * n2)])
    return _Lines(intercepts, np.nan_to_num(errors), drifts, n, fit.settings.method != "ldsc")


def _cut(chromosome: pl.DataFrame, read: Reader) -> list[Region]:
    """Blocks that each end where the variants just before and just after have the least LD."""
    rows, position = chromosome["row"].to_numpy(), chromosome["pos"].to_numpy()
    (shortest, longest), starts, flank = CUT_SIZES, [0], np.arange(CUT_FLANK)
    while len(rows) - starts[-1] > longest:
        first, last = starts[-1] + shortest, min(starts[-1] + longest, len(rows) - shortest)
        X, _ = standardise(read(rows[first - CUT_FLANK : last + CUT_FLANK]), dtype=np.float32)
        # Row i of `ahead` adds up r2 with the variants after i. A cut has 50 rows before it, each with 50 partners.
        R = np.pad(X.T @ X, ((0, 0), (0, CUT_FLANK)))
        ahead = np.square(sliding_window_view(R, 2 * CUT_FLANK, axis=1).diagonal().T).cumsum(axis=1)
        before, gap = np.arange(last - first)[:, None] + flank, flank[::-1]
        starts.append(first + int(np.argmin((ahead[before, gap + CUT_FLANK] - ahead[before, gap]).sum(axis=1))))
    edges = np.unique([*position[starts], position[-1] + 1]).tolist()
    return [Region(chromosome["chrom"][0], start, end - 1) for start, end in pairwise(edges)]


def _test_chromosome(
    chromosome: pl.DataFrame, shared: tuple[Reader, Sequence[Region] | None, float, Mapping[Pair, _Lines]]
) -> list[list[dict[str, Any]]]:
    """The rows of each block that holds any of these variants."""
    (read, blocks, size, lines), name, found = shared, chromosome["chrom"][0], []
    position, rows = chromosome["pos"].to_numpy(), chromosome["row"].to_numpy()
    traits = {trait.name: trait.to_numpy().T for trait in chromosome["traits"].struct.unnest()}
    for block in sorted(_cut(chromosome, read) if blocks is None else blocks, key=lambda block: block.start):
        here = slice(*np.searchsorted(position, [block.start, block.end + 1]))
        if block.chrom in (name, CHROMOSOME_ALIASES.get(name)) and len(rows[here]):
            local = {trait: values[:, here] for trait, values in traits.items()}
            found.append(_test_block(block, read(rows[here]), local, size, lines))
    return found


def _test_block(
    block: Region, genotypes: Floats, traits: Mapping[str, Floats], size: float, lines: Mapping[Pair, _Lines]
) -> list[dict[str, Any]]:
    varies = np.fmax.reduce(genotypes) > np.fmin.reduce(genotypes)
    known = {name: varies & ~np.isnan(z) for name, (z, _) in traits.items()}
    common = np.logical_and.reduce(list(known.values()))
    of_all = cache(lambda: Directions.of(genotypes[:, common], effective_size=size))
    rows = []
    for (a, b), line in lines.items():
        own = known[a] & known[b]
        used = common if common.sum() >= max(COMMON_SHARE * own.sum(), FEWEST_VARIANTS) else own
        row = {"first": a, "second": b, "chrom": block.chrom, "start": block.start, "end": block.end}
        row |= {"variants": int(used.sum()), **dict.fromkeys(NUMBERS, nan)}
        if used.sum() < FEWEST_VARIANTS:
            rows.append(row | {"reason": f"Fewer than {FEWEST_VARIANTS} variants in both traits and the panel."})
            continue
        directions = of_all() if used is common else Directions.of(genotypes[:, used], effective_size=size)
        (z1, n1), (z2, n2) = traits[a][:, used], traits[b][:, used]
        n = np.nanmean([n1, n2, np.sqrt(n1 * n2)], axis=1) if line.follows_n else line.n
        slopes = directions.slopes(np.array([z1, z2]), line.intercepts + line.drifts * (n / line.n - 1), line.errors)
        scales = directions.reach.sum() / n
        for name, slope, scale in zip(("first_h2", "second_h2", "covariance"), slopes, scales, strict=True):
            row |= {name: float(slope.value * scale), f"{name}_se": float(slope.se * scale)}
        one, two, across = slopes
        row |= {"z": float(across.z), "p": erfc(abs(across.z) / sqrt(2))}
        if min(one.value / one.se, two.value / two.se) > 2:
            rows.append(row | {"rg": float(across.value / np.sqrt(one.value * two.value)), "reason": ""})
        else:
            rows.append(row | {"reason": "No rg: a local heritability is within two standard errors of zero."})
    return rows
