"""The sheets of an xlsx workbook as text, with percent cells as the user sees them."""

import io
import posixpath
import re
import zlib
from collections import defaultdict
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

import fastexcel
import polars as pl

from cyclewise.warehouse.errors import WarehouseError
from cyclewise.warehouse.reading.limits import check_limit, check_shape

# Excel's built-in formats 0% and 0.00%.
_BUILT_IN_PERCENT = {"9", "10"}
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*>')
_DAMAGED = (BadZipFile, KeyError, zlib.error, ElementTree.ParseError, fastexcel.FastExcelError)


def read_sheets(file_name: str, content: bytes) -> dict[str, pl.DataFrame]:
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            check_limit(file_name, "bytes when unpacked", unpacked)
            styles = _percent_styles(archive)
            workbook = fastexcel.read_excel(content)
            sheets = {}
            for name, member in _worksheets(archive).items():
                xml = archive.read(member)
                _check_extent(f"{file_name}, sheet {name!r}", xml)
                sheet = workbook.load_sheet(
                    name, header_row=None, skip_rows=0, dtypes="string"
                ).to_polars()
                sheets[name] = _show_percent(sheet, xml, styles)
            return sheets
    except _DAMAGED as error:
        raise WarehouseError(
            f"{file_name} is not a whole xlsx workbook ({error}). Save it again as xlsx or CSV."
        ) from error


def _worksheets(archive: ZipFile) -> dict[str, str]:
    """Each worksheet's name and its place in the archive. Chart sheets hold no cells."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    members = {
        link.attrib["Id"]: posixpath.join("/xl", link.attrib["Target"]).lstrip("/")
        for link in links
        if link.attrib["Type"].endswith("/worksheet")
    }
    return {
        sheet.attrib["name"]: members[value]
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id") and value in members
    }


def _check_extent(place: str, xml: bytes) -> None:
    """A sheet is read as a full rectangle, which one far-off cell can make enormous."""
    letters, rows = set(), 0
    for cell in _FILLED_CELL.finditer(xml):
        letters.add(cell[1])
        rows = max(rows, int(cell[2]))
    check_shape(place, rows, max(map(_column_number, letters), default=0))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def _percent_styles(archive: ZipFile) -> list[str]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = _BUILT_IN_PERCENT | {
        entry.attrib["numFmtId"]
        for entry in styles.iterfind("{*}numFmts/{*}numFmt")
        # A quoted or escaped percent sign is only printed, and scales nothing.
        if "%" in re.sub(r'"[^"]*"|\\.', "", entry.attrib["formatCode"])
    }
    entries = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return [str(index) for index, entry in entries if entry.get("numFmtId") in formats]


def _show_percent(sheet: pl.DataFrame, xml: bytes, styles: list[str]) -> pl.DataFrame:
    """A cell shown as 0.6% holds 0.006, which a header in percent would divide by 100 again."""
    if not styles or sheet.is_empty():
        return sheet
    style = f'(?=[^>]* s="(?:{"|".join(styles)})")(?![^>]* t="(?:s|str|inlineStr|b)")'
    rows = defaultdict(list)
    for letters, row in re.findall(
        rb"(?=<[\w:]*c" + style.encode() + b")" + _FILLED_CELL.pattern, xml
    ):
        rows[letters].append(int(row) - 1)
    # fastexcel starts at the first column that holds anything.
    first = min((_column_number(c) for c in {m[1] for m in _FILLED_CELL.finditer(xml)}), default=1)
    for letters, indices in rows.items():
        if (position := _column_number(letters) - first) < sheet.width:
            cell = pl.col(sheet.columns[position])
            shown = (cell.cast(pl.Float64, strict=False) * 100).round_sig_figs(12).cast(pl.String)
            is_percent = pl.int_range(pl.len()).is_in(indices) & shown.is_not_null()
            sheet = sheet.with_columns(pl.when(is_percent).then(shown + "%").otherwise(cell))
    return sheet
