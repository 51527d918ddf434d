"""One table's rows in the vocabulary."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from cyclewise.warehouse.reading.amplitudes import derive_loads
from cyclewise.warehouse.reading.blocks import fill_blocks, fill_conditions
from cyclewise.warehouse.reading.choices import AS_TYPED, SPELLINGS, choose, has_other, says_more
from cyclewise.warehouse.reading.columns import (
    DEFAULT,
    DESCRIPTOR,
    MAPPED,
    NOTE,
    SET,
    Column,
    name_column,
    name_setting,
    settle,
)
from cyclewise.warehouse.reading.measurements import FIGURES, Measurements
from cyclewise.warehouse.reading.numbers import is_blank
from cyclewise.warehouse.reading.options import SWITCHES, Options
from cyclewise.warehouse.reading.problems import Problems, map_option
from cyclewise.warehouse.reading.runouts import find_runouts, without_bounds, yes_or_no
from cyclewise.warehouse.reading.tables import UNNAMED, Table
from cyclewise.warehouse.vocabulary import AMPLITUDES, CONDITIONS, FIELD_TABLE, FIELDS


@dataclass(frozen=True)
class Specimens:
    """`descriptors` holds each cell as a number if it is one, and as text."""

    table: Table
    fields: dict[str, pl.Series]
    descriptors: dict[str, tuple[pl.Series, pl.Series]]
    notes: list[pl.Series]
    understood: list[dict[str, str | None]]
    remarks: list[str]
    campaign_is_set: bool


def understand(table: Table, options: Options, *, required: frozenset[str]) -> Specimens:
    """Read a table, or refuse it with all that is wrong. `required` may hold load and life."""
    kept = options.kept_for(table.grid.file_name, table.cells.columns)
    mapping = {**kept.mapping, **options.mapping}
    mark, blanks = (options.switch(name) or kept.switch(name) for name in ("decimal", "blanks"))
    columns = [name_column(cells, mapping) for cells in table.cells]
    given = _given(table, options, kept, columns)
    origins = {column.name: origin for column, origin, _ in given}
    problems = Problems(table.grid.place, table.rows, origins)
    controls = [
        choose("control", pl.Series([v])).item() for c, _, v in given if c.field == "control"
    ]
    columns = settle([*columns, *(c for c, _, _ in given)], next(iter(controls), None), problems)
    _check_required(table, columns, required, problems)
    problems.refuse_if_any()

    as_typed, table = table, fill_conditions(fill_blocks(table, columns), columns, blanks, problems)
    problems.rows = table.rows
    cells = table.cells.to_dict() | {
        column.name: pl.repeat(
            value.strip() or None, len(table.rows), dtype=pl.String, eager=True
        ).alias(column.name)
        for column, _, value in given
    }
    runout, worded = find_runouts(cells, columns, problems)
    columns = [replace(c, quantity=NOTE) if c.name in worded else c for c in columns]
    lives = {c.name: without_bounds(cells[c.name]) for c in columns if c.field == "cycles"}
    numbers = Measurements(
        cells | lives, columns, problems, typed=table.grid.typed, stated_mark=mark
    )
    fields = _read_fields(cells, columns, numbers, "life" in required)
    if runout is not None:
        fields["runout"] = runout
    descriptors = {
        c.name: (numbers.descriptor(c), cells[c.name].set(is_blank(cells[c.name]), None))
        for c in columns
        if c.quantity == DESCRIPTOR
    }
    for c in columns:
        if c.field in SPELLINGS and has_other(c.field):
            text = cells[c.name].set(~says_more(cells[c.name], fields[c.field]), None)
            if text.count():
                descriptors[AS_TYPED.format(c.field)] = (text.clear(len(text)).cast(float), text)
    _check_overflow(table, columns, problems)
    problems.refuse_if_any()

    understood = [
        {
            "column": origins.get(c.name, c.name),
            "read_as": "note, with run-outs" if c.name in worded else c.quantity,
            "unit": numbers.units.get(c.name),
        }
        for c in columns
    ]
    remarks = [*table.remarks, *_assumptions(columns, numbers, origins)]
    if titled := [
        f"{n} = {v}" for row, n, v in table.titles if _title(table, row, n) in origins.values()
    ]:
        remarks.append(f"Took {', '.join(titled)} from above the header.")
    if kept.mapping or kept.settings:
        remarks.append("Read with the options kept in mappings.toml.")
    return Specimens(
        as_typed.filter(as_typed.rows.is_in(table.rows.implode())),
        {name: fields[name].alias(name) for name in FIELDS if name in fields},
        descriptors,
        [cells[c.name] for c in columns if c.quantity == NOTE and c.name not in origins],
        understood,
        remarks,
        any(c.field == "campaign" and c.authority == SET for c in columns),
    )


def _given(
    table: Table, options: Options, kept: Options, columns: list[Column]
) -> list[tuple[Column, str, str]]:
    """Values for every row, each with where it came from. Only --set overrules a column."""
    titles = [(n, v, _title(table, row, n), DEFAULT) for row, n, v in table.titles]
    stated = [
        *((n, v, f"--set {n}={v}", SET) for n, v in options.settings.items()),
        *titles,
        *(
            (n, v, f"{n}={v} in mappings.toml", SET if n == "campaign" else DEFAULT)
            for n, v in kept.settings.items()
        ),
    ]
    given: dict[str, tuple[Column, str, str]] = {}
    present = {c.field if c.quantity != DESCRIPTOR else c.name for c in columns}
    for name, value, origin, authority in stated:
        if name in {*SWITCHES, "sheet"}:
            continue
        column = name_setting(name, name, authority)
        key = name if column.quantity == DESCRIPTOR else column.field
        if key in given or (authority == DEFAULT and key in present):
            continue
        if column.quantity == DESCRIPTOR:
            columns[:] = [other for other in columns if other.name != name]
        elif name in table.cells.columns:
            column = replace(column, name=origin)
        given[key] = (column, origin, value)
    return list(given.values())


def _title(table: Table, row: int, name: str) -> str:
    return f"{table.grid.place}, row {row}, {name!r}"


def _check_required(
    table: Table, columns: list[Column], required: frozenset[str], problems: Problems
) -> None:
    fields = {column.field for column in columns}
    headers = f"The columns are {', '.join(map(repr, table.cells.columns[:30]))}."
    if "life" in required and "cycles" not in fields:
        problems.add(f"no column gives the life. Name it with --map COLUMN=cycles. {headers}")
    if "load" in required and not fields & {*AMPLITUDES.values()}:
        problems.add(
            "no column gives the controlled load. Name it with --map COLUMN=strain_amplitude or "
            f"--map COLUMN=stress_amplitude_mpa. {headers}"
        )
    if table.rows.is_empty():
        problems.add("there are no rows under the header.")


def _read_fields(
    cells: Mapping[str, pl.Series], columns: list[Column], numbers: Measurements, are_tests: bool
) -> dict[str, pl.Series]:
    problems = numbers.problems
    values, sources = {}, {}
    for column in columns:
        text = cells[column.name]
        if column.dimension:
            values[column.quantity] = numbers.field(column)
        elif column.field in FIELDS and column.field != "runout":
            values[column.field] = _read_text(column, text, problems)
        sources[column.quantity] = text
        if are_tests and column.field in {"cycles", "material", "campaign"}:
            missing = is_blank(text) if column.field == "cycles" else text.is_null()
            if column.field == "cycles" or not missing.all():
                problems.add_cells(text, missing, f"leaves the test without its {column.field}.")
    if "reversals" in values:
        values["cycles"] = values["reversals"] / 2
    if "log_cycles" in values:
        values["cycles"] = (10 ** values["log_cycles"]).round_sig_figs(FIGURES)
    loads = derive_loads(values, sources, problems)
    if not are_tests and "control" not in values:
        del loads["control"]
    return values | loads


def _read_text(column: Column, cells: pl.Series, problems: Problems) -> pl.Series:
    if column.field == "simulated":
        values, expected = yes_or_no(cells), "true or false"
    elif column.field in SPELLINGS:
        values = choose(column.field, cells)
        expected = " or ".join(FIELD_TABLE[column.field].choices)
    else:
        text = cells.str.normalize("NFC").str.replace_all(r"\s+", " ")
        return text.set(is_blank(text), None) if column.field in CONDITIONS else text
    cause = f"is not {expected}."
    if column.name not in problems.origins:
        cause += f" If the column means something else, give {map_option(column.name, DESCRIPTOR)}."
    problems.add_cells(cells, values.is_null() & ~is_blank(cells), cause)
    return values


def _check_overflow(table: Table, columns: list[Column], problems: Problems) -> None:
    """An unquoted 1,200 in a file of commas moves the rest of its row one column on."""
    for cells in reversed(table.cells.get_columns()):
        if table.grid.typed or not UNNAMED.fullmatch(cells.name):
            return
        if any(column.name == cells.name and column.authority < MAPPED for column in columns):
            problems.add_cells(
                cells,
                cells.is_not_null()
                & (cells.str.contains(r"^[-+>\d.]") | yes_or_no(cells).is_not_null()),
                "lies beyond the last header, so a separator inside a cell may have shifted the "
                f"row. Quote that cell, or give {map_option(cells.name, NOTE)}.",
            )


def _assumptions(
    columns: list[Column], numbers: Measurements, origins: Mapping[str, str]
) -> list[str]:
    unstated = [
        f"{c.name!r} in {numbers.units[c.name]}"
        for c in columns
        if c.dimension in {"stress", "temperature", "length", "time"}
        and not c.unit
        and c.name not in origins
    ]
    others = [repr(c.name) for c in columns if c.quantity == DESCRIPTOR]
    lists = {"No unit is in the header, so took": unstated, "Kept as descriptors:": others}
    return [f"{lead} {', '.join(names)}." for lead, names in lists.items() if names]
