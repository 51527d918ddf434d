"""The options that name a material and a condition, the same for every answer."""

from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import polars as pl

from cyclewise.app.lab import Lab
from cyclewise.app.options import pass_workspace
from cyclewise.app.output import print_frame, remark, say
from cyclewise.app.question import LoadRange, Question
from cyclewise.app.reading_options import set_option
from cyclewise.ml.life.inputs import SERIES
from cyclewise.warehouse.reading import read_condition
from cyclewise.warehouse.workspace import Workspace, write_whole

if TYPE_CHECKING:
    from cyclewise.ml.figures.canvas import Picture

Command = Callable[..., None]
OUTPUT = click.Path(dir_okay=False, path_type=Path)
PICTURE_FORMATS = ("png", "svg", "pdf")
_PROBABILITY = click.FloatRange(0, 1, min_open=True, max_open=True)

level_option = click.option(
    "--level", type=_PROBABILITY, default=0.9, show_default=True, help="Of the interval."
)
version_option = click.option(
    "--model-version", type=int, help="Use an earlier version of the model."
)
picture_option = click.option("--picture", type=OUTPUT, help="Also draw it, as .png, .svg or .pdf.")


def loads_option(meaning: str, name: str = "--loads") -> Callable[[Command], Command]:
    return click.option(
        name, nargs=2, metavar="LOW HIGH", help=f"{meaning}, as in 1% 4% or 200 350."
    )


def field_options(*fields: str) -> Callable[[Command], Command]:
    """An option per field. Their values join those of --set in the argument `settings`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(*arguments: Any, settings: dict[str, str], **options: Any) -> None:
            given = {field: text for field in fields if (text := options.pop(field)) is not None}
            if twice := set(given) & set(settings):
                raise click.UsageError(f"{min(twice)} is given twice.")
            command(*arguments, settings=settings | given, **options)

        decorated: Command = set_option(gathered)
        for field in reversed(fields):
            decorated = click.option(f"--{field.replace('_', '-')}", metavar="VALUE")(decorated)
        return decorated

    return decorate


def pass_asker(command: Command) -> Command:
    """Give a command `ask`, which makes the `Question` that the options describe."""

    @field_options(*SERIES, "control")
    @click.option(
        "--buckling-length-mm",
        type=float,
        help="Instead of --slenderness. It may span several ties.",
    )
    @click.option("--survival", type=_PROBABILITY, default=0.95, show_default=True)
    @click.option("--confidence", type=_PROBABILITY, default=0.9, show_default=True)
    @level_option
    @version_option
    @pass_workspace
    @wraps(command)
    def with_asker(workspace: Workspace, settings: Mapping[str, str], **options: Any) -> None:
        lab = Lab(workspace.root, options.pop("model_version"))
        design = [options.pop(name) for name in ("survival", "confidence", "level")]
        length = options.pop("buckling_length_mm")
        if not settings:
            raise click.UsageError("Name a material with --material.")

        def ask(**defaults: Any) -> Question:
            given = read_condition(settings).row(0, named=True)
            condition = defaults | {name: v for name, v in given.items() if v is not None}
            name = condition.pop("material", None)
            return lab.material(name, buckling_length_mm=length, **condition).designed_for(*design)

        command(ask, **options)

    return with_asker


def read_loads(question: Question, texts: tuple[str, str] | None) -> LoadRange | None:
    if not texts:
        return None
    low, high = (read_condition({question.load: text})[question.load][0] for text in texts)
    return low, high


def print_answer(
    question: Question, table: pl.DataFrame, notes: list[str], output_format: str
) -> None:
    """The notes stay next to the numbers: below a table, or in a column."""
    if output_format == "table":
        say(f"{question.title} (model version {question.model_version})")
        print_frame(table)
        for note in notes:
            say(f"Note: {note}")
    else:
        labels = {
            "model_version": question.model_version,
            "simulated": question.simulated,
            "note": " ".join(notes),
        }
        print_frame(table.with_columns(**{k: pl.lit(v) for k, v in labels.items()}), output_format)


def save_picture(path: Path, picture: "Picture", simulated: bool) -> None:
    if (kind := path.suffix.lower().lstrip(".")) not in PICTURE_FORMATS:
        raise click.BadParameter("expected a .png, .svg or .pdf file", param_hint="--picture")
    write_whole(path, picture.render(simulated, kind))
    remark(f"Wrote {path}")
