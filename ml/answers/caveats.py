"""A note for each way in which a question goes beyond its material's tests."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from cyclewise.ml.answers.curve import Curve
from cyclewise.ml.life import CEILING
from cyclewise.ml.life.conditions import Loads
from cyclewise.ml.life.health import misfits
from cyclewise.ml.life.inputs import decode, read_conditions
from cyclewise.ml.life.model import LifeModel
from cyclewise.ml.life.support import UNTESTED_PAIR
from cyclewise.vocabulary.curves import RATES, SERIES, at_level_of
from cyclewise.vocabulary.fields import AMPLITUDES, CONDITIONS, CONTROL_OF, HEAT, ORDINARY, RATIOS
from cyclewise.vocabulary.notes import Note, once
from cyclewise.vocabulary.wording import Value, has_sentence, listed

# Between tested temperatures, a gap this wide can hide a change of mechanism such as strain ageing.
FAR_C = 100.0
# A misfit bears on loads within this factor of its own.
NEAR_LOAD = 1.1
# The fit is checked on at most this many of a material's asked curves.
MOST_CURVES_CHECKED = 8
# Without one of these the tests give nothing to correct from, so a value of it has no effect.
_RELATIVE = {*HEAT, *RATES, "material_class", "slenderness", "thickness_mm"}


def caveats(
    model: LifeModel, conditions: pl.DataFrame, lives: pl.DataFrame | None = None
) -> list[Note]:
    """What should be said beside the `lives` of these conditions, which may differ in material."""
    notes: list[Note] = []
    for asked in _assessed(model, conditions, lives).partition_by("material", "control"):
        load, distinct = AMPLITUDES[asked["control"][0]], asked[SERIES].unique(maintain_order=True)
        curves = [
            Curve.of(model, one, load) for one in distinct[:MOST_CURVES_CHECKED].iter_slices(1)
        ]
        notes += _notes(curves, asked)
    return [*once(notes)]


def caveats_on_lives(curve: Curve, loads: Loads) -> list[Note]:
    return [*once(_notes([curve], _assessed(curve.model, curve.at(loads))))]


def caveats_on_strengths(curve: Curve, cycles: Sequence[float] = ()) -> list[Note]:
    """A strength rests on the whole curve, so a misfit at any of its tests bears on it."""
    loads = curve.programme.load if curve.is_own.any() else np.ones(1)
    reasons = pl.lit(curve.support["extrapolates_in"]).str.split(", ")
    asked = read_conditions(curve.at(np.unique(loads)))
    asked = asked.with_columns(reasons=reasons, static_failure=False, cycles_median=1.0)
    found = curve.strengths(cycles).select(pl.coalesce("load_design", "load_median")).to_series()
    beyond = [n for n, s in zip(cycles, found, strict=True) if "cycles" in curve.untested_at(n, s)]
    lives = Value("cycles", min(beyond), max(beyond)) if beyond else None
    untested = lives and Note("curve.life_beyond", lives=lives, tested=curve.tested_lives)
    return [*once([untested, *_notes([curve], asked)])]


def _assessed(
    model: LifeModel, conditions: pl.DataFrame, lives: pl.DataFrame | None = None
) -> pl.DataFrame:
    lives = model.predict(conditions) if lives is None else lives
    return read_conditions(conditions).with_columns(
        lives["static_failure", "cycles_median"], reasons=lives["extrapolates_in"].str.split(", ")
    )


def _notes(curves: list[Curve], asked: pl.DataFrame) -> Iterator[Note]:
    """The rows of `asked` are of one material and control, and lie on these curves."""
    material, control, model = asked["material"][0], curves[0].control, curves[0].model
    if asked["static_failure"].any():
        scope = model.scope(asked.filter("static_failure")[*SERIES, "control"])
        least, strength = scope.sort("static_limit").row(0)[:2]
        limit = Value(curves[0].load, least)
        kind = "curve.static" if least else "curve.molten"
        yield Note(kind, limit=limit, strength=strength, material=material)
    if any(curve.scope["is_hot_strength"] for curve in curves):
        yield Note("curve.hot_strength")
    every_test = model.tests_of(material)
    if (tests := every_test.filter(control=control)).is_empty():
        withheld = next(filter(None, (curve.withheld for curve in curves)), None)
        values = {"control": control, "others": len(every_test), "withheld": withheld}
        yield Note("curve.untested", material=material, **values)
        return
    yield from filter(None, (curve.withheld for curve in curves))
    together = []
    for reason in filter(None, asked["reasons"].explode().unique(maintain_order=True)):
        rows = asked.filter(pl.col("reasons").list.contains(reason))
        if reason == "slope":
            broke = not tests["runout"].all()
            yield Note("curve.one_level" if broke else "curve.none_broke", material=material)
        elif reason in (*CONTROL_OF, UNTESTED_PAIR):
            yield _load_beyond(curves, material)
        elif _is_among(_values(tests, reason), _values(rows, reason)):
            together.append(reason)
        else:
            yield _condition_beyond(reason, rows, tests)
    if together:
        yield Note("curve.untested_together", material=material, names=together)
    if (asked["cycles_median"] >= CEILING).any():
        yield Note("curve.ceiling", cycles=CEILING)
    yield from _between_temperatures(material, asked, tests)
    yield from _unrecorded(material, asked, tests)
    for curve in curves:
        yield from _misfits(curve, asked["load"])


def _load_beyond(curves: list[Curve], material: str) -> Note:
    """A range is stated only where one curve's own tests span it."""
    if len(curves) > 1 or not len(loads := curves[0].programme.load):
        return Note("curve.load_beyond_nearest", material=material)
    tested = Value(curves[0].load, loads.min(), loads.max())
    return Note("curve.load_beyond", material=material, tested=tested)


