"""What identifies a GWAS row (id, position, alleles), and which rows are the same variant."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl

from ldlib.errors import InputError
from ldlib.read.layout import Layout
from ldlib.read.text import MISSING, simple
from ldlib.results import Mask
from ldlib.tables import clean_chromosome

_SITE = (
    r"(?i)^(?:chr)?(?<chrom>\d\d?|X|Y|XY|MT?)[:_-](?<pos>\d+)(?:[:_-](?<ref>[ACGT]+)[:_/-](?<alt>[ACGT]+))?(?:$|[:_])"
)
_TEXT = pl.lit(None, pl.String)


def _unless_missing(text: pl.Expr) -> pl.Expr:
    return pl.when(~text.str.to_uppercase().is_in(MISSING)).then(text)


def _allele(text: pl.Expr) -> pl.Expr:
    upper = text.str.to_uppercase().replace("TRUE", "T")  # R reads a column of T as logical
    return pl.when(upper == "-").then(upper).when(upper != "0").then(_unless_missing(upper))


def _chromosome(text: pl.Expr) -> pl.Expr:
    return _unless_missing(clean_chromosome(text).str.replace(r"^0*(\d+)([.,]0*)?$", "$1"))


def tidy(column: pl.Series, clean: Callable[[pl.Expr], pl.Expr], kind: pl.Categorical) -> pl.Series:
    """A column of few distinct texts, packed, with each text cleaned once."""
    packed = column.cast(kind)
    found = packed.unique().drop_nulls()
    cleaned = pl.select(clean(pl.lit(found.cast(pl.String)))).to_series().cast(kind)
    return packed if cleaned.equals(found) else packed.replace_strict(found, cleaned, return_dtype=kind)


def identify(batch: pl.DataFrame, layout: Layout, kind: pl.Categorical) -> pl.DataFrame:
    """Set variant, and those of chrom, pos and the alleles that the file gives in columns or inside its ids."""
    ids = [role for role in ("variant", "second_id") if role in layout]
    if "pos" in layout:
        batch = batch.with_columns(pos=pl.when(pl.col("pos") >= 1).then("pos").cast(pl.Int64, strict=False))
    neale, lone = layout.format.name == "Neale lab", "effect_allele" in layout and "other_allele" not in layout
    wanting = neale or lone or "pos" not in layout or "chrom" not in layout
    if wanting and (coded := [role for role in ids if not batch[role].str.starts_with("rs").all()]):
        text = pl.coalesce(pl.when(pl.col(role).str.contains(_SITE)).then(role) for role in coded)
        site = batch.select(text.str.to_uppercase().str.extract_groups(_SITE).struct.unnest())
        found = {"chrom": site["chrom"], "pos": site["pos"].cast(pl.Int64, strict=False)}
        if neale:
            found |= {"effect_allele": site["alt"], "other_allele": site["ref"]}
        elif lone:
            effect, ref, alt = pl.col("effect_allele").str.to_uppercase(), site["ref"], site["alt"]
            found["other_allele"] = batch.select(
                pl.when(effect == alt).then(ref).when(effect == ref).then(alt)
            ).to_series()
        batch = batch.with_columns(**{role: values for role, values in found.items() if role not in layout})
    cleaners = {"chrom": _chromosome} | dict.fromkeys(
        ("effect_allele", "other_allele", "spare_allele", "minor_allele"), _allele
    )
    batch = batch.with_columns(tidy(batch[role], clean, kind) for role, clean in cleaners.items() if role in batch)
    if "spare_allele" in batch and "effect_allele" in batch:
        same = pl.col("other_allele") == pl.col("effect_allele")
        batch = batch.with_columns(other_allele=pl.when(same).then("spare_allele").otherwise("other_allele"))

    variant = batch["variant"] if "variant" in layout else pl.Series("variant", [None] * batch.height, pl.String)
    odd = (~variant.str.contains(r"^rs[0-9]+$").fill_null(False)).arg_true()
    if len(odd):
        rsids = [pl.col(role).str.extract(r"(?i)^(rs[0-9]+)(?:$|[,;:])").str.to_lowercase() for role in ids]
        chrom, pos, *alleles = (
            pl.col(role).cast(pl.String) if role in batch else _TEXT
            for role in ("chrom", "pos", "other_allele", "effect_allele")
        )
        made = pl.coalesce(pl.concat_str(chrom, pos, *alleles, separator=":"), pl.concat_str(chrom, pos, separator=":"))
        best = pl.coalesce(*rsids, *(_unless_missing(pl.col(role)) for role in ids), made)
        variant = variant.clone().scatter(odd, batch[odd].with_columns(variant=best)["variant"])
    return batch.with_columns(variant)


def counts_other_allele(layout: Layout) -> bool:
    """Whether the frequency column is named for the other allele, as AF1 is when A2 is the effect allele."""
    roles = ("frequency", "other_allele", "effect_allele")
    if "frequency" in layout.chosen or not all(role in layout for role in roles):
        return False
    frequency, other, effect = (
        re.findall(r"alt|(?<!f)ref|(?<!\d)[012](?!\d)", simple(layout[role]))[:1] for role in roles
    )
    return bool(frequency) and frequency == other != effect


def _repeated(frame: pl.DataFrame, key: pl.Expr) -> Mask:
    """Rows whose integer key is not theirs alone. Sorting is many times quicker than a hash table here."""
    keys = frame.select(key).to_series()
    ordered = keys.drop_nulls().to_numpy(writable=True)
    ordered.sort()
    twice = pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])
    return keys.is_in(twice.implode()).fill_null(False).to_numpy() if len(twice) else np.zeros(len(keys), bool)


def duplicates(frame: pl.DataFrame, source: str) -> Mask:
    """The rows to drop so that each variant has one: that with most people, then the best INFO, then the smallest |z|."""
    suspect = _repeated(frame, pl.col("variant").hash())
    if "pos" in frame and "chrom" in frame:
        suspect = suspect | _repeated(frame, pl.col("chrom").to_physical().cast(pl.Int64) * 2**32 + pl.col("pos"))
    if not suspect.any():
        return suspect
    rows = frame.filter(suspect).with_columns(pl.col(pl.Categorical).cast(pl.String), row=np.flatnonzero(suspect))
    rows = rows.with_columns(
        **{name: _TEXT for name in ("chrom", "pos", "effect_allele", "other_allele") if name not in rows}
    )
    pair = pl.concat_str("effect_allele", "other_allele", separator="/", ignore_nulls=True)
    # A substitution is the same in either order and on either strand. A/AT and AT/A are different variants.
    kinds = {"AG GA TC CT": "AG", "AC CA TG GT": "AC", "AT TA": "AT", "CG GC": "CG"}
    snp = pair.replace_strict(
        {"/".join(one): kind for ones, kind in kinds.items() for one in ones.split()}, default=None
    )
    rows = rows.with_columns(alleles=pl.coalesce(snp, pair), site=pl.concat_str("chrom", "pos", snp, separator=":"))
    merits = [name for name in ("n_effective", "n", "info") if name in rows]
    ties = [name for name in rows.columns if name != "row"]
    rows = rows.sort(
        *merits, pl.col("variant").str.starts_with("rs"), -pl.col("z").abs(), *ties, descending=True, nulls_last=True
    )
    kept = rows.filter(pl.struct("variant", "alleles").is_first_distinct())
    kept = kept.filter(pl.col("site").is_null() | pl.col("site").is_first_distinct())
    disagreeing = (
        rows.select(pl.struct("variant", "alleles", pl.col("z").abs().round(2)).n_unique()).item() - kept.height
    )
    if disagreeing > max(100, frame.height / 3):
        raise InputError(
            f"{source} gives most variants several different results, so it seems to hold several traits or tests. "
            "Save the rows of one of them as a file of their own."
        )
    suspect = suspect.copy()
    suspect[kept["row"].to_numpy()] = False
    return suspect
