"""LD matrices with their variant lists. What is checked here is the files; `LD.from_matrix` checks the numbers."""

import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice, product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ldlib.errors import InputError
from ldlib.read.builds import detect_build
from ldlib.read.datasets import locate, missing_hint, with_ending
from ldlib.read.inputs import noted
from ldlib.read.lists import BIM, read_fields, read_variants, tidy_variants
from ldlib.read.text import blocks, in_advance, squeeze
from ldlib.results import Floats, Indices
from ldlib.tables import LDMatrix, Region, chromosome_order

MOST_VARIANTS = 30_000
MOST_HELD = 5_000  # variants; a larger matrix is left as it is stored, and read in parts
IDENTITY = ["variant", "chrom", "pos", "effect_allele", "other_allele"]
BINARY = (".npy", ".npz", ".bin")
WITH_ALLELES = r"(?P<variant>[^_]+)_(?P<effect_allele>[^_]+)_(?P<other_allele>[^_]+)"  # as ieugwasr labels a matrix
LIST_ENDINGS = (".bim", ".pvar", ".variants.tsv", ".parquet", ".gz", ".tsv", ".tsv.gz", ".csv", ".txt")
PLINK_ENDING = re.compile(r"(\.ld|(\.(un)?phased)?\.vcor[12]?)(\.bin)?(\.gz|\.zst)?$")


def read_ld_matrix(
    path: str | os.PathLike[str],
    *,
    variants: str | os.PathLike[str] | None = None,
    counted: str | None = None,
    region: str | Region | None = None,
) -> LDMatrix:
    """Signed correlations from .npy, .npz (dense, or sparse as PolyFun's), or PLINK's text or binary matrix.

    `path` may also be a folder of PolyFun's windows. These, and a large matrix, are read locus by locus.
    `variants` is a .bim, or a table of ids and alleles; by default, the one named like the matrix.
    `counted` says which allele a PLINK matrix counts, where its log does not show it: "listed" (the list's, as with
    --keep-allele-order or ref-based) or "minor" (PLINK's default; the list must then give frequencies).

    >>> np.save("ld.npy", [[1.0]])
    >>> _ = Path("ld.bim").write_text("22 rs1 0 100 A G")
    >>> ldlib.read_ld_matrix("ld.npy").matrix
    array([[1.]])
    """
    file, region = locate(path), Region.parse(region) if region else None
    if not file.exists():
        raise InputError(f"There is no LD matrix at {path}. {missing_hint(path)}")
    if file.suffix == ".bcor":
        raise InputError(f"{file.name} is in LDstore's own format. Export its matrix as text, with --bcor-to-text.")
    if file.is_dir() and (variants or counted):
        raise InputError(f"Each window in {file.name} has its own list of variants. Leave out variants and counted.")
    result = _read_windows(file, region) if file.is_dir() else _read_file(file, variants, counted, region)
    if not len(result):
        raise InputError(f"{file.name} has no variants in {region or 'it'}. Check the chromosome and the build.")
    return result


