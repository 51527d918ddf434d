"""Carry a study's latest run through its stages, storing each task's results as they arrive."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import polars as pl

from cyclewise.ml.effort import EFFORTS
from cyclewise.ml.protocol import cross_validation, selection, shap_values, transfer, tuning
from cyclewise.ml.protocol.experiment import Experiment
from cyclewise.ml.protocol.results import EVALUATION, Results, Task
from cyclewise.ml.samples import Bounds, Samples
from cyclewise.ml.scoring import score
from cyclewise.ml.study import Study
from cyclewise.ml.workers import release_workers, run_all
from cyclewise.orchestration.study_runs import LAST_STAGE, latest_run
from cyclewise.warehouse.database import connect, select, transaction
from cyclewise.warehouse.model_files import read_model, write_model
from cyclewise.warehouse.settings import read_settings
from cyclewise.warehouse.study_results import StudyResults
from cyclewise.warehouse.workspace import Workspace

STAGES: dict[str, Callable[[Experiment], Iterator[Task]]] = {
    "tuned_models": tuning.on_all_features,
    "feature_selection": selection.tasks,
    "selected_models": tuning.on_selected_features,
    "cross_validations": cross_validation.tasks,
    "transfer_runs": transfer.tasks,
    LAST_STAGE: shap_values.tasks,
}
# The most finished work that an interruption can lose.
SAVE_SECONDS = 5

# Told a stage's name, and how many of how many tasks are finished.
Progress = Callable[[str, int, int], None]


def advance(workspace: Workspace, name: str, through: str, progress: Progress) -> None:
    """Finish every stage up to the named one. Work that is already stored is not repeated."""
    for stage in list(STAGES)[: list(STAGES).index(through) + 1]:
        with connect(workspace) as connection:
            run = latest_run(connection, name)
            stored = StudyResults(connection, run["result_key"])
            finished = stored.finished(stage)
            if None in finished:
                continue
            experiment = _experiment(workspace, stored, run)
        tasks = [task for task in STAGES[stage](experiment) if task.name not in finished]
        report = partial(progress, stage)
        _work(workspace, stored.key, stage, tasks, len(finished), report)
        with connect(workspace) as connection, transaction(connection):
            stored = StudyResults(connection, stored.key)
            predictions = stored.read("predictions", stage).sort("test_id")
            stored.write(stage, None, {"metrics": score(predictions, EVALUATION)})
    if through == LAST_STAGE:
        release_workers()


def _work(
    workspace: Workspace,
    key: str,
    stage: str,
    tasks: list[Task],
    done: int,
    report: Callable[[int, int], None],
) -> None:
    settings, total = read_settings(workspace), done + len(tasks)
    unsaved: dict[str, Results] = {}
    saved_at = time.monotonic()
    report(done, total)
    for index, results in run_all(tasks, settings.workers, settings.dask_scheduler):
        unsaved[tasks[index].name] = results
        done += 1
        report(done, total)
        if done == total or time.monotonic() - saved_at > SAVE_SECONDS:
            _save(workspace, key, stage, unsaved)
            unsaved, saved_at = {}, time.monotonic()


def _save(workspace: Workspace, key: str, stage: str, finished: dict[str, Results]) -> None:
    with connect(workspace) as connection, transaction(connection):
        for task, results in finished.items():
            for file, content in results.files.items():
                write_model(workspace, file, content)
            StudyResults(connection, key).write(stage, task, results.tables())


def _experiment(workspace: Workspace, stored: StudyResults, run: dict[str, Any]) -> Experiment:
    tests, features = stored.read("study_tests").sort("test_id"), tuple(run["features"])
    bounds, normalised = (
        select(stored.connection, f"from intermediate.{view} where result_key = ?", [stored.key])
        for view in ("int_feature_bounds", "int_normalised_features")
    )
    samples = {}
    for (split,), rows in normalised.partition_by("source_split", as_dict=True).items():
        in_order = rows.sort("test_id", pl.col("feature").cast(pl.Enum(features)))
        limits = bounds.filter(source_split=split).select("feature", "minimum", "span", "median")
        samples[split] = Samples(
            tests,
            in_order["normalised"].to_numpy().reshape(tests.height, len(features)),
            features,
            {feature: Bounds(*values) for feature, *values in limits.iter_rows()},
        )
    return Experiment(
        Study.model_validate_json(run["definition"]),
        EFFORTS[run["effort"]],
        samples,
        stored.read("source_splits"),
        stored.read("target_splits"),
        stored.read("models"),
        stored.read("feature_rankings"),
        partial(read_model, workspace),
    )
