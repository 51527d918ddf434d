"""A workspace's answers, for Python. The commands are thin layers over this."""

from pathlib import Path
from typing import Any

import polars as pl

from cyclewise.app.known_materials import complete, material_tests
from cyclewise.app.question import Question
from cyclewise.app.served_model import ServedModel
from cyclewise.ml.answers.caveats import caveats
from cyclewise.ml.errors import ModelError
from cyclewise.ml.life.inputs import LOAD_OF, SERIES
from cyclewise.warehouse.database import select
from cyclewise.warehouse.publishing import read_published
from cyclewise.warehouse.workspace import Workspace

LIFE_MODEL = "life_model"
# Sentences are written per material. With more, `extrapolates_in` names the reasons alone.
MOST_MATERIALS_IN_WORDS = 50


class Lab:
    """Reads the newest published results at each call, and never blocks a run.

    lab = Lab("cyclewise-workspace")
    lab.material("B460 smooth bar", slenderness=8).curve()
    """

    def __init__(self, workspace: str | Path, model_version: int | None = None) -> None:
        self.workspace = Workspace(Path(workspace).expanduser().resolve())
        self.model_version = model_version

    def sql(self, query: str, parameters: object = None) -> pl.DataFrame:
        with read_published(self.workspace) as published:
            return select(published, query, parameters)

    def predict(
        self,
        conditions: pl.DataFrame,
        level: float = 0.9,
        *,
        method: str = LIFE_MODEL,
        study: str | None = None,
        target: str | None = None,
    ) -> pl.DataFrame:
        """The conditions as completed from their materials' tests, and their lives, in order."""
        if conditions.is_empty():
            raise ModelError("There are no conditions to predict.")
        with read_published(self.workspace) as published:
            asked = complete(published, conditions)
            if method == LIFE_MODEL:
                served = ServedModel.find(self.workspace, published, self.model_version)
                lives = _lives(served, asked, served.standing(published, asked["material"]), level)
            else:
                from cyclewise.app.stored_methods import predict_with

                lives = predict_with(self.workspace, published, asked, method, study, target)
        given = [c for c in asked.columns if c not in lives and asked[c].null_count() < len(asked)]
        return asked.select(sorted(given, key=lambda name: name != "material")).hstack(lives)

    def material(
        self, name: str | None, *, buckling_length_mm: float | None = None, **condition: Any
    ) -> Question:
        """One curve of a material. Name the conditions that its tests differ in."""
        if unknown := set(condition) - {"control", *SERIES}:
            raise ModelError(f"A curve does not depend on {', '.join(sorted(unknown))}.")
        if buckling_length_mm is not None:
            if "slenderness" in condition:
                raise ModelError("Give the slenderness or the buckling length, not both.")
            diameter = self.material(name, **condition, slenderness=1).condition["diameter_mm"][0]
            if diameter is None:
                raise ModelError("A buckling length needs diameter_mm.")
            condition["slenderness"] = buckling_length_mm / diameter
        with read_published(self.workspace) as published:
            return self.question(
                complete(published, pl.DataFrame([{"material": name, **condition}]))
            )

    def question(self, asked: pl.DataFrame) -> Question:
        """The curve of a row that has every field, as one of `tests` has. Nothing is filled in."""
        with read_published(self.workspace) as published:
            tests = material_tests(published, asked["material"].drop_nulls().to_list())
            served = ServedModel.find(self.workspace, published, self.model_version)
            simulated, note = served.standing(published, asked["material"]).row(0)
        control = asked["control"][0] or ("strain" if asked["slenderness"][0] else None)
        if control not in LOAD_OF:
            raise ModelError("Say which curve is wanted: give control as strain or stress.")
        return Question(
            served.model(simulated),
            served.version,
            asked.select(SERIES),
            LOAD_OF[control],
            tests.filter(pl.col("material").eq_missing(asked["material"][0]), control=control),
            simulated,
            note,
        )


def _lives(
    served: ServedModel, asked: pl.DataFrame, standing: pl.DataFrame, level: float
) -> pl.DataFrame:
    parts = []
    rows = asked.select("control", *SERIES, *LOAD_OF.values(), *standing).with_row_index("row")
    for (simulated,), part in rows.partition_by("simulated", as_dict=True).items():
        model, words = served.model(bool(simulated)), pl.lit("")
        lives = model.predict(part, level).with_columns(part["row", "simulated", "note"])
        if part["material"].n_unique() <= MOST_MATERIALS_IN_WORDS:
            kind = pl.concat_str(
                pl.lit(part["material"]), "extrapolates_in", separator="\n", ignore_nulls=True
            )
            groups = part.with_columns(lives.select(kind=kind)).partition_by("kind")
            words = kind.replace_strict({g["kind"][0]: " ".join(caveats(model, g)) for g in groups})
        parts.append(lives.with_columns(note=(pl.col("note") + " " + words).str.strip_chars()))
    lives = pl.concat(parts).sort("row").with_columns(model_version=served.version)
    return lives.select(pl.exclude("row", "simulated", "note"), "simulated", "note")
