from dataclasses import replace

import numpy as np
import pytest
from core.samples import NODES, QUERIES, QUICK, fields, rms, waves

import mfkit

TRUTH = waves(QUERIES)
LIFT = [*QUICK, "fusion=lift"]  # `auto` without its network, which test_fronts.py covers


def error(sources, method=None, **given):
    return rms(mfkit.fit(sources, method, QUICK if method else LIFT).predict(QUERIES, **given), TRUTH)


def test_it_beats_co_kriging_and_a_fresh_cheap_run_helps_further():
    sources = fields()
    emulated = error(sources)
    assert emulated < 0.5 * error(sources, "F-MFPCA-AR1")
    assert error(sources, runs={"lf": waves(QUERIES, cheap=True)}) < 0.5 * emulated


@pytest.mark.parametrize("fault", ["noise", "shuffled", "flipped", "half", "constant", "one run"])
def test_a_bad_cheap_source_does_no_harm(fault):
    (hf, lf), rng = fields(12, 40), np.random.default_rng(0)
    half = lf.inputs[:, 0] < 0.5
    changes = {
        "noise": {"outputs": rng.normal(size=lf.outputs.shape)},
        "shuffled": {"outputs": rng.permutation(lf.outputs)},
        "flipped": {"outputs": -lf.outputs},
        "half": {"inputs": lf.inputs[half], "outputs": lf.outputs[half]},
        "constant": {"outputs": 0 * lf.outputs},
        "one run": {"inputs": lf.inputs[:1], "outputs": lf.outputs[:1]},
    }
    assert error([hf, replace(lf, **changes[fault])]) < 1.1 * error([hf])


def test_three_levels_on_unrelated_meshes_without_shared_runs():
    rng, sources = np.random.default_rng(2), []
    for name, fidelity, count, size in (("hf", 3, 8, 200), ("mf", 2, 15, 70), ("lf", 1, 60, 20)):
        u = rng.random((count, 2))
        sources.append(mfkit.Source(u, waves(u, name != "hf", np.linspace(0, 1, size)), name=name, fidelity=fidelity))
    assert error(sources) < 0.5 * error(sources[:1])


def test_intervals_cover_and_widen_away_from_the_data():
    model = mfkit.fit(fields(15, 50), overrides=QUICK)
    low, high = model.interval(QUERIES)
    assert ((low <= TRUTH) & (high >= TRUTH)).mean() > 0.75
    assert np.mean(high - low) < 12 * np.abs(model.predict(QUERIES) - TRUTH).mean()
    widths = [model.predict([[place, place]], True)[1].mean() for place in (0.5, 1.3, 2)]
    assert widths[0] < widths[1] / 3 < widths[2] / 3


def test_a_few_taps_correct_a_whole_field():
    (hf, lf), taps = fields(10, 40), slice(4, None, 24)
    measured = replace(hf, outputs=hf.outputs[:, taps], nodes=NODES[taps])
    model = mfkit.fit([measured, lf], overrides=QUICK, output_mesh="lf")
    mean, std = model.predict(QUERIES, True)
    assert rms(mean, TRUTH) < 0.2 * rms(waves(QUERIES, cheap=True), TRUTH)
    assert (np.abs(mean - TRUTH) < 3 * std).mean() > 0.8
    np.testing.assert_allclose(model.predict(hf.inputs)[:, taps], measured.outputs, atol=0.01)
    scores = model.evaluate(mfkit.Source(QUERIES, TRUTH[:, taps], nodes=NODES[taps]))["outputs"]
    assert scores["rms"] == pytest.approx(rms(mean[:, taps], TRUTH[:, taps]), rel=0.01)


def test_a_run_with_stated_noise_spoils_neither_the_mean_nor_the_error_bars():
    hf = fields(20)[0]
    stated = np.array([1] + [1e-4] * 19)
    noisy = replace(
        hf, outputs=hf.outputs + stated[:, None] * np.random.default_rng(0).normal(size=(20, 200)), std=stated
    )
    mean, std = mfkit.fit([noisy], overrides=LIFT).predict(QUERIES, True)
    assert rms(mean, TRUTH) < 1.5 * error([replace(hf, inputs=hf.inputs[1:], outputs=hf.outputs[1:])])
    assert np.median(std) < 3 * rms(mean, TRUTH)


def test_runs_beyond_the_inducing_points_are_used_and_named():
    few, many = (mfkit.fit(fields(8, count), overrides=[*LIFT, "fusion.most_runs=30"]) for count in (30, 2000))
    assert rms(many.predict(QUERIES), TRUTH) < 0.7 * rms(few.predict(QUERIES), TRUTH)
    assert many.summary["quantities"]["outputs"]["model"]["approximations"] == {
        "lf": "30 inducing points for 2000 runs"
    }


def test_meshes_that_cannot_be_related_stop_only_the_methods_that_need_one():
    hf, lf = fields()
    sources = [
        replace(hf, zones=np.where(NODES < 0.5, "wing", "flap")),
        replace(lf, nodes=NODES**2, zones=["wing"] * 200),
    ]
    assert error(sources) < 0.5 * error(sources[:1])
    with pytest.raises(mfkit.MfkitError, match=r"zone.*method=auto"):
        error(sources, "F-MFPCA-AR1")


def test_a_load_that_multiplies_the_field_is_modelled_as_an_amplitude():
    def loaded(u, cheap=False):
        return 7 + np.exp(5 * u[:, :1] * u[:, 2:]) * waves(u[:, :2], cheap)

    u, queries = np.split(np.random.default_rng(0).random((120, 3)), [60])
    sources = [
        mfkit.Source(u[:12], loaded(u[:12]), name="hf", fidelity=0.9, nodes=NODES),
        mfkit.Source(u, loaded(u, True), name="lf", fidelity=0.1, nodes=NODES),
    ]
    model, plain = (mfkit.fit(sources, overrides=[*LIFT, f"fusion.enough={enough}"]) for enough in (0, 1e9))
    assert model.summary["quantities"]["outputs"]["model"]["forms"]["scaled"] > 0.5
    assert rms(model.predict(queries), loaded(queries)) < 0.7 * rms(plain.predict(queries), loaded(queries))
    fresh = model.predict(queries, runs={"lf": loaded(queries, True)})
    assert rms(fresh, loaded(queries)) < rms(model.predict(queries), loaded(queries))
    assert rms(model.predict(u[:12]), loaded(u[:12])) < 1e-3 * loaded(u).std()


def test_the_links_of_scalars_fit_several_latent_columns():
    parts = [*QUICK, "fusion=fusion", "dr=cpca", "surrogate=experts"]
    model = mfkit.fit(fields(), overrides=parts)
    mean, std = model.predict(QUERIES, True)
    assert rms(mean, TRUTH) < 0.5 * rms(mfkit.fit(fields()[:1], overrides=parts).predict(QUERIES), TRUTH)
    assert (np.abs(mean - TRUTH) < 3 * std).mean() > 0.8
