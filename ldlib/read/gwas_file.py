"""One GWAS file, from its header through batches of checked rows to a `Sumstats`."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from ldlib.errors import InputError
from ldlib.read.datasets import locate, named
from ldlib.read.formats import PLAIN
from ldlib.read.identity import duplicates, identify
from ldlib.read.layout import KNOWN, P_VALUES, Layout, find_layout
from ldlib.read.options import Options
from ldlib.read.sample_size import SampleSize
from ldlib.read.sources import VcfTable, open_table, sidecar
from ldlib.read.statistic import Statistic
from ldlib.read.text import simple
from ldlib.tables import Step, Sumstats

Selection = tuple[str, Callable[[pl.DataFrame], pl.Series]]  # why the other rows go, and which rows of a batch stay
_TEXTS = ("variant", "second_id", "chrom", "test", *P_VALUES)
_ENDINGS = r"(?i)(\.(gz|bgz|bz2|xz|zst|zip|txt|tsv|csv|tbl|vcf|ma|parquet|sumstats|fastgwa|regenie))+$"


def usual_options(source: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options given, over a data set's own, over a name made from the file's."""
    given = {key: value for key, value in given.items() if value is not None}
    usual: dict[str, Any] = {"name": ""}
    if isinstance(source, str | os.PathLike):
        usual["name"] = f"{re.sub(_ENDINGS, '', Path(source).name)} {given.get('study', '')}".strip()
    if data_set := named(source):
        if data_set.kind != "gwas":
            raise InputError(f"The data set {source} is not a GWAS. `ldlib list` shows those that are.")
        usual |= {"about": data_set.about, **data_set.options}
        if given.keys() & {"cases", "n_effective"}:
            usual.pop("n", None)
        if isinstance(given.get("columns"), Mapping):
            given["columns"] = {**usual.get("columns", {}), **given["columns"]}
    return usual | given | {"name": str(given.get("name", usual["name"]))}


