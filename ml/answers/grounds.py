"""What a curve rests on, at one life: its prior, the handbook's rule, and what it borrowed."""

from functools import cached_property

import numpy as np
import polars as pl

from cyclewise.ml.answers.curve import Curve
from cyclewise.vocabulary.curves import SERIES
from cyclewise.vocabulary.notes import Note
from cyclewise.vocabulary.wording import Value


class Grounds:
    def __init__(self, curve: Curve, cycles: float | None = None) -> None:
        """By default at the power of ten nearest to the middle of the curve's lives."""
        lives = curve.programme.cycles if curve.is_own.any() else curve.usual_lives
        self.curve, self.model, self._point = curve, curve.model, curve.point
        self.cycles = cycles or 10.0 ** np.ceil(np.median(np.log10(lives)) - 0.5).clip(1)

    @cached_property
    def handbook(self) -> tuple[str, float] | None:
        """The name of the rule that applies, and its amplitude."""
        rule, load = self.model.handbook(self._point, self.cycles).row(0)
        return (rule, load) if rule else None

    @cached_property
    def sources(self) -> pl.DataFrame:
        """The other tested curves that this one draws on, the most similar first."""
        found = self.model.sources(self._point).filter(pl.col("relation") != "own")
        return found.select(c.name for c in found if c.name not in SERIES[1:] or c.count())

    @property
    def lenders(self) -> pl.DataFrame:
        """Each other material among `sources`, by its nearest curve."""
        others = self.sources.filter(pl.col("relation") != "material")
        return others.group_by("material", maintain_order=True).agg(
            pl.sum("tests"), pl.first("relation", "difference_log10")
        )

    @cached_property
    def intervals(self) -> pl.DataFrame:
        """The median strength and its interval, as given and from the curve's own tests alone."""
        point, alone = self.model.complete(self._point), self.model.without_borrowing(self._point)
        given = self.curve.strengths([self.cycles])
        found = pl.concat([given, alone.strength(point, self.cycles, level=self.curve.level)])
        names = pl.Series("answer", ["as given", "without borrowing"])
        return found.select(names, median="load_median", lower="median_lower", upper="median_upper")

    @property
    def is_static(self) -> bool:
        """Whether static strength, and not fatigue, sets the strength at this life."""
        return self.curve.is_static(self.curve.strengths([self.cycles])["load_median"][0])

    @property
    def basis(self) -> list[Note]:
        """The prior, the built-in effects that act, and the handbook's value beside ours."""
        basis, load = self.model.basis(self._point, self.cycles), self.curve.load
        effects = [Note("curve.effect", name=n, factor=f) for n, f in basis.effects.items()]
        notes = [Note("curve.basis", prior=basis.prior, effects=effects, cycles=self.cycles)]
        if not self.handbook:
            return notes
        rule, value = self.handbook
        ours = Value(load, self.curve.strengths([self.cycles])["load_median"][0])
        values = {"cycles": self.cycles, "value": Value(load, value), "ours": ours}
        return [*notes, Note("curve.handbook", rule=rule, **values)]

    @property
    def borrowing(self) -> Note:
        """It counts other materials and names none, so that it can go into a report."""
        if self.sources.is_empty():
            return Note("curve.nothing_borrowed")
        given, alone = (Value(self.curve.load, *ends) for ends in self.intervals[:, 2:].rows())
        kin = self.sources.filter(relation="material")
        counts = {"curve.from_material": kin, "curve.from_others": self.lenders}
        parts = [Note(k, tests=rows["tests"].sum()) for k, rows in counts.items() if len(rows)]
        values = {"cycles": self.cycles, "level": self.curve.level, "given": given, "alone": alone}
        gain = None if self.is_static else Note("curve.gain", **values)
        return Note("curve.borrowed", parts=parts, gain=gain)
