"""Score LifeModel on held-out curves: python benchmarks/life_accuracy.py

A trial shows a method the source and a few of the target's load levels, one test at each, and
scores it at the target's other levels. Errors are in decades of life. Needs ../shared/data.
"""

import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from cyclewise.ml import LifeModel
from cyclewise.warehouse.datasets import DATASETS, read_dataset

DATA = Path(__file__).parent.parent.parent / "shared/data"
OUTCOME = ["cycles", "runout"]
# A source, and the targets that are predicted from it one at a time.
Fold = tuple[pl.DataFrame, list[pl.DataFrame]]


def read(name: str) -> pl.DataFrame:
    if not DATA.is_dir():
        sys.exit("Skipped: the public data sets are not in ../shared/data.")
    return pl.read_csv(DATA / name, infer_schema_length=None)


def published(name: str, folder: str) -> pl.DataFrame:
    """A data set's strain-controlled tests, less those digitised to impossible strains."""
    dataset = DATASETS[name]
    tests = read_dataset(dataset, DATA / folder / dataset.file_name).records
    usable = pl.col("strain_amplitude").is_between(2e-4, 0.1) & pl.col("campaign").is_not_null()
    return (
        tests.filter(usable)
        .drop("stress_amplitude_mpa")
        .with_columns(pl.col("runout").fill_null(False))
    )


def load_of(tests: pl.DataFrame) -> str:
    return "strain_amplitude" if "strain_amplitude" in tests else "stress_amplitude_mpa"


def powers(tests: pl.DataFrame) -> np.ndarray:
    """The terms of a power law: log load and, for bars, log slenderness."""
    is_bar = "slenderness" in tests and not tests["slenderness"].has_nulls()
    return np.log10(tests.select(load_of(tests), *["slenderness"] * is_bar).to_numpy())


def log_life(tests: pl.DataFrame) -> np.ndarray:
    return np.log10(tests["cycles"].to_numpy())


def levels(tests: pl.DataFrame) -> np.ndarray:
    """Number the conditions from zero; loads that agree to two figures are one level."""
    setting = [
        name
        for name in ("material", "slenderness", "diameter_mm", "yield_strength_mpa")
        if name in tests
    ]
    key = pl.struct(*setting, pl.col(load_of(tests)).round_sig_figs(2))
    return tests.select(key.rank("dense") - 1).to_series().to_numpy()


def rmse(log_prediction: np.ndarray, tests: pl.DataFrame) -> float:
    """A run-out is an error only where the prediction is shorter."""
    error = log_prediction - log_life(tests)
    return float(np.sqrt(np.mean(np.where(tests["runout"], np.minimum(error, 0), error) ** 2)))


def held_out_papers(tests: pl.DataFrame, parts: int, part: int, least_levels: int = 5) -> Fold:
    held = [
        name for name in tests["campaign"].unique() if zlib.crc32(name.encode()) % parts == part
    ]
    is_held = pl.col("campaign").is_in(held)
    curves = tests.filter(is_held).partition_by("material")
    broken = (curve.filter(~pl.col("runout")) for curve in curves)
    usable = [len(rows) >= 8 and levels(rows).max() + 1 >= least_levels for rows in broken]
    return tests.filter(~is_held), [c for c, keep in zip(curves, usable, strict=True) if keep]


def held_out_campaigns(tests: pl.DataFrame) -> list[Fold]:
    return [
        (tests.filter(pl.col("campaign") != target["campaign"][0]), [target])
        for target in tests.partition_by("campaign")
    ]


def hotter(alloy: pl.DataFrame) -> Fold:
    is_coolest = pl.col("temperature_c") == pl.col("temperature_c").min()
    return alloy.filter(is_coolest), alloy.filter(~is_coolest).partition_by("temperature_c")


def trials(
    target: pl.DataFrame, shown: int, count: int
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    rng, level = np.random.default_rng(len(target)), levels(target)
    for _ in range(count if level.max() >= shown else 0):
        chosen = rng.choice(level.max() + 1, shown, replace=False)
        known = target[[int(rng.choice(np.flatnonzero(level == one))) for one in chosen]]
        if not shown or not known["runout"].all():
            yield known, target.filter(~np.isin(level, chosen))


def slopes(tests: pl.DataFrame) -> np.ndarray:
    spread = (powers(tests) - powers(tests).mean(axis=0)).round(9)
    return np.linalg.lstsq(spread, log_life(tests), rcond=1e-6)[0]


def score(name: str, folds: list[Fold], shown: int, count: int, *others: pl.DataFrame) -> None:
    """`others` are further tests for the warehouse, which only LifeModel is shown."""
    errors, below, above = defaultdict(list), [], []
    for source, targets in folds:
        model = LifeModel().fit(pl.concat([source, *others], how="diagonal_relaxed"))
        broken = source.filter(~pl.col("runout"))
        curves = [curve for curve in broken.partition_by("material") if len(curve) >= 5]
        usual = np.median([slopes(curve) for curve in curves], axis=0)
        for known, unseen in (trial for t in targets for trial in trials(t, shown, count)):
            life = model.update(known).predict(unseen.drop(OUTCOME))
            errors["LifeModel"].append(rmse(np.log10(life["cycles_median"].to_numpy()), unseen))
            own = known.filter(~pl.col("runout")) if shown else broken
            lines = {"own power law": slopes(own), "borrowed slope": usual}
            for method, gradient in lines.items() if shown else [("pooled line", slopes(own))]:
                line = log_life(own).mean() + (powers(unseen) - powers(own).mean(axis=0)) @ gradient
                errors[method].append(rmse(line, unseen))
            below.append(((unseen["cycles"] < life["cycles_lower"]) & ~unseen["runout"]).mean())
            above.append((unseen["cycles"] > life["cycles_upper"]).mean())
    unsafe, long = (float(np.array(shares).mean()) for shares in (below, above))
    print(
        f"{name}, {shown} tests: "
        + ", ".join(f"{method} {np.mean(values):.3f}" for method, values in errors.items())
        + f" | 90% interval covers {1 - unsafe - long:.0%}, {unsafe:.0%} below",
        flush=True,
    )


def main() -> None:
    welds, bars = read("welds/tests.csv"), held_out_campaigns(read("rebar/tests.csv"))
    nickel = published("superalloy-lcf", "superalloy")
    strained = published("welded-joints", "welds")
    alloys = nickel.filter(~pl.col("material").str.ends_with(" A")).partition_by("material")
    new_alloys = [
        (
            nickel.filter(pl.col("material") != alloy["material"][0]),
            alloy.partition_by("temperature_c"),
        )
        for alloy in alloys
    ]
    weld_parts = [held_out_papers(welds, 5, part) for part in (2, 3)]

    score("stress-life welds", weld_parts, 3, 1)
    score("strain-life welds", [held_out_papers(strained, 3, part) for part in range(3)], 3, 2)
    score("five nickel alloys, hotter", [hotter(alloy) for alloy in alloys], 2, 10)
    score("five nickel alloys, each new", new_alloys, 2, 10)
    score("the same, pooled with the strain-life welds", new_alloys, 2, 10, strained)
    score("bars", bars, 5, 10)
    score("the same, pooled with every other test", bars, 5, 10, welds, strained, nickel)
    score("bars", bars, 0, 1)
    score("five nickel alloys, each new", new_alloys, 0, 1)
    score("stress-life welds", weld_parts, 0, 1)


if __name__ == "__main__":
    main()
