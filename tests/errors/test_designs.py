"""The reported error, the support and the bands on the designs that engineers run."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from errors.cube import (
    BOX,
    NODES,
    QUERIES,
    QUICK,
    both_kinds,
    cheap,
    coverage,
    error,
    expensive,
    facts,
    field,
    grid,
    hypercube,
    scalar,
)

import mfkit
from mfkit.auto.options import Auto
from mfkit.core.layout import swept_steps
from mfkit.core.level import Level
from mfkit.core.support import support_of
from mfkit.fusion.corrective import Corrective
from mfkit.problems.analytic import PROBLEMS

ADJOINT = Path(__file__).parents[3] / "shared/data/adjoint"


@pytest.mark.parametrize("quantity", ["CD", "CL", "field"])
def test_a_run_matrix_is_held_out_by_whole_levels(quantity):
    cfd, _, handbook = PROBLEMS["aircraft"].solvers
    low, span = np.array([0.1, -20, 0]), np.array([1.3, 70, 10])

    def run(solver, u):
        lift, drag = (solver.outputs[name](low + u * span)[:, None] for name in ("CL", "CD"))
        return {"CL": lift, "CD": drag, "field": drag * np.sin(3 * NODES) + 0.1 * lift * NODES}[quantity]

    matrix, scattered, truth = grid(3, 8, 3), np.random.default_rng(0).random((200, 3)), run(cfd, QUERIES)
    sources = [expensive(matrix, run(cfd, matrix)), mfkit.Source(scattered, run(handbook, scattered), fidelity=0.1)]
    model = mfkit.fit(sources)
    assert facts(model)["held_out"].startswith("3 groups (72 runs) of 'hf', each at one value of 'x0'")
    assert 1 / 3 < facts(model)["cv_rms"] / error(model, QUERIES, truth) < 3
    assert coverage(model, QUERIES, truth) > 0.75
    assert "harm" not in facts(model)["verdict_text"]
    assert quantity != "CL" or facts(model)["verdict"] == "helps"
    assert set(model.support(QUERIES)) == {"hf"}


@pytest.mark.parametrize(("counts", "method"), [((3, 3, 3), "amdf"), ((3, 6, 3), "kriging"), ((2, 8, 3), "auto")])
def test_a_coarse_grid_that_is_fitted_exactly_claims_no_small_error(counts, method):
    u = grid(*counts)
    model = mfkit.fit([expensive(u, scalar(u))], method)
    assert facts(model)["cv_rms"] > error(model, QUERIES, scalar(QUERIES)) / 4


def test_dense_random_runs_are_no_grid():
    assert np.isnan(swept_steps(np.random.default_rng(0).random((2000, 2)))).all()


def test_polars_are_held_out_whole_and_the_users_groups_come_first():
    u = np.array([[a, b, c] for a, c in hypercube(7, 1, inputs=2) for b in np.linspace(0, 1, 9)])
    model = mfkit.fit([expensive(u, scalar(u)), cheap(scalar)])
    assert facts(model)["held_out"] == "7 groups (63 runs) of 'hf', each a sweep of 'x1', one at a time"
    inside = QUERIES[model.support(QUERIES) == "hf"]
    assert 1 / 3 < facts(model)["cv_rms"] / error(model, inside, scalar(inside)) < 3
    own = mfkit.fit([expensive(u, scalar(u), group=np.arange(63) % 4)], "kriging")
    assert facts(own)["held_out"].startswith("4 groups")


@pytest.mark.skipif(not ADJOINT.exists(), reason="needs the shared data")
def test_finite_difference_steps_are_held_out_with_their_run():
    runs, test, names = pd.read_csv(ADJOINT / "runs.csv"), pd.read_csv(ADJOINT / "test.csv"), ["k", "h", "Q", "x0"]
    u, slopes = runs[names].to_numpy(), runs[[f"dJ_d{name}" for name in names]].to_numpy()
    steps = 1e-3 * u[:, None] * np.eye(5, 4)
    y = runs["J"].to_numpy()[:, None] + (steps * slopes[:, None]).sum(2)
    model = mfkit.fit([expensive((u[:, None] + steps).reshape(-1, 4), y.ravel())])
    assert facts(model)["held_out"].startswith("8 groups (40 runs)")
    assert 1 / 4 < facts(model)["cv_rms"] / error(model, test[names].to_numpy(), test[["J"]].to_numpy()) < 4


@pytest.mark.parametrize("count", [5, 6, 8])
def test_with_few_runs_the_error_is_that_of_the_whole_model(count):
    x, between = np.linspace(0, 1, count), np.linspace(0, 1, 101)[:, None]
    model = mfkit.fit([expensive(x, np.sin(4 * x))])
    ratio = facts(model)["cv_rms"] / error(model, between, np.sin(4 * between))
    assert 1 / 5 < ratio < 5
    assert ratio / facts(model)["cv_scale"] > 10  # the held-out runs alone would mislead


@both_kinds
def test_one_factor_at_a_time_supports_its_axes_only(response):
    def coupled(u):
        return response(u) + 4 * (u[:, :1] - 0.5) * (u[:, 1:2] - 0.5)

    u = np.unique([np.where(axis, value, 0.5) for axis in np.eye(3) for value in np.linspace(0, 1, 7)], axis=0)
    model = mfkit.fit([expensive(u, coupled(u)), cheap(response)], overrides=QUICK)
    assert list(model.support([[0.41, 0.5, 0.5], [0.5, 0.5, 0.93], [0.4, 0.4, 0.5]])) == ["hf", "hf", "lf"]
    assert coverage(model, QUERIES, coupled(QUERIES)) > 0.8
    assert "off those axes" in facts(model)["untested"]


GAPS = {
    "L": lambda u: (u[:, 0] > 0.5) & (u[:, 1] > 0.5),
    "hole": lambda u: np.hypot(u[:, 0] - 0.5, u[:, 1] - 0.5) < 0.3,
    "two clusters": lambda u: np.abs(u[:, 0] - 0.5) < 0.2,
}


@both_kinds
@pytest.mark.parametrize("shape", GAPS)
def test_a_gap_is_unsupported_and_its_bands_hold(shape, response):
    u, gap = hypercube(70), QUERIES[GAPS[shape](QUERIES)]
    u = u[~GAPS[shape](u)]
    model = mfkit.fit([expensive(u, response(u), bounds=BOX)], overrides=QUICK)
    assert np.mean(model.support(gap) == "hf") < 0.3
    assert np.mean(model.support(u) == "hf") == 1
    assert coverage(model, gap, response(gap)) > 0.8
    assert "say nothing of gaps" in facts(model)["untested"]


def test_chance_leaves_few_gaps_and_a_hypercube_none():
    def has_gaps(u):
        return bool(support_of(Level("runs", 1, u, u)).gaps)

    rng, sizes = np.random.default_rng(0), [(8, 1), (20, 2), (20, 3), (60, 3), (50, 6), (40, 15)]
    assert np.mean([has_gaps(rng.random(size)) for size in sizes * 20]) <= 0.05
    assert not any(has_gaps(hypercube(count, inputs=inputs)) for count, inputs in sizes)


def test_inputs_that_move_together_are_named():
    u = hypercube(20, 1)[:, [0, 0, 2]]
    with pytest.warns(mfkit.MfkitWarning, match="'x0' and 'x1' move together"):
        model = mfkit.fit([expensive(u, np.sin(5 * u[:, 0]) + u[:, 2])], overrides=QUICK)
    assert facts(model)["tied_inputs"] == ["x0", "x1"]
    assert np.mean(model.support(0.1 + 0.8 * QUERIES[:, [0, 0, 2]]) == "hf") > 0.85
    assert np.mean(model.support(QUERIES) == "hf") < 0.2
    with pytest.warns(mfkit.MfkitWarning) as said:
        model.sensitivity(samples=128)
    assert any("cannot tell 'x0' and 'x1' apart" in str(each.message) for each in said)


def test_support_goes_by_quantity():
    u = hypercube(30)
    outputs = {"whole": scalar(u), "half": np.where(u[:, :1] < 0.5, scalar(u), np.nan)}
    model, query = mfkit.fit([expensive(u, outputs)], "kriging", QUICK), [[0.8, 0.5, 0.5]]
    assert [model.support(query, only)[0] for only in ("whole", "half", None)] == ["hf", None, None]
    np.testing.assert_array_equal(model.predict(query, only="half"), model.predict(query)[:, model.columns["half"]])


def test_an_input_over_decades_is_fitted_as_its_logarithm():
    u, decades = hypercube(20), lambda u: np.c_[10 ** (6 * u[:, 0]), u[:, 1:]]
    by_hand, given = (mfkit.fit([expensive(x, scalar(u))], overrides=QUICK) for x in (u, decades(u)))
    np.testing.assert_allclose(given.predict(decades(QUERIES)), by_hand.predict(QUERIES), atol=0.02)
    tiny = np.logspace(-8, 0, 17)
    model = mfkit.fit([expensive(tiny, np.log10(tiny))], overrides=QUICK)
    assert model.predict([1e-8, 3e-8])[:, 0] == pytest.approx([-8, np.log10(3e-8)], abs=0.01)


def test_a_method_that_ignores_the_cheap_source_says_so():
    u = hypercube(12)
    said = facts(mfkit.fit([expensive(u, field(u)), cheap(field)], "S-HFPCA-GPR"))
    assert "this method does not use it" in said["verdict_text"]


def test_auto_does_without_a_source_that_does_harm_where_its_runs_reach(monkeypatch, tmp_path):
    """`auto` seldom falls for a source, so it is replaced by a method that always leans on it."""
    monkeypatch.setattr(Auto, "fit", lambda self, levels: Corrective().fit(levels))
    x, wide = np.linspace(0, 0.5, 11), np.linspace(0, 1, 21)
    sources = [expensive(x, 2 + np.sin(4 * x)), mfkit.Source(wide, 2 + np.sin(35 * wide), name="lf", fidelity=0.1)]
    model, alone = mfkit.fit(sources), mfkit.fit([replace(sources[0], fidelity=None)], bounds=[(0, 1)])
    model, unchecked = mfkit.load(model.save(tmp_path / "model.zarr.zip")), mfkit.fit(sources, overrides=QUICK)
    said, inside = facts(model), x[1:] - 0.02
    assert said["without_cheap"] and "So the model does without it" in said["verdict_text"]
    assert said["cv_error"] == said["cv_error_hf_only"] == pytest.approx(facts(alone)["cv_error"])
    np.testing.assert_allclose(model.predict(inside), alone.predict(inside), atol=1e-9)
    np.testing.assert_allclose(model.predict([0.95]), unchecked.predict([0.95]), atol=0.1)


def test_folds_in_other_processes_give_the_same_result(monkeypatch):
    u = hypercube(12)
    sources, few = [expensive(u, scalar(u)), cheap(scalar)], ["validation.folds=2"]
    in_turn = facts(mfkit.fit(sources, overrides=few))
    monkeypatch.setattr("mfkit.validation.refitting._WORTH_WORKERS", 0)
    at_once = facts(mfkit.fit(sources, overrides=few))
    for key in ("cv_error", "cv_error_hf_only"):
        assert at_once[key] == pytest.approx(in_turn[key], rel=1e-3)
