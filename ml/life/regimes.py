"""A regime is one material under one kind of test, at one level of temperature.

Specimen scatter and the range of tested loads belong to a regime, not to its whole material.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from cyclewise.ml.life import priors
from cyclewise.ml.life.descriptors import COLUMN, Descriptors
from cyclewise.ml.life.materials import TEMPERATURE, Materials, find, take
from cyclewise.ml.life.temperatures import Temperatures

_KIND_COLUMNS = [COLUMN[name] for name in ("load_ratio", "strain_ratio", "hold_time_s")]


class Regimes:
    """`of_series` numbers each series' regime, and `material` has an entry per regime."""

    def __init__(self, materials: Materials) -> None:
        curves = materials.curves
        self._kinds, self._kind = np.unique(_kind(curves), return_inverse=True)
        self._temperatures = Temperatures(self._kind, curves.numbers[:, TEMPERATURE])
        self.of_series = self._temperatures.level
        self.material = materials.owner[np.unique(self.of_series, return_index=True)[1]]

    def greatest(self, curves: Descriptors, *per_series: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each quantity's greatest value in each curve's regime, or between its neighbours.

        It is NaN for a kind of test that the material never had.
        """
        kind, temperature = find(_kind(curves), self._kinds), curves.numbers[:, TEMPERATURE]
        for values in per_series:
            overall = np.full(len(self._kinds), -np.inf)
            np.maximum.at(overall, self._kind, values)
            between = self._temperatures.interpolate(values, np.max, kind, temperature)
            yield np.fmin(between, take(overall, kind))

    def pooled(self, per_regime: np.ndarray) -> np.ndarray:
        """Sum over each material's regimes."""
        return np.bincount(self.material, per_regime)

    def expected_scatter(
        self, typical: np.ndarray, squares: np.ndarray, freedom: np.ndarray
    ) -> np.ndarray:
        """From the material's other regimes and its `typical` scatter, not the regime's tests."""
        others = (self.pooled(own)[self.material] - own for own in (squares, freedom))
        return priors.shrunk(typical[self.material], priors.SCATTER_WEIGHT, *others)


def _kind(curves: Descriptors) -> np.ndarray:
    """Hash the material, loading and environment, with mean load and hold in coarse steps."""
    steps = np.nan_to_num(curves.numbers[:, _KIND_COLUMNS]).round().astype(np.int64)
    parts = [curves.material, *curves.labels.T, *steps.T]
    return pl.DataFrame(parts, orient="col").hash_rows().to_numpy()
