"""Numbers and tables as a reader sees them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

from cyclewise.app.lab import Lab
from cyclewise.ml.life import CEILING


@dataclass(frozen=True)
class Table:
    """Cells as text. It shows every row and column that it is given."""

    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]

    @classmethod
    def of(cls, records: Iterable[Mapping[str, object]]) -> "Table":
        records = list(records)
        headings = list(dict.fromkeys(name for record in records for name in record))
        rows = [[cell(record.get(name)) for name in headings] for record in records]
        numeric = [
            all(map(_is_number, column)) and any(column) for column in zip(*rows, strict=True)
        ]
        return cls(headings, rows, numeric)

    def without_empty_columns(self) -> "Table":
        kept = [any(column) for column in zip(*self.rows, strict=True)]
        headings, numeric = [*compress(self.headings, kept)], [*compress(self.numeric, kept)]
        return Table(headings, [[*compress(row, kept)] for row in self.rows], numeric)


def _is_number(text: str) -> bool:
    return (
        bool(re.fullmatch(r"(?:[-+−–∞>?†%().,/\d ]|e[-+]|to|over|under|MPa)*", text))
        and len(text) < 40
    )


def cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return figures(value, 4)
    return "" if value is None else str(value)


def figures(value: float, count: int = 3) -> str:
    """Significant figures, with no exponent for the lives that engineers meet."""
    if not math.isfinite(value):
        return "" if math.isnan(value) else "∞" if value > 0 else "−∞"
    rounded = float(f"{value:.{count}g}")
    return f"{rounded:,.0f}" if 1e3 <= abs(rounded) < 1e13 else f"{rounded:g}"


def life(cycles: float) -> str:
    return (
        f"over {CEILING:.0e}" if cycles >= CEILING else "under 1" if cycles < 1 else figures(cycles)
    )


def amplitude(load: str, value: float, unit: bool = False) -> str:
    """Strain in percent, and stress in MPa."""
    if load == "strain_amplitude":
        return figures(100 * value, 4) + "%" * unit
    return figures(value, 4) + " MPa" * unit


def measured(value: object) -> str:
    """A recorded value, which is not rounded."""
    return f"{value:,.12g}" if isinstance(value, float) else cell(value)


def capitalised(text: str) -> str:
    """Symbols keep their case: fy is not Fy."""
    return text[0].upper() + text[1:] if re.match(r"[a-z]{3}", text) else text


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def listed(names: Sequence[str], most: int = 12) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def sources(lab: Lab, load_ids: Sequence[int]) -> list[dict[str, object]]:
    """Credit for these loads, and for no other."""
    return lab.sql(
        'select coalesce(credit, file_name) as "Source of the tests", licence as "Licence", '
        "strftime(max(loaded_at), '%Y-%m-%d') as \"Loaded\" "
        "from loads where load_id in (select unnest(?::bigint[])) group by all order by all",
        [list(load_ids)],
    ).to_dicts()
