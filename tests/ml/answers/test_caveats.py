import polars as pl
import pytest

from cyclewise.ml import LifeModel
from cyclewise.ml.answers.caveats import caveats

HOT = {"material": "steel", "temperature_c": 550, "stress_amplitude_mpa": 220}
BAR = {"material": "B460 smooth bar", "slenderness": 10, "strain_amplitude": 0.02}


def test_supported_questions_have_no_caveats(model, rebar, steel_tests):
    assert caveats(model, pl.concat([rebar, steel_tests], how="diagonal_relaxed")) == []


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        (HOT | {"loading": "torsion"}, "loading axial, not torsion"),
        (HOT | {"environment": "sea water"}, "environment air, not sea water"),
        (HOT | {"temperature_c": 700}, "temperature_c 20 to 550, not 700"),
        (HOT | {"temperature_c": 300, "stress_amplitude_mpa": 300}, "250 °C away"),
        (HOT | {"hold_time_s": 600}, "Creep"),
        (HOT | {"load_ratio": 0.1}, "mean stress"),
        (HOT | {"stress_amplitude_mpa": 400}, "170 to 290"),
        (HOT | {"diameter_mm": 8}, "do not record diameter_mm"),
        (HOT | {"material": "brass"}, "no tests of brass"),
        (HOT | {"material": BAR["material"]}, "no stress-controlled tests"),
        (BAR | {"strain_ratio": 0}, "mean strain"),
        (BAR | {"slenderness": None}, "No slenderness was given"),
    ],
)
def test_each_departure_gets_one_sentence(model, condition, words):
    (sentence,) = caveats(model, pl.DataFrame([condition, condition]))
    assert words in sentence


@pytest.mark.parametrize(("runout", "words"), [(False, "one load level"), (True, "lower bound")])
def test_a_borrowed_slope_is_explained(runout, words):
    tests = pl.DataFrame([HOT | {"cycles": 1e6, "runout": runout}])
    (sentence,) = caveats(LifeModel().fit(tests), tests)
    assert words in sentence
