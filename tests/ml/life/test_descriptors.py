"""What describes a specimen: notches, joints, mean stress, batches and the lab's own columns."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from cyclewise.ml import LifeModel
from cyclewise.ml.answers.caveats import caveats
from cyclewise.ml.life import inputs
from cyclewise.ml.life.coordinates import code
from cyclewise.ml.life.textbook import LEARNED, built_in
from cyclewise.vocabulary import fields as vocabulary
from cyclewise.vocabulary.notes import Refusal

LOAD = "stress_amplitude_mpa"
AT_300 = pl.DataFrame({LOAD: [300.0]})


def series(repeats=2, decades=0.0, seed=0, **described):
    load = np.tile([400.0, 350, 300, 260, 230], repeats)
    noise = np.random.default_rng(seed).normal(0, 0.12, len(load))
    life = 10 ** (5.5 + decades - 8 * np.log10(load / 300) + noise)
    return pl.DataFrame({LOAD: load, "cycles": life, **described})


def fitted(*parts):
    return LifeModel().fit(pl.concat(parts, how="diagonal_relaxed"))


def at_300(model, column="cycles_median", **described):
    return np.log10(model.assess(pl.DataFrame({LOAD: [300.0], **described}))[column][0])


def test_the_model_reads_every_condition_and_no_outcome():
    assert {*inputs.NUMBERS, *inputs.LABELS} == {*vocabulary.CONDITIONS}
    assert {*inputs.NUMBERS} == {n for n in vocabulary.CONDITIONS if vocabulary.FIELDS[n] is float}
    assert {*vocabulary.RECORD} <= inputs.NOT_DESCRIPTORS
    assert (inputs.AMPLITUDES, inputs.RATIOS) == (vocabulary.AMPLITUDES, vocabulary.RATIOS)


@pytest.mark.parametrize(
    ("name", "usual", "other"),
    [
        ("stress_concentration", 1.0, 3.0),
        ("surface", "polished", "as forged"),
        ("supplier", "A", "B"),
        ("inclusion_um", 20.0, 90.0),
    ],
)
def test_a_few_tests_of_another_kind_get_their_own_curve(name, usual, other):
    model = fitted(series(6, **{name: usual}), series(1, -1, seed=1, **{name: other}))
    assert at_300(model, **{name: usual}) == pytest.approx(5.5, abs=0.1)
    assert at_300(model, **{name: other}) == pytest.approx(4.5, abs=0.15)
    with pytest.raises(Refusal, match=f"give a value for {name}"):
        model.predict(AT_300)


def test_a_descriptor_that_makes_no_difference_may_be_left_out():
    parts = [series(3, seed=seed, rig=name) for seed, name in enumerate("ABC")]
    model, pooled = fitted(*parts), fitted(*(part.drop("rig") for part in parts))
    assert at_300(model, "cycles_design") == pytest.approx(at_300(pooled, "cycles_design"), abs=0.1)


@pytest.mark.parametrize(("decades", "least", "most"), [(0, 0.9, 1), (0.3, 0, 0.1), (0.4, 0, 0)])
def test_a_descriptor_is_immaterial_only_where_its_curves_agree(decades, least, most):
    def may_be_left_out(seed):
        model = fitted(series(3, seed=seed, rig="A"), series(3, decades, seed + 100, rig="B"))
        try:
            return len(model.predict(AT_300))
        except Refusal:
            return 0

    assert least <= np.mean([may_be_left_out(seed) for seed in range(30)]) <= most


def test_a_numeric_descriptor_is_interpolated():
    model = fitted(*(series(1, -d / 50, seed=d, defect=float(d)) for d in (10, 20, 50, 60)))
    assert at_300(model, defect=35.0) == pytest.approx(5.5 - 0.7, abs=0.15)
    assert model.predict(AT_300.with_columns(defect=90))["extrapolates_in"][0] == "defect"


def test_descriptors_are_one_whatever_their_form():
    plain = pl.concat([series(Finish="Ground"), series(1, -1, Finish=" as  cast")])
    as_json = plain.select(LOAD, "cycles", descriptors=pl.struct("Finish").struct.json_encode())
    stored = LifeModel().fit(plain).to_bytes()
    assert LifeModel().fit(as_json).to_bytes() == stored
    assert LifeModel().fit(plain.to_pandas()).to_bytes() == stored
    assert at_300(LifeModel.from_bytes(stored), finish="AS CAST") == pytest.approx(4.5, abs=0.15)


def test_serial_numbers_and_unknown_columns_have_no_effect_and_the_notes_say_so():
    tests = series()
    model = fitted(tests.with_columns(tag=pl.format("S{}", pl.int_range(pl.len()))))
    assert (
        at_300(model)
        == at_300(model, colour="red")
        == pytest.approx(at_300(fitted(tests)), abs=1e-4)
    )
    assert "do not record colour" in caveats(model, AT_300.with_columns(colour=pl.lit("red")))[0]


@pytest.mark.parametrize("name", ["campaign", "heat", "Batch no"])
def test_a_question_that_names_no_batch_covers_a_new_one(name):
    def model(spread):
        offsets = spread * np.array([-1, -0.4, 0.4, 1])
        return fitted(*(series(2, d, i, **{name: f"b{i}"}) for i, d in enumerate(offsets)))

    alike, unlike = model(0), model(0.7)
    assert at_300(unlike, **{name: "b0"}) == pytest.approx(4.8, abs=0.15)
    assert at_300(unlike, "cycles_lower") < 4.9 < at_300(alike, "cycles_lower")
    assert at_300(unlike, "cycles_upper") > 6.1
    assert not unlike.predict(AT_300)["extrapolated"][0]


def test_an_untested_notch_lowers_the_strength_and_is_flagged():
    model, asked = fitted(series()), pl.DataFrame({LOAD: 300, "stress_concentration": [1, 2, 3]})
    strength = model.strength(asked, 1e6)["load_median"]
    assert 1 / 2 < strength[1] / strength[0] < 0.8 and strength[2] < strength[1]
    assert model.predict(asked)["extrapolates_in"][1] == "stress_concentration"


def test_mean_stress_acts_at_every_ratio():
    ratios = [1.2, 10, -np.inf, -3, -1, 0, 0.5, 0.9]
    asked = pl.DataFrame({LOAD: 300, "load_ratio": ratios})
    for tested in (-1.0, 10.0, None):
        strength = fitted(series(load_ratio=tested)).strength(asked, 1e6)["load_median"]
        assert (strength.diff()[1:] < 0).all()
    reversed_and_pulsating = strength[4] / strength[5]
    # Between Gerber's parabola and Smith, Watson and Topper's rule.
    assert 1.1 < reversed_and_pulsating < 2**0.5


@pytest.mark.parametrize("exponent", [0.15, 0.6])
def test_the_sensitivity_to_mean_stress_is_learned(exponent):
    def at(ratio):
        return series(load_ratio=ratio).with_columns(pl.col(LOAD) * (2 / (1 - ratio)) ** -exponent)

    asked = pl.DataFrame({LOAD: 300, "load_ratio": [-1.0, 0, 0.6]})
    strength = fitted(at(-1.0), at(0.4)).strength(asked, 3e5)["load_median"].to_numpy()
    assert strength / strength[0] == pytest.approx(np.array([1, 2, 5]) ** -exponent, rel=0.07)


def test_a_smaller_cycle_on_the_same_mean_lasts_longer():
    amplitude = np.geomspace(200, 6, 12)
    asked = pl.DataFrame({LOAD: amplitude, "load_ratio": (200 - amplitude) / (200 + amplitude)})
    assert (np.diff(fitted(series()).design_life(asked)) > 0).all()


def test_an_unrecorded_ratio_is_never_passed_off_as_corrected():
    model = fitted(series())
    assert at_300(model, load_ratio=0.1) < at_300(model) - 0.5
    assert "corrected from there" in caveats(model, AT_300.with_columns(load_ratio=0.1))[0]
    assert "No correction" in caveats(model, AT_300.with_columns(load_ratio=-1))[0]


def test_a_peak_above_the_strength_is_a_static_failure():
    model = fitted(series(tensile_strength_mpa=620.0, load_ratio=-1.0))
    asked = pl.DataFrame({LOAD: [500, 900, 200], "load_ratio": [-1.0, -1, 0.5]})
    life = model.assess(asked)
    assert life["static_failure"].to_list() == [False, True, True]
    assert life["cycles_design"][1:].to_list() == [0.25, 0.25]
    assert model.survival(asked[1:], 1).tolist() == [0, 0]
    assert model.strength(asked[0], 1)["load_upper"][0] <= 620.001
    assert model.static_limit(asked) == pytest.approx([620, 620, 155])
    assert caveats(model, asked[1])[0].startswith("Static strength governs")


def test_joints_and_alloys_differ_before_any_test(source_model):
    def strength(**described):
        asked = pl.DataFrame({"control": ["stress"], "load_ratio": 0.1, **described})
        return source_model.strength(asked, 2e6)["load_median"][0]

    butt = strength(joint="butt", material_class="steel")
    assert 50 < butt < 130
    assert strength(joint="lap", material_class="steel") < 0.8 * butt
    assert strength(joint="butt", material_class="aluminium") < 0.6 * butt
    assert strength(joint="butt", material_class="steel", treatment="needle peened") > 1.1 * butt
    assert strength(joint="butt", base_material="AA6061-T6") < 0.6 * butt
    printed = {"material_class": "titanium", "process": "L-PBF"}
    assert strength(**printed, surface="as-built") < 0.8 * strength(**printed, surface="machined")


def test_tests_behind_the_built_in_priors_are_not_counted_twice():
    priors = built_in()
    welded = replace(priors.families["welded"], learned_from=[int(code("paper"))])
    priors = replace(priors, families=priors.families | {"welded": welded})

    def untested(campaign):
        strong = series(2, 2, joint="butt", material="known", campaign=campaign)
        return at_300(LifeModel(priors).fit(strong), joint="butt")

    assert untested("paper") == at_300(fitted(series(material="steel")), joint="butt")
    assert untested("another paper") > untested("paper")


def test_the_learned_priors_are_small_and_credited():
    assert LEARNED.stat().st_size < 1e6
    assert all("CC BY 4.0" in line for line in json.loads(LEARNED.read_bytes())["credit"])


def test_an_update_can_move_a_material_to_another_family_or_replace_its_tests():
    plain, welded = series(material="M"), series(1, -1, material="M", joint="lap")
    assert fitted(plain).update(welded).to_bytes() == fitted(plain, welded).to_bytes()
    assert fitted(welded).update(plain, replacing=["M"]).to_bytes() == fitted(plain).to_bytes()


def test_tests_at_a_temperature_set_its_curve_however_it_departs_from_the_trend():
    shares = {20.0: 1, 200.0: 0.96, 400.0: 1.04, 600.0: 0.44}
    model = fitted(
        *(
            series(seed=int(t), temperature_c=t).with_columns(pl.col(LOAD) * s)
            for t, s in shares.items()
        )
    )
    asked = pl.DataFrame({"temperature_c": [*shares], LOAD: 300 * np.array([*shares.values()])})
    assert np.log10(model.median_life(asked)) == pytest.approx(5.5, abs=0.12)


@pytest.mark.parametrize(
    ("name", "value", "blank"),
    [
        ("stress_concentration", 3.0, 1.0),
        ("surface", "rough", "unrecorded"),
        ("defect", "pit", "unrecorded"),
    ],
)
def test_a_blank_beside_a_value_is_a_condition_of_its_own(name, value, blank):
    model = fitted(series(), series(1, -1, seed=1, **{name: value}))
    with pytest.raises(Refusal, match=f"give a value for {name}"):
        model.complete(AT_300, strict=True)
    assert at_300(model, **{name: blank}) == pytest.approx(5.5, abs=0.1)


def test_a_frequency_for_each_load_and_a_row_index_need_not_be_given():
    tests = series().with_columns(frequency_hz=2000 / (pl.col(LOAD) - 150)).with_row_index()
    assert at_300(fitted(tests)) == pytest.approx(5.5, abs=0.1)


@pytest.mark.parametrize("name", ["R", "Kt", "mean_stress_mpa", "Temperature"])
def test_a_condition_under_a_labs_header_is_refused_and_not_ignored(name):
    with pytest.raises(Refusal, match="would have no effect"):
        at_300(fitted(series()), **{name: 0.5})


def test_a_laminate_gains_nothing_from_compression():
    model = fitted(series(load_ratio=0.1, material_class="composite"))
    assert at_300(model, load_ratio=10) < at_300(model)


def test_a_descriptor_that_goes_with_the_heat_is_not_called_immaterial():
    model = fitted(series(heat="1", orientation="L"), series(2, -0.5, 1, heat="2", orientation="T"))
    with pytest.raises(Refusal, match="give a value for orientation"):
        model.predict(AT_300)


def test_the_one_descriptor_that_matters_is_found_among_hundreds():
    values = np.random.default_rng(0).uniform(size=(30, 200))
    tests = (
        series(6).hstack(pl.DataFrame(values)).with_columns(pl.col("cycles") / 30 ** values[:, 77])
    )
    model = fitted(tests)
    assert "column_77" not in model.immaterial(None, "stress")
    assert len(model.immaterial(None, "stress")) > 190


@pytest.mark.parametrize(
    "name",
    ["heat", "heat no.", "heatno", "heat/cast", "steel heat", "melt_id", "powder lot", "batch #"],
)
def test_a_new_batch_may_be_asked_about(name):
    model = fitted(series(**{name: "a"}), series(1, -1, seed=1, **{name: "b"}))
    assert 4.5 < at_300(model) < 5.5


@pytest.mark.parametrize(
    "name", ["h charge (ppm)", "h charge", "heat exposure (h)", "post heat", "coil direction"]
)
def test_a_name_that_only_holds_a_word_for_a_batch_must_be_given(name):
    with pytest.raises(Refusal, match="give a value for"):
        fitted(series(**{name: 0.0}), series(1, -1, seed=1, **{name: 5.0})).predict(AT_300)


@pytest.mark.parametrize("name", ["processing", "welding_method", "process", "base_material"])
def test_two_tests_that_agree_do_not_show_that_how_a_specimen_was_made_is_immaterial(name):
    def with_two_more(column):
        return fitted(series(3, **{column: "A"}), series(seed=1, **{column: "B"})[[0, 4]])

    assert at_300(with_two_more("operator")) == pytest.approx(5.5, abs=0.1)
    with pytest.raises(Refusal, match=name):
        at_300(with_two_more(name))
