"""The knee and the two slopes of a curve, as engineers state them."""

import numpy as np
import polars as pl

from cyclewise.ml.life.questions import Part
from cyclewise.ml.life.spline import PARAMETERS

_QUANTITIES = ["knee_cycles", "knee_load", "k_1", "k_2"]
SHAPE = {
    "has_knee": pl.Boolean,
    "longest_cycles": pl.Float64,
    **{name + end: pl.Float64 for name in _QUANTITIES for end in ("", "_lower", "_upper")},
}
DRAWS, POINTS = 200, 25
# The tests show a knee if k is at least this many times greater beyond it, with this probability.
KNEE_RATIO, KNEE_PROBABILITY = 2.0, 0.9
# The lines span at least this many decades of life.
LEAST_SPAN = 1.0


def fit_shape(part: Part, level: float) -> dict[str, np.ndarray | pl.Series]:
    """Fit two lines to each median curve, over the lives that its material was tested to.

    Bounds come from the same fit to draws from the posterior. Where the tests show no knee, `k_1`
    is that of one line, and the knee and `k_2` are null.
    """
    spline, quantiles = part.posterior.spline, part.quantiles
    # The same draws serve every curve, so that answers repeat exactly.
    normals = np.random.default_rng(0).standard_normal((DRAWS // 2, PARAMETERS))
    normals = np.vstack([np.zeros(PARAMETERS), normals, -normals])
    rows = []
    for curve, (least, broken, longest) in enumerate(_tested_lives(part)):
        draws = quantiles.mean[curve] + normals @ np.linalg.cholesky(quantiles.covariance[curve]).T
        strengths = spline.strengths(draws)
        strengths[0] = quantiles.unlimited[curve]

        def between(low: float, high: float, table: np.ndarray = strengths) -> tuple:
            slack = max(LEAST_SPAN - (high - low), 0) / 2
            lives = np.linspace(low - slack, high + slack, POINTS)
            cell, share = spline.locate(lives)
            return lives, table[:, cell] * (1 - share) + table[:, cell + 1] * share

        fitted, flattening = _two_lines(*between(least, longest))
        has_knee = np.mean(flattening[1:] > KNEE_RATIO) >= KNEE_PROBABILITY
        if not has_knee:
            lives, values = between(least, broken)
            fitted[:] = np.nan
            fitted[2] = -1 / np.polyfit(lives, values.T, 1)[0]
        lower, upper = np.quantile(fitted[:, 1:], [(1 - level) / 2, (1 + level) / 2], axis=1)
        ends = [fitted[:, 0], np.minimum(lower, fitted[:, 0]), np.maximum(upper, fitted[:, 0])]
        rows.append([has_knee, 10**longest, *np.column_stack(ends).ravel()])
    columns = dict(zip(SHAPE, np.array(rows)[part.curve].T, strict=True))
    return columns | {"has_knee": columns["has_knee"] > 0}


def _tested_lives(part: Part) -> np.ndarray:
    """(curves, 3): the log of the material's shortest life, longest fracture and longest test."""
    materials, pivot = part.posterior.materials, part.posterior.spline.pivot
    tests = materials.table.select("material", "cycles", "runout").explode("cycles", "runout")
    life = pl.col("cycles").log10()
    lives = tests.group_by("material", maintain_order=True).agg(
        least=life.min().fill_null(pivot - 1),
        broken=life.filter(~pl.col("runout")).max().fill_null(life.min()).fill_null(pivot + 1),
        longest=life.max().fill_null(pivot + 1),
    )
    grid = part.posterior.spline.grid
    return lives.drop("material").to_numpy().clip(grid[0], grid[-1])[part.posterior.curves.material]


def _two_lines(lives: np.ndarray, strengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `_QUANTITIES` of each row of `strengths`, and its k_2 / k_1 at the first's knee."""
    knees = np.linspace(lives[2], lives[-3], 2 * POINTS)
    beyond = lives - knees[:, None]
    basis = np.stack([np.ones_like(beyond), np.minimum(beyond, 0), np.maximum(beyond, 0)], axis=-1)
    weights = np.linalg.pinv(basis) @ strengths.T
    best = ((basis @ weights - strengths.T) ** 2).sum(axis=1).argmin(axis=0)
    level, first, second = weights[best, :, np.arange(len(best))].T
    # A least-squares line through a level tail can rise a little.
    k_1, k_2 = -1 / np.minimum([first, second], -1e-3)
    _, before, after = np.minimum(weights[best[0]], -1e-3)
    return np.array([10 ** knees[best], 10**level, k_1, k_2]), before / after
