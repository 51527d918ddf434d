"""Sort the rows of a question by family and curve, and give each part its posterior."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from cyclewise.ml.life.completion import complete
from cyclewise.ml.life.family import Family
from cyclewise.ml.life.features import family_of
from cyclewise.ml.life.inputs import distinct
from cyclewise.ml.life.posterior import Posterior
from cyclewise.ml.life.priors import Priors
from cyclewise.ml.life.quantiles import Quantiles
from cyclewise.ml.life.support import Support
from cyclewise.vocabulary.fields import DERIVED
from cyclewise.vocabulary.notes import Refusal
from cyclewise.vocabulary.words import read_words, with_words

# Tables are made for at most this many curves at a time, which bounds the memory.
MOST_CURVES = 4096
MOST_REMEMBERED = 128
_OUTRANKING = {
    "strain": ["bars"],
    "printed": ["welded"],
    **{name: ["welded", "printed"] for name in ("wrought", "stress")},
}


@dataclass(frozen=True)
class Part:
    """Row `rows[i]` of a question asks about curve `curve[i]` of the posterior."""

    rows: np.ndarray
    curve: np.ndarray
    posterior: Posterior
    first: "Part | None" = None  # an earlier question about the same curves

    @property
    def quantiles(self) -> Quantiles:
        return self.posterior.quantiles

    @property
    def control(self) -> str:
        return self.posterior.asked["control"][0]

    @cached_property
    def support(self) -> Support:
        return self.first.support if self.first else Support(self.posterior)

    def repeated(self, times: int) -> "Part":
        return replace(
            self, rows=self.rows.repeat(times), curve=self.curve.repeat(times), first=self
        )

    def log_life(self, table: np.ndarray, log_load: np.ndarray) -> np.ndarray:
        spline = self.posterior.spline
        return np.where(self.is_solid, spline.invert(table, self.curve, log_load), spline.grid[0])

    @cached_property
    def is_solid(self) -> np.ndarray:
        return self.posterior.static_limits.amplitude[self.curve] > 0

    def log_load(self, table: np.ndarray, log_life: np.ndarray) -> np.ndarray:
        return self.posterior.spline.interpolate(table, self.curve, log_life)


def by_family(
    priors: Priors, families: Mapping[str, Family], curves: pl.DataFrame, *, strict: bool = False
) -> Iterator[tuple[Family, np.ndarray, pl.DataFrame]]:
    """Yield each family, which of `curves` are its own, and those curves completed.

    Tests of a parent metal say nothing of its welds, nor coupons of a bar that can buckle. Such a
    curve takes only its data sheet from them, and is untested in a family of its own.
    """
    names = family_of(with_words(curves))
    asked = names.clone()
    for family in families.values():
        is_known = curves["material"].is_in(family.series["material"].implode())
        is_own = is_known & (curves["control"] == family.series["control"][0])
        names = names.scatter(is_own.arg_true(), family.name)
    for name in names.unique(maintain_order=True):
        family = families.get(name) or Family.untested(name, priors)
        rows = (names == name).arg_true().to_numpy()
        immaterial = family.immaterial(curves["material"])
        completed = complete(curves[rows], family.series, immaterial, strict=strict)
        completed = _with_words_as_tested(completed, family.series)
        if not asked[rows].is_in(_OUTRANKING.get(name, [])).any():
            yield family, rows, completed
            continue
        own = family_of(completed)
        own = own.set(~own.is_in(_OUTRANKING[name]), name)
        for other in own.unique(maintain_order=True):
            answering = families.get(other) or Family.untested(other, priors)
            yield answering, rows[own == other], completed.filter(own == other)


def _with_words_as_tested(asked: pl.DataFrame, series: pl.DataFrame) -> pl.DataFrame:
    """Read a question's words as those of its tests were, which the user may have overruled."""
    tested = series.filter(pl.col("material").is_in(asked["material"].implode()))
    own, theirs = read_words(asked), read_words(tested)
    for name in DERIVED:
        if tested[name].eq_missing(theirs[name]).all():
            continue
        read_as: dict[tuple[str, str], set[str | None]] = {}
        for material, text, word in tested.select("material", theirs[f"{name}_from"], name).rows():
            read_as.setdefault((material, text), set()).add(word)
        words = []
        for material, text, given in asked.select("material", own[f"{name}_from"], name).rows():
            known = {given} if given else read_as.get((material, text), {None})
            if len(known) > 1 and None not in known:
                raise Refusal("model.open_word", material=material, name=name, words=sorted(known))
            words.append(None if None in known else min(known))
        asked = asked.with_columns(pl.Series(name, words, pl.String))
    asked = with_words(asked)
    # An untested wording of air is the air that the material was most tested in.
    is_air = pl.col("environment_class").fill_null("air") == "air"
    if not asked["environment"].count() or not len(airs := tested.filter(is_air)):
        return asked
    usual = airs.select("material", air="environment").unique("material", keep="first")
    keys = pl.struct("material", "environment")
    is_new = is_air & ~keys.is_in(airs.select(keys).to_series().implode())
    return (
        asked.join(usual.with_columns(known=True), "material", "left", maintain_order="left")
        .with_columns(environment=pl.when(is_new, "known").then("air").otherwise("environment"))
        .drop("air", "known")
    )


