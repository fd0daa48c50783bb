"""Checking one source: its inputs as codes, and its usable runs of each quantity."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfkit.core.frame import Snapshots
from mfkit.core.metrics import node_means
from mfkit.core.rows import run_numbers
from mfkit.data.columns import numbers
from mfkit.data.gaps import filled_in
from mfkit.data.geometry.fields import for_quantity
from mfkit.data.inputs import Inputs
from mfkit.data.labels import counted, label_list, labels_at, trusted_rows
from mfkit.data.source import Source
from mfkit.errors import MfkitError
from mfkit.mesh.cells import part_of
from mfkit.mesh.mesh import Mesh


@dataclass(frozen=True, eq=False)
class SourceFacts:
    """What a model remembers of a source. `codes` (n, c) are its inputs as given; `failed` (n,) marks runs that lack
    an output. `box` (c, 2) is its range, and `declared` the stated part of that, NaN elsewhere.
    `labels` name the n runs, and are empty if those go by their rows."""

    name: str
    fidelity: float
    cost: float | None
    codes: np.ndarray
    failed: np.ndarray
    box: np.ndarray
    declared: np.ndarray
    independent_of: tuple[str, ...]
    labels: tuple[str, ...] = ()

    def name_runs(self, rows: Iterable[int]) -> str:
        """The source's `rows`, which count from 0, as a phrase for a message: "rows 3, 7" or "run03.vtu"."""
        return label_list(labels_at(self.labels, rows))

    def extent(self, inputs: Inputs) -> dict[str, Any]:
        """The fields `declared` and `ignores` of this source's levels."""
        return {
            "declared": None if np.isnan(self.declared).all() else inputs.unit_box(self.declared),
            "ignores": tuple(column for column, name in enumerate(inputs.owners) if name in self.independent_of),
        }


@dataclass(frozen=True, eq=False)
class Record:
    """One source's distinct, finite runs of one quantity, sorted by input, still on its nodes. See `Level`.

    `rows` (n,) holds each run's row in the source; for repeats that were merged, the first of them.
    `mesh` is the `kept` part of the `whole_mesh`. `scatter` (n,) is the noise variance of a single run, where `noise`
    is that of the mean of its repeats. `trusted` (n,) marks the runs that are never doubted.
    """

    source: SourceFacts
    rows: np.ndarray
    u: np.ndarray
    snapshots: Snapshots
    mesh: Mesh
    noise: np.ndarray | None
    exact: bool
    groups: np.ndarray | None
    whole_mesh: Mesh
    trusted: np.ndarray
    kept: np.ndarray | None = None
    filled: np.ndarray | None = None
    scatter: np.ndarray | None = None
    gradients: np.ndarray | None = None

    def only(self, keep: np.ndarray) -> "Record":
        """The runs at the indices `keep`, in their present order."""
        keep = np.sort(keep)
        names = ("rows", "u", "noise", "groups", "filled", "gradients", "scatter", "trusted")
        per_run = {name: values[keep] for name in names if (values := getattr(self, name)) is not None}
        return replace(self, snapshots=replace(self.snapshots, rows=self.snapshots.rows[keep]), **per_run)


def finite_rows(values: np.ndarray) -> np.ndarray:
    """Which rows of (n, m) are finite throughout."""
    return (
        np.array([np.isfinite(row).all() for row in values]) if values.shape[1] > 4096 else np.isfinite(values).all(1)
    )


def logarithm(values: np.ndarray, what: str, labels: Sequence[str] = ()) -> np.ndarray:
    """The `log` transform of (n, m) values, which must be positive where they are not missing."""
    if (bad := (np.isfinite(values) & (values <= 0)).any(1)).any():
        runs = label_list(labels_at(labels, np.flatnonzero(bad)))
        raise MfkitError(
            f"{what} is zero or negative in {runs}, so transform 'log' cannot be used. "
            "Remove those runs, or the transform."
        )
    with np.errstate(invalid="ignore"):
        return np.log(values, dtype=float)


