"""`LifeModel`: the public face of the hierarchical model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from cyclewise.ml.errors import ModelError
from cyclewise.ml.life import storage, support
from cyclewise.ml.life.curves import Lives, cycles
from cyclewise.ml.life.family import Family, ungather
from cyclewise.ml.life.inputs import (
    LOAD_OF,
    SERIES,
    UNNAMED,
    read_conditions,
    read_tests,
    restore_tests,
)
from cyclewise.ml.life.posterior import Posterior
from cyclewise.ml.life.surface import Surface


class LifeModel:
    """Predicts fatigue life, with intervals, by borrowing across materials and conditions.

    >>> tests = pl.DataFrame(
    ...     {"material": "A", "strain_amplitude": [0.01, 0.02, 0.04], "cycles": [400, 90, 20]}
    ... )
    >>> life = LifeModel().fit(tests).predict(tests.drop("cycles"))
    >>> (life["cycles_lower"] < tests["cycles"]).all()
    True
    """

    def __init__(self) -> None:
        self._families: dict[str, Family] = {}

    def fit(self, tests: pl.DataFrame) -> Self:
        """Learn from these tests alone, and return this model."""
        if tests.is_empty():
            raise ModelError("There are no tests to fit the life model to.")
        self._families = _learn({}, read_tests(tests))
        return self

    def update(self, new_tests: pl.DataFrame) -> Self:
        """Return a new model that also knows these tests. This one is unchanged."""
        model = type(self)()
        model._families = _learn(self._fitted(), read_tests(new_tests))
        return model

    def predict(self, conditions: pl.DataFrame, level: float = 0.9) -> pl.DataFrame:
        """Return the median life of each row, and an interval for a new specimen's.

        `scatter_log10` is the deviation of specimens about the true curve, and `curve_sd_log10`
        that of the curve itself. `extrapolates_in` names what lies outside the material's tests.
        """
        return self.assess(conditions, level=level).drop("cycles_design")

    def design_life(
        self, conditions: pl.DataFrame, survival: float = 0.95, confidence: float = 0.90
    ) -> np.ndarray:
        """Return the cycles that a share `survival` of specimens outlast, with this confidence."""
        lives = self.assess(conditions, survival=survival, confidence=confidence)
        return lives["cycles_design"].to_numpy(writable=True)

    def assess(
        self,
        conditions: pl.DataFrame,
        *,
        level: float = 0.9,
        survival: float = 0.95,
        confidence: float = 0.90,
    ) -> pl.DataFrame:
        """Return `predict`'s columns and `cycles_design`, for the cost of one of them."""
        for name, value in {"level": level, "survival": survival, "confidence": confidence}.items():
            if not 0 < value < 1:
                raise ModelError(f"{name} must lie between 0 and 1, such as 0.9; got {value}.")
        parts = [pl.DataFrame(schema=_ASSESSMENT)]
        for question in self._questions(conditions):
            lives, reasons = question.lives(), question.extrapolates_in()
            columns = [
                question.rows,
                cycles(lives.median),
                cycles(lives.quantile((1 - level) / 2)),
                cycles(lives.quantile((1 + level) / 2)),
                lives.scatter,
                lives.curve_sd,
                reasons != "",
                reasons,
                cycles(lives.design(survival, confidence)),
            ]
            parts.append(pl.DataFrame(dict(zip(_ASSESSMENT, columns, strict=True))))
        return pl.concat(parts).sort("row").drop("row")

    def curve_covariance(self, conditions: pl.DataFrame) -> np.ndarray:
        """Return the covariance of median log10 life among conditions of one material."""
        questions = list(self._questions(conditions))
        if len(questions) != 1 or questions[0].asked["material"].n_unique() != 1:
            raise ModelError("The conditions must be of one material and one kind of load.")
        (only,) = questions
        return only.posterior.joint_covariance(only.curve, only.log_load)

    def tested_loads(self, conditions: pl.DataFrame) -> np.ndarray:
        """Return (least, greatest) load that each row's material was tested at, or NaN.

        The range follows the temperature and the kind of test, where the material had several.
        """
        loads = np.empty((len(conditions), 2))
        for question in self._questions(conditions):
            tested = question.posterior.tested_loads().take(question.curve)
            loads[question.rows] = 10 ** np.column_stack([tested.least, tested.greatest])
        return loads

    def tests_of(self, material: str | None) -> pl.DataFrame:
        """Return the tests of one material that the model was fitted on, in the vocabulary."""
        parts = []
        for name, family in self._fitted().items():
            series = family.series.filter(pl.col("material") == (material or UNNAMED))
            parts.append(
                restore_tests(ungather(series), "stress" if name == "stress" else "strain")
            )
        return pl.concat(parts)

    def to_bytes(self) -> bytes:
        return storage.dump(self._fitted())

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        model = cls()
        model._families = storage.load(stored)
        return model

    def _fitted(self) -> dict[str, Family]:
        if not self._families:
            raise ModelError("The life model has not been fitted to any tests.")
        return self._families

    def _questions(self, conditions: pl.DataFrame) -> Iterator["_Question"]:
        families = self._fitted()
        table = read_conditions(conditions).with_row_index("row")
        is_bar = _known(families, "buckling") | (
            pl.col("slenderness").is_not_null() & ~_known(families, "strain")
        )
        for name, rows in _by_family(table, is_bar):
            # Sorting the hashes is several times quicker than grouping by sixteen columns.
            _, first, curve = np.unique(
                rows[SERIES].hash_rows().to_numpy(), return_index=True, return_inverse=True
            )
            asked = rows[SERIES][first]
            yield _Question(
                rows["row"].to_numpy(),
                curve,
                rows["log_load"].to_numpy(),
                LOAD_OF[rows["control"][0]],
                asked,
                Posterior(families.get(name) or Family.untested(Surface.textbook(name)), asked),
            )


