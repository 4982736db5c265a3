"""Executing a notebook with papermill, in this environment's Python, and tidying what comes back."""

import logging
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import KernelManager

WIDGET = "application/vnd.jupyter.widget-view+json"
stopping = threading.Event()  # Once set, no cell starts and no report is published.
_running: set[Any] = set()


class RunError(Exception):
    """A notebook did not run to its end."""


def take_over_process() -> None:
    """For a command: an interrupt ends every kernel, so that each run fails and cleans up after itself."""

    def stop(*_: Any) -> None:
        stopping.set()
        for process in tuple(_running):
            process.kill()

    for number in (getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP")):
        if number and signal.getsignal(number) != signal.SIG_IGN:  # Ignored under nohup.
            signal.signal(number, stop)
    logging.disable()  # papermill and Jupyter would log the failures that RunError reports.
    # jsonschema spends over a second building this optional grammar, which checking a notebook never uses.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]


def stop_if_asked(**_: Any) -> None:
    if stopping.is_set():
        raise RunError("Interrupted.")


class _ThisPython(KernelSpecManager):
    """Whatever kernels are installed, the name "python3" means the Python that ldlib is in."""

    def get_kernel_spec(self, kernel_name: str, *args: Any, **kwargs: Any) -> KernelSpec:
        head_start = "--IPKernelApp.exec_lines=__import__('pandas');"  # While papermill is still loading here.
        options = [head_start, "--HistoryManager.enabled=False", "-f", "{connection_file}"]
        return KernelSpec(argv=[sys.executable, "-m", "ipykernel_launcher", *options], language="python")


class _Kernel(KernelManager):
    def client(self, **options: Any) -> Any:
        self.connection = super().client(**options)
        return self.connection


@contextmanager
def _kernel(folder: Path, environment: Mapping[str, str]) -> Iterator[_Kernel]:
    with tempfile.TemporaryDirectory(prefix="ldlib-", ignore_cleanup_errors=True) as scratch:
        kernel = _Kernel(
            kernel_spec_manager=_ThisPython(),
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
            connection_file=f"{scratch}/kernel.json",
        )
        if os.name == "posix" and len(scratch.encode()) < 90:  # Private sockets, where their names fit.
            kernel.transport, kernel.ip = "ipc", f"{scratch}/socket"
        # A user's IPython profile or plotting backend must not change a report.
        own = {"IPYTHONDIR": scratch, "MPLBACKEND": "module://matplotlib_inline.backend_inline"}
        with Path(scratch, "log").open("wb") as log:
            kernel.start_kernel(cwd=str(folder), env={**environment, **os.environ, **own}, stdout=log, stderr=log)
        _running.add(process := kernel.provisioner.process)  # type: ignore[union-attr]
        try:
            yield kernel
        finally:
            _running.remove(process)
            if hasattr(kernel, "connection"):
                kernel.connection.stop_channels()
            kernel.shutdown_kernel(now=True)


def execute(path: Path, parameters: Mapping[str, Any], folder: Path, *, threads: int | None = None) -> Any:
    """Run every cell, or raise RunError. Progress bars and warnings go to the terminal, not into the notebook."""
    with _kernel(folder, {"OMP_NUM_THREADS": str(threads)} if threads else {}) as kernel:
        import nbformat  # These load while the kernel starts.
        import papermill
        from papermill.clientwrap import PapermillNotebookClient

        # The client would play a widget's browser half, and its replies can leave the kernel waiting for ever.
        PapermillNotebookClient.on_comm_open_jupyter_widget = lambda *_: None

        notebook = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
        threading.Thread(target=import_module, args=["ldlib.run.page"]).start()  # And this while the cells run.
        notebook.metadata.pop("papermill", None)
        for cell in notebook.cells:
            cell.update({"outputs": [], "execution_count": None} if cell.cell_type == "code" else {})
        try:
            notebook = papermill.execute_notebook(
                notebook, None, dict(parameters), kernel_name="python3", language="python", km=kernel,
                progress_bar=False, stderr_file=sys.stderr, on_cell_start=stop_if_asked,
            )  # fmt: skip
        except papermill.PapermillExecutionError as error:
            where = f"{path.stem} stopped in code cell {error.exec_count} with {error.ename}: "
            raise RunError(f"{'' if error.ename == 'InputError' else where}{error.evalue}") from None
        except RuntimeError:
            raise RunError(f"The Python that ran {path.stem} was killed, perhaps for lack of memory.") from None
    for cell in notebook.cells:
        failed = any(output.output_type == "error" for output in cell.get("outputs", ()))
        if cell.cell_type == "code" and cell.source.strip() and (failed or cell.execution_count is None):
            raise RunError(f"{path.stem} exited before its last cell.")
    return _tidy(notebook)


def _tidy(notebook: Any) -> Any:
    """Leave only what is the same on every run and machine."""
    notebook.metadata = {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python", "pygments_lexer": "ipython3"},
    }
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata = {key: cell.metadata[key] for key in ("jupyter", "tags") if cell.metadata.get(key)}
        if cell.cell_type != "code":
            continue
        outputs, cell.outputs = [] if "interactive" in cell.metadata.get("tags", ()) else cell.outputs, []
        for output in outputs:
            if output.get("name") == "stderr" or WIDGET in output.get("data", ()):
                continue
            if output.output_type == "stream" and cell.outputs and cell.outputs[-1].output_type == "stream":
                cell.outputs[-1].text += output.text
            else:
                cell.outputs.append(output)
    return notebook


def write_notebook(notebook: Any, path: Path) -> None:
    import nbformat

    path.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8")  # type: ignore[no-untyped-call]
