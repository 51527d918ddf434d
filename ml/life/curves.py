"""Turn Gaussian beliefs about curves into lives and bounds that never rise with load."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from cyclewise.ml.life.priors import LEAST_STEEPNESS

# Lives are kept between these powers of ten, so that any load gives a finite, positive number.
LOG_LIFE_LIMITS = (-30.0, 30.0)
# A larger true scatter also means a less certain curve. This correlation between the two margins
# reproduces the exact noncentral t factor to 3%.
SHARED_DOUBT = 0.17


@dataclass(frozen=True)
class Beliefs:
    """One entry per curve: its terms about `pivot`, and the log loads between which it may bend."""

    terms: np.ndarray
    covariance: np.ndarray
    pivot: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    scatter: np.ndarray
    freedom: np.ndarray


@dataclass(frozen=True)
class Lives:
    """One entry per condition, in decades of life.

    The curve is best known at one load, with variance `least_doubt`. `rise` is how far the median
    lies above the life there, and the curve's deviation grows by `fan` for each decade of it.
    """

    median: np.ndarray
    rise: np.ndarray
    least_doubt: np.ndarray
    fan: np.ndarray
    scatter: np.ndarray
    freedom: np.ndarray

    @classmethod
    def at(cls, beliefs: Beliefs, curve: np.ndarray, log_load: np.ndarray) -> Self:
        """Evaluate curve number `curve[i]` at `log_load[i]`."""
        level, slope, bend = beliefs.terms.T
        low, high = beliefs.lowest - beliefs.pivot, beliefs.highest - beliefs.pivot
        covariance = beliefs.covariance

        def doubt(at: np.ndarray) -> np.ndarray:
            powers = np.vander(at, 3, increasing=True)
            return np.einsum("ct,ctu,cu->c", powers, covariance, powers).clip(1e-12)

        best = np.clip(-covariance[:, 0, 1] / covariance[:, 1, 1], low, high)
        least_doubt = doubt(best)
        # Steepness changes linearly between the ends and is constant beyond them, so a curve that
        # falls at both ends falls everywhere.
        floor = np.maximum(-0.2 * (slope + 2 * bend * best), LEAST_STEEPNESS)
        steep_low, steep_high = (np.maximum(-slope - 2 * bend * end, floor) for end in (low, high))
        change = (steep_high - steep_low) / (high - low)

        def drop(at: np.ndarray, of: np.ndarray | slice = slice(None)) -> np.ndarray:
            start = low[of]
            inside = np.clip(at, start, high[of]) - start
            return steep_low[of] * (at - start) + change[of] * inside * (at - start - inside / 2)

        drop_at_best = drop(best)
        reach = (high - low) / 2
        fans = [
            np.sqrt(np.maximum(doubt(end) - least_doubt, 0)) / np.abs(drop(end) - drop_at_best)
            for end in (np.minimum(low, best - reach), np.maximum(high, best + reach))
        ]
        rise = drop_at_best[curve] - drop(log_load - beliefs.pivot[curve], curve)
        return cls(
            median=(level + slope * best + bend * best**2)[curve] + rise,
            rise=rise,
            least_doubt=least_doubt[curve],
            fan=np.where(rise > 0, fans[0][curve], fans[1][curve]),
            scatter=beliefs.scatter[curve],
            freedom=beliefs.freedom[curve],
        )

    @property
    def curve_sd(self) -> np.ndarray:
        return np.sqrt(self.least_doubt + (self.fan * self.rise) ** 2)

    def quantile(self, probability: float) -> np.ndarray:
        """The log life that a new specimen falls short of with this probability."""
        t = _student(probability, self.freedom)
        return self.median + self._margin(t, t * self.scatter)

    def design(self, survival: float, confidence: float) -> np.ndarray:
        """The lower tolerance limit, from separate limits on the curve and on the scatter."""
        offset = NormalDist().inv_cdf(survival) * self.scatter
        middle = offset * _scatter_ratio(0.5, self.freedom)
        limit = offset * _scatter_ratio(
            confidence if survival >= 0.5 else 1 - confidence, self.freedom
        )
        t = _student(1 - confidence, self.freedom)
        return self.median - middle + self._margin(t, limit - middle, SHARED_DOUBT)

    def _margin(self, t: np.ndarray, other: np.ndarray, correlation: float = 0) -> np.ndarray:
        """Return `t` deviations of the curve, joined with another margin."""
        fan = np.abs(t) * self.fan
        # No true curve rises with load, so a bound cannot fan out faster than the median falls.
        fan = np.where(t * self.rise < 0, np.tanh(fan), fan)
        own, other = np.sqrt(t**2 * self.least_doubt + (fan * self.rise) ** 2), np.abs(other)
        return np.sign(t) * np.sqrt(own**2 + other**2 + 2 * correlation * own * other)


def cycles(log_life: np.ndarray) -> np.ndarray:
    return 10 ** np.clip(log_life, *LOG_LIFE_LIMITS)


def _student(probability: float, freedom: np.ndarray) -> np.ndarray:
    """Student's t quantile (Abramowitz and Stegun 26.7.5); SciPy takes too long to import."""
    z = NormalDist().inv_cdf(probability)
    series = [
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (z**3 + z) / 4,
        z,
    ]
    return np.polyval(series, 1 / freedom)


def _scatter_ratio(probability: float, freedom: np.ndarray) -> np.ndarray:
    """A quantile of the true scatter over its estimate, by Wilson and Hilferty's chi-square."""
    spread = 2 / (9 * freedom)
    root = 1 - spread - NormalDist().inv_cdf(probability) * np.sqrt(spread)
    return np.maximum(root, 0.01) ** -1.5
