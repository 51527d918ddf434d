"""What a fitted family believes about any curves, tested or not."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement
from typing import TypeVar

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from cyclewise.ml.life import priors
from cyclewise.ml.life.blocks import combine, term_scales
from cyclewise.ml.life.curves import Beliefs
from cyclewise.ml.life.descriptors import Descriptors
from cyclewise.ml.life.family import Family, FittedSeries, blocks_linked_to
from cyclewise.ml.life.likeness import likeness
from cyclewise.ml.life.materials import NOT_FOUND, find, take
from cyclewise.ml.life.regimes import Regimes
from cyclewise.ml.life.support import LoadRange, outside
from cyclewise.ml.life.surface import by_term

# Curves are handled this many at a time, so that the work stays in the processor's cache.
CHUNK = 1024
CHUNKS_WORTH_THREADS, MOST_THREADS = 8, 4
# A curve may bend over its material's fractures, and at least this many decades of life each way.
LEAST_REACH = 0.4

Result = TypeVar("Result")


@dataclass(frozen=True)
class _Block:
    """A solved block, laid out for prediction. Arrays start (terms, series)."""

    curves: Descriptors
    scales: np.ndarray
    pull: np.ndarray
    surface: np.ndarray
    gain: np.ndarray

    @classmethod
    def solve(cls, fitted: FittedSeries, block: int) -> "_Block":
        rows = fitted.rows(block)
        solved, (weights, root) = fitted.solve(rows[None]), fitted.family.weights
        pairs = (len(rows), priors.TERMS)
        return cls(
            fitted.curves[rows],
            fitted.scales[rows].T,
            pull=solved.unexplained(weights).reshape(pairs).T.copy(),
            surface=(solved.gained_basis @ root).reshape(*pairs, -1).swapaxes(0, 1).copy(),
            gain=solved.gain.reshape(*pairs, *pairs).transpose(1, 0, 3, 2).copy(),
        )


@dataclass(frozen=True)
class _Projection:
    """Curves seen from one block. Arrays start (terms, curves).

    `surface` is each term's response to the doubt that is left in the surface, and `cross` its
    prior covariance with the same term of the block's series.
    """

    terms: np.ndarray
    surface: np.ndarray
    cross: np.ndarray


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

        # A kind of test that the material never had takes its widest scatter, as a mere belief.
        self._regimes, scatters = Regimes(materials), series["scatter"].to_numpy()
        scatter, freedom = self._regimes.greatest(
            self.curves, scatters, series["freedom"].to_numpy()
        )
        widest = take(np.maximum.reduceat(scatters, materials.starts), found)
        self.scatter = np.fmin(scatter, widest)
        self.freedom = np.nan_to_num(freedom, nan=priors.SCATTER_WEIGHT)
        self.steepness = take(series["steepness"].to_numpy(), own)
        for rows in _chunks(np.flatnonzero(own == NOT_FOUND)):
            patch = family.surface.over(self.curves[rows], self.pivot[rows])
            self.steepness[rows] = patch.typical_steepness(family.weights[0])
            self.scatter[rows] = family.typical_scatter(self.steepness[rows])
        self.scales = term_scales(self.steepness, take(series["departure"].to_numpy(), own, 1.0))

    def tested_loads(self) -> LoadRange:
        return self._tested.around(self.curves, self.fitted.materials, self._regimes)

    def surrounded_loads(self) -> LoadRange:
        return self._tested.across_slenderness(self.curves, self.fitted.materials)

    def outside(self) -> dict[str, np.ndarray]:
        return outside(self.stated, self.fitted.materials, self.broken)

    def beliefs(self) -> Beliefs:
        count = len(self.pivot)
        terms = np.empty((count, priors.TERMS))
        covariance = np.full((count, priors.TERMS, priors.TERMS), np.inf)
        for block, members in self._members():
            chunks = _chunks(members)
            believe = partial(self._believe, self._solve(block))
            for rows, (mean, doubt) in zip(chunks, _on_cores(believe, chunks), strict=True):
                # A material that was cut into several blocks answers from the best informed.
                better = doubt[:, 0, 0] < covariance[rows, 0, 0]
                terms[rows[better]], covariance[rows[better]] = mean[better], doubt[better]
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
        asked, solved = self.curves[curve], self._solve(int(self.first_block[0]))
        seen = self._project(asked, curve, solved)
        powers = np.vander(log_load - self.pivot[curve], priors.TERMS, increasing=True).T
        scaled = powers * self.scales[curve].T
        prior = combine(likeness(asked[:, None], asked), self.family.spreads)
        surface = np.einsum("tc,tcw->cw", powers, seen.surface)
        covariance = np.einsum("ti,tij,tj->ij", scaled, prior, scaled) + surface @ surface.T
        if solved:
            cross = np.hstack(list(powers[..., None] * seen.cross))
            covariance -= cross @ solved.gain.reshape(cross.shape[1], -1) @ cross.T
        return covariance

    def _believe(self, solved: _Block | None, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the curves' terms and their covariance, as one block has them."""
        asked = self.curves[rows]
        seen = self._project(asked, rows, solved)
        prior = combine(likeness(asked, asked), self.family.spreads) * self.scales[rows].T ** 2
        doubt = np.empty((len(rows), priors.TERMS, priors.TERMS))
        for t, u in combinations_with_replacement(range(priors.TERMS), 2):
            value = np.vecdot(seen.surface[t], seen.surface[u]) + prior[t] * (t == u)
            if solved:
                value -= np.vecdot(seen.cross[t] @ solved.gain[t, :, u], seen.cross[u])
            doubt[:, t, u] = doubt[:, u, t] = value
        return seen.terms.T, doubt

    def _members(self) -> Iterator[tuple[int, np.ndarray]]:
        first, last = self.first_block, self.last_block
        order = np.argsort(first, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(first[order])) + 1):
            for block in range(first[rows[0]], last[rows].max() + 1):
                yield block, rows[last[rows] >= block]

    def _solve(self, block: int) -> _Block | None:
        return None if block == NOT_FOUND else _Block.solve(self.fitted, block)

    def _project(self, asked: Descriptors, rows: np.ndarray, block: _Block | None) -> _Projection:
        weights, root = self.family.weights
        patch = self.family.surface.over(asked, self.pivot[rows])
        mean, features = patch.features(self.steepness[rows])
        own = by_term(features)
        terms = mean.T + [part @ weights[mine] for part, mine in zip(features, own, strict=True)]
        surface = np.stack([part @ root[mine] for part, mine in zip(features, own, strict=True)])
        if block is None:
            return _Projection(terms, surface, np.empty(0))
        cross = combine(likeness(asked[:, None], block.curves), self.family.spreads)
        cross *= self.scales[rows].T[:, :, None]
        cross *= block.scales[:, None, :]
        surface -= cross @ block.surface
        return _Projection(terms + (cross @ block.pull[..., None])[..., 0], surface, cross)


def _chunks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + CHUNK] for start in range(0, len(rows), CHUNK)]


def _on_cores(work: Callable[[np.ndarray], Result], chunks: list[np.ndarray]) -> list[Result]:
    if len(chunks) < CHUNKS_WORTH_THREADS:
        return [work(rows) for rows in chunks]
    # The matrices are too small for BLAS to share well, and its threads would fight these.
    with threadpool_limits(1), ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        return list(pool.map(work, chunks))
