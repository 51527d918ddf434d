"""Fit a family, or add tests to one, by refining curves, scatters and spreads in turn."""

from dataclasses import replace

import numpy as np
import polars as pl

from cyclewise.ml.life import priors
from cyclewise.ml.life.blocks import Blocks, departure_covariance
from cyclewise.ml.life.descriptors import summarise
from cyclewise.ml.life.family import (
    Family,
    FittedSeries,
    batches,
    describe_series,
    within_blocks,
)
from cyclewise.ml.life.likelihood import Specimens
from cyclewise.ml.life.likeness import OWN
from cyclewise.ml.life.series import gather, scatter_tests
from cyclewise.ml.life.surface import Surface

MOST_ROUNDS = 25
# In decades of life, at any test.
TOLERANCE = 0.002
# New tests that exceed this share of a family's could change its spreads, so they are learned anew.
REFIT_SHARE = 0.3
X = dict(kpow=0.5)


def fit_family(name: str, tests: pl.DataFrame) -> Family:
    fit = _Fit(gather(tests))
    surface = Surface.around(name, fit.curves, fit.pivot)
    return fit.run(Family.untested(name, surface), learn=True)


def update_family(family: Family, tests: pl.DataFrame) -> Family:
    """Fit again only the blocks that the new tests touch, against what the rest have taught."""
    series = family.series
    if len(tests) > REFIT_SHARE * series["log_load"].list.len().sum():
        return fit_family(family.surface.family, _joined(series, tests))
    linked = pl.any_horizontal(
        pl.col(name).is_in(tests[name].implode()) for name in ("material", "campaign")
    )
    touched = whole_materials(series, series.select(linked).to_series())
    stale, kept = series.filter(touched), series.filter(~touched)
    precision, shift = family.precision, family.shift
    if len(stale):
        fitted = FittedSeries(family, stale)
        for rows in batches(fitted.block):
            old_precision, old_shift = fitted.solve(rows).surface_evidence()
            precision, shift = precision - old_precision, shift - old_shift
    fresh = gather(_joined(stale, tests)).with_columns(pl.col("block") + series["block"][-1] + 1)
    updated = _Fit(fresh).run(replace(family, precision=precision, shift=shift), learn=False)
    return replace(updated, series=pl.concat([kept, updated.series]))


def whole_materials(series: pl.DataFrame, chosen: pl.Series) -> pl.Series:
    for name in ("block", "material"):
        chosen = series[name].is_in(series[name].filter(chosen).implode())
    return chosen


def _joined(series: pl.DataFrame, tests: pl.DataFrame) -> pl.DataFrame:
    old = scatter_tests(series)
    return pl.concat([old, tests.select(old.columns)])


