"""`LifeModel` as a method of a study. It reads physical values, and needs no tuning."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from cyclewise.ml import LifeModel
from cyclewise.ml.explaining import Explanation, kernel_shap
from cyclewise.ml.methods.base import Lives, Method, Settings
from cyclewise.ml.samples import Samples


class Life(Method[LifeModel]):
    uses_runouts = True
    fits_per_task = 200

    def fit(self, trains: Sequence[Samples], settings: Settings, seed: int) -> list[LifeModel]:
        return [LifeModel().fit(_tests(train)) for train in trains]

    def transfer(
        self,
        source: Samples,
        source_model: LifeModel | None,
        targets: Sequence[Samples],
        settings: Settings,
        seed: int,
    ) -> list[LifeModel]:
        model = LifeModel().fit(_tests(source))
        return [model.update(_tests(target)) if len(target) else model for target in targets]

    def predict(self, model: LifeModel, samples: Samples) -> Lives:
        lives = model.predict(_conditions(samples), level=0.9)
        median, lower, upper = lives["cycles_median", "cycles_lower", "cycles_upper"].to_numpy().T
        return Lives(median, lower, upper, lives["extrapolated"].to_numpy())

    def explain(self, model: LifeModel, samples: Samples) -> Explanation:
        """Vary the features and hold the material and campaign, whose effect is in the base value.

        A feature that the model does not read, such as fy/fu or a descriptor, gets zero.
        """
        read = [f for f in samples.features if f in samples.tests.columns]
        x = samples.tests.select(read).cast(pl.Float64).to_numpy()
        columns = np.flatnonzero(np.isin(samples.features, read))
        values, base = np.zeros_like(samples.x), np.zeros(len(samples))
        held = _conditions(samples).drop(read)
        for group in held.with_row_index("row").partition_by(held.columns):
            rows = group["row"].to_numpy()
            part = kernel_shap(partial(_log_life, model, group[0].drop("row"), read), x[rows], x)
            values[np.ix_(rows, columns)], base[rows] = part.values, part.base
        return Explanation(values, base, np.log10(self.predict(model, samples).cycles))

    def to_bytes(self, model: LifeModel) -> bytes:
        return model.to_bytes()

    def from_bytes(self, content: bytes) -> LifeModel:
        return LifeModel.from_bytes(content)


def _tests(samples: Samples) -> pl.DataFrame:
    """Without the study's own columns, which the model would take for descriptors."""
    own = ("test_id", "condition_id", "target", "log_life", "cycles_mean", "log_life_mean")
    return samples.tests.drop(own, strict=False)


def _conditions(samples: Samples) -> pl.DataFrame:
    return _tests(samples).drop("cycles", "runout", strict=False)


def _log_life(model: LifeModel, held: pl.DataFrame, read: list[str], x: np.ndarray) -> np.ndarray:
    conditions = pl.DataFrame(x, read, orient="row").fill_nan(None).join(held, how="cross")
    return np.log10(model.predict(conditions)["cycles_median"].to_numpy())
