from dataclasses import replace

import numpy as np
import pytest
from core.samples import QUICK, fields, rms
from handover.runners import difference
from scipy.special import expit
from scipy.stats import qmc

import mfkit

INPUTS = qmc.Halton(2, seed=0).random(40)
QUERIES = np.random.default_rng(1).uniform(0.1, 0.9, (25, 2))
LINE, COARSE_LINE = np.linspace(0, 1, 300), np.linspace(0, 1, 80)


def place(u):
    return 0.25 + 0.4 * u[:, :1] + 0.1 * u[:, 1:] ** 2


def front(u, x=LINE, cheap=False):
    return (1 + u[:, 1:]) * expit((place(u) - 0.04 * cheap - x) / (0.006 + 0.012 * cheap)) + 0.2 * x


def sources(count=8):
    return [
        mfkit.Source(INPUTS[:count], front(INPUTS[:count]), name="hf", fidelity=0.9, nodes=LINE),
        mfkit.Source(INPUTS, front(INPUTS, COARSE_LINE, True), name="lf", fidelity=0.1, nodes=COARSE_LINE),
    ]


def fit(given, *overrides):
    return mfkit.fit(given, overrides=[*QUICK, *overrides])


def error(model):
    return rms(model.predict(QUERIES), front(QUERIES))


def weights(model):
    return {each["kind"]: each["weight"] for each in model.summary["quantities"]["outputs"]["model"].get("moving", [])}


@pytest.fixture(scope="module")
def model():
    return fit(sources())


@pytest.fixture(scope="module")
def smeared():
    return error(fit(sources(), "fusion=lift"))


def test_auto_keeps_a_front_sharp_and_gives_its_runs_back(model, smeared):
    assert error(model) < 0.3 * smeared
    assert weights(model)["smooth"] < 0.1
    np.testing.assert_allclose(model.predict(INPUTS[:8]), front(INPUTS[:8]), atol=2e-3)


def test_intervals_cover_and_are_wide_at_the_front_only(model):
    low, high = model.interval(QUERIES)
    assert ((low <= front(QUERIES)) & (front(QUERIES) <= high)).mean() > 0.8
    distance = np.abs(LINE - place(QUERIES))
    assert (high - low)[distance < 0.01].mean() > 4 * (high - low)[distance > 0.1].mean()
    assert model.predict([[1.2, 1.6]], True)[1].mean() > 2 * model.predict(QUERIES, True)[1].mean()


def test_the_jacobian_matches_differences_and_has_no_ripple(model):
    def differences(function):
        return np.stack([(function(QUERIES + step) - function(QUERIES - step)) / 2e-6 for step in 1e-6 * np.eye(2)], -1)

    slopes = model.jacobian(QUERIES)
    assert rms(slopes, differences(model.predict)) < 0.01 * rms(slopes)
    assert rms(slopes, differences(front)) < 0.4 * rms(slopes)


@pytest.mark.parametrize("language", ["c", "onnx", "js"])
def test_an_export_predicts_the_same(model, language, tmp_path):
    assert difference(model, language, tmp_path).max() < 1e-6


def test_the_live_report_draws_the_network(model, visit, tmp_path):
    seen = visit(model.report(tmp_path / "page.html").as_uri())
    seen.page.wait_for_selector("#live[aria-busy=false] canvas")
    assert seen.errors == []


def test_a_bundle_predicts_the_same(model, tmp_path):
    model.save(tmp_path / "front.zarr.zip")
    again = mfkit.load(tmp_path / "front.zarr.zip")
    np.testing.assert_allclose(again.predict(QUERIES, True), model.predict(QUERIES, True), rtol=1e-9, atol=1e-12)


def test_node_order_units_and_an_unpaired_cheap_source_of_the_other_sign_cost_little(smeared):
    (hf, lf), order = sources(), np.random.default_rng(0).permutation(len(LINE))
    hf = replace(hf, outputs=1e5 + 1e3 * hf.outputs[:, order], nodes=50 * LINE[order] - 7)
    lf = replace(lf, inputs=lf.inputs[8:], outputs=5 - 1e6 * lf.outputs[8:], nodes=50 * COARSE_LINE - 7)
    assert rms((fit([hf, lf]).predict(QUERIES) - 1e5) / 1e3, front(QUERIES)[:, order]) < 0.4 * smeared


def test_a_shuffled_cheap_source_does_no_harm(smeared):
    hf, lf = sources()
    assert error(fit([hf, replace(lf, outputs=np.random.default_rng(0).permutation(lf.outputs))])) < 0.4 * smeared


def test_the_cheap_source_leads_along_an_input_that_the_expensive_runs_never_varied():
    (hf, lf), u = sources(), np.column_stack([INPUTS[:8, 0], np.full(8, 0.5)])
    hf = replace(hf, inputs=u, outputs=front(u))
    assert error(fit([hf, lf])) < 0.6 * error(fit([hf], "fusion=lift"))


def test_a_small_bump_that_the_cheap_source_lacks():
    def background(u):
        return np.sin(4 * LINE + 5 * u[:, :1] * u[:, 1:])

    def solve(u):
        return background(u) + 0.3 * np.exp(-(((LINE - place(u)) / 0.015) ** 2))

    given = [
        mfkit.Source(INPUTS[:14], solve(INPUTS[:14]), name="hf", fidelity=0.9, nodes=LINE),
        mfkit.Source(INPUTS, background(INPUTS), name="lf", fidelity=0.1, nodes=LINE),
    ]
    ours, smooth = fit(given), fit(given, "fusion=lift")
    assert rms(ours.predict(QUERIES), solve(QUERIES)) < 0.6 * rms(smooth.predict(QUERIES), solve(QUERIES))
    fresh = ours.predict(QUERIES, runs={"lf": background(QUERIES)})
    assert rms(fresh, solve(QUERIES)) < rms(ours.predict(QUERIES), solve(QUERIES))


def test_a_curved_front_on_more_scattered_nodes_than_the_network_takes(monkeypatch):
    monkeypatch.setattr("mfkit.auto.network._MOST_NODES", 6000)
    nodes = np.random.default_rng(0).random((8000, 3))

    def solve(u):
        return expit((place(u) + 0.2 - np.linalg.norm(nodes, axis=1)) / 0.015)

    given = [mfkit.Source(INPUTS[:8], solve(INPUTS[:8]), name="hf", fidelity=1, nodes=nodes)]
    ours, smooth = fit(given), fit(given, "fusion=lift")
    assert rms(ours.predict(QUERIES), solve(QUERIES)) < 0.6 * rms(smooth.predict(QUERIES), solve(QUERIES))


def test_smooth_fields_and_fields_without_nodes_are_left_to_the_lift():
    for given in (fields(), [replace(sources()[0], nodes=None)]):
        ours = fit(given)
        assert not weights(ours)
        np.testing.assert_array_equal(ours.predict(QUERIES), fit(given, "fusion=lift").predict(QUERIES))
