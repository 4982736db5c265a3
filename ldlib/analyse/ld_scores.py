"""LD scores from a panel, with exact windows."""

import os
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from ldlib.errors import InputError, expect
from ldlib.estimate.windows import SLAB_NUMBERS, TASK, Genotypes, cut_stretches, score_stretch
from ldlib.executor import Executor
from ldlib.read.datasets import credit
from ldlib.read.lists import read_ids
from ldlib.results import Floats, Indices
from ldlib.tables import Chromosomes, LDScores, Panel, Recipe, chromosome_names, is_human

NOT_AUTOSOMES = ["0", "X", "Y", "XY", "PAR1", "PAR2", "Z", "W", "M", "MT"]
COMMON = 0.05  # heritability refers to variants with MAF above this


def compute_ld_scores(
    panel: Panel,
    *,
    window_cm: float | None = None,
    window_kb: float | None = None,
    window_variants: int | None = None,
    min_maf: float = 0.0,
    keep: str | os.PathLike[str] | Iterable[str] | None = None,
    chromosomes: Chromosomes | None = None,
    executor: Executor | None = None,
) -> LDScores:
    """l_j = the sum of r^2 - (1 - r^2)/(B - 2) over the variants within a window of j, for a panel of B people.

    The window reaches that far to each side, ends included, and is 1 cM unless given. A missing call takes its
    variant's mean. Only variants with MAF above `min_maf` count. `keep`, a list or a file of ids, chooses the
    variants that are reported, and changes neither their scores nor M. `chromosomes` defaults to the autosomes.
    Source: Bulik-Sullivan et al. (2015), Nature Genetics 47:291.

    >>> len(ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22"), window_kb=1000))
    15938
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

    panel = _usable(panel, min_maf, chromosomes, replace(executor, resume=None))
    ids = pl.col("variant")
    listed = pl.lit(True) if wanted is None else ids.is_in(pl.Series(list(wanted), dtype=pl.String).implode())
    if not panel.frame.select(listed.any()).item():
        example = ", ".join(panel.frame["variant"].head(3))
        raise InputError(f"None of the variants to write is in {panel.source}, whose ids look like {example}.")

    stretches, order = [], []
    for chromosome in panel.frame.with_row_index("place").partition_by("chrom", maintain_order=True):
        along = _coordinates(chromosome, unit, size, panel.source)
        by_distance = np.argsort(along, kind="stable")
        along = along[by_distance]
        stretches += cut_stretches(chromosome["row"].to_numpy()[by_distance], along, size, panel.people)
        order.append(chromosome["place"].to_numpy()[by_distance])
    sums = executor.map(score_stretch, stretches, shared=(panel.read_rows, panel.people), label="LD scores")

    scores, places, first = np.zeros(len(panel)), np.concatenate(order), 0
    for stretch, part in zip(stretches, sums, strict=True):
        scores[places[first - stretch.start :][: len(part)]] += part
        first += stretch.stop - stretch.start
    result = LDScores(
        frame=panel.frame.select("variant", "chrom", "pos", pl.Series("ld_score", scores), "maf", "cm"),
        source=f"LD scores of {panel.source}",
        files=panel.files,
        notes=(*panel.notes, f"The panel is of {about}.") if (about := credit(panel.source)) else panel.notes,
        recipe=Recipe(panel.people, f"{size:,g} {unit}", min_maf, None if wanted is None else len(wanted)),
        steps=panel.steps,
        m=float((panel.frame["maf"] > COMMON).sum()),
        m_all=float(len(panel)),
    )
    if keep is not None:
        result = result.keep(listed, otherwise="not among the variants to write")
    return result.keep(ids.is_first_distinct(), otherwise="repeats an earlier id")


def _usable(panel: Panel, min_maf: float, chromosomes: Chromosomes | None, executor: Executor) -> Panel:
    """The variants that count, in genome order, with their MAF."""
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
        maf = executor.map(_maf, batches, shared=(panel.read_rows, panel.people), label="Allele frequencies")
        panel = replace(panel, frame=frame.with_columns(maf=np.concatenate(maf)))
        panel = panel.keep(pl.col("maf") > 0, otherwise="does not vary in the panel")
        if min_maf:
            panel = panel.keep(pl.col("maf") > min_maf, otherwise=f"MAF at most {min_maf:g}")
    if not len(panel):
        lost = "; ".join(f"{step.reason}: {step.removed:,}" for step in panel.steps if step.removed)
        raise InputError(f"No variant of {panel.source} is left ({lost}). Check chromosomes and min_maf.")
    return panel


def _maf(rows: Indices, genotypes: Genotypes) -> Floats:
    """Minor allele frequency among the calls, or 0 where all the calls are the same."""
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
