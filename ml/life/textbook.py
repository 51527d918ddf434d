"""The priors that are set from physical knowledge. docs/life-model.md gives the reasons.

An effect or a deviation lists the four directions of `priors.py`: level, slope, knee and scatter.
Effects are per unit of the scales in `coordinates.py`.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from cyclewise.ml.life.features import BUMPS, USUAL_FATIGUE_MPA
from cyclewise.ml.life.handbook import BENDING_GAIN
from cyclewise.ml.life.priors import DIRECTIONS, Effect, FamilyPrior, Priors
from cyclewise.ml.life.spline import KNOTS, LEVEL, PARAMETERS, SCATTER, SLOPES, TREND
from cyclewise.vocabulary.fields import CONDITIONS, FIELD_TABLE


def _table(**rows: tuple[float, ...]) -> dict[str, Effect]:
    return {name: [*row, *[0.0] * (DIRECTIONS - len(row))] for name, row in rows.items()}


def _covariances(
    *,
    level: float,
    slope: float,
    correlation: float,
    bend: float,
    steps: list[float],
    scatter: float,
    trend: float,
    campaign_share: float,
    drops: Sequence[float] = (0,) * KNOTS,
) -> dict[str, Any]:
    """The covariance of curves, from deviations, split between their campaign and their material.

    The log slope departs as a whole, by a smooth `bend`, and by a random walk outwards from the
    middle knot with `steps`. Steeper curves scatter more in load, and less so where they level off.
    `level` holds at the life by which each knot's slope has taken `drops` off the pivot's strength.
    """
    root = np.zeros((PARAMETERS, KNOTS + 4))
    root[LEVEL, :2] = level * correlation, level * np.sqrt(1 - correlation**2)
    root[SLOPES, 0] = slope
    root[SLOPES, 2] = bend * np.array([1.3, 1, 0.5, 0, -0.35, -0.7, -1, -1.2, -1.3])
    knot = np.arange(KNOTS)
    for gap, step in enumerate(steps):
        root[SLOPES, 3 + gap] = step * (knot <= gap if gap < 3 else knot > gap)
    root[LEVEL] += drops @ root[SLOPES]
    root[SCATTER, 0], root[SCATTER, -2] = 0.7 * slope, scatter
    root[TREND, 3:], root[TREND, -1] = 0.25 * (root[SLOPES][7] - root[SLOPES][3])[3:], trend
    total = root @ root.T
    return {
        "campaign_covariance": (campaign_share * total).tolist(),
        "material_covariance": ((1 - campaign_share) * total).tolist(),
    }


def _mean(load: float, slopes: list[float], scatter: float, trend: float) -> list[float]:
    """`scatter` is the logistic scale of log10 strength."""
    return [np.log10(load).item(), *np.log([*slopes, scatter]).tolist(), trend]


_SPREADS = _table(
    temperature_c=(0.08, 0.25, 0.25, 0.75),
    stress_concentration=(0.09, 0.2, 0.15, 0.35),
    load_ratio=(0.05, 0.15, 0.1, 0.55),
    strain_ratio=(0.05, 0.1, 0.1, 0.2),
    hold_time_s=(0.1, 0.15, 0.15, 0.3),
    frequency_hz=(0.05, 0.1, 0.1, 0.2),
    strain_rate_per_s=(0.08, 0.1, 0.1, 0.2),
    slenderness=(0.025, 0.04, 0.04, 0.05),
    thickness_mm=(0.08, 0.1, 0.05, 0.2),
    roughness_rz_um=(0.04, 0.08, 0.08, 0.15),
    notch_radius_mm=(0.04, 0.08, 0.08, 0.15),
    diameter_mm=(0.025, 0.05, 0.05, 0.1),
    yield_strength_mpa=(0.02, 0.04, 0.04, 0.1),
    tensile_strength_mpa=(0.02, 0.04, 0.04, 0.1),
    elongation_pct=(0.015, 0.03, 0.03, 0.1),
    modulus_gpa=(0.01, 0.02, 0.02, 0.05),
    loading=(0.08, 0.15, 0.1, 0.35),
    environment=(0.015, 0.03, 0.05, 0.1),
    environment_class=(0.1, 0.2, 0.3, 0.65),
    surface_class=(0.05, 0.1, 0.1, 0.2),
    process_class=(0.08, 0.1, 0.1, 0.2),
    material_class=(0.1, 0.2, 0.2, 0.3),
    surface=(0.08, 0.15, 0.15, 0.3),
    joint=(0.12, 0.2, 0.15, 0.3),
    treatment=(0.07, 0.15, 0.15, 0.3),
    campaign=(0.03, 0.06, 0.06, 0.2),
    material=(0.06,),
    batch=(0.025, 0.05, 0.05, 0.15),
    descriptor=(0.07, 0.15, 0.15, 0.3),
    interaction=(0.015, 0.03, 0.03, 0.05),
)
_BATCHES = ("campaign", "batch", "interaction")
_CORROSIVE, _CLASS = "environment_class:corrosive", "material_class:{}"
_HARSH = _table(temperature=(-0.1, 0, 0, 0.1), hold=(-0.07,), **{_CORROSIVE: (-0.08, 0.15, -0.3)})
_CONDITION_SD = _table(
    **dict.fromkeys(
        ("temperature", "frequency", "bending", "torsion", _CORROSIVE, "notch"), (0.05, 0.08)
    ),
    **dict.fromkeys(("strength", "hardening", "elongation", "diameter"), (0.04, 0.05)),
    hold=(0.025, 0.04),
)
_CLASSES = [_CLASS.format(name) for name in FIELD_TABLE["material_class"].choices[:-1]]
_CLASS_EFFECTS = _table(
    **{
        _CLASS.format(name): effect
        for name, effect in {
            "steel": (0.02, -0.1, 0.4),
            "stainless steel": (0.0, -0.15, 0.1),
            "cast iron": (0.0, -0.1, 0.3),
            "aluminium": (-0.04, 0.1, -0.3),
            "titanium": (0.04, -0.1, 0.1),
            "nickel": (-0.02, 0.0, -0.1),
            "copper": (0.0, 0.1, -0.3),
            "composite": (-0.05, -0.35, -0.6),
            "polymer": (-0.05, 0.0, -0.3),
        }.items()
    }
)
# A factor on the fatigue strength counts in full at ten million cycles, and less at short lives.
_LONG_LIFE = (0.83, -1.7)
_UNDER_STRESS = _HARSH | _table(
    # Heat and corrosion take the fatigue limit away.
    temperature=(0, 0, -0.5, 0.1),
    **{_CORROSIVE: (-0.08, 0.15, -1.0)},
    # Fatigue strength follows a stated hot strength as it does a cold one. It follows the class's
    # less, as that is a value for design in fire, and either in full below half the cold strength.
    hot_strength=(0.45,),
    stated_hot_strength=(0.3,),
    half_strength=(0.55,),
    # FKM's is a factor for design. Half of it is a median, where the rest of FKM does not apply.
    hot_fatigue=(0.5,),
    hold=(-0.04,),
    mean_stress=(-0.11,),
    # A compressive mean closes a metal's cracks, but harms a laminate as a tensile one does.
    laminate_compression=(0.24,),
    notch=(-0.19, 0.25),
    # Past a Kt of 4 the curve steepens no further, or its short lives would grow longer.
    sharp_notch=(0, -0.25),
    roughness=_LONG_LIFE,
    size=_LONG_LIFE,
    # A very strong metal breaks from inclusions, and has no fatigue limit.
    high_strength=(0, 0, -0.5),
    bending=(np.log10(BENDING_GAIN).item(),),
    **{"surface_class:peened": (0.05, -0.1), "surface_class:hardened": (0.05, -0.1)},
)

STRESS = FamilyPrior(
    description="any material under stress, set wide",
    knots=[2.5, 4.0, 4.8, 5.4, 5.8, 6.2, 6.6, 7.2, 8.5],
    pivot=5.5,
    knee_profile=[0, 0, 0, 0, -0.2, -0.6, -0.9, -1, -1],
    mean=_mean(240, [0.08, 0.11, 0.12, 0.115, 0.105, 0.085, 0.065, 0.05, 0.04], 0.014, 0.0),
    **_covariances(
        level=0.2,
        slope=0.49,
        correlation=-0.4,
        bend=0.3,
        steps=[0.4, 0.35, 0.3, 0.5, 0.85, 0.95, 0.6, 0.4],
        scatter=0.46,
        trend=0.1,
        campaign_share=0.35,
    ),
    level_sd={"nothing_known": 0.25},
    effects=_UNDER_STRESS
    | _CLASS_EFFECTS
    | _table(strength=(0.15,), thickness=(-0.02,), torsion=(-0.18,), welded=(-0.3, 0.5)),
    effect_sd=_CONDITION_SD
    | _table(
        **dict.fromkeys(_CLASSES, (0.06, 0.12)),
        **dict.fromkeys(("roughness", "size"), (0.3,)),
        intercept=(0.1, 0.2, 0.25, 0.25),
        mean_stress=(0.03, 0.05),
        thickness=(0.04, 0.05),
        no_strength=(0.06, 0.08),
    ),
    spreads={
        name: [*row, 0.001 if name in _BATCHES else row[0] / 2] for name, row in _SPREADS.items()
    },
    learned_from=[],
    # Residual stress governs how the learned sets' curves differ with the ratio. Others have less.
    # Too few of them differ in temperature, and a weld has less of a fatigue limit to corrode away.
    learned_spreads=[
        *(
            name
            for name in CONDITIONS
            if name not in ("load_ratio", "temperature_c", "environment_class")
        ),
        "descriptor",
    ],
)


def _through_the_rule(effect: Effect) -> Effect:
    """A class's shape, at the level that gives the usual fatigue strength at ten million cycles."""
    curve = np.array([STRESS.mean + STRESS.directions @ [0, *effect[1:]]])
    strength = np.interp(7, STRESS.spline.grid, STRESS.spline.strengths(curve)[0])
    return [(np.log10(USUAL_FATIGUE_MPA) - strength).item(), *effect[1:]]


