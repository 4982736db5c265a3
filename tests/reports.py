"""Running the `ldlib` command, and notebooks through it, from tests."""

import json
import subprocess
import sys
from dataclasses import dataclass
from html import unescape
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "ldlib"]


def ldlib_command(*arguments, cwd=None, env=None):
    """The finished process, with its exit code and what it printed."""
    return subprocess.run([*COMMAND, *map(str, arguments)], cwd=cwd, env=env, capture_output=True, encoding="utf-8")


@dataclass(frozen=True)
class Report:
    folder: Path

    @property
    def record(self):
        return json.loads((self.folder / "results.json").read_bytes())

    @property
    def results(self):
        return self.record["results"]

    @property
    def html(self):
        return (self.folder / "report.html").read_text(encoding="utf-8")

    @property
    def text(self):
        """What the notebook displayed, without its code and its Markdown cells."""
        cells = json.loads((self.folder / "report.ipynb").read_bytes())["cells"]
        outputs = [output.get("data", output) for cell in cells for output in cell.get("outputs", ())]
        kinds = ("text/html", "text/markdown", "text/plain", "text")
        return unescape("\n".join("".join(next((it[k] for k in kinds if k in it), "")) for it in outputs))

    def table(self, name):
        return pd.read_csv(self.folder / f"{name}.tsv", sep="\t")


def _run(notebook, out, cwd, parameters):
    texts = {name: json.dumps(v, default=str) if isinstance(v, list | dict) else v for name, v in parameters.items()}
    options = [part for name, text in texts.items() for part in ("-p", f"{name}={text}")]
    return ldlib_command("run", notebook, *options, "--out", out, cwd=cwd)


def run_notebook(notebook, out, /, *, cwd=None, **parameters):
    """`ldlib run` on a notebook's name or path, or a study file. It must succeed, with all its maths rendered."""
    process = _run(notebook, out, cwd, parameters)
    assert process.returncode == 0, process.stderr
    report = Report(Path(cwd or "", out))
    assert 'class="bad-maths"' not in report.html, process.stderr
    return report


def refusal(notebook, out, /, *, cwd=None, **parameters):
    """The message of a run that must fail, with no traceback."""
    process = _run(notebook, out, cwd, parameters)
    assert process.returncode == 1, process.stdout + process.stderr
    assert "Traceback" not in process.stderr, process.stderr
    return process.stderr
