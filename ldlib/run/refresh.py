"""`python -m ldlib.run.refresh NOTEBOOK...` executes ldlib's own notebooks again in place, ready to commit."""

import sys
from pathlib import Path

from ldlib.run.assemble import fingerprint, write_notebook
from ldlib.run.execute import RunError, execute, take_over_process

if __name__ == "__main__":
    take_over_process()
    from ldlib.run.page import render

    for path in (Path(name).absolute() for name in sys.argv[1:]):
        try:
            notebook = execute(path, {}, path.parent, {})
        except RunError as error:
            sys.exit(str(error))
        notebook.metadata.ldlib = {"name": path.stem, "fingerprint": fingerprint(notebook)}  # to notice later edits
        write_notebook(notebook, path)
        render(notebook, show_code=True)  # Warns of maths that a report could not show.
