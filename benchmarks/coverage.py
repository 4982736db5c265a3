"""Bias and interval coverage of LD score regression, over simulated pairs of studies on real LD.

    python benchmarks/coverage.py --copies 1 --studies 1000     # one chromosome
    python benchmarks/coverage.py --copies 72 --studies 500     # 1.1 million variants

The genome is independent copies of chromosome 22, with the LD of `Population` and its exact LD scores. Every study has
new effects, people and noise. People's liabilities are drawn, thresholded and sampled one by one, and z is then drawn
from its exact law given them for normal genotypes, so no formula for ascertainment or overlap is assumed.
"""

import argparse
from itertools import islice, product

import numpy as np
import pandas as pd
import polars as pl
from tqdm import tqdm

import ldlib
from ldlib.align.to_scores import AlignedTrait, Origin, fingerprint
from ldlib.analyse.simulate import Population
from ldlib.estimate.liability import threshold
from ldlib.tables import Size

H2 = np.array([0.5, 0.4])
PREVALENCE = (0.1, 0.2)
CASE_FRACTION = (0.5, 0.4)
ENVIRONMENTAL_CORRELATION = 0.4
DESIGNS = list(product(["quantitative", "binary"], [0.0, 0.5, 1.0], [-0.5, 0.0, 0.5]))  # kind, overlap, rg


def covariance(variances, correlation):
    return np.sqrt(np.outer(variances, variances)) * np.array([[1, correlation], [correlation, 1]])


def draw(rng, rows, matrix):
    """Rows from a bivariate normal with this covariance."""
    return rng.standard_normal((rows, 2), np.float32) @ np.linalg.cholesky(matrix).T.astype(np.float32)


class Genome:
    def __init__(self, copies, method="default"):
        self.method = method
        self.population, self.copies = Population(ldlib.read_panel("eur378_chr22")), copies
        self.m = copies * self.population.variants
        self.n = 1000 * round(5 * copies**0.55)
        frame = pl.DataFrame({"ld_score": np.tile(self.population.ld_scores(), copies)}).with_row_index("pos")
        frame = frame.with_columns(variant=pl.col("pos").cast(pl.String), chrom=pl.lit("1"))
        self.scores = ldlib.LDScores(frame=frame, source="simulated", m=self.m)

    def people(self, rng, liability, kind, overlap):
        """Everyone's liabilities, and their standardised trait over sqrt(N) in each study (0 if not in it).

        Each study recruits from its own cohort. The cohorts have the share `overlap` of their people in common.
        """
        cohort = self.n if kind == "quantitative" else round(1.2 * self.n * CASE_FRACTION[0] / PREVALENCE[0])
        own = np.flatnonzero(rng.random(cohort) >= overlap)
        members = [np.arange(cohort), np.arange(cohort)]
        members[1][own] = cohort + np.arange(len(own))
        psi = draw(rng, cohort + len(own), liability)
        weights = np.zeros_like(psi)
        for t, who in enumerate(members):
            y = psi[who, t]
            if kind == "binary":
                ill, cases = y > threshold(PREVALENCE[t]), round(self.n * CASE_FRACTION[t])
                chosen = np.concatenate([np.flatnonzero(ill)[:cases], np.flatnonzero(~ill)[: self.n - cases]])
                who, y = who[chosen], ill[chosen]
            weights[who, t] = (y - y.mean()) / y.std() / np.sqrt(len(y))
        return psi, weights

    def weighted_sums(self, rng, loadings, kind, overlap):
        """Each study's weighted sum of its people's genotypes, if liability is genotypes @ loadings + environment."""
        genetic = (loadings.T @ loadings).astype(float)
        environment = covariance(1 - np.diag(genetic), ENVIRONMENTAL_CORRELATION)
        psi, weights = self.people(rng, genetic + environment, kind, overlap)
        # Draw the sums of genotype and of environment freely, then move them to agree with the liabilities.
        gram = (weights.T @ weights).astype(float)
        sums = draw(rng, len(loadings), gram)
        surprise = psi.T @ weights - loadings.T @ sums - np.linalg.cholesky(environment) @ draw(rng, 2, gram)
        return sums + loadings @ np.linalg.solve(genetic + environment, surprise).astype(np.float32)

    def z_scores(self, rng, kind, overlap, rg):
        """Pairs of GWAS without end. Several are made at once, side by side, because wide products are quicker."""
        batch = max(1, 50 // self.copies)
        while True:
            effects = draw(rng, batch * self.m, covariance(H2, rg) / self.m).reshape(self.population.variants, -1)
            loadings = np.hsplit(self.population.carried(effects), batch)
            sums = [self.weighted_sums(rng, own.reshape(-1, 2), kind, overlap).reshape(own.shape) for own in loadings]
            for z in np.hsplit(self.population.associations(np.hstack(sums)), batch):
                yield z.reshape(-1, self.copies, 2).T.reshape(2, -1).astype(float)

    def study(self, z_scores, kind, rg):
        n = np.full(self.m, float(self.n))
        prevalences, fractions = (PREVALENCE, CASE_FRACTION) if kind == "binary" else [(None, None)] * 2
        sizes = [Size(pl.Series(), "total N" if P else "N", P, bool(P)) for P in fractions]
        common = {"origin": Origin("simulated"), "placed_on": fingerprint(self.scores), "n": n}
        traits = [AlignedTrait(z=z, size=size, **common) for z, size in zip(z_scores, sizes, strict=True)]
        fit = ldlib.genetic_correlation(*traits, self.scores, prevalences=prevalences, method=self.method)
        h2 = [trait.liability() if kind == "binary" else trait.line.slope for trait in (fit.first, fit.second)]
        row = {"rg_bias": fit.rg - rg, "rg_cover": covers(fit.estimate, rg)}
        for t in range(2):
            row |= {f"h2_{t + 1}_bias": h2[t].value / H2[t] - 1, f"h2_{t + 1}_cover": covers(h2[t], H2[t])}
        return row | {"intercept": fit.intercept, "chi2": fit.first.mean_chi2, "no_rg": np.isnan(fit.rg_se)}


def covers(estimate, truth):
    """A missing interval counts as a miss."""
    low, high = estimate.interval()
    return low <= truth <= high


def run(genome, design, studies, seed=0):
    """Means over the studies of one design. Heritability bias is relative, and on the liability scale if binary."""
    rng = np.random.default_rng([seed, genome.copies, DESIGNS.index(design)])
    rows = pd.DataFrame([genome.study(z, design[0], design[2]) for z in islice(genome.z_scores(rng, *design), studies)])
    return dict(zip(["kind", "overlap", "rg"], design, strict=True)) | dict(rows.mean(), rg_error=rows.rg_bias.sem())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--method", default="default")
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("--designs", type=int, nargs="+", default=range(len(DESIGNS)), help="which, counting from 0")
    arguments = parser.parse_args()
    genome = Genome(arguments.copies, arguments.method)
    table = pd.DataFrame([run(genome, DESIGNS[k], arguments.studies) for k in tqdm(arguments.designs)])
    print(f"{genome.m:,} variants, N = {genome.n:,}, {arguments.studies} studies of each design")
    print(table.round(3).to_string(index=False))
    print("Pooled:", table.filter(regex="bias|cover").mean().round(3).to_dict())
