"""Everything wrong with a table, gathered so that one refusal lists it all."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from cyclewise.warehouse.errors import WarehouseError

LISTED_PER_CAUSE = 100


def map_option(column: str, meaning: str) -> str:
    """The option that gives a column a meaning, quoted for a shell."""
    return f"--map {shlex.quote(f'{column}={meaning}')}"


@dataclass
class Problems:
    """`origins` says where a column came from, if one value was given for all its rows."""

    place: str
    rows: pl.Series
    origins: Mapping[str, str] = field(default_factory=dict)
    found: list[str] = field(default_factory=list)
    _reported: dict[str, pl.Series] = field(default_factory=dict)

    def add(self, cause: str) -> None:
        self.found.append(f"{self.place}: {cause}")

    def add_column(self, column: str, cause: str) -> None:
        where = self.origins.get(column, f"{self.place}, column {column!r}")
        self.found.append(f"{where}: {cause}")

    def add_cells(self, cells: pl.Series, bad: pl.Series, cause: str) -> None:
        """Report the bad cells of a column, each for its first cause only."""
        bad = bad.fill_null(False)
        if not bad.any():
            return
        earlier = self._reported.get(cells.name)
        self._reported[cells.name] = bad if earlier is None else bad | earlier
        indices = (bad if earlier is None else bad & ~earlier).arg_true()
        for index in indices.head(1 if cells.name in self.origins else LISTED_PER_CAUSE):
            where = f"{self.place}, row {self.rows[index]}, column {cells.name!r}"
            cell = "the empty cell" if cells[index] is None else repr(cells[index][:60])
            self.found.append(f"{self.origins.get(cells.name, where)}: {cell} {cause}")
        if len(indices) > LISTED_PER_CAUSE and cells.name not in self.origins:
            self.add_column(cells.name, f"and {len(indices) - LISTED_PER_CAUSE:,} more such cells.")

    def refuse_if_any(self) -> None:
        if self.found:
            raise WarehouseError("\n".join(self.found))
