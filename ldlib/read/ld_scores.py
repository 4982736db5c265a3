"""LD scores in ldsc's layout: PREFIX.l2.ldscore.gz, with the counts of variants in PREFIX.l2.M_5_50 and PREFIX.l2.M."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from isal import igzip

from ldlib.errors import InputError, expect
from ldlib.read.datasets import find_prefixes, locate, named, with_ending
from ldlib.read.lists import read_fields
from ldlib.read.text import TextTable, simple
from ldlib.tables import Chromosomes, LDScores, chromosome_name, chromosome_names, chromosome_order, clean_chromosome

SCORE_ENDINGS = (".l2.ldscore.gz", ".l2.ldscore.bz2", ".l2.ldscore")
COLUMNS = {"variant": "snp", "chrom": "chr", "pos": "bp", "maf": "maf", "cm": "cm"}


def read_ld_scores(source: str | os.PathLike[str], *, chromosomes: Chromosomes | None = None) -> LDScores:
    """LD scores from a folder, a prefix, a pattern with `@` for the chromosome, one file, or a data set's name.

    Files for several chromosomes must leave none out, unless `chromosomes` says which are wanted.

    >>> scores = ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22"))
    >>> with TemporaryDirectory() as folder:
    ...     ldlib.read_ld_scores(ldlib.write_ld_scores(scores, f"{folder}/chr@")).m
    14465.0
    """
    path = locate(source)
    name = str(source) if named(source) else path.absolute().name
    inside_report = path / "ld_scores"  # where the ld_scores notebook puts them
    prefixes = find_prefixes(inside_report if inside_report.is_dir() else path, (*SCORE_ENDINGS, ".l2.M_5_50"))
    if not prefixes:
        raise InputError(
            f"No LD scores are at {source}. Give the folder or prefix of files that end in .l2.ldscore.gz, "
            "or a named set such as eur."
        )
    with ThreadPoolExecutor(2 * pl.thread_pool_size()) as pool:
        parts = list(pool.map(_read_fileset, prefixes))
    if chromosomes is None:
        _check_chromosomes(parts)
    else:
        wanted = set(chromosome_names(chromosomes))
        parts = [part for part in parts if wanted & set(part.chromosomes)]
        if not parts or wanted != {chrom for part in parts for chrom in part.chromosomes}:
            raise InputError(
                f"No choice of the files of {name} holds just the chromosomes {', '.join(sorted(wanted))}."
            )
    if len({part.frame.width for part in parts}) > 1:
        parts = [replace(part, frame=part.frame.drop("maf", strict=False)) for part in parts]
    totals = [part.m_all for part in parts if part.m_all is not None]
    scores = LDScores(
        frame=_in_genome_order(parts),
        source=name,
        files=tuple(file for part in parts for file in part.files),
        m=sum(part.m for part in parts),
        m_all=sum(totals) if len(totals) == len(parts) else None,
    )
    scores.check_for_regression()
    if len(scores.id_index.repeats):
        scores = scores.keep(pl.col("variant").is_first_distinct(), otherwise="repeats an earlier id")
    return scores


def _read_fileset(prefix: Path) -> LDScores:
    file = with_ending(prefix, *SCORE_ENDINGS)
    common, every = with_ending(prefix, ".l2.M_5_50"), with_ending(prefix, ".l2.M")
    if file is None:
        raise InputError(f"{prefix.name}.l2.ldscore.gz is missing from {prefix.parent}. Copy or compute it again.")
    frame = _read_scores(file)
    if common is None:
        raise InputError(
            f"{prefix.name}.l2.M_5_50 is missing from {prefix.parent}. It counts the common variants that heritability "
            f"refers to, and was made with {file.name}: put it beside that file."
        )
    m_all = _read_count(every) if every else None
    return LDScores(frame=frame, source=file.name, files=(file, common), m=_read_count(common), m_all=m_all)


def _read_scores(file: Path) -> pl.DataFrame:
    table = TextTable(file, [*COLUMNS.values(), "l2"])
    header = [simple(name) for name in table.names]
    scores = [at for at, name in enumerate(header) if name and name not in COLUMNS.values()]
    if not scores or not {"chr", "snp", "bp"} <= set(header):
        raise InputError(f"{file.name} must have the columns CHR, SNP, BP and L2. Check that it holds LD scores.")
    if len(scores) > 1:
        raise InputError(
            f"{file.name} holds partitioned LD scores ({len(scores)} columns, from {table.names[scores[0]]:.40}). "
            "Give scores with a single L2 column, such as the named set eur."
        )
    found = {name: header.index(COLUMNS[name]) for name in ("variant", "chrom", "pos")} | {"ld_score": scores[0]}
    found |= {"maf": header.index("maf")} if "maf" in header else {}
    batches = list(table.batches(found, list(found)[2:]))
    if not batches:
        raise InputError(f"{file.name} has a header but no rows. Copy or compute it again.")
    frame = pl.concat(batches)
    if frame["variant"].has_nulls():
        frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    frame = frame.with_columns(frame["pos"].cast(pl.Int64, strict=False))
    if frame.is_empty() or any(frame.null_count().row(0)[:4]) or not frame["ld_score"].is_finite().all():
        raise InputError(f"{file.name} has a row without its id, position or score. Copy or compute it again.")
    if (frame["chrom"] == frame["chrom"][0]).all():
        return frame.with_columns(chrom=pl.lit(chromosome_name(frame["chrom"][0]), pl.Categorical))
    return frame.with_columns(clean_chromosome(frame["chrom"]).cast(pl.Categorical))


def _read_count(file: Path) -> float:
    lines = read_fields(file, separators="")
    if len(lines) != 1 or len(lines[0]) != 1 or not re.fullmatch(r"\d+\.?\d*([eE]\+?\d\d?)?", lines[0][0]):
        raise InputError(f"{file.name} must hold one number, the count of variants. Copy or compute it again.")
    return float(lines[0][0])


def _check_chromosomes(parts: list[LDScores]) -> None:
    """One file is deliberate. Several must run from chromosome 1 without a gap, and to 22 if they look human."""
    homes: dict[str, LDScores] = {}
    for part in parts:
        for chrom in part.chromosomes:
            if homes.setdefault(chrom, part) is not part:
                raise InputError(
                    f"{homes[chrom].source} and {part.source} both hold chromosome {chrom}. "
                    "Give the prefix of one set, or a pattern with @ for the chromosome."
                )
    numbers = [int(chrom) for chrom in homes if chrom.isdecimal() and len(chrom) < 3]
    if len(parts) == 1 or not numbers:
        return
    ends = [homes[chrom].frame.select(pl.max("pos")).item() for chrom in ("1", "2") if chrom in homes]
    human = max(numbers) == 21 or (len(ends) == 2 and 245e6 < ends[0] < 250e6 and 240e6 < ends[1] < 244e6)
    last = max(22, *numbers) if human else max(numbers)
    if absent := sorted(set(range(1, last + 1)) - set(numbers)):
        file = re.sub(rf"(?<!\d){numbers[0]}(?!\d)(?=\D*\.l2\.)", str(absent[0]), homes[str(numbers[0])].source)
        raise InputError(
            f"{file} is missing from {parts[0].files[0].parent}: no file holds chromosome "
            f"{', '.join(map(str, absent))}. Copy or compute what is missing. To use only some chromosomes, join them: "
            "write_ld_scores(read_ld_scores(source, chromosomes=[...]), prefix)."
        )


def _in_genome_order(parts: list[LDScores]) -> pl.DataFrame:
    """Sorted by chromosome and position, with ties as in the files. Most files are so already."""
    frames = {
        chrom: part.frame if len(part.chromosomes) == 1 else part.frame.filter(pl.col("chrom") == chrom)
        for part in parts
        for chrom in part.chromosomes
    }
    ordered = (frames[chrom] for chrom in sorted(frames, key=chromosome_order))
    whole = pl.concat(one if one["pos"].is_sorted() else one.sort("pos", maintain_order=True) for one in ordered)
    return whole.with_columns(whole["ld_score"].rechunk())


def write_ld_scores(scores: LDScores, prefix: str | os.PathLike[str]) -> Path:
    """Write one set of files for all chromosomes, which ldsc reads with `--ref-ld PREFIX --w-ld PREFIX`.

    An `@` in the name becomes the chromosome, or the first and last of several. The prefix is returned.

    >>> with TemporaryDirectory() as folder:
    ...     prefix = ldlib.write_ld_scores(ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22")), f"{folder}/@")
    """
    expect("scores", scores, LDScores, "Use compute_ld_scores or read_ld_scores.")
    prefix = Path(f"{prefix}ld_scores" if str(prefix).endswith(os.sep) else prefix).expanduser()
    ends = dict.fromkeys(re.sub(r"\W", "_", scores.chromosomes[at]) for at in (0, -1))
    prefix = prefix.with_name(prefix.name.replace("@", "-".join(ends)))
    extra = {}
    if "maf" in scores.frame.columns:  # ldsc takes MAF for a score unless CM is there too
        extra = {"CM": pl.col("cm").fill_null(0) if "cm" in scores.frame else pl.lit(0), "MAF": pl.col("maf").round(6)}
    table = scores.frame.select(CHR="chrom", SNP="variant", BP="pos", **extra, L2=pl.col("ld_score").round(4))
    contents = {
        ".l2.M": None if scores.m_all is None else f"{scores.m_all:.15g}\n".encode(),
        ".l2.M_5_50": f"{scores.m:.15g}\n".encode(),
        ".l2.ldscore.gz": igzip.compress(table.write_csv(separator="\t").encode(), 1, mtime=0),
    }
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=prefix.parent) as staging:
            for ending, data in contents.items():
                Path(staging, ending).write_bytes(data or b"")
            # The scores go first and return last, so that they never lie beside another run's counts.
            for ending in reversed(contents):
                Path(f"{prefix}{ending}").unlink(missing_ok=True)
            for ending in filter(contents.get, contents):
                Path(staging, ending).replace(f"{prefix}{ending}")
    except OSError as error:
        raise InputError(f"LD scores cannot be written to {prefix}: {error.strerror}. Choose another place.") from error
    return prefix
