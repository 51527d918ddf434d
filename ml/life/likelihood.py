"""What each test says about its curve: run-outs as lower bounds, wild tests with bounded pull."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cyclewise.ml.life import priors
from cyclewise.ml.life.propagation import BOUND_STEP, PseudoObservations, lower_bound

# Loads that round to the same step of log load (about 1%) are replicates.
REPLICATE_STEP = 0.005
# The share of their variance that replicates are taken to have in common.
SHARED_AT_FIRST, SHARED_AT_MOST = 0.2, 0.9
# A wild test widens the reported scatter as if it lay at most this many deviations away.
EARLY_LIMIT, LATE_LIMIT = 5.0, 3.0
# Beyond about this many, it says nothing of the scatter that weighs the other tests.
WILD = 5.0


@dataclass(frozen=True)
class Residuals:
    """How the tests lie about their curves. The arrays have an entry per regime."""

    # Sums of squares with wild tests left out, and with them only capped.
    robust: np.ndarray
    capped: np.ndarray
    freedom: np.ndarray


class Specimens:
    """The tests of some series, and the current pseudo-observation of each."""

    def __init__(
        self, series: pl.DataFrame, material: np.ndarray, regime: np.ndarray, pivot: np.ndarray
    ) -> None:
        self.series = np.repeat(np.arange(len(series)), series["log_load"].list.len().to_numpy())
        self.material, self.regime = material[self.series], regime[self.series]
        in_campaign = (
            series.select(pl.struct("material", "campaign").rle_id()).to_series().to_numpy()
        )
        self.groups = [(group, _starts(group)) for group in (self.series, in_campaign[self.series])]
        log_load, self.log_life, self.runout = (
            series[name].explode().to_numpy() for name in ("log_load", "log_life", "runout")
        )
        self.powers = np.vander(log_load - pivot[self.series], priors.TERMS, increasing=True)
        # A life counted in whole cycles is rounded, which matters when there are only a few.
        self.rounding = (np.log10(np.exp(1)) / 10 ** np.maximum(self.log_life, 0)) ** 2 / 12
        self._group_replicates(log_load)
        self.endurance = self._endurance()

    def _group_replicates(self, log_load: np.ndarray) -> None:
        step = np.round((log_load - log_load.min()) / REPLICATE_STEP).astype(np.int64)
        group = np.unique(self.series * (step.max() + 1) + step, return_inverse=True)[1]
        broke = ~self.runout
        count = np.maximum(np.bincount(group, broke), 1)[group]
        mean = np.bincount(group, self.log_life * broke)[group] / count
        self.replicates = np.bincount(group)[group]
        self.pure_squares = self._per_regime(broke * (self.log_life - mean) ** 2)
        self.pure_count = self._per_regime(broke * (1 - 1 / count))

    def _endurance(self) -> np.ndarray:
        """The chance that each run-out was under a fatigue limit, and so says little of the curve.

        It must hold for all of a series' run-outs at once, so several are taken at their word. So
        are those of a material that never broke, since nothing else is known of it.
        """
        runouts = np.bincount(self.series, self.runout)[self.series]
        has_fracture = np.bincount(self.material, ~self.runout)[self.material] > 0
        past_knee = 10**self.log_life > 0.99 * priors.KNEE_CYCLES
        return (has_fracture * past_knee * priors.ENDURANCE**runouts)[self.runout]

    def _per_regime(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.regime, values)

    def _noise(self, scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each test's variance, and the factor by which its replicates repeat it.

        Replicates that agree better than the curve fits share an error, and so count for less.
        """
        pure = (self.pure_squares + (1 - SHARED_AT_FIRST) * scatter**2) / (self.pure_count + 1)
        shared = np.clip(1 - pure / scatter**2, 0, SHARED_AT_MOST)[self.regime]
        return scatter[self.regime] ** 2 + self.rounding, 1 + (self.replicates - 1) * shared

    def start(self, scatter: np.ndarray) -> None:
        """Take fractures at face value, and run-outs as weak ones."""
        variance, repeats = self._noise(scatter)
        precision = np.where(self.runout, 0.1, 1) / (variance * repeats)
        self.pseudo = PseudoObservations(precision, self.log_life)

    def evidence(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each series' precision (series, terms, terms) and shift (series, terms)."""
        starts = _starts(self.series)
        outer = self.powers[:, :, None] * self.powers[:, None, :]
        return (
            np.add.reduceat(outer * self.pseudo.precision[:, None, None], starts),
            np.add.reduceat(self.powers * self.pseudo.shift[:, None], starts),
        )

    def _common_offset(self, residual: np.ndarray) -> np.ndarray:
        """The residual that all fractures of a series, or of a material in a campaign, share.

        Tests that agree with each other are not wild, however far they lie from what was expected.
        """
        broken = np.where(self.runout, np.nan, residual)
        common = np.zeros(len(residual))
        for group, starts in self.groups:
            least, greatest = np.fmin.reduceat(broken, starts), np.fmax.reduceat(broken, starts)
            several = np.add.reduceat(~self.runout, starts) > 1
            offset = np.where(several, np.clip(0, least, greatest), 0)[group]
            common = np.where(np.abs(offset) > np.abs(common), offset, common)
        return common

    def fitted(self, terms: np.ndarray) -> np.ndarray:
        return np.vecdot(self.powers, terms[self.series])

    def refine(self, terms: np.ndarray, covariance: np.ndarray, scatter: np.ndarray) -> Residuals:
        """Renew the pseudo-observations, given the curves."""
        fitted = self.fitted(terms)
        doubt = np.einsum("nt,ntu,nu->n", self.powers, covariance[self.series], self.powers)
        others_mean, others_doubt = others = self.pseudo.without(fitted, doubt)

        variance, repeats = self._noise(scatter)
        residual = self.log_life - fitted
        common = self._common_offset(residual)
        excess = np.where(self.runout, np.maximum(residual - common, 0), residual - common)
        weight = np.minimum((priors.TAIL + 1) / (priors.TAIL + excess**2 / variance), 1)
        # More noise would push a curve further above its run-outs, so theirs are tempered instead.
        tempering = np.where(self.runout, repeats, 1)
        noise = variance * repeats / tempering / weight

        total = others_doubt + noise
        gap = (self.log_life - others_mean) / np.sqrt(total)
        # The first two derivatives of the log likelihood, in units of the total deviation.
        pull, firmness = gap.copy(), np.ones(len(gap))
        pull[self.runout], firmness[self.runout] = lower_bound(gap[self.runout], self.endurance)

        step = np.where(self.runout, BOUND_STEP, 1)
        self.pseudo.renew(others, total, (pull, firmness), step, tempering)

        residual = pull * noise / np.sqrt(total)
        capped = np.clip(residual, -EARLY_LIMIT * np.sqrt(variance), LATE_LIMIT * np.sqrt(variance))
        share = scatter[self.regime] ** 2 / variance / repeats
        apart = (residual - np.where(self.runout, 0, common)) ** 2
        tame = np.exp(-((apart / variance / WILD**2) ** 2))
        return Residuals(
            robust=self._per_regime(share * tame * apart),
            capped=self._per_regime(share * capped**2),
            freedom=self._per_regime(firmness * noise / total / repeats),
        )


def _starts(group: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(group, prepend=-1))
