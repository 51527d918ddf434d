"""Median and design curves, and their inverse: the allowable load for a life."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cyclewise.ml.answers.conditions import Loads, at_loads, own_tests, single, stated, tested_range
from cyclewise.ml.errors import ModelError
from cyclewise.ml.life.descriptors import AMBIENT_C
from cyclewise.ml.life.model import LifeModel

# An allowable load is sought between these, which bracket every engineering material.
SEARCH = {"strain_amplitude": (1e-6, 1.0), "stress_amplitude_mpa": (0.01, 1e4)}
SEARCH_POINTS = 20_000


@dataclass(frozen=True)
class AllowableLoad:
    """The amplitudes at which the design curve and the median curve give `cycles`.

    `median` is None where it would exceed the material's strength. The flags are `design`'s.
    """

    load: str
    cycles: float
    design: float
    median: float | None
    extrapolated: bool
    extrapolates_in: str
    median_extrapolates_in: str


def life_curve(
    model: LifeModel,
    condition: pl.DataFrame,
    load: str,
    loads: Loads,
    *,
    level: float = 0.9,
    survival: float = 0.95,
    confidence: float = 0.90,
) -> pl.DataFrame:
    """Return the column `load`, the columns of `LifeModel.predict`, and `cycles_design`.

    `condition` may have many rows, and `loads` then a row for each. The curves follow one another
    in the order of `at_loads(condition, load, loads)`, which holds the matching descriptors.
    """
    points = at_loads(condition, load, loads)
    lives = model.assess(points, level=level, survival=survival, confidence=confidence)
    return points.select(load).hstack(lives)


def allowable_load(
    model: LifeModel,
    condition: pl.DataFrame,
    load: str,
    cycles: float,
    *,
    survival: float = 0.95,
    confidence: float = 0.90,
    extrapolate: bool = False,
) -> AllowableLoad:
    """Invert the curves. Refuses a load above the strength, and by default an extrapolated one."""
    if not 0 < cycles < np.inf:
        raise ModelError(f"The life must be a number of cycles above zero; got {cycles:g}.")
    supported = tested_range(model, condition, load)
    grid = np.geomspace(*SEARCH[load], SEARCH_POINTS)
    curve = life_curve(model, condition, load, grid, survival=survival, confidence=confidence)
    design, median = (_inverse(curve, load, name, cycles) for name in ("design", "median"))

    limit, limit_name = _strength_limit(model, condition, load)
    if design > limit:
        raise ModelError(
            f"For {cycles:,.0f} cycles the design curve gives a {load} of {design:.4g}, but the "
            f"material's {limit_name} allows at most {limit:.4g}. Static strength governs, not "
            "fatigue."
        )
    reasons = life_curve(model, condition, load, [design, median])["extrapolates_in"]
    if reasons[0] and not extrapolate:
        tested = " (tested from {:.4g} to {:.4g})".format(*supported) if supported else ""
        raise ModelError(
            f"The allowable {load} for {cycles:,.0f} cycles lies outside what the tests "
            f"support{tested}: it extrapolates in {reasons[0]}. Use --extrapolate to see it anyway."
        )
    return AllowableLoad(
        load, cycles, design, median if median <= limit else None, bool(reasons[0]), *reasons
    )


def fractures_below(
    model: LifeModel, tests: pl.DataFrame, survival: float = 0.95, confidence: float = 0.90
) -> pl.DataFrame:
    """Return the tests that broke short of their design life, with it as `cycles_design`."""
    broke = ~pl.col("runout").cast(pl.Boolean).fill_null(False) if "runout" in tests else True
    return tests.with_columns(cycles_design=model.design_life(tests, survival, confidence)).filter(
        broke, pl.col("cycles") < pl.col("cycles_design")
    )


def _inverse(curve: pl.DataFrame, load: str, name: str, cycles: float) -> float:
    log_life = np.log10(curve[f"cycles_{name}"].to_numpy())
    if not log_life[-1] < np.log10(cycles) < log_life[0]:
        raise ModelError(f"At no {load} does the {name} curve give {cycles:,.0f} cycles.")
    return float(10 ** np.interp(-np.log10(cycles), -log_life, np.log10(curve[load].to_numpy())))


def _strength_limit(model: LifeModel, condition: pl.DataFrame, load: str) -> tuple[float, str]:
    """The amplitude whose peak would break the material in one pull, and what sets it."""
    tests = own_tests(model, single(condition))
    temperature = stated(condition, "temperature_c")
    gap = pl.col("temperature_c").fill_null(AMBIENT_C) - (
        AMBIENT_C if temperature is None else temperature
    )

    def value(name: str, cautious: pl.Expr) -> float | None:
        if (given := stated(condition, name)) is not None:
            return float(given)
        nearest = tests.drop_nulls(name).filter(gap.abs() == gap.abs().min())
        return nearest.select(cautious).item()

    is_strain = load == "strain_amplitude"
    ratio_name = "strain_ratio" if is_strain else "load_ratio"
    ratio = value(ratio_name, pl.col(ratio_name).max())
    # Under a ratio above one the cycle is compressive, and its peak is the minimum.
    ratio = -1.0 if ratio is None else ratio if abs(ratio) <= 1 else 1 / ratio
    limits = (
        {"elongation_pct": 0.01}
        if is_strain
        else {"tensile_strength_mpa": 1, "yield_strength_mpa": 1}
    )
    for name, unit in limits.items():
        if strength := value(name, pl.col(name).min()):
            return strength * unit * (1 - ratio) / 2, f"{name} of {strength:g}"
    return np.inf, "strength"
