"""Whom the workbench answers, and what it keeps to itself."""

import re

from tests.app.web.visiting import BAR, Visitor, cells, plain, workbench


def test_only_the_workbenchs_own_pages_are_answered(visitor):
    for host in ("other.example", "a_b.other.example:80", "localhost.other.example"):
        visitor.ask("/", status=403, Host=host, Origin=None)
    for origin in ("http://other.example", "null", None):
        visitor.ask("/example", b"", 403, Origin=origin)
    visitor.ask("/materials", status=403, Origin=None, Sec_Fetch_Site="cross-site")
    visitor.ask("/materials", Origin=None, Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document")
    assert "default-src 'self'" in visitor.headers["Content-Security-Policy"]
    visitor.ask("/keep", status=404)


def test_no_address_names_a_file_of_the_machine(visitor, tmp_path):
    (path := tmp_path / "private.csv").write_text(cells("Private"))
    for page, key in (("/file", "file"), ("/material", "file"), ("/check", "batch")):
        assert "Private" not in visitor.get(page, 400, **{key: path})
    assert "Private" not in visitor.get("/compare", a=path, b=BAR)
    assert "<h1>named.csv" in visitor.send(str(tmp_path / "named.csv"), cells("Named"))
    assert [*tmp_path.iterdir()] == [path]


def test_a_file_past_the_readers_limit_is_refused_before_it_is_read(visitor):
    page = visitor.ask("/upload?for=/file&name=big.csv", b"x", 413, Content_Length="500000001")
    assert "500,000,000" in page


def test_an_unkept_file_is_its_visitors_alone_and_is_stored_nowhere(visitor, site):
    assert "Secret alloy" in visitor.send("mine.csv", cells("Secret alloy"))
    other = Visitor(site[1])
    assert "not held for your browser" in other.ask(visitor.at, status=400)
    other.ask(visitor.at.replace("/file", "/keep"), b"", 400)
    assert "No tests of" in other.get("/material", 400, material="Secret alloy")
    stored = (path for path in site[0].root.rglob("*") if path.is_file())
    assert not any(b"Secret alloy" in path.read_bytes() for path in stored)


def test_with_a_host_every_request_needs_the_token_and_a_kill_loses_nothing(user):
    with workbench(user, "--host", "127.0.0.1") as (process, url):
        address, _, token = url.partition("/?")
        visitor = Visitor(address)
        for path in ("/", "/static/workbench.js", "/?token=wrong", "/?token=%C3%A9"):
            visitor.ask(path, status=403)
        visitor.ask(f"/?{token}", status=403, Host="other.example", Origin=None)
        visitor.ask(f"/?{token}")
        assert "token" not in visitor.at
        visitor.send("kept.csv", cells("Survivor"))
        assert "added 5 tests" in visitor.keep()
        process.kill()
    with workbench(user) as (_, address):
        visitor = Visitor(address)
        visitor.ask(re.search(r'href="(/job[^"]+)"', visitor.ask("/"))[1])
        visitor.settled()
        page = plain(visitor.get("/material", material="Survivor"))
    assert "5 tests on 1 curve" in page
    assert "The model lacks" not in page
