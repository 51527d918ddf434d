"""What engineers estimate from a data sheet. The priors are centred on it: see docs/handbook.md."""

import tomllib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from cyclewise.ml.life.coordinates import mean_over_amplitude
from cyclewise.vocabulary.fields import NUMBERS, ORDINARY, ROOM_TEMPERATURE_C, STRENGTHS
from cyclewise.vocabulary.words import JOINED, OTHER

CLASSES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
for _constants in CLASSES.values():
    _constants |= CLASSES.get(_constants.get("like"), {}) | _constants
# The roughness Rz in µm of a surface that gives none. FKM takes 200 for any skin. A surface that
# is named but not in the list counts as rough.
ROUGHNESS_UM = {
    **{
        "machined": 6.3,
        "smoothed": 25.0,
        "blasted": 50.0,
        "as-built": 100.0,
        "rough": 100.0,
        OTHER: 100.0,
    },
    **dict.fromkeys(("hot-rolled", "as-forged", "as-cast", "corroded"), 200.0),
}
# The largest standard specimen, in mm, and the ratio of 0.5 Rm in bending to 0.45 Rm in tension.
SPECIMEN_MM, BENDING_GAIN = 10.0, 0.5 / 0.45
# Fatigue strength stops rising with the tensile strength here, as inclusions take over.
STRONGEST_MPA = 1400.0
# The rules for room temperature hold up to here.
RULES_C = 100.0
# A warm curve's strength under this share of the cold one is a hot strength, if it lies within this
# share of the way from the expected hot one to the cold one: the class's, or what tests measured.
HOT_SHARE, CLASS_LEEWAY, MEASURED_LEEWAY = 0.9, 0.5, 0.25
# Under strain, so is one stated beside a modulus under this share of its metal's.
HOT_MODULUS = 0.8
# Below this temperature a metal can be much stronger than at room temperature.
CRYOGENIC_C = -60.0
# No curve falls below this share of the cold one. The static limit ends it.
LEAST_SHARE = 0.02
GREY_IRON_MPA = 350.0
USUAL_YIELD_RATIO = 500 / 620
# A notch of unknown radius has Kf = Kt to this power.
NOTCH_EXPONENT = 0.8
KNEE_CYCLES, SLOPE_K = 1e6, 5


class HotStrength(NamedTuple):
    """What a material's tests state: it has `share` of its cold strength at `up_to_c`, which is a
    curve's temperature or the highest that they reach. `stated_at_c` is the highest temperature at
    which they state the curve's own strength as a hot one."""

    share: np.ndarray | float = 1.0
    up_to_c: np.ndarray | float = ROOM_TEMPERATURE_C
    stated_at_c: np.ndarray | float = np.nan


_UNMEASURED = HotStrength()


