"""The curves that a warehouse's tests lie on, and the loads at which they are tabulated."""

import numpy as np
import polars as pl

from cyclewise.ml.life.inputs import LOAD_OF, SERIES
from cyclewise.ml.life.model import LifeModel

POINTS = 15
# A curve runs a little past its material's tests, where it is marked as extrapolated.
MARGIN = 1.25


def tested_load() -> pl.Expr:
    """The controlled amplitude."""
    return pl.coalesce(pl.when(control=control).then(load) for control, load in LOAD_OF.items())


def spread_loads(lowest: np.ndarray | float, highest: np.ndarray | float) -> np.ndarray:
    """Loads of four figures, evenly spread in their logarithm along the last axis."""
    loads = np.geomspace(lowest / MARGIN, highest * MARGIN, POINTS, axis=-1)
    return pl.Series(loads.ravel()).round_sig_figs(4).to_numpy().reshape(loads.shape)


def tested_curves(model: LifeModel, tests: pl.DataFrame) -> pl.DataFrame:
    """Every tested curve, with its 90% band and its design curve at the default settings."""
    curves = tests.with_columns(
        lowest=tested_load().min().over("material", "control"),
        highest=tested_load().max().over("material", "control"),
    ).unique("curve_id", keep="first", maintain_order=True)
    loads = spread_loads(curves["lowest"].to_numpy(), curves["highest"].to_numpy()).ravel()
    points = curves.select("curve_id", "control", *SERIES)[
        np.repeat(np.arange(curves.height), POINTS)
    ]
    points = points.with_columns(
        pl.when(control=control).then(pl.lit(loads)).alias(load)
        for control, load in LOAD_OF.items()
    )
    lives = model.predict(points).select(pl.selectors.starts_with("cycles_"), "extrapolated")
    return points.with_columns(*lives, cycles_design=model.design_life(points))