_ASSESSMENT = {
    "row": pl.UInt32,
    "cycles_median": pl.Float64,
    "cycles_lower": pl.Float64,
    "cycles_upper": pl.Float64,
    "scatter_log10": pl.Float64,
    "curve_sd_log10": pl.Float64,
    "extrapolated": pl.Boolean,
    "extrapolates_in": pl.String,
    "cycles_design": pl.Float64,
}


@dataclass(frozen=True)
class _Question:
    """The rows of one family. Row `rows[i]` asks about curve `asked[curve[i]]`."""

    rows: np.ndarray
    curve: np.ndarray
    log_load: np.ndarray
    load: str
    asked: pl.DataFrame
    posterior: Posterior

    def lives(self) -> Lives:
        return Lives.at(self.posterior.beliefs(), self.curve, self.log_load)

    def extrapolates_in(self) -> pl.Series:
        flags = {name: flag[self.curve] for name, flag in self.posterior.outside().items()}
        beyond = self.posterior.tested_loads().take(self.curve).excludes(self.log_load)
        apart = self.posterior.surrounded_loads().take(self.curve).excludes(self.log_load)
        pair = apart & ~beyond & ~flags["slenderness"]
        return support.as_text({self.load: beyond, support.UNTESTED_PAIR: pair} | flags)


def _learn(families: dict[str, Family], tests: pl.DataFrame) -> dict[str, Family]:
    # Fitting needs SciPy, which a command that only predicts must not wait for.
    from cyclewise.ml.life.fitting import fit_family, update_family

    is_bar = _known(families, "buckling") | (
        pl.col("slenderness").is_not_null().any().over("material", "control")
        & ~_known(families, "strain")
    )
    return families | {
        name: update_family(families[name], rows) if name in families else fit_family(name, rows)
        for name, rows in _by_family(tests, is_bar)
    }


def _known(families: dict[str, Family], name: str) -> pl.Expr:
    if name not in families:
        return pl.lit(False)
    return pl.col("material").is_in(families[name].series["material"].implode())


def _by_family(table: pl.DataFrame, is_bar: pl.Expr) -> list[tuple[str, pl.DataFrame]]:
    buckles = (pl.col("control") == "strain") & is_bar
    family = pl.when(buckles).then(pl.lit("buckling")).otherwise("control")
    parts = table.with_columns(family=family).partition_by("family")
    return [(part["family"][0], part) for part in parts]
