"""What the six regressors of Wang et al. 2026 share: log life, tuned by Optuna."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from zipfile import ZIP_DEFLATED

import numpy as np

from cyclewise.ml.effort import Effort
from cyclewise.ml.explaining import Explanation
from cyclewise.ml.methods.base import Lives, Method, Settings, Trial, Tuning
from cyclewise.ml.samples import Samples
from cyclewise.ml.splits import folds

if TYPE_CHECKING:
    import optuna

RANDOM_TRIALS = 4


@dataclass(frozen=True)
class Mean:
    """All that can be learned from one condition. Some of the libraries refuse to try."""

    log_life: float

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.full(len(x), self.log_life)


class Regressor(Method[Any]):
    """A subclass gives a search space and an estimator. Trees and skops are the defaults."""

    selects_features = True

    @abstractmethod
    def suggest(self, trial: "optuna.Trial") -> None:
        """Draw each setting from the trial, under the estimator's own name for it."""

    @abstractmethod
    def estimator(self, settings: Settings, seed: int) -> Any:
        """An unfitted estimator with scikit-learn's interface, on one thread."""

    def tune(self, train: Samples, units: np.ndarray, effort: Effort, seed: int) -> Tuning:
        import optuna

        held_out = folds(units, effort.tuning_folds, seed)
        if not held_out:
            return Tuning(self.defaults)
        x, y = train.x, train["log_life"]

        def cross_validated_r2(trial: optuna.Trial) -> float:
            self.suggest(trial)
            unexplained = 0.0
            for step, held in enumerate(held_out):
                if trial.should_prune():
                    raise optuna.TrialPruned
                model = self.fit_arrays(x[~held], y[~held], trial.params, seed)
                error = self.log_life(model, x[held]) - y[held]
                unexplained += (error**2).sum() / (len(y) * y.var())
                trial.report(1 - unexplained, step)
            return 1 - unexplained

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        search = optuna.create_study(
            direction="maximize",
            sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS),
            pruner=optuna.pruners.MedianPruner(n_startup_trials=RANDOM_TRIALS, n_warmup_steps=1),
        )
        search.optimize(cross_validated_r2, n_trials=effort.trials)
        complete = optuna.trial.TrialState.COMPLETE
        return Tuning.best_of(
            [Trial(t.params, t.value if t.state == complete else None) for t in search.trials]
        )

    def fit(self, trains: Sequence[Samples], settings: Settings, seed: int) -> list[Any]:
        return [self.fit_arrays(train.x, train["log_life"], settings, seed) for train in trains]

    def fit_arrays(self, x: np.ndarray, y: np.ndarray, settings: Settings, seed: int) -> Any:
        from sklearn import config_context

        if not np.ptp(y) or not np.ptp(x, 0).any():
            return Mean(float(y.mean()))
        # dbt has checked the values, and on so few rows checking again is a third of a fit.
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return self.learn(self.estimator(settings, seed), x, y)

    def learn(self, estimator: Any, x: np.ndarray, y: np.ndarray) -> Any:
        return estimator.fit(x, y)

    def log_life(self, model: Any, x: np.ndarray) -> np.ndarray:
        return np.asarray(model.predict(x), dtype=float)

    def predict(self, model: Any, samples: Samples) -> Lives:
        return Lives.from_log(self.log_life(model, samples.x))

    def explain(self, model: Any, samples: Samples) -> Explanation:
        output = self.log_life(model, samples.x)
        if isinstance(model, Mean):
            return Explanation(np.zeros_like(samples.x), output, output)
        explained = self.explainer(model, samples.x)(samples.x)
        return Explanation(explained.values, np.ravel(explained.base_values), output)

    def explainer(self, model: Any, x: np.ndarray) -> Any:
        import shap

        return shap.TreeExplainer(model)

    def to_bytes(self, model: Any) -> bytes:
        return f"mean {model.log_life!r}".encode() if isinstance(model, Mean) else self.dump(model)

    def from_bytes(self, content: bytes) -> Any:
        return Mean(float(content[5:])) if content.startswith(b"mean ") else self.load(content)

    def dump(self, model: Any) -> bytes:
        import skops.io

        return bytes(skops.io.dumps(model, compression=ZIP_DEFLATED))

    def load(self, content: bytes) -> Any:
        import skops.io

        return skops.io.loads(content, trusted=["sklearn.tree._tree.Tree"])
