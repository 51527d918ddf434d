"""The workbench's pages say what the commands say."""

import html
import json
import re
import shlex
from pathlib import Path
from urllib.parse import urlencode

import pytest

from cyclewise.app.lab import Lab
from cyclewise.app.questions.question import curve_options
from tests.app.web.visiting import AWKWARD, BAR, Visitor, cells, plain, workbench

DATA = Path(__file__).parents[2] / "data"


def shown_command(page):
    """The arguments of the last command that a page shows."""
    line = re.findall(r"In a terminal</span><code>(.*?)</code>", page)[-1]
    return shlex.split(html.unescape(line))[1:]


def figure(page):
    return float(re.search(r'class="figure">([\d,.]+)', page)[1].replace(",", ""))


@pytest.mark.parametrize(
    "asked",
    [
        {"material": BAR},
        {"material": BAR, "slenderness": 7, "cycles": "1e2", "survival": 99, "confidence": 75},
        {"material": "B500B bar"},
        {"material_class": "steel", "tensile_strength_mpa": 900, "extrapolate": "yes"},
    ],
)
def test_the_allowable_load_is_that_of_the_command_shown(visitor, call, asked):
    page = visitor.get("/material", **asked)
    (row,) = call(*shown_command(page))
    load = row.get("allowable_stress_amplitude_mpa") or 100 * row["allowable_strain_amplitude"]
    assert figure(page) == pytest.approx(load, rel=6e-4)
    assert row["survival"] == asked.get("survival", 95) / 100


def test_a_corrected_file_gives_the_number_of_the_command_shown(visitor, call, tmp_path):
    (tmp_path / "a b.csv").write_text(AWKWARD)
    visitor.send("a b.csv", AWKWARD)
    corrections = urlencode({"map.Level": "stress_range (MPa)", "set.skip_rows": 4})
    page = visitor.ask(f"{visitor.at.replace('/file', '/material')}&{corrections}")
    (row,) = call(*shown_command(page))
    assert figure(page) == pytest.approx(row["allowable_stress_amplitude_mpa"], rel=6e-4)
    assert 100 < figure(page) < 210


@pytest.mark.parametrize(
    "name",
    ["two-frequencies", "partly-blank-descriptor", "partly-blank-temperature", "holds-only-at-400"],
)
def test_the_address_of_each_curve_asks_for_that_curve(name, tmp_path):
    lab = Lab(tmp_path / "cyclewise-workspace").with_tests(DATA / f"answers/{name}.csv")
    curves = lab.curves()
    assert len(curves) > 1
    for curve, options in zip(curves, curve_options(curves), strict=True):
        asked = lab.material(**options)
        assert asked.own_tests.equals(curve.own_tests)
        assert asked.allowable(1e4, True).design == pytest.approx(curve.allowable(1e4, True).design)


def test_downloads_are_the_commands_own(visitor, site, call):
    asked = ("-w", site[0].root, "--material", BAR, "--slenderness", 8)

    def download(kind):
        text = visitor.get("/download", material=BAR, slenderness=8, kind=kind)
        assert visitor.headers["Content-Disposition"].startswith("attachment")
        return text

    def printed(*words):
        return call(*asked[:2], *words, *asked[2:], status=0).strip()

    assert download("opensees.tcl") == printed("export", "opensees")
    assert json.loads(download("pylife.json")) == json.loads(printed("export", "pylife"))
    ours, theirs = (
        download("curve.csv").split("\n"),
        printed("curve", "--format", "csv").split("\n"),
    )
    assert ours[0] == theirs[0]
    assert ours[5].split(",")[:3] == theirs[5].split(",")[:3]
    assert download("curve.png")[1:4] == "PNG"
    report = visitor.get("/download", material=BAR, kind="report.html", survival="97,7", cycles=77)
    assert "77 cycles</th>" in report
    assert "97.7% of specimens like these outlast" in report


def test_decisions_say_what_their_commands_say(visitor, call, tmp_path):
    lives = "".join(f"{BAR},{load},5,{life}\n" for load, life in ((2, 20), (3, 8), (4, 4)))
    files = {
        "/check": "Material,Strain amplitude (%),L/d,Cycles\n" + lives,
        "/damage": "Strain (%)\n" + "2\n-2\n" * 10,
    }
    for address, content in files.items():
        (tmp_path / "sent.csv").write_text(content)
        page = visitor.send("sent.csv", content, address, material=BAR, slenderness=5)
        said = call(*shown_command(page), status=3 if address == "/check" else 0)
        assert plain(re.search(r'class="lead" data-say>(.*?)</p>', page)[1]) in said
    page = visitor.get("/compare", a="B500A bar", b="B500B bar")
    sentence = plain(re.search(r'class="lead" data-say>(.*?)</p>', page)[1])
    assert sentence in call(*shown_command(page), status=0)


