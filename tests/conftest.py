"""Fixtures that many test files share."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# Public data and the established tools' answers, which are other people's and so are not in the repository.
REFERENCE = Path(os.environ.get("LDLIB_REFERENCE", Path(__file__).parents[2] / "shared")).absolute()


@pytest.fixture(scope="session")
def reference():
    """The folder of reference material, with `data` and `cases` in it. Named data sets are served from there."""
    if not (REFERENCE / "cases").is_dir():
        pytest.skip("needs the reference data: set LDLIB_REFERENCE")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LDLIB_DATA", str(REFERENCE / "data"))
        yield REFERENCE


@pytest.fixture(scope="session", autouse=True)
def private_state(tmp_path_factory):
    """`ldlib run` notes where each report's inputs are. Keep the tests' notes out of the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


def pytest_sessionfinish(session):
    """Where everything that the tests need is provided, as in CI, a skipped test is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("LDLIB_FORBID_SKIPS") and reporter and (skipped := reporter.stats.get("skipped")):
        reporter.write_line("\nSkips are forbidden here: " + ", ".join(report.nodeid for report in skipped))
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
