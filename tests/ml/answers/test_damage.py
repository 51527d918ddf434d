from collections import Counter

import numpy as np
import pytest
import rainflow
from hypothesis import given
from hypothesis import strategies as st

from cyclewise.ml import LifeModel
from cyclewise.ml.answers.caveats import damage_caveats
from cyclewise.ml.answers.curve import life_curve
from cyclewise.ml.answers.damage import count_cycles, miner_damage
from cyclewise.ml.errors import ModelError

STRAIN = "strain_amplitude"


def ranges(history):
    counts = Counter()
    for amplitude, count in count_cycles(history).select("amplitude", "count").rows():
        counts[2 * amplitude] += count
    return dict(counts)


def test_the_astm_e1049_example():
    assert ranges([-2, 1, -3, 5, -1, 3, -4, 4, -2]) == {3: 0.5, 4: 1.5, 6: 0.5, 8: 1, 9: 0.5}


def test_a_single_ramp_is_half_a_cycle():
    assert ranges([0, 2]) == ranges([0, 1, 1, 2]) == {2: 0.5}


@given(st.lists(st.integers(-4, 4), min_size=3, max_size=40))
def test_dropping_all_but_the_reversals_changes_no_count(history):
    assert ranges(history) == {span: n for span, n in rainflow.count_cycles(history) if span}


def test_a_constant_amplitude_uses_cycles_over_life(model, bar):
    damage = miner_damage(model, bar, STRAIN, 0.02 * np.cos(np.linspace(0, 20 * np.pi, 401)))
    life = life_curve(model, bar, STRAIN, [0.02]).row(0, named=True)
    assert damage.damage_median == pytest.approx(10 / life["cycles_median"])
    assert damage.damage_lower == pytest.approx(10 / life["cycles_upper"])
    assert damage.damage_upper == pytest.approx(10 / life["cycles_lower"])
    assert damage.damage_design == pytest.approx(10 / life["cycles_design"])
    assert damage.over_time.filter(sample=200)["damage_median"].item() == pytest.approx(
        damage.damage_median / 2
    )
    assert damage_caveats(damage) == []


def test_damage_over_time_rises_to_the_total(model, bar):
    damage = miner_damage(model, bar, STRAIN, np.random.default_rng(0).normal(0, 0.01, 2000))
    assert (damage.over_time["sample"].diff().drop_nulls() > 0).all()
    assert damage.over_time["damage_upper"].is_sorted()
    assert damage.over_time["damage_upper"][-1] == pytest.approx(damage.damage_upper)


def test_the_share_from_untested_amplitudes_is_reported(model, bar):
    tested = [0.02, -0.02] * 3 + [0.02]
    alone, with_small = (
        miner_damage(model, bar, STRAIN, history)
        for history in (tested, tested + [0.01, 0.02] * 100)
    )
    assert with_small.extrapolated_share == pytest.approx(
        1 - alone.damage_median / with_small.damage_median
    )
    outside, mean = damage_caveats(with_small)
    assert "outside" in outside and "mean strain" in mean


def test_a_still_history_does_no_damage(model, bar):
    damage = miner_damage(model, bar, STRAIN, [0.01] * 5)
    assert damage.damage_upper == damage.extrapolated_share == 0


@pytest.mark.parametrize(
    ("history", "message"),
    [([0.01], "at least two"), ([0, np.nan, 0.01], "Sample 2"), ([2, -2, 2], "fraction")],
)
def test_bad_histories_are_refused(model, bar, history, message):
    with pytest.raises(ModelError, match=message):
        miner_damage(model, bar, STRAIN, history)


@pytest.mark.parametrize(("slenderness", "share"), [(6, 0), (3, 1)])
def test_an_amplitude_tested_only_at_another_slenderness_is_extrapolated(rebar, slenderness, share):
    bar = rebar.filter(campaign="xue2024-ref22", slenderness=slenderness).head(1)
    history = [-0.007, 0.007, -0.007]
    damage = miner_damage(LifeModel().fit(rebar), bar, "strain_amplitude", history)
    assert damage.extrapolated_share == share
