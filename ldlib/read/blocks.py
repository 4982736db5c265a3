"""Blocks that cut a genome into nearly independent regions."""

import os
import re
from itertools import pairwise

from ldlib.errors import InputError
from ldlib.read.datasets import locate
from ldlib.read.lists import read_fields
from ldlib.tables import Region


def read_blocks(source: str | os.PathLike[str]) -> list[Region]:
    """The regions of a BED file: chromosome, start and end, with or without a header.

    As in BED, a block begins one base after its start, so blocks that touch share no variant.
    """
    path = locate(source)
    blocks: list[Region] = []
    for fields in read_fields(path):
        ends = [float(field) for field in fields[1:3] if re.fullmatch(r"\d{1,12}(\.0+|(\.\d+)?[eE]\+?0?\d)?", field)]
        if fields[0].startswith(("#", "`")) or not (blocks or any(field[:1].isdigit() for field in fields[1:3])):
            continue  # a comment, or a title or header
        if len(ends) == 2 and ends[0] < ends[1]:
            blocks.append(Region.parse(f"{fields[0]}:{int(ends[0]) + 1}-{int(ends[1])}"))
        else:
            raise InputError(
                f"{path.name} has the row '{' '.join(fields):.60}', which is not a chromosome, a start "
                "and a later end. Correct or remove it."
            )
    if not blocks:
        raise InputError(f"{path.name} holds no blocks. Each row needs a chromosome, a start and an end.")
    for first, second in pairwise(sorted(blocks, key=lambda block: (block.chrom, block.start))):
        if first.chrom == second.chrom and second.start <= first.end:
            raise InputError(f"The blocks {first} and {second} of {path.name} overlap. Merge or shorten them.")
    return blocks
