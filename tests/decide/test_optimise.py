import json

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist, pdist
from scipy.stats import qmc

import mfkit
from mfkit.report.decisions import plot_optimum
from mfkit.studies.improvement import expected_improvement


@pytest.mark.parametrize("best", [-4, 0.5, 3])
def test_expected_improvement_is_its_integral(best):
    exact = stats.t(4, 1, 2).expect(lambda y: best - y, ub=best)
    assert expected_improvement(best, np.array([1.0]), np.array([2.0]), 4) == pytest.approx(exact, rel=1e-5)


def test_the_optimum_is_that_of_the_true_functions(model, rod):
    k, q = (each.ravel() for each in np.meshgrid(np.linspace(1, 3, 200), np.linspace(1.2, 2, 40)))
    truth = rod.temperature(k, q).max(1)[k**2 + 1 / q <= 5].min()
    best = model.optimum(minimize="max(T)", subject_to=["mass <= 5", "q >= 1.2"])
    assert best["value"] == pytest.approx(truth, rel=0.03) and best["interval"][0] < best["value"] < best["interval"][1]
    assert best["feasible"] >= 0.9 and best["limited"]["mass"]["value"] == pytest.approx(5, rel=0.02)


def test_limits_that_no_design_keeps_are_told(model):
    with pytest.warns(mfkit.MfkitWarning, match="No design is feasible"):
        assert model.optimum(maximize="q", subject_to="mass <= 0")["feasible"] < 0.1


def test_a_run_that_lacks_another_quantity_has_not_failed(quick):
    a, b = qmc.Halton(2, seed=0).random(20).T
    model = quick({"a": a, "b": b}, {"CD": (a - 0.8) ** 2 + (b - 0.7) ** 2, "CM": np.where(a < 0.5, a + b, np.nan)})
    assert model.optimum("CD")["inputs"] == pytest.approx({"a": 0.8, "b": 0.7}, abs=0.03)
    assert model.suggest(1, minimize="CD").a[0] > 0.7
    assert model.optimum("CD", subject_to="CM <= 5")["inputs"]["a"] < 0.65


def test_the_chance_that_a_flat_peak_keeps_its_limit_is_the_one_asked_for(quick):
    load, x = np.linspace(1, 2, 12), np.linspace(0, 1, 30)
    stress = load[:, None] + np.random.default_rng(0).normal(0, 0.01, (12, 30))
    model = quick({"load": load}, {"stress": stress}, {"nodes": x, "std": 0.01})
    assert model.optimum(maximize="load", subject_to="max(stress) <= 1.5")["feasible"] > 0.87


def test_a_loop_finds_the_minimum_and_keeps_away_from_failures(quick):
    def solve(u):
        return np.where(u[:, 0] < 0.25, np.nan, 1 + ((u - [0.6, 0.3]) ** 2).sum(1))

    u = qmc.Halton(2, seed=0).random(8)
    for _ in range(3):
        new = quick(u, solve(u), {"bounds": [[0, 1]] * 2}).suggest(2, minimize="outputs")[["x0", "x1"]].to_numpy()
        assert np.isfinite(solve(u)[cdist(new, u).argmin(1)]).all() and (pdist(new) > 1e-3).all()
        u = np.vstack([u, new])
    assert np.nanmin(solve(u)) < 1.002


def test_the_source_that_holds_the_doubt_is_run():
    def first_sources(expensive, cheap):
        u = np.linspace(0, 1, 9)
        sources = [
            mfkit.Source(u[::2], expensive(u[::2]), name="hf", fidelity=0.9, cost=10),
            mfkit.Source(u, cheap(u), name="lf", fidelity=0.1, cost=1),
        ]
        return set(mfkit.fit(sources, "ar1", ["validation=none"]).suggest(10, minimize="outputs").source)

    assert first_sources(lambda u: 2 * np.sin(17 * u), lambda u: np.sin(17 * u)) == {"lf"}
    assert first_sources(lambda u: np.sin(9 * u) + u, lambda u: u) == {"hf"}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({}, "one objective"),
        ({"minimize": "k"}, "is an input"),
        ({"minimize": "mass", "subject_to": ["T <= 1"]}, "is a field"),
        ({"minimize": "k", "subject_to": ["mass == 3"]}, "Give a band"),
        ({"minimize": "k", "subject_to": ["mass <= q"]}, "one response with a number"),
        ({"minimize": "mass", "subject_to": ["k + q <= 1"]}, "No design within"),
    ],
)
def test_bad_goals_are_refused(model, keys, words):
    with pytest.raises(mfkit.MfkitError, match=words):
        model.optimum(**keys)


def test_the_plot_of_an_optimum_shades_what_the_constraints_rule_out(model):
    figure = plot_optimum(model, {"inputs": {"k": 2.0, "q": 1.5}}, "mass", ["k + q <= 3.5", "q >= 1.25"])
    shaded = [[(each.get_x(), each.get_x() + each.get_width()) for each in axes.patches] for axes in figure.axes]
    low, high = model.space.low, model.space.high
    np.testing.assert_allclose([*shaded[0], *shaded[1]], [(2, high[0]), (1.5, high[1]), (low[1], 1.25)])


def test_the_commands(command, bundle, tmp_path):
    goal = ["--maximize", "q", "--subject-to", "mass <= 2"]
    status, out, _ = command("optimum", bundle, *goal, "--plot", tmp_path / "best.svg")
    assert status == 0 and "keeps the limits" in out and "limit" in (tmp_path / "best.svg").read_text()
    runs = json.loads(command("suggest", bundle, "--budget", 25, "--minimize", "mean(T)", "--json")[1])["runs"]
    assert 0 < sum(run["cost"] for run in runs) <= 25 and runs[0]["k"] > 2.5 and runs[0]["q"] < 1.2
