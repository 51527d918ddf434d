"""Stress tensors, gauges, nodes and fibres: files that hold several histories."""

import numpy as np
import polars as pl
import pytest

from tests.warehouse.histories.samples import kinds, read, read_history, sample, values


def names(history):
    return [signal.name for signal in history.signals]


def test_every_fibre_of_a_recorder_is_read():
    recorder = "1 0 0 0 0\n2 400 0.01 -200 -0.001\n3 -400 -0.01 0.01 1e-9\n"
    assert values(read(recorder, unit="fraction")) == [[0, 0.01, -0.01], [0, -0.001, 1e-9]]
    assert names(read(recorder, "2 4-4", "MPa")) == ["column 2", "column 4"]
    assert len(read("1 0.01 0.02\n2 0.02 0.01\n", "all", "fraction").signals) == 2


@pytest.mark.parametrize(
    "header",
    [
        "S11 (MPa),S12 (MPa)",
        "Normal stress (MPa),Shear stress (MPa)",
        "S.S11 (MPa),S.S21",
        "SX [MPa],SXY [MPa]",
        "σx (MPa),τxy (MPa)",
        "sigma_xx_MPa,sigma_xy_MPa",
        "Stress (MPa),Shear Stress (MPa)",
        "Bending stress σb (MPa),Torsional stress τt (MPa)",
        "Normalspannung (MPa),Schubspannung (MPa)",
        "σ (MPa),τ (MPa)",
        "Sx (MPa),Txy (MPa)",
        "X Normal Stress (MPa),XY Shear Stress (MPa)",
        "σz (MPa),τθz (MPa)",
        "σz (MPa),Shear stress (MPa)",
        "Stress XX (MPa),Stress XY (MPa)",
    ],
)
def test_normal_and_shear_components_are_one_history(header):
    (signal,) = read(f"Time,{header}\n0,400,300\n1,-400,-300\n").signals
    assert signal.stress.tolist() == [[400, 0, 0, 300, 0, 0], [-400, 0, 0, -300, 0, 0]]


@pytest.mark.parametrize(
    "header",
    [
        "SX,SY,SZ,TXY,TXZ,TYZ",
        "x-stress,y-stress,z-stress,xy-stress,zx-stress,yz-stress",
        "SIXX,SIYY,SIZZ,SIXY,SIXZ,SIYZ",
        "Normal-X,Normal-Y,Normal-Z,Shear-XY,Shear-ZX,Shear-YZ",
        "S_zz,S_tt,S_rr,S_tz,S_rz,S_rt",
        "σz,σθ,σr,τθz,τrz,τrθ",
        "solid.sx,solid.sy,solid.sz,solid.sxy,solid.sxz,solid.syz",
    ],
)
def test_solvers_names_of_components(header):
    rows = "\n0,1,2,3,4,5,6\n1,0,0,0,0,0,0\n"
    for given in ([], [f"{header.split(',')[3]}=s12"]):
        (signal,) = read(f"Time,{header}{rows}", given, "MPa").signals
        assert signal.stress[0].tolist() == [1, 2, 3, 4, 5, 6]


def test_components_are_sorted_by_name_and_by_point():
    header = "t,S23,S13,S12,S33,S22,S11,S.Mises,Max. Principal"
    history = read(f"{header}\n0,6,5,4,3,2,1,9,9\n1,0,0,0,0,0,0,0,0\n", unit="MPa")
    assert history.signals[0].stress[0].tolist() == [1, 2, 3, 4, 5, 6]
    two = read("t,A S11,A S12,B S11,B S12\n0,1,2,3,4\n1,0,0,0,0\n", unit="MPa")
    assert {s.name: s.stress[0, [0, 3]].tolist() for s in two.signals} == {"a": [1, 2], "b": [3, 4]}
    given = read("0 1 2\n1 0 0\n2 1 2\n", "2=s22 3=s23", "MPa")
    assert given.signals[0].stress[0].tolist() == [0, 1, 0, 0, 0, 2]


def test_gauges_are_histories_of_their_own():
    assert names(read(sample("gauges-a-and-b.csv"))) == ["Stress A (MPa)", "Stress B (MPa)"]
    flanges = "Elapsed (s),Upper flange stress (MPa),Lower flange stress (MPa)\n0,9,-9\n1,0,0\n"
    assert values(read(flanges)) == [[9, 0], [-9, 0]]
    assert len(values(read("t,S10,S11,S12\n0,1,2,3\n1,0,0,0\n", unit="MPa"))) == 3
    assert names(read("time,101,102\n0,1,2\n1,-1,-2\n2,1,2\n", "all", "MPa")) == ["101", "102"]


def test_a_signed_von_mises_stress_is_a_history():
    for header in ("Signed von Mises (MPa)", "Mises (MPa)"):
        assert values(read(f"t,{header}\n0,300\n1,-300\n")) == [[300, -300]]


@pytest.mark.parametrize("seed", range(5))
def test_each_node_has_its_own_history_whatever_the_order_of_rows(seed):
    random = np.random.default_rng(seed)
    stress, nodes = random.normal(0, 99, (4, 12, 2)).round(), random.choice(9999, 4, replace=False)
    table = pl.DataFrame(
        {"Node Label": nodes.repeat(12), "X": nodes.repeat(12) / 2, "Frame": [*range(12)] * 4}
        | dict(zip(("S11 (MPa)", "S13 (MPa)"), stress.reshape(-1, 2).T, strict=True))
    ).sample(fraction=1, shuffle=True, seed=seed)
    for history in (read_history(table), read(table.write_csv())):
        by_node = {signal.labels["Node Label"]: signal for signal in history.signals}
        for node, own in zip(nodes, stress, strict=True):
            assert by_node[node].stress[:, [0, 4]].tolist() == own.tolist()
            assert by_node[node].labels["X"] == node / 2


def test_nodes_of_one_stress():
    named = read("Node,Step,Stress (MPa)\n7,Step-10,3\n7,Step-2,1\n7,Step-9,2\n")
    assert values(named) == [[1, 2, 3]]
    history = read(sample("fe-nodes.csv"))
    assert names(history) == [f"node_id {n}" for n in (1, 2, 3, 4)]
    assert values(history) == [[280, 285], [-260, -262], [270, 274], [-275, -279]]
    spots = read("Spot,t,Stress (MPa)\nA,0,280\nB,0,-260\nA,1,270\nB,1,-200\n", "Spot=node")
    assert values(spots) == [[280, 270], [-260, -200]]


@pytest.mark.parametrize("has_tags", [True, False])
def test_only_the_bars_of_a_section_are_ranked(has_tags):
    strain = np.array([0.0005, 0.004, 0.0035, -0.003, 0.001])
    steel, concrete = np.array([100, 500, 400, -500, 300]), np.array([0, 0, 0, -30, 0])
    fibres = [(-270, 3, concrete), (-250, 2, steel), (0, 9, 0 * steel), (250, 2, steel)]
    columns = [np.arange(5.0)]
    for y, tag, stress in fibres:
        fixed = [y, 0, 500, tag] if has_tags else [y, 0, 500]
        columns += [*(np.full(5, value) for value in fixed), stress, strain]
    history = read(
        "\n".join(" ".join(map(str, row)) for row in np.array(columns).T), unit="fraction"
    )
    assert [signal.labels for signal in history.signals] == [
        {"y": y, "z": 0} | ({"tag": 2} if has_tags else {}) for y in (-250, 250)
    ]
    assert (values(history), kinds(history)) == ([[*strain]] * 2, ["only_bars"])
