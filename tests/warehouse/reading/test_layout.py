"""A file is never at a dead end: its layout is shown, and each remedy gives what it says."""

import io
import unicodedata
from copy import deepcopy

import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from cyclewise.vocabulary.fields import AMPLITUDES
from cyclewise.vocabulary.notes import Refusal, Remedy
from cyclewise.vocabulary.units import find_unit
from cyclewise.warehouse.loading.mappings import keep, kept_layouts
from cyclewise.warehouse.reading import (
    MEANINGS,
    KeptOptions,
    Options,
    Upload,
    inspect_tests,
    read_condition,
    read_tests,
)
from cyclewise.warehouse.reading.cells.records import apply
from cyclewise.warehouse.storage.workspace import Workspace
from tests.warehouse.reading.samples import FORCE, INPUTS, STRESS, R, outcomes, read, source

SKIP = {"incomplete": "skip"}

SIDES = "σa,A,B,Nf\n9,toe crack,no crack,5\n8,no crack,toe crack,6\n7,no crack,no crack,7\n"


def workbook(rows, change=lambda book, sheet: None):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet("Tests")
        for number, row in enumerate(rows):
            sheet.write_row(number, 2, row)
        change(book, sheet)
    return Upload("lab.xlsx", content.getvalue())


@pytest.mark.parametrize(
    ("text", "mapping", "settings", "expected"),
    [
        ("thousands-in-format-and-header.xlsx", {}, {}, {"cycles": [3e4, 9e4, 3e5, 9e5]}),
        ("limit-in-units-row.xlsx", {"6": "cycles"}, {}, {"cycles": [61e3, 14e4, 33e4, 9e5]}),
        ("one-specimen-on-merged-rows.xlsx", {}, {}, {"specimen": ["P1", "P2", "P3"]}),
        ("double-amplitude-force.csv", {}, {}, {FORCE: [4.5, 4, 3.5, 3.2]}),
        ("double-amplitude-force.csv", {}, {"section_mm2": "50"}, {STRESS: [90, 80, 70, 64]}),
        ("german-lower-stress.csv", {}, {}, {R: [0.54, 0.57, 0.61, 0.65]}),
        ("static-tests-among-fatigue.csv", {}, SKIP, {STRESS: [270, 234, 202.5, 180]}),
        ("one-row-without-ratio.csv", {}, SKIP, {"file_row": [2, 3, 5, 6]}),
        ("one-bad-life-cell.csv", {}, SKIP, {"file_row": [2, 3, 5, 6]}),
        ("one-contradictory-row.csv", {}, SKIP, {"file_row": [2, 3, 4, 6]}),
        ("part-forces-only.csv", {}, {}, {FORCE: [14, 12.5, 11, 10, 9], "control": ["force"] * 5}),
        ("left-censored.csv", {}, SKIP, {"cycles": [1e4, 7e4, 95e3, 31e4, 12e5]}),
        (
            "two-tick-columns.csv",
            {},
            {},
            {"runout": [0, 0, 1, 0, 0, 1, 0], "descriptors": [None] * 7},
        ),
        ("conditions-sheet-per-series.xlsx", {}, {}, {"temperature_c": [20] * 3 + [400] * 3}),
        ("formula-error-in-unused-column.csv", {}, {}, {STRESS: [300, 270, 240]}),
        ("glossary-sheet.xlsx", {}, {}, {"loading": [None] * 3}),
        ("resin-code-as-temperature.csv", {}, {}, {"temperature_c": [None] * 3}),
        ("two-line-units-row.csv", {}, {}, {"cycles": [61e3, 14e4, 33e4]}),
        ("σa,Nf,Result\n9,5,toe crack\n8,6,no crack\n", {}, {}, {"runout": [0, 1]}),
        ("σa,Nf,1\n9,5,6\n", {"1": "note"}, {}, {STRESS: [9], "descriptors": [None]}),
        ("Fa (mN),Nf\n500,5\n", {}, {}, {FORCE: [5e-4]}),
        ("Fa (MN),Nf\n2,5\n", {}, {}, {FORCE: [2000]}),
        ("Ma (kip-in),Nf\n10,5\n", {}, {}, {"moment_amplitude_nm": [1129.8483]}),
        ("Fa (kN),Nf\n12,5\n", {}, {"section_mm2": "1.2 cm2"}, {STRESS: [100]}),
        ("Fa (N),Area (cm²),Nf\n900,1,5\n900,2,6\n", {"2": "section_mm2"}, {}, {STRESS: [9, 4.5]}),
        ("Fa (kN),σa,Nf\n5,100,5\n4,,6\n", {}, {"section_mm2": "50"}, {STRESS: [100, 80]}),
        ("σa,Nf,Before test\n9,5,no cracks\n", {}, {}, {"runout": [0]}),
        (
            ",A,,B,\nNo,σa,Nf,σa,Nf\n1,9,5,8,4\n2,,,7,6\n",
            {},
            {},
            {"material": ["lab A", *["lab B"] * 2]},
        ),
        (",σa,Nf\n0,9,5\n1,8,6\n", {}, {}, {"runout": [0, 0]}),
        ("Torque range (kNm),Nf\n1.2,5\n", {}, {}, {"moment_amplitude_nm": [600]}),
        ("Fmax (kN),Fmin (kN),Nf\n20,2,5\n", {}, {}, {FORCE: [9], R: [0.1]}),
        ("σa,Force amplitude (kN),Nf\n300,15,5\n", {}, {}, {STRESS: [300], FORCE: [None]}),
        ("σa,F (kN),Nf\n300,15,5\n", {"F": "force_amplitude"}, {}, {"control": ["force"]}),
        ("σa,Control,Nf\n300,force,5\n200,load,6\n", {}, {}, {"control": ["stress"] * 2}),
        ("Fa (kN),Control,Nf\n3,load,5\n", {}, {}, {"control": ["force"]}),
        ("Fa (kN),Control,Nf\n3,force,5\n", {}, {"section_mm2": "10"}, {"control": ["stress"]}),
        ("εa (%),σa,Nf\n1,lost,5\n", {}, {"control": "strain"}, {"cycles": [5]}),
        ("σa,Nf,T\n9,5,hot\n", {"T": "skip"}, {}, {"notes": [None], "temperature_c": [None]}),
        (
            "Material,σa,Nf\nA,9,5\n,8,6\nB,7,x\n,6,8\n",
            {},
            {"skip_rows": "4"},
            {"material": [*"AAB"]},
        ),
        ("σa,Nf\n9,5\n\nNf,σa (ksi)\n4,10\n", {}, {"skip_table": "2"}, {STRESS: [9]}),
        ("Sa,N\nx,y\n9,5\n", {"1": STRESS, "2": "cycles"}, {"header_row": "2"}, {"cycles": [5]}),
        ("Fmax (kN),σa,Fmin (N),Nf\n20,180,2000,5\n10,200,-1e4,6\n", {}, {}, {R: [0.1, -1]}),
        ("Fmax (kN),σmax,Fmin (kN),Nf\n20,400,2,5\n", {}, {}, {STRESS: [180], R: [0.1]}),
        ("Fmax (kN),σa,Fmin (kN),R,Nf\n20,180,3,0.1,5\n", {}, {}, {R: [0.1]}),
        ("Load (kN),Nf\n10 ± 8,5\n", {"1": "force_mean"}, {}, {FORCE: [8], R: [0.11]}),
        ("Load;Nf\n1,5-15 kN;5\n-4 to 4 kN;6\n", {"1": "force_min"}, {}, {FORCE: [6.75, 4]}),
        ("σa,Nf\n300 ± 2,5\n200,6\n250±2,7\n", {"1": STRESS}, {}, {STRESS: [300, 200, 250]}),
        ("σa,σm,Nf\n90,110 ± 2,5\n", {"2": "stress_mean"}, {}, {STRESS: [90], R: [0.1]}),
        (
            "A,,B,\nX,Y,X,Y\n50,9,40,8\n70,7,,\n",
            {"X": "cycles", "Y": STRESS},
            {},
            {"material": ["lab A", "lab A", "lab B"], "cycles": [50, 70, 40]},
        ),
        ('σa,Took,Why\n9,5,"a; b"\n8,6,"c; d"\n', {"Took": "cycles"}, {}, {"cycles": [5, 6]}),
        ("σa,reported_cycles,source_row\n9,5,2\n", {}, {}, {"cycles": [5], "descriptors": [None]}),
        ("σa;logN\n300;5,000\n", {}, {}, {"cycles": [1e5]}),
        ("Pmax (bar),σa,Pmin (bar),Nf\n20,180,10,5\n", {}, {}, {R: [None]}),
        (SIDES, {}, {"disagreement": "fracture"}, {"runout": [0, 0, 1]}),
        ("σa Nf\n9,5 6\n", {}, {"separator": "space"}, {STRESS: [9.5]}),
    ],
)
def test_the_right_result(text, mapping, settings, expected):
    records = read(text, mapping, **settings).records
    assert records.select(*expected).to_dict(as_series=False) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("ambiguous-twice.csv", "part-loads-no-unit.csv", "limit-in-units-row.xlsx"),
        *("no-header-with-material.csv", "pascals-under-strain-control.csv", "summary-sheet.xlsx"),
        *("static-tests-among-fatigue.csv", "one-row-without-ratio.csv", "one-bad-life-cell.csv"),
        *("one-contradictory-row.csv", "log-life-under-plain-header.csv", "censor-column.csv"),
        *("compression-peak-with-ratio-10.csv", "notch-radius-headed-r.csv"),
        *("strain-and-stress-tests-mixed.csv", "life-beside-its-log.csv", "stopped-in-remarks.csv"),
        *("unmarked-runouts.csv", SIDES, "σa,σm,R,Nf\n100,0,0.1,9\n"),
        *(f"{name},Nf\n10 ± 8,5\n" for name in ("Load (kN)", "Load", "Stress", "σa", "σm")),
        "σa,Nf\n300,12345\n200,10000012\n190,10000107\n",
        "σa,Nf\n300,12345\n200,2e6\n190,2e6\n100,1e7\n90,1e7\n",
        *("Fmax,σa,Fmin,Nf\n20,180,2,5\n", "Fmax (kN),σa,Fmin (kN),Nf\n20,180,20,5\n"),
        "900;1;300\n5000000;0;200\n",
        "All loads in lbf\nLoad amplitude,Nf\n1000,5\n",
        "σa,Nf,Result\n9,5,weld toe\n8,6,none\n",
        "strain,Nf\n0.5,900\n",
        "σa;Nf\n300;1.200\n",
        "σa (kN),Nf\n3,10\n",
        "Force,Nf\n30,10\n",
        "σa,Nf,T\n400,900,873\n",
        "σa,Nf,Status\n9,5,A\n8,6,B\n7,7,B\n",
        "Stresses in ksi\nσa,Nf\n10,9\n",
        "Fa (kN),Torque amplitude (Nm),Nf\n3,20,5\n",
        "σa,Nf\n300,10\nσa (ksi),Dauer\n20,20\n",
        "Material,Alloy,σa,Nf\nlight,7075,9,5\nlight,2024,8,4\n",
    ],
)
def test_each_remedy_loads_the_file_and_gives_what_it_says(text):
    found = [*outcomes(text, Options())]
    assert found
    for file, remedies in found:
        for gives in (remedy.gives for remedy in remedies if remedy.gives):
            if gives.kind == "reading.gives_runouts":
                assert file.records["runout"].sum() == gives.values["count"]
            elif gives.kind == "reading.gives":
                field, *ends = gives.values["span"]
                values = file.records[field]
                assert all((values - end).abs().min() <= 1e-9 * abs(end) for end in ends)


