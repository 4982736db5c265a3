"""Quality control of a GWAS: the only step that drops variants for their quality."""

from dataclasses import replace
from typing import Literal

import polars as pl

from ldlib.errors import InputError
from ldlib.tables import Step, Sumstats, without

# Least INFO, MAF, and N as a share of its 90th percentile. Fine-mapping must not lose the causal variant.
THRESHOLDS = {"regression": (0.9, 0.01, 2 / 3), "fine_mapping": (0.3, 0.0, 0.5)}


def quality_control(
    gwas: Sumstats,
    *,
    purpose: Literal["regression", "fine_mapping"] = "regression",
    min_info: float | None = None,
    min_maf: float | None = None,
    min_n_share: float | None = None,
) -> Sumstats:
    """Drop poorly imputed, rare and thinly sampled variants, and count each kind. Unknown INFO or MAF passes.

    For regression, indels and A/T and C/G variants go too. N is the effective N where the GWAS has one.
    """
    if purpose not in THRESHOLDS:
        raise InputError(f"`purpose` is {' or '.join(THRESHOLDS)}, not {purpose!r}.")
    given = (min_info, min_maf, min_n_share)
    info, maf, n_share = (usual if own is None else own for own, usual in zip(given, THRESHOLDS[purpose], strict=True))
    if not (0 <= info <= 1 and 0 <= maf < 0.5 and 0 <= n_share <= 1):
        raise InputError("`min_info` and `min_n_share` lie between 0 and 1, and `min_maf` between 0 and 0.5.")
    frequency = gwas.stored("maf" if "maf" in gwas.rows.collect_schema() else "frequency")
    faults = {
        f"INFO below {info:g}": gwas.stored("info") < info,
        f"MAF of {maf:g} or less": (frequency <= maf) | (frequency >= 1 - maf),
    }
    if purpose == "regression":
        first, second = (gwas.stored(name).cast(pl.String) for name in ("effect_allele", "other_allele"))
        faults["Not a single-base change"] = pl.any_horizontal(
            (allele.str.len_bytes() > 1) | (allele == "D") | (allele == "I") | (allele == "-")
            for allele in (first, second)
        )
        faults["Strand-ambiguous (A/T or C/G)"] = pl.any_horizontal(
            (first == one) & (second == other) for one, other in ("AT", "TA", "CG", "GC")
        )
    found = gwas.rows.with_columns(**faults).select(pl.col(*faults).fill_null(False)).collect()

    n = next((n for n in map(gwas.column, ("n_effective", "n")) if n is not None), None)
    sound = ~found.select(pl.any_horizontal(pl.all())).to_series()
    if n is not None and (usual := n.filter(sound).cast(pl.Float64).quantile(0.9, "linear")) is not None:
        reason = f"N missing or below {n_share * usual:,.0f} ({n_share:.0%} of its 90th percentile)"
        too_few = pl.first().cast(pl.Float64) < n_share * usual
        found = found.hstack(n.to_frame().lazy().select(too_few.fill_null(True).alias(reason)).collect())

    dropped, steps = pl.repeat(False, found.height, eager=True), list(gwas.steps)
    for fault in found:
        count, dropped = int((fault & ~dropped).sum()), dropped | fault
        steps.append(Step(fault.name, count, found.height - int(dropped.sum())))
    return replace(gwas, frame=without(gwas.rows, dropped), steps=tuple(steps))