def _condition_beyond(name: str, rows: pl.DataFrame, tests: pl.DataFrame) -> Note:
    had, wanted = (_span(name, _values(frame, name)) for frame in (tests, rows))
    values = {"material": rows["material"][0], "name": name, "had": had, "wanted": wanted}
    if not wanted:
        return Note("curve.not_given", **values)
    is_assumed = name in tests.columns and tests[name].is_null().all()
    kind = "curve.assumed_otherwise" if is_assumed else "curve.tested_otherwise"
    return Note(kind, risk=_risk(name), **values)


def _risk(name: str) -> Note:
    if name in RATES:
        return Note("risk.rate")
    if has_sentence(f"risk.{name}") and name in CONDITIONS:
        return Note(f"risk.{name}")
    return Note("risk.borrowed" if name in (*_RELATIVE, "joint") else "risk.unknown")


def _unrecorded(material: str, asked: pl.DataFrame, tests: pl.DataFrame) -> Iterator[Note]:
    """Name what the question gives and the tests do not."""
    flagged = set(asked["reasons"].explode())
    given = [name for name in CONDITIONS if asked[name].count() and not tests[name].count()]
    idle = [name for name in given if name in _RELATIVE and name not in flagged]
    if idle := [*idle, *sorted(_descriptors(asked) - _descriptors(tests))]:
        yield Note("curve.no_effect", material=material, names=idle)
    if (ratio := RATIOS[asked["control"][0]]) in {*given} - flagged:
        yield Note("curve.taken_as_reversed", material=material, name=ratio)


def _between_temperatures(
    material: str, asked: pl.DataFrame, tests: pl.DataFrame
) -> Iterator[Note]:
    tested = _values(tests, "temperature_c").unique().to_list()
    for temperature in asked["temperature_c"].drop_nulls().unique().sort():
        gap = min(abs(temperature - other) for other in tested)
        if gap > FAR_C and min(tested) < temperature < max(tested):
            yield Note("curve.wide_gap", material=material, gap=gap, temperature=temperature)


def _misfits(curve: Curve, asked: pl.Series) -> Iterator[Note]:
    broken, material = curve.programme.fractures, curve.material or "the material"
    x, y = np.log10([broken.load, broken.cycles])
    # Loads that differ by less than a fifth show no trend.
    if len(broken) > 2 and np.ptp(x) > np.log10(1.2) and np.cov(x, y)[0, 1] > 0:
        yield Note("curve.lives_rise", material=material)
    for misfit in misfits(curve.model, curve.own_tests) if len(curve.programme) > 2 else ():
        if asked.is_between(misfit.least_load / NEAR_LOAD, misfit.greatest_load * NEAR_LOAD).any():
            yield Note(
                "curve.wild_test" if misfit.tests == 1 else "curve.misfit",
                material=material,
                loads=Value(curve.load, misfit.least_load, misfit.greatest_load),
                tests=misfit.tests,
                outlast=bool(misfit.outlast),
            )


def _descriptors(frame: pl.DataFrame) -> set[str]:
    return {name for text in frame["descriptors"].unique() for name in decode(text)}


def _values(frame: pl.DataFrame, name: str) -> pl.Series:
    if name not in SERIES:
        values = [decode(text).get(name) for text in frame["descriptors"].unique()]
        return pl.Series(f".{name}", values, strict=False)
    return frame[name].fill_null(ORDINARY[name]) if name in ORDINARY else frame[name]


def _is_among(tested: pl.Series, asked: pl.Series) -> bool:
    """Whether each value, taken by itself, is one that the tests have or lie around."""
    if asked.dtype != tested.dtype:
        return False
    if tested.dtype.is_numeric() and tested.count():
        asked = asked.filter(~asked.is_between(tested.min(), tested.max()).fill_null(False))
    return all(at_level_of(tested, value).any() for value in asked.unique())


def _span(name: str, values: pl.Series) -> str:
    """A few values are listed, so that no range is stated that was not tested."""
    given = values.drop_nulls().unique().sort()
    if len(given) > 6 and given.dtype.is_numeric():
        return f"{len(given)} values from {Value(name, given[0], given[-1])}"
    return listed((Value(name, value) for value in given), 6)
