"""Everything that has been learned about one family of materials."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cyclewise.ml.life import priors
from cyclewise.ml.life.blocks import Blocks, departure_covariance
from cyclewise.ml.life.descriptors import Descriptors, complete, describe, summarise, with_ordinary
from cyclewise.ml.life.inputs import LABELS, NUMBERS
from cyclewise.ml.life.likeness import likeness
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
    def untested(cls, name: str, surface: Surface | None = None) -> "Family":
        """The priors alone."""
        surface = surface or Surface.textbook(name)
        series, size = pl.DataFrame(schema=_SERIES_SCHEMA), surface.size
        return cls(
            surface, series, priors.DEFAULT_SPREADS, priors.SCATTER, np.eye(size), np.zeros(size)
        )

    @cached_property
    def weights(self) -> tuple[np.ndarray, np.ndarray]:
        return solve_weights(self.precision, self.shift)

    def typical_steepness(self, curves: Descriptors, pivot: np.ndarray) -> np.ndarray:
        """The steepness that the surface alone gives these curves."""
        textbook = np.full(len(pivot), priors.FAMILIES[self.surface.family].steepness)
        mean, basis = self.surface.design(curves, pivot, textbook)
        return np.maximum(-mean[:, 1] - basis[:, 1] @ self.weights[0], 1.0)

    def typical_scatter(self, steepness: np.ndarray) -> np.ndarray:
        return self.scatter * steepness**priors.SCATTER_POWER


class FittedSeries:
    """Whole blocks of a family's series, as arrays from which any block can be solved again."""

    def __init__(self, family: Family, series: pl.DataFrame) -> None:
        self.family = family
        self.materials = summarise(series)
        self.curves = describe_series(series, self.materials)
        self.block = series["block"].to_numpy()
        self.steepness = series["steepness"].to_numpy()
        self.departure = series["departure"].to_numpy()
        self.precision = series["precision"].to_numpy().reshape(-1, priors.TERMS, priors.TERMS)
        pivot = series["pivot"].to_numpy()
        mean, self.basis = family.surface.design(self.curves, pivot, self.steepness)
        self.shift = series["shift"].to_numpy() - np.einsum("stu,su->st", self.precision, mean)

    def rows(self, block: int) -> np.ndarray:
        return np.arange(*np.searchsorted(self.block, [block, block + 1]))

    def solve(self, rows: np.ndarray) -> Blocks:
        """`rows` is (blocks, series)."""
        relative = departure_covariance(
            within_blocks(self.curves, rows), self.family.spreads, self.departure[rows][..., None]
        )
        return Blocks.condition(
            relative, self.steepness[rows], self.precision[rows], self.shift[rows], self.basis[rows]
        )


def describe_series(series: pl.DataFrame, materials: pl.DataFrame) -> Descriptors:
    return describe(complete(with_ordinary(series), materials))


def within_blocks(curves: Descriptors, rows: np.ndarray) -> np.ndarray:
    """The kernels among the series of each block; `rows` is (blocks, series)."""
    return likeness(curves[rows[:, :, None]], curves[rows[:, None, :]])


def batches(block: np.ndarray) -> list[np.ndarray]:
    """Group sorted block numbers into row indices of shape (blocks, series), one for each size."""
    _, starts, sizes = np.unique(block, return_index=True, return_counts=True)
    return [starts[sizes == size, None] + np.arange(size) for size in np.unique(sizes)]


def solve_weights(precision: np.ndarray, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of the surface's weights, and a square root of their covariance."""
    root = np.linalg.inv(np.linalg.cholesky(precision)).T
    return root @ (root.T @ shift), root
