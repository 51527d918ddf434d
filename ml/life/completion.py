"""Complete a question from what a material's tests agree on, and refuse to guess what matters."""

from collections.abc import Collection, Iterable, Mapping
from math import inf
from typing import Any

import numpy as np
import polars as pl

from cyclewise.ml.life.family import varies_rates
from cyclewise.ml.life.handbook import ROUGHNESS_UM
from cyclewise.ml.life.inputs import decode, distinct, encode
from cyclewise.vocabulary.curves import DRAWN, INCIDENTAL, SAME_TEMPERATURE_C, is_batch, levels
from cyclewise.vocabulary.fields import (
    DERIVED,
    FIELD_TABLE,
    HEAT,
    LABELS,
    NUMBERS,
    ORDINARY,
    ROOM_TEMPERATURE_C,
    STRENGTHS,
)
from cyclewise.vocabulary.notes import Problem, Refusal, Remedy
from cyclewise.vocabulary.words import with_words

# A question gives this to ask about the tests that left a text blank.
UNRECORDED = "unrecorded"
_FREE_TEXT = [n for n in LABELS if not FIELD_TABLE[n].choices and n not in ORDINARY]
_FIELDS = ["campaign", *NUMBERS, *(name for name in LABELS if name not in DERIVED)]
_PARTING = [name for name in _FIELDS if name not in ("campaign", "temperature_c", *HEAT)]
# A descriptor's name has this in front, to keep it apart from the fields'.
_OWN = "."

Row = dict[str, Any]


def complete(
    asked: pl.DataFrame,
    series: pl.DataFrame,
    immaterial: Mapping[str, Collection[str]],
    *,
    strict: bool = False,
) -> pl.DataFrame:
    """Fill the gaps in `asked` from `series`. Both have `SERIES`, and are of one control.

    `immaterial` names, by material, the descriptors that its tests show not to matter. If some
    tests leave a value out, so may a question, which then asks about those, and an open
    diameter means a new heat. Neither holds if `strict`.
    """
    series = series.filter(pl.col("material").is_in(asked["material"].implode()))
    gaps = [
        name
        for name in _FIELDS
        if asked[name].has_nulls() and series[name].null_count() < len(series)
    ]
    if not gaps and series["descriptors"].null_count() == len(series):
        return asked
    if "roughness_rz_um" in gaps:
        asked = _with_own_roughness(asked, series)
    varied = {*series["material"].filter(varies_rates(series))}
    tested: dict[str, list[Row]] = {}
    for row in series.select("material", *_FIELDS, "descriptors").iter_rows(named=True):
        tested.setdefault(row.pop("material"), []).append(_flat(row))

    # Questions that differ only in a value that settles nothing else are completed alike.
    settles = ["material", "campaign", "temperature_c", *HEAT, "descriptors"]
    others = [name for name in gaps if name not in settles]
    as_tested = [pl.when(pl.col(n).is_in(series[n].unique().implode())).then(n) for n in _PARTING]
    blanks = pl.col(others).is_null().name.prefix("no ")
    first, which = distinct(asked.select(*settles, *as_tested, blanks))
    filled = []
    for row in asked[first].iter_rows(named=True):
        material = row["material"]
        question = _flat({name: row[name] for name in (*_FIELDS, "descriptors")})
        if material in tested:
            question |= _fills(
                material,
                question,
                tested[material],
                immaterial.get(material, ()),
                strict,
                material in varied,
                series["control"][0],
            )
        own = {
            name[1:]: value
            for name, value in question.items()
            if name.startswith(_OWN) and value != UNRECORDED
        }
        filled.append([*(question.get(name) for name in gaps), encode(own)])
    values = pl.DataFrame(filled, asked.select(*gaps, "descriptors").schema, orient="row")[which]
    return asked.with_columns(
        *(asked[name].fill_null(values[name]) for name in gaps), values["descriptors"]
    ).with_columns(pl.col(_FREE_TEXT).replace(UNRECORDED, None))


def _with_own_roughness(asked: pl.DataFrame, series: pl.DataFrame) -> pl.DataFrame:
    """A surface that is usually rougher than any tested one does not take the tests' roughness."""
    surfaces = with_words(asked).select("material", "surface_class")
    is_tested = surfaces.to_struct().is_in(series[surfaces.columns].to_struct().implode())
    roughest = series.group_by("material").agg(pl.max("roughness_rz_um"))
    usual = surfaces["surface_class"].replace_strict(ROUGHNESS_UM, default=None)
    is_rougher = usual > asked["material"].replace_strict(*roughest, default=None)
    own = pl.when(is_rougher & ~is_tested).then(usual)
    return asked.with_columns(pl.col("roughness_rz_um").fill_null(own))


