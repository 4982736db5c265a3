"""Breaking the steps of a derivation one at a time, to show that each of its checks can fail."""

import copy
import json
from contextlib import chdir
from unittest import mock

import numpy as np

import ldlib
from ldlib.show import checks
from reports import ROOT

DERIVATIONS = ROOT / "notebooks" / "derivations"


def unbroken_checks(notebook, edits):
    """The names of the checks that pass under every edit.

    An edit is a pair (old, new) of code, and `old` must be in exactly one cell. The notebook runs on from the edited
    cell as far as the first table of checks that fails, and there must be one.
    """
    cells = json.loads((DERIVATIONS / f"{notebook}.ipynb").read_bytes())["cells"]
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    sources = ["".join(cell["source"]) for cell in code if "interactive" not in cell["metadata"].get("tags", ())]
    assert [old for old, _ in edits if sum(old in source for source in sources) != 1] == [], "not in exactly one cell"
    shown, names, broken, variables = [], [], set(), {}

    def first_failures(remaining):
        for source in remaining:
            shown.clear()
            exec(source, variables)
            if failed := {check.name for check in shown if not check.agrees}:
                return failed
        return set()

    with (
        chdir(DERIVATIONS),
        mock.patch.object(ldlib, "Report", create=True),
        mock.patch.object(checks, "show_checks", lambda *table: shown.extend(table)),
    ):
        for position, source in enumerate(sources):
            for old, new in (edit for edit in edits if edit[0] in source):
                before = _snapshot(variables)
                failed = first_failures([source.replace(old, new), *sources[position + 1 :]])
                assert failed, f"no check notices {new!r} in place of {old!r}"
                broken |= failed
                variables.clear()
                variables.update(before)
            assert not first_failures([source])
            names += [check.name for check in shown]
    assert len(set(names)) == len(names), "two checks have one name"
    return [name for name in names if name not in broken]


def _snapshot(variables):
    """The variables, with copies of those that a cell may change in place."""
    saved = dict(variables)
    for name, value in variables.items():
        if isinstance(value, np.random.Generator):
            saved[name] = copy.deepcopy(value)
        elif isinstance(value, list | dict | np.ndarray):
            saved[name] = copy.copy(value)
    return saved