def _read_file(
    file: Path, variants: str | os.PathLike[str] | None, counted: str | None, region: Region | None
) -> LDMatrix:
    prefix = file.with_name(PLINK_ENDING.sub("", file.name)) if PLINK_ENDING.search(file.name) else file.with_suffix("")
    beside = (found for ending in LIST_ENDINGS if (found := with_ending(prefix, ending)) and found != file)
    listing = locate(variants) if variants else next(beside, file)
    if listing == file and (file.suffix in BINARY or not re.search(rb"rs\d+_[A-Z]+_[A-Z]", next(blocks(file)))):
        raise InputError(f"{file.name} needs a list of its variants and their alleles: give a .bim or a table of them.")
    frame = tidy_variants(pl.DataFrame(schema=BIM)) if listing == file else read_variants(listing)
    if ids := with_ending(file, ".vars") or with_ending(prefix, ".snplist"):  # PLINK's record of the rows
        frame = _in_order(frame, [fields[0] for fields in read_fields(ids, separators="")], ids, listing)
    matrix, labels = _load(file, len(frame))
    if labels and labels[0] not in frame["variant"] and all(re.fullmatch(WITH_ALLELES, label) for label in labels):
        named = pl.Series(labels).str.extract_groups(WITH_ALLELES).struct.unnest()
        places = frame.filter(pl.col("variant").is_unique()).select("variant", "chrom", "pos")
        frame, counted, listing = (
            tidy_variants(named.join(places, "variant", "left", maintain_order="left")),
            "listed",
            file,
        )
    else:
        frame = _in_order(frame, labels, file, listing) if labels else frame
        counted = _counted_allele(file, prefix, listing, counted)

    size, build = len(frame), detect_build(frame)
    frame = frame.drop("cm").with_columns(row=pl.int_range(pl.len())).filter(region.holds() if region else True)
    note = f"{file.name} is taken to count the {counted} allele of each variant in {listing.name}."
    on_disk = isinstance(matrix, np.memmap)
    stored = partial(_read_stored, {str(file.absolute()): np.arange(size)}) if on_disk else partial(_among, matrix)
    result = LDMatrix(frame=frame, source=file.name, files=(file, listing), notes=(note,), build=build, matrix=stored)
    if len(frame) <= MOST_HELD:
        dense = _among(matrix, frame["row"].to_numpy())
        result = replace(result, frame=frame.with_columns(row=pl.int_range(pl.len())), matrix=dense)
        result = result.keep(np.nan_to_num(dense.diagonal()) != 0, otherwise="does not vary in the LD matrix's panel")
    return _count_minor(result, listing) if counted == "minor" else result


def _read_windows(folder: Path, region: Region | None) -> LDMatrix:
    """PolyFun's overlapping windows. A variant has one `row`, however many of them hold it."""
    names = filter(None, (re.fullmatch(r"chr(\w+)_(\d+)_(\d+)\.npz", file.name) for file in folder.iterdir()))
    files = {Region.parse(name.expand(r"\1:\2-\3")): folder.absolute() / name[0] for name in names}
    windows = sorted(files, key=lambda window: (chromosome_order(window.chrom), window.start))
    if region:
        windows = [w for w in windows if w.chrom == region.chrom and w.start <= region.end and region.start <= w.end]
    if not windows:
        raise InputError(f"{folder} has no window for {region or 'any region'}, named as chr1_1_3000001.npz is.")
    held, parts, count, last = {}, [], 0, None
    for window in windows:
        listed = read_variants(files[window].with_suffix(".gz")).with_columns(row=pl.lit(None, pl.Int64)).drop("cm")
        if last is not None:
            listed = listed.update(last.unique(IDENTITY), on=IDENTITY)
        is_new = listed["row"].is_null()
        last = listed.with_columns(pl.col("row").fill_null(count + is_new.cum_sum() - 1))
        held[str(files[window])] = last["row"].to_numpy()  # Resuming would read every Path, to take its checksum.
        parts.append(last.filter(is_new))
        count += len(parts[-1])
    frame = pl.concat(parts)
    return LDMatrix(
        frame=frame.filter(region.holds() if region else True),
        source=folder.name,
        build=detect_build(frame),
        matrix=partial(_read_stored, held),
        windows=tuple(windows),
    )


def _read_stored(files: Mapping[str, Indices], rows: Indices) -> Floats:
    """The correlations among some rows, from the first file that holds them all."""
    for file, held in files.items():
        if rows[0] in held and np.isin(rows, held).all():
            order = np.argsort(held)
            return _among(_load(Path(file), len(held))[0], order[np.searchsorted(held, rows, sorter=order)])
    raise InputError("No one window of the LD holds all the variants of this locus. Give a narrower region.")


