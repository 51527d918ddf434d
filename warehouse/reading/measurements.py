"""The numeric columns of a table, in the vocabulary's units."""

import math
from collections.abc import Mapping, Sequence

import polars as pl

from cyclewise.warehouse.reading.columns import DESCRIPTOR, Column
from cyclewise.warehouse.reading.headers import is_label, plain
from cyclewise.warehouse.reading.numbers import decimal_mark, in_doubt, is_blank, split_numbers
from cyclewise.warehouse.reading.problems import Problems, map_option
from cyclewise.warehouse.reading.units import SURELY_A_FRACTION, Unit, find_unit, usual_unit
from cyclewise.warehouse.vocabulary import AMPLITUDES, RATIOS, ROOM_TEMPERATURE_C

# Enough for any measurement, and few enough that 0.6% and 0.006 are the same number.
FIGURES = 12
# Bars buckle long before this, so a greater strain is in some other unit.
LARGEST_FRACTION = 0.15

ROOM = r"(?i)^(?:r\.?t\.?|room(?: temp\w*\.?)?|amb(?:ient)?\.?(?: temp\w*)?)$"
INFINITE = r"(?i)^[-−–+±]? ?(?:∞|inf(?:inity)?)$"
_SIGNED = ("_max", "_min", "_mean", "_ratio", "temperature_c", "log_cycles")
_IMPERIAL = {"ksi", "psi", "inches", "°F"}


