"""LD scores from a panel, with exact windows."""

import os
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from ldlib.analyse.annotate import Annotations, annotate, categories_of, ld_maf_classes
from ldlib.categories import COMMON
from ldlib.errors import InputError, expect
from ldlib.estimate.windows import SLAB_NUMBERS, TILE, Genotypes, Stretch, score_stretch
from ldlib.executor import Executor
from ldlib.read.datasets import credit
from ldlib.read.lists import read_ids
from ldlib.results import Floats, Indices
from ldlib.tables import Chromosomes, LDScores, Panel, Recipe, chromosome_names, is_human

NOT_AUTOSOMES = ["0", "X", "Y", "XY", "PAR1", "PAR2", "Z", "W", "M", "MT"]
TASK = 200 * TILE  # variants in one task: a whole number of tiles
NEGLIGIBLE_MISSING = 0.001  # this share of missing calls lowers r^2 by 0.2%


def compute_ld_scores(
    panel: Panel,
    *,
    annotations: Annotations | None = None,
    gene_window_kb: float = 100,
    window_cm: float | None = None,
    window_kb: float | None = None,
    window_variants: int | None = None,
    min_maf: float = 0.0,
    keep: str | os.PathLike[str] | Iterable[str] | None = None,
    chromosomes: Chromosomes | None = None,
    executor: Executor | None = None,
) -> LDScores:
    """l_j = the sum of r^2 - (1 - r^2)/(B - 2) over the variants within a window of j, for a panel of B people.

    annotations: split the sum by BED files, lists of genes (with `gene_window_kb` to each side), folders of those,
        ldsc's .annot files, "genes", or "ld_maf" for classes of LD and frequency. One, a list, or a mapping by name.
    window: it reaches that far to each side, ends included, and is 1 cM unless given.
    min_maf: only variants with MAF above this count.
    keep: a list or a file of the ids to report. It changes neither their scores nor M.
    chromosomes: by default the autosomes.

    >>> ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22"), annotations="genes").categories.names
    ('base', 'genes', 'promoters', 'near_genes')
    """
    expect("panel", panel, Panel, "Use read_panel.")
    windows = {"cM": window_cm, "kb": window_kb, "variants": window_variants}
    given = [(unit, size) for unit, size in windows.items() if size is not None] or [("cM", 1.0)]
    if len(given) > 1 or not 0 < given[0][1] < np.inf:
        raise InputError("Give one of window_cm, window_kb and window_variants, as a number above 0.")
    if not 0 <= min_maf < 0.5:
        raise InputError(f"min_maf is {min_maf}, but a minor allele frequency is at least 0 and under 0.5.")
    if panel.people < 3:
        raise InputError(f"{panel.source} has {panel.people} people. LD scores need at least 3, and hundreds are best.")
    (unit, size), executor = given[0], executor or Executor()
    wanted = None if keep is None else set(read_ids(keep) if isinstance(keep, str | os.PathLike) else keep)

    panel, by_ld = annotate(panel, annotations or [], gene_window_kb)
    panel = _usable(panel, min_maf, chromosomes, replace(executor, resume=None))
    ids, frame = pl.col("variant"), panel.frame
    listed = pl.lit(True) if wanted is None else ids.is_in(pl.Series(list(wanted), dtype=pl.String).implode())
    if not frame.select(listed.any()).item():
        example = ", ".join(frame["variant"].head(3))
        raise InputError(f"None of the variants to write is in {panel.source}, whose ids look like {example}.")
    if by_ld:
        plain = _scores(panel, frame.select(pl.exclude("^.*L2$"), listed=True), unit, size, executor)
        frame = ld_maf_classes(frame, plain["ld_score"])
    sums = _scores(panel, frame.with_columns(listed=listed), unit, size, executor)

    missing, about = float(frame["missing"].to_numpy().mean()), credit(panel.source)
    result = LDScores(
        frame=frame.select("variant", "chrom", "pos", "maf", "cm"),
        source=f"LD scores of {panel.source}",
        files=panel.files,
        notes=(*panel.notes, f"The panel is of {about}.") if about else panel.notes,
        recipe=Recipe(panel.people, f"{size:,g} {unit}", min_maf, None if wanted is None else len(wanted), missing),
        steps=panel.steps,
        m=float((frame["maf"] > COMMON).sum()),
        m_all=float(len(panel)),
        categories=categories_of(frame),
    )
    if keep is not None:
        result = result.keep(listed, otherwise="not among the variants to write")
    result = replace(result, frame=result.frame.select("variant", "chrom", "pos", *sums, "maf", "cm"))
    return result.keep(ids.is_first_distinct(), otherwise="repeats an earlier id")


