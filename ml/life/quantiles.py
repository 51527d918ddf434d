"""Turn the posterior of curves' parameters into quantiles of strength, tabulated over log life.

Every table falls with life, so it can be read either way: the load at which a share of specimens
reaches a life is also the load at which that life is their quantile. docs/life-model.md tabulates
the constants, and tools/calibrate_bounds.py calibrates the first two.
"""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from cyclewise.ml.life.likelihood import LOGISTIC_SD
from cyclewise.ml.life.spline import LEVEL, SCATTER, SLOPES, TREND, Spline

# A larger true scatter also means a less certain curve. This correlation between the two margins
# reproduces the noncentral t tolerance factor.
MARGIN_CORRELATION = 0.3
# The true curve has another form than the spline. Bounds allow for an error of this many deviations
# of scatter, which keeps the design curve's confidence in simulations of other forms.
DISCREPANCY = 0.7
# Uncertainty alone makes no slope steeper than this many times the curve's usual one.
STEEPEST = 1.2
# Haibach's second slope, 1 / (2k - 1), for the k = 5 of the FKM guideline.
HAIBACH_SLOPE = 1 / 9
# Every bound falls by at least this share of the median's fall, so that none has a cliff.
LEAST_FALL = 0.4
# At the static limit a curve is all but level: it falls this many decades per decade of life.
STATIC_SLOPE = 0.002
# A stated strength is not a specimen's own, and published tests do outlast nominal peaks above it.
# The median curve ends this many decades above it, and the 10% quantile and all below end at it.
STATIC_RESERVE = 0.15


