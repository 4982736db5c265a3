"""Each analysis gives one report from values typed as text, through the command, plain papermill and JupyterLab."""

import pytest
from doors import jupyterlab, papermill
from toys import contents

from ldlib.run.compare import differences, page_differences
from ldlib.run.jobs import shipped_notebooks
from ldlib.run.verify import verify
from reports import Report, run_notebook

TYPED = {
    "genetic_correlation": {
        "traits": "height,",
        "panel": "eur378_chr22",
        "keep_mhc": "false",
        "exclude": "22:20,000,000-21,000,000,22:30000000-31000000",
        "blocks": "1e1",
    },
    "fine_mapping": {"region": "22:45400000-46900000", "in_sample": "false", "effects": "5.0", "coverage": ".9"},
    "colocalisation": {"p12": "2e-5", "effects": "3", "traits": "[]"},
    "partitioned_heritability": {"blocks": "1e1"},
    "ld_scores": {"chromosomes": "22", "window_kb": "100", "window_cm": "none"},
}


def test_every_analysis_is_listed():
    assert TYPED.keys() == {name for name, path in shipped_notebooks().items() if path.parent.name == "analyses"}


@pytest.mark.parametrize("name", TYPED)
def test_the_three_ways_leave_the_same_folder_and_it_verifies(name, tmp_path):
    notebook, typed = shipped_notebooks()[name], TYPED[name]
    command = run_notebook(name, "command", cwd=tmp_path, **typed)
    process = papermill(notebook, tmp_path, **typed, out="papermill")
    assert process.returncode == 0, process.stderr
    with jupyterlab(notebook, tmp_path) as lab:
        lab.set(**typed, out="lab")
        assert lab.run() is None

    for other in (Report(tmp_path / "papermill"), Report(tmp_path / "lab")):
        assert contents(other.folder).keys() == contents(command.folder).keys()
        assert not other.record["edited"]
        assert not list(differences(other.record | {"origin": ""}, command.record | {"origin": ""}, "record"))
        assert not list(page_differences(other.folder / "report.html", command.folder / "report.html", exact=False))
    assert "The numbers agree" in verify(tmp_path / "lab", {}, None)
    if name == "fine_mapping":
        assert command.record["parameters"]["in_sample"] is False
