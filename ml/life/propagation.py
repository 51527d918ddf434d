"""Expectation propagation (Rasmussen and Williams 2006, section 3.6).

Each piece of evidence that is not Gaussian is replaced by a Gaussian pseudo-observation, which is
refined in turn with the curves.
"""

import numpy as np
from scipy.special import expit, log_ndtr, logit

# Bounds that are refined all at once overshoot, so each goes only this far in a round.
BOUND_STEP = 0.7


class PseudoObservations:
    """One for each of some quantities, in natural parameters."""

    def __init__(self, precision: np.ndarray, value: np.ndarray) -> None:
        self.precision, self.shift = precision, precision * value

    def without(self, mean: np.ndarray, doubt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each quantity's mean and variance as all other evidence would have them."""
        freedom = np.maximum(1 - doubt * self.precision, 1e-6)
        return (mean - doubt * self.shift) / freedom, doubt / freedom

    def renew(
        self,
        others: tuple[np.ndarray, np.ndarray],
        total: np.ndarray,
        derivatives: tuple[np.ndarray, np.ndarray],
        step: np.ndarray | float,
        shared_by: np.ndarray,
    ) -> None:
        """Match the first two `derivatives` of a log likelihood whose variance is `total`.

        Evidence that is `shared_by` several quantities is divided among them.
        """
        (mean, doubt), (pull, firmness) = others, derivatives
        remainder = (total - doubt * firmness) * shared_by
        precision = firmness / remainder
        shift = precision * mean + pull * np.sqrt(total) / remainder
        self.precision = self.precision + step * (precision - self.precision)
        self.shift = self.shift + step * (shift - self.shift)


def lower_bound(gap: np.ndarray, excused: np.ndarray | float = 0) -> tuple[np.ndarray, np.ndarray]:
    """Differentiate log(excused + (1 - excused) P(Z > gap)) twice, for a standard normal Z."""
    log_survival = log_ndtr(-gap)
    hazard = np.exp(-(gap**2) / 2 - log_survival) / np.sqrt(2 * np.pi)
    pull = expit(log_survival - logit(excused)) * hazard
    return pull, np.clip(pull * (pull - gap), 0, 1)
