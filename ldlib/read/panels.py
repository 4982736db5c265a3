"""Reference panels: PLINK 1, PLINK 2 and VCF, in one fileset or one for each chromosome."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from ldlib.errors import InputError, expect
from ldlib.read.builds import detect_build
from ldlib.read.datasets import find_prefixes, locate, missing_hint, named
from ldlib.read.genotype_files import ENDINGS, VCF_ENDINGS, Fileset, Person, Store, chosen_ending, open_fileset
from ldlib.read.ld_matrix import read_ld_matrix
from ldlib.read.lists import read_fields
from ldlib.results import Floats, Indices
from ldlib.tables import LDMatrix, Panel, Region, Sumstats, chromosome_key

AROUND = 1_500_000  # a region is fitted with a margin, so this much is read on each side of it
NO_END = 10**10  # beyond any chromosome
People = str | os.PathLike[str] | Iterable[str]


def read_panel(
    source: str | os.PathLike[str], *, region: str | Region | None = None, people: People | None = None
) -> Panel:
    """A panel's variants. Its genotypes are read when asked for.

    `source` is a file, a prefix, a folder, a pattern with `@` for the chromosome, or a data set's name.
    `people` is a list of individual ids, or a file of them such as PLINK's --keep takes.
    The counted allele is column 5 of a .bim, and ALT otherwise.

    >>> ldlib.read_panel("eur378_chr22", region="22:32000000-32100000").genotypes().shape
    (378, 37)
    """
    expect("people", people, os.PathLike | Iterable | None, "Give a list of their ids, or a file of them.")
    path, region = locate(source).absolute(), None if region is None else Region.parse(region)
    name = str(source) if named(source) else path.name
    prefixes = find_prefixes(path, ENDINGS)
    if not prefixes:
        raise InputError(
            f"No panel is at {source}. {missing_hint(source)} Give a .bed, .pgen, .vcf.gz or .bcf file, its prefix, "
            "its folder, or a pattern with @ for the chromosome."
        )
    wanted = [prefix for prefix, chrom in prefixes.items() if region and chrom == region.chrom] or prefixes
    filesets = [open_fileset(prefix, path, region) for prefix in wanted]
    _check_together(filesets)

    everyone = filesets[0].people
    chosen, notes = (np.arange(len(everyone)), ()) if people is None else _choose(everyone, people, name)
    frame = pl.concat(fileset.variants for fileset in filesets).with_columns(row=pl.int_range(pl.len()))
    build = detect_build(frame)
    if region:
        frame = frame.filter(region.holds())
    if frame.is_empty():
        where = f"on chromosome {region.chrom}" if region and region.end == NO_END else f"in {region or 'it'}"
        raise InputError(f"{name} has no variants {where}. Check the chromosome, and the region's build.")
    starts = np.cumsum([0, *(fileset.variants.height for fileset in filesets)])
    panel = Panel(
        frame=frame,
        source=name,
        files=tuple(file for fileset in filesets for file in fileset.files),
        notes=notes,
        build=build,
        people=len(chosen),
        read_rows=partial(_read_rows, [fileset.store for fileset in filesets], starts, chosen),
    )
    several = pl.col("effect_allele").str.contains(",", literal=True)
    if frame.select(several.any()).item():
        return panel.keep(~several, otherwise="has several alternative alleles in one row of the panel")
    return panel


def read_reference(
    gwas: Sumstats | None = None,
    *,
    panel: str = "",
    people: str = "",
    ld_matrix: str = "",
    variants: str = "",
    counted: str = "",
    region: str | Region = "",
) -> Panel | LDMatrix | None:
    """The panel or LD matrix that a notebook's parameters name, read somewhat beyond `region`.

    With neither, it is the bundled panel for a `gwas` of chromosome 22, and None if no `gwas` is given.

    >>> ldlib.read_reference(ldlib.read_sumstats("height")).source
    'eur378_chr22'
    """
    expect("gwas", gwas, Sumstats | None, "Name the source of LD as panel= or ld_matrix=.")
    if (ld_matrix and (panel or people)) or (not ld_matrix and (variants or counted)):
        raise InputError("Give either panel (with people) or ld_matrix (with variants and counted), not parts of both.")
    wide = None
    if region:
        region = Region.parse(region)
        wide = Region(region.chrom, max(region.start - AROUND, 1), region.end + AROUND)
    if ld_matrix:
        return read_ld_matrix(ld_matrix, variants=variants or None, counted=counted or None, region=wide)
    if not panel and gwas is None:
        if people:
            raise InputError("No panel was given. Give one, or leave out people, which chooses among its people.")
        return None
    if not panel and gwas is not None and set(gwas.frame["chrom"].unique().drop_nulls()) - {"22"}:
        raise InputError(
            f"{gwas.source} needs LD, and the bundled panel covers only chromosome 22. Give panel (genotypes of people "
            "with the GWAS's ancestry) or ld_matrix."
        )
    path = locate(panel := panel or "eur378_chr22")
    if wide and not any(chosen_ending(prefix, path) in VCF_ENDINGS for prefix in find_prefixes(path, ENDINGS)):
        wide = Region(wide.chrom, 1, NO_END)  # PLINK's files are read on demand, and more frequencies can be compared
    return read_panel(panel, region=wide, people=people or None)


def _read_rows(stores: Sequence[Store], starts: Indices, chosen: Indices, rows: Indices) -> Floats:
    """Rows that are numbered through all the filesets, each of which begins at its entry in `starts`."""
    rows = np.asarray(rows, dtype=np.intp)
    homes = np.searchsorted(starts, rows, side="right") - 1
    if len(rows) and homes.min() == homes.max():
        return stores[int(homes[0])](rows - starts[homes[0]], chosen)
    counts = np.empty((len(chosen), len(rows)), np.float32, order="F")
    for home in set(homes.tolist()):
        counts[:, homes == home] = stores[home](rows[homes == home] - starts[home], chosen)
    return counts


def _check_together(filesets: Sequence[Fileset]) -> None:
    """Several filesets make one panel only if they are different chromosomes of the same people."""
    homes: dict[str, str] = {}
    remedy = "Give the prefix of one, or a pattern with @ for the chromosome."
    for fileset in filesets:
        file, first = fileset.files[0].name, filesets[0].files[0].name
        if [iid for _, iid in fileset.people] != [iid for _, iid in filesets[0].people]:
            raise InputError(f"{file} and {first} do not hold the same people in the same order. {remedy}")
        for chrom in fileset.variants.select(chromosome_key(pl.col("chrom").unique()).unique()).to_series():
            if homes.setdefault(chrom, file) != file:
                raise InputError(f"{homes[chrom]} and {file} both hold chromosome {chrom}. {remedy}")


def _choose(everyone: Sequence[Person], people: People, name: str) -> tuple[Indices, tuple[str, ...]]:
    """The places of the listed people. A list may give family and individual ids, or the individual id first."""
    if isinstance(people, str | os.PathLike):
        lines = read_fields(Path(people).expanduser(), most=5_000_000)
    else:
        lines = [[str(person)] for person in people]
    ids, fields = {iid for _, iid in everyone}, [field for line in lines for field in line if field]
    if len(lines) == 1 or (len(fields) > 2 * len(lines) and sum(map(ids.__contains__, fields)) > 0.9 * len(fields)):
        lines = [[field] for field in fields]  # the ids run along the lines
    individuals = [(iid,) for _, iid in everyone]
    parts = (everyone, slice(2)), (individuals, slice(1, 2)), (individuals, slice(1))
    readings = ((known, {tuple(line[part]) for line in lines}) for known, part in parts)
    known, listed = max(readings, key=lambda reading: len(reading[1].intersection(reading[0])))
    chosen = np.flatnonzero([person in listed for person in known])
    if not len(chosen):
        raise InputError(
            f"None of the listed people is in {name}, whose ids look like {everyone[0][1]}. "
            "List one individual id on each line, or a family id and an individual id."
        )
    absent = len(listed.difference(known))
    note = f"{len(chosen):,} of the {len(everyone):,} people in {name} were used."
    return chosen, (note + (f" {absent:,} entries of the list of people matched no one." if absent else ""),)
