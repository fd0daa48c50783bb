"""Checking a source's derivatives, and bringing them to the unit inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mfkit.core.rows import same_rows
from mfkit.core.subset import some_rows
from mfkit.data.columns import as_rows, check_row_order, named_columns, numbers
from mfkit.data.inputs import Inputs
from mfkit.data.labels import counted
from mfkit.data.matching import independent_inputs
from mfkit.data.records import Record, SourceFacts
from mfkit.data.source import Source
from mfkit.errors import MfkitError, unknown

#: Of one source, its runs and derivatives together. Each is a row of an exact GP.
MOST_ROWS = 1000
_MOST_NOISE = 0.2
_DIVERGED = 50  # a derivative by a unit input over the range of the values, and over most other derivatives


def given_gradients(source: Source, facts: SourceFacts, inputs: Inputs, names: Sequence[str]) -> dict[str, np.ndarray]:
    """For those of the source's quantities `names` that have any, the derivatives (n, inputs); NaN where unknown."""
    given, what = source.gradients, f"`gradients` of source '{source.name}'"
    if given is None:
        return {}
    if not isinstance(given, Mapping) or (len(names) == 1 and given.keys() <= set(inputs.names)):
        if len(names) > 1:
            raise MfkitError(f"{what} must name their quantity, as in {{'{names[0]}': derivatives}}.")
        given = {names[0]: given}
    for name in given.keys() - set(names):
        raise unknown(f"quantity in {what}:", name, names)
    check_row_order(f"The inputs and {what}", source.inputs, dict(given))
    tables = {name: table for name, table in given.items() if table is not None}
    return {name: _by_input(table, source, len(facts.codes), inputs, what) for name, table in tables.items()}


def _by_input(table: Any, source: Source, count: int, inputs: Inputs, what: str) -> np.ndarray:
    columns = named_columns(table, what)
    if columns is None:
        array = as_rows(table, what)
        columns = dict(zip(_column_order(source, inputs, array.shape[1], what), array.T, strict=True))
    numeric = [name for name in inputs.names if name not in (*inputs.categories, *independent_inputs(source))]
    found, seen = np.full((count, len(inputs.names)), np.nan), set()
    for label, column in columns.items():
        name, values = input_of(label, inputs.names), numbers(column, what)
        if values.shape != (count,):
            raise MfkitError(f"{what} must have a row for each of its {count} runs, with NaN where a run has none.")
        if name in inputs.categories and not np.nan_to_num(values).any():
            continue
        if name not in numeric:
            raise unknown(f"numeric input in {what}:", label, numeric)
        if name in seen:
            raise MfkitError(f"{what} has two columns for the input '{name}'. Give one, for each quantity.")
        seen.add(name)
        found[:, inputs.names.index(name)] = np.where(np.isfinite(values), values, np.nan)
    return found


def input_of(label: str, names: Sequence[str]) -> str | None:
    """The input that a column of derivatives is named for, as `mach` and `dCD_dmach` are for `mach`."""
    fitting = [name for name in names if label == name or label.endswith((f"_{name}", f"_d{name}", f"/d{name}"))]
    return max(fitting, key=len, default=None)


def _column_order(source: Source, inputs: Inputs, width: int, what: str) -> list[str]:
    """The inputs of a bare array's columns: the source's own, with or without its categories."""
    named = named_columns(source.inputs, f"The inputs of '{source.name}'")
    own = list(named or (name for name in inputs.names if name not in (*source.constants, *independent_inputs(source))))
    numeric = [name for name in own if name not in inputs.categories]
    if width not in (len(own), len(numeric)):
        raise MfkitError(
            f"{what} must have a row per run and a column for each of {', '.join(numeric)}, but there are "
            f"{counted(width, 'column')}. Put NaN where a derivative is unknown."
        )
    return own if width == len(own) else numeric


