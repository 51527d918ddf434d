"""Everything that Dagster knows about one workspace."""

from collections.abc import Sequence

import dagster as dg

from cyclewise.orchestration import automation
from cyclewise.orchestration.assets import studies, tests
from cyclewise.orchestration.assets.dbt_models import dbt_models
from cyclewise.orchestration.instance import claim_run
from cyclewise.orchestration.runtime import Runtime


def definitions(
    runtime: Runtime, more_assets: Sequence[dg.AssetsDefinition] = ()
) -> dg.Definitions:
    @dg.resource(description="The workspace, and where to report progress.")
    def claimed_runtime(context: dg.InitResourceContext) -> Runtime:
        if context.instance and context.run:
            claim_run(context.instance, context.run.run_id)
        return runtime

    return dg.Definitions(
        assets=[
            *dg.load_assets_from_modules([tests, studies]),
            *dbt_models(runtime.workspace),
            *more_assets,
        ],
        asset_checks=[tests.intervals_hold, studies.study_intervals_hold],
        jobs=[automation.serve_new_tests, automation.run_study],
        sensors=[automation.inbox_sensor(runtime.workspace)],
        schedules=automation.nightly_schedules(runtime.workspace),
        resources={"runtime": claimed_runtime},
        # Each asset spreads its own work over the cores. A process each would only add imports.
        executor=dg.in_process_executor,
    )
