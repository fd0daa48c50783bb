"""The mathematics of the parts of `auto`, each against a direct calculation."""

from dataclasses import replace

import numpy as np
import pytest
from core.samples import fields
from hypothesis import given, settings
from hypothesis import strategies as st

from mfkit.auto.amplitude import factored
from mfkit.auto.averaging import hold_out
from mfkit.auto.link import Link
from mfkit.auto.logarithm import Logarithm, likeliest_logarithm, matching_logarithm
from mfkit.auto.perceptron import Soap, backward, forward, initial_layers
from mfkit.core.level import Level
from mfkit.data.dataset import build_dataset
from mfkit.data.framing import build_levels
from mfkit.gp.fitting import condition, fit_gp
from mfkit.gp.kernels import Stationary

U = np.random.default_rng(0).random((30, 2))


@settings(max_examples=5, derandomize=True, deadline=None)
@given(seed=st.integers(0, 99))
def test_backpropagation_matches_finite_differences(seed):
    rng = np.random.default_rng(seed)
    layers = [rng.normal(size=layer.shape) for layer in initial_layers([3, 4, 5, 2], rng)]
    x, y = rng.normal(size=(7, 3)), rng.normal(size=(7, 2))
    for layer, gradient in zip(layers, backward(layers, x, lambda outputs: 2 * (outputs - y)), strict=True):
        for index in np.ndindex(layer.shape):
            losses = []
            for step in (1e-6, -2e-6):
                layer[index] += step
                losses.append(((forward(layers, x) - y) ** 2).sum())
            layer[index] += 1e-6
            assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 2e-6, rel=1e-5, abs=1e-5)


def test_the_optimiser_solves_badly_scaled_least_squares():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, 4)) * [1, 0.3, 0.1, 0.03] @ np.linalg.qr(rng.normal(size=(4, 4)))[0]
    y, weights, optimiser = x @ rng.normal(size=(4, 3)), np.zeros((4, 3)), Soap((4, 3))
    for rate in np.linspace(0.1, 0, 400):
        weights -= rate * optimiser.direction(x.T @ (x @ weights - y))
    np.testing.assert_allclose(weights, np.linalg.lstsq(x, y)[0], atol=0.01)


@pytest.mark.parametrize("groups", [None, np.arange(12) // 3])
def test_the_hold_out_of_a_link_equals_refitting(groups):
    level = Level("hf", 1, U[:12], np.sin(U[:12] @ [[3, 1, 2], [1, 4, 2]]), groups=groups)
    link = Link("bent", cheap="none").fit(level, {})
    [held], [gp] = hold_out([link], level, [{}], retune=False), link.gp.posteriors
    count = 1 if groups is None else 3
    brute = condition(gp.kernel, gp.theta, level.u[count:], level.y[count:])
    np.testing.assert_allclose(held.residuals[0, :count], level.y[:count] - brute.mean(level.u[:count]), atol=1e-6)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_zero_of_a_logarithm_is_found_and_undone(sign):
    z = U @ [[3.0], [2.0]]
    y = 40 + sign * np.exp(z)
    found = likeliest_logarithm(y, fit_gp(Stationary((0, 1)), U, z))
    assert (found.sign, found.zero) == (sign, pytest.approx(40, abs=0.1))
    back, factor = found.undone(found(y))
    np.testing.assert_allclose(back, y)
    np.testing.assert_allclose(factor, (2e-6 / (found(y + 1e-6) - found(y - 1e-6))) ** 2, rtol=1e-5)
    assert matching_logarithm(5 - 3 * sign * np.exp(z), z).zero == pytest.approx(5)


def test_values_of_both_signs_have_no_logarithm():
    assert Logarithm.over(np.array([[1.0], [-1.0]])) is None
    assert Logarithm.over(np.array([[0.0], [1.0]])) is None


@pytest.mark.parametrize("weights", [None, np.linspace(1, 3, 200)])
def test_amplitude_times_shape_is_the_field(weights):
    dataset = build_dataset([replace(source, weights=weights) for source in fields()])
    levels = build_levels(dataset.quantities["outputs"], dataset.inputs, True)
    parts = factored(levels)
    for level, amplitude, shape in zip(levels, parts.amplitudes, parts.shapes, strict=True):
        values = level.observed()
        variances = [np.cov(row, aweights=weights, ddof=0) for row in values]
        np.testing.assert_allclose(amplitude.y[:, 0] ** 2, variances, rtol=1e-6)
        np.testing.assert_allclose(parts.splits[level.name].zero + amplitude.y * shape.observed(), values, atol=1e-5)
