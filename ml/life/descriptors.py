"""What describes a curve, as arrays on common scales."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import polars as pl

from cyclewise.ml.life.inputs import HEAT, LABELS, NUMBERS, SETUP

COLUMN = {name: index for index, name in enumerate(NUMBERS)}
HEAT_COLUMNS = [COLUMN[name] for name in HEAT]
SETUP_COLUMNS = [COLUMN[name] for name in SETUP]

AMBIENT_C = 20.0
# The change in each descriptor that an engineer would call large; it becomes one scaled unit.
LARGE_WARMING_C = 500.0
LARGE_DECADES = {
    "slenderness": 0.3,
    "diameter_mm": 0.3,
    "yield_strength_mpa": 0.2,
    "tensile_strength_mpa": 0.2,
    "elongation_pct": 0.3,
}


def codes(*names: str | None) -> np.ndarray:
    """Names are compared by hash. The hashes are never stored, so Polars is free to change them."""
    return pl.Series(names, dtype=pl.String).hash().to_numpy()


(UNSAID,) = codes(None)
# A test that does not say otherwise is axial, in air, at room temperature and without a hold.
ORDINARY_LABELS = codes("axial", "air")
ORDINARY_NUMBERS = np.array(
    [0 if n in ("temperature_c", "hold_time_s") else np.nan for n in NUMBERS]
)
_BENDING, _TORSION = codes("bending", "rotating bending"), codes("torsion")


@dataclass(frozen=True)
class Descriptors:
    """One entry per curve. Numbers are scaled, and NaN where unknown.

    `home` is the campaign of the material's best tested curve, and `usual_*` are the values that
    stand in for the material. Until a curve is matched with a material, these are its own.
    """

    material: np.ndarray
    campaign: np.ndarray
    home: np.ndarray
    labels: np.ndarray
    usual_labels: np.ndarray
    numbers: np.ndarray
    usual_numbers: np.ndarray

    @classmethod
    def stated_in(cls, frame: pl.DataFrame) -> Self:
        material, campaign, *label_columns = (
            frame.select(pl.col("material", "campaign", *LABELS).hash()).to_numpy().T
        )
        labels = np.column_stack(label_columns)
        numbers = _scaled({name: frame[name].to_numpy() for name in NUMBERS})
        return cls(material, campaign, campaign, labels, labels, numbers, numbers)

    def __getitem__(self, rows: np.ndarray | tuple[slice, None]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def or_ordinary(self) -> Self:
        labels = np.where(self.labels == UNSAID, ORDINARY_LABELS, self.labels)
        numbers = np.where(np.isnan(self.numbers), ORDINARY_NUMBERS, self.numbers)
        return type(self)(self.material, self.campaign, self.home, labels, labels, numbers, numbers)

    def given(self, name: str) -> np.ndarray:
        """One of `LARGE_DECADES`, in its own unit again."""
        return 10 ** (self.numbers[..., COLUMN[name]] * LARGE_DECADES[name])

    def kinds(self) -> np.ndarray:
        """Whether each curve is in bending, in torsion, and not in air."""
        loading, environment = self.labels.T
        bending = (loading[:, None] == _BENDING).any(axis=1)
        return np.column_stack([bending, loading == _TORSION, environment != ORDINARY_LABELS[1]])


def _scaled(given: dict[str, np.ndarray]) -> np.ndarray:
    scaled = {name: np.log10(given[name]) / decades for name, decades in LARGE_DECADES.items()}
    scaled |= {
        "temperature_c": (given["temperature_c"] - AMBIENT_C) / LARGE_WARMING_C,
        "load_ratio": _mean_load(given["load_ratio"]),
        "strain_ratio": _mean_load(given["strain_ratio"]),
        "frequency_hz": np.log10(np.maximum(given["frequency_hz"], 1e-4)) / 3,
        "hold_time_s": np.log10(1 + np.maximum(given["hold_time_s"], 0)) / 2,
    }
    return np.column_stack([scaled[name] for name in NUMBERS])


def _mean_load(ratio: np.ndarray) -> np.ndarray:
    """Walker's log2(maximum / amplitude). A ratio above one is wholly compressive."""
    return np.log2(2 / (1 - np.clip(np.where(ratio > 1, -3, ratio), -3, 0.9)))
