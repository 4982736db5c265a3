"""Writing LD scores in ldsc's layout."""

import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from isal import igzip

from ldlib.errors import InputError, expect
from ldlib.tables import LDScores


def write_ld_scores(scores: LDScores, prefix: str | os.PathLike[str]) -> Path:
    """Write one set of files for all chromosomes, which ldsc reads with `--ref-ld PREFIX --w-ld PREFIX`.

    An `@` in the name becomes the chromosome, or the first and last of several. The prefix is returned.

    >>> with TemporaryDirectory() as folder:
    ...     prefix = ldlib.write_ld_scores(ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22")), f"{folder}/@")
    """
    expect("scores", scores, LDScores, "Use compute_ld_scores or read_ld_scores.")
    prefix = Path(f"{prefix}ld_scores" if str(prefix).endswith(os.sep) else prefix).expanduser()
    ends = dict.fromkeys(re.sub(r"\W", "_", scores.chromosomes[at]) for at in (0, -1))
    prefix = prefix.with_name(prefix.name.replace("@", "-".join(ends)))
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=prefix.parent) as staging:
            endings = _write_files(scores, Path(staging))
            # The scores go first and return last, so that they never lie beside another run's counts.
            for ending in ".l2.ldscore.gz", ".l2.M_5_50", ".l2.M":
                Path(f"{prefix}{ending}").unlink(missing_ok=True)
            for ending in endings:
                target = Path(f"{prefix}{ending}")
                if not (target.exists() and target.resolve() in map(Path.resolve, scores.files)):  # the user's .annot
                    Path(staging, ending).replace(target)
    except OSError as error:
        raise InputError(f"LD scores cannot be written to {prefix}: {error.strerror}. Choose another place.") from error
    return prefix


def _write_files(scores: LDScores, folder: Path) -> list[str]:
    """Write each file under its ending, and return the endings, with that of the scores last."""
    categories, tables, extra = scores.categories, {}, {}
    counts = {".l2.M": (categories or scores).m_all, ".l2.M_5_50": (categories or scores).m}
    known = {ending: np.array(it, float, ndmin=2) for ending, it in counts.items() if it is not None}
    known = {ending: values for ending, values in known.items() if np.isfinite(values).all()}
    for ending, values in known.items():
        np.savetxt(folder / ending, values, "%.15g", "\t")
    if categories and (panel := categories.annotations) is not None:
        A = {name: pl.col(column) for name, column in zip(categories.names, categories.columns, strict=True)}
        tables[".annot.gz"] = panel.select(CHR="chrom", BP="pos", SNP="variant", CM=pl.col("cm").fill_null(0), **A)
        tables[".frq.gz"] = panel.select(CHR="chrom", SNP="variant", MAF="maf")
    if "maf" in scores.frame:  # ldsc takes MAF for a score unless CM is there too
        extra = {"CM": pl.col("cm").fill_null(0) if "cm" in scores.frame else pl.lit(0), "MAF": pl.col("maf").round(6)}
    columns = {name: name for name in categories.columns} if categories else {"L2": "ld_score"}
    rounded = {name: pl.col(column).round(4) for name, column in columns.items()}
    tables[".l2.ldscore.gz"] = scores.frame.select(CHR="chrom", SNP="variant", BP="pos", **extra, **rounded)
    for ending, table in tables.items():
        with igzip.IGzipFile(folder / ending, "wb", 1, mtime=0) as file:  # type: ignore[no-untyped-call]
            for at, rows in enumerate(table.iter_slices(200_000)):
                text = rows.cast({pl.Boolean: pl.UInt8}).write_csv(separator="\t", include_header=at == 0)
                file.write(text.encode())  # type: ignore[no-untyped-call]
    return [*known, *tables]
