"""Named arrays as a table with a row per run."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from mfkit.errors import MfkitError, unknown
from mfkit.readers.dimensions import by_dimensions
from mfkit.readers.reading import Reading
from mfkit.readers.table import Table, matching, numbered
from mfkit.readers.variables import Variable, decoded

Arrays = dict[str, np.ndarray]
_OF_THE_MESH = ("nodes", "cells", "cell_types", "weights", "zones")
_NAMES = ("input_names", "output_names", "output_sizes")


def tabulate_arrays(path: Path, stored: Mapping[str, Variable], reading: Reading) -> Table:
    """The arrays with one entry per run as columns, and all of them as the table's `arrays`."""
    variables = {name: decoded(each) for name, each in _by_short_name(stored, reading).items()}
    problems = {name: f"{path}: '{name}' {each.problem}" for name, each in variables.items() if each.problem}
    for name in (*reading.wanted, "inputs", "outputs", *_OF_THE_MESH):
        if found := problems.keys() & matching(name, variables):
            raise MfkitError(problems[min(found)])
    variables = {name: each for name, each in variables.items() if not each.problem}
    usable = _present([*reading.wanted, "inputs"], variables) if reading.wanted else variables
    if problems and not usable:  # what is wanted may be inside, as the columns of a MATLAB table are
        raise MfkitError(next(iter(problems.values())))
    table = _tabulate(path, variables, reading)
    used = [name for name in variables if not reading.wanted or name in _present(reading.wanted, variables)]
    notes = [f"'{name}' {note}" for name in used for note in variables[name].notes]
    units = {name: each.unit for name, each in variables.items() if each.unit}
    return replace(table, units=units, unreadable=problems).noting(*notes)


def _by_short_name(stored: Mapping[str, Variable], reading: Reading) -> dict[str, Variable]:
    """Each variable under the last part of its path, where that is unique. The fields of records are variables."""
    flat: dict[str, Variable] = {}
    for name, each in stored.items():
        if keys := each.values.dtype.names:
            flat |= {f"{name}/{key}": Variable(each.values[key]) for key in keys}
        else:
            flat[name] = each
    ends = [name.rsplit("/", 1)[-1] for name in flat]
    return {
        end if ends.count(end) == 1 and name not in reading.wanted else name: each
        for (name, each), end in zip(flat.items(), ends, strict=True)
    }


def _present(names: list[str], among: Mapping[str, object]) -> list[str]:
    return [found[0] for name in names if (found := matching(name, among))]


def _tabulate(path: Path, variables: dict[str, Variable], reading: Reading) -> Table:
    arrays, has_rows, apart = _arranged(path, variables, reading)
    arrays = _split_matrices(path, {name: _plain(name, array) for name, array in arrays.items()}, reading)
    inputs = _present(reading.in_file(reading.inputs or [str(name) for name in arrays.get("input_names", ())]), arrays)
    outputs = _present(reading.in_file(reading.outputs), arrays)
    notes: list[str] = []
    if not has_rows:
        arrays, notes = _flatten_grid(path, arrays, inputs, outputs)
    if reading.wanted and not inputs + outputs and not reading.files:
        raise MfkitError(f"{path}: {unknown('array', reading.wanted[0], arrays)}")
    if not any(map(len, arrays.values())):
        raise MfkitError(f"{path} holds no arrays of numbers.")
    counted = (inputs + outputs or [name for name in arrays if len(arrays[name])])[0]
    count = len(arrays[counted])
    if not count:
        raise MfkitError(f"{path} holds no runs. Write it again.")
    for name in inputs + outputs:
        array = arrays[name]
        if len(array) != count and array.ndim > 1 and array.shape[-1] == count:
            arrays[name] = np.moveaxis(array, -1, 0)
            notes.append(f"'{name}' {array.shape} has its runs along the last axis")
        elif len(array) != count:
            raise MfkitError(
                f"{path}: '{name}' has shape {array.shape}, but '{counted}' has {count} runs. "
                "Give every input and output one entry per run."
            )
    arrays |= _shared_coordinates(arrays, outputs, reading) if inputs else {}
    apart = {*apart, *_NAMES, *_OF_THE_MESH} - {*inputs, *outputs}
    columns = {name: array for name, array in arrays.items() if len(array) == count and name not in apart}
    columns = {name: array.reshape(count, -1) if array.ndim > 2 else array for name, array in columns.items()}
    return replace(numbered(path, columns), arrays=arrays, notes=tuple(notes))


def _arranged(path: Path, variables: dict[str, Variable], reading: Reading) -> tuple[Arrays, bool, set[str]]:
    """The arrays; whether the names of their dimensions gave them a row per run; and those that then have none."""
    inputs = _present([*reading.in_file([*reading.inputs, *reading.files]), "inputs"], variables)
    outputs = _present([*reading.in_file(reading.outputs), "outputs"], variables)
    is_only_a_mesh = "nodes" in variables and not reading.wanted and not inputs
    arranged = None if is_only_a_mesh else by_dimensions(path, variables, inputs, outputs)
    if arranged is None:
        return {name: each.values for name, each in variables.items()}, False, set()
    per_run, others = arranged
    return per_run | others, True, set(others)