def test_all_doubts_come_at_once_with_every_reading():
    seen = inspect_tests(INPUTS / "ambiguous-twice.csv")
    load, ending = ([remedy.value for remedy in problem.remedies] for problem in seen.problems)
    assert {f"stress_{form} (MPa)" for form in ("amplitude", "range", "max")} <= {*load}
    assert ending == ["runout", "fractured", "note"]
    assert seen.grids[0].cells.shape == (5, 3)
    assert [column.meaning for column in seen.layout.tables[0].columns][1:] == ["cycles", "status"]


def test_stresses_that_no_metal_bears_are_asked_about():
    with pytest.raises(Refusal) as refusal:
        read("part-loads-no-unit.csv", {"load": STRESS, "censor": "fractured"})
    assert refusal.value.problems[0].remedies[0].value == "force_amplitude (N)"
    with pytest.raises(Refusal, match=r"\(Pa\) \(stress amplitude 21 to 41 MPa\)"):
        read("pascals-under-strain-control.csv", control="strain")


@pytest.mark.parametrize(
    ("lives", "is_asked"),
    [
        ("81234 412000 1e7 1e7", True),
        ("82000 410000 2e6 2e6", True),
        ("81234 412000 2500003 2500040", True),
        ("1e7 1e7", True),
        ("81234 412000 1e7", False),
        ("82000 410000 1.3e6 1.3e6", False),
        ("81234 1e6 1e6 >1e6", False),
    ],
)
def test_lives_piled_on_a_round_maximum_are_asked_about(lives, is_asked):
    rows = (f"{300 - 10 * row},{life}\n" for row, life in enumerate(lives.split()))
    problems = inspect_tests(source("σa,Nf\n" + "".join(rows))).problems
    assert [problem.kind for problem in problems] == (["reading.piled"] if is_asked else [])


