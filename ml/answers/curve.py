"""One curve of one material: its conditions, exactly its tests, and what those support.

Every picture, table, count, flag and verdict about a curve comes from this object.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from cyclewise.ml.answers.same_curve import Conditions, as_condition
from cyclewise.ml.classical.programme import Probabilities, Programme
from cyclewise.ml.damage.rules import Knee
from cyclewise.ml.life.conditions import Loads, at_loads, single, spaced
from cyclewise.ml.life.handbook import CRYOGENIC_C
from cyclewise.ml.life.inputs import UNNAMED, decode, read_series
from cyclewise.ml.life.model import LifeModel
from cyclewise.ml.life.static_failure import without_static_lives
from cyclewise.ml.serving.tested_curves import MARGIN, POINTS, loads_around
from cyclewise.vocabulary.curves import SAME_LOAD, SERIES
from cyclewise.vocabulary.fields import AMPLITUDES, CONDITIONS, CONTROL_OF, FIELD_TABLE, ORDINARY
from cyclewise.vocabulary.notes import Note, Refusal, Remedy
from cyclewise.vocabulary.wording import Value

LoadRange = tuple[float, float]
# A design curve this near the static limit has been cut off by it.
NEAR_STATIC = 0.96
# The lives over which a curve without tests is given.
BAR_LIVES, STRAIN_LIVES, OTHER_LIVES = (10, 1e3), (1e2, 1e6), (1e4, 1e7)


class FatigueLimit(NamedTuple):
    """Where the median curve's first line ends. The limit is the strength at `at_cycles`."""

    cycles: float
    load: float
    at_cycles: float


@dataclass(frozen=True)
class AllowableLoad:
    """The amplitudes at which the design curve and the median curve give `cycles`.

    `median` is None where it would exceed the material's strength. It is the fatigue strength at
    that life, and its bounds are those of the true curve. `extrapolates_in` names the conditions
    that lie outside the tests, and `cycles` if the life does.
    """

    load: str
    cycles: float
    design: float
    median: float | None
    extrapolates_in: str
    median_lower: float
    median_upper: float

    @property
    def extrapolated(self) -> bool:
        return bool(self.extrapolates_in)


