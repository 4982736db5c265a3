"""The primer, notebooks 01 and 02 and their appendices: they hold at other parameters, and checks can fail."""

import pytest
from breaking import unbroken_checks

from reports import refusal, run_notebook

PRIMER, LIKELIHOOD = "00_primer", "01_summary_statistic_likelihood"
POSTERIOR, PANELS, REAL_LOCI = "02_likelihood_to_posterior", "A1_outside_panels", "A2_real_loci"
TWO_SIGNALS = "22:32800000-33400000"


def prose(report):
    return " ".join(report.text.split())


def test_the_primer_at_another_locus(tmp_path):
    report = run_notebook(PRIMER, tmp_path / "out", region=TWO_SIGNALS, effect=0.3, seed=7)
    assert f"Ours is {report.results['lead_variant']}." in prose(report)
    assert report.results["lead_variant"] != "rs1477178"
    assert "The true effect is 0.3." in prose(report)


def test_the_likelihood_with_negative_ld_and_a_small_study(tmp_path):
    values = {"r": -0.4, "n": 2_500, "effect": -0.08, "replicates": 800, "region": TWO_SIGNALS, "seed": 7}
    report = run_notebook(LIKELIHOOD, tmp_path / "out", **values)
    assert report.results["example_density"] == pytest.approx(0.2523, abs=5e-5)
    assert report.results["example_ratio"] == pytest.approx(6.050, abs=5e-4)
    assert report.results["example_expected_z"] == pytest.approx([1.8, 0.6, -0.6])
    assert "too far for chance" in prose(report)
    flipped = prose(report).partition("We flipped ")[2].partition(",")[0]
    assert f"Here it flags {flipped}." in prose(report)


def test_the_posterior_where_the_real_locus_has_no_signal(tmp_path):
    values = {"r": -0.5, "signal": 3, "prior_sd": 9, "panel_size": 250, "fst": 0, "loci": 30, "seed": 7}
    report = run_notebook(POSTERIOR, tmp_path / "out", region="22:48000000-48100000", **values)
    assert f"finds {report.results['outside_panel'][-1]['found (%)']:.0f}% of the causal variants" in prose(report)
    assert "No signal there is strong enough" in prose(report)
    assert len(report.results["small_example"]) == 8


def test_a_small_panel_with_no_drift_is_worth_its_people(tmp_path):
    report = run_notebook(PANELS, tmp_path / "out", panel_size=250, fst=0, seed=7)
    assert report.results["effective_size"] == pytest.approx(250)


def test_ranking_by_z_misses_the_cause_even_where_n_varies_less(tmp_path):
    report = run_notebook(REAL_LOCI, tmp_path / "out", least_share=0.7, background=1, seed=7)
    assert report.results["missed"] < 0.05 < report.results["missed_plainly"]


def test_a_parameter_out_of_range_is_refused(tmp_path):
    assert "fst is 0.2" in refusal(POSTERIOR, tmp_path / "out", fst=0.2)


