"""The curves of some materials as arrays: where each lies, and its prior mean."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl

from cyclewise.ml.life.coordinates import (
    AXES,
    AXIS,
    LOG_SCALES,
    NEW,
    DescriptorAxis,
    descriptor_axes,
    descriptor_coordinates,
    field_coordinates,
)
from cyclewise.ml.life.features import Features, physical
from cyclewise.ml.life.handbook import ROUGHNESS_UM, Sheet
from cyclewise.ml.life.inputs import decode
from cyclewise.ml.life.likelihood import flat
from cyclewise.ml.life.priors import FamilyPrior, Priors
from cyclewise.ml.life.quantiles import HAIBACH_SLOPE
from cyclewise.ml.life.strengths import StatedStrengths
from cyclewise.vocabulary.curves import is_batch
from cyclewise.vocabulary.fields import HEAT, NUMBERS, RATIOS, STRENGTHS
from cyclewise.vocabulary.words import OTHER

MEAN_REACH, USUAL_MELTS_C, COLD_HOLD = 2.5, 1450.0, 0.03
# A run-out says nothing of the curve if it lies under this share of its series' least fracture
# load, and under the straight line from there too.
IDLE_SHARE = 0.7
# What a unit of creep adds to the variance between labs, as a multiple of that when cold.
HOT_LABS = 3.5
# The feature of each field that is corrected from a standard specimen's value.
_CORRECTED = {
    "roughness_rz_um": "roughness",
    "notch_radius_mm": "notch",
    "diameter_mm": "size",
    "thickness_mm": "thick_plate",
}
_NOTCH, _RADIUS = AXIS["stress_concentration"], AXIS["notch_radius_mm"]
_ROUGHNESS = AXIS["roughness_rz_um"]
_RATIO_AXES = [AXIS[name] for name in RATIOS.values()]
STRENGTH_AXES = [AXIS[name] for name in STRENGTHS]
HEAT_AXES = [AXIS[name] for name in HEAT]
# Along these, curves drift apart without end. Along the others they soon become independent draws.
_IS_TREND = np.array([name in NUMBERS and name not in HEAT for name in AXES])


@dataclass(frozen=True)
class Curves:
    """An entry per curve. `coordinates` has the fields' axes, then its material's descriptors.

    `positions` are the same as the kernel reads them.
    """

    material: np.ndarray
    coordinates: np.ndarray
    positions: np.ndarray
    prior_mean: np.ndarray
    regressors: np.ndarray
    features: Features


def as_cold(coordinates: np.ndarray, sheet: Sheet) -> np.ndarray:
    """With each hot strength replaced by the cold one."""
    decades = np.where(sheet.is_hot & ~sheet.is_hot_sheet, np.log10(sheet.cold / sheet.stated), 0)
    cold = coordinates.copy()
    cold[:, STRENGTH_AXES] += decades[:, None] / LOG_SCALES["tensile_strength_mpa"][1]
    return cold


class Materials:
    """A table of series in which each material's rows are adjacent, its best tested one first.

    `series` has an entry per row, and the other arrays an entry per material.
    """

    def __init__(self, table: pl.DataFrame, prior: FamilyPrior, priors: Priors) -> None:
        self.table, self.prior, self.priors = table, prior, priors
        owner = table["material"].rle_id().to_numpy().astype(np.intp)
        self.sizes = np.bincount(owner)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.names = table["material"].gather(self.starts)
        self.given = given = field_coordinates(table)
        self.strengths = StatedStrengths(table, owner, self.starts)
        cold = (
            as_cold(given, self.strengths.sheet(table, owner)) if self.strengths.has_hot else given
        )
        recorded = np.add.reduceat(~np.isnan(given), self.starts, dtype=float)
        with np.errstate(invalid="ignore"):
            self.centre = np.add.reduceat(np.nan_to_num(cold), self.starts) / recorded
        self.always_recorded = recorded == self.sizes[:, None]
        # A strength that a series leaves blank is within those of its campaign and treatment.
        self.stand_ins = self.centre[owner]
        for axis in compress(STRENGTH_AXES, np.isnan(given[:, STRENGTH_AXES]).any(axis=0)):
            least, most = (self.strengths.least(s * cold[:, axis], table, owner) for s in (1, -1))
            self.stand_ins[:, axis] = self.stand_ins[:, axis].clip(least, -most)
        has_notch = table["stress_concentration"].is_not_null().to_numpy()
        self.states_notch = np.logical_or.reduceat(has_notch, self.starts)
        # A material takes after the others of the campaign that tested it best.
        self.home_code = given[self.starts, AXIS["campaign"]]
        self.home = np.unique(self.home_code, return_inverse=True)[1]
        described = [decode(text) for text in table["descriptors"].to_list()]
        tests = table["load"].list.len().to_list()
        own = [slice(*ends) for ends in zip(self.starts, self.starts + self.sizes, strict=True)]
        self.axes = [descriptor_axes(described[rows], tests[rows]) for rows in own]
        self.descriptor_names = [set().union(*described[rows]) for rows in own]
        self.width = max(map(len, self.axes))
        self.series = self.place(table, given, owner, self.stand_ins)

    def rows(self, chosen: np.ndarray) -> np.ndarray:
        """(materials, series), for materials that have equally many."""
        return self.starts[chosen, None] + np.arange(self.sizes[chosen[0]])

    def place(
        self, curves: pl.DataFrame, given: np.ndarray, material: np.ndarray, centre: np.ndarray
    ) -> Curves:
        """Put curves among those of their materials. `centre` stands in where `given` is NaN."""
        unsaid = np.isnan(given)
        # A value that the material's tests never recorded cannot be said to differ from theirs.
        filled = np.where(unsaid | np.isnan(centre), centre, given)
        # The size and the surface are corrected from those of a standard specimen, though.
        stated = np.where(unsaid, centre, given)
        is_notched = centre[:, _NOTCH] > 0
        stated[is_notched, _RADIUS] = filled[is_notched, _RADIUS]
        # Tests of this surface that give no roughness may have had the stated one.
        if (is_new := np.isnan(centre[:, _ROUGHNESS]) & ~unsaid[:, _ROUGHNESS]).any():
            is_new &= self._is_smoother_than_tested(curves, material)
            stated[is_new, _ROUGHNESS] = np.nan
        numbers = {n: physical(n, stated if n in _CORRECTED else filled) for n in LOG_SCALES}
        sheet = self.strengths.sheet(curves, material, numbers)
        features = Features(sheet, filled, self.states_notch[material])
        for name, feature in _CORRECTED.items():
            if any(self.prior.effects.get(feature, [self.prior.follows_strain_life])):
                acts = features.column(feature) != 0
                filled[acts, AXIS[name]] = stated[acts, AXIS[name]]
        is_new_heat = (unsaid & self.always_recorded[material])[:, HEAT_AXES]
        filled[:, HEAT_AXES] = np.where(is_new_heat, NEW, filled[:, HEAT_AXES])
        # Under ever higher means, Walker's law goes on, but the curve's shape stops changing.
        filled[:, _RATIO_AXES] = MEAN_REACH * np.tanh(filled[:, _RATIO_AXES] / MEAN_REACH)
        described = descriptor_coordinates(
            curves["descriptors"].to_list(), [self.axes[m] for m in material], self.width
        )
        coordinates, positions = (
            np.hstack([np.nan_to_num(one), described]) for one in (filled, as_cold(filled, sheet))
        )
        # Temperature counts as a share of the melting point, and a hold as far as the metal creeps.
        positions[:, AXIS["temperature_c"]] *= USUAL_MELTS_C / sheet.constant("melts_c")
        positions[:, AXIS["hold_time_s"]] *= np.maximum(sheet.creep, COLD_HOLD)
        # Two corrosive media differ as much as each does from air. Two kinds of air hardly do.
        is_medium = sheet.says("environment_class", "corrosive", OTHER)
        positions[:, AXIS["environment_class"]] += is_medium * positions[:, AXIS["environment"]]
        return Curves(
            material,
            coordinates,
            positions,
            features.prior_mean(self.prior),
            np.column_stack([features.column(name) for name in self.prior.effect_sd]),
            features,
        )

    def _is_smoother_than_tested(self, curves: pl.DataFrame, material: np.ndarray) -> np.ndarray:
        """Mark the curves of a tested surface whose roughness is less than its usual one."""
        tested = {*zip(self.series.material, self.table["surface_class"], strict=True)}
        surfaces = zip(material, curves["surface_class"], strict=True)
        usual = [ROUGHNESS_UM.get(own[1], 0) if own in tested else 0 for own in surfaces]
        return curves["roughness_rz_um"].to_numpy() < usual

    def axis_names(self, material: int) -> list[str]:
        return [*AXES, *(axis.name for axis in self.axes[material])]

    def described(self, holds: Callable[[DescriptorAxis], bool]) -> np.ndarray:
        """(materials, axes): the descriptors of which something holds."""
        marks = np.zeros((len(self.sizes), len(AXES) + self.width), dtype=bool)
        for row, axes in zip(marks, self.axes, strict=True) if self.width else ():
            row[len(AXES) : len(AXES) + len(axes)] = [holds(axis) for axis in axes]
        return marks

    @cached_property
    def is_trend(self) -> np.ndarray:
        is_trend = self.described(lambda axis: axis.is_number)
        is_trend[:, : len(AXES)] = _IS_TREND
        return is_trend

    @cached_property
    def is_batch(self) -> np.ndarray:
        batches = self.described(lambda axis: is_batch(axis.name))
        batches[:, AXIS["campaign"]] = True
        return batches

    @cached_property
    def variances(self) -> np.ndarray:
        """(materials, axes, directions): the prior variance along each axis, before any scale."""
        spreads = self.prior.spreads
        fields = np.broadcast_to(
            [spreads.get(name, spreads["descriptor"]) for name in AXES],
            (len(self.sizes), len(AXES), len(spreads["batch"])),
        )
        is_batch = self.is_batch[:, len(AXES) :, None]
        own = np.where(is_batch, spreads["batch"], spreads["descriptor"])
        variances = np.concatenate([fields, own], axis=1) ** 2
        # Labs differ more where the metal creeps, in their heating, their rates and their air.
        creep = np.maximum.reduceat(self.series.features.sheet.creep, self.starts)
        variances[:, AXIS["campaign"], 0] *= 1 + HOT_LABS * creep
        return variances

    @cached_property
    def series_lives(self) -> np.ndarray:
        """(series, 3): the log of the shortest and the longest life that was tested, and of the
        longest fracture, or NaN. A run-out far below its series' fractures does not count."""
        counts = self.table["load"].list.len().to_numpy().astype(np.intp)
        lives = np.full((len(counts), 3), np.nan)
        if counts.any():
            load, cycles, runout = (flat(self.table, name) for name in ("load", "cycles", "runout"))
            series, life = np.repeat(np.arange(len(counts)), counts), np.log10(cycles)
            np.fmin.at(least := np.full(len(counts), np.nan), series[~runout], load[~runout])
            np.fmin.at(lives[:, 0], series, life)
            np.fmax.at(lives[:, 2], series[~runout], life[~runout])
            slope = self.prior.spline.usual_slope(self.table["parameters"].to_numpy())[series, 0]
            line = 10 ** (np.maximum(slope, HAIBACH_SLOPE) * (lives[series, 2] - life))
            is_idle = load < np.minimum(IDLE_SHARE, line) * least[series]
            np.fmax.at(lives[:, 1], series[~is_idle], life[~is_idle])
        return lives

    @cached_property
    def lives(self) -> np.ndarray:
        """(materials, 3): the same over all of a material's series."""
        shortest, longest = np.split(self.series_lives, [1], axis=1)
        ends = np.fmin.reduceat(shortest, self.starts), np.fmax.reduceat(longest, self.starts)
        return np.hstack(ends)

    @cached_property
    def level_sd(self) -> np.ndarray:
        """What each material's level has beyond its family's deviation, for what it leaves open."""
        column = self.series.features.column
        squares = [
            (sd * column(name)[self.starts]) ** 2 for name, sd in self.prior.level_sd.items()
        ]
        return np.sqrt(np.sum(squares, axis=0))

    def stored_scales(self) -> np.ndarray:
        """(materials, axes): the factor on each variance that the fit chose."""
        scales = np.ones(self.is_trend.shape)
        stored = self.table["scales"].gather(self.starts)
        for material in stored.is_not_null().arg_true():
            chosen = json.loads(stored[material])
            names = self.axis_names(material)
            scales[material, : len(names)] = [chosen.get(name, 1) for name in names]
        return scales

    def scales_as_text(self, scales: np.ndarray) -> pl.Series:
        """The reverse of `stored_scales`, with an entry per series."""
        texts = []
        for material, own in enumerate(scales.tolist()):
            names = self.axis_names(material)
            chosen = {name: scale for name, scale in zip(names, own, strict=False) if scale != 1}
            # Serial numbers have no axis.
            chosen |= dict.fromkeys(sorted(self.descriptor_names[material].difference(names)), 0)
            texts.append(json.dumps(chosen) if chosen else None)
        return pl.Series(texts, dtype=pl.String).gather(self.series.material)

    def is_learned(self) -> np.ndarray:
        """Whether each material's campaign is one that the built-in effects were learned from."""
        return np.isin(self.home_code, self.prior.learned_from)
