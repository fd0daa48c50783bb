"""Figures of what `suggest`, `optimum`, `propagate`, `calibrate` and `sensitivity` return."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from mfkit.analysis.fitted import Names
from mfkit.analysis.responses import Response
from mfkit.model import Model
from mfkit.report.drawing import ALERT, MODEL, MUTED, colour_of, styled
from mfkit.report.notebook import Picture
from mfkit.report.subject import input_label
from mfkit.studies.goal import Goal, goal_of

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["plot_optimum", "plot_posterior", "plot_propagation", "plot_runs", "plot_sensitivity", "styled"]

_MOST_INPUTS = 6  # that get panels


@styled()
def plot_runs(runs: "DataFrame", model: Model | None = None) -> Picture:
    """Suggested `runs` over pairs of inputs, beside those that the `model` has."""
    sources, names = runs.iloc[:, 0], list(runs.columns[1:-1][:_MOST_INPUTS])
    made = {each.name: model.space.decode(each.codes[:2000]) for each in model.sources} if model else {}
    figure, panels = _figure(len(pairs := list(combinations(names, 2)) or [(names[0], None)]))
    order = list(dict.fromkeys([*made, *sources]))
    for axes, (x, y) in zip(panels, pairs, strict=False):
        for place, source in reversed(list(enumerate(order))):
            new = {"marker": "D", "s": 90 if place == 0 else 20, "edgecolors": "white", "zorder": 3 + place}
            old = {"s": 14 if place == 0 else 6, "alpha": 0.45, "linewidths": 0}
            for rows, label, look in ((made.get(source), "made", old), (runs[sources == source], "suggested", new)):
                if rows is not None and len(rows[x]):
                    heights = rows[y] if y else [source] * len(rows[x])
                    axes.scatter(rows[x], heights, color=colour_of(place), label=f"{source}, {label}", **look)
        axes.set(xlabel=input_label(model, x) if model else x, ylabel=input_label(model, y) if model and y else y)
    return _with_key(figure)


@styled()
def plot_optimum(model: Model, best: Mapping[str, Any], objective: str, subject_to: Names = None) -> Picture:
    """The objective and each limited response along each input, through the `best` design."""
    space, goal = model.space, goal_of(model, objective, None, subject_to)
    names = [name for name in space.names if name in space.owners][:_MOST_INPUTS]
    figure, panels = _figure(len(goal.responses) * len(names), len(names))
    for response in goal.responses:
        row = [next(panels) for _ in names]
        for axes, name in zip(row, names, strict=True):
            values = _line(model, name)
            low, mean, high = _band(response, space.unit(space.encode({**best["inputs"], name: values})))
            axes.fill_between(values, low, high, color=MODEL, alpha=0.2, lw=0, label="90 % interval")
            axes.plot(values, mean, color=MODEL, marker="o" if len(values) < 20 else "", ms=3, label="prediction")
            axes.axvline(best["inputs"][name], color=colour_of(0), lw=0.9, label="best design")
            for limit in filter(np.isfinite, goal.limits.get(response, ())):
                axes.axhline(limit, color=ALERT, ls="--", label="limit")
            for start, end in _ruled_out(model, goal, best["inputs"], name):
                axes.axvspan(start, end, color=MUTED, alpha=0.2, lw=0, label="breaks a constraint")
            axes.set(xlabel=input_label(model, name), ylabel=response.text)
            if name in space.logs:
                axes.set_xscale("log")
        for axes in row[1:]:
            axes.sharey(row[0])
        row[0].autoscale(axis="y")
    return _with_key(figure)


def _ruled_out(model: Model, goal: Goal, design: Mapping[str, Any], name: str) -> Iterator[tuple[float, float]]:
    """The stretches of an input's range in which the `design` would break an inequality between the inputs."""
    space, column = model.space, model.space.slices[name].start
    for relation in (*space.relations, *goal.relations):
        if name in relation.factors and not relation.is_equation:
            others = sum(factor * design[other] for other, factor in relation.factors.items() if other != name)
            low, high = space.low[column], space.high[column]
            edge = np.clip((relation.bound - others) / relation.factors[name], low, high)
            start, end = (edge, high) if relation.factors[name] > 0 else (low, edge)
            if start < end:
                yield start, end


