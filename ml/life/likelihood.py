"""What each test says about its curve, as a Gaussian site on the curve's parameters.

A specimen at log load x has broken by log life y with probability F(z), where F is the logistic
function, z = (x - h(y)) / s(x), h is the median strength and s the scatter. A fracture contributes
the density F'(z) |h'(y)| / s(x), and a run-out 1 - F(z).

The sites are those of a variational Gaussian approximation (Opper and Archambeau 2009): the
gradient and curvature of the log likelihood, averaged over the posterior of z.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cyclewise.ml.life.spline import PARAMETERS, SCATTER, SLOPES, TREND, Spline

# The standard deviation of the logistic distribution of scale one.
LOGISTIC_SD = np.pi / np.sqrt(3)
# Loads within 1% of one another are the same load.
SAME_LOG_LOAD = float(np.log10(1.01))
# Replicates count as independent while their own scatter is at least this share of the variance.
PURE_SHARE = 0.6


@dataclass(frozen=True)
class Sites:
    """Natural parameters, (series, parameters, parameters) and (series, parameters)."""

    precision: np.ndarray
    shift: np.ndarray


@dataclass(frozen=True)
class Linearisation:
    """For each test: z, its gradient, and the gradient of the log Jacobian log(|h'| / s)."""

    z: np.ndarray
    gradient: np.ndarray
    jacobian_gradient: np.ndarray


class Likelihood:
    """The tests of a table of series. Arrays have an entry per test, with a series' adjacent."""

    def __init__(self, spline: Spline, series: pl.DataFrame, outlier_z: float) -> None:
        self.spline, self.outlier_z = spline, outlier_z
        self.counts = series["load"].list.len().to_numpy().astype(np.intp)
        self.starts = np.cumsum(self.counts) - self.counts
        self.series = np.repeat(np.arange(len(series)), self.counts)
        self.log_load, self.log_life = (np.log10(flat(series, name)) for name in ("load", "cycles"))
        self.broke = ~flat(series, "runout")
        self._material = series["material"].rle_id().to_numpy().astype(np.intp)[self.series]
        # Each series' loads are sorted, so these keys rise throughout.
        keys = 1000 * self.series + self.log_load
        self._neighbours = np.searchsorted(keys, [keys - SAME_LOG_LOAD, keys + SAME_LOG_LOAD])
        self._by_count = [
            (
                rows := np.flatnonzero(self.counts == count),
                self.starts[rows, None] + np.arange(count),
            )
            for count in np.unique(self.counts)
        ]

    def linearise(self, parameters: np.ndarray) -> Linearisation:
        spline, own = self.spline, parameters[self.series]
        strength = spline.interpolate(spline.strengths(parameters), self.series, self.log_life)
        gradient = -spline.interpolate(spline.gradients(parameters), self.series, self.log_life)
        position = spline.position(own, self.log_load[:, None])[:, 0]
        scatter = np.exp(own[:, SCATTER] + own[:, TREND] * position)
        z = (self.log_load - strength) / scatter
        gradient /= scatter[:, None]
        gradient[:, SCATTER], gradient[:, TREND] = -z, -z * position
        jacobian = np.zeros_like(gradient)
        jacobian[:, SLOPES] = spline.basis[spline.locate(self.log_life)[0]]
        jacobian[:, SCATTER], jacobian[:, TREND] = -1, -position
        return Linearisation(z, gradient, jacobian)

    def variance(self, tests: Linearisation, covariance: np.ndarray) -> np.ndarray:
        """The posterior variance of each test's z that comes from the median curve."""
        variance = np.empty(len(tests.z))
        for rows, own in self._by_count:
            gradient = tests.gradient[own, :SCATTER]
            variance[own] = np.vecdot(gradient @ covariance[rows, :SCATTER, :SCATTER], gradient)
        return variance

    def sites(self, parameters: np.ndarray, tests: Linearisation, variance: np.ndarray) -> Sites:
        z = tests.z
        # The mean of a logistic function of a Gaussian variable, after MacKay (1992).
        widening = np.sqrt(1 + np.pi / 8 * variance)
        failed = (1 + np.tanh(z / widening / 2)) / 2
        score = np.where(self.broke, 1 - 2 * failed, -failed)
        curvature = (1 + self.broke) * failed * (1 - failed) / widening
        # A wild test has a bounded effect on the scatter, and a vanishing one on the median.
        excess = np.where(self.broke, z, np.maximum(z, 0)) / widening / self.outlier_z
        weight = (1 + excess**4) ** -0.25 / self._design_effect(z)
        # What the curve can absorb of a test, its leverage, is no evidence of scatter, as in REML.
        jacobian = self.broke - np.minimum(curvature * variance, 1)
        # In the tails the curvature vanishes, and a Newton step would have no end.
        curvature = np.maximum(curvature, np.abs(score) / (2 * np.abs(z) + 4 * widening))

        gradient = score[:, None] * tests.gradient + jacobian[:, None] * tests.jacobian_gradient
        roots = np.stack(
            [
                np.sqrt(weight * curvature)[:, None] * tests.gradient,
                np.sqrt(weight * np.abs(jacobian))[:, None] * tests.jacobian_gradient,
            ],
            axis=1,
        )
        precision = np.empty((len(parameters), PARAMETERS, PARAMETERS))
        for rows, own in self._by_count:
            root = roots[own].reshape(len(rows), -1, PARAMETERS)
            precision[rows] = root.mT @ root
        total = np.add.reduceat(weight[:, None] * gradient, self.starts)
        return Sites(precision, total + np.vecdot(precision, parameters[:, None]))

    def _design_effect(self, z: np.ndarray) -> np.ndarray:
        """By how much each test's neighbours in load repeat it (Kish's design effect).

        Specimens at one load that agree far better than the curve fits them share an error.
        """
        low, high = self._neighbours
        broken, total = (np.append(0, np.cumsum(values)) for values in (self.broke, self.broke * z))
        count = np.maximum(broken[high] - broken[low], 1)
        squares = self.broke * ((z - (total[high] - total[low]) / count) / LOGISTIC_SD) ** 2
        freedom = np.bincount(self._material, self.broke * (1 - 1 / count))
        # The pure error's share of the variance, with one degree of freedom that says it is all.
        pure = (np.bincount(self._material, squares) + 1) / (freedom + 1)
        correlation = np.maximum(1 - pure / PURE_SHARE, 0)[self._material]
        return 1 + (high - low - 1) * correlation


def flat(series: pl.DataFrame, name: str) -> np.ndarray:
    """One of the lists that hold each series' tests, with an entry per test."""
    return series[name].explode().drop_nulls().to_numpy()
