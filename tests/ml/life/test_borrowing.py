"""Borrowing helps where materials are alike, and does no harm where they are not."""

import numpy as np
import polars as pl
import pytest

from cyclewise.ml import LifeModel


def log_life(model, conditions, column="cycles_median"):
    return np.log10(model.predict(conditions)[column].to_numpy())


def rmse(model, tests):
    return np.sqrt(np.mean((log_life(model, tests) - np.log10(tests["cycles"].to_numpy())) ** 2))


def test_three_tests_with_borrowing_beat_the_same_three_alone(source_model, bimetallic):
    draws = [bimetallic.sample(3, seed=seed) for seed in range(10)]
    borrowed = np.mean([rmse(source_model.update(known), bimetallic) for known in draws])
    alone = np.mean([rmse(LifeModel().fit(known), bimetallic) for known in draws])
    assert borrowed < 0.8 * alone


def test_an_untested_bar_gets_a_wide_interval_that_holds(source_model, bimetallic):
    life = source_model.predict(bimetallic)
    assert bimetallic["cycles"].is_between(life["cycles_lower"], life["cycles_upper"]).mean() > 0.8
    tested = source_model.update(bimetallic).predict(bimetallic)
    assert (life["curve_sd_log10"] > 2 * tested["curve_sd_log10"]).all()


def test_missing_descriptors_widen_the_interval_but_still_predict(source_model, bimetallic):
    bare = bimetallic.select("material", "slenderness", "strain_amplitude", "cycles")
    assert rmse(source_model, bare) < 0.4
    assert rmse(source_model.update(bare[::6]), bare) < 0.2


@pytest.mark.parametrize("factor", [0.1, 30])
def test_own_tests_overrule_the_source(source_model, bimetallic, factor):
    unlike = bimetallic.with_columns(pl.col("cycles") * factor)
    model = source_model.update(unlike[::9])
    bias = np.mean(log_life(model, unlike) - np.log10(unlike["cycles"].to_numpy()))
    assert abs(bias) < 0.1


@pytest.mark.parametrize("factor", [0.02, 30])
def test_tests_that_agree_are_believed_against_the_same_bar_elsewhere(
    source_model, other_bars, factor
):
    retested = other_bars.filter(material="B460 smooth bar", slenderness=10)[:3].with_columns(
        pl.col("cycles") * factor, campaign=pl.lit("another lab")
    )
    assert rmse(source_model.update(retested), retested) < 0.1


@pytest.mark.parametrize("campaign", [None, "another lab"])
def test_own_tests_dominate_in_a_new_or_unnamed_campaign(source_model, bimetallic, campaign):
    unlike = bimetallic.with_columns(pl.col("cycles") * 10)
    model = source_model.update(unlike)
    elsewhere = unlike.with_columns(campaign=pl.lit(campaign, dtype=pl.String))
    assert log_life(model, elsewhere) == pytest.approx(log_life(model, unlike), abs=0.25)


def test_unrelated_tests_leave_a_rebar_prediction_alone(
    shared_data, source_model, other_bars, bimetallic, superalloy
):
    welds = pl.read_csv(shared_data / "welds/tests.csv", infer_schema_length=None).head(3000)
    pooled = LifeModel().fit(pl.concat([other_bars, superalloy, welds], how="diagonal_relaxed"))
    known = bimetallic[::11]
    assert (
        pooled.update(known)
        .predict(bimetallic)
        .equals(source_model.update(known).predict(bimetallic))
    )


@pytest.mark.parametrize(
    "is_new",
    [
        pl.col("campaign") == "xue2024-ref22",
        pl.col("campaign") == "xue2024-ref51",
        pl.int_range(pl.len()) % 10 == 0,
    ],
    ids=["a new bar", "a known bar in a new campaign", "a few of every bar"],
)
def test_update_agrees_with_a_fresh_fit(rebar, is_new):
    updated = LifeModel().fit(rebar.filter(~is_new)).update(rebar.filter(is_new))
    fresh = LifeModel().fit(rebar)
    for column in ("cycles_median", "cycles_lower"):
        assert log_life(updated, rebar, column) == pytest.approx(
            log_life(fresh, rebar, column), abs=0.04
        )


def test_tests_added_one_at_a_time_count_once_each(source_model, bimetallic):
    known, stepwise = bimetallic[::9], source_model
    for test in known.iter_slices(1):
        stepwise = stepwise.update(test)
    at_once = source_model.update(known)
    assert log_life(stepwise, bimetallic, "cycles_lower") == pytest.approx(
        log_life(at_once, bimetallic, "cycles_lower"), abs=1e-6
    )


