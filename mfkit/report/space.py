"""Where each source has data, and where none has. That may differ from quantity to quantity."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from scipy.spatial import cKDTree

from mfkit.core.level import Level
from mfkit.core.subset import some_rows
from mfkit.model import Model
from mfkit.report.drawing import ALERT, HATCHING, MUTED, NO_DATA, dots, evenly, finished, logarithmic, panel, plain
from mfkit.report.exhibit import Columns, Exhibit, Mark, Panel, listing, number, percent, point
from mfkit.report.subject import Subject, as_numbers, input_label, scattered, varying_inputs

_MOST_RUNS, _PAIRED, _STRIPS, _GROUPS = 1500, 4, 8, 3
_GRID, _TRIES = 48, 5  # points along each input of a pair, and values of the other inputs at each
_FAILED = Mark("failed run", ALERT, "cross")


def exhibits(model: Model, subjects: Sequence[Subject]) -> list[Exhibit]:
    """The sources and their support. Then their runs along each input and over pairs of inputs."""
    sources: list[list[Any]] = [["source", "fidelity", "runs", "failed", "cost of a run"]]
    sources += [
        [each.name, each.fidelity, len(each.codes), int(each.failed.sum()), each.cost] for each in model.sources
    ]
    groups = _alike(subjects)
    found = [Exhibit("Sources", "", table=sources), _shares(model, groups)]
    numeric = [name for name in varying_inputs(model) if name not in model.space.categories]
    for group in groups[:_GROUPS]:
        which = f", for {listing(each.name for each in group)}" if len(groups) > 1 else ""
        found.append(_strips(group[0], f"Along each input{which}"))
        if len(numeric) > 1:
            found.append(_pairs(group[0], numeric, f"Over pairs of inputs{which}"))
    return found


def _alike(subjects: Sequence[Subject]) -> list[list[Subject]]:
    """The quantities in groups that have the same sources, and the same support in all but 1 % of the space."""
    groups: list[list[Subject]] = []
    for subject in subjects:
        for group in groups:
            same_sources = subject.facts["runs"].keys() == group[0].facts["runs"].keys()
            if same_sources and (subject.support != group[0].support).mean() < 0.01:
                group.append(subject)
                break
        else:
            groups.append([subject])
    return groups


def _shares(model: Model, groups: list[list[Subject]]) -> Exhibit:
    names = [source.name for source in model.sources]
    rows: list[list[Any]] = [["quantity", *names, "no source", "farthest from any run"]]
    for group in groups:
        first = group[0]
        shares = [percent(first.share(name) if name in first.facts["runs"] else None) for name in names]
        rows.append([listing(each.name for each in group), *shares, percent(first.share(None)), _emptiest(first)])
    text = "The share of the design space in which each source is the most trusted one that has data. "
    text += "A source has data in about its range, except in large gaps between its runs."
    if any(len(group[0].quantity.levels) < len(names) for group in groups):
        text += " A dash marks a source without the quantity."
    if model.space.logs:
        text += f" Shares are measured in the logarithm of {listing(model.space.logs)}."
    return Exhibit("Support", text, table=rows)


def _emptiest(subject: Subject) -> str:
    space, columns = subject.model.space, scattered(subject.model, 1000)
    unit, distances = space.unit(space.encode(columns)), []
    for level in subject.quantity.levels:
        if used := [column for column in range(unit.shape[1]) if column not in level.ignores]:
            distances.append(cKDTree(level.u[:, used]).query(unit[:, used], eps=0.1)[0])
    return point(columns, int(np.min(distances, axis=0).argmax()))


def _key(subject: Subject) -> list[Mark]:
    return [Mark(level.name, subject.colour(level.name), "dot") for level in subject.quantity.levels]


def _strips(subject: Subject, title: str) -> Exhibit:
    names = varying_inputs(subject.model)
    panels = [_strip_panel(subject, names[start : start + _STRIPS]) for start in range(0, len(names), _STRIPS)]
    text = "A tick for each run, on a bar for the source's range, between the ends of the design space."
    return Exhibit(title, text, panels, _key(subject), across=2)


def _strip_panel(subject: Subject, names: list[str]) -> Panel:
    """Each input has a line of text, and below it a lane for each source."""
    model, levels = subject.model, subject.quantity.levels
    lanes = len(levels) + 2.4
    axes = panel(2)
    axes.figure.set_figheight(0.1 * lanes * len(names) + 0.1)  # type: ignore[union-attr]
    axes.set_position((0, 0, 0.98, 1))
    for row, name in enumerate(names):
        top, words = row * lanes, model.space.categories.get(name)
        limits = words or model.summary["inputs"][name]["range"] or ()
        low, *_, high = (plain(number(end), 10) for end in limits)
        title = f"{input_label(model, name)}, log scale" if name in model.space.logs else input_label(model, name)
        for at, text, side in ((0, low, "left"), (0.5, title, "center"), (1, high, "right")):
            axes.text(at, top - 0.7, text, ha=side, va="bottom", size=8.5)
        axes.vlines((0, 1), top - 0.5, top + len(levels) - 0.5, MUTED, lw=0.6)
    for lane, level in enumerate(levels):
        colour, x, y = subject.colour(level.name), [], []
        for row, name in enumerate(names):
            places, ends = _along(subject, level, name)
            axes.plot(ends, [row * lanes + lane] * len(ends), color=colour, lw=6, alpha=0.2, solid_capstyle="butt")
            x += [*places]
            y += [row * lanes + lane] * len(places)
        dots(axes, np.array(x), np.array(y), colour, marker="|", ms=6, mew=0.9, alpha=0.9)
    axes.set(xlim=(-0.01, 1.01), ylim=(len(names) * lanes - 2, -2.6), xticks=[], yticks=[], frame_on=False)
    return finished(axes)


def _along(subject: Subject, level: Level, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The places from 0 to 1 of a source's runs along an input, and of the ends of its range, if it has one."""
    space, u = subject.model.space, level.u[evenly(len(level), 400)]
    if name in subject.source(level).independent_of:
        return np.empty(0), np.array([0, 1])
    if words := space.categories.get(name):
        return np.unique(as_numbers(subject.model, name, subject.inputs(u)[name])) / (len(words) - 1), np.empty(0)
    if name in space.periods:
        line, source = space.unrolled, subject.source(level)
        column, ends = line.owners.index(name), source.box.T.clip(space.low, space.high)
        return np.unique(line.unit(space.from_unit(u))[:, column]), line.unit(ends)[:, column]
    column = space.owners.index(name)
    return np.unique(u[:, column]), level.box[column].clip(0, 1)


