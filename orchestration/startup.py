"""What a new workspace starts with."""

from datetime import UTC, datetime
from pathlib import Path

import polars as pl

import cyclewise.warehouse
from cyclewise.warehouse.database import connect, get_state, insert, set_state, transaction
from cyclewise.warehouse.workspace import Workspace, write_whole

DATA = Path(cyclewise.warehouse.__file__).parent / "data"


def start(workspace: Workspace) -> None:
    """Give a new workspace its folders, the bundled tests and their study. Do nothing later."""
    with connect(workspace) as connection:
        for folder in (workspace.inbox, workspace.studies):
            folder.mkdir(exist_ok=True)
        if get_state(connection, "started"):
            return
        study = "studies/bimetallic-bars.toml"
        write_whole(workspace.root / study, (DATA / study).read_bytes())
        tests = pl.read_csv(DATA / "rebar.csv", infer_schema_length=None)
        tests = tests.with_row_index("test_id", 1).with_columns(
            load_id=1, file_row=pl.col("test_id") + 1, cells=pl.lit("{}"), simulated=False
        )
        with transaction(connection):
            insert(connection, "raw.records", tests.with_columns(control=pl.lit("strain")))
            connection.execute(
                "insert into raw.loads values (1, 'rebar.csv', '', ?, '[]', 'rebar', ?, ?, ?)",
                [tests["campaign"].unique().to_list(), "Xue 2024", "CC BY 4.0", datetime.now(UTC)],
            )
            set_state(connection, "started", "yes")
