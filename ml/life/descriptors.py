"""Complete what a row leaves unsaid from its material's tests, and put it on common scales."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import polars as pl

from cyclewise.ml.life.inputs import HEAT, LABELS, NUMBERS, SETUP

# What a test that does not mention these is taken to have been.
ORDINARY = {"temperature_c": 20.0, "hold_time_s": 0.0, "loading": "axial", "environment": "air"}
COLUMN = {name: index for index, name in enumerate(NUMBERS)}
HEAT_COLUMNS = [COLUMN[name] for name in HEAT]
SETUP_COLUMNS = [COLUMN[name] for name in SETUP]


@dataclass(frozen=True)
class Descriptors:
    """One entry per curve. Names are hashed; numbers are scaled, and NaN where unknown."""

    material: np.ndarray
    campaign: np.ndarray
    home: np.ndarray
    label: np.ndarray
    usual_label: np.ndarray
    numbers: np.ndarray
    usual_numbers: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def summarise(series: pl.DataFrame) -> pl.DataFrame:
    """Return one row per material, with the value that stands in for each missing descriptor."""
    nearest_ordinary = [name for name in ORDINARY if name in NUMBERS]
    return (
        with_ordinary(series)
        .sort(pl.col("log_load").list.len(), descending=True, maintain_order=True)
        .group_by("material", maintain_order=True)
        .agg(
            *(
                pl.col(name).get((pl.col(name) - ORDINARY[name]).abs().arg_min())
                for name in nearest_ordinary
            ),
            pl.col(NUMBERS).exclude(nearest_ordinary).quantile(0.5, "lower"),
            pl.col(LABELS).first(),
            home=pl.col("campaign").first(),
            campaigns=pl.col("campaign").n_unique(),
        )
        .rename({name: f"usual_{name}" for name in (*NUMBERS, *LABELS)})
    )


def with_ordinary(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(name).fill_null(value) for name, value in ORDINARY.items())


def complete(rows: pl.DataFrame, materials: pl.DataFrame) -> pl.DataFrame:
    """Join each row to its material's summary, and fill in its gaps."""
    is_new = pl.col("home").is_null()

    def filled(name: str) -> pl.Expr:
        usual = pl.col(f"usual_{name}")
        # A value that the material's tests never recorded cannot be said to differ from theirs.
        return pl.when(is_new | usual.is_not_null()).then(pl.coalesce(name, usual)).alias(name)

    names = [*NUMBERS, *LABELS]
    joined = rows.join(materials, on="material", how="left", maintain_order="left")
    return with_ordinary(joined.with_columns(filled(name) for name in names)).with_columns(
        *(pl.when(is_new).then(n).otherwise(f"usual_{n}").alias(f"usual_{n}") for n in names),
        campaign=pl.coalesce("campaign", pl.when(pl.col("campaigns") == 1).then("home")),
        home=pl.coalesce("home", "campaign"),
    )


def describe(completed: pl.DataFrame) -> Descriptors:
    codes = completed.select(
        pl.col("material", "campaign", "home").hash(),
        label=pl.concat_str(LABELS, separator="/").hash(),
        usual_label=pl.concat_str([f"usual_{name}" for name in LABELS], separator="/").hash(),
    )
    return Descriptors(
        *(column.to_numpy() for column in codes),
        numbers=_scaled(completed[NUMBERS].to_numpy()),
        usual_numbers=_scaled(completed[[f"usual_{name}" for name in NUMBERS]].to_numpy()),
    )


def _scaled(numbers: np.ndarray) -> np.ndarray:
    """Scale each descriptor so that one unit is a change that an engineer would call large."""
    given = dict(zip(NUMBERS, numbers.T, strict=True))
    scaled = {
        "temperature_c": (given["temperature_c"] - 20) / 500,
        "slenderness": np.log10(given["slenderness"]) / 0.3,
        "diameter_mm": np.log10(given["diameter_mm"]) / 0.3,
        "yield_strength_mpa": np.log10(given["yield_strength_mpa"]) / 0.2,
        "tensile_strength_mpa": np.log10(given["tensile_strength_mpa"]) / 0.2,
        "elongation_pct": np.log10(given["elongation_pct"]) / 0.3,
        "load_ratio": _mean_load(given["load_ratio"]),
        "strain_ratio": _mean_load(given["strain_ratio"]),
        "frequency_hz": np.log10(np.maximum(given["frequency_hz"], 1e-4)) / 3,
        "hold_time_s": np.log10(1 + np.maximum(given["hold_time_s"], 0)) / 2,
    }
    return np.column_stack([scaled[name] for name in NUMBERS])


def _mean_load(ratio: np.ndarray) -> np.ndarray:
    """Walker's log2(maximum / amplitude). A ratio above one is wholly compressive."""
    return np.log2(2 / (1 - np.clip(np.where(ratio > 1, -3, ratio), -3, 0.9)))
