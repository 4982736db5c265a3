"""The two studies of a colocalisation, cut to the loci and aligned with each other and with their LD."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from ldlib.align.regions import (
    GENOME_WIDE,
    MARGIN,
    find_loci,
    one_locus,
    reach_of,
    rows_in,
    significant,
    widened,
    within,
)
from ldlib.align.to_reference import FAULTS
from ldlib.analyse.locus import LocusFit, LocusFitter
from ldlib.analyse.pair import SIGNAL, Side
from ldlib.analyse.prepare import Origin, Quality, check_and_align
from ldlib.errors import InputError
from ldlib.read.builds import build_of, detect_build, lift_region
from ldlib.read.genes import Genes, read_genes
from ldlib.read.gwas_file import GwasFile
from ldlib.read.qtl import Qtl, read_qtl
from ldlib.read.traits import Trait, parse_trait
from ldlib.results import Floats
from ldlib.tables import MHC, Region, Sumstats, Variants

SHIFT = 5_000_000  # a variant's places in the two human builds are seldom further apart
MOST_UNPLACED = 10_000  # more variants than this, without positions, cannot be one locus
WHOLE_CHROMOSOME = 10**10  # bases
FAR = "Not near a locus"
Given = Sumstats | Trait | str | os.PathLike[str] | Mapping[str, Any]


def near_signals(gwas: Sumstats, region: Region | None, threshold: float) -> Sumstats:
    """Without the variants that no test could use, which are most of a large GWAS."""
    if not _is_placed(gwas) or one_locus(gwas.frame):
        return gwas
    loci = [widened(region, WHOLE_CHROMOSOME)] if region else find_loci(gwas, threshold=threshold)
    near = within([widened(locus, MARGIN) for locus in loci])(gwas.frame)
    if not near.any():
        raise _nothing_to_test(gwas, region, threshold)
    return gwas.keep(near | gwas.frame["pos"].is_null(), otherwise=FAR)


def read_near(study: Given, first: Sumstats, regions: list[Region] | None, folder: Path) -> tuple[Sumstats, Qtl | None]:
    """A study's variants that lie in regions of the first GWAS's build, or that the first names. None keeps all."""
    near, qtl = _nearness(first, regions), None
    if isinstance(study, Sumstats):
        read = study.keep(near(study.frame), otherwise=FAR)
    elif (file := GwasFile((trait := parse_trait(study)).path, trait)).has_genes:
        qtl = read_qtl(file.batches(where=(FAR, near)), folder)
        read = file.finish(qtl.sites.with_columns(z=0.0))  # The z of many genes cannot test N as one trait's would.
        read = replace(read, frame=read.frame.with_columns(qtl.sites["z"]), steps=(*read.steps, qtl.step))
    else:
        read = file.read([(FAR, near)])
    if not len(read):
        raise InputError(f"{read.source} has no variant near the loci of {first.source}. Check its chromosomes.")
    return read, qtl


def _nearness(first: Sumstats, regions: list[Region] | None) -> Callable[[pl.DataFrame], pl.Series]:
    """A test of batches of rows. Until they show their build, it allows for either."""
    other = None

    @cache
    def test_in(build: str | None) -> Callable[[pl.DataFrame], pl.Series]:
        if first.build in (None, build):
            return within(regions or [])
        lifted = {each: lift_region(each, first.build, build) if build else None for each in regions or []}
        return within([there or widened(each, SHIFT) for each, there in lifted.items()])

    def near(rows: pl.DataFrame) -> pl.Series:
        nonlocal other
        keep = pl.repeat(regions is None, len(rows), eager=True)
        if placed := regions and "pos" in rows and "chrom" in rows:
            other = other or (first.build and detect_build(rows))
            keep = test_in(other)(rows)
        for ids in rows.select(pl.col("^(variant|second_id)$")):
            if not placed or (not other and ids.str.starts_with("rs").any()):
                keep |= pl.Series(first.id_index.locate(ids) >= 0)
        return keep

    return near


@dataclass(frozen=True, eq=False)
class Study:
    """A GWAS or a QTL file. Its rows are in order of position, and `partner` numbers the first study's variants."""

    origin: Origin
    gwas: Sumstats
    lost: pl.DataFrame  # significant variants that are not among its rows
    fitter: LocusFitter | None
    on_ld: pl.DataFrame | None = None  # for a second study: its variants as its LD counts them
    qtl: Qtl | None = None
    gene_names: Mapping[str, str | None] = field(default_factory=dict)

    @staticmethod
    def first(gwas: Sumstats, other: Given, fitter: LocusFitter | None, threshold: float, quality: Quality) -> Study:
        """On the variants of its LD. With neither that nor positions of its own, it borrows the other study's."""
        reference: Variants | None = fitter.reference if fitter else None
        if not fitter and not _is_placed(gwas):
            with TemporaryDirectory(prefix="ldlib-") as folder:
                placed = read_near(other, gwas, [], Path(folder))[0]
            reference = placed if _is_placed(placed) else None
        aligned = check_and_align(gwas if fitter else _with_size(gwas), reference, threshold, quality, off_panel=1)
        frame, lost = aligned.frame.with_row_index("partner"), aligned.missing.filter(significant(GENOME_WIDE))
        on_reference = replace(gwas, frame=frame, build=build_of(reference or gwas))
        return Study(aligned.origin, on_reference, lost, fitter.sized(frame) if fitter else None)

    def partner(
        self, gwas: Sumstats, qtl: Qtl | None, fitter: LocusFitter | None, quality: Quality, genes: Genes | None
    ) -> Study:
        """A second study, on this one's variants and, apart from that, on those of its own LD."""
        if not qtl:
            gwas = replace(gwas, frame=gwas.frame.with_row_index("site"))
        reference = replace(self.gwas, frame=self.gwas.frame.with_columns(row="partner"))
        aligned = check_and_align(gwas if fitter else _with_size(gwas), reference, GENOME_WIDE, quality)
        lost = aligned.missing.with_columns(pl.col("reason").replace(FAULTS[0], "Not in the other study"))
        own = gwas.frame.select("site", pl.col("^own_(chrom|pos)$"), own_z="z")
        turn, on_ld = pl.col("z").sign() * pl.col("own_z").sign(), None
        frame = pl.concat([aligned.frame.rename({"row": "partner"}), lost], how="diagonal_relaxed").join(own, on="site")
        frame = frame.with_columns(turn=turn).sort("chrom", "pos", "partner", "variant")
        if fitter:
            on_ld = check_and_align(gwas, fitter.reference, GENOME_WIDE, quality, off_panel=1).frame
            fitter = fitter.sized(on_ld)
            on_ld = on_ld.join(own, on="site").select("site", "row", "n", "frequency", turn=turn)
        unplaced = lost.filter(pl.col("pos").is_null(), significant(GENOME_WIDE), qtl is None and _is_placed(self.gwas))
        names = dict(zip(qtl.genes, (genes or read_genes("GRCh38")).names_of(qtl.genes), strict=True)) if qtl else {}
        return Study(aligned.origin, replace(gwas, frame=frame), unplaced, fitter, on_ld, qtl, names)

    def paired_z(self, first: Study, tested: list[Region]) -> tuple[Floats, Floats]:
        """Both GWAS where they share a variant, apart from the loci, at which one signal can make all z agree."""
        rows = self.gwas.frame.drop_nulls("partner").filter(self.qtl is None)
        rows = rows.filter(~within(tested)(rows))
        return first.gwas.frame["z"].gather(rows["partner"]).to_numpy(), rows["z"].to_numpy()

    def loci(self, region: Region | None, threshold: float) -> dict[Region | None, Region | None]:
        """Each region to test, with the stretch to fit. A GWAS that holds only one locus is tested whole."""
        if not _is_placed(self.gwas):
            if region or len(self.gwas) > MOST_UNPLACED:
                raise InputError("Neither GWAS has positions, so no locus can be cut from them. Give a `panel`.")
            return {None: None}
        loci, whole = find_loci(self.gwas, threshold=threshold, human=not region), one_locus(self.gwas.frame)
        if region:
            return {region: reach_of(region, loci)}
        if whole and len(loci) < 2 and not any(step.reason == FAR for step in self.gwas.steps):
            return {whole: widened(whole, MARGIN)}
        if not loci:
            raise _nothing_to_test(self.gwas, None, threshold)
        return {locus: reach_of(locus, [locus]) for locus in loci}

    def window(self, region: Region | None, reach: Region | None) -> pl.DataFrame:
        if not (region and reach):
            return self.gwas.frame.with_columns(inside=True)
        reach = self.fitter.covered(reach) if self.fitter else reach
        return rows_in(self.gwas.frame, reach).with_columns(inside=region.holds())

    def side(self, region: Region | None, frame: pl.DataFrame, lost: pl.DataFrame, **labels: str) -> Side:
        """A trait is fine-mapped only if it shows some sign of a signal, and not across the whole MHC."""
        has_signal = self.fitter and frame.filter("inside", pl.col("z").abs() > SIGNAL - 1).height
        if self.fitter and has_signal and region != MHC and frame["row"].count() > 1:
            ld = self.fitter.ld(frame)
            return Side.of(self.origin, self.fitter.fit(LocusFit(region, frame), ld), lost, ld, **labels)
        return Side.of(self.origin, LocusFit(region, frame), lost, None, **labels)

    def sides(self, region: Region | None, reach: Region | None, *, every_gene: bool) -> Iterator[Side]:
        """A second study at a locus: once, or for each gene there, or for `every_gene` within reach."""
        rows, usable = self.window(region, reach), pl.col("partner").is_not_null()
        if not rows["inside"].any():
            return
        if self.on_ld is not None:
            rows = rows.join(self.on_ld, on="site", how="left", maintain_order="left")
            rows = rows.with_columns(pl.coalesce(f"{name}_right", name).alias(name) for name in ("n", "frequency"))
            usable |= pl.col("n_right").is_not_null()
        if self.qtl:
            rows = self.qtl.at(rows.drop("effect_allele", "other_allele", "beta", "se", strict=False))
            rows = rows.with_columns(z=pl.col("gene_z") * pl.col("turn"), n=pl.coalesce("gene_n", "n"))
        rows = rows.with_columns(turned_z="z")
        if self.on_ld is not None:
            rows = rows.with_columns(pl.col("z") * (pl.col("turn") * pl.col("turn_right")).fill_null(1))
        if not self.qtl:
            yield self.side(
                region, rows.filter(usable), pl.concat([rows.drop_nulls("reason"), self.lost], how="diagonal")
            )
            return
        for (gene, context), own in rows.partition_by("gene", "context", as_dict=True).items():
            if every_gene or own["inside"].any():
                labels = {
                    "gene": gene,
                    "gene_name": own["gene_name"][0] or self.gene_names[gene] or "",
                    "context": context,
                }
                yield self.side(region, own.filter(usable), own.drop_nulls("reason"), **labels)


def _is_placed(gwas: Variants) -> bool:
    return bool(gwas.frame["chrom"].count() and gwas.frame["pos"].count())


def _nothing_to_test(gwas: Sumstats, region: Region | None, threshold: float) -> InputError:
    if region:
        return InputError(f"{gwas.source} has no variant on chromosome {region.chrom}. Check the region.")
    return InputError(f"{gwas.source} has no usable variant with p < {threshold:g}. Give a `region` or a `threshold`.")


def _with_size(gwas: Sumstats) -> Sumstats:
    """Without LD, N only scales the prior of an effect, and standard errors do that as well."""
    if gwas.frame["n"].count() or gwas.frame["n_effective"].count() or "se" not in gwas.frame:
        return gwas
    variance = (2 * gwas.maf * (1 - gwas.maf)).fill_null(1)
    frame = gwas.frame.with_columns(n=(1 / (variance * pl.col("se") ** 2)).median())
    note = "It gives no N, so its effects were taken to be in standard deviations of the trait."
    return replace(gwas, frame=frame, notes=(*gwas.notes, note))
