"""What identifies a GWAS row (id, position, alleles), and which rows are the same variant."""

import re

import polars as pl

from ldlib.errors import InputError
from ldlib.ids import repeated
from ldlib.read.layout import Layout
from ldlib.read.text import simple
from ldlib.tables import MISSING, amended, clean_chromosome, single_byte

_SITE = r"(?i)^(chr)?([0-9]{1,2}|X|Y|XY|MT?)[:_-][0-9]+($|[:_-])"
_MISSING = f"(?i)^({'|'.join(map(re.escape, MISSING))})$"
_TEXT = pl.lit(None, pl.String)


def _alleles(column: pl.Series) -> pl.Series:
    """Upper case, and null where unknown. R reads a column of T as logical, and writes TRUE."""
    text = pl.col(column.name).str.to_uppercase().replace("TRUE", "T")
    known = pl.when((text == "-") | ~text.is_in([*MISSING, "0"])).then(text)
    is_clean = ((single_byte(column) - ord("A")) < 26).fill_null(False)
    return amended(column, ~is_clean, column.to_frame(), known)


def identify(batch: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Set variant, and those of chrom, pos and the alleles that the file gives in columns or inside its ids."""
    ids = [role for role in ("variant", "second_id") if role in layout]
    if "pos" in layout:
        places = batch["pos"].cast(pl.Int64, strict=False)
        batch = batch.with_columns(places if (places >= 1).all() else places.set(places < 1, None))
    neale, lone = layout.format.name == "Neale lab", "effect_allele" in layout and "other_allele" not in layout
    wanting = neale or lone or "pos" not in layout or "chrom" not in layout
    if wanting and (coded := [role for role in ids if not batch[role].str.starts_with("rs").all()]):
        site = _sites_in(
            batch.select(pl.coalesce(pl.when(pl.col(role).str.contains(_SITE)).then(role) for role in coded))
        )
        found = {"chrom": site["chrom"], "pos": site["pos"].cast(pl.Int64, strict=False)}
        if neale:
            found |= {"effect_allele": site["alt"], "other_allele": site["ref"]}
        elif lone:
            effect, ref, alt = pl.col("effect_allele").str.to_uppercase(), site["ref"], site["alt"]
            found["other_allele"] = batch.select(
                pl.when(effect == alt).then(ref).when(effect == ref).then(alt)
            ).to_series()
        batch = batch.with_columns(**{role: values for role, values in found.items() if role not in layout})
    batch = batch.with_columns(_alleles(column) for column in batch if column.name.endswith("_allele"))
    if "chrom" in batch:
        batch = batch.with_columns(clean_chromosome(batch["chrom"]))
    if owner := _frequency_owner(layout):
        own = pl.col(owner) == pl.col("effect_allele")
        batch = batch.with_columns(pl.when(own).then("frequency").otherwise(1 - pl.col("frequency")))
    if "spare_allele" in batch and "effect_allele" in batch:
        same = pl.col("other_allele") == pl.col("effect_allele")
        batch = batch.with_columns(other_allele=pl.when(same).then("spare_allele").otherwise("other_allele"))

    return batch.with_columns(_names(batch, [role for role in ids if batch[role].count()]).alias("variant"))


def _sites_in(ids: pl.DataFrame) -> pl.DataFrame:
    """The parts of ids such as 1:12345:A:G."""
    known = ids.to_series().is_not_null()
    parts = ids.to_series().drop_nulls().str.to_uppercase().str.replace_many(["_", "-", "/"], [":"] * 3)
    sites = parts.str.split_exact(":", 3).struct.rename_fields(["chrom", "pos", "ref", "alt"]).struct.unnest()
    return sites.select(pl.all().gather((known.cum_sum() - 1).set(~known, None)))


def _names(batch: pl.DataFrame, ids: list[str]) -> pl.Series:
    """Each row's rsID, or else another id, or else its position and alleles."""
    names = batch[ids[0]] if ids else pl.repeat(None, batch.height, dtype=pl.String, eager=True)
    is_rsid, together = names.str.starts_with("rs").fill_null(False), names.str.join().item()
    if marks := [mark for mark in ",;:" if mark in together] if is_rsid.any() else []:
        is_rsid &= ~names.str.contains_any(marks).fill_null(True)
    rsids = [
        pl.col(role).str.extract(r"^([rR][sS][0-9]+)(?:$|[,;:])").str.to_lowercase()
        for role in ids
        if not is_rsid.all() and batch[role].str.contains("^[rR]").any()
    ]
    given = (pl.when(~pl.col(role).str.contains(_MISSING)).then(role) for role in ids)
    names = amended(names, ~is_rsid, batch, pl.coalesce(*rsids, *given, _TEXT))
    chrom, pos, *alleles = (
        pl.col(role).cast(pl.String) if role in batch else _TEXT
        for role in ("chrom", "pos", "other_allele", "effect_allele")
    )
    made = pl.coalesce(pl.concat_str(chrom, pos, *alleles, separator=":"), pl.concat_str(chrom, pos, separator=":"))
    return amended(names, names.is_null(), batch, made)


def _frequency_owner(layout: Layout) -> str | None:
    """The allele column that the frequency is named for, as AF1 is for A1, unless that is the effect allele's."""
    marks = {role: re.findall(r"alt|ref(?!req)|(?<!\d)[012](?!\d)", simple(layout[role])) for role in layout.columns}
    if not marks.get("frequency") or "frequency" in layout.chosen or "effect_allele" not in layout:
        return None
    return next((role for role in ("other_allele", "spare_allele") if marks.get(role) == marks["frequency"]), None)


def duplicates(frame: pl.DataFrame, source: str) -> pl.Series:
    """The rows to drop. Of a variant's rows, the one with most people stays, then best INFO, then smallest |z|."""
    suspect = repeated(frame["variant"].hash())
    if frame["pos"].count():
        suspect |= repeated(frame["chrom"].hash() + frame["pos"].cast(pl.UInt64))
    if not suspect.any():
        return suspect
    rows = frame.with_row_index("row").filter(suspect)
    pair = pl.concat_str("effect_allele", "other_allele", separator="/", ignore_nulls=True)
    # A substitution is the same in either order and on either strand. A/AT and AT/A are different variants.
    kinds = {"AG GA TC CT": "AG", "AC CA TG GT": "AC", "AT TA": "AT", "CG GC": "CG"}
    snp = pair.replace_strict(
        {"/".join(one): kind for ones, kind in kinds.items() for one in ones.split()}, default=None
    )
    rows = rows.with_columns(alleles=pl.coalesce(snp, pair), site=pl.concat_str("chrom", "pos", snp, separator=":"))
    merits = "n_effective", "n", "info", pl.col("variant").str.starts_with("rs"), -pl.col("z").abs()
    rows = rows.sort(*merits, *frame.columns, descending=True, nulls_last=True)
    kept = rows.filter(pl.struct("variant", "alleles").is_first_distinct())
    kept = kept.filter(pl.col("site").is_null() | pl.col("site").is_first_distinct())
    results = rows.select("variant", "alleles", pl.col("z").abs().round(2)).n_unique()
    if results - kept.height > max(100, frame.height / 3):
        raise InputError(
            f"{source} gives most variants several different results, so it seems to hold several traits or tests. "
            "Save the rows of one of them as a file of their own."
        )
    return suspect.scatter(kept["row"], False)
