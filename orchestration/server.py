"""Serve the Dagster UI. Run as a module, this is one of Dagster's three servers."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib.metadata import entry_points
from pathlib import Path

from filelock import FileLock, Timeout

from cyclewise.ml.workers import end_with_parent
from cyclewise.warehouse.errors import WarehouseError
from cyclewise.warehouse.workspace import Workspace

HOST = "127.0.0.1"


def serve(
    workspace: Workspace, definitions_module: str, port: int, ready: Callable[[], None]
) -> None:
    """Block until interrupted. The servers also end if this process is killed."""
    from cyclewise.orchestration.instance import fail_unclaimed_runs, open_instance

    with ExitStack() as stack, suppress(KeyboardInterrupt):
        try:
            stack.enter_context(FileLock(workspace.internal / "ui.lock", timeout=0))
            socket.create_server((HOST, port)).close()
        except Timeout as error:
            raise WarehouseError("`cyclewise ui` is already serving this workspace.") from error
        except OSError as error:
            raise WarehouseError(f"Port {port} is not free. Choose another with --port.") from error
        with open_instance(workspace) as instance:
            fail_unclaimed_runs(instance)

        # The path of a socket must be short, and a workspace's may not be.
        code = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "code"
        location = {"grpc_server": {"socket": str(code), "location_name": "cyclewise"}}
        (workspace.dagster_home / "workspace.yaml").write_text(
            json.dumps({"load_from": [location]})
        )
        servers = _Servers(workspace, stack)
        servers.start("dagster", "api", "grpc", "--socket", str(code), "-m", definitions_module)
        servers.wait_until(code.exists)
        servers.start("dagster-daemon", "run")
        servers.start(
            "dagster-webserver", "-h", HOST, "-p", str(port), "--dagster-log-level", "error"
        )
        servers.wait_until(lambda: _is_listening(port))
        ready()
        servers.wait_until(lambda: False)


class _Servers:
    def __init__(self, workspace: Workspace, stack: ExitStack) -> None:
        self.workspace, self.stack = workspace, stack
        self.processes: list[subprocess.Popen] = []

    def start(self, *command: str) -> None:
        places = {
            "DAGSTER_HOME": self.workspace.dagster_home,
            "CYCLEWISE_WORKSPACE": self.workspace.root,
        }
        process = subprocess.Popen(
            [sys.executable, "-m", __name__, *command, "--log-level", "error"],
            cwd=self.workspace.dagster_home,
            env=os.environ | {name: str(path) for name, path in places.items()},
            start_new_session=True,  # Ctrl-C is for this process, which then stops them in order
        )
        self.processes.append(self.stack.enter_context(process))
        self.stack.callback(process.terminate)

    def wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            if any(process.poll() is not None for process in self.processes):
                raise WarehouseError("A Dagster server stopped. Its messages are above.")
            time.sleep(0.2)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


if __name__ == "__main__":
    end_with_parent()
    entry_points(group="console_scripts")[sys.argv.pop(1)].load()()
