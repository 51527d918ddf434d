"""Loading files that were read, for the command line and for `Lab`. Nothing here prints."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from cyclewise.orchestration.startup import start
from cyclewise.warehouse.database import connect, copy_database
from cyclewise.warehouse.loads import Load, load_files
from cyclewise.warehouse.reading import LabFile
from cyclewise.warehouse.workspace import Workspace


def load(
    workspace: Workspace, files: Sequence[LabFile], *, replace: bool = False, dry_run: bool = False
) -> list[Load]:
    """Store all of the files or none, then clean and publish their tests."""
    if dry_run:
        return rehearse(workspace, files, replace=replace)
    from cyclewise.orchestration.cleaning import clean_and_publish

    loads = store(workspace, files, replace=replace)
    clean_and_publish(workspace)
    return loads


def store(
    workspace: Workspace, files: Sequence[LabFile], *, replace: bool, dry_run: bool = False
) -> list[Load]:
    start(workspace)
    with connect(workspace) as connection:
        return load_files(connection, files, replace=replace, dry_run=dry_run)


def rehearse(workspace: Workspace, files: Sequence[LabFile], *, replace: bool) -> list[Load]:
    """A scratch workspace stands in for one that does not exist yet, or that is read-only."""
    exists = workspace.database.exists()
    paths = (workspace.root, workspace.internal, workspace.database)
    if exists and all(os.access(path, os.W_OK) for path in paths):
        return store(workspace, files, replace=replace, dry_run=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Workspace(Path(folder))
        if exists:
            copy_database(workspace, scratch)
        return store(scratch, files, replace=replace, dry_run=True)
