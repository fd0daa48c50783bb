"""A source's outputs, checked against the meshes and times that come with them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfkit.data.columns import as_rows, check_row_order, named_columns, numbers
from mfkit.data.labels import labels_at, labels_of
from mfkit.data.source import Source
from mfkit.errors import MfkitError
from mfkit.mesh.cells import cell_means, checked_cells
from mfkit.mesh.domain import Domain
from mfkit.mesh.mesh import AXES, Mesh, turns_back

#: The name of the quantity in a bare array.
UNNAMED = "outputs"
_PER_RUN = ("nodes", "cells", "cell_types", "weights", "zones", "times")
#: The keys of a `Source` that describe its fields.
MESH_KEYS = (*_PER_RUN, "on_cells", "coordinates")


@dataclass(frozen=True, eq=False)
class Field:
    """The `values` (n, m) of n runs on one `domain`. A scalar is a field with one node."""

    values: np.ndarray
    domain: Domain


#: A field for each run, on that run's own domain; None for a run that has no values.
OwnFields = list[Field | None]


def each_run(fields: Field | OwnFields) -> OwnFields:
    return [Field(values[None], fields.domain) for values in fields.values] if isinstance(fields, Field) else fields


def for_quantity(setting: Any, name: str) -> Any:
    """A source's setting that is one value for all quantities, or a mapping from their names."""
    return setting.get(name) if isinstance(setting, Mapping) else setting


def fields_of(source: Source, count: int, unnamed: str = UNNAMED) -> dict[str, Field | OwnFields]:
    """The quantities of a source with `count` runs. A bare array gets the name `unnamed`."""
    check_row_order(
        f"The columns of source '{source.name}'", source.inputs, source.outputs, source.std, source.group, source.labels
    )
    columns = named_columns(source.outputs, f"The outputs of '{source.name}'")
    outputs = {unnamed: source.outputs} if columns is None else columns
    return {name: _quantity(source, name, values, count) for name, values in outputs.items()}


def _quantity(source: Source, name: str, given: Any, count: int) -> Field | OwnFields:
    what = f"'{name}' of source '{source.name}'"
    keys = {key: for_quantity(getattr(source, key), name) for key in MESH_KEYS}
    rows = _rows(given, keys["times"] is not None, what)
    if len(rows) != count:
        raise MfkitError(
            f"Source '{source.name}' has {count} rows of inputs but {len(rows)} of '{name}'. Give one per run."
        )
    if isinstance(rows, np.ndarray) and rows.shape[1] == 1:
        return Field(rows, Domain(Mesh(1)))
    own = {key: list(keys[key]) for key in _keys_per_run(keys, rows)}
    if isinstance(rows, np.ndarray) and not own:
        field = _field(rows, keys, what)
        return _unpadded(field) or field
    if "times" not in own:
        needed = ["nodes", *(key for key in ("cells", "weights", "zones") if keys[key] is not None)]
        is_ragged = isinstance(rows, list) and len({len(row) for row in rows if row is not None}) > 1
        if is_ragged and (lacking := [key for key in needed if key not in own]):
            raise MfkitError(f"The runs of {what} differ in size, so give `{lacking[0]}` as a list of {count}, too.")
    fields: OwnFields = []
    for row, label in enumerate(labels_at(labels_of(source, count), range(count))):
        of_run = keys | {key: entries[row] for key, entries in own.items()}
        if rows[row] is None or (not np.isfinite(rows[row]).any() and any(of_run[key] is None for key in own)):
            fields.append(None)
        else:
            fields.append(_own_field(rows[row], of_run, f"{what} in {label}"))
    return fields


def _rows(given: Any, has_times: bool, what: str) -> Any:
    """The values as (n, m) or, if they differ in length, as a list of (m,) or None."""
    if _is_sequence(given) and (isinstance(given, list | tuple) or getattr(given, "dtype", None) == np.dtype(object)):
        runs = list(given)
        if any(map(_is_sequence, runs)):
            runs = [numbers(run, what) if _is_sequence(run) else None for run in runs]
            if len({None if run is None else run.shape for run in runs}) > 1:
                return [None if run is None else run.ravel() for run in runs]
            given = runs
    values = numbers(given, what)
    is_series = values.ndim == 3 and (has_times or values.shape[2] == 1)
    return as_rows(values.reshape(len(values), -1) if is_series else values, what)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or (np.ndim(value) > 0 and not hasattr(value, "columns"))


def _keys_per_run(keys: dict[str, Any], rows: Any) -> set[str]:
    """Those of a mesh's keys that hold an entry for each run."""
    size, own = rows.shape[1] if isinstance(rows, np.ndarray) else None, set()
    for key in _PER_RUN:
        value = keys[key]
        if not _is_sequence(value) or len(value) != len(rows):
            continue
        shape = next((np.shape(entry) for entry in value if entry is not None), ())
        if key == "cell_types":
            is_own = "cells" in own
        elif key == "cells":
            is_own = len(shape) == 2
        else:  # with as many nodes as runs, a short row is one node's
            is_own = len(shape) == 2 or (
                len(shape) == 1 and (len(value) != size or (shape == (size,) and len(value) > 3))
            )
        if is_own:
            own.add(key)
    return own