@dataclass(frozen=True)
class Quantiles:
    """Tables are (curves, grid), in log10 load. No strength exceeds `log_limit`, and the design
    curve ends `design_margin` decades lower.

    `lives` is (curves, 2): the range of log life over which the fitted slopes stand as they are.
    Lower bounds trust them only up to `proven`.
    """

    spline: Spline
    mean: np.ndarray
    covariance: np.ndarray
    log_limit: np.ndarray
    lives: np.ndarray
    proven: np.ndarray
    design_margin: np.ndarray | float = 0.0

    @cached_property
    def unlimited(self) -> np.ndarray:
        """The median strength. Outside the tested lives each slope takes its log-normal mean."""
        lost = (self._mean_slopes - self._slopes) @ self.spline.run.T
        return self.spline.strengths(self.mean) - lost + np.take_along_axis(lost, self._anchor, 1)

    @cached_property
    def median(self) -> np.ndarray:
        return self._falling(self.unlimited, 0.5)

    @cached_property
    def variance(self) -> np.ndarray:
        """Of the median strength, by the delta method."""
        falls, covariance = self.spline.falls(self.mean), self.covariance
        spread = covariance[:, SLOPES, SLOPES] @ falls - 2 * covariance[:, SLOPES, :1]
        return covariance[:, :1, LEVEL] + np.einsum("ckg,ckg->cg", spread, falls)

    def specimen(self, probability: float) -> np.ndarray:
        """The strength that a new specimen falls short of with this probability."""
        logit, z = _logit(probability), NormalDist().inv_cdf(probability)
        scale, log_variance = self._scatter(logit)
        # A log-normal scale widens the tails, to first order in its variance.
        squares = (logit * scale) ** 2 * (1 + z**2 * log_variance)
        margin = np.sqrt(squares + self._curve_margin(z) ** 2 + (z * self._discrepancy(scale)) ** 2)
        return self._falling(self.unlimited + np.sign(logit) * margin, probability)

    def curve(self, probability: float) -> np.ndarray:
        """The strength that the true median curve lies below with this probability."""
        z = NormalDist().inv_cdf(probability)
        return self._falling(
            self.unlimited + np.sign(z) * self._curve_margin(z), max(probability, 0.5)
        )

    def scattered(self, deviations: float) -> np.ndarray:
        """The strength of a specimen this many standard deviations from the median."""
        logit = deviations * LOGISTIC_SD
        return self._falling(self.unlimited + logit * self._scatter(logit)[0], 0.5)

    def design(self, survival: float, confidence: float) -> np.ndarray:
        """The lower tolerance limit, from the margins for the curve and for its scatter."""
        logit, z = _logit(1 - survival), NormalDist().inv_cdf(confidence)
        scale, log_variance = self._scatter(logit)
        offset = logit * scale
        for_scatter = np.abs(offset * np.expm1(-np.sign(logit) * z * np.sqrt(log_variance)))
        for_curve = np.hypot(self._curve_margin(-z), z * self._discrepancy(scale))
        margin = np.sqrt(
            for_curve**2 + for_scatter**2 + 2 * MARGIN_CORRELATION * for_curve * for_scatter
        )
        limit = self._falling(self.unlimited + offset - np.sign(z) * margin, 1 - survival)
        # Where the curve is hardly known, the limit could lie inside a new specimen's interval.
        below = np.sqrt((1 - survival) * max(1 - survival, (1 - confidence) / 2))
        static = self._static(_reserve(1 - survival) - self.design_margin)
        return np.minimum(np.minimum(limit, self.specimen(below)), static)

    def _scatter(self, logit: float) -> tuple[np.ndarray, np.ndarray]:
        """The logistic scale at the load of this quantile, and the variance of its log."""
        level, trend = self.mean[:, [SCATTER]], self.mean[:, [TREND]]
        position = self.spline.position(self.mean, self.unlimited + logit * self._median_scale)
        (own, shared), (_, of_trend) = self.covariance[:, SCATTER:, SCATTER:].T[..., None]
        return np.exp(level + trend * position), own + position * (2 * shared + of_trend * position)

    @cached_property
    def _slopes(self) -> np.ndarray:
        return self.spline.slopes(self.mean)

    @cached_property
    def _mean_slopes(self) -> np.ndarray:
        spline, (shortest, longest) = self.spline, self.lives.T[..., None]
        variance = np.diagonal(self.covariance, axis1=1, axis2=2)[:, SLOPES] @ spline.basis.T
        mean = np.minimum(self._slopes * np.exp(variance / 2), STEEPEST * self._usual_slope)
        outside = np.maximum(spline.grid[1:] - longest, shortest - spline.grid[:-1])
        return self._slopes + (mean - self._slopes).clip(0) * (outside / np.diff(spline.grid)).clip(
            0, 1
        )

    @cached_property
    def _haibach_losses(self) -> np.ndarray:
        """(2, curves, grid), for the median and for lower bounds: within a decade beyond the tests,
        a curve comes to fall at least at Haibach's slope."""
        beyond = self.spline.grid[1:] - np.array([self.lives[:, 1], self.proven])[..., None]
        share = np.where(np.isinf(beyond), 0, beyond.clip(0, 1))
        # Where the curve may have lost its siblings' knee, the line may go straight on, and
        # be one deviation steeper than it seems.
        weights = self.spline.usual_weights
        steeper = np.exp(np.sqrt(self.covariance[:, SLOPES, SLOPES] @ weights @ weights))
        straight = self._usual_slope * steeper[:, None]
        is_borrowed = (beyond[1] / np.diff(self.spline.grid)).clip(0, 1)
        is_borrowed *= (self.proven < self.lives[:, 1])[:, None]
        added = share * (HAIBACH_SLOPE - self._mean_slopes).clip(0)
        added[1] = np.maximum(added[1], is_borrowed * (straight - self._mean_slopes))
        lost = added @ self.spline.run.T
        return lost - lost[..., :1]

    @cached_property
    def _usual_slope(self) -> np.ndarray:
        return self.spline.usual_slope(self.mean)

    @cached_property
    def _median_scale(self) -> np.ndarray:
        position = self.spline.position(self.mean, self.unlimited)
        return np.exp(self.mean[:, [SCATTER]] + self.mean[:, [TREND]] * position)

    @cached_property
    def _anchor(self) -> np.ndarray:
        """(curves, 1): where on the grid each curve is best known."""
        return self.variance.argmin(axis=1, keepdims=True)

    @cached_property
    def _rise(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The variance at the anchor, each life's rise in strength from there, and the deviation of
        the log of that rise, which is taken to be log-normal."""
        rise = self.unlimited - np.take_along_axis(self.unlimited, self._anchor, 1)
        least = self.variance.min(axis=1, keepdims=True)
        log_variance = np.log1p((self.variance - least) / np.maximum(rise**2, 1e-24))
        return np.maximum(self.variance - log_variance * rise**2, 0), rise, np.sqrt(log_variance)

    @cached_property
    def _steepness(self) -> np.ndarray:
        """The slope at each life as a share of the usual one, up to one."""
        slopes = np.pad(self._slopes, [(0, 0), (0, 1)], "edge")
        return np.minimum(slopes / self._usual_slope, 1)

    def _discrepancy(self, scale: np.ndarray) -> np.ndarray:
        """The deviation of the error of form. It vanishes where the curve levels off."""
        return DISCREPANCY * LOGISTIC_SD * scale * self._steepness

    def _curve_margin(self, z: float) -> np.ndarray:
        common, rise, log_sd = self._rise
        return np.sqrt(z**2 * common + (rise * np.expm1(np.sign(rise) * z * log_sd)) ** 2)

    def _falling(self, table: np.ndarray, probability: float) -> np.ndarray:
        """Make a table fall with life, outwards from the anchor, and apply the static limit."""
        least, anchor = LEAST_FALL * self.unlimited, self._anchor[:, 0]
        table = table - least
        rises = np.flatnonzero((table[:, 1:] > table[:, :-1]).any(axis=1))
        own, is_longer = table[rises], np.arange(table.shape[1]) - anchor[rises, None]
        longer = np.minimum.accumulate(np.where(is_longer >= 0, own, np.inf), axis=1)
        shorter = np.maximum.accumulate(np.where(is_longer <= 0, own, -np.inf)[:, ::-1], axis=1)
        table[rises] = np.where(is_longer >= 0, longer, shorter[:, ::-1])
        # The curve may have a fatigue limit all the same, so upper bounds keep the fitted slope.
        logit, (of_median, of_bounds) = np.clip(_logit(probability), -1, 1), self._haibach_losses
        loss = (1 - abs(logit)) * of_median + max(-logit, 0) * of_bounds
        return np.minimum(table + least - loss, self._static(_reserve(probability)))

    def _static(self, reserve: np.ndarray | float) -> np.ndarray:
        decades = self.spline.grid - self.spline.grid[0]
        return (self.log_limit + reserve)[:, None] - STATIC_SLOPE * decades


def _reserve(probability: float) -> float:
    return STATIC_RESERVE * max(1 - _logit(probability) / _logit(0.1), 0)


def _logit(probability: float) -> float:
    return np.log(probability / (1 - probability))
