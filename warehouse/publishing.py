"""The snapshot that people query, replaced whole, so that no SQL client ever blocks a run."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from cyclewise.warehouse.database import OFFLINE, Connection, check_format, transaction
from cyclewise.warehouse.errors import WarehouseError
from cyclewise.warehouse.workspace import Workspace

# A client that opens the published file for writing locks everyone else out of it, and may edit
# it. So the commands read a twin.
TWIN = ".commands.duckdb"


def publish(workspace: Workspace, connection: Connection) -> None:
    """Copy the marts, with their column docs, into a new snapshot and point the link at it."""
    link = workspace.published.parent
    workspace.snapshots.mkdir(exist_ok=True)
    number = max((int(folder.name) for folder in workspace.snapshots.iterdir()), default=0) + 1
    snapshot = workspace.snapshots / f"{number:08d}"
    snapshot.mkdir()
    try:
        _copy_marts(connection, snapshot / TWIN)
        with (
            (snapshot / TWIN).open("rb") as twin,
            (snapshot / workspace.published.name).open("wb") as public,
        ):
            shutil.copyfileobj(twin, public)
            public.flush()
            os.fsync(public.fileno())
    except BaseException:
        shutil.rmtree(snapshot)
        raise
    if link.is_dir() and not link.is_symlink():
        # A copy or archive of the workspace has followed the link.
        link.rename(workspace.snapshots / f"{number + 1:08d}")
    previous = link.resolve()
    pointer = workspace.internal / "next-published"
    pointer.unlink(missing_ok=True)
    pointer.symlink_to(snapshot.relative_to(workspace.root), target_is_directory=True)
    pointer.replace(link)
    # The previous snapshot stays for a reader that followed the link a moment ago.
    for folder in workspace.snapshots.iterdir():
        if folder.name not in {snapshot.name, previous.name}:
            shutil.rmtree(folder)


def _copy_marts(connection: Connection, path: Path) -> None:
    marts = connection.execute("select table_name from information_schema.tables " + _IN_MAIN)
    names = [name for (name,) in marts.fetchall()]
    docs = connection.execute(_DOCS).fetchall()
    # DuckDB 1.x clients cannot open the default format of 2.0.
    connection.execute(
        f"attach {_text(str(path))} as snapshot (storage_version 'v1.2.0', block_size 16384)"
    )
    try:
        with transaction(connection):
            for name in names:
                connection.execute(f'create table snapshot."{name}" as from main."{name}"')
            for name, column, doc in docs:
                subject = f'column snapshot."{name}"."{column}"'
                subject = subject if column else f'table snapshot."{name}"'
                connection.execute(f"comment on {subject} is {_text(doc)}")
        connection.execute("checkpoint snapshot")
    finally:
        connection.execute("detach snapshot")


_IN_MAIN = "where table_catalog = current_database() and table_schema = 'main'"
_DOCS = """
    select table_name, column_name, comment from (
        select database_name, schema_name, table_name, column_name, comment from duckdb_columns
        union all select database_name, schema_name, table_name, null, comment from duckdb_tables
        union all select database_name, schema_name, view_name, null, comment from duckdb_views
    ) where database_name = current_database() and schema_name = 'main' and comment is not null
"""


def _text(value: str) -> str:
    """A SQL literal, for the statements that take no parameters."""
    return "'" + value.replace("'", "''") + "'"


def is_published(workspace: Workspace) -> bool:
    return workspace.published.with_name(TWIN).exists()


@contextmanager
def read_published(workspace: Workspace) -> Iterator[Connection]:
    """Open the newest snapshot, read-only and without waiting for anything."""
    if not is_published(workspace):
        raise WarehouseError(
            f"Nothing is published in {workspace.root} yet. Start with `cyclewise run`, "
            "or name another workspace with -w."
        )
    path = workspace.published.with_name(TWIN).resolve()
    with duckdb.connect(path, read_only=True, config=OFFLINE) as connection:
        connection.execute("set enable_progress_bar = false")
        check_format(connection)
        yield connection
