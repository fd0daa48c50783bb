"""Tables as they really come, through the public interface."""

from pathlib import Path

import numpy as np
import pytest

import mfkit
from mfkit.problems.analytic import forrester, forrester_tilted
from mfkit.recipe.recipe import read_data

SHARED = Path(__file__).parents[3] / "shared/data"
X_HF, X_LF, GRID = (np.linspace(0, 1, count) for count in (7, 11, 201))
both = pytest.mark.parametrize("method", ["auto", "amdf"])


def h(x):
    return forrester(x[:, None])


def cheap(x):
    return forrester_tilted(x[:, None])


def hf(inputs=X_HF, outputs=None, **options):
    return mfkit.Source(inputs, h(X_HF) if outputs is None else outputs, name="hf", fidelity=0.9, **options)


def lf(inputs=X_LF, outputs=None, **options):
    return mfkit.Source(inputs, cheap(inputs) if outputs is None else outputs, name="lf", fidelity=0.1, **options)


def fit(sources, method="auto"):
    return mfkit.fit(sources, method, ["validation=none"])


def rmse(model):
    return np.sqrt(np.mean((model.predict(GRID)[:, 0] - h(GRID)) ** 2))


def test_two_expensive_runs_give_wide_intervals():
    x = np.array([0.2, 0.8])
    low, high = fit([hf(x, h(x)), lf(np.linspace(0, 1, 50))]).interval(GRID)
    assert ((low[:, 0] <= h(GRID)) & (h(GRID) <= high[:, 0])).mean() > 0.75


def test_each_source_gets_its_own_noise():
    x = np.linspace(0, 1, 60)
    model = fit([hf(), lf(x, cheap(x) + np.random.default_rng(0).normal(size=60))])
    assert rmse(model) < 1  # the cheap noise would enter twofold if it were interpolated
    assert model.predict(X_HF)[:, 0] == pytest.approx(h(X_HF), abs=0.01)


@both
def test_a_missing_input_must_be_explained(method):
    mach = np.array([0.2, 0.8, 0.4, 0.6, 0.3, 0.7, 0.5])
    expensive = hf({"alpha": X_HF, "mach": mach}, h(X_HF) + mach)
    with pytest.raises(mfkit.MfkitError, match=r"(?s)mach.*constant.*independent_of"):
        fit([expensive, lf({"alpha": X_LF}, cheap(X_LF))], method)
    model = fit([expensive, lf({"alpha": X_LF}, cheap(X_LF), independent_of=["mach"])], method)
    assert np.abs(model.predict({"alpha": GRID, "mach": 0.5})[:, 0] - h(GRID) - 0.5).mean() < 0.3


@both
def test_an_output_that_the_cheap_source_lacks(method):
    model = fit([hf(outputs={"cl": h(X_HF), "cd": X_HF**2}), lf(outputs={"cl": cheap(X_LF)})], method)
    separate = [fit([hf(), lf()], method), fit([hf(outputs=X_HF**2)], method)]
    assert model.predict(GRID) == pytest.approx(np.hstack([each.predict(GRID) for each in separate]))


@both
def test_a_failed_run_is_named_and_left_out_of_that_output_only(method):
    model = fit([hf(outputs={"cl": h(X_HF), "cd": np.where(np.arange(7) == 2, np.nan, X_HF**2)})], method)
    assert [each["runs"]["hf"] for each in model.summary["quantities"].values()] == [7, 6]
    assert any("row 3" in note for note in model.summary["notes"])
    assert model.predict(X_HF)[:, 1] == pytest.approx(X_HF**2, abs=0.005)


@both
def test_outputs_of_very_different_size(method):
    sources = [hf(outputs={"h": h(X_HF), "big": 1000 * X_HF}), lf(outputs={"h": cheap(X_LF), "big": 900 * X_LF})]
    got = fit(sources, method).predict(GRID)
    assert got[:, :1] == pytest.approx(fit([hf(), lf()], method).predict(GRID))
    assert got[:, 1] == pytest.approx(1000 * GRID, abs=0.1)


@pytest.mark.parametrize(("method", "slack", "worse"), [("auto", 0.01, 1.0), ("amdf", 0.05, 1.1)])
def test_a_cheap_source_on_half_the_range(method, slack, worse):
    model = fit([hf(), lf(np.linspace(0, 0.5, 11))], method)
    assert rmse(model) <= worse * rmse(fit([hf()], method))
    assert model.predict(X_HF)[:, 0] == pytest.approx(h(X_HF), abs=slack)
    assert model.summary["sources"]["lf"]["range"][model.inputs[0]] == [0, 0.5]


def test_a_stated_deviation_keeps_a_bad_row_from_bending_the_model():
    x = np.linspace(0, 1, 12)
    bad = np.arange(12) == 5
    model = fit([hf(x, np.sin(3 * x) + bad, std=np.where(bad, 1, 0.001))])
    assert model.predict(x)[:, 0] == pytest.approx(np.sin(3 * x), abs=0.01)


@both
def test_an_input_that_is_a_name(method):
    def source(make, count, factor):
        x, flaps = np.tile(np.linspace(0, 1, count), 3), np.repeat(["clean", "take-off", "landing"], count)
        return make({"alpha": x, "flaps": flaps}, factor * np.sin(2 * x) + np.repeat([0, 0.3, 0.8], count))

    model = fit([source(hf, 5, 1.0), source(lf, 9, 1.2)], method)
    got = model.predict({"alpha": 0.4, "flaps": ["landing", "clean"]})[:, 0]
    assert got == pytest.approx(np.sin(0.8) + np.array([0.8, 0]), abs=0.03)


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the measured tables")
@pytest.mark.parametrize(
    ("name", "inputs", "outputs"),
    [
        ("f16", ["alpha"], ["CL", "CD"]),
        ("sc1095", ["mach", "alpha"], ["CL", "CD"]),
        ("rae2822_mach", ["mach"], ["CL", "CD", "CM"]),
    ],
)
def test_measured_tables_fit_from_their_files(name, inputs, outputs):
    trust = {"hf": 0.8, "mf": 0.15, "lf": 0.05}
    sources = {path.stem: {"path": path.name, "fidelity": trust[path.stem]} for path in (SHARED / name).glob("*.csv")}
    data = read_data({"inputs": inputs, "outputs": outputs, "sources": sources}, SHARED / name)
    model = mfkit.fit(data.sources, "amdf", ["validation.folds=2"], transform={"CD": "log"})
    assert all(each["cv_error"] < 0.5 for each in model.summary["quantities"].values())
    assert all((model.interval(source.inputs)[0][:, model.columns["CD"]] > 0).all() for source in data.sources)
