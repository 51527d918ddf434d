"""The tests and the model that answer for some materials: a workspace's, and those of files."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from cyclewise.app.served_model import SIMULATED, ServedModel
from cyclewise.ml import LifeModel
from cyclewise.ml.errors import ModelError, suggest
from cyclewise.ml.life.completion import FOLLOWERS
from cyclewise.ml.life.inputs import HEAT, LOAD_OF
from cyclewise.warehouse.database import Connection, select
from cyclewise.warehouse.publishing import is_published, read_published
from cyclewise.warehouse.reading import LabFile
from cyclewise.warehouse.vocabulary import CONDITIONS
from cyclewise.warehouse.workspace import Workspace

_SAME_TEST = ["material", "control", "load", "life", "runout", "temperature_c", "nth"]
# The other conditions follow from these.
_CHOSEN = [name for name in CONDITIONS if name == "diameter_mm" or name not in FOLLOWERS]


@dataclass(frozen=True)
class Added:
    """The tests of files. `alone` hides the stored tests of their materials."""

    tests: pl.DataFrame
    files: tuple[LabFile, ...]
    alone: bool = False
    models: dict[tuple[int | None, bool], LifeModel] = field(default_factory=dict)


@dataclass(frozen=True)
class Known:
    """`tests` are usable ones. `standing` has each material's `simulated` and `note`."""

    workspace: Workspace
    tests: pl.DataFrame
    standing: pl.DataFrame
    served: ServedModel | None
    added: Added | None

    @classmethod
    def find(
        cls,
        workspace: Workspace,
        version: int | None,
        added: Added | None,
        names: Iterable[str | None],
    ) -> "Known":
        """Look materials up, whatever the letter case of their names."""
        wanted = {*names, *(added.tests["material"].unique() if added else ())} - {None}
        served, stored = None, pl.DataFrame()
        standing = pl.DataFrame(
            schema={"material": pl.String, "simulated": pl.Boolean, "note": pl.String}
        )
        if not added or version is not None or is_published(workspace):
            with read_published(workspace) as published:
                stored = material_tests(published, wanted)
                serving = "from model_versions where model_state = 'serving'"
                if version is not None or published.execute(serving).fetchone():
                    served = ServedModel.find(workspace, published, version)
                    materials = stored["material"].unique().to_frame()
                    asked = pl.concat(
                        [materials, pl.DataFrame({"material": [*wanted, None]}, materials.schema)]
                    ).unique()
                    standing = asked.hstack(served.standing(published, asked["material"]))
        if not added:
            return cls(workspace, stored, standing, served, None)
        tests = _joined(stored, added)
        if not served:
            tests = tests.filter(_is_named_in(added.tests))
        from_files = (
            tests.filter(_is_named_in(added.tests))
            .group_by("material")
            .agg(pl.col("simulated").all())
            .with_columns(note=pl.when("simulated").then(pl.lit(SIMULATED)).otherwise(pl.lit("")))
        )
        standing = pl.concat([from_files, standing]).unique("material", keep="first")
        return cls(workspace, tests, standing, served, added)

    @property
    def version(self) -> int | None:
        return self.served.version if self.served else None

    def standing_of(self, materials: pl.Series) -> pl.DataFrame:
        joined = (
            materials.alias("material")
            .to_frame()
            .join(self.standing, "material", "left", nulls_equal=True, maintain_order="left")
        )
        return joined.select(pl.col("simulated").fill_null(False), pl.col("note").fill_null(""))

    def model(self, simulated: bool) -> LifeModel:
        """Simulated tests never inform the answers for measured ones."""
        if not self.added:
            if not self.served:
                raise ModelError("No model serves yet. `cyclewise run` fits one.")
            return self.served.model(simulated)
        if (key := (self.version, simulated)) not in self.added.models:
            usable = pl.lit(simulated) | ~pl.col("simulated")
            tests = self.tests.filter(usable, _is_named_in(self.added.tests))
            self.added.models[key] = (
                relearned(self.served.model(simulated), tests)
                if self.served
                else LifeModel().fit(tests)
            )
        return self.added.models[key]

    def complete(self, simulated: bool, asked: pl.DataFrame, *, strict: bool) -> pl.DataFrame:
        """Fill in what each material's tests agree on, also where the model has yet to see them.

        Where that leaves a choice, the question is about the condition of the files' tests.
        """
        model = self.model(simulated)
        unseen = self.tests.filter(
            _is_named_in(asked), ~pl.col("material").is_in(model.materials.implode())
        )
        model = relearned(model, unseen)
        try:
            return model.complete(asked, strict=strict)
        except ModelError:
            if not self.added:
                raise
        tests = self.added.tests.with_columns(self.spelled(self.added.tests["material"]))
        return model.complete(_at_their_condition(asked, tests), strict=strict)

    def spelled(self, materials: pl.Series) -> pl.Series:
        """The names as the tests have them."""
        return _spelled(materials, self.tests["material"])

    def refuse_bare_names(self, asked: pl.DataFrame) -> None:
        """An unknown name with nothing else about the material is more likely a slip."""
        unknown = asked.filter(~_is_named_in(self.tests))
        described = [
            pl.col(name).is_not_null()
            for name in (*HEAT, "material_class", "joint")
            if name in asked
        ]
        for name in unknown.filter(~pl.any_horizontal(False, *described))["material"].head(1):
            raise ModelError(
                f"{self.missing(name)} For a new material, give what you know of material_class, "
                f"{', '.join(HEAT)}."
            )

    def missing(self, name: str | None) -> str:
        names = [*self.added.tests["material"].unique(maintain_order=True)] if self.added else []
        where = f"The file has {', '.join(map(repr, names[:20]))}." if names else ""
        if is_published(self.workspace):
            where += " `cyclewise sql 'from materials'` lists the known ones."
            with read_published(self.workspace) as published:
                names += [*select(published, "from materials where tests > 0")["material"]]
        cause = (
            f"There is no material {name!r}{suggest(name, names)}"
            if name
            else "Name the material, with --material"
        )
        return f"{cause}. {where.strip()}"


