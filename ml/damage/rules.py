"""The damage of one cycle, from the life model, under each form of Miner's rule."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cyclewise.ml.answers.conditions import CONTROL_OF, at_loads
from cyclewise.ml.classical.programme import Probabilities
from cyclewise.ml.life.model import LifeModel

RULES = ("elementary", "haibach", "original")
RATIO_OF = {"strain_amplitude": "strain_ratio", "stress_amplitude_mpa": "load_ratio"}
# Each damage, its life and its strength. The long life of the upper bound gives the low damage.
CURVES = {
    "damage_median": "median",
    "damage_lower": "upper",
    "damage_upper": "lower",
    "damage_design": "design",
}
# The rows of `CycleDamage.at`, after the four logarithms of damage.
UNTESTED_LOAD, UNTESTED_MEAN = 4, 5


@dataclass(frozen=True)
class Knee:
    """`is_shown` says that the material's tests show a fatigue limit."""

    cycles: float
    k: float
    is_shown: bool

    def apply(self, rule: str, log_damage: np.ndarray) -> np.ndarray:
        """Turn the elementary rule's ln damage into another's, which differs beyond the knee.

        Haibach's slope there is 2k - 1, and Miner's original rule counts nothing. Neither may
        lean on a fatigue limit that no test shows.
        """
        if rule == "elementary" or not self.is_shown:
            return log_damage
        beyond = np.minimum(log_damage + float(np.log(self.cycles)), 0)
        if rule == "original":
            return np.where(beyond < 0, -np.inf, log_damage)
        return log_damage + beyond * max(1 - 1 / self.k, 0)


@dataclass(frozen=True)
class CycleDamage:
    """The model's curves, with the finite-life slope carried on below the knee."""

    model: LifeModel
    condition: pl.DataFrame
    load: str
    probabilities: Probabilities

    @cached_property
    def knee(self) -> Knee:
        if not hasattr(self.model, "shape"):  # INTERIM
            return Knee(np.inf, 5, False)
        shape = self.model.shape(self._unloaded(self.condition)).row(0, named=True)
        return Knee(shape["knee_cycles"], shape["k_1"], shape["has_knee"])

    def points(self, amplitude: np.ndarray, mean: np.ndarray | None) -> pl.DataFrame:
        """The condition of each cycle. Without means, it keeps the condition's own ratio."""
        points = at_loads(self.condition, self.load, amplitude)
        if mean is None:
            return points
        with np.errstate(divide="ignore"):
            ratio = (mean - amplitude) / (mean + amplitude)
        # Rounding lets cycles of one ratio share a curve. A ratio of 1 would be no cycle.
        ratio = np.where(ratio > 1, np.maximum(ratio, 1 + 1e-9), np.minimum(ratio, 1 - 1e-9))
        ratio = np.clip(ratio, -1e3, 1e3)  # INTERIM
        return points.with_columns(pl.Series(RATIO_OF[self.load], ratio.round(11)))

    def at(self, amplitude: np.ndarray, mean: np.ndarray | None) -> np.ndarray:
        """Per cycle (6, n): ln damage on each of CURVES, and the two flags."""
        points, name = self.points(amplitude, mean), RATIO_OF[self.load]
        lives = self.model.assess(points, **vars(self.probabilities))
        log_life = np.log([lives[f"cycles_{curve}"].to_numpy() for curve in CURVES.values()])
        if np.isfinite(self.knee.cycles):
            ratios = np.zeros(len(points)) if mean is None else points[name].to_numpy()
            _, first, curve = np.unique(ratios, return_index=True, return_inverse=True)
            strength = self.model.strength(
                self._unloaded(points[first]), self.knee.cycles, **vars(self.probabilities)
            )
            at_knee = np.array([strength[f"load_{c}"].to_numpy() for c in CURVES.values()])
            below = np.log(at_knee[:, curve] / amplitude)
            log_life = np.where(below > 0, np.log(self.knee.cycles) + self.knee.k * below, log_life)
        reasons = lives["extrapolates_in"].str
        flags = [
            reasons.contains_any([self.load, "load_at_", "material"]),
            reasons.contains(name, literal=True),
        ]
        return np.vstack([-log_life, *(flag.to_numpy() for flag in flags)])

    def breaks_at_once(self, amplitude: np.ndarray, mean: np.ndarray | None) -> np.ndarray:
        lives = self.model.assess(self.points(amplitude, mean))
        if "static_failure" not in lives:  # INTERIM
            return np.zeros(len(amplitude), bool)
        return lives["static_failure"].to_numpy()

    def amplitudes_for(self, damage: np.ndarray, near: float) -> np.ndarray:
        """The amplitudes, at the condition's ratio, of which one cycle does this median damage."""
        amplitudes = np.geomspace(near / 1e5, near * 30, 1000)
        curve = np.maximum.accumulate(self.at(amplitudes, None)[0])
        with np.errstate(divide="ignore"):
            return np.exp(np.interp(np.log(damage), curve, np.log(amplitudes), np.nan, np.nan))

    def _unloaded(self, conditions: pl.DataFrame) -> pl.DataFrame:
        control = pl.lit(CONTROL_OF[self.load])
        return conditions.drop(CONTROL_OF, strict=False).with_columns(control=control)
