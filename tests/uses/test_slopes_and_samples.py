import numpy as np
import pytest
from scipy.stats import qmc

import mfkit


@pytest.fixture(scope="module")
def blended():
    """AMDF on a positive quantity, with a region of two sources, one of the cheap source, and a void."""
    u = qmc.Halton(2, seed=0).random(50) * [8, 100]
    few = u[u[:, 0] < 4][:14]
    sources = [
        mfkit.Source(x, np.exp(np.sin(x[:, 0] / 2) + slope * x[:, 1]), name=name, fidelity=fidelity)
        for x, slope, name, fidelity in ((few, 0.01, "hf", 0.9), (u, 0.007, "lf", 0.1))
    ]
    return mfkit.fit(sources, "amdf", ["validation=none"], bounds=[[0, 10], [0, 100]], transform="log")


@pytest.fixture(scope="module")
def front():
    """A field with a sharp front that moves, for which `auto` trains a network."""
    u, s = qmc.Halton(2, seed=0).random(24), np.linspace(0, 1, 150)
    sources = [
        mfkit.Source(x, np.tanh(k * (s - 0.2 - 0.6 * x[:, :1])) + x[:, 1:] * s, name=name, fidelity=k, nodes=s)
        for x, k, name in ((u[:8], 60, "hf"), (u, 30, "lf"))
    ]
    return mfkit.fit(sources, overrides=["validation=none"])


@pytest.fixture(params=["aero", "wave", "front", "blended"])
def model(request):
    return request.getfixturevalue(request.param)


def queries(model, count):
    """Across the design space and a little beyond."""
    low, span = model.space.low, model.space.high - model.space.low
    return low + span * (1.1 * qmc.Halton(len(low), seed=7).random(count) - 0.05)


def slope_error(model, u, step):
    """The largest gap between the Jacobian and central differences, over the steepest slope of that quantity."""
    span = model.space.high - model.space.low
    steps = step * np.diag(span)
    differences = np.stack([model.predict(u + each) - model.predict(u - each) for each in steps], axis=-1) / (2 * step)
    error = np.abs(model.jacobian(u) * span - differences)
    return max(error[:, part].max() / np.abs(differences[:, part]).max() for part in model.columns.values())


@pytest.mark.parametrize(("name", "step"), [("aero", 1e-4), ("wave", 1e-4), ("blended", 1e-4), ("front", 1e-5)])
def test_the_jacobian_matches_finite_differences(request, name, step):
    model = request.getfixturevalue(name)
    assert slope_error(model, queries(model, 60), step) < 1e-3


@pytest.mark.parametrize("name", ["aero", "wave", "blended"])
def test_the_jacobian_holds_at_the_runs_themselves(request, name):
    model = request.getfixturevalue(name)
    u, box = model.sources[0].codes, model.sources[0].box
    assert slope_error(model, u[((u > box[:, 0]) & (u < box[:, 1])).all(1)], 1e-6) < 1e-2


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_samples_fill_the_interval(model, level):
    u = queries(model, 6)
    (low, high), draws = model.interval(u, level), model.sample(u, 8000, seed=1)
    np.testing.assert_allclose((draws < low).mean(0), (1 - level) / 2, atol=0.04)
    np.testing.assert_allclose((draws > high).mean(0), (1 - level) / 2, atol=0.04)


def test_a_sampled_field_is_coherent_and_repeatable(wave):
    draws = wave.sample([0.9, 0.9], 500, seed=3)
    np.testing.assert_array_equal(draws, wave.sample([0.9, 0.9], 500, seed=3))
    assert np.median(np.diag(np.corrcoef(draws[:, 0].T), 1)) > 0.95
