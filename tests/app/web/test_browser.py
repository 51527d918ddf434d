"""The workbench in a real browser."""

import re
import tomllib
from urllib.parse import urlencode

import pytest

from tests.app.web.visiting import AWKWARD, BAR

HOSTILE = """=<img src=x onerror="document.title='run'"> {{ 7*7 }} & O'Neil"""


@pytest.fixture
def tab(page):
    """No script of the page may fail."""
    page.on("pageerror", (errors := []).append)
    page.set_default_timeout(120_000)
    yield page
    assert not errors


def test_a_file_goes_from_its_problems_to_a_kept_curve(tab, site, tmp_path):
    user, address = site
    name, header = HOSTILE, "Level"
    (file := tmp_path / "awkward.csv").write_text(AWKWARD)
    tab.goto(address)
    tab.set_input_files("input[type=file]", file)
    assert tab.locator("td.wrong").inner_text() == "330000 / 352000"
    assert tab.get_by_text("Keep these tests").is_disabled()
    tab.get_by_text("Leave out the rows that cannot be read").click()
    tab.locator("td.wrong").wait_for(state="detached")
    tab.get_by_label(f"What {header} holds").select_option("stress_range")
    tab.locator(".chips a").nth(1).wait_for()
    tab.get_by_label(f"The unit of {header}").select_option(label="ksi")
    tab.get_by_label(f"The unit of {header}").select_option(label="MPa")
    tab.locator(".chips a", has_text="(MPa)").wait_for()
    assert "330000 / 352000" in tab.locator("tr.left-out").inner_text()
    tab.locator(".plot .fracture").first.hover(force=True)
    assert "300 MPa, broke at 61," in tab.locator("#tip").inner_text()

    tab.get_by_label("Material", exact=True).fill(name)
    # The name is still on its way when the button is pressed.
    tab.get_by_text("Keep these tests").click()
    tab.get_by_role("link", name=f"Open {name}").click()
    tab.locator(".figure").wait_for()
    assert tab.title() == f"{name} · Cyclewise"
    assert user.sql("select count(*) from tests where material = ?", name) == [(4,)]
    # The next such file is read in this way, but is not taken for this material.
    layout = tomllib.loads((user.root / "mappings.toml").read_text())["layout"][-1]
    assert (layout["mapping"], layout["settings"]) == ({header: "stress_range (MPa)"}, {})
    tab.goto(address)
    (file := tmp_path / "next.csv").write_text("Specimen;Level;Cycles\n1;80;5000\n2;60;90000")
    tab.set_input_files("input[type=file]", file)
    assert "“Level” as stress range (MPa)" in tab.locator("#remembered").inner_text()
    tab.get_by_label("The unit of Level").select_option(label="ksi")
    tab.locator(".chips a", has_text="range (ksi)").wait_for()
    tab.get_by_label("What Level holds").select_option(label="stress amplitude")
    tab.locator(".chips a", has_text="amplitude (ksi)").wait_for()


def test_a_test_is_excluded_from_the_chart_and_restored(page, site):
    page.set_default_timeout(120_000)
    page.goto(f"{site[1]}/material?{urlencode({'material': 'ASTM A1035 Grade 690'})}")
    dot = page.locator(".plot .fracture:not(.other)").last
    number, before = int(dot.get_attribute("data-test")), page.locator(".figure").inner_text()
    dot.click(force=True)
    page.get_by_label("Why are they left out?").fill(HOSTILE)
    page.keyboard.press("Enter")
    assert HOSTILE in page.locator("#excluded").inner_text()
    assert site[0].sql("select test_id, reason from excluded_tests") == [(number, HOSTILE)]
    assert page.locator(f'[data-test="{number}"]').count() == 0
    page.locator("#excluded input").check()
    page.get_by_role("button", name="Restore").click()
    page.locator(f'[data-test="{number}"]').wait_for()
    assert float(page.locator(".figure").inner_text()[:-1]) == pytest.approx(
        float(before[:-1]), 0.02
    )


def test_a_condition_is_changed_by_keyboard_and_undone_by_going_back(tab, site):
    tab.goto(f"{site[1]}/material?{urlencode({'material': BAR, 'cycles': 100})}")
    before = tab.locator(".figure").inner_text()
    tab.get_by_label("Slenderness L/d").fill("7")
    tab.keyboard.press("Tab")
    tab.locator("code", has_text="--slenderness 7").wait_for()
    assert "slenderness=7" in tab.evaluate("location.search")
    assert tab.evaluate("document.activeElement.name") == "temperature_c"
    assert tab.locator(".figure").inner_text() != before
    tab.evaluate("history.back()")
    tab.locator(".figure", has_text=before).wait_for()


def test_every_view_fits_a_phone_in_the_dark_and_asks_nothing_of_the_network(page, site):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(site[1])
    page.get_by_text("Try the example").click()
    page.get_by_text("SIMULATED DATA").wait_for()
    views = [page.url.removeprefix(site[1]), "/", "/materials", "/damage", "/check", "/status"]
    views += ["/data-sheet", f"/compare?a={BAR}&b=B500B bar", "/nowhere"]
    views += [
        f"/material?material={BAR}&tab={t}" for t in ("tests", "borrowed", "classical", "next")
    ]
    for view in views:
        assert page.goto(site[1] + view).status == (404 if view == "/nowhere" else 200)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, view
        ground = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert max(map(int, re.findall(r"\d+", ground))) < 40
        text = page.locator("main").inner_text()
        for code in page.locator("code").all_inner_texts():
            text = text.replace(code, "")
        assert not re.findall(r"[a-z]+_[a-z]+|--[a-z]+", text), view
        unnamed = "input, select, textarea"
        assert page.locator(unnamed).evaluate_all(
            "all => all.every(f => f.labels.length || f.ariaLabel)"
        )
    assert all(url.startswith(site[1]) for url in requests)
