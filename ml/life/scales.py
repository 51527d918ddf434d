"""Weigh how far each material's batches, conditions and descriptors part its curves."""

from collections.abc import Callable

import numpy as np

from cyclewise.ml.life.coordinates import AXES, AXIS
from cyclewise.ml.life.hierarchy import Weights, batches, outer_design
from cyclewise.ml.life.kernels import RANK, Kernels, distances
from cyclewise.ml.life.likelihood import Sites
from cyclewise.ml.life.materials import Materials
from cyclewise.vocabulary.curves import MAKING

# Only this many descriptors of a material are weighed. The others' scale is as good as nil.
MOST_DESCRIPTORS, IDLE_SCALE = 8, 1e-9
_LEVEL, _CONDITIONS, _SCATTER = (AXIS[name] for name in ("material", "interaction", "scatter"))


class Evidence:
    """The log marginal likelihood of scales, for materials that have equally many series.

    The effects that no scale touches are integrated out once. That leaves a Gaussian on the curves'
    departures along some directions, whose precision is block diagonal less `shared` squared.
    """

    def __init__(
        self, materials: Materials, sites: Sites, weights: Weights, chosen: np.ndarray
    ) -> None:
        self._materials, self._chosen, prior = materials, chosen, materials.prior
        self._rows = rows = materials.rows(chosen)
        outer = outer_design(materials, materials.series, rows)
        on_campaign, on_weights = np.split(outer, [len(prior.mean)], axis=-1)
        precision = sites.precision[rows]
        mean = materials.series.prior_mean[rows] + on_weights @ weights.mean
        shift = sites.shift[rows] - np.vecdot(precision, mean[:, :, None])
        on_material = np.broadcast_to(prior.material_root, on_campaign.shape)
        fixed = np.concatenate([on_material, on_campaign, on_weights @ weights.root], axis=-1)
        directions = np.column_stack([prior.sibling_directions, prior.weak])
        coupling = directions.T @ precision @ fixed

        def stacked(loads: np.ndarray) -> np.ndarray:
            return loads.reshape(len(chosen), -1, loads.shape[-1])

        square = stacked(fixed).mT @ stacked(precision @ fixed) + np.eye(fixed.shape[-1])
        whitening = np.linalg.inv(np.linalg.cholesky(square)).mT
        # Arrays start (materials, directions, curves).
        self._shared = (coupling @ whitening[:, None]).swapaxes(1, 2)
        known = (stacked(shift[..., None]).mT @ stacked(fixed) @ whitening)[:, None]
        self._shift = (shift @ directions).mT - np.vecdot(self._shared, known)
        self._precision = np.moveaxis(directions.T @ precision @ directions, 1, -1)

    def __call__(self, row: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """Up to a constant, for material `chosen[row[i]]` with `scales[i]`."""
        materials, chosen = self._materials, self._chosen[row]
        kernels = Kernels(materials, chosen, scales)
        factors = kernels.factors(materials.series.positions[self._rows[row]])
        # The further deviation of the level is one more direction, with one effect for all curves.
        factors = np.pad(factors, [(0, 0), (0, 1), (0, 0), (0, int(not factors.size))])
        factors[:, -1, :, 0] = kernels.level_sd[:, None]
        count, size = len(row), factors.shape[1] * factors.shape[3]
        blocks = factors.mT[:, :, None] @ (self._precision[row][..., None] * factors[:, None])
        shared = (factors.mT @ self._shared[row]).reshape(count, size, -1)
        shift = (factors.mT @ self._shift[row][..., None]).reshape(count, size)
        # With the shift as a border, the last row of the Cholesky factor is the whitened shift.
        bordered = np.full((count, size + 1, size + 1), np.finfo(float).max)
        bordered[:, -1, :-1] = shift
        bordered[:, :-1, :-1] = blocks.swapaxes(2, 3).reshape(count, size, size) + np.eye(size)
        bordered[:, :-1, :-1] -= shared @ shared.mT
        root = np.linalg.cholesky(bordered)
        diagonal = np.diagonal(root, axis1=1, axis2=2)[:, :-1]
        return (root[:, -1, :-1] ** 2).sum(axis=1) / 2 - np.log(diagonal).sum(axis=1)


def chosen_scales(
    materials: Materials,
    scales: np.ndarray,
    evidence_of: Callable[[np.ndarray], Evidence],
    residuals: np.ndarray,
    is_unusual: np.ndarray,
) -> np.ndarray:
    """Each scale in turn becomes its posterior geometric mean, given the others. Descriptors,
    which may do nothing at all, have a rule of their own."""
    priors, scales, level_odds = materials.priors, scales.copy(), materials.prior.level_odds
    coordinates, starts = materials.series.coordinates, materials.starts
    varies = np.maximum.reduceat(coordinates, starts) > np.minimum.reduceat(coordinates, starts)
    has_conditions = varies[:, : AXIS["campaign"]].any(axis=1, keepdims=True)
    varies[:, : len(AXES)] &= materials.is_batch[:, : len(AXES)]
    varies[:, [_CONDITIONS, _SCATTER]] = has_conditions
    varies[:, _LEVEL] = bool(level_odds) or is_unusual | (scales[:, _LEVEL] > 1)
    is_making = materials.described(lambda axis: axis.name in MAKING)
    optional = (varies & ~is_making)[:, len(AXES) :]
    for material in np.flatnonzero(optional.sum(axis=1) > MOST_DESCRIPTORS).tolist():
        described = np.flatnonzero(optional[material]) + len(AXES)
        idle = _least_telling(materials, material, described, residuals)
        varies[material, idle], scales[material, idle] = False, IDLE_SCALE
    of_axes = {
        _CONDITIONS: priors.condition_odds,
        _SCATTER: priors.scatter_odds,
        _LEVEL: [*level_odds] or priors.material_odds,
    }
    unsure = np.flatnonzero(varies.any(axis=1))
    sizes = materials.sizes[unsure]
    for chosen in (unsure[rows] for rows in batches(sizes, 3 * sizes)):
        evidence, axes = evidence_of(chosen), np.flatnonzero(varies[chosen].any(axis=0)).tolist()
        # The conditions come first, so that no batch's scale takes up their effects.
        for axis in sorted(axes, key=lambda axis: axis != _CONDITIONS):
            own = chosen[rows := np.flatnonzero(varies[chosen, axis])]
            is_batch = materials.is_batch[own, axis, None]
            odds = np.where(is_batch, priors.batch_odds, of_axes.get(axis, priors.descriptor_odds))
            odds[is_making[own, axis], 0] = 0
            row, index = np.nonzero(odds)
            tried = scales[own[row]]
            if axis >= len(AXES):
                # A descriptor that goes with a batch or a condition has the first claim on their
                # difference.
                tried[:, _CONDITIONS] = 1
                is_rival = materials.is_batch[own[row]] & ~is_batch[row]
                tried[is_rival] = np.minimum(tried[is_rival], priors.scales[1])
            tried[:, axis] = np.array(priors.scales)[index]
            log_odds = np.full(odds.shape, -np.inf)
            log_odds[row, index] = np.log(odds[row, index]) + evidence(rows[row], tried)
            chances = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
            chances /= chances.sum(axis=1, keepdims=True)
            scales[own, axis] = np.where(
                is_batch[:, 0] | (axis < len(AXES)),
                np.exp(chances @ np.log(priors.scales)),
                _descriptor_scale(chances, priors.scales),
            )
    return scales


def _descriptor_scale(chances: np.ndarray, scales: list[float]) -> np.ndarray:
    """The least scale is that of a descriptor that does nothing. It is taken where it is more
    likely than not (Barbieri and Berger 2004), and otherwise the posterior mean of the others."""
    others = chances[:, 1:] @ scales[1:] / chances[:, 1:].sum(axis=1).clip(1e-300)
    return np.where(chances[:, 0] > 1 / 2, scales[0], others)


def _least_telling(
    materials: Materials, material: int, axes: np.ndarray, residuals: np.ndarray
) -> np.ndarray:
    """All but the axes along which distance best goes with the difference between the tests."""
    own = np.flatnonzero(materials.series.material == material)[: 2 * RANK]
    level, positions = residuals[own], materials.series.positions[np.ix_(own, axes)]
    apart = distances(np.abs(positions - positions[:, None]), materials.is_trend[material, axes])
    apart = apart.reshape(-1, len(axes)) - apart.mean(axis=(0, 1))
    alignment = ((level - level[:, None]) ** 2).ravel() @ apart / (apart.std(axis=0) + 1e-12)
    return axes[np.argsort(-alignment, kind="stable")[MOST_DESCRIPTORS:]]
