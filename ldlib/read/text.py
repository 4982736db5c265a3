"""Text tables as people save them: decompressed, with the header found, and parsed a block at a time."""

import bz2
import csv
import lzma
import re
import zlib
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import lru_cache
from io import BufferedReader
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile, ZipFile

import numpy as np
import polars as pl
from isal import igzip, isal_zlib

from ldlib.errors import InputError
from ldlib.read.datasets import missing_hint
from ldlib.read.inputs import noted
from ldlib.read.numbers import Numbers

Item = TypeVar("Item")
Result = TypeVar("Result")
MAX_LINE = 4 << 20  # bytes; also the size of a block
AHEAD = 2  # blocks
MAX_COLUMNS = 10_000
_DAMAGE: Any = OSError, EOFError, RuntimeError, ValueError, BadZipFile, lzma.LZMAError, zlib.error, isal_zlib.error
_BGZIP_END = b"\x1b\x00\x03" + bytes(9)


@lru_cache(4096)
def simple(name: str) -> str:
    """What column names are compared by: `P-value`, `p.value` and `PValue` are the same."""
    return re.sub(r"[\W_]", "", name.lower())


def require_bgzip_end(path: Path) -> None:
    """A bgzip file that was cut between two blocks is still valid gzip, so look for its end marker."""
    with path.open("rb") as file:
        if re.match(rb"(?s)\x1f\x8b.{10}BC", file.read(14)):
            file.seek(-len(_BGZIP_END), 2)
            if file.read() != _BGZIP_END:
                raise InputError(f"{path.name} is cut short (bgzip's end marker is missing). Download it again.")


def _open(path: Path, stack: ExitStack) -> Any:
    file = stack.enter_context(noted(path).open("rb"))
    start = file.peek(16)
    if start.startswith(b"\x1f\x8b"):
        if file.seekable():
            require_bgzip_end(path)
        return igzip.IGzipFile(fileobj=file)  # type: ignore[no-untyped-call]
    if start.startswith(b"BZh"):
        return bz2.BZ2File(file)
    if start.startswith(b"\xfd7zXZ"):
        return lzma.LZMAFile(file)
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        import pyarrow

        return BufferedReader(pyarrow.CompressedInputStream(file, "zstd"))
    if start.startswith(b"PK\x03\x04"):
        archive = ZipFile(file)
        members = [name for name in archive.namelist() if not re.search(r"(?i)/$|__MACOSX|read_?me|\.DS_Store", name)]
        if len(members) != 1:
            held = "is an Excel workbook" if "xl/workbook.xml" in members else f"holds {members[:5]}"
            raise InputError(f"{path.name} {held}. Save the one table that you want as a text file.")
        member = archive.open(members[0])
        return igzip.IGzipFile(fileobj=member) if members[0].endswith("gz") else member  # type: ignore[no-untyped-call]
    return file


