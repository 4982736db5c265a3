"""A notebook's declared parameters, and values typed as text converted to their declared types."""

import ast
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import yaml

from ldlib.errors import InputError, suggest

_NOTHING = ("", "none", "null", "~")
_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_NAMES = ("name", "path", "about", "study", "columns", "traits")
_EXAMPLES = {"int": "a whole number such as 50000", "float": "a number such as 0.05 or 5e-8", "bool": "true or false"}


@dataclass(frozen=True)
class Parameter:
    type: str
    default: Any
    help: str


def declared_parameters(notebook: Mapping[str, Any]) -> dict[str, Parameter]:
    """The lines `name: type = default  # help` of the cell tagged `parameters`."""
    tagged = (cell for cell in notebook["cells"] if "parameters" in cell["metadata"].get("tags", ()))
    source = "".join(next(tagged, {"source": ""})["source"])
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
    converted = {}
    for name, value in values.items():
        if name == "out":
            raise InputError("Choose the report's folder with --out, not with the parameter 'out'.")
        if name not in declared:
            raise InputError(f"{notebook} has no parameter '{name}'. {suggest(name, sorted({*declared} - {'out'}))}")
        kind = declared[name].type
        try:
            converted[name] = _convert(value, ast.parse(kind, mode="eval").body)
        except (ValueError, ArithmeticError) as error:
            wanted = _EXAMPLES.get(kind.removesuffix(" | None"), f"of the type {kind}")
            detail = f" {error}" if isinstance(error, InputError) else ""
            raise InputError(f"The parameter '{name}' must be {wanted}, not {value!r}.{detail}") from None
    return converted


def _convert(value: Any, kind: ast.expr) -> Any:
    """Convert text, or lists and mappings of text. A value that does not fit the type raises ValueError."""
    options = {ast.unparse(option).partition("[")[0]: option for option in _alternatives(kind)}
    if isinstance(value, str):
        word = value.strip().lower()
        if "None" in options and word in _NOTHING:
            return None
        if (word[:1] == "[" and "list" in options) or (
            (word[:2] == "[{" or word[:1] == "{") and "dict" in ast.unparse(kind)
        ):
            value = load_yaml(value, "It")
        elif "bool" in options and word in _TRUTH:
            return _TRUTH[word]
        elif options.keys() & {"int", "float"} and re.fullmatch(r"[+-]?[\d_]*\.?\d*(e[+-]?\d{1,3})?", word):
            with suppress(ArithmeticError):
                number = Decimal(word)
                if "int" in options and number == int(number):
                    return int(number)
                if "float" in options and math.isfinite(number):
                    return float(number)
    if isinstance(value, str) and "str" in options:
        return value
    if isinstance(value, dict) and "dict" in options:
        return _untyped(value)
    if listed := options.get("list"):
        items = [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value
        item_kind = listed.slice if isinstance(listed, ast.Subscript) else ast.Name("Any")
        return [_convert(item, item_kind) for item in (items if isinstance(items, list) else [items])]
    if options.keys() <= {"None", "bool", "int", "float", "str", "dict"}:
        raise ValueError
    return _untyped(value)


def _alternatives(kind: ast.expr) -> list[ast.expr]:
    return _alternatives(kind.left) + _alternatives(kind.right) if isinstance(kind, ast.BinOp) else [kind]


def _untyped(value: Any, *, is_name: bool = False) -> Any:
    """Where no type is declared, as inside a trait's mapping: names stay text, and the rest is what it looks like."""
    if isinstance(value, dict):
        return {key: _untyped(item, is_name=is_name or key.lower() in _NAMES) for key, item in value.items()}
    if isinstance(value, list):
        return [_untyped(item, is_name=is_name) for item in value]
    if is_name:
        return None if value in ("", "null", "~") else value
    kind = "int" if value in ("0", "1") else "None | bool | int | float | str"
    return _convert(value, ast.parse(kind, mode="eval").body)


class _TextLoader(yaml.BaseLoader):
    """Leaves every value as text (YAML would read NO as false and 010 as 8), and refuses a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return mapping


def load_yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{source} is not valid YAML at line {line}: {error.problem}. Give each name once, "
            "indent with ordinary spaces, and put text that holds ': ' or a backslash in single quotes."
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{source} is not plain text in UTF-8. Save it again with that encoding.") from None
