"""z from whichever of effect, standard error, test statistic and p a GWAS gives, checked against the others."""

import math
from statistics import NormalDist

import numpy as np
import polars as pl

from ldlib.errors import InputError
from ldlib.read.formats import PLAIN
from ldlib.read.layout import EFFECTS, P_VALUES, Layout
from ldlib.tables import amended

_SMALLEST_LN_P = math.log(5e-324)  # below this, programs print 0
_CODES = [-9.0, -99.0, -999.0, -9999.0]
_SCALES = {"p": "p", "log10_p": "log10 p", "ln_p": "ln p"}


def _ln_p(written: pl.Series, scale: str) -> pl.Series:
    """ln p from text, so that 1e-400 survives. A logarithm may have either sign."""
    text = pl.col(written.name).str.strip_chars("< ").str.replace(",", ".", literal=True)
    number = written.cast(pl.Float64, strict=False)
    unread = number.is_null() & written.is_not_null()
    if scale != "p":
        number = amended(number, unread, written.to_frame(), text.cast(pl.Float64, strict=False))
        return -number.abs() * (math.log(10) if scale == "log10_p" else 1)
    parts = text.str.to_lowercase().str.split_exact("e", 1)
    mantissa, exponent = (parts.struct[i].fill_null(("", "0")[i]).cast(pl.Float64, strict=False) for i in (0, 1))
    ln_p = amended(
        number.log(), unread | (number < 1e-300), written.to_frame(), mantissa.log() + exponent * math.log(10)
    )
    return ln_p.set(ln_p > 0, None)


def rounding_unit(values: pl.Series) -> float:
    """The last decimal place that a column uses, or 0 if it has more than five."""
    return next((10.0**-k for k in range(2, 6) if ((values - values.round(k)).abs() < 1e-12).all()), 0.0)


def without_codes(batch: pl.DataFrame) -> pl.DataFrame:
    """Null for -9 and its kin where they mean "unknown". An effect can be -9, but not beside such a p or SE."""
    for name in [column.name for column in batch if column.dtype == pl.Float64 and (column <= -9).any()]:
        is_code = pl.col(name).is_in(_CODES)
        if name in (*EFFECTS, "ci_lower", "ci_upper"):
            others = [pl.col(role).cast(pl.Float64, strict=False) for role in (*P_VALUES, "se") if role in batch]
            is_code &= pl.any_horizontal(False, *(other.is_in(_CODES) | other.is_null() for other in others[:1]))
        batch = batch.with_columns(pl.when(~is_code).then(name))
    return batch


