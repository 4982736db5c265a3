"""`python -m ldlib.run.refresh NOTEBOOK...` executes notebooks again in place, ready to commit."""

import sys
from pathlib import Path

from ldlib.run.execute import RunError, execute, take_over_process, write_notebook

if __name__ == "__main__":
    take_over_process()
    from ldlib.run.page import render

    for path in (Path(name).absolute() for name in sys.argv[1:]):
        try:
            notebook = execute(path, {}, path.parent)
        except RunError as error:
            sys.exit(str(error))
        render(notebook, show_code=True)  # Warns of maths that a report could not show.
        write_notebook(notebook, path)
