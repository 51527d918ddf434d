"""Say in what a condition lies outside its material's tests."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from cyclewise.ml.life.descriptors import COLUMN, UNSAID, Descriptors
from cyclewise.ml.life.inputs import LABELS, NUMBERS
from cyclewise.ml.life.materials import NOT_FOUND, TEMPERATURE, Materials, take
from cyclewise.ml.life.regimes import Regimes
from cyclewise.ml.life.temperatures import rows_of

# Loads within 1% are the same load.
SAME_LOG_LOAD = float(np.log10(1.01))
# In scaled units: 15 °C, 2% of a slenderness or diameter, or 1.4% of a strength.
SLACK = 0.03
# The reason for a load and a slenderness that were each tested, but not together.
UNTESTED_PAIR = "load_at_slenderness"
_RATIOS = np.isin(NUMBERS, ["load_ratio", "strain_ratio"])


@dataclass(frozen=True)
class LoadRange:
    """Least and greatest log loads, NaN where there are none."""

    least: np.ndarray
    greatest: np.ndarray

    @classmethod
    def of_series(cls, series: pl.DataFrame) -> tuple[Self, Self]:
        """Return each series' range over all its tests, and over its fractures."""
        tests = series["log_load"].list.len().to_numpy().astype(np.int64)
        starts = np.cumsum(tests) - tests
        loads, runout = (
            series[name].explode().drop_nulls().to_numpy() for name in ("log_load", "runout")
        )
        broken = np.where(runout, np.nan, loads)
        return cls(loads, loads).merged(starts), cls(broken, broken).merged(starts)

    def merged(self, starts: np.ndarray) -> Self:
        return type(self)(
            np.fmin.reduceat(self.least, starts), np.fmax.reduceat(self.greatest, starts)
        )

    def around(self, curves: Descriptors, materials: Materials, regimes: Regimes) -> Self:
        """From a range per series to that of each curve's regime.

        Without one, it is the range of all the material's tests at the curve's temperature.
        """
        found, temperature = materials.find(curves), curves.numbers[:, TEMPERATURE]
        overall = self.merged(materials.starts).take(found)
        least, greatest = (
            materials.temperatures.interpolate(bound, reduce, found, temperature)
            for bound, reduce in ((self.least, np.min), (self.greatest, np.max))
        )
        negated_least, own_greatest = regimes.greatest(curves, -self.least, self.greatest)
        untried = np.isnan(own_greatest)
        return type(self)(
            np.where(untried, np.fmax(overall.least, least), -negated_least),
            np.where(untried, np.fmin(overall.greatest, greatest), own_greatest),
        )

    def across_slenderness(self, curves: Descriptors, materials: Materials) -> Self:
        """From a range per series to the loads that tests surround at each curve's slenderness.

        It is the convex hull of a material's tests, and NaN if they had only one slenderness.
        """
        found, column = materials.find(curves), COLUMN["slenderness"]
        least, greatest = np.full((2, len(found)), np.nan)
        tested = materials.curves.numbers[:, column]
        several = np.flatnonzero((materials.greatest > materials.least)[:, column])
        edges = np.append(materials.starts, len(tested))
        for material, rows in rows_of(several, found):
            own = slice(*edges[material : material + 2])
            asked = curves.numbers[rows, column]
            least[rows] = np.interp(asked, *_lower_hull(tested[own], self.least[own]))
            greatest[rows] = -np.interp(asked, *_lower_hull(tested[own], -self.greatest[own]))
        return type(self)(least, greatest)

    def take(self, found: np.ndarray) -> Self:
        return type(self)(take(self.least, found), take(self.greatest, found))

    def excludes(self, log_load: np.ndarray) -> np.ndarray:
        return (log_load < self.least - SAME_LOG_LOAD) | (log_load > self.greatest + SAME_LOG_LOAD)


def _lower_hull(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The x and the y of its corners, by Andrew's monotone chain."""
    order = np.lexsort((y, x))
    lowest = order[np.unique(x[order], return_index=True)[1]]
    hull: list[complex] = []
    for point in (x[lowest] + 1j * y[lowest]).tolist():
        while len(hull) > 1 and ((point - hull[-2]) / (hull[-1] - hull[-2])).imag <= 0:
            hull.pop()
        hull.append(point)
    return np.array([np.real(hull), np.imag(hull)])


def outside(stated: Descriptors, materials: Materials, broken: LoadRange) -> dict[str, np.ndarray]:
    """Return, for each reason other than the load, the asked curves that it applies to."""
    found = materials.find(stated)
    known = found != NOT_FOUND
    # Tests that give no ratio are taken to be fully reversed, which is zero when scaled.
    least, greatest = (
        take(np.where(_RATIOS & np.isnan(bound), 0, bound), found)
        for bound in (materials.least, materials.greatest)
    )
    beyond = (stated.numbers < least - SLACK) | (stated.numbers > greatest + SLACK)
    # Slenderness moves a bar's life too far for any one tested value to stand in for it.
    column = COLUMN["slenderness"]
    beyond[:, column] |= np.isnan(stated.numbers[:, column]) & (greatest > least)[:, column]
    flags = {"material": ~known, **dict(zip(NUMBERS, beyond.T, strict=True))}
    tested = materials.curves
    for column, name in enumerate(LABELS):
        label = stated.labels[:, column]
        seen = np.isin(stated.material ^ label, tested.material ^ tested.labels[:, column])
        flags[name] = known & (label != UNSAID) & ~seen
    return flags | {"slope": known & ~(broken.greatest - broken.least > SAME_LOG_LOAD)}


def as_text(flags: dict[str, np.ndarray]) -> pl.Series:
    """Join the names of each row's flags. Rows share few patterns, so each is written once."""
    pattern = sum(flag.astype(np.int32) << bit for bit, flag in enumerate(flags.values()))
    patterns, row_pattern = np.unique(pattern, return_inverse=True)
    texts = [
        ", ".join(name for bit, name in enumerate(flags) if bits >> bit & 1) for bits in patterns
    ]
    return pl.Series(texts).gather(row_pattern)
