"""How two folders of one report differ, beyond the rounding that differs between processors."""

import gzip
import math
import re
from collections.abc import Iterator, Mapping
from csv import DictReader
from html import unescape
from itertools import zip_longest
from pathlib import Path
from typing import Any

TOLERANCE = 2e-4  # of a column's scale; single-precision products differ between processors in about the fifth digit
_PROBABILITY, _P_VALUE = re.compile(r"H\d|.*pip|.*probability"), re.compile(r"(.*_)?[pq]")
_NUMBER = r"-?\d+(?:\.(\d+))?(?:e([-+]?\d+))?"


def contents(path: Path) -> Any:
    """A table's rows, or the lines of any other text."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
            if path.suffix == ".tsv" or path.name.endswith(".ldscore.gz"):
                return list(DictReader(file, delimiter="\t"))
            return re.findall(r"[^\s,()]+", file.read())
    except (OSError, EOFError, ValueError):
        return "unreadable"


def differences(saved: Any, fresh: Any, where: str, *, only_saved: bool = False) -> Iterator[str]:
    """Of mappings, lists and single values. `only_saved` passes over what a later version has added."""
    if isinstance(saved, list) and isinstance(fresh, list) and len(saved) != len(fresh):
        yield f"{where}: {len(saved):,} rows in the report, {len(fresh):,} in the rerun"
    elif isinstance(saved, Mapping) and isinstance(fresh, Mapping):
        for key in saved if only_saved else {**saved, **fresh}:
            pair = saved.get(key, "absent"), fresh.get(key, "absent")
            yield from differences(*pair, f"{where} > {key}", only_saved=only_saved)
    elif not isinstance(saved, list) or not isinstance(fresh, list):
        yield from _in_column([saved], [fresh], where)
    elif saved and all(isinstance(row, Mapping) for row in saved + fresh):
        yield from differences(_columns(saved), _columns(fresh), where, only_saved=only_saved)
    elif saved != fresh:
        yield from _in_column(saved, fresh, where)


def _columns(rows: list[Mapping[str, Any]]) -> dict[str, list[Any]]:
    return {name: [row.get(name) for row in rows] for name in rows[0]}


def _in_column(saved: list[Any], fresh: list[Any], where: str) -> Iterator[str]:
    """Numbers are judged against the largest of their column, p-values by their logarithms, and counts exactly."""
    name = where.rpartition(" > ")[2]
    numbers = [(_number(a, name), _number(b, name)) for a, b in zip(saved, fresh, strict=True)]
    scale = max((abs(b) for _, b in numbers if math.isfinite(b)), default=0)
    if _PROBABILITY.fullmatch(name) or _P_VALUE.fullmatch(name):
        scale = max(scale, 1)
    elif all(b.is_integer() for _, b in numbers if math.isfinite(b)):
        scale = 0
    last_digit = 0.0011 if name == "L2" else 0  # LD scores are saved to three decimals
    for row, (a, b) in enumerate(numbers):
        if saved[row] != fresh[row] and not abs(a - b) <= max(TOLERANCE * scale, last_digit):
            place = f"{where} > row {row + 1}" if len(saved) > 1 else where
            yield f"{place}: {saved[row]!s:.80} in the report, {fresh[row]!s:.80} in the rerun"


def _number(value: Any, column: str) -> float:
    try:
        return math.log(max(float(value), 1e-300)) if _P_VALUE.fullmatch(column) else float(value)
    except (TypeError, ValueError):
        return math.nan


def page_differences(saved: Path, fresh: Path, *, exact: bool) -> Iterator[str]:
    """The first word in which two pages' results differ. Unless `exact`, a number's last digit may move by one."""
    before, after = _words(saved), _words(fresh)
    for place, (a, b) in enumerate(zip_longest(before, after, fillvalue="")):
        number = re.fullmatch(_NUMBER, b)
        if a != b and not exact and number and re.fullmatch(_NUMBER, a):
            last_digit = 10.0 ** (int(number[2] or 0) - len(number[1] or ""))
            if abs(float(a) - float(b)) <= max(1.01 * last_digit, 1e-9):
                continue
        if a != b:
            said, found = (" ".join(words[max(place - 5, 0) : place + 3]) for words in (before, after))
            yield f'{saved.name}: "{said}" in the report, "{found}" in the rerun'
            return


def _words(page: Path) -> list[str]:
    """What a reader sees, without the title, the study's description, the code and the provenance."""
    apart = r'<head>.*?</head>|<h1.*?</h1>|<nav.*?</nav>|<svg.*?</svg>|<p class="study">.*?</p>'
    apart += r'|<details class="code.*?</details>|<div class="provenance.*?</div>|<[^>]*>'
    text = unescape(re.sub(apart, " ", page.read_text(encoding="utf-8", errors="replace"), flags=re.DOTALL))
    text = re.sub(r"(?<=\d),(?=\d{3})", "", text.replace("−", "-"))
    return [word[0] for word in re.finditer(rf"{_NUMBER}|\w+", text)]
