"""A question's data sheet is read as that of the tests nearest to it. All tests are simulated."""

import numpy as np
import polars as pl
import pytest

from tests.ml.life.simulated import LIFE, LOAD, TENSILE, curve, fitted


def strength(model, **asked):
    return model.strength(pl.DataFrame([{LOAD: 1.0, **asked}]), LIFE)["load_median"][0]


KINDS = [
    ("treatment", "quenched", "annealed"),
    ("supplier", "A", "B"),
    ("temperature_c", 20.0, 500.0),
]
# A notch is no kind of metal: with several heats, an open strength is a new heat at either Kt.
NOTCHED = ("stress_concentration", 1.0, 2.0, 1)


@pytest.mark.parametrize(
    ("name", "first", "second", "heats"), [*((*kind, n) for kind in KINDS for n in (1, 2)), NOTCHED]
)
@pytest.mark.parametrize("seed", range(3))
def test_a_named_curve_passes_through_its_tests_whatever_the_other_strengths(
    seed, name, first, second, heats
):
    random = np.random.default_rng(seed)
    strong, weak = random.uniform(1000, 1300), random.uniform(450, 650)
    model = fitted(
        curve(0.45 * strong, 12, random, **{name: first, TENSILE: strong}),
        *(
            curve(0.45 * weak, 8, random, **{name: second, TENSILE: weak + 10 * heat})
            for heat in range(heats)
        ),
    )
    assert strength(model, **{name: second}) == pytest.approx(0.45 * weak, rel=0.04)
    assert strength(model, **{name: first}) == pytest.approx(0.45 * strong, rel=0.04)


@pytest.mark.parametrize(
    ("kind", "cold", "hot", "at"), [("aluminium", 450, 330, 150), ("steel", 900, 520, 550)]
)
@pytest.mark.parametrize("tests_state_hot", [True, False])
@pytest.mark.parametrize("share", [0.25, 0.4])
def test_hot_tests_stand_whichever_strength_the_question_states(
    share, tests_state_hot, kind, cold, hot, at
):
    random, stated = np.random.default_rng(0), hot if tests_state_hot else cold
    model = fitted(
        curve(0.4 * cold, 12, random, temperature_c=20, **{TENSILE: cold}),
        curve(share * hot, 4, random, temperature_c=at, **{TENSILE: stated}),
        kind=kind,
    )
    tested = strength(model, temperature_c=at)
    assert tested == pytest.approx(share * hot, rel=0.06)
    assert strength(model, temperature_c=at, **{TENSILE: cold}) == pytest.approx(tested, rel=0.01)
    assert strength(model, temperature_c=at, **{TENSILE: hot}) <= 1.01 * tested


def test_a_cold_strength_does_not_lift_the_static_limit_above_the_tested_hot_one():
    random = np.random.default_rng(0)
    model = fitted(
        curve(170, 12, random, temperature_c=20, **{TENSILE: 450}),
        curve(110, 4, random, temperature_c=150, **{TENSILE: 330}),
        kind="aluminium",
    )
    asked = pl.DataFrame({"temperature_c": 150, TENSILE: 450, LOAD: [320.0, 340.0]})
    assert model.predict(asked)["static_failure"].to_list() == [False, True]


def test_a_weaker_heat_is_weaker_when_warm_too():
    random = np.random.default_rng(0)
    model = fitted(*(curve(400, 8, random, temperature_c=t, **{TENSILE: 900}) for t in (20, 200)))
    assert strength(model, temperature_c=200, **{TENSILE: 600}) < 0.9 * 400


@pytest.mark.parametrize("surface", ["as forged", "hot rolled", "corroded"])
def test_a_rough_surface_does_not_take_the_roughness_of_polished_tests(surface):
    tests = curve(400, 12, np.random.default_rng(0), surface="polished", **{TENSILE: 900})
    plain, measured = fitted(tests), fitted(tests.with_columns(roughness_rz_um=1.0))
    rough = strength(measured, surface=surface)
    assert rough == pytest.approx(strength(plain, surface=surface), rel=0.05)
    assert rough < 0.8 * strength(measured)


def heats(random, *tensiles, **described):
    return [curve(0.42 * one, 6, random, **described, **{TENSILE: one}) for one in tensiles]


