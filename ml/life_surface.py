"""A bar's life over strain amplitude and slenderness, as in Figure 11 of Xue et al. 2024."""

from collections.abc import Callable

import numpy as np
import polars as pl

from cyclewise.ml.samples import Samples, normalise

AXES = ["strain_amplitude", "slenderness"]
STRAIN_AMPLITUDES = np.arange(2, 21) / 400  # 0.5% to 5%
SLENDERNESS_STEPS = 13


def life_surface(predict: Callable[[Samples], np.ndarray], target: Samples) -> pl.DataFrame:
    """Lives on a grid, for the bar of the target's first test. Empty without both axes."""
    tested = target.tests.select(AXES).drop_nulls()
    if not set(AXES) <= set(target.features) or tested.is_empty():
        return pl.DataFrame(schema=dict.fromkeys(AXES, pl.Float64))
    low, high = tested.min().row(0), tested.max().row(0)
    grid = pl.DataFrame({"strain_amplitude": STRAIN_AMPLITUDES}).join(
        pl.DataFrame({"slenderness": np.unique(np.linspace(low[1], high[1], SLENDERNESS_STEPS))}),
        how="cross",
    )
    bar = target.take(np.zeros(grid.height, int))
    x = bar.x.copy()
    x[:, [target.features.index(axis) for axis in AXES]] = normalise(grid, AXES, target.bounds).x
    points = Samples(bar.tests.with_columns(grid), x, target.features, target.bounds)
    return grid.with_columns(
        cycles=predict(points), extrapolated=~pl.col("strain_amplitude").is_between(low[0], high[0])
    )
