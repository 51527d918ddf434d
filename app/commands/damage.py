from collections.abc import Callable
from pathlib import Path

import click
import polars as pl

from cyclewise.app.options import format_option
from cyclewise.app.output import say
from cyclewise.app.question import Question
from cyclewise.app.question_options import (
    OUTPUT,
    pass_asker,
    picture_option,
    print_answer,
    save_picture,
)
from cyclewise.app.table_files import write_table
from cyclewise.ml.answers.caveats import damage_caveats
from cyclewise.ml.answers.damage import DAMAGE_FROM
from cyclewise.ml.life.inputs import LOAD_OF
from cyclewise.warehouse.reading import HISTORY_UNITS, read_history


@click.command("damage")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--column", help="The history's column: its name, or its number from 1.")
@click.option("--unit", type=click.Choice(HISTORY_UNITS, case_sensitive=False))
@click.option(
    "--over-time", type=OUTPUT, help="Write the running damage, as .csv, .parquet or .xlsx."
)
@picture_option
@format_option
@pass_asker
def command(
    ask: Callable[..., Question],
    file: Path,
    column: str | None,
    unit: str | None,
    over_time: Path | None,
    picture: Path | None,
    output_format: str,
) -> None:
    """Rainflow-count the history in FILE, a table or an OpenSees recorder, and sum its damage."""
    history = read_history(file, column=column, unit=unit)
    question = ask(control=history.quantity)
    if question.load != LOAD_OF[history.quantity]:
        raise click.UsageError(
            f"The history is of {history.quantity}, which --control contradicts."
        )
    damage = question.damage(history.values)
    row = {
        "cycles_counted": damage.cycles["count"].sum(),
        "largest_amplitude": damage.cycles["amplitude"].max(),
        **{name: getattr(damage, name) for name in DAMAGE_FROM},
        "extrapolated_share": damage.extrapolated_share,
    }
    worst = damage.cycles.top_k(1, by="damage_median")["amplitude"].to_numpy()
    notes = [*damage_caveats(damage), *question.caveats(worst)]
    print_answer(question, pl.DataFrame([row]), notes, output_format)
    if output_format == "table":
        say(
            f"The history uses {damage.damage_median:.1%} of the life ({question.level:.0%} "
            f"interval {damage.damage_lower:.1%} to {damage.damage_upper:.1%}), by Miner's rule."
        )
    running = damage.over_time
    if history.times is not None:
        running = running.with_columns(time=history.times[running["sample"].to_numpy()])
    if over_time:
        write_table(running.with_columns(simulated=question.simulated), over_time)
    if picture and running.height:
        from cyclewise.ml.figures.curves import damage_picture

        drawn = damage_picture(question.title, running, "time" if "time" in running else "sample")
        save_picture(picture, drawn, question.simulated)
