"""Gaussian algebra on blocks of related curves, which are independent given the surface."""

from dataclasses import dataclass

import numpy as np

from cyclewise.ml.life.priors import TERMS


def term_scales(steepness: np.ndarray, departure: np.ndarray) -> np.ndarray:
    """What turns the relative spreads of level, slope and bend into decades of life."""
    return np.stack([steepness, steepness, steepness**2], axis=-1) * departure[..., None]


def combine(kernels: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Sum the kernels into one relative covariance per term, along the first axis."""
    return np.tensordot(spreads.T**2, kernels, 1)


@dataclass(frozen=True)
class Blocks:
    """Equally large blocks, conditioned on their tests. Axes run over (series, term) pairs.

    With K the prior covariance and P the tests' precision, `gain` is (K + 1/P)^-1, and `pull` is
    `gain` times the tests' distance from the prior mean.
    """

    prior: np.ndarray
    gain: np.ndarray
    pull: np.ndarray
    basis: np.ndarray
    gained_basis: np.ndarray

    @classmethod
    def condition(
        cls,
        relative: np.ndarray,
        scales: np.ndarray,
        precision: np.ndarray,
        shift: np.ndarray,
        basis: np.ndarray,
    ) -> "Blocks":
        """`relative` is (terms, blocks, series, series); the others start (blocks, series)."""
        count, series, _ = scales.shape
        size = series * TERMS
        prior = np.zeros((count, series, TERMS, series, TERMS))
        for term in range(TERMS):
            scale = scales[..., term]
            prior[:, :, term, :, term] = relative[term] * scale[:, :, None] * scale[:, None, :]
        # A series with one load level has a singular precision, so it is never inverted.
        product = (precision @ prior.reshape(count, series, TERMS, size)).reshape(count, size, size)
        inverse = np.linalg.inv(np.eye(size) + product)
        columns = inverse.reshape(count, size, series, TERMS).swapaxes(1, 2)
        gain = (columns @ precision).swapaxes(1, 2).reshape(count, size, size)
        pull = (inverse @ shift.reshape(count, size, 1))[..., 0]
        basis = basis.reshape(count, size, -1)
        return cls(prior.reshape(count, size, size), gain, pull, basis, gain @ basis)

    def surface_evidence(self) -> tuple[np.ndarray, np.ndarray]:
        """Return what these blocks add to the precision and shift of the surface's weights."""
        basis = self.basis.reshape(self.pull.size, -1)
        return basis.T @ self.gained_basis.reshape(basis.shape), basis.T @ self.pull.ravel()

    def unexplained(self, weights: np.ndarray) -> np.ndarray:
        """The pull that is left once the surface has explained what it can."""
        return self.pull - self.gained_basis @ weights

    def posterior(self, weights: np.ndarray, root: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each series' terms, less their prior mean, and their covariance.

        `root` times its transpose is the covariance of the surface's `weights`.
        """
        count, size = self.pull.shape
        terms = self.basis @ weights + (self.prior @ self.unexplained(weights)[..., None])[..., 0]
        shape = (count, size // TERMS, TERMS, -1)
        surface = (self.basis - self.prior @ self.gained_basis).reshape(count * size, -1) @ root
        surface = surface.reshape(shape)
        remaining = (np.eye(size) - self.prior @ self.gain).reshape(shape)
        covariance = remaining @ self.prior.reshape(shape).swapaxes(2, 3)
        return terms.reshape(shape[:3]), covariance + surface @ surface.swapaxes(2, 3)

    def spread_evidence(
        self, weights: np.ndarray, root: np.ndarray, scales: np.ndarray
    ) -> np.ndarray:
        """Return (2, terms, blocks, series, series): the departures seen, and those expected.

        Summed against a kernel, their difference is twice the gradient of the log marginal
        likelihood in that kernel's variance (Rasmussen and Williams 2006, equation 5.9).
        """
        count, series, _ = scales.shape
        scales = scales.reshape(count, -1)
        pull = self.unexplained(weights)
        surface = self.gained_basis @ root
        both = np.stack(
            [pull[:, :, None] * pull[:, None, :], self.gain - surface @ surface.swapaxes(1, 2)]
        )
        both *= scales[:, :, None] * scales[:, None, :]
        return np.einsum("kbitjt->ktbij", both.reshape(2, count, series, TERMS, series, TERMS))
