"""What `LifeModel` reads off the posterior of one part of a question. Arrays have its rows."""

from statistics import NormalDist

import numpy as np
import polars as pl

from cyclewise.ml.life import CEILING, FLOOR
from cyclewise.ml.life.handbook import CRYOGENIC_C
from cyclewise.ml.life.questions import Part
from cyclewise.ml.life.static import STRENGTH_OF
from cyclewise.vocabulary.curves import SAME_TEMPERATURE_C
from cyclewise.vocabulary.fields import AMPLITUDES

Columns = dict[str, np.ndarray | pl.Series]
ASSESSMENT = {
    **dict.fromkeys(["cycles_median", "cycles_lower", "cycles_upper"], pl.Float64),
    **dict.fromkeys(["scatter_log10", "curve_sd_log10"], pl.Float64),
    "extrapolated": pl.Boolean,
    "extrapolates_in": pl.String,
    "static_failure": pl.Boolean,
}
WITH_DESIGN = ASSESSMENT | {"cycles_design": pl.Float64}
STRENGTH = dict.fromkeys(
    [
        *("load_median", "load_lower", "load_upper", "load_design", "median_lower", "median_upper"),
        *("load_sd_log10", "load_scatter_log10"),
    ],
    pl.Float64,
)
RULE = {"rule": pl.String, "load_rule": pl.Float64}
SCOPE = {
    "static_limit": pl.Float64,
    "limited_by": pl.String,
    **dict.fromkeys(["gives_life", "gives_design", "is_hot_strength"], pl.Boolean),
}
SUPPORT = {
    **dict.fromkeys(["least_load", "greatest_load", "shortest_life", "longest_life"], pl.Float64),
    "extrapolates_in": pl.String,
}
_SECTION = {"material", "diameter_mm", "thickness_mm"}
# Chances are interpolated between these log odds, and so lie between 6e-6 and 1 - 6e-6.
_LOGITS = 12 * np.sinh(np.linspace(-2, 2, 49)) / np.sinh(2)


def assessment(part: Part, loads: np.ndarray, level: float) -> Columns:
    log_load, quantiles = np.log10(loads), part.quantiles
    median, lower, upper, weak, low = (
        part.log_life(strengths, log_load)
        for strengths in (
            quantiles.median,
            quantiles.specimen((1 - level) / 2),
            quantiles.specimen((1 + level) / 2),
            quantiles.scattered(-1),
            quantiles.curve(NormalDist().cdf(-1)),
        )
    )
    reasons = part.support.extrapolates_in(AMPLITUDES[part.control], part.curve, log_load)
    columns = [*map(_cycles, (median, lower, upper)), median - weak, median - low]
    flags = [reasons != "", reasons, loads > static_limit(part)]
    return dict(zip(ASSESSMENT, columns + flags, strict=True))


def with_design(
    part: Part,
    loads: np.ndarray,
    level: float = 0.9,
    survival: float = 0.95,
    confidence: float = 0.9,
) -> Columns:
    design = design_life(part, loads, survival, confidence)
    return assessment(part, loads, level) | {"cycles_design": design}


def median_life(part: Part, loads: np.ndarray) -> np.ndarray:
    return _cycles(part.log_life(part.quantiles.median, np.log10(loads)))


def design_life(part: Part, loads: np.ndarray, survival: float, confidence: float) -> np.ndarray:
    log_life = part.log_life(part.quantiles.design(survival, confidence), np.log10(loads))
    return np.where(_has_design(part) | ~part.is_solid, _cycles(log_life), np.nan)


def strength(
    part: Part, log_life: np.ndarray, level: float, survival: float, confidence: float
) -> Columns:
    quantiles, ends = part.quantiles, ((1 - level) / 2, (1 + level) / 2)
    tables = [
        quantiles.median,
        *map(quantiles.specimen, ends),
        quantiles.design(survival, confidence),
        *map(quantiles.curve, ends),
        np.sqrt(quantiles.variance),
        quantiles.median - quantiles.scattered(-1),
    ]
    *loads, sd, scatter = (part.log_load(one, log_life) for one in tables)
    capped = 10 ** np.minimum(loads, quantiles.log_limit[part.curve])
    found = dict(zip(STRENGTH, [*capped, sd, scatter], strict=True))
    design = np.where(_has_design(part), found["load_design"], np.nan)
    return found | {"load_design": np.where(part.is_solid, design, 0)}


def survival(part: Part, loads: np.ndarray, log_life: np.ndarray) -> np.ndarray:
    log_load, tables = np.log10(loads), map(part.quantiles.specimen, 1 / (1 + np.exp(-_LOGITS)))
    strengths = np.array([part.log_load(one, log_life) for one in tables])
    above = np.clip((strengths < log_load).sum(axis=0), 1, len(_LOGITS) - 1)
    low, high = (strengths[index, np.arange(len(loads))] for index in (above - 1, above))
    share = np.clip((log_load - low) / np.maximum(high - low, 1e-12), 0, 1)
    logit = _LOGITS[above - 1] + share * np.diff(_LOGITS)[above - 1]
    holds = part.is_solid & (log_load <= part.quantiles.log_limit[part.curve])
    return holds / (1 + np.exp(logit))


def static_limit(part: Part) -> np.ndarray:
    return part.posterior.static_limits.amplitude[part.curve]


def rule(part: Part, log_life: np.ndarray) -> Columns:
    posterior = part.posterior
    rows, owner = posterior.sheet.curves[part.curve], posterior.curves.material[part.curve]
    names, loads = posterior.materials.strengths.sheet(rows, owner).rule(part.control, 10**log_life)
    return {"rule": pl.Series(names).set(pl.Series(np.isnan(loads)), None), "load_rule": loads}


def scope(part: Part) -> Columns:
    limit, sheet = static_limit(part), part.posterior.sheet
    cause = part.posterior.static_limits.cause[part.curve]
    return {
        "static_limit": limit,
        "limited_by": pl.Series(cause).set(pl.Series(np.isinf(limit)), None),
        "gives_life": _is_sized(part) & part.is_solid,
        "gives_design": _has_design(part) & part.is_solid,
        "is_hot_strength": (sheet.is_hot & ~sheet.is_as_tested)[part.curve],
    }


def support(part: Part) -> Columns:
    reasons = pl.Series([", ".join(names) for names in part.support.reasons])
    columns = [*10 ** part.support.ranges[part.curve].T, reasons.gather(part.curve)]
    return dict(zip(SUPPORT, columns, strict=True))


def _is_sized(part: Part) -> np.ndarray:
    """A force or a moment holds only for the section that was tested."""
    if part.control in STRENGTH_OF:
        return np.full(len(part.curve), True)
    return np.array([_SECTION.isdisjoint(own) for own in part.support.reasons])[part.curve]


def _has_design(part: Part) -> np.ndarray:
    posterior = part.posterior
    has_held = posterior.curves.features.column(posterior.family.prior.designs_if) > 0
    hottest_c = posterior.materials.strengths.hottest_c[posterior.curves.material]
    is_thawed = (hottest_c < CRYOGENIC_C) & (
        posterior.sheet.temperature > hottest_c + SAME_TEMPERATURE_C
    )
    return ((posterior.is_known | has_held) & ~is_thawed)[part.curve] & _is_sized(part)


def _cycles(log_life: np.ndarray) -> np.ndarray:
    return np.clip(10**log_life, FLOOR, CEILING)
