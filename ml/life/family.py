"""Everything that has been learned about one family of materials."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from cyclewise.ml.life import priors
from cyclewise.ml.life.blocks import Blocks, combine, term_scales
from cyclewise.ml.life.descriptors import Descriptors
from cyclewise.ml.life.inputs import LABELS, NUMBERS, OUTCOMES, SERIES
from cyclewise.ml.life.likeness import likeness
from cyclewise.ml.life.materials import Materials
from cyclewise.ml.life.surface import Surface

_SERIES_SCHEMA = {
    **dict.fromkeys(["material", "campaign", *LABELS], pl.String()),
    **dict.fromkeys(
        [*NUMBERS, "pivot", "steepness", "departure", "scatter", "freedom"], pl.Float64()
    ),
    **dict.fromkeys(["log_load", "log_life"], pl.List(pl.Float64)),
    "runout": pl.List(pl.Boolean),
    "block": pl.Int64(),
    "precision": pl.Array(pl.Float64, priors.TERMS**2),
    "shift": pl.Array(pl.Float64, priors.TERMS),
}


@dataclass(frozen=True)
class Family:
    """`series` has a row per curve, sorted by block, with its tests and their Gaussian summary.

    `precision` and `shift` are the natural parameters of the surface's weights. `scatter` is the
    typical specimen scatter at a steepness of one.
    """

    surface: Surface
    series: pl.DataFrame
    spreads: np.ndarray
    scatter: float
    precision: np.ndarray
    shift: np.ndarray

    @classmethod
    def untested(cls, surface: Surface) -> Self:
        """The priors alone."""
        series = pl.DataFrame(schema=_SERIES_SCHEMA)
        nothing = np.empty(0)
        size = surface.over(Descriptors.stated_in(series), nothing).design(nothing)[1].shape[-1]
        return cls(
            surface,
            series,
            spreads=priors.FAMILIES[surface.family].spreads,
            scatter=priors.SCATTER,
            precision=np.eye(size),
            shift=np.zeros(size),
        )

    @cached_property
    def weights(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean of the surface's weights, and a square root of their covariance."""
        root = np.linalg.inv(np.linalg.cholesky(self.precision)).T
        return root @ (root.T @ self.shift), root

    def typical_scatter(self, steepness: np.ndarray) -> np.ndarray:
        return self.scatter * np.sqrt(steepness)


class FittedSeries:
    """Whole blocks of a family's series, as arrays from which any block can be solved again."""

    def __init__(self, family: Family, series: pl.DataFrame) -> None:
        self.family = family
        self.materials = Materials(series)
        self.curves = self.materials.curves
        self.block = series["block"].to_numpy()
        steepness = series["steepness"].to_numpy()
        self.scales = term_scales(steepness, series["departure"].to_numpy())
        self.precision = series["precision"].to_numpy().reshape(-1, priors.TERMS, priors.TERMS)
        patch = family.surface.over(self.curves, series["pivot"].to_numpy())
        mean, self.basis = patch.design(steepness)
        self.shift = series["shift"].to_numpy() - np.einsum("stu,su->st", self.precision, mean)

    def rows(self, block: int) -> np.ndarray:
        return np.arange(*np.searchsorted(self.block, [block, block + 1]))

    def solve(self, rows: np.ndarray) -> Blocks:
        """`rows` is (blocks, series)."""
        relative = combine(within_blocks(self.curves, rows), self.family.spreads)
        return Blocks.condition(
            relative, self.scales[rows], self.precision[rows], self.shift[rows], self.basis[rows]
        )


def ungather(series: pl.DataFrame) -> pl.DataFrame:
    """Return one row per test again."""
    return series.select(*SERIES, *OUTCOMES).explode(OUTCOMES)


def within_blocks(curves: Descriptors, rows: np.ndarray) -> np.ndarray:
    """The kernels among the series of each block; `rows` is (blocks, series)."""
    return likeness(curves[rows[:, :, None]], curves[rows[:, None, :]])


def batches(block: np.ndarray) -> list[np.ndarray]:
    """Group sorted block numbers into row indices of shape (blocks, series), one for each size."""
    _, starts, sizes = np.unique(block, return_index=True, return_counts=True)
    return [starts[sizes == size, None] + np.arange(size) for size in np.unique(sizes)]


def blocks_linked_to(series: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    """Mark the series of every block that shares a material or a campaign with `rows`."""
    names = ("material", "campaign")
    tested, asked = (frame.select(pl.col(names).hash()).to_numpy().T for frame in (series, rows))
    linked = np.isin(tested[0], asked[0]) | np.isin(tested[1], asked[1])
    # A large material spans several blocks, and is only ever taken whole.
    block = series["block"].to_numpy()
    return pl.Series(np.isin(block, block[np.isin(tested[0], tested[0][linked])]))
