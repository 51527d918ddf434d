"""`LifeModel`: the public face of the hierarchical model."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from cyclewise.ml.life import CEILING, FLOOR, readouts, storage
from cyclewise.ml.life.basis import Basis, basis, sources
from cyclewise.ml.life.family import Family, ungather
from cyclewise.ml.life.features import family_of_materials
from cyclewise.ml.life.fitting import refit
from cyclewise.ml.life.inputs import (
    UNNAMED,
    Frame,
    as_polars,
    read_conditions,
    read_curves,
    read_tests,
    restore_tests,
)
from cyclewise.ml.life.priors import Priors
from cyclewise.ml.life.questions import Part, by_family, parts, remembered_parts
from cyclewise.ml.life.shape import SHAPE, fit_shape
from cyclewise.ml.life.textbook import built_in
from cyclewise.ml.life.threads import in_parallel, one_thread
from cyclewise.vocabulary.curves import SERIES
from cyclewise.vocabulary.notes import Refusal

Cycles = float | Sequence[float] | np.ndarray | pl.Series


class LifeModel:
    """Predicts fatigue life and strength, with intervals, by borrowing across materials.

    Frames are Polars or pandas, in the vocabulary. Any other column of the tests is a descriptor.
    Before `fit`, it answers from a data sheet and the built-in priors alone.

    >>> tests = pl.DataFrame(
    ...     {"material": "A", "strain_amplitude": [0.01, 0.02, 0.04], "cycles": [400, 90, 20]}
    ... )
    >>> life = LifeModel().fit(tests).predict(tests.drop("cycles"))
    >>> (life["cycles_lower"] < tests["cycles"]).all()
    True
    """

    def __init__(self, priors: Priors | None = None) -> None:
        self.priors = priors or built_in()
        self._families: dict[str, Family] = {}
        self._recent: dict[tuple, Part] = {}

    def fit(self, tests: Frame) -> Self:
        """Learn from these tests and the built-in priors, and return this model."""
        tests = as_polars(tests)
        if tests.is_empty():
            raise Refusal("model.no_tests")
        self._families, self._recent = {}, {}
        self._families = self._learn(read_tests(tests), pl.Series(dtype=pl.String))
        return self

    def update(
        self, new_tests: Frame, replacing: Sequence[str] = (), *, hold: bool = False
    ) -> Self:
        """Return a new model that also knows these tests. This one is unchanged.

        It forgets the earlier tests of the materials in `replacing`. With `hold`, materials that
        share no campaign with any of these keep their answers exactly.
        """
        model = type(self)(self.priors)
        forgotten = pl.Series(replacing, dtype=pl.String)
        model._families = self._learn(read_tests(as_polars(new_tests)), forgotten, hold=hold)
        return model

    def predict(self, conditions: Frame, level: float = 0.9) -> pl.DataFrame:
        """Return the median life of each row, and an interval for a new specimen's.

        `scatter_log10` is the deviation of specimens about the true curve, and `curve_sd_log10`
        that of the curve itself, both towards shorter lives. `extrapolates_in` names what lies
        outside the material's tests. `static_failure` marks a peak above the material's strength.
        """
        _check_shares(level=level)
        table, loads = _with_loads(conditions)
        read = partial(readouts.assessment, level=level)
        return self._frame(table, read, readouts.ASSESSMENT, loads)

    def design_life(
        self, conditions: Frame, survival: float = 0.95, confidence: float = 0.90
    ) -> np.ndarray:
        """Return the cycles that a share `survival` of specimens outlast, with this confidence.

        They are NaN where `scope` gives no design value.
        """
        _check_shares(survival=survival, confidence=confidence)
        table, loads = _with_loads(conditions)
        read = partial(readouts.design_life, survival=survival, confidence=confidence)
        return self._array(table, read, loads)

    def median_life(self, conditions: Frame) -> np.ndarray:
        """Return `predict`'s median alone, without its flags, for a third of the cost."""
        table, loads = _with_loads(conditions)
        return self._array(table, readouts.median_life, loads)

    def assess(
        self,
        conditions: Frame,
        *,
        level: float = 0.9,
        survival: float = 0.95,
        confidence: float = 0.90,
    ) -> pl.DataFrame:
        """Return `predict`'s columns and `cycles_design`, for the cost of one of them."""
        _check_shares(level=level, survival=survival, confidence=confidence)
        table, loads = _with_loads(conditions)
        read = partial(readouts.with_design, level=level, survival=survival, confidence=confidence)
        return self._frame(table, read, readouts.WITH_DESIGN, loads)

    def sweep(
        self, conditions: Frame, loads_in: Callable[[np.ndarray], np.ndarray]
    ) -> pl.DataFrame:
        """Return `load`, and `assess` at its defaults, with each row at several loads in turn.

        `loads_in` turns some rows of `tested_loads` into a row of loads for each.
        """

        def read(part: Part) -> pl.DataFrame:
            loads = loads_in(10 ** part.support.tested[part.curve])
            columns = readouts.with_design(part.repeated(loads.shape[1]), loads.ravel())
            return pl.DataFrame({"load": loads.ravel(), **columns}, nan_to_null=True)

        frames, order = self._read(read_curves(conditions), read, ())
        lives = pl.concat(frames)
        return lives[np.arange(len(lives)).reshape(len(order), -1)[order].ravel()]

    def strength(
        self,
        conditions: Frame,
        cycles: Cycles,
        *,
        level: float = 0.9,
        survival: float = 0.95,
        confidence: float = 0.90,
    ) -> pl.DataFrame:
        """Return the fatigue strength at a life: the amplitudes at which `assess` gives it.

        The conditions need `control`, or a load that shows it. `median_lower` and `median_upper`
        bound the true median, and `load_lower` and `load_upper` a new specimen's strength. The
        deviations are in decades of load.
        """
        _check_shares(level=level, survival=survival, confidence=confidence)
        table = read_curves(conditions)
        read = partial(readouts.strength, level=level, survival=survival, confidence=confidence)
        return self._frame(table, read, readouts.STRENGTH, _log_lives(cycles, len(table)))

    def survival(self, conditions: Frame, cycles: Cycles) -> np.ndarray:
        """Return the chance that a new specimen outlasts `cycles`. It agrees with `predict`,
        and is zero beyond the static limit."""
        table, loads = _with_loads(conditions)
        return self._array(table, readouts.survival, loads, _log_lives(cycles, len(table)))

    def shape(self, conditions: Frame, level: float = 0.9) -> pl.DataFrame:
        """Return the two lines that best follow each row's curve: see `shape.fit_shape`."""
        _check_shares(level=level)
        return self._frame(read_curves(conditions), partial(fit_shape, level=level), SHAPE)

    def static_limit(self, conditions: Frame) -> np.ndarray:
        """Return the amplitude at which each row's peak reaches the material's strength, or inf."""
        return self._array(read_curves(conditions), readouts.static_limit)

    def batch_spread(self, conditions: Frame) -> np.ndarray:
        """Return the deviation of log10 strength between the campaigns of each row's material."""
        return self._array(read_curves(conditions), lambda p: p.posterior.batch_spread[p.curve])

    def strength_covariance(self, conditions: Frame, cycles: Cycles) -> np.ndarray:
        """Return the covariance of median log10 strength among conditions of one material."""
        table = read_curves(conditions)
        part = self._joint(table)
        return part.posterior.joint_covariance(part.curve, _log_lives(cycles, len(table)))

    def handbook(self, conditions: Frame, cycles: Cycles) -> pl.DataFrame:
        """Return the name of the handbook's `rule` for each row, and its amplitude `load_rule`.

        Both are null where no rule applies: a rule needs the class and the tensile strength.
        """
        table = read_curves(conditions)
        return self._frame(table, readouts.rule, readouts.RULE, _log_lives(cycles, len(table)))

    def scope(self, conditions: Frame) -> pl.DataFrame:
        """Say which of each row's numbers may be shown.

        No life is given above `static_limit`. `limited_by` is `melting`, `hot_strength`,
        `estimated_tensile_strength`, or the field that sets it. `gives_life` is false for a force
        or a moment on an untested section. `gives_design` is false for an untested material of a
        kind whose design values have not held on measured tests, and above the temperatures of
        tests that were all cryogenic.
        `is_hot_strength` says that a strength which no test has was taken as a hot one.
        """
        return self._frame(read_curves(conditions), readouts.scope, readouts.SCOPE)

    def basis(self, condition: Frame, cycles: float) -> Basis:
        """Return the prior and the built-in effects behind one curve, at a life."""
        return basis(self._only(condition).posterior, _log_lives(cycles, 1)[0])

    def sources(self, condition: Frame) -> pl.DataFrame:
        """Return the tested curves that one curve draws on, the most similar first.

        `relation` is `own`, or says what is shared: the `material`, the `campaign` or only the
        `family`. `difference_log10` is the expected difference of strength, in decades.
        """
        return sources(self._only(condition).posterior)

    def without_borrowing(self, condition: Frame) -> Self:
        """Return a model of one curve's own tests alone, if it has any. Ask it the same question,
        as `complete` fills it in, to see what the other tests gave."""
        posterior = self._only(condition).posterior
        own = sources(posterior).filter(relation="own")
        series = posterior.family.series.join(own, SERIES, "semi", nulls_equal=True)
        return type(self)(self.priors).update(restore_tests(ungather(series)))

    def tested_loads(self, conditions: Frame) -> np.ndarray:
        """Return (least, greatest) load that each row's material was tested at, or NaN.

        The range follows the temperature and the kind of test, where the material had several.
        """
        table = read_curves(conditions)
        return self._array(table, lambda p: 10 ** p.support.tested[p.curve]).reshape(-1, 2)

    def support(self, conditions: Frame) -> pl.DataFrame:
        """Return the loads and lives that each row's own tests span, or those around it, and in
        what its conditions lie outside them."""
        return self._frame(read_curves(conditions), readouts.support, readouts.SUPPORT)

    def immaterial(self, material: str | None, control: str) -> set[str]:
        """Return the descriptors that a material's tests show not to matter."""
        name = pl.Series([material or UNNAMED])
        families = (f for f in self._families.values() if f.series["control"][0] == control)
        return set().union(*(f.immaterial(name).get(name[0], ()) for f in families))

    def complete(self, conditions: Frame, *, strict: bool = False) -> pl.DataFrame:
        """Return `SERIES` and `control` for each row, as the model reads them: see `completion`."""
        table = read_curves(conditions)
        groups = list(by_family(self.priors, self._families, table, strict=strict))
        if not groups:
            return table
        order = np.argsort(np.concatenate([rows for _, rows, _ in groups]))
        return pl.concat(completed for *_, completed in groups)[order]

    @property
    def materials(self) -> pl.Series:
        """The names of the materials that the model has tests of."""
        return self._series()["material"].unique()

    def tests_of(self, material: str | None) -> pl.DataFrame:
        """Return the tests of one material that the model was fitted on, in the vocabulary."""
        return restore_tests(ungather(self._series().filter(material=material or UNNAMED)))

    def to_bytes(self) -> bytes:
        return storage.dump(self.priors, self._families)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        priors, families = storage.load(stored)
        model = cls(priors)
        model._families = families
        return model

    def _series(self) -> pl.DataFrame:
        families = [*self._families.values()] or [Family.untested("stress", self.priors)]
        return pl.concat(family.series for family in families)

    def _learn(
        self, tests: pl.DataFrame, forgotten: pl.Series, *, hold: bool = False
    ) -> dict[str, Family]:
        """Fit every material that has new tests again, with its earlier ones."""
        changed = pl.concat([tests["material"].unique(), forgotten])
        earlier = {
            name: family.series.filter(pl.col("material").is_in(changed.implode()))
            for name, family in self._families.items()
        }
        kept = ~pl.col("material").is_in(forgotten.implode())
        again = [ungather(own) for series in earlier.values() if len(own := series.filter(kept))]
        tests = pl.concat([tests, *again], how="diagonal")
        names = family_of_materials(tests)
        families = dict(self._families)
        for name in {*names.unique(), *(name for name, own in earlier.items() if len(own))}:
            family = families.get(name) or Family.untested(name, self.priors)
            families[name] = refit(family, tests.filter(names == name), changed, hold=hold)
        return {name: families[name] for name in sorted(families) if len(families[name].series)}

    def parts(self, table: pl.DataFrame) -> Iterator[Part]:
        """The posteriors behind the answers for a table that `read_curves` made."""
        return remembered_parts(self.priors, self._families, table, self._recent)

    def _only(self, condition: Frame) -> Part:
        found = list(self.parts(read_curves(condition)))
        if len(found) != 1 or len(found[0].posterior.asked) != 1:
            raise Refusal("model.one_curve")
        return found[0]

    def _joint(self, table: pl.DataFrame) -> Part:
        found = list(parts(self.priors, self._families, table, joint=True))
        if len(found) != 1 or table["material"].n_unique() != 1:
            raise Refusal("model.one_material")
        return found[0]

    @one_thread()
    def _read(
        self, table: pl.DataFrame, read: Callable[..., Any], by_row: Sequence[np.ndarray]
    ) -> tuple[list[Any], np.ndarray]:
        """Read each part with its rows of `by_row`, and return the order that restores the rows."""

        def of_part(part: Part) -> tuple[Any, np.ndarray]:
            return read(part, *(values[part.rows] for values in by_row)), part.rows

        found = list(in_parallel(of_part, self.parts(table)))
        rows = np.concatenate([np.empty(0, np.intp), *(rows for _, rows in found)])
        return [values for values, _ in found], np.argsort(rows, kind="stable")

    def _array(self, table: pl.DataFrame, read: Callable, *by_row: np.ndarray) -> np.ndarray:
        arrays, order = self._read(table, read, by_row)
        return np.concatenate(arrays or [np.empty(0)])[order]

    def _frame(
        self, table: pl.DataFrame, read: Callable, schema: dict, *by_row: np.ndarray
    ) -> pl.DataFrame:
        columns, order = self._read(table, read, by_row)
        frames = [pl.DataFrame(own, nan_to_null=True) for own in columns]
        if len(frames) == 1:
            return frames[0]
        return pl.concat([pl.DataFrame(schema=schema), *frames])[order]


def _with_loads(conditions: Frame) -> tuple[pl.DataFrame, np.ndarray]:
    table = read_conditions(conditions)
    return table, table["load"].to_numpy()


def _check_shares(**shares: float) -> None:
    for name, value in shares.items():
        if not 0 < value < 1:
            raise Refusal("model.share", name=name, value=value)


def _log_lives(cycles: Cycles, count: int) -> np.ndarray:
    lives = np.asarray(cycles, dtype=float)
    if lives.size not in (1, count) or not ((lives >= FLOOR) & (lives <= CEILING)).all():
        raise Refusal("model.lives", least=FLOOR, most=CEILING)
    return np.broadcast_to(np.log10(lives), count)
