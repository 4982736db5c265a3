"""The `ldlib` command."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import typer

from ldlib import __version__
from ldlib.errors import InputError
from ldlib.read.datasets import data_sets
from ldlib.run import verify as verification
from ldlib.run.execute import RunError, make_report, stopping, take_over_process
from ldlib.run.jobs import find_notebook, plan, shipped_notebooks, short_code
from ldlib.run.parameters import parameters_of
from ldlib.run.record import read_record
from ldlib.shipped import shipped_folder

app = typer.Typer(
    help=f"ldlib {__version__}: fine-mapping and LD score regression, from GWAS summary statistics to a report.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
Values = Annotated[
    list[str] | None,
    typer.Option("-p", "--parameter", metavar="NAME VALUE", help="Set a parameter. Lists are separated by commas."),
]


@app.command()
def run(
    target: Annotated[str | None, typer.Argument(metavar="NOTEBOOK | STUDY.yaml", show_default=False)] = None,
    values: Values = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The report's folder [default: under output/].")
    ] = None,
) -> None:
    """Run a notebook or a study file and write its report. With neither: every notebook, and an index."""
    if target is None:
        if values:
            raise InputError("Name the notebook that -p is for, as in `ldlib run fine_mapping -p NAME VALUE`.")
        print(_run_all((out or Path("output")).expanduser()))
        return
    job = plan(target, _pairs(values))
    if out is None:
        out = Path("output", Path(target).stem)
        # Other parameters, or another file of the same name, are another analysis, which must not replace this one.
        if values or read_record(out).get("origin", job.origin) != job.origin:
            out = out.with_name(f"{out.name}-{short_code([job.origin, sorted(job.parameters.items())])}")
    take_over_process()
    make_report(job, out := out.expanduser())
    print(out / "report.html")


def _run_all(out: Path) -> Path:
    take_over_process()
    from ldlib.run.page import GENERATOR, render_index

    notebooks, index = shipped_notebooks(), out / "index.html"
    if index.exists() and GENERATOR.encode() not in index.read_bytes():
        raise InputError(f"{index} was not written by ldlib. Move it, or choose another folder with --out.")

    def one(name: str) -> Any:
        notebook = make_report(plan(name, {}), out / name, siblings=notebooks, threads=1)
        print(out / name / "report.html", flush=True)
        return notebook

    groups: dict[str, dict[str, Any]] = {}
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        for (name, path), notebook in zip(notebooks.items(), pool.map(one, notebooks), strict=True):
            groups.setdefault("" if name == "00_start_here" else path.parent.name.capitalize(), {})[name] = notebook
    index.write_text(render_index(groups), encoding="utf-8")
    return index


@app.command("list")
def list_(notebook: Annotated[str | None, typer.Argument(metavar="NOTEBOOK", show_default=False)] = None) -> None:
    """List the notebooks with their parameters, and the named data sets."""
    for path in [find_notebook(notebook, Path.cwd())] if notebook else shipped_notebooks().values():
        typer.secho(path.stem, bold=True)
        for name, parameter in parameters_of(path).items():
            if name != "out":
                print(f"  {f'{name} = {parameter.default!r}':<34}  {parameter.help}")
        print()
    if not notebook:
        typer.secho("Named data sets (* bundled; the others are downloaded on first use)", bold=True)
        for name, data_set in data_sets().items():
            print(f"  {f'{name}*' if data_set.bundled else name:<27}{data_set.kind:<11}{data_set.about}")


@app.command()
def copy(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Put editable copies of the notebooks in a folder."""
    home = shipped_folder("notebooks").absolute()
    copies = {folder.expanduser() / path.relative_to(home): path for path in shipped_notebooks().values()}
    for target, source in copies.items():
        if target.exists() and target.read_bytes() != source.read_bytes():
            raise InputError(f"{target} exists and would lose its changes. Move it, or choose another folder.")
    for target, source in copies.items():
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    print(f"{len(copies)} notebooks are in {folder}. Open {next(iter(copies))} in JupyterLab.")


@app.command()
def verify(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    values: Values = None,
    notebook: Annotated[str | None, typer.Option(metavar="FILE", help="Rerun this edited notebook.")] = None,
) -> None:
    """Rerun a report, and check its inputs and its numbers."""
    take_over_process()
    print(verification.verify(folder.parent if folder.is_file() else folder, _pairs(values), notebook))


def _pairs(values: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for name, equals, value in (text.partition("=") for text in values or ()):
        if not equals:
            raise InputError(f"The parameter '{name}' has no value. Write -p {name} VALUE.")
        if name in pairs:
            raise InputError(f"The parameter '{name}' is given twice. Give it once; separate a list with commas.")
        pairs[name] = value
    return pairs


def _join_pairs(arguments: list[str]) -> list[str]:
    """typer has no repeatable option with two values, so `-p NAME VALUE` becomes `-p NAME=VALUE`."""
    joined: list[str] = []
    for argument in arguments:
        waiting = joined[-2:-1] in (["-p"], ["--parameter"]) and "=" not in joined[-1]
        if waiting and argument != "-p" and not argument.startswith("--"):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def start(arguments: list[str]) -> None:
    try:
        app(_join_pairs(arguments), prog_name="ldlib")
    except (InputError, RunError, OSError) as error:
        message = "Interrupted. Earlier reports are as they were." if stopping.is_set() else error
        print(f"ldlib: {message}", file=sys.stderr)
        sys.exit(130 if stopping.is_set() else 1)
