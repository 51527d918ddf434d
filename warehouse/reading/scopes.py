"""Which rows a line of text is about: all of them, a block, or the specimens that it names."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from cyclewise.warehouse.reading.headers import field_named
from cyclewise.warehouse.reading.lines import Line
from cyclewise.warehouse.reading.statements import RUNOUTS, label_in, statements_in

# Columns that the reader adds: the words that head each block, and what is said of each row.
SECTION, COMMENTS = "section", "said of the row"


def with_captions_raised(
    titles: Sequence[Line], among: Sequence[Line], rows: pl.Series
) -> list[Line]:
    """Captions stand below their blocks if one follows the last and none heads the first."""

    def quantities(lines: Sequence[Line]) -> set[str]:
        return {s.quantity for line in lines for s in statements_in(line.text)}

    if rows.is_empty():
        return list(among)
    above = [*titles, *(line for line in among if line.heads == rows[0])]
    headings = [line for line in among if line.heads > rows[0]]
    below = [line for line in among if line.is_footnote]
    if not quantities(headings) & quantities(below) - quantities(above):
        return list(among)
    starts = sorted({rows[0], *(line.heads for line in headings)})
    raised = dict(zip(starts[1:], starts, strict=False))
    return [
        replace(line, heads=starts[-1], is_partial=False)
        if line.is_footnote
        else replace(line, heads=raised.get(line.heads, line.heads))
        for line in among
    ]


def said_of_rows(
    cells: pl.DataFrame, rows: pl.Series, lines: Sequence[Line], sheet: str
) -> tuple[pl.Series, list[Line]]:
    """For each row, the lines that are about it alone; and the other lines."""
    said, others = pl.Series(dtype=pl.String).clear(len(rows)), []
    labels = [c for c in cells if field_named(c.name) == "specimen"]
    words = [c for c in cells if field_named(c.name) in {"specimen", "material"}]
    starts = [*sorted({line.heads for line in lines} - {0}), 2**31]
    for line in lines:
        text, about = line.text, pl.repeat(False, len(rows), eager=True)
        if RUNOUTS.fullmatch(text) and (line.heads or len(starts) > 1):
            end = next(start for start in starts if start > line.heads)
            text, about = "run-out", rows.is_between(line.heads, end, "left")
        elif sign := re.match(r"[*†‡]+(?=\s*\w)", text):
            text = text[sign.end() :].strip(" :=")
            for column in words:
                about |= (column.str.extract(r"([*†‡]+)$") == sign[0]).fill_null(False)
        elif labels and not line.heads and line.is_footnote | line.is_partial:
            # A bare number is a label only after a word such as "specimen".
            names = re.findall(
                r"(?i)[\w-]*[a-z][\w-]*\d[\w-]*|(?<=specimen )\d+|(?<=test )\d+", text
            )
            about = labels[0].is_in(names).fill_null(False)
        if about.any():
            said = said.zip_with(~about, (said + "; " + text).fill_null(text))
        else:
            others.append(line)
    return said.fill_null("run-out") if RUNOUTS.fullmatch(sheet) else said, others


def sections(rows: pl.Series, lines: Sequence[Line], title: str) -> pl.Series:
    """Each row's series, from the words above it. A heading of conditions alone starts none."""
    labels = {0: label_in(title)}
    for line in lines:
        if line.heads and (label := label_in(line.text)):
            labels[line.heads] = f"{labels.get(line.heads, '')} {label}".strip()
    starts = pl.Series(sorted(labels))
    blocks = starts.gather(starts.search_sorted(rows, "right") - 1)
    return blocks.replace_strict(labels, return_dtype=pl.String).replace("", "unnamed")