@dataclass(frozen=True, repr=False, eq=False)
class Curve:
    """`tests` are all of the material's under this control, and `is_own` marks the curve's."""

    model: LifeModel
    condition: pl.DataFrame
    load: str
    tests: pl.DataFrame
    is_own: pl.Series
    survival: float = 0.95
    confidence: float = 0.90
    level: float = 0.90
    simulated: bool = False
    standing: tuple[Note, ...] = ()  # what must be said beside each of its answers

    @classmethod
    def of(
        cls,
        model: LifeModel,
        asked: pl.DataFrame,
        load: str,
        tests: pl.DataFrame | None = None,
        completed: pl.DataFrame | None = None,
        **more: Any,
    ) -> Self:
        """By default the model gives the tests, and completes the condition from them."""
        point = at_loads(single(asked), load, [1.0])
        stated, control = read_series(point), CONTROL_OF[load]
        material = asked["material"][0] if "material" in asked else None
        completed = model.complete(point) if completed is None else completed
        tests = model.tests_of(material).filter(control=control) if tests is None else tests
        conditions = Conditions(tests, load, model.immaterial(material, control))
        is_own = conditions.on_curve(stated.row(0, named=True), completed.row(0, named=True))
        # The model fills in descriptors itself, and one that was not asked for picks out no tests.
        condition = completed.select(SERIES).with_columns(
            stated["descriptors"], material=pl.lit(material, pl.String)
        )
        return cls(model, condition, load, tests, is_own, **more)

    @classmethod
    def all_of(cls, model: LifeModel, tests: pl.DataFrame, **more: Any) -> list[Self]:
        """The curves among which one material's tests are shared out, the most tested first."""
        material, curves = tests["material"][0], []
        for (control,), own in sorted(tests.partition_by("control", as_dict=True).items()):
            load = AMPLITUDES[control]
            found = Conditions(own, load, model.immaterial(material, control)).curves()
            values, marks = zip(*found, strict=True)
            asked = pl.concat(as_condition(material, one) for one in values)
            completed = model.complete(asked.with_columns(control=pl.lit(control)))
            conditions = completed.select(SERIES).with_columns(asked["descriptors"])
            curves += [cls(model, conditions[n], load, own, m, **more) for n, m in enumerate(marks)]
        return sorted(curves, key=lambda curve: -curve.is_own.sum())

    def designed_for(
        self, survival: float = 0.95, confidence: float = 0.90, level: float = 0.90
    ) -> Self:
        """The same curve with another design curve, or a band of another `level`."""
        asked = Probabilities(survival, confidence, level)
        return self if asked == self.probabilities else replace(self, **vars(asked))

    @property
    def probabilities(self) -> Probabilities:
        return Probabilities(self.survival, self.confidence, self.level)

    @property
    def assurance(self) -> str:
        return f"{100 * self.survival:g}% survival with {100 * self.confidence:g}% confidence"

    @property
    def material(self) -> str | None:
        return self.condition["material"][0]

    @property
    def control(self) -> str:
        return CONTROL_OF[self.load]

    @cached_property
    def details(self) -> dict[str, str]:
        """Each stated condition and descriptor in words, as the tests spell it."""
        stated, own = self.condition.row(0, named=True), self.own_tests
        details = {}
        for name in (name for name in CONDITIONS if stated[name] is not None):
            if any(stated.get(text) for text in FIELD_TABLE[name].sources):
                continue
            details[name] = FIELD_TABLE[name].caption.format(stated[name])
            if name in ORDINARY and (blank := own[name].null_count()):
                share = "" if blank == len(own) else f" for {blank} of {len(own)} tests"
                details[name] += f" (assumed{share})"
        typed = {
            str(text).lower(): text
            for row in map(decode, self.tests["descriptors"].unique().sort())
            for text in (*row, *row.values())
        }
        for name, value in decode(stated["descriptors"]).items():
            shown = f"{value:g}" if isinstance(value, float) else typed.get(value, value)
            details[name] = f"{typed.get(name, name)} {shown}"
        if stated["campaign"] and self.tests["campaign"].n_unique() > 1:
            details["campaign"] = f"campaign {stated['campaign']}"
        return details

    @property
    def title(self) -> str:
        return ", ".join([self.material or "a new material", *self.details.values()])

    @cached_property
    def own_tests(self) -> pl.DataFrame:
        return self.tests.filter(self.is_own)

    @cached_property
    def programme(self) -> Programme:
        return Programme.of(self.own_tests, self.load)

    @cached_property
    def point(self) -> pl.DataFrame:
        """The condition, as the model takes it where the load does not matter."""
        return self.at([1.0])

    @cached_property
    def support(self) -> dict[str, Any]:
        """The row of `LifeModel.support`."""
        return self.model.support(self.point).row(0, named=True)

    @cached_property
    def scope(self) -> dict[str, Any]:
        """The row of `LifeModel.scope`."""
        return self.model.scope(self.point).row(0, named=True)

    @property
    def gives_design(self) -> bool:
        return bool(self.scope["gives_design"])

    @property
    def withheld(self) -> Note | None:
        """Why it gives no life, or no design value."""
        material = self.material or UNNAMED
        if self.scope["limited_by"] == "melting":
            return Note("curve.molten", material=material)
        if not self.scope["gives_life"]:
            return Note("curve.no_part", material=material, control=self.control)
        if self.gives_design:
            return None
        if (self.tests["temperature_c"] < CRYOGENIC_C).fill_null(False).all() and len(self.tests):
            return Note("curve.cryogenic", material=material)
        return Note("curve.no_design", material=material, sheet=not self._is_bar)

    @property
    def usual_lives(self) -> tuple[float, float]:
        if self.control != "strain":
            return OTHER_LIVES
        return BAR_LIVES if self._is_bar else STRAIN_LIVES

    @property
    def _is_bar(self) -> bool:
        return self.condition["slenderness"][0] is not None

    def at(self, loads: Loads) -> pl.DataFrame:
        """The condition under each of these loads."""
        return at_loads(self.condition, self.load, loads)

    def tested_range(self) -> LoadRange:
        """The loads over which the curve is given unless others are asked for."""
        least, greatest = self.model.tested_loads(self.point)[0]
        if not np.isnan(least):
            return float(least), float(greatest)
        if self.tests.height:
            raise Refusal("curve.not_learned", Remedy("run", "run"))
        short, long = self.strengths(self.usual_lives).rows(named=True)
        least, greatest = long["load_median"], short["load_design"] or short["load_median"]
        greatest = min(max(greatest, MARGIN * least), self.static_limit / MARGIN**2)
        return min(least, greatest / MARGIN), greatest

    def curve(self, load_range: LoadRange | None = None) -> pl.DataFrame:
        """The median, its band and the design curve. By default, the rows of `life_curves`."""
        if load_range:
            return without_static_lives(self.lives(spaced(load_range, POINTS)))
        return without_static_lives(self.lives(loads_around(np.array(self.tested_range()))))

    def lives(self, loads: Loads) -> pl.DataFrame:
        """The column of the load, those of `LifeModel.predict`, and `cycles_design`."""
        lives = self.model.assess(points := self.at(loads), **vars(self.probabilities))
        return points.select(self.load).hstack(lives)

    def strengths(self, cycles: Loads) -> pl.DataFrame:
        """The columns of `LifeModel.strength` at each life."""
        points = self.at(np.ones(len(cycles)))
        return self.model.strength(points, cycles, **vars(self.probabilities))

    def untested_at(self, cycles: float, load: float) -> list[str]:
        """In what a strength lies outside the tests. A design load is below the tested loads by
        its nature, so that is judged by the life and the conditions."""
        reasons = [*filter(None, self.support["extrapolates_in"].split(", "))]
        if (longest := self.support["longest_life"]) is None:
            return reasons
        is_short = cycles < self.support["shortest_life"] / SAME_LOAD
        is_short &= load > self.support["greatest_load"] * SAME_LOAD
        return ["cycles", *reasons] if is_short or cycles > longest * SAME_LOAD else reasons

    def allowable(self, cycles: float, extrapolate: bool = False) -> AllowableLoad:
        """Invert the curves. Refuses a load above the strength, and by default an untested one."""
        return self.allowable_by(self.strengths([cycles]).row(0, named=True), cycles, extrapolate)

    def allowable_by(
        self, found: dict[str, Any], cycles: float, extrapolate: bool
    ) -> AllowableLoad:
        """As `allowable`, from that life's row of `strengths`."""
        design, median = found["load_design"], found["load_median"]
        if design is None:
            band = Value(self.load, found["median_lower"], found["median_upper"])
            values = {"median": Value(self.load, median), "band": band, "level": self.level}
            raise Refusal("curve.median_only", why=self.withheld, cycles=cycles, **values)
        if design > NEAR_STATIC * self.static_limit:
            limit, strength = Value(self.load, self.static_limit), self.scope["limited_by"]
            raise Refusal("curve.static_at_life", cycles=cycles, limit=limit, strength=strength)
        reasons = self.untested_at(cycles, design)
        if reasons and not extrapolate and not self._is_in_handbook(cycles):
            lives = self.tested_lives if "cycles" in reasons else None
            ask = Remedy("ask", "extrapolate")
            raise Refusal("curve.extrapolated", ask, cycles=cycles, reasons=reasons, lives=lives)
        median = None if self.is_static(median) else median
        bounds = found["median_lower"], found["median_upper"]
        return AllowableLoad(self.load, cycles, design, median, ", ".join(reasons), *bounds)

    def _is_in_handbook(self, cycles: float) -> bool:
        """A data sheet has no tests to go beyond, so the scope of the handbook's rule bounds it."""
        shortest, longest = self.usual_lives
        if self.tests.height or not shortest <= cycles <= longest:
            return False
        return bool(self.model.handbook(self.point, cycles)["rule"][0])

    @property
    def static_limit(self) -> float:
        return float(self.scope["static_limit"])

    def is_static(self, strength: Any) -> Any:
        """Whether a strength has been cut off at the static limit, and so is none of fatigue."""
        return strength > self.static_limit * (1 - 1e-9)

    @property
    def tested_lives(self) -> Note | None:
        if not len(lives := self.programme.cycles):
            return None
        return Note("curve.tested_lives", lives=Value("cycles", lives.min(), lives.max()))

    @cached_property
    def fitted_shape(self) -> dict[str, Any]:
        """The row of `LifeModel.shape`, with the knee that run-outs show where the curve has none.

        Specimens that ran out above a load at which another broke mark the zone of a limit. The
        first line then ends at the strength at the run-outs' life.
        """
        shape = self.model.shape(self.point, self.level).row(0, named=True)
        shape["limit_cycles"] = shape["knee_cycles"]
        if shape["has_knee"] or not (stop := self.programme.transition_life()):
            return shape
        middle = min(float(np.median(self.programme.fractures.cycles)), stop)
        on_line, limit = self.strengths([middle, stop]).rows(named=True)
        loads = np.array([limit[n] for n in ("load_median", "median_lower", "median_upper")])
        lives = np.minimum(middle * (on_line["load_median"] / loads) ** shape["k_1"], stop)
        for end, load, life in zip(_ENDS, loads, lives[[0, 2, 1]], strict=True):
            shape |= {f"knee_load{end}": load, f"knee_cycles{end}": life}
        return shape | {"has_knee": True, "limit_cycles": stop}

    @property
    def fatigue_limit(self) -> FatigueLimit | None:
        """The one verdict on whether the tests show a fatigue limit."""
        if not (shape := self.fitted_shape)["has_knee"]:
            return None
        return FatigueLimit(shape["knee_cycles"], shape["knee_load"], shape["limit_cycles"])

    @cached_property
    def knee(self) -> Knee:
        """Below it, small cycles do their damage along a line."""
        lives = self.tests.filter(~pl.col("runout"))["cycles"].to_numpy()
        return Knee.of(self.fitted_shape, self.fatigue_limit, lives, self.strengths)

    @property
    def limit_verdict(self) -> Note:
        if limit := self.fatigue_limit:
            return Note("curve.limit", load=Value(self.load, limit.load), cycles=limit.cycles)
        return Note("curve.no_limit" if self.is_own.any() else "curve.limit_unknown")

    def shape(self) -> pl.DataFrame:
        """The knee and both slopes, with bounds. Where the tests show no knee, only `k_1`."""
        rows = [
            (key.replace("load", self.load), *(self.fitted_shape[key + end] for end in _ENDS))
            for key in ("k_1", "knee_cycles", "knee_load", "k_2")
        ]
        numbers = dict.fromkeys(("value", "lower", "upper"), pl.Float64)
        return pl.DataFrame(rows, {"quantity": pl.String, **numbers}, orient="row")

    def fractures_below(self) -> pl.DataFrame:
        """The curve's own fractures that fell short of it, with that life as `cycles_design`."""
        broken = self.own_tests.filter(~pl.col("runout"))
        design = self.lives(broken[self.load].to_numpy())["cycles_design"]
        return broken.with_columns(design).filter(pl.col("cycles") < pl.col("cycles_design"))


_ENDS = ("", "_lower", "_upper")
