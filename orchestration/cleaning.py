"""From raw records to cleaned tables of tests, and from those to a published snapshot."""

from typing import Any

from cyclewise.orchestration import dbt
from cyclewise.orchestration.study_files import survey
from cyclewise.warehouse.database import (
    Connection,
    connect,
    get_state,
    insert,
    set_state,
    transaction,
)
from cyclewise.warehouse.publishing import is_published, publish
from cyclewise.warehouse.workspace import Workspace, digest


def raw_key(connection: Connection) -> str:
    """Changes with every load or correction, since the raw tables only grow, and with dbt's SQL."""
    counts = "select (select count(*) from raw.loads), (select count(*) from raw.corrections)"
    return digest(str(connection.execute(counts).fetchall()), dbt.project_key())


def is_clean(connection: Connection) -> bool:
    return get_state(connection, "cleaned") == raw_key(connection)


def clean(workspace: Workspace) -> list[Any]:
    """Rebuild the tables of tests. They count as whole only once all their data tests pass."""
    with connect(workspace) as connection:
        set_state(connection, "cleaned", None)
        results = dbt.build(workspace, "clean")
        if get_state(connection, "views") != dbt.project_key():
            # The later stages are views. With them in place every table exists from the start.
            dbt.invoke(workspace, "run", "--exclude", "tag:clean")
            set_state(connection, "views", dbt.project_key())
        set_state(connection, "cleaned", raw_key(connection))
        return results


def ensure_clean(workspace: Workspace) -> None:
    with connect(workspace) as connection:
        if not is_clean(connection):
            clean(workspace)


def clean_and_publish(workspace: Workspace) -> None:
    """Bring the published snapshot up to date, if it is not."""
    with connect(workspace) as connection:
        ensure_clean(workspace)
        files = survey(workspace, connection)
        with transaction(connection):
            # This lock is ours, so whoever put a run on trial did not live to accept it.
            connection.execute(
                "update results.runs set run_state = 'running' where run_state = 'candidate'"
            )
            connection.execute("delete from results.study_files")
            insert(connection, "results.study_files", files)
        states = [
            connection.execute(f"from {table} order by all").fetchall()
            for table in ("results.runs", "results.failures", "serving.versions")
        ]
        key = digest(raw_key(connection), files.write_csv(), str(states))
        if key != get_state(connection, "published") or not is_published(workspace):
            publish(workspace, connection)
            set_state(connection, "published", key)
        workspace.change_marker.unlink(missing_ok=True)
