"""The report's account of one material: the answer in plain words, then its evidence."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from cyclewise.app.lab import Lab
from cyclewise.app.question import Question
from cyclewise.ml.errors import ModelError
from cyclewise.ml.life.inputs import SERIES

PLANNED_TESTS = 3


@dataclass(frozen=True)
class Account:
    material: str
    question: Question
    curve: str
    trust: str
    next_tests: str
    caveats: list[str]
    constants: pl.DataFrame | None


def main_curves(lab: Lab, tests: pl.DataFrame, most: int) -> list[Question]:
    """The curves with the most of these tests."""
    sizes = tests.group_by(*SERIES, "control", maintain_order=True).len()
    largest = sizes.sort("len", descending=True, maintain_order=True).head(most)
    return [lab.question(curve) for curve in largest.iter_slices(1)]


def account(question: Question) -> Account:
    low, high = question.tested_range()
    lives = question.lives(np.unique([low, np.sqrt(low * high), high]))
    points = [
        f"{_cycles(row['cycles_median'])} cycles at {_amplitude(question, row[question.load])} "
        f"(design life {_cycles(row['cycles_design'])})"
        for row in lives.to_dicts()
    ]
    middle = lives.row(lives.height // 2, named=True)
    below, fractures = question.fractures_below().height, (~question.tests["runout"]).sum()
    trust = (
        f"In the middle of that range, nine specimens in ten should last between "
        f"{_cycles(middle['cycles_lower'])} and {_cycles(middle['cycles_upper'])} "
        "cycles. Specimens "
        f"scatter by a factor of {10 ** middle['scatter_log10']:.2f}, and the curve itself is "
        f"uncertain by a factor of {10 ** middle['curve_sd_log10']:.2f} (one standard deviation "
        f"each). Of the material's {fractures} fractures, {below} fell short of the design life."
    )
    constants = None
    with suppress(ModelError):  # one load level gives no range to fit over, as the caveats say
        constants = question.constants_table()
    curve = f"The median life is {', '.join(points)}."
    return Account(
        question.condition["material"][0],
        question,
        curve,
        trust,
        _next_tests(question),
        question.caveats((low, high)),
        constants,
    )


def _amplitude(question: Question, load: float) -> str:
    return f"{100 * load:.3g}%" if question.load == "strain_amplitude" else f"{load:.4g} MPa"


def _cycles(life: float) -> str:
    return f"{float(f'{life:.3g}'):,.0f}" if life >= 10 else f"{life:.2g}"


def _next_tests(question: Question) -> str:
    loads = question.curve()[question.load]
    low, high = question.tested_range()
    slendernesses = question.tests["slenderness"].drop_nulls().unique().sort()
    vary = {"slenderness": slendernesses.to_list()} if 1 < len(slendernesses) <= 20 else {}
    stops = question.tests.filter("runout")["cycles"]
    plan = question.plan(
        PLANNED_TESTS,
        (low, high) if high > 1.05 * low else (loads[0], loads[-1]),
        vary=vary,
        max_cycles=float(stops.to_numpy().max()) if len(stops) else None,
    )
    tests = [
        _amplitude(question, row[question.load])
        + (f" at L/d {row['slenderness']:g}" if vary else "")
        for row in plan.tests.to_dicts()
    ]
    return (
        f"Amplitudes of {', '.join(tests)}. They should cut the curve's uncertainty by "
        f"{plan.gain:.0%}, for about {_cycles(plan.cycles_on_machine)} cycles on the machine."
    )
