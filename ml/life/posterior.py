"""The posterior of the curves that a question asks about."""

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl

from cyclewise.ml.life.coordinates import AXES, AXIS
from cyclewise.ml.life.family import IMMATERIAL_SCALE, Family
from cyclewise.ml.life.hierarchy import (
    CHUNK,
    Conditional,
    DesignMatrix,
    Solution,
    batches,
    tested_designs,
)
from cyclewise.ml.life.inputs import decode, encode
from cyclewise.ml.life.kernels import Kernels
from cyclewise.ml.life.likelihood import Sites
from cyclewise.ml.life.materials import HEAT_AXES, Materials
from cyclewise.ml.life.placing import place_asked
from cyclewise.ml.life.quantiles import Quantiles
from cyclewise.ml.life.spline import LEVEL, PARAMETERS, SLOPES
from cyclewise.ml.life.static import StaticLimits, static_limits
from cyclewise.ml.life.threads import one_thread
from cyclewise.vocabulary.curves import DRAWN, SERIES
from cyclewise.vocabulary.fields import HEAT
from cyclewise.vocabulary.notes import Refusal

# This much creep is about 25 °C, for a steel.
SAME_CREEP = 0.1
# Curves within the first of these decades of load are equally strong. For each further step of the
# second, the stronger one's tests speak for a decade less of the other's life.
SAME_LEVEL, LEVEL_PER_DECADE = 0.04, 0.03
_ALL_AND_NONE = np.array([[-np.inf, np.inf], [np.inf, -np.inf]])
# Headers that state a condition of the vocabulary by another name.
_LAB_HEADER = re.compile(r"r|k_?t|t|(?:temperature|mean.?str|(?:stress|r).?ratio|hold|l/d).*")


