"""The command as a user meets it: real processes and real kernels."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
from toys import contents, write_toy

from ldlib import InputError
from ldlib.run import command
from ldlib.run.execute import RunError, make_report
from ldlib.run.jobs import plan, shipped_notebooks
from ldlib.run.verify import verify
from reports import COMMAND, Report, ldlib_command, refusal, run_notebook

SUMS = """\
import sys
from pathlib import Path
import pandas as pd
from tqdm import tqdm
import ldlib
from ldlib.read.inputs import noted
from ldlib.show.text import escape

report = ldlib.Report(out)
paths = [noted(Path(name)).absolute() for name in files]
total = shift + sum(float(path.read_text()) for path in tqdm(paths, desc="Adding"))
report.show(f"Read {escape(str(paths[0]))}. The total is {total}.")
print(paths[0], repr(label))
report.save(sums=pd.DataFrame({"total": [total]}), again=pd.DataFrame({"total": [total]}))
report.finish(total=total, none=float("nan"), first=paths[0])
"""
TITLE = "<script>alert(1)</script> $5 to $10 *a* café"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A study, in an awkward folder, with one input beside it and one elsewhere, run from a third place."""
    root = tmp_path_factory.mktemp("private_place")
    home = root / "étude {1} & co"
    parameters = 'files: list[str] = []\nshift: float = 0.0\nlabel: str = ""\nout: str = ""'
    write_toy(home / "sums.ipynb", SUMS, parameters=parameters)
    (home / "near.txt").write_text("1")
    (root / "far.txt").write_text("2")
    (home / "study.yaml").write_text(
        f"notebook: sums.ipynb\ntitle: {TITLE}\ncredit: Thanks\nparameters:\n  files: [{root}/far.txt, near.txt]\n",
        encoding="utf-8",
    )
    options = ["-p", "shift", "-5e-1", "-p", "label", "007"]
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    process = ldlib_command("run", home / "study.yaml", *options, cwd=elsewhere)
    assert process.returncode == 0, process.stderr
    return root, home, Report((elsewhere / process.stdout.strip()).parent), process


def test_a_run_writes_the_report_and_says_where(made):
    _, _, report, process = made
    assert re.fullmatch(r"output/study-\w{6}/report\.html\n", process.stdout)
    assert sorted(contents(report.folder)) == ["again.tsv", "report.html", "report.ipynb", "results.json", "sums.tsv"]
    assert report.record["format_version"] == 2
    assert report.record["parameters"] == {"files": ["far.txt", "near.txt"], "shift": -0.5, "label": "007"}
    assert report.results == {"total": 2.5, "none": None, "first": "far.txt"}
    one = "6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b"  # The SHA-256 of "1".
    assert report.record["inputs"][1] == {"file": "near.txt", "data_set": False, "bytes": 1, "sha256": one}
    assert one in report.html
    assert "'007'" in report.text


def test_progress_reaches_the_terminal_and_not_the_report(made):
    *_, report, process = made
    assert "Adding" in process.stderr
    assert "Adding:" not in report.html + report.text


def test_a_report_names_no_folder_of_this_machine(made):
    for name, content in contents(made[2].folder).items():
        for private in ("private", "elsewhere", "ldlib-", sys.prefix):
            assert private.encode() not in content, name


def test_a_studys_title_replaces_the_notebooks_and_stays_text(made):
    html = made[2].html
    assert html.count("<h1") == 1
    assert "Thanks" in html
    assert not any(markup in html for markup in ("<script", "<math", "<em>", "A toy"))


def test_verify_finds_the_inputs_and_agrees(made):
    process = ldlib_command("verify", made[2].folder)
    assert process.returncode == 0, process.stderr
    assert (
        "The numbers agree: a rerun matches results.json, again.tsv, sums.tsv, the text of report.html"
        in process.stdout
    )


def test_verify_names_an_input_that_changed(made):
    root, _, report, _ = made
    (root / "far.txt").write_text("2.0")
    try:
        with pytest.raises(RunError, match=r"the checksums of far\.txt differ"):
            verify(report.folder, {}, None)
    finally:
        (root / "far.txt").write_text("2")


