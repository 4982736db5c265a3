"""Finding sets of files that share a prefix, whole or one for each chromosome."""

import re
from collections.abc import Sequence
from pathlib import Path


def with_ending(prefix: Path, *endings: str) -> Path | None:
    """The first file that exists with one of these endings added."""
    return next((file for ending in endings if (file := Path(f"{prefix}{ending}")).is_file()), None)


def find_prefixes(path: Path, endings: Sequence[str]) -> dict[Path, str | None]:
    """The prefixes that a file, prefix, folder or `@` pattern names, each with the chromosome in its name, if any."""
    ending = f"(?:{'|'.join(map(re.escape, endings))})"
    if path.is_file() and (found := re.fullmatch(f"(.+?){ending}", path.name)):
        return {path.with_name(found[1]): None}
    if with_ending(path, *endings):
        return {path: None}
    if path.is_dir():
        folder, pattern = path, r"(?!\.).+?"
    elif "@" in path.name:
        before, after = re.sub(f"{ending}$", "", path.name).split("@", 1)
        folder, pattern = path.parent, rf"{re.escape(before)}(?P<chrom>[^.]+){re.escape(after)}"
    else:  # chr2 is not the start of chr21
        folder, pattern = path.parent, rf"{re.escape(path.name)}(?<!\d)(?P<chrom>\d+|X|Y)"
    matches = [re.fullmatch(f"({pattern}){ending}", file.name) for file in folder.glob("*")]
    prefixes = {folder / found[1]: found.groupdict().get("chrom") for found in matches if found}
    return dict(sorted(prefixes.items(), key=lambda entry: re.sub(r"\d+", lambda n: n[0].zfill(12), entry[0].name)))
