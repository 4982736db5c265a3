"""The tables and the methods paragraph of a report on LD score regression."""

from collections.abc import Mapping

import pandas as pd

from ldlib import __version__
from ldlib.analyse import evidence
from ldlib.analyse.correlation import Correlations
from ldlib.estimate.jackknife import Estimate
from ldlib.read.datasets import credit
from ldlib.show.correlation_findings import leading_pairs, number
from ldlib.show.text import escape
from ldlib.tables import LDScores, Step

MOST_ROWS = 45


def _cell(estimate: Estimate) -> str | None:
    if pd.isna(estimate.value):
        return None
    return number(estimate.value, estimate.se) + (f"\u00a0({number(estimate.se)})" if estimate.se >= 0 else "")


def heritability_table(fits: Correlations) -> pd.DataFrame:
    rows = []
    for name, trait in fits.heritabilities.items():
        liability = _cell(trait.liability())
        rows.append(
            {
                "Trait": name,
                "h² (SE)": _cell(trait.line.slope),
                "Scale": trait.scale.name,
                "h², liability scale": liability and "≥\u00a0" * trait.scale.lower_bound + liability,
                "Prevalence": trait.scale.prevalence and f"{100 * trait.scale.prevalence:.3g}%",
                "Intercept": _cell(trait.line.intercept),
                "h², free intercept": trait.free and _cell(trait.free.line.slope),
                "Free intercept": trait.free and _cell(trait.free.line.intercept),
                "Two-step h²": _cell(evidence.two_step(trait).line.slope),
                "Mean χ²": round(trait.mean_chi2, 2),
                "Variants": trait.variants,
            }
        )
    return pd.DataFrame(rows).dropna(axis="columns", how="all")


def correlation_table(fits: Correlations) -> pd.DataFrame:
    """The pairs with the smallest p-values."""
    q = dict(zip(fits.pairs, fits.table["q"], strict=True))
    rows = [
        {
            "First": pair.first.name,
            "Second": pair.second.name,
            "rg (SE)": _cell(pair.estimate) or "–",
            "p": pair.p,
            "FDR": q[pair.first.name, pair.second.name] if len(q) > 1 else None,
            "Covariance, observed scales": _cell(pair.line.slope),
            "Cross-trait intercept": _cell(pair.line.intercept),
            "rg, free intercepts": pair.free and _cell(pair.free.estimate),
            "Free intercept": pair.free and _cell(pair.free.line.intercept),
            "Variants": pair.variants,
        }
        for pair in leading_pairs(fits, MOST_ROWS)
    ]
    return pd.DataFrame(rows).dropna(axis="columns", how="all")


def removed_table(fits: Correlations) -> pd.DataFrame:
    """Each step that removed variants, from each trait and then from the leading pairs."""
    steps: dict[str, tuple[Step, ...]] = {name: trait.steps for name, trait in fits.heritabilities.items()}
    steps |= {f"{pair.first.name} with {pair.second.name}": pair.steps for pair in leading_pairs(fits, 3)}
    rows: list[tuple[str, str, int | None, int]] = []
    for name, taken in steps.items():
        if taken:
            rows.append((name, "At the start", None, taken[0].removed + taken[0].remaining))
            rows += [("", it.reason[0].upper() + it.reason[1:], it.removed, it.remaining) for it in taken if it.removed]
    return pd.DataFrame(rows, columns=["Trait", "Step", "Removed", "Remaining"])


def methods(fits: Correlations, scores: LDScores, options: Mapping[str, object], *, also: str = "") -> str:
    """A paragraph for a paper, with its references. `options` are the notebook's parameters."""
    traits = [trait for trait in fits.heritabilities.values() if not trait.bad_input]
    results = [*traits, *(pair for pair in fits.pairs.values() if not pair.bad_input)]
    blocks = " to ".join(map(str, dict.fromkeys(extreme(it.blocks for it in results) for extreme in (min, max))))
    left_out = {step.reason for trait in traits for step in trait.steps if step.reason.startswith(("in the", "chi-"))}
    what = "SNP heritabilities and genetic correlations were" if fits.pairs else "SNP heritability was"
    origin = escape(credit(options["ld_scores"]) or scores.source)
    sentences = [
        f"{what} estimated by LD score regression [{'1, 2' if fits.pairs else '1'}] with ldlib {__version__}, using LD "
        f"scores for {len(scores):,} variants ({origin}; M = {scores.m:,.0f}).",
        f"We kept single-base variants that were not strand-ambiguous and, where the files gave these, had an INFO of "
        f"at least {options['min_info']}, a minor allele frequency above {options['min_maf']} and a sample size of at "
        "least two thirds of its 90th percentile.",
        *(
            f"Variants {'with a ' * reason.startswith('chi')}{escape(reason)} were left out."
            for reason in sorted(left_out)
        ),
        "Each regression was fitted in one step, with weights for heteroscedasticity and for LD between variants"
        + (f" (from {escape(options['weights'])})." if options["weights"] else "."),
        "Intercepts were fixed where the tables show no standard error, and otherwise estimated."
        if any(result.free for result in results)  # type: ignore[attr-defined]
        else "All intercepts were estimated from the data.",
        f"Standard errors are from a jackknife over {blocks} blocks of adjacent variants"
        + (", with Student's t for intervals and tests." if min(it.blocks for it in results) < 200 else "."),
    ]
    references = [_SINGLE_TRAIT, _CROSS_TRAIT] if fits.pairs else [_SINGLE_TRAIT]
    for applies, sentence, reference in (
        (
            any(trait.scale.prevalence for trait in traits),
            "Heritabilities of diseases were put on the liability scale",
            _LIABILITY,
        ),
        (len(fits.pairs) > 1, "False discovery rates are those of Benjamini and Hochberg", _FDR),
    ):
        if applies:
            references.append(reference)
            sentences.append(f"{sentence} [{len(references)}].")
    return " ".join([*sentences, also]) + "\n" + "".join(f"\n{k}. {text}" for k, text in enumerate(references, 1))


_SINGLE_TRAIT = (
    "Bulik-Sullivan BK et al. (2015). LD Score regression distinguishes confounding from polygenicity in genome-wide "
    "association studies. *Nature Genetics* 47, 291–295."
)
_CROSS_TRAIT = (
    "Bulik-Sullivan B et al. (2015). An atlas of genetic correlations across human diseases and traits. "
    "*Nature Genetics* 47, 1236–1241."
)
_LIABILITY = (
    "Lee SH et al. (2011). Estimating missing heritability for disease from genome-wide association studies. "
    "*American Journal of Human Genetics* 88, 294–305."
)
_FDR = (
    "Benjamini Y and Hochberg Y (1995). Controlling the false discovery rate. "
    "*Journal of the Royal Statistical Society B* 57, 289–300."
)
