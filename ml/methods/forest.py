"""scikit-learn's random forest, without redrawing the same bootstrap samples for every fit."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from cyclewise.ml.methods.base import Settings
from cyclewise.ml.methods.regressor import Mean, Regressor

if TYPE_CHECKING:
    import optuna

# Above this many rows growing the trees is the cost, and the cached samples would be large.
FEW_ROWS = 2000


class RandomForest(Regressor):
    def suggest(self, trial: "optuna.Trial") -> None:
        trial.suggest_int("n_estimators", 50, 150, step=25)
        trial.suggest_int("max_depth", 3, 12)
        trial.suggest_float("max_features", 0.4, 1.0)

    def estimator(self, settings: Settings, seed: int) -> Any:
        from sklearn.ensemble import RandomForestRegressor

        return RandomForestRegressor(**settings, random_state=seed)

    def learn(self, estimator: Any, x: np.ndarray, y: np.ndarray) -> Any:
        """Grow the very trees that `estimator.fit` would, which on few rows is mostly set-up."""
        from sklearn.tree import DecisionTreeRegressor

        if len(y) > FEW_ROWS:
            return estimator.fit(x, y)
        x = x.astype(np.float32)
        shared = {name: getattr(estimator, name) for name in estimator.estimator_params}
        rng = shared["random_state"] = np.random.RandomState(0)
        estimator.n_outputs_, estimator.n_features_in_, estimator.estimators_ = 1, x.shape[1], []
        for seed, counts in _bootstraps(len(y), estimator.n_estimators, estimator.random_state):
            rng.seed(seed)
            tree = DecisionTreeRegressor(**shared).fit(x, y, counts, check_input=False)
            tree.random_state = seed
            estimator.estimators_.append(tree)
        return estimator

    def log_life(self, model: Any, x: np.ndarray) -> np.ndarray:
        """The forest's own `predict` starts a job per tree, which costs more than the tree."""
        if isinstance(model, Mean):
            return model.predict(x)
        rows = np.ascontiguousarray(x, np.float32)
        trees = model.estimators_
        return sum(tree.tree_.predict(rows).ravel() for tree in trees) / len(trees)


@lru_cache(maxsize=64)
def _bootstraps(rows: int, trees: int, seed: int) -> list[tuple[int, np.ndarray]]:
    """Each tree's seed, and how often it draws each row."""
    rng = np.random.RandomState(seed)
    draws = []
    for tree_seed in rng.randint(np.iinfo(np.int32).max, size=trees).tolist():
        rng.seed(tree_seed)
        counts = np.bincount(rng.randint(0, rows, rows), minlength=rows)
        draws.append((tree_seed, counts.astype(float)))
    return draws
