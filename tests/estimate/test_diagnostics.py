import json

import numpy as np
import pytest
from finemap_cases import CASES, draw_genotypes, draw_z, load_case

from ldlib import LD, InputError, conditional_z, diagnose


@pytest.mark.parametrize("name", CASES)
def test_matches_susier(reference, name):
    case = load_case(reference, name, in_sample=False)
    expected = json.loads((case.answers / "diagnostics.json").read_text())
    kriging = np.genfromtxt(case.answers / "kriging.tsv", names=True)
    checks = diagnose(case.z, case.ld, n=case.n)
    assert checks.flipped.tolist() == expected["flagged"]
    assert checks.mismatch == pytest.approx(expected["s"], rel=1e-3, abs=1e-7)
    assert checks.expected_z == pytest.approx(kriging["condmean"], abs=1e-3)
    if expected["s"] > 1e-6:
        compared = kriging["logLR"] > -5
        assert checks.flip_log_ratio[compared] == pytest.approx(kriging["logLR"][compared], abs=1e-3)


@pytest.mark.parametrize("people", [30, 200])
def test_agrees_with_leaving_each_variant_out_of_a_dense_matrix(people):
    rng = np.random.default_rng(1)
    z, panel = draw_z(rng, draw_genotypes(rng, 2000), {20: 8}), draw_genotypes(rng, people)
    checks = diagnose(z, LD.from_genotypes(panel), n=1e12)

    def covariance(s):
        return (1 - s) * np.corrcoef(panel.T) + s * np.eye(60)

    def deviance(s):
        return np.linalg.slogdet(covariance(s))[1] + z @ np.linalg.solve(covariance(s), z)

    assert deviance(checks.mismatch) <= min(map(deviance, np.geomspace(1e-4, 1, 50))) + 1e-4
    S = covariance(checks.mismatch)
    for j in (0, 20, 59):
        others = np.arange(60) != j
        slopes = np.linalg.solve(S[np.ix_(others, others)], S[others, j])
        assert checks.expected_z[j] == pytest.approx(slopes @ z[others], abs=1e-3)
        spread = np.sqrt(1 - slopes @ S[others, j])
        assert checks.standardised_difference[j] == pytest.approx((z[j] - slopes @ z[others]) / spread, abs=1e-3)


def test_a_flip_is_found_at_its_place_in_the_input():
    rng = np.random.default_rng(2)
    z = draw_z(rng, draw_genotypes(rng, 2000), {20: 10})
    z[22], z[3] = -z[22], np.nan
    checks = diagnose(z, LD.from_genotypes(draw_genotypes(rng)), n=np.r_[np.full(59, 1e5), 6e4])
    assert checks.flipped.tolist() == checks.table.query("flipped").index.tolist() == [22]
    assert np.flatnonzero(np.isnan(checks.expected_z)).tolist() == [3]


def test_conditional_z_is_that_of_a_joint_regression():
    rng = np.random.default_rng(3)
    genotypes = draw_genotypes(rng)
    X = (genotypes - genotypes.mean(axis=0)) / genotypes.std(axis=0) / np.sqrt(300)
    y = X[:, [10, 30]] @ [9, 6] + rng.normal(size=300)
    ld = LD.from_genotypes(genotypes, in_sample=True)
    result = conditional_z(y @ X, ld, given=[10, 40])
    design = X[:, [30, 10, 40]]
    assert result[30] == pytest.approx(np.linalg.lstsq(design, y)[0][0] / np.linalg.inv(design.T @ design)[0, 0] ** 0.5)
    assert np.isnan(result[[10, 40]]).all()
    assert conditional_z(y @ X, ld, given=[]) == pytest.approx(y @ X)
    with pytest.raises(InputError, match="indices of variants"):
        conditional_z(y @ X, ld, given=[60])
