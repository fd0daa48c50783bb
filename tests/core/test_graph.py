"""The graph computes what numpy does, and docs/bundles.md is enough to read one."""

import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from core.samples import QUERIES, fields
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator
from sklearn.gaussian_process.kernels import RBF, Matern

import mfkit
from mfkit.graph.evaluator import Graph, in_order, merged
from mfkit.graph.restriction import restricted
from mfkit.graph.tensor import apply, for_each, placeholder, side_by_side

RNG = np.random.default_rng(0)
MATRIX, CENTRES = RNG.normal(size=(4, 4)), RNG.normal(size=(4, 4))
STEPS = [
    lambda a, b: a + 0 * b,
    lambda a, b: a * np.tanh(b) - 1,
    lambda a, b: a / np.sqrt(1 + b**2),
    lambda a, b: np.log(1 + np.exp(-np.abs(a))) @ MATRIX,
    lambda a, b: np.where(a[:, :1] > 0.123, b, np.maximum(a, 0.321)),
    lambda a, b: side_by_side([a, np.ones((1, 1)), b])[:, [0, 4, 8, 2]],
    lambda a, b: side_by_side([a, b])[:, 4:] - a.max(1, keepdims=True) * b.sum(1, keepdims=True) / 8,
    lambda a, b: apply("kernel", a, CENTRES, MATRIX / 4, family="matern52"),
    lambda a, b: apply("matmul", a, MATRIX[:2, :2], inner=2),
    lambda a, b: np.subtract(*for_each(lambda x, y: np.tanh(x @ MATRIX) * y, [(a, b), (b, a)])),
]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 9)), min_size=1, max_size=8), st.integers(0, 3))
def test_a_recorded_program_gives_numpy_s_values_and_slopes(program, count):
    def run(x):
        values = [x]
        for step, other in program:
            values.append(step(values[-1], values[other % len(values)]))
        return values[-1]

    x, graph = np.random.default_rng(count).normal(size=(count, 4)), Graph({"y": merged([run(placeholder("x", 4))])[0]})
    np.testing.assert_allclose(graph.run(("y",), {"x": x})[0], run(x), atol=1e-12)
    np.testing.assert_allclose(restricted(graph, ("y",), np.array([3, 1])).run(("y",), {"x": x})[0], run(x)[:, [3, 1]])
    slope = graph.run(("y",), {"x": x + 1e-20j})[0].imag / 1e-20
    np.testing.assert_allclose(slope, (run(x + 1e-6) - run(x - 1e-6)) / 2e-6, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize(
    ("family", "oracle"),
    [
        ("matern32", Matern(3**0.5, nu=1.5)),
        ("matern52", Matern(5**0.5, nu=2.5)),
        ("squared_exponential", RBF(0.5**0.5)),
    ],
)
def test_kernels_are_those_of_scikit_learn(family, oracle):
    x = RNG.normal(size=(6, 4))
    np.testing.assert_allclose(
        apply("kernel", x, CENTRES, MATRIX, family=family), oracle(x @ MATRIX, CENTRES @ MATRIX), atol=1e-12
    )


def test_interpolation_is_that_of_scipy():
    image, points = RNG.normal(size=(5, 5, 5)), RNG.random((3, 1, 9))
    expected = RegularGridInterpolator([np.linspace(0, 1, 5)] * 3, image)(points[:, 0].T)
    np.testing.assert_allclose(apply("interpolate", image.reshape(1, -1), *points, side=5)[0], expected)


def test_many_queries_give_the_same_as_few_and_a_branch_not_taken_costs_nothing():
    x, given_run = placeholder("x", 4), placeholder("has run", 1)
    graph = Graph({"y": np.where(given_run, placeholder("run", 4), np.exp(x @ MATRIX))})
    u = RNG.normal(size=(40_000, 4))
    np.testing.assert_allclose(graph.run(("y",), {"x": u})[0], np.exp(u @ MATRIX))
    np.testing.assert_array_equal(graph.run(("y",), {"x": u, "run": -u})[0], -u)
    assert len(in_order(graph.specialised(["y"], ["x", "run"]))) == 1


def test_the_rows_of_a_split_take_little_memory_at_a_time():
    count, wide = 5000, RNG.normal(size=(2, 50))
    rows = apply("split", placeholder("x", 2 * count), count=count)
    graph = Graph({"y": apply("join", np.tanh(rows @ wide).sum(1, keepdims=True), count=count)})
    u = RNG.normal(size=(20, 2 * count))
    tracemalloc.start()
    [y] = graph.run(("y",), {"x": u})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(y, np.tanh(u.reshape(20, count, 2) @ wide).sum(2), atol=1e-12)
    assert peak < 5 * u.nbytes  # the hidden values of all rows are 25 times as large as u


@pytest.mark.parametrize("step", [np.arctan, len, bool, np.asarray, lambda x: x[:, 0], lambda x: x.sum(0), np.median])
def test_what_cannot_be_recorded_is_refused_with_a_pointer(step):
    with pytest.raises(mfkit.MfkitError, match=r"docs/extending\.md"):
        step(placeholder("x", 4))


def test_the_reader_in_the_docs_predicts_as_mfkit_does(tmp_path, monkeypatch):
    model = mfkit.fit(fields(), "F-MFPCA-AR1", ["validation=none"])
    model.save(tmp_path / "wing.zarr.zip")
    page = (Path(__file__).parents[2] / "docs/bundles.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1], names := {})
    np.testing.assert_allclose(names["predict"](QUERIES), model.predict(QUERIES, True), atol=1e-6)
