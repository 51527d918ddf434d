"""Amplitudes from ranges, maxima and minima, and which of strain and stress was controlled."""

from collections.abc import Mapping

import polars as pl

from cyclewise.warehouse.reading.measurements import FIGURES
from cyclewise.warehouse.reading.problems import Problems
from cyclewise.warehouse.vocabulary import AMPLITUDES, RATIOS


def derive_loads(
    values: Mapping[str, pl.Series], sources: Mapping[str, pl.Series], problems: Problems
) -> dict[str, pl.Series]:
    """The amplitudes, ratios and control that the quantities give. `sources` has their cells."""
    nothing = pl.repeat(None, len(problems.rows), dtype=pl.Float64, eager=True)
    derived = {}
    for kind, field in AMPLITUDES.items():
        if (amplitude := _amplitude(kind, values)) is not None:
            derived[field] = amplitude
    strain, stress = (derived.get(field, nothing).is_not_null() for field in AMPLITUDES.values())
    stated = values.get("control", nothing.cast(pl.String))
    control = pl.select(
        pl.coalesce(stated, pl.when(strain).then(pl.lit("strain")), pl.lit("stress"))
    ).to_series()
    if (strain & stress & stated.is_null()).any():
        problems.add(
            "there is both a strain and a stress, and only the controlled one is the load. "
            "Say which with --set control=strain or --set control=stress, or a control column."
        )
    for kind, field in AMPLITUDES.items():
        ratio = _ratio(kind, derived.get(field, nothing), values)
        if ratio is not None:
            # The ratio of what was not controlled is an outcome.
            ratio = ratio.set((control != kind) | ratio.is_nan().fill_null(True), None)
            derived[RATIOS[kind]] = values.get(RATIOS[kind], nothing).fill_null(ratio)
        _check(kind, derived.get(field), control == kind, sources, problems)
    return {**derived, "control": control}


def _amplitude(kind: str, values: Mapping[str, pl.Series]) -> pl.Series | None:
    if AMPLITUDES[kind] in values:
        return values[AMPLITUDES[kind]]
    if f"{kind}_range" in values:
        return values[f"{kind}_range"] / 2
    if (top := values.get(f"{kind}_max")) is None:
        return None
    if f"{kind}_min" in values:
        amplitude = (top - values[f"{kind}_min"]) / 2
    elif f"{kind}_mean" in values:
        amplitude = top - values[f"{kind}_mean"]
    elif RATIOS[kind] in values:
        amplitude = top * (1 - values[RATIOS[kind]]) / 2
    else:
        return None
    return amplitude.round_sig_figs(FIGURES).set((amplitude <= 0).fill_null(False), None)


def _ratio(kind: str, amplitude: pl.Series, values: Mapping[str, pl.Series]) -> pl.Series | None:
    if f"{kind}_max" in values:
        mean = values[f"{kind}_max"] - amplitude
    elif f"{kind}_min" in values:
        mean = values[f"{kind}_min"] + amplitude
    elif f"{kind}_mean" in values:
        mean = values[f"{kind}_mean"]
    else:
        return None
    # Rounded loads give ratios of 0.0998 and 0.1003 for what was one R.
    return ((mean - amplitude) / ((mean + amplitude).round(9) + 0.0)).round(2)


def _check(
    kind: str,
    amplitude: pl.Series | None,
    controlled: pl.Series,
    sources: Mapping[str, pl.Series],
    problems: Problems,
) -> None:
    """Report rows without their load. A table without any load is the caller's to judge."""
    forms = {k: (field, f"{k}_range", f"{k}_max") for k, field in AMPLITUDES.items()}
    own = [form for form in forms[kind] if form in sources]
    every = [form for both in forms.values() for form in both if form in sources]
    if not every or not controlled.any():
        return
    if amplitude is not None:
        cause = "gives no amplitude above zero, and a test needs its load."
        problems.add_cells(sources[own[0]], controlled & amplitude.is_null(), cause)
    elif own:
        problems.add_column(
            sources[own[0]].name,
            f"a maximum gives no amplitude without its ratio. Give --set {RATIOS[kind]}=VALUE.",
        )
    elif "control" in sources:
        cause = f"means {kind} control, but no column gives the {kind} amplitude."
        problems.add_cells(sources["control"], controlled, cause)
    else:
        cause = "gives no amplitude above zero, and a test needs its load."
        problems.add_cells(sources[every[0]], controlled, cause)