# A metal with a data sheet has the handbook's fatigue strength.
WROUGHT = replace(
    STRESS,
    description="metals with a data sheet, centred on the FKM guideline",
    designs_if="is_ordinary",
    **_covariances(
        level=0.062,
        slope=0.47,
        correlation=-0.6,
        bend=0.3,
        steps=[0.4, 0.35, 0.3, 0.5, 0.8, 0.85, 0.6, 0.4],
        scatter=0.44,
        trend=0.1,
        campaign_share=0.35,
        drops=[0, 0, 0, 0.011, 0.035, 0.024, 0.012, 0, 0],
    ),
    level_sd={"loose_rule": 0.06, "high_strength": 0.1},
    spreads=STRESS.spreads | {"load_ratio": [0.025, 0.15, 0.15, 0.2, 0.015]},
    # Defects or an undeclared joint put many a metal far under the rule.
    level_odds=[0, 0, 0.6, 0.3, 0.1],
    weak_direction=(1, -1.7, -1, 0),
    effects=_UNDER_STRESS
    | {name: _through_the_rule(_CLASS_EFFECTS.get(name, [0.0] * DIRECTIONS)) for name in _CLASSES}
    | _table(
        data_sheet=(1,),
        corroding_strength=(-1,),
        notch=(-0.2, 0.4),
        sharp_notch=(0, -0.4),
        hot_strength=(1,),
        stated_hot_strength=(),
        half_strength=(),
        hot_fatigue=(1,),
        shear=(1,),
        # FKM's statistical size factor for a steel, from the thickness at which a weld's begins.
        thick_plate=tuple(-2 / 30 * one for one in _LONG_LIFE),
        mean_sensitivity=(-0.11,),
    ),
    effect_sd=_table(
        **dict.fromkeys(("temperature", "torsion", _CORROSIVE, "notch"), (0.05, 0.08)),
        **dict.fromkeys(("strength", "hardening", "bending", "hold", "frequency"), (0.015, 0.04)),
        **dict.fromkeys(_CLASSES, (0.02, 0.08)),
        **dict.fromkeys(("roughness", "size"), (0.3,)),
        **dict.fromkeys(("loose_rule", "high_strength"), (0.02, 0.2, 0.2, 0.25)),
        # A metal that is stronger than the rule when hot, or in a medium, need not be so elsewhere.
        corroding_strength=(0.7,),
        hot_strength=(0.4,),
        hot_fatigue=(0.6,),
        intercept=(0.02, 0.12, 0.2, 0.2),
        mean_stress=(0.025, 0.05),
    ),
)

