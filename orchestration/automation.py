"""The jobs, and the sensor and schedules that launch them."""

from collections.abc import Iterator

import dagster as dg

from cyclewise.ml.effort import LIGHT
from cyclewise.orchestration.assets import tests
from cyclewise.orchestration.instance import LANE_TAG, tidy
from cyclewise.orchestration.staleness import stale_studies, waiting_work
from cyclewise.warehouse.errors import WarehouseError
from cyclewise.warehouse.settings import read_settings
from cyclewise.warehouse.workspace import Workspace

TRIES = 3
WORK_TAG = "cyclewise/work"
# Every event is in the run's history, so none is printed.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_SERVING = dg.AssetSelection.groups(tests.GROUP)

serve_new_tests = dg.define_asset_job(
    "serve_new_tests",
    _SERVING,
    description="Load the inbox, clean the tests, refit the life model and publish.",
    config=QUIET,
    run_tags={LANE_TAG: "serving"},
)
run_study = dg.define_asset_job(
    "run_study",
    dg.AssetSelection.all() - _SERVING,
    description="Split, tune, transfer, explain and publish one study.",
    config=QUIET,
    run_tags={LANE_TAG: "studies"},
)


def inbox_sensor(workspace: Workspace) -> dg.SensorDefinition:
    @dg.sensor(
        job=serve_new_tests,
        minimum_interval_seconds=5,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def inbox(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Serves new tests, whether they came through the inbox or through `cyclewise load`."""
        tidy(context.instance, workspace)
        recent = context.instance.get_runs(
            dg.RunsFilter(job_name=serve_new_tests.name), limit=TRIES
        )
        if not all(run.is_finished for run in recent):
            return dg.SkipReason("New tests are being taken in.")
        if not (work := waiting_work(workspace)):
            return dg.SkipReason("No new tests.")
        if [run.tags.get(WORK_TAG) for run in recent if run.is_failure] == [work] * TRIES:
            return dg.SkipReason(
                f"Failed {TRIES} times on these tests. The schedule will try again."
            )
        return dg.RunRequest(tags={WORK_TAG: work})

    return inbox


def nightly_schedules(workspace: Workspace) -> list[dg.ScheduleDefinition]:
    def nightly_life_model() -> dg.RunRequest | dg.SkipReason:
        return dg.RunRequest() if waiting_work(workspace) else dg.SkipReason("No new tests.")

    def nightly_studies(
        context: dg.ScheduleEvaluationContext,
    ) -> Iterator[dg.RunRequest | dg.SkipReason]:
        tidy(context.instance, workspace)
        partitions = context.instance.get_dynamic_partitions("study")
        stale = [name for name in stale_studies(workspace, LIGHT) if name in partitions]
        yield from (dg.RunRequest(run_key=name, partition_key=name) for name in stale)
        if not stale:
            yield dg.SkipReason("Every study is up to date.")

    settings = read_settings(workspace)
    try:
        return [
            dg.schedule(
                settings.schedule,
                job=job,
                description="Rebuilds what is stale, and skips otherwise.",
                execution_timezone=settings.timezone,
                default_status=dg.DefaultScheduleStatus.RUNNING,
            )(tick)
            for job, tick in ((serve_new_tests, nightly_life_model), (run_study, nightly_studies))
        ]
    except dg.DagsterInvalidDefinitionError as error:
        raise WarehouseError(
            f"{workspace.settings_file}: schedule: expected five cron fields, such as '0 2 * * *'"
        ) from error
