"""Values typed at the command or in a study file reach the notebook as the types that it declares."""

import resource
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import write_toy

from ldlib import InputError
from ldlib.run.jobs import from_here, plan
from ldlib.run.parameters import Parameter, convert_all, parameters_of
from reports import COMMAND

DECLARED = """\
traits: list[str | dict] = [
    "height",
]  # the GWAS, as a = b
label: str = "x = #1"  # a name
n: int | None = None  # people
threshold: float = 5e-8
refine: bool = True
untyped = 3
out: str = ""
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_toy(tmp_path / "study" / "toy.ipynb", parameters=DECLARED)


def convert(kind, text):
    return convert_all({"x": text}, {"x": Parameter(kind, None, "")}, "toy")["x"]


def study(toy, text, **typed):
    path = toy.with_name("mine.yaml")
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return plan(str(path), typed)


def test_declarations_are_read_whatever_their_defaults_hold(toy):
    declared = parameters_of(toy)
    assert declared["traits"] == Parameter("list[str | dict]", ["height"], "the GWAS, as a = b")
    assert declared["label"] == Parameter("str", "x = #1", "a name")
    assert declared["untyped"] == Parameter("int", 3, "")


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("str", "007", "007"),
        ("str", "NO", "NO"),
        ("str", "None", "None"),
        ("str", "{braces}", "{braces}"),
        ("int", "010", 10),
        ("int", "5e4", 50_000),
        ("int", "50_000", 50_000),
        ("int", "9007199254740993", 9007199254740993),
        ("float", "5e-8", 5e-8),
        ("float", "-.5", -0.5),
        ("float", "1", 1.0),
        ("bool", "No", False),
        ("bool", "TRUE", True),
        ("int | None", "none", None),
        ("int | None", "0", 0),
        ("list[str]", "a.gz, b.gz,", ["a.gz", "b.gz"]),
        ("list[str]", "007", ["007"]),
        ("list[str]", "19:45,000,000-46,000,000, 6:1-2,7:1-2,000", ["19:45,000,000-46,000,000", "6:1-2", "7:1-2,000"]),
        ("list[str]", "1:100-200,2:300-400", ["1:100-200", "2:300-400"]),
        ("list[str]", 21, ["21"]),
        ("list[str]", (21, "X"), ["21", "X"]),
        ("str", Path("a"), "a"),
        ("str", None, ""),
        ("int", 5e4, 50_000),
        ("bool", 0, False),
        ("list[str | dict]", [{"path": "b", "n": 5e4}], [{"path": "b", "n": 50000.0}]),
        ("list[float]", "[0.1, 5e-8]", [0.1, 5e-8]),
        ("list[str | dict]", "[a, {path: b, n: 5e4, aligned: yes}]", ["a", {"path": "b", "n": 50000, "aligned": True}]),
        ("list[str | dict]", "{path: 01, name: NO}", [{"path": "01", "name": "NO"}]),
        ("dict", "{name: None, columns: {info: null}}", {"name": "None", "columns": {"info": None}}),
        ("str | dict", "{path: b, columns: {z: 1}, cases: 1}", {"path": "b", "columns": {"z": "1"}, "cases": 1}),
    ],
)
def test_text_is_converted_by_the_declared_type(kind, text, expected):
    assert repr(convert(kind, text)) == repr(expected)


@given(st.integers(-(10**30), 10**30), st.floats(allow_nan=False, allow_infinity=False), st.text())
def test_values_survive_being_typed(whole, number, text):
    assert (convert("int", str(whole)), convert("float", repr(number)), convert("str", text)) == (whole, number, text)


@pytest.mark.parametrize(
    ("kind", "value"),
    [("int", "1.5"), ("int", "50,000"), ("int", ""), ("float", "0,5"), ("float", "nan"), ("float", "1e999"),
     ("bool", "maybe"), ("list[int]", "1,x"), ("list[str]", "[a, b"), ("str", ["a"]), ("int", {"a": "1"}),
     ("int", 1.5), ("int", True), ("bool", None), ("bool", 2), ("float", None)],
)  # fmt: skip
def test_a_value_of_another_type_is_refused(kind, value):
    with pytest.raises(InputError, match="The parameter 'x' must be"):
        convert(kind, value)


@pytest.mark.parametrize(
    ("text", "cut"),
    [("{path: a.gz, n: 130,644}", "644"), ("{path: a, n:130644}", "n:130644"), ("{name: BMI, adjusted}", "adjusted")],
)
def test_a_value_that_would_be_cut_is_refused(text, cut):
    with pytest.raises(InputError, match=f"'{cut}' has no value"):
        convert("list[str | dict]", text)


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k}, ' * 9}]\n" for k in range(12))


@pytest.mark.parametrize("text", [ALIASES, "a: " + "[" * 2000 + "]" * 2000, "#" * 3_000_000], ids=range(3))
def test_a_study_file_past_the_limits_is_refused_under_a_cap_on_memory_and_time(text, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    (tmp_path / "study.yaml").write_text(text)
    run = subprocess.run([*COMMAND, "run", tmp_path / "study.yaml"], preexec_fn=cap, capture_output=True, text=True)
    assert "is nested too deeply, or has over 2,000,000 characters" in run.stderr


@pytest.mark.parametrize(
    ("target", "typed", "message"),
    [
        ("study/toy.ipynb", {"treshold": "1"}, "no parameter 'treshold'. Did you mean 'threshold'"),
        ("study/toy.ipynb", {"out": "x"}, "with --out"),
        ("00_start_hear", {}, "Did you mean '00_start_here'"),
        ("absent.yaml", {}, "no study file absent.yaml"),
    ],
)
def test_unknown_names_are_refused_with_the_nearest(toy, target, typed, message):
    with pytest.raises(InputError, match=message):
        plan(target, typed)


def test_a_file_that_is_no_notebook_is_refused(toy):
    toy.write_text("<html>")
    with pytest.raises(InputError, match="not a Jupyter notebook"):
        plan(str(toy), {})


STUDY = "notebook: toy.ipynb\ntitle: Größe\nparameters:\n  label: NO\n  n: 010\n  threshold: 5e-8\n  traits: a, b\n"


@pytest.mark.parametrize(
    "saved",
    [
        STUDY,
        STUDY.replace("\n", "\r\n").encode("utf-8-sig"),
        STUDY.encode("utf-16"),
        "# Mine\n---\n" + STUDY.replace("notebook", "Notebook").replace("\n", "  \n\n"),
        STUDY.replace(" a, b", "\n    - a\n    - 'b'"),
    ],
)
def test_a_study_file_reads_the_same_however_it_was_saved(toy, saved):
    job = study(toy, saved)
    assert job.parameters == {"label": "NO", "n": 10, "threshold": 5e-8, "traits": ["a", "b"]}
    assert (job.title, job.notebook, job.folder) == ("Größe", toy, toy.parent)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STUDY + "  n: 5\n", "line 8: 'n' is given twice"),
        (STUDY + "Title: again\n", "one heading twice"),
        (STUDY.replace("  label", "\tlabel"), "line 4.*indent with ordinary spaces"),
        (STUDY.encode("cp1252"), "UTF-8"),
        (STUDY.replace("parameters", "paramters"), "Did you mean 'parameters'"),
        (STUDY.replace("010", "ten"), "mine.yaml: The parameter 'n' must be a whole number"),
        ("notebook: toy.ipynb\nparameters: n\n", "indented lines"),
        ("title: x\n", "names no notebook"),
        ("", "not a study file"),
    ],
)
def test_a_faulty_study_file_is_refused_with_the_cause(toy, text, message):
    with pytest.raises(InputError, match=message):
        study(toy, text)


def test_paths_typed_beside_a_study_start_from_the_current_folder(toy, tmp_path):
    (tmp_path / "scz.gz").touch()
    job = study(toy, STUDY, traits="[scz.gz, height, {path: scz.gz, name: scz}]", n="7")
    path = str(tmp_path / "scz.gz")
    assert job.parameters["traits"] == [path, "height", {"path": path, "name": "scz"}]
    assert job.parameters["n"] == 7


def test_a_prefix_is_a_path_but_a_traits_name_is_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("bmi.tsv.gz", "chr22.bed"):
        (tmp_path / name).touch()
    assert from_here("bmi") == "bmi"
    for prefix in ("bmi.tsv.gz", "chr22", "chr", "chr@", "chr@.bed"):
        assert from_here(prefix) == str(tmp_path / prefix)


def test_the_traits_of_an_overlap_stay_names():
    declared = {"overlap": Parameter("list[dict]", [], "")}
    converted = convert_all({"overlap": "{traits: [NO, 2020.10], shared: 5}"}, declared, "toy")
    assert converted == {"overlap": [{"traits": ["NO", "2020.10"], "shared": 5}]}
