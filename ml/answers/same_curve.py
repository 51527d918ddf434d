"""Which of a material's tests lie on which of its curves. See vocabulary/curves.py."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from cyclewise.ml.life.completion import UNRECORDED
from cyclewise.ml.life.handbook import Sheet
from cyclewise.ml.life.inputs import decode, encode, read_series
from cyclewise.ml.life.strengths import StatedStrengths
from cyclewise.vocabulary.curves import (
    DRAWN,
    INCIDENTAL,
    SERIES,
    at_level_of,
    is_batch,
    levels,
    rates_are_varied,
)
from cyclewise.vocabulary.fields import CONDITIONS, CONTROL_OF, ORDINARY, STRENGTHS
from cyclewise.vocabulary.words import with_words


class Conditions:
    """The conditions of one material's tests under one control, as the model reads them."""

    def __init__(self, tests: pl.DataFrame, load: str, immaterial: Collection[str]) -> None:
        self.series = series = with_words(read_series(tests))
        spans = series.with_columns(least=tests[load], greatest=tests[load])
        self._load, self._owner = load, np.zeros(len(tests), int)
        self.rates_varied = bool(rates_are_varied(spans, self._owner).any())
        self.described = [decode(text) for text in series["descriptors"]]
        self.recorded = sorted({name for row in self.described for name in row})
        self.fields = [name for name in CONDITIONS if name not in DRAWN]
        self.descriptors = [n for n in self.recorded if n not in immaterial and not is_batch(n)]

    def curves(self) -> Iterator[tuple[dict[str, Any], pl.Series]]:
        """Each curve as the conditions that set it apart, and a mark on each of its tests."""
        columns = [*self.series[self.fields], *map(self._column, self.descriptors)]
        parting = [
            (column, found)
            for column in columns
            if np.ptp(found := levels(column, None, self.rates_varied))
        ]
        keys = np.column_stack([np.zeros(len(self.series)), *(found for _, found in parting)])
        curve = np.unique(keys, axis=0, return_inverse=True)[1]
        for number in range(curve.max() + 1):
            is_own = pl.Series(curve == number)
            values = {column.name: _middle(column.filter(is_own)) for column, _ in parting}
            first = self.described[is_own.arg_true()[0]]
            own = {name: first[name] for name in self.descriptors if values.pop(f".{name}", None)}
            yield values | {"descriptors": encode(own)}, is_own

    def on_curve(self, asked: dict[str, Any], completed: dict[str, Any]) -> pl.Series:
        """A campaign, a heat or a descriptor that is asked for chooses among the curve's tests."""
        wanted, said = decode(completed["descriptors"]), decode(asked["descriptors"])
        chosen = [
            *((self.series[name], completed[name]) for name in self.fields),
            *((self.series[name], asked[name]) for name in DRAWN if asked[name] is not None),
            *(
                (self._column(name), _text(None if value == UNRECORDED else value))
                for name in self.recorded
                if name in self.descriptors or name in said
                for value in [wanted.get(name, said.get(name))]
            ),
        ]
        marks = [
            self._at_level(column, value)
            for column, value in chosen
            if value is not None or column.name not in INCIDENTAL or column.has_nulls()
        ]
        return pl.Series(np.all(marks, axis=0), dtype=pl.Boolean)

    def _at_level(self, column: pl.Series, value: float | str | None) -> np.ndarray:
        """A cold strength also marks the tests of its heat that state a hot one."""
        marks = at_level_of(column, value, self.rates_varied)
        if column.name in STRENGTHS and marks.any():
            sheet = self._sheet
            marks |= sheet.is_hot & np.isin(sheet.cold, sheet.stated[marks & ~sheet.is_hot])
        return marks

    @cached_property
    def _sheet(self) -> Sheet:
        control = CONTROL_OF[self._load]
        table, owner = self.series.with_columns(load=[1], control=pl.lit(control)), self._owner
        return StatedStrengths(table, owner, owner[:1]).sheet(table, owner)

    def _column(self, name: str) -> pl.Series:
        """A descriptor, named apart from the fields."""
        return pl.Series(f".{name}", [_text(row.get(name)) for row in self.described], pl.String)


def as_condition(material: str | None, values: dict[str, Any]) -> pl.DataFrame:
    """One row of `SERIES`."""
    row = read_series(pl.DataFrame([{name: values.get(name) for name in SERIES}]))
    return row.with_columns(material=pl.lit(material, pl.String))


def _text(value: object) -> str | None:
    return None if value is None else repr(value)


def _middle(values: pl.Series) -> Any:
    given = values.drop_nulls().unique().sort()
    return given[len(given) // 2] if len(given) else ORDINARY.get(values.name)
