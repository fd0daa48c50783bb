"""Slices through the model: one input varies, and the others stay at a run."""

import numpy as np
from matplotlib.axes import Axes

from mfkit.core.level import Level
from mfkit.model import Model
from mfkit.report.change import predicted_by
from mfkit.report.drawing import (
    ALERT,
    HATCHING,
    INTERVAL,
    MODEL,
    MUTED,
    NO_DATA,
    category_ticks,
    dots,
    evenly,
    finished,
    logarithmic,
    panel,
)
from mfkit.report.exhibit import Columns, Exhibit, Mark, point
from mfkit.report.subject import Band, Subject, as_numbers, input_label, varying_inputs

MOST = 6
#: A run is on a slice, or near it, if no other input differs from the slice's by more than this share of its range.
ON, NEAR = 0.005, 0.1
#: A near run is drawn if the model there differs from the slice by at most this share of its rise along the slice.
ALIKE = 0.05
MEAN = Mark("model", MODEL, "line")
CHEAP_ONLY = Mark("less trusted sources only", MUTED, "band")
_OLD = Mark("old model, with its interval dotted", ALERT, "line")


def exhibits(subject: Subject, against: Model | None) -> list[Exhibit]:
    """Along the inputs that matter most; for a field, at the node that varies most."""
    names, shown = varying_inputs(subject.model), strongest(subject, MOST if len(subject.model.quantities) <= 6 else 3)
    across = 2 if len(shown) in (1, 2, 4) else 3
    axes = [panel(across) for _ in shown]
    key = [mark for each, name in zip(axes, shown, strict=True) for mark in draw(each, subject, name, against)]
    text = []
    if subject.is_field:
        text.append(f"The value at {subject.place(subject.quantity.mesh, subject.probe[0])}, where it varies most.")
    if len(names) > 1:
        text.append(f"One input varies; the others stay at the run with {point(_anchor(subject))}.")
        if subject.model.has_runs:
            text.append("Dots are runs on the slice; rings are runs close to it, where the model is almost the same.")
    if len(shown) < len(names):
        text.append(f"These are the {len(shown)} of {len(names)} inputs with most effect there.")
    if len(shown) > 1:
        text.append("Each plot has its own scale.")
    panels = [finished(each) for each in axes]
    return [Exhibit("Slices through the model", " ".join(text), panels, list(dict.fromkeys(key)), across)]


def strongest(subject: Subject, most: int) -> list[str]:
    """The inputs that vary or, if there are more than `most`, those with the largest effect on the slices."""
    space, names = subject.model.space, varying_inputs(subject.model)
    if len(names) <= most:
        return names
    lines = [space.unit(space.encode(_line(subject, name, 5))) for name in names]
    means = np.split(subject.band(np.vstack(lines), subject.probe)[0], np.cumsum([len(line) for line in lines])[:-1])
    return [names[index] for index in np.argsort([-np.ptp(mean) for mean in means])[:most]]


def spans_decades(subject: Subject) -> bool:
    """Whether the quantity wants a logarithmic axis."""
    if not subject.quantity.log:
        return False
    means = subject.band(subject.target.u[evenly(len(subject.target), 50)], subject.probe)[0]
    return bool(means.max() > 100 * means.min())


def draw(axes: Axes, subject: Subject, name: str, against: Model | None = None) -> list[Mark]:
    """The slice along the input `name`."""
    model, space = subject.model, subject.model.space
    columns = _line(subject, name, 201 if len(space.owners) == 1 else 81)
    words, u, x = space.categories.get(name), space.unit(space.encode(columns)), as_numbers(model, name, columns[name])
    if name in space.logs:
        logarithmic(axes, "x")
    if spans_decades(subject):
        logarithmic(axes, "y")
    band, support, key = subject.band(u, subject.probe), model.support(columns, subject.name), [MEAN, INTERVAL]
    supported = np.not_equal(support, np.array(None))
    _band(axes, x, band, MODEL, bool(words))
    held = [band[0], band[1][supported], band[2][supported]]
    if against is not None and (old := predicted_by(against, subject, columns, subject.probe)) is not None:
        _band(axes, x - 0.15 if words else x, old, ALERT, bool(words))
        held.append(old[0][supported])
        key.append(_OLD)
    for level in subject.quantity.levels if model.has_runs else ():
        if len(values := _draw_runs(axes, subject, level, name, u, band[0])):
            held.append(values)
            key.append(Mark(level.name, subject.colour(level.name), "dot"))
    _limit(axes, np.concatenate([each.ravel() for each in held]), band)
    reach = 0.5 if words else 0
    edges = np.r_[x[0] - reach, (x[1:] + x[:-1]) / 2, x[-1] + reach]
    key += _shade(axes, edges, {CHEAP_ONLY: supported & (support != subject.target.name), NO_DATA: ~supported})
    axes.margins(x=0.015)
    if words:
        category_ticks(axes, words)
    axes.set(xlabel=input_label(model, name), ylabel=subject.label)
    return key


