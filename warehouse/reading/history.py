"""A history of strain or stress, from a lab's table or an OpenSees recorder."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from cyclewise.warehouse.errors import WarehouseError
from cyclewise.warehouse.reading.headers import plain, without_brackets
from cyclewise.warehouse.reading.numbers import decimal_mark, in_doubt, split_numbers
from cyclewise.warehouse.reading.problems import Problems
from cyclewise.warehouse.reading.samples import read_samples
from cyclewise.warehouse.reading.units import SURELY_A_FRACTION, Unit, find_unit, unit_endings

HISTORY_UNITS = ("fraction", "percent", "microstrain", "MPa", "ksi", "Pa")
_NAMES = {"strain": r"strain|ε|\beps", "stress": r"stress|σ|\bsigma"}
_TIME = re.compile(
    r"(?:(?:elapsed|running|total|test) )?(?:time|t|zeit)(?:[ _](?:s|sec|ms|min|h))?"
)
# A history that peaks outside these is of another column, or in another unit.
_PEAKS = {"strain": (0.0, 0.5), "stress": (0.1, 5000.0)}
_ASK_UNIT = f"Say which with --unit: {', '.join(HISTORY_UNITS)}."


@dataclass(frozen=True)
class History:
    """`values` are fractions if `quantity` is strain, and MPa if it is stress."""

    values: np.ndarray
    quantity: str
    times: np.ndarray | None


def read_history(path: Path, *, column: str | None = None, unit: str | None = None) -> History:
    """Read the column that is named, or numbered from 1, or the only one that can be meant."""
    stated = _kind_of_unit(unit) if unit else None
    if unit and not stated:
        raise WarehouseError(f"{unit!r} is not a unit of strain or stress. {_ASK_UNIT}")
    samples, rows, has_header = read_samples(path)
    problems = Problems(path.name, rows)
    time = _time_column(samples, has_header)
    if column:
        name = _named_column(path, samples, column)
    else:
        name = _only_column(path, samples.drop(time or []), has_header, stated and stated[0])
    values, in_cells = _numbers(samples, name, problems)
    problems.refuse_if_any()
    peak = float(np.abs(values.to_numpy()).max())
    quantity, scale = _unit(f"{path.name}, column {name!r}", name, in_cells, stated, peak)
    times = _times(samples[time]) if time and time != name else None
    return History(values.to_numpy() * scale.factor, quantity, times)


def _times(cells: pl.Series) -> np.ndarray | None:
    """Damage does not depend on time, so times that are not all numbers are left out."""
    times = _loosely(cells)
    if times.has_nulls() and not cells.str.contains(":", literal=True).any():
        numbers = split_numbers(cells)
        times = numbers["point"].fill_null(numbers["comma"])
    return times.to_numpy() if times.is_finite().fill_null(False).all() else None


def _kind_of_unit(text: str) -> tuple[str, Unit] | None:
    return next(((kind, unit) for kind in _NAMES if (unit := find_unit(kind, text))), None)


def _header_unit(name: str) -> tuple[str, Unit] | None:
    # A dash is also the unit of every count and ratio.
    is_strain = re.search(_NAMES["strain"], plain(name))
    endings = [text for text in [*unit_endings(name), name] if text != "-" or is_strain]
    return next(filter(None, map(_kind_of_unit, endings)), None)


def _header_kind(name: str) -> str | None:
    if re.search(r"(?:\b|_)rate", plain(name)):
        return None
    named = next((kind for kind, words in _NAMES.items() if re.search(words, plain(name))), None)
    unit = _header_unit(name)
    return named or (unit[0] if unit and unit[1].name != "percent" else None)


def _loosely(cells: pl.Series) -> pl.Series:
    values = cells.cast(pl.Float64, strict=False)
    if values.has_nulls():
        return cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return values


def _time_column(samples: pl.DataFrame, has_header: bool) -> str | None:
    if has_header:
        return next((n for n in samples.columns if _TIME.fullmatch(without_brackets(n))), None)
    first = samples.to_series()
    return first.name if samples.width > 1 and (_loosely(first).diff() >= 0).all() else None


def _named_column(path: Path, samples: pl.DataFrame, column: str) -> str:
    names = samples.columns
    for form in (str, plain, without_brackets):
        if len(found := [name for name in names if form(name) == form(column)]) == 1:
            return found[0]
    if column.isdecimal() and 1 <= int(column) <= len(names):
        return names[int(column) - 1]
    raise WarehouseError(f"{path.name} has no one column {column!r}. {_ask_column(names)}")


def _only_column(path: Path, samples: pl.DataFrame, has_header: bool, kind: str | None) -> str:
    names = samples.columns
    if not names:
        raise WarehouseError(f"{path.name} holds times, but no column of strain or stress.")
    if len(names) == 1:
        return names[0]
    if has_header:
        wanted = {kind} if kind else {*_NAMES}
        if len(found := [name for name in names if _header_kind(name) in wanted]) == 1:
            return found[0]
    elif len(names) == 2 and kind:
        # A stressStrain recorder writes stress, then a strain that is smaller by a modulus.
        stress, strain = (np.abs(_loosely(cells).drop_nulls().to_numpy()) for cells in samples)
        if stress.max(initial=0) > 100 * strain.max(initial=0):
            return names[kind == "strain"]
    hint = "" if has_header else " A stressStrain recorder writes stress, then strain."
    raise WarehouseError(f"{path.name}: which column is the history? {_ask_column(names)}{hint}")


def _ask_column(names: list[str]) -> str:
    return f"Give its name or number with --column: {', '.join(map(repr, names[:30]))}."


def _numbers(samples: pl.DataFrame, name: str, problems: Problems) -> tuple[pl.Series, str | None]:
    """The values, and the unit that the cells carry themselves."""
    cells = samples[name]
    values = _loosely(cells)
    mark = decimal_mark(
        *(split_numbers(column.gather_every(len(column) // 500 + 1)) for column in samples)
    )
    grouping = {"point": ",", "comma": r"\.", None: "[.,]"}[mark]
    may_be_grouped = cells.str.contains(rf"^[+-]?[1-9]\d{{0,2}}{grouping}\d{{3}}$").any()
    if values.is_finite().fill_null(False).all() and not may_be_grouped:
        return values, None
    numbers = split_numbers(cells)
    if (mark := decimal_mark(numbers) or mark) is None:
        cause = "could have a decimal mark or a thousands separator. Save it with four decimals."
        problems.add_cells(cells, in_doubt(numbers), cause)
    unit = numbers["unit"].mode().sort()[0]
    unit = unit if unit and _kind_of_unit(unit) else None
    values = numbers[mark or "point"]
    unread = values.is_null() | (numbers["unit"].fill_null("") != (unit or ""))
    problems.add_cells(cells, unread, "is not a number like the others, and a gap may hide a peak.")
    return values, unit


def _unit(
    place: str, name: str, in_cells: str | None, stated: tuple[str, Unit] | None, peak: float
) -> tuple[str, Unit]:
    own = _kind_of_unit(in_cells) if in_cells else _header_unit(name)
    kind = _header_kind(name)
    if stated and ((own and own != stated) or (kind and kind != stated[0])):
        says = own[1].name if own else kind
        raise WarehouseError(f"{place} says {says}, but --unit says {stated[1].name}.")
    found = own or stated
    if not found and kind == "strain" and peak <= SURELY_A_FRACTION:
        found = _kind_of_unit("fraction")
    if not found:
        raise WarehouseError(f"{place} reaches {peak:g}, in no stated unit. {_ASK_UNIT}")
    least, most = _PEAKS[found[0]]
    if peak and not least <= peak * found[1].factor <= most:
        raise WarehouseError(
            f"{place} reaches {peak:g}, which is no {found[0]} in {found[1].name}. "
            "Check --column and --unit."
        )
    return found