def _counted_allele(file: Path, prefix: Path, listing: Path, counted: str | None) -> str:
    """Recounting one variant negates its row and column, which no check of the matrix itself can see."""
    log = with_ending(prefix, ".log")
    record = noted(log).read_text(errors="replace") if log else ""
    record = record if file.name in record else ""  # a later run may have replaced the log
    if ".vcor2" in file.suffixes or re.search(r"^\s+--r2", record, re.MULTILINE):
        raise InputError(f"{file.name} holds r-squared, which has lost the signs. Make it with --r or --r-unphased.")
    if counted and counted not in ("listed", "minor"):
        raise InputError(f"The counted allele is 'listed' or 'minor', not '{counted}'.")
    ignored = "--keep-allele-order" in record and ".vcor1" in file.suffixes and "ref-based" not in record
    if ignored and counted != "minor":
        raise InputError(f"PLINK 2 ignored --keep-allele-order in making {file.name}. Make it again with ref-based.")
    if listing.suffix in (".bim", ".pvar") and re.search(r"--keep-allele-order|\bref-based", record) and not ignored:
        return "listed"
    from_plink = PLINK_ENDING.search(file.name) or (listing.suffix == ".bim" and file.suffix not in (".npy", ".npz"))
    if from_plink and not counted:
        raise InputError(
            f"{file.name} does not record which allele it counts, and the signs of r depend on that. By default PLINK "
            f"counts the minor allele, which need not be the one in {listing.name}. If the matrix was made with "
            "--keep-allele-order (PLINK 2: ref-based), set counted to 'listed'. Otherwise make it again so, or give "
            "the genotypes as the panel, or set counted to 'minor' and give a variant list with frequencies."
        )
    return counted or "listed"


def _count_minor(result: LDMatrix, listing: Path) -> LDMatrix:
    if "frequency" not in result.frame.columns:
        raise InputError(f"{listing.name} needs a column named frequency: its first allele's, in the matrix's people.")
    swap, first, second = pl.col("frequency") > 0.5, pl.col("effect_allele"), pl.col("other_allele")
    result = result.keep((pl.col("frequency") - 0.5).abs() > 1e-4, otherwise="has no clear minor allele")
    frame = result.frame.with_columns(
        effect_allele=pl.when(swap).then(second).otherwise(first),
        other_allele=pl.when(swap).then(first).otherwise(second),
    )
    return replace(result, frame=frame.drop("frequency"))


def _in_order(frame: pl.DataFrame, ids: list[str], record: Path, listing: Path) -> pl.DataFrame:
    if ids == frame["variant"].to_list():
        return frame
    unique = frame.filter(pl.col("variant").is_unique())
    ordered = pl.Series("variant", ids, pl.String).to_frame().join(unique, "variant", "left", maintain_order="left")
    if len(lost := ordered.filter(pl.col("effect_allele").is_null())):
        raise InputError(f"{record.name} names {lost['variant'][0]:.40}, which {listing.name} must list exactly once.")
    return ordered


def _load(file: Path, size: int) -> tuple[Any, list[str]]:
    """The matrix, left on disk or sparse where it can be, and the ids in its header if it has one."""
    if noted(file).suffix == ".bin":
        return _load_binary(file, size), []
    matrix, labels = (_load_numpy(file), []) if file.suffix in BINARY else _load_text(file, size)
    if not labels and matrix.shape != (size, size):
        raise InputError(
            f"{file.name} has the shape {matrix.shape}, but its list has {size:,} variants. "
            "Give a square matrix, and the list that it was made from."
        )
    return matrix, labels


def _load_numpy(file: Path) -> Any:
    try:
        stored = np.load(file, mmap_mode="r")
        if not isinstance(stored, np.ndarray):
            with stored as arrays:
                if "format" in arrays:
                    from scipy.sparse import csr_array, load_npz

                    return csr_array(load_npz(file))
                [stored] = [array for array in arrays.values() if array.ndim == 2]
        if stored.dtype.kind not in "fiu":
            raise ValueError
    except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{file.name} is damaged, or does not hold exactly one matrix of numbers.") from error
    return stored