def _anchor(subject: Subject) -> Columns:
    return subject.inputs(subject.target.u[[subject.central]])


def _line(subject: Subject, name: str, steps: int) -> Columns:
    space = subject.model.space
    column, spaced = space.slices[name].start, np.geomspace if name in space.logs else np.linspace
    words = space.categories.get(name)
    values = np.array(words) if words else spaced(space.low[column], space.high[column], steps)
    return {key: np.repeat(each, len(values)) for key, each in _anchor(subject).items()} | {name: values}


def _band(axes: Axes, x: np.ndarray, band: Band, colour: str, apart: bool) -> None:
    mean, low, high = (values[:, 0] for values in band)
    high = high.clip(None, 1e6 * np.abs(np.nan_to_num(mean - low)).max() + mean)  # a log transform can overflow
    if apart:
        axes.vlines(x, low, high, colour, lw=9, alpha=0.25)
        axes.plot(x, mean, "_", ms=16, color=colour)
    elif colour == ALERT:  # two filled bands would blend into a third colour
        axes.plot(x, np.c_[low, high], ":", x, mean, color=colour, lw=1)
    else:
        axes.fill_between(x, low, high, color=colour, alpha=0.18, lw=0)
        axes.plot(x, mean, color=colour)


def _limit(axes: Axes, held: np.ndarray, band: Band) -> None:
    """Show all values `held`, and as much of the rest of the `band` as does not flatten them."""
    scale = axes.yaxis.get_transform()
    values = scale.transform(held[np.isfinite(held)])
    lowest, highest = scale.transform(np.array([band[1].min(), band[2].max()]))
    room = 0.3 * np.ptp(values)
    ends = np.clip([lowest, highest], [values.min() - room, values.max()], [values.min(), values.max() + room])
    if np.ptp(ends) > 1e-12 * np.abs(ends).max():
        axes.set_ylim(*scale.inverted().transform(ends + np.ptp(ends) * np.array([-0.05, 0.05])))


def _shade(axes: Axes, edges: np.ndarray, masks: dict[Mark, np.ndarray]) -> list[Mark]:
    """Mark the stretches of the slice that lie under each mask (n,), between `edges` (n + 1,)."""
    for mark, mask in masks.items():
        for start, end in np.flatnonzero(np.diff(np.r_[False, mask, False])).reshape(-1, 2):
            if mark.look == "hatch":
                axes.axvspan(edges[start], edges[end], fc="none", ec=HATCHING, hatch="///", lw=0, zorder=0)
            else:
                axes.axvspan(edges[start], edges[end], color=mark.colour, alpha=0.16, lw=0, zorder=0)
    return [mark for mark, mask in masks.items() if mask.any()]


def _runs_at(subject: Subject, level: Level, name: str, line: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, ...]:
    """A source's runs on the slice `line` (n, d), and those near a part of it that has data and about their `mean`."""
    own = np.array([owner == name for owner in subject.model.space.owners])
    others = ~own
    others[list(level.ignores)] = False
    distance = np.abs(level.u - line[0])[:, others].max(axis=1, initial=0)
    on, near = np.flatnonzero(distance <= ON), np.flatnonzero((distance > ON) & (distance <= NEAR))
    near = near[np.argsort(distance[near])[:200]]
    if len(near):
        at_run, on_slice = (np.where(taken, level.u[near], line[0]) for taken in (own | others, own))
        shift = subject.band(at_run, subject.probe)[0] - subject.band(on_slice, subject.probe)[0]
        supported = np.not_equal(subject.model.support(subject.inputs(on_slice), subject.name), np.array(None))
        near = near[supported & (np.abs(shift[:, 0]) <= ALIKE * np.ptp(mean))]
    return on[evenly(len(on), 2000)], near[:30]


def _draw_runs(axes: Axes, subject: Subject, level: Level, name: str, line: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Draw a source's runs on and near the slice, and return their values."""
    node, drawn = subject.probe_of(level), [np.empty(0)]
    if node is None or name in subject.source(level).independent_of:
        return drawn[0]
    on, near = _runs_at(subject, level, name, line, mean)
    order = 4 if level is subject.target else 3
    for rows, look in ((near, {"mfc": "none", "mew": 0.8}), (on, {})):
        if len(rows):
            x = as_numbers(subject.model, name, subject.inputs(level.u[rows])[name])
            drawn.append(subject.runs(level, rows, node)[:, 0])
            dots(axes, x, drawn[-1], subject.colour(level.name), 4.5, zorder=order, **look)
    return np.concatenate(drawn)
