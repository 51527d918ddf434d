"""What the model believes before it sees a test. docs/life-model.md says where each came from.

A curve has three terms about its material's pivot load: level, slope and bend. Spreads are
relative to the curve's steepness k (decades of life per decade of load), so that one set serves a
buckling bar (k near 2) and a polished weld (k near 20). A level spread is then in decades of
load, a slope spread is a fraction of the slope, and a bend spread is half the fraction by which
the slope changes over a decade of life.
"""

from dataclasses import dataclass

import numpy as np

TERMS = 3


@dataclass(frozen=True)
class Textbook:
    """A family's usual curve, which passes through `log_life` at `log_load`.

    With `one_scale`, the family's materials are tested over the same loads, so that their curves
    are compared at `log_load`. Otherwise each is compared about the mean of its own loads.
    """

    log_load: float
    log_life: float
    steepness: float
    bend: float
    kin_spreads: tuple[float, float, float]
    one_scale: bool = False

    @property
    def spreads(self) -> np.ndarray:
        return np.array([self.kin_spreads, *SPREADS.values()])


# Tests borrow only within a family, because its members fail by one mechanism.
FAMILIES = {
    "buckling": Textbook(
        log_load=-1.7,
        log_life=1.5,
        steepness=2.0,
        bend=0.1,
        kin_spreads=(0.08, 0.12, 0.04),
        one_scale=True,
    ),
    "strain": Textbook(
        log_load=-2.0, log_life=3.0, steepness=3.0, bend=0.08, kin_spreads=(0.2, 0.3, 0.08)
    ),
    "stress": Textbook(
        log_load=2.1, log_life=6.0, steepness=6.0, bend=0.04, kin_spreads=(0.2, 0.4, 0.1)
    ),
}

# Spread of (level, slope, bend) for each way in which a curve departs from the shared surface,
# after the one that the materials of a campaign share as kin.
SPREADS = {
    "material": (0.08, 0.10, 0.05),
    "campaign": (0.04, 0.06, 0.03),
    "heat": (0.035, 0.07, 0.03),
    "slenderness": (0.04, 0.06, 0.04),
    "temperature": (0.07, 0.20, 0.03),
    "setup": (0.08, 0.12, 0.02),
    "series": (0.01, 0.03, 0.01),
}

# Specimen scatter, in decades of life, is this times the square root of the steepness.
SCATTER = 0.07
# Past the knee of the curve, a run-out has this chance of having been under a fatigue limit.
KNEE_CYCLES = 2e6
ENDURANCE = 0.2

# Each belief counts as this many observations, so data overrules it once there is more.
SPREAD_WEIGHT = 20.0
DEPARTURE_WEIGHT = 8.0
SCATTER_WEIGHT = 3.0
CAUTIOUS_SCATTER_WEIGHT = 0.5
FAMILY_SCATTER_WEIGHT = 8.0

# Degrees of freedom of the Student-t weights that bound the pull of a wild test.
TAIL = 8.0
# Steepness is roughly log-normal, so spreads scale with a blend of a material's and the typical.
OWN_STEEPNESS_SHARE = 0.3
# Spreads never scale with less steepness than the first, and no curve has less than the second.
LEAST_SCALE = 1.0
LEAST_STEEPNESS = 0.3


def shrunk(
    prior: np.ndarray | float, weight: float, squares: np.ndarray, freedom: np.ndarray
) -> np.ndarray:
    """A deviation estimated from a sum of squares, and from a prior worth `weight` more."""
    return np.sqrt((weight * prior**2 + squares) / (weight + freedom))