def test_three_unlucky_tests_do_not_flatten_the_curve(source_model):
    flat = pl.DataFrame({"slenderness": 6, "strain_amplitude": [0.01, 0.02, 0.04], "cycles": 40})
    assert (np.diff(log_life(source_model.update(flat), flat)) < -0.1).all()


def test_one_material_keeps_its_kinds_of_loading_apart():
    axial = pl.DataFrame(
        {"stress_amplitude_mpa": [150, 180, 220, 260], "cycles": [2e6, 8e5, 2e5, 8e4]}
    )
    torsion = axial.with_columns(pl.col("cycles") / 10, loading=pl.lit("torsion"))
    tests = pl.concat([axial, torsion], how="diagonal_relaxed")
    assert rmse(LifeModel().fit(tests), tests) < 0.08


def test_an_answer_names_its_sources_and_what_they_gained(source_model, bimetallic):
    known = pl.concat([bimetallic.filter(slenderness=6)[:2], bimetallic.filter(slenderness=9)])
    model, asked = source_model.update(known), known[0]
    sources = model.sources(asked)
    akin = sources.filter(pl.col("relation") != "family")
    assert akin["relation", "tests"].rows() == [("own", 2), ("material", len(known) - 2)]
    assert sources["difference_log10"].is_sorted()
    assert sources["relation"][0] == "own" and sources["slenderness"][1] == 6
    alone = model.without_borrowing(asked)
    assert alone.predict(asked).equals(LifeModel().fit(known[:2]).predict(asked))
    far = asked.with_columns(strain_amplitude=0.04)
    assert alone.predict(far)["curve_sd_log10"][0] > model.predict(far)["curve_sd_log10"][0]
    untested = asked.with_columns(slenderness=12)
    assert model.without_borrowing(untested).materials.is_empty()
    assert LifeModel().sources(asked).is_empty()


def test_three_flat_fractures_and_no_run_out_show_no_fatigue_limit():
    tests = pl.DataFrame(
        {"stress_amplitude_mpa": [900, 860, 800], "cycles": [2e4, 9e4, 2e5]}
    ).with_columns(tensile_strength_mpa=2000)
    for known in (tests, tests.with_columns(material_class=pl.lit("steel"))):
        near, far = LifeModel().fit(known).strength(known[:2], [1e5, 1e10])["load_median"]
        assert far < near * 1e5 ** (-1 / 14)


@pytest.mark.parametrize("k", [12, 25])
def test_a_flat_curve_takes_haibachs_slope_beyond_its_tests_but_its_upper_bound_does_not(k):
    lives = np.geomspace(1e4, 1e6, 30) * 10 ** np.random.default_rng(k).normal(0, 0.1, 30)
    loads = 900 * (np.geomspace(1e4, 1e6, 30) / 1e4) ** (-1 / k)
    tests = pl.DataFrame({"stress_amplitude_mpa": loads, "cycles": lives})
    far = LifeModel().fit(tests).strength(tests[:2], [1e8, 1e9])
    assert np.diff(far["load_median"].log10())[0] == pytest.approx(-1 / 9, rel=0.02)
    assert far["median_upper"][1] > 900 * 1e5 ** (-1 / k)


@pytest.mark.parametrize("seed", range(4))
def test_a_much_weaker_surfaces_design_curve_goes_on_falling_past_the_polished_knee(seed):
    random = np.random.default_rng(seed)

    def tests(surface, lives, strength):
        loads = strength(lives) * 10 ** random.normal(0, 0.015, len(lives))
        given = {"stress_amplitude_mpa": loads, "cycles": lives, "runout": lives >= 1e7}
        return pl.DataFrame(given).with_columns(surface=pl.lit(surface))

    long = np.append(np.geomspace(2e4, 2e6, 12), [1e7] * 4)
    polished = tests("polished", long, lambda n: 400 * (np.minimum(n, 1e6) / 1e6) ** -0.1)
    fretted = tests("fretted", np.geomspace(3e4, 3e5, 6), lambda n: 200 * (n / 1e6) ** -0.2)
    model = LifeModel().fit(pl.concat([polished, fretted]))
    both = pl.concat([polished[:1], fretted[:1]]).drop("cycles", "runout")
    design = model.strength(both, 1e7)["load_design"]
    assert design[0] > 0.8 * 400
    assert design[1] < 1.1 * 200 * 10**-0.2
