"""Testing the guess that A1 or ALT is the effect allele, where a header does not say.

The witness is the bundled GWAS of height. Its A1 is the genome's reference allele, and it has that allele's frequency.
"""

import re
from functools import cache

import polars as pl

from ldlib.errors import InputError
from ldlib.read.datasets import data_sets
from ldlib.read.identity import frequency_owner
from ldlib.read.layout import Layout
from ldlib.read.text import simple
from ldlib.shipped import shipped_folder

_WRITTEN_FOR_LDSC = {"variant", "effect_allele", "other_allele", "z", "chi_square", "n", "n_effective", "case_fraction"}


@cache
def _known() -> pl.DataFrame:
    table = pl.read_csv(shipped_folder("data") / data_sets()["height"].path, separator="\t", glob=False)
    return table.select(variant="SNP", pos="POS", reference="A1", alternative="A2", usual="AF1")


class EffectAllele:
    """Where one file's effect allele is. `is_declared` means that nothing is to be guessed or tested."""

    def __init__(self, layout: Layout, sample: pl.DataFrame, *, is_declared: bool) -> None:
        self._layout, self._rows = layout, list[pl.DataFrame]()
        listed, is_free = layout.format.columns.get("effect_allele"), "effect_allele" not in layout.chosen
        if "effect_allele" in layout:
            is_loose = layout.format.name == "LDSC .sumstats" and layout.columns.keys() - _WRITTEN_FOR_LDSC
            is_bare = re.match("a1|allele1|alt", simple(layout["effect_allele"])) and "spare_allele" not in layout
            self.is_in_id, self._name = False, layout["effect_allele"]
            self._is_assumed = bool((listed is None or is_loose) and is_bare and is_free and not is_declared)
        else:
            has_pairs = "alt" in sample and sample["alt"].str.contains("^[ACGT]+$").sum() > len(sample) / 2
            self._is_assumed = not layout.format.signature and has_pairs and is_free and not is_declared
            self.is_in_id = self._is_assumed or (listed == "" and is_free)
            self._name = "The last allele in the variant's id" if self.is_in_id else "None in the file"

    def witness(self, batch: pl.DataFrame) -> None:
        """Keep those rows of a batch that can test the guess."""
        if not self._is_assumed or "effect_allele" not in batch:
            return
        rows = batch.select(pl.col("^(variant|pos|effect_allele|other_allele|frequency)$"))
        if "chrom" in batch:
            rows = rows.filter((batch["chrom"] == "22").fill_null(True))
        if len(rows) and sum(map(len, self._rows)) < 2000:
            by_position = "pos" in rows and not rows["variant"].str.starts_with("rs").any()
            self._rows.append(rows.join(_known(), on="pos" if by_position else "variant").drop("^(pos|variant).*$"))

    def verdict(self) -> tuple[str, list[str]]:
        """Where the effect allele is, and the assumption to state if nothing could test it."""
        if not self._is_assumed:
            return self._name, []
        if frequency_owner(self._layout):
            raise self._ambiguous(f"{self._layout['frequency']} is named for the other allele")
        if "frequency" not in self._layout and simple(self._name).startswith("alt"):
            for name in self._layout.names:
                if re.fullmatch("ref(allele)?fre?q", simple(name)):
                    raise self._ambiguous(f"{name} is named for the other allele")
        is_reference, opposed = self._evidence()
        is_always_reference = len(is_reference) >= 30 and is_reference.sum() > 0.97 * len(is_reference)
        most = 0.6 if len(opposed) >= 200 else 0.85  # At one locus, another ancestry can differ at many variants.
        if len(opposed) >= 10 and opposed.sum() > most * len(opposed):
            raise self._ambiguous(f"{self._layout['frequency']} is the other allele's frequency in Europeans")
        if len(opposed) >= 10 and opposed.sum() < 0.3 * len(opposed):
            if is_always_reference and not re.search("^ea|effect|tested|coded|1", simple(self._layout["frequency"])):
                note = f"{self._name} was assumed to be the effect allele, though it is always the genome's reference."
                return f"{self._name} (assumed)", [note]
            return f"{self._name} (assumed, and borne out by its frequencies)", []
        if is_always_reference:
            raise self._ambiguous("it is always the genome's reference allele, which most tools do not count")
        if len(is_reference) >= 30 and is_reference.sum() < 0.03 * len(is_reference):
            return f"{self._name} (assumed, and borne out by the reference genome)", []
        note = f"{self._name} was assumed to be the effect allele; the header does not say, and nothing could test it."
        return f"{self._name} (assumed)", [note]

    def _evidence(self) -> tuple[pl.Series, pl.Series]:
        """For each known variant, whether the guess is the reference allele, and whether its frequency is opposed."""
        if not self._rows:
            return pl.Series(dtype=pl.Boolean), pl.Series(dtype=pl.Boolean)
        rows, alleles = pl.concat(self._rows, how="diagonal_relaxed"), pl.col("^.*_allele$")
        fitting = rows.filter(pl.all_horizontal((alleles == pl.col("reference")) | (alleles == pl.col("alternative"))))
        rows = (
            fitting if len(fitting) > 0.8 * len(rows) else rows.clear()
        )  # In another build, positions meet by chance.
        is_reference = rows["effect_allele"] == rows["reference"]
        own = rows["frequency"] if "frequency" in rows else rows["usual"].clear(len(rows))
        is_clear = ((own - 0.5).abs() > 0.1) & ((rows["usual"] - 0.5).abs() > 0.1)
        return is_reference, ((own > 0.5) != ((rows["usual"] > 0.5) == is_reference)).filter(is_clear)

    def _ambiguous(self, cause: str) -> InputError:
        layout = self._layout
        remedy = "Give the alleles columns of their own, and name them in `columns`"
        if "effect_allele" in layout and "other_allele" in layout:
            choices = (f'columns={{"effect_allele": "{layout[role]}"}}' for role in ("other_allele", "effect_allele"))
            remedy = f"Check its documentation, and give {' or '.join(choices)}"
        elif "effect_allele" in layout:
            remedy = "Check its documentation, and name effect_allele in `columns`"
        return InputError(
            f"{layout.source} does not say which is the effect allele. {self._name} would be usual, but {cause}. "
            f"{remedy}."
        )
