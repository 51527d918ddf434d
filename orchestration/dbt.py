"""Run the dbt project in this process, against one workspace."""

import os
import shutil
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cyclewise.dbt_project
from cyclewise.warehouse.database import connect
from cyclewise.warehouse.errors import WarehouseError
from cyclewise.warehouse.workspace import Workspace, code_digest, digest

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
    """dbt's description of the project, parsed once per version of the project and of dbt."""
    target = _target(workspace)
    with connect(workspace):
        if not (target / "parsed").exists():
            shutil.rmtree(target.parent, ignore_errors=True)
            _invoke(workspace, None, "parse", "--write-json", "--partial-parse")
            (target / "parsed").touch()
    return target / "manifest.json"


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
    """What `parse` saved. Parsing again only to find nothing changed would take a second or two."""
    from dbt.contracts.graph.manifest import Manifest
    from dbt.parser.manifest import extended_mashumuro_decoder

    saved = manifest_path(workspace).with_name("partial_parse.msgpack").read_bytes()
    return Manifest.from_msgpack(saved, decoder=extended_mashumuro_decoder)


def _target(workspace: Workspace) -> Path:
    return (
        workspace.cache / "dbt" / digest(project_key(), version("dbt-core"), version("dbt-duckdb"))
    )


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
    if isinstance(outcome.exception, Exception):
        raise WarehouseError(f"dbt could not run: {outcome.exception}") from outcome.exception
    if outcome.exception:  # dbt catches even Ctrl-C
        raise outcome.exception
    return outcome