@pytest.mark.parametrize("seed", range(3))
def test_a_supplier_whose_strength_explains_its_curve_still_gets_that_curve(seed):
    random = np.random.default_rng(seed)
    model = fitted(
        *heats(random, 800, 850, 900, supplier="X"), *heats(random, 560, 600, supplier="Z")
    )
    assert strength(model, supplier="X") == pytest.approx(0.42 * 850, rel=0.05)
    assert strength(model, supplier="Z") == pytest.approx(0.42 * 580, rel=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_the_design_load_of_an_open_strength_holds_for_the_weakest_heat(seed):
    random = np.random.default_rng(seed)
    tensiles = random.uniform(500, 1100, 6)
    asked = pl.DataFrame({LOAD: [1.0]})
    design = fitted(*heats(random, *tensiles)).strength(asked, LIFE)["load_design"][0]
    assert design < 0.42 * tensiles.min()


@pytest.mark.parametrize("others", [[600], [600, 1150]])
def test_a_strength_that_the_curves_own_tests_left_blank_does_not_move_it(others):
    random = np.random.default_rng(0)
    recorded = [
        curve(0.41 * one, 10, random, treatment=str(one), **{TENSILE: one}) for one in others
    ]
    model = fitted(*recorded, curve(450, 10, random, treatment="blank"))
    assert strength(model, treatment="blank", **{TENSILE: 1100}) == pytest.approx(450, rel=0.03)


def test_labs_that_state_the_cold_and_the_hot_strength_agree_on_the_hot_curve():
    random = np.random.default_rng(0)
    model = fitted(
        *(
            curve(level, 10, random, campaign=lab, temperature_c=at, **{TENSILE: stated})
            for level, lab, at, stated in [
                (400, "A", 20, 900),
                (220, "A", 600, 900),
                (220, "B", 600, 480),
            ]
        )
    )
    assert strength(model, temperature_c=600) == pytest.approx(220, rel=0.03)


@pytest.mark.parametrize(
    ("name", "values", "asked"),
    [
        ("temperature_c", np.arange(20, 700, 10), {"treatment": "hard"}),
        (
            "yield_strength_mpa",
            np.geomspace(1100, 350, 60),
            {"treatment": "hard", "temperature_c": 20},
        ),
        (
            "yield_strength_mpa",
            np.geomspace(1100, 350, 60),
            {"treatment": "soft", "temperature_c": 20},
        ),
    ],
)
def test_strength_has_no_jump_whatever_the_tests_state(name, values, asked):
    random = np.random.default_rng(0)
    stated = [
        (250, "soft", 20, 600, 350),
        (450, "hard", 20, 1100, 1000),
        (380, "hard", 400, 900, 780),
        (250, "hard", 600, 560, 470),
    ]
    names = ("treatment", "temperature_c", TENSILE, "yield_strength_mpa")
    model = fitted(
        *(curve(row[0], 10, random, **dict(zip(names, row[1:], strict=True))) for row in stated)
    )
    loads = model.strength(pl.DataFrame({LOAD: 1.0, name: values, **asked}), LIFE)["load_median"]
    steps = np.diff(np.log(loads))
    assert -0.1 < steps.min() <= steps.max() < 0.05


def at_temperatures(*rows):
    """Curves of (fatigue strength, temperature, stated tensile strength)."""
    random = np.random.default_rng(0)
    return fitted(
        *(
            curve(level, 8, random, temperature_c=at, **({TENSILE: stated} if stated else {}))
            for level, at, stated in rows
        )
    )


@pytest.mark.parametrize("others", [[], [(380, 300, 850)], [(400, 20, None)]])
def test_without_a_cold_strength_a_greater_one_does_not_lift_the_hot_tests(others):
    model = at_temperatures((200, 600, 400), *others)
    assert strength(model, temperature_c=600, **{TENSILE: 850}) == pytest.approx(200, rel=0.04)


def test_each_heat_that_was_tested_only_hot_keeps_its_curve():
    model = at_temperatures((180, 500, 600), (300, 500, 1000))
    for level, stated in ((180, 600), (300, 1000)):
        assert strength(model, temperature_c=500, **{TENSILE: stated}) == pytest.approx(
            level, rel=0.04
        )


def test_a_new_heat_is_not_the_strong_one_that_alone_was_tested_hot():
    model = at_temperatures((270, 20, 600), (450, 20, 1000), (300, 500, 1000))
    asked = pl.DataFrame({LOAD: 1.0, "temperature_c": [500]})
    assert model.strength(asked, LIFE)["load_design"][0] < 300 * 600 / 1000


def test_a_cryogenic_strength_is_not_that_at_room_temperature():
    assert (
        200 < strength(at_temperatures((650, -196, 1500), (200, 300, 480)), temperature_c=20) < 330
    )


def test_cold_tests_that_outlasted_a_hot_strength_keep_their_curve():
    model = at_temperatures((400, 20, None), (130, 650, 250))
    assert strength(model, temperature_c=20) == pytest.approx(400, rel=0.04)


def test_an_open_tensile_strength_falls_with_a_stated_yield_strength():
    model = fitted(
        curve(450, 10, np.random.default_rng(0), yield_strength_mpa=900, **{TENSILE: 1000})
    )
    assert strength(model, yield_strength_mpa=450) == pytest.approx(450 / 2, rel=0.1)


def test_under_strain_the_cold_strength_gives_the_hot_tests_curve():
    random = np.random.default_rng(0)
    model = fitted(
        *(
            curve(
                level, 8, random, temperature_c=at, modulus_gpa=modulus, **{TENSILE: stated}
            ).rename({LOAD: "strain_amplitude"})
            for level, at, modulus, stated in [(0.002, 20, 210, 700), (0.0013, 600, 150, 350)]
        )
    )
    asked = pl.DataFrame({"strain_amplitude": 0.0013, "temperature_c": 600, TENSILE: [None, 700]})
    assert model.median_life(asked) == pytest.approx(LIFE, rel=0.3)


@pytest.mark.parametrize("surface", ["as forged", "hot rolled", "machined"])
def test_stating_the_roughness_of_the_tested_surface_does_not_strengthen_it(surface):
    model = fitted(curve(200, 12, np.random.default_rng(0), surface=surface, **{TENSILE: 900}))
    for roughness in (2, 5):
        assert strength(model, roughness_rz_um=roughness) == pytest.approx(strength(model))
    assert strength(model, roughness_rz_um=400) < strength(model)
    assert strength(model, surface="polished", roughness_rz_um=1) > strength(model)


@pytest.mark.parametrize("seed", range(3))
def test_a_supplier_that_alone_was_tested_hot_is_not_pooled_with_a_much_weaker_one(seed):
    random = np.random.default_rng(seed)
    model = fitted(
        curve(300, 12, random, temperature_c=20, supplier="A"),
        curve(450 * 0.72, 12, random, temperature_c=450, supplier="B"),
    )
    asked = pl.DataFrame({LOAD: [1.0], "temperature_c": 450, "supplier": "A"})
    assert model.strength(asked, LIFE)["load_design"][0] < 300 * 0.72
