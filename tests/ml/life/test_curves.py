"""The closed forms that stand in for SciPy, against SciPy."""

import numpy as np
import pytest
from scipy import stats

from cyclewise.ml.life.curves import Lives

FREEDOM = np.array([4.0, 8.0, 30.0])


def lives(curve_sd):
    zero = np.zeros(len(FREEDOM))
    return Lives(zero, zero, zero + curve_sd**2, zero, zero + 1, FREEDOM)


@pytest.mark.parametrize("probability", [0.005, 0.05, 0.5, 0.9])
def test_bounds_are_student_quantiles(probability):
    exact = stats.t.ppf(probability, FREEDOM) * np.hypot(1, 0.5)
    assert lives(0.5).quantile(probability) == pytest.approx(exact, rel=0.005)


@pytest.mark.parametrize("curve_sd", [0.2, 0.5, 1.5])
@pytest.mark.parametrize(("survival", "confidence"), [(0.9, 0.75), (0.95, 0.9), (0.99, 0.95)])
def test_the_design_margin_is_the_noncentral_t_tolerance_factor(curve_sd, survival, confidence):
    exact = curve_sd * stats.nct.ppf(confidence, FREEDOM, stats.norm.ppf(survival) / curve_sd)
    assert -lives(curve_sd).design(survival, confidence) == pytest.approx(exact, rel=0.03)
