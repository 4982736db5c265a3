"""One GWAS file, from its header through batches of checked rows to a `Sumstats`."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from ldlib.errors import InputError
from ldlib.read.datasets import locate, named
from ldlib.read.effect_allele import EffectAllele
from ldlib.read.identity import duplicates, identify, several_studies, with_sites
from ldlib.read.implied_size import require_possible_size, with_implied_size
from ldlib.read.layout import KNOWN, P_VALUES, Layout, find_layout
from ldlib.read.options import Options
from ldlib.read.sample_size import SampleSize
from ldlib.read.sources import VcfTable, open_table, sidecar
from ldlib.read.statistic import Statistic, without_codes
from ldlib.read.text import in_advance, simple
from ldlib.tables import Step, Sumstats

Selection = tuple[str, Callable[[pl.DataFrame], pl.Series]]  # why the other rows go, and which rows of a batch stay
_TEXTS = ("variant", "second_id", "chrom", "alleles", "info_list", "sign", "test", *P_VALUES)
_OTHER_STUDY = "Another gene, tissue or trait"
_FIRST_CHECK = 1e8  # bytes of rows, after which repeated variants are looked for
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
        layout = find_layout(table.source, table.names, chosen, study)
        texts = (*_TEXTS, *layout.labels)
        numbers = [role for role in layout.columns if role not in texts and not role.endswith("_allele")]
        batches = map(without_codes, table.batches(layout.columns, numbers))
        if (first := next(batches, None)) is None or first.is_empty():
            raise InputError(f"{table.source} has a header but no rows. Download or export it again.")
        new = layout.format.if_binary if "controls" in first and first["controls"].count() else {}
        self.layout = layout = replace(layout, columns={new.get(role, role): i for role, i in layout.columns.items()})
        self._batches = (batch.rename(new, strict=False) for batch in chain([first], batches))
        self._labels, additive = layout.labels, _additive(first, layout)

        first = first.rename(new, strict=False).filter(additive[0][1](first) if additive else True)
        sample = first.gather_every(first.height // 2000 + 1).with_columns(pl.col(pl.Float64).fill_nan(None))
        self._allele = EffectAllele(
            layout, with_sites(sample, layout), is_declared=bool(named(source)) or options.aligned
        )
        self._tests = [*additive, ("No id or position", lambda batch: batch["variant"].is_not_null())]
        if "effect_allele" in layout and sample["effect_allele"].count() > sample.height / 2:
            self._tests.append(("No effect allele", lambda batch: batch["effect_allele"].is_not_null()))
        self.has_genes = "gene" in layout and layout.study is None and _names_studies(layout, first)

        self._metadata = sidecar(self.path)
        self._statistic, self._size = Statistic(layout, sample), SampleSize(layout, sample, table.preamble, options)
        self._values = self._size.columns | _frequency_and_info(layout, sample, self._allele.is_in_id)
        self._values |= self._statistic.columns
        example = sample["variant"][0] if "variant" in sample and len(sample) else ""
        self._build = _build(f"{table.preamble} assembly={self._metadata.get('genome_assembly')} {example}")
        self._rows, self._removed = 0, Counter[str]()

    def batches(
        self, selections: Sequence[Selection] = (), *, where: Selection | None = None
    ) -> Iterator[pl.DataFrame]:
        """The usable rows, under the names of `Sumstats.frame` and with any labels. They can be read once.

        `where` comes before the work that `selections` can rely on, and sees only chrom, pos and the ids as written.
        """
        mapped = in_advance if where else map  # With `where`, finding the sites is most of the work.
        for number, (count, batch) in enumerate(mapped(self._placed, self._batches)):
            self._rows += count
            self._removed[_OTHER_STUDY] += count - batch.height
            if where:
                batch = self._keep(batch, where[1](batch), where[0])
            if batch.is_empty() and number > 0:
                continue
            batch = identify(batch, self.layout, self._allele.is_in_id)
            self._allele.witness(batch)
            for reason, test in (*self._tests, *selections):
                batch = self._keep(batch, test(batch), reason)
            names = [name for name in ("variant", "chrom", "pos", "effect_allele", "other_allele") if name in batch]
            batch = batch.select(*names, self._statistic.z(batch), *self._labels, **self._values).rechunk()
            yield self._keep(batch, batch["z"].is_not_null(), "No usable effect or p")

    def _placed(self, batch: pl.DataFrame) -> tuple[int, pl.DataFrame]:
        """How many rows a batch has, and those of the study with their chromosomes and positions."""
        count = batch.height
        if study := self.layout.study:
            is_named = pl.col(self._labels).str.contains(rf"(?i)^{pl.escape_regex(str(study))}(\.\d+)?$")
            batch = batch.filter(pl.any_horizontal(is_named))
        batch = with_sites(batch, self.layout)
        if self._metadata.get("coordinate_system") == "0-based" and "pos" in batch:
            batch = batch.with_columns(pl.col("pos") + 1)
        return count, batch

    def _keep(self, batch: pl.DataFrame, stay: pl.Series, reason: str) -> pl.DataFrame:
        count = batch.height - int(stay.sum())
        self._removed[reason] += count
        return batch.filter(stay) if count else batch

    def read(self, selections: Sequence[Selection] = ()) -> Sumstats:
        """The selected rows of one study, with one for each variant."""
        frame = self._gather(self.batches(selections))
        if self._removed[_OTHER_STUDY] == self._rows:
            columns = " or ".join(self.layout[role] for role in self._labels)
            raise InputError(f"{self.source} has no study {self.layout.study!r} in {columns}. Check its spelling.")
        if frame.is_empty() and not any(self._removed[reason] for reason, _ in selections):
            raise InputError(f"{self.source}: none of its {self._rows:,} rows has both an id and a usable effect or p.")
        frame = Sumstats(frame=frame, source=self.source).frame
        frame = self._keep(frame, ~duplicates(frame, self.layout), "Duplicate of another row")
        return self.finish(frame.drop(self._labels))

    def _gather(self, batches: Iterator[pl.DataFrame]) -> pl.DataFrame:
        """All the rows, unless they turn out to hold several studies, or the same few variants again and again."""
        parts, size, next_check = list[pl.DataFrame](), 0.0, _FIRST_CHECK
        strict = [role for role in self._labels if role in ("tissue", "trait") or (role == "gene" and self.has_genes)]
        seen = {role: pl.Series(role, dtype=pl.String) for role in strict}
        for batch in batches:
            parts.append(batch)
            for role in strict:
                seen[role] = pl.concat([seen[role], batch[role]]).drop_nulls().unique(maintain_order=True)
                if len(seen[role]) > 1:
                    raise several_studies(self.layout, seen[role])
            if (size := size + batch.estimated_size()) > next_check:
                ids, next_check = pl.concat(part["variant"] for part in parts), 3 * size
                if pl.select(pl.lit(ids).approx_n_unique()).item() < len(ids) / 3:
                    raise InputError(
                        f"{self.source} gives its variants more than three times each, so it seems to hold several "
                        "traits or copies. Save the rows of one of them as a file of their own."
                    )
        return pl.concat(parts, how="diagonal_relaxed")

    def finish(self, frame: pl.DataFrame) -> Sumstats:
        """Rows from `batches`, with all that is known of their file."""
        options, remaining = self.options, self._rows
        allele, assumptions = self._allele.verdict()
        gwas = Sumstats(
            frame=frame,
            source=self.source,
            name=options.name,
            about=options.about,
            files=(self.path,) if self.path else (),
            notes=tuple(dict.fromkeys(assumptions + self._statistic.notes + self._size.notes)),
            steps=tuple(Step(why, count, remaining := remaining - count) for why, count in (+self._removed).items()),
            reading={"Format": self.layout.format.name, "Effect allele": allele, "z": self._statistic.description},
            aligned=options.aligned,
            increasing=options.increasing,
            build=self._build or self.layout.format.build,
            binary=bool(options.prevalence) or self._statistic.is_odds,
            allele_assumed=bool(assumptions),
        )
        gwas = self._size.settle(gwas, self._metadata if options.size_from_metadata else {})
        require_possible_size(gwas)
        if "gene" not in self.layout.format.columns:  # The QTL formats count their people.
            gwas = with_implied_size(gwas, has_odds_ratios=self._statistic.is_odds)
        is_effective = gwas.kind_from_se == "effective N" or gwas.frame["n_effective"].count()
        if options.prevalence and gwas.case_fraction is None and not is_effective:
            raise InputError(
                f"{gwas.name} has a prevalence, but {gwas.source} does not say how many people were cases. Give "
                "`cases` and `controls`, or `n_effective`; if the file's N is the effective N, name it as n_effective "
                "in `columns`."
            )
        return gwas


def _names_studies(layout: Layout, first: pl.DataFrame) -> bool:
    """Whether the gene column says whose results the rows are, and not merely which gene a variant is near."""
    if "gene" in layout.format.columns or "gene" in layout.chosen or simple(layout["gene"]) not in ("gene", "geneid"):
        return True
    site = [role for role in ("variant", "chrom", "pos", "effect_allele", "other_allele") if role in first]
    return first.drop(layout.labels).n_unique() > 1.05 * first.n_unique(site)


def _additive(first: pl.DataFrame, layout: Layout) -> list[Selection]:
    """A test for the rows of the variant's own effect, in files that also have rows for covariates."""
    tests = sorted(set(first["test"].drop_nulls().unique().str.to_uppercase())) if "test" in layout else []
    if not tests:
        return []
    reason = "A covariate or a test that is not additive"
    if layout.format.name == "rvtests":  # It names the variant's own row for the variant.
        return [(reason, lambda rows: rows["test"].str.contains(r"^(\w+:|rs)\d+"))]
    wanted = next((test for test in tests if test in ("ADD", "ADDITIVE")), tests[0])
    is_other = re.match("DOM|REC|GENO|HOM|HET|OVERDOM|ADDX|ADD-INT", wanted)
    if wanted not in ("ADD", "ADDITIVE") and (len(tests) > 1 or is_other):
        raise InputError(
            f"{layout.source} has the tests {tests[:8]} but not ADD, and these methods need additive effects. Run "
            'the GWAS with the additive test or, if these all are additive, give columns={"test": None}.'
        )
    return [(reason, lambda rows: rows["test"].str.to_uppercase() == wanted)]


def _frequency_and_info(layout: Layout, sample: pl.DataFrame, alleles_in_id: bool) -> dict[str, pl.Expr]:
    values: dict[str, pl.Expr] = {"info": pl.when(pl.col("info").is_finite()).then("info")} if "info" in layout else {}
    if "info_list" in layout:
        values["info"] = pl.col("info_list").str.extract(r"\bINFO=([^;]+)").cast(pl.Float64, strict=False)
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
        elif "minor_allele" in layout and ("effect_allele" in layout or alleles_in_id):
            is_minor = pl.col("minor_allele") == pl.col("effect_allele")
            values["frequency"] = pl.when(is_minor).then(share).when(~is_minor).then(1 - share)
        else:
            values[role] = pl.min_horizontal(share, (1 - share).round(12))
    return values


def _build(text: str) -> str | None:
    found = re.findall(r"(?i)(?:(?:assembly|genomeReference|build)\W{1,3}(?:GRCh|hg|b)?|[ACGT]_b)(37|38|19)", text)
    builds = {"GRCh38" if number == "38" else "GRCh37" for number in found}
    return builds.pop() if len(builds) == 1 else None