def _pairs(subject: Subject, names: list[str], title: str) -> Exhibit:
    def covered(name: str) -> float:
        return sum(np.ptp(_along(subject, level, name)[1]) for level in subject.quantity.levels)

    shown = sorted(sorted(names, key=covered)[:_PAIRED], key=names.index)
    across, panels, key = 2 if len(shown) == 2 else 3, [], _key(subject)
    for pair in combinations(shown, 2):
        axes = panel(across, 3)
        key += _pair(axes, subject, pair)
        panels.append(finished(axes))
    text = "Boxes are the sources' ranges."
    if NO_DATA in key and len(varying_inputs(subject.model)) > 2:
        text += " Hatching is drawn where no source has data at most values of the other inputs."
    if len(shown) < len(names):
        text += f" These are the {len(shown)} of {len(names)} inputs that the sources cover least."
    return Exhibit(title, text, panels, list(dict.fromkeys(key)), across)


def _pair(axes: Axes, subject: Subject, pair: tuple[str, str]) -> list[Mark]:
    model, key = subject.model, []
    for which, name in zip("xy", pair, strict=True):
        if name in model.space.logs:
            logarithmic(axes, which)
    if subject.share(None) > 0:
        x, y, void = _void(subject, pair)
        if void.max() > 0.5:
            axes.contourf(x, y, void, (0.5, 2), colors="none", hatches=["///"], zorder=0).set(edgecolor=HATCHING, lw=0)
            key.append(NO_DATA)
    for level in subject.quantity.levels[::-1]:
        source, colour = subject.source(level), subject.colour(level.name)
        ends = model.space.decode(source.box.T.clip(model.space.low, model.space.high))
        (left, right), (bottom, top) = ends[pair[0]], ends[pair[1]]
        axes.add_patch(Rectangle((left, bottom), right - left, top - bottom, fc="none", ec=colour, lw=0.8))
        if not set(pair) & set(source.independent_of):
            dots(axes, *_spots(subject.inputs(level.u), pair), colour, 4 if level is subject.target else 3.4)
            failed = source.codes[level.find(model.space.unit(source.codes)) < 0]
            if len(failed):
                dots(axes, *_spots(model.space.decode(failed), pair), ALERT, marker="x", mew=1)
                key.append(_FAILED)
    whole = _diagonal(model, np.array([-0.02, 1.02]))
    axes.set(xlim=whole[pair[0]], ylim=whole[pair[1]])
    axes.set(xlabel=input_label(model, pair[0]), ylabel=input_label(model, pair[1]))
    return key


def _diagonal(model: Model, shares: np.ndarray) -> Columns:
    """Each input at these shares of the way through its range."""
    space = model.space.unrolled
    return space.decode(space.from_unit(np.outer(shares, np.ones(len(space.owners)))))


def _void(subject: Subject, pair: tuple[str, str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A grid over two inputs, and at each point the share of the others' values for which no source has data."""
    model = subject.model
    lines = _diagonal(model, np.linspace(0, 1, _GRID))
    x, y = np.meshgrid(lines[pair[0]], lines[pair[1]])
    columns = {name: np.repeat(values, x.size) for name, values in scattered(model, _TRIES).items()}
    columns |= {pair[0]: np.tile(x.ravel(), _TRIES), pair[1]: np.tile(y.ravel(), _TRIES)}
    empty = np.equal(model.support(columns, subject.name), np.array(None))
    return x, y, empty.reshape(_TRIES, *x.shape).mean(axis=0)


def _spots(columns: Columns, pair: tuple[str, str]) -> tuple[np.ndarray, np.ndarray]:
    spots = np.unique(np.c_[columns[pair[0]], columns[pair[1]]], axis=0)
    x, y = spots[some_rows(len(spots), _MOST_RUNS)].T
    return x, y
