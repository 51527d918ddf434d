"""A fitted model as bytes: one safetensors file, with the priors as JSON and tables as Parquet."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import polars as pl
import safetensors.numpy
from safetensors import SafetensorError

from cyclewise.ml.life.family import Family, ungather
from cyclewise.ml.life.hierarchy import Weights
from cyclewise.ml.life.inputs import read_series, restore_tests
from cyclewise.ml.life.priors import Priors
from cyclewise.vocabulary.fields import AMPLITUDES
from cyclewise.vocabulary.notes import Refusal

# Raise this with any change to the features, kernels or likelihood: stored numbers depend on them.
FORMAT_VERSION = 11
_SERIES = ".series"


def dump(priors: Priors, families: Mapping[str, Family]) -> bytes:
    arrays = {
        "format_version": np.array([FORMAT_VERSION]),
        "priors": np.frombuffer(priors.json.encode(), np.uint8),
    }
    for name, family in families.items():
        table = io.BytesIO()
        family.series.rechunk().write_parquet(table, compression="lz4", statistics=False)
        arrays[name + _SERIES] = np.frombuffer(table.getvalue(), np.uint8)
        weights = [family.weights, *family.earlier.values()]
        arrays[f"{name}.epochs"] = np.array([0, *family.earlier])
        arrays[f"{name}.precision"] = np.array([one.precision for one in weights])
        arrays[f"{name}.shift"] = np.array([one.shift for one in weights])
    return safetensors.numpy.save(arrays)


def load(stored: bytes) -> tuple[Priors, dict[str, Family]]:
    with _opened(stored) as (version, arrays):
        if version < FORMAT_VERSION:
            raise Refusal("model.outdated", version=version)
        priors = Priors.from_json(arrays["priors"].tobytes())
        families = {}
        for name, table in _tables(arrays):
            weights = map(Weights, arrays[f"{name}.precision"], arrays[f"{name}.shift"])
            earlier = dict(zip(arrays[f"{name}.epochs"].tolist(), weights, strict=True))
            families[name] = Family(name, priors, table, earlier.pop(0), earlier)
        return priors, families


def stored_tests(stored: bytes) -> pl.DataFrame:
    """The tests that a stored model of any released format was fitted on, in the vocabulary."""
    with _opened(stored) as (version, arrays):
        return pl.concat(
            _tests_of_format_2(name, table) if version == 2 else _tests_of(table)
            for name, table in _tables(arrays)
        )


def _tests_of(series: pl.DataFrame) -> pl.DataFrame:
    """An earlier format lacks the later fields."""
    fields = read_series(series.select("material")).clear()
    return restore_tests(ungather(pl.concat([series, fields], how="diagonal")))


def _tests_of_format_2(family: str, series: pl.DataFrame) -> pl.DataFrame:
    """That format held logarithms, and its family said which load was controlled."""
    fitted = [
        "pivot",
        "steepness",
        "departure",
        "scatter",
        "freedom",
        "block",
        "precision",
        "shift",
    ]
    tests = series.drop(fitted).explode("log_load", "log_life", "runout")
    load, cycles = ((10 ** pl.col(name)).round_sig_figs(12) for name in ("log_load", "log_life"))
    control = "stress" if family == "stress" else "strain"
    loads = {name: pl.when(kind == control).then(load) for kind, name in AMPLITUDES.items()}
    return tests.with_columns(control=pl.lit(control), **loads, cycles=cycles).drop(
        "log_load", "log_life"
    )


@contextmanager
def _opened(stored: bytes) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
    try:
        arrays = safetensors.numpy.load(stored)
        version = arrays["format_version"].item()
        if version > FORMAT_VERSION:
            raise Refusal("model.newer", version=version, known=FORMAT_VERSION)
        yield version, arrays
    except (SafetensorError, KeyError, pl.exceptions.PolarsError) as error:
        raise Refusal("model.damaged") from error


def _tables(arrays: Mapping[str, np.ndarray]) -> Iterator[tuple[str, pl.DataFrame]]:
    for key in sorted(arrays):
        if key.endswith(_SERIES):
            yield key.removesuffix(_SERIES), pl.read_parquet(arrays[key].tobytes())
