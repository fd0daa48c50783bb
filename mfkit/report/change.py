"""What changed since an earlier model: the new runs, how it fared on them, and how far the new model moved."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from mfkit.data import metrics
from mfkit.data.level import SAME_INPUT, Level
from mfkit.data.mesh import Mesh
from mfkit.errors import MfkitError
from mfkit.model import Model
from mfkit.report.accuracy import parity
from mfkit.report.drawing import ALERT, MODEL, MUTED, dots, evenly, image, label, panels
from mfkit.report.exhibit import Exhibit, counted, number, percent, point, table_of
from mfkit.report.subject import Subject, frame_of, scattered, varying

Columns = dict[str, np.ndarray]
_LISTED = 20


def check_comparable(new: Model, old: Model) -> None:
    """Refuse two models that do not describe the same thing."""
    kinds = [{name: name in model.space.categories for name in model.inputs} for model in (new, old)]
    if kinds[0] != kinds[1]:
        raise MfkitError(
            f"The old model has the inputs {', '.join(old.inputs)} and the new one {', '.join(new.inputs)}. "
            "Compare models with the same inputs, each a number in both or a category in both."
        )
    if not new.quantities.keys() & old.quantities.keys():
        raise MfkitError(
            f"The old model predicts {', '.join(old.quantities)} and the new one {', '.join(new.quantities)}. "
            "Compare models that share a quantity."
        )
    for part in ("inputs", "quantities"):
        for name in new.summary[part].keys() & old.summary[part].keys():
            now, before = (model.summary[part][name]["unit"] for model in (new, old))
            if now and before and now != before:
                raise MfkitError(
                    f"'{name}' is in {before} in the old model and in {now} in the new. Refit one of them."
                )


def exhibits(new: Model, old: Model, detailed: Sequence[str]) -> list[Exhibit]:
    """Tables for all quantities that both models have, and plots for the `detailed` ones."""
    rows: list[list[Any]] = [
        ["quantity", "new runs", "old model's RMS error on them", "its held-out RMS error", "within its 90 % interval"]
    ]
    rows[0] += ["new model's held-out RMS error", "new model outside the old interval"]
    plots, remarks = [], []
    for name in new.quantities:
        now, before = Subject(new, name), Subject(old, name)
        if name not in old.quantities or not _same_nodes(*(each.quantity.frame.mesh for each in (now, before))):
            remarks.append(
                f"The old model does not predict {name}" + " on these nodes" * (name in old.quantities) + "."
            )
            continue
        row, plot = _compare(now, before, name in detailed)
        rows.append(row)
        plots += plot
    text = "The old model never saw the new runs of the most trusted source, so they are a blind test of it. The last "
    text += "column is a share of the design space: far above 10 %, the old error bars were too narrow. "
    text += " ".join(remarks)
    return [*_added(new, old), Exhibit("How the old model fared", text, table=rows if rows[1:] else ()), *plots]


def predicted_by(old: Model, now: Subject, columns: Columns, nodes: Any) -> tuple[np.ndarray, ...] | None:
    """The old model's band at `columns`: NaN in a category that it lacks, and None if it lacks the quantity."""
    if now.name not in old.quantities or not _same_nodes(now.quantity.frame.mesh, old.meshes[now.name]):
        return None
    known = np.ones(len(next(iter(columns.values()))), bool)
    for name, words in old.space.categories.items():
        known &= np.isin(columns[name], words)
    usable = columns | {name: np.where(known, columns[name], words[0]) for name, words in old.space.categories.items()}
    band = Subject(old, now.name).band(old.space.unit(old.space.encode(usable)), nodes)
    return tuple(np.where(known[:, None], values, np.nan) for values in band)


def _same_nodes(a: Mesh, b: Mesh) -> bool:
    """Whether both number their nodes alike. A deforming mesh may be kept in a slightly different shape."""
    if a.matches(b) or a.nodes is None or b.nodes is None or a.nodes.shape != b.nodes.shape:
        return a.matches(b)
    sample = evenly(a.size, 2000)
    shift = np.linalg.norm(a.nodes - b.nodes, axis=1)[sample]
    return bool(shift.max() < 0.05 * np.ptp(a.nodes, axis=0).max())


