"""scikit-learn's random forest."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cyclewise.ml.methods.base import Settings
from cyclewise.ml.methods.regressor import Mean, Regressor

if TYPE_CHECKING:
    import optuna


class RandomForest(Regressor):
    def suggest(self, trial: "optuna.Trial") -> Settings:
        trial.suggest_int("n_estimators", 50, 150, step=25)
        trial.suggest_int("max_depth", 3, 12)
        trial.suggest_float("max_features", 0.4, 1.0)
        return trial.params

    def estimator(self, settings: Settings, seed: int) -> Any:
        from sklearn.ensemble import RandomForestRegressor

        return RandomForestRegressor(**settings, random_state=seed)

    def log_life(self, model: Any, x: np.ndarray) -> np.ndarray:
        """The forest's own `predict` starts a job per tree, which costs more than the tree."""
        if isinstance(model, Mean):
            return model.predict(x)
        rows, trees = np.ascontiguousarray(x, np.float32), model.estimators_
        return sum(tree.predict(rows, check_input=False) for tree in trees) / len(trees)
