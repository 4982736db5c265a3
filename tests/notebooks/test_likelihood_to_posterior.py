from reports import refusal, run_notebook

NOTEBOOK = "02_likelihood_to_posterior"


def test_checks_hold_and_prose_follows_at_other_parameters(tmp_path):
    values = {"r": -0.5, "signal": 3, "prior_sd": 9, "panel_size": 250, "fst": 0, "loci": 30, "seed": 7}
    report = run_notebook(NOTEBOOK, tmp_path / "out", region="22:32800000-33400000", **values)
    default = report.results["outside_panel"][-1]
    assert "These panels of 250 people have an effective size of 250." in report.text
    assert f"It finds {default['found (%)']:.0f}% of the causal variants" in report.text
    assert "22:32800000-33400000" in report.text
    assert len(report.results["small_example"]) == 8


def test_a_parameter_out_of_range_is_refused(tmp_path):
    assert "fst is 0.2" in refusal(NOTEBOOK, tmp_path / "out", fst=0.2)
