"""The three boosted ensembles: scikit-learn's, XGBoost and CatBoost."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cyclewise.ml.methods.base import Settings
from cyclewise.ml.methods.regressor import Regressor

if TYPE_CHECKING:
    import optuna


class Boosting(Regressor):
    def suggest(self, trial: "optuna.Trial") -> None:
        trial.suggest_int("n_estimators", 50, 150, step=25)
        trial.suggest_float("learning_rate", 0.04, 0.4, log=True)
        trial.suggest_int("max_depth", 2, 5)


class GBDT(Boosting):
    def estimator(self, settings: Settings, seed: int) -> Any:
        from sklearn.ensemble import GradientBoostingRegressor

        return GradientBoostingRegressor(**settings, random_state=seed)

    def learn(self, estimator: Any, x: np.ndarray, y: np.ndarray) -> Any:
        """Grow the very trees that `estimator.fit` would, without its unit weights.

        It checks those again for every tree, which on few rows takes longer than growing it.
        """
        from sklearn.tree import DecisionTreeRegressor

        stages, seed = estimator.n_estimators, estimator.random_state
        rows = np.ascontiguousarray(x, np.float32)
        rng = estimator.random_state = np.random.RandomState(seed)
        estimator.n_estimators = 1
        fitted, trees = estimator.fit(rows, y).predict(rows), [estimator.estimators_[0, 0]]
        while len(trees) < stages:
            tree = DecisionTreeRegressor(max_depth=estimator.max_depth, random_state=rng)
            trees.append(tree.fit(rows, y - fitted, check_input=False))
            fitted += estimator.learning_rate * tree.tree_.predict(rows).ravel()
        estimator.estimators_ = np.array(trees, dtype=object)[:, None]
        estimator.n_estimators = estimator.n_estimators_ = stages
        estimator.random_state = seed
        return estimator


class XGBoost(Boosting):
    fits_per_task = 200

    def suggest(self, trial: "optuna.Trial") -> None:
        super().suggest(trial)
        trial.suggest_float("reg_lambda", 0.01, 10, log=True)

    def estimator(self, settings: Settings, seed: int) -> Any:
        from xgboost import XGBRegressor

        return XGBRegressor(**settings, tree_method="exact", random_state=seed, n_jobs=1)

    def dump(self, model: Any) -> bytes:
        return bytes(model.get_booster().save_raw("ubj"))

    def load(self, content: bytes) -> Any:
        model = self.estimator({}, 0)
        model.load_model(bytearray(content))
        return model


class CatBoost(XGBoost):
    def estimator(self, settings: Settings, seed: int) -> Any:
        from catboost import CatBoostRegressor

        return CatBoostRegressor(
            **settings, random_state=seed, thread_count=1, verbose=False, allow_writing_files=False
        )

    def dump(self, model: Any) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "model.cbm"
            model.save_model(str(path))
            return path.read_bytes()

    def load(self, content: bytes) -> Any:
        return self.estimator({}, 0).load_model(blob=content)
