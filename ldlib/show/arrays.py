"""How the results of fine-mapping and colocalisation from arrays explain themselves. Variants go by their indices."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldlib import __version__
from ldlib.estimate.colocalisation import HYPOTHESES, Colocalisation
from ldlib.estimate.configurations import Configurations
from ldlib.estimate.diagnostics import Diagnostics
from ldlib.estimate.fine_mapping import FineMapping
from ldlib.show.style import CONTRAST, MUTED, TRUTH, subplots
from ldlib.show.text import Caution, View, counted, listed, probability

POOR_PANEL = 50  # effective people
CONVINCING = 0.8
REFERENCES = (
    "- Wang, Sarkar, Carbonetto and Stephens (2020). *J. R. Stat. Soc. B* 82, 1273–1300.\n"
    "- Zou, Carbonetto, Wang and Stephens (2022). *PLoS Genet.* 18, e1010299.\n"
)


def fit_summary(fit: FineMapping) -> str:
    sets = (
        f" Variant {each.lead} (PIP {probability(fit.pip[each.lead])}) leads a set of {len(each.indices):,}."
        for each in fit.credible_sets
    )
    found = counted(len(fit.credible_sets), "credible set")
    return f"Among {counted(len(fit.z), 'variant')}, fine-mapping finds **{found}**.{''.join(sets)}"


def fit_cautions(fit: FineMapping, names: Sequence[str] | None = None) -> Iterator[Caution]:
    names = names or [f"variant {j}" for j in range(len(fit.z))]
    if fit.fallback:
        yield Caution("Only one effect was fitted", f"{fit.fallback} Further signals are not shown. Seek better LD.")
    if fit.effective_panel_size < POOR_PANEL:
        text = f"The data are as noisy as if the panel had {fit.effective_panel_size:.0f} people, and the fit allows "
        causes = "Many small effects, causes that the GWAS lacks, or a panel of another ancestry can each do this."
        yield Caution("Weaker signals may be missed", f"{text}for that. {causes}")
    if doubted := [j for j, reason in fit.set_aside.items() if reason.code in ("flipped", "contradicted")]:
        text = f"The fit set aside {listed(names[j] for j in sorted(doubted, key=lambda j: -abs(fit.z[j])))}. "
        text += "A wrong allele, poor imputation or a panel that does not match can each cause this."
        yield Caution("Some z-scores contradict the LD", text)
    for each in fit.credible_sets:
        lead = listed([names[each.lead]])
        if each.purity < fit.options["purity"] - 1e-4:
            text = f"The set led by {lead} holds weakly linked variants (purity {each.purity:.2f}). "
            yield Caution("A signal could not be narrowed down", f"{text}It is shown because the locus is significant.")
        if each.lead in fit.without_ld:
            text = f"The panel lacks {lead}, which leads a set by its z alone. Further signals near it may be missed."
            yield Caution("A likely cause has no LD", text)
        if each.stands_for is not None:
            text = f"{listed([names[each.stands_for]])} has no usable z, but would explain the others best. "
            yield Caution("The cause may not have been tested", f"{text}The set led by {lead} holds its best markers.")
    if len(fit.credible_sets) == fit.options["effects"]:
        yield Caution("There may be more signals", "Every effect allowed was used. Raise `effects`.")


def fit_methods(fit: FineMapping) -> str:
    text = (
        "We fine-mapped with the sum-of-single-effects model (Wang et al. 2020) for summary statistics (Zou et al. "
        f"2022), as implemented in ldlib {__version__}, with at most {counted(fit.options['effects'], 'effect')} and "
        f"{'the given' if np.ptp(fit.options['prior_weights']) else 'equal'} prior weights. Credible sets have "
        f"{100 * fit.options['coverage']:g}% coverage and no two members with |r| below {fit.options['purity']:g}."
    )
    if fit.options["refine"] or not fit.in_sample:
        text += (
            " The covariance of the z-scores allowed for each variant's sample size and for a polygenic background, "
            "whose variance was estimated from the residuals. Variants with no z or no LD could hold an effect, and a "
            "significant locus was given a set whatever its purity."
        )
    if fit.in_sample:
        return f"{text} The LD was that of the GWAS's own sample."
    return (
        f"{text} The panel's sampling error was allowed for through an effective panel size, estimated from the "
        "residuals and from any allele frequencies, to which a panel of genotypes was first reweighted. Variants "
        "whose z contradicted the LD were set aside."
    )


def pip_plot(result: FineMapping | Configurations, ax: Axes | None) -> Figure:
    figure, ax = subplots("Each variant's probability of being causal (PIP).", name="pip", ax=ax, height=2.6)
    ax.scatter(range(len(result.pip)), result.pip, 12, MUTED)
    if isinstance(result, FineMapping) and result.credible_sets:
        for number, each in enumerate(result.credible_sets, 1):
            ax.scatter(each.indices, result.pip[each.indices], 24, label=f"Set {number}")
        ax.legend()
    ax.set(xlabel="Variant, in the order given", ylabel="PIP", ylim=(-0.04, 1.06))
    return figure


def diagnostics_summary(checks: Diagnostics) -> str:
    return f"The mismatch between z and LD is **s = {checks.mismatch:.2f}**, where 0 is none and 1 is complete."


def flip_caution(checks: Diagnostics) -> Iterator[Caution]:
    if len(checks.flipped):
        yield Caution("Alleles may be flipped", f"The other sign of z fits far better at {listed(checks.flipped)}.")


def diagnostics_methods(_: Diagnostics) -> str:
    return f"Each z was compared with its prediction from the others and the LD (Zou et al. 2022).\n\n{REFERENCES}"


def diagnostics_plot(checks: Diagnostics, ax: Axes | None) -> Figure:
    caption = "Observed against predicted z. Points near the diagonal agree with the LD, and crosses seem flipped."
    figure, ax = subplots(caption, name="diagnostics", ax=ax, width=4.4)
    ax.axline((0, 0), slope=1, color=TRUTH, lw=0.7)
    ax.scatter(checks.expected_z, checks.z, 12, alpha=0.5)
    ax.scatter(checks.expected_z[checks.flipped], checks.z[checks.flipped], 40, CONTRAST, marker="X")
    ax.set(xlabel="z predicted from the other variants", ylabel="Observed z")
    return figure


def configurations_summary(found: Configurations) -> str:
    members, chance = listed(found.best[0].indices) or "none", probability(found.best[0].posterior)
    return f"The most probable causal variants are **{members}**. The probability of exactly that is {chance}."


def candidates_caution(found: Configurations) -> Iterator[Caution]:
    if len(found.candidates) < len(found.pip):
        yield Caution("Some variants were left out", f"{len(found.candidates):,} of {len(found.pip):,} were tried.")


def configurations_methods(found: Configurations) -> str:
    most, prior = counted(found.max_causal, "causal variant"), f"{found.prior_variance:.3g}"
    return f"Every set of up to {most} was scored in ldlib {__version__}, with a prior variance of {prior} for z."


def coloc_summary(pair: Colocalisation) -> str:
    name, meaning = list(HYPOTHESES.items())[int(pair.posterior.argmax())]
    return f"The likeliest hypothesis is {name}: **{meaning}** (probability {probability(pair.posterior.max())})."


def coloc_prior_caution(pair: Colocalisation) -> Iterator[Caution]:
    low, high = (pair.at_prior(pair.priors[2] * factor)[4] for factor in (0.1, 10))
    if low < CONVINCING <= high:
        text = f"H4 is {probability(low)} if sharing is ten times rarer than assumed, and {probability(high)} if it "
        yield Caution("The answer depends on the prior", f"{text}is ten times more common.")


def coloc_methods(pair: Colocalisation) -> str:
    return (
        f"We compared one signal of each trait (Giambartolomei et al. 2014) in ldlib {__version__}, with the priors "
        f"p1, p2 and p12 at {listed(f'{p:.2g}' for p in pair.priors)}.\n\n"
        "- Giambartolomei et al. (2014). *PLoS Genet.* 10, e1004383."
    )


def coloc_plot(pair: Colocalisation, ax: Axes | None) -> Figure:
    figure, ax = subplots("The posterior probability of each hypothesis.", name="hypotheses", ax=ax, height=2.2)
    ax.barh([f"{name}: {meaning}" for name, meaning in HYPOTHESES.items()], pair.posterior)
    ax.set(xlabel="Posterior probability", xlim=(0, 1), ylim=(4.6, -0.6))
    return figure


FINE_MAPPING = View(fit_summary, fit_cautions, lambda fit: f"{fit_methods(fit)}\n\n{REFERENCES}", {"pip": pip_plot})
DIAGNOSTICS = View(diagnostics_summary, flip_caution, diagnostics_methods, {"predicted": diagnostics_plot})
CONFIGURATIONS = View(configurations_summary, candidates_caution, configurations_methods, {"pip": pip_plot})
COLOCALISATION = View(coloc_summary, coloc_prior_caution, coloc_methods, {"hypotheses": coloc_plot})
