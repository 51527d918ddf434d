"""Polars frames in; frames and models out."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cyclewise.ml.life.model import LifeModel

__all__ = ["LifeModel"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that commands which never predict do not pay for numpy and Polars.
    if name == "LifeModel":
        from cyclewise.ml.life.model import LifeModel

        return LifeModel
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
