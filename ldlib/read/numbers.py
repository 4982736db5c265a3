"""Numbers as people write them: with decimal commas, thousands separators and many words for "missing"."""

from collections.abc import Mapping

import polars as pl

from ldlib.errors import InputError
from ldlib.tables import MISSING

# The columns that may have thousands separators.
COUNTS = ("pos", "n", "n_effective", "half_n_effective", "cases", "controls", "minor_count")


class Numbers:
    """Turns columns of text into numbers, remembering whether their file writes decimal commas."""

    def __init__(self, source: str) -> None:
        self.source, self.decimal_comma = source, False

    def convert(self, frame: pl.DataFrame, labels: Mapping[str, str]) -> pl.DataFrame:
        texts = [frame[name] for name in labels if frame[name].dtype == pl.String]
        if not texts:
            return frame.cast(dict.fromkeys(labels, pl.Float64))
        if not self.decimal_comma:
            simply = frame.cast(dict.fromkeys(labels, pl.Float64), strict=False)
            if all(_unread(text, simply[text.name]).is_empty() for text in texts):
                return simply
        texts = [text.str.strip_chars() for text in texts]
        triple = r"^([^:]+):[^:]+:[^:]+$"  # rvtests writes everyone:cases:controls
        texts = [text.str.replace(triple, "$1") if text.name in ("n", "frequency") else text for text in texts]
        decimals = [text for text in texts if text.name not in COUNTS]
        self.decimal_comma |= any(text.str.contains(r"^[-+]?\d*,\d").any() for text in decimals)
        mixed = self.decimal_comma and any(text.str.contains(r"\d\.\d").any() for text in decimals)
        thousands = r"[.\s']" if self.decimal_comma else r"[,\s']"
        for text in texts:
            number = text.cast(pl.Float64, strict=False)
            if self.decimal_comma or number.null_count() > text.null_count():
                plain = text.str.replace("−", "-", literal=True)
                if text.name in COUNTS:
                    grouped = text.str.contains(rf"^[1-9]\d{{0,2}}({thousands}\d{{3}})+([.,]\d*)?$")
                    plain = text.str.replace_all(thousands, "").zip_with(grouped, text)
                    plain = plain.set(text.str.contains(r"^\d{1,3}[.,]\d{3}$") & mixed, None)
                number = plain.str.replace(",", "." if self.decimal_comma else ",").cast(pl.Float64, strict=False)
            if len(unread := _unread(text, number)):
                rule = " for certain, in a file with both decimal points and decimal commas" if mixed else ""
                raise InputError(
                    f"{self.source}: column {labels[text.name]} holds {unread[0][:40]!r}, which is not a number{rule}. "
                    "Correct it, or write NA."
                )
            frame = frame.with_columns(number)
        return frame.cast(dict.fromkeys(labels, pl.Float64))


def _unread(text: pl.Series, number: pl.Series) -> pl.Series:
    """The texts that gave no number, and do not mean "missing"."""
    if number.null_count() == text.null_count():
        return text.clear()
    failed = text.filter(number.is_null()).drop_nulls()
    return failed.filter(~failed.str.to_uppercase().is_in(MISSING))