def test_the_catalogue_is_searched_sorted_and_ranked_by_likeness(visitor):
    def names(**query):
        return re.findall(r'<td class="name"><a [^>]+>(.*?)<', visitor.get("/materials", **query))

    assert names(q="bar b500") == ["B500A bar", "B500B bar"]
    assert names(sort="-tensile_strength_mpa")[0] == "ASTM A1035 Grade 690"
    assert names(stronger=1000) == ["ASTM A1035 Grade 690"]
    alike = names(like="B500B bar")
    assert alike.index("B450C bar") < alike.index("ASTM A1035 Grade 690")
    assert "No material matches" in visitor.get("/materials", hotter=5000)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"cycles": "many"}, "must be a number above zero"),
        ({"cycles": "100.000"}, "could have a decimal mark"),
        ({"cycles": "1e9"}, "outside what the tests support"),
        ({"survival": 100}, "must be a percentage"),
        ({"survival": 0.95}, "must be a percentage"),
        ({"temperature_c": "hot"}, "not a number"),
        ({"temperature_c": 20}, "differ in slenderness"),
    ],
)
def test_a_wrong_question_gets_its_cause_and_no_number(visitor, query, message):
    page = visitor.get("/material", material=BAR, **query)
    assert message in plain(page)
    assert 'class="figure"' not in page
    assert 'name="cycles"' in page


@pytest.mark.parametrize("part", ["lives", "borrowed", "next"])
def test_a_design_value_that_is_withheld_is_nowhere_on_the_page(visitor, part):
    page = visitor.get("/material", yield_strength_mpa=500, slenderness=8, tab=part)
    assert "No design value is given" in page
    assert 'class="median' in page
    assert 'class="design' not in page
    assert 'class="figure"' not in page


@pytest.mark.parametrize("text", ["250", "2,5e2", "2.5e2", "250,0", "0,250e3"])
def test_a_life_is_the_same_in_any_notation(visitor, text):
    assert "for 250 cycles is" in visitor.get("/material", material=BAR, cycles=text)


def test_a_data_sheet_with_its_strengths_swapped_gets_no_number(visitor):
    page = visitor.get("/material", yield_strength_mpa=900, tensile_strength_mpa=500)
    assert "swapped" in page
    assert 'class="figure"' not in page


def test_a_data_sheet_has_a_report(visitor):
    asked = {"material_class": "steel", "tensile_strength_mpa": 900, "cycles": 3e5}
    page = visitor.get("/material", **asked)
    assert "kind=report.html" in page
    assert f">{figure(page):g} †<" in visitor.get("/download", **asked, kind="report.html")


def test_a_data_sheet_is_not_answered_from_a_namesakes_tests(visitor):
    asked = {"material": BAR, "sheet": "yes", "tensile_strength_mpa": 1500}
    assert "The lab has tests of" in visitor.get("/material", 400, **asked)


def test_a_study_shows_its_verdict_and_its_report_says_when_it_is_stale(undisturbed, tmp_path):
    user = undisturbed.copy(tmp_path)
    with workbench(user) as (_, address):
        visitor = Visitor(address)
        ((verdict,),) = user.sql("select message from transfer_verdicts")
        assert verdict in plain(visitor.get("/status"))
        assert "results are stale" not in visitor.get("/study", study="small")
        user.write(
            "studies/small.toml", "seed = 1" + (user.root / "studies/small.toml").read_text()
        )
        assert "results are stale" in visitor.get("/study", study="small")


def test_a_later_batch_is_judged_and_a_changed_file_must_be_confirmed(visitor, call, tmp_path):
    visitor.send("first.csv", cells("Judged"))
    visitor.keep()
    visitor.settled()
    visitor.send("second.csv", cells("Judged", (900, 2000, 5000, 11000)))
    visitor.keep()
    assert "Worse: 4 tests show" in plain(visitor.settled())
    changed = cells("Judged", (90000, 200000, 5000, 11000))
    page = visitor.send("second.csv", changed)
    assert "Replace the earlier tests" in page
    # The curve follows the correction before it is kept, and so does the command.
    assert "broke at 90,000" in page
    assert "broke at 900 " not in page
    sheet, link = visitor.at, re.search(r'href="([^"]+)">Allowable loads', page)[1]
    page = visitor.ask(html.unescape(link))
    (tmp_path / "second.csv").write_text(changed)
    (row,) = call(*shown_command(page))
    assert figure(page) == pytest.approx(row["allowable_stress_amplitude_mpa"], rel=6e-4)
    visitor.at = sheet
    assert "Replace the earlier tests" in visitor.keep()
    assert "replaced 2" in visitor.keep(replace="yes")
    visitor.settled()
