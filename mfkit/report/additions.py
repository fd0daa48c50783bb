"""What differs between the runs and the settings of a model and of an earlier one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mfkit.core import metrics
from mfkit.core.level import Level
from mfkit.core.rows import same_rows
from mfkit.data.labels import counted, labels_at
from mfkit.data.records import SourceFacts
from mfkit.mesh.mesh import Mesh
from mfkit.model import Model
from mfkit.report.drawing import evenly
from mfkit.report.exhibit import Exhibit, input_columns, listing, number, table_of
from mfkit.report.subject import Subject
from mfkit.tracking.entries import flat_settings

MOST_ROWS = 20
_KINDS = ("added", "removed", "filled in", "now failed", "changed")


@dataclass(frozen=True, eq=False)
class Revision:
    """The source `now` of the `new` model, and the one that it was `before`, in the `old` model."""

    new: Model
    old: Model
    now: SourceFacts
    before: SourceFacts

    @cached_property
    def match(self) -> np.ndarray:
        """For each row now, the earlier row at the same inputs, or -1. Repeats are paired in their order."""
        ours, theirs = self.new.space.decode(self.now.codes), self.old.space.decode(self.before.codes)
        count, places = len(self.now.codes), [np.zeros(len(self.now.codes) + len(self.before.codes))]
        for name in ours.keys() - {*self.now.independent_of, *self.before.independent_of}:
            both = np.r_[ours[name], theirs[name]]
            if name in self.new.space.categories:
                both = np.unique(both, return_inverse=True)[1].astype(float)
            elif name in self.new.space.logs and both.min() > 0:
                both = np.log(both)
            places.append(both / max(np.ptp(both), 1e-6 * np.abs(both).max(), 1e-300))
        here, there = (np.c_[part, _earlier_copies(part)] for part in np.split(np.column_stack(places), [count]))
        return same_rows(there, here)

    def runs(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """For each row now, its run of the quantity `name` in the new and in the old model, or -1 where it has none."""
        earlier = _runs_of(self.old, name, self.before)
        return _runs_of(self.new, name, self.now), np.where(self.match >= 0, earlier[self.match], -1)

    def changes(self) -> dict[str, dict[int, list[str]]]:
        """For each of `_KINDS`, the rows with their details. Removed rows are those of the old source."""
        found: dict[str, dict[int, list[str]]] = {kind: {} for kind in _KINDS}
        found["added"] = {row: [] for row in np.flatnonzero(self.match < 0).tolist()}
        found["removed"] = {row: [] for row in np.setdiff1d(np.arange(len(self.before.codes)), self.match)}
        for name in (name for name in self.new.quantities if name in self.old.quantities):
            ours, theirs = self.runs(name)
            doubted, was_doubted = _doubted(self.new, name, self.now), _doubted(self.old, name, self.before)
            for row in np.flatnonzero((ours >= 0) & (theirs < 0) & (self.match >= 0)).tolist():
                detail = f"{name} (an outlier before)" if self.match[row] in was_doubted else name
                found["filled in"].setdefault(row, []).append(detail)
            for row in np.flatnonzero((ours < 0) & (theirs >= 0)).tolist():
                detail = f"{name} (left out as an outlier)" if row in doubted else name
                found["now failed"].setdefault(row, []).append(detail)
            for row, detail in self._changed_values(name, ours, theirs):
                found["changed"].setdefault(row, []).append(detail)
        return found

    def _changed_values(self, name: str, ours: np.ndarray, theirs: np.ndarray) -> Iterator[tuple[int, str]]:
        rows = np.flatnonzero((ours >= 0) & (theirs >= 0))
        level, earlier = _level(self.new, name, self.now), _level(self.old, name, self.before)
        if not len(rows) or level is None or earlier is None or not same_nodes(level.mesh, earlier.mesh):
            return
        nodes = evenly(level.mesh.size, 500)
        now = Subject(self.new, name).runs(level, ours[rows], nodes)
        before = Subject(self.old, name).runs(earlier, theirs[rows], nodes)
        least = 1e-3 * np.nanmax(np.abs(now - metrics.node_means(now))) + 1e-6 * np.nanmax(np.abs(now))
        moves = np.nan_to_num(np.abs(now - before)).max(axis=1)
        for index in np.flatnonzero(moves > least):
            if len(nodes) == 1:
                yield rows[index], f"{name} from {number(before[index, 0])} to {number(now[index, 0])}"
            else:
                yield rows[index], f"{name} by up to {number(moves[index], 2)}"


def same_nodes(a: Mesh, b: Mesh) -> bool:
    """Whether both number their nodes alike. A deforming mesh may be kept in a slightly different shape."""
    if a.matches(b) or a.nodes is None or b.nodes is None or a.nodes.shape != b.nodes.shape:
        return a.matches(b)
    sample = evenly(a.size, 2000)
    shift = np.linalg.norm(a.nodes - b.nodes, axis=1)[sample]
    return bool(shift.max() < 0.05 * np.ptp(a.nodes, axis=0).max())


def unseen_runs(now: Subject, before: Subject) -> np.ndarray:
    """The runs of the target that the old model did not have, also under another name of their source."""
    earlier = {source.name: source for source in before.model.sources}
    source = earlier.get(now.target.name)
    if source is None and before.target.name not in now.model.summary["sources"]:
        source = earlier[before.target.name]
    if source is None:
        return np.arange(len(now.target))
    ours, theirs = Revision(now.model, before.model, now.source(now.target), source).runs(now.name)
    return np.setdiff1d(np.arange(len(now.target)), ours[theirs >= 0])


def exhibits(new: Model, old: Model) -> list[Exhibit]:
    """Counts by source, the runs behind them, and the settings that differ."""
    ours, theirs = ({source.name: source for source in model.sources} for model in (new, old))
    counts: list[list[Any]] = [["source", "runs before", "runs now", *_KINDS]]
    lists, said = [], []
    for name in ours | theirs:
        before, now = (len(sources[name].codes) if name in sources else 0 for sources in (theirs, ours))
        numbers = [now, before, 0, 0, 0]
        if name in ours and name in theirs:
            revision = Revision(new, old, ours[name], theirs[name])
            changes = revision.changes()
            numbers = [len(rows) for rows in changes.values()]
            lists += _listed(revision, changes)
        counts.append([name, before, now, *numbers])
        if parts := [f"{counted(count, 'run')} {kind}" for kind, count in zip(_KINDS, numbers, strict=True) if count]:
            said.append(f"'{name}' has {listing(parts, len(_KINDS))}.")
    text = " ".join(said) or "The runs are the same."
    if any(row[3 + _KINDS.index("filled in")] for row in counts[1:]):
        text += " A run is filled in if it lacked a value before."
    return [Exhibit("What changed in the data", text, table=counts), *lists, *_settings(new, old)]


def _listed(revision: Revision, changes: dict[str, dict[int, list[str]]]) -> list[Exhibit]:
    """The first few runs of each kind. Those that were only added to a cheap source are not worth a list."""
    rows: list[list[Any]] = []
    is_cut = False
    for kind, details in changes.items():
        if not details or (kind == "added" and revision.now is not revision.new.sources[0]):
            continue
        model, source = (revision.old, revision.before) if kind == "removed" else (revision.new, revision.now)
        shown = sorted(details)[:MOST_ROWS]
        what = [f"{kind}: {listing(details[row])}" if details[row] else kind for row in shown]
        inputs = model.space.decode(source.codes[shown])
        ordered = input_columns({name: inputs[name] for name in revision.new.inputs})
        header, *more = table_of([("run", labels_at(source.labels, shown)), ("change", what), *ordered])
        rows = [*(rows or [header]), *more]
        is_cut |= len(details) > MOST_ROWS
    text = [f"At most {MOST_ROWS} of each kind are listed."] if is_cut else []
    if changes["removed"]:
        text.append("Removed runs are named as in the old data.")
    return [Exhibit(f"The runs of '{revision.now.name}' that differ", " ".join(text), table=rows)] if rows else []


def _settings(new: Model, old: Model) -> list[Exhibit]:
    """Those that both models have. What only one has follows from a choice that is listed, or from another release."""
    ours, theirs = _settings_of(new), _settings_of(old)
    rows = [[key, str(theirs[key]), str(ours[key])] for key in ours if key in theirs and ours[key] != theirs[key]]
    if not rows:
        return []
    text = "These change the model too, so not every difference below comes from the runs."
    if len(rows) > MOST_ROWS:
        text += f" The first {MOST_ROWS} of {len(rows)} are listed."
    return [Exhibit("Settings that differ", text, table=[["setting", "before", "now"], *rows[:MOST_ROWS]])]


def _settings_of(model: Model) -> dict[str, Any]:
    summary = model.summary
    return {
        **flat_settings(summary["config"]),
        **{f"transform of {name}": facts["transform"] for name, facts in summary["quantities"].items()},
        **{f"fidelity of {name}": facts["fidelity"] for name, facts in summary["sources"].items()},
    }


def _level(model: Model, name: str, source: SourceFacts) -> Level | None:
    return next((each for each in model.quantities[name].levels if each.name == source.name), None)


def _doubted(model: Model, name: str, source: SourceFacts) -> set[int]:
    return {run["row"] for run in model.summary["quantities"][name].get("doubted", ()) if run["source"] == source.name}


def _runs_of(model: Model, name: str, source: SourceFacts) -> np.ndarray:
    level = _level(model, name, source)
    return np.full(len(source.codes), -1) if level is None else level.find(model.space.unit(source.codes))


def _earlier_copies(rows: np.ndarray) -> np.ndarray:
    """For each row, how many equal rows come before it."""
    kinds = np.unique(rows, axis=0, return_inverse=True)[1].ravel()
    return pd.Series(kinds).groupby(kinds).cumcount().to_numpy()
