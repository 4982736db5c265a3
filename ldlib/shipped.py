"""Where the notebooks and data that come with ldlib are."""

from pathlib import Path
from typing import Literal


def shipped_folder(name: Literal["data", "notebooks"]) -> Path:
    """Inside the package when it was installed from a wheel, and beside it in a checkout."""
    package = Path(__file__).parent
    inside = package / f"_{name}"
    return inside if inside.is_dir() else package.parent / name
