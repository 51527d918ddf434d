import click

from cyclewise.app.options import format_option, pass_workspace
from cyclewise.app.output import print_rows
from cyclewise.app.summary import blocked_model
from cyclewise.orchestration.code_keys import code_key, study_file_key
from cyclewise.warehouse.database import Connection
from cyclewise.warehouse.inbox import ready_files, refused_files
from cyclewise.warehouse.publishing import read_published
from cyclewise.warehouse.workspace import Workspace

Row = tuple[str, str, str, str]
LATEST_LOADS = 10


@click.command("status")
@format_option
@pass_workspace
def command(workspace: Workspace, output_format: str) -> None:
    """Show what is loaded, stale, refused and serving."""
    with read_published(workspace) as published:
        rows = [*_loads(published), *_model(published), *_studies(workspace, published)]
    rows += [("inbox", file.name, "waiting", "") for file in ready_files(workspace)]
    rows += [("inbox", name, "refused", reason) for name, reason in refused_files(workspace)]
    print_rows(["kind", "name", "state", "detail"], rows, output_format)


def _loads(published: Connection) -> list[Row]:
    return published.execute(
        f"""
        select 'tests', 'all', 'loaded', format(
            '{{:,}} tests of {{:,}} materials; {{}} findings in data_issues',
            count(*), count(distinct material), (select count(*) from data_issues)
        ) from tests
        union all (
            select 'load', file_name, state, format(
                'load {{}}: {{:,}} current tests, {{}}{{}}',
                load_id, tests_current, campaign, if(simulated, ', SIMULATED', '')
            ) from loads order by load_id desc limit {LATEST_LOADS}
        )
        """
    ).fetchall()


def _model(published: Connection) -> list[Row]:
    ((missing, removed),) = published.execute(
        "select sum(tests_not_learned), sum(tests_removed) from materials"
    ).fetchall()
    rows: list[Row] = [("model", "none", "not run", "`cyclewise run` fits one")]
    for version, tests, fitted, key in published.execute(
        "select model_version, tests, fitted_at, code_key from model_versions "
        "where model_state = 'serving'"
    ).fetchall():
        causes = [
            *[f"lacks {missing} tests"] * bool(missing),
            *[f"holds {removed} removed tests"] * bool(removed),
            *["made by another release"] * (key != code_key()),
        ]
        detail = "; ".join([f"{tests:,} tests, fitted {fitted:%Y-%m-%d %H:%M} UTC", *causes])
        rows = [("model", f"version {version}", "serving, stale" if causes else "serving", detail)]
    if reason := blocked_model(published):
        rows.append(("model", "newest", "blocked", reason))
    return rows


def _studies(workspace: Workspace, published: Connection) -> list[Row]:
    """The files are compared with the snapshot, since they can be edited at any time."""
    files = {study_file_key(path.read_bytes()): path.name for path in workspace.study_files()}
    rows, keys = [], set()
    for study, state, problem, effort, simulated, key in published.execute(
        "select study, study_state, problem, effort, simulated, file_key from "
        "studies order by study"
    ).fetchall():
        keys.add(key)
        detail = problem or (f"{effort} results" if effort else "") + ", SIMULATED" * bool(
            simulated
        )
        if key and key not in files:
            state, detail = "stale", "its file or the release has changed"
        rows.append(("study", study, state, detail))
    return rows + [
        ("study file", name, "changed", "") for key, name in files.items() if key not in keys
    ]
