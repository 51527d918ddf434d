"""A material's stated strengths are read as hot or cold, heat by heat. All tests are simulated."""

import numpy as np
import polars as pl
import pytest

from cyclewise.ml.answers.caveats import caveats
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


def medians(model, asked):
    return model.strength(asked, LIFE)["load_median"].to_numpy()


@pytest.mark.parametrize("name", ["treatment", "campaign"])
@pytest.mark.parametrize("seed", range(3))
def test_hot_tests_may_leave_the_cold_strength_blank_or_repeat_it(name, seed):
    def model(is_blank):
        random = np.random.default_rng(seed)
        strong, weak = random.uniform(850, 1100), random.uniform(600, 800)
        tests = heat(random, strong, (20, 300, 550), states_hot=False, **{name: "strong"})
        tests += heat(random, weak, (20, 550), states_hot=False, **{name: "weak"})
        is_hot = [is_blank and one["temperature_c"][0] > 20 for one in tests]
        return fitted(*(one.drop([TENSILE] * hot) for one, hot in zip(tests, is_hot, strict=True)))

    asked = at(np.arange(20, 551, 10), **{name: "strong"})
    assert medians(model(True), asked) == pytest.approx(medians(model(False), asked), rel=0.01)


@pytest.mark.parametrize("states_hot", [True, False])
@pytest.mark.parametrize("temperature", [200, 300, 400, 500, 520, 600])
def test_no_lesser_strength_lifts_a_curve_above_that_of_the_tested_heat(temperature, states_hot):
    model = fitted(*heat(np.random.default_rng(0), 900, (20, 500), states_hot))
    stated = medians(model, at(temperature, **{TENSILE: np.arange(305.0, 900, 10)}))
    assert stated.max() <= 1.01 * medians(model, at([temperature]))[0]


def test_a_strength_well_above_the_measured_hot_one_is_that_of_a_weaker_heat_when_cold():
    model = fitted(*heat(np.random.default_rng(0), 900, (20, 500)))
    weaker = medians(model, at([500], **{TENSILE: 750}))
    assert weaker == pytest.approx(RATIO * 750 * left(500), rel=0.04)


@pytest.mark.parametrize("tensile", [900.0, None])
def test_a_lower_hot_yield_strength_lowers_the_curve(tensile):
    cold, hot = heat(np.random.default_rng(0), 900, (20, 500))
    hot = hot.with_columns(pl.lit(tensile, pl.Float64).alias(TENSILE), yield_strength_mpa=480)
    model = fitted(cold.with_columns(yield_strength_mpa=750), hot)
    found = medians(model, at(500, yield_strength_mpa=[480, 440, 400]))
    assert found == pytest.approx(
        RATIO * 900 * left(500) * np.array([480, 440, 400]) / 480, rel=0.04
    )


def test_a_tensile_strength_has_no_effect_beside_tests_that_state_only_yield_strengths():
    tests = heat(np.random.default_rng(0), 750, (20, 500))
    model = fitted(*(one.rename({TENSILE: "yield_strength_mpa"}) for one in tests))
    hot = [300, 450, 550]
    assert medians(model, at(hot, **{TENSILE: 900})) == pytest.approx(medians(model, at(hot)))


@pytest.mark.parametrize(("kind", "warm"), [("polymer", 60), ("aluminium", 100)])
def test_a_class_that_softens_early_has_hot_strengths_early(kind, warm):
    random = np.random.default_rng(0)
    model = fitted(
        curve(60, 8, random, temperature_c=23, **{TENSILE: 160}),
        curve(40, 8, random, temperature_c=warm, **{TENSILE: 105}),
        kind=kind,
    )
    assert medians(model, at(warm, **{TENSILE: [None, 105, 160]})) == pytest.approx(40, rel=0.03)


@pytest.mark.parametrize("tested", [210, 165])
def test_the_cold_and_the_hot_modulus_give_the_hot_tests_curve(tested):
    random = np.random.default_rng(0)
    cold = curve(0.002, 8, random, temperature_c=20, modulus_gpa=210, **{TENSILE: 750})
    hot = curve(0.0014, 8, random, temperature_c=550, modulus_gpa=tested, **{TENSILE: 750})
    model = fitted(*(one.rename({LOAD: "strain_amplitude"}) for one in (cold, hot)))
    asked = at(550, modulus_gpa=[None, 165, 210]).rename({LOAD: "strain_amplitude"})
    found = medians(model, asked)
    assert found == pytest.approx(found[0], rel=0.005)
    assert found[0] == pytest.approx(0.0014, rel=0.05)


def test_cryogenic_tests_give_no_design_value_when_warmer():
    model = fitted(curve(600, 8, np.random.default_rng(0), temperature_c=-196, **{TENSILE: 1400}))
    given = model.scope(at([-250, -196, -100, 20]))["gives_design"]
    assert given.to_list() == [True, True, False, False]
    assert Curve.of(model, at([20]), LOAD).withheld.kind == "curve.cryogenic"


def test_every_answer_says_when_it_takes_a_new_strength_as_hot():
    model = fitted(*heat(np.random.default_rng(0), 900, (20, 500)))
    for stated, is_said in ((560, True), (900 * left(500), False), (850, False)):
        kinds = [note.kind for note in caveats(model, at([500], **{TENSILE: stated}))]
        assert ("curve.hot_strength" in kinds) == is_said


@pytest.mark.parametrize("stated", [800, 700, 550])
def test_a_question_states_the_cold_strength_if_the_hot_tests_do(stated):
    model = fitted(*heat(np.random.default_rng(0), 1000, (20, 550), states_hot=False))
    found = medians(model, at([550], **{TENSILE: stated}))
    assert found == pytest.approx(RATIO * stated * left(550), rel=0.06)


@pytest.mark.parametrize("ratio", [-1, 0.1, 0.5, 0.8])
@pytest.mark.parametrize("tested", [150, 400])
def test_a_yield_strength_alone_gives_a_static_limit_that_the_tests_did_not_pass(tested, ratio):
    tests = curve(tested, 8, np.random.default_rng(0), yield_strength_mpa=355)
    model, asked = fitted(tests), pl.DataFrame({LOAD: [1.0], "load_ratio": ratio})
    limit = max(1.24 * 355, 1.1 * tests[LOAD].max()) * (1 - ratio) / 2
    assert model.scope(asked).row(0)[:2] == (pytest.approx(limit), "estimated_tensile_strength")
    assert model.strength(asked, 1e4)["load_design"][0] <= limit
