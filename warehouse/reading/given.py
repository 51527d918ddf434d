"""Values that no column holds: those of --set, of the table's titles and of kept options."""

from dataclasses import dataclass, field, replace

import polars as pl

from cyclewise.warehouse.reading.columns import (
    DEFAULT,
    DESCRIPTOR,
    HINT,
    NOTE,
    SET,
    Column,
    name_setting,
)
from cyclewise.warehouse.reading.lines import Line
from cyclewise.warehouse.reading.options import SWITCHES, Options
from cyclewise.warehouse.reading.problems import Problems
from cyclewise.warehouse.reading.tables import Table
from cyclewise.warehouse.reading.titles import Stated, as_cells, gather


@dataclass
class Given:
    """`columns` are the table's own and the added ones, whose `cells` have the table's rows.

    `to_reconcile` is what titles say of quantities that also have a column.
    """

    columns: list[Column]
    cells: dict[str, pl.Series] = field(default_factory=dict)
    to_reconcile: list[Stated] = field(default_factory=list)
    used: list[Line] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def gives(self, name: str, authority: int) -> bool:
        return any(_subject(c) == name and c.authority >= authority for c in self.columns)


def _subject(column: Column) -> str:
    return column.name if column.quantity == DESCRIPTOR else column.field


def add_given(
    table: Table, columns: list[Column], options: Options, kept: Options, problems: Problems
) -> Given:
    """Only --set overrules a column, and a title overrules a kept value."""
    given = Given([*columns])

    def add(name: str, value: str, origin: str, authority: int) -> None:
        column = name_setting(name, authority)
        if given.gives(_subject(column), SET if authority == SET else HINT):
            return
        if overruled := [c.name for c in given.columns if _subject(c) == _subject(column)]:
            given.remarks.append(f"{origin} stands in for column {overruled[0]!r}.")
        if column.quantity == DESCRIPTOR:
            given.columns = [other for other in given.columns if other.name != name]
        elif name in table.cells.columns:
            column = replace(column, name=origin)
        cells = pl.repeat(str(value).strip() or None, len(table.rows), dtype=pl.String, eager=True)
        given.columns.append(column)
        given.cells[column.name], problems.origins[column.name] = cells.alias(column.name), origin

    for name, value in options.settings.items():
        if name not in SWITCHES:
            add(name, value, f"--set {name}={value}", SET)
    # A kept "unknown" settles a title that gives no one value.
    settled = {name for name, value in kept.settings.items() if value.lower() == "unknown"}
    for stated in gather(table.lines):
        if given.gives(stated.field, SET) or stated.quantity in settled:
            continue
        is_derived = stated.field == "load_ratio" and (
            given.gives("stress_min", HINT) or given.gives("stress_mean", HINT)
        )
        if is_derived and not any(statement.value for _, statement in stated.said):
            continue
        is_empty = all(
            table.cells[c.name].count() == 0
            for c in given.columns
            if c.field == stated.field and c.name in table.cells.columns
        )
        if given.gives(stated.field, DEFAULT) and not is_empty:
            given.to_reconcile.append(stated)
            continue
        if stated.field != "material" and not is_empty:
            continue
        column, cells = as_cells(stated, table.rows, table.headings, problems)
        given.columns = [
            c.set_aside(NOTE) if c.field == stated.field and is_empty else c for c in given.columns
        ]
        given.columns.append(column)
        given.cells[column.name] = cells
        problems.origins[column.name] = stated.said[0][0].quoted
        given.used += [line for line, _ in stated.said]
        values = ", ".join(cells.drop_nulls().unique(maintain_order=True)[:10])
        places = ", ".join([*dict.fromkeys(line.place for line, _ in stated.said)][:10])
        given.remarks.append(f"Took {stated.quantity} = {values} from {places}.")
    for name, value in kept.settings.items():
        if name not in SWITCHES:
            origin = f"{name}={value} in mappings.toml"
            add(name, value, origin, SET if name == "campaign" else DEFAULT)
    return given
