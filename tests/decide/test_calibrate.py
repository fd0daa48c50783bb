import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mfkit
from mfkit.analysis import sampling
from mfkit.analysis.likelihood import Likelihood
from mfkit.analysis.measurements import measurements_of


@pytest.fixture(scope="module")
def line(quick):
    """y = a + b x, and the product of a and b."""
    a, b, x = 1 + 2 * stats.qmc.Halton(3, seed=0).random(40).T
    return quick({"a": a, "b": b, "x": x}, {"y": a + b * x, "product": a * b}, {"bounds": [[1, 3]] * 3})


def test_the_posterior_of_a_line_is_that_of_bayesian_regression(line):
    x, y, prior = np.array([1.2, 2, 2.8]), np.array([4.3, 6.1, 7.5]), stats.norm(2, 0.3)
    draws = line.calibrate({"y": y}, 0.1, known={"x": x}, priors={"a": prior, "b": prior})
    design = np.c_[np.ones(3), x]
    covariance = np.linalg.inv(design.T @ design / 0.1**2 + np.eye(2) / 0.3**2)
    assert list(draws) == ["a", "b"] and draws.attrs["r_hat"] < 1.05
    assert draws.mean().to_numpy() == pytest.approx(covariance @ (design.T @ y / 0.1**2 + 2 / 0.3**2), abs=0.025)
    assert draws.cov().to_numpy() == pytest.approx(covariance, rel=0.25)


def test_it_says_what_the_measurements_cannot_decide(line, monkeypatch):
    with pytest.warns(mfkit.MfkitWarning, match="No inputs explain"):
        line.calibrate({"product": 40}, 0.1, known={"x": 2, "b": 2}, count=100)
    monkeypatch.setattr(sampling, "_ROUND", 4)
    monkeypatch.setattr(sampling, "_MOST_ROUNDS", 1)
    with pytest.warns(mfkit.MfkitWarning, match="not converged"):
        line.calibrate({"product": 4}, 0.1, known={"x": 2, "b": 2}, count=10)


def test_a_thin_ridge_is_sampled_from_end_to_end(line):
    with pytest.warns(mfkit.MfkitWarning, match="cannot tell a, b apart"):
        draws = line.calibrate({"y": 6}, 0.01, known={"x": 2})
    assert draws.attrs["r_hat"] < 1.05 and stats.kstest(draws.a, stats.uniform(1, 2).cdf).statistic < 0.1


def test_errors_that_go_together_do_not_average_out(model):
    """Sensors side by side share the model's error, so twenty of them tell little more than one."""
    u = model.space.unit(np.array([[2, 1.5]]))[None]

    def information(points):
        measurements = measurements_of(model, {"T": np.zeros(len(points))}, 1e-7, points, 1, u[0])
        likelihood = Likelihood.near(measurements, u, np.random.default_rng(0))
        return np.sum(likelihood.change(u, u + 1e-3) ** 2)

    assert information(np.linspace(0.5, 0.501, 20)) < 1.5 * information([0.5])


def test_sensors_between_the_nodes_from_a_file(command, bundle, rod, tmp_path):
    x = np.array([0.2, 0.5, 0.95])
    pd.DataFrame({"x": x, "T": rod.temperature(1.7, 1.4, x)[0], "q": 1.4}).to_csv(tmp_path / "lab.csv", index=False)
    files = ["--out", tmp_path / "draws.csv", "--plot", tmp_path / "draws.png"]
    status, out, _ = command("calibrate", bundle, tmp_path / "lab.csv", "--std", 0.01, "--json", *files)
    low, high = json.loads(out)["inputs"]["k"]["interval"]
    assert status == 0 and low < 1.7 < high < low + 0.2 and pd.read_csv(tmp_path / "draws.csv").shape == (2000, 1)


