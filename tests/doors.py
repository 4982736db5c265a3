"""Running a notebook as plain papermill and JupyterLab do."""

import os
import subprocess
import sys
from contextlib import contextmanager

import nbformat
from jupyter_client.manager import start_new_kernel

LAB_OPTIONS = [
    *("--no-browser", "--ip=127.0.0.1", "--port=0"),
    # Without these the server would ask other hosts for news, updates and extensions.
    *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]


def papermill(notebook, cwd, **parameters):
    options = [str(part) for name, value in parameters.items() for part in ("-p", name, value)]
    command = [sys.executable, "-m", "papermill", "--no-progress-bar", notebook, "papermill.ipynb", *options]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")


class Lab:
    """A notebook that is open: its code cells can be edited and run in any order, and are known by their ids."""

    def __init__(self, notebook, client):
        cells = nbformat.read(notebook, as_version=4).cells
        self.cells, self.client = [cell.source for cell in cells if cell.cell_type == "code"], client

    def run(self, *numbers):
        """Those cells, or all. Returns the first error's message."""
        for number in numbers or range(len(self.cells)):
            content = {"code": self.cells[number], "silent": False, "store_history": True, "stop_on_error": False}
            request = self.client.session.msg("execute_request", content, metadata={"cellId": f"id{number}"})
            self.client.shell_channel.send(request)
            while (reply := self.client.get_shell_msg(timeout=300))["msg_type"] != "execute_reply":
                pass
            if reply["content"]["status"] != "ok":
                return reply["content"]["evalue"]
        return None

    def set(self, **parameters):
        """Type values over the defaults of the parameters cell."""
        lines = self.cells[0].splitlines()
        for name, value in parameters.items():
            (k,) = (k for k, line in enumerate(lines) if line.startswith((f"{name}:", f"{name} =")))
            lines[k] = f"{lines[k].partition('=')[0]}= {value!r}  #{lines[k].partition('  #')[2]}"
        self.cells[0] = "\n".join(lines)


@contextmanager
def jupyterlab(notebook, cwd):
    kernel, client = start_new_kernel(cwd=str(cwd), env=os.environ | {"JPY_SESSION_NAME": str(notebook)})
    try:
        yield Lab(notebook, client)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
