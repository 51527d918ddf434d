"""The amplitude at which a cycle's peak breaks a material in one pull."""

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


def peak_over_amplitude(ratio: np.ndarray) -> np.ndarray:
    """A test that gives no ratio is taken to be fully reversed."""
    return 1 + np.abs(mean_over_amplitude(np.where(np.isnan(ratio), -1, ratio)))


def static_limits(
    asked: Sheet, owner: np.ndarray, tested: Sheet, stated: StatedStrengths
) -> tuple[np.ndarray, np.ndarray]:
    """Return the amplitude at which each curve's peak reaches the material's strength, and that at
    which the curve ends. They are infinite where no strength is known, and zero where none is left.

    Curve i is of material `owner[i]`, whose series are in `tested` and `stated`.
    """

    def greatest(values: np.ndarray) -> np.ndarray:
        return np.fmax.reduceat(values, stated.starts)[owner]

    control, series = asked.curves["control"][0], tested.curves
    load = series["load"].list.max().to_numpy()
    is_gone = (asked.hot_strength == 0) & ~(
        greatest(~np.isnan(load) * tested.temperature) >= asked.temperature
    )
    if control not in STRENGTH_OF:
        return np.where(is_gone, 0, np.inf), np.full(len(owner), np.inf)

    (name, unit), ratio = STRENGTH_OF[control], RATIOS[control]
    own, theirs = (sheet.curves[name].to_numpy() for sheet in (asked, tested))
    peak = load * peak_over_amplitude(tested[ratio]) / unit
    # A heat that is left open is the weakest, and its cold strength is the one to scale.
    cold = stated.least(np.where(tested.is_hot, np.nan, theirs), asked.curves, owner)
    strength = np.where(np.isnan(own), cold, own)

    def overload(peaks: np.ndarray) -> np.ndarray:
        unrecorded = greatest(np.where(np.isnan(theirs), peaks, np.nan))
        return np.fmax(greatest(peaks / theirs), unrecorded / strength)

    share = np.ones(len(own))
    if control == "stress":
        # The class's loss of strength is an estimate, which gives way to what the tests outlasted.
        estimated = np.where(
            tested.is_hot | (tested.hot_strength == 0), np.nan, tested.hot_strength
        )
        needed = overload(peak / np.where(estimated < 1, estimated, np.nan))
        share = np.minimum(asked.hot_strength * np.fmax(HEADROOM * needed, 1), 1)
        share = np.where(
            asked.is_hot & ~np.isnan(own), asked.hot_strength * asked.cold / own, share
        )
        share = np.where((share == 0) & ~is_gone, 1, share.clip(LEAST_SHARE))
    limit = np.nan_to_num(
        strength * share * unit / peak_over_amplitude(asked[ratio]), nan=np.inf, posinf=np.inf
    )
    return np.where(is_gone, 0, limit), limit * np.fmax(HEADROOM * overload(peak), 1)
