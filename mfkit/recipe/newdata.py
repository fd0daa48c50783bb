"""New files for a fitted model: inputs to predict at, runs to judge it by, fresh cheap runs, and other meshes."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from mfkit.core.rows import same_rows
from mfkit.data.source import Source
from mfkit.errors import MfkitError
from mfkit.mesh.mesh import Mesh
from mfkit.mesh.meshing import traced
from mfkit.readers.reading import Reading
from mfkit.recipe.adjust import Log, load
from mfkit.recipe.blocks import mesh_of, with_stored_cells
from mfkit.recipe.runs import read_inputs
from mfkit.recipe.sources import Loaded, load_source


def read_queries(path: Path, reading: Reading, log: Log) -> tuple[dict[str, np.ndarray], list[str]]:
    """The inputs (n,) in a file, whatever else it holds, and what messages call each of the n rows."""
    reading = replace(reading.of_table_of_runs(), outputs=[])
    table = load(path, reading, log)
    return read_inputs(table, reading, log, known=True), [f"{table.row_word} {row}" for row in table.rows.tolist()]


def read_new_runs(path: Path, reading: Reading) -> Loaded:
    return load_source(path.name, {"path": [{"path": path}]}, Path(), reading)


def read_fresh(path: Path, reading: Reading, queries: Mapping[str, np.ndarray]) -> Source:
    """A cheap source's runs at `queries`. Rows pair by value, or by position if the file has no inputs."""
    count = len(next(iter(queries.values())))
    table = load(path, replace(reading.of_table_of_runs(), inputs=[]), Log())
    if "inputs" not in table.arrays and not any(map(table.find, reading.inputs)) and "x0" not in table.columns:
        if count > 1:
            return Source(queries, {name: table.numbers(name) for name in reading.outputs if table.find(name)})
        constants = {key: column[0].item() for key, column in queries.items()}
        reading = replace(reading, constants=constants, files=[key for key in reading.files if table.find(key)])
    loaded = read_new_runs(path, reading)
    rows = _paired(path, loaded.source.inputs, queries)
    source = Source(queries, {}, name=path.name, labels=np.array(loaded.source.labels)[rows])
    return Loaded(source, {name: stack.rows(rows) for name, stack in loaded.stacks.items()}, loaded.log).finished()


def _paired(path: Path, runs: Mapping[str, np.ndarray], queries: Mapping[str, np.ndarray]) -> np.ndarray:
    """For each query, the run with its inputs, to five digits."""
    count, columns = len(next(iter(queries.values()))), []
    for name, values in runs.items():
        both = np.concatenate([queries[name], values])
        scaled = np.unique(both, return_inverse=True)[1] if both.dtype.kind == "U" else both / (np.abs(both).max() or 1)
        columns.append(scaled)
    points = np.column_stack(columns)
    rows = same_rows(points[count:], points[:count], 1e-5)
    if (rows < 0).any():
        row = int(np.argmax(rows < 0))
        at = ", ".join(f"{name}={column[row]}" for name, column in queries.items())
        raise MfkitError(f"{path} has no run at row {row + 1} of the inputs ({at}). Give it a run for every row.")
    return rows


def read_other_mesh(path: Path, log: Log, names: tuple[str, ...] = ()) -> Mesh:
    """The nodes and cells of a mesh file, of arrays named `nodes` and `cells`, or of columns of coordinates.

    Those are x, y and z, unless the file has a column for each of the model's `names`.
    """
    table = load(path, Reading(), log)
    if "nodes" in table.arrays:
        nodes = table.arrays["nodes"].reshape(len(table.arrays["nodes"]), -1)
        if nodes.dtype == object or not np.isfinite(nodes).all():
            raise MfkitError(f"{path}: `nodes` must be finite numbers.")
        return with_stored_cells(Mesh(len(nodes), nodes.astype(float)), table)
    mesh = mesh_of(table, Reading(known_coordinates=[names]))
    if mesh.nodes is None:
        raise MfkitError(f"{path} has no coordinates. Give a mesh file, or a table with columns x, y and z.")
    return traced(mesh)
