"""The public data sets, for benchmarks.

Set CYCLEWISE_DATA to a folder that holds the published files, or to `download`.
"""

import os
from functools import cache
from pathlib import Path

import polars as pl

from cyclewise.warehouse.datasets import DATASETS, Download, read_dataset


@cache
def published(name: str) -> pl.DataFrame | None:
    """A data set's usable tests. Without its file, it says what was skipped and returns None."""
    dataset, source = DATASETS[name], os.environ.get("CYCLEWISE_DATA", "")
    file = None
    if isinstance(dataset.home, Download) and source != "download":
        file = next(Path(source).rglob(dataset.file_name), None) if source else None
        if not file:
            print(f"Skipped {name}: set CYCLEWISE_DATA to the folder of {dataset.file_name}.")
            return None
    return read_dataset(dataset, file).tests
