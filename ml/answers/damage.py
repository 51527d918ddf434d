"""The share of a life that a load history uses: rainflow counting and Miner's rule."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import rainflow

from cyclewise.ml.answers.conditions import Loads, single
from cyclewise.ml.answers.curve import life_curve
from cyclewise.ml.errors import ModelError
from cyclewise.ml.life.model import LifeModel
from cyclewise.ml.life.support import UNTESTED_PAIR

# The long life of the upper bound gives the low damage.
DAMAGE_FROM = {
    "damage_median": "cycles_median",
    "damage_lower": "cycles_upper",
    "damage_upper": "cycles_lower",
    "damage_design": "cycles_design",
}


@dataclass(frozen=True)
class Damage:
    """Miner sums, of which 1 means failure.

    The interval is for one specimen, which is equally weak or strong in every cycle. It leaves out
    the error of Miner's rule itself. `cycles` has the columns of `count_cycles`, each cycle's four
    damages and `extrapolated`. `over_time` has the four running sums by `sample`.
    """

    damage_median: float
    damage_lower: float
    damage_upper: float
    damage_design: float
    # Both are shares of the median damage: from loads outside those tested, and from cycles whose
    # mean is more than half their amplitude.
    extrapolated_share: float
    offset_share: float
    cycles: pl.DataFrame
    over_time: pl.DataFrame


def count_cycles(history: Loads) -> pl.DataFrame:
    """Rainflow-count by ASTM E1049: `amplitude`, `mean`, `count` (1 or 0.5), `start` and `end`."""
    values = np.asarray(history, dtype=float)
    if values.ndim != 1 or len(values) < 2:
        raise ModelError("A history must be one column of at least two numbers.")
    if not np.isfinite(values).all():
        raise ModelError(
            f"Sample {np.isfinite(values).argmin() + 1} of the history is not a number."
        )
    # The library finds reversals itself, but one sample at a time.
    moves = np.flatnonzero(np.diff(values))
    rising = values[moves + 1] > values[moves]
    turns = np.concatenate([[0], moves[:-1][rising[:-1] != rising[1:]] + 1, moves[-1:] + 1])
    # It also misses the only range of a history of two samples, unless the last is repeated.
    turns = np.append(turns, turns[-1])
    counted = np.fromiter(rainflow.extract_cycles(values[turns].tolist()), dtype=(float, 5))
    span, mean, count, start, end = counted[counted[:, 0] > 0].T
    return pl.DataFrame(
        {
            "amplitude": span / 2,
            "mean": mean,
            "count": count,
            "start": turns[start.astype(int)],
            "end": turns[end.astype(int)],
        }
    )


def miner_damage(
    model: LifeModel,
    condition: pl.DataFrame,
    load: str,
    history: Loads,
    *,
    level: float = 0.9,
    survival: float = 0.95,
    confidence: float = 0.90,
) -> Damage:
    """Sum the damage of a strain history (as fractions) or a stress history (in MPa).

    `load` names the curve to use. No correction is made for the cycles' means.
    """
    cycles = count_cycles(history)
    if load == "strain_amplitude" and (cycles["amplitude"] > 1).any():
        raise ModelError(
            "The history has strains above 100%. Give strain as a fraction: 0.02 for 2%."
        )
    lives = life_curve(
        model,
        single(condition),
        load,
        cycles["amplitude"].to_numpy(),
        level=level,
        survival=survival,
        confidence=confidence,
    )
    cycles = cycles.with_columns(
        **{damage: cycles["count"] / lives[life] for damage, life in DAMAGE_FROM.items()},
        extrapolated=lives["extrapolates_in"].str.contains_any([load, UNTESTED_PAIR, "material"]),
    )
    totals = {name: float(cycles[name].sum()) for name in DAMAGE_FROM}

    def share(of: pl.Expr) -> float:
        return float(cycles.filter(of)["damage_median"].sum()) / (totals["damage_median"] or 1)

    over_time = (
        cycles.select(*DAMAGE_FROM, sample="end")
        .sort("sample", maintain_order=True)
        .select("sample", pl.col(DAMAGE_FROM).cum_sum())
        .filter(pl.col("sample").ne_missing(pl.col("sample").shift(-1)))
    )
    return Damage(
        **totals,
        extrapolated_share=share(pl.col("extrapolated")),
        offset_share=share(pl.col("mean").abs() > pl.col("amplitude") / 2),
        cycles=cycles,
        over_time=over_time,
    )
