"""How alike two curves are expected to be, in each way that a curve can depart from the surface."""

import numpy as np

from cyclewise.ml.life.descriptors import COLUMN, HEAT_COLUMNS, SETUP_COLUMNS, Descriptors
from cyclewise.ml.life.priors import SPREADS

# How far apart two curves must be, in scaled units, for each departure to differ between them.
HEAT_LENGTH, SLENDERNESS_LENGTH, SERIES_LENGTH = 0.25, 1.5, 0.1


def likeness(a: Descriptors, b: Descriptors) -> np.ndarray:
    """Return the kernels of kin and of `SPREADS`, along a new first axis. `a` and `b` broadcast."""
    material = a.material == b.material
    campaign = a.campaign == b.campaign
    heat = _squared_gap(a.numbers, b.numbers, HEAT_COLUMNS)
    slenderness = _squared_gap(a.numbers, b.numbers, [COLUMN["slenderness"]])
    temperature = _squared_gap(a.numbers, b.numbers, [COLUMN["temperature_c"]])
    setup = _setup_gap(a.numbers, a.labels, b.numbers, b.labels)
    has_slenderness = ~np.isnan(a.numbers[..., COLUMN["slenderness"]])
    kernels = {
        "kin": a.home == b.home,
        "material": material,
        "campaign": campaign,
        "heat": (material & campaign) * _smooth(heat, HEAT_LENGTH),
        "slenderness": (material & has_slenderness) * _smooth(slenderness, SLENDERNESS_LENGTH),
        "temperature": material * _drift(temperature, _from_ambient(a), _from_ambient(b)),
        "setup": material * _drift(setup, _from_usual(a), _from_usual(b)),
        "series": material * _smooth(heat + slenderness + temperature + setup, SERIES_LENGTH),
    }
    return np.stack([kernels[name] for name in ("kin", *SPREADS)])


def _squared_gap(a: np.ndarray, b: np.ndarray, columns: list[int]) -> np.ndarray:
    total = np.zeros(())
    for column in columns:
        left, right = a[..., column], b[..., column]
        # Most descriptors are absent or constant, and skipping them saves most of the work.
        both = np.concatenate([left.ravel(), right.ravel()])
        if np.fmax.reduce(both) > np.fmin.reduce(both):
            squared = (left - right) ** 2
            total = total + (np.fmax(squared, 0) if np.isnan(both).any() else squared)
    return total


def _from_ambient(curves: Descriptors) -> np.ndarray:
    return curves.numbers[..., COLUMN["temperature_c"]] ** 2


def _from_usual(curves: Descriptors) -> np.ndarray:
    return _setup_gap(curves.numbers, curves.labels, curves.usual_numbers, curves.usual_labels)


def _setup_gap(
    a: np.ndarray, a_label: np.ndarray, b: np.ndarray, b_label: np.ndarray
) -> np.ndarray:
    gap = _squared_gap(a, b, SETUP_COLUMNS)
    differs = (a_label[..., 0] != b_label[..., 0]) | (a_label[..., 1] != b_label[..., 1])
    return gap + differs if differs.any() else gap


def _smooth(squared_gap: np.ndarray, length: float) -> np.ndarray:
    """The Matérn 3/2 kernel."""
    gap = np.sqrt(3 / length**2 * squared_gap)
    return (1 + gap) * np.exp(-gap)


def _drift(between: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Fractional Brownian motion, from squared gaps: nil at its origin, and never levelling off."""
    return (a**0.75 + b**0.75 - between**0.75) / 2