# Each pair is a step's code, and a mistake that could be made in it.
MISTAKES = {
    PRIMER: [
        ("return 2 * p * (1 - p)", "return p * (1 - p)"),
        ("/ G.std(axis=0)", "/ G.std(axis=0, ddof=1)"),
        ("R = X.T @ X / N", "R = X.T @ X / (N - 1)"),
        ("np.sqrt(residual_variance / N)", "np.sqrt(1.2 * residual_variance / N)"),
        ("return 2 * Phi(", "return Phi("),
        ("R[:, causal] * effect", "R[:, causal] ** 2 * effect"),
        ("0.14 / 0.24", "0.14 / 0.48"),
        ("5.45**2 / 0.001", "5.45 / 0.001"),
        ("standardise(2 - G[:, causal])", "standardise(G[:, causal])"),
    ],
    LIKELIHOOD: [
        ("z = np.sqrt(n) * alpha_hat / sigma", "z = np.sqrt(n) * alpha_hat / (1.2 * sigma)"),
        ("return np.sqrt(n) * R @ theta", "return np.sqrt(n) * theta"),
        ("R = X.T @ X / n", "R = np.eye(3)"),
        ("return e @ np.linalg.solve(R, e)", "return e @ R @ e"),
        (" * np.linalg.det(R))", ")"),
        ("n / 2 * theta @ R @ theta", "n / 2 * theta @ theta"),
        ("ratio = np.exp(for_a - for_b)", "ratio = np.exp(2 * (for_a - for_b))"),
        ("(z_k - r_kj * z_j) / np.sqrt(1 - r_kj**2)", "(z_k - r_kj**2 * z_j) / np.sqrt(1 - r_kj**2)"),
        ("z_j**2 * (1 - r**2) ** 2 / B", "z_j**2 * (1 - r**2) / B"),
        ('"flipped allele": -2 * r_ab', '"flipped allele": -r_ab'),
        ("r_ab - r_panel,", "r_panel - r_ab,"),
        ("(np.sqrt(f) - 1)", "(f - 1)"),
        ("h2 = genetic.var() / (genetic.var() + sigma**2)", "h2 = 0"),
        ("R_left = np.corrcoef(X_left.T)", "R_left = np.corrcoef(X_pooled.T)"),
        ("theta * X_left.std(axis=0)", "theta"),
        ("(9.4**2 - 9.1**2) / 2", "9.4**2 - 9.1**2"),
        ("[[1, 0.6, 0], [0.6, 1, 0.6], [0, 0.6, 1]]", "[[1, 0.6, 0], [0.6, 1, 0], [0, 0, 1]]"),
        ("np.sqrt(v @ v / (v @ R @ v))", "1"),
        ("np.abs(z[:, a] - signal) < 1.96", "np.abs(z[:, a] - signal) < 1.64"),
        ("[0.8, -0.6, 0.1]", "[0.8, 0.6, 0.1]"),
    ],
    POSTERIOR: [
        (" - np.log(1 + W) / 2", ""),
        ("return z * W / (1 + W)", "return z"),
        ('effect", W / (1 + W),', 'effect", 1,'),
        ("softmax(log_bf_one(z, W), axis=-1)", "softmax(2 * log_bf_one(z, W), axis=-1)"),
        ("0.95) + 1]", "0.9) + 1]"),
        ("np.linalg.solve(R[np.ix_(S, S)], z[S]) / 2", "z[S] / 2"),
        ("np.linalg.det(identity + W * R_S)", "np.linalg.det(identity + W * identity)"),
        (" - len(S) * np.log(3)", ""),
        ("z - others @ R", "z - others"),
        ("effects=2, refine=True", "effects=2, refine=False"),
        ("xlogy(pi, len(z) * pi)", "xlogy(pi, pi)"),
        ("(pi_one.ravel(), np.eye(40", "(pi_one.ravel() ** 2, np.eye(40"),
        ("susie(z_two, R40, W, L=2)", "susie(z_two, np.eye(40), W, L=2)"),
        ("ldlib.fine_map(z_locus, doubted,", "ldlib.fine_map(z_locus, trusted,"),
        ("effects=5, frequency=", "effects=1, frequency="),
        ("4**2 - 1", "4**2"),
        ("[8, 8, 7.8, 2, -1]", "[8, 8, 7.6, 2, -1]"),
        ("np.sqrt((1 - 0.99) / 2)", "np.sqrt(1 - 0.99)"),
        ("log_bf_one(6, 2 * W)", "log_bf_one(6, W)"),
    ],
    PANELS: [
        ("r / 2 * (x_j**2 + x_k**2)", "r * (x_j**2 + x_k**2)"),
        ("return (1 - r**2) ** 2 / 2", "return (1 - r**2) / 2"),
        ("1 / B + 4 * fst", "1 / B + 2 * fst"),
        ("V / (2 * B_eff)", "(1 - R**2) ** 2 / (2 * B_eff)"),
        ("X.T @ X / len(X) + np.eye(len(d))", "np.eye(len(d))"),
        ("effects @ three @ effects", "effects @ effects"),
        ("3 * (R_hat @ b) ** 2", "(R_hat @ b) ** 2"),
        ("np.log(1 + W / t)", "np.log(1 + W)"),
        ("t = residual_variance(each, b, B_eff, 0.6)", "t = 1"),
        ("t = residual_variance(each, b, B_eff, 0.6)", "t = residual_variance(each, b, 1, 0.6)"),
        (" / np.sqrt(eigenvalues[kept])", ""),
        ("/ np.sqrt(eigenvalues[kept])", "/ eigenvalues[kept]"),
        ("np.log(2 * np.pi * eigenvalues[eigenvalues > 1e-8]).sum()", "0"),
        ("b @ z - b @ R @ b / 2", "b @ z - b @ b / 2"),
        ("(1 - w) * R + w * np.eye(len(R))", "R"),
        ("0.3 * (1 / 0.002 - 1), 0.7 * (1 / 0.002 - 1)", "0.3 * (1 / 0.001 - 1), 0.7 * (1 / 0.001 - 1)"),
        ("- 20 * r_hat", "- 10 * r_hat"),
        ("log_bf(6, 1, 36)", "log_bf(6, t, 36)"),
        ("150, 0.6)[1]", "150, 0.42)[1]"),
    ],
    REAL_LOCI: [
        ("np.diag(1 / f - 1)", "np.diag(1 - f)"),
        ("tested.sum(axis=2) * f[pair, None]", "tested.sum(axis=2)"),
        ("t = 1 / np.diag(K @ R)", "t = np.ones(m)"),
        ("softmax(log_bf(*estimates(z_scaled, R + D))", "softmax(log_bf(z_scaled, 1)"),
        ("R + background * R @ R", "R + background * R"),
        ("1 + background * eigenvalues", "1 + background + 0 * eigenvalues"),
        ("R + background * R @ R", "R + 100 * R @ R"),
        ("return z_l / z_k", "return z_k / z_l"),
        ("ldlib.fine_map(each, lacking,", "ldlib.fine_map(np.where(lacking.varies, each, np.nan), lacking,"),
        ("np.sqrt(p_j * (1 - p_k) / (p_k * (1 - p_j)))", "np.sqrt(p_j / p_k)"),
        ("1 + gamma_j * gamma_k * r", "1 + 2 * r**2"),
        ("K @ [20, 18 / 0.9] / np.diag(K @ twins)", "np.array([20, 18])"),
        ("1e9 * (np.arange(m) == lone)", "0 * (np.arange(m) == lone)"),
        ("np.arange(100) < 50)", "np.arange(100) < 10)"),
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize("notebook", MISTAKES)
def test_every_check_fails_when_its_step_is_broken(notebook):
    assert unbroken_checks(notebook, MISTAKES[notebook]) == []
