import pytest

from cyclewise.warehouse.errors import WarehouseError
from cyclewise.warehouse.reading import read_history

STRAINS = [0, 0.0125, -0.008]
RECORDER = "0.1 0 0\n0.2 410.5 0.0125\n0.3 -395 -0.008\n"


@pytest.fixture
def read(tmp_path):
    def read(text, column=None, unit=None):
        (tmp_path / "history.txt").write_bytes(text.encode())
        return read_history(tmp_path / "history.txt", column=column, unit=unit)

    return read


@pytest.mark.parametrize(
    ("text", "column", "unit", "times"),
    [
        ("strain\n0\n0.0125\n-0.008", None, None, None),
        ("Strain (%)\n0\n1,25\n-0,8\n", None, None, None),
        ("0\n0,0125\n-0,008\n", None, "fraction", None),
        (
            "Rig 2\r\nRate;10\r\n\r\nTime;ε\r\ns;%\r\n0;0\r\n0,5;1,25\r\n\r\n1;-0,8\r\n",
            None,
            None,
            [0, 0.5, 1],
        ),
        ("t,Force (kN),Gauge (µε)\n0,0,0\n1,5,12500\n2,-5,-8000\n", None, None, [0, 1, 2]),
        ("a,b\n1,0%\n1,1.25%\n1,−0.8%\n", "B", None, None),
        ('"x","strain"\n"1","0"\n"1","0,0125"\n"1","-0,008"\n', None, None, None),
        ("# time  strain (%)\n  0   0\n  1   1.25\n  2  -0.8 \n", None, None, [0, 1, 2]),
        (RECORDER, None, "fraction", [0.1, 0.2, 0.3]),
        ("t;ε (με)\n0,5;0\n1;12.500\n2;-8.000\n", None, None, [0.5, 1, 2]),
        (RECORDER, "3", "fraction", [0.1, 0.2, 0.3]),
        ("0 0\n410.5 0.0125\n-395 -8e-03\n", None, "fraction", None),
        ("1 0\n2 1.25\n3 -0.8\n", None, "percent", [1, 2, 3]),
    ],
)
def test_forms_of_one_history_agree(read, text, column, unit, times):
    history = read(text, column, unit)
    assert (history.quantity, list(history.values)) == ("strain", pytest.approx(STRAINS))
    assert (None if history.times is None else list(history.times)) == times


def test_the_unit_picks_the_stress_of_a_recorder(read):
    history = read(RECORDER, unit="MPa")
    assert (history.quantity, list(history.values)) == ("stress", [0, 410.5, -395])


@pytest.mark.parametrize(
    ("text", "column", "unit", "cause"),
    [
        (RECORDER, None, None, "--column"),
        (RECORDER, "3", None, "--unit"),
        (RECORDER, "4", "MPa", "--column"),
        (RECORDER, "2", "fraction", "no strain"),
        (RECORDER + "0.4 12", None, "fraction", "row 4"),
        ("1 0.01 0.02\n2 0.02 0.01\n", None, "fraction", "--column"),
        ("strain\n0\n0.5\n", None, None, "--unit"),
        ("strain (%)\n0\n0.5\n", None, "fraction", "says percent"),
        ("t,strain\n0,\n1,0.01\n2,0.02\n", None, None, "row 2"),
        ("t,strain\n0,0\n\n1,nan\n2,0.02\n", None, None, "row 4"),
        ("strain\nnan\n0.01\n0.02\n", None, "fraction", "row 2"),
        ("t,strain\n0,0\n1,0,01\n2,0\n", None, None, "row 3.*beyond"),
        ("ε (με)\n850\n1.200\n", None, None, "row 3.*thousands"),
        ("x,t,strain\n0,0,none\n1,1,0.01\n2,1,0.02\n", None, None, "row 2"),
        ("time\n0\n1\n2\n", None, None, "times, but no column"),
        ("", None, None, "no column of numbers"),
    ],
)
def test_refusals(read, text, column, unit, cause):
    with pytest.raises(WarehouseError, match=cause):
        read(text, column, unit)
