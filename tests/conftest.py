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
