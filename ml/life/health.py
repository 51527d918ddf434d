"""Checks that a fitted model is fit to serve."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cyclewise.ml.life.inputs import LOAD_OF, SERIES, read_conditions
from cyclewise.ml.life.model import LifeModel

LIVES = ["cycles_lower", "cycles_median", "cycles_upper", "cycles_design"]
# Each tested curve is probed at these multiples of its middle load, far beyond any test.
MULTIPLES = np.array([0.1, 0.3, 0.5, 0.7, 0.85, 1, 1.2, 1.5, 2, 3, 10])
ROUNDING = 1e-9


@dataclass(frozen=True)
class Health:
    """The materials that fail each check."""

    not_finite: list[str]
    not_monotone: list[str]


def check_model(model: LifeModel, tests: pl.DataFrame) -> Health:
    """Check that every tested curve gives finite, positive lives that never rise with load."""
    curves = read_conditions(tests).group_by(*SERIES, "control").agg(pl.col("log_load").median())
    probes = curves[np.repeat(np.arange(len(curves)), len(MULTIPLES))]
    load = 10 ** probes["log_load"] * np.tile(MULTIPLES, len(curves))
    probes = probes.with_columns(load.alias(name) for name in LOAD_OF.values())
    life = model.assess(probes)[LIVES].to_numpy().reshape(len(curves), len(MULTIPLES), len(LIVES))

    def materials(failed: np.ndarray) -> list[str]:
        return (
            curves["material"].filter(pl.Series(failed.any(axis=(1, 2)))).unique().sort().to_list()
        )

    return Health(
        not_finite=materials(~(np.isfinite(life) & (life > 0))),
        not_monotone=materials(life[:, 1:] > life[:, :-1] * (1 + ROUNDING)),
    )
