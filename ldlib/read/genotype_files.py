"""The three kinds of genotype file. Each gives its variants, its people, and a store of allele counts."""

import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ldlib.errors import InputError
from ldlib.read.datasets import with_ending
from ldlib.read.inputs import noted
from ldlib.read.lists import BIM, read_fields, read_variants, tidy_variants
from ldlib.read.text import require_bgzip_end
from ldlib.results import Floats, Indices
from ldlib.tables import CHROMOSOME_ALIASES, Region, chromosome_name

VCF_ENDINGS = (".vcf.gz", ".vcf.bgz", ".bcf", ".vcf")
ENDINGS = (".bed", ".bim", ".fam", ".pgen", ".pvar", ".pvar.zst", ".psam", *VCF_ENDINGS)
MOST_VCF_GENOTYPES = 10**9  # a VCF's are held in memory, at a byte each

Person = tuple[str, ...]  # family id and individual id
Store = Callable[[Indices, Indices], Floats]  # variants and people, by number, to people x variants counts


@dataclass(frozen=True)
class Fileset:
    files: tuple[Path, ...]
    variants: pl.DataFrame
    people: list[Person]
    store: Store


def chosen_ending(prefix: Path, asked: Path) -> str:
    """The format to read at a prefix: the one whose ending was asked for, or else the quickest that is there."""
    present = (ending for ending in (".bed", ".pgen", *ENDINGS) if with_ending(prefix, ending))
    return next((ending for ending in ENDINGS if asked.name.endswith(ending)), None) or next(present)


def open_fileset(prefix: Path, asked: Path, region: Region | None) -> Fileset:
    ending = chosen_ending(prefix, asked)
    if ending in VCF_ENDINGS:
        return _open_vcf(_member(prefix, ending), region)
    return _open_plink1(prefix) if ending in ENDINGS[:3] else _open_plink2(prefix)


def _member(prefix: Path, *endings: str) -> Path:
    if file := with_ending(prefix, *endings):
        return noted(file)
    raise InputError(f"{prefix.name}{endings[0]} is missing from {prefix.parent}. The panel needs it.")


def _optional(module: str, path: Path) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        command = shlex.join([sys.executable, "-m", "pip", "install", module])
        raise InputError(f"Reading {path.name} needs {module}. Install it with: {command}") from error


def _read_people(path: Path) -> list[Person]:
    lines = [fields for fields in read_fields(path, separators="") if not fields[0].startswith("##")]
    header = lines.pop(0) if lines and lines[0][0].startswith("#") else ["#FID"]
    people: list[Person] = [("0", fields[0]) if header[0] == "#IID" else tuple(fields[:2]) for fields in lines]
    if not people or min(map(len, people)) < 2:
        raise InputError(f"{path.name} does not list people: each line needs a family id and an individual id.")
    return people