class _Fit:
    """One run of the iteration. Steepness, departure and scatter are held per material."""

    def __init__(self, series: pl.DataFrame) -> None:
        self.series = series
        self.curves = describe_series(series, summarise(series))
        self.material = series["material"].rle_id().to_numpy().astype(np.int64)
        self.pivot = series["pivot"].to_numpy()
        self.specimens = Specimens(series, self.material, self.pivot)
        self.batches = batches(series["block"].to_numpy())
        self.kernels = [within_blocks(self.curves, rows) for rows in self.batches]

    def run(self, start: Family, *, learn: bool) -> Family:
        """`start` holds the surface's evidence from every other block."""
        family = start
        count = self.material[-1] + 1
        steepness = self._mean(family.typical_steepness(self.curves, self.pivot))
        departure = np.ones(count)
        core = family.typical_scatter(steepness)
        self.specimens.start(core)
        before = np.inf
        for remaining in reversed(range(MOST_ROUNDS)):
            precision, shift = self.specimens.evidence()
            k = steepness[self.material]
            mean, basis = family.surface.design(self.curves, self.pivot, k)
            centred = shift - np.einsum("stu,su->st", precision, mean)
            solved = [
                Blocks.condition(
                    departure_covariance(
                        kernels, family.spreads, departure[self.material[rows], None]
                    ),
                    k[rows],
                    precision[rows],
                    centred[rows],
                    basis[rows],
                )
                for rows, kernels in zip(self.batches, self.kernels, strict=True)
            ]
            gains, pulls = zip(*(blocks.surface_evidence() for blocks in solved), strict=True)
            family = replace(
                family, precision=start.precision + sum(gains), shift=start.shift + sum(pulls)
            )
            terms, covariance = mean.copy(), np.empty_like(precision)
            for rows, blocks in zip(self.batches, solved, strict=True):
                offset, covariance[rows] = blocks.posterior(*family.weights)
                terms[rows] += offset
            robust, capped, freedom = self.specimens.refine(terms, covariance, core)

            fitted = np.einsum("nt,nt->n", self.specimens.powers, terms[self.specimens.series])
            if not remaining or np.abs(fitted - before).max() < TOLERANCE:
                break
            before = fitted
            spreads, departure = self._spreads(family, solved, k, departure)
            steepness = np.sqrt(steepness * np.maximum(self._mean(-terms[:, 1]), 1.0))
            if learn:
                scatter = _family_scatter(family, steepness, capped, freedom)
                family = replace(family, spreads=spreads, scatter=scatter)
            core = _shrunk(family.typical_scatter(steepness), robust, freedom)

        series = self.series.with_columns(
            steepness=k,
            departure=departure[self.material],
            scatter=_shrunk(family.typical_scatter(steepness), capped, freedom)[self.material],
            freedom=priors.SCATTER_WEIGHT + freedom[self.material],
            precision=precision.reshape(len(k), -1),
            shift=shift,
        )
        return replace(family, series=series)

    def _mean(self, per_series: np.ndarray) -> np.ndarray:
        return np.bincount(self.material, per_series) / np.bincount(self.material)

    def _spreads(
        self, family: Family, solved: list[Blocks], steepness: np.ndarray, departure: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """One of MacKay's fixed-point steps, for the spreads and each material's departure."""
        evidence = np.empty((2, *family.spreads.shape, len(steepness)))
        for rows, kernels, blocks in zip(self.batches, self.kernels, solved, strict=True):
            both = blocks.spread_evidence(*family.weights, steepness[rows])
            evidence[..., rows] = np.einsum("ktbij,ebij->ketbi", both, kernels)
        evidence *= family.spreads[..., None] ** 2
        evidence[:, OWN] *= departure[self.material]

        seen, expected = np.maximum(evidence.sum(-1), 0)
        weight = priors.SPREAD_WEIGHT
        variance = family.spreads**2 * seen + weight * priors.DEFAULT_SPREADS**2
        spreads = np.sqrt(variance / (expected + weight))

        seen, expected = (np.bincount(self.material, e[OWN].sum((0, 1))) for e in evidence)
        weight = priors.DEPARTURE_WEIGHT
        return spreads, (departure * seen + weight) / (expected + weight)


def _shrunk(typical: np.ndarray, squares: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    weight = priors.SCATTER_WEIGHT
    return np.sqrt((weight * typical**2 + squares) / (weight + freedom))


def _family_scatter(
    family: Family, steepness: np.ndarray, squares: np.ndarray, freedom: np.ndarray
) -> float:
    """Move the typical scatter towards the materials', each counting for what its tests can say."""
    typical = family.typical_scatter(steepness)
    ratio = (typical / _shrunk(typical, squares, freedom)) ** 2
    share = freedom / (priors.SCATTER_WEIGHT + freedom)
    weight = priors.FAMILY_SCATTER_WEIGHT / priors.SCATTER_WEIGHT
    gradient = np.sum(1 - ratio) + weight * 2 * np.log(priors.SCATTER / family.scatter)
    return float(family.scatter * np.exp(np.clip(gradient / (share.sum() + weight), -1, 1) / 2))