# Welds and printed alloys take their means, covariances and effects from the learned file. Its
# intercepts rest on hundreds of papers, so a few more campaigns move them little. Their mean curves
# have no fatigue limit to lose.
PRINTED = replace(
    STRESS,
    description="printed alloys, learned from published tests",
    designs_if="is_ordinary",
    level_sd={"nothing_known": 0.1},
    learned_spreads=[*CONDITIONS, "descriptor"],
    effects=STRESS.effects
    | _table(temperature=(0, 0, 0, 0.1), high_strength=(), welded=())
    | {_CORROSIVE: _HARSH[_CORROSIVE]},
    effect_sd=_table(
        intercept=(0.015, 0.03, 0.04, 0.05),
        **dict.fromkeys(
            ("temperature", "mean_stress", "notch", "strength", _CORROSIVE), (0.03, 0.04)
        ),
    ),
)
# A weld breaks at its toe or root, whatever the plate's finish. Eurocode 3 has (25 / t)^0.2.
WELDED = replace(
    PRINTED,
    description="welded joints, learned from published tests",
    effects=PRINTED.effects | _table(roughness=(), size=(), sharp_notch=(), thick_plate=(-0.2,)),
)

# A part's load says nothing of its stress, so only its own tests can give the level of its curve.
PARTS = replace(
    STRESS,
    description="parts under a force or a moment, whose level only their tests give",
    mean=[1.0, *STRESS.mean[1:]],
    material_covariance=(STRESS.material_covariance + np.diag(9 * np.eye(PARAMETERS)[0])).tolist(),
)

