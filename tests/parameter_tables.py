"""Writes the tables of docs/parameters.md from the notebooks' parameters cells. `make notebooks` runs this."""

import json
from pathlib import Path

from ldlib.run.jobs import shipped_notebooks
from ldlib.run.parameters import parameters_of

MANUAL = Path(__file__).parents[1] / "docs" / "parameters.md"
MARK = "<!-- `make notebooks` writes the rest of this page from the notebooks. -->\n"


def with_current_tables(text):
    lines = []
    for name, path in sorted(
        shipped_notebooks().items(), key=lambda item: (item[1].parent.name != "analyses", item[0])
    ):
        rows = [
            (f"`{key}`", f"`{it.type}`", f"`{json.dumps(it.default, ensure_ascii=False)}`", it.help)
            for key, it in parameters_of(path).items()
            if key != "out"
        ]
        if rows:
            lines += ["", f"## {name}", "", "| Parameter | Type | Default | Meaning |", "|---|---|---|---|"]
            lines += ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    return text.partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    MANUAL.write_text(with_current_tables(MANUAL.read_text(encoding="utf-8")), encoding="utf-8")
