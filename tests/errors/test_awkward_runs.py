"""Noise, steps and many sources under `auto`."""

import numpy as np
import pytest
from errors.cube import QUICK, RUNS, coverage, error, expensive, field

import mfkit
from mfkit.auto.link import Link
from mfkit.graph.evaluator import in_order


def test_noise_is_found_on_evenly_spaced_runs():
    x, new, found = np.linspace(0, 1, 30), np.linspace(0, 1, 400)[:, None], []
    for rng in map(np.random.default_rng, range(5)):
        model = mfkit.fit([expensive(x, rng.normal(3 * x, 0.15))], overrides=QUICK)
        found.append([coverage(model, new, rng.normal(3 * new, 0.15)), error(model, new, 3 * new)])
    covered, missed = np.mean(found, axis=0)
    assert 0.83 < covered < 0.97
    assert missed < 0.06


def test_noise_may_grow_with_the_value():
    x, rng = np.linspace(0, 1, 80), np.random.default_rng(0)

    def run(x):
        return np.exp(3 * x) * rng.normal(1, 0.15, x.shape)

    model = mfkit.fit([expensive(x, run(x))], overrides=QUICK)
    for quarter in np.linspace(0, 1, 1600).reshape(4, -1, 1):
        assert coverage(model, quarter, run(quarter)) == pytest.approx(0.9, abs=0.08)


def test_the_work_grows_in_proportion_to_the_ranked_sources(monkeypatch):
    """Work is counted as the steps of the model's graph, and as the GPs that are fitted."""
    fit, fitted = Link.fit, []
    monkeypatch.setattr(Link, "fit", lambda *arguments: fitted.append(1) or fit(*arguments))

    def work(count):
        fitted.clear()
        u = RUNS[:8]
        sources = [
            mfkit.Source(u, (1 - rank / 20) * field(u) + rank * u[:, :1] / 9, name=f"s{rank}", fidelity=20 - rank)
            for rank in range(count + 1)
        ]
        [quantity] = mfkit.fit(sources, overrides=[*QUICK, "fusion.fields.enough=9"]).quantities.values()
        return np.array([len(fitted), len(in_order(quantity.graph.outputs.values()))])

    assert (work(10) < 3 * work(5)).all()


def test_an_ignition_history_does_not_dip_below_its_start(brief_training):
    times = np.linspace(0, 1, 80)

    def history(x):
        return 1000 + 750 * (1 + np.tanh(60 * (times - 0.2 - 0.6 * x[:, None])))

    x = np.linspace(0, 1, 9)
    curves = mfkit.fit([expensive(x, history(x), nodes=times)], overrides=QUICK).predict(np.linspace(0, 1, 41))
    assert curves.min() > 1000 - 15
    assert curves.max() < 2500 + 15
