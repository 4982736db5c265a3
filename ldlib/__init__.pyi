from . import estimate
from .align.quality import quality_control
from .align.regions import find_loci
from .analyse.cell_types import CellTypes, cell_types
from .analyse.colocalisation import Colocalisations, colocalise, example_pair
from .analyse.correlation import Correlation, genetic_correlation
from .analyse.correlations import Correlations, genetic_correlations
from .analyse.fine_mapping import Scan, fine_map_gwas
from .analyse.heritability import Heritability, heritability
from .analyse.ld_scores import compute_ld_scores
from .analyse.local import LocalCorrelations, local_correlations
from .analyse.locus import LocusFit
from .analyse.pair import PairedLocus
from .analyse.partitioned import Partition, partitioned_covariance, partitioned_heritability
from .analyse.prepare import align_to_reference
from .analyse.simulate import simulate_gwas, simulate_locus
from .analyse.structure import Structure
from .analyse.traits import example_traits, place, read_traits
from .errors import InputError
from .estimate.colocalisation import Colocalisation, approximate_log_bayes_factors, colocalise_sets, colocalise_signals
from .estimate.configurations import Configurations, enumerate_configurations
from .estimate.diagnostics import Diagnostics, conditional_z, diagnose
from .estimate.fine_mapping import FineMapping, fine_map
from .estimate.ld import LD
from .estimate.likelihood import expected_z, log_likelihood, log_likelihood_ratio
from .executor import Executor
from .read.genes import Genes, read_genes
from .read.ld_matrix import read_ld_matrix
from .read.ld_scores import read_ld_scores
from .read.lists import read_blocks, read_ids, read_prior_weights
from .read.panels import read_panel, read_reference
from .read.sumstats import read_sumstats, write_sumstats
from .read.traits import parse_traits, read_trait
from .read.write_scores import write_ld_scores
from .run.report import Report
from .tables import LDMatrix, LDScores, Panel, Region, Sumstats

__version__: str
