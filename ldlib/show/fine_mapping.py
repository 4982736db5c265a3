"""What a fine-mapping report says: the answer, the cautions and the methods."""

from collections.abc import Callable, Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldlib.align.regions import FLANK, MARGIN, WIDEST, significant
from ldlib.analyse.fine_mapping import Scan
from ldlib.analyse.locus import LocusFit
from ldlib.errors import InputError
from ldlib.show import locus_tables as tables
from ldlib.show.locus import (
    assumed_alleles,
    fit_topic,
    gathered,
    locus_cautions,
    locus_methods,
    locus_summary,
    omission_cautions,
    place,
    sparse_caution,
)
from ldlib.show.locus_figures import fit_plot, locus_plot, manhattan, sets_plot
from ldlib.show.text import Caution, View, counted, escape, listed


def summary(scan: Scan) -> str:
    text = _scan_summary(scan) if scan.searched else f"**{escape(scan.trait.name)}.** {locus_summary(scan.loci[0])}"
    if len(scan.credible_sets) and sparse_caution(scan.loci):
        text += " The variants are sparse, so these mark signals and may not cause them."
    ends = [
        f"{part.chrom} at {part.start / 1e6:.1f} of {part.end / 1e6:.1f} Mb"
        for part in scan.uncovered
        if part.start > 1
    ]
    if ends:
        text += f" **The GWAS stops short** of the LD reference, on chromosome {listed(ends)}. Is its file whole?"
    if absent := [part.chrom for part in scan.uncovered if part.start == 1]:
        text += f" It has no variants on chromosome {listed(absent)}."
    return text + assumed_alleles([scan.trait])


def _scan_summary(scan: Scan) -> str:
    matched = scan.overview.filter("matched")
    chromosomes, count = matched["chrom"].unique(), counted(len(scan.loci), "significant locus", "significant loci")
    where = f"chromosome {escape(chromosomes[0])}" if len(chromosomes) == 1 else f"{len(chromosomes)} chromosomes"
    text = (
        f"**{escape(scan.trait.name)} has {count}** (p < {scan.threshold:g}) among the "
        f"{scan.trait.steps[-2].remaining:,} variants that could be analysed, on {where}. "
    )
    if sizes := scan.credible_sets["size"].tolist():
        top = scan.credible_sets.query("pip > 0.9").sort_values("z", key=abs, ascending=False)
        sure = [
            f"{lead} (near {gene})" if isinstance(gene, str) else lead
            for lead, gene in top[["lead_variant", "nearest_gene"]].to_numpy()
        ]
        size = f"{min(sizes)} to {max(sizes)} variants" if min(sizes) < max(sizes) else counted(sizes[0], "variant")
        text += f"Fine-mapping gives **{counted(len(sizes), 'credible set')}** of {size}. "
        text += f"The PIP is above 0.9 for {listed(sure) or 'none of them'}."
        if impure := sum(
            each.purity < one.fit.options["purity"] for one in scan.loci if one.fit for each in one.credible_sets
        ):
            text += (
                f" In {counted(impure, 'set')} the members are only weakly linked, so that signal is not well resolved."
            )
    elif not scan.loci:
        text += f"The largest |z| is {matched['z'].abs().to_numpy().max():.1f}. "
        text += "To fine-map a region all the same, give it as `region`."
    if len(lost := scan.omissions.rows["chrom"]):
        text += f" **{counted(len(lost), 'significant variant')} could not be analysed**"
        absent = lost.filter(~lost.is_in(chromosomes.implode())).n_unique()
        text += f": the panel has nothing to match on {counted(absent, 'other chromosome')}." if absent else "."
    return text


def cautions(scan: Scan) -> Iterator[Caution]:
    """A scan counts the loci at which each kind of trouble arose."""
    if scan.ld.source == "eur378_chr22" and scan.trait.source != "height":
        text = "It holds Europeans, at HapMap3 variants only. Give your own as `panel`."
        yield Caution("The bundled example panel was used", text)
    yield from omission_cautions(scan.omissions, scan.trait.name)
    yield from sparse_caution(scan.loci)
    if failed := [locus for locus in scan.loci if not locus.fit]:
        reasons = " ".join(f"{place(locus)}: {escape(locus.failure)}" for locus in failed[:5])
        yield Caution(f"{counted(len(failed), 'locus was', 'loci were')} not fine-mapped", reasons)
    fitted = {place(locus): locus_cautions(locus) for locus in scan.strongest(len(scan.loci))}
    yield from gathered(fitted, f"{len(fitted)} loci")
    if not scan.searched and scan.loci[0].own.filter(significant(scan.threshold)).is_empty():
        text = f"None has p < {scan.threshold:g}. A credible set shows where a signal lies, not that there is one."
        yield Caution("No variant here is significant", text)
    if scan.ld.in_sample:
        text = "It was declared in-sample. If it comes from other people, many credible sets will be false."
        yield Caution("The LD is taken as exact", text)


def methods(scan: Scan) -> str:
    text = "Variants were matched to the LD reference by identifier or position, and by allele. "
    if scan.searched:
        text += (
            f"Loci were formed from variants with p < {scan.threshold:g} and {FLANK // 1000} kb on either side, merged "
            f"where they touched and cut where wider than {WIDEST // 10**6} Mb. "
        )
    if any(not locus.frame["inside"].all() for locus in scan.loci):
        text += f"Each significant locus was fitted whole, with a margin of {MARGIN // 1000} kb. "
    return text + "".join(map(locus_methods, scan.strongest(1)))


def _at_strongest(plot: Callable[[LocusFit, Axes | None], Figure]) -> Callable[[Scan, Axes | None], Figure]:
    def draw(scan: Scan, ax: Axes | None) -> Figure:
        if not scan.strongest(1):
            raise InputError("No locus was fine-mapped, so there is none to draw. Give a `region`.")
        return plot(scan.strongest(1)[0], ax)

    return draw


def overview_plot(scan: Scan, ax: Axes | None) -> Figure:
    return manhattan(scan, ax) if scan.searched else locus_plot(scan.loci[0], ax)


LOCUS = View(
    locus_summary,
    locus_cautions,
    locus_methods,
    {"locus": locus_plot, "sets": sets_plot, "fit": fit_plot},
    {"sets": tables.sets, "conditional": tables.conditional, "fit": fit_topic, "configurations": tables.configurations},
)
SCAN = View(
    summary,
    cautions,
    methods,
    {"overview": overview_plot, "manhattan": manhattan} | {k: _at_strongest(plot) for k, plot in LOCUS.plots.items()},
    {
        "loci": tables.loci,
        "left_out": lambda scan: tables.left_out([scan.trait.name], [scan.omissions]),
        "inputs": lambda scan: tables.inputs([scan.trait], [scan.ld]),
    },
)
