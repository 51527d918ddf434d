"""Fit a family, or add tests to one, by refining curves, scatters and spreads in turn."""

from dataclasses import replace

import numpy as np
import polars as pl

from cyclewise.ml.life import priors
from cyclewise.ml.life.blocks import Blocks, combine, term_scales
from cyclewise.ml.life.falling import Falling
from cyclewise.ml.life.family import (
    Family,
    FittedSeries,
    batches,
    blocks_linked_to,
    ungather,
    within_blocks,
)
from cyclewise.ml.life.likelihood import Residuals, Specimens
from cyclewise.ml.life.materials import Materials
from cyclewise.ml.life.regimes import Regimes
from cyclewise.ml.life.series import gather
from cyclewise.ml.life.surface import Surface

LEAST_ROUNDS, MOST_ROUNDS = 6, 25
# The fit has settled when no fracture's fitted life moves by this many decades in a round.
TOLERANCE = 0.002
# New tests that exceed this share of a family's could change its spreads, so they are learned anew.
REFIT_SHARE = 0.3


def fit_family(name: str, tests: pl.DataFrame) -> Family:
    return _Fit(name, tests, others=None).run()


def update_family(family: Family, tests: pl.DataFrame) -> Family:
    """Fit again only the blocks that the new tests touch, against what the rest have taught."""
    name, series = family.surface.family, family.series
    if len(tests) > REFIT_SHARE * series["log_load"].list.len().to_numpy().sum():
        return fit_family(name, _joined(series, tests))
    touched = blocks_linked_to(series, tests)
    stale, kept = series.filter(touched), series.filter(~touched)
    updated = _Fit(name, _joined(stale, tests), others=_without(family, stale)).run()
    fresh = updated.series.with_columns(pl.col("block") + series["block"][-1] + 1)
    return replace(updated, series=pl.concat([kept, fresh]))


def _joined(series: pl.DataFrame, tests: pl.DataFrame) -> pl.DataFrame:
    if series.is_empty():
        return tests
    old = ungather(series)
    return pl.concat([old, tests[old.columns]])


def _without(family: Family, blocks: pl.DataFrame) -> Family:
    """Take back what these blocks taught the surface."""
    if blocks.is_empty():
        return family
    fitted = FittedSeries(family, blocks)
    precision, shift = _surface_evidence([fitted.solve(rows) for rows in batches(fitted.block)])
    return replace(family, precision=family.precision - precision, shift=family.shift - shift)


def _surface_evidence(solved: list[Blocks]) -> tuple[np.ndarray, np.ndarray]:
    precisions, shifts = zip(*(blocks.surface_evidence() for blocks in solved), strict=True)
    return np.sum(precisions, axis=0), np.sum(shifts, axis=0)


