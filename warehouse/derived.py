"""Quantities that follow from a row's fields, the same for a test and for a question."""

import polars as pl

YIELD_RATIO = (pl.col("yield_strength_mpa") / pl.col("tensile_strength_mpa")).alias("yield_ratio")
