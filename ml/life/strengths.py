"""The strengths that materials' tests state, against which a curve's own is read as hot or cold."""

from collections.abc import Hashable, Mapping
from itertools import compress

import numpy as np
import polars as pl

from cyclewise.ml.life.handbook import CRYOGENIC_C, WARM_C, HotStrength, Sheet, stated_strength
from cyclewise.ml.life.inputs import decode
from cyclewise.vocabulary.fields import ROOM_TEMPERATURE_C, STRENGTHS


class StatedStrengths:
    """Row i of `table` is a series of the material `owner[i]`, whose rows begin at `starts`."""

    def __init__(self, table: pl.DataFrame, owner: np.ndarray, starts: np.ndarray) -> None:
        self._table, self._owner, self.starts = table, owner, starts
        strength = _stated(table, {})
        temperature = table["temperature_c"].fill_null(ROOM_TEMPERATURE_C).to_numpy()
        is_warm = temperature > WARM_C
        self._cold = np.where(is_warm | (temperature < CRYOGENIC_C), np.nan, strength)
        tested = np.where(table["load"].list.len() > 0, temperature, ROOM_TEMPERATURE_C)
        self.hottest_c = np.maximum.reduceat(tested, starts)
        # One treatment's cold strength says nothing of another's that was tested only warm.
        treatments = [*zip(owner.tolist(), table["treatment"].to_list(), strict=True)]
        self._only_warm = {*compress(treatments, is_warm)} - {*compress(treatments, ~is_warm)}
        # By material and cold strength: the temperatures and the hot strengths of each heat.
        self._hot: dict[int, dict[float, np.ndarray]] = {}
        if not (is_warm & (strength < np.fmax.reduceat(self._cold, starts)[owner])).any():
            return
        sheet = self.sheet(table, owner)
        points = pl.DataFrame({"owner": owner, "cold": sheet.tested_cold, "is_hot": sheet.is_hot})
        points = points.with_columns(temperature=temperature, strength=strength)
        # Tests that state one strength as hot state the others so too, however little they fall.
        heats = points.filter(is_warm & (strength < sheet.tested_cold)).group_by("owner", "cold")
        for material, cold, is_hot, *own in heats.all().sort("cold").rows():
            if any(is_hot):
                self._hot.setdefault(material, {})[cold] = np.array(own)

    def sheet(
        self, curves: pl.DataFrame, material: np.ndarray, numbers: Mapping[str, np.ndarray] = {}
    ) -> Sheet:
        cold, stated = self.least(self._cold, curves, material), _stated(curves, numbers)
        if self._only_warm:
            treatments = zip(material.tolist(), curves["treatment"].to_list(), strict=True)
            cold[[treatment in self._only_warm for treatment in treatments]] = np.nan
        temperature = curves["temperature_c"].fill_null(ROOM_TEMPERATURE_C).to_numpy()
        measured = np.tile([[1], [ROOM_TEMPERATURE_C], [np.nan]], len(curves))
        for own in self._hot.keys() & {*material.tolist()}:
            rows = material == own
            measured[:, rows] = _measured(
                self._hot[own], temperature[rows], stated[rows], cold[rows]
            )
        return Sheet(curves, cold, self.hottest_c[material], numbers, HotStrength(*measured))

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
        for row, labels in zip(asked, _labels(curves, material, asked), strict=True):
            least[row] = max(of_label.get(label, least[row]) for label in labels)
        return least


def _stated(curves: pl.DataFrame, numbers: Mapping[str, np.ndarray]) -> np.ndarray:
    return stated_strength(*(numbers.get(name, curves[name].to_numpy()) for name in STRENGTHS))


def _measured(
    heats: Mapping[float, np.ndarray], temperature: np.ndarray, stated: np.ndarray, cold: np.ndarray
) -> HotStrength:
    """Interpolate one material's hot strengths, in temperature and then between its heats."""
    stated_at, columns = np.full(len(stated), np.nan), []
    for heat, (temperatures, strengths) in heats.items():
        distinct, which = np.unique(temperatures, return_inverse=True)
        shares = np.bincount(which, strengths / heat) / np.bincount(which)
        share = np.interp(temperature, [ROOM_TEMPERATURE_C, *distinct], [1, *shares])
        columns.append([share, np.minimum(temperature, distinct[-1])])
        for strength in np.unique(strengths):
            is_same = np.isclose(stated, strength) & (strength < cold)
            stated_at[is_same] = temperatures[strengths == strength].max()
    own = np.where(np.isnan(stated) | ~np.isnan(stated_at), cold, stated)
    weights = [np.interp(np.nan_to_num(own), [*heats], unit) for unit in np.eye(len(heats))]
    share, up_to_c = np.einsum("hkc,hc->kc", columns, weights)
    return HotStrength(share, up_to_c, stated_at)


def _labels(curves: pl.DataFrame, material: np.ndarray, rows: np.ndarray) -> list[list[Hashable]]:
    described = curves["campaign", "treatment", "descriptors"][rows].rows()
    return [
        [(owner, label) for label in ((0, campaign), (1, treatment), *decode(text).items())]
        for owner, (campaign, treatment, text) in zip(material[rows], described, strict=True)
    ]