def _open_plink1(prefix: Path) -> Fileset:
    bed, bim, fam = (_member(prefix, ending) for ending in (".bed", ".bim", ".fam"))
    with bed.open("rb") as file:
        if file.read(3) != b"\x6c\x1b\x01":
            raise InputError(f"{bed.name} does not begin as a PLINK .bed does. Copy it again, or redo --make-bed.")
    variants, people = read_variants(bim), _read_people(fam)
    needed = 3 + variants.height * -(-len(people) // 4)
    if bed.stat().st_size != needed:
        raise InputError(
            f"{bed.name} has {bed.stat().st_size:,} bytes, but {variants.height:,} variants of {len(people):,} people "
            f"need {needed:,}. It is cut short, or does not belong with {bim.name} and {fam.name}. Copy them again."
        )
    return Fileset((bed, bim, fam), variants, people, partial(_read_bed, bed, len(people), variants.height))


def _read_bed(path: Path, people: int, variants: int, rows: Indices, chosen: Indices) -> Floats:
    from bed_reader import open_bed

    with open_bed(path, people, variants, count_A1=True, num_threads=1) as bed:
        return np.asarray(bed.read((chosen, rows), dtype="float32"))


def _open_plink2(prefix: Path) -> Fileset:
    files = _member(prefix, ".pgen"), _member(prefix, ".pvar", ".pvar.zst", ".bim"), _member(prefix, ".psam", ".fam")
    variants, people = read_variants(files[1]), _read_people(files[2])
    alleles = variants["effect_allele"].str.count_matches(",", literal=True).to_numpy() + 2
    store = partial(_read_pgen, files[0], len(people), np.append(0, alleles.cumsum(dtype=np.int64)).astype(np.uintp))
    store(np.array([variants.height - 1]), np.arange(len(people)))  # a file that is cut short fails here
    return Fileset(files, variants, people, store)


def _read_pgen(path: Path, people: int, allele_offsets: Indices, rows: Indices, chosen: Indices) -> Floats:
    reader, counts = _optional("pgenlib", path).PgenReader, np.empty((len(rows), len(chosen)), np.float32)
    try:
        with reader(bytes(path), people, len(allele_offsets) - 1, chosen.astype(np.uint32), allele_offsets) as pgen:
            pgen.read_dosages_list(rows.astype(np.uint32), counts)
    except RuntimeError as error:
        raise InputError(f"{path.name} is damaged, or is not of its .pvar and .psam. Copy all three again.") from error
    return np.where(counts < 0, np.nan, counts).T


def _open_vcf(path: Path, region: Region | None) -> Fileset:
    """One row for each ALT allele of each record in the region. A haploid call counts twice, as in PLINK."""
    cyvcf2 = _optional("cyvcf2", path)
    require_bgzip_end(path)
    rows, counts = [], []
    try:
        vcf = cyvcf2.VCF(str(path), lazy=True)
        for record in _records(vcf, path, region) if vcf.samples else ():
            calls = record.genotype.array()[:, :-1]
            first, second = calls[:, 0], np.where(calls[:, -1] == -2, calls[:, 0], calls[:, -1])
            if calls.shape[1] > 2:
                raise InputError(f"{path.name} has polyploid calls at {record.POS}. ldlib's methods are for diploids.")
            for number, allele in enumerate(record.ALT, 1):
                rows.append((record.CHROM, record.ID, None, record.POS, allele, record.REF))
                count = (first == number).astype(np.int8) + (second == number)
                counts.append(np.where((first < 0) | (second < 0), np.int8(-1), count))
            if len(rows) * len(calls) > MOST_VCF_GENOTYPES:
                raise InputError(
                    f"{path.name} has more than {MOST_VCF_GENOTYPES:,} genotypes. "
                    "Give a region, or convert it once with plink2 --vcf FILE --make-pgen."
                )
    except InputError:
        raise
    except Exception as error:  # cyvcf2 raises nothing more specific
        raise InputError(f"{path.name} is damaged, or is not a VCF with GT calls ({error}).") from error
    if not vcf.samples:
        raise InputError(f"{path.name} lists sites but no people. A panel needs genotypes.")
    variants = tidy_variants(pl.DataFrame(rows, schema=BIM, orient="row"))
    store = partial(_read_calls, np.array(counts, np.int8).reshape(-1, len(vcf.samples)))
    return Fileset((path,), variants, [("0", sample) for sample in vcf.samples], store)


def _read_calls(calls: Indices, rows: Indices, chosen: Indices) -> Floats:
    counts = calls[rows].take(chosen, axis=1)
    return np.where(counts < 0, np.float32(np.nan), counts).T


def _records(vcf: Any, path: Path, region: Region | None) -> Any:
    if region is None:
        return vcf
    wanted = region.chrom, CHROMOSOME_ALIASES.get(region.chrom)
    if with_ending(path, ".tbi", ".csi"):
        names = (name for name in vcf.seqnames if chromosome_name(name) in wanted)
        return (row for name in names for row in vcf(f"{name}:{max(region.start, 1)}-{region.end}"))
    return (row for row in vcf if region.start <= row.POS <= region.end and chromosome_name(row.CHROM) in wanted)
