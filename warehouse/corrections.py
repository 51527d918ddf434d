"""Exclusions, restorations and withdrawals. Each is a new row, so no test is ever erased."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

import polars as pl

from cyclewise.warehouse.database import Connection, insert
from cyclewise.warehouse.errors import WarehouseError

# Tests that their campaign still counts as its own: loading their file again adds nothing.
HELD = ["current", "excluded"]


def stored_tests(
    connection: Connection, columns: Sequence[str], where: str, *parameters: object
) -> pl.DataFrame:
    """Raw records in order, each with its `state` and the `reason` for it."""
    query = f"""
        select {", ".join(["test_id", *columns])}, test_state as state, reason
        from raw.records join raw.test_states using (test_id)
        where {where} order by test_id
    """
    return pl.DataFrame(connection.sql(query, params=parameters).to_arrow_table())


def next_id(connection: Connection, table: str, column: str) -> int:
    ((largest,),) = connection.execute(f"select max({column}) from {table}").fetchall()
    return int(largest or 0) + 1


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def correct(connection: Connection, tests: pl.DataFrame, state: str, reason: str | pl.Expr) -> None:
    if isinstance(reason, str) and not reason.strip():
        raise WarehouseError("The reason is empty. Say why, for whoever reads the history.")
    first = next_id(connection, "raw.corrections", "correction_id")
    corrections = tests.with_columns(reason=pl.lit(reason) if isinstance(reason, str) else reason)
    corrections = corrections.select("test_id", "reason").with_columns(
        correction_id=pl.int_range(pl.len()) + first, new_state=pl.lit(state), corrected_at=now()
    )
    insert(connection, "raw.corrections", corrections)


def exclude(connection: Connection, test_ids: Collection[int], reason: str) -> pl.DataFrame:
    """Keep tests out of every table and model. Returns those that were not already out."""
    return _change(connection, test_ids, "excluded", reason)


def restore(connection: Connection, test_ids: Collection[int], reason: str) -> pl.DataFrame:
    """Undo exclusions. Returns the tests that were excluded."""
    return _change(connection, test_ids, "current", reason)


def withdraw(connection: Connection, load_id: int, reason: str) -> pl.DataFrame:
    """Take back all the tests that a load added, and return them."""
    if not 0 < load_id < next_id(connection, "raw.loads", "load_id"):
        raise WarehouseError(
            f"There is no load {load_id}. `cyclewise sql 'from loads'` lists them."
        )
    tests = stored_tests(connection, [], "load_id = ?", load_id).filter(pl.col("state").is_in(HELD))
    correct(connection, tests, "withdrawn", reason)
    return tests


def _change(
    connection: Connection, test_ids: Collection[int], state: str, reason: str
) -> pl.DataFrame:
    columns = ["specimen", "material", "campaign", "cycles", "simulated"]
    tests = stored_tests(connection, columns, "test_id in (select unnest(?))", [*test_ids])
    if unknown := {*test_ids} - {*tests["test_id"]}:
        raise WarehouseError(
            f"There is no test {', '.join(map(str, sorted(unknown)))}. "
            "A test's number is the test_id of the table `tests`. Nothing was changed."
        )
    if (gone := tests.filter(~pl.col("state").is_in(HELD))).height:
        raise WarehouseError(
            f"Test {gone['test_id'][0]} was {gone['state'][0]}, and only loading its file again "
            "brings it back. Nothing was changed."
        )
    changed = tests.filter(pl.col("state") != state)
    correct(connection, changed, state, reason)
    return changed.select("test_id", *columns)
