"""Plain sentences for the ways in which a question goes beyond its material's tests."""

from collections.abc import Iterator

import polars as pl

from cyclewise.ml.answers.conditions import CONTROL_OF, own_tests
from cyclewise.ml.life.descriptors import AMBIENT_C
from cyclewise.ml.life.inputs import HEAT, LABELS, NUMBERS, read_conditions
from cyclewise.ml.life.model import LifeModel
from cyclewise.ml.life.support import UNTESTED_PAIR

# Between tested temperatures, a gap this wide can hide a change of mechanism such as strain ageing.
FAR_C = 100.0

_UNSAID = {
    "temperature_c": AMBIENT_C,
    "hold_time_s": 0.0,
    "load_ratio": -1.0,
    "strain_ratio": -1.0,
    "loading": "axial",
    "environment": "air",
}
_RISKS = {
    "temperature_c": "Another mechanism, such as creep, oxidation or embrittlement, may govern.",
    "hold_time_s": "Creep during a hold can shorten life far more than is allowed for here.",
    "load_ratio": "The effect of mean stress is borrowed, not measured on this material.",
    "strain_ratio": "The effect of mean strain is borrowed, not measured on this material.",
    "frequency_hz": "Slow cycles give creep and corrosion more time.",
    "slenderness": "The effect of buckling is borrowed from other bars.",
    "loading": "Lives under one kind of loading do not carry over to another.",
    "environment": "Another environment can shorten life many times over.",
    **dict.fromkeys(HEAT, "Its effect is borrowed from other materials."),
}


def caveats(model: LifeModel, conditions: pl.DataFrame) -> list[str]:
    """Return what should be said next to the answers for these conditions, each sentence once.

    The conditions include their load; `at_loads` adds one. Rows may differ in material.
    """
    asked = read_conditions(conditions).with_columns(
        reasons=model.predict(conditions)["extrapolates_in"].str.split(", "),
        tested=model.tested_loads(conditions),
    )
    groups = asked.partition_by("material", "control")
    return list(dict.fromkeys(sentence for rows in groups for sentence in _sentences(model, rows)))


def _sentences(model: LifeModel, asked: pl.DataFrame) -> Iterator[str]:
    material, control = asked["material"][0], asked["control"][0]
    every_test = own_tests(model, asked)
    tests = every_test.filter(control=control).with_columns(
        pl.col(name).fill_null(value) for name, value in _UNSAID.items()
    )
    if tests.is_empty():
        kind = "" if every_test.is_empty() else f"{control}-controlled "
        yield (
            f"There are no {kind}tests of {material}, so the answer rests on other materials and "
            "on textbook values. Do not design with it."
        )
        return
    for reason in asked["reasons"].explode().unique(maintain_order=True):
        if reason:
            rows = asked.filter(pl.col("reasons").list.contains(reason))
            yield _sentence(reason, material, rows, tests)
    yield from _between_temperatures(material, asked, tests)
    for name in NUMBERS:
        if asked[name].is_not_null().any() and tests[name].is_null().all():
            yield f"The tests of {material} do not record {name}, so the value given has no effect."


def _sentence(reason: str, material: str, rows: pl.DataFrame, tests: pl.DataFrame) -> str:
    if reason == "slope":
        if tests["runout"].all():
            return (
                f"No specimen of {material} broke, so its tests give only a lower bound, and the "
                "slope of its curve is borrowed."
            )
        return f"{material} broke at only one load level, so the slope of its curve is borrowed."
    if reason == UNTESTED_PAIR:
        return (
            f"{material} was tested at such a load only with another slenderness, so the curve is "
            "extrapolated there."
        )
    if reason in CONTROL_OF:
        tested = _span(rows["tested"].explode())
        return (
            f"{material} was tested at {reason} {tested} under such conditions. "
            "Beyond that the curve is extrapolated, with no fatigue limit."
        )
    if reason in LABELS:
        had, wanted = (" and ".join(frame[reason].unique().sort()) for frame in (tests, rows))
    elif rows[reason].is_null().all():
        return f"No {reason} was given, although {material} was tested at {_span(tests[reason])}."
    else:
        had, wanted = _span(tests[reason]), _span(rows[reason])
    return f"{material} was tested with {reason} {had}, not {wanted}. {_RISKS[reason]}"


def _between_temperatures(material: str, asked: pl.DataFrame, tests: pl.DataFrame) -> Iterator[str]:
    tested = tests["temperature_c"].unique().to_list()
    for temperature in asked["temperature_c"].drop_nulls().unique().sort():
        gap = min(abs(temperature - other) for other in tested)
        if gap > FAR_C and min(tested) < temperature < max(tested):
            yield (
                f"The nearest test of {material} is {gap:.0f} °C away from {temperature:g} °C, so "
                "the answer is interpolated across a wide gap."
            )


def _span(values: pl.Series) -> str:
    least, greatest = (f"{value:.4g}" for value in values.drop_nulls().sort()[[0, -1]])
    return least if least == greatest else f"{least} to {greatest}"
