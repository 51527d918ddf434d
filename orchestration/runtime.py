"""The one resource that every asset is given."""

from dataclasses import dataclass

from cyclewise.orchestration.stages import Progress
from cyclewise.warehouse.workspace import Workspace


@dataclass(frozen=True)
class Runtime:
    workspace: Workspace
    progress: Progress = lambda stage, done, total: None
