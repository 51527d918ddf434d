"""Counting and summing beside pyLife, on simulated white noise, which has the most cycles.

With --long, also 100 million samples from a file, which takes 800 MB of temporary disk twice.
"""

import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pylife.strength.fatigue  # noqa: F401
from pylife.stress.rainflow import FourPointDetector, LoopValueRecorder
from timing import compare, timed

from cyclewise.app.lab import Lab

RANDOM = np.random.default_rng(0)
LOADS = np.repeat([180.0, 220, 270, 330, 400], 4)
TESTS = pl.DataFrame(
    {
        "material": "simulated steel",
        "simulated": True,
        "stress_amplitude_mpa": LOADS,
        "cycles": (1e6 * (LOADS / 200) ** -5 * 10 ** RANDOM.normal(0, 0.15, len(LOADS))).round(),
    }
)
WOEHLER = pd.Series({"k_1": 5.0, "k_2": 5.0, "SD": 200.0, "ND": 1e6})


def by_pylife(history: np.ndarray) -> float:
    """Count, and sum one curve with no mean-stress correction. Return the cycles."""
    detector = FourPointDetector(recorder=LoopValueRecorder()).process(history)
    WOEHLER.fatigue.damage(detector.recorder.collective.load_collective).sum()
    return len(detector.recorder.values_from) + (len(detector.residuals) - 1) / 2


def best(work, repeats: int = 5) -> tuple[float, object]:
    return min((timed(work) for _ in range(repeats)), key=lambda run: run[0])


def in_memory() -> None:
    steel = Lab(tempfile.gettempdir() + "/no workspace").with_tests(TESTS).material()
    history = RANDOM.normal(30, 60, 10_000_000)
    ours, damage = best(lambda: steel.damage(history))
    peer, cycles = best(lambda: by_pylife(history))
    assert damage.cycles_counted == cycles
    compare("10 million samples, four curves with mean correction against one without", ours, peer)

    fibres = RANDOM.normal(30, 60, (20_000, 500)) * np.linspace(-1, 1, 500)
    ours, _ = best(lambda: steel.damage(fibres), 3)
    peer, _ = timed(lambda: [by_pylife(fibre) for fibre in fibres.T.copy()])
    compare("500 fibres of 20,000 samples", ours, peer)

    for name, envelope in {"growing": (1, 300), "fading": (300, 1)}.items():
        histories = (np.linspace(*envelope, n) * np.resize([1, -1], n) for n in (10**6, 10**7))
        seconds = [best(partial(steel.damage, one), 2)[0] for one in histories]
        print(f"A slowly {name} amplitude: {seconds[0]:.2f} s for 1e6, {seconds[1]:.2f} s for 1e7")


def from_a_file(millions: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        TESTS.write_csv(tests := Path(folder) / "tests.csv")
        with (path := Path(folder) / "history.csv").open("wb") as file:
            for block in range(millions):
                samples = pl.DataFrame({"stress (MPa)": RANDOM.normal(30, 60, 10**6)})
                samples.write_csv(file, include_header=not block, float_precision=3)
        command = [sys.executable, "-m", "cyclewise.app", "-w", folder, "damage", path]
        seconds, _ = timed(
            lambda: subprocess.run([*command, "--tests", tests], check=True, capture_output=True)
        )
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
    print(f"`cyclewise damage` on {millions} million samples: {seconds:.1f} s, {memory:.0f} MB")


if __name__ == "__main__":
    # A child starts with its parent's peak of memory, so this comes first.
    from_a_file(100 if "--long" in sys.argv else 10)
    in_memory()