def _scores(panel: Panel, frame: pl.DataFrame, unit: str, size: float, executor: Executor) -> pl.DataFrame:
    """For the `listed` rows of a frame, the plain score and that of each category."""
    columns = ["ld_score", *frame.select("^.*L2$").columns]
    frame = frame.with_columns(ld_score=True, place=pl.col("listed").cum_sum().cast(pl.Int64) - 1)
    tasks = []
    for chromosome in frame.partition_by("chrom", maintain_order=True):
        along = _coordinates(chromosome, unit, size, panel.source)
        order = np.argsort(along, kind="stable")
        rows, missing = chromosome["row"].to_numpy()[order], float(chromosome["missing"].to_numpy().mean())
        marks, first = chromosome.select("listed", "place", *columns)[order], 0
        for stretch in _cut_stretches(rows, along[order], size, panel.people, missing, plain=len(columns) == 1):
            tasks.append((stretch, marks.slice(first - stretch.start, len(stretch.rows))))
            first += stretch.stop - stretch.start
    parts = executor.map(_score, tasks, shared=(panel.read_rows, panel.people), label="LD scores")
    scores = np.zeros((int(frame["listed"].sum()), len(columns)), order="F")
    for (_, marks), part in zip(tasks, parts, strict=True):
        scores[marks["place"].filter(marks["listed"])] += part
    return pl.DataFrame(scores, columns, orient="row")


def _cut_stretches(
    rows: Indices, along: Floats, size: float, people: int, missing: float, plain: bool
) -> list[Stretch]:
    """The tasks for one chromosome, whose variants are sorted by `along`. `plain` scores have no categories."""
    right = np.searchsorted(along, along + size + 1e-9, side="right")  # the margin keeps 1.1 within 1 of 0.1
    left = np.searchsorted(right, np.arange(len(rows)), side="right")
    left, right, stretches = left.astype(np.int32), right.astype(np.int32), []
    incomplete = missing > NEGLIGIBLE_MISSING
    by_kinship = plain and not incomplete and _kinship_is_cheaper(people, float((right - left).mean()))
    for start in range(0, len(rows), TASK):
        stop = min(start + TASK, len(rows))
        low, high = int(left[start]) // TILE * TILE, -(-int(right[stop - 1]) // TILE) * TILE
        windows = left[low:high] - low, right[low:high] - low
        stretches.append(Stretch(rows[low:high], *windows, start - low, stop - low, incomplete, by_kinship))
    return stretches


def _kinship_is_cheaper(people: int, partners: float) -> bool:
    return people <= 4096 and 3 * people + 2 * TILE < partners


def _score(task: tuple[Stretch, pl.DataFrame], genotypes: Genotypes) -> Floats:
    stretch, marks = task
    A = marks.drop("listed", "place").cast(pl.Float32).to_numpy(order="c")
    return score_stretch(stretch, genotypes, A).compress(marks["listed"].to_numpy(), axis=0)


def _usable(panel: Panel, min_maf: float, chromosomes: Chromosomes | None, executor: Executor) -> Panel:
    """The variants that count, in genome order, with their MAF and share of missing calls."""
    if chromosomes is None:
        # PLINK's codes for the human X, Y, XY and MT are autosomes in other species.
        coded = ["23", "24", "25", "26"] if is_human(panel.frame) and (panel.frame["pos"] > 140e6).any() else []
        panel = panel.keep(~pl.col("chrom").is_in(NOT_AUTOSOMES + coded), otherwise="not on an autosome")
    else:
        names = chromosome_names(chromosomes)
        if absent := sorted(set(names) - set(panel.frame["chrom"].unique())):
            raise InputError(f"{panel.source} has no chromosome {absent[0]}. Correct the list of chromosomes.")
        panel = panel.keep(pl.col("chrom").is_in(names), otherwise="on another chromosome")
    panel = panel.keep(pl.col("pos") > 0, otherwise="has no position")
    if len(panel):
        frame = panel.frame.sort(pl.col("chrom").cast(pl.Int64, strict=False), "chrom", "pos", "row", nulls_last=True)
        batches = np.split(frame["row"].to_numpy(), range(TASK, len(frame), TASK))
        parts = executor.map(_maf, batches, shared=(panel.read_rows, panel.people), label="Allele frequencies")
        maf, missing = np.hstack(parts)
        panel = replace(panel, frame=frame.with_columns(maf=maf, missing=missing))
        panel = panel.keep(pl.col("maf") > 0, otherwise="does not vary in the panel")
        if min_maf:
            panel = panel.keep(pl.col("maf") > min_maf, otherwise=f"MAF at most {min_maf:g}")
    if not len(panel):
        lost = "; ".join(f"{step.reason}: {step.removed:,}" for step in panel.steps if step.removed)
        raise InputError(f"No variant of {panel.source} is left ({lost}). Check chromosomes and min_maf.")
    return panel


def _maf(rows: Indices, genotypes: Genotypes) -> Floats:
    """Minor allele frequency among the calls, or 0 where they are all the same; and the share that is missing."""
    read_rows, people = genotypes
    step, parts = max(16, SLAB_NUMBERS // people), []
    for start in range(0, len(rows), step):
        counts = read_rows(rows[start : start + step])
        calls = np.full(counts.shape[1], people)
        if np.isnan(counts.sum()):
            counts, calls = np.nan_to_num(counts), people - np.isnan(counts).sum(axis=0)
        total, squares = np.einsum("ij->j", counts), np.einsum("ij,ij->j", counts, counts)
        total = total.astype(np.float64)
        varies = squares.astype(np.float64) * calls > total**2
        maf = np.where(varies, np.minimum(total, 2 * calls - total) / np.maximum(2 * calls, 1), 0)
        parts.append([maf, 1 - calls / people])
    return np.hstack(parts)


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
