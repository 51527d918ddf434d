"""A data sheet alone: the handbook's formulas against pyLife's, and the priors centred on them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pylife.strength.fkm_linear.fkm_functions import FkmLinearFunctions

from cyclewise.ml import LifeModel
from cyclewise.ml.life import FLOOR
from cyclewise.ml.life.handbook import CLASSES, Sheet
from cyclewise.ml.life.inputs import read_curves

LOAD, MODEL, FKM = "stress_amplitude_mpa", LifeModel(), FkmLinearFunctions()
STEEL = {"material_class": "steel", "tensile_strength_mpa": 600.0}
METALS = [name for name in CLASSES if not name.startswith("cast ") or name == "cast iron"]
GROUPS = {
    "Steel": {"material_class": "steel"},
    "Stainless_Steel": {"material_class": "stainless steel"},
    "GS": {"material_class": "steel", "process_class": "cast"},
    "GJS": {"material_class": "cast iron"},
    "Al_wrought": {"material_class": "aluminium"},
    "Al_cast": {"material_class": "aluminium", "process_class": "cast"},
}


def asked(control="stress", **given):
    lists = {name: np.atleast_1d(value).tolist() for name, value in given.items()}
    count = max(map(len, lists.values()))
    return pl.DataFrame({n: v * (count // len(v)) for n, v in lists.items()} | {"control": control})


def strength(cycles=1e7, column="load_median", model=MODEL, **given):
    return model.strength(asked(**given), cycles)[column].to_numpy()


@pytest.mark.parametrize("group", GROUPS)
def test_the_fkm_factors_are_pylifes(group):
    random, count = np.random.default_rng(0), 20
    rm, rz, g = (random.uniform(*ends, count) for ends in ((420, 700), (1, 200), (-2, 1.9)))
    curves = read_curves(asked(**GROUPS[group], tensile_strength_mpa=rm, roughness_rz_um=rz))
    sheet = Sheet(curves, np.full(count, np.nan), np.full(count, 20.0))
    rm, normal = pd.Series(rm), pd.Series(["normal"] * count)
    constants, shear = FKM.get_material_constants(pd.Series([group] * count), normal)
    assert sheet.fatigue_strength == pytest.approx(
        FKM.reversed_mat_strength_chap4(rm, constants, shear, normal)
    )
    assert sheet.roughness_factor == pytest.approx(
        FKM.rough_factor(rm, pd.Series(rz), constants, shear, normal, pd.Series(["None"] * count))
    )
    assert sheet.support_factor(10**g) == pytest.approx(
        FKM.stieler_support(constants, shear, normal, pd.Series(10**g), rm)
    )
    assert sheet.mean_sensitivity == pytest.approx(
        np.minimum(FKM.sm_sensitivity_chap4(rm, constants, shear, normal), 0.9)
    )


@pytest.mark.parametrize(
    ("given", "cycles", "load"),
    [
        ({}, 1e7, 270),
        ({}, 590_490, 300),
        ({"loading": "rotating bending"}, 1e7, 300),
        ({"roughness_rz_um": 25.0}, 1e7, 270 * 0.853263),
        ({"load_ratio": 0.1}, 1e7, 270 * 0.893875),
        ({"temperature_c": 300.0}, 1e7, 270 * 0.72),
        ({"stress_concentration": 3.0, "notch_radius_mm": 1.0}, 1e7, 270 * 1.22544 / 3),
        ({"temperature_c": 600.0}, 1e7, None),
        ({"joint": "butt"}, 1e7, None),
        ({}, 100, None),
    ],
)
def test_the_rules_value_is_given_within_its_scope(given, cycles, load):
    name, value = MODEL.handbook(asked(**STEEL, **given), cycles).row(0)
    assert value == (load and pytest.approx(load, rel=1e-4))
    assert (name or "").startswith("FKM") == bool(load)


@pytest.mark.parametrize("name", ["steel", "stainless steel", "aluminium", "cast iron"])
def test_a_data_sheet_gives_the_rules_curve_and_a_design_value_of_use(name):
    sheet = {"material_class": name, "tensile_strength_mpa": [300.0, 500, 700]}
    ratio = CLASSES[name]["f_w"]
    assert strength(**sheet) == pytest.approx(ratio * np.array([300, 500, 700]), rel=0.01)
    assert (strength(column="load_design", **sheet) > 0.35 * strength(**sheet)).all()
    for cycles in (100, 1e4, 1e6):
        rule = MODEL.handbook(asked("strain", **sheet), cycles)["load_rule"].to_numpy()
        assert strength(cycles, control="strain", **sheet) == pytest.approx(rule, rel=0.03)


def test_the_uniform_material_law_follows_the_modulus():
    steel, light = (
        MODEL.handbook(asked("strain", material_class=name, tensile_strength_mpa=500.0), 5e5).row(0)
        for name in ("steel", "aluminium")
    )
    assert steel == (
        "Uniform Material Law",
        pytest.approx(750 / 206e3 * 1e6**-0.087 + 0.59 * 1e6**-0.58),
    )
    assert light[1] == pytest.approx(835 / 70e3 * 1e6**-0.095 + 0.35 * 1e6**-0.69)


@pytest.mark.parametrize("control", ["stress", "strain"])
@pytest.mark.parametrize("name", METALS)
def test_heat_never_lengthens_a_life(name, control):
    sheet = {"material_class": name, "tensile_strength_mpa": CLASSES[name]["usual_mpa"] * 1.0}
    for cycles in (10, 1e3, 1e5, 1e8):
        hot = strength(
            cycles,
            control=control,
            temperature_c=np.linspace(20, 0.7 * CLASSES[name]["melts_c"], 60),
            **sheet,
        )
        # The spline follows the rule to about 2%.
        assert (hot <= 1.02 * np.minimum.accumulate(hot)).all() and hot[-1] < 0.8 * hot[0]


@pytest.mark.parametrize("load", [{LOAD: 20.0}, {"strain_amplitude": 0.001}])
def test_molten_aluminium_has_no_life_where_steel_has(load):
    sheets = asked(material_class=["aluminium", "steel"], temperature_c=600.0, **load).drop(
        "control"
    )
    life, scope = MODEL.assess(sheets), MODEL.scope(sheets)
    assert life["static_failure"].to_list() == [True, False]
    assert life["cycles_design"][0] == life["cycles_upper"][0] == FLOOR < life["cycles_median"][1]
    assert MODEL.survival(sheets, 1)[0] == 0
    assert scope["limited_by", "gives_life", "gives_design"].row(0) == ("melting", False, False)


def test_past_the_hot_strength_there_is_no_life():
    tests = asked(**STEEL, **{LOAD: [420.0, 360, 320]}, cycles=[4e4, 2e5, 9e5])
    hot = asked(**STEEL, temperature_c=600.0, **{LOAD: 300.0})
    model = LifeModel().fit(tests)
    assert model.scope(hot)["static_limit", "limited_by"].row(0) == (
        pytest.approx(282),
        "hot_strength",
    )
    assert model.design_life(hot) == [FLOOR]
    given = hot.with_columns(tensile_strength_mpa=420.0)
    assert model.static_limit(given) == pytest.approx([420])
    assert model.strength(given, 1e6)["load_median"][0] > model.strength(hot, 1e6)["load_median"][0]
    # The material's own tests overrule its class.
    assert model.update(hot.with_columns(cycles=2e3)).static_limit(hot) > 300


@pytest.mark.parametrize("control", ["stress", "strain"])
def test_a_holds_effect_grows_with_temperature_and_is_nil_when_cold(control):
    held, plain = (
        strength(1e4, control=control, temperature_c=[20.0, 400, 550], hold_time_s=hold, **STEEL)
        for hold in (3600.0, 0.0)
    )
    cold, warm, hot = held / plain
    assert cold == pytest.approx(1) and hot < warm < 0.97


@pytest.mark.parametrize("tested", [False, True])
@pytest.mark.parametrize(
    ("part", "factor"),
    [
        ({"roughness_rz_um": 200.0}, 0.758),
        ({"surface": "hot rolled"}, 0.758),
        ({"diameter_mm": 150.0}, 0.835),
        ({"stress_concentration": 3.0, "notch_radius_mm": 0.1}, 1.401 / 3),
        ({"stress_concentration": 3.0, "notch_radius_mm": 10.0}, 1.085 / 3),
    ],
)
def test_a_part_is_weaker_than_a_specimen_by_fkms_factor(part, factor, tested):
    tests = asked(**STEEL, **{LOAD: [420.0, 360, 320, 270]}, cycles=[4e4, 2e5, 9e5, 1e7])
    model = MODEL.update(tests.with_columns(runout=pl.col("cycles") >= 1e7)[: 4 * tested])
    ratio = strength(model=model, **STEEL, **part) / strength(model=model, **STEEL)
    assert ratio == pytest.approx(factor, rel=0.12 if tested else 0.06)
    assert model.support(asked(**STEEL, **part))["extrapolates_in"][0]


def test_a_thick_weld_is_weaker_and_its_plates_finish_does_not_count():
    weld = {"joint": "cruciform", "material_class": "steel"}
    thin, thick = strength(2e6, thickness_mm=[25.0, 100], **weld)
    assert thick / thin == pytest.approx(0.25**0.2, rel=0.12)
    assert np.ptp(strength(2e6, roughness_rz_um=[1.0, 200], **weld)) == 0


def test_a_design_value_is_given_only_where_it_has_held(source_model):
    rows = [
        ({"slenderness": 6, "control": "strain", "material": "B500B bar"}, True, True),
        ({"slenderness": 6, "control": "strain", **STEEL}, True, False),
        ({"control": "strain", **STEEL}, True, True),
        ({"control": "strain", "joint": "butt", **STEEL}, True, False),
        ({"control": "stress", **STEEL}, True, True),
        ({"control": "stress", "joint": "butt"}, True, True),
        ({"control": "stress", "joint": "adhesive"}, True, False),
        ({"control": "stress", "joint": "butt", "environment": "seawater"}, True, False),
        (
            {"control": "stress", "process_class": "printed", "material_class": "polymer"},
            True,
            False,
        ),
        ({"control": "stress", "material_class": "steel"}, True, False),
        ({"control": "force", **STEEL}, False, False),
    ]
    scope = source_model.scope(pl.DataFrame([row for row, *_ in rows]))
    assert scope["gives_life", "gives_design"].rows() == [row[1:] for row in rows]
    loads = {"strain_amplitude": 0.004, LOAD: 200.0, "force_amplitude_kn": 2.0}
    loaded = pl.DataFrame([row | loads for row, *_ in rows])
    for design in (
        source_model.design_life(loaded),
        source_model.assess(loaded)["cycles_design"].to_numpy(),
        source_model.strength(loaded, 1e4)["load_design"].to_numpy(),
    ):
        assert np.isfinite(design).tolist() == scope["gives_design"].to_list()


def test_another_labs_hot_tests_outlast_the_design_life(shared_data):
    tests = pl.read_csv(shared_data / "hot-strain/alloy617.csv")
    model, other = LifeModel().fit(tests.filter(campaign="INL")), tests.filter(campaign="Yukawa")
    assert (other["cycles"] < model.design_life(other)).mean() <= 0.05


def test_a_hot_strength_goes_on_falling_above_the_hottest_test():
    cold = asked(**STEEL, **{LOAD: [420.0, 360, 320]}, cycles=[4e4, 2e5, 9e5], temperature_c=20.0)
    hot = cold.with_columns(pl.col(LOAD, "tensile_strength_mpa") / 2, temperature_c=550.0)
    model, hotter = MODEL.update(pl.concat([cold, hot])), asked(temperature_c=[550.0, 700, 800])
    assert model.static_limit(hotter) == pytest.approx(300 / 0.625 * np.array([0.625, 0.23, 0.11]))
    assert (np.diff(model.strength(hotter, 1e6)["load_median"].log10()) < -0.2).all()


def test_strong_hot_tests_do_not_lift_the_cold_design_value_over_the_rule():
    loads, lives = [220.0, 195, 170] * 2, [3e4, 2e5, 9e5, 5e4, 1.5e5, 1.2e6]
    model = MODEL.update(asked(**STEEL, **{LOAD: loads}, cycles=lives, temperature_c=600.0))
    assert strength(1e6, "load_design", model, temperature_c=20.0) < 270


@pytest.mark.parametrize(
    "harsher",
    [
        {"surface": "as-forged, decarburized"},
        {"surface": "galvanized"},
        {"surface": "corroded", "roughness_rz_um": 1.0},
        {"material_class": "cast steel"},
        {"environment": "seawater"},
    ],
    ids=str,
)
def test_harsh_words_lower_a_strong_steels_curve(harsher):
    sheet = STEEL | {"tensile_strength_mpa": 1200.0}
    assert strength(**sheet | harsher) < 0.8 * strength(**sheet)


def test_a_whole_hot_data_sheet_goes_into_the_strain_life_rule_as_it_is():
    sheet = STEEL | {"tensile_strength_mpa": 350.0, "modulus_gpa": 140.0, "temperature_c": 600.0}
    rule = MODEL.handbook(asked("strain", **sheet), 1e5)["load_rule"].to_numpy()
    assert strength(1e5, control="strain", **sheet) == pytest.approx(rule, rel=0.03)


@pytest.mark.parametrize("name", ["aluminium", "titanium", "stainless steel", "polymer"])
def test_a_class_given_in_the_question_acts_as_one_given_with_the_tests(name):
    tests = asked(**{LOAD: [150.0, 130, 115, 100]}, cycles=[6e4, 2e5, 5e5, 2e6])
    hot = asked(material_class=name, temperature_c=[20.0, 140, 300])
    told, asked_only = (
        LifeModel().fit(known).strength(hot, 1e6)["load_median"].to_numpy()
        for known in (tests.with_columns(material_class=pl.lit(name)), tests)
    )
    assert asked_only == pytest.approx(told, rel=0.03)


@pytest.mark.parametrize("given", [STEEL, {**STEEL, "joint": "butt"}, {"material_class": "nickel"}])
def test_heat_relaxes_peening(given):
    given = given | {"temperature_c": [20.0, 250, 450], "roughness_rz_um": 1.0}
    cold, warm, hot = strength(1e6, surface_class="peened", **given) / strength(1e6, **given)
    assert cold > warm > hot == pytest.approx(1, abs=0.01)


def test_a_welds_kt_counts_from_the_tested_one_or_from_one():
    tests = asked(joint="butt", **{LOAD: [120.0, 100, 80]}, cycles=[2e5, 4e5, 9e5])
    for known in (tests, tests.with_columns(stress_concentration=1.0)):
        model = LifeModel().fit(known)
        loads = strength(1e6, model=model, stress_concentration=[1, 1.2, 2, 4])
        assert loads[0] == pytest.approx(78, rel=0.05)
        assert (np.diff(loads) < 0).all()
        assert loads[3] < 0.8 * loads[0]


def line(strength_at_a_million, k, lives, limit=0, **given):
    """Simulated tests, a little off Basquin's line. Those under the limit run out."""
    loads = strength_at_a_million * (np.array(lives) / 1e6) ** (-1 / k)
    lives = lives * 10 ** np.random.default_rng(k).normal(0, 0.1, len(lives))
    stopped = loads < limit
    return asked(**{LOAD: loads}, cycles=np.where(stopped, 1e7, lives), runout=stopped, **given)