class Posterior:
    """`asked` has the columns of `SERIES` and `control`, with a row for each curve. `stated` is the
    same before it was completed.

    A curve of an untested material stands alone, as that material's only series. With `joint`, they
    are all curves of one material.
    """

    def __init__(
        self, family: Family, asked: pl.DataFrame, stated: pl.DataFrame, *, joint: bool = False
    ) -> None:
        self.family, self.spline = family, family.prior.spline
        tested = family.series.filter(family.kin(asked["material"], asked["campaign"]))
        names = tested["material"].unique(maintain_order=True)
        found = asked["material"].replace_strict(names, range(len(names)), default=-1).to_numpy()
        self.is_known = found >= 0
        new = asked.filter(~self.is_known).head(1 if joint else len(asked))
        stand_ins = new.select(SERIES).with_columns(
            material=pl.format("\0{}", pl.int_range(pl.len())),
            load=pl.lit([], pl.List(pl.Float64)),
        )
        table = pl.concat([tested, stand_ins], how="diagonal") if len(new) else tested
        self.materials = materials = Materials(table, family.prior, family.priors)
        position = np.minimum(np.cumsum(~self.is_known), len(new)) - 1
        owner = np.where(self.is_known, found, len(names) + position).astype(np.intp)
        # A descriptor that was filled in is any of those tested, and says nothing of the heat.
        self.sheet = materials.strengths.sheet(asked.with_columns(stated["descriptors"]), owner)
        self.asked = self._within_record(asked, owner)
        self.is_stated = self._stated(stated, owner)
        is_idle = ~self.is_stated & (self._scales[owner] < IMMATERIAL_SCALE)
        is_idle[:, HEAT_AXES] = self.asked.select(pl.col(HEAT).is_null())
        self._placed = place_asked(materials, self.asked, owner, is_idle)
        self.curves = self._placed.curves
        self._tested = tested

    @cached_property
    @one_thread()
    def quantiles(self) -> Quantiles:
        count = len(self.asked)
        mean, covariance = np.empty((count, PARAMETERS)), np.empty((count, PARAMETERS, PARAMETERS))
        directions = self.family.prior.sibling_directions
        is_long = np.zeros(PARAMETERS)
        is_long[SLOPES] = np.array(self.spline.knots) > self.spline.pivot
        for design, effects, kernels, factors in self._designs():
            rows = design.rows
            mean[rows], explained = self._solution.moments(design, effects, self.family.weights)
            left = kernels.unexplained(self.curves.positions[rows], factors)
            untested = directions * left.mT[:, :, None] @ directions.T
            covariance[rows] = explained + untested
            # An untested condition may lose its fatigue limit: long lives take their mean slopes.
            mean[rows] += is_long * np.diagonal(untested, axis1=2, axis2=3) / 2
        covariance += self._placed.open_heat[:, None] * self._placed.open_heat[..., None]
        # An untested material keeps the handbook's slopes, if it has a data sheet.
        untested = np.where(self.curves.features.column("has_sheet")[:, None], *_ALL_AND_NONE)
        lives = self.materials.lives[self.curves.material, :2]
        lives = np.where(self.is_known[:, None], lives, untested)
        proven = np.fmin(lives[:, 1], self._proven(mean[:, LEVEL]))
        log_limit, margin = np.log10(self.static_limits.end), self.static_limits.design_margin
        return Quantiles(self.spline, mean, covariance, log_limit, lives, proven, margin)

    def _proven(self, level: np.ndarray) -> np.ndarray:
        """The log life up to which tests can speak for a fatigue limit, or NaN where all can.

        Creep and corrosion take it away, so only tests with as much of both count. Without any,
        the bounds are wide enough as they are. Whatever makes a curve weaker than another may take
        it away too, so the stronger one's tests count for less.
        """
        proven = np.full(len(level), np.nan)
        if self.asked["control"][0] == "strain" or not len(self._tested):
            return proven
        asked, tested = (
            np.column_stack([sheet.creep, sheet.says("environment_class", "corrosive")])
            for sheet in (self.curves.features.sheet, self.materials.series.features.sheet)
        )
        levels = self._tested["parameters"].to_numpy()[:, LEVEL]
        levels = np.pad(levels, (0, len(tested) - len(levels)))
        for rows in self.groups():
            own = self.materials.rows(self.curves.material[rows[:, 0]])
            counts = (tested[own][:, None] >= asked[rows][:, :, None] - SAME_CREEP).all(axis=3)
            weakest = levels[own].min(axis=1, keepdims=True)
            stronger = levels[own][:, None] - np.maximum(level[rows], weakest)[..., None]
            lives = self.materials.series_lives[own, 1][:, None]
            lives = lives - (stronger - SAME_LEVEL).clip(0) / LEVEL_PER_DECADE
            proven[rows] = np.fmax.reduce(np.where(counts, lives, np.nan), axis=2)
        return proven

    @cached_property
    def static_limits(self) -> StaticLimits:
        tested = self.materials.series.features.sheet
        owner, strengths = self.curves.material, self.materials.strengths
        return static_limits(self.sheet, owner, tested, strengths)

    @property
    def batch_spread(self) -> np.ndarray:
        axis = AXIS["campaign"]
        variance = self.materials.variances[:, axis, 0] * self._scales[:, axis]
        return np.sqrt(variance + self.family.prior.spreads["interaction"][0] ** 2)[
            self.curves.material
        ]

    @one_thread()
    def joint_covariance(self, curve: np.ndarray, log_life: np.ndarray) -> np.ndarray:
        """The covariance among the median log strengths of curves `curve[i]` at `log_life[i]`."""
        slopes = self.spline.slopes(self.quantiles.mean)[curve]
        gradient = self.spline.gradients(slopes, self.spline.run_to(log_life))
        ((design, effects, kernels, factors),) = self._designs(len(self.asked))
        covariance = np.zeros((len(curve), len(curve)))
        for loads, of_effects in self._solution.loadings(design, effects, self.family.weights)[1]:
            load = np.einsum("np,npe->ne", gradient, design.by_curve(loads)[0, curve])
            covariance += (load @ of_effects @ load.T).reshape(covariance.shape)
        coordinates = self.curves.positions[None]
        left = (kernels.covariance(coordinates, coordinates) - factors @ factors.mT)[0]
        for kernel, along in zip(
            left, (gradient @ self.family.prior.sibling_directions).T, strict=True
        ):
            covariance += kernel[np.ix_(curve, curve)] * np.outer(along, along)
        return covariance

    def groups(self, most: int = CHUNK) -> Iterator[np.ndarray]:
        """Yield rows of `asked` as (materials, curves), for materials with equally many series."""
        owner, sizes = self.curves.material, self.materials.sizes
        order = np.argsort(owner, kind="stable")
        materials, starts, counts = np.unique(owner[order], return_index=True, return_counts=True)
        keys = sizes[materials] * (len(owner) + 1) + counts
        for chosen in batches(keys, np.maximum(counts, sizes[materials])):
            rows = order[starts[chosen, None] + np.arange(counts[chosen[0]])]
            yield from np.split(rows, range(most, rows.shape[1], most), axis=1)

    @cached_property
    def _scales(self) -> np.ndarray:
        return self.materials.stored_scales()

    @cached_property
    def _solution(self) -> Solution:
        count, tested = len(self.materials.table), len(self._tested)
        sites = Sites(np.zeros((count, PARAMETERS, PARAMETERS)), np.zeros((count, PARAMETERS)))
        if tested:
            known = self.family.sites(self._tested)
            sites.precision[:tested], sites.shift[:tested] = known.precision, known.shift
        return Solution(self.materials, tested_designs(self.materials, self._scales), sites)

    def _designs(
        self, most: int = CHUNK
    ) -> Iterator[tuple[DesignMatrix, Conditional, Kernels, np.ndarray]]:
        for rows in self.groups(most):
            chosen = self.curves.material[rows[:, 0]]
            kernels = Kernels(self.materials, chosen, self._scales[chosen])
            factors = kernels.factors(self.curves.positions[rows])
            design = DesignMatrix.build(self.materials, self.curves, rows, kernels, factors)
            yield design, self._solution.effects_of(chosen), kernels, factors

    def _stated(self, asked: pl.DataFrame, owner: np.ndarray) -> np.ndarray:
        """(curves, axes): the heats and descriptors that the question gives."""
        stated = np.zeros((len(asked), self.materials.is_trend.shape[1]), dtype=bool)
        stated[:, [AXIS[name] for name in DRAWN]] = asked.select(pl.col(DRAWN).is_not_null())
        for row in asked["descriptors"].is_not_null().arg_true():
            given = decode(asked["descriptors"][row])
            names = self.materials.axis_names(owner[row])[len(AXES) :]
            stated[row, len(AXES) : len(AXES) + len(names)] = [name in given for name in names]
        return stated

    def _within_record(self, asked: pl.DataFrame, owner: np.ndarray) -> pl.DataFrame:
        """Drop what a material's tests say nothing of, since it cannot be told how that differs."""
        materials = self.materials
        texts = asked["descriptors"].to_list()
        for row in np.flatnonzero(self.is_known & asked["descriptors"].is_not_null().to_numpy()):
            recorded = materials.descriptor_names[owner[row]]
            given = decode(texts[row])
            for name in filter(_LAB_HEADER.fullmatch, given.keys() - recorded):
                raise Refusal("model.lab_header", name=name)
            texts[row] = encode({name: given[name] for name in given.keys() & recorded})
        return asked.with_columns(descriptors=pl.Series(texts, dtype=pl.String))
