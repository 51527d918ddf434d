"""The report, in a real browser."""

import pytest

HOSTILE = """=<script>document.title="run"</script> {{ 7*7 }} $x^$ O'Neil"""


def open_report(page, path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")


def test_a_hostile_name_stays_text_and_the_numbers_are_the_commands(page, user, new_bar):
    quoted = HOSTILE.replace('"', '""')
    new_bar.write_text(new_bar.read_text().replace("new bar", f'"{quoted}"'))
    user.run("load", new_bar)
    user.run("run")
    user.run("report", "--material", HOSTILE, "-o", user.root / "report.html")
    open_report(page, user.root / "report.html")
    assert page.title() == page.locator("h1").inner_text() == HOSTILE
    (life,) = user.json("predict", "--material", HOSTILE, "--strain-amplitude", "1%")
    stated = page.locator("dd").first.inner_text().split()[4]
    assert float(stated) == pytest.approx(life["cycles_median"], rel=0.005)
    exported = user.run("export", "opensees", "--material", HOSTILE)[0]
    assert "{" not in exported
    assert [line[:16] for line in exported.splitlines() if line[0] != "#"] == [
        "uniaxialMaterial"
    ] * 2
