"""Say in what a condition lies outside its material's tests."""

import numpy as np
import polars as pl

from cyclewise.ml.life.descriptors import with_ordinary
from cyclewise.ml.life.inputs import LABELS, NUMBERS

# Loads within 1% are the same load, and 2% is within the accuracy of most descriptors.
SAME_LOG_LOAD = float(np.log10(1.01))
RELATIVE_SLACK = 0.02
ABSOLUTE_SLACK = {"temperature_c": 10.0, "load_ratio": 0.05, "strain_ratio": 0.05}
FULLY_REVERSED = -1.0


def tested_ranges(series: pl.DataFrame) -> pl.DataFrame:
    """Return one row per material, with the least and greatest of everything that was tested."""
    loads = pl.col("log_load")
    broke = loads.list.gather(pl.col("runout").list.eval(pl.element().not_().arg_true()))
    return (
        with_ordinary(series)
        .group_by("material")
        .agg(
            pl.col(NUMBERS).min().name.prefix("least_"),
            pl.col(NUMBERS).max().name.prefix("greatest_"),
            pl.col(LABELS).unique().name.prefix("tested_"),
            least_log_load=loads.list.min().min(),
            greatest_log_load=loads.list.max().max(),
            least_broken=broke.list.min().min(),
            greatest_broken=broke.list.max().max(),
        )
    )


def outside(asked: pl.DataFrame, ranges: pl.DataFrame) -> pl.DataFrame:
    """Return, for each asked curve, the `reasons` that hold at any load and its range of loads."""
    known = pl.col("least_log_load").is_not_null()
    span = pl.col("greatest_broken") - pl.col("least_broken")
    flags = {
        "material": ~known,
        **{name: known & _beyond(name) for name in NUMBERS},
        **{
            name: pl.col(name).is_not_null() & ~pl.col(f"tested_{name}").list.contains(pl.col(name))
            for name in LABELS
        },
        "slope": known & (span.fill_null(0) <= SAME_LOG_LOAD),
    }
    named = [pl.when(flag).then(pl.lit(name)) for name, flag in flags.items()]
    return asked.join(ranges, on="material", how="left", maintain_order="left").select(
        reasons=pl.concat_str(named, separator=", ", ignore_nulls=True),
        least=pl.col("least_log_load") - SAME_LOG_LOAD,
        greatest=pl.col("greatest_log_load") + SAME_LOG_LOAD,
    )


def extrapolates_in(support: pl.DataFrame, log_load: pl.Series, load: str) -> pl.Series:
    """Add the load to the reasons. `support` is `outside`, with a row for each load."""
    beyond = ~pl.lit(log_load).is_between("least", "greatest")
    parts = [pl.when(beyond).then(pl.lit(load)), pl.col("reasons").replace("", None)]
    return support.select(pl.concat_str(parts, separator=", ", ignore_nulls=True)).to_series()


def _beyond(name: str) -> pl.Expr:
    least, greatest = pl.col(f"least_{name}"), pl.col(f"greatest_{name}")
    if name.endswith("_ratio"):
        least, greatest = least.fill_null(FULLY_REVERSED), greatest.fill_null(FULLY_REVERSED)
    slack = ABSOLUTE_SLACK.get(name, RELATIVE_SLACK * greatest)
    return ~pl.col(name).is_between(least - slack, greatest + slack)
