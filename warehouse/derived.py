"""Quantities that follow from a row's fields, the same for a test and for a question."""

import polars as pl

YIELD_RATIO = (pl.col("yield_strength_mpa") / pl.col("tensile_strength_mpa")).alias("yield_ratio")

# A file that is not loaded never meets dbt's int_records, to whose `absurdity` a test holds this.
IS_PLAUSIBLE = pl.col("cycles").is_between(0.25, 1e11) & (
    pl.when(control="strain")
    .then(pl.col("strain_amplitude").is_between(0.00005, 0.2))
    .otherwise(pl.col("stress_amplitude_mpa").is_between(1, 3000))
)
