"""The knowledge that life falls with load, which three unlucky tests can otherwise deny."""

import numpy as np

from cyclewise.ml.life.propagation import BOUND_STEP, PseudoObservations, lower_bound

# A curve is at least about this share of the typical steepness, give or take the second.
LEAST_SHARE, SOFTNESS = 0.25, 0.1


class Falling:
    """A soft lower bound on the steepness of each series, counted once for each material."""

    def __init__(self, material: np.ndarray) -> None:
        self.shared_by = np.bincount(material)[material]
        self.pseudo = PseudoObservations(np.zeros(len(material)), np.zeros(len(material)))

    def add_to(self, precision: np.ndarray, shift: np.ndarray) -> None:
        precision[:, 1, 1] += self.pseudo.precision
        shift[:, 1] -= self.pseudo.shift

    def refine(self, terms: np.ndarray, covariance: np.ndarray, typical: np.ndarray) -> None:
        steepness, doubt = others = self.pseudo.without(-terms[:, 1], covariance[:, 1, 1])
        total = doubt + (SOFTNESS * typical) ** 2
        derivatives = lower_bound((LEAST_SHARE * typical - steepness) / np.sqrt(total))
        self.pseudo.renew(others, total, derivatives, BOUND_STEP, self.shared_by)
