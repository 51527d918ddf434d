"""The table within a grid: its header, and the rows that are not titles, totals or footnotes."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from cyclewise.warehouse.reading.grids import HEAD_ROWS, Grid
from cyclewise.warehouse.reading.headers import QUANTITIES, plain, recognise
from cyclewise.warehouse.reading.units import is_unit

Row = Sequence[str | None]

_NUMBER = re.compile(r"[-+−>≥ ]*[.,]?\d")
_SUMMARY = (
    r"(?i)^(?:(?:grand |sub)?totals?|sum|mean|average|avg|median|st(?:andard|d)?\.? ?dev\w*)[.:]?$"
)
_RULE = r"^[-=_*:+ ]+$"
# Words, and not a row of tests that was typed with another separator.
_PROSE, _FIGURES = r"^\D.*\s|^#", r"\d[;,\t ]+[-+>]?\d[\d.,%]*(?:[;,\t]|$)"
UNNAMED = re.compile(r"column \d+")


@dataclass(frozen=True)
class Table:
    """Cells under their headers. `titles` holds what title rows state, as (row, name, value)."""

    grid: Grid
    cells: pl.DataFrame
    rows: pl.Series
    titles: list[tuple[int, str, str]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def filter(self, keep: pl.Series) -> "Table":
        return replace(self, cells=self.cells.filter(keep), rows=self.rows.filter(keep))


def find_table(grid: Grid, mapped: Collection[str] = ()) -> Table | None:
    """The header is the row that names most fields, or else the widest row without numbers."""
    head = grid.cells.head(HEAD_ROWS).rows()
    known = {plain(name) for name in mapped}
    ranks = [_rank(row, known) for row in head]
    if not any(count for _, count in ranks):
        return None
    top = ranks.index(max(ranks))
    names, start = join_header(head, top)
    body = grid.cells.slice(start)
    body = body.rename(dict(zip(body.columns, distinct_names(names), strict=True)))
    unused = [c.name for c in body if UNNAMED.fullmatch(c.name) and c.null_count() == len(c)]
    rows = pl.int_range(body.height, eager=True) + start + grid.first_row
    table = Table(grid, body.drop(unused), rows, _titles(head[:top]))
    first = next(index for index, name in enumerate(head[top]) if name)
    repeats_header = pl.all_horizontal(
        pl.nth(index).eq_missing(name) for index, name in enumerate(head[top]) if index >= first
    )
    return _without_asides(table.filter(~body.select(repeats_header).to_series()))


def is_number(cell: str | None) -> bool:
    return bool(cell and _NUMBER.match(cell))


def join_header(head: Sequence[Row], top: int) -> tuple[list[str], int]:
    """The names, with a row of units or a second line of names joined on, and the first row."""
    names = [" ".join((cell or "").split()) for cell in head[top]]
    start = top + 1
    if top and _fields(head[top - 1]) and not any(map(is_number, head[top - 1])):
        # A name merged over two rows is held by the upper one.
        names = [name or (above or "") for name, above in zip(names, head[top - 1], strict=True)]
    while start < min(len(head), top + 3) and any(below := head[start]):
        if any(is_number(cell) and not is_unit(cell or "") for cell in below):
            break
        joined = [_joined(name, cell) for name, cell in zip(names, below, strict=True)]
        has_units = any(cell and is_unit(cell) and cell != "-" for cell in below)
        refines = any(
            (new := recognise(both))
            and (cell or "").strip("-")
            and (recognise(cell or "") or new != recognise(name))
            and not new.strange
            and QUANTITIES[new.quantity].dimension
            for name, cell, both in zip(names, below, joined, strict=True)
        )
        if not (has_units or refines):
            break
        names, start = joined, start + 1
    return names, start


def _joined(name: str, cell: str | None) -> str:
    if not cell or not cell.strip("-–— ()[]"):
        return name
    return f"{name} {cell}" if cell[0] in "([" or not name else f"{name} ({cell})"


def distinct_names(names: Sequence[str]) -> list[str]:
    """Polars needs distinct names, and reads ^...$ and * as patterns."""
    seen: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        name = f"'{name}'" if re.fullmatch(r"\^.*\$|\*", name) else name or f"column {number}"
        while name in seen:
            name += " #"
        seen[name] = None
    return list(seen)


def _fields(row: Row, known: Collection[str] = ()) -> int:
    cells = {cell for cell in row if cell and not is_unit(cell)} | (
        {"N", "cycles", "Cycles"} & {*row}
    )
    return sum(bool(cell and (plain(cell) in known or recognise(cell))) for cell in cells)


def _rank(row: Row, known: Collection[str]) -> tuple[int, int]:
    words = [cell for cell in row if cell and (not is_number(cell) or recognise(cell))]
    if len(words) <= sum(map(bool, row)) / 2:
        return 0, 0
    return _fields(words, known), len(words)


def _titles(rows: Sequence[Row]) -> list[tuple[int, str, str]]:
    """Conditions stated above the header, as "Material: S355" in one cell or two."""
    titles = []
    for number, row in enumerate(rows, 1):
        text = ":".join(cell.rstrip(":= ") for cell in row if cell).lstrip("# ")
        parts = [part.strip() for part in re.split("[:=]", text)]
        for name, value in zip(parts[::2], parts[1::2], strict=False):
            meaning = recognise(name)
            if value and meaning and not recognise(value) and _is_shared(meaning.quantity):
                if not meaning.by_symbol or QUANTITIES[meaning.quantity].dimension:
                    titles.append((number, name, value))
    return titles


def _is_shared(quantity: str) -> bool:
    """Whether one value can hold for a whole table. A stated life is a run-out limit."""
    per_test = {"specimen", "cycles", "runout", "fractured", "status"}
    return QUANTITIES[quantity].field not in per_test


def _without_asides(table: Table) -> Table:
    if table.cells.is_empty():
        return table
    first = pl.coalesce(pl.all())
    filled = pl.sum_horizontal(pl.all().is_not_null())
    text = pl.concat_str(pl.all(), separator=";", ignore_nulls=True)
    rows = table.cells.select(first=first, filled=filled)
    lone_text = (pl.col("filled") == 1) & (table.cells.width > 1)
    prose = (
        lone_text & pl.col("first").str.contains(_PROSE) & ~pl.col("first").str.contains(_FIGURES)
    )
    after_the_tests = (pl.col("filled") > 1).cum_sum(reverse=True) == 0
    aside = pl.col("first").str.contains(_SUMMARY) | (
        prose & (after_the_tests | pl.col("first").str.starts_with("#"))
    )
    asides = rows.select(aside.fill_null(False)).to_series()
    blank = rows["filled"] == 0
    if rows["first"].str.contains(_RULE).any():
        blank |= table.cells.select(text.str.replace_all(";", "").str.contains(_RULE)).to_series()
    remarks = [
        f"Row {row} ({cell[:40]!r}) is a summary or a note, not a test."
        for row, cell in zip(
            table.rows.filter(asides)[:20], rows["first"].filter(asides), strict=False
        )
    ]
    if asides.sum() > len(remarks):
        remarks.append(f"So are {int(asides.sum()) - len(remarks):,} more rows.")
    return replace(table.filter(~(asides | blank)), remarks=remarks)
