"""From a new or changed workspace to cleaned, queryable tests."""

from typing import Any

from cyclewise.orchestration import dbt
from cyclewise.warehouse.database import Connection, connect, get_state, set_state
from cyclewise.warehouse.publishing import publish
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
        set_state(connection, "cleaned", raw_key(connection))
        return results


def clean_and_publish(workspace: Workspace) -> None:
    with connect(workspace) as connection:
        if not is_clean(connection):
            clean(workspace)
        publish(workspace, connection)
