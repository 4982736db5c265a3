"""The traits of a study: reading and placing them, their scales, an example, and the people whom they share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import nan
from numbers import Real
from typing import Any

import numpy as np

from ldlib.align.quality import quality_control
from ldlib.align.to_scores import AlignedTrait, fingerprint, lay_along
from ldlib.errors import InputError, expect
from ldlib.estimate.liability import case_control_intercept, liability_factor, overlap_intercept
from ldlib.executor import Executor
from ldlib.read.builds import at_positions_of
from ldlib.read.traits import Trait, parse_traits, read_trait
from ldlib.tables import LDScores, Panel, Sumstats

_PEOPLE = {"shared", "correlation"}
_STATUSES = {"shared_cases", "shared_controls", "case_then_control", "control_then_case"}


@dataclass(frozen=True)
class Scale:
    """What an observed-scale heritability refers to: the kind of N that it was fitted with, and the matching P."""

    sample_size: str = "N"  # or "total N" of cases and controls, or "effective N"
    case_fraction: float | None = None  # what goes with that N, if the trait is binary
    prevalence: float | None = None
    binary: bool = False
    from_data: bool = False  # the standard errors gave N, or confirmed it

    @property
    def name(self) -> str:
        if self.binary and self.case_fraction:
            return f"observed ({self.case_fraction * 100:.3g}% cases)"
        return "observed"

    @property
    def lower_bound(self) -> bool:
        """Pooled counts overstate the power of a meta-analysis whose cohorts differ in case fraction."""
        return self.sample_size == "total N" and not self.from_data

    def to_liability(self, prevalence: float | None = None) -> float:
        """The factor to the liability scale; NaN where the prevalence or the case fraction is not known."""
        K = self.prevalence if prevalence is None else prevalence
        return nan if K is None or self.case_fraction is None else liability_factor(K, self.case_fraction)


def place(gwas: Sumstats | AlignedTrait, scores: LDScores) -> AlignedTrait:
    """Lay a GWAS along the LD scores. This is all that a regression needs of it, in a fraction of the memory.

    >>> scores = ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22"))
    >>> ldlib.place(ldlib.read_sumstats("height"), scores).z.shape == (len(scores),)
    True
    """
    expect("gwas", gwas, Sumstats | AlignedTrait, "Read it first, as in ldlib.read_sumstats('height').")
    expect("scores", scores, LDScores, "Read them first, as in ldlib.read_ld_scores('eur').")
    if isinstance(gwas, Sumstats):
        return lay_along(at_positions_of(gwas, scores), scores)
    if gwas.placed_on != fingerprint(scores):
        raise InputError(f"{gwas.source} was placed on other LD scores than {scores.source}. Place it again.")
    return gwas


def with_prevalence(trait: AlignedTrait, prevalence: float | None) -> AlignedTrait:
    if prevalence is None:
        return trait
    if not Scale(case_fraction=trait.size.case_fraction).to_liability(prevalence) > 0:
        raise InputError(f"{trait.source} has a prevalence but no share of cases. Give cases and controls.")
    return replace(trait, prevalence=prevalence)


def read_traits(
    traits: Any, scores: LDScores, *, min_info: float = 0.9, min_maf: float = 0.01, aligned: bool = False
) -> dict[str, AlignedTrait]:
    """Read, check and place each GWAS, by its name. Only its arrays, its prevalence and how it was read are kept.

    traits: files, data sets or mappings, as `parse_traits` takes them.
    aligned: declare that traits without allele columns already count the same alleles.

    >>> scores = ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22"))
    >>> list(ldlib.read_traits([{"path": "height", "name": "Height"}], scores))
    ['Height']
    """
    expect("scores", scores, LDScores, "Read them first, as in ldlib.read_ld_scores('eur').")
    expect("aligned", aligned, bool, "Give True or False.")

    def read(trait: Trait, _: None) -> AlignedTrait:
        gwas = read_trait(replace(trait, aligned=aligned or trait.aligned), reference=scores)
        placed = place(quality_control(gwas, min_info=min_info, min_maf=min_maf), scores)
        origin = replace(placed.origin, quality=(min_info, min_maf))
        return replace(placed, origin=origin, prevalence=trait.prevalence)

    listed = {trait.name: trait for trait in parse_traits(traits)}
    return dict(zip(listed, Executor(progress=True).map(read, listed.values(), label="Reading"), strict=True))


def example_traits(panel: Panel, scores: LDScores, *, seed: int = 1) -> dict[str, AlignedTrait]:
    """Three traits simulated on a panel's genotypes, as `read_traits` gives them. Each has h2 = 0.01 and N = 300,000.

    The true correlations are 0.6 (A with B), -0.3 (A with C) and 0 (B with C). B and C share people.

    >>> panel = ldlib.read_panel("eur378_chr22")
    >>> list(ldlib.example_traits(panel, ldlib.compute_ld_scores(panel)))
    ['Simulated A', 'Simulated B', 'Simulated C']
    """
    from ldlib.analyse.simulate import simulate_gwas

    rg = np.array([[1, 0.6, -0.3], [0.6, 1, 0], [-0.3, 0, 1]])
    shared = np.array([[1, 0, 0], [0, 1, 0.5], [0, 0.5, 1]])
    names = ["Simulated A", "Simulated B", "Simulated C"]
    drawn = simulate_gwas(panel, scores, n=[3e5] * 3, h2=0.01, rg=rg, cross_intercept=shared, names=names, seed=seed)
    return {gwas.source: place(gwas, scores) for gwas in drawn}


def expected_intercepts(
    overlaps: Sequence[Mapping[str, Any]], traits: Mapping[str, AlignedTrait]
) -> dict[frozenset[str], float]:
    """The cross-trait intercepts of known overlaps. Each names two `traits`, and counts as `liability` takes them."""
    expected = {}
    for entry in overlaps:
        counts = dict(entry)
        names = counts.pop("traits", list(traits))
        names = [str(name) for name in names] if isinstance(names, list | tuple) else []
        if len(names) != 2 or not traits.keys() >= set(names):
            raise InputError(f"The overlap {entry} needs `traits`: a list of two of {', '.join(traits)}.")
        numbers = all(isinstance(value, Real) for value in counts.values())
        (n1, P1), (n2, P2) = (traits[name].people for name in names)
        if n1 is None or n2 is None:
            raise InputError(f"The overlap {entry} needs each study's number of people. An effective N is not that.")
        if numbers and counts.keys() == _PEOPLE:
            value = overlap_intercept(n1, n2, **counts)
        elif numbers and counts and counts.keys() <= _STATUSES and P1 and P2:
            value = case_control_intercept(
                (round(n1 * P1), round(n1 * (1 - P1))), (round(n2 * P2), round(n2 * (1 - P2))), **counts
            )
        else:
            raise InputError(
                f"The overlap {entry} needs the numbers `shared` and `correlation` or, for two traits with cases and "
                f"controls, any of {', '.join(sorted(_STATUSES))}."
            )
        expected[frozenset(names)] = value
    return expected
