"""What a new workspace starts with."""

import os

from cyclewise.warehouse.database import connect, get_state, set_state
from cyclewise.warehouse.errors import WarehouseError
from cyclewise.warehouse.workspace import Workspace


def start(workspace: Workspace) -> None:
    """Give a new workspace its folders, the bundled tests and their study. Do nothing later."""
    if "?" in str(workspace.root.resolve()):
        raise WarehouseError(
            f"DuckDB cannot write below a folder with a ? in its name, as in {workspace.root}. "
            "Rename the folder, or choose another workspace with -w."
        )
    for path in (workspace.root, workspace.internal, workspace.database):
        if path.exists() and not os.access(path, os.W_OK):
            raise WarehouseError(
                f"{path} is read-only, so this workspace can be asked but not changed. Work on a "
                "copy, or choose another workspace with -w."
            )
    with connect(workspace) as connection:
        for folder in (workspace.inbox, workspace.studies):
            folder.mkdir(exist_ok=True)
        if get_state(connection, "started"):
            return
        from cyclewise.warehouse.datasets import DATASETS, add_dataset, read_dataset

        # After a crash this runs again, and adds only what is missing.
        add_dataset(workspace, connection, DATASETS["rebar"], read_dataset(DATASETS["rebar"]))
        set_state(connection, "started", "yes")