def test_tied_round_lives_below_the_longest_get_a_hint_that_marks_only_them():
    remarks = read("unmarked-runouts-under-longest.csv").remarks
    (hint,) = (note for note in remarks if note.kind == "reading.round_life")
    options = Options().corrected(hint.remedies[0])
    tests = read_tests(INPUTS / "unmarked-runouts-under-longest.csv", options).tests
    assert tests.filter("runout")["cycles"].to_list() == [5e6] * 4


@pytest.mark.parametrize(
    "words", ["power failure", "no crack growth", "pre-crack only", "Crack: none", "none"]
)
def test_words_that_may_not_be_the_specimens_fracture_are_asked_about(words):
    with pytest.raises(Refusal, match="run-out or a fracture"):
        read(f"σa,Nf,Result\n9,5,{words}\n8,6,no crack\n")


@pytest.mark.parametrize(
    ("text", "settings", "kind"),
    [
        ("Load range (N/mm),Nf\n500,5\n", {}, "no_load"),
        ("Fa (kN),Area (mm2),Nf\n5,50,5\n5,60,6\n", {"section_mm2": "50"}, "other_section"),
        ("Fa (kN),Nf\n5,5\n", {"section_mm2": "5 mm"}, "bad_section"),
        ("σa,Nf\n5,5\n", {"section_mm2": "5"}, "needless_section"),
        ("σa,Nf\n9,5\nσa (ksi),Nf\n8,6\n", {"skip_rows": "3"}, "header_below"),
        ("Fa (kN),Nf\n9,5\n\nNf,Fa (N)\n6,8000\n", {"skip_rows": "4"}, "header_below"),
        ("σa,Nf,T (°C)\n9,5,20\nσa,Nf,T (K)\n8,6,600\n", {"skip_rows": "3"}, "header_below"),
    ],
)
def test_what_would_give_a_wrong_number_is_refused(text, settings, kind):
    (problem,) = inspect_tests(source(text), Options({}, settings)).problems
    assert problem.kind == f"reading.{kind}"
    assert not any(remedy.gives for remedy in problem.remedies)


