"""Loops that NumPy cannot express, compiled once they have enough work to repay it."""

from collections.abc import Callable
from typing import Any

# Interpreting this many steps takes about as long as loading numba and its cached code.
INTERPRETED_STEPS = 25_000


class Kernel:
    """A function whose first argument has one entry for each step of its loop."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.interpreted = function
        self._compiled: Callable[..., Any] | None = None
        self._steps = 0

    def __call__(self, *arguments: Any) -> Any:
        self._steps += len(arguments[0])
        return (self.compiled if self._steps > INTERPRETED_STEPS else self.interpreted)(*arguments)

    @property
    def compiled(self) -> Callable[..., Any]:
        if self._compiled is None:
            import numba

            self._compiled = numba.njit(self.interpreted, cache=True, nogil=True)
        return self._compiled
