"""Putting a panel's variants into categories. Each becomes a column NAME + "L2" of the panel's table."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from ldlib.categories import COMMON, Categories, overlap_of
from ldlib.errors import InputError, expect
from ldlib.read.annotations import ANNOT_ENDINGS, files_in, find_files, genes_of, read_annot, read_regions
from ldlib.tables import Panel, chromosome_key

Source = str | os.PathLike[str]
Annotations = Source | Sequence[Source] | Mapping[str, Source]
GENE_CATEGORIES = ("genes", "promoters", "near_genes")
PROMOTER = 2000  # bases to each side of a gene's start
LD_CLASSES = 4


def annotate(panel: Panel, annotations: Annotations, gene_window_kb: float) -> tuple[Panel, bool]:
    """The panel with its categories, and whether classes of LD are to follow. Regions come with a category `base`."""
    if not 0 <= gene_window_kb < np.inf:
        raise InputError(f"gene_window_kb is {gene_window_kb}, but it is a distance from 0 up.")
    if isinstance(annotations, str) or not isinstance(annotations, Sequence | Mapping):
        annotations = [annotations]
    sources = list(annotations.items()) if isinstance(annotations, Mapping) else [("", it) for it in annotations]
    regions, columns, flank = list[tuple[str, pl.DataFrame]](), list[pl.Series](), round(1000 * gene_window_kb)
    for name, source in sources:
        expect("annotations", source, str | os.PathLike, 'Give files, folders, "genes" or "ld_maf".')
        path = Path(source).expanduser()
        if source == "genes":
            genes = genes_of(panel).frame
            start = pl.when(pl.col("strand") == "-").then("end").otherwise("start")
            promoters = _widened(genes.select("chrom", start=start, end=start), PROMOTER)
            regions += zip(GENE_CATEGORIES, [genes, promoters, _widened(genes, flank)], strict=True)
        elif source == "ld_maf":
            continue
        elif annots := find_files(path, ANNOT_ENDINGS):
            columns += read_annot(annots, panel).get_columns()
            panel = replace(panel, files=(*panel.files, *annots))
        else:
            inside = files_in(path)
            for file in inside or [path]:
                spans, notes = read_regions(file, panel)
                label = name if name and not inside else Path(file.name.removesuffix(".gz")).stem
                regions.append((label, _widened(spans, flank) if "gene" in spans else spans))
                panel = replace(panel, files=(*panel.files, file), notes=(*panel.notes, *notes))
    if regions:
        marked = [_inside(panel, spans).alias(re.sub(r"[\s^$*]", "_", name) + "L2") for name, spans in regions]
        if not any(column.any() for column in marked):
            raise InputError(f"No variant of {panel.source} is in {regions[0][0]}. Check its chromosomes and build.")
        columns += marked
    by_ld = any(source == "ld_maf" for _, source in sources)
    names = [column.name for column in columns]
    if (regions or len(columns) == 1) and not by_ld and "baseL2" not in names:
        columns.insert(0, pl.repeat(True, len(panel), eager=True).alias("baseL2"))
    if twice := [name.removesuffix("L2") for name in names if names.count(name) > 1]:
        raise InputError(f"Two annotations are called {twice[0]}. Rename one.")
    return replace(panel, frame=panel.frame.with_columns(columns)), by_ld


def _widened(spans: pl.DataFrame, bases: int) -> pl.DataFrame:
    return spans.with_columns((pl.col("start") - bases).clip(1), pl.col("end") + bases)


def _inside(panel: Panel, spans: pl.DataFrame) -> pl.Series:
    """A variant is in a region if more regions have started than have ended."""
    inside, keys = np.zeros(len(panel), bool), panel.frame.select(chromosome_key(pl.col("chrom"))).to_series()
    for (chrom,), some in spans.group_by(chromosome_key(pl.col("chrom"))):
        rows = (keys == chrom).arg_true()
        pos, starts, ends = panel.frame["pos"][rows], some["start"].sort(), some["end"].sort()
        inside[rows] = np.searchsorted(starts, pos, side="right") > np.searchsorted(ends, pos)
    return pl.Series(inside)


def ld_maf_classes(frame: pl.DataFrame, ld_score: pl.Series) -> pl.DataFrame:
    """Rare variants, and two ranges of common ones that are each split evenly by LD score on each chromosome.

    Classes alone leave half the bias of effects that depend on LD, so the log of the score is a category too.
    """
    maf = pl.col("maf")
    ranges = {"maf_5_20": (maf > COMMON) & (maf <= 0.2), "maf_20_50": maf > 0.2}
    level = ((pl.col("ld_score").rank("ordinal") - 1) * LD_CLASSES // pl.len()).over("chrom", *ranges.values())
    classes = {f"{name}_ld_{k + 1}L2": ranges[name] & (level == k) for name in ranges for k in range(LD_CLASSES)}
    smooth = pl.col("ld_score").clip(1).log().round(4)
    return frame.with_columns(ld_score).with_columns(rareL2=maf <= COMMON, **classes, log_ldL2=smooth).drop("ld_score")


def categories_of(frame: pl.DataFrame) -> Categories | None:
    A = frame.select("^.*L2$")
    if not A.width:
        return None
    common = (rows.filter(pl.col("maf") > COMMON) for rows in frame.iter_slices(50_000))
    overlap = overlap_of(rows.select(A.columns).cast(pl.Float64).to_numpy() for rows in common)
    names = tuple(name.removesuffix("L2") for name in A.columns)
    return Categories(names, overlap[-1, :-1], np.array(A.sum().row(0), float), overlap, frame)
