"""Which of a material's tests lie on one curve of it."""

import json

import polars as pl

from cyclewise.ml.life.inputs import HEAT, LABELS, NUMBERS

# One furnace setting is recorded within this many degrees, and any other within this share.
SAME_C, SAME_SHARE = 15.0, 0.03
# What a test or a question means when it does not say.
UNSAID = {
    "temperature_c": 20.0,
    "load_ratio": -1.0,
    "strain_ratio": -1.0,
    "hold_time_s": 0.0,
    "stress_concentration": 1.0,
    "loading": "axial",
    "environment": "air",
}
# A test that does not record one of these is not set apart by that.
_INCIDENTAL = {"campaign", *HEAT, "frequency_hz", "material_class"}
# Where a material's tests differ widely in one of these, each value is a heat of its own.
_HEAT_MARKS = {*HEAT} - {"diameter_mm"}


def on_curve(tests: pl.DataFrame, condition: pl.DataFrame) -> pl.Series:
    """A condition that leaves the campaign, the heat or a descriptor open takes all of them."""
    asked, same = condition.row(0, named=True), [pl.repeat(True, pl.len())]
    for name in ("campaign", *NUMBERS, *LABELS):
        if name not in tests.columns:
            continue
        value, tested = asked.get(name), pl.col(name)
        if name in UNSAID:
            value, tested = UNSAID[name] if value is None else value, tested.fill_null(UNSAID[name])
        if value is None:
            if name not in _INCIDENTAL and tests[name].has_nulls():
                same.append(tested.is_null())
        elif name in NUMBERS:
            slack = SAME_C if name == "temperature_c" else SAME_SHARE * min(abs(value), 1e9)
            if (
                name in _HEAT_MARKS
                and not tests[name].is_between(value - 2 * slack, value + 2 * slack).all()
            ):
                slack = 1e-9 * abs(value)
            slack = max(slack, 0.02) if name.endswith("_ratio") else slack
            same.append(
                tested.is_between(value - slack, value + slack).fill_null(name in _INCIDENTAL)
            )
        else:
            same.append((tested.str.to_lowercase() == value.lower()).fill_null(name in _INCIDENTAL))
    matches = tests.select(pl.all_horizontal(same)).to_series()
    if wanted := descriptors_of(asked.get("descriptors")):
        own = [descriptors_of(text) for text in tests["descriptors"]]
        wanted = {name: value for name, value in wanted.items() if any(name in one for one in own)}
        matches &= pl.Series([wanted.items() <= one.items() for one in own], dtype=pl.Boolean)
    return matches


def descriptors_of(text: str | None) -> dict[str, float | str]:
    """The descriptors in a JSON object, whatever their case, spacing and way of writing numbers."""

    def plain(value: object) -> float | str:
        try:
            return float(str(value))
        except ValueError:
            return " ".join(str(value).lower().split())

    return {name.strip().lower(): plain(value) for name, value in json.loads(text or "{}").items()}
