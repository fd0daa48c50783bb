"""What `std`, `interval` and `sample` mean."""

import numpy as np
import pytest
from errors.cube import NODES, QUERIES, QUICK, cheap, expensive, facts, field, hypercube, scalar
from handover.runners import difference

import mfkit

U = hypercube(60)


def noisy(values, std, seed):
    return np.random.default_rng(seed).normal(values, std)


@pytest.mark.parametrize("method", ["auto", "kriging", "ar1", "amdf"])
def test_std_holds_stated_noise_once_in_every_method_and_command(method):
    sources = [expensive(U, noisy(scalar(U), 0.3, 0), std=0.3), cheap(scalar)]
    model, truth = mfkit.fit(sources, method, ["validation.folds=3"]), noisy(scalar(QUERIES), 0.3, 1)
    assert 0.3 < model.predict(QUERIES, True)[1].mean() < 0.4
    assert 0.85 < model.evaluate(mfkit.Source(QUERIES, truth))["outputs"]["coverage"] < 0.97
    assert 0.82 < facts(model)["cv_coverage"] < 0.99
    assert model.sample(QUERIES[:5], 2000).std(0).mean() == pytest.approx(0.36, rel=0.2)


def test_a_field_holds_stated_noise_once():
    sources = [expensive(U, noisy(field(U), 0.3, 0), std=0.3), cheap(field)]
    assert 0.3 < mfkit.fit(sources, "F-MFPCA-AR1", QUICK).predict(QUERIES, True)[1].mean() < 0.4


@pytest.mark.parametrize("method", ["auto", "kriging"])
def test_noise_that_is_found_or_seen_in_repeats_counts_alike(method):
    x, new = np.random.default_rng(0).random(80), np.linspace(0.05, 0.95, 50)
    for inputs in (x, np.repeat(x[:20], 4)):
        model = mfkit.fit([expensive(inputs, noisy(np.sin(4 * inputs), 0.2, 1))], method, QUICK)
        assert model.predict(new, True)[1].mean() == pytest.approx(0.2, rel=0.3)


def test_the_band_follows_a_noise_that_is_stated_per_run():
    x = np.linspace(0, 1, 40)
    std = 0.01 + 0.3 * x**2
    model = mfkit.fit([expensive(x, noisy(3 * x, std, 0), std=std)], "kriging", QUICK)
    assert model.predict([0.11, 0.91], True)[1][:, 0] == pytest.approx([0.014, 0.26], rel=0.3)


def test_a_draw_is_one_function():
    u = hypercube(15)
    model = mfkit.fit([expensive(u, field(u))], overrides=QUICK)
    draws = model.sample([[0.3, 0.9, 0.1], [0.3, 0.9, 0.1], [0.301, 0.9, 0.1]], 200)[:, :, 0]
    np.testing.assert_allclose(draws[:, 0], draws[:, 1])
    assert np.corrcoef(draws.T)[0, 2] > 0.99
    np.testing.assert_allclose(model.sample([0.301, 0.9, 0.1], 200)[:, 0, 0], draws[:, 2])


def test_the_bands_of_a_mean_over_a_sweep_of_a_difference_and_of_a_load_hold():
    def peaked(u):
        return (1 + u[:, 2:]) / (1 + 8 * (NODES - u[:, :1]) ** 2 + 3 * (u[:, 1:2] - 0.4) ** 2)

    sweeps = np.repeat(QUERIES[:30, None], 8, axis=1)
    sweeps[:, :, 0] = np.linspace(0, 1, 8)
    queries, held, widths = sweeps.reshape(-1, 3), [], []
    for seed in range(4):
        u = hypercube(20, seed)
        draws = mfkit.fit([expensive(u, peaked(u))], overrides=QUICK).sample(queries, 200)
        fields = np.concatenate([peaked(queries)[None], draws]).reshape(201, 30, 8, -1)
        figures = [fields[..., 15].mean(2), fields[:, :, 4, 15] - fields[:, :, 3, 15], fields[:, :, 3].mean(2)]
        held.append([np.abs((each[1:] < each[0]).mean(0) - 0.5) <= 0.45 for each in figures])
        widths.append(
            [np.sqrt(each[1:].var(0).mean() / np.mean((each[1:].mean(0) - each[0]) ** 2)) for each in figures]
        )
    assert (np.mean(held, axis=(0, 2)) > 0.78).all()
    assert (np.median(widths, axis=0) < 3).all()


def test_boxes_keep_the_error_bars_of_a_moving_front(brief_training):
    nodes = np.linspace(0, 1, 60)
    x, between = np.linspace(0, 1, 7), np.linspace(0.05, 0.95, 10)
    source = expensive(x, np.tanh(30 * (nodes - 0.2 - 0.6 * x[:, None])), nodes=nodes)
    whole, boxes = (mfkit.fit([source], "auto", [*QUICK, f"decomposition={name}"]) for name in ("none", "boxes"))
    assert boxes.predict(between, True)[1].mean() == pytest.approx(whole.predict(between, True)[1].mean(), rel=0.1)


@pytest.mark.parametrize("language", ["c", "onnx"])
def test_an_export_has_the_bands_of_gaps_and_noise(language, tmp_path):
    u = U[np.abs(U[:, 0] - 0.5) > 0.2]
    model = mfkit.fit([expensive(u, scalar(u), std=0.01 + 0.1 * u[:, 1])], "kriging", QUICK)
    assert facts(model)["untested"]
    assert difference(model, language, tmp_path).max() < 1e-6
