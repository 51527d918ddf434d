"""What a new workspace starts with."""

from cyclewise.warehouse.database import connect, get_state, set_state
from cyclewise.warehouse.workspace import Workspace


def start(workspace: Workspace) -> None:
    """Give a new workspace its folders, the bundled tests and their study. Do nothing later."""
    with connect(workspace) as connection:
        for folder in (workspace.inbox, workspace.studies):
            folder.mkdir(exist_ok=True)
        if get_state(connection, "started"):
            return
        from cyclewise.warehouse.datasets import DATASETS, add_dataset, read_dataset

        # After a crash this runs again, and adds only what is missing.
        add_dataset(workspace, connection, DATASETS["rebar"], read_dataset(DATASETS["rebar"]))
        set_state(connection, "started", "yes")
