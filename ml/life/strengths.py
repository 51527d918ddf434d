"""The strengths that materials' tests state, against which a curve's own is read as hot or cold."""

from collections.abc import Hashable, Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from cyclewise.ml.life.handbook import CRYOGENIC_C, HotStrength, Sheet, stated_strength, warm_c
from cyclewise.ml.life.inputs import decode, distinct
from cyclewise.vocabulary.fields import ROOM_TEMPERATURE_C, STRENGTHS

_LABELLED = ["campaign", "treatment", "descriptors"]


class _Heat(NamedTuple):
    """Its cold strength, and the share of that which is left at rising temperatures."""

    cold: float
    temperatures: list[float]
    shares: np.ndarray


class StatedStrengths:
    """Row i of `table` is a series of the material `owner[i]`, whose rows begin at `starts`."""

    def __init__(self, table: pl.DataFrame, owner: np.ndarray, starts: np.ndarray) -> None:
        self._table, self._owner, self.starts = table, owner, starts
        strength = _stated(table, {})
        temperature = table["temperature_c"].fill_null(ROOM_TEMPERATURE_C).to_numpy()
        is_warm = temperature > warm_c(table)
        self._cold = np.where(is_warm | (temperature < CRYOGENIC_C), np.nan, strength)
        is_tested = table["load"].list.len().to_numpy() > 0
        tested = np.where(is_tested, temperature, ROOM_TEMPERATURE_C)
        self.hottest_c = np.maximum.reduceat(tested, starts)
        # One treatment's cold strength says nothing of another's that was tested only warm.
        treatments = _keys(owner, table["treatment"])
        self._only_warm = {*compress(treatments, is_warm)} - {*compress(treatments, ~is_warm)}
        self._known_cold = {*_keys(owner, table["treatment"], self._cold.round(3))}
        # By material: the hot strengths of each heat, and the temperature at which each is stated.
        self._heats: dict[int, list[_Heat]] = {}
        self._stated_at: dict[tuple, float] = {}
        self._states_cold: set[int] = set()
        if (is_warm & (strength < np.fmax.reduceat(self._cold, starts)[owner])).any():
            self._measure(self.sheet(table, owner))
        # Where warm tests state no hot strength, nor does a question.
        self._states_cold = {*owner[is_tested & is_warm].tolist()} - self._heats.keys()

    @property
    def has_hot(self) -> bool:
        return bool(self._heats)

    def _measure(self, sheet: Sheet) -> None:
        """Tests of a heat that state one strength as hot state all so, however little they fall."""
        points = pl.DataFrame(
            [self._owner, sheet.tested_cold, sheet.temperature, sheet.stated, sheet.is_hot],
            ["owner", "cold", "temperature", "strength", "is_hot"],
            orient="col",
        ).filter(sheet.is_warm & (sheet.stated < sheet.tested_cold))
        points = points.filter(pl.col("is_hot").any().over("owner", "cold")).sort("temperature")
        keys = _keys(points["owner"], points["strength"].to_numpy().round(3))
        self._stated_at = dict(zip(keys, points["temperature"], strict=True))
        least = points.group_by("owner", "cold", "temperature").agg(pl.min("strength"))
        heats = least.sort("temperature").group_by("owner", "cold").all().sort("cold")
        for material, cold, temperatures, strengths in heats.rows():
            shares = np.array([cold, *strengths]) / cold
            heat = _Heat(cold, [ROOM_TEMPERATURE_C, *temperatures], shares)
            self._heats.setdefault(material, []).append(heat)

    def sheet(
        self, curves: pl.DataFrame, material: np.ndarray, numbers: Mapping[str, np.ndarray] = {}
    ) -> Sheet:
        """`numbers` overrule the columns. A strength that only they give is never a hot one."""
        cold, stated = self.least(self._cold, curves, material), _stated(curves, numbers)
        is_given = np.isclose(stated, _stated(curves, {}))
        temperature = curves["temperature_c"].fill_null(ROOM_TEMPERATURE_C).to_numpy()
        hottest_c = self.hottest_c[material]
        share, up_to_c, stated_at_c = (np.full(len(curves), usual) for usual in HotStrength())
        rows = np.flatnonzero(np.maximum(hottest_c, temperature) > warm_c(curves))
        keys = _keys(rows, material[rows], curves["treatment"][rows], stated[rows].round(3))
        for row, own, treatment, strength in keys:
            is_cold = own in self._states_cold or (own, treatment, strength) in self._known_cold
            if (own, treatment) in self._only_warm:
                cold[row] = np.nan
            elif is_cold or not is_given[row]:
                cold[row] = min(cold[row], stated[row])
            elif stated[row] < cold[row]:
                stated_at_c[row] = self._stated_at.get((own, strength), np.nan)
        heat = np.nan_to_num(np.where(np.isnan(stated) | ~np.isnan(stated_at_c), cold, stated))
        for own in self._heats.keys() & {*material.tolist()}:
            at = material == own
            share[at], up_to_c[at] = _interpolated(self._heats[own], heat[at], temperature[at])
        return Sheet(curves, cold, hottest_c, numbers, HotStrength(share, up_to_c, stated_at_c))

    def least(self, values: np.ndarray, curves: pl.DataFrame, material: np.ndarray) -> np.ndarray:
        """The least of the series' `values` that each curve can have.

        That is its material's, unless the tests of its campaign, of its treatment or with one of
        its descriptors all have more.
        """
        least = np.fmin.reduceat(values, self.starts)
        differs = np.fmax.reduceat(values, self.starts) > least
        least, asked = least[material], np.flatnonzero(differs[material])
        if not len(asked):
            return least
        rows = np.flatnonzero(differs[self._owner] & ~np.isnan(values))
        falling = rows[np.argsort(-values[rows])]
        labelled = zip(_labels(self._table, self._owner, falling), values[falling], strict=True)
        of_label = {label: value for labels, value in labelled for label in labels}
        first, which = distinct(curves[_LABELLED].with_columns(owner=material)[asked])
        greatest = [
            max(of_label.get(label, -np.inf) for label in labels)
            for labels in _labels(curves, material, asked[first])
        ]
        least[asked] = np.maximum(least[asked], np.array(greatest)[which])
        return least


def _stated(curves: pl.DataFrame, numbers: Mapping[str, np.ndarray]) -> np.ndarray:
    return stated_strength(*(numbers.get(name, curves[name].to_numpy()) for name in STRENGTHS))


def _keys(*columns: np.ndarray | pl.Series) -> list[tuple]:
    return list(zip(*(pl.Series(column).to_list() for column in columns), strict=True))


def _interpolated(heats: list[_Heat], cold: np.ndarray, temperature: np.ndarray) -> np.ndarray:
    """The share of the cold strength and the temperature that it holds at, between the heats."""
    position = np.interp(cold, [heat.cold for heat in heats], range(len(heats)))
    total = np.zeros((2, len(cold)))
    for index in np.unique([np.floor(position), np.ceil(position)]).astype(int):
        _, temperatures, shares = heats[index]
        own = np.interp(temperature, temperatures, shares), temperature.clip(max=temperatures[-1])
        total += (1 - np.abs(position - index)).clip(0) * own
    return total


def _labels(curves: pl.DataFrame, material: np.ndarray, rows: np.ndarray) -> list[list[Hashable]]:
    described = curves[_LABELLED][rows].rows()
    return [
        [(owner, label) for label in ((0, campaign), (1, treatment), *decode(text).items())]
        for owner, (campaign, treatment, text) in zip(material[rows], described, strict=True)
    ]
