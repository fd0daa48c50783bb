"""Predictions on their meshes, and their forms as a table, as arrays and on another mesh."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mfkit.data.geometry.geometry import usual_coordinates
from mfkit.errors import MfkitError
from mfkit.mesh.cells import known_weights, tiling_of
from mfkit.mesh.domain import Domain, passage
from mfkit.mesh.identity import equal
from mfkit.mesh.mesh import Mesh
from mfkit.mesh.meshing import with_lines
from mfkit.mesh.transfer import Transfer
from mfkit.readers.table import ZONE

PREDICTIONS = "a prediction"  # the kind of file that `predict` and `export` write


@dataclass(frozen=True, eq=False)
class Result:
    """One quantity's `mean` and `std` (n, m), on a domain for each row, whose `coordinates` have these names.

    The domain `moves` if it is predicted too, and is otherwise the same in all rows.
    """

    mean: np.ndarray
    std: np.ndarray | None
    domains: list[Domain]
    coordinates: tuple[str, ...]
    moves: bool = False

    @property
    def is_field(self) -> bool:
        return self.mean.shape[1] > 1

    def places(self) -> np.ndarray:
        """The coordinates (n, m, k) of the values, if they have any."""
        return np.array([domain.flat.nodes for domain in self.domains])

    def integral(self, row: int) -> float | None:
        """Over the mesh's cells, if it has any, at the last time. Those with a masked node do not count."""
        domain = self.domains[row].spatial()
        tiling, values = tiling_of(with_lines(domain.grid)), self.mean[row, -domain.mesh.size :]
        if tiling is None or tiling.dimension == 0:
            return None
        known = ~np.isnan(values)
        return float(values[known] @ known_weights(tiling, known, bool(domain.carrier))[known])


@dataclass(frozen=True, eq=False)
class Predictions:
    """`inputs` and `support` have one entry per row."""

    inputs: Mapping[str, np.ndarray]
    results: Mapping[str, Result]
    support: np.ndarray

    def fields(self) -> dict[str, Result]:
        """The quantities that are no scalars. One file holds one mesh, so they must share theirs."""
        fields = {name: result for name, result in self.results.items() if result.is_field}
        if not _on_one_grid(list(fields.values())):
            raise MfkitError(f"{', '.join(fields)} are on different meshes. Write .npz, or choose with --only NAME.")
        return fields


def _on_one_grid(fields: list[Result]) -> bool:
    domains = [field.domains[0].spatial() for field in fields]
    return all(each.grid.matches(domains[0].grid) and equal(each.times, domains[0].times) for each in domains)


def as_table(predictions: Predictions) -> dict[str, np.ndarray]:
    """A row per prediction or, with fields, a row per prediction and node."""
    fields, count = list(predictions.fields().values()), len(predictions.support)
    size = fields[0].mean.shape[1] if fields else 1
    if any(field.mean.shape[1] != size for field in fields):
        raise MfkitError("Values on points and on cells do not fit one table. Write .vtu, or choose with --only NAME.")
    columns = [(name, np.repeat(values, size)) for name, values in predictions.inputs.items()]
    if fields:
        mesh, axes = fields[0].domains[0].flat, fields[0].coordinates
        columns.append(("node", np.tile(np.arange(size), count)))
        if mesh.nodes is not None:
            prefix = "" if {*predictions.inputs, *predictions.results}.isdisjoint(axes) else "node_"
            columns += zip([prefix + axis for axis in axes], np.vstack(list(fields[0].places())).T, strict=True)
        columns += [] if mesh.zones is None else [(ZONE, np.tile(mesh.zones, count))]
    for name, result in predictions.results.items():
        for suffix, values in (("", result.mean), ("_std", result.std)):
            columns += [] if values is None else [(name + suffix, np.broadcast_to(values, (count, size)).ravel())]
    return _unique_names([*columns, ("support", np.repeat(predictions.support, size))])


def _unique_names(columns: list[tuple[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Where two columns want one name, the later gets an underscore after it."""
    named: dict[str, np.ndarray] = {}
    for name, column in columns:
        while name in named:
            name += "_"
        named[name] = column
    return named


def as_arrays(predictions: Predictions) -> dict[str, np.ndarray]:
    """`outputs` and `std` (n, m) hold the quantities side by side, each as wide as its entry in `output_sizes`."""
    results = list(predictions.results.values())
    arrays = {
        "inputs": np.column_stack(list(predictions.inputs.values())),
        "input_names": np.array(list(predictions.inputs)),
        "outputs": _side_by_side([result.mean for result in results]),
        "output_names": np.array(list(predictions.results)),
        "output_sizes": np.array([result.mean.shape[1] for result in results]),
        "support": predictions.support,
    }
    if results[0].std is not None:
        arrays["std"] = _side_by_side([result.std for result in results if result.std is not None])
    fields = [result for result in results if result.is_field]
    if fields and _on_one_grid(fields) and len({field.mean.shape for field in fields}) == 1:
        arrays = _mesh_arrays(fields[0]) | arrays
    return arrays


def _mesh_arrays(field: Result) -> dict[str, np.ndarray]:
    """The first row's mesh. If it is not that of all rows, also the nodes of each, together and by coordinate."""
    domains = [domain.spatial() for domain in field.domains]
    mesh = {key: getattr(domains[0].mesh, key) for key in ("nodes", "cells", "cell_types", "zones")}
    arrays = {key: array for key, array in mesh.items() if array is not None}
    if domains[0].times is not None:
        arrays["times"] = np.array([domain.times for domain in domains])
    if field.moves and "nodes" in arrays:
        arrays["shapes"] = np.array([domain.mesh.nodes for domain in domains])
        arrays = dict(zip(field.coordinates, np.moveaxis(arrays["shapes"], 2, 0), strict=False)) | arrays
    return arrays


def _side_by_side(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def carried(name: str, result: Result, target: Mesh) -> tuple[Result, Transfer | None]:
    """A field interpolated onto `target` from its predicted domain, and the transfer in space that reached farthest."""
    if result.domains[0].flat.nodes is None:
        raise MfkitError(f"'{name}' was fitted without the coordinates of its nodes, so it cannot go onto a mesh.")
    count = len(result.mean)
    means, stds, domains, worst = [], [], [], None
    for rows in [slice(row, row + 1) for row in range(count)] if result.moves else [slice(0, count)]:
        way = passage(result.domains[rows.start], Domain(target))
        means.append(way.apply(result.mean[rows]))
        if result.std is not None:
            stds.append(way.for_errors().apply(result.std[rows]))
        domains += [way.target] * len(means[-1])
        if worst is None or (way.in_space and way.in_space.distance > worst.distance):
            worst = way.in_space
    coordinates = usual_coordinates(domains[0])
    coordinates = result.coordinates if len(result.coordinates) == len(coordinates) else coordinates
    return Result(
        np.vstack(means),
        np.vstack(stds) if stds else None,
        domains,
        coordinates,
        result.moves and domains[0].spatial().times is not None,
    ), worst
