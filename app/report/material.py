"""Gather a report's contents from the published tables, and fill in its template."""

from functools import cache
from typing import Any

import jinja2
import polars as pl

from cyclewise.app.known_materials import material_tests
from cyclewise.app.lab import Lab
from cyclewise.app.output import cell
from cyclewise.app.report.materials import account, main_curves
from cyclewise.ml.errors import ModelError, suggest
from cyclewise.ml.figures.study import stage_pictures
from cyclewise.ml.scoring import POOR_COVERAGE
from cyclewise.warehouse.publishing import read_published

MOST_CURVES, MOST_ROWS = 5, 120


def material_report(lab: Lab, material: str) -> str:
    """With the results of the latest study that has the material as a target, if one does."""
    with read_published(lab.workspace) as published:
        tests = material_tests(published, [material])
    if tests.is_empty():
        known = lab.sql("select material from materials where tests > 0")["material"]
        raise ModelError(f"There is no material {material!r}{suggest(material, known)}.")
    return _page(lab, tests["material"][0], tests, None)


def _page(lab: Lab, title: str, tests: pl.DataFrame, study: dict[str, Any] | None) -> str:
    questions = main_curves(lab, tests, MOST_CURVES)
    ids = {"ids": tests["test_id"].to_list()}

    @cache
    def read(table: str) -> pl.DataFrame:
        return lab.sql("from query_table(?) where study = ?", [table, study and study["study"]])

    columns = [c for c in tests.columns if tests[c].n_unique() > 1 and c not in _NOT_SHOWN]
    return (
        _environment()
        .get_template("material.html")
        .render(
            title=title,
            simulated=tests["simulated"].any(),
            accounts=[account(question) for question in questions],
            curves=tests["curve_id"].n_unique(),
            tests=tests.select(columns or "cycles"),
            issues=lab.sql(
                "select check_name, message, list_intersect(test_ids, $ids::bigint[]) as tests "
                "from data_issues where len(tests) > 0",
                ids,
            ),
            track_record=lab.sql(
                "select count(*) as forecasts, count(*) filter (within_interval) as held "
                "from track_record where test_id in (select unnest($ids::bigint[]))",
                ids,
            ).row(0, named=True),
            study=study,
            read=read,
            pictures=lambda stage: list(stage_pictures(stage, read)),
            loads=lab.sql(
                "select coalesce(credit, file_name) as source, licence, "
                "sum(tests_current)::bigint as tests, "
                "simulated from loads where tests_current > 0 and (not simulated or "
                "?) group by all order by all",
                [tests["simulated"].any()],
            ),
            version=lab.sql("from model_versions where model_state = 'serving'").row(0, named=True),
            most_rows=MOST_ROWS,
            poor_coverage=POOR_COVERAGE,
        )
    )


_NOT_SHOWN = {
    "load_id",
    "condition_id",
    "curve_id",
    "yield_ratio",
    "log_life",
    "descriptors",
    "notes",
}


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cyclewise.app.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["cell"] = cell
    return environment
