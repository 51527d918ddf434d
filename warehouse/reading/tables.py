"""The table within a grid: its header, and the rows that are not titles, totals or footnotes."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import polars as pl

from cyclewise.warehouse.reading.grids import Grid
from cyclewise.warehouse.reading.headers import (
    QUANTITIES,
    Meaning,
    plain,
    recognise,
    without_brackets,
)
from cyclewise.warehouse.reading.text import HEAD_ROWS
from cyclewise.warehouse.reading.units import is_unit, unit_endings, unit_key
from cyclewise.warehouse.vocabulary import AMPLITUDES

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
    """The header is the first row to name a load and a life, or else the one that names most."""
    head = grid.cells.head(HEAD_ROWS).rows()
    known = {plain(name) for name in mapped}
    ranks = [_rank(row, known) for row in head]
    if not any(words for *_, words in ranks):
        return None
    top = next((i for i, rank in enumerate(ranks) if rank[0] >= 2), ranks.index(max(ranks)))
    names, start = join_header(head, top)
    body = grid.cells.slice(start)
    body = body.rename(dict(zip(body.columns, distinct_names(names), strict=True)))
    unused = [c.name for c in body if UNNAMED.fullmatch(c.name) and c.null_count() == len(c)]
    rows = pl.int_range(body.height, eager=True) + start + grid.first_row
    table = Table(grid, body.drop(unused), rows, _titles(head[:top]))
    repeats_header = pl.all_horizontal(
        pl.nth(index).eq_missing(name) for index, name in enumerate(head[top])
    )
    return _without_asides(table.filter(~body.select(repeats_header).to_series()))


def is_number(cell: str | None) -> bool:
    return bool(cell and _NUMBER.match(cell))


def join_header(head: Sequence[Row], top: int) -> tuple[list[str], int]:
    """The names, with a row of units or a second line of names joined on, and the first row."""
    names = [" ".join((cell or "").split()) for cell in head[top]]
    start = top + 1
    if top and not any(map(is_number, head[top - 1])):
        # A name merged over two rows is held by the upper one.
        upper = [cell if cell and recognise(cell) else "" for cell in head[top - 1]]
        names = [name or above for name, above in zip(names, upper, strict=True)]
    while start < min(len(head), top + 3) and _continues(names, head[start]):
        names = [_joined(name, cell) for name, cell in zip(names, head[start], strict=True)]
        start += 1
    return names, start


def _continues(names: Sequence[str], row: Row) -> bool:
    """Whether a row has no numbers, and has units or the rest of some quantity's name."""
    pairs = [(name, cell) for name, cell in zip(names, row, strict=True) if cell and cell != "-"]
    if any(is_number(cell) and not (is_unit(cell) or recognise(cell)) for _, cell in pairs):
        return False
    meanings = [recognise(_joined(name, cell)) for name, cell in pairs]
    return any(is_unit(cell) for _, cell in pairs) or any(
        meaning and not meaning.strange and QUANTITIES[meaning.quantity].dimension
        for meaning in meanings
    )


def _joined(name: str, cell: str | None) -> str:
    if not cell or not cell.strip("-–— ()[]"):
        return name
    if unit_key(cell) in map(unit_key, unit_endings(name)):
        return name
    both = f"{name} {cell}" if cell[0] in "([" else f"{name} ({cell})"
    # The upper row may only name a group of columns.
    is_whole = recognise(cell) and not is_unit(cell) and not recognise(both)
    return cell if is_whole or not name else both


def distinct_names(names: Sequence[str]) -> list[str]:
    """Polars needs distinct names, and reads ^...$ and * as patterns."""
    seen: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        name = f"'{name}'" if re.fullmatch(r"\^.*\$|\*", name) else name or f"column {number}"
        while name in seen:
            name += " #"
        seen[name] = None
    return list(seen)


def _rank(row: Row, known: Collection[str]) -> tuple[int, int, int]:
    """How many of load and life a row names, how many fields, and how many words it has."""
    words = [cell for cell in row if cell and (not is_number(cell) or recognise(cell))]
    if len(words) <= sum(map(bool, row)) / 2:
        return 0, 0, 0
    fields = [QUANTITIES[meaning.quantity].field for meaning in map(recognise, words) if meaning]
    mapped = sum(plain(word) in known or without_brackets(word) in known for word in words)
    has_load = any(field in AMPLITUDES.values() for field in fields)
    return has_load + ("cycles" in fields), len(fields) + mapped, len(words)


def _titles(rows: Sequence[Row]) -> list[tuple[int, str, str]]:
    """Conditions stated above the header, as "Material: S355" in one cell or two."""
    titles = []
    for number, row in enumerate(rows, 1):
        text = ":".join(cell.rstrip(":= ") for cell in row if cell).lstrip("# ")
        parts = [part.strip() for part in re.split(r"[:=]|[,;] (?=[^,;]*[:=])", text)]
        titles += [
            (number, name, value)
            for name, value in pairwise(parts)
            if _is_shared(recognise(name)) and value and not _is_shared(recognise(value))
        ]
    return titles


def _is_shared(meaning: Meaning | None) -> bool:
    """Whether a title can state this for a whole table. A stated life is a run-out limit."""
    if meaning is None or meaning.quantity in {*AMPLITUDES, "runout", "fractured", "status"}:
        return False
    quantity = QUANTITIES[meaning.quantity]
    is_clear = bool(quantity.dimension) or not meaning.by_symbol
    return is_clear and quantity.field not in {"specimen", "cycles"}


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
    for labels in table.cells:
        if (meaning := recognise(labels.name)) and meaning.quantity == "specimen":
            asides |= labels.str.contains(_SUMMARY).fill_null(False)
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
