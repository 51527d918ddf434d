"""Simulated stress-life curves with k = 10."""

import numpy as np
import polars as pl

from cyclewise.ml import LifeModel

LOAD, TENSILE = "stress_amplitude_mpa", "tensile_strength_mpa"
LIFE = 3e5


def curve(strength, count, random, **described):
    lives = np.geomspace(3e4, 3e6, count)
    return pl.DataFrame(
        {
            LOAD: strength * (lives / LIFE) ** -0.1,
            "cycles": lives * 10 ** random.normal(0, 0.1, count),
            **described,
        }
    )


def fitted(*curves, kind="steel"):
    return LifeModel().fit(
        pl.concat(curves, how="diagonal").with_columns(material_class=pl.lit(kind))
    )
