"""The registry of methods. Each is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cyclewise.ml.methods.base import Method

_REGISTRY = {
    "ann_1": "ann:OneLayer",
    "ann_2": "ann:TwoLayers",
    "ann_1_log": "ann:OneLayerLog",
    "ann_2_log": "ann:TwoLayersLog",
    "ridge": "linear:Ridge",
    "lasso": "linear:Lasso",
    "random_forest": "forest:RandomForest",
    "xgboost": "boosting:XGBoost",
    "catboost": "boosting:CatBoost",
    "gbdt": "boosting:GBDT",
    "life_model": "life:Life",
}
METHOD_NAMES = tuple(_REGISTRY)


def get_method(name: str) -> "Method":
    module, _, kind = _REGISTRY[name].partition(":")
    method: Method = getattr(import_module(f"{__name__}.{module}"), kind)()
    return method
