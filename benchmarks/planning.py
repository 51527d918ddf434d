"""Replay test plans on measured curves: python benchmarks/planning.py

Each plan picks among the conditions that were really tested, without seeing their lives, and is
shown one specimen of each. All plans are scored on the same specimens: a random third of the
target, set aside first. Errors are in decades of life. Needs ../shared/data.
"""

from collections import defaultdict

import numpy as np
import polars as pl
from life_accuracy import (
    OUTCOME,
    Fold,
    held_out_campaigns,
    held_out_papers,
    levels,
    powers,
    read,
    rmse,
)

from cyclewise.ml import LifeModel
from cyclewise.ml.answers.planning import choose_tests

FEW, MANY = 5, 10


def evenly_spread(pool: pl.DataFrame, n: int) -> list[int]:
    """The conditions nearest to even steps in load; for bars, to the corners and the centre."""
    points = np.column_stack([(x - x.min()) / np.ptp(x) for x in powers(pool).T if np.ptp(x)])
    wanted = np.linspace(0, 1, n)[:, None]
    if points.shape[1] == 2:
        wanted = np.array([[0, 0], [1, 1], [0, 1], [1, 0], [0.5, 0.5]])[:n]
    chosen: list[int] = []
    for point in wanted:
        distance = np.linalg.norm(points - point, axis=1)
        distance[chosen] = np.inf
        chosen.append(int(distance.argmin()))
    return chosen


def replay(name: str, folds: list[Fold], count: int) -> None:
    rng, errors = np.random.default_rng(0), defaultdict(list)
    for source, targets in folds:
        model = LifeModel().fit(source)
        for target in targets * count:
            shuffled = target[rng.permutation(len(target))]
            scored, rest = shuffled[: len(target) // 3], shuffled[len(target) // 3 :]
            pool = rest[np.unique(levels(rest), return_index=True)[1]]
            if len(pool) < MANY:
                continue
            candidates = pool.drop(OUTCOME).with_row_index("row")
            plan = choose_tests(model, candidates, target.drop(OUTCOME), FEW, repeats=False)
            plans = {
                f"{FEW} planned": plan.tests["row"].to_list(),
                f"{FEW} evenly spread": evenly_spread(pool, FEW),
                f"{FEW} random": rng.choice(len(pool), FEW, replace=False),
                f"{MANY} random": rng.choice(len(pool), MANY, replace=False),
            }
            for method, rows in plans.items():
                life = model.update(pool[rows]).predict(scored.drop(OUTCOME))
                errors[method].append(rmse(np.log10(life["cycles_median"].to_numpy()), scored))
    if not errors:
        print(f"{name}: too few conditions of any one material")
        return
    means = ", ".join(f"{method} {np.mean(values):.3f}" for method, values in errors.items())
    print(f"{name}: {means} ({len(errors[f'{FEW} planned'])} trials)", flush=True)


def main() -> None:
    for source, (target,) in held_out_campaigns(read("rebar/tests.csv")):
        replay(target["campaign"][0], [(source, target.partition_by("material"))], 40)
    replay("weld curves", [held_out_papers(read("welds/tests.csv"), 5, 2, least_levels=MANY)], 4)


if __name__ == "__main__":
    main()
