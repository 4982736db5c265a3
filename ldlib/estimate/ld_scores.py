"""LD scores from a panel, with exact windows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

import numpy as np
import polars as pl

from ldlib.errors import InputError
from ldlib.estimate.genotypes import standardise
from ldlib.executor import Executor
from ldlib.results import Floats, Indices
from ldlib.tables import LDScores, Panel, chromosome_name

NOT_AUTOSOMES = ["0", "X", "Y", "XY", "PAR1", "PAR2", "Z", "W", "M", "MT"]
COMMON = 0.05  # heritability refers to variants with MAF above this
TILE = 256  # variants in one side of a matrix product
TASK = 200 * TILE  # variants in one task: a whole number of tiles
HELD_GENOTYPES = 2**26  # in each task's memory at once
MOST_PEOPLE_FOR_KINSHIP = 4096


def compute_ld_scores(
    panel: Panel,
    *,
    window_cm: float | None = None,
    window_kb: float | None = None,
    window_variants: int | None = None,
    min_maf: float = 0.0,
    keep: Iterable[str] | None = None,
    chromosomes: Iterable[str | int] | None = None,
    executor: Executor | None = None,
) -> LDScores:
    """l_j = the sum of r^2 - (1 - r^2)/(B - 2) over the variants within a window of j, for a panel of B people.

    The window reaches that far to each side, ends included, and is 1 cM unless given. A missing call takes its
    variant's mean. Only variants with MAF above `min_maf` count. `keep` chooses the ids that are reported, and
    changes neither their scores nor M. `chromosomes` defaults to the autosomes.
    Source: Bulik-Sullivan et al. (2015), Nature Genetics 47:291.
    """
    windows = {"cM": window_cm, "kb": window_kb, "variants": window_variants}
    given = [(unit, size) for unit, size in windows.items() if size is not None] or [("cM", 1.0)]
    if len(given) > 1 or not 0 < given[0][1] < np.inf:
        raise InputError("Give one of window_cm, window_kb and window_variants, as a number above 0.")
    if not 0 <= min_maf < 0.5:
        raise InputError(f"min_maf is {min_maf}, but a minor allele frequency is at least 0 and under 0.5.")
    if panel.people < 3:
        raise InputError(f"{panel.source} has {panel.people} people. LD scores need at least 3, and hundreds are best.")
    (unit, size), executor = given[0], executor or Executor()

    panel = _usable(panel, min_maf, chromosomes, replace(executor, resume=None))
    ids = pl.col("variant")
    listed = pl.lit(True) if keep is None else ids.is_in(pl.Series(list(keep), dtype=pl.String).implode())
    if not panel.frame.select(listed.any()).item():
        example = ", ".join(panel.frame["variant"].head(3))
        raise InputError(f"None of the variants to write is in {panel.source}, whose ids look like {example}.")

    stretches, order = [], []
    for chromosome in panel.frame.with_row_index("place").partition_by("chrom", maintain_order=True):
        along = _coordinates(chromosome, unit, size, panel.source)
        by_distance = np.argsort(along, kind="stable")
        along = along[by_distance]
        stretches += _stretches(chromosome["row"].to_numpy()[by_distance], along, size)
        order.append(chromosome["place"].to_numpy()[by_distance])
    sums = executor.map(_score, stretches, shared=(panel.read_rows, panel.people), label="LD scores")

    scores, places, first = np.zeros(len(panel)), np.concatenate(order), 0
    for stretch, part in zip(stretches, sums, strict=True):
        scores[places[first - stretch.start :][: len(part)]] += part
        first += stretch.stop - stretch.start
    result = LDScores(
        frame=panel.frame.select("variant", "chrom", "pos", pl.Series("ld_score", scores), "maf", "cm"),
        source=f"LD scores of {panel.source}",
        files=panel.files,
        notes=(*panel.notes, f"LD scores are from {panel.people:,} people, within {size:,g} {unit} to each side."),
        steps=panel.steps,
        m=float((panel.frame["maf"] > COMMON).sum()),
        m_all=float(len(panel)),
    )
    if keep is not None:
        result = result.keep(listed, otherwise="not among the variants to write")
    return result.keep(ids.is_first_distinct(), otherwise="repeats an earlier id")


def _usable(panel: Panel, min_maf: float, chromosomes: Iterable[str | int] | None, executor: Executor) -> Panel:
    """The variants that count, in genome order, with their MAF."""
    if chromosomes is None:
        # Autosomes are numbered from the longest, so a long 23 after a short 22 is PLINK's code for the human X.
        ends = dict(panel.frame.group_by("chrom").agg(pl.max("pos")).rows())
        coded = ["23", "24", "25", "26"] if ends.get("22", 0) < 55e6 and ends.get("23", 0) > 140e6 else []
        panel = panel.keep(~pl.col("chrom").is_in(NOT_AUTOSOMES + coded), otherwise="not on an autosome")
    else:
        names = [chromosome_name(name) for name in chromosomes]
        if absent := sorted(set(names) - set(panel.frame["chrom"].unique())):
            raise InputError(f"{panel.source} has no chromosome {absent[0]}. Correct the list of chromosomes.")
        panel = panel.keep(pl.col("chrom").is_in(names), otherwise="on another chromosome")
    panel = panel.keep(pl.col("pos") > 0, otherwise="has no position")
    if len(panel):
        frame = panel.frame.sort(pl.col("chrom").cast(pl.Int64, strict=False), "chrom", "pos", "row", nulls_last=True)
        batches = np.split(frame["row"].to_numpy(), range(TASK, len(frame), TASK))
        maf = executor.map(_maf, batches, shared=(panel.read_rows, panel.people), label="Allele frequencies")
        panel = replace(panel, frame=frame.with_columns(maf=np.concatenate(maf)))
        panel = panel.keep(pl.col("maf") > 0, otherwise="does not vary in the panel")
        if min_maf:
            panel = panel.keep(pl.col("maf") > min_maf, otherwise=f"MAF at most {min_maf:g}")
    if not len(panel):
        lost = "; ".join(f"{step.reason}: {step.removed:,}" for step in panel.steps if step.removed)
        raise InputError(f"No variant of {panel.source} is left ({lost}). Check chromosomes and min_maf.")
    return panel


Genotypes = tuple[Callable[[Indices], Floats], int]  # how to read a panel's rows, and its number of people


def _maf(rows: Indices, genotypes: Genotypes) -> Floats:
    """Minor allele frequency among the calls, or 0 where all the calls are the same."""
    read_rows, people = genotypes
    step, parts = max(16, 2**19 // people), []
    for start in range(0, len(rows), step):
        counts = read_rows(rows[start : start + step])
        total, squares, calls = np.einsum("ij->j", counts), np.einsum("ij,ij->j", counts, counts), people
        if np.isnan(total).any():
            missing = np.isnan(counts)
            counts, calls = np.where(missing, 0, counts), people - missing.sum(axis=0)
            total, squares = np.einsum("ij->j", counts), np.einsum("ij,ij->j", counts, counts)
        total = total.astype(np.float64)
        varies = squares.astype(np.float64) * calls > total**2
        parts.append(np.where(varies, np.minimum(total, 2 * calls - total) / np.maximum(2 * calls, 1), 0))
    return np.concatenate(parts)


def _coordinates(chromosome: pl.DataFrame, unit: str, size: float, source: str) -> Floats:
    """Each variant's place in the window's unit. A genetic map that would give wrong windows is refused."""
    kb: Floats = chromosome["pos"].to_numpy() / 1000
    if unit != "cM":
        return kb if unit == "kb" else np.arange(len(kb), dtype=np.float64)
    cm: Floats = chromosome["cm"].fill_null(0).to_numpy()
    falls = np.maximum.accumulate(cm) - cm > size
    if np.ptp(cm) == 0 and len(cm) > 1:
        fault = f"are all {cm[0]:g}"
    elif np.ptp(kb) > 20_000 and np.ptp(cm) < min(5.0, float(np.ptp(kb)) * 3e-5):
        fault = f"span only {np.ptp(cm):.3g} over {np.ptp(kb) / 1000:.0f} Mb, so they seem to be in morgans"
    elif falls.any():
        fault = f"go backwards at {chromosome['variant'][int(falls.argmax())]}"
    else:
        return cm
    raise InputError(
        f"The cM positions of chromosome {chromosome['chrom'][0]} in {source} {fault}. "
        "Use window_kb (1000 is usual for humans) or window_variants, or add a genetic map to the panel."
    )


@dataclass(frozen=True)
class _Stretch:
    """The variants `start:stop` of `rows`, which also holds all their neighbours. j's window is `left[j]:right[j]`."""

    rows: Indices
    left: Indices
    right: Indices
    start: int
    stop: int


