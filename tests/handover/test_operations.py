"""Every operation of a graph in every language, against the evaluator in numpy."""

import numpy as np
import pytest
from handover.runners import SANITIZED, javascript, run_c, run_javascript, run_onnx

from mfkit.errors import MfkitError
from mfkit.export.c import CProgram
from mfkit.export.interface import Input, Interface, Output
from mfkit.export.lowering import lowered
from mfkit.export.onnx import onnx_model
from mfkit.graph.evaluator import Graph, in_order
from mfkit.graph.operations import OPERATIONS
from mfkit.graph.primitives import ELEMENTWISE, FAMILIES, REDUCTIONS
from mfkit.graph.tensor import constant, node, placeholder, side_by_side, total

WIDTH = 6
REFUSED = {"neighbour_weights", "geodesic"}
X = placeholder("inputs", WIDTH)
U = np.vstack([np.random.default_rng(0).uniform(-0.5, 1.5, (6, WIDTH)), np.zeros(WIDTH), np.ones(WIDTH)])
LANGUAGES = ["c", "js", "onnx"]


def table(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def elementwise_cases():
    odd = np.array([np.nan, np.inf, -np.inf, 0.0, -2.5, 1e-300])
    for name, function in ELEMENTWISE.items():
        count = 3 if name == "where" else getattr(function, "nin", 2)
        for label, operands in {
            "rows": [X, X[:, ::-1], X[:, [1]]],
            "odd constants first": [odd * (X + 2), X, odd],
            "odd constants last": [X, odd, 0.1],
            "one column": [X[:, [0]], -1 / 3, np.nan],
        }.items():
            yield f"{name} of {label}", node("elementwise", *operands[:count], function=name)


def matmul_cases():
    wide = X @ table(WIDTH, 43)
    gappy = np.triu(table(43, 43))
    gappy[:, 5] = 0
    for label, matrix in {
        "dense": table(43, 3),
        "upper": gappy,
        "upper and oblong": gappy[:, :40],
        "lower": np.tril(table(43, 43)),
        "transposed": table(3, 43).T,
        "float32": table(43, 2).astype(np.float32),
        "a column": table(43, 1),
    }.items():
        yield f"matmul {label}", wide @ matrix
    yield "matmul and a factor", X @ table(WIDTH, 2) * (1 / 3) + 0.1
    yield "matmul and tanh", np.tanh((X * 0.1) @ table(WIDTH, 2))
    for outer, terms, inner in [(2, 3, 1), (1, 3, 2), (2, 14, 3), (3, 14, 1)]:
        x = X @ table(WIDTH, outer * terms * inner)
        yield f"matmul {outer} {terms} {inner}", node("matmul", x, table(terms, 4), outer=outer, inner=inner)


def row_cases():
    rows = node("split", X @ table(WIDTH, 24), count=4)
    mixed = np.tanh(rows @ table(6, 15)) @ table(15, 2) * rows.max(1, keepdims=True)
    yield "rows", node("join", side_by_side([mixed, np.ones((1, 1))]), count=4)
    yield "rows again", node("join", mixed * node("split", X[:, :4], count=4), count=4)
    inner = node("join", np.exp(node("split", rows, count=3)) @ table(2, 1), count=3)
    yield "rows in rows", node("join", inner + rows[:, :3], count=4)
    yield "rows as they were", node("join", rows, count=4)
    yield "one row", node("join", np.exp(node("split", X, count=1)), count=1)


def other_cases():
    for name in REDUCTIONS:
        yield name, node("reduce", X, function=name)
        yield f"{name} with infinity", node("reduce", X + np.insert(np.ones(5), 2, np.inf), function=name)
        for place in (0, 3):
            yield f"{name} with NaN at {place}", node("reduce", X + np.insert(np.ones(5), place, np.nan), function=name)
    for family in FAMILIES:
        yield family, node("kernel", X, np.vstack([U[:2], table(5, WIDTH)]), table(WIDTH, 3) / 3, family=family)
        yield f"{family} far away", node("kernel", X, table(2, WIDTH), 99 * np.eye(WIDTH), family=family)
        yield f"{family} of nothing", node("kernel", X, table(2, WIDTH), np.empty((WIDTH, 0)), family=family)
    for axes in (1, 2, 3):
        image, points = X @ table(WIDTH, 4**axes), [X[:, axis : axis + 3] for axis in range(axes)]
        yield f"interpolate {axes}", node("interpolate", image, *points, side=4)
        yield f"interpolate a constant {axes}", node("interpolate", table(1, 4**axes), *points, side=4)
    yield "interpolate at constants", node("interpolate", X[:, :4], [np.nan, np.inf, -np.inf, 0.3], [0.6], side=2)
    yield "take", X[:, [5, 0, 0, 3]]
    yield "take a range", np.exp(X)[:, 2:5]
    yield "take one many times", X[:, [2]][:, [0, 0, 0]]
    yield "concatenate", node("concatenate", X, table(1, 2), X[:, :0], np.exp(X)) @ table(14, 2)
    yield "sum of nothing", node("reduce", X[:, :0], function="sum") + X[:, :0] @ np.empty((0, 2))
    yield "a constant", constant(table(1, 3).astype(np.float32))
    yield "a long chain", total([X * float(term) for term in range(2, 400)])


def random_graph(seed):
    """Values of a few widths that are shared at random, so that memory is used again in many patterns."""
    rng, values = np.random.default_rng(seed), [X]
    for _ in range(60):
        a = values[rng.integers(len(values))]
        fitting = [each for each in values if each.width in (1, a.width)]
        b = fitting[rng.integers(len(fitting))]
        width = int(rng.choice([1, 4, 6, 16]))
        steps = [
            np.tanh(a * b + 0.3),
            np.maximum(a, b * 0.9),
            a @ (rng.normal(size=(a.width, width)) / a.width**0.5),
            a[:, rng.integers(a.width, size=width)],
            a.sum(1, keepdims=True) / a.width,
            side_by_side([a, b])[:, 1:],
            node("interpolate", side_by_side([a, b]), b, side=a.width + b.width),
            node("join", np.tanh(node("split", a, count=a.width)), count=a.width),
        ]
        values.append(steps[rng.integers(len(steps))])
    return side_by_side(values[-12:])


CASES = dict([*elementwise_cases(), *matmul_cases(), *row_cases(), *other_cases()])


def check(cases, language, folder):
    whole = node("concatenate", *cases.values())
    with np.errstate(all="ignore"):
        [expected] = Graph({"all": whole}).run(("all",), {"inputs": U})
        graph = lowered({"mean": whole, "std": constant(np.ones(whole.width)), "support": constant(0.0)})
    if language == "c":
        inputs = [Input("x", None, [0, 1], None)] * WIDTH
        interface = Interface("test", inputs, [Output("y", None, 0, whole.width, 1, False)], [], graph)
        program = CProgram.of(graph, "model")
        (folder / "model.h").write_text(program.header(interface))
        (folder / "model.c").write_text(program.source("model.h"))
        found = run_c(folder / "model.c", U, SANITIZED)[0]
    elif language == "js":
        found = run_javascript(javascript(graph), U)[0]
    else:
        onnx, model = pytest.importorskip("onnx"), onnx_model(graph, WIDTH)
        onnx.checker.check_model(model, full_check=True)
        found = run_onnx(model.SerializeToString(), U)[0]
    ends = np.cumsum([each.width for each in cases.values()])[:-1]
    for name, ours, theirs in zip(cases, np.split(found, ends, 1), np.split(expected, ends, 1), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=1e-13, err_msg=name)


def test_the_cases_cover_every_operation():
    assert {each.op for each in in_order(CASES.values())} >= OPERATIONS.keys() - REFUSED


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_operation(language, tmp_path):
    check(CASES, language, tmp_path)


@pytest.mark.parametrize("wide", [0, 5, 4096])
def test_values_are_right_whichever_are_kept(wide, tmp_path, monkeypatch):
    monkeypatch.setattr("mfkit.export.schedule._WIDE", wide)
    graphs = {f"seed {seed}": random_graph(seed) for seed in range(12)}
    check(graphs | dict(row_cases()), "js", tmp_path)


def test_a_large_field_needs_little_memory():
    nodes = 20_000
    field = np.exp(X @ table(WIDTH, nodes))[:, np.arange(nodes)[::-1]]
    scaled = field / field.max(1, keepdims=True)
    program = CProgram.of(lowered({"mean": scaled, "std": scaled * field, "support": constant(0.0)}), "model")
    assert program.work < 10


def test_the_mean_is_computed_without_the_rest():
    program = CProgram.of(lowered({"mean": np.exp(X), "std": np.tanh(X), "support": constant(0.0)}), "model")
    assert ["tanh" in "".join(each.bodies) for each in program.routines.values()] == [False, True, False]


def test_what_cannot_be_written_is_refused():
    points = table(5, WIDTH)
    for each in (node("neighbour_weights", X, points, count=2), node("geodesic", X, points, table(5, 5), count=2)):
        with pytest.raises(MfkitError, match="Isomap or LTSA"):
            lowered({"mean": each})
    uneven = node("join", node("join", np.exp(node("split", X, count=6)), count=2), count=3)
    with pytest.raises(MfkitError, match="ONNX only"):
        javascript(lowered({"mean": uneven}))
