"""Small simulated inputs for LD score regression, and the regression written the slow, obvious way."""

from dataclasses import replace

import numpy as np
import polars as pl

from ldlib.tables import SUMSTATS_SCHEMA, LDScores, Sumstats


def make_scores(size=3000, *, chrom="1", step=2500, seed=0):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame({"ld_score": rng.gamma(2, 8, size), "maf": rng.uniform(0.05, 0.5, size)}).with_columns(
        variant="rs" + pl.int_range(1, size + 1).cast(pl.String),
        chrom=pl.lit(chrom),
        pos=pl.int_range(1, size + 1) * step,
    )
    return LDScores(frame=frame, source="scores", m=float(size))


def make_gwas(scores, z, n=10_000.0, *, name="trait", **columns):
    empty = dict.fromkeys(["n_effective", "frequency", "info"])
    frame = scores.frame.with_columns(
        effect_allele=pl.lit("A"), other_allele=pl.lit("G"), **(empty | {"z": z, "n": n} | columns)
    )
    return Sumstats(frame=frame.select(SUMSTATS_SCHEMA.names()).cast(SUMSTATS_SCHEMA).drop_nans("z"), source=name)


def make_traits(scores, count=2, *, h2=0.05, rg=0.5, n=10_000, intercept=0.2, missing=0.03, seed=0):
    """Independent variants that follow the regression's model. N varies, and each trait lacks different variants."""
    rng, size = np.random.default_rng(seed), len(scores)

    def correlated(r):
        return r**0.5 * rng.standard_normal(size) + (1 - r) ** 0.5 * rng.standard_normal((count, size))

    sizes = np.round(n * rng.uniform(0.7, 1, (count, size)))
    z = np.sqrt(sizes * h2 * scores.frame["ld_score"].to_numpy() / scores.m) * correlated(rg) + correlated(intercept)
    z[rng.random(z.shape) < missing] = np.nan
    return [make_gwas(scores, z[k], sizes[k], name=f"trait {k}") for k in range(count)]


def edited(variants, **columns):
    return replace(variants, frame=variants.frame.with_columns(**columns))


def slow_line(x, y, v, variance, null, blocks, fixed=None):
    """(slope, intercept) from all variants, and the same refitted without each block."""

    def solve(weight, keep):
        design = np.column_stack([x, np.ones_like(x)] if fixed is None else [x])
        root = np.sqrt(weight[keep])
        fit = np.linalg.lstsq(design[keep] * root[:, None], (y[keep] - (fixed or 0)) * root)[0]
        return fit if fixed is None else np.append(fit, fixed)

    null = null if fixed is None else fixed
    line, everything = ((y.mean() - null) / x.mean(), null), np.arange(len(x))
    for _ in range(3):
        weight = 1 / (variance(*line) * np.maximum(v, 1))
        line = solve(weight, everything)
    edges = np.linspace(0, len(x), blocks + 1).astype(int)
    return line, np.array([solve(weight, np.delete(everything, slice(*edges[k : k + 2]))) for k in range(blocks)])


def slow_correlation(first, second, scores, blocks, *, weights=None, fixed=(None, None, None)):
    table = scores.table.assign(v=(weights or scores).table["ld_score"])
    table = table.merge(first.table, on="variant").merge(second.table, on="variant", suffixes=("1", "2"))
    ld, v, z1, z2, n1, n2 = (table[name].to_numpy() for name in ("ld_score", "v", "z1", "z2", "n1", "n2"))
    per_n, n12 = np.maximum(ld, 1) / scores.m, np.sqrt(n1 * n2)

    def mean(n, h2, a):
        return a + n * np.clip(h2, 0, 1) * per_n

    def spread(g, a):
        return mean(n1, *one) * mean(n2, *two) + (a + n12 * np.clip(g, -1, 1) * per_n) ** 2

    def se(values):
        return np.sqrt((blocks - 1) / blocks * np.sum((values - values.mean()) ** 2))

    one, ones = slow_line(n1 * ld / scores.m, z1**2, v, lambda h, a: mean(n1, h, a) ** 2, 1, blocks, fixed[0])
    two, twos = slow_line(n2 * ld / scores.m, z2**2, v, lambda h, a: mean(n2, h, a) ** 2, 1, blocks, fixed[1])
    cross, crosses = slow_line(n12 * ld / scores.m, z1 * z2, v, spread, 0, blocks, fixed[2])
    return {
        "rg": cross[0] / np.sqrt(one[0] * two[0]),
        "rg_se": se(crosses[:, 0] / np.sqrt(ones[:, 0] * twos[:, 0])),
        "covariance": cross[0],
        "covariance_se": se(crosses[:, 0]),
        "intercept": cross[1],
        "first_h2": one[0],
        "second_h2_se": se(twos[:, 0]),
        "variants": len(table),
    }