def _matches(now: Subject, level: Level, before: Subject) -> np.ndarray:
    """For each run of `level`, the old model's run of that source at the same inputs, or -1."""
    earlier = next((each for each in before.quantity.levels if each.name == level.name), None)
    if earlier is None:
        return np.full(len(level), -1)
    ours, theirs = now.inputs(level.u), before.inputs(earlier.u)
    ignored, places = (
        {now.model.space.owners[column] for column in level.ignores},
        [np.zeros(len(level) + len(earlier))],
    )
    for name in ours.keys() - ignored:
        both = np.r_[ours[name], theirs[name]]
        if name in now.model.space.categories:
            places.append(np.unique(both, return_inverse=True)[1].astype(float))
        else:
            places.append(both / max(np.ptp(both), 1e-6 * np.abs(both).max(), 1e-300))
    place = np.column_stack(places)
    distance, index = cKDTree(place[len(level) :]).query(place[: len(level)], p=np.inf, distance_upper_bound=SAME_INPUT)
    return np.where(np.isfinite(distance), index, -1)


def _revised(now: Subject, level: Level, before: Subject, match: np.ndarray) -> int:
    """How many runs that both models have differ in their values."""
    earlier = next((each for each in before.quantity.levels if each.name == level.name), None)
    if earlier is None or (match < 0).all() or not _same_nodes(frame_of(level).mesh, frame_of(earlier).mesh):
        return 0
    nodes = evenly(frame_of(level).mesh.size, 500)
    ours, theirs = now.runs(level, match >= 0, nodes), before.runs(earlier, match[match >= 0], nodes)
    return int((np.abs(ours - theirs).max(1) > 1e-3 * ours.std(0).max() + 1e-6 * np.abs(ours).max()).sum())


def _added(new: Model, old: Model) -> list[Exhibit]:
    """A source's counts are those of the quantity in which most changed."""
    counts = {source.name: np.zeros(3, int) for source in (*new.sources, *old.sources)}
    listed: Columns = {}
    for name in (name for name in new.quantities if name in old.quantities):
        now, before = Subject(new, name), Subject(old, name)
        earlier = {level.name: len(level) for level in before.quantity.levels}
        for level in now.quantity.levels:
            match = _matches(now, level, before)
            dropped = earlier.pop(level.name, 0) - len(set(match) - {-1})
            change = (match < 0).sum(), dropped, _revised(now, level, before, match)
            if level.name == new.sources[0].name and change[0] > counts[level.name][0]:
                listed = now.inputs(level.u[match < 0][:_LISTED])
            counts[level.name] = np.maximum(counts[level.name], change)
        for source, runs in earlier.items():
            counts[source] = np.maximum(counts[source], (0, runs, 0))
    rows: list[list[Any]] = [["source", "runs before", "runs now", "added", "removed", "with changed values"]]
    for name, count in counts.items():
        rows.append(
            [name, *(each.summary["sources"].get(name, {}).get("runs", 0) for each in (old, new)), *count.tolist()]
        )
    said = [f"{counted(count[0], 'run')} of '{name}'" for name, count in counts.items() if count[0]]
    text = f"New: {', '.join(said)}." if said else "No run was added."
    if new.summary["config"] != old.summary["config"]:
        text += f" The settings differ. The method was {old.summary['method']} and is {new.summary['method']}."
    found = [Exhibit("What was added", text, table=rows)]
    if listed:
        first = f"The first {_LISTED}." * int(counts[new.sources[0].name][0] > _LISTED)
        found.append(Exhibit(f"The new runs of '{new.sources[0].name}'", first, table=table_of(list(listed.items()))))
    return found


