"""An engineer's questions, answered from a fitted `LifeModel`."""