def _line(model: Model, name: str) -> Any:
    space, column = model.space, model.space.slices[name].start
    if name in space.categories:
        return list(space.categories[name])
    values = (np.geomspace if name in space.logs else np.linspace)(space.low[column], space.high[column], 61)
    return np.unique(values.round()) if name in space.integers else values


def _band(response: Response, u: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    mean, quantity = response.value(u), response.quantity
    if response.kind is None:
        low, high = (end[:, 0] for end in quantity.band(*quantity.moments(u, {}), 0.9))
    else:
        errors = response.readout(u).errors(400, np.random.default_rng(0))(u)[:, :, 0]
        low, high = mean + np.quantile(errors, [0.05, 0.95], axis=0)
    return low, mean, high


@styled()
def plot_propagation(result: Mapping[str, Any], of: str, limits: Mapping[str, float | None] | None = None) -> Picture:
    """The distribution function through the result's quantiles, so ask `propagate` for many."""
    figure, [axes] = _figure(1, size=(6, 3.8))
    shares = sorted(result["quantiles"])
    found = [result["quantiles"][share] for share in shares]
    low, high = np.transpose([each["interval"] for each in found])
    axes.fill_betweenx(shares, low, high, color=MODEL, alpha=0.2, lw=0, label="interval for the model's error")
    axes.plot([each["value"] for each in found], shares, color=MODEL, label="prediction")
    for side, limit in (limits or {}).items():
        if limit is not None:
            axes.axvline(limit, color=ALERT, ls="--", label=f"{100 * result[side]['value']:.2g} % {side} {limit:g}")
    axes.set(xlabel=of, ylabel="chance of a lower value", ylim=(0, 1))
    return _with_key(figure)


@styled()
def plot_posterior(draws: "DataFrame") -> Picture:
    """A histogram of each input's `draws`, and a scatter plot of each pair."""
    names = list(draws.columns[:_MOST_INPUTS])
    figure, panels = _figure(len(names) ** 2, len(names), (2.3, 2.1) if len(names) > 1 else (4.5, 3))
    for row, y in enumerate(names):
        for column, x in enumerate(names):
            axes = next(panels)
            if column > row:
                axes.remove()
            elif column < row:
                axes.scatter(draws[x][:2000], draws[y][:2000], s=3, color=MODEL, alpha=0.25, linewidths=0)
                axes.set(xlabel=x, ylabel=y)
            else:
                axes.hist(draws[x], bins=30, color=MODEL)
                axes.set(xlabel=x, yticks=[])
            if draws[x].dtype == float:
                axes.locator_params("x", nbins=3)
    return figure


@styled()
def plot_sensitivity(indices: Mapping[str, Mapping[str, Any]]) -> Picture:
    """Bars of the first-order and total indices of each quantity or response."""
    figure, panels = _figure(len(indices), size=(4, 1.2 + 0.35 * len(next(iter(indices.values())))))
    for axes, (title, by_input) in zip(panels, indices.items(), strict=False):
        names = sorted(by_input, key=lambda name: by_input[name]["total"])
        for kind, shift, colour in (("total", 0.2, MODEL), ("first_order", -0.2, MUTED)):
            places = np.arange(len(names)) + shift
            axes.barh(places, [by_input[name][kind] for name in names], 0.4, color=colour, label=kind.replace("_", " "))
            low, high = np.transpose([by_input[name][f"{kind}_bounds"] for name in names])
            axes.hlines(places, low, high, colour_of(0), lw=1)
        axes.set_yticks(range(len(names)), names)
        axes.set(title=title, xlabel="share of the variance", xlim=(0, 1))
    return _with_key(figure)


def _figure(count: int, across: int = 3, size: tuple[float, float] = (3.3, 2.7)) -> tuple[Picture, Iterator[Axes]]:
    """A figure with `count` panels of that `size` in inches."""
    across = min(across, count)
    down = -(-count // across)
    figure = Picture((max(size[0] * across, 4.5), size[1] * down + 0.5), layout="constrained")
    return figure, iter([figure.add_subplot(down, across, place + 1) for place in range(count)])


def _with_key(figure: Picture) -> Picture:
    marks = {label: mark for axes in figure.axes for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(marks.values(), marks, loc="outside lower center", ncols=4 if figure.get_figwidth() > 5 else 2)
    return figure
