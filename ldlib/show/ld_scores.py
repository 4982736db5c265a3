"""The figure and table of an LD score report."""

import numpy as np
import pandas as pd
import polars as pl
import seaborn as sns
from matplotlib.figure import Figure

from ldlib.show.style import CONTRAST, ESTIMATE, plain, subplots
from ldlib.tables import LDScores


def chromosome_table(scores: LDScores) -> pd.DataFrame:
    score = pl.col("ld_score")
    columns = {"variants": pl.len(), "mean": score.mean(), "median": score.median(), "highest": score.max()}
    peak = {"highest_at": pl.col("pos").get(score.round(2).arg_max())}
    return scores.frame.group_by("chrom", maintain_order=True).agg(**columns, **peak).to_pandas()


def scores_figure(scores: LDScores) -> Figure:
    """LD scores along the genome, their distribution, and their mean at each allele frequency."""
    figure, grid = subplots("LD scores along the genome, their distribution, and by frequency.", 2, 2, height=5.2)
    for axis in grid[0]:
        axis.remove()
    along, (spread, by_maf) = figure.add_subplot(grid[1, 0].get_gridspec()[0, :]), grid[1]
    frame, score = scores.frame, pl.col("ld_score")

    lengths = frame.group_by("chrom", maintain_order=True).agg(mb=pl.max("pos") / 1e6)
    starts = lengths.with_columns(start=pl.col("mb").cum_sum() - pl.col("mb"), odd=pl.int_range(pl.len()) % 2)
    bins = frame.group_by("chrom", pl.int_range(pl.len()) * 1500 // pl.len()).agg(pl.mean("pos"), score.mean())
    bins = bins.join(starts, on="chrom")
    colours = np.where(bins["odd"], CONTRAST, ESTIMATE)
    along.vlines(bins["start"] + bins["pos"] / 1e6, 0, bins["ld_score"], colors=list(colours), linewidth=0.6)
    along.set(ylabel="Local mean LD score", xlabel=f"Position on chromosome {plain(lengths['chrom'][0])} (Mb)")
    if lengths.height > 1:
        wide = starts.filter(pl.col("mb") > pl.sum("mb") / 70)
        along.set_xticks(wide["start"] + wide["mb"] / 2, [plain(name) for name in wide["chrom"]], fontsize=7)
        along.set_xlabel("Chromosome")

    counts, edges = np.histogram(frame["ld_score"], 60)
    spread.stairs(counts, edges, fill=True, color=ESTIMATE)
    spread.set(xlabel="LD score", ylabel="Variants")
    means = frame.group_by(bin=(pl.col("maf") * 39.999).floor()).agg(pl.mean("maf"), score.mean()).to_pandas()
    sns.lineplot(means, x="maf", y="ld_score", marker="o", color=ESTIMATE, ax=by_maf)
    by_maf.set(xlabel="Minor allele frequency", ylabel="Mean LD score", xlim=(0, 0.5), ylim=(0, None))
    return figure
