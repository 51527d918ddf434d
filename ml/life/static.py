"""The amplitude at which a cycle's peak breaks a material in one pull."""

from typing import NamedTuple

import numpy as np

from cyclewise.ml.life.coordinates import mean_over_amplitude
from cyclewise.ml.life.handbook import LEAST_SHARE, Sheet
from cyclewise.ml.life.strengths import StatedStrengths
from cyclewise.vocabulary.fields import RATIOS

# What limits the peak under each control, and its unit in those of the load.
STRENGTH_OF = {"stress": ("tensile_strength_mpa", 1.0), "strain": ("elongation_pct", 0.01)}
# Specimens can outlast a nominal peak above the strength, as in bending or in compression. Their
# curve then goes on to this multiple of the highest peak that was tested.
HEADROOM = 1.1
# A soft metal's tensile strength can lie this many decades above the usual ratio to its yield.
ESTIMATED, HARDENING = "estimated_tensile_strength", 0.25


class StaticLimits(NamedTuple):
    """The amplitude at which each curve's peak reaches the strength that `cause` names, and that at
    which the curve ends. They are infinite where no strength is known, and zero where none is left.
    The design curve ends `design_margin` decades lower.
    """

    amplitude: np.ndarray
    end: np.ndarray
    cause: np.ndarray
    design_margin: np.ndarray | float = 0.0


def peak_over_amplitude(ratio: np.ndarray) -> np.ndarray:
    """A test that gives no ratio is taken to be fully reversed."""
    return 1 + np.abs(mean_over_amplitude(np.where(np.isnan(ratio), -1, ratio)))


def static_limits(
    asked: Sheet, owner: np.ndarray, tested: Sheet, stated: StatedStrengths
) -> StaticLimits:
    """Curve i is of material `owner[i]`, whose series are in `tested` and `stated`."""

    def greatest(values: np.ndarray) -> np.ndarray:
        return np.fmax.reduceat(values, stated.starts)[owner]

    control, series = asked.curves["control"][0], tested.curves
    load = series["load"].list.max().to_numpy()
    is_gone = (asked.hot_strength == 0) & ~(
        greatest(~np.isnan(load) * tested.temperature) >= asked.temperature
    )
    if control not in STRENGTH_OF:
        end, cause = np.full(len(owner), np.inf), np.where(is_gone, "melting", "")
        return StaticLimits(np.where(is_gone, 0, end), end, cause)

    (name, unit), ratio = STRENGTH_OF[control], RATIOS[control]
    own, theirs = (sheet.curves[name].to_numpy() for sheet in (asked, tested))
    peak = load * peak_over_amplitude(tested[ratio]) / unit
    # A heat that is left open is the weakest, and its cold strength is the one to scale.
    cold = stated.least(np.where(tested.is_hot, np.nan, theirs), asked.curves, owner)
    strength = np.where(np.isnan(own), cold, own)

    def overload(peaks: np.ndarray) -> np.ndarray:
        unrecorded = greatest(np.where(np.isnan(theirs), peaks, np.nan))
        return np.fmax(greatest(peaks / theirs), unrecorded / strength)

    share, cause = np.ones(len(own)), np.full(len(own), name)
    if control == "stress":
        cause = np.where(asked.hot_strength < 1, "hot_strength", cause)
        cause = np.where(np.isnan(strength), ESTIMATED, cause)
        # What a yield strength implies gives way to what the tests outlasted.
        least = stated.least(tested.cold, asked.curves, owner)
        implied = np.where(np.isnan(asked.cold), least, asked.cold)
        implied *= np.fmax(HEADROOM * greatest(peak) / implied, 1)
        strength = np.where(np.isnan(strength), implied, strength)
        # So does the class's loss of strength.
        is_estimated = (tested.hot_strength > 0) & (tested.hot_strength < 1)
        is_estimated &= ~tested.is_hot | np.isnan(theirs)
        needed = overload(peak / np.where(is_estimated, tested.hot_strength, np.nan))
        share = np.minimum(asked.hot_strength * np.fmax(HEADROOM * needed, 1), 1)
        share = np.where(
            asked.is_hot & ~np.isnan(own), asked.hot_strength * asked.cold / own, share
        )
        share = np.where((share == 0) & ~is_gone, 1, share.clip(LEAST_SHARE))
    limit = np.nan_to_num(
        strength * share * unit / peak_over_amplitude(asked[ratio]), nan=np.inf, posinf=np.inf
    )
    margin = HARDENING * (cause == ESTIMATED)
    end = limit * np.fmax(HEADROOM * overload(peak), 1) * 10**margin
    cause = np.where(is_gone, "melting", cause)
    return StaticLimits(np.where(is_gone, 0, limit), end, cause, margin)
