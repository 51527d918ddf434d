"""False alarms and power of `check`, on simulated batches and on the bundled tests themselves.

A simulated batch has the material's median lives and scatter, times a ratio. An ordinary batch
also draws the model's spread between batches. Real batches are tests of one bundled material, set
aside before the model is fitted.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

import cyclewise.warehouse
from cyclewise.ml import LifeModel
from cyclewise.ml.answers.batch import AS_GOOD, TOO_FEW, WORSE, judge_batch

BATCHES = int(sys.argv[1]) if sys.argv[1:] else 100
RANDOM = np.random.default_rng(0)
REBAR = pl.read_csv(
    Path(cyclewise.warehouse.__file__).parent / "data/rebar.csv", infer_schema_length=None
).with_columns(control=pl.lit("strain"))


def shares(verdicts: list[str]) -> str:
    counts = Counter(verdicts)
    return ", ".join(f"{counts[v] / len(verdicts):4.0%} {v}" for v in (AS_GOOD, WORSE, TOO_FEW))


def simulated(name: str, model: LifeModel, rows: pl.DataFrame, stop: float = np.inf) -> None:
    lives = model.predict(rows)
    spread = (model.batch_spread(rows) * model.shape(rows)["k_1"].to_numpy()).mean()
    scatter = lives["scatter_log10"].to_numpy()
    print(f"{name}: scatter {np.median(scatter):.2f} decades, between batches {spread:.2f}")
    cases = {"the same": (1, 0), "ordinary": (1, spread), "0.7 of": (0.7, 0), "half": (0.5, 0)}
    for case, (ratio, between) in cases.items():
        verdicts = []
        for _ in range(BATCHES):
            offsets = RANDOM.normal(0, between) + RANDOM.normal(0, scatter)
            cycles = ratio * lives["cycles_median"].to_numpy() * 10**offsets
            batch = rows.with_columns(cycles=np.minimum(cycles, stop), runout=cycles > stop)
            verdicts.append(judge_batch(model, batch).verdict)
        print(f"  {rows.height} simulated tests, {case:8} life: {shares(verdicts)}")


def set_aside(draws: int = 10) -> None:
    verdicts: dict[float, list[str]] = {1: [], 0.5: []}
    model = LifeModel().fit(REBAR)
    for tests in REBAR.partition_by("material"):
        for _ in range(draws if tests.height >= 20 else 0):
            mixed = tests[RANDOM.permutation(tests.height)]
            rest = model.update(mixed[5:], replacing=[tests["material"][0]])
            for ratio, found in verdicts.items():
                batch = mixed[:5].with_columns(pl.col("cycles") * ratio)
                found.append(judge_batch(rest, batch).verdict)
    for ratio, found in verdicts.items():
        print(f"{len(found)} sets of 5 real tests, lives times {ratio:g}: {shares(found)}")


def heats_set_aside() -> None:
    """Each heat of a material that has several, against the others. Some may really be worse."""
    model, verdicts = LifeModel().fit(REBAR), []
    for tests in REBAR.partition_by("material"):
        heats = tests.partition_by("campaign", "diameter_mm", "yield_strength_mpa")
        for index, heat in enumerate(heats if len(heats) > 1 else []):
            others = pl.concat(heats[:index] + heats[index + 1 :])
            rest = model.update(others, replacing=[tests["material"][0]])
            verdicts.append(judge_batch(rest, heat).verdict)
    print(f"{len(verdicts)} real heats, each against its material's others: {shares(verdicts)}")


def main() -> None:
    bar = {"material": "B460 smooth bar", "control": "strain", "slenderness": 8.0}
    strains = {"strain_amplitude": [0.015, 0.02, 0.03, 0.04, 0.05]}
    simulated("B460", LifeModel().fit(REBAR), pl.DataFrame(bar | strains))

    loads = np.repeat([50.0, 63, 80, 100, 125], 4)
    cycles = 2e6 * (loads / 50) ** -3 * 10 ** RANDOM.normal(0, 0.2, len(loads))
    weld = pl.DataFrame({"material": "weld", "control": "stress", "stress_amplitude_mpa": loads})
    model = LifeModel().fit(weld.with_columns(cycles=cycles, joint=pl.lit("cruciform")))
    for step in (4, 2):
        simulated("A simulated weld", model, weld[::step], stop=2e6)
    set_aside()
    heats_set_aside()


if __name__ == "__main__":
    main()
