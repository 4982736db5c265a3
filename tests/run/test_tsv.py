"""The tables that a report saves."""

import pandas as pd

from ldlib.run.tsv import write_tsv


def test_text_in_a_table_cannot_become_a_formula(tmp_path):
    names = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "a\tb", "-", None, "-1"]
    write_tsv(pd.DataFrame({"=name": names, "z": -1.5}), tmp_path / "t.tsv")
    table = pd.read_csv(tmp_path / "t.tsv", sep="\t", keep_default_na=False)
    assert table["'=name"].tolist() == ["'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "' =1", "a\tb", "-", "NA", "'-1"]
    assert set(table["z"]) == {-1.5}


def test_a_table_keeps_its_numbers_truth_values_and_empty_texts(tmp_path):
    table = pd.DataFrame(
        {"z": [-0.1 - 0.2, None], "ok": [True, False], "note": ["", "a"], "boxed": pd.Series([-1.5, 2], dtype=object)}
    )
    write_tsv(table, tmp_path / "t.tsv")
    rows = [line.split("\t") for line in (tmp_path / "t.tsv").read_text().splitlines()]
    assert rows == [list(table), ["-0.30000000000000004", "True", "", "-1.5"], ["NA", "False", "a", "2.0"]]
