"""Read a history from text."""

from pathlib import Path

import numpy as np

from cyclewise.warehouse.histories import history as histories
from cyclewise.warehouse.histories.samples import read_samples
from cyclewise.warehouse.reading.formats.sources import Upload

HISTORIES = Path(__file__).parents[2] / "data/histories"


def read_history(source, **options):
    (samples,) = read_samples(source)
    return histories.read_history(samples, **options)


def read(text, column=None, unit=None, kinds=()):
    columns = column.split(" ") if isinstance(column, str) else column or ()
    return read_history(
        Upload("history.txt", text.encode()), columns=columns, unit=unit, kinds=kinds
    )


def values(history):
    return [list(np.concatenate([*signal.blocks])) for signal in history.signals]


def kinds(read):
    return [note.kind.removeprefix("histories.") for note in read.notes]


def sample(name):
    return (HISTORIES / name).read_text()
