"""Each dbt model as an asset, and each of its data tests as an asset check."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator, DagsterDbtTranslatorSettings, dbt_assets
from dagster_dbt.asset_utils import get_asset_check_key_for_test

from cyclewise.orchestration import cleaning, dbt, study_runs
from cyclewise.orchestration.assets import studies, tests
from cyclewise.orchestration.runtime import Runtime
from cyclewise.warehouse.database import connect
from cyclewise.warehouse.workspace import Workspace

_WRITERS = {"raw": "raw_tests", "serving": "serving_model"}


class Translator(DagsterDbtTranslator):
    """A model keeps its name. A source table takes that of the last asset to write it."""

    def get_asset_key(self, dbt_resource_props: Mapping[str, Any]) -> dg.AssetKey:
        if dbt_resource_props["resource_type"] != "source":
            return dg.AssetKey(dbt_resource_props["name"])
        writer = _WRITERS.get(dbt_resource_props["source_name"])
        return dg.AssetKey(writer or dbt_resource_props["config"]["meta"]["written_by"])

    def get_group_name(self, dbt_resource_props: Mapping[str, Any]) -> str:
        stages = set(dbt_resource_props["tags"])
        return (
            "results"
            if "report" in stages
            else studies.GROUP
            if "normalise" in stages
            else tests.GROUP
        )


def _clean(workspace: Workspace, _: str | None) -> list[Any]:
    with connect(workspace) as connection:
        # After `cyclewise load` the tables are already built, and they are only tested again.
        built = cleaning.is_clean(connection)
        outcomes = dbt.test(workspace, "clean") if built else cleaning.clean(workspace)
        cleaning.clean_and_publish(workspace)
        return outcomes


def _normalise(workspace: Workspace, study: str) -> list[Any]:
    with study_runs.working_on(workspace, study):
        return dbt.test(workspace, "normalise")


def _report(workspace: Workspace, study: str) -> list[Any]:
    with study_runs.working_on(workspace, study):
        return study_runs.accept(workspace, study)


def dbt_models(workspace: Workspace) -> list[dg.AssetsDefinition]:
    manifest = json.loads(dbt.manifest_path(workspace).read_bytes())
    return [
        _stage(manifest, "clean", _clean, None),
        _stage(manifest, "serve", lambda workspace, _: dbt.test(workspace, "serve"), None),
        _stage(manifest, "normalise", _normalise, studies.STUDIES),
        _stage(manifest, "report", _report, studies.STUDIES),
    ]


def _stage(
    manifest: dict[str, Any],
    stage: str,
    run: Callable[[Workspace, Any], list[Any]],
    partitions: dg.PartitionsDefinition | None,
) -> dg.AssetsDefinition:
    translator = Translator(DagsterDbtTranslatorSettings(enable_duplicate_source_asset_keys=True))

    @dbt_assets(
        manifest=manifest,
        select=f"tag:{stage}",
        name=f"dbt_{stage}",
        partitions_def=partitions,
        dagster_dbt_translator=translator,
    )
    def models(
        context: dg.AssetExecutionContext, runtime: dg.ResourceParam[Runtime]
    ) -> Iterator[Any]:
        runtime.progress(f"dbt {stage}", 0, 1)
        failure = None
        try:
            outcomes = run(runtime.workspace, context.partition_key if partitions else None)
        except dbt.DbtFailure as error:
            outcomes, failure = error.results, error
        if not failure:
            yield from _materialisations(context, runtime.workspace, manifest)
        for outcome in outcomes:
            if outcome.node.resource_type == "test" and outcome.status != "skipped":
                key = get_asset_check_key_for_test(
                    manifest, translator, outcome.node.unique_id, None
                )
                if key and key in context.selected_asset_check_keys:
                    yield dg.AssetCheckResult(
                        asset_key=key.asset_key,
                        check_name=key.name,
                        passed=outcome.status == "pass",
                        metadata={"failing rows": outcome.failures},
                    )
        if failure:
            raise failure
        runtime.progress(f"dbt {stage}", 1, 1)

    return models


def _materialisations(
    context: dg.AssetExecutionContext, workspace: Workspace, manifest: dict[str, Any]
) -> list[dg.MaterializeResult]:
    schemas = {
        n["name"]: n["schema"] for n in manifest["nodes"].values() if n["resource_type"] == "model"
    }
    graph = context.job_def.asset_layer.asset_graph
    results: list[dg.MaterializeResult] = []
    with connect(workspace) as connection:
        for key in graph.toposorted_asset_keys:
            if key in context.selected_asset_keys:
                metadata = {}
                if schemas[key.path[-1]] == "main":
                    rows = connection.table(key.path[-1]).count("*").fetchall()[0][0]
                    metadata["dagster/row_count"] = rows
                results.append(dg.MaterializeResult(asset_key=key, metadata=metadata))
    return results