def test_a_reviewer_elsewhere_finds_numbers_that_were_changed(made, tmp_path, monkeypatch):
    root, home, report, _ = made
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another machine"))
    received = shutil.copytree(report.folder, tmp_path / "received")
    for path in (root / "far.txt", home / "near.txt"):
        shutil.copy(path, tmp_path)
    for path in (received / "results.json", received / "sums.tsv"):
        path.write_text(path.read_text().replace("2.5", "2.501"))
    with pytest.raises(InputError, match="If you trust its code"):
        verify(received, {}, None)
    with pytest.raises(RunError) as error:
        verify(received, {}, str(received / "report.ipynb"))
    assert str(error.value).splitlines()[1:] == [
        "  results.json > total: 2.501 in the report, 2.5 in the rerun",
        "  sums.tsv > total: 2.501 in the report, 2.5 in the rerun",
    ]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("sums.tsv", None, r"not whole: .* lacks sums\.tsv"),
        ("sums.tsv", "junk", r"sums\.tsv > total: junk in the report"),
        ("report.html", "2.6", r'report\.html: ".*total is 2\.6.*" in the report, ".*total is 2\.5'),
    ],
)
def test_verify_notices_a_lost_table_and_a_changed_page(made, tmp_path, name, change, message):
    received = shutil.copytree(made[2].folder, tmp_path / "received")
    if change:
        (received / name).write_text((received / name).read_text().replace("2.5", change))
    else:
        (received / name).unlink()
    with pytest.raises(RunError, match=message):
        verify(received, {}, None)


def test_verify_finds_inputs_in_a_folder_beside_the_report(made, tmp_path, monkeypatch):
    root, home, report, _ = made
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another machine"))
    received = shutil.copytree(report.folder, tmp_path / "sent" / "report")
    (received.parent / "own").mkdir()
    (received.parent / "far.txt").write_text("another file of that name")
    for path in (root / "far.txt", home / "near.txt"):
        shutil.copy(path, received.parent / "own")
    assert "The numbers agree" in verify(received, {}, str(home / "sums.ipynb"))


def test_two_studies_of_one_name_have_their_own_folders(tmp_path):
    for name in "AB":
        write_toy(tmp_path / name / "toy.ipynb", f"print('{name}')")
        (tmp_path / name / "study.yaml").write_text("notebook: toy.ipynb")
    first, second = (ldlib_command("run", f"{name}/study.yaml", cwd=tmp_path).stdout.strip() for name in "AB")
    assert first == "output/study/report.html"
    assert [Report((tmp_path / page).parent).text for page in (first, second)] == ["A\n", "B\n"]


def test_verify_compares_the_printed_output_of_a_notebook_with_no_results(tmp_path):
    toy = write_toy(tmp_path / "toy.ipynb", "import random; print(random.random())")
    make_report(plan(str(toy), {}), tmp_path / "out")
    with pytest.raises(RunError, match="The numbers differ"):
        verify(tmp_path / "out", {}, str(toy))


def test_verify_needs_a_report(tmp_path):
    with pytest.raises(InputError, match=r"holds no results\.json"):
        verify(tmp_path, {}, None)


ACTS = 'action: str = ""\nout: str = ""'


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """A notebook that writes a file and then does as it is told, and a good report from it."""
    folder = tmp_path_factory.mktemp("earlier")
    start = "import os, sys, time, ldlib; open(f'{out}/table.tsv', 'w').write(action)"
    toy = write_toy(folder / "toy.ipynb", start, "exec(action)", "print('end')", parameters=ACTS)
    make_report(plan(str(toy), {}), folder / "out")
    return toy, folder / "out", contents(folder)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("raise ldlib.InputError('a.gz has no N. Give n.')", "a.gz has no N. Give n."),
        ("1 / 0", "toy stopped in code cell 4 with ZeroDivisionError: division by zero"),
        ("os.kill(os.getpid(), 9)", "The Python that ran toy was killed, perhaps for lack of memory."),
        ("sys.exit(0)", "toy stopped in code cell 4 with SystemExit: 0"),
    ],
)
def test_a_failed_run_gives_one_message_and_leaves_the_earlier_report(earlier, action, message):
    toy, out, before = earlier
    assert (
        refusal(toy, out, action=f"import warnings; warnings.simplefilter('ignore'); {action}") == f"ldlib: {message}\n"
    )
    assert contents(toy.parent) == before


