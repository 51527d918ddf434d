"""The regressors of a curve's parameters: physical quantities, and the words of closed lists."""

from itertools import pairwise

import numpy as np
import polars as pl

from cyclewise.ml.life.coordinates import AXIS, LOG_SCALES, SCALES
from cyclewise.ml.life.handbook import LEAST_SHARE, NOTCH_EXPONENT, STRONGEST_MPA, Sheet
from cyclewise.ml.life.inputs import distinct
from cyclewise.ml.life.priors import FamilyPrior
from cyclewise.vocabulary.fields import DERIVED, ORDINARY, STRENGTHS
from cyclewise.vocabulary.words import JOINED, OTHER, word_for

# The buckling parameter (L/d) sqrt(fy/100) of a usual bar, and one at which no bar buckles.
USUAL_BUCKLING, NO_BUCKLING = 18.0, 6.0
# Gaussian bumps along log2 of the buckling parameter let its effect curve and level off.
BUMPS, BUMP_WIDTH = np.linspace(-1.5, 1.5, 5), 1.5
# A unit of warmth is 500 °C for a steel, and the same share of the way to melting for others.
WARMTH_UNITS = 2.8
# Walker's exponent where nothing says otherwise, and the range that FKM's M may move it over.
WALKER, WALKER_RANGE = 0.37, (0.25, 0.5)
# Under strain, the decades of life lost to a unit of creep, and per decade
# that a hold adds to the cycle's time.
HEAT_DECADES, HOLD_EXPONENT = 0.55, 0.2
# The fatigue strength of the mean curve of wrought metals, in MPa.
USUAL_FATIGUE_MPA = 270.0
# The greatest that counts in a corrosive medium: a mild steel's.
CORRODING_MPA = 180.0

# Between these shares of the way to melting, heat relaxes the residual stress of peening.
RELAXATION = (0.1, 0.25)
_PEENED = "surface_class:peened"

# The fields whose words have effects. A word's feature is called `field:word`.
WORDED = ["material_class", "joint", *DERIVED]
_PRECEDENCE = pl.Enum(
    ["bars", "strain", "welded", "printed", "wrought", "stress", "force", "moment"]
)
_NOT_METALS = ["composite", "polymer", OTHER]


class Features:
    """The features of some curves. `coordinates` are those of their fields, NaN where unknown.

    `states_notch` says whether each curve's material gives a Kt. A weld that gives none has a notch
    all the same, so the two kinds have different levels.
    """

    def __init__(self, sheet: Sheet, coordinates: np.ndarray, states_notch: np.ndarray) -> None:
        self.sheet = sheet
        first, self.text = distinct(sheet.curves[WORDED])
        self.words = [_words(row) for row in sheet.curves[WORDED][first].rows(named=True)]
        self.numbers = _numbers(sheet, coordinates)
        self.numbers["stated_notch"] = states_notch * self.column("welded")

    def column(self, name: str) -> np.ndarray:
        if name in self.numbers:
            return self.numbers[name]
        return np.array([name in words for words in self.words], dtype=float)[self.text]

    def prior_mean(self, prior: FamilyPrior) -> np.ndarray:
        """(curves, parameters): the family's mean, plus the effects of each curve's features."""
        effects, nil = prior.effects, [0.0] * prior.directions.shape[1]
        of_words = [
            np.sum([nil, *(effects.get(word, nil) for word in own if word not in self.numbers)], 0)
            for own in self.words
        ]
        of_numbers = np.array([*self.numbers.values()]).T @ [
            effects.get(name, nil) for name in self.numbers
        ]
        moved = (np.array(of_words)[self.text] + of_numbers) @ prior.directions.T
        return prior.mean + moved + sum(self.strain_life(prior).values())

    def strain_life(self, prior: FamilyPrior) -> dict[str, np.ndarray]:
        """What the data sheet, heat and the surface each add to a strain-life curve's parameters.

        Heat lowers both lines, a hold shortens all lives, and the rest tilt the elastic line.
        """
        if not prior.follows_strain_life:
            return {}
        sheet, lives = self.sheet, 2 * 10 ** np.array([prior.pivot, *prior.knots])[:, None]

        def parameters(*constants: np.ndarray) -> np.ndarray:
            elastic, b, plastic, c = constants
            lines = elastic * lives**b, plastic * lives**c
            slopes = -(b * lines[0] + c * lines[1]) / sum(lines)
            own = np.vstack([np.log10(sum(lines)[0]), np.log(slopes[1:])]).T
            return np.hstack([own, np.tile(prior.mean[len(lives) :], (len(own), 1))])

        law = sheet.strain_life()
        curves = {"": np.array(prior.mean), "data_sheet": parameters(*law)}
        # An unstated modulus halves on the way to melting, and a hot one goes with a cold strength.
        stiffness = np.where(np.isnan(sheet["modulus_gpa"]), 1 - sheet.warmth / 2, 1)
        law[0] *= np.minimum(np.maximum(sheet.hot_strength, LEAST_SHARE) / stiffness, 1)
        law[[0, 2]] *= 10 ** (law[[1, 3]] * HEAT_DECADES * sheet.creep * ~sheet.is_hot_sheet)
        curves["temperature"] = parameters(*law)
        law[[0, 2]] *= 10 ** (law[[1, 3]] * HOLD_EXPONENT * self.numbers["hold"])
        curves["hold"] = parameters(*law)
        for name in ("roughness", "size"):
            law[1] += self.numbers[name] / np.log10(2e6)
            curves[name] = parameters(*law)
        return {name: curves[name] - curves[before] for before, name in pairwise(curves)}


