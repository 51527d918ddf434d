"""Files as labs keep them, read into the vocabulary: tests, conditions and histories."""

from cyclewise.warehouse.reading.files import (
    LabFile,
    Questions,
    read_condition,
    read_questions,
    read_tests,
)
from cyclewise.warehouse.reading.headers import field_named
from cyclewise.warehouse.reading.history import History, read_history
from cyclewise.warehouse.reading.options import Layout, Options
from cyclewise.warehouse.reading.signal_units import HISTORY_UNITS

__all__ = [
    "HISTORY_UNITS",
    "History",
    "LabFile",
    "Layout",
    "Options",
    "Questions",
    "field_named",
    "read_condition",
    "read_history",
    "read_questions",
    "read_tests",
]
