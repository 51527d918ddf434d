"""Time each feature through each interface, with peak memory, at three sizes of warehouse.

    python benchmarks/interfaces.py [rebar] [welds] [tenfold] [studies] [full]

`tenfold` is ten jittered copies of the weld points, loaded as simulated. `studies` runs each
bundled study by default, and `full` the rebar study's whole protocol. All but `full` run if
none is named.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from timing import timed

from cyclewise.app.lab import Lab

DATA = Path(__file__).parents[2] / "shared/data"
BAR = {"material": "B460 smooth bar", "slenderness": 8}
JOINT = {"material": "joint 3"}
QUICK_REPEATS = 5


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder, self.lab = folder, Lab(folder / "workspace")
        folder.mkdir()

    def start(self, *arguments: object) -> psutil.Popen:
        command = [sys.executable, "-m", "cyclewise.app", "-w", "workspace", *map(str, arguments)]
        with (self.folder / "log").open("w") as log:
            return psutil.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=log)

    def command(self, title: str, *arguments: object, repeats: int = 1) -> float:
        """Print the median time, and the peak memory of the command with its workers."""
        times, peak = [], np.zeros(2)
        with ThreadPoolExecutor(1) as watcher:
            for _ in range(repeats):
                process = self.start(*arguments)
                memory = watcher.submit(peak_memory, process)
                seconds, status = timed(process.wait)
                assert status == 0, (self.folder / "log").read_text()
                times.append(seconds)
                peak = np.maximum(peak, memory.result())
        show(
            f"command  {title}",
            float(np.median(times)),
            "RSS {:.2f} GB, PSS {:.2f} GB".format(*peak / 1e9),
        )
        return float(np.median(times))

    def python(self, title: str, work: Callable[[], object]) -> None:
        show(f"Python   {title}", min(timed(work)[0] for _ in range(3)))

    def six_tests(self, name: str, path: Path) -> None:
        loads = np.linspace(120, 250, 6)
        lives = 1e13 * loads**-3.3 * np.random.default_rng(len(name)).lognormal(0, 0.3, 6)
        rows = {"material": name, "stress_amplitude_mpa": loads, "cycles": lives.round()}
        pl.DataFrame(rows | {"simulated": True}).write_csv(path)

    def is_served(self, name: str) -> bool:
        query = "from materials where material = ? and tests_not_learned = 0"
        return self.lab.sql(query, [name]).height == 1


def peak_memory(process: psutil.Process) -> np.ndarray:
    """Summed over the processes: RSS counts a shared library in each of them, and PSS once."""
    peak = np.zeros(2)
    with suppress(psutil.NoSuchProcess):
        while process.is_running():
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                uses = [member.memory_full_info() for member in family]
                peak = np.maximum(peak, np.sum([(use.rss, use.pss) for use in uses], axis=0))
            time.sleep(0.2)
    return peak


def show(title: str, seconds: float, more: str = "") -> None:
    print(f"  {title:<52}{seconds:8.2f} s  {more}", flush=True)


def tenfold(welds: pl.DataFrame) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    return pl.concat(
        welds.with_columns(
            pl.col("material", "campaign") + f" copy {copy}" * bool(copy),
            pl.col("cycles") * rng.lognormal(0, 0.2, welds.height),
            simulated=True,
        )
        for copy in range(10)
    )


def warehouse(bench: Bench, tests: pl.DataFrame | None) -> float:
    """Return the time to load, clean, fit and publish."""
    seconds = bench.command("new workspace", "study")
    (bench.lab.workspace.studies / "bimetallic-bars.toml").unlink()
    if tests is not None:
        tests.write_csv(bench.folder / "welds.csv")
        seconds = bench.command("load, clean, publish", "load", "welds.csv")
    seconds += bench.command("fit, check, publish", "run")
    bench.command("run with nothing stale", "run")
    answers(bench, BAR if tests is None else JOINT)
    new_tests(bench)
    return seconds


def answers(bench: Bench, condition: dict) -> None:
    load, unit, size = (
        ("strain_amplitude", "fraction", 0.02)
        if condition is BAR
        else ("stress_amplitude_mpa", "MPa", 60.0)
    )
    asked = [text for name, value in condition.items() for text in (f"--{name}", value)]
    history = np.random.default_rng(0).normal(0, size / 4, 1_000_000)
    pl.DataFrame({"history": history}).write_csv(bench.folder / "history.out", include_header=False)
    many = pl.DataFrame({load: np.linspace(size / 2, size, 1_000_000)} | condition)
    many.head(100_000).write_csv(bench.folder / "conditions.csv")
    query = "select material, count(*) from tests group by all order by 2 desc limit 5"

    quick = partial(bench.command, repeats=QUICK_REPEATS)
    quick("--help", "--help")
    quick("sql", "sql", query)
    quick("status", "status")
    quick("predict", "predict", *asked, "--set", f"{load}={size}")
    quick("curve", "curve", *asked)
    bench.command("predict, 100,000 conditions", "predict", "conditions.csv", "--format", "csv")
    bench.command("plan", "plan", *asked, "--loads", size / 2, size)
    bench.command("damage, a million samples", "damage", "history.out", "--unit", unit, *asked)
    bench.command("export table tests", "export", "table", "tests", "tests.parquet")
    bench.command("report", "report", "--material", condition["material"])

    lab, details = bench.lab, {k: v for k, v in condition.items() if k != "material"}
    question = partial(lab.material, condition["material"], **details)
    bench.python("predict", lambda: lab.predict(many.head(1)))
    bench.python("predict, a million conditions", lambda: lab.predict(many))
    bench.python("curve", lambda: question().curve())
    bench.python("plan", lambda: question().plan(3, (size / 2, size)))
    bench.python("damage, a million samples", lambda: question().damage(history))
    curve = partial(lab.sql, "from life_curves where material = ?", [condition["material"]])
    show("SQL      a material's curves", min(timed(curve)[0] for _ in range(3)))


def new_tests(bench: Bench) -> None:
    bench.six_tests("by cron", bench.lab.workspace.inbox / "cron.csv")
    bench.command("six new tests, until served", "run")
    assert bench.is_served("by cron")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = bench.start("ui", "--port", port)
    try:
        wait_for(lambda: "Serving" in (bench.folder / "log").read_text())
        bench.six_tests("by the sensor", bench.lab.workspace.inbox / "sensor.csv")
        show(
            "UI       six new tests, until served",
            wait_for(lambda: bench.is_served("by the sensor")),
        )
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()
        server.wait()


def wait_for(condition: Callable[[], bool]) -> float:
    start = time.perf_counter()
    while not condition():
        assert time.perf_counter() - start < 900
        time.sleep(0.5)
    return time.perf_counter() - start


def studies(bench: Bench) -> None:
    bench.command("first run: bimetallic-bars", "run")
    for dataset, study, file in (
        ("simulated-hot-steel", "simulated-hot-steel", None),
        ("superalloy-lcf", "superalloy-temperature", "superalloy/EnlargedDataset_Raw.txt"),
        ("welded-joints", "steel-weld-temperature", "welds/Weld-Fatigue-Database.xlsx"),
    ):
        if not file or DATA.is_dir():
            source = ("--file", DATA / file) if file else ()
            bench.command(f"datasets add {dataset}", "datasets", "add", dataset, *source)
            bench.command(f"run: {study}", "run")


def main(names: list[str]) -> None:
    totals = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            print(f"{name}, on {os.cpu_count()} cores")
            bench = Bench(Path(scratch) / name)
            if name == "studies":
                studies(bench)
            elif name == "full":
                bench.command("run --full: bimetallic-bars", "run", "--full")
            elif name == "rebar":
                warehouse(bench, None)
            elif DATA.is_dir():
                welds = pl.read_csv(DATA / "welds/tests.csv", infer_schema_length=None)
                totals[name] = warehouse(bench, tenfold(welds) if name == "tenfold" else welds)
            else:
                print("  skipped: the public data sets are not in ../shared/data")
    if len(totals) == 2:
        ratio = totals["tenfold"] / totals["welds"]
        print(f"Ten times the tests take {ratio:.1f} times as long (goal: at most 12)")


if __name__ == "__main__":
    main(sys.argv[1:] or ["rebar", "welds", "tenfold", "studies"])