def _blind(now: Subject, before: Subject) -> tuple[np.ndarray, tuple[np.ndarray, ...]] | None:
    """The target's new runs (n, m), and the old model's band for them."""
    rows = np.flatnonzero(_matches(now, now.target, before) < 0)
    if not (len(rows) and now.on_target_mesh):
        return None
    band = predicted_by(before.model, now, now.inputs(now.target.u[rows]), slice(None))
    assert band is not None
    known = ~np.isnan(band[0][:, 0])
    return (now.runs(now.target, rows[known]), tuple(each[known] for each in band)) if known.any() else None


def _compare(now: Subject, before: Subject, plotted: bool) -> tuple[list[Any], list[Exhibit]]:
    space, columns, nodes = now.model.space, scattered(now.model, 300), varying(now.predicted_variation, 300)
    old = predicted_by(before.model, now, columns, nodes)
    assert old is not None
    mean = now.band(space.unit(space.encode(columns)), nodes)[0]
    known = ~np.isnan(old[0][:, 0])
    reach = np.where(mean > old[0], old[2] - old[0], old[0] - old[1])
    moved = (np.abs(mean - old[0]) / (reach + 1e-9 * np.abs(mean).max() + 1e-300))[known]
    blind, scores = _blind(now, before), [0, None, before.facts["cv_rms"], None]
    if blind is not None:
        truth, (guess, low, high) = blind
        covered = ((low <= truth) & (truth <= high))[:, varying(now.variation, truth.shape[1])].mean()
        rms = metrics.errors(truth, guess, now.quantity.frame.mesh.weights)["rms"]
        scores = [len(truth), rms, before.facts["cv_rms"], percent(covered)]
    row = [now.name, *scores, now.facts["cv_rms"], percent((moved > 1).mean() if moved.size else None)]
    columns = {name: values[known] for name, values in columns.items()}
    return row, [_plot(now, blind, columns, moved)] if plotted and moved.size else []


def _plot(
    now: Subject, blind: tuple[np.ndarray, tuple[np.ndarray, ...]] | None, columns: Columns, moved: np.ndarray
) -> Exhibit:
    """`moved` (n, nodes) is the new prediction's distance from the old, where 1 is the edge of the old interval."""
    space = now.model.space
    size = 100 * (moved > 1).mean(1) if now.is_field else moved[:, 0]
    outside = size > (10 if now.is_field else 1)

    def effect(name: str) -> float:
        return -float(
            np.var([part.mean() for part in np.array_split(size[np.argsort(columns[name])], min(6, len(size)))])
        )

    names = sorted((name for name in space.names if name in space.owners), key=effect)[: 3 - (blind is not None)]
    figure, axes = panels(len(names) + (blind is not None), 3, 2.3)
    if blind is not None:
        nodes = varying(now.variation, 2000)
        parity(axes[0], now, blind[0][:, nodes], tuple(values[:, nodes] for values in blind[1]))
        axes.pop(0).set_title("The old model on the new runs")
    for each, name in zip(axes, names, strict=True):
        x = columns[name]
        if words := space.categories.get(name):
            x, ticks = np.array([words.index(word) for word in x]), evenly(len(words), 5)
            each.set_xticks(ticks, [label(words[tick], None, 10) for tick in ticks])
        dots(each, x[~outside], size[~outside], MODEL, 3)
        dots(each, x[outside], size[outside], ALERT, 3)
        each.axhline(10 if now.is_field else 1, color=MUTED, lw=0.8)
        each.set(xlabel=label(name, now.model.summary["inputs"][name]["unit"]), ylim=(0, None))
        each.set_ylabel("% of nodes outside the old interval" if now.is_field else "move, in old half-widths")
    axes[0].set_title("The new model against the old interval")
    text = "At the points tried, spread over the design space, the new model stays within the old 90 % interval."
    if (moved > 1).any():
        worst = int(size.argmax())
        amount = f"{size[worst]:.0f} % of the nodes" if now.is_field else f"{number(size[worst], 2)} half-widths"
        text = f"Of {len(size)} points spread over the design space, the new model left the old 90 % interval most "
        text += f"({amount}) at {point(columns, worst)}. The slices below show both models."
    return Exhibit(f"{now.name}: old against new", text, image(figure))