def in_advance(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map(function, items)`, with the next few items fetched in one thread and worked on in others."""
    with ThreadPoolExecutor(AHEAD) as workers, ThreadPoolExecutor(1) as fetcher:
        started = (workers.submit(function, item) for item in items)
        coming = deque(fetcher.submit(next, started, None) for _ in range(AHEAD))
        while task := coming.popleft().result():
            coming.append(fetcher.submit(next, started, None))
            yield task.result()


def blocks(path: Path) -> Iterator[bytes]:
    """A file's text, decompressed, in blocks of whole lines."""

    def read() -> bytes:
        block: bytes = stream.read(MAX_LINE) + stream.readline(MAX_LINE)
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if len(block) - block.rfind(b"\n", 0, -1) > MAX_LINE + 2:
            raise InputError(f"{path.name} has a line longer than the limit of {MAX_LINE >> 20} MiB. Is it a table?")
        return block

    try:
        with ExitStack() as stack:
            stream = _open(path, stack)
            block = read().removeprefix(b"\xef\xbb\xbf")
            if not block or block.isspace():
                raise InputError(f"{path.name} is empty. Download or export it again.")
            if re.match(rb"(?i)\s*<(!doctype|html|head|\?xml)", block):
                raise InputError(f"{path.name} is a web page, not data. Download it again from the file's own link.")
            if b"\0" in block[:1024]:
                raise InputError(f"{path.name} is not UTF-8 text. Unpack it, or save it as UTF-8.")
            while block:
                yield block
                block = read()
    except InputError:
        raise
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. {missing_hint(path)}") from error
    except _DAMAGE as error:
        raise InputError(f"{path.name} is damaged or cut short ({error}). Download it again.") from error


def _split(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip() if separator == " " else line
    try:
        return [field.strip() for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return []


def _trim(fields: list[str]) -> list[str]:
    return fields[: max((i + 1 for i, field in enumerate(fields) if field), default=0)]


class TextTable:
    """A table whose header is the early line with the most `known` names. Its batches can be read once."""

    def __init__(self, path: Path, known: Collection[str]) -> None:
        self.source, self._blocks = path.name, blocks(path)
        first = next(self._blocks)
        unread = re.finditer(rb"(?m)^(?!##)[ \t,;]*[^\s,;].*\n?", first)

        def decoded(line: re.Match[bytes]) -> str:
            return line[0].decode(errors="replace").rstrip("\n")

        def recognised(line: str, separator: str) -> int:
            return len({simple(name) for name in line.split(separator.strip(" ") or None, 200)[:200]} & set(known))

        lines, scores = list[re.Match[bytes]](), list[int]()
        for line in islice(unread, 200):
            lines.append(line)
            text = decoded(line)
            scores.append(max(recognised(text, mark) for mark in "\t,;| " if mark == " " or mark in text))
            if max(scores) > 2 and scores[-3:] == [0, 0, 0] and re.search(r"\d[.,]\d", text):
                break  # well into the rows
        if not scores:
            raise InputError(f"{self.source} holds no table. Download or export it again.")
        at = scores.index(max(scores)) if max(scores) > 1 else 0
        self._header, *below = map(decoded, islice(chain(lines, unread), at, at + 9))

        def suits(separator: str) -> tuple[bool, int]:
            width, rows = len(_trim(_split(self._header, separator))), [_split(text, separator) for text in below]
            fits = width > 1 and any(len(_trim(row)) - 1 <= width <= len(row) for row in rows)
            return fits, recognised(self._header, separator)

        self._separator = max((mark for mark in "\t,;| " if mark in "\t " or mark in self._header), key=suits)
        self.names = _trim(_split(self._header, self._separator))
        if len(self.names) > MAX_COLUMNS:
            raise InputError(f"{self.source} has more than the limit of {MAX_COLUMNS:,} columns. Cut it down.")
        rows = [_trim(_split(text, self._separator)) for text in below]
        if len({row[0] for row in rows if len(row) == len(self.names) + 1 and row[0].isdigit()}) == len(rows) > 1:
            self.names.insert(0, "")  # R leaves its column of row numbers unnamed
        self.preamble = first[: lines[at].start()].decode(errors="replace")
        self._first, self._line = first[lines[at].end() :], self.preamble.count("\n") + 2
        self._numbers, self._missing = Numbers(self.source), frozenset[str]()
        self._has_commas = any(re.fullmatch(r"-?\d+,\d+", cell) for row in rows for cell in row)

    def batches(self, columns: Mapping[str, int], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        """The columns at the given indices under new names: Float64 for those in `numbers`, otherwise text."""

        def numbered() -> Iterator[tuple[bytes, range]]:
            for block in filter(None, chain([self._first], self._blocks)):
                start = self._line
                self._line += _count(block, "\n") + (not block.endswith(b"\n"))
                yield block, range(start, self._line)

        floats, labels = () if self._has_commas else numbers, {name: self.names[columns[name]] for name in numbers}
        mapped = in_advance if len(self._first) > MAX_LINE * 3 // 4 else map  # one block is not worth any threads
        for batch in mapped(lambda part: self._read(part[0], part[1], columns, floats), numbered()):
            if batch is not None:
                yield self._numbers.convert(batch, labels)

    def _read(
        self, block: bytes, lines: range, columns: Mapping[str, int], floats: Collection[str]
    ) -> pl.DataFrame | None:
        """One block's rows. If the separators add up and every row reaches the last column, none needs mending."""
        mark, last = self._separator, len(self.names) - 1
        if mark == " " and b" " not in block:
            mark = "\t"
        if mark == " " and (b"\t" in block or _count(block, mark) != last * len(lines)):
            block = squeeze(block)
        if _count(block, mark) == last * len(lines):
            final = next((name for name, i in columns.items() if i == last), "")
            frame = self._parse(block, mark, {**columns, final: last}, floats)
            if frame is not None and frame.height == len(lines):
                even = not frame[final].has_nulls() or (_widths(block, mark) == last + 1).all()
                if even and (pl.Float64 in frame.dtypes or self._header.encode() not in block):
                    return frame[list(columns)]
        if not (block := self._mended(block, mark, lines)):
            return None
        frame = self._parse(block, mark, columns, floats)
        if frame is None or frame.height != _count(block, "\n"):
            raise InputError(f"{self.source} has a quotation mark that is not closed on its line. Remove it.")
        return frame

    def _parse(
        self, block: bytes, mark: str, columns: Mapping[str, int], floats: Collection[str]
    ) -> pl.DataFrame | None:
        """The columns of a block, all as text unless `floats` hold plain numbers. None if it is no table."""
        from_end = {name: columns[name] - len(self.names) for name in floats}
        if len(floats) > 10 and (flags := _last_flags(block, mark, -min(from_end.values()))) is not None:
            others = {name: i for name, i in columns.items() if name not in floats}
            texts = self._parse(block, mark, others or {"": 0}, ())
            if texts is not None and texts.height == flags.shape[1]:
                numbers = [pl.Series(name, flags[i]).cast(pl.Float64) for name, i in from_end.items()]
                return texts.hstack(numbers)[list(columns)]
        kinds = {columns[name]: pl.Float64 for name in floats}
        quoted = b'"' in block and (block[:1] == b'"' or b'\n"' in block or f'{mark}"'.encode() in block)
        try:
            frame = pl.read_csv(
                block,
                has_header=False,
                separator=mark,
                schema={str(i): kinds.get(i, pl.String) for i in range(len(self.names))},
                columns=sorted(set(columns.values())),
                null_values=list(self._missing) or None,
                quote_char='"' if quoted else None,
                encoding="utf8" if block.isascii() else "utf8-lossy",
            )
        except pl.exceptions.PolarsError:
            if not floats or (texts := self._parse(block, mark, columns, ())) is None:
                return None
            for name in floats:  # Each spelling of "missing" slows the parser, so it learns only those in use.
                self._missing |= set(texts[name].filter(texts[name].is_in(["NA", "#NA", "."])).unique())
            return texts
        frame = pl.DataFrame({name: frame[str(i)] for name, i in columns.items()})
        padded = mark != " " and b" " in block
        return frame.with_columns(pl.col(pl.String).str.strip_chars(' "')) if padded else frame

    def _mended(self, block: bytes, mark: str, numbers: range) -> bytes:
        """A block without blank rows, comments and repeated headers, in which each line is as wide as the header."""
        width, lines, header = len(self.names), block.split(b"\n")[: len(numbers)], self._header.encode()
        widths, headers = _widths(b"\n".join(lines) + b"\n", mark), (header, squeeze(header))
        for i in np.flatnonzero((widths != width) | np.array([line in headers for line in lines])):
            text = lines[i].decode(errors="replace")
            fields = _split(text, mark) if text.strip() else []
            used, is_whole = _trim(fields), i + 1 < len(lines) or block.endswith(b"\n")
            if not used or text.startswith(("#", "```")) or used == self.names:
                lines[i] = b""
            elif len(used) <= width <= len(fields) or (len(fields) == 1 and is_whole):
                cells = (fields + [""] * width)[:width]  # ldsc writes an id alone for a variant that it lacks
                lines[i] = mark.join('"' + cell.replace('"', '""') + '"' for cell in cells).encode()
            else:
                raise InputError(
                    f"{self.source}: line {numbers[i]} has {len(fields)} fields, but the header has {width}. "
                    "If the file was cut short, download it again; otherwise mend that line."
                )
        return b"".join(line + b"\n" for line in lines if line)


def _last_flags(block: bytes, mark: str, count: int) -> Any:
    """The last columns, if they hold only 0 and 1 as most annotations do. They need no parser."""
    text = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(text == ord("\n"))
    if not len(ends) or ends[0] < 2 * count:
        return None
    fields = np.lib.stride_tricks.sliding_window_view(text, 2 * count)[ends - 2 * count].view(np.uint16)
    zero, one = (fields == np.frombuffer(f"{mark}{digit}".encode(), np.uint16) for digit in "01")
    return one.T.copy().view(np.uint8) if (zero | one).all() else None


def _count(block: bytes, mark: str) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(mark)))