class Sheet:
    """The data sheets of some curves, with an entry per curve and NaN for what is not known.

    `numbers` overrule the columns of `curves`. `cold_mpa` is the strength that tests give each
    curve at room temperature, without which a stated strength is taken to be a cold one. A material
    that was tested at `hottest_c`, where its class has no strength left, is not of that class. The
    class's loss of strength goes on from where the `measured` one ends.
    """

    def __init__(
        self,
        curves: pl.DataFrame,
        cold_mpa: np.ndarray,
        hottest_c: np.ndarray,
        numbers: Mapping[str, np.ndarray] = {},
        measured: HotStrength = _UNMEASURED,
    ) -> None:
        self.curves, self.tested_cold = curves, cold_mpa
        self._numbers = dict(zip(NUMBERS, curves[NUMBERS].to_numpy().T, strict=True)) | {**numbers}
        kinds = curves["material_class"].fill_null(OTHER).to_list()
        is_cast = curves["process_class"].eq_missing("cast").to_numpy()
        index = {name: number for number, name in enumerate(CLASSES)}
        cast = np.array([index.get(f"cast {name}", number) for name, number in index.items()])
        self.kind = np.array([index[kind] for kind in kinds], dtype=np.intp)
        self.kind = np.where(is_cast, cast[self.kind], self.kind)
        self.kind[self.at_temperature("hot_strength", hottest_c) == 0] = index[OTHER]
        self.temperature = self["temperature_c"]
        self.stated = stated_strength(*(self[name] for name in STRENGTHS))
        is_grey = np.where(np.isnan(cold_mpa), self.stated, cold_mpa) < GREY_IRON_MPA
        self.kind[is_grey & (self.kind == index["cast iron"])] = index["cast grey iron"]
        usual = self.at_temperature("hot_strength", self.temperature)
        is_soft = self["modulus_gpa"] < HOT_MODULUS * self.constant("least_modulus_gpa")
        is_soft &= self.says("control", "strain")
        implied = np.where(is_soft, self.stated / np.maximum(usual, LEAST_SHARE), np.nan)
        is_alone, cold_mpa = np.isnan(cold_mpa), np.where(np.isnan(cold_mpa), implied, cold_mpa)
        expected = self._onwards(measured.share, measured.up_to_c)
        leeway = np.where(np.less(measured.share, 1), MEASURED_LEEWAY, CLASS_LEEWAY)
        most = np.minimum(HOT_SHARE, expected + leeway * (1 - expected))
        self.is_warm, self.was_tested_warm = np.greater(
            [self.temperature, hottest_c], warm_c(curves)
        )
        self.is_as_tested = ~np.isnan(measured.stated_at_c)
        self.is_hot = self.is_warm & ((self.stated < most * cold_mpa) | self.is_as_tested)
        # A whole data sheet at temperature goes into the strain-life rule as it is.
        self.is_hot_sheet = self.is_hot & is_alone
        self.cold = np.where(self.is_hot, cold_mpa, self.stated)
        stated_at = np.fmin(measured.stated_at_c, self.temperature)
        self._known_c = np.where(self.is_hot, stated_at, measured.up_to_c)
        # The tensile strength over the cold one: as far as it is known, and at the temperature.
        self.known_strength = np.where(self.is_hot, self.stated / self.cold, measured.share)
        self.hot_strength = self._onwards(self.known_strength, self._known_c)
        self.tensile = np.where(np.isnan(self.cold), self.constant("usual_mpa"), self.cold)

    def _onwards(self, share: np.ndarray | float, from_c: np.ndarray | float) -> np.ndarray:
        """What is left at the temperature of a share of the cold strength, by the class's table."""
        start, end = (
            self.at_temperature("hot_strength", at)
            for at in np.broadcast_arrays(from_c, self.temperature)
        )
        return share * end / np.maximum(start, 1e-9)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.given(name, ORDINARY.get(name, np.nan))

    def given(self, name: str, otherwise: np.ndarray | float | str) -> np.ndarray:
        return np.where(np.isnan(self._numbers[name]), otherwise, self._numbers[name])

    def says(self, name: str, *words: str | None) -> np.ndarray:
        return np.array([word in words for word in self.curves[name].to_list()], dtype=bool)

    def constant(self, name: str) -> np.ndarray:
        return np.array([constants[name] for constants in CLASSES.values()])[self.kind]

    def at_temperature(self, name: str, temperature: np.ndarray) -> np.ndarray:
        values, tables = np.empty(len(self.kind)), [own[name] for own in CLASSES.values()]
        for kind in np.unique(self.kind):
            values[self.kind == kind] = np.interp(temperature[self.kind == kind], *tables[kind])
        return values

    @cached_property
    def warmth(self) -> np.ndarray:
        """The share of the way from room temperature to melting."""
        rise = self.temperature - ROOM_TEMPERATURE_C
        return np.clip(rise / (self.constant("melts_c") - ROOM_TEMPERATURE_C), 0, 1)

    @cached_property
    def creep(self) -> np.ndarray:
        """Nil up to its onset and when cold, and one at 0.15 of the melting point more."""
        melts = self.constant("melts_c") + 273
        onset = np.maximum(self.constant("creep_onset") * melts, ROOM_TEMPERATURE_C + 288)
        return np.clip((self.temperature + 273 - onset) / (0.15 * melts), 0, 1.5)

    @cached_property
    def hot_range(self) -> np.ndarray:
        return np.array([own["hot_fatigue"][0][-1] for own in CLASSES.values()])[self.kind]

    @cached_property
    def hot_fatigue(self) -> np.ndarray:
        """How much further than the strength FKM's factor falls, beyond any known hot strength."""

        def excess(temperature: np.ndarray) -> np.ndarray:
            within = np.minimum(temperature, self.hot_range)
            fkm, usual = (self.at_temperature(n, within) for n in ("hot_fatigue", "hot_strength"))
            return np.minimum(fkm / usual, 1)

        return np.minimum(excess(self.temperature) / excess(self._known_c), 1)

    @cached_property
    def roughness_factor(self) -> np.ndarray:
        """FKM's K_R."""
        implied = [ROUGHNESS_UM.get(word, 1) for word in self.curves["surface_class"].to_list()]
        # Pits are notches, however smooth the surface between them.
        least = np.where(self.says("surface_class", "corroded"), ROUGHNESS_UM["corroded"], 1)
        depth = np.log10(np.maximum(self.given("roughness_rz_um", np.array(implied)), least))
        strength = np.log10(np.maximum(2 * self.tensile / self.constant("least_mpa"), 1))
        return np.maximum(1 - self.constant("a_r") * self.shear * depth * strength, 0.2)

    def support_factor(self, gradient: np.ndarray) -> np.ndarray:
        """Stieler's n, for a relative stress gradient in 1/mm."""
        u = 10 ** -(self.constant("a_g") + self.shear * self.tensile / self.constant("b_g"))
        g = np.minimum(gradient, 100)
        return 1 + u * np.minimum(np.sqrt(10) * g, np.minimum(np.sqrt(g), g**0.25))

    @cached_property
    def notch_factor(self) -> np.ndarray:
        """Kf. The gradient at the root of a notch is 2 / r, and half that in shear."""
        kt, radius = np.maximum(self["stress_concentration"], 1), self["notch_radius_mm"]
        support = self.support_factor(np.where(self.shear < 1, 1, 2) / radius)
        return np.where(np.isnan(radius), kt**NOTCH_EXPONENT, np.maximum(kt / support, 1))

    @cached_property
    def size_factor(self) -> np.ndarray:
        """Against a standard specimen: FKM's statistical factor for a surface that grows as the
        square of the diameter and, in bending or torsion, the loss of the gradient's support."""
        ratio = SPECIMEN_MM / np.maximum(self.given("diameter_mm", 0), SPECIMEN_MM)
        support = (1 + (BENDING_GAIN - 1) * np.sqrt(ratio)) / BENDING_GAIN
        has_gradient = self.is_bent | (self.shear < 1)
        return ratio ** (2 / self.constant("k_st")) * np.where(has_gradient, support, 1)

    @cached_property
    def mean_sensitivity(self) -> np.ndarray:
        """FKM's M."""
        sensitivity = self.constant("a_m") * self.tensile / 1000 + self.constant("b_m")
        return np.clip(self.shear * sensitivity, 0, 0.9)

    @cached_property
    def fatigue_strength(self) -> np.ndarray:
        """Of a polished standard specimen at room temperature, in fully reversed tension."""
        return self.constant("f_w") * np.minimum(self.tensile, STRONGEST_MPA)

    def strain_life(self) -> np.ndarray:
        """(4, curves): sigma_f / E, b, epsilon_f and c of a smooth specimen when cold."""
        ratio, b, ductility, c = self.constant("strain_life").T
        modulus = self.constant("modulus_gpa")
        stated = self.given("modulus_gpa", modulus)
        cold = np.where(self.is_warm, modulus, stated)
        psi = np.clip(1.375 - self.tensile / cold / 8, 0.1, 1)
        ductility = ductility * np.where(self.constant("has_psi"), psi, 1)
        return np.array([ratio * self.tensile / stated / 1000, b, ductility, c])

    def rule(self, control: str, cycles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the name of each curve's rule and its amplitude, or NaN outside its scope."""
        holds = ~np.isnan(self["tensile_strength_mpa"]) & (self["hold_time_s"] == 0)
        holds &= ~self.says("process_class", "printed", *JOINED) & np.isnan(self["slenderness"])
        holds &= ~self.says("environment_class", "corrosive", OTHER)
        if control == "strain":
            names, (elastic, b, plastic, c) = self.constant("rule"), self.strain_life()
            holds &= (
                (names != "")
                & ((self.temperature <= RULES_C) | self.is_hot_sheet)
                & (self.shear == 1)
            )
            holds &= (self.notch_factor == 1) & (self.roughness_factor > 0.8)
            load = (
                elastic * self.stated / self.cold * (2 * cycles) ** b + plastic * (2 * cycles) ** c
            )
            return names, np.where(holds, load, np.nan)
        m, s = self.mean_sensitivity, np.clip(mean_over_amplitude(self["load_ratio"]), -1, 3)
        load = np.where(s <= 1, 1 / (1 + m * s), (3 + m) / ((1 + m) * (3 + m * s)))
        load *= self.fatigue_strength * self.at_temperature("hot_fatigue", self.temperature)
        load *= np.where(self.is_bent, BENDING_GAIN, self.shear)
        load *= self.size_factor / (self.notch_factor + 1 / self.roughness_factor - 1)
        load *= np.maximum(KNEE_CYCLES / cycles, 1) ** (1 / SLOPE_K)
        holds &= self.constant("fkm") & (self.temperature <= np.maximum(self.hot_range, RULES_C))
        holds &= (control == "stress") & (self.constant("has_limit") | (cycles <= KNEE_CYCLES))
        holds &= load * (1 + np.abs(mean_over_amplitude(self["load_ratio"]))) < self.tensile
        names = np.where(self.is_bent, "FKM guideline, with 0.5 Rm in bending", "FKM guideline")
        return names, np.where(holds, load, np.nan)

    @cached_property
    def shear(self) -> np.ndarray:
        return np.where(self.says("loading", "torsion"), self.constant("f_tau"), 1)

    @cached_property
    def is_bent(self) -> np.ndarray:
        return self.says("loading", "bending", "rotating bending")


def warm_c(curves: pl.DataFrame) -> np.ndarray:
    return np.array(
        [CLASSES[kind or OTHER]["warm_c"] for kind in curves["material_class"].to_list()]
    )


def stated_strength(yielding: np.ndarray, tensile: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(tensile), yielding / USUAL_YIELD_RATIO, tensile)
