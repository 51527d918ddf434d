"""Choose the next tests: those that most reduce the curve's uncertainty where it matters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import log_ndtr, ndtr

from cyclewise.ml.answers.conditions import at_loads, single, spaced
from cyclewise.ml.errors import ModelError
from cyclewise.ml.life.inputs import LABELS, NUMBERS
from cyclewise.ml.life.model import LifeModel

LOAD_LEVELS = 13
# The covariance among all candidates is held at once, so their number is bounded.
MOST_CANDIDATES = 1500
EXCHANGE_PASSES = 3
# Replicates share the curve's misfit at their load, so a repeat teaches less than a new level.
SHARED_BY_REPLICATES = 0.3


@dataclass(frozen=True)
class Plan:
    """`tests` has a row for each test, the most useful first.

    Beside the condition it has `cycles_median`, `runout_probability`, `cycles_on_machine` (the
    mean, with run-outs stopped) and `curve_sd_log10`: the root mean square deviation of the curve
    over the range of interest that is expected once this test and those above it are done.
    """

    tests: pl.DataFrame
    curve_sd_before: float
    curve_sd_after: float
    cycles_on_machine: float

    @property
    def gain(self) -> float:
        """The share of the curve's uncertainty that the plan is expected to remove."""
        return 1 - self.curve_sd_after / self.curve_sd_before


def plan_tests(
    model: LifeModel,
    condition: pl.DataFrame,
    load: str,
    load_range: tuple[float, float],
    n: int,
    *,
    interest: tuple[float, float] | None = None,
    settings: Mapping[str, Sequence[float] | Sequence[str]] | None = None,
    max_cycles: float | None = None,
) -> Plan:
    """Plan `n` tests on a rig that can apply `load_range` and stops at `max_cycles`.

    `interest` is the range of loads that the curve is wanted for, by default the rig's. `settings`
    lists the values of any other field that the rig can set, such as `{"slenderness": [6, 9]}`;
    all of them are taken to be of interest.
    """
    options = single(condition)
    for name, values in (settings or {}).items():
        if name not in (*NUMBERS, *LABELS) or not len(values):
            raise ModelError(f"{name} is not a condition that can be set, or it has no values.")
        column = pl.Series(name, values, strict=False).unique(maintain_order=True)
        options = options.drop(name, strict=False).join(column.to_frame(), how="cross")
    candidates = at_loads(options, load, np.unique(spaced(load_range, LOAD_LEVELS).round(12)))
    targets = at_loads(options, load, spaced(interest or load_range, LOAD_LEVELS))
    # Nobody sets a rig to more figures than three.
    settable = pl.col(load).round_sig_figs(3).clip(*load_range)
    return choose_tests(model, candidates.with_columns(settable), targets, n, max_cycles=max_cycles)


def choose_tests(
    model: LifeModel,
    candidates: pl.DataFrame,
    targets: pl.DataFrame,
    n: int,
    *,
    max_cycles: float | None = None,
    repeats: bool = True,
) -> Plan:
    """Choose `n` of the candidate conditions, to minimise the mean variance at the targets."""
    if n < 1 or (not repeats and n > len(candidates)):
        raise ModelError(f"Cannot plan {n} tests from {len(candidates)} possible conditions.")
    if len(candidates) > MOST_CANDIDATES:
        raise ModelError(
            f"The settings make {len(candidates):,} possible tests, and at most "
            f"{MOST_CANDIDATES:,} can be compared. Give fewer values."
        )
    if max_cycles is not None and not max_cycles > 0:
        raise ModelError(f"The maximum number of cycles must be above zero; got {max_cycles:g}.")
    outlook = _outlook(model.predict(candidates), max_cycles or np.inf)
    covariance = model.curve_covariance(pl.concat([candidates, targets], how="diagonal_relaxed"))
    search = _Search(covariance, outlook, repeats)
    chosen = search.best_set(n)
    deviations = [search.deviation(chosen[:count]) for count in range(n + 1)]
    tests = candidates[chosen].with_columns(
        *outlook[chosen].select("cycles_median", "runout_probability", "cycles_on_machine"),
        curve_sd_log10=pl.Series(deviations[1:]),
    )
    return Plan(tests, deviations[0], deviations[-1], float(tests["cycles_on_machine"].sum()))