class GwasFile:
    """A file, data set or data frame. How to read it is decided on a sample of its first rows."""

    def __init__(self, source: Any, options: Options) -> None:
        self.options, self.path = options, locate(source) if isinstance(source, str | os.PathLike) else None
        chosen = options.columns or {}
        table = open_table(self.path or source, KNOWN | {simple(str(name)) for name in chosen.values()}, options.study)
        self.source = source if named(source) else table.source
        study = None if isinstance(table, VcfTable) else options.study
        self.layout = layout = find_layout(table.source, table.names, chosen, study)
        numbers = [role for role in layout.columns if role not in _TEXTS and not role.endswith("_allele")]
        batches = table.batches(layout.columns, numbers)
        if (first := next(batches, None)) is None or first.is_empty():
            raise InputError(f"{table.source} has a header but no rows. Download or export it again.")
        self._batches, self._tests = chain([first], batches), _additive(first, layout)
        for _, test in self._tests:
            first = first.filter(test(first))
        sample = first.gather_every(first.height // 2000 + 1).with_columns(pl.col(pl.Float64).fill_nan(None))
        self._tests.append(("No id or position", lambda batch: batch["variant"].is_not_null()))
        if "effect_allele" in layout and sample["effect_allele"].count() > sample.height / 2:
            self._tests.append(("No effect allele", lambda batch: batch["effect_allele"].is_not_null()))

        self._metadata = sidecar(self.path)
        self._statistic, self._size = Statistic(layout, sample), SampleSize(layout, sample, table.preamble, options)
        self._values = self._size.columns | _frequency_and_info(layout, sample)
        self._build = _build(f"{table.preamble} assembly={self._metadata.get('genome_assembly')}")
        self._rows, self._removed = 0, Counter[str]()

    def batches(self, selections: Sequence[Selection] = ()) -> Iterator[pl.DataFrame]:
        """The usable rows, under the names of `Sumstats.frame`. They can be read once."""
        for batch in self._batches:
            self._rows += batch.height
            batch = identify(batch, self.layout)
            if self._metadata.get("coordinate_system") == "0-based" and "pos" in batch:
                batch = batch.with_columns(pl.col("pos") + 1)
            for reason, test in (*self._tests, *selections):
                batch = self._keep(batch, test(batch), reason)
            names = [name for name in ("variant", "chrom", "pos", "effect_allele", "other_allele") if name in batch]
            batch = batch.select(*names, self._statistic.z(batch), **self._values).rechunk()
            yield self._keep(batch, batch["z"].is_not_null(), "No usable effect or p")

    def _keep(self, batch: pl.DataFrame, stay: pl.Series, reason: str) -> pl.DataFrame:
        count = batch.height - int(stay.sum())
        self._removed[reason] += count
        return batch.filter(stay) if count else batch

    def read(self, selections: Sequence[Selection] = ()) -> Sumstats:
        """The selected rows, with one for each variant."""
        frame = pl.concat(self.batches(selections), how="diagonal_relaxed")
        if frame.is_empty() and not any(self._removed[reason] for reason, _ in selections):
            raise InputError(f"{self.source}: none of its {self._rows:,} rows has both an id and a usable effect or p.")
        gwas = self.finish(frame)
        surplus = duplicates(gwas.frame, self.source)
        return gwas.keep(~surplus, otherwise="Duplicate of another row") if surplus.any() else gwas

    def finish(self, frame: pl.DataFrame) -> Sumstats:
        """Rows from `batches`, with all that is known of their file."""
        options, remaining = self.options, self._rows
        allele, assumption = _effect_allele(self.layout)
        gwas = Sumstats(
            frame=frame,
            source=self.source,
            name=options.name,
            about=options.about,
            files=(self.path,) if self.path else (),
            notes=tuple(dict.fromkeys(assumption + self._statistic.notes + self._size.notes)),
            steps=tuple(Step(why, count, remaining := remaining - count) for why, count in (+self._removed).items()),
            reading={"Format": self.layout.format.name, "Effect allele": allele, "z": self._statistic.description},
            aligned=options.aligned,
            increasing=options.increasing,
            build=self._build or self.layout.format.build,
        )
        return self._size.settle(gwas, self._metadata if options.size_from_metadata else {})


def _additive(first: pl.DataFrame, layout: Layout) -> list[Selection]:
    """A test for the rows of the variant's own effect, in files that also have rows for covariates."""
    tests = sorted(set(first["test"].drop_nulls().unique().str.to_uppercase())) if "test" in layout else []
    if not tests:
        return []
    if len(tests) > 1 and "ADD" not in tests:
        raise InputError(f"{layout.source} has the tests {tests[:8]} but not ADD. Keep the rows of one test.")
    wanted = "ADD" if "ADD" in tests else tests[0]
    return [
        ("A covariate or another test than the additive one", lambda rows: rows["test"].str.to_uppercase() == wanted)
    ]


def _frequency_and_info(layout: Layout, sample: pl.DataFrame) -> dict[str, pl.Expr]:
    values: dict[str, pl.Expr] = {"info": pl.when(pl.col("info").is_finite()).then("info")} if "info" in layout else {}
    for role in [role for role in ("frequency", "maf") if role in layout][:1]:
        valid = pl.col(role).is_between(0, 1)
        if sample.select(valid.mean() < 0.5).item():
            raise InputError(
                f"{layout.source}: {layout[role]} is not between 0 and 1, so it is no frequency. "
                f'Correct it, or set it aside with columns={{"{role}": None}}.'
            )
        share = pl.when(valid).then(role)
        if role == "frequency":
            values[role] = share
        elif "minor_allele" in layout and ("effect_allele" in layout or layout.format.name == "Neale lab"):
            is_minor = pl.col("minor_allele") == pl.col("effect_allele")
            values["frequency"] = pl.when(is_minor).then(share).when(~is_minor).then(1 - share)
        else:
            values[role] = pl.min_horizontal(share, (1 - share).round(12))
    return values


def _effect_allele(layout: Layout) -> tuple[str, list[str]]:
    """Where the effect allele is, and the assumption to state if the header does not settle that."""
    if "effect_allele" not in layout:
        return "The last allele in the variant's id" if layout.format.name == "Neale lab" else "None in the file", []
    name = layout["effect_allele"]
    bare = layout.format == PLAIN or layout.format.name == "LDSC .sumstats"
    if bare and "effect_allele" not in layout.chosen and re.match("a1|allele1|alt", simple(name)):
        return f"{name} (assumed)", [f"{name} was assumed to be the effect allele; the header does not say."]
    return name, []


def _build(text: str) -> str | None:
    found = re.findall(r"(?i)(?:assembly|genomeReference|build)\W{1,3}(?:GRCh|hg|b)?(37|38|19)", text)
    builds = {"GRCh38" if number == "38" else "GRCh37" for number in found}
    return builds.pop() if len(builds) == 1 else None
