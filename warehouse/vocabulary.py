"""The fields of a test, named the same in files, SQL, Python and options."""

AMPLITUDES = {"strain": "strain_amplitude", "stress": "stress_amplitude_mpa"}
RATIOS = {"strain": "strain_ratio", "stress": "load_ratio"}
LOADINGS = ("axial", "bending", "rotating bending", "torsion")

FIELDS: dict[str, type] = {
    "specimen": str,
    "material": str,
    "campaign": str,
    "control": str,
    "strain_amplitude": float,
    "stress_amplitude_mpa": float,
    "cycles": float,
    "runout": bool,
    "temperature_c": float,
    "load_ratio": float,
    "frequency_hz": float,
    "slenderness": float,
    "diameter_mm": float,
    "yield_strength_mpa": float,
    "tensile_strength_mpa": float,
    "elongation_pct": float,
    "loading": str,
    "strain_ratio": float,
    "hold_time_s": float,
    "environment": str,
    "simulated": bool,
}

# All that a file says of one specimen. The last two are JSON objects of its other columns.
RECORD: dict[str, type] = {**FIELDS, "descriptors": str, "notes": str}

ROOM_TEMPERATURE_C = 20.0
