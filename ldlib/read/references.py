"""What a locus analysis reads besides its GWAS: the source of LD, and prior weights."""

from dataclasses import replace
from pathlib import Path

from ldlib.errors import InputError
from ldlib.read.ld_matrix import read_ld_matrix
from ldlib.read.panels import is_vcf, read_panel
from ldlib.read.text import read_table
from ldlib.tables import LDMatrix, Panel, Region, Sumstats

AROUND = 1_000_000  # read this far beyond a region from a VCF, where a whole chromosome would take minutes


def read_reference(
    *, panel: str = "", people: str = "", ld_matrix: str = "", variants: str = "", counted: str = "", region: str = ""
) -> Panel | LDMatrix:
    """A panel or an LD matrix, from a notebook's parameters. A panel is read beyond the region, for its frequencies."""
    if (ld_matrix and (panel or people)) or (panel and (variants or counted)):
        raise InputError("Give either panel (with people) or ld_matrix (with variants and counted), not parts of both.")
    if ld_matrix:
        return read_ld_matrix(ld_matrix, variants=variants or None, counted=counted or None, region=region or None)
    if not panel:
        raise InputError("No panel was given. Give one as panel, or leave out people, which chooses among its people.")
    wanted = Region.parse(region) if region else None
    if wanted:
        around = AROUND if is_vcf(panel) else 10**10
        wanted = replace(wanted, start=max(wanted.start - around, 1), end=wanted.end + around)
    return read_panel(panel, region=wanted, people=people or None)


def read_prior_weights(path: str | Path) -> dict[str, float]:
    """Weights by variant id, from a table with the columns variant and weight (or PolyFun's SNP and SNPVAR)."""
    names = {"variant": "variant snp rsid id", "weight": "weight priorweight prior snpvar"}
    table = read_table(Path(path).expanduser(), columns=names, numbers=("weight",))
    if table.width < 2:
        raise InputError(f"{Path(path).name} needs two columns, named variant and weight.")
    table = table.select(*names).drop_nulls().unique()
    if len(twice := table["variant"].filter(table["variant"].is_duplicated())):
        raise InputError(f"{Path(path).name} gives {min(twice)} two different weights. Keep one row for each variant.")
    return dict(table.iter_rows())


def example_panel(gwas: Sumstats) -> str:
    """The bundled panel, for a GWAS that was given none. It is refused unless it could cover that GWAS."""
    if set(gwas.frame["chrom"].unique().drop_nulls()) - {"22"}:
        raise InputError(
            f"{gwas.source} needs LD, and the bundled panel covers only chromosome 22. Give panel (genotypes of people "
            "with the GWAS's ancestry) or ld_matrix."
        )
    return "eur378_chr22"
