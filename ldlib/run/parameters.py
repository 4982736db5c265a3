"""A notebook's declared parameters, and values typed as text converted to their declared types."""

import ast
import json
import math
import re
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from ldlib.errors import InputError, suggest
from ldlib.read.settings import load_yaml

_NOTHING = ("", "none", "null", "~")
_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_NAMES = ("name", "path", "about", "study", "columns", "traits")
_ITEM = re.compile(r"[^,:]+:[\d,]+[-–]\d{1,3}(?:,\d{3})+(?=\s*(?:,|$))|[^,]+")  # a region keeps its commas
_EXAMPLES = {"int": "a whole number such as 50000", "float": "a number such as 0.05 or 5e-8", "bool": "true or false"}


@dataclass(frozen=True)
class Parameter:
    type: str
    default: Any
    help: str


def parameters_of(notebook: Path) -> dict[str, Parameter]:
    """Those of the cell tagged `parameters`."""
    try:
        cells = json.loads(notebook.read_bytes())["cells"]
        tagged = [cell["source"] for cell in cells if "parameters" in cell["metadata"].get("tags", ())]
        return declared_in("".join(tagged[0] if tagged else ""))
    except SyntaxError as error:
        raise InputError(f"Line {error.lineno} of the parameters cell of {notebook} is not plain Python.") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{notebook} is not a Jupyter notebook. Save it again from JupyterLab.") from None


def declared_in(source: str) -> dict[str, Parameter]:
    """The lines `name: type = default  # help` of a cell."""
    lines, parameters = source.encode().splitlines(), {}
    for line in ast.parse(source).body:
        if not isinstance(line, ast.Assign | ast.AnnAssign) or line.value is None:
            continue
        default: Any = ...  # A computed default is known only to the kernel.
        with suppress(ValueError):
            default = ast.literal_eval(line.value)
        typed = isinstance(line, ast.AnnAssign)
        kind = ast.unparse(line.annotation) if isinstance(line, ast.AnnAssign) else type(default).__name__
        comment = lines[(line.end_lineno or 1) - 1][line.end_col_offset :].decode().strip(" #")
        if union := re.fullmatch(r"type: (\S+) *(.*)", comment):  # papermill cannot read `|` in an annotation
            typed, kind, comment = True, ast.unparse(ast.parse(union[1])), union[2]
        name = ast.unparse(line.target if isinstance(line, ast.AnnAssign) else line.targets[0])
        parameters[name] = Parameter(kind if typed or kind != "NoneType" else "Any", default, comment)
    return parameters


def convert_all(values: Mapping[str, Any], declared: Mapping[str, Parameter], notebook: str) -> dict[str, Any]:
    """Values as the types declared for them, whether they were typed as text or written in Python."""
    converted = {}
    for name, value in values.items():
        if name not in declared:
            raise InputError(f"{notebook} has no parameter '{name}'. {suggest(name, sorted({*declared} - {'out'}))}")
        kind = declared[name].type
        try:
            converted[name] = _convert(value, ast.parse(kind, mode="eval").body)
        except ValueError as error:
            wanted = _EXAMPLES.get(kind.removesuffix(" | None"), f"of the type {kind}")
            detail = f" {error}" if isinstance(error, InputError) else ""
            raise InputError(f"The parameter '{name}' must be {wanted}, not {value!r:.200}.{detail}") from None
    return converted


def _convert(value: Any, kind: ast.expr) -> Any:
    """A value that does not fit the type raises ValueError."""
    options = {ast.unparse(option).partition("[")[0]: option for option in _alternatives(kind)}
    if not options.keys() <= {"None", "bool", "int", "float", "str", "dict", "list"}:
        return _untyped(value)
    if hasattr(value, "tolist") or isinstance(value, tuple | range):
        value = value.tolist() if hasattr(value, "tolist") else list(value)
    if value is None and "None" not in options and options.keys() & {"str", "list"}:
        value = ""
    if value is None or isinstance(value, int | float | Path):
        value = str(value)  # papermill has guessed its type, and the declaration decides
    if isinstance(value, str):
        word = value.strip().lower()
        if "None" in options and word in _NOTHING:
            return None
        if "bool" in options and word in _TRUTH:
            return _TRUTH[word]
        if (number := _number(word, options)) is not None:
            return number
        is_mapping = word.startswith(("{", "[{")) and "dict" in ast.unparse(kind)
        if is_mapping or (word.startswith("[") and "list" in options):
            value = load_yaml(value, "It")
    if type(value).__name__ in options and not isinstance(value, list):
        return _untyped(value) if isinstance(value, dict) else value
    if not (listed := options.get("list")):
        raise ValueError
    if isinstance(value, str):
        value = [item.strip() for item in _ITEM.findall(value) if item.strip()]
    item_kind = listed.slice if isinstance(listed, ast.Subscript) else ast.Name("Any")
    return [_convert(item, item_kind) for item in (value if isinstance(value, list) else [value])]


def _number(word: str, options: Container[str]) -> float | None:
    if not re.fullmatch(r"[+-]?(\d[\d_]*\.?\d*|\.\d+)(e[+-]?\d{1,3})?", word):
        return None
    number = Decimal(word)
    if "int" in options and number == int(number):
        return int(number)
    return float(number) if "float" in options and math.isfinite(number) else None


def _alternatives(kind: ast.expr) -> list[ast.expr]:
    return _alternatives(kind.left) + _alternatives(kind.right) if isinstance(kind, ast.BinOp) else [kind]


def _untyped(value: Any, *, is_name: bool = False) -> Any:
    """Where no type is declared, as inside a trait's mapping: names stay text, and the rest is what it looks like."""
    if isinstance(value, dict):
        return {key: _untyped(item, is_name=is_name or str(key).lower() in _NAMES) for key, item in value.items()}
    if isinstance(value, list):
        return [_untyped(item, is_name=is_name) for item in value]
    if not isinstance(value, str):
        return value
    if is_name:
        return None if value in ("", "null", "~") else value
    kind = "int" if value in ("0", "1") else "None | bool | int | float | str"
    return _convert(value, ast.parse(kind, mode="eval").body)
