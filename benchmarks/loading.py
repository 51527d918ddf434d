"""Time reading, storing and cleaning generated tests: python benchmarks/loading.py [TESTS ...]"""

import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from cyclewise.orchestration.cleaning import clean
from cyclewise.orchestration.startup import start
from cyclewise.warehouse.database import connect
from cyclewise.warehouse.loads import load_files
from cyclewise.warehouse.reading import Options, read_history, read_tests
from cyclewise.warehouse.workspace import Workspace


@contextmanager
def timed(step: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{step:<40}{time.perf_counter() - began:6.1f} s   peak so far {peak:.2f} GB")


def generated_tests(count: int) -> pl.DataFrame:
    """Curves of ten tests, ten curves to a campaign, with two descriptors."""
    random, curve = np.random.default_rng(0), np.arange(count) // 10
    stress = random.uniform(100, 400, count).round(1)
    return pl.DataFrame(
        {
            "Specimen": [f"S{number}" for number in range(count)],
            "Material": [f"steel {number}" for number in curve],
            "Campaign": [f"lab {number // 10}" for number in curve],
            "σa (MPa)": stress,
            "Nf": (1e15 * stress**-4 * 10 ** random.normal(0, 0.2, count)).astype(int),
            "R": 0.1,
            "T (°C)": 20,
            "fy (MPa)": 400 + curve % 300,
            "Rm (MPa)": 750 + curve % 200,
            "Mn": curve % 150 / 100,
            "Cr": curve % 90 / 10,
            "simulated": True,
        }
    )


def time_tests(folder: Path, count: int) -> None:
    workspace, path = Workspace(folder / str(count)), folder / "tests.csv"
    generated_tests(count).write_csv(path)
    start(workspace)
    clean(workspace)  # dbt parses its project once per workspace
    with timed(f"read {count:,} tests"):
        files = [read_tests(path, Options())]
    with connect(workspace) as connection:
        with timed("store them"):
            load_files(connection, files)
        with timed("find that they are already there"):
            load_files(connection, files)
    del files
    with timed("clean them in dbt"):
        clean(workspace)


def time_history(folder: Path, samples: int = 1_000_000) -> None:
    seconds = np.arange(samples) / 100
    recorder = pl.DataFrame([seconds, 400 * np.sin(seconds), 0.02 * np.sin(seconds)])
    recorder.write_csv(folder / "bar.out", separator=" ", include_header=False, float_precision=6)
    with timed(f"read a recorder's {samples:,} samples"):
        read_history(folder / "bar.out", unit="fraction")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_history(Path(scratch))
        for size in sys.argv[1:] or ["45000", "450000"]:
            time_tests(Path(scratch), int(size))
