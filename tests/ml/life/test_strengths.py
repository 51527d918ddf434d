"""A material's stated strengths are read as hot or cold, heat by heat. All tests are simulated."""

import numpy as np
import polars as pl
import pytest

from cyclewise.ml.answers.curve import Curve
from tests.ml.life.simulated import LIFE, LOAD, TENSILE, curve, fitted

RATIO = 0.42


def left(temperature):
    """A steel's share of its cold strength."""
    return 1 - 0.32 * ((np.asarray(temperature, float) - 20) / 480) ** 1.5


def heat(random, cold, temperatures, states_hot=True, **described):
    return [
        curve(
            RATIO * cold * left(at),
            8,
            random,
            temperature_c=float(at),
            **{TENSILE: float(cold * (left(at) if states_hot else 1))},
            **described,
        )
        for at in temperatures
    ]


def at(temperatures, **described):
    return pl.DataFrame({LOAD: 1.0, "temperature_c": temperatures, **described})


@pytest.mark.parametrize("name", ["treatment", "supplier", "campaign"])
@pytest.mark.parametrize("seed", range(3))
def test_a_weaker_heat_does_not_change_how_hot_strengths_are_read(name, seed):
    random = np.random.default_rng(seed)
    strong, weak = random.uniform(1000, 1200), random.uniform(500, 650)
    own = heat(random, strong, (20, 500), **{name: "strong"})
    both = fitted(*own, *heat(random, weak, (20,), **{name: "weak"}))
    asked = at([20, 200, 400, 500, 600], **{name: "strong"})
    assert both.static_limit(asked) == pytest.approx(fitted(*own).static_limit(asked))
    assert both.static_limit(asked)[3] == pytest.approx(strong * left(500))
    borrowed = both.strength(at([400, 500], **{name: "weak"}), LIFE)
    true = RATIO * weak * left([400, 500])
    assert borrowed["load_median"].to_numpy() == pytest.approx(true, rel=0.12)
    assert (borrowed["load_design"].to_numpy() < true).all()


@pytest.mark.parametrize("states_hot", [True, False])
@pytest.mark.parametrize("name", ["treatment", "supplier"])
def test_a_heat_that_was_tested_only_warm_goes_on_weakening(name, states_hot):
    random = np.random.default_rng(0)
    model = fitted(
        *heat(random, 1100, (20, 500), **{name: "strong"}),
        *heat(random, 600, (300,), states_hot, **{name: "weak"}),
    )
    design = model.strength(at([400, 500, 600], **{name: "weak"}), LIFE)["load_design"]
    assert (design.to_numpy() < RATIO * 600 * left([400, 500, 600])).all()


def test_a_soft_treatments_cold_strength_is_no_hot_strength_of_a_hard_one():
    random = np.random.default_rng(0)
    model = fitted(
        *heat(random, 1100, (20,), treatment="hardened"),
        *heat(random, 600, (500,), states_hot=False, treatment="annealed"),
    )
    assert model.static_limit(at([500], treatment="annealed")) == pytest.approx(0.78 * 600)


@pytest.mark.parametrize("kind", ["steel", "stainless steel", "nickel", "titanium"])
@pytest.mark.parametrize("seed", range(4))
def test_strength_falls_between_tested_temperatures_as_the_stated_one_does(kind, seed):
    random = np.random.default_rng(seed)
    tested = [20, *np.sort(random.choice(np.arange(200, 601, 50), 2, replace=False))]
    model = fitted(*heat(random, 850, tested), kind=kind)
    between = np.linspace(20, tested[-1], 60)
    median = model.strength(at(between), LIFE)["load_median"].to_numpy()
    assert (median / np.minimum.accumulate(median)).max() < 1.02
    assert median == pytest.approx(RATIO * 850 * left(between), rel=0.07)


def test_a_cold_strength_finds_the_hot_tests_of_its_own_heat():
    random = np.random.default_rng(0)
    model = fitted(
        *heat(random, 1100, (20, 500), campaign="A"), *heat(random, 600, (20, 500), campaign="B")
    )
    for cold, campaigns in ((1100, ["A"] * 8), (600, ["B"] * 8), (900, [])):
        own = Curve.of(model, at([500], **{TENSILE: cold}), LOAD).own_tests
        assert own["campaign"].to_list() == campaigns


@pytest.mark.parametrize("name", ["campaign", "operator"])
def test_a_strength_that_was_tested_cold_is_a_cold_one_in_any_campaign(name):
    random = np.random.default_rng(0)
    model = fitted(
        *heat(random, 600, (20,), **{name: "first"}),
        *heat(random, 1100, (20,), **{name: "second"}),
        *heat(random, 600, (500,), states_hot=False, **{name: "second"}),
    )
    asked = at(500, **{name: "second", TENSILE: [600, 1100]})
    assert model.static_limit(asked) == pytest.approx([0.78 * 600, 0.78 * 1100])