def _load_binary(file: Path, size: int) -> Floats:
    """A square, or a lower triangle as one long row."""
    for dtype, shape in product(map(np.dtype, ("<f4", "<f8")), [(size, size), (size * (size + 1) // 2,)]):
        if file.stat().st_size == np.prod(shape) * dtype.itemsize > 0:
            return np.memmap(file, dtype, mode="r", shape=shape)
    raise InputError(
        f"{file.name} has {file.stat().st_size:,} bytes, which fits no matrix of the {size:,} listed variants. "
        "It is cut short, or the list is not the one that it was made from."
    )


def _load_text(file: Path, listed: int) -> tuple[Floats, list[str]]:
    """A square or a lower triangle. Its first row tells its size, so one that is too large is never read."""
    header, lines = b"", _spaced_lines(file)
    while (first := next(lines, b"")) and (not _is_number(first.split()[-1]) or _numbers_columns(first)):
        header = first
    names, width = header.decode(errors="replace").split(), len(first.split())
    if {"SNP_A", "ID_A"} & set(names):
        raise InputError(f"{file.name} lists pairs, and leaves out the weaker ones. Make a matrix with --r square.")
    has_label = width > 1 and not _is_number(first.split()[0])
    named_rows = len(names) >= width - 1 if has_label else len(names) == width - 1 > 0 and width != listed
    size = listed if width == 1 else width - named_rows
    if not 0 < size <= MOST_VARIANTS:
        raise InputError(f"{file.name} has {size:,} variants. A matrix as text must have from 1 to {MOST_VARIANTS:,}.")
    matrix, done = np.zeros((size, size), np.float32 if size > 5000 else np.float64), 0
    rows = (line.partition(b" ")[2] if named_rows else line for line in chain([first], lines))
    while batch := list(islice(rows, 1 + 500_000 // size)):
        filled = np.tri(len(batch), size, done if width == 1 else size, dtype=bool)
        if done + len(batch) > size or [line.count(b" ") + 1 for line in batch] != filled.sum(axis=1).tolist():
            break
        column = b"\n".join(batch).replace(b" ", b"\n").replace(b"NA", b"nan")
        values = pl.read_csv(column, has_header=False, separator=" ", schema={"r": pl.Float64}, ignore_errors=True)["r"]
        if values.has_nulls():
            row = done + filled.nonzero()[0][values.is_null().arg_true()[0]]
            raise InputError(f"Row {row + 1} of {file.name} holds something that is not a number.")
        matrix[done : done + len(batch)][filled] = values.to_numpy()
        done += len(batch)
    if batch or done < size:
        raise InputError(f"{file.name} is not square, nor a triangle, with {size:,} rows. Export it again.")
    return matrix, names[-size:] if len(names) >= size and not _numbers_columns(header) else []


def _spaced_lines(file: Path) -> Iterator[bytes]:
    """The lines that hold anything, with single spaces between their fields."""
    texts = blocks(file)
    first = next(texts)
    comma = b" " if re.match(rb"\s*[^\t;\n]*(\n|$)", first) else b"."  # beside tabs or semicolons, a decimal comma
    spaces = bytes.maketrans(b',;"\t', comma + b"   ")
    squeezed = in_advance(lambda text: squeeze(text.translate(spaces)), chain([first], texts))
    return (line for text in squeezed for line in text.split(b"\n") if line.strip())


def _numbers_columns(line: bytes) -> bool:
    """Whether a header only counts, as pandas (0, 1, 2) and R (V1, V2, V3) write it for a matrix without names."""
    names = line.split()
    counting = ([prefix + b"%d" % (first + k) for k in range(len(names))] for prefix, first in ((b"", 0), (b"V", 1)))
    return len(names) > 2 and names in counting


def _is_number(field: bytes) -> bool:
    return re.fullmatch(rb"[-+]?([\d.]+(e[-+]?\d+)?|nan?)", field.lower()) is not None


def _among(matrix: Any, rows: Indices) -> Floats:
    """The square of some rows. A triangle may be all that is stored: by PolyFun with half the diagonal."""
    if len(rows) > MOST_VARIANTS:
        raise InputError(
            f"The locus has {len(rows):,} variants, and the limit is {MOST_VARIANTS:,}. Narrow the region."
        )
    if matrix.ndim == 1:
        starts = rows.astype(int) * (rows + 1) // 2
        return np.array(
            [
                matrix[np.maximum(starts, start) + np.minimum(rows, row)]
                for row, start in zip(rows, starts, strict=True)
            ],
            ndmin=2,
        )
    is_sparse = not isinstance(matrix, np.ndarray)
    part = matrix[rows][:, rows].toarray() if is_sparse else matrix[np.ix_(rows, rows)]
    dense: Floats = np.asarray(part, np.promote_types(matrix.dtype, np.float32))
    halved = is_sparse and np.isclose(np.nan_to_num(dense.diagonal()).max(initial=0), 0.5)
    if halved or not any(values[rows > row].any() for row, values in zip(rows, dense, strict=True)):
        diagonal = dense.diagonal() * (2 if halved else 1)
        dense = dense + dense.T
        np.fill_diagonal(dense, diagonal)
    return dense
