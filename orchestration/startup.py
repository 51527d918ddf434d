"""What a new workspace starts with."""

from cyclewise.warehouse.database import connect
from cyclewise.warehouse.workspace import Workspace


def start(workspace: Workspace) -> None:
    """Give a new workspace its folders, the bundled tests and their study. Do nothing later."""
    with connect(workspace):
        for folder in (workspace.inbox, workspace.studies):
            folder.mkdir(exist_ok=True)
