"""From the inbox to the model that serves predictions."""

import dagster as dg

from cyclewise.ml.scoring import POOR_COVERAGE
from cyclewise.orchestration import serving
from cyclewise.orchestration.cleaning import clean_and_publish
from cyclewise.orchestration.runtime import Runtime
from cyclewise.orchestration.startup import start
from cyclewise.warehouse.database import connect, select
from cyclewise.warehouse.inbox import take_in

GROUP = "tests_and_serving"
FEWEST_TO_JUDGE = 8


@dg.asset(group_name=GROUP, kinds={"duckdb"})
def raw_tests(runtime: dg.ResourceParam[Runtime]) -> dg.MaterializeResult:
    """Every specimen as its file gave it. Materialising loads the files that wait in the inbox."""
    start(runtime.workspace)
    outcomes = take_in(runtime.workspace)
    with connect(runtime.workspace) as connection:
        ((rows,),) = connection.execute("select count(*) from raw.records").fetchall()
    inbox = {
        outcome.file_name: outcome.refusal or f"{outcome.tests_added} added" for outcome in outcomes
    }
    return dg.MaterializeResult(metadata={"dagster/row_count": rows, "inbox": inbox})


@dg.asset(
    deps=["int_usable_tests", "conditions", "data_issues"],
    group_name=GROUP,
    kinds={"python"},
    check_specs=[
        dg.AssetCheckSpec(
            "finite",
            asset="life_model",
            blocking=True,
            description="Every life is a finite, positive number.",
        ),
        dg.AssetCheckSpec(
            "monotone", asset="life_model", blocking=True, description="Life never rises with load."
        ),
    ],
)
def life_model(runtime: dg.ResourceParam[Runtime]) -> dg.MaterializeResult:
    """The life model, fitted on all current tests once its forecasts for new ones are recorded."""
    runtime.progress("life_model", 0, 1)
    version = serving.fit_candidate(runtime.workspace)
    runtime.progress("life_model", 1, 1)
    if version["model_state"] == "blocked":
        clean_and_publish(runtime.workspace)  # the checks stop the asset that would say so
    return dg.MaterializeResult(
        metadata={key: version[key] for key in ("model_version", "tests", "runouts", "materials")},
        check_results=[
            dg.AssetCheckResult(
                check_name=check,
                passed=not version[f"not_{check}"],
                metadata={"materials": version[f"not_{check}"]},
            )
            for check in ("finite", "monotone")
        ],
    )


@dg.asset(deps=[life_model], group_name=GROUP, kinds={"duckdb"})
def serving_model(runtime: dg.ResourceParam[Runtime]) -> None:
    """The newest life model that passed its checks. It answers `predict`, `curve` and the rest."""
    serving.promote(runtime.workspace)


@dg.asset(
    deps=["model_versions", "materials", "life_curves", "track_record"],
    group_name=GROUP,
    kinds={"duckdb"},
)
def published_model(runtime: dg.ResourceParam[Runtime]) -> dg.MaterializeResult:
    """The snapshot that SQL clients and commands read, with the new tests and serving model."""
    clean_and_publish(runtime.workspace)
    return dg.MaterializeResult(
        metadata={"path": dg.MetadataValue.path(runtime.workspace.published)}
    )


@dg.asset_check(asset=published_model)
def intervals_hold(runtime: dg.ResourceParam[Runtime]) -> dg.AssetCheckResult:
    """Only warns: surprisingly short lives must never keep an older, more hopeful model serving."""
    with connect(runtime.workspace) as connection:
        record = select(connection, "from track_record where not simulated")
    missed = record.filter(~record["within_interval"])["test_id"]
    coverage = 1 - len(missed) / max(record.height, 1)
    return dg.AssetCheckResult(
        passed=record.height < FEWEST_TO_JUDGE or coverage >= POOR_COVERAGE,
        severity=dg.AssetCheckSeverity.WARN,
        metadata={"forecasts": record.height, "test_ids": missed.tail(100).to_list()},
    )
