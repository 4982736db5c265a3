"""Fine-mapping and LD score regression from GWAS summary statistics.

Each public name is imported on first use, so `import ldlib` is quick.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_MODULES = {
    "errors": ["InputError"],
    "tables": ["LDMatrix", "LDScores", "Panel", "Region", "Sumstats"],
    "executor": ["Executor"],
    "read.sumstats": ["read_sumstats", "write_sumstats"],
    "read.traits": ["parse_traits", "read_trait"],
    "read.panels": ["read_panel"],
    "read.ld_matrix": ["read_ld_matrix"],
    "read.blocks": ["read_blocks"],
    "read.ld_scores": ["read_ld_scores", "write_ld_scores"],
    "align.quality": ["quality_control"],
    "align.regression": ["place"],
    "align.locus": ["align_to_reference"],
    "estimate.ld": ["LD"],
    "estimate.ld_scores": ["compute_ld_scores"],
    "estimate.likelihood": ["expected_z", "log_likelihood", "log_likelihood_ratio"],
    "estimate.fine_mapping": ["fine_map"],
    "estimate.diagnostics": ["conditional_z", "diagnose"],
    "estimate.configurations": ["enumerate_configurations"],
    "estimate.correlation": ["genetic_correlation", "genetic_correlations"],
    "estimate.regions": ["find_loci"],
    "estimate.scan": ["fine_map_gwas"],
    "estimate.paired_locus": ["colocalise"],
    "estimate.colocalisation": ["approximate_log_bayes_factors", "colocalise_sets", "colocalise_signals"],
    "estimate.heritability": ["heritability"],
    "estimate.simulate": ["simulate_gwas", "simulate_locus"],
    "estimate.local": ["local_correlations"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ldlib' has no attribute {name!r}")
    import_module("numpy")  # first, since its threads spin for a while and would slow the reading that comes next
    return getattr(import_module(f"ldlib.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