def with_gradients(
    record: Record, name: str, given: np.ndarray, inputs: Inputs, log: bool, notes: list[str], warnings: list[str]
) -> Record:
    """The record of the quantity `name`, with the `given` derivatives (n, inputs) of its source's rows."""
    source = record.source
    what = f"'{name}' of source '{source.name}'"
    if record.whole_mesh.size > 1:
        raise MfkitError(f"{what} is a field, but `gradients` are taken for scalars only. Leave its gradients out.")
    owners = [inputs.names.index(owner) for owner in inputs.owners]
    rates = 1e20 * inputs.unit(source.codes + 1e-20j).imag  # of each unit column by its own input
    # A periodic input has two columns, which share its derivative along their circle.
    squares = rates**2 @ np.equal.outer(owners, owners)
    gradients = _mean_by_run(
        given[:, owners] * rates / squares, same_rows(record.u, inputs.unit(source.codes)), len(record.u)
    )
    y = record.snapshots.block(slice(None)).astype(float)
    if log:
        gradients /= np.exp(y)

    if record.noise is not None:
        gradients[record.noise > _MOST_NOISE**2 * y.var()] = np.nan
        warnings.append(
            f"{what} has noise. Runs with `gradients` are fitted as exact all the same, unless their noise exceeds "
            f"{_MOST_NOISE:g} of the standard deviation of all runs: then their gradients are left out."
        )
    if (diverged := _diverged(gradients, y) & ~record.trusted).any():
        gradients[diverged] = np.nan
        warnings.append(
            f"The `gradients` of {what} are far too steep for its values in {source.name_runs(record.rows[diverged])}, "
            "as if the adjoint diverged, and are left out there. If they are right, list those runs in `trusted`."
        )
    known = np.isfinite(gradients)
    if (factor := _disagreement(record.u, y[:, 0], gradients)) is not None:
        warnings.append(
            f"From run to run, {what} changes by {factor:.3g} times what its `gradients` say. "
            "Check their sign and units: they are used as they are."
        )
    order = some_rows(len(known), len(known))
    gradients[order[len(known) + np.cumsum(known[order].sum(1)) > MOST_ROWS]] = np.nan
    used = np.isfinite(gradients)
    if used.sum() < known.sum():
        warnings.append(
            f"Only {used.sum():,} of the {known.sum():,} derivatives of {what} are used, since a source may have "
            f"{MOST_ROWS:,} runs and derivatives together. To choose them yourself, set the others to NaN."
        )
    notes.append(f"{what} is fitted with {counted(used.sum(), 'derivative')}, of {counted(used.any(1).sum(), 'run')}.")
    return replace(record, gradients=gradients) if used.any() else record


def _mean_by_run(values: np.ndarray, runs: np.ndarray, count: int) -> np.ndarray:
    """The mean (count, d) of the known `values` (n, d) over the rows of each of the `runs` (n,), where -1 is none."""
    sums, counts = np.zeros((2, count + 1, values.shape[1]))
    np.add.at(sums, runs, np.nan_to_num(values))
    np.add.at(counts, runs, np.isfinite(values))
    return (sums / np.where(counts > 0, counts, np.nan))[:count]


def _diverged(gradients: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Which runs (n,) have a derivative that neither the values `y` nor most other runs come near."""
    sizes = np.abs(np.nan_to_num(gradients)).max(axis=1)
    usual = np.median(sizes[sizes > 0]) if sizes.any() else 0.0
    return sizes > _DIVERGED * max(np.ptp(y), usual)


def _disagreement(u: np.ndarray, y: np.ndarray, gradients: np.ndarray) -> float | None:
    """The factor between the changes of `y` and those that the trapezoid rule expects, if clear and far from 1."""
    rows = np.flatnonzero(np.isfinite(gradients).all(1))[:MOST_ROWS]
    if len(rows) < 5:
        return None
    from scipy.spatial import cKDTree

    others = rows[cKDTree(u[rows]).query(u[rows], [2, 3])[1]].ravel()
    rows = rows.repeat(2)
    seen, expected = y[others] - y[rows], ((gradients[others] + gradients[rows]) / 2 * (u[others] - u[rows])).sum(1)
    if not (seen @ expected) ** 2 > 0.8 * (seen @ seen) * (expected @ expected):
        return None
    factor = float(seen @ expected / (expected @ expected))
    return None if 1 / 3 < factor < 3 else factor