def remembered_parts(
    priors: Priors, families: Mapping[str, Family], table: pl.DataFrame, recent: dict[tuple, Part]
) -> Iterator[Part]:
    """As `parts`. A page or a report asks one curve many things, and solves it only once."""
    curves = table.drop("load", strict=False)
    if table.is_empty() or np.ptp(curves.hash_rows().to_numpy()):
        yield from parts(priors, families, table)
        return
    if (first := recent.get(key := curves.row(0))) is None:
        if len(recent) >= MOST_REMEMBERED:
            recent.clear()
        (first,) = parts(priors, families, curves[:1])
        recent[key] = first
    rows = np.arange(len(table))
    yield Part(rows, np.zeros_like(rows), first.posterior, first)


def parts(
    priors: Priors, families: Mapping[str, Family], table: pl.DataFrame, *, joint: bool = False
) -> Iterator[Part]:
    """`table` has the columns of `SERIES` and `control`, and may have `load`."""
    if table.is_empty():
        return
    curves = table.drop("load", strict=False)
    first, curve = distinct(curves)
    for family, own, completed in by_family(priors, families, curves[first]):
        for answering, chosen in _chunks(family, completed, joint=joint):
            number = np.full(len(first), -1)
            number[own[chosen]] = np.arange(len(chosen))
            rows = np.flatnonzero(number[curve] >= 0)
            stated = curves[first[own[chosen]]]
            posterior = Posterior(answering, completed[chosen], stated, joint=joint)
            yield Part(rows, number[curve[rows]], posterior)


def _chunks(
    family: Family, curves: pl.DataFrame, *, joint: bool
) -> Iterator[tuple[Family, np.ndarray]]:
    """Yield the family as it answers some curves, and their rows, each material's together.

    A held material has the weights of its epoch. A class that only the question gives holds for
    the material's tests too.
    """
    series, materials = family.series, curves["material"]
    epochs = np.zeros(len(curves), int)
    if family.earlier:
        held = series.select("material", "epoch").drop_nulls().unique()
        epochs = materials.replace_strict(*held, default=0).to_numpy()
    classed = series["material"].filter(series["material_class"].is_not_null())
    is_told = materials.is_in(series["material"].implode()) & ~materials.is_in(classed.implode())
    told, order = curves["material_class"].set(~is_told, None), materials.arg_sort().to_numpy()
    groups = distinct(pl.DataFrame({"class": told, "epoch": epochs}))[1][order]
    for group in np.unique(groups):
        rows = order[groups == group]
        answering = replace(family, weights=family.earlier.get(epochs[rows[0]], family.weights))
        if kind := told[int(rows[0])]:
            is_asked = series["material"].is_in(materials[rows].implode())
            filled = series.with_columns(series["material_class"].set(is_asked, kind))
            answering = replace(answering, series=filled)
        for chosen in np.split(rows, [] if joint else range(MOST_CURVES, len(rows), MOST_CURVES)):
            yield answering, chosen
