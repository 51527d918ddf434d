"""Which columns part a file's tests into curves."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

from cyclewise.warehouse.reading import (
    Options,
    inspect_tests,
    read_tests,
)
from cyclewise.warehouse.reading.layout.series import _chance_of_split
from tests.warehouse.reading.samples import STRESS, outcomes, read


def programme(seed, shift, header, labels=("a", "b", "c")):
    """Three groups of six tests with a knee, whose lives are `shift` decades apart."""
    random = np.random.default_rng(seed)
    loads, groups = random.uniform(150, 400, 18).round(), random.permutation(np.arange(18) % 3)
    slope = np.where(loads > 220, 5, 9)
    lives = 10 ** (6 - slope * np.log10(loads / 220) + shift * groups + random.normal(0, 0.15, 18))
    return pl.DataFrame({"σa": loads, "Nf": lives.round(), header: np.array(labels)[groups]})


@pytest.mark.parametrize("header", ["Index", "Remarks", "Operator", "No"])
def test_a_column_that_parts_the_curves_keeps_them_apart_and_no_other_does(header):
    def counts(shift):
        files = (read_tests(programme(seed, shift, header)) for seed in range(8))
        return [file.tests["material"].n_unique() for file in files]

    assert (counts(0.6), counts(0)) == ([3] * 8, [1] * 8)


@pytest.mark.parametrize("order", ["Specimen", "σa"])
@pytest.mark.parametrize(("shift", "is_sorted"), [(0, False), (0, True), (0.8, False)])
def test_numbers_at_each_load_are_series_only_if_they_are_no_ranks(order, shift, is_sorted):
    for seed in range(6):
        loads, numbers = np.meshgrid([400, 350, 300, 260, 230, 200], [1, 2, 3])
        scatter = np.random.default_rng(seed).normal(shift * numbers, 0.12)
        lives = 10 ** (17 - 5 * np.log10(loads) + (np.sort(scatter, 0) if is_sorted else scatter))
        frame = pl.DataFrame({"Specimen": numbers.ravel(), "σa": loads.ravel()})
        seen = inspect_tests(frame := frame.with_columns(Nf=lives.round().ravel()).sort(order))
        if seen.problems:
            assert is_sorted and order == "Specimen", seed
            files = (read_tests(frame, Options().corrected(r)) for r in seen.problems[0].remedies)
            assert [file.tests["material"].n_unique() for file in files] == [3, 1]
        else:
            assert seen.file.tests["material"].n_unique() == (3 if shift else 1), seed


def test_two_series_or_two_ranks_that_the_lives_cannot_tell_apart_are_asked_about():
    text = "No,σa,Nf\n1,300,1100\n1,250,3100\n1,200,9100\n2,300,2900\n2,250,5100\n2,200,31000\n"
    assert [file.tests["material"].n_unique() for file, _ in outcomes(text, Options())] == [2, 1]


def test_ranks_with_a_slip_are_still_ranks():
    loads, ranks = np.meshgrid(np.arange(200, 400, 25), np.arange(1, 11))
    scatter = np.sort(np.random.default_rng(0).normal(0, 0.2, loads.shape), 0)
    scatter[1, 3] = scatter[6, 3]
    lives = (10 ** (17 - 5 * np.log10(loads) + scatter)).round()
    frame = pl.DataFrame({"No": ranks.ravel(), "σa": loads.ravel(), "Nf": lives.ravel()})
    assert [problem.kind for problem in inspect_tests(frame).problems] == ["reading.ranks"]
    file = read_tests(frame.sort("σa"))
    assert file.tests["material"].n_unique() == 1
    assert "reading.may_part" in [note.kind for note in file.remarks]


def test_a_number_that_only_follows_the_load_describes_no_specimen():
    frame = programme(0, 0, "W", (1.5, 2.5, 4)).with_columns(L=pl.col("σa").log().round(5))
    assert {*json.loads(read_tests(frame).tests["descriptors"][0])} == {"W"}
    kept = read_tests(frame, Options({"L": "descriptor"})).tests
    assert {*json.loads(kept["descriptors"][0])} == {"L", "W"}


def test_a_code_for_each_test_is_judged_by_its_stem():
    def materials(shift):
        frame = programme(1, shift, "File", ("ground", "peened", "rolled"))
        frame = frame.with_columns(File=pl.format("{}_{}.dat", "File", pl.row_index()))
        return read_tests(frame).tests["material"].n_unique()

    assert (materials(0.6), materials(0)) == (3, 1)


def test_curves_are_told_apart_by_the_stems_of_labels_and_by_slope_alone():
    frame = programme(1, 0.6, "Specimen").with_columns(
        pl.format("{}-{}", "Specimen", pl.row_index()).alias("Specimen")
    )
    tests = read_tests(frame).tests
    assert ({*tests["material"]}, tests["specimen"].n_unique()) == (
        {f"table {n}" for n in "abc"},
        18,
    )
    assert read_tests(frame, Options({"Specimen": "specimen"})).tests["material"].n_unique() == 1
    tilt = pl.when(Comment="a").then((pl.col("σa") / 260) ** -6).otherwise(1)
    for seed in range(5):
        crossing = programme(seed, 0, "Comment").with_columns((pl.col("Nf") * tilt).round())
        assert {"reading.parts", "reading.may_part"} & {
            n.kind for n in read_tests(crossing).remarks
        }


def test_series_of_a_named_material_differ_in_a_descriptor_and_outcomes_are_only_named():
    tests = read_tests(programme(0, 0.6, "Index").with_columns(Material=pl.lit("X"))).tests
    assert {json.loads(text)["Index"] for text in tests["descriptors"]} == {*"abc"}
    file = read_tests(programme(0, 0.6, "Failure location", ("toe", "root", "plate")))
    assert file.tests.select("material", "descriptors").n_unique() == 1
    assert "reading.may_part" in [note.kind for note in file.remarks]
    assert read("series-index.csv").tests["material"].n_unique() == 3
    unheaded = read("no-header-with-material.csv", {"1": "cycles", "2": STRESS})
    assert unheaded.tests["material"].n_unique() == 2


def test_the_chance_of_a_split_is_that_of_least_squares():
    frame = programme(2, 0.25, "group").select(
        "group", x=pl.col("σa").log10(), y=pl.col("Nf").log10()
    )
    x, levels = frame["x"].to_numpy()[:, None], frame["group"].to_dummies().to_numpy()
    designs = [x ** [0, 1, 2], np.hstack([levels, x, x**2]), np.hstack([levels, levels * x])]
    pooled, *apart = (np.linalg.lstsq(design, frame["y"])[1][0] for design in designs)
    chances = [
        stats.f.sf((pooled - own) / (size - 3) / (own / (18 - size)), size - 3, 18 - size)
        for own, size in zip(apart, (5, 6), strict=True)
    ]
    assert _chance_of_split(frame.with_columns(curve=0)) == pytest.approx(2 * min(chances))
