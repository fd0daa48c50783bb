"""What the page's scripts need to know of a model beside its arithmetic, as JSON data."""

from typing import Any

import numpy as np
from matplotlib import colormaps

from mfkit.core.level import Level
from mfkit.graph.evaluator import Graph
from mfkit.model import Model
from mfkit.report import slices
from mfkit.report.drawing import COLOURS, INTERVAL, NO_DATA, colour_of, evenly
from mfkit.report.exhibit import Mark
from mfkit.report.live.functions import DrawnField
from mfkit.report.live.thinning import nodes_of
from mfkit.report.pictures import SHADES, SIZES, VALUES, levels_of, sides_of
from mfkit.report.subject import LEVEL, Subject, as_numbers, input_label
from mfkit.report.views import Curve, View
from mfkit.summary import plain

_MOST_RUNS = 2000  # of a source
_MOST_VALUES = 50_000  # of the runs along a curve


def page_facts(model: Model) -> dict[str, Any]:
    """`sources` are in the order of their rank, after a null for the rank 0."""
    sources = [{"name": source.name, "colour": colour_of(index)} for index, source in enumerate(model.sources)]
    marks = {"mean": slices.MEAN, "cheap": slices.CHEAP_ONLY, "void": NO_DATA}
    shades = {"values": VALUES, "sizes": SIZES}
    return {
        "sources": [None, *sources[::-1]],
        "colours": {name: mark.colour for name, mark in marks.items()} | {"run": COLOURS[0]},
        "shades": {
            name: colormaps[each](np.linspace(0, 1, SHADES), bytes=True).tolist() for name, each in shades.items()
        },
        "on": slices.ON,
        "near": slices.NEAR,
        "alike": slices.ALIKE,
    }


def input_facts(subject: Subject) -> list[dict[str, Any]]:
    """Each input, which starts at the most central run. A category is its place in the list of `categories`."""
    model, start, facts = subject.model, _rows(subject, subject.target.u[[subject.central]])[0], []
    for name, value in zip(model.inputs, start, strict=True):
        given = model.summary["inputs"][name]
        low, high = given["range"] or (0, len(model.space.categories[name]) - 1)
        facts.append(
            {
                "name": name,
                "unit": given["unit"],
                "label": input_label(model, name),
                "categories": given["categories"],
                "low": low,
                "high": high,
                "log": name in model.space.logs,
                "whole": name in model.space.integers,
                "period": model.space.periods.get(name),
                "varies": name in model.space.owners,
                "start": _rounded(value, 12),
            }
        )
    return facts


def quantity_facts(subject: Subject) -> dict[str, Any]:
    """Its interval is the mean plus or minus `quantile` standard deviations, of the logarithm if `log` is set."""
    model, levels = subject.model, subject.quantity.levels
    runs = [_runs(subject, level) for level in levels] if model.has_runs else []
    key = [slices.MEAN, INTERVAL, *(Mark(level.name, subject.colour(level.name), "dot") for level in levels if runs)]
    if len(levels) > 1:
        key.append(slices.CHEAP_ONLY)
    return {
        "name": subject.name,
        "unit": subject.facts["unit"],
        "label": subject.label,
        "log": subject.quantity.log,
        "logAxis": slices.spans_decades(subject),
        "quantile": subject.quantity.quantile(LEVEL),
        "target": _rank(model, subject.target),
        "probe": subject.place(subject.quantity.mesh, subject.probe[0]) if subject.is_field else None,
        "slices": [model.inputs.index(name) for name in slices.strongest(subject, slices.MOST)],
        "key": [vars(mark) for mark in (*key, NO_DATA)],
        "runs": runs,
        "field": None,
    }


def field_facts(subject: Subject, drawn: DrawnField) -> dict[str, Any]:
    """Curves and views refer to nodes by their place among those that the field's function computes."""
    layout, nodes = drawn.layout, nodes_of(drawn.layout)
    u = subject.target.u[evenly(len(subject.target), 30)]
    means = subject.quantity.at_nodes(nodes).mean(u, {})
    facts = {"note": _note(subject, drawn), "key": []}
    if isinstance(layout, Curve):
        return plain(facts | {"range": [means.min(), means.max()]} | _curve(subject, layout, nodes))
    moved = Graph(drawn.places).run(tuple(drawn.places), {"inputs": _rows(subject, u)}) if drawn.places else []
    views = [_view(view, nodes, dict(zip(drawn.places, moved, strict=True))) for view in layout]
    return plain(facts | {"range": levels_of(means)[[0, -1]], "views": views})


