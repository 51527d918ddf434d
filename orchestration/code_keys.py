"""Keys that change with the code behind a result, so that an upgrade makes it stale."""

from functools import cache
from pathlib import Path

import cyclewise.ml
from cyclewise.orchestration.dbt import project_key
from cyclewise.warehouse.workspace import code_digest, digest


@cache
def code_key() -> str:
    return digest(code_digest(Path(cyclewise.ml.__file__).parent), project_key())


def study_file_key(content: bytes) -> str:
    return digest(content, code_key())
