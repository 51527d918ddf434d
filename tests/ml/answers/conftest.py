import polars as pl
import pytest

from cyclewise.ml import LifeModel


@pytest.fixture(scope="session")
def steel_tests():
    """An invented steel: five tests cold, and eight at 550 °C of which two ran out."""
    return pl.DataFrame(
        {
            "material": "steel",
            "temperature_c": [20] * 5 + [550] * 8,
            "tensile_strength_mpa": [780] * 5 + [480] * 8,
            "stress_amplitude_mpa": [
                330,
                360,
                400,
                440,
                480,
                170,
                180,
                195,
                210,
                230,
                250,
                270,
                290,
            ],
            "cycles": [6e6, 2e6, 7e5, 2e5, 9e4, 1e7, 1e7, 6e6, 2e6, 1e6, 3e5, 1.5e5, 5e4],
            "runout": [False] * 5 + [True] * 2 + [False] * 6,
        }
    )


@pytest.fixture(scope="session")
def model(rebar, steel_tests):
    return LifeModel().fit(pl.concat([rebar, steel_tests], how="diagonal_relaxed"))


@pytest.fixture
def bar():
    return pl.DataFrame({"material": ["B460 smooth bar"], "slenderness": [10]})


@pytest.fixture
def hot_steel():
    return pl.DataFrame({"material": ["steel"], "temperature_c": [550]})
