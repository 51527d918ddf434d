"""Check frames in the vocabulary, and bring them to the one shape that the model reads."""

import numpy as np
import polars as pl

from cyclewise.ml.errors import ModelError

LOAD_OF = {"strain": "strain_amplitude", "stress": "stress_amplitude_mpa"}
HEAT = ["diameter_mm", "yield_strength_mpa", "tensile_strength_mpa", "elongation_pct"]
SETUP = ["load_ratio", "strain_ratio", "frequency_hz", "hold_time_s"]
NUMBERS = ["temperature_c", "slenderness", *HEAT, *SETUP]
LABELS = ["loading", "environment"]
# Tests that agree in all of these differ only in load, so they lie on one curve.
SERIES = ["material", "campaign", *NUMBERS, *LABELS]
OUTCOMES = ["log_load", "log_life", "runout"]
UNNAMED = "unnamed material"


def read_conditions(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the columns of `SERIES`, with `control` and `log_load`."""
    numbers = {name: _number(frame, name) for name in NUMBERS}
    _refuse(numbers["slenderness"] <= 0, "slenderness must be above zero")
    # Tables write zero for a size or strength that nobody measured.
    numbers |= {name: np.where(numbers[name] > 0, numbers[name], np.nan) for name in HEAT}
    is_strain, load = _load(frame)
    return pl.DataFrame(
        {
            **numbers,
            **{name: _text(frame, name, lower=True) for name in LABELS},
            "material": _text(frame, "material").fill_null(UNNAMED),
            "campaign": _text(frame, "campaign"),
            "control": pl.Series(["stress", "strain"]).gather(is_strain.astype(np.int8)),
            "log_load": np.log10(load),
        },
        nan_to_null=True,
    )


def read_tests(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the conditions, with `log_life` and `runout`."""
    cycles = _number(frame, "cycles")
    _refuse(~(cycles > 0), "cycles must be a number above zero")
    runout = _number(frame, "runout", "true or false")
    return read_conditions(frame).with_columns(
        # Without a campaign, nothing says that two materials are akin.
        pl.col("campaign").fill_null(pl.col("material")),
        log_life=np.log10(cycles),
        runout=runout > 0,
    )


def restore_tests(tests: pl.DataFrame, control: str) -> pl.DataFrame:
    """The reverse of `read_tests`, for tests of one kind of control."""
    load, cycles = ((10 ** pl.col(name)).round_sig_figs(12) for name in ("log_load", "log_life"))
    loads = {name: pl.when(kind == control).then(load) for kind, name in LOAD_OF.items()}
    return tests.select(*SERIES, "runout", control=pl.lit(control), **loads, cycles=cycles)


def _load(frame: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each row is strain-controlled, and its controlled amplitude."""
    strain, stress = (_number(frame, name) for name in LOAD_OF.values())
    is_strain, unsaid = ~np.isnan(strain), np.ones(len(frame), dtype=bool)
    if "control" in frame.columns:
        control = _text(frame, "control", lower=True)
        unsaid = control.is_null().to_numpy()
        says_strain, says_stress = (control.eq_missing(name).to_numpy() for name in LOAD_OF)
        _refuse(~(unsaid | says_strain | says_stress), "control must be strain or stress")
        is_strain = np.where(unsaid, is_strain, says_strain)
    _refuse(
        unsaid & is_strain & ~np.isnan(stress),
        "both amplitudes are given, so control must say which was controlled (strain or stress)",
    )
    load = np.where(is_strain, strain, stress)
    _refuse(~(load > 0), "the strain_amplitude or stress_amplitude_mpa must be above zero")
    return is_strain, load


def _number(frame: pl.DataFrame, name: str, expected: str = "a finite number") -> np.ndarray:
    """Return a column with NaN for what is not given."""
    if name not in frame.columns:
        return np.full(len(frame), np.nan)
    column = frame[name].cast(pl.Float64, strict=False)
    if column.null_count() > frame[name].null_count():
        _refuse(
            (column.is_null() & frame[name].is_not_null()).to_numpy(), f"{name} must be {expected}"
        )
    values = column.to_numpy()
    _refuse(np.isinf(values), f"{name} must be {expected}")
    return values


def _text(frame: pl.DataFrame, name: str, *, lower: bool = False) -> pl.Series:
    if name not in frame.columns:
        return pl.Series(dtype=pl.String).clear(len(frame))
    text = frame[name].cast(pl.String)
    return text.str.to_lowercase() if lower else text


def _refuse(broken: np.ndarray, rule: str) -> None:
    if broken.any():
        others = f" and {broken.sum() - 1} more" if broken.sum() > 1 else ""
        raise ModelError(f"Row {broken.argmax() + 1}{others}: {rule}.")
