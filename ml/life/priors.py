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
class Line:
    """A textbook curve: `log_life` at `log_load`, falling by `steepness`."""

    log_load: float
    log_life: float
    steepness: float


# Tests borrow only within a family, because its members fail by one mechanism.
FAMILIES = {
    "buckling": Line(log_load=-2.0, log_life=2.2, steepness=2.3),
    "strain": Line(log_load=-2.0, log_life=3.0, steepness=3.0),
    "stress": Line(log_load=2.1, log_life=6.0, steepness=6.0),
}

# Spread of (level, slope, bend) for each way in which a curve departs from the shared surface.
SPREADS = {
    "kin": (0.08, 0.15, 0.04),
    "material": (0.08, 0.15, 0.04),
    "campaign": (0.02, 0.04, 0.01),
    "heat": (0.025, 0.05, 0.01),
    "slenderness": (0.04, 0.08, 0.03),
    "temperature": (0.07, 0.15, 0.03),
    "setup": (0.08, 0.12, 0.02),
    "series": (0.01, 0.03, 0.01),
}
DEFAULT_SPREADS = np.array(list(SPREADS.values()))

# Specimen scatter in decades of life is this times steepness ** SCATTER_POWER.
SCATTER = 0.05
SCATTER_POWER = 0.8

# Each belief counts as this many observations, so data overrules it once there is more.
SPREAD_WEIGHT = 4.0
DEPARTURE_WEIGHT = 4.0
SCATTER_WEIGHT = 4.0
FAMILY_SCATTER_WEIGHT = 2.0
# Degrees of freedom of the Student-t weights that bound the pull of a wild test.
TAIL = 4.0
# No curve is taken to be flatter in life than this.
LEAST_STEEPNESS = 0.3
