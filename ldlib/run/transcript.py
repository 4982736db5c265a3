"""What a notebook's own kernel knows of it: the parameters, the cells that have run, and what they displayed."""

import os
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from IPython.core.history import HistoryOutput

from ldlib.errors import InputError
from ldlib.run.jobs import shipped_notebooks
from ldlib.run.parameters import Parameter, convert_all, declared_in, parameters_of

_INJECTED = "# Parameters"  # how papermill begins the cell that it adds


class Transcript:
    """The cells that have run since the one that declares the parameters. A cell that is run again keeps its place."""

    latest: "Transcript | None" = None

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.history: list[str] = shell.history_manager.input_hist_raw
        self.start = self._parameters_cell()
        self.declared = _assigned(self.history[self.start])
        self.counts: dict[Any, int] = {count: count for count in range(self.start, len(self.history) - 1)}

    @property
    def cell(self) -> Any:
        """What identifies the cell that is running. JupyterLab names its cells, and papermill runs each once."""
        return self.shell.get_parent()["metadata"].get("cellId", len(self.history) - 1)

    def parameters(self, notebook: str) -> dict[str, Any]:
        """Check the parameters as `ldlib run` does, and give the notebook its converted values."""
        added = [source for source in self.history[self.start + 1 :] if source.startswith(_INJECTED)]
        names = [name for name in self.declared | _assigned("\n".join(added)) if name != "out"]
        values = {name: self.shell.user_ns.get(name) for name in names}
        untyped = [name for name, it in self.declared.items() if it.type == "ellipsis"]  # computed by the notebook
        values |= convert_all({name: values[name] for name in names if name not in untyped}, self.declared, notebook)
        self.shell.user_ns.update(values)
        return values

    def file(self) -> Path:
        """The notebook that is running: the first that declares the same parameters, or most nearly so."""
        import psutil

        candidates = [Path(os.environ.get("JPY_SESSION_NAME", ""))]
        with suppress(psutil.Error):  # papermill tells its kernel nothing, but it was itself given the file.
            candidates += [Path(psutil.Process().parent().cwd(), word) for word in psutil.Process().parent().cmdline()]
        likeness = {Path("notebook"): 0.5}
        for path in [*candidates, *shipped_notebooks().values()]:
            with suppress(InputError, OSError):
                names = set(parameters_of(path)) if path.suffix == ".ipynb" else set()
                likeness[path.absolute()] = len(names & {*self.declared}) / len(names | {*self.declared})
        return max(likeness, key=likeness.__getitem__)

    def follow(self) -> None:
        """Note each cell and display from now on. IPython itself keeps what is printed and returned."""
        if Transcript.latest:
            self.shell.events.unregister("post_run_cell", Transcript.latest._note_cell)
            self.shell.display_pub.unregister_hook(Transcript.latest._note_display)
        Transcript.latest = self
        self.shell.events.register("post_run_cell", self._note_cell)
        self.shell.display_pub.register_hook(self._note_display)

    def notebook(self, file: Path) -> Any:
        """The code as it was run, with its outputs, among the prose of the file."""
        from nbformat import read, v4

        if self._parameters_cell() != self.start:
            raise InputError("The parameters were set again after this report began. Run all the cells again.")
        notebook = read(file, as_version=4) if file.is_file() else v4.new_notebook()
        self._note_cell(None)
        counts = [count for count in self.counts.values() if not self.history[count].startswith(_INJECTED)]
        ran = [v4.new_code_cell(self.history[count], outputs=self._outputs(count)) for count in counts]
        saved = [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", ())]
        first = next((k for k, cell in enumerate(saved) if "parameters" in cell.metadata.get("tags", ())), 0)
        ran[0].metadata.tags = ["parameters"]
        ran.insert(1, v4.new_code_cell(metadata={"tags": ["injected-parameters"]}))
        notebook.cells = saved[:first] + ran[:2] + _among_prose(ran[2:], saved[first + 1 :])
        for count, cell in enumerate((cell for cell in notebook.cells if cell.cell_type == "code"), 1):
            cell.execution_count = count
        return notebook

    def _parameters_cell(self) -> int:
        for count, source in reversed(list(enumerate(self.history))):
            if "out" in _assigned(source) and not source.startswith(_INJECTED):
                return count
        raise InputError('No parameters have been set. First run a cell that lists them and ends with out: str = "".')

    def _note_cell(self, result: Any) -> None:
        self.counts[self.cell] = len(self.history) - 1
        if result and not result.success:
            del self.counts[self.cell]

    def _note_display(self, message: dict[str, Any]) -> dict[str, Any]:
        if message["msg_type"] == "display_data":
            self.shell.history_manager.outputs[len(self.history) - 1].append(HistoryOutput("display_data", message))
        return message

    def _outputs(self, count: int) -> list[Any]:
        from ipykernel.jsonutil import encode_images
        from nbformat.v4 import new_output, output_from_msg

        outputs = []
        for output in self.shell.history_manager.outputs[count]:
            if "msg_type" in output.bundle:
                outputs.append(output_from_msg(output.bundle))
            elif output.output_type == "execute_result":
                outputs.append(new_output("display_data", encode_images(output.bundle)))
            elif output.output_type == "out_stream":
                outputs.append(new_output("stream", text="".join(output.bundle["stream"])))
        return outputs


def _assigned(source: str) -> dict[str, Parameter]:
    try:
        return declared_in(source)
    except SyntaxError:  # a cell with IPython's own syntax, or a mistake
        return {}


def _among_prose(ran: list[Any], saved: list[Any]) -> list[Any]:
    """The saved cells, with the code that ran in place of theirs. It differs where an edit has not been saved."""
    places = [k for k, cell in enumerate(saved) if cell.cell_type == "code"]
    matcher = SequenceMatcher(None, [saved[k].source.strip() for k in places], [cell.source.strip() for cell in ran])
    slots = [[] if cell.cell_type == "code" else [cell] for cell in saved] or [[]]
    for _, start, stop, first, last in matcher.get_opcodes():
        for step, cell in enumerate(ran[first:last]):
            place = places[max(min(start + step, stop - 1), 0)] if places else -1
            if start + step < stop:
                cell.metadata = saved[place].metadata
            slots[place].append(cell)
    return [cell for slot in slots for cell in slot]
