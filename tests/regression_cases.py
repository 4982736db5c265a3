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


def slow_line(x, n, y, v, variance, null, blocks, fixed, method):
    """(slope, intercept) from all variants, and the same refitted without each block."""

    def solve(weight, keep):
        columns = [x] if fixed is not None else [x, np.ones_like(x), n / n.mean() - 1][: 2 if method == "ldsc" else 3]
        X, W = np.column_stack(columns)[keep], weight[keep, None]
        ridge = np.diag([0, 0, 1e-4 * W.sum()][: len(columns)])
        fit = np.linalg.solve(X.T @ (W * X) + ridge, (W * X).T @ (y[keep] - (fixed or 0)))
        return fit[:2] if fixed is None else np.append(fit, fixed)

    null = null if fixed is None else fixed
    line, everything = ((y.mean() - null) / x.mean(), null), np.arange(len(x))
    for _ in range(3 if method == "ldsc" else 1):
        weight = 1 / (variance(*line) * np.maximum(v, 1))
        line = solve(weight, everything)
    edges = np.linspace(0, len(x), blocks + 1).astype(int)
    if method == "default" and edges[1] > 4096:
        edges[:-1] = edges[:-1] // 512 * 512
    return line, np.array([solve(weight, np.delete(everything, slice(*edges[k : k + 2]))) for k in range(blocks)])


def slow_correlation(first, second, scores, blocks, *, weights=None, fixed=(None, None, None), method="default"):
    table = scores.table.assign(v=(weights or scores).table["ld_score"])
    table = table.merge(first.table, on="variant").merge(second.table, on="variant", suffixes=("1", "2"))
    ld, v, z1, z2, n1, n2 = (table[name].to_numpy() for name in ("ld_score", "v", "z1", "z2", "n1", "n2"))
    per_n, n12 = np.maximum(ld, 1) / scores.m, np.sqrt(n1 * n2)

    def mean(n, h2, a):
        return a + n * np.clip(h2, 0, 1) * per_n

    def spread(g, a):
        return mean(n1, *own[0]) * mean(n2, *own[1]) + (a + n12 * np.clip(g, -1, 1) * per_n) ** 2

    def se(values):
        return np.sqrt((blocks - 1) / blocks * np.sum((values - values.mean()) ** 2))

    def fit(n, y, variance, null, fixed):
        return slow_line(n * ld / scores.m, n, y, v, variance, null, blocks, fixed, method)

    one, ones = fit(n1, z1**2, lambda h, a: mean(n1, h, a) ** 2, 1, fixed[0])
    two, twos = fit(n2, z2**2, lambda h, a: mean(n2, h, a) ** 2, 1, fixed[1])
    starts = [(np.mean(z**2 - 1) / np.mean(n * ld / scores.m), 1) for z, n in [(z1, n1), (z2, n2)]]
    own = (one, two) if method == "ldsc" else starts
    cross, crosses = fit(n12, z1 * z2, spread, 0, fixed[2])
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
