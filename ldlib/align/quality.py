"""Quality control of a GWAS: the only step that drops variants for their quality."""

from dataclasses import replace
from typing import Literal

import polars as pl

from ldlib.errors import InputError, expect
from ldlib.tables import Step, Sumstats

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

    >>> ldlib.quality_control(ldlib.read_sumstats("height"), min_maf=0.1).steps[1].reason
    'MAF of 0.1 or less'
    """
    expect("gwas", gwas, Sumstats, "Read it with ldlib.read_sumstats first.")
    if purpose not in THRESHOLDS:
        raise InputError(f"`purpose` is {' or '.join(THRESHOLDS)}, not {purpose!r}.")
    given = (min_info, min_maf, min_n_share)
    info, maf, n_share = (usual if own is None else own for own, usual in zip(given, THRESHOLDS[purpose], strict=True))
    if not (0 <= info <= 1 and 0 <= maf < 0.5 and 0 <= n_share <= 1):
        raise InputError("`min_info` and `min_n_share` lie between 0 and 1, and `min_maf` between 0 and 0.5.")
    frame, first, second = gwas.frame, pl.col("effect_allele"), pl.col("other_allele")
    faults = {f"INFO below {info:g}": pl.col("info") < info, f"MAF of {maf:g} or less": pl.lit(gwas.maf) <= maf + 1e-12}
    if purpose == "regression":
        faults["Not a single-base change"] = pl.any_horizontal(
            (allele.str.len_bytes() > 1) | (allele == "D") | (allele == "I") | (allele == "-")
            for allele in (first, second)
        )
        faults["Strand-ambiguous (A/T or C/G)"] = pl.any_horizontal(
            (first == one) & (second == other) for one, other in ("AT", "TA", "CG", "GC")
        )
    found = frame.select(**faults).fill_null(False)
    if frame["n"].count() or frame["n_effective"].count():
        n, sound = gwas.stated_size.values, ~found.select(pl.any_horizontal(pl.all())).to_series()
        if (usual := n.filter(sound).quantile(0.9, "linear")) is not None:
            reason = f"N missing or below {n_share * usual:,.0f} ({n_share:.0%} of its 90th percentile)"
            found = found.with_columns((n < n_share * usual).fill_null(True).alias(reason))

    dropped, steps = pl.repeat(False, found.height, eager=True), list(gwas.steps)
    for fault in found:
        count, dropped = int((fault & ~dropped).sum()), dropped | fault
        steps.append(Step(fault.name, count, found.height - int(dropped.sum())))
    if len(gwas) and dropped.all():
        losses = "; ".join(f"{step.reason}: {step.removed:,}" for step in steps[len(gwas.steps) :] if step.removed)
        raise InputError(
            f"Quality control removed every variant of {gwas.source} ({losses}). Lower `min_info` or `min_maf`, or "
            'set aside a column that was misread, as in columns={"info": None}.'
        )
    return replace(gwas, frame=frame.filter(~dropped), steps=tuple(steps))