def _plain(name: str, array: np.ndarray) -> np.ndarray:
    """One number as a list, a matrix of one column as a list, and cells padded with -1 where they have gaps."""
    if name == "cells" and array.dtype.kind == "f":
        array = np.nan_to_num(array, nan=-1)
    return np.atleast_1d(array[:, 0] if array.ndim == 2 and array.shape[1] == 1 and name != "nodes" else array)


def _shared_coordinates(arrays: Arrays, outputs: list[str], reading: Reading) -> Arrays:
    """The coordinates that are stored once per run, as in a struct array, as one list if all runs have the same."""
    shared = {}
    for name in _present(reading.coordinates, arrays):
        array = arrays[name]
        if array.ndim > 1 and min(array.shape[:2]) > 3 and any(array.shape == arrays[each].shape for each in outputs):
            shared[name] = array[0].ravel() if (array == array[0]).all() else array
    return shared


def _split_matrices(path: Path, arrays: Arrays, reading: Reading) -> Arrays:
    """Name the columns of `inputs`, and `outputs` or its columns, as the file or else the recipe does."""
    arrays = dict(arrays)
    if path.suffix.lower() == ".npy":  # one array without a name: a run's field, or inputs to predict at
        arrays = {"outputs" if reading.outputs else "inputs": arrays["values"]} if arrays else {}
    if "inputs" in arrays:
        matrix = arrays.pop("inputs")
        matrix = matrix[:, None] if matrix.ndim == 1 else matrix
        given = [name for name in reading.inputs if name not in (*reading.constants, *reading.independent_of)]
        given = [name for name in reading.in_file(given) if name not in arrays]
        names = list(arrays.get("input_names", given or [f"x{i}" for i in range(matrix.shape[1])]))
        if len(given) == len(names) and given == [f"x{i}" for i in range(len(given))] and set(given) != set(names):
            names = given  # a model of bare arrays takes its inputs by position
        if matrix.shape == (len(names), 1) and len(names) > 1:
            matrix = matrix.T
        arrays = {**_named(path, "inputs", matrix, names), **arrays, "input_names": np.array(names, object)}
    lacking = [name for name in reading.in_file(reading.outputs) if not matching(name, arrays)]
    names = list(arrays.get("output_names", lacking))
    if "outputs" in arrays and len(names) == 1:
        arrays[names[0]] = arrays.pop("outputs")
    elif "outputs" in arrays and names and len(arrays.get("output_sizes", ())) == len(names):
        parts = np.split(arrays.pop("outputs"), np.cumsum(arrays["output_sizes"])[:-1], axis=-1)
        arrays |= {name: part[:, 0] if part.shape[1] == 1 else part for name, part in zip(names, parts, strict=True)}
    elif "outputs" in arrays and names:
        arrays |= _named(path, "outputs", arrays.pop("outputs"), names)
    return arrays


def _named(path: Path, what: str, matrix: np.ndarray, names: list[str]) -> Arrays:
    if matrix.ndim != 2 or matrix.shape[1] != len(set(names)) or len(set(names)) != len(names):
        raise MfkitError(
            f"{path}: '{what}' has shape {matrix.shape}, but needs a row per run and one column for each of "
            f"{', '.join(map(str, names))}. Store the names of its columns as '{what[:-1]}_names'."
        )
    return {str(name): column for name, column in zip(names, matrix.T, strict=True)}


def _flatten_grid(path: Path, arrays: Arrays, inputs: list[str], outputs: list[str]) -> tuple[Arrays, list[str]]:
    """A lookup table, with an axis per input or with inputs as meshgrid makes them, as one run per entry."""
    if len(inputs) < 2 or not outputs:
        return arrays, []
    shape = arrays[outputs[0]].shape
    if len(shape) > 1 and all(arrays[name].shape == shape for name in inputs):
        return {name: array.ravel() for name, array in arrays.items() if array.shape == shape}, []
    sizes = [arrays[name].size for name in inputs]
    if sorted(sizes) != sorted(shape):
        return arrays, []
    if len(set(sizes)) < len(sizes):
        if not all(arrays[name].dtype.kind != "O" and (np.diff(arrays[name]) > 0).all() for name in inputs):
            return arrays, []
        raise MfkitError(
            f"{path}: '{outputs[0]}' {shape} looks like a grid over {', '.join(inputs)}, but its shape does not tell "
            "which axis is which. Save the inputs in that same shape, as meshgrid or ndgrid makes them."
        )
    axes = [inputs[sizes.index(size)] for size in shape]
    grid = np.meshgrid(*(arrays[name] for name in axes), indexing="ij")
    gridded = {**dict(zip(axes, grid, strict=True)), **{n: a for n, a in arrays.items() if a.shape == shape}}
    return {name: array.ravel() for name, array in gridded.items()}, [f"read as a grid over {', '.join(axes)}"]
