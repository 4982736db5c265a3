"""YAML as people type it, in study files, in parameters and beside a GWAS."""

from typing import Any

import yaml

from ldlib.errors import InputError

MOST_CHARACTERS = 2_000_000  # with every alias written out; a study of a thousand traits has a tenth of that
_VALUE_COST = 10  # characters charged for each value, however short


class _TextLoader(yaml.BaseLoader):
    """Leaves every value as text (YAML would read NO as false and 010 as 8), and refuses what would lose a value."""

    size = 0

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        self.size += _VALUE_COST + len(node.value)
        if self.size > MOST_CHARACTERS:
            raise OverflowError
        self.constructed_objects.clear()  # so that an alias counts each time that it is used
        return super().construct_object(node, deep)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, value in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            if node.flow_style and value.value == "" and not value.style:
                problem = f"'{key.value}' has no value. Between braces a comma ends a value, and a colon needs a space"
                raise yaml.MarkedYAMLError(problem=f"{problem} after it, as in n: 130644", problem_mark=key.start_mark)
            seen.add(key.value)
        return mapping


def load_yaml(text: str | bytes, source: str) -> Any:
    """Lists, mappings and text."""
    try:
        if len(text) > MOST_CHARACTERS:
            raise OverflowError
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{source} is not valid YAML at line {line}: {error.problem}. Give each name once, indent with ordinary "
            "spaces, and put text that holds a comma, ': ' or a backslash in single quotes."
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{source} is not plain text in UTF-8. Save it again with that encoding.") from None
    except (OverflowError, RecursionError):
        raise InputError(
            f"{source} is nested too deeply, or has over {MOST_CHARACTERS:,} characters once its aliases are written "
            "out. Check that it is the file that you meant."
        ) from None
