"""From an executed notebook and the files that it drafted to a finished report, however the notebook was run."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any

import platformdirs

from ldlib.run.folder import publish
from ldlib.run.jobs import Job, short_code
from ldlib.run.parameters import Parameter
from ldlib.run.privacy import concealer, public_values
from ldlib.run.record import FORMAT_VERSION, RESULTS, as_json, versions

DRAFT = "LDLIB_DRAFT"  # the variable in which the command names the folder that it will complete itself
_WIDGET = "application/vnd.jupyter.widget-view+json"


def complete(
    notebook: Any, job: Job, declared: Mapping[str, Parameter], draft: Path, out: Path, siblings: Collection[str] = ()
) -> None:
    """Add the notebook, the page and the record to the draft, and put it in `out`."""
    from ldlib.run.page import render

    found = json.loads((draft / RESULTS).read_bytes()) if (draft / RESULTS).exists() else {}
    paths = [Path(path) for path in found.get("paths", ())]
    defaults = {name: it.default for name, it in declared.items() if it.default is not ... and name != "out"}
    conceal = concealer([defaults | job.parameters, str(out), paths], job.folder, [draft])
    original = notebook.metadata.get("ldlib", {})
    edited = original.get("fingerprint") != fingerprint(notebook)
    _edit_for_readers(notebook, job, conceal, edited=edited and bool(original))
    write_notebook(notebook, draft / "report.ipynb")
    is_derivation = bool(re.match(r"A?\d", job.notebook.stem))
    (draft / "report.html").write_text(render(notebook, show_code=is_derivation, siblings=siblings), encoding="utf-8")
    record = {
        "format_version": FORMAT_VERSION,
        "notebook": job.notebook.stem,
        "edited": edited or original["name"] != job.notebook.stem,
        "origin": job.origin,
        "parameters": public_values(defaults | job.parameters, job.folder),
        "inputs": found.get("inputs", []),
        "versions": versions(),
        "results": as_json(found.get("results", {}), conceal),
    }
    publish(draft, record, out)
    with suppress(OSError):  # The real paths stay with their owner, for `ldlib verify`.
        note = note_of(record, out)
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(json.dumps(as_json([job.notebook, job.parameters, job.folder, paths])), encoding="utf-8")


def note_of(record: Mapping[str, Any], out: Path) -> Path:
    run = short_code([record["notebook"], record["inputs"], record["parameters"]], 20)
    return platformdirs.user_state_path("ldlib") / "runs" / run / f"{short_code(str(out.resolve()), 20)}.json"


def fingerprint(notebook: Any) -> str:
    """A code for a notebook's prose and code, apart from its parameters."""
    own = (cell for cell in notebook.cells if not {"parameters", "injected-parameters"} & _tags(cell))
    return short_code([cell.source.strip() for cell in own if cell.source.strip()], 12)


def write_notebook(notebook: Any, path: Path) -> None:
    """Tidy a notebook, leaving only what is the same on every run and machine, and save it."""
    from nbformat.v4.nbjson import JSONWriter

    notebook.metadata = {key: notebook.metadata[key] for key in ("ldlib",) if key in notebook.metadata} | {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python", "pygments_lexer": "ipython3"},
    }
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata = {key: cell.metadata[key] for key in ("jupyter", "tags") if cell.metadata.get(key)}
        if cell.cell_type != "code":
            continue
        outputs, cell.outputs = [] if "interactive" in _tags(cell) else cell.outputs, []
        for output in outputs:
            if output.get("name") == "stderr" or _WIDGET in output.get("data", ()):
                continue
            if output.output_type == "stream" and cell.outputs and cell.outputs[-1].output_type == "stream":
                cell.outputs[-1].text += output.text
            else:
                cell.outputs.append(output)
    path.write_text(JSONWriter().writes(notebook) + "\n", encoding="utf-8")


def _tags(cell: Any) -> set[str]:
    return set(cell.metadata.get("tags", ()))


def _edit_for_readers(notebook: Any, job: Job, conceal: Callable[[str], str], *, edited: bool) -> None:
    """Take out this machine's folders, and say what the study is. Running the saved notebook writes nothing."""
    from nbformat.v4 import new_markdown_cell

    given = public_values(job.parameters, job.folder) | {"out": ""}
    for cell in notebook.cells:
        cell.source = conceal(cell.source)
        if "injected-parameters" in _tags(cell):
            cell.source = "\n".join(["# Parameters of this run", *(f"{k} = {v!r}" for k, v in given.items())])
        for output in cell.get("outputs", ()):
            holder = output.get("data", output)
            holder.update({key: conceal(holder[key]) for key in holder if key.startswith("text")})

    about = [line for line in job.description.splitlines() if line.strip()]
    if edited:
        about.append("This report was made by an edited copy of ldlib's notebook. Its code is on this page.")
    if about:
        answer = next((k for k, cell in enumerate(notebook.cells) if "'image/png'" in str(cell.get("outputs"))), 0)
        text = "\n".join(f'<p class="study">{_as_html(line)}</p>' for line in about)
        notebook.cells.insert(answer + 1, new_markdown_cell(text))
    if job.title and (opening := next((cell for cell in notebook.cells if cell.cell_type == "markdown"), None)):
        opening.source = f"# {_as_html(job.title)}\n\n" + re.sub(r"\A\s*# .*\n*", "", opening.source)


def _as_html(text: str) -> str:
    return re.sub(r"[*_`\\\[\]$~]", lambda mark: f"<span>&#{ord(mark[0])};</span>", escape(" ".join(text.split())))