def _note(subject: Subject, drawn: DrawnField) -> str:
    count, size, said = len(nodes_of(drawn.layout)), subject.quantity.mesh.size, []
    if count < drawn.whole:
        said.append(f"The mesh is thinned to {count:,} of its {size:,} nodes, to keep the page small and quick.")
    elif count < size:
        said.append(f"The view shows {count:,} of the {size:,} nodes.")
    if subject.moves and subject.geometry.motion and subject.geometry.domain.carrier is not None:
        said.append("The mesh keeps the shape of the most central run.")
    return " ".join(said)


def _curve(subject: Subject, curve: Curve, nodes: np.ndarray) -> dict[str, Any]:
    sides, rows, runs = sides_of(curve, "model"), evenly(len(subject.target), _MOST_RUNS), None
    key = [*(mark for mark, _ in sides), INTERVAL]
    if subject.model.has_runs and subject.on_target_mesh and len(rows) * len(nodes) <= _MOST_VALUES:
        runs = _rounded(subject.runs(subject.target, rows, nodes), 6)
        key.append(Mark(f"nearest run of '{subject.target.name}'", COLOURS[0], "dashed" if curve.joined else "dot"))
    return {
        "axis": curve.axis,
        "joined": curve.joined,
        "nodes": np.searchsorted(nodes, curve.nodes),
        "x": _rounded(curve.x, 9),
        "sides": [{"colour": mark.colour, "mask": mask.astype(int)} for mark, mask in sides],
        "key": [vars(mark) for mark in key],
        "runs": runs,
    }


def _view(view: View, nodes: np.ndarray, moved: dict[str, np.ndarray]) -> dict[str, Any]:
    """Its window grows to hold what it shows in the shapes `moved`, which have a row for each of some runs."""
    own, mesh, window = np.searchsorted(nodes, view.nodes), view.triangles, view.window.T.copy()
    inside = ((np.c_[mesh.x, mesh.y] >= view.window[0]) & (np.c_[mesh.x, mesh.y] <= view.window[1])).all(axis=1)
    for axis, name in enumerate("xy"):
        if name in moved:
            reached = np.r_[window[axis], moved[name][:, own[inside]].ravel()]
            window[axis] = reached.min(), reached.max()
    points = {"x": _rounded(mesh.x, 9), "y": _rounded(mesh.y, 9)}
    return {
        "name": view.name,
        "axes": view.axes,
        "window": window,
        "nodes": own,
        "corners": mesh.triangles.ravel(),
        **points,
    }


def _runs(subject: Subject, level: Level) -> dict[str, Any]:
    """A source's runs, with their values at the probe if it has a node there, and the model's mean at their inputs."""
    rows, node = evenly(len(level), _MOST_RUNS), subject.probe_of(level)
    values = np.full(len(rows), np.nan) if node is None else subject.runs(level, rows, node)[:, 0]
    facts = {
        "rank": _rank(subject.model, level),
        "ignores": [subject.model.inputs.index(name) for name in subject.source(level).independent_of],
        "labels": subject.labels(level, rows),
        "inputs": _rounded(_rows(subject, level.u[rows]), 12),
        "values": _rounded(values, 9),
        "means": None if level.ignores else _rounded(subject.band(level.u[rows], subject.probe)[0][:, 0], 9),
    }
    return plain(facts)


def _rank(model: Model, level: Level) -> int:
    return len(model.sources) - [source.name for source in model.sources].index(level.name)


def _rows(subject: Subject, u: np.ndarray) -> np.ndarray:
    """Unit inputs as the queries (n, inputs) of an exported function."""
    return np.column_stack([as_numbers(subject.model, name, values) for name, values in subject.inputs(u).items()])


def _rounded(values: Any, digits: int) -> Any:
    """To significant `digits`, which keeps their text short."""
    return np.char.mod(f"%.{digits}g", values).astype(float).tolist()