class Statistic:
    """How one file's z is obtained. The choice is made, and checked, on a sample of its rows."""

    def __init__(self, layout: Layout, sample: pl.DataFrame) -> None:
        self.layout, self.notes, self._rounding = layout, list[str](), 0.0
        self._p = next((role for role in P_VALUES if role in layout), "")
        effects = {"beta": pl.col("beta"), "odds_ratio": pl.col("odds_ratio").log()}
        effects = {role: value for role, value in effects.items() if role in layout}
        self._effect = pl.coalesce(*effects.values(), pl.lit(None, pl.Float64))
        directions = effects | {role: pl.col(role) for role in ("z", "t") if role in layout}
        if "sign" in layout:  # a number, or + or -
            direction = pl.col("sign").str.replace_many([",", "−"], [".", "-"]).replace({"+": "1", "-": "-1"})
            direction = direction.cast(pl.Float64, strict=False)
            directions |= {"sign": direction} if sample.select(direction.count()).item() else {}
        signed, signs = list(directions), list(directions.values()) or [pl.lit(1.0)]
        if "odds_ratio" in layout and "ci_lower" in layout and "ci_upper" in layout:  # for a ratio rounded to 1.00
            signs = [signs[0].replace(0, None), (pl.col("ci_lower") * pl.col("ci_upper")).log(), *signs]
        self._sign = pl.coalesce(signs).sign()
        signed.sort(key=lambda role: sample[role].null_count())
        effect = " or ".join(f"ln({layout[role]})" if role == "odds_ratio" else layout[role] for role in signed[:1])
        signing = f", signed by {effect}" if signed else ", with no sign"
        ways: dict[str, tuple[str, pl.Expr]] = {
            role: (layout[role], pl.col(role)) for role in ("z", "t") if role in layout
        }
        if effects and "se" in layout:
            ways["se"] = f"{effect} / {layout['se']}", pl.when(pl.col("se") > 0).then(self._effect / pl.col("se"))
        if effects and "ci_lower" in layout and "ci_upper" in layout:
            low, high = pl.col("ci_lower"), pl.col("ci_upper")
            ratio = pl.col("odds_ratio").is_between(low, high) if "odds_ratio" in layout else pl.lit(False)
            se = pl.when(ratio).then((high / low).log()).otherwise(high - low) / (2 * NormalDist().inv_cdf(0.975))
            ways["ci"] = f"{effect} over the SE that its 95% interval implies", self._effect / se
        if "chi_square" in layout:
            ways["chi_square"] = (
                f"The root of {layout['chi_square']}{signing}",
                self._sign * pl.col("chi_square").sqrt(),
            )
        ways = {way: (text, pl.when(value.is_finite()).then(value)) for way, (text, value) in ways.items()}
        usable = [*ways, "p"] if self._p else list(ways)
        preferred = () if {"z", "beta", "odds_ratio"} & set(layout.chosen) else layout.format.z_from
        self._order = [way for way in preferred if way in usable] or [way for way in PLAIN.z_from if way in usable]
        if not self._order:
            raise self._refuse(f"{effect} alone does not give z. Name a column for se, z or p")
        self._direct = pl.coalesce(*(ways[way][1] for way in self._order if way != "p"), pl.lit(None, pl.Float64))
        present = [way for way in self._order if way == "p" or sample.select(ways[way][1].count()).item()]
        stated = next((ways[way][0] for way in present if way != "p"), "")
        self._check_effects(sample, stated)
        if self._p:
            self._scale = self._check_p(sample, stated)
            ways["p"] = f"{layout[self._p]} (as {_SCALES[self._scale]}){signing}", pl.lit(None)
        self.description = ways[(present or self._order)[0]][0]
        if self._p and present[:1] == ["se"]:
            self._find_rounding(sample.select("beta" if "beta" in layout else "odds_ratio", "se").drop_nulls())
        self.columns = {"beta": pl.when(self._effect.is_finite()).then(self._effect)} if effects else {}
        # Some pipelines add an odds ratio beside any beta, or leave its column empty.
        self.is_odds = [role for role in effects if sample[role].count()] == ["odds_ratio"]
        if effects and "se" in layout:
            self.columns["se"] = pl.when(pl.col("se") > 0).then("se")
        if not signed:
            self.notes.append("The file has no signed effect, so every z is positive.")

    def _refuse(self, cause: str) -> InputError:
        return InputError(f"{self.layout.source}: {cause} with `columns`, where None sets a column aside.")

    def _check_effects(self, sample: pl.DataFrame, stated: str) -> None:
        def mostly(condition: pl.Expr, share: float = 0.5, rows: int = 3) -> bool:
            return bool(sample.select((condition.mean() > share) & (condition.count() >= rows)).item())

        layout = self.layout
        if "odds_ratio" in layout and mostly(pl.col("odds_ratio") < 0, 0.05, 1):
            raise self._refuse(f"{layout['odds_ratio']} has negative values, so it is no odds ratio. Name it as beta")
        if "beta" in layout and mostly(pl.col("beta") > 0, 0.999) and mostly((pl.col("beta") - 1).abs() < 0.2, 0.6, 10):
            against = f", unlike what {layout[self._p]} needs" if self._p else ""
            raise self._refuse(f"{layout['beta']} centres on 1 like an odds ratio{against}. Name it as odds_ratio")
        if "se" in layout and mostly(pl.col("se") < 0, 0.05, 1):
            raise self._refuse(f"{layout['se']} has negative values, so it is no standard error. Name the right column")
        if self._order == ["t"] and "t" not in layout.chosen and mostly(pl.col("t") >= 0, 0.999, 30):
            raise self._refuse(f"{layout['t']} is never negative, so it may be no t. Name it as chi_square or as t")
        if mostly(self._direct * self._effect < 0, 0.25):
            effect = layout["beta" if "beta" in layout else "odds_ratio"]
            raise self._refuse(f"{stated} and {effect} disagree in sign. Name the one that is right")
        if not self._p and "z" not in layout and mostly(self._direct.abs() > 40, rows=100):
            raise self._refuse(f"{stated} is above 40 for most variants. If that is a variance, name an SE, z or p")

    def _check_p(self, sample: pl.DataFrame, stated: str) -> str:
        """The scale of the p column: the one that its name states or, failing that, the one that z bears out."""
        name, values = self.layout[self._p], sample[self._p].cast(pl.Float64, strict=False).drop_nans().drop_nulls()
        values = values.filter(~values.is_in(_CODES))
        unclear = ((values < 0) | (values > 1)).sum() > 0.05 * len(values) if self._p == "p" else self._p == "log_p"
        if unclear and not stated:
            raise self._refuse(f"{name} holds logarithms, and nothing tells their base. Name it as log10_p or ln_p")
        misfit = {}
        for scale in ("log10_p", "ln_p") if unclear else (self._p,):
            pairs = sample.select(z=self._direct.abs(), p=_ln_p(sample[self._p], scale).exp())
            z, p = pairs.filter(pl.col("p") > 1e-300).drop_nulls().to_numpy().T
            implied = np.array([-NormalDist().inv_cdf(value / 2) for value in p])
            larger = np.maximum(z, implied)
            gaps = ((np.abs(z - implied) - 0.05) / larger.clip(1))[larger > 1]
            misfit[scale] = float(np.median(gaps)) if len(gaps) >= (1 if unclear else 3) else 0.0
        scale = min(misfit, key=misfit.__getitem__)
        if misfit[scale] > 0.2:
            raise self._refuse(
                f"{stated} contradicts {name} throughout the file. A variance may be given as the standard error, "
                "an odds ratio as beta, or p on another scale. Say what each column holds"
            )
        if misfit[scale] > 0.02:
            self.notes.append(f"{stated} and {name} differ somewhat throughout, as they do after genomic control.")
        return scale

    def _find_rounding(self, effects: pl.DataFrame) -> None:
        """METAL and others print four decimals, which leaves a large study's SE with one or two digits."""
        effect, se = effects
        unit = max(rounding_unit(effect), rounding_unit(se))
        fewest = 10 if effect.name == "odds_ratio" else 100
        if effects.height >= fewest and (se < 30 * unit).sum() > len(se) / 2:
            self._rounding = unit / 2
            self.description += f", with the digits lost to rounding restored from {self.layout[self._p]}"

    def z(self, batch: pl.DataFrame) -> pl.Series:
        z = batch.with_columns(z=self._direct)["z"]
        if "p" not in self._order or not (self._order[0] == "p" or self._rounding or z.has_nulls()):
            return z
        rows = (batch[self._p].is_not_null() & (z.is_null() | (self._order[0] == "p" or self._rounding > 0))).arg_true()
        if rows.is_empty():
            return z
        part = batch[rows]
        part = part.with_columns(direct=z[rows], ln_p=_ln_p(part[self._p], self._scale).fill_nan(None), sign=self._sign)
        if not part["ln_p"].count():
            return z
        from scipy.special import ndtri_exp  # slow to import, and most files never need it

        ln_p = part["ln_p"].replace(-math.inf, _SMALLEST_LN_P).to_numpy()
        size: pl.Expr = pl.lit(pl.Series(-ndtri_exp(ln_p - math.log(2)), nan_to_null=True))
        if self._rounding:
            beta, se, half = self._effect.abs(), pl.col("se"), self._rounding
            size = size.clip((beta - half) / (se + half), pl.when(se > half).then((beta + half) / (se - half)))
        underflow = pl.col("ln_p") == -math.inf
        if part.select((underflow & pl.col("direct").is_null()).any()).item():
            self.notes.append("Where p is 0 and nothing else gives z, its size is set to 38.5, a lower bound.")
        value = pl.coalesce(pl.when(underflow).then("direct"), (pl.col("sign") * size).fill_nan(None), "direct")
        value = pl.when(~((pl.col("sign") == 0) & (size > 1)).fill_null(False)).then(
            value
        )  # an effect rounded to 0 has lost its sign
        return z.scatter(rows, part.select(value).to_series())
