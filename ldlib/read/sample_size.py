"""The number of people and the effective N of a GWAS: from its columns, its header, its metadata or the user."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from ldlib.errors import InputError
from ldlib.read.layout import Layout
from ldlib.read.options import Options
from ldlib.tables import Sumstats, minor_frequency

_TOTALS = ("FRQ[ _.]?A[ _.]?|TotalCases=", "FRQ[ _.]?U[ _.]?|TotalControls=", "TotalSamples=")


def _stated(pattern: str, text: str) -> float:
    return float(found[1]) if (found := re.search(rf"(?i)\b(?:{pattern})(\d+(\.\d+)?(e\+?\d+)?)", text)) else 0


def _plausible(n: pl.Expr) -> pl.Expr:
    return pl.when(n.is_between(0, 1e10, closed="none")).then(n)


class SampleSize:
    """How one file's N is obtained. `columns` has an expression for each of n and n_effective that it gives."""

    def __init__(self, layout: Layout, sample: pl.DataFrame, preamble: str, options: Options) -> None:
        self.options, self.columns, self.notes = options, dict[str, pl.Expr](), list[str]()
        self.case_fraction: float | None = None
        self._descriptions: list[str] = []
        if options.n is None:
            self._find_people(layout, sample, " ".join([*layout.names, preamble]))
            self._find_effective(layout, sample, preamble)

    def _find_people(self, layout: Layout, sample: pl.DataFrame, header: str) -> None:
        cases, controls, total = (_stated(pattern, header) for pattern in _TOTALS)
        ways = {}
        if "cases" in layout and "controls" in layout:
            ways[f"{layout['cases']} + {layout['controls']}"] = _plausible(pl.col("cases") + pl.col("controls"))
        if "allele_number" in layout and "allele_count" in layout:  # some releases have the two swapped
            ways["Half the number of alleles"] = _plausible(pl.max_horizontal("allele_number", "allele_count") / 2)
        if "minor_count" in layout and "n" not in layout and ("maf" in layout or "frequency" in layout):
            people = sample.select(
                _plausible(pl.col("minor_count") / (2 * minor_frequency(sample))).median().round()
            ).item()
            ways[f"{layout['minor_count']} over twice the MAF"] = pl.lit(people, pl.Float64)
        if "n" in layout:
            ways[layout["n"]] = _plausible(pl.col("n"))
        if total or controls:
            total = total or cases + controls
            ways["The study's total, from the header"] = pl.lit(total)
        shares = [pl.col("case_fraction")] if "case_fraction" in layout else []
        if ways:
            self.columns["n"] = pl.coalesce(ways.values())
            filled = [text for text, n in ways.items() if sample.select(n.count()).item()]
            self._descriptions.append(f"{(filled or list(ways))[0]} (people)")
            if "cases" in layout:
                shares.append(pl.col("cases") / self.columns["n"])
        middle = sample.select(pl.coalesce(*shares, pl.lit(cases / (total or 1))).median()).item()
        self.case_fraction = middle if middle and 0 < middle < 1 else None

    def _find_effective(self, layout: Layout, sample: pl.DataFrame, preamble: str) -> None:
        role = next((role for role in ("half_n_effective", "n_effective") if role in layout), None)
        if role is None:
            return
        n_effective, description = _plausible(pl.col(role)), f"{layout[role]} (effective N)"
        if role == "half_n_effective" or (
            role not in layout.chosen and layout[role] != "NE" and self._is_half(layout, sample, preamble)
        ):
            n_effective, description = 2 * n_effective, f"Twice {description}"
        if layout.format.name == "LDSC .sumstats" and sample.select(n_effective.eq(self.columns.get("n")).all()).item():
            self.columns, self._descriptions = {}, []  # as `write_sumstats` marks an effective N
        self.columns["n_effective"] = n_effective
        if sample[role].count():
            self._descriptions.append(description)

    def _is_half(self, layout: Layout, sample: pl.DataFrame, preamble: str) -> bool:
        """Some PGC releases call half the effective N `Neff`. That is at most half the pooled counts' value."""
        if "n" not in self.columns or self.case_fraction is None or "PGCV1.0" in preamble.upper():
            return False
        pooled = 4 * self.columns["n"] * self.case_fraction * (1 - self.case_fraction)
        ratio = sample.select((pl.col("n_effective") / pooled).median()).item()
        if ratio is None or ratio > 0.52:
            return False
        half = layout.format.name.startswith("PGC") or ratio > 0.4
        if "se" in layout and "frequency" in layout:  # uneven cohorts also lower the ratio, but not this one
            implied = 2 / (pl.col("frequency") * (1 - pl.col("frequency")) * pl.col("se") ** 2)
            half &= not 0.75 < (sample.select((implied / pl.col("n_effective")).median()).item() or 0) < 1.25
        self.notes.append(
            f"{layout['n_effective']} is {ratio:.2f} of the effective N of the pooled cases and controls, and was "
            f"taken as {'half the effective N and doubled' if half else 'the full effective N'}. "
            "To decide otherwise, name it in `columns` as n_effective or half_n_effective."
        )
        return half

    def settle(self, gwas: Sumstats, metadata: Mapping[str, Any]) -> Sumstats:
        """Apply what the user says of the size, and never pair one kind of N with the other's share of cases."""
        given, frame, fraction = self.options, gwas.frame, self.case_fraction
        description = "; ".join(self._descriptions) or "None in the file"
        largest, effective = frame.select(pl.max("n", "n_effective")).row(0)
        if given.n:
            frame, description = frame.with_columns(n=given.n), f"{given.n:,.0f} people, as given"
        elif given.n_effective:  # at the best sampled variant, and less where the file says that people are missing
            share = pl.col("n_effective") / effective if effective else pl.col("n") / largest if largest else 1.0
            frame = frame.with_columns(n_effective=given.n_effective * share)
            description = f"{given.n_effective:,.0f} (effective N), as given"
        elif given.cases and given.controls:
            total = given.cases + given.controls
            fraction, pooled = given.cases / total, 4 * given.cases * given.controls / total
            if largest is None and effective is None:
                frame, description = (
                    frame.with_columns(n=total),
                    f"{total:,.0f} people, from the cases and controls given",
                )
            elif effective is None and not min(0.95 * total, (total + pooled) / 2) <= largest <= 1.05 * total:
                raise InputError(
                    f"{gwas.name}: N in {gwas.source} reaches {largest:,.0f}, but cases and controls add up to "
                    f"{total:,.0f} (an effective N of at most {pooled:,.0f}). If the file's N is the effective N, name "
                    "its column as n_effective in `columns`. Otherwise correct the counts."
                )
        elif largest is None and effective is None and (people := _listed(metadata, "sample_size")):
            frame, description = frame.with_columns(n=people), f"{people:,.0f} people, from the metadata file"
        if fraction is None and not given.n and (cases := _listed(metadata, "case_count")):
            controls = _listed(metadata, "control_count") or _listed(metadata, "sample_size") - cases
            fraction = cases / (cases + controls) if controls > 0 else None
        reading = {**gwas.reading, "N": description}
        return replace(gwas, frame=frame, reading=reading, case_fraction=fraction)


def _listed(metadata: Mapping[str, Any], key: str) -> float:
    """The sum of a count over the samples that GWAS-SSF metadata lists."""
    return sum(map(float, re.findall(rf"'{key}': '?(\d+)", str(metadata.get("samples")))))
