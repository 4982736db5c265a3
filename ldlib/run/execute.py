"""Executing a notebook with papermill, in this environment's Python."""

import logging
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import KernelManager

from ldlib.run.assemble import DRAFT, complete
from ldlib.run.folder import check_folder
from ldlib.run.jobs import Job
from ldlib.run.parameters import parameters_of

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
        own = {"IPYTHONDIR": scratch, "TMPDIR": scratch, "MPLBACKEND": "module://matplotlib_inline.backend_inline"}
        with Path(scratch, "log").open("wb") as log:
            kernel.start_kernel(cwd=str(folder), env={**os.environ, **environment, **own}, stdout=log, stderr=log)
        _running.add(process := kernel.provisioner.process)  # type: ignore[union-attr]
        try:
            yield kernel
        finally:
            _running.remove(process)
            if hasattr(kernel, "connection"):
                kernel.connection.stop_channels()
            kernel.shutdown_kernel(now=True)


def execute(path: Path, parameters: Mapping[str, Any], folder: Path, environment: Mapping[str, str]) -> Any:
    """Run every cell, or raise RunError. Progress bars and warnings go to the terminal, not into the notebook."""
    with _kernel(folder, environment) as kernel:
        from papermill.clientwrap import PapermillNotebookClient  # These load while the kernel starts.
        from papermill.engines import NotebookExecutionManager
        from papermill.iorw import load_notebook_node
        from papermill.parameterize import parameterize_notebook

        class Client(PapermillNotebookClient):  # type: ignore[misc]
            def on_comm_open_jupyter_widget(self, message: Any) -> None:
                """Playing a widget's browser half can leave the kernel waiting for ever."""

        notebook = load_notebook_node(str(path))
        if parameters:
            notebook = parameterize_notebook(notebook, dict(parameters), kernel_name="python3", language="python")
        threading.Thread(target=import_module, args=["ldlib.run.page"]).start()  # And this while the cells run.
        manager = NotebookExecutionManager(notebook, progress_bar=False)
        manager.notebook_start()
        try:
            Client(manager, km=kernel, stderr_file=sys.stderr, on_cell_start=stop_if_asked).execute()
        except RuntimeError:
            raise RunError(f"The Python that ran {path.stem} was killed, perhaps for lack of memory.") from None
    for cell in manager.nb.cells:
        for error in (output for output in cell.get("outputs", ()) if output.output_type == "error"):
            where = f"{path.stem} stopped in code cell {cell.execution_count} with {error.ename}: "
            raise RunError(error.evalue if error.ename == "InputError" else where + error.evalue)
    return manager.nb


def make_report(job: Job, out: Path, *, siblings: Collection[str] = (), threads: int | None = None) -> Any:
    """Run the job and write its report to `out`, whole or not at all. Returns the executed notebook."""
    check_folder(out, job.notebook.stem)
    declared = parameters_of(job.notebook)
    with tempfile.TemporaryDirectory(prefix="ldlib-") as draft:
        environment = {DRAFT: draft, "OMP_NUM_THREADS": str(threads)} if threads else {DRAFT: draft}
        destination = {"out": draft} if "out" in declared else {}
        notebook = execute(job.notebook, job.parameters | destination, job.folder, environment)
        stop_if_asked()
        complete(notebook, job, declared, Path(draft), out, siblings)
    return notebook
