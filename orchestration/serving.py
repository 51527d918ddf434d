"""Fit the life model on all current tests, and let it serve only if it is sound."""

from datetime import UTC, datetime
from typing import Any

import polars as pl

from cyclewise.ml import LifeModel
from cyclewise.ml.errors import ModelError
from cyclewise.ml.life.health import check_model
from cyclewise.ml.tested_curves import tested_curves
from cyclewise.orchestration.cleaning import ensure_clean
from cyclewise.orchestration.code_keys import code_key
from cyclewise.warehouse.database import Connection, connect, hold, insert, select, transaction
from cyclewise.warehouse.model_files import read_model, write_model
from cyclewise.warehouse.workspace import Workspace, digest

USABLE = "from intermediate.int_usable_tests order by test_id"


def inputs_key(connection: Connection) -> str:
    ids = connection.execute(f"select test_id {USABLE}").fetchnumpy()["test_id"]
    return digest(ids.tobytes(), code_key())


def latest_version(connection: Connection) -> dict[str, Any] | None:
    versions = select(connection, "from serving.versions order by model_version desc limit 1")
    return versions.row(0, named=True) if versions.height else None


def is_fresh(connection: Connection) -> bool:
    """Whether today's tests have been fitted, and that fit either serves or was blocked."""
    latest = latest_version(connection) or {}
    return (
        latest.get("inputs_key") == inputs_key(connection) and latest["model_state"] != "candidate"
    )


def fit_candidate(workspace: Workspace) -> dict[str, Any]:
    """Fit and check a new version unless the latest has today's tests. Return the latest."""
    with hold(workspace.internal / "serving.lock", "another fit of the life model"):
        with connect(workspace) as connection:
            ensure_clean(workspace)
            key, latest = inputs_key(connection), latest_version(connection)
            if latest and latest["inputs_key"] == key:
                return latest
            tests = select(connection, USABLE)
        if tests.is_empty():
            raise ModelError("There are no tests to fit the life model to. Load some.")
        _record_forecasts(workspace, tests)

        number = latest["model_version"] + 1 if latest else 1
        version: dict[str, Any] = {"not_finite": [], "not_monotone": []}
        files, curves, model = {}, [], None
        # Simulated tests may borrow from measured ones, never the other way round.
        for part, column in (
            (~pl.col("simulated"), "file"),
            (pl.col("simulated"), "simulated_file"),
        ):
            if (rows := tests.filter(part)).height:
                model = model.update(rows) if model else LifeModel().fit(rows)
                health = check_model(model, rows)
                version["not_finite"] += health.not_finite
                version["not_monotone"] += health.not_monotone
                curves.append(
                    tested_curves(model, rows).with_columns(simulated=rows["simulated"][0])
                )
                content = model.to_bytes()
                version[column] = digest(content)
                files[version[column]] = content
        sound = not version["not_finite"] and not version["not_monotone"]
        version |= {
            "model_version": number,
            "inputs_key": key,
            "code_key": code_key(),
            "model_state": "candidate" if sound else "blocked",
            "tests": tests.height,
            "runouts": tests["runout"].sum(),
            "materials": tests["material"].n_unique(),
            "fitted_at": datetime.now(UTC).replace(tzinfo=None),
        }
        with connect(workspace) as connection, transaction(connection):
            for file, content in files.items():
                write_model(workspace, file, content)
            insert(connection, "serving.versions", pl.DataFrame([version]))
            if sound:
                learned = tests.select("test_id", "material")
                for table, rows in (("learned_tests", learned), ("curves", pl.concat(curves))):
                    insert(connection, f"serving.{table}", rows.with_columns(model_version=number))
        return version


def promote(workspace: Workspace) -> None:
    """Let the latest version serve, if it passed its checks."""
    with connect(workspace) as connection, transaction(connection):
        latest = latest_version(connection)
        if latest and latest["model_state"] == "candidate":
            number = [latest["model_version"]]
            connection.execute(
                "update serving.versions set model_state = if(model_version = ?, 'serving', "
                "'retired') where model_state in ('serving', 'candidate')",
                number,
            )
            for table in ("learned_tests", "curves"):
                connection.execute(f"delete from serving.{table} where model_version != ?", number)


def _record_forecasts(workspace: Workspace, tests: pl.DataFrame) -> None:
    """Store what the serving model predicts for the tests that it has not learned from."""
    with connect(workspace) as connection:
        serving = select(connection, "from serving.versions where model_state = 'serving'")
        unseen = select(connection, "from intermediate.int_unseen_tests")
    if serving.is_empty():
        return
    version = serving.row(0, named=True)
    for (simulated,), new in tests.join(unseen, on="test_id", how="semi").group_by("simulated"):
        if file := (simulated and version["simulated_file"]) or version["file"]:
            lives = LifeModel.from_bytes(read_model(workspace, file)).predict(new)
            forecasts = lives.select(
                pl.selectors.starts_with("cycles_"), "extrapolated"
            ).with_columns(
                new["test_id"],
                model_version=version["model_version"],
                recorded_at=datetime.now(UTC).replace(tzinfo=None),
            )
            with connect(workspace) as connection:
                insert(connection, "serving.forecasts", forecasts)
