"""Time LifeModel against its goals and a Gaussian process: python benchmarks/life_model.py

Needs ../shared/data. The largest size is generated: ten renamed copies of the weld points.
"""

import resource
import warnings

import numpy as np
import polars as pl
from life_accuracy import log_life, read, rmse
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import compare, timed

from cyclewise.ml import LifeModel
from cyclewise.ml.answers.curve import life_curve
from cyclewise.ml.answers.damage import miner_damage
from cyclewise.ml.life.health import check_model

STRESS = "stress_amplitude_mpa"
MILLION = 1_000_000


def report(work: str, seconds: float, goal: float | None = None) -> None:
    verdict = f" (goal {goal:g} s, {'met' if seconds <= goal else 'MISSED'})" if goal else ""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{work}: {seconds:.3g} s{verdict}, peak so far {peak:.2f} GB", flush=True)


def update_and_predict(model: LifeModel, target: pl.DataFrame) -> float:
    times = [timed(lambda: model.update(target.head(5)).predict(target))[0] for _ in range(21)]
    return float(np.median(times))


def bars(rebar: pl.DataFrame) -> None:
    seconds, model = timed(lambda: LifeModel().fit(rebar))
    report("fit, 318 bars", seconds, 5)
    report("fit, 10 bars", timed(lambda: LifeModel().fit(rebar.head(10)))[0])
    new = rebar.head(54)[::4].with_columns(material=pl.lit("new"), campaign=pl.lit("new"))
    report("update and predict", update_and_predict(model, new), 0.05)

    rng = np.random.default_rng(0)
    asked = rebar[rng.integers(len(rebar), size=MILLION)].with_columns(
        strain_amplitude=rng.uniform(0.005, 0.05, MILLION)
    )
    report("predict a million conditions of tested bars", timed(lambda: model.predict(asked))[0], 5)
    asked = asked.with_columns(slenderness=rng.uniform(3, 15, MILLION))
    report("the same, no two on one curve", timed(lambda: model.predict(asked))[0], 5)
    history = rng.normal(0, 0.005, MILLION)
    seconds, _ = timed(lambda: miner_damage(model, rebar.head(1), "strain_amplitude", history))
    report("damage of a million samples of white noise", seconds, 5)


def warehouse(tests: pl.DataFrame, label: str, fit_goal: float) -> float:
    fitting, model = timed(lambda: LifeModel().fit(tests))
    report(f"fit, {label}", fitting, fit_goal)
    stored, curve = model.to_bytes(), tests.filter(material=tests["material"][2])
    seconds, _ = timed(lambda: LifeModel.from_bytes(stored).predict(curve))
    report(f"  load {len(stored) / 1e6:.1f} MB and predict", seconds, 0.2)
    report("  update and predict", update_and_predict(model, curve), 0.05)
    report("  health check", timed(lambda: check_model(model, tests))[0])
    materials = tests.unique("material", maintain_order=True)
    loads = materials[STRESS].to_numpy()[:, None] * np.geomspace(0.5, 2, 25)
    seconds, _ = timed(lambda: life_curve(model, materials, STRESS, loads))
    report(f"  {len(materials):,} curves", seconds)
    return fitting


def against_gaussian_process(welds: pl.DataFrame) -> None:
    """Both learn from 3,000 fractures, and are scored on 750 more from the same curves."""
    sample = welds.filter(~pl.col("runout")).head(3750).sample(fraction=1, shuffle=True, seed=0)
    train, test = sample.head(3000), sample.tail(750)

    def features(tests: pl.DataFrame) -> np.ndarray:
        positive = pl.col(STRESS, "yield_strength_mpa", "tensile_strength_mpa", "elongation_pct")
        return tests.select(positive.log10(), "temperature_c", "load_ratio").to_numpy()

    kernel = ConstantKernel() * Matern(np.ones(6), nu=2.5) + WhiteKernel(0.1)
    process = make_pipeline(
        SimpleImputer(), StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True)
    )
    ours, model = timed(lambda: LifeModel().fit(train))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        peer, _ = timed(lambda: process.fit(features(train), log_life(train)))
    compare("fit on 3,000 weld points, against scikit-learn's Gaussian process", ours, peer, 10)
    error = rmse(np.log10(model.predict(test)["cycles_median"].to_numpy()), test)
    print(f"  RMSE {error:.3f} against {rmse(process.predict(features(test)), test):.3f} decades")


def main() -> None:
    bars(read("rebar/tests.csv"))
    welds = read("welds/tests.csv")
    once = warehouse(welds, f"{len(welds):,} weld points", 60)
    copies = pl.concat(
        welds.with_columns(pl.col("material", "campaign") + f" copy {copy}") for copy in range(10)
    )
    warehouse(copies, f"{len(copies):,} generated points", round(12 * once))
    against_gaussian_process(welds)


if __name__ == "__main__":
    main()
