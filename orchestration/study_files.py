"""The studies that a workspace defines, each matched with today's tests."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from cyclewise.ml.effort import LIGHT, Effort
from cyclewise.ml.errors import ModelError
from cyclewise.ml.study import Study
from cyclewise.orchestration.code_keys import code_key, study_file_key
from cyclewise.warehouse.database import Connection, select
from cyclewise.warehouse.workspace import Workspace, digest


@dataclass(frozen=True)
class StudyFile:
    """A file holds a study or has a problem. One file's problem never touches another."""

    name: str
    file_key: str
    study: Study | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Inputs:
    """All that a study's results depend on."""

    study: Study
    tests: pl.DataFrame = field(repr=False)
    features: pl.DataFrame = field(repr=False)
    feature_names: list[str]

    @property
    def key(self) -> str:
        # Records never change once loaded, so their ids stand for their contents.
        rows = self.tests.select("test_id", "condition_id", "target", "cycles_mean").write_csv()
        return digest(self.study.model_dump_json(exclude={"description"}), rows, code_key())

    def notes(self, effort: Effort) -> Iterator[str]:
        """What a reader of the results should know about the way they were made."""
        if effort is LIGHT:
            yield (
                f"A light run: tuned once on the source with {effort.trials} trials per regressor, "
                f"{effort.cv_seeds} repeats of cross-validation and {effort.sweep_seeds} seeds per "
                "step of the sweep. `cyclewise run --full` runs the papers' whole protocol."
            )
        if runouts := self.tests["runout"].sum():
            yield (
                f"{runouts} run-outs are never scored as fractures. The life model learns from "
                "them as lower bounds; the papers' methods leave them out."
            )
        for feature, known in self.features["feature"].value_counts().sort("feature").iter_rows():
            if known < self.tests.height:
                yield (
                    f"{self.tests.height - known} tests have no {feature}. The papers' methods "
                    "take the median of the source's training rows."
                )


def read_study_files(workspace: Workspace) -> dict[str, StudyFile]:
    files: dict[str, StudyFile] = {}
    for path in workspace.study_files():
        file = _read(path)
        if file.name in files:
            problem = f"{path.name}: name: another file defines a study of this name"
            file = StudyFile(path.name, file.file_key, problem=problem)
        files[file.name] = file
    return files


def _read(path: Path) -> StudyFile:
    content = path.read_bytes()
    key = study_file_key(content)
    try:
        study = Study.from_toml(content, path.stem)
    except ModelError as error:
        name = path.stem
        with suppress(ValueError):  # the name that it gives keeps its last results under it
            name = str(tomllib.loads(content.decode("utf-8-sig")).get("name") or name)
        return StudyFile(name, key, problem=f"{path.name}: {error}")
    return StudyFile(study.name, key, study)


def read_trainable(connection: Connection) -> pl.DataFrame:
    return select(
        connection,
        "select tests.*, cycles_mean, log_life_mean from tests "
        "join conditions using (condition_id) where tests.trainable order by test_id",
    )


def gather(connection: Connection, study: Study, trainable: pl.DataFrame) -> Inputs:
    tests = study.choose(trainable)
    connection.register("chosen", tests.select("test_id").to_arrow())
    features = select(
        connection,
        "select test_id, feature, value as feature_value from intermediate.int_test_features "
        "semi join chosen using (test_id)",
    )
    connection.unregister("chosen")
    names = study.choose_features(features["feature"].unique().sort().to_list())
    return Inputs(study, tests, features.filter(pl.col("feature").is_in(names)), names)


def survey(workspace: Workspace, connection: Connection) -> pl.DataFrame:
    """A row per study file: the key of its inputs, or what is wrong with it."""
    trainable, rows = read_trainable(connection), []
    for file in read_study_files(workspace).values():
        key, problem, description = None, file.problem, None
        if file.study:
            description = file.study.description
            try:
                key = gather(connection, file.study, trainable).key
            except ModelError as error:
                problem = str(error)
        rows.append((file.name, description, file.file_key, key, problem))
    columns = ("study", "description", "file_key", "inputs_key", "problem")
    return pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row")
