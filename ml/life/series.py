"""Gather tests into series (one curve each), and series into blocks that are solved together."""

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cyclewise.ml.life.inputs import OUTCOMES, SERIES
from cyclewise.ml.life.priors import Textbook

# A block costs the cube of its size, so these caps keep the whole cost linear. Larger groups are
# cut between materials, and only a material that is larger still is itself cut.
BLOCK_SERIES = 64
MATERIAL_SERIES = 192


def gather(tests: pl.DataFrame, textbook: Textbook) -> pl.DataFrame:
    """Return one row per series, with its tests as lists, its `block` and its material's `pivot`.

    Sorting makes the result independent of the order of the tests.
    """
    series = tests.sort(*SERIES, *OUTCOMES).group_by(SERIES, maintain_order=True).agg(OUTCOMES)
    material = series["material"].rle_id().to_numpy().astype(np.int64)
    campaign = series["campaign"].rank("dense").to_numpy().astype(np.int64) - 1
    pivot = textbook.log_load if textbook.one_scale else _pivots(series, material)
    series = series.with_columns(block=_blocks(material, campaign), pivot=pivot)
    return series.sort("block", maintain_order=True)


def _pivots(series: pl.DataFrame, material: np.ndarray) -> np.ndarray:
    """The mean log load of each material's fractures, or of its run-outs if it has no others."""
    owner = np.repeat(material, series["log_load"].list.len().to_numpy())
    weight = np.where(series["runout"].explode().to_numpy(), 1e-6, 1)
    total = np.bincount(owner, weight * series["log_load"].explode().to_numpy())
    return (total / np.bincount(owner, weight))[material]


def _blocks(material: np.ndarray, campaign: np.ndarray) -> np.ndarray:
    """Number the groups of materials that campaigns link. `material` is sorted."""
    materials = material[-1] + 1
    nodes = materials + campaign.max() + 1
    links = coo_array((np.ones(len(material)), (material, materials + campaign)), (nodes, nodes))
    group = connected_components(links, directed=False)[1][:materials]
    sizes = np.bincount(material)
    starts = np.cumsum(sizes) - sizes
    block = np.empty(len(material), dtype=np.int64)
    number, filled, current = -1, 0, -1
    for index in np.lexsort((campaign[starts], group)):
        size = sizes[index]
        if group[index] != current or filled + size > BLOCK_SERIES:
            number, filled, current = number + 1, 0, group[index]
        pieces = -(-size // MATERIAL_SERIES)
        block[starts[index] : starts[index] + size] = number + np.arange(size) * pieces // size
        number, filled = number + pieces - 1, filled + size
    return block
