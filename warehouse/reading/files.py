"""A whole file, as tests to load or as conditions to predict."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any
from unicodedata import normalize

import polars as pl

from cyclewise.warehouse.errors import WarehouseError
from cyclewise.warehouse.reading.columns import find_mapped, name_column
from cyclewise.warehouse.reading.grids import Grid, read_bytes, read_grids, tidy
from cyclewise.warehouse.reading.limits import check_limit
from cyclewise.warehouse.reading.options import Layout, Options
from cyclewise.warehouse.reading.specimens import Specimens, understand
from cyclewise.warehouse.reading.tables import Table, distinct_names, find_table, is_number
from cyclewise.warehouse.vocabulary import AMPLITUDES, FIELDS, RECORD

# A path, or a Polars or pandas frame.
Source = Any


@dataclass(frozen=True)
class LabFile:
    """`records` has each test's RECORD, and its sheet, file_row and cells as typed."""

    name: str
    content: bytes
    records: pl.DataFrame
    understood: list[dict[str, str | None]]
    remarks: list[str]
    layouts: list[list[str]]
    campaign_is_set: bool

    @property
    def tests(self) -> pl.DataFrame:
        """The tests in the vocabulary, with their other columns as JSON in `descriptors`."""
        return self.records.select(*FIELDS, "descriptors")


@dataclass(frozen=True)
class Questions:
    """`conditions` has the rows in order: the fields that they give, and their descriptors."""

    conditions: pl.DataFrame
    remarks: list[str]


def read_tests(source: Source, options: Options | None = None, name: str | None = None) -> LabFile:
    """Read a file, or a Polars or pandas frame whose campaign is `name` unless it has its own."""
    return tests_in(*_opened(source, name), options or Options())


def read_questions(source: Source, options: Options | None = None) -> Questions:
    name, _, grids = _opened(source, None)
    sheets, remarks = _read_sheets(name, grids, options or Options(), frozenset({"load"}))
    return Questions(pl.concat(map(_conditions, sheets), how="diagonal_relaxed"), remarks)


def _opened(source: Source, name: str | None) -> tuple[str, bytes, list[Grid]]:
    if isinstance(source, str | PathLike):
        path = Path(source)
        content = read_bytes(path)
        name = normalize("NFC", path.name.encode(errors="replace").decode())
    else:
        name, content = f"{name or 'table'}.parquet", _as_parquet(source)
    return name, content, read_grids(name, content)


def _as_parquet(frame: Any) -> bytes:
    """A frame is kept, and read, as the file that it would be saved as."""
    if not isinstance(frame, pl.DataFrame):
        if not hasattr(frame, "reset_index"):
            raise WarehouseError(
                f"Expected a path, or a Polars or pandas frame, not a {type(frame).__name__}."
            )
        # A pandas column may mix numbers and text, and a named index holds data.
        frame = frame.reset_index(drop=not any(frame.index.names)).astype("string")
        names = distinct_names([str(name) for name in frame.columns])
        frame = pl.from_pandas(frame.set_axis(names, axis="columns"))
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getvalue()


def tests_in(name: str, content: bytes, grids: Sequence[Grid], options: Options) -> LabFile:
    sheets, remarks = _read_sheets(name, grids, options, frozenset({"load", "life"}))
    parts = []
    for sheet in sheets:
        campaign = sheet.fields.get("campaign", pl.lit(None, pl.String)).fill_null(Path(name).stem)
        # Unnamed materials on several sheets may well differ, and must not be pooled.
        material = pl.lit(sheet.table.grid.sheet) if len(sheets) > 1 else pl.col("campaign")
        records = _records(sheet).with_columns(campaign=campaign)
        if records["material"].has_nulls():
            records = records.with_columns(material=material)
            remarks.append(
                f"{sheet.table.grid.place}: No material is named, so it is called "
                f"{records['material'][0]!r}. Name it with --set material=NAME."
            )
        parts.append(records)
    return LabFile(
        name,
        content,
        pl.concat(parts),
        [{"sheet": s.table.grid.sheet, **column} for s in sheets for column in s.understood],
        remarks,
        [sheet.table.cells.columns for sheet in sheets],
        all(sheet.campaign_is_set for sheet in sheets),
    )


def read_conditions(
    path: Path,
    *,
    mapping: Mapping[str, str] | None = None,
    settings: Mapping[str, str] | None = None,
    kept: Sequence[Layout] = (),
) -> pl.DataFrame:
    """A file's rows in order, with the fields that it has and its descriptors as plain columns."""
    return read_questions(path, Options(mapping or {}, settings or {}, kept)).conditions


