"""Cell types: many annotations, each tested beside one baseline."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
import polars as pl

from ldlib.align.to_scores import AlignedTrait
from ldlib.analyse.annotate import GENE_CATEGORIES
from ldlib.analyse.correlations import q_values
from ldlib.analyse.design import Design
from ldlib.analyse.heritability import Heritability, described
from ldlib.analyse.ld_scores import compute_ld_scores
from ldlib.analyse.partitioned import categories_in
from ldlib.analyse.traits import place
from ldlib.errors import InputError, expect
from ldlib.estimate.categories import Equations
from ldlib.estimate.regression import Regression
from ldlib.executor import Executor
from ldlib.read.annotations import files_in, is_bed
from ldlib.read.ld_scores import ScoreFiles, read_cell_list, read_set, score_columns
from ldlib.results import Floats, Result, as_table
from ldlib.tables import LDScores, Panel, Region, Sumstats

if TYPE_CHECKING:
    import pandas as pd

Source = str | ScoreFiles  # the name of a column that is already in memory, or the files that hold it


@dataclass(frozen=True, eq=False, repr=False)
class CellTypes(Result):
    """Each cell type's coefficient given the baseline, with a one-sided p-value and its false discovery rate q.

    >>> panel, height = ldlib.read_panel("eur378_chr22"), ldlib.read_sumstats("height")
    >>> baseline, cells = (ldlib.compute_ld_scores(panel, annotations=it) for it in ("ld_maf", "genes"))
    >>> ldlib.cell_types(height, baseline, cells).table.columns.tolist()
    ['cell_type', 'coefficient', 'coefficient_se', 'p', 'q']
    """

    shown_by = "partitioned:CELL_TYPES"

    baseline: Heritability
    tests: Mapping[str, tuple[float, float, float]]

    @property
    def table(self) -> pd.DataFrame:
        coefficient, se, p = np.transpose([*self.tests.values()])
        columns = {"cell_type": [*self.tests], "coefficient": coefficient, "coefficient_se": se, "p": p}
        return as_table(columns | {"q": q_values(p)}).sort_values("p", kind="stable", ignore_index=True)

    def __repr__(self) -> str:
        return f"CellTypes({self.baseline.name!r}, tested={len(self.tests)})"


def cell_types(
    gwas: Sumstats | AlignedTrait,
    scores: LDScores,
    cells: str | os.PathLike[str] | LDScores,
    *,
    panel: Panel | None = None,
    weights: LDScores | None = None,
    blocks: int | None = None,
    method: str = "default",
    exclude: Sequence[str | Region] = (),
    executor: Executor | None = None,
) -> CellTypes:
    """Add each cell type in turn to the baseline `scores`, and test whether its coefficient is above zero.

    cells: ldsc's .ldcts file; LD scores with a category for each cell type; or a folder of BED files or gene lists,
        whose scores are computed from `panel`. Gene lists are tested with all genes as a control.

    >>> panel, height = ldlib.read_panel("eur378_chr22"), ldlib.read_sumstats("height")
    >>> baseline, cells = (ldlib.compute_ld_scores(panel, annotations=it) for it in ("ld_maf", "genes"))
    >>> ldlib.cell_types(height, baseline, cells)
    CellTypes('height', tested=3)
    """
    categories_in(scores)
    expect("cells", cells, str | os.PathLike | LDScores, "Give an .ldcts file, a folder, or scores with categories.")
    executor, trait = executor or Executor(), place(gwas, scores)
    sample = Design(scores, blocks, weights, exclude=exclude, method=method).select(trait)
    regression, variants = sample.squares[0], scores.frame["variant"].gather(sample.rows)
    tasks, known = _tasks(cells, panel, variants, executor)
    equations = regression.equations(regression.start(None), None)
    shared = regression if method == "ldsc" else equations, known, variants
    tests = executor.map(_test, tasks.values(), shared=shared, label="Cell types")
    baseline = described(trait.source, sample, 0, regression.total(equations), ())
    return CellTypes(baseline, dict(zip(tasks, tests, strict=True)))


def _tasks(
    cells: str | os.PathLike[str] | LDScores, panel: Panel | None, variants: pl.Series, executor: Executor
) -> tuple[Mapping[str, Sequence[Source]], dict[Source, list[Floats]]]:
    """Each cell type's own scores followed by its controls, and the columns that need not be read again."""
    skipped, controls = {"base"}, []
    if not isinstance(cells, LDScores):
        if not (path := Path(cells).expanduser()).is_dir():
            tasks = read_cell_list(path)
            common = set.intersection(*map(set, tasks.values()))
            return tasks, {files: _columns(read_set(files)[0], variants) for files in common}
        if panel is None:
            raise InputError(f"The cell types in {path.name} need LD scores. Give the baseline's panel as `panel`.")
        annotations: list[Path | str] = [path]
        if not all(map(is_bed, files_in(path))):
            annotations, skipped, controls = [path, "genes"], {"base", *GENE_CATEGORIES}, ["near_genes"]
        cells = compute_ld_scores(panel, annotations=annotations, keep=variants, executor=executor)
    names, columns = categories_in(cells).names, _columns(cells, variants)
    known: dict[Source, list[Floats]] = {name: [column] for name, column in zip(names, columns, strict=True)}
    return {name: [name, *controls] for name in names if name not in skipped}, known


def _columns(scores: LDScores, variants: pl.Series) -> list[Floats]:
    rows = scores.id_index.locate(variants)
    if len(absent := variants.filter(rows < 0)):
        raise InputError(
            f"{scores.source} lacks {len(absent):,} variants of the baseline, such as {absent[0]}. "
            "Compute both from one panel, for the same chromosomes."
        )
    return [scores.frame[name].to_numpy()[rows] for name in score_columns(scores)]


def _test(
    sources: Sequence[Source], shared: tuple[Regression | Equations, Mapping[Source, list[Floats]], pl.Series]
) -> tuple[float, float, float]:
    from scipy.special import ndtr, stdtr

    baseline, known, variants = shared
    sets = [known.get(it) or _columns(read_set(cast(ScoreFiles, it))[0], variants) for it in sources]
    further = [column for columns in sets for column in columns][::-1]  # so that a redundant cell type is left out
    if isinstance(baseline, Equations):
        tau = baseline.solve(further).of(-1)
        return tau.value, tau.se, float(stdtr(tau.blocks - 1, -tau.z()))
    ld = baseline.ld + sum(further)  # ldsc makes its weights anew, from the sum of all the columns
    baseline = replace(baseline, ld=ld, floored_ld=np.maximum(ld, 1))
    tau = baseline.equations(baseline.start(None), None).solve(further).of(-1)
    return tau.value, tau.se, float(ndtr(-tau.z()))
