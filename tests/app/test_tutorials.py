"""Each tutorial's commands, exactly as printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from cyclewise.app.lab import Lab

TUTORIALS = Path(__file__).parents[2] / "docs/tutorials"


def follow(user, name):
    environment = os.environ | {
        "CYCLEWISE_WORKSPACE": str(user.root),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    printed = []
    for language, code in re.findall(
        r"```(sh|python)\n(.*?)```", (TUTORIALS / name).read_text(), re.DOTALL
    ):
        command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(
            command, cwd=user.root.parent, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, code + done.stderr
        printed.append(done.stdout)
    return printed


def test_a_new_bar(user):
    _, curve, plan, _ = follow(user, "new-bar.md")
    assert "SIMULATED" in curve
    assert "SIMULATED" in plan
    assert "Simulated data" in (user.root.parent / "clad-bar.html").read_text()
    lives = [
        Lab(user.root).material("new clad bar", slenderness=s).lives([0.02])["cycles_median"][0]
        for s in (6, 8, 10)
    ]
    assert 45 > lives[0] > lives[1] > lives[2] > 18
    # Made-up tests leave the model of the measured ones exactly as it was.
    assert user.sql("select count(*), count(distinct file) from model_versions") == [(2, 1)]


def test_a_hot_steel(user):
    *_, python = follow(user, "hot-steel.md")
    design, median, by_pylife = map(float, python.split())
    assert 240 < design < median
    assert median == pytest.approx(287, rel=0.03)
    assert by_pylife == pytest.approx(median, rel=0.02)
    asked = ("curve", "--material", "CrMoV steel", "--temperature-c", 550, "--cycles")
    assert user.json(*asked, 1e6)[0]["allowable_stress_amplitude_mpa"] == design
    assert "--extrapolate" in user.run(*asked, 1e8, status=1)[1]
    assert (
        "strength"
        in user.run(*asked, 1, "--extrapolate", "--survival", 0.5, "--confidence", 0.5, status=1)[1]
    )


def test_an_earthquake(user):
    constants, answer = follow(user, "earthquake.md")
    running = pl.read_csv(user.root.parent / "damage.csv")
    assert running["time"][-1] == 7.6
    assert f"uses {running['damage_median'][-1]:.1%} of the life" in answer
    # Miner's sum by hand, from the history's half cycles and the exported constants.
    e0, m = map(float, re.search(r"-E0 (\S+) -m (\S+)", constants).groups())
    ranges = [0.006, 0.014, 0.029, 0.038, 0.045, 0.047, 0.033, 0.024, 0.017, 0.009, 0.003]
    assert running["damage_median"][-1] == pytest.approx(
        sum(0.5 / (r / e0) ** (1 / m) for r in ranges), rel=0.25
    )
