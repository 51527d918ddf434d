"""Start the workbench, and visit it without a browser."""

import html
import re
import time
import urllib.request
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.parse import urlencode

BAR = "B460 smooth bar"
AWKWARD = """Specimen;Level;Cycles
1;600;61000
2;540;140000
3;480;330000 / 352000
4;420;910000
5;400;1400000
"""


def cells(material, lives=(61e3, 14e4, 33e4, 91e4, 2e6), header="Stress amplitude (MPa)"):
    name = material.replace('"', '""')
    rows = (f'"{name}",{300 - 25 * n},{life:.0f}' for n, life in enumerate(lives))
    return "\n".join([f"Material,{header},Cycles", *rows])


class Visitor:
    """A browser without its window: it has its own cookies, and follows redirects."""

    def __init__(self, address):
        self.address = address
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        self.opener = urllib.request.build_opener(*handlers)

    def ask(self, path, body=None, status=200, **headers):
        headers = {"Origin": self.address} | {k.replace("_", "-"): v for k, v in headers.items()}
        given = {name: value for name, value in headers.items() if value}
        try:
            response = self.opener.open(urllib.request.Request(self.address + path, body, given))
        except HTTPError as error:
            response = error
        with response:
            text = response.read().decode(errors="replace")
        assert response.status == status, plain(text)[:2000]
        self.at, self.headers = response.url.removeprefix(self.address), response.headers
        return text

    def get(self, path, status=200, **query):
        return self.ask(f"{path}?{urlencode(query)}", status=status)

    def send(self, name, content, page="/file", **query):
        body = content if isinstance(content, bytes) else content.encode()
        return self.ask(f"/upload?{urlencode({'for': page, 'name': name, **query})}", body)

    def settled(self):
        deadline = time.monotonic() + 300
        while "data-waiting" in (text := self.ask(self.at)) and time.monotonic() < deadline:
            time.sleep(0.3)
        return text

    def keep(self, **corrections):
        return self.ask(f"{self.at.replace('/file', '/keep')}&{urlencode(corrections)}", b"")


@contextmanager
def workbench(user, *options):
    process = user.start("web", "--port", 0, *options, stderr=None)
    try:
        yield process, re.search(r"http://\S+", process.stdout.readline())[0].rstrip("/")
    finally:
        process.kill()
        process.communicate()


def plain(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style.*?</style>|<[^>]+>", " ", page)).split())
