"""LD scores in ldsc's layout: PREFIX.l2.ldscore.gz, with the counts of variants in PREFIX.l2.M_5_50 and PREFIX.l2.M."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache
from math import nan
from pathlib import Path

import numpy as np
import polars as pl

from ldlib.categories import Categories
from ldlib.errors import InputError
from ldlib.read.annotations import ANNOT_ENDINGS, FREQUENCY_ENDINGS, KEYS, find_files, read_categories, read_overlap
from ldlib.read.datasets import find_prefixes, locate, missing_hint, named, with_ending
from ldlib.read.kept import kept
from ldlib.read.lists import read_fields
from ldlib.results import Floats
from ldlib.tables import Chromosomes, LDScores, chromosome_name, chromosome_names, chromosome_order, clean_chromosome

SCORE_ENDINGS = (".l2.ldscore.gz", ".l2.ldscore.bz2", ".l2.ldscore", ".l2.ldscore.parquet")
MANY_CATEGORIES = 20  # more are held in single precision
KEPT_FROM = 50e6  # bytes. A set as large as a baseline model is parsed only once
Source = str | os.PathLike[str]
ScoreFiles = tuple[str, tuple[Path, ...]]  # what to call one set of scores, and its files


def read_ld_scores(
    source: Source | Sequence[Source],
    *,
    frequencies: Source | None = None,
    chromosomes: Chromosomes | None = None,
    common_only: bool = True,
) -> LDScores:
    """LD scores from a folder, a prefix, a pattern with `@` for the chromosome, one file, or a data set's name.

    Files for several chromosomes must leave none out, unless `chromosomes` says which are wanted. A list of sources
    joins their categories. Enrichment needs their .annot files beside them, and the panel's .frq files, beside them or
    at the prefix `frequencies`. With `common_only=False`, heritability refers to all the panel's variants.

    >>> from tempfile import TemporaryDirectory
    >>> scores = ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22"))
    >>> with TemporaryDirectory() as folder:
    ...     ldlib.read_ld_scores(ldlib.write_ld_scores(scores, f"{folder}/chr@")).m
    14465.0
    """
    sources = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(sources, list | tuple) or not sources:
        raise InputError("Give the LD scores' folder, prefix or name, or a list of those.")
    sets = [read_set(find_set(one), chromosomes) for one in sources]
    scores, weights = _joined([scores for scores, _ in sets]), None
    if (data_set := named(sources[0])) and "weights" in data_set.options:
        folder = locate(sources[0])
        weights = read_ld_scores(folder / data_set.options["weights"], chromosomes=chromosomes)
        frequencies = frequencies or folder / data_set.options["frequencies"]
    categories = _categories(sets, scores, frequencies, common_only)
    if len(sets) > 1:
        categories = categories.without_second_base()
    whole, names = categories.whole, categories.columns
    m_all = None if categories.m_all is None else float(categories.m_all @ whole)
    scores = replace(scores, m=float(categories.m @ whole), m_all=m_all, weights=weights)
    if len(names) == 1:
        scores = replace(scores, frame=scores.frame.rename({names[0]: "ld_score"}))
        vars(scores)["id_index"] = sets[0][0].id_index  # The rows are the same, so it need not be built again.
        return scores
    frame = scores.frame.select(pl.exclude("^.*L2$"), categories.added(whole).alias("ld_score"), *names)
    return replace(scores, frame=frame, categories=categories)


def find_set(source: Source) -> ScoreFiles:
    path, data_set = locate(source), named(source)
    inside = path / (data_set.options.get("scores", "") if data_set else "ld_scores")  # the latter as in a report
    endings = (*SCORE_ENDINGS, ".l2.M_5_50")
    found = find_prefixes(inside if data_set or inside.is_dir() else path, endings)
    prefixes = [it for it in found if not it.name.endswith("_old") or len(found) == 1]  # eur_w_ld_chr has a 6_old
    if not prefixes:
        raise InputError(
            f"No LD scores are at {source}. Give the folder or prefix of files that end in .l2.ldscore.gz, "
            f"or a named set such as eur. {missing_hint(source)}"
        )
    files = {prefix: with_ending(prefix, *SCORE_ENDINGS) for prefix in prefixes}
    if lost := next((prefix for prefix in files if not files[prefix]), None):
        raise InputError(f"{lost.name}.l2.ldscore.gz is missing from {lost.parent}. Copy or compute it again.")
    return str(source) if data_set else path.absolute().name, tuple(filter(None, files.values()))


def read_cell_list(path: Path) -> dict[str, list[ScoreFiles]]:
    """An .ldcts file: on each line a name, and prefixes between commas, from its own folder or the working one."""
    lines = read_fields(path, separators="\t")
    if any(len(line) < 2 for line in lines) or len({line[0] for line in lines}) < len(lines):
        raise InputError(f"Each line of {path.name} needs a name of its own, then the prefixes of its LD scores.")

    @cache
    def found(prefix: str) -> ScoreFiles:
        with suppress(InputError):
            return find_set(path.parent / prefix)
        return find_set(Path(prefix))

    return {name: [found(it.strip()) for it in ",".join(rest).split(",") if it] for name, *rest in lines}


def read_set(found: ScoreFiles, chromosomes: Chromosomes | None = None) -> tuple[LDScores, list[Path]]:
    """The set's table, with a column NAME + "L2" for each score and nothing counted yet, and its files' prefixes."""
    name, paths = found
    large = sum(file.stat().st_size for file in paths) >= KEPT_FROM
    with ThreadPoolExecutor(pl.thread_pool_size() * (1 if large else 2)) as pool:
        parts = list(pool.map(lambda file: kept(_read_file, file, [file]) if large else _read_file(file), paths))
    if chromosomes is not None:
        wanted = set(chromosome_names(chromosomes))
        parts = [part for part in parts if wanted & set(part.chromosomes)]
        if not parts or wanted != {chrom for part in parts for chrom in part.chromosomes}:
            listed = ", ".join(sorted(wanted))
            raise InputError(f"No choice of the files of {name} holds just the chromosomes {listed}.")
    _check_chromosomes(parts, whole=chromosomes is None)
    if not all("maf" in part.frame for part in parts):
        parts = [replace(part, frame=part.frame.drop("maf", strict=False)) for part in parts]
    if other := next((part for part in parts if part.frame.columns != parts[0].frame.columns), None):
        raise InputError(f"{parts[0].source} and {other.source} have different columns. Give the prefix of one set.")
    scores = LDScores(frame=_in_genome_order(parts), source=name, files=tuple(it.files[0] for it in parts), m=nan)
    if len(scores.id_index.repeats):
        scores = scores.keep(pl.col("variant").is_first_distinct(), otherwise="repeats an earlier id")
    return scores, [file.with_name(file.name.rpartition(".l2.ldscore")[0]) for file in scores.files]


def score_columns(scores: LDScores) -> list[str]:
    return [name for name in scores.frame.columns if name.endswith("L2")]


def _read_file(file: Path) -> LDScores:
    batches = []
    for batch in read_categories(file, KEYS | {"maf": "maf", "a1": "a1", "a2": "a2"}):
        if not KEYS.keys() <= set(batch.columns):
            raise InputError(f"{file.name} must have the columns CHR, SNP, BP and L2. Check that it holds LD scores.")
        batch = batch.with_columns(batch["pos"].cast(pl.Int64, strict=False))
        batches.append(batch.cast({pl.Float64: pl.Float32}) if batch.width > len(KEYS) + MANY_CATEGORIES else batch)
    if not any(map(len, batches)):
        raise InputError(f"{file.name} has a header but no rows. Copy or compute it again.")
    frame = pl.concat(batches).select(*KEYS, "^.*L2$", "^(maf|a1|a2)$")
    if frame.select("^.*L2$").width == 1:
        frame = frame.rename(lambda name: "L2" if name.endswith("L2") else name)
    names = frame["chrom"]
    chrom = pl.lit(chromosome_name(names[0])) if (names == names[0]).all() else clean_chromosome(names)
    return LDScores(frame=frame.with_columns(chrom=chrom.cast(pl.Categorical)), source=file.name, files=(file,), m=nan)


def _joined(sets: list[LDScores]) -> LDScores:
    """The variants that all sets have. A lone column is named after its set, and a name that is taken gets a _."""
    scores, *others = sets
    if others and "L2" in scores.frame:
        scores = replace(scores, frame=scores.frame.rename({"L2": "baseL2"}))
    for other in others:
        rows = scores.rows_in(other)
        frame = scores.frame
        for column in other.frame.select(score_columns(other))[rows.clip(0)]:
            name = column.name if column.name != "L2" else f"{other.source.rstrip('.@')}L2"
            while name in frame:
                name = f"{name.removesuffix('L2')}_L2"
            frame = frame.with_columns(column.alias(name))
        source, files = f"{scores.source} and {other.source}", scores.files + other.files
        scores = replace(scores, frame=frame, source=source, files=files)
        scores = scores.keep(pl.Series(rows >= 0), otherwise=f"not in {other.source}")
    return scores


def _categories(
    sets: list[tuple[LDScores, list[Path]]], scores: LDScores, frequencies: Source | None, common_only: bool
) -> Categories:
    names = tuple(name.removesuffix("L2") for name in score_columns(scores))
    m, m_all = _counts(sets, ".l2.M_5_50"), _counts(sets, ".l2.M")
    if m is None and len(names) > 1:  # as in PolyFun's files
        common_only = False
    if not common_only:
        m = m_all
    categories = Categories(names, np.full(len(names), nan) if m is None else m, m_all)
    annots = [[file for it in prefixes if (file := with_ending(it, *ANNOT_ENDINGS))] for _, prefixes in sets]
    counted = [file for it in sets[0][1] if common_only and (file := with_ending(it, *FREQUENCY_ENDINGS))]
    if frequencies and common_only:
        counted = find_files(locate(frequencies), FREQUENCY_ENDINGS)
        if len(counted) > len(scores.chromosomes):
            counted = [it for it in counted if "".join(re.findall(r"\d+", it.name)[-1:]) in scores.chromosomes]
        if not counted or not all(annots):
            raise InputError(f"Frequencies need .frq files at {frequencies}, and .annot files beside the scores.")
    if len(names) == 1 or not all(annots) or (common_only and not counted):
        return categories
    overlap = read_overlap(annots, counted)
    sums, scale = overlap[-1, :-1], np.fmax(overlap[-1], overlap.diagonal())[:-1]
    if len(sums) != len(names) or not (abs(sums - categories.m) <= 5 + 0.02 * scale).all():
        raise InputError(
            f"The .annot files of {scores.source} do not add up to the counts in its .l2.M files. "
            "Check that no chromosome's is missing, and that they and the frequencies were made with these scores."
        )
    return replace(categories, overlap=overlap)


def _counts(sets: list[tuple[LDScores, list[Path]]], ending: str) -> Floats | None:
    """Each category's count over all chromosomes, unless a set has no such files."""
    counts = []
    for scores, prefixes in sets:
        files = [Path(f"{prefix}{ending}") for prefix in prefixes]
        if absent := [file for file in files if not file.is_file()]:
            if len(absent) == len(files) or ending == ".l2.M":
                return None
            raise InputError(f"{absent[0].name} is missing from {absent[0].parent}. Copy or compute it again.")
        counts.append(np.sum([_read_counts(file, len(score_columns(scores))) for file in files], axis=0))
    return np.concatenate(counts)


def _read_counts(file: Path, columns: int) -> list[float]:
    fields = [field for line in read_fields(file, separators="") for field in line]
    if len(fields) != columns or not all(re.fullmatch(r"-?\d+\.?\d*([eE][-+]?\d\d?)?", field) for field in fields):
        raise InputError(f"{file.name} must hold a count of variants for each column of scores. Copy it again.")
    return [float(field) for field in fields]


def _check_chromosomes(parts: list[LDScores], *, whole: bool) -> None:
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
    if len(parts) == 1 or not numbers or not whole:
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
    return pl.concat(one if one["pos"].is_sorted() else one.sort("pos", maintain_order=True) for one in ordered)
