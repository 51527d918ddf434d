from pathlib import Path

import click
import polars as pl

from cyclewise.app.options import format_option
from cyclewise.app.output import print_frame, say
from cyclewise.app.question import LoadRange, Question
from cyclewise.app.question_options import (
    Asker,
    loads_option,
    pass_asker,
    picture_option,
    print_answer,
    read_loads,
    save_picture,
)
from cyclewise.ml.answers.curve import AllowableLoad
from cyclewise.ml.errors import ModelError


@click.command("curve")
@loads_option("The range of loads [default: those tested]")
@click.option("--cycles", type=float, help="Give instead the allowable load for this life.")
@click.option("--extrapolate", is_flag=True, help="Allow an allowable load beyond the tests.")
@click.option("--constants", "only_constants", is_flag=True, help="Give only the constants.")
@picture_option
@format_option
@pass_asker
def command(
    ask: Asker,
    loads: tuple[str, str] | None,
    cycles: float | None,
    extrapolate: bool,
    only_constants: bool,
    picture: Path | None,
    output_format: str,
) -> None:
    """Give the median curve, its band and the design curve, with their constants."""
    question = ask()
    load_range = read_loads(question, loads)
    if cycles is not None and (only_constants or (loads and not picture)):
        raise click.UsageError(
            "--cycles gives one load, so it takes neither --constants nor --loads."
        )
    if cycles is None and extrapolate:
        raise click.UsageError("--extrapolate goes with --cycles.")
    allowable = None if cycles is None else question.allowable(cycles, extrapolate)
    if allowable:
        _print_allowable(question, allowable, output_format)
    elif only_constants:
        notes = question.caveats(load_range or question.tested_range())
        print_answer(question, question.constants_table(load_range), notes, output_format)
    else:
        curve = question.curve(load_range)
        lives = curve.select(question.load, pl.selectors.starts_with("cycles_"), "extrapolates_in")
        notes = question.caveats(curve[question.load].to_numpy())
        print_answer(question, lives if output_format == "table" else curve, notes, output_format)
        if output_format == "table":
            _print_constants(question, load_range)
    if output_format == "table":
        _print_fractures_below(question)
    if picture:
        save_picture(picture, question.picture(load_range, allowable=allowable), question.simulated)


def _print_allowable(question: Question, load: AllowableLoad, output_format: str) -> None:
    row = {
        "cycles": load.cycles,
        f"allowable_{question.load}": load.design,
        f"median_{question.load}": load.median,
        "survival": question.survival,
        "confidence": question.confidence,
        "extrapolates_in": load.extrapolates_in,
    }
    notes = question.caveats([load.design, load.median or load.design])
    print_answer(question, pl.DataFrame([row]), notes, output_format)


def _print_constants(question: Question, load_range: LoadRange | None) -> None:
    try:
        constants = question.constants_table(load_range)
    except ModelError as error:
        say(f"\n{error}")
    else:
        say(f"\nConstants of {question.load} = coefficient * (2 N) ** exponent:")
        print_frame(constants)


def _print_fractures_below(question: Question) -> None:
    below = question.fractures_below()
    say(
        f"\nFractures below the design curve ({100 * question.survival:g}% survival, "
        f"{100 * question.confidence:g}% confidence): {below.height} of "
        f"{(~question.tests['runout']).sum()}"
    )
    if below.height:
        print_frame(below.select(*question.test_columns(), "cycles_design").drop("runout"))
