"""A file as grids of text, one per sheet, in which row N of the grid is row N of the file."""

import csv
import io
import math
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

import polars as pl
from charset_normalizer import from_bytes

from cyclewise.warehouse.errors import WarehouseError
from cyclewise.warehouse.reading.headers import recognise
from cyclewise.warehouse.reading.limits import check_limit, check_shape

# How far down a header may stand.
HEAD_ROWS = 100
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = "\t;,|"
PARQUET, XLSX = b"PAR1", b"PK\x03\x04"


@dataclass(frozen=True)
class Grid:
    """`typed` says that the format holds real numbers, which reach us with a decimal point."""

    file_name: str
    sheet: str | None
    cells: pl.DataFrame
    typed: bool = False
    first_row: int = 1

    @property
    def place(self) -> str:
        return f"{self.file_name}, sheet {self.sheet!r}" if self.sheet else self.file_name


def read_bytes(path: Path) -> bytes:
    try:
        check_limit(path.name, "bytes", path.stat().st_size)
        return path.read_bytes()
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise WarehouseError(f"{path} cannot be read: {error.strerror}.") from error


def read_grids(file_name: str, content: bytes) -> list[Grid]:
    if content.startswith(PARQUET):
        return [_read_parquet(file_name, content)]
    if content.startswith(XLSX):
        from cyclewise.warehouse.reading.workbooks import read_sheets

        sheets = read_sheets(file_name, content)
        return [Grid(file_name, name, tidy(cells), typed=True) for name, cells in sheets.items()]
    return [Grid(file_name, None, tidy(_split(file_name, decode(file_name, content))))]


def decode(file_name: str, content: bytes) -> str:
    """The text in the first of ENCODINGS that fits, as symbols defeat scoring by language."""
    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        raise WarehouseError(
            f"{file_name} holds bytes that are not text. Save it as CSV (UTF-8), xlsx or Parquet."
        )
    return text


def tidy(cells: pl.DataFrame) -> pl.DataFrame:
    """Cells without their padding, and null where empty."""
    return cells.select(pl.all().str.strip_chars().replace("", None))


def grid_of(file_name: str, frame: pl.DataFrame) -> Grid:
    """A frame's names become row 0, so that its records count from 1."""
    header = pl.DataFrame({name: [name] for name in frame.columns})
    cells = tidy(pl.concat([header, frame.cast(pl.String)]))
    return Grid(file_name, None, cells, typed=True, first_row=0)


def _read_parquet(file_name: str, content: bytes) -> Grid:
    try:
        scan = pl.scan_parquet(io.BytesIO(content))
        check_shape(file_name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return grid_of(file_name, scan.collect())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise WarehouseError(f"{file_name} is not a flat, whole Parquet table: {error}") from error


def _split(file_name: str, text: str) -> pl.DataFrame:
    """Split with the csv module, which keeps ragged rows and takes a stray quote as text."""
    check_limit(file_name, "rows", max(text.count("\n"), text.count("\r")))
    head = text[:200_000].splitlines()[:HEAD_ROWS]
    separator = max(SEPARATORS, key=lambda candidate: _fit(head, candidate))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    batches, width = [pl.DataFrame(schema={"column_0": pl.String})], 1
    try:
        while rows := [row or [""] for row in islice(reader, 5_000)]:
            width = max(width, *map(len, rows))
            check_shape(file_name, reader.line_num, width)
            columns = enumerate(zip_longest(*rows, fillvalue=""))
            batches.append(pl.DataFrame({f"column_{index}": cells for index, cells in columns}))
    except csv.Error as error:
        raise WarehouseError(
            f"{file_name}, line {reader.line_num}: {error}. A quote above may not be closed."
        ) from error
    cells = pl.concat(batches, how="diagonal").rechunk()
    if reader.line_num > cells.height:
        _refuse_swallowed_rows(file_name, cells, separator)
    return cells


def _refuse_swallowed_rows(file_name: str, cells: pl.DataFrame, separator: str) -> None:
    """A cell may hold several lines of a comment, but not lines of the table."""
    mark = re.escape(separator)
    for index, column in enumerate(cells, 1):
        has_rows = column.str.contains(r"[\r\n]") & column.str.contains(rf"\d{mark}[-+>]?\d")
        swallowing = (has_rows & (column.str.count_matches(mark) >= cells.width / 2)).arg_true()
        if len(swallowing):
            raise WarehouseError(
                f"{file_name}, row {swallowing[0] + 1}, column {index}: "
                'a quote (") opens here and is not closed in this row. Close or remove it.'
            )


def _fit(lines: list[str], separator: str) -> tuple[int, int]:
    """How many known headers, and then how many rows of one width, a separator gives."""
    rows = [
        next(csv.reader([line[:20_000]], delimiter=separator, skipinitialspace=True))
        for line in lines
        if separator in line
    ]
    known = (sum(bool(recognise(cell)) for cell in row if cell[:1] > "9") for row in rows)
    return max(known, default=0), max(Counter(map(len, rows)).values(), default=0)
