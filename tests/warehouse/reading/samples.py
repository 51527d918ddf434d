"""Read tests from text."""

from pathlib import Path

from cyclewise.warehouse.reading import (
    Options,
    Upload,
    inspect_tests,
    read_tests,
)

INPUTS = Path(__file__).parent / "inputs"
STRESS, FORCE, R = "stress_amplitude_mpa", "force_amplitude_kn", "load_ratio"
# What only the user can know, for the remedies that leave their value open.
KNOWN = {R: "0.1", "section_mm2": "50", "runout_limit": "1e7", "temperature_c": "20"}


def source(text):
    return Upload("lab.csv", text.encode()) if "\n" in text else INPUTS / text


def read(text, mapping=None, **settings):
    return read_tests(source(text), Options(mapping or {}, settings))


def outcomes(text, options, stated=()):
    """Follow each remedy of the first problem, then those of the next, to the tests."""
    seen = inspect_tests(source(text), options)
    if seen.file:
        yield seen.file, stated
        return
    assert seen.problems[0].remedies, seen.problems[0]
    assert len(stated) < 5, seen.problems
    for remedy in seen.problems[0].remedies:
        if value := remedy.value or KNOWN.get(remedy.name):
            yield from outcomes(text, options.corrected(remedy, value), (*stated, remedy))
