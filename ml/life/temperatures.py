"""The temperatures at which groups of series were tested, and values between them."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from cyclewise.ml.life.descriptors import LARGE_WARMING_C

# A furnace wanders, so 548 and 551 °C are one level.
SAME_LEVEL_C = 15.0
SAME_LEVEL = SAME_LEVEL_C / LARGE_WARMING_C


class Temperatures:
    """`group` numbers the series from zero, and `tested` holds their scaled temperatures."""

    def __init__(self, group: np.ndarray, tested: np.ndarray) -> None:
        self._order = np.lexsort((tested, group))
        self._rising = tested[self._order]
        self._edges = np.append(0, np.cumsum(np.bincount(group)))
        self._span = self._rising[self._edges[1:] - 1] - self._rising[self._edges[:-1]]

    @cached_property
    def level(self) -> np.ndarray:
        """Number the series from zero, by their group and their level of temperature."""
        is_new = np.zeros(len(self._order), dtype=bool)
        is_new[self._edges[:-1]] = True
        for group in np.flatnonzero(self._span > SAME_LEVEL):
            first, end = self._edges[group : group + 2]
            while first < end:
                is_new[first] = True
                rising = self._rising[first:end]
                first += np.searchsorted(rising, rising[0] + SAME_LEVEL, "right")
        return (np.cumsum(is_new) - 1)[np.argsort(self._order)]

    def interpolate(
        self,
        per_series: np.ndarray,
        reduce: Callable[[np.ndarray], float],
        of: np.ndarray,
        temperature: np.ndarray,
    ) -> np.ndarray:
        """Reduce the values at each level of the groups `of`, and read them at `temperature`.

        The result is NaN for a group that was tested at one temperature only.
        """
        result = np.full(len(of), np.nan)
        for group, rows in rows_of(np.flatnonzero(self._span > 0), of):
            own = slice(*self._edges[group : group + 2])
            values, levels = per_series[self._order[own]], self.level[self._order[own]]
            given = ~np.isnan(values)
            values, levels = values[given], levels[given]
            reduced = {level: reduce(values[levels == level]) for level in np.unique(levels)}
            if reduced:
                knots = [reduced[level] for level in levels]
                result[rows] = np.interp(temperature[rows], self._rising[own][given], knots)
        return result


def rows_of(groups: np.ndarray, of: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each of `groups` that occurs in `of`, and where. One sort serves them all."""
    rows = np.flatnonzero(np.isin(of, groups))
    rows = rows[np.argsort(of[rows], kind="stable")]
    found, starts = np.unique(of[rows], return_index=True)
    return zip(found.tolist(), np.split(rows, starts)[1:], strict=True)