def _widths(block: bytes, separator: str) -> Any:
    """The number of fields in each line."""
    text = np.frombuffer(block, np.uint8)
    starts, marks = np.r_[0, np.flatnonzero(text == ord("\n"))[:-1] + 1], text == ord(separator)
    if b'"' in block:
        marks &= ~np.logical_xor.accumulate(text == ord('"'))
    return np.add.reduceat(marks.view(np.uint8), starts, dtype=np.uint16).astype(int) + 1


def squeeze(block: bytes) -> bytes:
    """Padded columns with one space between them."""
    text = np.frombuffer(block.replace(b"\t", b" "), np.uint8)
    text = pl.Series(text).filter((text != ord(" ")) | np.r_[text[1:] > ord(" "), False]).to_numpy()
    return pl.Series(text).filter((text != ord(" ")) | np.r_[False, text[:-1] != ord("\n")]).to_numpy().tobytes()


def find_columns(names: Iterable[str], columns: Mapping[str, str]) -> dict[str, int]:
    """Where a header has `columns`. Each maps our name to the file's possible names, best first, between spaces."""
    header, found = [simple(name) for name in names], dict[str, int]()
    for name, synonyms in columns.items():
        if places := [header.index(word) for word in map(simple, synonyms.split()) if word in header]:
            found[name] = places[0]
    return found


def read_table(path: Path, *, columns: Mapping[str, str], numbers: Collection[str] = ()) -> pl.DataFrame:
    """Those of `columns` that a file has, as `find_columns` finds them."""
    table = TextTable(path, {simple(word) for synonyms in columns.values() for word in synonyms.split()})
    found = find_columns(table.names, columns)
    if not found:
        raise InputError(f"{path.name} has none of the columns {', '.join(columns)}. It begins {table.names[:8]}.")
    if not (batches := list(table.batches(found, [name for name in numbers if name in found]))):
        raise InputError(f"{path.name} has a header but no rows. Download or export it again.")
    return pl.concat(batches).filter(pl.any_horizontal(pl.all().is_not_null()))
