"""Whole, periodic and linearly constrained inputs."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.stats import qmc

import mfkit
from mfkit.analysis.region import Region
from mfkit.data.inputs import Inputs
from mfkit.data.relations import parse_relations

NAMES = ["a", "b", "load (kN)", "a b", "e"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a + b = 1", [({"a": 1, "b": 1}, 1, True)]),
        ("2 * (a - 1) ≥ b / 4", [({"a": -2, "b": 0.25}, -2, False)]),
        (
            "-1 <= a b - load (kN) < 1e3*e",
            [({"a b": -1, "load (kN)": 1}, 1, False), ({"a b": 1, "load (kN)": -1, "e": -1e3}, 0, False)],
        ),
    ],
)
def test_relations_are_read(text, expected):
    assert [(each.factors, each.bound, each.is_equation) for each in parse_relations(text, NAMES)] == expected


@pytest.mark.parametrize(
    "text", ["a * b <= 1", "a + b", "a != 1", "1 < 2", "a / 0 < 1", "c < 1", "print(a) < 1", "", "a < 1e999"]
)
def test_what_is_no_linear_relation_is_refused(text):
    with pytest.raises(mfkit.MfkitError, match=r"Cannot read|Unknown name"):
        parse_relations(text, NAMES)


def test_designs_fill_a_simplex_evenly():
    space = Inputs(tuple("abcde"), {}, np.zeros(5), np.ones(5), np.arange(5), constraints=("a + b + c + d + e == 1",))
    rng = np.random.default_rng(0)
    designs = Region(space, np.c_[space.low, space.high], tuple(space.relations)).filling(rng.random((1000, 5)), rng)
    assert len(designs) > 950 and designs.min() >= 0 and np.allclose(designs.sum(1), 1, atol=1e-10)
    assert max(stats.kstest(column, stats.beta(1, 4).cdf).statistic for column in designs.T) < 0.06


@pytest.fixture(scope="module")
def rotor(quick):
    u = qmc.Halton(3, seed=0).random(30)
    inputs = {"blades": 2 + (5 * u[:, 0]).astype(int), "heading": 360 * u[:, 1], "chord": u[:, 2]}
    thrust = np.cos(np.radians(inputs["heading"] - 20)) - (inputs["blades"] - 4.4) ** 2 / 4 + inputs["chord"]
    keys = {"integers": ["blades"], "periodic": {"heading": 360}, "constraints": ["chord + 0.1 * blades <= 1.2"]}
    with pytest.warns(mfkit.MfkitWarning, match="does not hold in rows"):
        return quick(inputs, {"thrust": thrust}, **keys)


def test_a_periodic_input_repeats_in_the_model_its_bundle_and_its_export(rotor, tmp_path):
    u = np.array([[4, heading, 0.5] for heading in (0.0, 360, -720, 1e-4, -1e-4)])
    y = rotor.predict(u)
    assert y[:3, 0] == pytest.approx([y[0, 0]] * 3, abs=1e-9) and y[0, 0] == pytest.approx(1.4, abs=0.03)
    assert rotor.jacobian(u[:1])[0, 0, 1] == pytest.approx((y[3, 0] - y[4, 0]) / 2e-4, rel=1e-3)
    assert set(rotor.support(u)) == {"source"} and rotor.summary["inputs"]["heading"]["range"] == [0, 360]
    loaded = mfkit.load(rotor.save(tmp_path / "rotor.zarr.zip"))
    assert np.array_equal(loaded.predict(u), y) and loaded.space.constraints == rotor.space.constraints
    bare = mfkit.load(rotor.save(tmp_path / "bare.zarr.zip", data=False))
    assert bare.summary["constraints"] == rotor.summary["constraints"]
    loaded.export(tmp_path / "rotor.c")
    assert all(words in (tmp_path / "rotor.h").read_text() for words in ("a whole number", "period 360", "<= 1.2"))
    runtime = pytest.importorskip("onnxruntime")
    loaded.export(tmp_path / "rotor.onnx")
    assert runtime.InferenceSession(tmp_path / "rotor.onnx").run(["mean"], {"inputs": u})[0] == pytest.approx(y)


@pytest.mark.parametrize("bounds", [None, {"heading": (0, 360)}])
def test_runs_on_both_sides_of_north_do_not_go_all_the_way_round(quick, bounds):
    heading = np.linspace(-30, 30, 13) % 360
    model = quick({"heading": heading}, np.cos(np.radians(2 * heading)), periodic={"heading": 360}, bounds=bounds)
    assert model.support([10, 350, -10, 90, 180]).tolist() == ["source"] * 3 + [None] * 2
    if bounds is None:
        assert abs(model.optimum("outputs")["inputs"]["heading"]) == 30


def test_a_source_is_not_taken_decades_beyond_its_runs():
    wide, narrow = np.geomspace(1e-6, 0.1, 20), np.geomspace(0.01, 0.1, 6)
    hf = mfkit.Source({"k": narrow}, np.log(narrow) ** 2, name="hf", fidelity=1)
    lf = mfkit.Source({"k": wide}, np.log(wide), name="lf", fidelity=0.1)
    with pytest.warns(mfkit.MfkitWarning, match="kept to the range"):
        assert mfkit.fit([hf, lf], "ar1", ["validation=none"]).suggest(2, sources="hf").k.min() >= 0.01


def test_proposed_designs_are_whole_and_keep_the_constraints(rotor):
    for runs in (rotor.suggest(5), rotor.suggest(3, maximize="thrust")):
        assert not (runs.blades % 1).any() and (runs.chord + 0.1 * runs.blades <= 1.2).all()
    best = rotor.optimum(maximize="thrust")["inputs"]
    assert best == {"blades": 4, "heading": pytest.approx(20, abs=8), "chord": pytest.approx(0.8, abs=0.002)}


def test_suggestions_keep_a_relation_of_the_runs_and_point_out_whole_inputs(quick):
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(rng.dirichlet([1, 1, 1], 15).round(4), columns=list("abc")).assign(n=rng.integers(1, 6, 15))
    model = quick(runs, np.sin(5 * runs.a) + runs.b * runs.n)
    with pytest.warns(mfkit.MfkitWarning, match=r"integers: \[n\]"):
        new = model.suggest(6)
    assert new.attrs["keeps"] == ["a + b + c == 1"] and np.allclose(new.a + new.b + new.c, 1, atol=2e-4)


@pytest.mark.parametrize(
    "keys", [{"integers": ["z"]}, {"periodic": {"x0": 0}}, {"periodic": ["x0"]}, {"constraints": [3]}]
)
def test_bad_declarations_are_refused(quick, keys):
    with pytest.raises(mfkit.MfkitError):
        quick([0, 1, 2], [0, 1, 4], **keys)


def test_a_recipe_declares_them(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study.yaml").write_text(
        "data:\n  inputs: [a, b, n, angle]\n  outputs: [y]\n  bounds: {a: [0, 1], b: [0, 1], n: [2, 5]}\n"
        "  integers: [n]\n  periodic: {angle: 360}\n  constraints: [a + b == 1]\n  sources: {lab: {path: lab.csv}}\n"
    )
    runs = pd.DataFrame(json.loads(command("suggest", "study.yaml", "--budget", 12, "--json")[1])["runs"])
    assert len(runs) == 12 and set(runs.n) <= {2, 3, 4, 5} and np.allclose(runs.a + runs.b, 1) and np.ptp(runs.a) > 0.5
    runs[["a", "b", "n", "angle"]].assign(y=runs.a * runs.n).to_csv("lab.csv", index=False)
    out = command("inspect", "study.yaml")[1]
    assert "whole" in out and "period 360" in out and "Constraint: a + b == 1" in out
    assert "integers: [n]" in command("init", "lab.csv")[1]
