"""What each material's tests have in common, and how that completes a question about it."""

from dataclasses import replace

import numpy as np
import polars as pl

from cyclewise.ml.life.descriptors import COLUMN, HEAT_COLUMNS, UNSAID, Descriptors
from cyclewise.ml.life.temperatures import Temperatures

TEMPERATURE = COLUMN["temperature_c"]
NOT_FOUND = -1


class Materials:
    """The materials of a table of series, in which each material's rows are adjacent.

    `curves` has an entry per series, `owner` is its material's number, and every other array has
    an entry per material.
    """

    def __init__(self, series: pl.DataFrame) -> None:
        stated = Descriptors.stated_in(series).or_ordinary()
        is_first = stated.material != np.roll(stated.material, 1)
        is_first[:1] = True
        self.starts, self.owner = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        self.least = np.fmin.reduceat(stated.numbers, self.starts)
        self.greatest = np.fmax.reduceat(stated.numbers, self.starts)
        self.one_campaign = np.equal(
            *(bound.reduceat(stated.campaign, self.starts) for bound in (np.minimum, np.maximum))
        )
        self._stated = stated
        self.temperatures = Temperatures(self.owner, stated.numbers[:, TEMPERATURE])
        self.usual = self._usual(series["log_load"].list.len().to_numpy().astype(np.int64))
        self.curves = self.complete(stated)

    def _usual(self, tests: np.ndarray) -> Descriptors:
        """Each material's best tested curve at its most nearly ambient temperature."""
        numbers = self._stated.numbers
        order = np.lexsort((-tests, np.abs(numbers[:, TEMPERATURE]), self.owner))
        usual = self._stated[order[self.starts]]
        middle = (self.least + self.greatest) / 2
        return replace(usual, numbers=np.where(np.isnan(usual.numbers), middle, usual.numbers))

    def find(self, curves: Descriptors) -> np.ndarray:
        return find(curves.material, self.usual.material)

    def complete(self, stated: Descriptors) -> Descriptors:
        """Fill the gaps in curves of known materials from their tests, and others as ordinary."""
        ordinary, found = stated.or_ordinary(), self.find(stated)
        known = found != NOT_FOUND
        if not known.any():
            return ordinary
        usual, unsaid = self.usual[found], np.isnan(stated.numbers)
        # A value that the material's tests never recorded cannot be said to differ from theirs.
        numbers = np.where(unsaid | np.isnan(usual.numbers), usual.numbers, stated.numbers)
        self._follow_temperature(numbers, unsaid & known[:, None], found)
        only_campaign = (stated.campaign == UNSAID) & self.one_campaign[found]
        filled = {
            "campaign": np.where(only_campaign, usual.campaign, stated.campaign),
            "home": usual.campaign,
            "labels": np.where(stated.labels == UNSAID, usual.labels, stated.labels),
            "usual_labels": usual.labels,
            "numbers": numbers,
            "usual_numbers": usual.numbers,
        }
        new = np.flatnonzero(~known)
        for name, values in filled.items():
            values[new] = getattr(ordinary, name)[new]
        return replace(stated, **filled)

    def _follow_temperature(self, numbers: np.ndarray, unsaid: np.ndarray, of: np.ndarray) -> None:
        """Strengths fall with heat, so an unsaid one is read from the tests at that temperature."""
        varies = self.greatest > self.least
        for column in HEAT_COLUMNS:
            rows = np.flatnonzero(unsaid[:, column] & varies[of, column])
            found = self.temperatures.interpolate(
                self._stated.numbers[:, column], np.mean, of[rows], numbers[rows, TEMPERATURE]
            )
            numbers[rows, column] = np.where(np.isnan(found), numbers[rows, column], found)


def find(wanted: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Return the first position of each wanted code, or `NOT_FOUND`."""
    if not len(among):
        return np.full(len(wanted), NOT_FOUND)
    order = np.argsort(among, kind="stable")
    nearest = order[np.searchsorted(among, wanted, sorter=order).clip(max=len(among) - 1)]
    return np.where(among[nearest] == wanted, nearest, NOT_FOUND)


def take(values: np.ndarray, found: np.ndarray, default: float = np.nan) -> np.ndarray:
    """Return `values[found]`, with the default where nothing was found."""
    # `NOT_FOUND` indexes the last entry, which is where the default goes.
    return np.concatenate([values, np.full((1, *values.shape[1:]), default)])[found]
