"""A fitted model as bytes: one safetensors file, with each family's table in it as Parquet."""

import io
from collections.abc import Mapping

import numpy as np
import polars as pl
import safetensors.numpy
from safetensors import SafetensorError

from cyclewise.ml.errors import ModelError, OutdatedModel
from cyclewise.ml.life.family import Family, ungather
from cyclewise.ml.life.inputs import restore_tests
from cyclewise.ml.life.priors import FAMILIES
from cyclewise.ml.life.surface import Surface

# Raise this with any change to the surface, kernels or priors: stored numbers depend on them.
FORMAT_VERSION = 2


def dump(families: Mapping[str, Family]) -> bytes:
    arrays = {"format_version": np.array([FORMAT_VERSION])}
    for name, family in families.items():
        table = io.BytesIO()
        family.series.rechunk().write_parquet(table, compression="lz4", statistics=False)
        parts = {
            "centre": family.surface.centre,
            "series": np.frombuffer(table.getvalue(), np.uint8),
            "spreads": family.spreads,
            "scatter": np.array([family.scatter]),
            "precision": family.precision,
            "shift": family.shift,
        }
        arrays |= {f"{name}.{key}": np.ascontiguousarray(part) for key, part in parts.items()}
    return safetensors.numpy.save(arrays)


def load(stored: bytes) -> dict[str, Family]:
    try:
        arrays = safetensors.numpy.load(stored)
        version = arrays["format_version"].item()
        if version != FORMAT_VERSION:
            raise OutdatedModel(
                f"The stored life model has format {version}, and this version of Cyclewise reads "
                f"format {FORMAT_VERSION}. Fit it again."
            )
        return {name: _family(name, arrays) for name in FAMILIES if f"{name}.series" in arrays}
    except (SafetensorError, KeyError, pl.exceptions.PolarsError) as error:
        raise ModelError("This is not a stored life model, or it is damaged.") from error


def stored_tests(stored: bytes) -> pl.DataFrame:
    """The tests that a stored model was fitted on, in the vocabulary."""
    return pl.concat(
        restore_tests(ungather(family.series), "stress" if name == "stress" else "strain")
        for name, family in load(stored).items()
    )


def _family(name: str, arrays: Mapping[str, np.ndarray]) -> Family:
    return Family(
        Surface(name, arrays[f"{name}.centre"]),
        pl.read_parquet(arrays[f"{name}.series"].tobytes()),
        arrays[f"{name}.spreads"],
        arrays[f"{name}.scatter"].item(),
        arrays[f"{name}.precision"],
        arrays[f"{name}.shift"],
    )
