"""What a GWAS's own numbers say about its N.

A variant's precision, 1 / (2 p (1 - p) SE^2), is its N over the trait's variance. For log odds ratios it is a quarter
of the effective N.
"""

import math
from dataclasses import replace

import polars as pl

from ldlib.errors import InputError
from ldlib.read.statistic import rounding_unit
from ldlib.tables import CHROMOSOME_ALIASES, Size, Sumstats, minor_frequency

FEWEST_PEOPLE = 20
FEWEST_VARIANTS = 50
# The least effective N that SEs may imply, as a share of the one stated. Uneven cohorts and rare cases lower it.
_LEAST_RATIO = {"effective N": 0.4, "total N": 0.05, "N": 0.0}
_REMEDY = "Give the right `n`, `cases` and `controls`, or `n_effective`"


def _stated(gwas: Sumstats) -> Size | None:
    return gwas.stated_size if gwas.frame["n"].count() or gwas.frame["n_effective"].count() else None


def require_possible_size(gwas: Sumstats) -> None:
    """Refuse an N that is too small to count people, or to give these z-scores."""
    if (size := _stated(gwas)) is None:
        return
    n = size.values.to_frame("n").select(pl.max("n")).item()
    hits = gwas.frame["chrom", "z"].filter(pl.col("z").abs() > math.sqrt(40))
    strongest = hits.group_by("chrom").agg((pl.col("z") ** 2).max())["z"]
    explained = ((strongest - 40) / (strongest + n)).sum()  # by unlinked variants, less what chance could give
    if n < FEWEST_PEOPLE or explained > 2:
        cause = "That may count studies, or people who were left out"
        if n >= FEWEST_PEOPLE:
            cause = f"The best variant of each chromosome would then explain {explained:.0%} of the trait between them"
        raise InputError(f"N in {gwas.source} ({gwas.reading['N']}) is at most {n:,.0f}. {cause}. {_REMEDY}.")


def with_implied_size(gwas: Sumstats, *, has_odds_ratios: bool) -> Sumstats:
    """Add `n_from_se` where the SEs show that one stated N hides a varying one, or give the effective N."""
    stated = _stated(gwas)
    if "se" not in gwas.frame or not (stated or has_odds_ratios):
        return gwas
    frame = gwas.frame.with_columns(stated=stated.effective if stated else 1.0)
    is_one_n = frame.select(pl.max("stated") < 1.001 * pl.min("stated")).item()
    is_binary = stated is None or stated.binary
    if not (is_one_n or is_binary):
        return gwas

    p, se, n = minor_frequency(frame), pl.col("se"), pl.col("stated") if stated else pl.lit(math.inf)
    variance = 2 * p * (1 - p) * pl.col("info").clip(0.3, 1).fill_null(1)
    precision = -(variance * se**2 * (1 + pl.col("z") ** 2 / n) * pl.col("stated")).log()  # per stated person
    is_autosomal = ~pl.col("chrom").is_in(list(CHROMOSOME_ALIASES)).fill_null(False)  # Men change the variance on X.
    sample = frame.gather_every(len(frame) // 20_000 + 1).filter(p > 0.05, precision.is_finite(), is_autosomal)
    if len(sample) < FEWEST_VARIANTS or sample.select((p > 0.4).sum()).item() < 5:
        return gwas
    slope = sample.select(-pl.cov((se**2).log(), variance.log()) / variance.log().var()).item()
    if not 0.6 < slope < 2:  # These effects are not per allele, or the frequencies are not theirs.
        return gwas

    # Only noise can lift a precision above the full sample's. A panel's frequencies add none where p is a half.
    rounding = rounding_unit(sample["se"]) / se
    if (sample["se"] - sample["se"].round_sig_figs(2)).abs().sum() < 1e-9:
        rounding = pl.max_horizontal(rounding, 10 ** (se.log10().floor() - 1) / se)
    full = sample.select((precision - rounding).filter(p > 0.4).quantile(0.95)).item()
    leverage = (1 - 2 * p) / (p * (1 - p)).sqrt()
    panel_noise = sample.select(((precision - rounding - full) / leverage).filter(p < 0.3).quantile(0.99)).item() or 0
    panel_noise = max(panel_noise, 0)
    noise = 0.02 + 4 / n.sqrt() + rounding + 2 * panel_noise * (leverage + panel_noise)
    noise += (
        2 * (pl.col("z") ** 2 / n).log1p()
    )  # A score test's SE, unlike a regression's, ignores the variant's effect.
    if math.exp(full) < 0.35 or has_odds_ratios:  # A large log odds ratio moves its own SE.
        noise += pl.col("beta").abs() * (1 - 2 * p) + pl.col("beta") ** 2 / 4
    is_thin = ((precision < full - (noise / 2).clip(0.03)) & (p > 0.01) & is_autosomal).fill_null(False)
    varies = is_one_n and sample.select((precision < full - noise - 0.01).filter(p > 0.3).mean()).item() > 0.05
    ratio = 4 * math.exp(sample.select(precision.filter(~is_thin | (not is_one_n)).median()).item())

    values = pl.lit(stated.values) if stated else pl.lit(1.0)
    kind, findings = stated.kind if stated else "effective N", []
    is_log_odds = has_odds_ratios or ratio < 2.5  # A linear model's ratio would be 4 or more.
    if (cases := gwas.case_fraction) and 0.3 < ratio * (cases * (1 - cases)) ** 2 < 2:
        is_log_odds = (
            False  # These are the SEs of a linear model of 0 and 1, even if exp(beta) is called an odds ratio.
        )
    if is_binary and is_log_odds:
        implied = f"an effective N of {ratio * sample.select(pl.median('stated')).item():,.0f}"
        if stated and not _LEAST_RATIO[kind] < ratio < 5:
            raise InputError(
                f"The standard errors of {gwas.source} imply {implied}, which is {ratio:.2g} times what its N "
                f"({gwas.reading['N']}) allows. {_REMEDY}. Odds ratios made from a linear model need the counts."
            )
        if stated is None or (kind != "effective N" and ratio < 0.95):
            values, kind = ratio * pl.col("stated"), "effective N"
            findings.append(f"imply {implied}, which was used")
        elif kind != "effective N" and ratio < 1.3:
            kind = "effective N" if kind == "N" else kind
            findings.append(f"imply {implied}, which agrees with the N stated")
    if varies:
        values *= pl.when(is_thin).then((precision - full).exp()).otherwise(1)
        share = sample.select(is_thin.mean()).item()
        findings.append(f"show that {share:.0%} of common variants rest on less data, so each was given its own N")
    if not findings:
        return gwas
    reading = {**gwas.reading, "N": f"{gwas.reading['N']}. The standard errors {', and '.join(findings)}"}
    frame = frame.with_columns(n_from_se=values).drop("stated")
    return replace(gwas, frame=frame, kind_from_se=kind, reading=reading)
