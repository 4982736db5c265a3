"""What identifies a GWAS row (id, position, alleles), and which rows are the same variant."""

import re

import polars as pl

from ldlib.errors import InputError
from ldlib.ids import repeated
from ldlib.read.layout import Layout
from ldlib.read.text import simple
from ldlib.tables import MISSING, amended, clean_chromosome, single_byte

_CHROMOSOME = r"(?i)^(chr)?([0-9]{1,2}|X|Y|XY|MT?)$"
_MISSING = f"(?i)^({'|'.join(map(re.escape, MISSING))})$"
_TEXT = pl.lit(None, pl.String)


def _alleles(column: pl.Series) -> pl.Series:
    """Upper case, and null where unknown. R reads a column of T as logical, and writes TRUE."""
    is_clean = single_byte(column).fill_null(0).to_numpy() - ord("A") < 26
    if is_clean.all():
        return column
    text = pl.col(column.name).str.to_uppercase().replace("TRUE", "T")
    known = pl.when((text == "-") | ~text.is_in([*MISSING, "0"])).then(text)
    return amended(column, pl.Series(~is_clean), column.to_frame(), known)


def with_sites(batch: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Set chrom and pos from their columns or from the ids, and ref and alt from the ids if they are needed."""
    if "pos" in layout:
        places = batch["pos"].cast(pl.Int64, strict=False)
        batch = batch.with_columns(places if (places >= 1).all() else places.set(places < 1, None))
    if "alleles" in layout and "variant" in layout:  # Hail's 1:123 and ["A","G"]
        pair = pl.col("alleles").str.extract_all(r"\w+").list.join(":")
        batch = batch.with_columns(variant=pl.concat_str("variant", pair, separator=":"))
    if not all(role in layout for role in ("chrom", "pos", "other_allele")):
        for ids in (batch[role] for role in ("variant", "second_id") if role in layout):
            if not ids.str.starts_with("rs").all():
                found = [part for part in _sites_in(ids) if part.name not in layout]
                batch = batch.with_columns(pl.coalesce(f"^{part.name}$", part).alias(part.name) for part in found)
    return batch.with_columns(clean_chromosome(batch["chrom"])) if "chrom" in batch else batch


def _sites_in(ids: pl.Series) -> pl.DataFrame:
    """The parts of ids such as 1:12345:A:G, and nulls for other ids."""
    together = ids.str.join().item()
    mark, *others = [mark for mark in ":_-/" if mark in together] or [":"]
    ids = ids.str.replace_many(others, [mark] * len(others)) if others else ids
    parts = ids.str.split_exact(mark, 3).struct.rename_fields(["chrom", "pos", "ref", "alt"]).struct.unnest()
    parts = parts.with_columns(pl.col("pos").cast(pl.Int64, strict=False))
    names = parts["chrom"].filter(parts["chrom"].ne_missing(parts["chrom"].shift()))  # few, where rows are in order
    if names.str.contains(_CHROMOSOME).all() and not parts["pos"].has_nulls():
        return parts
    return parts.select(pl.when(pl.col("chrom").str.contains(_CHROMOSOME), pl.col("pos").is_not_null()).then(pl.all()))


def identify(batch: pl.DataFrame, layout: Layout, alleles_in_id: bool) -> pl.DataFrame:
    """Set the variant and the alleles of rows with sites. With `alleles_in_id`, the id's last is the effect allele."""
    ids = [role for role in ("variant", "second_id") if role in layout]
    if "alt" in batch and alleles_in_id:
        is_pair = pl.all_horizontal(pl.col("ref", "alt").str.contains("^(?i)[ACGT]+$"))
        batch = batch.with_columns(
            effect_allele=pl.when(is_pair).then("alt"), other_allele=pl.when(is_pair).then("ref")
        )
    elif "alt" in batch and "effect_allele" in layout and "other_allele" not in layout:
        effect, ref, alt = (pl.col(name).str.to_uppercase() for name in ("effect_allele", "ref", "alt"))
        batch = batch.with_columns(other_allele=pl.when(effect == alt).then(ref).when(effect == ref).then(alt))
    batch = batch.with_columns(_alleles(column) for column in batch if column.name.endswith("_allele"))
    if owner := frequency_owner(layout):
        own = pl.col(owner) == pl.col("effect_allele")
        batch = batch.with_columns(pl.when(own).then("frequency").otherwise(1 - pl.col("frequency")))
    if "spare_allele" in batch and "effect_allele" in batch:
        same = pl.col("other_allele") == pl.col("effect_allele")
        batch = batch.with_columns(other_allele=pl.when(same).then("spare_allele").otherwise("other_allele"))

    return batch.with_columns(_names(batch, [role for role in ids if batch[role].count()]).alias("variant"))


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


def frequency_owner(layout: Layout) -> str | None:
    """The allele column that the frequency is named for, as AF1 is for A1, unless that is the effect allele's."""
    marks = {role: re.findall(r"alt|ref(?!req)|(?<!\d)[012](?!\d)", simple(layout[role])) for role in layout.columns}
    if not marks.get("frequency") or "frequency" in layout.chosen or "effect_allele" not in layout:
        return None
    return next((role for role in ("other_allele", "spare_allele") if marks.get(role) == marks["frequency"]), None)


def several_studies(layout: Layout, labels: pl.Series) -> InputError:
    some = ", ".join(labels.drop_nulls().unique(maintain_order=True).head(5))
    return InputError(
        f"{layout.source} holds results for more than one {layout[labels.name]}, such as {some:.300}. Set `study` to "
        "one of them, or save its rows as a file of their own."
    )


def duplicates(frame: pl.DataFrame, layout: Layout) -> pl.Series:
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
    change = pl.coalesce(snp, pl.concat_str(pair, "z"))  # one indel may be listed under each of its rsIDs
    rows = rows.with_columns(alleles=pl.coalesce(snp, pair), site=pl.concat_str("chrom", "pos", change, separator=":"))
    for label in layout.labels:
        differ = (pl.col(label).n_unique() > 1) & (pl.col("z").abs().n_unique() > 1)
        if not (clashes := rows.filter(differ.over("variant", "alleles"))).is_empty():
            raise several_studies(layout, clashes[label])
    merits = "n_effective", "n", "info", pl.col("variant").str.starts_with("rs"), -pl.col("z").abs()
    rows = rows.sort(*merits, *frame.columns, descending=True, nulls_last=True)
    kept = rows.filter(pl.struct("variant", "alleles").is_first_distinct())
    kept = kept.filter(pl.col("site").is_null() | pl.col("site").is_first_distinct())
    results = rows.select("variant", "alleles", pl.col("z").abs().round(2)).n_unique()
    if results - kept.height > max(100, frame.height / 10):
        raise InputError(
            f"{layout.source} gives many variants several different results, so it seems to hold several traits or "
            "tests. Save the rows of one of them as a file of their own."
        )
    return suspect.scatter(kept["row"], False)
