"""Complete a question from what a material's tests agree on, and refuse to guess the rest."""

from collections.abc import Sequence

import polars as pl

from cyclewise.ml.errors import ModelError
from cyclewise.ml.life.inputs import HEAT, LOAD_OF, SERIES
from cyclewise.warehouse.vocabulary import FIELDS, ROOM_TEMPERATURE_C

# These belong to a heat at a temperature, so naming some of them can settle the others.
FOLLOWERS = [*HEAT, "frequency_hz"]
# These are the asker's to choose, unless every test of the material had the same.
CHOICES = [name for name in SERIES if name not in {"material", "campaign", *FOLLOWERS}]
_ASKED = ["control", *SERIES]


def complete(tests: pl.DataFrame, conditions: pl.DataFrame) -> pl.DataFrame:
    """The conditions with every field of the vocabulary, filled in where that is safe."""
    table = _in_vocabulary(conditions)
    is_known = pl.col("material").is_in(tests["material"].unique().implode()).fill_null(False)
    # Rows that differ only in load are one question, numbered by its first row.
    table = table.with_row_index("question").with_columns(pl.first("question").over(_ASKED))
    questions = table.filter(is_known).unique("question").select("question", *_ASKED)
    table = table.join(_tested_values(questions, tests), "question", "left", maintain_order="left")
    table = table.with_columns(pl.coalesce(n, f"{n} tested") for n in _ASKED if n != "material")
    return table.select(_ASKED)


def _in_vocabulary(conditions: pl.DataFrame) -> pl.DataFrame:
    missing = pl.repeat(None, conditions.height, eager=True)
    columns = {}
    for name in (*_ASKED, *LOAD_OF.values()):
        given = conditions.get_column(name, default=missing)
        columns[name] = given.cast(FIELDS[name], strict=False)
        if columns[name].null_count() > given.null_count():
            raise ModelError(f"{name} must be a number.")
    implied = pl.coalesce(
        pl.when(pl.col(load).is_not_null()).then(pl.lit(kind)) for kind, load in LOAD_OF.items()
    )
    one_load = pl.sum_horizontal(pl.col(LOAD_OF.values()).is_not_null()) == 1
    control = pl.coalesce("control", pl.when(one_load).then(implied))
    return pl.DataFrame(columns).with_columns(control)


def _tested_values(questions: pl.DataFrame, tests: pl.DataFrame) -> pl.DataFrame:
    """For each question, the value of each field that the tests which bear on it agree on."""
    pairs = questions.join(tests.select(_ASKED).unique(), on="material", suffix=" tested")
    pairs = _narrow(pairs, ["control", "campaign"])
    choices = _agreed(pairs, CHOICES)
    pairs = _narrow(pairs, ["temperature_c", *HEAT])
    # Left open, the campaign means the material as it was tested in all of them.
    optional = pl.col("campaign tested", "control tested")
    sole = pairs.group_by("question").agg(pl.when(optional.n_unique() == 1).then(optional.first()))
    return choices.join(_agreed(pairs, FOLLOWERS), on="question").join(sole, on="question")


def _narrow(pairs: pl.DataFrame, fields: Sequence[str]) -> pl.DataFrame:
    """Keep the tests that have a given value, wherever some do."""
    for name in fields:
        same = (pl.col(name) == pl.col(f"{name} tested")).fill_null(False)
        pairs = pairs.filter(same | ~same.any().over("question"))
    return pairs


def _agreed(pairs: pl.DataFrame, fields: Sequence[str]) -> pl.DataFrame:
    """For each question, the one tested value of each field. A field with several must be given."""
    # Tests that state no temperature beside some that do were run in the lab's air.
    stated = pl.col("temperature_c tested")
    pairs = pairs.with_columns(
        pl.when(stated.is_not_null().any().over("question")).then(
            stated.fill_null(ROOM_TEMPERATURE_C)
        )
    )
    values = pairs.group_by("question", "material", *fields).agg(
        pl.col(f"{name} tested").drop_nulls().unique().sort() for name in fields
    )
    is_open = [
        pl.col(name).is_null() & (pl.col(f"{name} tested").list.len() > 1) for name in fields
    ]
    for row in values.filter(pl.any_horizontal(is_open)).sort("question").head(1).to_dicts():
        varying = "; ".join(
            f"{name} ({_describe(row[f'{name} tested'])})"
            for name in fields
            if row[name] is None and len(row[f"{name} tested"]) > 1
        )
        where = f"Row {row['question'] + 1}: " if row["question"] else ""
        raise ModelError(
            f"{where}The tests of {row['material']!r} differ, so give a value for {varying}."
        )
    return values.select("question", pl.selectors.ends_with(" tested").list.first())


def _describe(values: list) -> str:
    texts = [value if isinstance(value, str) else f"{value:g}" for value in values]
    return ", ".join(texts) if len(texts) <= 6 else f"{texts[0]} to {texts[-1]}"
