"""Put asked curves among a material's tested ones, with the data sheet of the nearest tests.

A material can hold several treatments, each with its strengths, and its hot tests may state the
cold strength or the hot one. So every strength is first turned into a cold one.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cyclewise.ml.life.coordinates import AXES, AXIS, NEW, field_coordinates
from cyclewise.ml.life.handbook import CRYOGENIC_C
from cyclewise.ml.life.kernels import distances
from cyclewise.ml.life.materials import HEAT_AXES, STRENGTH_AXES, Curves, Materials, as_cold
from cyclewise.ml.life.spline import LEVEL
from cyclewise.vocabulary.fields import HEAT, NUMBERS

_TEMPERATURE, _MODULUS = AXIS["temperature_c"], AXIS["modulus_gpa"]
_SETTINGS = [AXIS[name] for name in NUMBERS if name not in ("temperature_c", *HEAT)]
# Shorter distances count as none. A label, such as a treatment, says more of a heat than a number.
_SAME_NUMBER, _SAME_LABEL = 0.01, 1e-6
_LEAST_WEIGHT = 1e-3
# Strengths whose coordinates deviate by less are one heat's.
_ONE_HEAT = 0.01
# A strength that may be the cold one of hot tests counts up to this far above their heats' mean.
_MOST_DEVIATIONS = 3


@dataclass(frozen=True)
class Placed:
    """`open_heat` has, for each curve, what one deviation of an open strength does to the prior."""

    curves: Curves
    open_heat: np.ndarray


class _Neighbours:
    """Inverse distance weights, as a product over the axes, of each curve's tested series.

    Arrays have an entry per pair, of the curve `row` and the tested `series`.
    """

    def __init__(
        self, materials: Materials, asked: Curves, tested: Curves, is_idle: np.ndarray
    ) -> None:
        sizes = materials.sizes[asked.material]
        self._starts = starts = np.cumsum(sizes) - sizes
        row = np.arange(len(sizes)).repeat(sizes)
        self.series = np.arange(len(row)) + (materials.starts[asked.material] - starts)[row]
        log_weight = np.zeros(len(row))
        for axis in np.flatnonzero(np.ptp(tested.positions, axis=0)):
            is_trend = materials.is_trend[asked.material[row], axis]
            own, theirs = asked.positions[row, axis], tested.positions[self.series, axis]
            # Beyond the tests, the last of them stays the nearest.
            ends = (end.reduceat(theirs, starts)[row] for end in (np.minimum, np.maximum))
            gap = np.abs(np.where(is_trend, own.clip(*ends), own) - theirs)
            same = np.where(is_trend | (axis < len(NUMBERS)), _SAME_NUMBER, _SAME_LABEL)
            log_weight -= 2 * np.log(distances(gap, is_trend) + same) * ~is_idle[row, axis]
        self._weight = np.exp(log_weight - np.maximum.reduceat(log_weight, starts)[row])
        self._weight[self._weight < _LEAST_WEIGHT] = 0

    def mean(self, values: np.ndarray) -> np.ndarray:
        """`values` has a row per series."""
        total = np.add.reduceat(values[self.series].T * self._weight, self._starts, axis=-1)
        return (total / np.add.reduceat(self._weight, self._starts)).T

    def nearness(self, is_marked: np.ndarray) -> np.ndarray:
        """The weight of the nearest marked series over that of the nearest one, by column."""
        return np.maximum.reduceat(is_marked[self.series] * self._weight[:, None], self._starts)


def place_asked(
    materials: Materials, curves: pl.DataFrame, owner: np.ndarray, is_idle: np.ndarray
) -> Placed:
    """`is_idle` marks, for each curve and axis, the values that must not choose among the tests."""
    given, centre, tested = field_coordinates(curves), materials.centre[owner], materials.series
    plain = materials.place(curves, given, owner, centre)
    asked, theirs = plain.features.sheet, tested.features.sheet
    heats = np.nan_to_num(materials.given[:, HEAT_AXES], nan=NEW)
    differs = (heats != heats[materials.starts][tested.material]).any(axis=1)
    is_blank = np.isnan(given[:, STRENGTH_AXES])
    # With no cold strength, warm tests' may be hot ones, and a greater one only their cold one.
    is_capped = np.isnan(asked.tested_cold) & asked.was_tested_warm
    is_capped &= asked.says("control", "stress")
    has_heats = np.logical_or.reduceat(differs, materials.starts)[owner]
    is_half_open = (is_blank & ~np.isnan(centre[:, STRENGTH_AXES])).sum(axis=1) == 1
    has_hot_modulus = asked.is_warm & asked.was_tested_warm & ~np.isnan(given[:, _MODULUS])
    is_plain = ~(has_heats | is_half_open | asked.is_hot | is_capped | has_hot_modulus)
    if is_plain.all():
        return Placed(plain, np.zeros_like(plain.prior_mean))

    given, recorded = as_cold(given, asked), as_cold(materials.given, theirs)
    is_idle = is_idle.copy()
    is_idle[:, STRENGTH_AXES] |= is_capped[:, None]
    is_idle[:, _MODULUS] |= has_hot_modulus
    near, kin = _neighbours(materials, plain, tested, is_idle)
    given, centre, spread = _with_nearest_heat(
        given, recorded, materials.stand_ins, near, kin, is_capped
    )
    # A modulus can be the cold or the hot one, so warm tests keep their own.
    as_tested = near.mean(theirs.is_warm) * has_hot_modulus
    given[:, _MODULUS] += as_tested * np.nan_to_num((centre - given)[:, _MODULUS])
    read = materials.place(curves, given, owner, centre)
    stronger = materials.place(curves, given, owner, centre + spread) if spread.any() else read

    # A stated hot strength stands, unless it lifts the curve above what warm tests have shown.
    gives_way = asked.was_tested_warm & ~asked.is_as_tested
    gives_way &= (read.prior_mean < plain.prior_mean)[:, LEVEL]
    is_plain |= asked.is_hot & ~is_blank.all(axis=1) & ~gives_way
    chosen = {
        name: np.where(is_plain[:, None], getattr(plain, name), getattr(read, name))
        for name in ("prior_mean", "regressors", "positions")
    }
    return Placed(
        replace(read, coordinates=plain.coordinates, **chosen),
        (stronger.prior_mean - read.prior_mean) * ~is_plain[:, None],
    )


def _neighbours(
    materials: Materials, asked: Curves, tested: Curves, is_idle: np.ndarray
) -> tuple[_Neighbours, _Neighbours]:
    """The nearest tests, and the coolest of the asked kind: any of their heats could be meant."""
    is_cryogenic = tested.features.sheet.temperature < CRYOGENIC_C
    along = np.where(is_cryogenic, -NEW, tested.positions[:, _TEMPERATURE]).clip(0)
    cool, is_any = asked.positions.copy(), is_idle.copy()
    cool[:, _TEMPERATURE] = np.minimum.reduceat(along, materials.starts)[asked.material]
    is_any[:, _SETTINGS] = True
    kin = _Neighbours(materials, replace(asked, positions=cool), tested, is_any)
    return _Neighbours(materials, asked, tested, is_idle), kin


def _with_nearest_heat(
    given: np.ndarray,
    recorded: np.ndarray,
    stand_ins: np.ndarray,
    near: _Neighbours,
    kin: _Neighbours,
    is_capped: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the curves' coordinates, those that stand in for open ones, and their deviation."""
    values = np.where(np.isnan(recorded), stand_ins, recorded)
    centre, usual = near.mean(values), kin.mean(values)
    spread = np.nan_to_num(np.sqrt((kin.mean(values**2) - usual**2).clip(0)))
    is_strength = np.isin(np.arange(len(AXES)), STRENGTH_AXES)
    # A value cannot be said to differ from that of tests that do not record it.
    unknown = np.nan_to_num(given - centre) * (1 - near.nearness(~np.isnan(recorded)))
    given = given - unknown * np.isin(np.arange(len(AXES)), HEAT_AXES)
    most = np.where(is_capped[:, None] & is_strength, centre + _MOST_DEVIATIONS * spread, np.inf)
    given, is_open = np.minimum(given, most), np.isnan(given) & is_strength
    # An open strength falls with a stated one, and is the tests' own if they have only one.
    fall = np.nan_to_num(given - centre)[:, STRENGTH_AXES].sum(axis=1, keepdims=True).clip(max=0)
    centre = np.where(is_open, np.minimum(centre, usual) + fall, centre)
    return np.where(is_open & (spread < _ONE_HEAT), centre, given), centre, is_open * spread