WHOLE = np.geomspace(2e4, 4e6, 15)


@pytest.mark.parametrize("kind", [{"joint": "cruciform"}, {"process_class": "printed"}])
@pytest.mark.parametrize("name", ["steel", "aluminium"])
def test_a_parent_metals_tests_say_nothing_of_its_welds_or_printed_parts(kind, name):
    sheet = STEEL | {"material_class": name}
    model = LifeModel().fit(line(280, 10, WHOLE, **sheet))
    assert model.strength(asked(**kind), 2e6).equals(MODEL.strength(asked(**kind, **sheet), 2e6))
    assert model.support(asked(**kind))["extrapolates_in"][0] == "material"


def test_coupons_give_no_design_life_of_a_bar_that_can_buckle():
    coupons = asked("strain", strain_amplitude=[0.03, 0.02, 0.01], cycles=[70, 170, 900], **STEEL)
    bars = coupons[[1, 1]].with_columns(slenderness=pl.Series([None, 15.0]))
    coupon, bar = LifeModel().fit(coupons).assess(bars).rows(named=True)
    assert (bar["cycles_design"], bar["extrapolated"]) == (None, True)
    assert bar["cycles_median"] < coupon["cycles_design"]


@pytest.mark.parametrize(
    ("name", "tensile"), [("titanium", 950), ("steel", 1200), ("nickel", 1100)]
)
def test_strong_tests_in_a_medium_do_not_lift_the_design_value_in_air_over_the_rule(name, tensile):
    sheet = {"material_class": name, "tensile_strength_mpa": float(tensile)}
    rule = strength(1e6, **sheet)[0]
    model = LifeModel().fit(line(rule, 10, WHOLE, environment="seawater", **sheet))
    assert strength(1e6, "load_design", model, environment="air") < 0.75 * rule