# The data sheet gives the level and the slopes, as the sum of an elastic and a plastic line.
STRAIN = FamilyPrior(
    description="strain-life curves, centred on the Uniform Material Law or the Medians method",
    designs_if="has_sheet",
    knots=[1.0, 2.3, 3.1, 3.7, 4.3, 4.9, 5.5, 6.3, 7.5],
    pivot=3.5,
    knee_profile=[0.5, 0.4, 0.15, -0.05, -0.4, -0.7, -0.9, -1, -1],
    mean=_mean(0.0055, [0.5, 0.44, 0.36, 0.3, 0.235, 0.17, 0.125, 0.09, 0.07], 0.023, -0.15),
    follows_strain_life=True,
    **_covariances(
        level=0.08,
        slope=0.24,
        correlation=0.2,
        bend=0.15,
        steps=[0.2, 0.2, 0.2, 0.22, 0.35, 0.45, 0.45, 0.4],
        scatter=0.5,
        trend=0.22,
        campaign_share=0.35,
    ),
    level_sd={"no_sheet": 0.14, "hot_sheet": 0.18},
    effects=_HARSH
    | _table(
        temperature=(0, 0, 0, 0.1),
        hold=(),
        thick_plate=(),
        mean_strain=(-0.02,),
        notch=(-0.2,),
        strain_rate=(0.05,),
        welded=(-0.12,),
        torsion=(0.2,),
    ),
    effect_sd=_CONDITION_SD
    | _table(
        **dict.fromkeys(_CLASSES, (0.03, 0.08)),
        **dict.fromkeys(("strength", "hardening", "elongation", "diameter"), (0.015, 0.04)),
        intercept=(0.03, 0.12, 0.15, 0.3),
        no_sheet=(0.11, 0.2, 0.15),
        mean_strain=(0.04, 0.05),
        strain_rate=(0.05, 0.05),
        welded=(0.08, 0.1),
        temperature=(0.03, 0.08),
        hold=(0.015, 0.03),
    ),
    spreads=_SPREADS
    | _table(
        temperature_c=(0.07, 0.2, 0.25, 0.35),
        hold_time_s=(0.05, 0.08, 0.1, 0.15),
        campaign=(0.04, 0.06, 0.06, 0.2),
    ),
    learned_from=[],
)

BARS = FamilyPrior(
    description="reinforcing bars that can buckle",
    knots=[0.0, 0.6, 1.1, 1.6, 2.1, 2.6, 3.2, 4.2, 6.0],
    pivot=1.7,
    knee_profile=[1.2, 0.9, 0.4, -0.1, -0.6, -1, -1.2, -1.2, -1.2],
    mean=_mean(0.016, [0.62, 0.58, 0.54, 0.49, 0.44, 0.39, 0.33, 0.23, 0.12], 0.024, 0.0),
    **_covariances(
        level=0.11,
        slope=0.07,
        correlation=0,
        bend=0.03,
        steps=[0.04] * 6 + [0.2, 0.4],
        scatter=0.35,
        trend=0.05,
        campaign_share=0.35,
    ),
    level_sd={"nothing_known": 0.03},
    effects=_HARSH | _table(buckling=(-0.2,), strength=(-0.05,), notch=(-0.2,), welded=(-0.12,)),
    effect_sd=_CONDITION_SD
    | _table(
        intercept=(0.4, 0.3, 0.2, 0.4),
        mean_strain=(0.05, 0.03),
        strength=(0.15, 0.1),
        buckling=(0.2, 0.12, 0.1),
        **{f"bump {number}": (0.22, 0.5, 0.2) for number in range(len(BUMPS))},
        **{f"buckling x {name}": (0.03, 0.02) for name in ("strength", "hardening", "diameter")},
    ),
    spreads=_SPREADS,
    learned_from=[],
)

TEXTBOOK = Priors(
    families={
        "bars": BARS,
        "strain": STRAIN,
        "stress": STRESS,
        "wrought": WROUGHT,
        "welded": WELDED,
        "printed": PRINTED,
        "force": PARTS,
        "moment": PARTS,
    },
    scales=[1 / 1000, 1 / 8, 1.0, 8.0, 100.0],
    descriptor_odds=[0.45, 0.1, 0.35, 0.09, 0.01],
    batch_odds=[1e-4, 0.1, 0.8, 0.09, 0.01],
    condition_odds=[0, 0, 0.8, 0.17, 0.03],
    material_odds=[0, 0, 0.93, 0.06, 0.01],
    scatter_odds=[0, 0, 0.5, 0.5, 0],
    outlier_z=7.0,
)

LEARNED = Path(__file__).with_name("learned_priors.json")


@cache
def built_in() -> Priors:
    return TEXTBOOK.with_learned(json.loads(LEARNED.read_text(encoding="utf-8")))
