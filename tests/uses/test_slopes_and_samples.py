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


@pytest.fixture(params=["aero", "wave", "blended"])
def model(request):
    return request.getfixturevalue(request.param)


def queries(model, count):
    """Across the design space and a little beyond."""
    low, span = model.space.low, model.space.high - model.space.low
    return low + span * (1.1 * qmc.Halton(len(low), seed=7).random(count) - 0.05), span


def test_the_jacobian_matches_finite_differences(model):
    u, span = queries(model, 60)
    steps = 1e-4 * np.diag(span)
    differences = np.stack([model.predict(u + step) - model.predict(u - step) for step in steps], axis=-1) / 2e-4
    error = np.abs(model.jacobian(u) * span - differences)
    assert (error.max((0, 2)) < 1e-3 * np.abs(differences).max((0, 2))).all()


def test_the_jacobian_holds_at_the_runs_themselves(model):
    u, span = model.sources[0].codes, model.space.high - model.space.low
    inner = ((u > model.sources[0].box[:, 0]) & (u < model.sources[0].box[:, 1])).all(1)
    u, steps = u[inner], 1e-6 * np.diag(span)  # weights that follow variances change quickly here
    differences = np.stack([model.predict(u + step) - model.predict(u - step) for step in steps], axis=-1) / 2e-6
    np.testing.assert_allclose(model.jacobian(u) * span, differences, atol=1e-2 * np.abs(differences).max())


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_samples_fill_the_interval(model, level):
    u, _ = queries(model, 6)
    (low, high), draws = model.interval(u, level), model.sample(u, 4000, seed=1)
    np.testing.assert_allclose((draws < low).mean(0), (1 - level) / 2, atol=0.03)
    np.testing.assert_allclose((draws > high).mean(0), (1 - level) / 2, atol=0.03)


def test_a_sampled_field_is_coherent_and_repeatable(wave):
    draws = wave.sample([0.9, 0.9], 500, seed=3)
    np.testing.assert_array_equal(draws, wave.sample([0.9, 0.9], 500, seed=3))
    assert np.median(np.diag(np.corrcoef(draws[:, 0].T), 1)) > 0.95