def test_a_forces_unit_is_asked_about_where_a_title_or_a_format_gives_another():
    kept = [KeptOptions("a.csv", ["Load", "Nf"], {"Load": "force_amplitude (kN)"}, {})]

    def in_thousands(book, sheet):
        sheet.write(1, 2, 900, book.add_format({"num_format": "0.0,"}))

    for upload in (
        source("Loads in N\nLoad,Nf\n900,5\n"),
        workbook([["Fa (kN)", "Nf"], [0, 5]], in_thousands),
    ):
        (problem,) = inspect_tests(upload, options := Options(kept=kept)).problems
        files = (read_tests(upload, options.corrected(remedy)) for remedy in problem.remedies)
        assert {file.records[FORCE].item() for file in files} == {0.9, 900}


def test_an_option_overrules_a_kept_one_however_it_names_the_column():
    kept = [KeptOptions("a.csv", ["S (MPa)", "Nf"], {"S (MPa)": "stress_range"}, {})]
    for key in ("S", "s (mpa)", "1"):
        tests = read_tests(source("S (MPa),Nf\n9,5\n"), Options({key: STRESS}, {}, kept)).tests
        assert tests[STRESS].item() == 9


def test_what_is_left_out_is_named():
    text = "ID,σa,Nf,X\na,9,5,1\nb,8,?,2\nc,7,7,3\nd,6,8,4\n\nNf,σa (ksi)\n4,10\n"
    file = read(text, {"X": "skip"}, skip_rows="4", skip_table="2", **SKIP)
    assert file.records["specimen"].to_list() == ["a", "d"]
    said = " ".join(file.remarks)
    assert all(part in said for part in ("row 3 (b)", "row 4, as asked", "table 2", "'X'"))
    with pytest.raises(Refusal, match="names nothing"):
        read(text, skip_rows="40")
    with pytest.raises(Refusal, match="header of another table"):
        read("σa,Nf\n300,10\nσa (ksi),Dauer\n20,20\n", **SKIP)