def test_a_failed_run_makes_no_folder(earlier, tmp_path):
    with pytest.raises(RunError):
        make_report(plan(str(earlier[0]), {"action": "1 / 0"}), tmp_path / "new" / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_ends_its_kernel_and_leaves_the_earlier_report(earlier, tmp_path, sent):
    toy, out, before = earlier
    action = "print(os.getpid(), file=sys.stderr, flush=True); time.sleep(90)"
    with subprocess.Popen(
        [*COMMAND, "run", toy, "-p", "action", action, "--out", out],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job inherits it as ignored.
    ) as process:
        kernel = psutil.Process(int(process.stderr.readline()))
        process.send_signal(sent)
        assert process.wait(60) != 0
        if sent != signal.SIGKILL:
            assert process.stderr.read() == "ldlib: Interrupted. Earlier reports are as they were.\n"
            assert not list(tmp_path.glob("ldlib-*"))
    deadline = time.monotonic() + 60
    while kernel.is_running() and kernel.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert contents(toy.parent) == before


def test_the_kernel_is_this_python_whatever_else_is_installed(tmp_path, monkeypatch):
    spec = tmp_path / "kernels" / "python3" / "kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": ["false"], "display_name": "Another", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    toy = write_toy(tmp_path / "toy.ipynb", f"import sys; print(sys.prefix == {sys.prefix!r})")
    assert run_notebook(toy, tmp_path / "out").text == "True\n"


def test_a_slider_runs_and_leaves_no_dead_widget(tmp_path):
    toy = write_toy(tmp_path / "toy.ipynb", "from ipywidgets import interact; interact(lambda x: print(x), x=1);")
    make_report(plan(str(toy), {}), tmp_path / "out")
    assert "jupyter.widget" not in (tmp_path / "out" / "report.ipynb").read_text()
    assert "Slider" not in Report(tmp_path / "out").html


def test_other_parameters_get_another_default_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(command, "make_report", lambda job, out: folders.append(out))
    monkeypatch.setattr(command, "take_over_process", lambda: None)
    folders = []
    for values in (None, ["r=0.5", "causal_z=1"], ["causal_z=1", "r=.5"], ["r=0.6", "causal_z=1"]):
        command.run("00_start_here", values)
    assert [folders.index(folder) for folder in folders] == [0, 1, 1, 3]
    assert str(folders[0]) == "output/00_start_here"


def test_the_start_page_stays_true_at_other_values(tmp_path):
    text = run_notebook("00_start_here", tmp_path, r=0.999, causal_z=5).text
    assert "credible set holds the causal variant and its neighbour" in text


def test_with_no_notebook_all_are_run_and_linked(tmp_path, monkeypatch):
    link = "# First\n\nSee [the other](../analyses/second.ipynb#Part)."
    write_toy(tmp_path / "notebooks" / "derivations" / "01_first.ipynb", "shown = 1", text=link)
    write_toy(tmp_path / "notebooks" / "analyses" / "second.ipynb", "concealed = 1")
    monkeypatch.setattr("ldlib.run.jobs.shipped_folder", lambda _: tmp_path / "notebooks")
    monkeypatch.setattr(command, "take_over_process", lambda: None)
    out = tmp_path / "out"
    command.run(out=out)
    first, second, index = Report(out / "01_first").html, Report(out / "second").html, (out / "index.html").read_text()
    assert '<a href="01_first/report.html">First</a>' in index
    assert '<a href="second/report.html">A toy</a>' in index
    assert 'href="../second/report.html#Part"' in first
    assert re.search('<details class="code shown" open>.*>shown<', first)
    assert " open>" not in second
    assert ">concealed<" in second

    (out / "index.html").write_text("my own page")
    with pytest.raises(InputError, match="not written by ldlib"):
        command.run(out=out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["00_start_here", "-p", "n", "--out", "x"], "'n' has no value"),
        (["00_start_here", "-p", "n", "1", "-p", "n=2"], "'n' is given twice"),
        (["-p", "n", "1"], "Name the notebook"),
    ],
)
def test_a_mistyped_command_is_refused(arguments, message, tmp_path):
    process = ldlib_command("run", *arguments, cwd=tmp_path)
    assert (process.returncode, len(process.stderr.splitlines())) == (1, 1)
    assert message in process.stderr


def test_list_shows_notebooks_parameters_and_data_sets():
    listing = ldlib_command("list").stdout
    assert all(name in listing for name in [*shipped_notebooks(), "causal_z = 7.0", "eur378_chr22*", "schizophrenia"])


def test_a_report_says_that_its_notebook_was_edited_and_answers_before_its_description(tmp_path):
    source = shipped_notebooks()["ld_scores"].read_text(encoding="utf-8")
    (tmp_path / "ld_scores.ipynb").write_text(source.replace("import ldlib", "import ldlib  # mine"), encoding="utf-8")
    (tmp_path / "study.yaml").write_text("notebook: ld_scores.ipynb\ndescription: My own panel")
    report = run_notebook("study.yaml", "out", cwd=tmp_path)
    assert report.record["edited"]
    assert report.html.index("<figure>") < report.html.index("My own panel") < report.html.index("an edited copy")


def test_copy_never_overwrites_an_edited_notebook(tmp_path):
    command.copy(tmp_path)
    command.copy(tmp_path)
    assert sorted(path.stem for path in tmp_path.rglob("*.ipynb")) == sorted(shipped_notebooks())
    (tmp_path / "00_start_here.ipynb").write_text("edited")
    with pytest.raises(InputError, match="would lose its changes"):
        command.copy(tmp_path)
    assert (tmp_path / "00_start_here.ipynb").read_text() == "edited"
