"""Every public name explains itself, and its example runs."""

import doctest
import inspect

import pytest

import ldlib

NAMES = [name for name in ldlib.__all__ if not inspect.ismodule(getattr(ldlib, name))]


@pytest.mark.parametrize("name", NAMES)
def test_the_docstring_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tests = doctest.DocTestFinder().find(getattr(ldlib, name), name, extraglobs={"ldlib": ldlib})
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for test in tests:
        runner.run(test)
    assert (runner.tries > 0, runner.failures) == (True, 0)


@pytest.mark.parametrize("name", [name for name in NAMES if name.islower()])
def test_options_are_spelled_out(name):
    assert all(it.kind != it.VAR_KEYWORD for it in inspect.signature(getattr(ldlib, name)).parameters.values())


def test_the_documented_module_needs_no_import_of_its_own():
    assert ldlib.estimate.liability.effective_n(1000, 3000) == 3000