def _outlook(lives: pl.DataFrame, max_cycles: float) -> pl.DataFrame:
    """What each candidate would cost, and how much of a fracture's information it would give."""
    median, scatter = lives["cycles_median"].to_numpy(), lives["scatter_log10"].to_numpy()
    spread = np.hypot(scatter, lives["curve_sd_log10"].to_numpy()) * np.log(10)
    z = np.minimum(np.log(max_cycles / median) / spread, 30)
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    hazard = np.exp(-(z**2) / 2 - log_ndtr(-z)) / np.sqrt(2 * np.pi)
    broken = median * np.exp(spread**2 / 2 + log_ndtr(z - spread))
    stopped = ndtr(-z) if np.isfinite(max_cycles) else np.zeros(len(z))
    return lives.select("cycles_median", "scatter_log10").with_columns(
        runout_probability=stopped,
        cycles_on_machine=broken + (stopped * max_cycles if stopped.any() else 0),
        # Fisher's information about the mean of a normal variable that is censored at z.
        information=np.maximum(ndtr(z) + density * (hazard - z), 1e-9),
    )


class _Search:
    """`covariance` is over the candidates and then the targets."""

    def __init__(self, covariance: np.ndarray, outlook: pl.DataFrame, repeats: bool) -> None:
        count = len(outlook)
        variance = outlook["scatter_log10"].to_numpy() ** 2
        self.among = covariance[:count, :count] + np.diag(SHARED_BY_REPLICATES * variance)
        self.to_targets = covariance[:count, count:]
        self.at_targets = np.diag(covariance)[count:]
        noise = (1 - SHARED_BY_REPLICATES) * variance
        # A test that may run out removes only that share of what a sure fracture would.
        lost = 1 / outlook["information"].to_numpy() - 1
        self.noise = noise + lost * (np.diag(self.among) + noise)
        self.repeats = repeats

    def best_set(self, n: int) -> list[int]:
        """Build a set greedily, swap its members for better ones, and order it by usefulness."""
        chosen: list[int] = []
        for _ in range(n):
            chosen.append(self._best_addition(chosen))
        for _ in range(EXCHANGE_PASSES * n):
            chosen = [*chosen[1:], self._best_addition(chosen[1:])]
        ordered: list[int] = []
        while chosen:
            ordered.append(chosen.pop(int(self._gains(ordered)[chosen].argmax())))
        return ordered

    def deviation(self, chosen: list[int]) -> float:
        explained = self.to_targets[chosen] * self._solve(chosen, self.to_targets)
        return float(np.sqrt(np.mean(self.at_targets - explained.sum(axis=0))))

    def _solve(self, chosen: list[int], columns: np.ndarray) -> np.ndarray:
        observed = self.among[np.ix_(chosen, chosen)] + np.diag(self.noise[chosen])
        return np.linalg.solve(observed, columns[chosen])

    def _gains(self, chosen: list[int]) -> np.ndarray:
        """The variance that each candidate would remove at the targets, after the chosen ones."""
        solved = self._solve(chosen, self.among)
        to_targets = self.to_targets - solved.T @ self.to_targets[chosen]
        doubt = np.diag(self.among) - np.sum(solved * self.among[chosen], axis=0)
        return np.mean(to_targets**2, axis=1) / (doubt + self.noise)

    def _best_addition(self, chosen: list[int]) -> int:
        gains = self._gains(chosen)
        if not self.repeats:
            gains[chosen] = -np.inf
        return int(gains.argmax())
