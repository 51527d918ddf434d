"""Repeated 10-fold cross-validation by row, as Wang et al. 2026 report it.

It is optimistic by design: replicates straddle the folds, and settings and features were chosen
on these same rows. The protocols `cv_nested` and `cv_by_material` show by how much.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from cyclewise.ml.effort import FOLDS
from cyclewise.ml.methods import get_method
from cyclewise.ml.methods.base import Lives, Settings
from cyclewise.ml.protocol.experiment import Experiment
from cyclewise.ml.protocol.results import Results, Task
from cyclewise.ml.samples import Samples
from cyclewise.ml.splits import folds


def tasks(experiment: Experiment) -> Iterator[Task]:
    for domain in experiment.selecting_domains():
        if domain.is_fold:
            continue
        samples = domain.train.joined(domain.test)
        selected = experiment.selected_features(domain)
        for name in experiment.regressors:
            repeats = range(experiment.effort.cv_seeds)
            step = get_method(name).fits_per_task // FOLDS
            for feature_set in ("all", "selected") if selected else ("all",):
                model = experiment.model(name, target=domain.target, selected=feature_set != "all")
                rows = samples.with_features(model["features"])
                labels = {"feature_set": feature_set, **domain.labels}
                work = partial(repeat, name, rows, model["settings"], experiment.study.seed, labels)
                for start in repeats[::step]:
                    yield Task(
                        f"{name}, {domain}, {feature_set}, {start}",
                        partial(work, repeats[start : start + step]),
                    )


def repeat(
    name: str,
    samples: Samples,
    settings: Settings,
    seed: int,
    labels: dict[str, Any],
    repeats: Sequence[int],
) -> Results:
    method, results = get_method(name), Results()
    broken = ~samples["runout"]
    if broken.sum() < 2:
        results.note(f"{labels['target'] or 'source'}: one fracture cannot be cross-validated.")
        return results
    fractures = samples.take(broken)
    for number in repeats:
        held_out = folds(fractures["test_id"], FOLDS, [seed, number])
        models = method.fit([fractures.take(~held) for held in held_out], settings, seed)
        predicted = np.empty(len(fractures))
        for held, model in zip(held_out, models, strict=True):
            predicted[held] = method.predict(model, fractures.take(held)).cycles
        # Run-outs are in no fold. They are predicted so that the results count them.
        cycles = method.predict(models[0], samples).cycles if not broken.all() else predicted
        cycles[broken] = predicted
        results.add_predictions(
            samples, Lives(cycles), False, method=name, protocol="cv_by_row", seed=number, **labels
        )
    return results
