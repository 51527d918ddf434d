"""How alike two curves are expected to be, in each way that a curve can depart from the surface."""

import numpy as np

from cyclewise.ml.life.descriptors import COLUMN, HEAT_COLUMNS, SETUP_COLUMNS, Descriptors
from cyclewise.ml.life.priors import SPREADS

# The departures that belong to one material, and so grow when it proves to be unusual.
OWN = np.array([name not in ("kin", "campaign") for name in SPREADS])
# Curves closer than this in every scaled descriptor are, in effect, the same series.
SERIES_LENGTH = 0.1


def likeness(a: Descriptors, b: Descriptors) -> np.ndarray:
    """Return a kernel for each of `SPREADS`, along a new first axis. `a` and `b` broadcast."""
    material = a.material == b.material
    campaign = a.campaign == b.campaign
    heat = _squared_gap(a.numbers, b.numbers, HEAT_COLUMNS)
    slenderness = _squared_gap(a.numbers, b.numbers, [COLUMN["slenderness"]])
    temperature = _squared_gap(a.numbers, b.numbers, [COLUMN["temperature_c"]])
    setup = _squared_gap(a.numbers, b.numbers, SETUP_COLUMNS) + (a.label != b.label)
    has_slenderness = ~np.isnan(a.numbers[..., COLUMN["slenderness"]])
    kernels = {
        "kin": a.home == b.home,
        "material": material,
        "campaign": campaign,
        "heat": (material & campaign) * _smooth(heat * 16),
        "slenderness": (material & has_slenderness) * _smooth(slenderness),
        "temperature": material * _drift(temperature, _from_ambient(a), _from_ambient(b)),
        "setup": material * _drift(setup, _from_usual(a), _from_usual(b)),
        "series": material * _smooth((heat + slenderness + temperature + setup) / SERIES_LENGTH**2),
    }
    return np.stack([kernels[name] for name in SPREADS])


def _squared_gap(a: np.ndarray, b: np.ndarray, columns: list[int]) -> np.ndarray:
    total = np.zeros(())
    for column in columns:
        left, right = a[..., column], b[..., column]
        # Most descriptors are absent or constant, and skipping them saves most of the work.
        if np.fmax.reduce(left, None) > np.fmin.reduce(right, None) or np.fmax.reduce(
            right, None
        ) > np.fmin.reduce(left, None):
            total = total + np.fmax((left - right) ** 2, 0)
    return total


def _from_ambient(curves: Descriptors) -> np.ndarray:
    return curves.numbers[..., COLUMN["temperature_c"]] ** 2


def _from_usual(curves: Descriptors) -> np.ndarray:
    gap = _squared_gap(curves.numbers, curves.usual_numbers, SETUP_COLUMNS)
    return gap + (curves.label != curves.usual_label)


def _smooth(squared_gap: np.ndarray) -> np.ndarray:
    """The Matérn 3/2 kernel."""
    gap = np.sqrt(3 * squared_gap)
    return (1 + gap) * np.exp(-gap)


def _drift(between: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Fractional Brownian motion, from squared gaps: nil at its origin, and never levelling off."""
    return (a**0.75 + b**0.75 - between**0.75) / 2