def material_tests(published: Connection, materials: Iterable[str | None]) -> pl.DataFrame:
    """The usable tests of some materials, whatever the letter case of their names."""
    return select(
        published,
        "select tests.* exclude (notes) from tests join materials using (material) "
        "where trainable and tests.simulated = materials.simulated "
        "and lower(material) in (select lower(unnest(?::varchar[]))) order by test_id",
        [[*materials]],
    )


def relearned(model: LifeModel, tests: pl.DataFrame) -> LifeModel:
    """The model with these tests in place of all that it had of their materials."""
    if tests.is_empty():
        return model
    return model.update(tests, replacing=tests["material"].unique().to_list())


def repeated(tests: pl.DataFrame, others: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """Which of `tests` are also among `others`, and which of `others` those are.

    One test can match another by chance, so a match counts within one campaign, or where it holds
    for half of the material's `tests`.
    """

    def keyed(frame: pl.DataFrame) -> pl.DataFrame:
        load = pl.coalesce(pl.when(control=kind).then(name) for kind, name in LOAD_OF.items())
        keys = frame.with_columns(
            load=load.round_sig_figs(6), life=pl.col("cycles").round_sig_figs(9)
        )
        nth = pl.int_range(pl.len()).over(_SAME_TEST[:-1])
        return keys.with_columns(nth=nth).select(*_SAME_TEST, "campaign").with_row_index()

    pairs = keyed(tests).join(keyed(others), _SAME_TEST, "left", nulls_equal=True)
    found = pl.col("index_right").is_not_null()
    is_copy = (found.sum() >= pl.max_horizontal(pl.len() / 2, 2)).over("material")
    pairs = pairs.filter(found & (is_copy | (pl.col("campaign") == pl.col("campaign_right"))))
    first, second = (
        pl.int_range(len(frame), eager=True).is_in(pairs[name].cast(pl.Int64).implode())
        for frame, name in ((tests, "index"), (others, "index_right"))
    )
    return first, second


def _at_their_condition(asked: pl.DataFrame, tests: pl.DataFrame) -> pl.DataFrame:
    """Fill a question's gaps with the conditions that all these tests of its material share."""
    shared = tests.group_by("material").agg(
        pl.when(pl.col(name).n_unique() == 1).then(pl.first(name)) for name in _CHOSEN
    )
    own = asked.select("material").join(shared, "material", "left", maintain_order="left")
    return asked.with_columns(
        pl.coalesce(name, own[name]) if name in asked else own[name] for name in _CHOSEN
    )


def _joined(stored: pl.DataFrame, added: Added) -> pl.DataFrame:
    """The stored tests, and those of the files that are not stored already."""
    tests = added.tests.with_columns(test_id=pl.lit(None, pl.Int64))
    if stored.height:
        tests = tests.with_columns(_spelled(tests["material"], stored["material"]))
        if added.alone:
            stored = stored.filter(~_is_named_in(tests))
        tests = pl.concat(
            [stored, tests.filter(~repeated(tests, stored)[0])], how="diagonal_relaxed"
        )
    # As in the warehouse, a material's measured tests displace its simulated ones.
    return tests.filter(pl.col("simulated") == pl.col("simulated").all().over("material"))


def _spelled(materials: pl.Series, known: pl.Series) -> pl.Series:
    names = known.unique(maintain_order=True)
    spellings = {name.lower(): name for name in reversed(names.to_list())}
    material = pl.col("material").cast(pl.String)
    respelled = material.str.to_lowercase().replace_strict(spellings, default=material)
    return (
        materials.alias("material")
        .to_frame()
        .select(pl.when(material.is_in(names.implode())).then(material).otherwise(respelled))
        .to_series()
    )


def _is_named_in(tests: pl.DataFrame) -> pl.Expr:
    names = tests["material"].unique().str.to_lowercase()
    return pl.col("material").str.to_lowercase().is_in(names.implode()).fill_null(False)