def family_of(curves: pl.DataFrame) -> pl.Series:
    """The family that each curve's closed lists and control put it in."""
    made, lit = pl.col("process_class"), pl.lit
    has_strength = pl.coalesce(STRENGTHS).is_not_null()
    return curves.select(
        pl.when(pl.col("slenderness").is_not_null(), control="strain")
        .then(lit("bars"))
        .when(pl.col("control") != "stress")
        .then("control")
        .when(made.is_in(JOINED))
        .then(lit("welded"))
        .when(made == "printed")
        .then(made)
        .when(has_strength & ~pl.col("material_class").is_in(_NOT_METALS))
        .then(lit("wrought"))
        .otherwise("control")
    ).to_series()


def family_of_materials(tests: pl.DataFrame) -> pl.Series:
    """The family of each test's material: the first that any of its tests suggests."""
    names = tests.select("material", "control", name=family_of(tests).cast(_PRECEDENCE))
    return names.select(pl.min("name").over("material", "control").cast(pl.String))["name"]


def physical(name: str, coordinates: np.ndarray) -> np.ndarray:
    """A field's values, from their coordinates."""
    usual, large = LOG_SCALES[name]
    return usual * 10 ** (large * coordinates[:, AXIS[name]])


def _words(row: dict[str, str | None]) -> list[str]:
    words = row | {"joint": word_for("joint", row["joint"])}
    named = [
        f"{field}:{word}" for field, word in words.items() if word and word != ORDINARY.get(field)
    ]
    return [*named, "welded"] if row["process_class"] in JOINED else named


