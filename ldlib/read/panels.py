"""Reference panels: PLINK 1, PLINK 2 and VCF, in one fileset or one for each chromosome."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ldlib.errors import InputError
from ldlib.read.datasets import find_prefixes, locate, named
from ldlib.read.genotype_files import ENDINGS, VCF_ENDINGS, Fileset, Person, Store, chosen_ending, open_fileset
from ldlib.read.lists import read_fields
from ldlib.results import Floats, Indices
from ldlib.tables import Panel, Region, chromosome_key

People = str | os.PathLike[str] | Iterable[str]


def read_panel(
    source: str | os.PathLike[str], *, region: str | Region | None = None, people: People | None = None
) -> Panel:
    """A panel's variants. Its genotypes are read when asked for.

    `source` is a file, a prefix, a folder, a pattern with `@` for the chromosome, or a data set's name.
    `people` is a list of individual ids, or a file of them such as PLINK's --keep takes.
    The counted allele is column 5 of a .bim, and ALT otherwise.
    """
    path, region = locate(source).absolute(), None if region is None else Region.parse(region)
    name = str(source) if named(source) else path.name
    prefixes = find_prefixes(path, ENDINGS)
    if not prefixes:
        raise InputError(
            f"No panel is at {source}. Give a .bed, .pgen, .vcf.gz or .bcf file, its prefix, its folder, "
            "or a pattern with @ for the chromosome."
        )
    wanted = [prefix for prefix, chrom in prefixes.items() if region and chrom == region.chrom] or prefixes
    filesets = [open_fileset(prefix, path, region) for prefix in wanted]
    _check_together(filesets, name)

    everyone = filesets[0].people
    chosen, notes = (None, ()) if people is None else _choose(everyone, people, name)
    frame = pl.concat(fileset.variants for fileset in filesets).with_row_index("row")
    frame = frame.select(pl.exclude("row"), pl.col("row").cast(pl.Int64))
    if region:
        frame = frame.filter(region.holds())
    if frame.is_empty():
        where = f" in {region}. Check the chromosome, and that the region is in the panel's build" if region else ""
        raise InputError(f"{name} has no variants{where}.")
    starts = np.cumsum([0, *(fileset.variants.height for fileset in filesets)])
    size = len(everyone if chosen is None else chosen)
    panel = Panel(
        frame=frame,
        source=name,
        files=tuple(file for fileset in filesets for file in fileset.files),
        notes=notes,
        people=size,
        read_rows=_Rows(tuple(fileset.store for fileset in filesets), starts, chosen, size),
    )
    several = pl.col("effect_allele").str.contains(",", literal=True)
    if frame.select(several.any()).item():
        return panel.keep(~several, otherwise="has several alternative alleles in one row of the panel")
    return panel


def is_vcf(source: str) -> bool:
    """Whether `read_panel` would read this source as VCF, and so hold all its genotypes in memory."""
    path = locate(source)
    return any(chosen_ending(prefix, path) in VCF_ENDINGS for prefix in find_prefixes(path, ENDINGS))


@dataclass(frozen=True)
class _Rows:
    """Reads rows that are numbered through all the filesets. It pickles, so a cluster's workers can use it."""

    stores: tuple[Store, ...]
    starts: Indices
    chosen: Indices | None
    people: int

    def __call__(self, rows: Indices) -> Floats:
        rows = np.asarray(rows, dtype=np.intp)
        homes = np.searchsorted(self.starts, rows, side="right") - 1
        if len(rows) and homes.min() == homes.max():
            return self.stores[int(homes[0])].read(rows - self.starts[homes[0]], self.chosen)
        counts = np.empty((self.people, len(rows)), np.float32, order="F")
        for home in set(homes.tolist()):
            counts[:, homes == home] = self(rows[homes == home])
        return counts


def _check_together(filesets: Sequence[Fileset], name: str) -> None:
    """Several filesets make one panel only if they are different chromosomes of the same people."""
    homes: dict[str, Path] = {}
    for fileset in filesets if len(filesets) > 1 else ():
        file = fileset.files[0]
        if [iid for _, iid in fileset.people] != [iid for _, iid in filesets[0].people]:
            raise InputError(
                f"{file.name} and {filesets[0].files[0].name} do not hold the same people in the same order, "
                f"so {name} is not one panel. Give the prefix of one, or a pattern with @ for the chromosome."
            )
        for chrom in fileset.variants.select(chromosome_key(pl.col("chrom").unique())).to_series():
            if homes.setdefault(chrom, file) != file:
                raise InputError(
                    f"{homes[chrom].name} and {file.name} both hold chromosome {chrom}. "
                    "Give the prefix of one, or a pattern with @ for the chromosome."
                )


def _choose(everyone: Sequence[Person], people: People, name: str) -> tuple[Indices, tuple[str, ...]]:
    """The places of the listed people. A list may give family and individual ids, or the individual id first."""
    if isinstance(people, str | os.PathLike):
        lines = {tuple(fields[:2]) for fields in read_fields(Path(people).expanduser())}
    else:
        lines = {(str(person),) for person in people}
    individuals = [(iid,) for _, iid in everyone]
    readings = [(everyone, lines), (individuals, {line[1:] for line in lines}), (individuals, {x[:1] for x in lines})]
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