def _stretches(rows: Indices, along: Floats, size: float) -> list[_Stretch]:
    right = np.searchsorted(along, along + size + 1e-9, side="right")  # the margin keeps 1.1 within 1 of 0.1
    left = np.searchsorted(right, np.arange(len(rows)), side="right")
    left, right, stretches = left.astype(np.int32), right.astype(np.int32), []
    for start in range(0, len(rows), TASK):
        stop = min(start + TASK, len(rows))
        low, high = int(left[start]), int(right[stop - 1])
        stretches.append(_Stretch(rows[low:high], left[low:high] - low, right[low:high] - low, start - low, stop - low))
    return stretches


def _score(stretch: _Stretch, genotypes: Genotypes) -> Floats:
    """What a stretch adds to the LD score of each of its rows."""
    read_rows, people = genotypes
    own = slice(stretch.start, stretch.stop)
    partners = (stretch.right - stretch.left)[own]

    @lru_cache(min(2 * int(partners.max()) // TILE + 8, HELD_GENOTYPES // (TILE * people)))
    def tile(first: int) -> Floats:
        return standardise(read_rows(stretch.rows[first : first + TILE]), dtype=np.float32)[0].T

    def tiles(start: int, stop: int) -> Iterable[tuple[slice, Floats]]:
        """The standardised genotypes (variants x people) of a range, in pieces."""
        for first in range(start - (start - stretch.start) % TILE, stop, TILE):
            low, high, origin = max(first, start), min(first + TILE, stop), max(first, 0)
            if low < high:
                yield slice(low, high), tile(origin)[low - origin : high - origin]

    few_people = people <= MOST_PEOPLE_FOR_KINSHIP and 4 * people + 2 * TILE < partners.mean()
    sums = _sum_by_kinship(stretch, tiles) if few_people else _sum_by_pairs(stretch, tiles)
    scores = sums * (people - 1) / (people - 2)
    scores[own] -= partners / (people - 2)
    return scores


Tiles = Callable[[int, int], Iterable[tuple[slice, Floats]]]


def _squares(stretch: _Stretch, these: slice, X: Floats, those: slice, Y: Floats) -> Floats:
    """r^2 between two tiles, and 0 for the pairs outside the window."""
    squares = X @ Y.T
    np.square(squares, out=squares)
    columns = np.arange(those.start, those.stop, dtype=np.int32)
    if those.start < stretch.left[these.stop - 1]:
        squares *= columns >= stretch.left[these, None]
    if those.stop > stretch.right[these.start]:
        squares *= columns < stretch.right[these, None]
    return squares


def _sum_by_pairs(stretch: _Stretch, tiles: Tiles) -> Floats:
    """Sums of r^2. Each pair is computed once, in the stretch of its first variant, and counts for both."""
    sums = np.zeros(len(stretch.rows))
    group = 4 * TILE  # a neighbour is read once for all of a group
    for start in range(stretch.start, stretch.stop, group):
        held = list(tiles(start, min(start + group, stretch.stop)))
        for those, Y in tiles(start, int(stretch.right[held[-1][0].stop - 1])):
            for these, X in held:
                if these.start <= those.start < stretch.right[these.stop - 1]:
                    squares = _squares(stretch, these, X, those, Y)
                    sums[these] += squares @ np.ones(len(Y), np.float32)
                    if those.start > these.start:
                        sums[those] += np.ones(len(X), np.float32) @ squares
    return sums


def _sum_by_kinship(stretch: _Stretch, tiles: Tiles) -> Floats:
    """Sums of r^2, at a cost that does not grow with the window.

    Over the variants k that a whole tile has in its window, the sum of (x_j'x_k)^2 is x_j'K x_j, where K is the sum
    of x_k x_k'. This people x people matrix slides along with the window. Only the window's edges are taken in pairs.
    """
    people = next(iter(tiles(0, 1)))[1].shape[1]
    sums, K = np.zeros(len(stretch.rows)), np.zeros((people, people), np.float32)
    low = high = 0
    for these, X in tiles(stretch.start, stretch.stop):
        left, right = stretch.left[these].tolist(), stretch.right[these].tolist()
        new_low, new_high = left[-1], max(left[-1], right[0])
        for change, span in (np.subtract, (low, min(high, new_low))), (np.add, (max(high, new_low), new_high)):
            pieces = (Y for _, Y in tiles(*span))
            while some := list(islice(pieces, 4)):
                Y = np.concatenate(some)
                change(K, Y.T @ Y, out=K)
        low, high = new_low, new_high
        sums[these] = np.einsum("ij,ij->i", X @ K, X)
        for edge in (left[0], low), (high, right[-1]):
            for those, Y in tiles(*edge):
                sums[these] += _squares(stretch, these, X, those, Y) @ np.ones(len(Y), np.float32)
    return sums
