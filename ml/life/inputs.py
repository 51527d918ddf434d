"""Check frames in the vocabulary, and bring them to the one shape that the model reads."""

import polars as pl

from cyclewise.ml.errors import ModelError

LOAD_OF = {"strain": "strain_amplitude", "stress": "stress_amplitude_mpa"}
HEAT = ["diameter_mm", "yield_strength_mpa", "tensile_strength_mpa", "elongation_pct"]
SETUP = ["load_ratio", "strain_ratio", "frequency_hz", "hold_time_s"]
NUMBERS = ["temperature_c", "slenderness", *HEAT, *SETUP]
LABELS = ["loading", "environment"]
# Tests that agree in all of these differ only in load, so they lie on one curve.
SERIES = ["material", "campaign", *NUMBERS, *LABELS]
UNNAMED = "unnamed material"


def read_conditions(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the columns of `SERIES`, with `control` and `log_load`."""
    columns = [_number(frame, name) for name in (*NUMBERS, *LOAD_OF.values())]
    columns += [_text(frame, name) for name in ("material", "campaign")]
    columns += [_text(frame, name).str.to_lowercase() for name in (*LABELS, "control")]
    table = _with_load(pl.DataFrame(columns))
    _require(~(table["slenderness"] <= 0).fill_null(False), "slenderness must be above zero")
    # Tables write zero for a size or strength that nobody measured.
    measured = [pl.when(pl.col(name) > 0).then(name).alias(name) for name in HEAT]
    return table.with_columns(*measured, pl.col("material").fill_null(UNNAMED))


def read_tests(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the conditions, with `log_life` and `runout`."""
    cycles = _number(frame, "cycles")
    _require(cycles > 0, "cycles must be a number above zero")
    runout = frame.get_column("runout", default=pl.repeat(False, len(frame), eager=True))
    if not (runout.dtype in (pl.Boolean, pl.Null) or runout.dtype.is_numeric()):
        _require(runout.is_null(), "runout must be true or false")
        runout = runout.cast(pl.Int8)
    return read_conditions(frame).with_columns(
        # Without a campaign, nothing says that two materials are akin.
        pl.col("campaign").fill_null(pl.col("material")),
        log_life=cycles.log10(),
        runout=runout.cast(pl.Boolean).fill_null(False),
    )


def _with_load(table: pl.DataFrame) -> pl.DataFrame:
    strain, stress = (table[name] for name in LOAD_OF.values())
    _require(
        table["control"].is_not_null() | strain.is_null() | stress.is_null(),
        "both amplitudes are given, so control must say which was controlled (strain or stress)",
    )
    implied = pl.when(strain.is_null()).then(pl.lit("stress")).otherwise(pl.lit("strain"))
    table = table.with_columns(pl.col("control").fill_null(implied))
    _require(table["control"].is_in(list(LOAD_OF)), "control must be strain or stress")
    load = strain.zip_with(table["control"] == "strain", stress)
    _require(load > 0, "the controlled strain_amplitude or stress_amplitude_mpa must be above zero")
    return table.select(*SERIES, "control", log_load=load.log10())


def _number(frame: pl.DataFrame, name: str) -> pl.Series:
    if name not in frame.columns:
        return pl.Series(name, dtype=pl.Float64).extend_constant(None, len(frame))
    values = frame[name].cast(pl.Float64, strict=False)
    readable = frame[name].is_null() | ~values.is_infinite()
    _require(readable, f"{name} must be a finite number")
    return values.fill_nan(None)


def _text(frame: pl.DataFrame, name: str) -> pl.Series:
    if name not in frame.columns:
        return pl.Series(name, dtype=pl.String).extend_constant(None, len(frame))
    return frame[name].cast(pl.String)


def _require(holds: pl.Series, rule: str) -> None:
    broken = (~holds.fill_null(False)).arg_true()
    if len(broken):
        others = f" and {len(broken) - 1} more" if len(broken) > 1 else ""
        raise ModelError(f"Row {broken[0] + 1}{others}: {rule}.")
