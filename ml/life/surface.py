"""The surface that a family of materials shares: a curve's three terms from its descriptors."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from cyclewise.ml.life.descriptors import COLUMN, Descriptors
from cyclewise.ml.life.priors import FAMILIES, LEAST_SCALE, TERMS

# The prior deviation of a feature's effect, in decades of load per unit of the scaled descriptor.
EFFECT = 0.05
# Features move the slope and the bend less than they move the level.
SLOPE_SHARE, BEND_SHARE = 0.6, 0.3
# Prior mean effects on the level. Fatigue strength falls by about a fifth over 500 °C and with a
# hold; under stress control it grows as the root of the static strength and falls with mean stress.
EXPECTED = {"temperature_c": -0.1, "hold_time_s": -0.05}
EXPECTED_UNDER_STRESS = {"strength": 0.1, "load_ratio": -0.1}
EXPECTED_OF_BARS = {"buckling": -0.2}
# Hot curves are flatter in load: this much more steepness over 500 °C.
HOT_STEEPENING = 0.15
# The buckling parameter (L/d) sqrt(fy/100) of a usual bar, and one at which no bar buckles.
USUAL_BUCKLING, NO_BUCKLING = 18.0, 6.0
USUAL_YIELD_MPA = 500.0
# Gaussian bumps along log2 of the buckling parameter let its effect curve and level off.
BUMP_CENTRES, BUMP_WIDTH = np.linspace(-1.5, 1.5, 5), 1.5

_STRENGTHS = [COLUMN["yield_strength_mpa"], COLUMN["tensile_strength_mpa"]]
_OFTEN_MISSING = [*_STRENGTHS, COLUMN["load_ratio"]]


@dataclass(frozen=True)
class Surface:
    """`centre` holds the family's mean scaled descriptors (NaN if never given), then mean pivot."""

    family: str
    centre: np.ndarray

    @classmethod
    def around(cls, family: str, curves: Descriptors, pivot: np.ndarray) -> Self:
        values = np.ma.masked_invalid(np.column_stack([curves.numbers, pivot]))
        return cls(family, values.mean(axis=0).filled(np.nan))

    @classmethod
    def textbook(cls, family: str) -> Self:
        return cls(family, np.append(np.full(len(COLUMN), np.nan), FAMILIES[family].log_load))

    @property
    def pivot(self) -> float:
        return float(self.centre[-1])

    def over(self, curves: Descriptors, pivot: np.ndarray) -> "Patch":
        line = FAMILIES[self.family]
        values = self._descriptors(curves)
        expected = dict(EXPECTED)
        # A descriptor that others gave and this curve lacks has an effect of its own.
        missing = np.isnan(curves.numbers) & np.isfinite(self.centre[:-1])
        effects = [
            EFFECT * np.column_stack([*values.values(), missing[:, _OFTEN_MISSING], curves.kinds()])
        ]
        if self.family == "buckling":
            values["buckling"] = _buckling(curves)
            expected |= EXPECTED_OF_BARS
            effects.append(_buckling_features(values))

        # Sharp notches give low curves that are steep in load; smooth specimens the reverse.
        height = (pivot - self.pivot) / 0.3
        relative_height = np.zeros(len(pivot))
        if self.family == "stress":
            expected |= EXPECTED_UNDER_STRESS
            has_strength = ~np.isnan(curves.numbers[:, _STRENGTHS]).all(axis=1)
            relative_height = (height - values["strength"] / 1.5) * has_strength
        return Patch(
            self.family,
            effects=np.hstack(effects),
            heights=0.2 * np.column_stack([height, relative_height]),
            shift=sum(values[name] * effect for name, effect in expected.items())
            - (pivot - line.log_load),
            steepening=HOT_STEEPENING * values["temperature_c"],
        )

    def _descriptors(self, curves: Descriptors) -> dict[str, np.ndarray]:
        centred = curves.numbers - self.centre[:-1]
        values = {name: centred[:, column] for name, column in COLUMN.items()}
        yielding, tensile = values.pop("yield_strength_mpa"), values.pop("tensile_strength_mpa")
        del values["slenderness"]
        # The two strengths move together, so their mean and their ratio are used instead.
        values["strength"] = (np.fmin(yielding, tensile) + np.fmax(yielding, tensile)) / 2
        values["hardening"] = 2.5 * (tensile - yielding)
        return {name: np.where(np.isnan(value), 0, value) for name, value in values.items()}


@dataclass(frozen=True)
class Patch:
    """The part of the design that does not change with the curves' steepness.

    `shift` is how far, in log load, each curve is expected to lie above the textbook's at its
    pivot.
    """

    family: str
    effects: np.ndarray
    heights: np.ndarray
    shift: np.ndarray
    steepening: np.ndarray

    def features(self, steepness: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the prior mean (curves, terms), and for each term its (curves, weights).

        Every weight serves one term, and is a standard normal before any test is seen.
        """
        line = FAMILIES[self.family]
        one = np.ones(len(steepness))
        # A shift in load moves a steep curve's life further, unless all share one scale.
        lever = line.steepness * one if line.one_scale else steepness
        mean = np.column_stack(
            [
                line.log_life + lever * self.shift,
                -line.steepness - steepness * self.steepening,
                line.bend * steepness**2,
            ]
        )
        # The leading weights let the whole family differ widely from the textbook.
        level = np.column_stack([one, 0.3 * steepness, lever[:, None] * self.effects])
        slope = line.steepness * np.column_stack(
            [1.2 * one, self.heights, SLOPE_SHARE * self.effects]
        )
        bend = steepness[:, None] ** 2 * np.column_stack([0.05 * one, BEND_SHARE * self.effects])
        return mean, [level, slope, bend]

    def design(self, steepness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the prior mean, and all features as one (curves, terms, weights)."""
        mean, features = self.features(steepness)
        own = by_term(features)
        basis = np.zeros((len(mean), TERMS, own[-1].stop))
        for term in range(TERMS):
            basis[:, term, own[term]] = features[term]
        return mean, basis

    def typical_steepness(self, weights: np.ndarray) -> np.ndarray:
        """The steepness that the surface alone gives these curves."""
        mean, features = self.features(np.full(len(self.shift), FAMILIES[self.family].steepness))
        slope = mean[:, 1] + features[1] @ weights[by_term(features)[1]]
        return np.maximum(-slope, LEAST_SCALE)


def by_term(features: list[np.ndarray]) -> list[slice]:
    """Which of all the weights belong to each term."""
    edges = accumulate((part.shape[1] for part in features), initial=0)
    return [slice(*pair) for pair in pairwise(edges)]


def _buckling(curves: Descriptors) -> np.ndarray:
    """Dhakal and Maekawa's buckling parameter, as log2 of its ratio to a usual bar's."""
    strength = np.nan_to_num(curves.given("yield_strength_mpa"), nan=USUAL_YIELD_MPA)
    parameter = np.nan_to_num(
        curves.given("slenderness") * np.sqrt(strength / 100), nan=USUAL_BUCKLING
    )
    return np.log2(np.maximum(parameter, NO_BUCKLING) / USUAL_BUCKLING)


def _buckling_features(values: dict[str, np.ndarray]) -> np.ndarray:
    buckling = values["buckling"]
    bumps = np.exp(-(((buckling[:, None] - BUMP_CENTRES) / BUMP_WIDTH) ** 2) / 2)
    bounded = 2 * np.tanh(buckling / 2)
    joint = [0.03 * bounded * values[name] for name in ("strength", "hardening", "diameter_mm")]
    return np.column_stack([0.2 * buckling, 0.25 * bumps, *joint])
