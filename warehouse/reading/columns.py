"""Which column of a table gives which field."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches

import polars as pl

from cyclewise.warehouse.errors import WarehouseError
from cyclewise.warehouse.reading.headers import (
    QUANTITIES,
    Meaning,
    is_note,
    plain,
    recognise,
    without_brackets,
)
from cyclewise.warehouse.reading.problems import Problems, map_option
from cyclewise.warehouse.reading.tables import UNNAMED
from cyclewise.warehouse.reading.units import Unit, find_unit, unit_endings, usual_unit
from cyclewise.warehouse.vocabulary import AMPLITUDES, FIELDS

DESCRIPTOR, NOTE = "descriptor", "note"
# What says that a column holds a field, from the weakest authority to the strongest.
DEFAULT, SYMBOL, NAME, MAPPED, SET = range(5)
# Several columns may say how a test ended, and they must then agree.
ENDINGS = ("runout", "fractured", "status")
_DATE = r"^\d{1,4}[-/.](?:\d{1,2}|\p{L}{3})[-/.]\d{2,4}\b|^\d{1,2}:\d\d"
_ENDING = re.compile(r"run.?out|censor|surviv|suspen|fail|fractur|broke|ruptur|status")
_FLAG = r"(?i)^(?:[01](?:[.,]0)?|true|false|yes|no|[ynx])$"
_RANK = {quantity: rank for rank, quantity in enumerate(QUANTITIES)}


@dataclass(frozen=True)
class Column:
    name: str
    quantity: str
    unit: Unit | None = None
    authority: int = NAME
    strange: str | None = None
    unit_is_given: bool = False

    @property
    def field(self) -> str:
        return QUANTITIES[self.quantity].field if self.quantity in QUANTITIES else self.quantity

    @property
    def dimension(self) -> str | None:
        return QUANTITIES[self.quantity].dimension if self.quantity in QUANTITIES else None


def find_mapped(header: str, mapping: Mapping[str, str]) -> str | None:
    """The key of a mapping that names this column, with or without its unit."""
    keys = {plain(key): key for key in mapping}
    exact = header if header in mapping else None
    return exact or keys.get(plain(header)) or keys.get(without_brackets(header))


def name_column(cells: pl.Series, mapping: Mapping[str, str]) -> Column:
    header = cells.name
    meaning = recognise(header)
    if key := find_mapped(header, mapping):
        return _mapped(header, mapping[key].strip())
    if meaning and plain(header) not in {"log_life", "test_id"}:
        authority = SYMBOL if meaning.by_symbol else NAME
        return Column(header, meaning.quantity, meaning.unit, authority, meaning.strange)
    if _ENDING.search(plain(header)) and cells.count() and cells.str.contains(_FLAG).all():
        # Flags under a header about run-outs or fracture, whose sense the user must give.
        return Column(header, "status")
    dates = cells.drop_nulls().head(1000).str.contains(_DATE)
    noted = is_note(header) or UNNAMED.fullmatch(header) or (len(dates) and dates.all())
    return Column(header, NOTE if noted else DESCRIPTOR)


def name_setting(column: str, name: str, authority: int) -> Column:
    """A field given one value for every row. Any other name is a descriptor, unless a slip."""
    if meaning := recognise(name):
        return Column(column, meaning.quantity, meaning.unit, authority, meaning.strange)
    if close := get_close_matches(name.lower(), FIELDS, n=1, cutoff=0.8):
        raise WarehouseError(f"There is no field {name!r}. Did you mean {close[0]}?")
    return Column(column, DESCRIPTOR, authority=authority)


def _mapped(header: str, target: str) -> Column:
    if target.lower() in {DESCRIPTOR, NOTE}:
        return Column(header, target.lower(), authority=MAPPED)
    meaning = recognise(target)
    if meaning is None or meaning.strange or meaning.quantity in AMPLITUDES:
        choices = ", ".join(q for q in [*QUANTITIES, DESCRIPTOR, NOTE] if q not in AMPLITUDES)
        raise WarehouseError(
            f"{map_option(header, target)}: {target!r} is not a field. "
            f"Give one of these, with a unit in brackets if need be: {choices}."
        )
    own = _own_unit(header, meaning)
    # The _mpa of a field's name is no statement about a column that is headed in ksi.
    if meaning.unit and not (own and target in FIELDS):
        return Column(header, meaning.quantity, meaning.unit, MAPPED, unit_is_given=True)
    return Column(header, meaning.quantity, own, MAPPED)


def _own_unit(header: str, meaning: Meaning) -> Unit | None:
    """The unit that ends a header, even if its name is unknown."""
    dimension, own = QUANTITIES[meaning.quantity].dimension, recognise(header)
    if own and QUANTITIES[own.quantity].dimension == dimension:
        return own.unit
    endings = (find_unit(dimension, ending) for ending in unit_endings(header) if dimension)
    return next(filter(None, endings), None)


def settle(columns: list[Column], control: str | None, problems: Problems) -> list[Column]:
    """Leave one column for each field. Those that say the same less directly become notes."""
    columns = _in_wang_notation(columns)
    has_load = any(c.field in AMPLITUDES.values() and c.quantity != "stress" for c in columns)
    rivals = defaultdict(list)
    for column in columns:
        # Beside another load, a lone S is sulphur.
        if column.quantity == "stress" and column.authority == SYMBOL and has_load:
            column = Column(column.name, DESCRIPTOR)
        rivals[column.field].append(column)
    settled = []
    for field, group in rivals.items():
        if field in {DESCRIPTOR, NOTE, *ENDINGS}:
            settled += group
            continue
        best, *others = sorted(group, key=_precedence)
        is_tie = others and _precedence(others[0]) == _precedence(best)
        if is_tie and field != "specimen" and (best.dimension or best.authority > SYMBOL):
            problems.add(
                f"columns {best.name!r} and {others[0].name!r} both give {field}. "
                f"Set one aside, as with {map_option(others[0].name, NOTE)}."
            )
        settled += [_checked(best, control, problems), *(_outranked(c, best) for c in others)]
    order = [column.name for column in columns]
    return sorted(settled, key=lambda column: order.index(column.name))


def _precedence(column: Column) -> tuple[bool, int, int]:
    return column.quantity in AMPLITUDES, -column.authority, _RANK[column.quantity]


def _outranked(column: Column, best: Column) -> Column:
    if column.quantity.endswith("_max") and column.quantity != best.quantity:
        return column
    is_symbol = column.authority == SYMBOL and column.field != "specimen" and not column.unit
    return Column(column.name, DESCRIPTOR if is_symbol else NOTE, authority=column.authority)


def _checked(column: Column, control: str | None, problems: Problems) -> Column:
    is_outcome = control and column.field == AMPLITUDES.get(_other(control))
    if is_outcome and (column.quantity in AMPLITUDES or column.strange):
        return Column(column.name, NOTE)
    if column.quantity in AMPLITUDES:
        kind = column.quantity
        unit = "" if column.unit or kind == "stress" else " (%)"
        amplitude, *others = (
            map_option(column.name, f"{kind}_{form}{unit}")
            for form in ("amplitude", "range", "max")
        )
        problems.add_column(
            column.name,
            f"this {kind} could be an amplitude, a range or a maximum"
            + (", in percent or as a fraction" if unit else "")
            + f". Say which with {amplitude}, {' or '.join(others)}"
            + (", writing (fraction) for (%) if it is one" if unit else "")
            + f". If it was only measured, give --set control={_other(kind)}.",
        )
    elif column.strange and column.dimension:
        example = f"{column.quantity} ({usual_unit(column.dimension).name})"
        problems.add_column(
            column.name,
            f"{column.strange!r} is not a known unit of {column.quantity}. State the unit, as with "
            f"{map_option(column.name, example)}, or give {map_option(column.name, NOTE)}.",
        )
    return column


def _other(kind: str) -> str:
    return "stress" if kind == "strain" else "strain"


def _in_wang_notation(columns: list[Column]) -> list[Column]:
    """Wang et al. (2026) write σ for the stress amplitude, beside YS, TS and EL."""
    if not {"ys", "ts", "el"} <= {without_brackets(column.name) for column in columns}:
        return columns
    return [
        replace(column, quantity=AMPLITUDES["stress"])
        if column.quantity == "stress" and without_brackets(column.name) == "σ"
        else column
        for column in columns
    ]
