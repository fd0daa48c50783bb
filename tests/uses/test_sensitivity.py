import json

import numpy as np
import pytest
from scipy.stats import qmc

import mfkit
from mfkit.analysis import sensitivity


def column(indices, key):
    return np.array([each[key] for each in indices.values()])


def fitted(inputs, outputs, bounds=None, transform=None, method="kriging", **keys):
    source = mfkit.Source(inputs, outputs, bounds=bounds, **keys)
    return mfkit.fit([source], method, ["validation=none"], transform=transform)


def test_ishigami():
    x = np.pi * (2 * qmc.Sobol(3, seed=0).random(256) - 1)
    y = np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2
    indices = fitted(x, y, [[-np.pi, np.pi]] * 3).sensitivity()["outputs"]
    np.testing.assert_allclose(column(indices, "first_order"), [0.3139, 0.4424, 0], atol=0.02)
    np.testing.assert_allclose(column(indices, "total"), [0.5576, 0.4424, 0.2437], atol=0.02)


def test_bounds_hold_the_exact_indices_as_often_as_stated():
    x = qmc.Sobol(2, seed=0).random(32)
    model = fitted(x, x[:, 0] * x[:, 1], [[0, 1]] * 2)
    runs = [model.sensitivity(samples=256, level=0.8, seed=seed)["outputs"] for seed in range(30)]
    for key, exact in (("first_order_bounds", 3 / 7), ("total_bounds", 4 / 7)):
        low, high = np.concatenate([column(run, key) for run in runs]).T
        assert 0.65 < ((low < exact) & (exact < high)).mean() < 0.95


@pytest.mark.parametrize("transform", [None, "log"])
def test_a_field_is_weighted_by_variance_and_node_size(transform):
    x, s = qmc.Sobol(2, seed=0).random(32), np.linspace(0, 1, 100)
    weights, y = 1 + 9 * s, 1 + x[:, :1] * s + 2 * x[:, 1:] * (1 - s)
    model = fitted(x, y, [[0, 1]] * 2, transform, "S-HFPCA-GPR", nodes=s, weights=weights)
    parts = np.array([weights @ s**2, 4 * weights @ (1 - s) ** 2])
    np.testing.assert_allclose(column(model.sensitivity()["outputs"], "total"), parts / parts.sum(), atol=0.01)


def test_a_network_is_asked_at_few_nodes_and_the_bounds_cover_that(monkeypatch):
    x, s = qmc.Sobol(2, seed=0).random(16), np.random.default_rng(0).random(200)
    y = np.tanh(30 * (s - 0.2 - 0.6 * x[:, :1])) + x[:, 1:] * s
    model = fitted(x, y, [[0, 1]] * 2, method="auto", nodes=s)
    few = model.sensitivity(samples=2048)["outputs"]
    monkeypatch.setattr(sensitivity, "_COSTLY_NODES", 200)
    every = column(model.sensitivity(samples=2048)["outputs"], "total")
    low, high = column(few, "total_bounds").T
    assert (low < every).all() and (every < high).all() and 0 < np.abs(column(few, "total") - every).max() < 0.02


def test_a_category_counts_as_one_input_and_a_constant_as_none():
    x, gear = np.tile(np.linspace(0, 1, 6), 3), np.repeat(["a", "b", "c"], 6)
    model = fitted({"x": x, "gear": gear, "Re": np.ones(18)}, {"y": x + np.repeat([0, 1, 0.5], 6), "flat": np.ones(18)})
    indices = model.sensitivity()
    np.testing.assert_allclose(column(indices["y"], "total"), [1 / 3, 2 / 3, 0], atol=0.01)
    assert not column(indices["flat"], "total").any()


def test_one_input_explains_everything():
    x = np.linspace(0, 1, 6)
    assert fitted(x, x**2).sensitivity()["outputs"]["x0"]["first_order"] == pytest.approx(1, abs=0.01)


def test_the_command(aero_bundle, command):
    status, text, _ = command("sensitivity", aero_bundle, "--samples", 256)
    assert status == 0 and text.splitlines()[2].startswith("alpha")
    _, text, _ = command("sensitivity", aero_bundle, "--only", "CL", "--bounds", "alpha=2", "--samples", 256, "--json")
    assert list(json.loads(text)) == ["CL"] and json.loads(text)["CL"]["alpha"]["total"] == 0
    assert "extrapolation" in command("sensitivity", aero_bundle, "--bounds", "mach=0:0.9", "--samples", 128)[2]
    for words in (["--bounds", "alpha=5:0"], ["--bounds", "alpha=a:b"], ["--samples", 0], ["--level", 95]):
        assert command("sensitivity", aero_bundle, *words)[0] == 2
