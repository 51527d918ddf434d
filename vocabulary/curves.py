"""What makes two loads the same, and two tests lie on one curve.

A *series* is the tests of one campaign that agree in everything but the load. It has a `curve_id`,
and the model has parameters for it. A *curve* is the series of one material and control that are
at one level of each condition, whatever their campaign, heat or batch.
"""

import math
import re

import numpy as np
import polars as pl

from cyclewise.vocabulary.fields import CONDITIONS, FIELD_TABLE, HEAT, NUMBERS, ORDINARY, RATIOS

# Loads within this ratio are one level, whose tests are replicates: rigs record 0.8005% for 0.8%.
SAME_LOAD = 1.01
SAME_LOG_LOAD = math.log10(SAME_LOAD)
SERIES = ["material", "campaign", *CONDITIONS, "descriptors"]

# One setting is recorded within these.
SAME_TEMPERATURE_C, SAME_SHARE, SAME_RATE = 15.0, 0.03, 2.0
# Labs slow the rig down for high loads. Rates that only follow the load are one within this.
SAME_FOLLOWING_RATE = 30.0
RATES = [name for name in NUMBERS if FIELD_TABLE[name].dimension in ("frequency", "rate")]
# These never part curves. Left open, they mean a new campaign or heat of the material.
DRAWN = ["campaign", *(name for name in HEAT if FIELD_TABLE[name].dimension != "length")]
# These belong to a heat or to the rig. A test that does not record one is not set apart by that.
INCIDENTAL = [*HEAT, *RATES, "material_class"]
# Descriptors of how a specimen was made. Like a treatment, they always part curves.
MAKING = ("base_material", "process", "processing", "welding_method")
# Any batch or lot is one. The other words have more senses, as in "post heat" and "H charge", so
# they must be all that a name says.
_HEAT_WORD = r"(?:heat|batch|lot|melt|cast|charge|coil)(?:e?s|n)?"
_BATCH = re.compile(
    rf"(?:(?:.*[\W_])?(?:batch|lot)|(?:(?:{_HEAT_WORD}|steel|alloy|material|mill)[\W_]*)?{_HEAT_WORD})"
    r"(?:[\W_]*(?:id|no|nr|num|number|nummer|code|name|ref))?[\W_\d]*"
)


def is_batch(name: str) -> bool:
    """Whether a descriptor names a heat or a batch, of which a part may come from a new one."""
    return bool(_BATCH.fullmatch(name))


def rates_are_varied(series: pl.DataFrame, owner: np.ndarray) -> np.ndarray:
    """Mark the rows of each owner that tested one range of loads at several rates, all else equal.

    `series` has the conditions, and each row's `least` and `greatest` load.
    """
    if all(series[name].drop_nulls().n_unique() < 2 for name in RATES):
        return np.zeros(len(series), dtype=bool)
    varying = [name for name in CONDITIONS if name not in DRAWN and series[name].n_unique() > 1]
    found = series.select("least", "greatest").with_columns(
        *(pl.Series(name, levels(series[name], owner, True)) for name in varying), owner=owner
    )
    spans = found.group_by("owner", *varying).agg(pl.min("least"), pl.max("greatest")).sort("least")
    below = pl.col("greatest").cum_max().shift().over("owner", *{*varying} - {*RATES})
    return np.isin(owner, spans.filter(pl.col("least") * SAME_LOAD < below)["owner"])


def levels(
    values: pl.Series, owner: np.ndarray | None = None, rates_varied: np.ndarray | bool = False
) -> np.ndarray:
    """A number for each value of a condition, shared by those at one level within each `owner`.

    Neighbours within the tolerance are one level, which spans at most twice that.
    """
    name = values.name
    owner = np.zeros(len(values), np.intp) if owner is None else owner
    x = _positions(values.fill_null(ORDINARY[name]) if name in ORDINARY else values)
    if name in RATES:
        x = x * np.where(rates_varied, math.log(SAME_FOLLOWING_RATE, SAME_RATE), 1)
    order = np.lexsort((x, owner))
    x, sorted_owner, is_blank = x[order], owner[order], np.isnan(x[order])
    is_first = np.diff(sorted_owner, prepend=-1) != 0
    with np.errstate(invalid="ignore"):
        starts = is_first | (np.diff(x, prepend=0) > 1) | np.diff(is_blank, prepend=False)
    span = 1 if name in (*RATES, *DRAWN) else 2
    piece = np.nan_to_num((x - x[starts][np.cumsum(starts) - 1]) // (span + 1e-9))
    level = np.cumsum(starts | (np.diff(piece, prepend=0) != 0))
    if name in INCIDENTAL:
        # Blanks sort last, so they join the level before them if it is their owner's only one.
        level -= is_blank & (level == level[is_first][np.cumsum(is_first) - 1] + 1)
    return level[np.argsort(order)]


def at_level_of(
    values: pl.Series, asked: float | str | None, rates_varied: bool = False
) -> np.ndarray:
    """Mark the tests at the level of the nearest value, if that is within the tolerance."""
    name, level = values.name, levels(values, None, rates_varied)
    joined = values.clone().append(pl.Series([asked], dtype=values.dtype))
    x = _positions(joined.fill_null(ORDINARY[name]) if name in ORDINARY else joined)
    gaps = np.nan_to_num(np.abs(x[:-1] - x[-1]), nan=np.inf)
    if np.isnan(x[-1]) or (name in INCIDENTAL and np.isinf(gaps).all()):
        gaps = np.where(np.isnan(x[:-1]), 0, np.inf)
    return np.isin(level, level[(gaps == gaps.min(initial=np.inf)) & (gaps <= 1)])


def _positions(values: pl.Series) -> np.ndarray:
    """On a scale whose unit is the tolerance. Texts and descriptors must be equal."""
    name = values.name
    if name not in NUMBERS:
        return 3 * values.rank("dense").cast(pl.Float64).to_numpy()
    x = values.cast(pl.Float64).to_numpy()
    if FIELD_TABLE[name].dimension == "temperature":
        return x / SAME_TEMPERATURE_C
    if name in RATIOS.values():
        return np.arcsinh(1.5 * x.clip(-1e9, 1e9)) / SAME_SHARE
    return np.log(np.maximum(x, 1e-12)) / math.log(
        SAME_FOLLOWING_RATE if name in RATES else 1 + SAME_SHARE
    )