class Measurements:
    """Reads each column of numbers with what the table's other columns tell of their form."""

    def __init__(
        self,
        cells: Mapping[str, pl.Series],
        columns: Sequence[Column],
        problems: Problems,
        *,
        typed: bool,
        stated_mark: str | None,
    ) -> None:
        self.cells, self.problems, self.stated_mark = cells, problems, stated_mark
        self.numbers = {
            column.name: split_numbers(cells[column.name], typed=typed)
            for column in columns
            if column.dimension or column.quantity == DESCRIPTOR
        }
        in_file = [c for c in columns if c.name in self.numbers and c.name not in problems.origins]
        fields = [self.numbers[c.name] for c in in_file if c.dimension]
        others = [self.numbers[c.name].filter(pl.col("unit").is_null()) for c in in_file]
        self.mark = decimal_mark(*fields) or decimal_mark(*others)
        self.imperial = any(c.unit and c.unit.name in _IMPERIAL for c in in_file)
        self.units: dict[str, str] = {}

    def field(self, column: Column) -> pl.Series:
        """A column's values, null where it has none or where a cell was reported."""
        assert column.dimension
        cells, numbers = self.cells[column.name], self.numbers[column.name]
        values = self._values(column, numbers)
        written = {
            text: find_unit(column.dimension, text)
            for text in numbers["unit"].drop_nulls().unique()
        }
        known = {text: unit for text, unit in written.items() if unit}
        bare = numbers["unit"].is_null()
        unit = self._unit(column, values.filter(bare).drop_nulls(), {*known.values()})
        self.units[column.name] = ", ".join(sorted({u.name for u in known.values()} or {unit.name}))
        converted = pl.when(bare).then(values * unit.factor + unit.offset)
        for text, own in known.items():
            converted = converted.when(pl.col("unit") == text).then(
                values * own.factor + own.offset
            )  # type: ignore[assignment]
        result = numbers.select(converted).to_series().round_sig_figs(FIGURES)
        if column.dimension == "temperature":
            result = result.round(6).set(
                cells.str.contains(ROOM).fill_null(False), ROOM_TEMPERATURE_C
            )
        if column.quantity in RATIOS.values():
            result = result.set(cells.str.contains(INFINITE).fill_null(False), -math.inf)
        unread = result.is_null() & ~is_blank(cells)
        self.problems.add_cells(cells, unread, f"is not a number in a unit of {column.quantity}.")
        return self._in_range(column, result)

    def descriptor(self, column: Column) -> pl.Series:
        """The cells that are plain numbers. The rest, and labels such as 007, stay text."""
        numbers = self.numbers[column.name]
        is_plain = (
            (pl.col("unit").is_null() | (pl.col("unit") == "%"))
            & ~pl.col("cell").str.contains(r"^0\d")
            & pl.lit(not is_label(column.name))
        )
        numbers = numbers.select(pl.when(is_plain).then(pl.col("point", "comma")))
        mark = self._mark(column, numbers)
        if mark is None:
            self._refuse_doubt(column, in_doubt(numbers))
        return numbers[mark or "point"].fill_null(numbers["point"]).fill_null(numbers["comma"])

    def _mark(self, column: Column, numbers: pl.DataFrame) -> str | None:
        if column.name in self.problems.origins:
            # One value on its own, where only the likes of 1,200 are in doubt.
            has_comma = "," in (self.cells[column.name][0] or "")
            return decimal_mark(numbers) or (self.stated_mark if has_comma else "point")
        own = None if column.dimension == "life" else decimal_mark(numbers)
        return self.stated_mark or own or self.mark

    def _values(self, column: Column, numbers: pl.DataFrame) -> pl.Series:
        mark, doubtful = self._mark(column, numbers), in_doubt(numbers)
        values = numbers[mark or "point"]
        is_count = column.dimension == "life" and (column.unit is None or column.unit.factor == 1)
        if mark is None:
            self._refuse_doubt(column, doubtful)
        elif is_count and not self.stated_mark:
            # Whatever the other columns do, nobody counts 1.200 cycles to three decimals.
            small = values == numbers.select(pl.min_horizontal("point", "comma")).to_series()
            self._refuse_doubt(column, doubtful & small & numbers["unit"].is_null())
        other_mark = values.is_null() & (
            numbers["point"].is_not_null() | numbers["comma"].is_not_null()
        )
        cause = f"does not fit the decimal {mark or 'point'} of the other numbers."
        self.problems.add_cells(self.cells[column.name], other_mark, cause)
        return values

    def _refuse_doubt(self, column: Column, doubtful: pl.Series) -> None:
        self.problems.add_cells(
            self.cells[column.name],
            doubtful,
            "could have a decimal mark or a thousands separator. "
            "Say which mark is decimal with --set decimal=point or --set decimal=comma.",
        )

    def _unit(self, column: Column, bare: pl.Series, in_cells: set[Unit]) -> Unit:
        """The unit of the cells that have none of their own. A doubt is reported."""
        assert column.dimension
        unit = column.unit or usual_unit(column.dimension)
        if bare.is_empty() or column.unit_is_given:
            return unit
        if column.dimension == "strain":
            self._check_strain(column, bare.abs().filter(bare != 0), in_cells)
        elif column.unit or column.dimension in {"life", "number"}:
            return unit
        elif in_cells - {unit}:
            self._ask_unit(
                column,
                "some cells have a unit and others none",
                *sorted(u.name for u in in_cells | {unit}),
            )
        elif column.dimension == "temperature" and (self.imperial or _like_kelvin(bare)):
            self._ask_unit(column, "the unit is not stated", "°C", "K", "°F")
        elif column.dimension == "stress" and self.imperial:
            self._ask_unit(column, "the unit is not stated", "MPa", "ksi")
        elif column.dimension == "length" and (self.imperial or (bare < 1.5).all()):
            self._ask_unit(column, "the unit is not stated", "mm", "in")
        elif column.dimension == "elongation" and (bare < 1).all():
            self._ask_unit(column, "the unit is not stated", "%", "fraction")
        return unit

    def _check_strain(self, column: Column, sizes: pl.Series, in_cells: set[Unit]) -> None:
        if sizes.is_empty():
            return
        half = sizes / 2 if column.quantity == "strain_range" else sizes
        if column.unit:
            if column.unit.name == "percent" and (half < 0.8 * SURELY_A_FRACTION).all():
                cause = f"{sizes[0]:g}% is too small for a fatigue test, and may be a fraction"
                self._ask_unit(column, cause, "fraction", "%")
            return
        # The vocabulary's own name says that the strain is a fraction.
        declared = plain(self.problems.origins.get(column.name, column.name)).removeprefix("--set ")
        is_declared = declared.split("=")[0] == AMPLITUDES["strain"] and not in_cells
        is_small = (half <= SURELY_A_FRACTION).any() or column.field.endswith(("_min", "_mean"))
        large = half > LARGEST_FRACTION
        if (is_declared or is_small) and not large.any():
            return
        if large.sum() < len(large) / 4 and is_small:
            numbers = self.numbers[column.name]
            size = numbers["point"].fill_null(numbers["comma"]).abs()
            bad = numbers["unit"].is_null() & size.is_in(sizes.filter(large).implode())
            cause = "is too large for a fraction, as the other strains are. Add % if it is percent."
            self.problems.add_cells(self.cells[column.name], bad, cause)
        else:
            example = sizes.sort()[-1]
            cause = f"a strain of {example:g} could be percent, microstrain or a fraction"
            self._ask_unit(column, cause, "%", "microstrain", "fraction")

    def _ask_unit(self, column: Column, cause: str, *units: str) -> None:
        if column.name in self.problems.origins:
            remedy = f"Write the unit after the value: {' or '.join(units)}."
        else:
            options = (map_option(column.name, f"{column.quantity} ({unit})") for unit in units)
            remedy = f"Say which with {' or '.join(options)}."
        self.problems.add_column(column.name, f"{cause}. {remedy}")

    def _in_range(self, column: Column, values: pl.Series) -> pl.Series:
        cells = self.cells[column.name]
        if column.dimension == "temperature":
            self.problems.add_cells(cells, values < -273.15, "is below absolute zero.")
        elif column.quantity == "log_cycles":
            self.problems.add_cells(
                cells, values.abs() > 15, "is too large for a logarithm of life."
            )
        elif column.quantity == "hold_time_s":
            self.problems.add_cells(cells, values < 0, "is negative.")
        elif column.dimension == "life":
            self.problems.add_cells(cells, values <= 0, "is not a positive number of cycles.")
        elif not column.quantity.endswith(_SIGNED):
            self.problems.add_cells(cells, values < 0, "is negative.")
            # No frequency, size, strength or amplitude is zero: tables write 0 for "not recorded".
            return values.set((values == 0).fill_null(False), None)
        return values


def _like_kelvin(temperatures: pl.Series) -> bool:
    """Round Celsius figures end in 3 or 8 when in kelvin, as 293, 298 and 873.15 do."""
    celsius = (temperatures - 273).round(2) % 5
    return bool(
        (celsius.is_in([0.0, 0.15, 0.2]) | temperatures.is_between(290, 299)).all()
        and (temperatures > 70).all()
    )