def test_sensors_read_nodes_and_times_that_vary(model, quick):
    u, measured = np.array([[0.3, 0.6]]), np.full(150, np.nan)
    measured[[5, 90]] = 1
    [found] = measurements_of(model, {"T": measured}, 0.1, None, 1, u)
    assert found.predicted(u)[0][0] == pytest.approx(model.quantities["T"].mean(u, {})[0, [5, 90]])
    ends = np.linspace(1, 2, 7)
    times = [np.linspace(0, end, 30) for end in ends]
    history = quick(ends, {"y": [t**2 for t in times]}, {"nodes": times})
    [found] = measurements_of(history, {"y": [0, 0]}, 0.1, [0.5, 0.9], 1, u[:, :1])
    assert found.predicted(np.array([[0.2], [0.8]]))[0] == pytest.approx(np.array([[0.25, 0.81]] * 2), abs=0.01)


@pytest.mark.parametrize(
    ("measured", "keys", "words"),
    [
        ({"T": [1, 2]}, {}, "at each node"),
        ({"T": [1]}, {"at": [40]}, "outside the mesh"),
        ({"mass": 3}, {"std": 0}, "above 0"),
        ({"mass": np.nan}, {}, "finite"),
        ({"mass": 3}, {"known": {"k": 1, "q": 1}}, "No input is left"),
        ({"mass": 3}, {"known": {"k": 1}, "priors": {"k": (1, 2)}}, "Keep one"),
    ],
)
def test_bad_measurements_are_refused(model, measured, keys, words):
    with pytest.raises(mfkit.MfkitError, match=words):
        model.calibrate(measured, **{"std": 0.1, **keys})


def test_a_history_that_is_masked_at_other_times_can_be_measured(quick):
    rate, times = np.linspace(1, 2, 8), np.linspace(0, 1, 21)
    histories = np.where(times < 0.1, np.nan, np.exp(-np.outer(rate, times)))
    model = quick({"rate": rate}, {"y": histories}, {"times": times})
    draws = model.calibrate({"y": np.exp(-1.3 * np.array([0.32, 0.9]))}, 0.002, at=[0.32, 0.9], count=200)
    assert draws.rate.mean() == pytest.approx(1.3, abs=0.01)
    with pytest.raises(mfkit.MfkitError, match="masked"):
        model.calibrate({"y": [0.9]}, 0.002, at=[0.07])


def test_whole_inputs_that_one_measurement_settles_are_determined(quick):
    i, j = np.mgrid[:4, :4].reshape(2, -1)
    model = quick({"i": i, "j": j}, i + 4.0 * j, integers=["i", "j"])
    draws = model.calibrate({"outputs": 9}, 0.05, count=200)
    assert draws.drop_duplicates().to_numpy().tolist() == [[1, 2]] and draws.attrs["undetermined"] == []
    with pytest.raises(mfkit.MfkitError, match="one finite value"):
        model.calibrate({"outputs": 9}, 0.05, known={"i": []})


def test_a_scalar_beside_the_sensors_counts_once(command, quick, tmp_path):
    u, x = np.random.default_rng(0).random((12, 2)), np.linspace(0, 1, 21)
    model = quick({"a": u[:, 0], "b": u[:, 1]}, {"f": np.outer(u[:, 0], x), "s": u[:, 1]}, {"nodes": {"f": x}})
    pd.DataFrame({"x": x, "f": x / 2, "s": 0.5}).to_csv(tmp_path / "lab.csv", index=False)
    out = command("calibrate", model.save(tmp_path / "m.zarr.zip"), tmp_path / "lab.csv", "--std", 0.05, "--json")[1]
    assert json.loads(out)["inputs"]["b"]["interval"] == pytest.approx(stats.norm(0.5, 0.05).interval(0.9), abs=0.02)


def test_a_peak_across_the_end_of_a_period_is_one_interval(command, quick, tmp_path, monkeypatch):
    heading = np.arange(0.0, 360, 30)
    model = quick({"heading": heading}, {"north": np.cos(np.radians(heading))}, periodic={"heading": 360})
    draws = pd.DataFrame({"heading": np.linspace(-12, 8, 201) % 360})
    monkeypatch.setattr(mfkit.Model, "calibrate", lambda *arguments, **keys: draws)
    out = command("calibrate", model.save(tmp_path / "m.zarr.zip"), "--measured", "north=1", "--std", 0.01)[1]
    assert out.split()[-4:] == ["358", "349", "to", "367"]
