import polars as pl
import pytest

from cyclewise.ml import LifeModel


@pytest.fixture(scope="session")
def bimetallic(rebar):
    return rebar.filter(pl.col("campaign") == "xue2024-ref22")


@pytest.fixture(scope="session")
def other_bars(rebar):
    return rebar.filter(pl.col("campaign") != "xue2024-ref22")


@pytest.fixture(scope="session")
def source_model(other_bars):
    return LifeModel().fit(other_bars)


@pytest.fixture(scope="session")
def superalloy(shared_data):
    return pl.read_csv(shared_data / "superalloy/tests.csv")