def read_condition(values: Mapping[str, str]) -> pl.DataFrame:
    """One row from text such as {"strain_amplitude": "2%", "temperature_c": "RT"}."""
    table = Table(Grid("The options", None, pl.DataFrame()), pl.DataFrame(), pl.Series([1]))
    return _conditions(understand(table, Options(settings=values), required=frozenset()))


def _read_sheets(
    name: str, grids: Sequence[Grid], options: Options, required: frozenset[str]
) -> tuple[list[Specimens], list[str]]:
    if wanted := options.settings.get("sheet"):
        if wanted not in (sheets := [grid.sheet for grid in grids]):
            raise WarehouseError(f"{name} has no sheet {wanted!r}. Its sheets are {sheets}.")
        grids = [grid for grid in grids if grid.sheet == wanted]
    check_limit(name, "rows", sum(grid.cells.height for grid in grids))
    mapped = [*options.mapping, *(key for layout in options.kept for key in layout.mapping)]
    tables = [table for grid in grids if (table := find_table(grid, mapped))]
    if not tables:
        raise WarehouseError(f"{name} holds no table: no row names the columns.")
    chosen = [table for table in tables if _holds_tests(table, options)] or tables[:1]
    headers = [header for table in chosen for header in table.cells.columns]
    if unused := {*options.mapping} - {find_mapped(header, options.mapping) for header in headers}:
        raise WarehouseError(
            f"{name} has no column {min(unused)!r}, which --map names. "
            f"The columns are {', '.join(map(repr, headers[:30]))}."
        )
    read, refusals = [], []
    for table in chosen:
        try:
            read.append(understand(table, options, required=required))
        except WarehouseError as error:
            refusals.append(str(error))
    if refusals:
        if len(chosen) > 1:
            refusals.append("To read one sheet alone, give --set sheet=NAME.")
        raise WarehouseError("\n".join(refusals))
    used = [table.grid.sheet for table in chosen]
    skipped = [t.grid.place for t in tables if t.grid.sheet not in used]
    return read, [
        *(f"{place}: It has no loads or lives, and was left out." for place in skipped),
        *(f"{sheet.table.grid.place}: {remark}" for sheet in read for remark in sheet.remarks),
    ]


def _holds_tests(table: Table, options: Options) -> bool:
    """A sheet with numbers under a load or a life is read or refused, never passed over."""
    kept = options.kept_for(table.grid.file_name, table.cells.columns)
    return any(
        name_column(cells, {**kept.mapping, **options.mapping}).field
        in {"cycles", *AMPLITUDES.values()}
        and any(map(is_number, cells.drop_nulls().head(20)))
        for cells in table.cells
    )


def _conditions(sheet: Specimens) -> pl.DataFrame:
    descriptors = {
        name: numbers if numbers.count() >= text.count() / 2 else text
        for name, (numbers, text) in sheet.descriptors.items()
    }
    return pl.DataFrame(sheet.fields | descriptors)


def _records(sheet: Specimens) -> pl.DataFrame:
    table = sheet.table
    descriptors = (
        _json_pair(numbers.alias(name)).fill_null(_json_pair(text.alias(name)))
        for name, (numbers, text) in sorted(sheet.descriptors.items())
    )
    notes = map(_json_pair, sorted(sheet.notes, key=lambda note: note.name))
    absent = {
        name: pl.lit(None).cast(kind) for name, kind in RECORD.items() if name not in sheet.fields
    }
    return (
        pl.DataFrame(sheet.fields)
        .with_columns(**absent)
        .with_columns(
            pl.col("runout", "simulated").fill_null(False),
            descriptors=_json_object(descriptors),
            notes=_json_object(notes),
        )
        .select(
            *RECORD,
            sheet=pl.lit(table.grid.sheet, pl.String),
            file_row=table.rows,
            cells=table.cells.to_struct().struct.json_encode(),
        )
    )


def _json_pair(cells: pl.Series) -> pl.Series:
    """Each cell as "name":value, or null, so that an object holds only what its row has."""
    pairs = cells.to_frame().to_struct().struct.json_encode().str.slice(1).str.head(-1)
    return pairs.set(cells.is_null(), None)


def _json_object(pairs: Iterable[pl.Series]) -> pl.Expr:
    members = pl.concat_str(pl.lit(None, pl.String), *pairs, separator=",", ignore_nulls=True)
    return pl.when(members != "").then("{" + members + "}")


def conditions_in(frame: pl.DataFrame) -> pl.DataFrame:
    """Columns of text as fields and descriptors, row for row. They need hold no load."""
    cells = tidy(frame)
    rows = pl.int_range(1, cells.height + 1, eager=True)
    table = Table(Grid("The table", None, cells, typed=True), cells, rows)
    options = Options(settings={"blanks": "unknown", "decimal": "point"})
    return _conditions(understand(table, options, required=frozenset()))
