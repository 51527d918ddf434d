from pathlib import Path

import polars as pl
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def rebar():
    return pl.read_csv(ROOT / "warehouse/data/rebar.csv", infer_schema_length=None)


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets that the project may not hold."""
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder
