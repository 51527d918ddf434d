"""The life of a study's run: planned, worked through, tried by dbt's tests, then accepted.

Until a run is accepted, the marts go on showing the study's last accepted one.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import polars as pl

from cyclewise.ml.effort import FULL, Effort
from cyclewise.ml.errors import ModelError, suggest
from cyclewise.ml.splits import split_source, split_targets
from cyclewise.orchestration import dbt
from cyclewise.orchestration.cleaning import clean_and_publish, ensure_clean
from cyclewise.orchestration.study_files import Inputs, gather, read_study_files, read_trainable
from cyclewise.warehouse.database import Connection, connect, hold, select, transaction
from cyclewise.warehouse.errors import WarehouseError
from cyclewise.warehouse.model_files import prune_models
from cyclewise.warehouse.study_results import StudyResults
from cyclewise.warehouse.workspace import Workspace, digest

SPLITS = "splits"
LAST_STAGE = "shap_tables"


@contextmanager
def working_on(workspace: Workspace, name: str) -> Iterator[None]:
    """Keep other processes off a study, and publish the cause if the work fails."""
    with hold(workspace.internal / f"study-{digest(name)}.lock", f"another run of {name}"):
        try:
            yield
        except Exception as error:
            with connect(workspace) as connection:
                problem = str(error) or type(error).__name__
                connection.execute(
                    "insert or replace into results.failures values (?, ?)", [name, problem]
                )
                clean_and_publish(workspace)
            raise


def plan(workspace: Workspace, name: str, effort: Effort) -> None:
    """Make the study's latest run the one for today's inputs, and split its tests if it is new."""
    files = read_study_files(workspace)
    if name not in files:
        raise ModelError(f"There is no study {name!r}{suggest(name, files)}.")
    study = files[name].study
    if study is None:
        raise ModelError(files[name].problem)
    with connect(workspace) as connection:
        ensure_clean(workspace)
        inputs = gather(connection, study, read_trainable(connection))
        with transaction(connection):
            connection.execute("delete from results.failures where study = ?", [name])
            _discard(connection, name, "run_state = 'running' and inputs_key != ?", inputs.key)
            # Full results also answer a request for light ones.
            found = connection.execute(
                "update results.runs set planned_at = ? where inputs_key = ? and (run_state = "
                "'accepted' and effort = ? or run_state != 'superseded' and effort = ?)",
                [_now(), inputs.key, FULL.name, effort.name],
            )
            if found.fetchall() == [(0,)]:
                _begin(connection, inputs, effort)


def latest_run(connection: Connection, name: str) -> dict[str, Any]:
    runs = select(
        connection,
        "from results.runs where study = ? and run_state != 'superseded' "
        "order by planned_at desc, effort = ? desc limit 1",
        [name, FULL.name],
    )
    if runs.is_empty():
        raise WarehouseError(f"The study {name!r} has no splits yet. Materialise them first.")
    return runs.row(0, named=True)


def accept(workspace: Workspace, name: str) -> list[Any]:
    """Try the result marts' data tests on the latest run and, if they pass, publish it."""
    with connect(workspace) as connection:
        clean_and_publish(workspace)
        run = latest_run(connection, name)
        results = StudyResults(connection, run["result_key"])
        is_new = run["run_state"] != "accepted" and None in results.finished(LAST_STAGE)
        if is_new:
            results.set_state("candidate")
        try:
            outcomes = dbt.test(workspace, "report")
        except dbt.DbtFailure:
            if is_new:  # so that the next run makes these results afresh
                with transaction(connection):
                    results.discard()
            raise
        if is_new:
            workspace.report(name).unlink(missing_ok=True)
            with transaction(connection):
                _discard(
                    connection, name, "run_state = 'accepted' and result_key != ?", results.key
                )
                connection.execute("delete from results.failures where study = ?", [name])
                connection.execute(
                    "update results.runs set run_state = 'accepted', finished_at = ? "
                    "where result_key = ?",
                    [_now(), results.key],
                )
            clean_and_publish(workspace)
            prune_models(workspace, connection)
        return outcomes


def _begin(connection: Connection, inputs: Inputs, effort: Effort) -> None:
    study, tests = inputs.study, inputs.tests
    results = StudyResults(connection, digest(inputs.key, effort.name))
    run = {
        "result_key": results.key,
        "study": study.name,
        "inputs_key": inputs.key,
        "effort": effort.name,
        "definition": study.model_dump_json(exclude_none=True),
        "paper": study.paper,
        "features": inputs.feature_names,
        "simulated": tests["simulated"].any(),
        "run_state": "running",
        "started_at": _now(),
        "planned_at": _now(),
    }
    marks = ", ".join(f"${column}" for column in run)
    connection.execute(
        f"insert or replace into results.runs ({', '.join(run)}) values ({marks})",
        run,
    )
    source = split_source(tests.filter(pl.col("target").is_null()), effort, study.seed)
    targets = split_targets(tests.drop_nulls("target"), effort, study.seed)
    notes = [*inputs.notes(effort), *source.skipped, *targets.skipped]
    tables = {
        "study_tests": tests.select(
            c for c in results.columns("study_tests") if c in tests.columns
        ),
        "study_features": inputs.features,
        "source_splits": source.rows,
        "target_splits": targets.rows,
        "notes": pl.DataFrame({"message": notes}, {"message": pl.String}),
    }
    results.write(SPLITS, None, tables)


def _discard(connection: Connection, name: str, condition: str, value: str) -> None:
    query = f"select result_key from results.runs where study = ? and {condition}"
    for (key,) in connection.execute(query, [name, value]).fetchall():
        StudyResults(connection, key).discard()


def _now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)