class _Fit:
    """One run of the iteration. Steepness and departure are per material, scatter per regime.

    `others` is what all other tests have taught. Without it, the family's spreads and typical
    scatter are learned from these tests; with it, they stay as they are.
    """

    def __init__(self, name: str, tests: pl.DataFrame, others: Family | None) -> None:
        self.series = gather(tests, priors.FAMILIES[name])
        materials = Materials(self.series)
        curves, self.material = materials.curves, materials.owner
        pivot = self.series["pivot"].to_numpy()
        self.learns = others is None
        self.others = self.family = others or Family.untested(Surface.around(name, curves, pivot))
        self.patch = self.family.surface.over(curves, pivot)
        self.regimes = Regimes(materials)
        self.specimens = Specimens(self.series, self.material, self.regimes.of_series, pivot)
        self.batches = batches(self.series["block"].to_numpy())
        self.kernels = [within_blocks(curves, rows) for rows in self.batches]
        self.steepness = self._mean(self.patch.typical_steepness(self.family.weights[0]))
        self.departure = np.ones_like(self.steepness)

    def run(self) -> Family:
        scatter = self.family.typical_scatter(self.steepness)[self.regimes.material]
        self.specimens.start(scatter)
        falling = Falling(self.material)
        before = np.full(len(self.specimens.series), np.inf)
        for rounds in range(1, MOST_ROUNDS + 1):
            precision, shift = self.specimens.evidence()
            falling.add_to(precision, shift)
            solved, terms, covariance = self._solve(precision, shift)
            typical = self.patch.typical_steepness(self.family.weights[0])
            falling.refine(terms, covariance, typical)
            residuals = self.specimens.refine(terms, covariance, scatter)
            fitted = self.specimens.fitted(terms)
            moved = np.abs(fitted - before)[~self.specimens.runout].max(initial=0)
            if rounds == MOST_ROUNDS or (rounds >= LEAST_ROUNDS and moved < TOLERANCE):
                break
            before = fitted
            self._learn_spreads(solved)
            self._learn_steepness(terms, typical)
            if self.learns:
                self._learn_scatter(residuals)
            scatter = self._scatter(residuals, residuals.robust, priors.SCATTER_WEIGHT)

        series = self.series.with_columns(
            steepness=self.steepness[self.material],
            departure=self.departure[self.material],
            scatter=self._cautious_scatter(residuals)[self.regimes.of_series],
            # Borrowed degrees of freedom give way to the tests' own, rather than adding to them.
            freedom=np.hypot(priors.SCATTER_WEIGHT, residuals.freedom)[self.regimes.of_series],
            precision=precision.reshape(len(shift), -1),
            shift=shift,
        )
        return replace(self.family, series=series)

    def _scales(self) -> np.ndarray:
        return term_scales(self.steepness, self.departure)[self.material]

    def _solve(
        self, precision: np.ndarray, shift: np.ndarray
    ) -> tuple[list[Blocks], np.ndarray, np.ndarray]:
        """Renew the surface; return the blocks, and every series' terms and their covariance."""
        terms, basis = self.patch.design(self.steepness[self.material])
        shift = shift - np.einsum("stu,su->st", precision, terms)
        arrays = (self._scales(), precision, shift, basis)
        solved = [
            Blocks.condition(combine(kernels, self.family.spreads), *(a[rows] for a in arrays))
            for rows, kernels in zip(self.batches, self.kernels, strict=True)
        ]
        gain, pull = _surface_evidence(solved)
        self.family = replace(
            self.family, precision=self.others.precision + gain, shift=self.others.shift + pull
        )
        covariance = np.empty_like(precision)
        for rows, blocks in zip(self.batches, solved, strict=True):
            offset, covariance[rows] = blocks.posterior(*self.family.weights)
            terms[rows] += offset
        return solved, terms, covariance

    def _mean(self, per_series: np.ndarray) -> np.ndarray:
        return np.bincount(self.material, per_series) / np.bincount(self.material)

    def _learn_steepness(self, terms: np.ndarray, typical: np.ndarray) -> None:
        own = np.maximum(self._mean(-terms[:, 1]), priors.LEAST_SCALE)
        share = priors.OWN_STEEPNESS_SHARE
        # Going only halfway keeps the scales, and the slopes that they govern, from oscillating.
        self.steepness = np.sqrt(self.steepness * own**share * self._mean(typical) ** (1 - share))

    def _learn_spreads(self, solved: list[Blocks]) -> None:
        """One of MacKay's fixed-point steps, for the spreads and each material's departure."""
        spreads, scales = self.family.spreads, self._scales()
        evidence = np.empty((2, *spreads.shape, len(scales)))
        for rows, kernels, blocks in zip(self.batches, self.kernels, solved, strict=True):
            both = blocks.spread_evidence(*self.family.weights, scales[rows])
            evidence[..., rows] = np.vecdot(both[:, None], kernels[:, None])
        evidence *= spreads[..., None] ** 2

        seen, expected = (np.bincount(self.material, part.sum((0, 1))) for part in evidence)
        self.departure = priors.shrunk(
            1.0, priors.DEPARTURE_WEIGHT, self.departure**2 * seen.clip(0), expected.clip(0)
        )
        if self.learns:
            seen, expected = evidence.sum(-1).clip(0)
            spreads = priors.shrunk(
                priors.FAMILIES[self.family.surface.family].spreads,
                priors.SPREAD_WEIGHT,
                spreads**2 * seen,
                expected,
            )
            self.family = replace(self.family, spreads=spreads)

    def _scatter(self, residuals: Residuals, squares: np.ndarray, weight: float) -> np.ndarray:
        typical = self.family.typical_scatter(self.steepness)
        expected = self.regimes.expected_scatter(typical, residuals.robust, residuals.freedom)
        return priors.shrunk(expected, weight, squares, residuals.freedom)

    def _cautious_scatter(self, residuals: Residuals) -> np.ndarray:
        """Other materials and regimes may widen a scatter, but hardly narrow it."""
        weights = (priors.SCATTER_WEIGHT, priors.CAUTIOUS_SCATTER_WEIGHT)
        return np.maximum(*(self._scatter(residuals, residuals.capped, w) for w in weights))

    def _learn_scatter(self, residuals: Residuals) -> None:
        """A Newton step on the log of the typical variance."""
        family, typical = self.family, self.family.typical_scatter(self.steepness)
        squares, freedom = map(self.regimes.pooled, (residuals.robust, residuals.freedom))
        ratio = typical / priors.shrunk(typical, priors.SCATTER_WEIGHT, squares, freedom)
        weight = priors.FAMILY_SCATTER_WEIGHT / priors.SCATTER_WEIGHT
        gradient = np.sum(1 - ratio**2) + weight * 2 * np.log(priors.SCATTER / family.scatter)
        curvature = np.sum(freedom / (priors.SCATTER_WEIGHT + freedom)) + weight
        step = np.exp(np.clip(gradient / curvature, -1, 1) / 2)
        self.family = replace(family, scatter=float(family.scatter * step))