def _flat(row: Row) -> Row:
    own = {_OWN + name: value for name, value in decode(row.pop("descriptors")).items()}
    return {name: value for name, value in row.items() if value is not None} | own


def _fills(
    material: str,
    question: Row,
    tested: list[Row],
    immaterial: Collection[str],
    strict: bool,
    rates_varied: bool,
    control: str,
) -> Row:
    tested = _narrow(tested, question, ["campaign"])
    batches = [name for name in question if name.startswith(_OWN) and is_batch(name[1:])]
    tested_batch = _narrow(tested, question, batches)
    at_heat = _narrow(tested_batch, question, HEAT)
    # A treatment or a supplier can have strengths of its own, so words choose before numbers.
    words = [name for name in question if name not in NUMBERS]
    kin = _narrow(tested_batch, question, words)
    heats = _narrow(kin, question, HEAT)
    warmth = question.get("temperature_c", ROOM_TEMPERATURE_C)
    near = _narrow(_near(kin, warmth), question, [*HEAT, *_PARTING])
    alike = _narrow(heats, question, _PARTING)
    fills, missing = {}, {}
    for name in dict.fromkeys(name for row in tested for name in row if name not in question):
        is_own = name.startswith(_OWN)
        rows = (near or alike) if name in INCIDENTAL else at_heat if is_own else tested
        if name in STRENGTHS:
            rows = _near(alike, warmth) or alike
            is_weaker = any(question.get(n, inf) < row.get(n, 0) for n in STRENGTHS for row in rows)
            if is_weaker or _has_several(name, heats):
                continue
        values = [row.get(name) for row in rows]
        given = sorted({value for value in values if value is not None}, key=_order)
        if not given or (None in values and not strict):
            continue
        if None in values and (name in (*ORDINARY, *_FREE_TEXT) or is_own):
            given = sorted({ORDINARY.get(name, UNRECORDED), *given}, key=_order)
        if len(given) > 1 and name in NUMBERS:
            level = levels(pl.Series(name, given), None, rates_varied)
            groups = np.split(given, np.flatnonzero(np.diff(level)) + 1)
            given = [float(one[len(one) // 2]) for one in groups]
        if len(given) == 1:
            fills[name] = given[0]
        elif name in STRENGTHS and control != "strain":
            continue
        elif name in INCIDENTAL and not near and (value := _at_temperature(name, rows, warmth)):
            fills[name] = value
        elif is_own and name[1:] in immaterial:
            fills[name] = values[0] if values[0] is not None else given[0]
        elif not (
            name in DRAWN or (name in HEAT and not strict) or (is_own and is_batch(name[1:]))
        ):
            missing[name.removeprefix(_OWN)] = given
    if missing:
        raise Refusal(*(_choice(material, name, given) for name, given in missing.items()))
    return fills


def _choice(material: str, name: str, given: list) -> Problem:
    remedy = Remedy("ask" if name in FIELD_TABLE else "set", name, "VALUE")
    texts = [value if isinstance(value, str) else f"{value:g}" for value in given]
    shown = ", ".join(texts) if len(texts) <= 6 else f"{texts[0]} to {texts[-1]}"
    return Problem("curve.differs", remedy, material=material, name=name, given=given, shown=shown)


def _narrow(tested: list[Row], question: Row, names: Iterable[str]) -> list[Row]:
    """Keep the tests that have a given value, wherever some do."""
    for name in names:
        if name in question:
            blank = ORDINARY.get(name)
            tested = [row for row in tested if row.get(name, blank) == question[name]] or tested
    return tested


def _near(tested: list[Row], temperature: float) -> list[Row]:
    return [
        row
        for row in tested
        if abs(row.get("temperature_c", ROOM_TEMPERATURE_C) - temperature) <= SAME_TEMPERATURE_C
    ]


def _has_several(strength: str, tested: list[Row]) -> bool:
    """Whether one set of conditions was tested on heats that differ in this strength."""
    heats = {
        (row[strength], *(row.get(name) for name in ("temperature_c", *_PARTING)))
        for row in tested
        if strength in row
    }
    return len(heats) > len({heat[1:] for heat in heats})


def _at_temperature(name: str, tested: list[Row], temperature: float) -> float | None:
    """A modulus falls with heat, as does the strength that goes with it under strain."""
    points = sorted(
        {(row.get("temperature_c", ROOM_TEMPERATURE_C), row[name]) for row in tested if name in row}
    )
    temperatures, values = zip(*points, strict=True)
    if name not in NUMBERS or len(set(temperatures)) < len(temperatures):
        return None
    return float(np.interp(temperature, temperatures, values))


def _order(value: float | str) -> tuple[bool, float | str]:
    return isinstance(value, str), value
