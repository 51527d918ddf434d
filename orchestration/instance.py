"""The workspace's Dagster instance: one run history for the UI and the command line."""

import os
import shutil
from collections import Counter

import dagster as dg
import psutil

from cyclewise.orchestration.assets.studies import STUDIES
from cyclewise.orchestration.study_files import read_study_files
from cyclewise.warehouse.database import hold
from cyclewise.warehouse.workspace import Workspace, write_whole

KEPT_RUNS = 30
PROCESS_TAG = "cyclewise/process"
LANE_TAG = "cyclewise/lane"

# One run per lane: new tests are served while a slow study trains.
_SETTINGS = f"""\
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    tag_concurrency_limits:
      - key: {LANE_TAG}
        value:
          applyLimitPerUniqueValue: true
        limit: 1
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
retention:
  schedule:
    purge_after_days: 30
  sensor:
    purge_after_days:
      skipped: 1
      failure: 30
      success: 30
"""


def open_instance(workspace: Workspace) -> dg.DagsterInstance:
    home = workspace.dagster_home
    with hold(workspace.internal / "dagster.lock", "another command's start"):
        if not (home / "ready").exists():
            # Dagster cannot open databases that it was stopped in the middle of creating.
            shutil.rmtree(home, ignore_errors=True)
        write_whole(home / "dagster.yaml", _SETTINGS.encode())
        instance = dg.DagsterInstance.from_config(str(home))
        tidy(instance, workspace)
        (home / "ready").touch()
    return instance


def tidy(instance: dg.DagsterInstance, workspace: Workspace) -> None:
    """Match the partitions to the study files, fail orphaned runs, and forget old ones."""
    assert STUDIES.name
    names = {name for name, file in read_study_files(workspace).items() if file.study}
    known = set(instance.get_dynamic_partitions(STUDIES.name))
    instance.add_dynamic_partitions(STUDIES.name, sorted(names - known))
    for name in known - names:
        instance.delete_dynamic_partition(STUDIES.name, name)
    working = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
    for run in instance.get_runs(dg.RunsFilter(statuses=working)):
        # Left as it is, a run whose process was killed would block its lane for ever.
        if (process := run.tags.get(PROCESS_TAG)) and process != _identity(int(process.split()[0])):
            instance.report_run_failed(run, "The process of this run has ended.")
    # Counted per job and study, so that frequent refits do not erase a study's only run.
    seen: Counter[tuple[str, str | None]] = Counter()
    for run in instance.get_runs():
        kind = (run.job_name, run.tags.get("dagster/partition"))
        seen[kind] += 1
        if seen[kind] > KEPT_RUNS and run.is_finished:
            _forget(instance, workspace, run.run_id)


def fail_unclaimed_runs(instance: dg.DagsterInstance) -> None:
    """Fail the runs that a server was launching when it ended. Call while no server is up."""
    launched = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]
    for run in instance.get_runs(dg.RunsFilter(statuses=launched)):
        if PROCESS_TAG not in run.tags:
            instance.report_run_failed(run, "The server ended while it was launching this run.")


def claim_run(instance: dg.DagsterInstance, run_id: str) -> None:
    instance.add_run_tags(run_id, {PROCESS_TAG: str(_identity(os.getpid()))})


def _identity(pid: int) -> str | None:
    """Process ids are reused, so a process is its id and its start."""
    try:
        process = psutil.Process(pid)
        alive = process.status() != psutil.STATUS_ZOMBIE
        return f"{pid} {process.create_time() - psutil.boot_time():.0f}" if alive else None
    except psutil.Error:
        return None


def _forget(instance: dg.DagsterInstance, workspace: Workspace, run_id: str) -> None:
    instance.delete_run(run_id)
    # Dagster empties the run's own event database but leaves the file.
    for file in (workspace.dagster_home / "history" / "runs").glob(f"{run_id}.db*"):
        file.unlink(missing_ok=True)
