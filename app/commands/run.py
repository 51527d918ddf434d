import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeElapsedColumn

from cyclewise.app.options import pass_workspace
from cyclewise.app.output import remark
from cyclewise.app.summary import problems, summarise
from cyclewise.ml.effort import FULL, LIGHT
from cyclewise.ml.errors import suggest
from cyclewise.orchestration.runtime import Runtime
from cyclewise.orchestration.staleness import stale_studies, waiting_work
from cyclewise.orchestration.startup import start
from cyclewise.orchestration.study_files import read_study_files
from cyclewise.warehouse.inbox import take_in
from cyclewise.warehouse.settings import read_settings
from cyclewise.warehouse.workspace import Workspace

FAILED, FILE_REFUSED = 1, 3


@click.command("run")
@click.option("--study", "names", multiple=True, metavar="NAME", help="Run only this study.")
@click.option("--full", is_flag=True, help="Run the papers' whole protocol. It resumes if stopped.")
@pass_workspace
def command(workspace: Workspace, names: tuple[str, ...], full: bool) -> None:
    """Load the inbox, refit the model that serves predictions, then rerun the stale studies.

    Exits with 0 when all is up to date, 1 when something failed or the new model was blocked,
    2 for a wrong command line, and 3 when all is up to date but a file of the inbox was refused.
    """
    start(workspace)
    read_settings(workspace)
    known = read_study_files(workspace)
    for name in names:
        if name not in known:
            raise click.BadParameter(
                f"no study {name!r}{suggest(name, known)}", param_hint="--study"
            )

    arrivals = take_in(workspace, wait=True)
    for file in arrivals:
        outcome = f"refused. {file.refusal}" if file.refusal else f"{file.tests_added} tests added."
        remark("\n".join([f"inbox/{file.file_name}: {outcome}", *file.remarks]))

    failures = {}
    if waiting_work(workspace) and (cause := _execute(workspace, None, full)):
        failures["The serving model"] = cause
    for name in stale_studies(workspace, FULL if full else LIGHT):
        if (not names or name in names) and (cause := _execute(workspace, name, full)):
            failures[f"Study {name}"] = cause

    summarise(workspace, names)
    failures |= problems(workspace, names)
    for subject, cause in failures.items():
        remark(f"Error: {subject}: {cause}")
    sys.exit(FAILED if failures else FILE_REFUSED if any(f.refusal for f in arrivals) else 0)


def _execute(workspace: Workspace, study: str | None, full: bool) -> str | None:
    remark(f"Running the study {study} ..." if study else "Refreshing the serving model ...")
    from cyclewise.app.pipeline import execute

    # In the main thread, Dagster would take Ctrl-C for itself.
    with _progress_bars(workspace) as runtime, ThreadPoolExecutor(1) as thread:
        return thread.submit(execute, runtime, study, full).result()


@contextmanager
def _progress_bars(workspace: Workspace) -> Iterator[Runtime]:
    columns = ("  {task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    bars: dict[str, TaskID] = {}
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as progress:
        progress.console.show_cursor()  # Ctrl-C would leave it hidden

        def show(stage: str, done: int, total: int) -> None:
            if total:
                if stage not in bars:
                    bars[stage] = progress.add_task(stage.replace("_", " "), total=total)
                progress.update(bars[stage], completed=done)

        yield Runtime(workspace, show)
