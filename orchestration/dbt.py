"""Run the dbt project in this process, against one workspace."""

import os
import shutil
from functools import cache
from pathlib import Path
from typing import Any

import cyclewise.dbt_project
from cyclewise.warehouse.database import connect
from cyclewise.warehouse.errors import WarehouseError
from cyclewise.warehouse.workspace import Workspace, code_digest, write_whole

PROJECT = Path(cyclewise.dbt_project.__file__).parent


class DbtFailure(WarehouseError):
    """A model or a data test failed. `results` holds dbt's account of every node."""

    def __init__(self, results: list[Any]) -> None:
        failed = [r for r in results if r.status in {"error", "fail"}]
        causes = "".join(f"\n  {r.node.name}: {r.message}" for r in failed)
        super().__init__(f"dbt failed, so the published results were left as they were.{causes}")
        self.results = results


@cache
def project_key() -> str:
    return code_digest(PROJECT)


def manifest_path(workspace: Workspace) -> Path:
    """dbt's description of the project, parsed once per version of the project."""
    path = _target(workspace) / "whole_manifest.json"
    if not path.exists():
        with connect(workspace):
            shutil.rmtree(path.parent.parent, ignore_errors=True)
            _invoke(workspace, None, "parse", "--write-json")
            write_whole(path, path.with_name("manifest.json").read_bytes())
    return path


def invoke(workspace: Workspace, *arguments: str) -> list[Any]:
    """Run a dbt command under the warehouse's lock, and return its result for each node."""
    with connect(workspace):
        outcome = _invoke(workspace, _parsed(workspace), *arguments, "--no-write-json")
    if not outcome.success:
        raise DbtFailure(outcome.result.results)
    return list(outcome.result.results)


def build(workspace: Workspace, stage: str) -> list[Any]:
    """Build one stage's models and run their data tests."""
    return invoke(workspace, "build", *_selecting(stage))


def test(workspace: Workspace, stage: str) -> list[Any]:
    """Run the data tests of a stage that is already built, as a stage of views always is."""
    return invoke(workspace, "test", *_selecting(stage))


def _selecting(stage: str) -> tuple[str, ...]:
    return (
        *("--select", f"tag:{stage}", "--indirect-selection", "buildable"),
        *("--exclude-resource-type", "unit_test"),
    )


@cache
def _parsed(workspace: Workspace) -> Any:
    manifest_path(workspace)
    return _invoke(workspace, None, "parse", "--no-write-json").result


def _target(workspace: Workspace) -> Path:
    return workspace.cache / "dbt" / project_key()


def _invoke(workspace: Workspace, manifest: Any, *arguments: str) -> Any:
    from dbt.cli.main import dbtRunner

    os.environ["CYCLEWISE_DATABASE"] = str(workspace.database)
    outcome = dbtRunner(manifest=manifest).invoke(
        [
            *arguments,
            *("--project-dir", str(PROJECT), "--profiles-dir", str(PROJECT)),
            *("--target-path", str(_target(workspace)), "--log-path", str(_target(workspace))),
            *("--log-level", "none", "--log-level-file", "none", "--no-version-check"),
        ]
    )
    if outcome.exception:
        raise WarehouseError(f"dbt could not run: {outcome.exception}") from outcome.exception
    return outcome
