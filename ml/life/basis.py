"""What an answer rests on: its prior, the built-in effects, and the tests that it borrowed from."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cyclewise.ml.life.coordinates import LOG_SCALES, field_coordinates
from cyclewise.ml.life.features import Features
from cyclewise.ml.life.kernels import Kernels
from cyclewise.ml.life.materials import Materials
from cyclewise.ml.life.posterior import Posterior
from cyclewise.ml.life.spline import LEVEL
from cyclewise.vocabulary.curves import DRAWN, SERIES
from cyclewise.vocabulary.fields import CONDITIONS

# An effect that changes the strength by less than this many decades is not listed.
LEAST_EFFECT = 0.002
# These place the prior, and do not adjust it.
_DATA_SHEET = ["material_class", *DRAWN]


@dataclass(frozen=True)
class Basis:
    """`prior` says in words what the prior of `family` is for.

    `effects` has, for each field that has one, the factor on the prior's strength against leaving
    that field out, the largest first. The material's own tests overrule them.
    """

    family: str
    prior: str
    effects: dict[str, float]


def basis(posterior: Posterior, log_life: float) -> Basis:
    prior, used = posterior.family.prior, posterior.curves.features.sheet
    row = used.curves.with_columns(pl.Series(n, used[n], nan_to_null=True) for n in LOG_SCALES)
    given = [n for n in CONDITIONS if row[n][0] is not None and n not in _DATA_SHEET]
    rows = pl.concat([row, *(row.with_columns(row[name].clear(1)) for name in given)])
    sheet = posterior.materials.strengths.sheet(rows, posterior.curves.material.repeat(len(rows)))
    features = Features(sheet, field_coordinates(rows), np.zeros(len(rows)))
    table = prior.spline.strengths(features.prior_mean(prior))
    whole, *others = (np.interp(log_life, prior.spline.grid, curve) for curve in table)
    changes = sorted(zip(given, whole - np.array(others), strict=True), key=lambda c: -abs(c[1]))
    effects = {name: float(10**change) for name, change in changes if abs(change) > LEAST_EFFECT}
    return Basis(posterior.family.name, prior.description, effects)


def sources(posterior: Posterior) -> pl.DataFrame:
    """The family's tested curves, by how far the prior expects each to lie from the asked one."""
    family, asked, owner = posterior.family, posterior.curves, posterior.curves.material
    prior, table = family.prior, family.series
    difference, is_own = np.zeros(len(table)), table["material"] == posterior.asked["material"][0]
    is_kin = (
        table["home"] == posterior.materials.table["campaign"][posterior.materials.starts[owner]]
    )
    if len(table):
        tested = Materials(table, prior, family.priors).series
        feature, change = prior.weights
        of_weights = ((tested.regressors - asked.regressors)[:, feature] * change[LEVEL]) ** 2
        difference += (tested.prior_mean - asked.prior_mean)[:, LEVEL] ** 2 + of_weights.sum(axis=1)
        difference += 2 * prior.material_covariance[LEVEL][LEVEL] * ~is_own.to_numpy()
        difference += (
            2 * prior.campaign_covariance[LEVEL][LEVEL] * ~is_kin.fill_null(False).to_numpy()
        )
    if is_own.any():
        materials = posterior.materials
        kernels = Kernels(materials, owner, materials.stored_scales()[owner])
        own = materials.series.positions[materials.series.material == owner]
        variogram = kernels.variogram(own[None], asked.positions[None])[0, :, :, 0]
        difference[is_own.to_numpy()] += prior.sibling_directions[LEVEL] ** 2 @ variogram
    relation = np.select(
        [difference < LEAST_EFFECT**2, is_own, is_kin.fill_null(False)],
        ["own", "material", "campaign"],
        "family",
    )
    return table.select(
        *SERIES,
        relation=pl.Series(relation, dtype=pl.String),
        tests=pl.col("load").list.len(),
        difference_log10=np.sqrt(difference),
    ).sort("difference_log10", "tests", descending=[False, True], maintain_order=True)
