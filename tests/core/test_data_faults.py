"""Data as users really have it: repeats, constants, odd units, any order."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from core.samples import GRID, NODES, QUERIES, QUICK, curves, fields, forrester, front, rms, waves

import mfkit
from mfkit.data.dataset import build_dataset

scalar_methods = pytest.mark.parametrize("method", ["ar1", "auto"])
field_methods = pytest.mark.parametrize("method", ["F-MFPCA-AR1", "auto"])
EVEN = np.linspace(0, 1, 7)


@scalar_methods
def test_a_copied_row_changes_nothing_and_is_reported(method):
    model = mfkit.fit(curves(np.append(EVEN, EVEN[2])), method, QUICK)
    np.testing.assert_array_equal(model.predict(GRID), mfkit.fit(curves(), method, QUICK).predict(GRID))
    assert "row 8" in model.summary["notes"][0]


@scalar_methods
def test_a_repeat_with_another_value_is_noise_unless_the_source_is_exact(method):
    hf, lf = curves(np.append(EVEN, 0.5))
    hf.outputs[[3, 7]] = 1.0, 1.2
    mean, std = mfkit.fit([hf, lf], method, QUICK).predict([0.5], return_std=True)
    assert 1.0 < mean[0, 0] < 1.2
    assert std[0, 0] > 0.01
    with pytest.raises(mfkit.MfkitError, match=r"rows 4, 8.*std=0"):
        mfkit.fit([replace(hf, std=0), lf], method, QUICK)


@scalar_methods
@pytest.mark.parametrize("gaps", [(1e-12, 1e-7), (3e-6, 1e-5)])
def test_nearly_equal_rows_do_no_harm(method, gaps):
    crowded = mfkit.fit(curves(lf=np.r_[np.linspace(0, 1, 11), 0.5 + np.array(gaps)]), method, QUICK)
    base, truth = mfkit.fit(curves(), method, QUICK), forrester(GRID)[:, None]
    assert rms(crowded.predict(GRID), truth) < 2 * rms(base.predict(GRID), truth)


def test_the_jitter_is_recorded():
    assert mfkit.fit(curves(), "ar1", QUICK).summary["quantities"]["outputs"]["model"]["gp"]["lf"]["nugget"] == 1e-10


@scalar_methods
@pytest.mark.parametrize("scale", [1e6, 1e-6])
def test_mean_and_deviation_scale_with_the_outputs(method, scale):
    between = GRID[3::8] + 1e-3
    base = mfkit.fit(curves(), method, QUICK).predict(between, return_std=True)
    scaled = mfkit.fit(curves(scale=scale), method, QUICK).predict(between, return_std=True)
    np.testing.assert_allclose(np.array(scaled) / scale, base, rtol=1e-4, atol=1e-6)
    assert (scaled[1] > 0).all()


@field_methods
def test_the_order_of_rows_columns_and_sources_decides_nothing(method):
    def named(source, rows, names):
        inputs = pd.DataFrame(source.inputs[rows], columns=["a", "b"])[names]
        return replace(source, inputs=inputs, outputs=source.outputs[rows])

    (hf, lf), rng, queries = fields(), np.random.default_rng(1), pd.DataFrame(QUERIES, columns=["a", "b"])
    plain = mfkit.fit([named(hf, slice(None), ["a", "b"]), named(lf, slice(None), ["a", "b"])], method, QUICK)
    mixed = mfkit.fit(
        [named(lf, rng.permutation(30), ["a", "b"]), named(hf, rng.permutation(8), ["b", "a"])], method, QUICK
    )
    np.testing.assert_array_equal(mixed.predict(queries), plain.predict(queries))
    assert mixed.inputs == ("b", "a")


@scalar_methods
def test_a_constant_input_is_named_ignored_and_marks_extrapolation(method):
    model = mfkit.fit([replace(s, inputs={"x": s.inputs, "mach": 0.8 + 0 * s.inputs}) for s in curves()], method, QUICK)
    np.testing.assert_array_equal(
        model.predict({"x": GRID, "mach": 0.8}), mfkit.fit(curves(), method, QUICK).predict(GRID)
    )
    assert "'mach'" in model.summary["notes"][0]
    assert model.support({"x": 0.5, "mach": [0.8, 0.9]}).tolist() == ["hf", None]


@scalar_methods
def test_a_constant_output_comes_back(method):
    model = mfkit.fit([replace(s, outputs=2.0 + 0 * s.outputs) for s in curves()], method)
    mean, std = model.predict(GRID, return_std=True)
    np.testing.assert_allclose(mean, 2.0, rtol=1e-12)
    assert std.max() < 1e-6


@field_methods
@pytest.mark.parametrize("mask", [NODES > 0, NODES < 0])
def test_constant_nodes_come_back(method, mask):
    mean, std = mfkit.fit([replace(s, outputs=s.outputs * mask) for s in fields()], method, QUICK).predict(
        QUERIES, True
    )
    assert np.abs(mean[:, 0]).max() < 1e-12
    assert np.isfinite(std).all()


@pytest.mark.parametrize("method", ["S-HFPCA-GPR", "auto"])
def test_offsets_and_units_carry_through(method):
    x, between = np.linspace(0, 1, 30), GRID[3::8]
    base = mfkit.fit([mfkit.Source(x, front(x))], method, QUICK).predict(between)
    moved = mfkit.fit([mfkit.Source(1e6 * x, 1e5 + 100 * front(x))], method, QUICK).predict(1e6 * between)
    np.testing.assert_allclose((moved - 1e5) / 100, base, atol=0.05 * np.abs(base - front(between)).max())


@field_methods
def test_fits_repeat_and_touch_neither_their_inputs_nor_the_global_generator(method, brief_training):
    sources, results = fields(), []
    for seed in (1, 2):
        np.random.seed(seed)  # noqa: NPY002
        results.append(mfkit.fit(sources, method, ["validation.folds=2"]).predict(QUERIES, True))
        assert np.random.random() == np.random.RandomState(seed).random()  # noqa: NPY002
    np.testing.assert_array_equal(*results)
    for used, fresh in zip(sources, fields(), strict=True):
        np.testing.assert_array_equal(np.c_[used.inputs, used.outputs], np.c_[fresh.inputs, fresh.outputs])


@scalar_methods
@pytest.mark.parametrize("names", [["a"], ["a", "b"]])
def test_results_have_a_row_per_query_and_batches_equal_single_rows(method, names):
    model = mfkit.fit([replace(s, outputs=dict.fromkeys(names, s.outputs)) for s in curves()], method, QUICK)
    queries = np.array([0.1, 0.33, 0.6, 0.97])
    batch = np.array(model.predict(queries, True))
    assert batch.shape == (2, 4, len(names))
    np.testing.assert_allclose(np.hstack([model.predict(queries[[i]], True) for i in range(4)]), batch, atol=1e-6)
    assert model.predict(queries[:0], True)[1].shape == (0, len(names))
    many = np.linspace(0, 1, 9000)
    np.testing.assert_allclose(model.predict(many)[-5:], model.predict(many[-5:]), atol=1e-6)


def test_fields_and_scalars_stand_side_by_side_and_a_log_keeps_one_positive():
    def outputs(source):
        return {"p": source.outputs, "drag": np.exp(4 * source.outputs[:, 50])}

    model = mfkit.fit([replace(s, outputs=outputs(s)) for s in fields()], overrides=QUICK, transform={"drag": "log"})
    assert model.columns == {"p": slice(0, 200), "drag": slice(200, 201)}
    assert (model.interval(3 * QUERIES - 1, 0.99)[0][:, -1] >= 0).all()
    assert rms(np.log(model.predict(QUERIES)[:, -1]), 4 * waves(QUERIES)[:, 50]) < 0.2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fidelity": None}, "needs a `fidelity`"),
        ({"fidelity": -1}, "positive number"),
        ({"name": "lf"}, "`name` of its own"),
        ({"outputs": np.zeros(6)}, "7 rows of inputs but 6"),
        ({"outputs": ["a"] * 7}, "real numbers"),
        ({"outputs": np.full(7, np.nan)}, "no run whose outputs"),
        ({"inputs": np.r_[np.nan, EVEN[1:]]}, "NaN or infinite in row 1"),
        ({"inputs": np.c_[EVEN, EVEN]}, "1 unnamed inputs, but the study has 2"),
        ({"inputs": 0 * EVEN}, "at least 2 distinct runs"),
        ({"bounds": [1, 0]}, "the lower first"),
        ({"std": -1}, "negative"),
        ({"group": [1, 2]}, "one label for each"),
    ],
)
def test_bad_sources_are_refused_with_the_cause(change, message):
    hf, lf = curves()
    with pytest.raises(mfkit.MfkitError, match=message):
        mfkit.fit([replace(hf, **change), lf], "ar1")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"u": np.zeros((3, 3))}, "one column for each input"),
        ({"u": {"x0": [0.1]}}, "lack 'x1'"),
        ({"u": [[0.1, np.nan]]}, "'x1'.*row 1"),
        ({"u": QUERIES, "runs": {"ly": 0}}, "Did you mean 'lf'"),
        ({"u": QUERIES, "runs": {"lf": np.zeros((60, 3))}}, r"\(60, 200\)"),
    ],
)
def test_bad_queries_are_refused_with_the_cause(query, message):
    with pytest.raises(mfkit.MfkitError, match=message):
        mfkit.fit(fields(), "F-MFPCA-AR1", QUICK).predict(**query)


def frame_of_runs():
    runs = pd.DataFrame(np.random.default_rng(0).random((8, 2)), columns=["a", "b"])
    return runs.assign(y=runs.a + 3 * runs.b, z=runs.a**2)


def test_a_row_of_a_frame_is_matched_by_its_labels():
    runs = frame_of_runs()
    hf = mfkit.Source(runs[["a", "b"]][:5], runs[["y", "z"]][:5], name="hf", fidelity=2)
    lf = mfkit.Source(runs[["a", "b"]], 0.9 * runs[["y", "z"]], name="lf", fidelity=1)
    model = mfkit.fit([hf, lf], "C-DiffPCA-GPR", QUICK)
    by_row = model.predict(runs[["b", "a"]].iloc[7], runs={"lf": runs[["z", "y"]].iloc[7]})
    np.testing.assert_array_equal(by_row, model.predict(runs[7:], runs={"lf": runs[7:]}))
    with pytest.raises(mfkit.MfkitError, match="different orders"):
        model.predict(runs, runs={"lf": runs.sort_values("y")})


def test_rows_whose_labels_and_positions_disagree_are_refused():
    runs = frame_of_runs()
    with pytest.raises(mfkit.MfkitError, match="different orders"):
        mfkit.fit([mfkit.Source(runs[["a", "b"]], runs.y.sort_values())], "kriging", QUICK)


def test_a_frame_with_a_column_per_node_is_not_taken_for_scalars():
    with pytest.raises(mfkit.MfkitError, match="to_numpy"):
        mfkit.fit([mfkit.Source(EVEN, pd.DataFrame(np.outer(EVEN, [1, 2, 3])), nodes=[0, 1, 2])], "kriging", QUICK)


@pytest.mark.parametrize(
    ("ours", "theirs", "warning"),
    [("CL CD", "cl CD", "spell them alike"), ("CL", "lift", "shares no output"), ("CL Cl", "CL", None)],
)
def test_outputs_that_fail_to_match_are_pointed_out(ours, theirs, warning):
    sources = [
        mfkit.Source(EVEN, dict.fromkeys(names.split(), EVEN), name=name, fidelity=fidelity)
        for names, name, fidelity in ((ours, "hf", 2), (theirs, "lf", 1))
    ]
    assert [warning in text for text in build_dataset(sources).warnings] == ([True] if warning else [])


def test_bounds_that_miss_the_runs_are_refused_or_noted():
    with pytest.raises(mfkit.MfkitError, match="runs span 0 to 1"):
        build_dataset([mfkit.Source(EVEN, EVEN, bounds=[2, 3])])
    assert "rows 6, 7" in build_dataset([mfkit.Source(EVEN, EVEN, bounds=[0, 0.7])]).notes[0]
    assert not build_dataset([mfkit.Source(EVEN, EVEN, bounds=[0, 1])]).notes
