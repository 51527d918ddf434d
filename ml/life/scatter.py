"""Specimen scatter, which differs with the temperature and the kind of test.

A *regime* is one material under one kind of test, at one level of temperature. Its scatter is
expected to be like that of the material's other regimes, and theirs like the family's.
"""

import numpy as np
import polars as pl

from cyclewise.ml.life import priors
from cyclewise.ml.life.descriptors import COLUMN, Descriptors
from cyclewise.ml.life.materials import NOT_FOUND, TEMPERATURE, Materials, find, take
from cyclewise.ml.life.temperatures import Temperatures

_KIND_COLUMNS = [COLUMN[name] for name in ("load_ratio", "strain_ratio", "hold_time_s")]


class Regimes:
    """`of_series` numbers each series' regime, and `material` has an entry per regime."""

    def __init__(self, materials: Materials) -> None:
        curves = materials.curves
        self._kinds, self._first, kind = np.unique(
            _kind(curves), return_index=True, return_inverse=True
        )
        self._temperatures = Temperatures(kind, curves.numbers[:, TEMPERATURE])
        self.of_series = self._temperatures.level
        self.material = materials.owner[np.unique(self.of_series, return_index=True)[1]]

    def read(self, per_series: np.ndarray, curves: Descriptors) -> np.ndarray:
        """Return the value for each curve's regime, or NaN for a kind of test never run."""
        kind = find(_kind(curves), self._kinds)
        temperature = curves.numbers[:, TEMPERATURE]
        between = self._temperatures.interpolate(per_series, np.mean, kind, temperature)
        only = take(per_series, take(self._first, kind, NOT_FOUND))
        return np.where(np.isnan(between), only, between)

    def pooled(self, per_regime: np.ndarray) -> np.ndarray:
        """Sum over each material's regimes."""
        return np.bincount(self.material, per_regime)

    def expected(self, typical: np.ndarray, squares: np.ndarray, freedom: np.ndarray) -> np.ndarray:
        """Each regime's scatter before its own tests are seen. `typical` is per material."""
        others = (self.pooled(own)[self.material] - own for own in (squares, freedom))
        return priors.shrunk(typical[self.material], priors.SCATTER_WEIGHT, *others)


def _kind(curves: Descriptors) -> np.ndarray:
    """Hash the material, loading and environment, with mean load and hold in coarse steps."""
    steps = np.nan_to_num(curves.numbers[:, _KIND_COLUMNS]).round().astype(np.int64)
    parts = [curves.material, *curves.labels.T, *steps.T]
    return pl.DataFrame(parts, orient="col").hash_rows().to_numpy()
