"""Each check of the derivations of LD score regression fails when the step that it guards is broken."""

import pytest
from breaking import unbroken_checks

BREAKS = {
    "03_ld_score_regression": [
        ("(r_hat**2).sum(axis=1)", "np.diag(r_hat)"),
        ("(gwas(draw_people(n), traits=40) ** 2)", "abs(gwas(draw_people(n), traits=40))"),
        ("np.sqrt(confounding) * s + ", "np.sqrt(confounding / M) * rng.normal(size=(10, M)) @ X.T + "),
        ("r2 - (1 - r2) / (B - 2)", "r2"),
        ("plain_scores.append(r2.sum(axis=1))", "plain_scores.append(corrected(r2, panel_size).sum(axis=1))"),
        ("centred = t - np.average(t, weights=w)", "centred = t"),
        ("C = R + n * h2 / M * R @ R", "C = R + n * h2 / M * R"),
        ('np.sqrt(2 * np.einsum("sj,sjk,sk->"', 'np.sqrt(np.einsum("sj,sjk,sk->"'),
        ("np.sqrt((G - 1) * without.var(axis=-1))", "np.sqrt(without.var(axis=-1))"),
        ("1 + n * r2 @ v", "1 + n * h2 / M * ell"),
        ("w = 1 / (at_least_1 * (intercept", "w = 1 / ((intercept"),
        ("doubled = 1.2 +", "doubled = 1.1 +"),
        ("n * ell[kept] / M", "n * ell[kept] / (M / 2)"),
        ("(ell[some].var() + noise)", "ell[some].var()"),
    ],
    "04_cross_trait_ldsc": [
        ("h2_2 / M, rho_g / M, (traits, M)", "h2_2 / M, 0, (traits, M)"),
        ("(X1 * (X1 @ X2.T @ X2)).sum(axis=0), (X1 * (S @ X2)).sum(axis=0)", "n1 * n2 * ell, 0 * ell"),
        ("noise_1 @ X1, noise_2 @ X2", "noise_1 @ X1 + by_effects_1 / 3, noise_2 @ X2 + by_effects_2 / 3"),
        ("ell + n_shared * M", "ell"),
        ("a, b = draw_people(1_000), draw_people(1_000)", "a = b = draw_people(1_000)"),
        ("oneself = (a**2).sum(axis=1) ** 2 / M", "oneself = strangers[0]"),
        ("genotype_terms(*draw_studies())", "genotype_terms(draw_people(n1), draw_people(n2))"),
        ("shared * (rho_g + rho_e) / np.sqrt(n1 * n2)", "shared * rho_e / np.sqrt(n1 * n2)"),
        ("draw_people(n1 + n2 - shared)", "draw_people(n1)"),
        ("t = np.sqrt(n1 * n2) * ell / M", "t = n1 * ell / M"),
        ("rho_g + intercept / t.mean()", "rho_g + intercept"),
        ("products[name].mean(axis=1) / t.mean()", "products[name].mean(axis=1)"),
        ("square_1 * square_2 + mean**2", "square_1 * square_2"),
        ("2 * 3 + 1.5**2", "2 * 3"),
        ("(*pair, scores", "(*pair, scores, cross_intercept=0"),
        ('for name in ("schizophrenia", "bipolar", "both")', 'for name in ("schizophrenia", "both", "bipolar")'),
        ("1 + n1 * h2_1 * ell.mean() / M", "1 - h2_1 + n1 * h2_1 * ell.mean() / M"),
        ("(40_000, 90_000, shared=40_000", "(90_000, 90_000, shared=40_000"),
        ("(*means, 2 * N1,", "(2 * means[0], *means[1:], N1,"),
        ("(at_high - at_low) / (high - low)", "at_high / high"),
    ],
    "05_binary_traits": [
        ("tau = Phi_inverse(1 - K)", "tau = Phi_inverse(1 - K / 2)"),
        ("-phi(tau) / (1 - K)", "0"),
        ("(psi[recruited].var() - 1)", "(psi.var() - 1)"),
        ("share * risk / (share @ risk), share * (1 - risk) / (1 - share @ risk)", "risk / risk.sum(), share"),
        ("np.sqrt(P * (1 - P)) / (K * (1 - K))", "1 / np.sqrt(K * (1 - K))"),
        (
            "c1, c2 = c_factor(prevalence_1, P1), c_factor(prevalence_2, P2)",
            "c1, c2 = c_factor(prevalences, prevalences)",
        ),
        ("w1[shared_1] @ w2[shared_2] / np.sqrt(n * n)", "w1[shared_1] @ w2[shared_2] / np.sqrt(2 * n * n)"),
        ("np.intersect1d(people_1, people_2, return_indices=True)\n    return", "[np.arange(n)] * 3\n    return"),
        ("observed_1 / c1**2, observed_2 / c2**2", "observed_1, observed_2"),
        ('"The factor in (10), by ldlib", 1 / c1**2', '"The factor in (10), by ldlib", 1 / c1'),
        ("covariance / np.sqrt(first * second)", "covariance / first"),
        ("np.sum(4 / (1 / cases + 1 / controls))", "4 / (1 / cases.sum() + 1 / controls.sum())"),
        ("slopes = A @ H @ A.T", "slopes = np.outer([c1, c2], [c1, c2]) * H"),
        ("liability.ascertainment(0.5, 0.5) ** 2", "liability.ascertainment(0.5, 0.5)"),
        ("shared_controls=3_000", "shared_cases=2_000"),
        ("fractions.prod() / ", "(1 - fractions).prod() / "),
    ],
    "06_joint_likelihood": [
        ("R + b * R @ R, a12 * R + rg * b * R @ R", "R + b * R, a12 * R + rg * b * R"),
        ("z1 @ U / np.sqrt(lam), z2 @ U / np.sqrt(lam)", "z1 @ U, z2 @ U"),
        ("centred = predictor - np.average(predictor, weights=w)", "centred = predictor"),
        ("variance = 2 / ", "variance = 1 / "),
        ("pair = np.array([[1, 0.9], [0.9, 1]])", "pair = np.array([[1, 0.81], [0.81, 1]])"),
        ("eigh([[1, 0.95], [0.95, 1]])", "eigh(pair)"),
        ("slopes(omega, z) - A[..., None] * omega.sum()", "slopes(omega, z)"),
    ],
    "A4_joint_estimators": [
        ("A * leak + G * response", "G * response"),
        ("d = along(U, second)", "d = lam"),
        ("share = panel_size * F / 2", "share = panel_size * (drift - F) / 2"),
        ("lam / ((1 + f) ** 2 + crowding**2)", "lam"),
        ("(v[0] * v[1] - intercept) @ w", "(v[0] * v[1]) @ w"),
        ("variance += (w.sum() * intercept_se) ** 2", "pass"),
        ("panel_size * np.array(couplings)", "panel_size / 2 * np.array(couplings)"),
        ("(lam + lam[:, None])[pairs]", "np.sqrt(lam * lam[:, None])[pairs]"),
        ("return np.swapaxes(lines, 0, 1)", "return 0 * np.swapaxes(lines, 0, 1)"),  # a test that never rejects
        ("np.array([1, 1, intercept]), np.zeros(3)", "np.array([1, 1, -intercept - 0.3]), np.zeros(3)"),
        ("np.eye(2) * -0.01", "np.ones((2, 2)) * -0.01"),
        ("kept=True) @ d", "kept=True) @ lam"),
        ("10 * np.array([one, one])", "10 * np.array([one, 0 * one])"),
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize("notebook", BREAKS)
def test_every_check_can_fail(notebook):
    assert unbroken_checks(notebook, BREAKS[notebook]) == []
