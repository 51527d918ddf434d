"""Load histories, spectra and rainflow matrices."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from cyclewise.vocabulary.notes import Refusal
from cyclewise.warehouse.reading.formats import text
from tests.warehouse.histories.samples import HISTORIES, read, read_history, sample, values

STRAINS = [0, 0.0125, -0.008]
RECORDER = "0.1 0 0\n0.2 410.5 0.0125\n0.3 -395 -0.008\n"


def refusal(*arguments, **options):
    with pytest.raises(Refusal) as refused:
        read(*arguments, **options)
    return refused.value.problems[0]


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
        (",strain\n0,0\n1,0.0125\n2,-0.008\n", None, None, [0, 1, 2]),
        ("a,b\n1,0%\n1,1.25%\n1,−0.8%\n", "B", None, None),
        ('"x","strain"\n"1","0"\n"1","0,0125"\n"1","-0,008"\n', None, None, None),
        ("# time  strain (%)\n  0   0\n  1   1.25\n  2  -0.8 \n", None, None, [0, 1, 2]),
        (RECORDER, None, "fraction", [0.1, 0.2, 0.3]),
        ("t;ε (με)\n0,5;0\n1;12.500\n2;-8.000\n", None, None, [0.5, 1, 2]),
        (RECORDER, "3", "fraction", [0.1, 0.2, 0.3]),
        ("0 0\n410.5 0.0125\n-395 -8e-03\n", None, "fraction", None),
        ("1 0\n2 1.25\n3 -0.8\n", None, "percent", [1, 2, 3]),
        ("0 0 0\n1 410.5 0.0125\n-1 -395 -0.008\n", None, "fraction", None),
        (
            "0.1 5 5 1 0 0\n0.2 5 5 1 410 0.0125\n0.3 5 5 1 -395 -0.008\n",
            None,
            "fraction",
            [0.1, 0.2, 0.3],
        ),
        ("Cycle,Axial strain (%)\n1,0\n1,1.25\n2,-0.8\n", None, None, None),
        ("Time (s)   Axial strain (%)\n0  0\n1  1.25\n2  -0.8\n", None, None, [0, 1, 2]),
        ('strain,note\n0,5" bar\n0.0125,"a, b"\n-0.008,\n', None, None, None),
    ],
)
def test_forms_of_one_history_agree(text, column, unit, times):
    history = read(text, column, unit)
    assert (history.quantity, *values(history)) == ("strain", pytest.approx(STRAINS))
    found = history.signals[0].times
    assert (None if found is None else list(found.take(np.arange(3)))) == times


def test_the_unit_picks_the_stress_of_a_recorder():
    history = read(RECORDER, unit="MPa")
    assert (history.quantity, *values(history)) == ("stress", [0, 410.5, -395])


@pytest.mark.parametrize(
    ("text", "column", "unit", "cause"),
    [
        (RECORDER, None, None, "`column`|no one column"),
        (RECORDER, "3", None, "no stated unit"),
        (RECORDER, "4", "MPa", "`column`|no one column"),
        (RECORDER, "2", "fraction", "no strain"),
        (RECORDER + "0.4 12", None, "fraction", "row 4"),
        ("1 0.01 0.02\n2 0.02 0.01\n", None, "fraction", "`column`|no one column"),
        ("strain\n0\n0.5\n", None, None, "no stated unit"),
        ("strain (%)\n0\n0.5\n", None, "fraction", "says percent"),
        ("t,strain\n0,\n1,0.01\n2,0.02\n", None, None, "row 2"),
        ("t,strain\n0,0\n\n1,nan\n2,0.02\n", None, None, "row 4"),
        ("strain\nnan\n0.01\n0.02\n", None, "fraction", "row 2"),
        ("t,strain\n0,0\n1,0,01\n2,0\n", None, None, "row 3.*beyond"),
        ("ε (με)\n850\n1.200\n", None, None, "row 3.*thousands"),
        ("x,t,strain\n0,0,none\n1,1,0.01\n2,1,0.02\n", None, None, "row 2"),
        ("time\n0\n1\n2\n", None, None, "no column of strain"),
        ("-0.01 -400\n0.02 450\n0.02 450\n", "1", "fraction", "envelope"),
        ("2.4 -0.03\n1.1 0.02\n2.4 0.03\n", None, "fraction", "envelope"),
        ("200 10\n160 100\n120 1000\n80 9000\n", "1", "MPa", "never reverses"),
        ("Force (kN)\n10\n-10\n10\n", None, "MPa", "says kN"),
        ("Stress (MPa),cycles\n200,10\n100,500\n150,40\n", None, None, "NAME=range"),
        ("Max stress (MPa)\n200\n210\n190\n", None, None, "NAME=range"),
        ("range (MPa),n\n200,-1\n100,5\n", None, None, "row 2.*below zero"),
        ("range (MPa),cycles (%)\n200,10\n100,90\n", None, None, "not shares"),
        ("range (MPa),amplitude,n\n200,100,1\n100,100,5\n", None, None, "row 3.*contradicts"),
        ("range (MPa),mean,R,n\n200,0,0,1\n", None, None, "contradicts the cycle's mean"),
        ("Smax (MPa),R,n\n200,10,1\n", None, None, "both peaks"),
        ("Block,range (MPa),n\nA,about 200,10\nB,100,50\nC,50,90\n", None, None, "row 2"),
        ("range (MPa),applied\n200,10\n100,50\n", None, None, "applied=count"),
        ("range (MPa),log10 cycles\n200,3\n100,5\n", None, None, "counts in doubt"),
        ("range (MPa),log N\n200,3\n100,5\n", "2=count", None, "counts in doubt"),
        ("range (MPa),Cycles\n200,1\n150,2\n100,3\n", None, None, "count the cycles or number"),
        ("log stress range,n\n2.3,10\n2,50\n", None, "MPa", "is scaled"),
        ("Stress range (% of max),n\n100,10\n50,50\n", None, "MPa", "is scaled"),
        ("Strain x 100\n0.01\n-0.04\n0.02\n", None, None, "is scaled"),
        ("", None, None, "no column of numbers"),
        ("t,Travel (mm)\n0,1\n1,-1\n2,1\n", None, "MPa", "in mm, which is no"),
        ("t,stress\n0,1\n1,-1\n", None, "bar", "not a unit"),
    ],
)
def test_refusals(text, column, unit, cause):
    with pytest.raises(Refusal, match=cause):
        read(text, column, unit)


@pytest.mark.parametrize(
    ("text", "column", "unit"),
    [
        ("stress_range (MPa),mean,cycles\n200,50,10\n100,-50,3000\n", None, None),
        ("Block;Sa [MPa];Sm [MPa];n\n1;100,0;50,0;10\n2;50,0;-50,0;3.000\n", None, None),
        ("Δσ (MPa),R,count\n200,-0.333333333,10\n100,-inf,3000\n", None, None),
        ("from,to,count\n-50,150,10\n0,-100,3000\n", None, "MPa"),
        ("Range (MPa),Mean (MPa),half cycles\n200,50,20\n100,-50,6000\n", None, None),
        ("Range (MPa),Mean (MPa),Cycles (thousands)\n200,50,0.01\n100,-50,3\n", None, None),
        ("amplitude (MPa),mean,cumulative cycles\n100,50,10\n50,-50,3010\n", None, None),
        (",range (MPa),mean,n\nA,200,50,10\nB,100,-50,3000\nTotal,300,0,3010\n", None, None),
        ("Range (MPa),Mean,Million cycles\n200,50,0.00001\n100,-50,0.003\n", None, None),
        ("Range (MPa),Mean,kcycles\n200,50,0.01\n100,-50,3\n", None, None),
        ("Range (MPa),Mean,N x 10^3\n200,50,0.01\n100,-50,3\n", None, None),
        ("Counts in thousands\nRange (MPa),Mean,n\n200,50,0.01\n100,-50,3\n", None, None),
        (
            "Range (MPa),Mean,Cycles per 20 years\n200.000,50.000,10\n100.000,-50.000,3000\n",
            None,
            None,
        ),
        (
            "Hot-spot stress range (MPa),Mean stress,Occurrences\n200,50,10\n100,-50,3000",
            None,
            None,
        ),
        ("Stress A (MPa),Stress M (MPa),Cycles\n100,50,10\n50,-50,3000\n", None, None),
        ("dS (MPa),Sm,N\n200,50,10\n100,-50,3000\n", None, None),
        ("Stress ranges (MPa),Mean,n1\n200,50,10\n100,-50,3000\n", None, None),
        ("Range/2 (MPa),Mean,n\n100,50,10\n50,-50,3000\n", None, None),
        ("Range (MPa),Mean,n\n100-200,0 to 100,10\n0-100,-100 to 0,3000\n", None, None),
        ("Range \\ Mean (MPa),50,-50\n200,10,\n100,,3000\n", None, None),
        ("Mean/Amplitude [MPa];100;50\n50;10;-\n-50;;3000\n", None, None),
        ("From \\ To,150,-100\n-50,10,\n0,,3000\n", None, "MPa"),
        (",50,-50\n200,10,\n100,,3000\n", "1=range", "MPa"),
        ("200 50 10\n100 -50 3000\n", "1=range 2=mean 3=count", "MPa"),
    ],
)
def test_forms_of_one_spectrum_agree(text, column, unit):
    blocks = read(text, column, unit).blocks.select("amplitude", "mean", "count")
    assert blocks.to_numpy() == pytest.approx(np.array([[100, 50, 10], [50, -50, 3000]]))


def test_a_block_spectrum_and_a_table_of_peaks():
    spectrum = read_history(HISTORIES / "block-spectrum.csv").blocks
    assert (spectrum["count"].sum(), spectrum["amplitude"][0]) == (11_111_000, 100)
    assert "mean" not in spectrum
    peaks = read_history(HISTORIES / "peak-and-valley-columns.csv").blocks
    assert (peaks["count"].sum(), peaks["amplitude"].mean()) == (20, pytest.approx(332, abs=1))


def test_a_ratio_above_a_spectrum_gives_its_means():
    spectrum = read("Spectrum at R = 0\n\nRange (MPa),Cycles\n200,10\n100,500\n")
    assert [*spectrum.blocks["mean"]] == [100, 50]


def test_a_log_of_every_tenth_cycle_counts_those_between():
    spectrum = read("Cycle,Max (MPa),Min (MPa)\n1,9,-9\n10,9,-9\n20,9,-9\n")
    assert spectrum.blocks["count"].sum() == 20
    assert "since the last" in spectrum.notes[0]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("recorder-with-time-only.out", "never reverses"), ("ditto-marks.csv", "row 3.*quote")],
)
def test_what_is_no_history_is_refused(name, cause):
    with pytest.raises(Refusal, match=cause):
        read_history(HISTORIES / name, unit="fraction")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("separator", [" ", ";"])
def test_blocks_join_up(tmp_path, monkeypatch, separator, encoding):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 3000)
    strains = np.random.default_rng(0).normal(0, 1, 1000).round(4)
    lines = [f"t{separator}ε(%)", *(f"{t}{separator}{e}" for t, e in enumerate(strains))]
    (tmp_path / "long.txt").write_text("\r\n".join(lines), encoding)
    history = read_history(tmp_path / "long.txt")
    assert values(history) == [pytest.approx(strains / 100)]
    assert list(history.signals[0].times.take(np.array([0, 500, 999]))) == [0, 500, 999]
    lines[900] = f"899{separator}nan"
    (tmp_path / "long.txt").write_text("\n".join(lines), encoding)
    with pytest.raises(Refusal, match="row 901"):
        read_history(tmp_path / "long.txt")


def test_frames_and_their_files_agree(tmp_path):
    frame = pl.DataFrame({"Time (s)": [0, 1, 2], "Strain (%)": [0.0, 1.25, -0.8]})
    frame.write_parquet(tmp_path / "h.parquet")
    frame.write_excel(tmp_path / "h.xlsx")
    for source in (frame, pd.DataFrame(frame.to_dict(as_series=False)), *tmp_path.iterdir()):
        assert values(read_history(source)) == [pytest.approx(STRAINS)]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (sample("unsigned-von-mises.csv"), "unsigned"),
        ("t,Max principal stress (MPa)\n0,0\n1,300\n2,-1\n", "unsigned"),
        ("t,S1 (MPa),S2 (MPa),S3 (MPa)\n0,300,0,0\n1,0,0,-300\n", "unsigned"),
        ("t,E11 (%),E12 (%)\n0,1,1\n1,-1,-1\n", "strains"),
        ("t,Axial (MPa),Bending (MPa),Shear (MPa)\n0,1,1,1\n1,0,0,0\n", "components"),
        ("t,Membrane stress (MPa),Bending stress (MPa)\n0,1,1\n1,0,0\n", "components"),
        *(
            (f"t,{name} (MPa)\n0,0\n1,300\n2,0\n", "unsigned")
            for name in ("sigma_v", "svm", "σ_eq", "S1")
        ),
        (
            "t," + ",".join(f"S:{n} (MPa)" for n in range(6)) + "\n0,1,1,1,1,1,1\n1,0,0,0,0,0,0",
            "tensor_or_gauges",
        ),
        ("Time [s],Minimum [MPa],Maximum [MPa],Average [MPa]\n0,-9,9,1\n1,-8,8,0\n", "extremes"),
        ("t,Stress (N/cm2)\n0,30\n1,-30\n", "no_load_unit"),
        ("Time,Count (segments),Stress (MPa)\n0,1,9\n1,2,-9\n2,201,9\n3,202,-9\n", "skips_most"),
        ("t,Stress (MPa)\n" + "".join(f"{t},{t}\n" for t in (5, 1, 6, 2, 7, 3, 8, 4)), "unsorted"),
        ("Range (MPa),Offset (MPa),Cycles\n200,50,10\n100,50,99\n", "other_loads"),
        ("Range (MPa),log N\n200,3\n100,5\n", "counts_in_doubt"),
        ("Mean stress: 200 MPa\n\nRange (MPa),Cycles\n200,10\n100,99\n", "no_one_ratio"),
        ("Node,Stress (MPa)\n1,280\n2,-260\n3,270\n", "nodes_only"),
        ("X (mm),Stress (MPa)\n0,280\n1,-260\n2,270\n", "nodes_only"),
        ("Label,Stress (MPa)\n11,280\n12,-260\n15,270\n", "unknown_key"),
        ("Spot,t,Stress (MPa)\nA,0,280\nB,0,-260\nA,1,270\nB,1,-200\n", "unknown_key"),
        ("Step,Stress (MPa)\n1,280\n1,-260\n2,270\n2,-250\n", "no_nodes"),
        (",0,1\n0,1,-5\n1,-1,5\n2,3,1\n", "which"),
        ("Node,Step,Stress (MPa)\n1,1,280\n1,1,260\n1,2,-270\n", "step_twice"),
        ("Node,Range (MPa),Cycles\n1,280,5\n2,260,9\n", "spectra_of_nodes"),
        ("Frequency (Hz),Stress PSD (MPa^2/Hz)\n1,20\n2,300\n3,10\n", "spectral"),
        ("f [Hz],Stress amplitude (MPa)\n1,20\n2,300\n3,10\n", "spectral"),
        ("Stress (MPa),50,100\n100,5,7\n200,1,0\n", "matrix"),
        (sample("class-limits.csv"), "classes"),
        ("Cycles,Max (MPa),Min (MPa)\n100,9,-9\n200,9,-9\n300,9,-9\n", "count_or_number"),
        (sample("machine-blocks.dat").replace("MPa\n10", "ksi\n10"), "header_changes"),
    ],
)
def test_a_table_is_counted_only_when_it_is_known_and_each_remedy_reads_it(text, kind):
    problem = refusal(text)
    assert problem.kind == f"histories.{kind}"
    for remedy in problem.remedies:
        if remedy.value and (kind, remedy.value[-4:]) != ("unknown_key", "node"):
            assert read(text, [remedy.value]).quantity == "stress"


def test_classes_count_at_their_upper_limits():
    as_text, as_columns = sample("classes-as-text.csv"), sample("class-limits.csv")
    for spectrum in (read(as_text), read(as_columns, ["To (MPa)=range"])):
        assert spectrum.blocks.rows() == [(50, 1e5), (100, 2e4), (200, 3e3), (250, 100)]


def test_a_matrix_gives_each_of_its_cells():
    blocks = read(sample("rainflow-matrix.csv")).blocks
    assert (blocks.height, blocks["count"].sum()) == (12, 650)
    assert blocks.filter(amplitude=150, mean=0)["count"].item() == 80


def test_a_matrix_with_no_counts_is_refused():
    text = "Range \\ Mean (MPa),0,50\n100,,\n200,,\n"
    assert refusal(text).kind == "histories.no_numbers"


@pytest.mark.parametrize("name", ["percent-format.xls", "cells-without-addresses.xlsx"])
def test_cells_that_show_percent_are_read_as_shown(name):
    assert max(values(read_history(HISTORIES / name))[0]) == pytest.approx(0.01)
