import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def opensees():
    """Run a script in a process that can find the libraries in the OpenSees wheel."""
    if importlib.util.find_spec("openseespy") is None:
        pytest.skip("openseespy is not installed")
    environment = dict(os.environ)
    if wheel := importlib.util.find_spec("openseespylinux"):
        environment["LD_LIBRARY_PATH"] = str(Path(wheel.origin).parent / "lib")

    def run(script):
        command = [sys.executable, "-c", script]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    if (loading := run("import openseespy.opensees")).returncode:
        pytest.skip(f"OpenSees cannot load here: {loading.stderr.splitlines()[-1]}")
    return run
