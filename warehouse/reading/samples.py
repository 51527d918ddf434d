"""The columns of a long record of samples, split by Polars, with or without a header."""

import csv
import io
import re
from pathlib import Path

import polars as pl

from cyclewise.warehouse.errors import WarehouseError
from cyclewise.warehouse.reading.grids import (
    HEAD_ROWS,
    PARQUET,
    XLSX,
    decode,
    read_bytes,
    read_grids,
    tidy,
)
from cyclewise.warehouse.reading.limits import check_shape
from cyclewise.warehouse.reading.problems import Problems
from cyclewise.warehouse.reading.tables import Row, distinct_names, is_number, join_header
from cyclewise.warehouse.reading.units import is_unit

_GAP = re.compile(r"-?nan|-?inf|n/a|#\S+[!?A]", re.IGNORECASE)


def read_samples(path: Path) -> tuple[pl.DataFrame, pl.Series, bool]:
    """The cells under their names, their rows in the file, and whether there was a header."""
    content = read_bytes(path)
    if content.startswith((PARQUET, XLSX)):
        grids = [
            g.cells
            for g in read_grids(path.name, content)
            if _first_sample(g.cells.head(HEAD_ROWS).rows()) is not None
        ]
        if len(grids) > 1:
            raise WarehouseError(f"{path.name} has numbers on several sheets. Save one as CSV.")
        cells = grids[0] if grids else pl.DataFrame()
        head: list[Row] = [*cells.head(HEAD_ROWS).rows()]
    else:
        cells, head = _split(path.name, decode(path.name, content))
    start = _first_sample(head)
    if start is None:
        raise WarehouseError(f"{path.name} holds no column of numbers.")
    names = _names(head[:start], head[start])
    cells = cells.slice(start)
    cells.columns = distinct_names(names or [""] * cells.width)
    filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    cells, rows = cells.filter(filled), filled.arg_true() + start + 1
    used = names or head[start]
    problems = Problems(path.name, rows)
    for extra in cells.get_columns()[max(i for i, cell in enumerate(used, 1) if cell) :]:
        cause = "lies beyond the last column, so a separator may have split a number."
        problems.add_cells(extra, extra.is_not_null(), cause)
    problems.refuse_if_any()
    return cells[:, [c.name for c in cells if c.null_count() < len(c)]], rows, bool(names)


def _is_sample(row: Row) -> bool:
    return any(map(is_number, row)) and 2 * sum(map(is_number, row)) >= sum(map(bool, row))


def _first_sample(head: list[Row] | list[tuple[str | None, ...]]) -> int | None:
    """The first row with numbers in the columns where most rows have them."""
    shapes = [tuple(map(is_number, row)) if _is_sample(row) else () for row in head]
    if not any(shapes):
        return None
    start = shapes.index(max(filter(None, reversed(shapes)), key=shapes.count))
    # Rows of numbers just above are samples with a gap, which must be reported and not skipped.
    while start and (filled := [cell for cell in head[start - 1] if cell]):
        if sum(bool(is_number(cell) or _GAP.fullmatch(cell)) for cell in filled) <= len(filled) / 2:
            break
        start -= 1
    return start


def _names(above: list[Row], sample: Row) -> list[str] | None:
    """The last row of words above the samples, with its units if they are on a row below."""
    width = sum(map(bool, sample))
    worded = [i for i, row in enumerate(above) if any(c and c.strip("-=_ ") for c in row)]
    if not worded:
        return None
    top = worded[-1]
    if (
        len(worded) > 1
        and any(c and is_unit(c) for c in above[top])
        and all(not c or is_unit(c) or len(c) <= 4 or c[0] in "([" for c in above[top])
        and sum(map(bool, above[worded[-2]])) >= width
    ):
        top = worded[-2]
    elif 2 * sum(map(bool, above[top])) <= width:
        return None
    return join_header(above[top:], 0)[0]


def _split(file_name: str, text: str) -> tuple[pl.DataFrame, list[Row]]:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = [line[:20_000] for line in text[:200_000].split("\n")[:HEAD_ROWS]]
    separator = _separator(lines)
    if separator == " ":
        if "  " in text or "\n " in text or "\t" in text:
            text = pl.Series([text]).str.replace_all(r"(?m)^[ \t]+|([ \t])[ \t]+", "${1}").item()
            text = text.replace("\t", " ")
        # A unit in brackets belongs to the name before it.
        rows = [re.findall(r"\S+(?: +[(\[]\S*[)\]])?", line.lstrip("# ")) for line in lines]
    else:
        rows = [
            next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            for line in lines
        ]
    width = max(map(len, rows)) + 1
    check_shape(file_name, text.count("\n"), width - 1)
    head: list[Row] = [
        [c.strip() or None for c in row] + [None] * (width - len(row)) for row in rows
    ]
    start = _first_sample(head) or 0
    try:
        cells = pl.read_csv(
            io.BytesIO(text.encode()),
            has_header=False,
            separator=separator,
            skip_lines=start,
            schema={str(index): pl.String for index in range(width)},
            missing_columns="insert",
            truncate_ragged_lines=True,
            raise_if_empty=False,
        )
    except pl.exceptions.PolarsError as error:
        raise WarehouseError(f"{file_name} cannot be split into columns: {error}") from error
    return pl.concat([cells.clear(start), tidy(cells)]), head


def _separator(lines: list[str]) -> str:
    """Judged on the rows of numbers, in which a comma may be a decimal mark."""
    numeric = [line.strip() for line in lines if re.match(r'[\s"]*[-+−]?[.,]?\d', line)]
    numeric = numeric or [line for line in lines if re.search(r"\d", line)]
    for separator, pattern in {"\t": "\t", ";": ";", "|": r"\|"}.items():
        if sum(bool(re.search(pattern, line)) for line in numeric) > len(numeric) / 2:
            return separator
    if all(re.fullmatch(r"[-+−]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?", line) for line in numeric):
        # 0,004 is one number, unless a header of two names or a rising count says otherwise.
        words = [line for line in lines if line.strip() and line.strip() not in numeric]
        counts = [int(re.split("[,eE]", line.replace("−", "-"))[0]) for line in numeric]
        is_pair = "," in words[-1] if words else counts == sorted({*counts})
        return "," if is_pair else ";"
    if (
        sum(bool(re.fullmatch(r"(?:[-+−\d.,eE]*\d\s+)+[-+−\d.,eE]+", line)) for line in numeric)
        > len(numeric) / 2
    ):
        return " "
    return ","
