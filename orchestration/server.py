"""Serve the Dagster UI and its daemon. Run as a module, this is one of those two processes."""

import os
import runpy
import socket
import subprocess
import sys
import time
from contextlib import suppress

from filelock import FileLock, Timeout

from cyclewise.ml.workers import end_with_parent
from cyclewise.warehouse.errors import WarehouseError
from cyclewise.warehouse.workspace import Workspace

HOST = "127.0.0.1"


def serve(workspace: Workspace, definitions_module: str, port: int) -> None:
    """Block until interrupted. The servers also end if this process is killed."""
    from cyclewise.orchestration.instance import fail_unclaimed_runs, open_instance

    lock = FileLock(workspace.internal / "ui.lock", timeout=0)
    try:
        lock.acquire()
        socket.create_server((HOST, port)).close()
    except Timeout as error:
        raise WarehouseError("`cyclewise ui` is already serving this workspace.") from error
    except OSError as error:
        raise WarehouseError(f"Port {port} is not free. Choose another with --port.") from error
    with open_instance(workspace) as instance:
        fail_unclaimed_runs(instance)

    shared = ["--module-name", definitions_module, "--log-level", "error"]
    shared += ["--code-server-log-level", "error"]
    commands = [
        ["dagster_webserver", "--host", HOST, "--port", str(port), "--dagster-log-level", "error"],
        ["dagster.daemon", "run"],
    ]
    environment = os.environ | {
        "DAGSTER_HOME": str(workspace.dagster_home),
        "CYCLEWISE_WORKSPACE": str(workspace.root),
    }
    servers = [
        subprocess.Popen(
            [sys.executable, "-m", __name__, *command, *shared],
            cwd=workspace.dagster_home,
            env=environment,
        )
        for command in commands
    ]
    try:
        with suppress(KeyboardInterrupt):
            while all(server.poll() is None for server in servers):
                time.sleep(0.5)
            raise WarehouseError("A Dagster server stopped. Its messages are above.")
    finally:
        for server in servers:
            server.terminate()
        for server in servers:
            server.wait()
        lock.release()


if __name__ == "__main__":
    end_with_parent()
    runpy.run_module(sys.argv.pop(1), run_name="__main__")