def _field(values: np.ndarray, keys: dict[str, Any], what: str) -> Field:
    size, times = values.shape[1], keys["times"]
    if times is not None:
        times = numbers(times, f"The times of {what}").astype(float).ravel()
        if len(times) < 2 or size % len(times) or not (np.diff(times) > 0).all() or np.isinf(times).any():
            raise MfkitError(f"{what} needs two or more `times` that rise, and equally many values for each of them.")
        size //= len(times)
    return Field(values, replace(_domain(size, keys, what), times=times))


def _domain(size: int, keys: dict[str, Any], what: str) -> Domain:
    if size == 1:
        return Domain(Mesh(1))
    nodes, cells, types, weights, zones, _, on_cells, _ = (keys[key] for key in MESH_KEYS)
    if nodes is not None:
        nodes = as_rows(nodes, f"The nodes of {what}").astype(float, copy=False)
        if not np.isfinite(nodes).all():
            raise MfkitError(f"The nodes of {what} hold NaN or inf. Give every node finite coordinates.")
    if cells is not None:
        cells, types = checked_cells(cells, types, len(nodes) if on_cells and nodes is not None else size, what)
    if weights is not None:
        weights = numbers(weights, f"The weights of {what}").astype(float).ravel()
        if not (np.isfinite(weights) & (weights > 0)).all():
            raise MfkitError(f"The weights of {what} must all be positive and finite.")
        weights /= weights.mean()
    zones = None if zones is None else np.asarray(zones).astype(str, copy=False)
    places = ("cells", cells) if on_cells else ("nodes", nodes)
    for key, given in (places, ("weights", weights), ("zones", zones)):
        if given is not None and len(given) != size:
            raise MfkitError(f"{what} has {size} values per run but {len(given)} {key}. Give one for each value.")
    if not on_cells:
        return Domain(Mesh(size, nodes, cells, weights, zones, None if cells is None else types))
    if nodes is None or cells is None:
        raise MfkitError(f"{what} is `on_cells`, so it needs `nodes` and `cells`.")
    return Domain(
        Mesh(size, cell_means(cells, nodes), None, weights, zones), Mesh(len(nodes), nodes, cells, cell_types=types)
    )


def _own_field(values: np.ndarray, keys: dict[str, Any], what: str) -> Field | None:
    """One run. Along a single coordinate it is a history, unless it runs out and back."""
    if keys["nodes"] is not None and all(keys[key] is None for key in ("zones", "times")) and not keys["on_cells"]:
        nodes = as_rows(keys["nodes"], f"The nodes of {what}")
        if nodes.shape == (len(values), 1) and not turns_back(nodes[:, 0]):
            history = _history(nodes[:, 0].astype(float), values)
            is_in_space = str(np.ravel(keys["coordinates"])[0]).casefold().startswith(AXES)
            if history and is_in_space and _zigzags(history.values[0]):
                raise MfkitError(
                    f"{what} zigzags along its one coordinate, as both sides of a wing do, so it cannot be brought "
                    "onto the other runs' nodes. Give a second coordinate, or `zones` that label each side."
                )
            return history
    return _field(values[None], keys, what)


def _history(times: np.ndarray, values: np.ndarray) -> Field | None:
    """In the order of time, up to the last value. What a restart wrote again counts once, and a jump is kept."""
    if np.isinf(values).any() or np.isinf(times).any():
        return None
    known = np.flatnonzero(np.isfinite(times) & ~np.isnan(values))
    if len(np.unique(times[known])) < 2:
        return None
    rows = np.flatnonzero(np.isfinite(times[: known[-1] + 1]))
    times, values = times[rows], values[rows]
    if np.mean(np.diff(times) < 0) < 0.1:
        later = np.append(np.minimum.accumulate(times[::-1])[::-1][1:], np.inf)
        is_jump = (times == later) & (times == np.append(times[1:], np.inf))
        rows = np.flatnonzero((times < later) | is_jump)
    else:
        rows = np.argsort(times, kind="stable")
    times, values = times[rows], values[rows]
    repeats = np.arange(len(times)) - np.searchsorted(times, times)
    return Field(values[None], Domain(Mesh(1), times=times + repeats * 1e-12 * np.abs(times).max()))


def _zigzags(values: np.ndarray) -> bool:
    """Whether values jump up and down at most nodes, and by much of their range."""
    steps = np.diff(values)
    turns = np.mean(steps[1:] * steps[:-1] < 0) if len(values) >= 10 else 0
    return bool(turns > 0.4 and np.abs(steps).sum() > 3 * np.ptp(values))


def as_history(field: Field) -> Field | None:
    """The field with its one coordinate as its times, if that rises."""
    mesh = field.domain.flat
    if (
        mesh.nodes is None
        or mesh.nodes.shape[1] > 1
        or mesh.zones is not None
        or (np.diff(mesh.nodes[:, 0]) <= 0).any()
    ):
        return None
    return Field(field.values, Domain(Mesh(1), times=mesh.nodes[:, 0]))


def _unpadded(field: Field) -> OwnFields | None:
    """Histories whose ends differ, if they were filled up with NaN to one length."""
    if not np.isnan(field.values[:, -1]).any() or (history := as_history(field)) is None:
        return None
    known = ~np.isnan(field.values)
    lengths = np.where(known.any(axis=1), known.shape[1] - known[:, ::-1].argmax(axis=1), 0)
    counts = np.unique(lengths[lengths > 0], return_counts=True)[1]
    if len(counts) < 3 or counts.max() > counts.sum() / 2 or (known.sum(axis=1) < lengths).any():
        return None
    assert history.domain.times is not None
    return [_history(history.domain.times, values) for values in field.values]