def _numbers(sheet: Sheet, coordinates: np.ndarray) -> dict[str, np.ndarray]:
    def along(name: str) -> np.ndarray:
        return coordinates[:, AXIS[name]]

    yielding, tensile = map(along, STRENGTHS)
    scale, has_class = SCALES["tensile_strength_mpa"], ~sheet.says("material_class", None, OTHER)
    # The two strengths move together, so their mean and their ratio are used instead.
    stated = (np.fmin(yielding, tensile) + np.fmax(yielding, tensile)) / 2
    usual = np.where(has_class, scale(sheet.tensile), 0)
    strength = np.where(np.isnan(stated), usual, stated + scale(sheet.cold) - scale(sheet.stated))
    strength = np.minimum(strength, scale(np.array(STRONGEST_MPA)))
    has_sheet = ~np.isnan(stated) & ~sheet.says("material_class", None, *_NOT_METALS)
    has_sheet &= sheet.says("process_class", None, "wrought") | sheet.says(
        "material_class", "cast iron"
    )
    walker = np.clip(np.log2(1 + sheet.mean_sensitivity), *WALKER_RANGE)
    mean, notch = along("load_ratio"), sheet.notch_factor
    peening = sheet.says("surface_class", "peened") * np.interp(sheet.warmth, RELAXATION, (1, 0))
    joints = set(sheet.curves["joint"].drop_nulls())
    is_unlisted = sheet.says("joint", *(text for text in joints if not word_for("joint", text)))
    numbers = {
        "intercept": np.ones(len(coordinates)),
        "temperature": WARMTH_UNITS * sheet.warmth,
        "hot_strength": (softening := np.log10(np.maximum(sheet.hot_strength, LEAST_SHARE))),
        "half_strength": np.minimum(softening - np.log10(0.5), 0),
        "stated_hot_strength": np.log10(np.maximum(sheet.known_strength, 0.5)),
        "hot_fatigue": np.log10(sheet.hot_fatigue),
        "mean_stress": mean,
        "mean_sensitivity": mean * (walker / WALKER - 1),
        "laminate_compression": sheet.says("material_class", "composite") * np.minimum(mean, 0),
        "mean_strain": along("strain_ratio"),
        # Decades of the time that a hold adds to a cycle of ten seconds, where the metal creeps.
        "hold": sheet.creep * np.log10(1 + sheet["hold_time_s"] / 10),
        "frequency": along("frequency_hz"),
        "strain_rate": along("strain_rate_per_s"),
        "notch": (doublings := np.minimum(np.log10(notch) / NOTCH_EXPONENT / 0.3, 5)),
        "sharp_notch": np.maximum(doublings - 2, 0),
        "roughness": -np.log10(1 + (1 / sheet.roughness_factor - 1) / notch),
        "size": np.log10(sheet.size_factor),
        "thickness": along("thickness_mm"),
        "thick_plate": np.log10(np.maximum(sheet["thickness_mm"] / 25, 1)),
        "diameter": along("diameter_mm"),
        "data_sheet": np.log10(sheet.fatigue_strength / USUAL_FATIGUE_MPA),
        # In a corrosive medium a strong metal is no better than a mild one.
        "corroding_strength": sheet.says("environment_class", "corrosive")
        * np.log10(np.maximum(sheet.fatigue_strength / CORRODING_MPA, 1)),
        # Design values have held for metals in air, and for their welds.
        "is_ordinary": ~sheet.says("environment_class", "corrosive", OTHER)
        & ~sheet.says("material_class", "composite", "polymer")
        & ~(sheet.says("process_class", "other joint") & is_unlisted),
        "strength": strength,
        "high_strength": np.clip((sheet.cold - 1200) / 400, 0, 1.5),
        "treated_strength": strength * (peening + sheet.says("surface_class", "dressed")),
        _PEENED: peening,
        "no_strength": np.isnan(stated),
        "nothing_known": np.isnan(stated) & ~has_class,
        "hot_sheet": sheet.creep * sheet.is_hot_sheet,
        "has_sheet": has_sheet,
        "no_sheet": ~has_sheet,
        "loose_rule": np.isnan(tensile) | ~sheet.says("material_class", "steel"),
        "hardening": np.clip(2.5 * (tensile - yielding), -2, 4),
        "elongation": along("elongation_pct"),
        "bending": sheet.is_bent,
        "torsion": sheet.shear < 1,
        "shear": np.log10(sheet.shear),
    }
    numbers = {name: np.where(np.isnan(value), 0.0, value) for name, value in numbers.items()}
    # Dhakal and Maekawa's buckling parameter, as log2 of its ratio to a usual bar's.
    decades = 0.3 * np.nan_to_num(along("slenderness")) + 0.1 * np.nan_to_num(yielding)
    buckling = np.maximum(decades / np.log10(2), np.log2(NO_BUCKLING / USUAL_BUCKLING))
    bounded = 2 * np.tanh(buckling / 2)
    return (
        numbers
        | {"buckling": buckling}
        | {
            f"bump {number}": np.exp(-(((buckling - centre) / BUMP_WIDTH) ** 2) / 2)
            for number, centre in enumerate(BUMPS)
        }
        | {f"buckling x {n}": bounded * numbers[n] for n in ("strength", "hardening", "diameter")}
    )