def build_record(
    source: Source,
    facts: SourceFacts,
    u: np.ndarray,
    name: str,
    values: np.ndarray,
    mesh: Mesh,
    masks: tuple[np.ndarray, np.ndarray],
    log: bool,
    notes: list[str],
) -> Record:
    """Sort the runs, fill their gaps and merge repeats, with a line in `notes` for each such step.

    The `masks` say which runs (n,) and nodes (m,) are used.
    """
    what = f"'{name}' of source '{source.name}'"
    finite, kept = masks
    if not kept.all():
        values = values[:, kept]
        notes.append(f"{what} is masked at {np.sum(~kept):,} of its {mesh.size:,} nodes, which are left out.")
    if not finite.all():
        failed = facts.name_runs(np.flatnonzero(~finite))
        notes.append(f"{what} is missing or not finite in {failed}: left out of '{name}'.")
    rows = np.flatnonzero(finite)
    noise = _stated_noise(source, name, len(u), rows)
    exact = noise is not None and not noise[rows].any()
    if log:
        noise = None if noise is None else noise / node_means(values.T**2).clip(1e-300)
        values = logarithm(values, what, facts.labels)
    noise = None if exact else noise
    groups = _groups(source, len(u))

    missing = None
    if len(gappy := np.flatnonzero(finite & ~finite_rows(values))):
        missing, values = np.isnan(values), values.copy()
        values[rows] = filled_in(values[rows], u[rows])
        lacking = counted(missing[gappy].sum(), "value")
        notes.append(f"{what} lacks {lacking} in {facts.name_runs(gappy)}: the other values of those runs are used.")

    label = run_numbers(u[rows])
    first = rows[np.unique(label, return_index=True)[1]]
    snapshots = Snapshots(values, first)
    if len(first) == len(rows):
        noise = scatter = None if noise is None else noise[first]
    else:
        merged, noise, counts, differing = _merge(values[rows], label, None if noise is None else noise[rows])
        scatter = None if noise is None else noise * counts
        snapshots, repeats = Snapshots(merged, np.arange(len(first))), facts.name_runs(np.setdiff1d(rows, first))
        if exact and differing is not None:
            raise MfkitError(
                f"{what} differs between {facts.name_runs(rows[label == differing])}, which have the same inputs, "
                "though std=0 declares the source exact. Remove one of them, or remove `std` to treat this as noise."
            )
        treated = "counted once" if differing is None else "averaged, and their scatter is treated as noise"
        notes.append(f"{what} repeats earlier inputs in {repeats}: repeats are {treated}.")
    groups, filled = (None if each is None else each[first] for each in (groups, missing))
    trusted = np.bincount(label, trusted_rows(source, len(u))[rows]) > 0
    record = Record(facts, first, u[first], snapshots, mesh, noise, exact, groups, mesh, trusted, None, filled, scatter)
    return record if kept.all() else replace(record, mesh=part_of(mesh, kept), kept=kept)


def _stated_noise(source: Source, name: str, count: int, rows: np.ndarray) -> np.ndarray | None:
    if (given := for_quantity(source.std, name)) is None:
        return None
    std = numbers(given, f"`std` of source '{source.name}'").astype(float).ravel()
    if len(std) in (1, count):
        std = np.broadcast_to(std, count)
        if (np.isfinite(std[rows]) & (std[rows] >= 0)).all():
            return std**2
    raise MfkitError(f"`std` of source '{source.name}' must be one number or one per run, none empty or negative.")


def _groups(source: Source, count: int) -> np.ndarray | None:
    if source.group is None:
        return None
    labels = np.asarray(source.group).astype(str)
    if labels.shape != (count,):
        raise MfkitError(f"`group` of source '{source.name}' must be one label for each of its {count} runs.")
    return np.unique(labels, return_inverse=True)[1]


def _merge(
    values: np.ndarray, label: np.ndarray, noise: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray, int | None]:
    """The mean of each label's rows, its noise variance, their number, and any label whose rows really differ.

    Exact copies are no evidence: they count once.
    """
    order = np.argsort(label, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(label[order])) + 1)
    merged, variance = values[[rows[0] for rows in members]], np.ones(len(members))
    if noise is not None:
        variance = noise[[rows[0] for rows in members]]
    squares, counts = np.zeros(len(members)), np.ones(len(members))
    for index, rows in enumerate(members):
        if len(rows) > 1:
            rows = rows[np.unique(values[rows], axis=0, return_index=True)[1]]
            weights = np.ones(len(rows)) if noise is None else 1 / noise[rows].clip(1e-300)
            merged[index], variance[index] = (weights / weights.sum()) @ values[rows], 1 / weights.sum()
            squares[index], counts[index] = values[rows].var(0, dtype=float).mean() * len(rows), len(rows)
    differ = squares.max() > 1e-10 * merged.var(0, dtype=float).mean()
    if not differ:
        return merged, None if noise is None else variance, counts, None
    return (
        merged,
        variance * (squares.sum() / (counts - 1).sum() if noise is None else 1),
        counts,
        int(squares.argmax()),
    )
