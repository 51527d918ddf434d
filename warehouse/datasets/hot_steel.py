"""Simulated tests in the shape of Wang et al.'s NIMS data, whose true features are known.

The 29 columns are 27 descriptions of a heat, the stress amplitude and the life. Log life is
linear in the five TRUE_FEATURES, with a shift for each temperature and normal scatter. The other
columns are independent, except that tensile strength loosely follows yield strength.
"""

import numpy as np
import polars as pl

SEED = 2026
TESTS_AT = {20: 60, 400: 50, 500: 59, 600: 45}
HEATS = 45
SCATTER = 0.12

# Decades of life per unit of each feature, and the value at which it adds nothing.
_LAW = {
    "stress_amplitude_mpa": (-0.010, 400),
    "yield_strength_mpa": (0.0055, 600),
    "W": (0.75, 0.9),
    "TFS": (0.0028, 1400),
    "elongation_pct": (0.095, 21),
}
TRUE_FEATURES = tuple(_LAW)

# Per temperature: the share of cold strength that is left, and the mean stress amplitude in MPa.
_HOT = {20: (1.0, 470), 400: (0.86, 400), 500: (0.78, 355), 600: (0.64, 280)}

# Composition in weight percent, then ingot size, reduction ratio, inclusions and grain size,
# then the tensile test. Hardening is what the tensile strength adds to the yield strength.
_RANGES = {
    "C": (0.1, 0.4),
    "Si": (0.15, 0.5),
    "Mn": (0.4, 0.9),
    "P": (0.005, 0.03),
    "S": (0.003, 0.02),
    "Ni": (0.05, 0.9),
    "Cr": (1, 12),
    "Mo": (0.1, 1.3),
    "W": (0, 1.8),
    "Cu": (0.02, 0.2),
    "V": (0, 0.3),
    "Al": (0.002, 0.04),
    "N": (0.005, 0.05),
    "Ti": (0, 0.02),
    "Nb": (0, 0.08),
    "Co": (0, 0.1),
    "Is": (1, 20),
    "Rr": (50, 900),
    "dA": (0, 0.12),
    "dB": (0, 0.05),
    "dC": (0, 0.06),
    "Ags": (5, 10),
    "RA": (45, 72),
    "yield_strength_mpa": (560, 860),
    "hardening": (60, 420),
    "TFS": (1250, 1850),
    "elongation_pct": (14, 28),
}


def _heats(random: np.random.RandomState) -> dict[str, np.ndarray]:
    """Evenly spread and nearly uncorrelated, so that no column mimics another by chance."""
    draws = random.normal(size=(HEATS, len(_RANGES)))
    whitened = np.linalg.solve(np.linalg.cholesky(np.cov(draws.T)), draws.T)
    shares = whitened.argsort().argsort() / (HEATS - 1)
    heats = {
        name: low + (high - low) * share
        for (name, (low, high)), share in zip(_RANGES.items(), shares, strict=True)
    }
    heats["tensile_strength_mpa"] = heats["yield_strength_mpa"] + heats.pop("hardening")
    return heats


def simulate(seed: int = SEED) -> pl.DataFrame:
    # The legacy generator's stream is frozen, so that every NumPy gives the same tests.
    random = np.random.RandomState(seed)
    heats = _heats(random)
    parts = []
    for temperature, count in TESTS_AT.items():
        strength_left, mean_stress = _HOT[temperature]
        heat = np.arange(count) % HEATS
        columns = {name: values[heat] for name, values in heats.items()}
        for name in ("yield_strength_mpa", "tensile_strength_mpa", "TFS"):
            columns[name] = columns[name] * strength_left
        columns["stress_amplitude_mpa"] = 5 * np.round(
            (mean_stress + random.uniform(-90, 90, count)) / 5
        )
        log_life = 5.7 - 0.0004 * temperature + random.normal(0, SCATTER, count)
        for name, (slope, centre) in _LAW.items():
            log_life += slope * (columns[name] - centre)
        tests = pl.DataFrame(columns).select(pl.all().round_sig_figs(4))
        parts.append(
            tests.with_columns(
                material=pl.Series([f"simulated steel {number + 1:02d}" for number in heat]),
                campaign=pl.lit("simulated-hot-steel"),
                temperature_c=temperature,
                cycles=pl.Series(10**log_life).round_sig_figs(3).cast(pl.Int64),
                simulated=True,
            )
        )
    return pl.concat(parts)


def as_csv() -> bytes:
    return simulate().write_csv().encode()
