"""One curve of one material, and all that an engineer asks of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from cyclewise.ml import LifeModel
from cyclewise.ml.answers import conditions
from cyclewise.ml.answers.caveats import caveats
from cyclewise.ml.answers.constants import Constants, fit_constants
from cyclewise.ml.answers.curve import AllowableLoad, allowable_load, fractures_below, life_curve
from cyclewise.ml.answers.damage import Damage, miner_damage
from cyclewise.ml.errors import ModelError
from cyclewise.ml.life.inputs import SERIES
from cyclewise.ml.tested_curves import POINTS, loads_around

if TYPE_CHECKING:
    from cyclewise.ml.answers.planning import Plan
    from cyclewise.ml.figures.canvas import Picture

LoadRange = tuple[float, float]

_IN_WORDS = {
    "temperature_c": "{:g} °C",
    "slenderness": "L/d {:g}",
    "diameter_mm": "d {:g} mm",
    "yield_strength_mpa": "fy {:g} MPa",
    "tensile_strength_mpa": "fu {:g} MPa",
    "elongation_pct": "elongation {:g}%",
    "load_ratio": "R {:g}",
    "strain_ratio": "strain ratio {:g}",
    "frequency_hz": "{:g} Hz",
    "hold_time_s": "hold {:g} s",
}


@dataclass(frozen=True)
class Question:
    """Made by `Lab.material`. `load` names the amplitude, and `tests` are the material's own."""

    model: LifeModel
    model_version: int
    condition: pl.DataFrame
    load: str
    tests: pl.DataFrame
    simulated: bool
    note: str
    survival: float = 0.95
    confidence: float = 0.90
    level: float = 0.90

    def designed_for(
        self, survival: float = 0.95, confidence: float = 0.90, level: float = 0.90
    ) -> Self:
        """The same question with another design curve, or a band of another `level`."""
        return replace(self, survival=survival, confidence=confidence, level=level)

    @property
    def title(self) -> str:
        stated = self.condition.drop("material", "campaign").row(0, named=True)
        details = [
            value if isinstance(value, str) else _IN_WORDS[name].format(value)
            for name, value in stated.items()
            if value is not None
        ]
        return ", ".join([self.condition["material"][0] or "a new material", *details])

    def tested_range(self) -> LoadRange:
        if tested := conditions.tested_range(self.model, self.condition, self.load):
            return tested
        if self.tests.height:
            raise ModelError("The model has yet to learn this material's tests: `cyclewise run`.")
        raise ModelError(
            "The model has no tests of this material, so give a range of loads: --loads LOW HIGH."
        )

    def curve(self, load_range: LoadRange | None = None) -> pl.DataFrame:
        """The median, its band and the design curve. By default, the rows of `life_curves`."""
        loads = (
            conditions.spaced(load_range, POINTS)
            if load_range
            else loads_around(np.array(self.tested_range()))
        )
        return self.lives(loads)

    def lives(self, loads: conditions.Loads) -> pl.DataFrame:
        return life_curve(
            self.model,
            self.condition,
            self.load,
            loads,
            level=self.level,
            survival=self.survival,
            confidence=self.confidence,
        )

    def allowable(self, cycles: float, extrapolate: bool = False) -> AllowableLoad:
        return allowable_load(
            self.model,
            self.condition,
            self.load,
            cycles,
            survival=self.survival,
            confidence=self.confidence,
            extrapolate=extrapolate,
        )

    def constants(self, load_range: LoadRange | None = None) -> Constants:
        return fit_constants(
            self.model,
            self.condition,
            self.load,
            load_range,
            survival=self.survival,
            confidence=self.confidence,
        )

    def constants_table(self, load_range: LoadRange | None = None) -> pl.DataFrame:
        fitted = self.constants(load_range)
        return pl.DataFrame(
            {
                "curve": name,
                "law": law.name,
                "coefficient": law.coefficient,
                "exponent": law.exponent,
                "k": law.k,
                "TN": law.tn,
                "TS": law.ts,
                "load_from": law.load_range[0],
                "load_to": law.load_range[1],
                "fit_rmse_log10": law.rmse_log10,
                "fit_worst_factor": law.worst_factor,
            }
            for name, law in (("median", fitted.median), ("design", fitted.design))
        )

    def test_columns(self) -> list[str]:
        """The columns that tell the material's tests apart."""
        varying = [name for name in SERIES if self.tests[name].n_unique() > 1]
        return ["test_id", "specimen", *varying, self.load, "cycles", "runout"]

    def fractures_below(self) -> pl.DataFrame:
        """The material's fractures that fell short of the design life of their own condition."""
        return fractures_below(self.model, self.tests, self.survival, self.confidence)

    def plan(
        self,
        count: int,
        rig: LoadRange | None = None,
        *,
        interest: LoadRange | None = None,
        vary: Mapping[str, Sequence[float] | Sequence[str]] | None = None,
        max_cycles: float | None = None,
    ) -> "Plan":
        """The rig's loads default to the range of interest, or else to those already tested."""
        from cyclewise.ml.answers.planning import plan_tests

        rig = rig or interest or self.tested_range()
        return plan_tests(
            self.model,
            self.condition,
            self.load,
            rig,
            count,
            interest=interest,
            settings=vary,
            max_cycles=max_cycles,
        )

    def damage(self, history: conditions.Loads) -> Damage:
        """`history` is strain as a fraction, or stress in MPa."""
        return miner_damage(
            self.model,
            self.condition,
            self.load,
            history,
            level=self.level,
            survival=self.survival,
            confidence=self.confidence,
        )

    def caveats(self, loads: conditions.Loads) -> list[str]:
        """What must be said next to an answer at these loads."""
        return self.caveats_at(conditions.at_loads(self.condition, self.load, loads))

    def caveats_at(self, points: pl.DataFrame) -> list[str]:
        return [*filter(None, [self.note]), *caveats(self.model, points)]

    def picture(self, load_range: LoadRange | None = None) -> "Picture":
        from cyclewise.ml.figures.curves import curve_picture

        loads = self.curve(load_range)[self.load]
        lives = self.lives(conditions.spaced((loads[0], loads[-1]), 200))
        return curve_picture(
            self.title,
            lives,
            self.condition,
            self.tests,
            self.level,
            (self.survival, self.confidence),
        )
