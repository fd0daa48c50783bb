from dataclasses import replace

import numpy as np
import pytest
from core.samples import QUERIES, QUICK, curves, fields, rms, waves

import mfkit


def unplaced(*sizes):
    """Without coordinates `auto` trains no network, which would take most of the time."""
    return [replace(source, nodes=None) for source in fields(*sizes)]


def scores(model):
    return model.summary["quantities"]["outputs"]


@pytest.mark.parametrize("method", ["F-MFPCA-AR1", "auto"])
def test_a_held_out_snapshot_never_reaches_its_own_fold(method):
    hf, lf = unplaced()
    spoilt = replace(hf, outputs=hf.outputs * np.where(np.arange(8) == 3, 100, 1)[:, None], trusted=True)
    clean, dirty = (mfkit.fit([each, lf], method, ["validation.folds=3"]).held_out["outputs"] for each in (hf, spoilt))
    own = clean.fold == clean.fold[np.argsort(hf.inputs[:, 0]).tolist().index(3)]
    np.testing.assert_allclose(dirty.mean[own], clean.mean[own], atol=1e-3)
    assert rms(dirty.mean[~own], clean.mean[~own]) > 0.1


def test_the_reported_error_is_that_of_refitting_by_hand_times_the_stated_scale():
    (hf, lf), box = fields(), [[0, 1], [0, 1]]

    def guess(row, count):
        less = [replace(s, inputs=np.delete(s.inputs, row, 0), outputs=np.delete(s.outputs, row, 0)) for s in (hf, lf)]
        return mfkit.fit(less[:count], "F-HFPCA-AR1", QUICK, bounds=box).predict(hf.inputs[row])[0]

    reported, spread = (
        scores(mfkit.fit([hf, lf], "F-HFPCA-AR1", ["validation.folds=8"], bounds=box)),
        rms(hf.outputs, hf.outputs.mean(0)),
    )
    for key, count in (("cv_error", 2), ("cv_error_hf_only", 1)):
        assert reported[key] == pytest.approx(
            rms(np.array([guess(i, count) for i in range(8)]), hf.outputs) / spread * reported["cv_scale"], rel=1e-3
        )


def test_copies_and_groups_are_held_out_together():
    x = np.linspace(0, 1, 12)
    once = scores(mfkit.fit(curves(x), "kriging"))["cv_error"]
    assert scores(mfkit.fit(curves(np.tile(x, 2)), "kriging"))["cv_error"] == once
    near = np.r_[x, x + 1e-3]
    grouped = scores(mfkit.fit(curves(near, group=np.tile(np.arange(12), 2)), "kriging", ["validation.folds=12"]))
    assert "12 groups" in grouped["held_out"]
    found = scores(mfkit.fit(curves(near), "kriging", ["validation.folds=12"]))
    assert "12 groups (24 runs) of 'hf', of runs that are near each other" in found["held_out"]
    assert found["cv_error"] == pytest.approx(grouped["cv_error"])


def test_the_verdict_tells_help_from_noise_and_from_too_few_runs():
    hf, lf = unplaced(10, 40)
    noise = replace(lf, outputs=np.random.default_rng(0).normal(size=lf.outputs.shape))
    five = ["validation.folds=5"]
    helped, useless = scores(mfkit.fit([hf, lf], overrides=five)), scores(mfkit.fit([hf, noise], overrides=five))
    assert helped["verdict"] == "helps"
    assert useless["verdict"] == "no gain"
    assert useless["cv_error_hf_only"] == pytest.approx(helped["cv_error_hf_only"], rel=0.02)
    assert useless["cv_error"] == pytest.approx(useless["cv_error_hf_only"], rel=0.02)
    assert scores(mfkit.fit(curves(np.array([0.1, 0.5, 0.9])), "ar1"))["verdict"] == "too few runs to tell"
    assert scores(mfkit.fit(curves(), "ar1", QUICK))["verdict"] is None


def test_evaluate_leaves_out_training_rows_and_follows_the_node_order():
    hf, lf = fields()
    model, u, order = (
        mfkit.fit([hf, lf], "F-MFPCA-AR1", QUICK),
        np.vstack([hf.inputs[:2], QUERIES]),
        np.arange(200)[::-1],
    )
    result = model.evaluate(mfkit.Source(u, waves(u)[:, order], nodes=hf.nodes[order]))["outputs"]
    assert result["training_rows"] == [1, 2]
    assert result["rms"] == pytest.approx(rms(model.predict(QUERIES), waves(QUERIES)))
    assert result["interpolation"]["runs"] + result["extrapolation"]["runs"] == 60


def test_runs_at_another_value_of_an_input_that_never_varied_are_new_and_unsupported():
    a = np.linspace(0, 1, 8)
    model = mfkit.fit([mfkit.Source({"a": a, "c": np.full(8, 3.0)}, a**2)], overrides=["validation=none"])
    scores = model.evaluate(mfkit.Source({"a": a, "c": np.repeat([3.0, 7.0], 4)}, a))["outputs"]
    assert scores["training_rows"] == [1, 2, 3, 4]
    assert [(each["source"], each["runs"]) for each in scores["by_support"]] == [(None, 4)]
