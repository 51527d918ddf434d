"""What a fitted family believes about any curves, tested or not."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from cyclewise.ml.life import priors
from cyclewise.ml.life.blocks import Blocks, combine, term_scales
from cyclewise.ml.life.curves import Beliefs
from cyclewise.ml.life.descriptors import Descriptors
from cyclewise.ml.life.family import Family, FittedSeries, blocks_linked_to
from cyclewise.ml.life.likeness import likeness
from cyclewise.ml.life.materials import NOT_FOUND, find, take
from cyclewise.ml.life.support import LoadRange, outside
from cyclewise.ml.life.surface import Patch

# Curves are handled this many at a time, so that the work stays in the processor's cache.
CHUNK = 2048
# A curve may bend over its material's fractures, and at least this many decades of life each way.
LEAST_REACH = 0.75


@dataclass(frozen=True)
class _Projection:
    """Curves seen from one block. Arrays start (terms, curves)."""

    terms: np.ndarray
    surface: np.ndarray
    cross: np.ndarray
    gained: np.ndarray


class Posterior:
    """The curves named by `asked`, a frame with the columns of `SERIES`."""

    def __init__(self, family: Family, asked: pl.DataFrame) -> None:
        self.family = family
        series = family.series.filter(blocks_linked_to(family.series, asked))
        self.fitted = FittedSeries(family, series)
        materials = self.fitted.materials
        self.stated = Descriptors.stated_in(asked)
        self.curves = materials.complete(self.stated)
        found = materials.find(self.stated)
        self._tested, broken = LoadRange.of_series(series)
        self.broken = broken.merged(materials.starts).take(found)

        # A new material joins the block of its campaign, if that is known.
        own = take(materials.starts, found, NOT_FOUND)
        nearest = np.where(
            own == NOT_FOUND, find(self.curves.campaign, self.fitted.curves.campaign), own
        )
        self.first_block = take(self.fitted.block, nearest, NOT_FOUND)
        last_block = np.maximum.reduceat(self.fitted.block, materials.starts)
        self.last_block = np.maximum(take(last_block, found, NOT_FOUND), self.first_block)
        self.pivot = take(series["pivot"].to_numpy(), nearest, family.surface.pivot)

        self.freedom = take(series["freedom"].to_numpy(), own, priors.SCATTER_WEIGHT)
        self.steepness, self.scatter = (
            take(series[name].to_numpy(), own) for name in ("steepness", "scatter")
        )
        for rows in _chunks(np.flatnonzero(own == NOT_FOUND)):
            self.steepness[rows] = self._patch(rows).typical_steepness(family.weights[0])
            self.scatter[rows] = family.typical_scatter(self.steepness[rows])
        self.scales = term_scales(self.steepness, take(series["departure"].to_numpy(), own, 1.0))

    def tested_loads(self) -> LoadRange:
        return self._tested.around(self.curves, self.fitted.materials)

    def outside(self) -> dict[str, np.ndarray]:
        return outside(self.stated, self.fitted.materials, self.broken)

    def _patch(self, rows: np.ndarray) -> Patch:
        return self.family.surface.over(self.curves[rows], self.pivot[rows])

    def beliefs(self) -> Beliefs:
        count = len(self.pivot)
        terms = np.empty((count, priors.TERMS))
        covariance = np.full((count, priors.TERMS, priors.TERMS), np.inf)
        for block, members in self._members():
            solved = self._solve(block)
            for rows in _chunks(members):
                seen = self._project(rows, block, solved)
                doubt = _inner(seen.surface, seen.surface) - _inner(seen.gained, seen.cross)
                doubt += self._prior(rows, rows).T[:, :, None] * np.eye(priors.TERMS)
                # A material that was cut into several blocks answers from the best informed.
                better = doubt[:, 0, 0] < covariance[rows, 0, 0]
                terms[rows[better]], covariance[rows[better]] = seen.terms.T[better], doubt[better]
        pivot, reach = self.pivot, LEAST_REACH / self.steepness
        return Beliefs(
            terms,
            covariance,
            pivot,
            lowest=np.fmin(self.broken.least, pivot - reach),
            highest=np.fmax(self.broken.greatest, pivot + reach),
            scatter=self.scatter,
            freedom=self.freedom,
        )

    def joint_covariance(self, curve: np.ndarray, log_load: np.ndarray) -> np.ndarray:
        """The covariance of median log life among conditions of one material."""
        block = int(self.first_block[0])
        seen = self._project(curve, block, self._solve(block))
        powers = np.vander(log_load - self.pivot[curve], priors.TERMS, increasing=True).T
        surface, cross, gained = (
            np.einsum("tc,tcw->cw", powers, part)
            for part in (seen.surface, seen.cross, seen.gained)
        )
        prior = self._prior(curve[:, None], curve[None, :])
        own = np.einsum("ti,tij,tj->ij", powers, prior, powers)
        return own - gained @ cross.T + surface @ surface.T

    def _members(self) -> Iterator[tuple[int, np.ndarray]]:
        first, last = self.first_block, self.last_block
        order = np.argsort(first, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(first[order])) + 1):
            for block in range(first[rows[0]], last[rows].max() + 1):
                yield block, rows[last[rows] >= block]

    def _solve(self, block: int) -> Blocks | None:
        return None if block == NOT_FOUND else self.fitted.solve(self.fitted.rows(block)[None])

    def _prior(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        relative = combine(likeness(self.curves[a], self.curves[b]), self.family.spreads)
        return relative * np.moveaxis(self.scales[a] * self.scales[b], -1, 0)

    def _project(self, rows: np.ndarray, block: int, solved: Blocks | None) -> _Projection:
        weights, root = self.family.weights
        mean, basis = self._patch(rows).design(self.steepness[rows])
        basis = basis.swapaxes(0, 1)
        terms = mean.T + basis @ weights
        if solved is None:
            nothing = np.empty((priors.TERMS, len(rows), 0))
            return _Projection(terms, basis @ root, nothing, nothing)

        tested = self.fitted.rows(block)
        kernels = likeness(self.curves[rows[:, None]], self.fitted.curves[tested[None, :]])
        own = combine(kernels, self.family.spreads)
        own *= self.scales[rows].T[:, :, None]
        own *= self.fitted.scales[tested].T[:, None, :]

        def by_term(matrix: np.ndarray) -> np.ndarray:
            return own @ matrix.reshape(len(tested), priors.TERMS, -1).swapaxes(0, 1).copy()

        cross = np.zeros((*own.shape, priors.TERMS))
        for term in range(priors.TERMS):
            cross[term, :, :, term] = own[term]
        return _Projection(
            terms + by_term(solved.unexplained(weights)[0])[..., 0],
            (basis - by_term(solved.gained_basis[0])) @ root,
            cross.reshape(priors.TERMS, len(rows), -1),
            by_term(solved.gain[0]),
        )


def _inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """From two (terms, curves, n) arrays to (curves, terms, terms)."""
    return np.vecdot(a[:, None], b[None, :]).transpose(2, 0, 1)


def _chunks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[start : start + CHUNK] for start in range(0, len(rows), CHUNK))