@pytest.mark.parametrize("harsh", [{"environment": "seawater"}, {"temperature_c": 550.0}])
@pytest.mark.parametrize("k", [5, 8])
def test_a_fatigue_limit_in_cold_air_does_not_hold_the_design_curve_up_elsewhere(harsh, k):
    sheet = STEEL | {"tensile_strength_mpa": 900.0}
    first = line(400, 12, WHOLE, 370, environment="air", temperature_c=20.0, **sheet)
    second = line(
        200, k, [2e4, 5e4, 1e5], **sheet | {"environment": "air", "temperature_c": 20.0} | harsh
    )
    design = (
        LifeModel()
        .fit(pl.concat([first, second], how="diagonal"))
        .strength(second[0], 1e7)["load_design"]
    )
    assert design[0] < 200 * 10 ** (-1 / k)


def test_a_cold_strength_is_not_taken_for_a_hot_one():
    hot = STEEL | {"temperature_c": 600.0}
    assert np.ptp(strength(**hot, modulus_gpa=[206.0, 150])) == 0
    model, heats = LifeModel().fit(line(280, 10, WHOLE, **STEEL)), np.linspace(600, 450, 11)
    weaker = strength(model=model, temperature_c=600.0, tensile_strength_mpa=heats)
    assert (np.diff(weaker) < 0).all()
    stated = [asked(temperature_c=600.0, tensile_strength_mpa=value) for value in (500.0, 300.0)]
    assert [model.scope(one)["is_hot_strength"][0] for one in stated] == [False, True]


@pytest.mark.parametrize(
    "given", [STEEL, {"material_class": "steel"}, {"process_class": "printed"}]
)
def test_a_sharper_notch_is_weaker_at_any_life(given):
    for cycles in (1e4, 1e5, 1e7):
        loads = strength(cycles, stress_concentration=[1, 2, 4, 8, 16], **given)
        assert (np.diff(loads) < 0).all()


def test_a_thick_plate_is_weaker_but_no_weaker_than_a_bar_of_that_diameter():
    thin, thick = (strength(1e7, **STEEL, thickness_mm=size) for size in (10.0, 200.0))
    assert strength(1e7, **STEEL, diameter_mm=200.0) < thick
    assert thick / thin == pytest.approx((25 / 200) ** (1 / 15), rel=0.02)
