"""What a fitted family believes about any curves, tested or not."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from cyclewise.ml.life import priors
from cyclewise.ml.life.blocks import Blocks, departure_covariance, term_scales
from cyclewise.ml.life.curves import Beliefs
from cyclewise.ml.life.descriptors import complete, describe
from cyclewise.ml.life.family import Family, FittedSeries
from cyclewise.ml.life.likeness import likeness

# Curves are handled this many at a time, so that the work stays in the processor's cache.
CHUNK = 2048
# A curve may bend over its material's fractures, and at least this many decades of life each way.
LEAST_REACH = 0.75
NO_BLOCK = -1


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
        series = family.series
        linked = pl.any_horizontal(
            pl.col(name).is_in(asked[name].unique().implode()) for name in ("material", "campaign")
        )
        self.series = series.filter(pl.col("block").is_in(pl.col("block").filter(linked).implode()))
        self.fitted = FittedSeries(family, self.series)
        self.completed = complete(asked, self.fitted.materials)
        self.curves = describe(self.completed)
        self._adopt_states()

    def _adopt_states(self) -> None:
        """Give each curve its material's state. A new material starts from its campaign's."""
        broke = pl.col("log_load").list.gather(
            pl.col("runout").list.eval(pl.element().not_().arg_true())
        )
        blocks = [pl.col("block").min().alias("first"), pl.col("block").max().alias("last")]
        by_material = self.series.group_by("material").agg(
            pl.col("pivot", "steepness", "departure", "scatter", "freedom").first(),
            *blocks,
            lowest=broke.list.min().min(),
            highest=broke.list.max().max(),
        )
        by_campaign = self.series.group_by("campaign").agg(
            kin_pivot=pl.col("pivot").median(), kin_block=pl.col("block").min()
        )
        state = (
            self.completed.select("material", "campaign")
            .join(by_material, on="material", how="left", maintain_order="left")
            .join(by_campaign, on="campaign", how="left", maintain_order="left")
            .with_columns(
                pl.col("first", "last").fill_null(pl.col("kin_block")).fill_null(NO_BLOCK),
                pl.coalesce("pivot", "kin_pivot", self.family.surface.centre[-1]),
                pl.col("departure").fill_null(1.0),
                pl.col("freedom").fill_null(priors.SCATTER_WEIGHT),
            )
        )
        self.state = {
            name: state[name].to_numpy(writable=True)
            for name in state.columns
            if name not in ("material", "campaign")
        }
        for rows in _chunks(np.flatnonzero(np.isnan(self.state["steepness"]))):
            steepness = self.family.typical_steepness(self.curves[rows], self.state["pivot"][rows])
            self.state["steepness"][rows] = steepness
            self.state["scatter"][rows] = self.family.typical_scatter(steepness)

    def beliefs(self) -> Beliefs:
        count = len(self.completed)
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
        pivot, reach = self.state["pivot"], LEAST_REACH / self.state["steepness"]
        return Beliefs(
            terms,
            covariance,
            pivot,
            lowest=np.fmin(self.state["lowest"], pivot - reach),
            highest=np.fmax(self.state["highest"], pivot + reach),
            scatter=self.state["scatter"],
            freedom=self.state["freedom"],
        )

    def joint_covariance(self, curve: np.ndarray, log_load: np.ndarray) -> np.ndarray:
        """The covariance of median log life among conditions of one material."""
        block = int(self.state["first"][0])
        seen = self._project(curve, block, self._solve(block))
        powers = np.vander(log_load - self.state["pivot"][curve], priors.TERMS, increasing=True).T
        surface, cross, gained = (
            np.einsum("tc,tcw->cw", powers, part)
            for part in (seen.surface, seen.cross, seen.gained)
        )
        prior = self._prior(curve[:, None], curve[None, :])
        own = np.einsum("ti,tij,tj->ij", powers, prior, powers)
        return own - gained @ cross.T + surface @ surface.T

    def _members(self) -> Iterator[tuple[int, np.ndarray]]:
        first, last = self.state["first"], self.state["last"]
        order = np.argsort(first, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(first[order])) + 1):
            for block in range(first[rows[0]], last[rows].max() + 1):
                yield block, rows[last[rows] >= block]

    def _solve(self, block: int) -> Blocks | None:
        return None if block == NO_BLOCK else self.fitted.solve(self.fitted.rows(block)[None])

    def _prior(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        kernels = likeness(self.curves[a], self.curves[b])
        relative = departure_covariance(kernels, self.family.spreads, self.state["departure"][a])
        scales = term_scales(self.state["steepness"][a]) * term_scales(self.state["steepness"][b])
        return relative * np.moveaxis(scales, -1, 0)

    def _project(self, rows: np.ndarray, block: int, solved: Blocks | None) -> _Projection:
        weights, root = self.family.weights
        steepness = self.state["steepness"][rows]
        mean, basis = self.family.surface.design(
            self.curves[rows], self.state["pivot"][rows], steepness
        )
        basis = basis.swapaxes(0, 1)
        terms = mean.T + basis @ weights
        if solved is None:
            nothing = np.empty((priors.TERMS, len(rows), 0))
            return _Projection(terms, basis @ root, nothing, nothing)

        tested = self.fitted.rows(block)
        kernels = likeness(self.curves[rows[:, None]], self.fitted.curves[tested[None, :]])
        own = departure_covariance(kernels, self.family.spreads, self.fitted.departure[tested])
        own *= term_scales(steepness).T[:, :, None]
        own *= term_scales(self.fitted.steepness[tested]).T[:, None, :]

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
