"""What needs rebuilding. Asking imports no Dagster, so a run with nothing to do is quick."""

from cyclewise.ml.effort import FULL, Effort
from cyclewise.orchestration import serving
from cyclewise.orchestration.cleaning import clean_and_publish, is_clean, raw_key
from cyclewise.warehouse.database import connect
from cyclewise.warehouse.inbox import ready_files
from cyclewise.warehouse.workspace import Workspace, digest


def waiting_work(workspace: Workspace) -> str | None:
    """A key for the files and tests that the serving model has yet to take in, if there are any."""
    files = [file.name for file in ready_files(workspace)]
    with connect(workspace) as connection:
        if files or not is_clean(connection) or not serving.is_fresh(connection):
            return digest(str(files), raw_key(connection))
    return None


def stale_studies(workspace: Workspace, effort: Effort) -> list[str]:
    """The studies without results of at least this effort for today's tests and settings."""
    with connect(workspace) as connection:
        clean_and_publish(workspace)
        studies = connection.execute(
            "select study, study_state = 'current' and effort in (?, ?) from studies "
            "where study_state not in ('removed', 'invalid') order by study",
            [effort.name, FULL.name],
        ).fetchall()
    return [name for name, current in studies if not (current and workspace.report(name).exists())]
