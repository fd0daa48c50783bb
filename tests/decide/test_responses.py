"""Responses, and their propagation."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mfkit
from mfkit.analysis.responses import response_named


def value(model, text, u):
    return response_named(model, text).value(model.space.unit(model.space.encode(u)))


def test_responses_are_those_of_the_predicted_field(model, rod):
    u = [[1.5, 1.2], [2.7, 1.9]]
    field = model.predict(u, only="T")
    assert value(model, "max( T )", u) == pytest.approx(field.max(1))
    assert value(model, "min(T)", u) == pytest.approx(field.min(1))
    assert value(model, "integral(T)", u) == pytest.approx(np.trapezoid(field, rod.x))
    assert value(model, "mass", u) == pytest.approx(model.predict(u, only="mass")[:, 0])


def test_an_integral_follows_each_run_s_own_mesh_and_times(quick):
    sizes = np.linspace(1, 2, 7)
    axes = [np.linspace(0, size, 30 + index) for index, size in enumerate(sizes)]
    history = quick(sizes, {"y": [2 * t for t in axes]}, {"nodes": axes})
    assert value(history, "integral(y)", [1.4]) == pytest.approx(1.4**2, rel=0.01)
    assert value(history, "mean(y)", [1.4]) == pytest.approx(1.4, rel=0.01)
    square, cells = np.array([[0, 0], [1, 0], [1, 1], [0, 1.0]]), np.array([[0, 1, 2], [0, 2, 3]])
    meshes = [square * size for size in sizes]
    plate = quick(sizes, {"y": [each[:, 0] for each in meshes]}, {"nodes": meshes, "cells": [cells] * 7})
    assert value(plate, "integral(y)", [1.4]) == pytest.approx(1.4**3 / 2, rel=0.01)


def test_an_integral_ends_at_the_last_node_before_a_mask(quick):
    a, x = np.linspace(1, 2, 5), np.linspace(0, 1, 11)
    model = quick(a, {"y": np.where(x < 0.65, np.outer(a, x), np.nan)}, {"nodes": x})
    assert value(model, "integral(y)", [1.5]) == pytest.approx(1.5 * 0.6**2 / 2, rel=1e-4)
    assert value(model, "mean(y)", [1.5]) == pytest.approx(1.5 * 0.3, rel=1e-4)


def test_weights_that_are_the_sizes_of_the_cells_follow_the_mesh(quick):
    bends, share = np.linspace(1, 2, 7), np.linspace(0, 1, 21)
    nodes = [np.c_[share**bend, 0 * share] for bend in bends]
    keys = {"nodes": nodes, "cells": np.c_[:20, 1:21], "weights": [np.gradient(each[:, 0]) for each in nodes]}
    model = quick({"bend": bends}, {"x": [each[:, 0] for each in nodes]}, {**keys, "coordinates": ["s", "h"]})
    for response in ("mean(x)", "integral(x)"):
        assert model.propagate({"bend": 1.0}, response)["mean"]["value"] == pytest.approx(0.5, abs=0.005)


def test_an_integral_around_a_section_counts_both_sides(quick):
    x, load = np.abs(np.linspace(-1, 1, 41)), np.linspace(1, 2, 5)
    model = quick({"load": load}, {"p": np.outer(load, 2 + np.sign(np.linspace(-1, 1, 41)))}, {"nodes": x})
    assert model.propagate({"load": 1.0}, "integral(p)")["mean"]["value"] == pytest.approx(4, abs=0.01)


def test_the_noise_of_a_large_field_is_drawn_at_a_few_nodes_only(quick):
    load, x = np.linspace(1, 2, 5), np.linspace(0, 1, 10_000)
    model = quick({"load": load}, {"T": np.outer(load, np.sin(3 * x))}, {"nodes": x, "std": 0.01})
    readout = response_named(model, "max(T)").readout(np.zeros((1, 1)))
    assert readout.parts[0].graph.inputs["noise normals"] < 100
    draws = readout.parts[0].draws(400, np.random.default_rng(0))(np.zeros((1, 1)), {})[:, 0]
    assert np.median(np.abs(draws[:, 0] - draws[:, 1])) > 0.005


def test_what_is_no_response_is_refused(model, quick):
    for text, words in (("T", r"max\(T\)"), ("max(Q)", "Unknown response"), (None, "Name one")):
        with pytest.raises(mfkit.MfkitError, match=words):
            response_named(model, text)
    with pytest.raises(mfkit.MfkitError, match="size of the domain"):
        value(quick([0, 1, 2], np.arange(12).reshape(3, 4) ** 2), "integral(outputs)", [1])


def test_a_linear_response_of_normal_inputs_is_normal(quick):
    u = np.random.default_rng(0).uniform(-5, 5, (25, 2))
    model, exact = quick(u, u @ [3, 4]), stats.norm(3, 2.5)
    found = model.propagate(
        {"x0": stats.norm(1, 0.5), "x1": stats.Normal(sigma=0.5)}, quantiles=[0.99], above=8, below=-40
    )
    results = [found["mean"], found["std"], found["quantiles"][0.99], found["above"]]
    assert [each["value"] for each in results] == pytest.approx([3, 2.5, exact.ppf(0.99), exact.sf(8)], rel=0.03)
    assert found["below"]["value"] == 0 < found["below"]["interval"][1] < 1e-3


def test_the_interval_is_that_of_the_model_s_own_draws(model, rod):
    table = pd.DataFrame({"k": np.linspace(1.2, 1.5, 40), "q": np.linspace(1.9, 1.6, 40), "note": "x"})
    found = model.propagate(table, "max(T)")["mean"]
    draws = model.sample(table[["k", "q"]], 400, only="T").max(2).mean(1)
    assert found["value"] == pytest.approx(model.predict(table, only="T").max(1).mean())
    assert np.ptp(found["interval"]) == pytest.approx(np.ptp(np.quantile(draws, [0.05, 0.95])), rel=0.35)


def test_probability_outside_the_support_is_told(model):
    with pytest.warns(mfkit.MfkitWarning, match="no source has data"):
        found = model.propagate({"k": (2, 4), "q": 1.5}, "mass", samples=1024)
    assert found["outside"] == pytest.approx(0.5, abs=0.05)


def test_memory_does_not_grow_with_samples_times_nodes(quick):
    u, x = np.linspace(0, 1, 6), np.linspace(0, 1, 4000)
    response = response_named(quick(u, np.sin(3 * x + u[:, None]), {"nodes": x}), "max(outputs)")
    tracemalloc.start()
    response.value(np.random.default_rng(0).random((10_000, 1)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4000 * 10_000 / 5


@pytest.mark.parametrize(
    ("inputs", "keys", "words"),
    [
        ({"k": 2}, {}, "lacks q"),
        ({"k": 2, "Q": 1}, {}, "Did you mean 'q'"),
        ({"k": stats.norm(2, -1), "q": 1}, {}, "valid parameters"),
        ({"k": [1, 2, 3], "q": np.ones(4)}, {}, "differ in length"),
        ({"k": 2, "q": 1}, {"quantiles": [99]}, "between 0 and 1"),
    ],
)
def test_bad_distributions_are_refused(model, inputs, keys, words):
    with pytest.raises(mfkit.MfkitError, match=words):
        model.propagate(inputs, "mass", **keys)


def test_sensitivity_takes_responses_and_distributions(model, rod):
    laws = {"k": stats.norm(2, 0.02), "q": stats.norm(1.5, 0.03)}
    slopes = np.diff(rod.temperature([2, 2.02, 2, 2], [1.5, 1.5, 1.5, 1.53]).max(1))[::2]
    found = model.sensitivity(laws, of="max(T)", samples=1024)
    assert found["max(T)"]["k"]["total"] == pytest.approx(slopes[0] ** 2 / (slopes**2).sum(), abs=0.04)


def test_sensitivity_takes_arrays_as_bounds_and_a_table_as_samples(model):
    def indices(*given, **keys):
        return model.sensitivity(*given, of="mass", samples=128, **keys)

    assert indices(bounds={"k": np.array([1, 1.2])}) == indices(bounds={"k": (1, 1.2)}) != indices()
    assert indices(pd.DataFrame({"k": [1, 1.1, 1.2]})) == indices({"k": [1, 1.1, 1.2]})
    with pytest.raises(mfkit.MfkitError, match="by name"):
        indices(distributions=[1, 2])


def test_names_and_costs_may_come_from_pandas(model):
    names, costs = pd.Index(["mass"]), pd.Series({"hf": 2, "lf": 1})
    assert model.predict([2, 1.5], only=names) == model.predict([2, 1.5], only="mass")
    assert list(model.sensitivity(of=names, samples=128)) == ["mass"]
    assert model.suggest(2, costs=costs, sources=costs.index[:1], only=names).cost.tolist() == [2]
    for keys in ({"only": 3}, {"sources": 3}, {"costs": [2, 1]}):
        with pytest.raises(mfkit.MfkitError, match="must"):
            model.suggest(20, **keys)
    with pytest.warns(mfkit.MfkitWarning, match="^100 % of the probability"):
        model.propagate({"k": 9, "q": 9}, "mass")


def test_the_commands(command, bundle, model, tmp_path):
    pd.DataFrame({"q": [1.2, 1.4, 1.5]}).to_csv(tmp_path / "q.csv", index=False)
    words = ["propagate", bundle, "--of", "mass", "--distributions", "k=norm(2, scale=0.1)", "--samples", 256]
    status, out, _ = command(
        *words, "--table", tmp_path / "q.csv", "--above", 5, "--json", "--plot", tmp_path / "p.svg"
    )
    expected = model.propagate({"k": stats.norm(2, 0.1), "q": [1.2, 1.4, 1.5]}, "mass", above=5, samples=256)
    assert status == 0 and json.loads(out)["above"]["value"] == expected["above"]["value"]
    assert "% above 5" in (tmp_path / "p.svg").read_text()
    assert "Unknown distribution" in command("propagate", bundle, "--distributions", "k=eval(1)")[2]
    assert (
        "max(T)" in command("sensitivity", bundle, "--of", "max(T)", "--bounds", "k=norm(2,0.1)", "--samples", 128)[1]
    )


def test_tables_of_inputs_may_spell_a_category_in_another_case(command, quick, tmp_path):
    a, metal = np.linspace(0, 1, 8), np.resize(["Steel", "Alu"], 8)
    bundle = quick({"a": a, "metal": metal}, a + (metal == "Alu"), {"cost": 1}).save(tmp_path / "m.zarr.zip")
    pd.DataFrame({"a": [0.2, 0.5], "metal": "alu"}).to_csv(table := tmp_path / "q.csv", index=False)
    assert ",Alu," in command("suggest", bundle, "--budget", 1, "--candidates", table)[1]
    out = command("propagate", bundle, "--table", table, "--distributions", "a=2:3", "--samples", 128)[1]
    assert " 100 % of the probability" in out
