"""The stages of a study. Each study is a partition."""

from functools import cache
from typing import Any

import dagster as dg
import polars as pl

from cyclewise.ml.effort import FULL, LIGHT
from cyclewise.ml.scoring import POOR_COVERAGE
from cyclewise.orchestration import study_runs
from cyclewise.orchestration.runtime import Runtime
from cyclewise.orchestration.stages import advance
from cyclewise.warehouse.database import connect
from cyclewise.warehouse.study_results import StudyResults
from cyclewise.warehouse.workspace import Workspace

GROUP = "studies"
STUDIES = dg.DynamicPartitionsDefinition(name="study")

DESCRIPTIONS = {
    "tuned_models": "Every method tuned on the source's training rows, with each trial.",
    "feature_selection": "Features ranked by SHAP, and the best least-squares subset of each size.",
    "selected_models": "The six regressors again, on the selected features.",
    "cross_validations": "Repeated 10-fold cross-validation of the regressors, by row.",
    "transfer_runs": "Every method on every target split, with the source and without it.",
    "shap_tables": "SHAP values per test and feature of each stored model, checked to add up.",
}


class Protocol(dg.Config):
    full: bool = False


@dg.asset(
    deps=["int_test_features", "conditions"],
    partitions_def=STUDIES,
    group_name=GROUP,
    kinds={"polars"},
)
def study_splits(
    context: dg.AssetExecutionContext, config: Protocol, runtime: dg.ResourceParam[Runtime]
) -> dg.MaterializeResult:
    """The study's tests and their seeded splits. Set `full: true` for the whole protocol."""
    with study_runs.working_on(runtime.workspace, context.partition_key):
        study_runs.plan(runtime.workspace, context.partition_key, FULL if config.full else LIGHT)
    return _describe(runtime.workspace, context.partition_key, study_runs.SPLITS)


def _stage(stage: str, after: str) -> dg.AssetsDefinition:
    @dg.asset(
        name=stage,
        description=DESCRIPTIONS[stage],
        deps=[after],
        partitions_def=STUDIES,
        group_name=GROUP,
        kinds={"python"},
    )
    def run_stage(
        context: dg.AssetExecutionContext, runtime: dg.ResourceParam[Runtime]
    ) -> dg.MaterializeResult:
        with study_runs.working_on(runtime.workspace, context.partition_key):
            advance(runtime.workspace, context.partition_key, stage, runtime.progress)
        return _describe(runtime.workspace, context.partition_key, stage)

    return run_stage


STAGE_ASSETS = [
    _stage(stage, after)
    for stage, after in zip(DESCRIPTIONS, ["int_normalised_features", *DESCRIPTIONS], strict=False)
]


@dg.asset_check(asset="interval_coverage")
def study_intervals_hold(runtime: dg.ResourceParam[Runtime]) -> dg.AssetCheckResult:
    """Warns where the life model's 90% intervals held too few of a target's unseen specimens."""
    with connect(runtime.workspace) as connection:
        poor = connection.execute(
            "select study || ': ' || target from interval_coverage "
            "where role = 'transfer' and target_fraction = 0.3 and coverage < ?",
            [POOR_COVERAGE],
        ).fetchall()
    return dg.AssetCheckResult(
        passed=not poor,
        severity=dg.AssetCheckSeverity.WARN,
        metadata={"targets": [target for (target,) in poor]},
    )


def _describe(workspace: Workspace, study: str, stage: str) -> dg.MaterializeResult:
    """Row counts, held-out scores and the first picture of what a stage stored."""
    from cyclewise.ml.figures.study import stage_pictures

    with connect(workspace) as connection:
        run = study_runs.latest_run(connection, study)
        stored = StudyResults(connection, run["result_key"])
        counts = stored.row_counts(stage)
        picture = next(stage_pictures(stage, cache(lambda table: stored.read(table, stage))), None)
        scores = stored.read("metrics", stage).filter(subset="test", scale="log10")
    metadata: dict[str, Any] = {f"{table} rows": count for table, count in counts.items()}
    metadata |= {key: run[key] for key in ("effort", "simulated", "result_key")}
    metadata["dagster/row_count"] = sum(counts.values())
    if scores.height:
        medians = scores.group_by("method", "role").agg(pl.col("rmse", "r2").median().round(3))
        metadata["median held-out scores, log life"] = dg.MetadataValue.table(
            [dg.TableRecord(row) for row in medians.sort("rmse").to_dicts()]
        )
    if picture:
        metadata["plot"] = dg.MetadataValue.md(f"![plot]({picture.data_url(run['simulated'])})")
    return dg.MaterializeResult(metadata=metadata)
