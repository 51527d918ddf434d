"""Make a version of the serving model: by a fit on all tests, or by updating the last version."""

from dataclasses import dataclass, field

import polars as pl

from cyclewise.ml.life.health import check_model
from cyclewise.ml.life.model import LifeModel
from cyclewise.ml.tested_curves import tested_curves

# Below this a fit on all tests takes about a second.
FEWEST_TO_UPDATE = 3000
# An update keeps what was learned about materials in general, which more tests would move.
MOST_UPDATED_SHARE = 0.05


@dataclass
class Version:
    """`models` has the one for measured materials under False, and for simulated under True."""

    models: dict[bool, LifeModel] = field(default_factory=dict)
    curves: list[pl.DataFrame] = field(default_factory=list)
    not_finite: list[str] = field(default_factory=list)
    not_monotone: list[str] = field(default_factory=list)


def may_update(tests: int, updated: int) -> bool:
    """Whether a model of this many tests may have learned this many of them by updates."""
    return tests >= FEWEST_TO_UPDATE and updated <= MOST_UPDATED_SHARE * tests


def fit_models(
    tests: pl.DataFrame, known: dict[bool, LifeModel] | None = None
) -> dict[bool, LifeModel]:
    """Teach these tests to the `known` models, or to new ones.

    Simulated tests may borrow from measured ones, never the other way round.
    """
    models = dict(known or {})
    if (measured := tests.filter(~pl.col("simulated"))).height:
        models[False] = _teach(models.get(False), measured)
    if True in models:
        models[True] = models[True].update(tests)
    elif (simulated := tests.filter("simulated")).height:
        models[True] = _teach(models.get(False), simulated)
    return models


def _teach(model: LifeModel | None, tests: pl.DataFrame) -> LifeModel:
    return model.update(tests) if model else LifeModel().fit(tests)


def examine(models: dict[bool, LifeModel], tests: pl.DataFrame) -> Version:
    """Check and tabulate the curves of these tests."""
    version = Version(models)
    for (simulated,), rows in tests.partition_by("simulated", as_dict=True).items():
        health = check_model(models[simulated], rows)
        version.not_finite += health.not_finite
        version.not_monotone += health.not_monotone
        curves = tested_curves(models[simulated], rows)
        version.curves.append(curves.with_columns(simulated=simulated))
    return version