def test_applying_a_layout_guesses_nothing():
    seen = inspect_tests(source("Material,σa,Nf,Note\nA,10,5,\nA,9,6,run-out\n"))
    layout = deepcopy(seen.layout)
    _, load, _, note = layout.tables[0].columns
    load.meaning, load.unit, note.verdicts = "stress_range", find_unit("stress", "GPa"), {}
    records = apply(seen.grids, layout).rows
    assert records.select(STRESS, "runout").rows() == [(5000, False), (4500, False)]


def test_every_listed_meaning_and_unit_can_be_mapped():
    for meaning, units in MEANINGS.items():
        if not units or meaning in {"runout_cycles", *AMPLITUDES.values(), "temperature_c"}:
            for target in [f"{meaning} ({unit})" for unit in units] or [meaning]:
                options = Options().corrected(Remedy("map", "x"), target)
                seen = inspect_tests(source("σa,Nf,x\n9,5,2\n"), options)
                assert "reading.no_meaning" not in [problem.kind for problem in seen.problems]


def test_a_name_that_the_file_states_is_told_from_one_that_is_only_the_files():
    named, unnamed = read("Material,σa,Nf,Heat\nlab,9,5,A\n"), read("σa,Nf\n9,5\n", campaign="c")
    assert {"material", "Heat"} <= named.stated - {"campaign"} == named.stated
    assert "campaign" in unnamed.stated and "material" not in unnamed.stated


def test_unicode_form_changes_nothing():
    def tests(form):
        text, name = (unicodedata.normalize(form, t) for t in ("Acier é,σa,Nf\nö,9,5\n", "é.csv"))
        header, value = (unicodedata.normalize(form, t) for t in ("Acier é", "ü"))
        options = Options({header: "descriptor"}, {"material": value})
        return read_tests(Upload(name, text.encode()), options).tests

    assert_frame_equal(tests("NFD"), tests("NFC"))


def test_a_questions_n_is_nitrogen():
    assert read_condition({"N": "0.01"}).to_dicts() == [{"N": 0.01}]


def test_a_problem_has_its_cells_address():
    (problem,) = inspect_tests(workbook([["σa", "Nf"], [9, 5], [8, "many"]])).problems
    assert (problem.place.sheet, problem.place.address) == ("Tests", "D3")


def test_kept_options_find_the_header_of_a_later_file_and_skip_no_row_of_it(tmp_path):
    options = Options({"x": STRESS, "y": "cycles"}, {"header_row": "2", "skip_rows": "4"})
    keep(Workspace(tmp_path), [read_tests(source("Sa,N\nx,y\n9,5\n8,6\n"), options)], options)
    later = Upload("later.csv", b"Sa,N\nx,y\n7,5\n6,6\n")
    assert read_tests(later, Options(kept=kept_layouts(Workspace(tmp_path)))).tests.height == 2


@pytest.mark.parametrize("kept_form", ["amplitude", "range", "max"])
@pytest.mark.parametrize(
    ("title", "form"),
    [
        ("Stress amplitude; R = 0", "amplitude"),
        ("Stress range at R = 0", "range"),
        ("Stress: maximum stress; R = 0", "max"),
        ("Constant amplitude stress tests at R = 0", None),
    ],
)
def test_a_kept_form_of_load_never_overrules_a_title(kept_form, title, form):
    kept = [
        KeptOptions("a.csv", ["Stress (MPa)", "Nf"], {"Stress (MPa)": f"stress_{kept_form}"}, {})
    ]
    upload, options = source(f"{title}\nStress (MPa),Nf\n200,5000\n"), Options(kept=kept)
    problems = inspect_tests(upload, options).problems
    assert bool(problems) == (form not in (None, kept_form))
    for problem in problems:
        tests = read_tests(upload, options.corrected(problem.remedies[0])).tests
        assert tests[STRESS].item() == (200 if form == "amplitude" else 100)
