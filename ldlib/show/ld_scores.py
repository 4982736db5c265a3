"""How LD scores explain themselves."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import ldlib
from ldlib.analyse.ld_scores import NEGLIGIBLE_MISSING
from ldlib.show.style import CONTRAST, ESTIMATE, plain, subplots
from ldlib.show.text import Caution, Table, View, escape, listed, steps_table
from ldlib.tables import LDScores

SCORE = pl.col("ld_score")


def summary(scores: LDScores) -> str:
    score, names = scores.frame["ld_score"], scores.chromosomes
    where = f"chromosome {listed(names)}" if len(names) == 1 else f"{len(names):,} chromosomes"
    split = f" They are split by {listed(scores.categories.names)}." if scores.categories else ""
    return (
        f"**The {len(scores):,} variants on {where} have a mean LD score of {score.to_numpy().mean():.1f}.** Half of "
        f"the scores lie between {score.quantile(0.25):.1f} and {score.quantile(0.75):.1f}. A heritability estimated "
        f"with them refers to *M* = {scores.m:,.0f} variants.{split}"
    )


def cautions(scores: LDScores) -> Iterator[Caution]:
    recipe = scores.recipe
    if recipe and recipe.people < 200:
        effect = "which lowers heritability and raises the intercept"
        yield Caution("A small panel", f"With {recipe.people:,} people the scores are noisy, {effect}.")
    if len(scores.chromosomes) == 1:
        yield Caution("One chromosome", "A heritability from these scores is that of this chromosome alone.")
    if scores.frame["ld_score"].to_numpy().mean() < 2:
        remedy = "Check that the panel was not pruned for LD, and that the window is wide enough."
        yield Caution("Little LD", f"Scores so near 1 can hardly tell a slope from an intercept. {remedy}")
    if not scores.m > 0:
        yield Caution("No common variants are counted", "These scores can be weights, but cannot give a heritability.")
    if recipe and recipe.listed and len(scores) < 0.9 * recipe.listed:
        yield Caution("Listed variants are absent", f"Only {len(scores):,} of {recipe.listed:,} ids got a score.")


def methods(scores: LDScores) -> str:
    source = "LD scores (Bulik-Sullivan et al. 2015, *Nature Genetics* 47:291)"
    if (recipe := scores.recipe) is None:
        return f"{source} of {len(scores):,} variants were taken from {escape(scores.source)}."
    missing = f" As {recipe.missing:.1%} of calls were missing, each pair was taken over the people called at both."
    return (
        f"{source} of {len(scores):,} variants were computed with ldlib {ldlib.__version__} from the genotypes of "
        f"{recipe.people:,} individuals, using the {scores.m_all:,.0f} variants with a minor allele frequency above "
        f"{recipe.min_maf:g}. Each score sums, over all variants "
        f"within exactly {recipe.window}, *r*² − (1 − *r*²)/(*B* − 2), which corrects *r*² for a panel of *B* people."
        f"{missing if recipe.missing > NEGLIGIBLE_MISSING else ''}"
    )


def chromosomes(scores: LDScores) -> Iterator[Table]:
    headings = ["Chromosome", "Variants", "Mean", "Median", "Highest", "Position of the highest"]
    rows = scores.by_chromosome.head(60).set_axis(headings, axis=1)
    caption = "LD scores by chromosome" if len(scores.chromosomes) <= 60 else "The first 60 chromosomes"
    yield Table(rows, caption, dict.fromkeys(headings[2:5], "{:.1f}"))


def inputs(scores: LDScores) -> list[str | Table]:
    return [escape(" ".join([f"These are {scores.source}.", *scores.notes])), Table(steps_table(scores.steps))]


def along_the_genome(scores: LDScores, ax: Axes | None) -> Figure:
    caption = "The mean LD score of each run of neighbouring variants. Peaks are stretches with little recombination."
    figure, axis = subplots(caption, name="ld_scores", ax=ax, height=2.8)
    lengths = scores.frame.group_by("chrom", maintain_order=True).agg(mb=pl.max("pos") / 1e6)
    starts = lengths.with_columns(start=pl.col("mb").cum_sum() - pl.col("mb"), odd=pl.int_range(pl.len()) % 2)
    runs = scores.frame.group_by("chrom", run=pl.int_range(pl.len()) * 1500 // pl.len(), maintain_order=True)
    means = runs.agg(pl.mean("pos"), SCORE.mean()).join(starts, on="chrom", maintain_order="left")
    colours = np.where(means["odd"], CONTRAST, ESTIMATE)
    axis.vlines(means["start"] + means["pos"] / 1e6, 0, means["ld_score"], colors=list(colours), linewidth=0.6)
    axis.set(ylabel="Local mean LD score", xlabel=f"Position on chromosome {plain(lengths['chrom'][0])} (Mb)")
    if lengths.height > 1:
        wide = starts.filter(pl.col("mb") > pl.sum("mb") / 70)
        axis.set_xticks(wide["start"] + wide["mb"] / 2, [plain(name) for name in wide["chrom"]], fontsize=7)
        axis.set_xlabel("Chromosome")
    return figure


def distribution(scores: LDScores, ax: Axes | None) -> Figure:
    caption = "The spread of the LD scores, which a regression needs, and their mean at each allele frequency."
    figure, (spread, by_maf) = subplots(caption, 1, 2, name="ld_score_distribution", ax=ax, height=2.8)
    spread.stairs(*np.histogram(scores.frame["ld_score"], 60), fill=True, color=ESTIMATE)
    spread.set(xlabel="LD score", ylabel="Variants")
    if "maf" in scores.frame:
        means = scores.frame.group_by(bin=(pl.col("maf") * 39.999).floor()).agg(pl.mean("maf"), SCORE.mean())
        by_maf.plot(*means.sort("maf")["maf", "ld_score"], marker="o", color=ESTIMATE)
    by_maf.set(xlabel="Minor allele frequency", ylabel="Mean LD score", xlim=(0, 0.5), ylim=(0, None))
    return figure


PLOTS = {"genome": along_the_genome, "distribution": distribution}
LD_SCORES = View(summary, cautions, methods, PLOTS, topics={"chromosomes": chromosomes, "inputs": inputs})
