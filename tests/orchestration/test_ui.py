"""The Dagster UI, its sensor and its daemon, as real servers under a real browser."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import dagster as dg
import psutil


def eventually(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


@contextmanager
def served(user):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (user.root / "ui.log").open("w") as log:
        server = user.start("ui", "--port", port, stdout=subprocess.DEVNULL, stderr=log)
    try:
        eventually(lambda: server.poll() or "Serving" in (user.root / "ui.log").read_text())
        assert server.poll() is None, (user.root / "ui.log").read_text()
        yield psutil.Process(server.pid), f"http://127.0.0.1:{port}"
    finally:
        with suppress(psutil.Error):
            for process in [*psutil.Process(server.pid).children(recursive=True), server]:
                process.kill()
        server.wait()


def runs(user, *statuses):
    with dg.DagsterInstance.from_config(str(user.root / "internal/dagster")) as instance:
        found = instance.get_runs(
            dg.RunsFilter(statuses=[dg.DagsterRunStatus[s] for s in statuses])
        )
    return [run.job_name for run in found]


def test_a_new_study_is_materialised_from_the_browser(page, user, small_study, tmp_path):
    user.write("studies/small.toml", small_study)
    with served(user) as (server, address):
        listening = [
            c for p in server.children() for c in p.net_connections() if c.status == "LISTEN"
        ]
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
        page.set_default_timeout(120_000)
        page.goto(f"{address}/locations/cyclewise/jobs/run_study")
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
        page.screenshot(path=tmp_path / "launch.png")
        page.get_by_role("button", name="Launch 1 run").click()
        eventually(lambda: "run_study" in runs(user, "SUCCESS", "FAILURE"))
        assert user.sql("select study_state from studies") == [("current",)]
        # The run of the command line that made this workspace is in the same history.
        assert runs(user, "SUCCESS") == ["run_study", "serve_new_tests"]

        page.goto(f"{address}/assets/transfer_runs?view=partitions&partition=small")
        page.get_by_text("predictions rows").first.wait_for()
        page.get_by_text("[Show Markdown]").first.click()
        page.wait_for_function("document.querySelector('img[alt=plot]')?.naturalWidth > 500")
        page.screenshot(path=tmp_path / "plot.png")


def test_the_sensor_serves_a_dropped_file_although_the_server_was_killed(user, new_bar):
    with served(user) as (server, _):
        shutil.copy(new_bar, user.root / "inbox")
        user.write("inbox/~$open.xlsx", "an editor's lock")
        eventually(lambda: runs(user, "STARTED"))
        servers = server.children()
        for process in [p for child in servers for p in child.children(recursive=True)] + [server]:
            process.kill()
        eventually(
            lambda: all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in servers),
            30,
        )
    with served(user):
        eventually(lambda: user.sql("select max(tests) from model_versions") == [(321,)])
        assert runs(user, "FAILURE") == ["serve_new_tests"]
    assert [path.name for path in user.root.glob("inbox/*.*")] == ["~$open.xlsx"]
