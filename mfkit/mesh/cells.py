"""The geometry of cells (c, corners), whose nodes are in VTK's order and whose short rows are padded with -1."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from mfkit.errors import MfkitError
from mfkit.mesh.cell_types import POLYGON, CellType, cell_type, dimensions, first_unknown, guess_types, kinds, unit
from mfkit.mesh.mesh import Mesh

_GAUSS_POINTS = 50_000
"""How many are worked on at once."""


@dataclass(frozen=True, eq=False)
class Tiling:
    """A mesh that has `nodes` (m, k), `cells` (c, corners) and their `types` (c,).

    Only the cells of the highest dimension count in sizes and integrals: faces among solids are their boundary.
    """

    nodes: np.ndarray
    cells: np.ndarray
    types: np.ndarray

    @cached_property
    def dimension(self) -> int:
        """1 for lines, 2 for faces, 3 for solids."""
        return int(dimensions(self.cells, self.types).max(initial=0))

    def take(self, rows: np.ndarray) -> "Tiling":
        """With the cells that have these numbers (r,)."""
        return Tiling(self.nodes, self.cells.take(rows, axis=0), self.types[rows])

    def highest(self) -> "Tiling":
        """With only the cells of the highest dimension."""
        return self.take(np.flatnonzero(dimensions(self.cells, self.types) == self.dimension))

    def by_type(self) -> Iterator[tuple[CellType, np.ndarray, np.ndarray]]:
        """Each type of the highest dimension, with the rows (r,) that have it and those cells without padding."""
        for number, count, rows in kinds(self.cells, self.types):
            kind = cell_type(number, count)
            if kind and kind.element.dimension == self.dimension:
                yield kind, rows, self.cells.take(rows, axis=0)[:, :count]


def tiling_of(mesh: Mesh) -> Tiling | None:
    """None if the mesh has no cells."""
    if mesh.nodes is None or mesh.cells is None or not len(mesh.cells):
        return None
    types = guess_types(mesh.nodes, mesh.cells) if mesh.cell_types is None else mesh.cell_types
    return Tiling(mesh.nodes, mesh.cells, types)


def checked_cells(cells: Any, types: Any, size: int, what: str) -> tuple[np.ndarray, np.ndarray | None]:
    """A user's arrays of cells among `size` nodes, and of one type for all cells or one for each, if stated."""
    try:
        cells = np.asarray(cells)
    except ValueError:
        raise MfkitError(f"The cells of {what} differ in length. Pad the short ones with -1.") from None
    if cells.ndim != 2 or cells.dtype.kind not in "iuf" or not _are_whole(cells, -1, size):
        raise MfkitError(f"The cells of {what} must have a row per cell, of node numbers from 0 to {size - 1}.")
    cells = cells.astype(np.int64, copy=False)
    if types is None:
        return cells, None
    types = np.ravel(types)
    if len(types) not in (1, len(cells)) or types.dtype.kind not in "iuf" or not _are_whole(types, 0, 256):
        raise MfkitError(f"The cell types of {what} must be VTK's numbers: one, or one for each of {len(cells)} cells.")
    types = np.broadcast_to(types, len(cells)).astype(np.uint8)
    if unknown := first_unknown(cells, types):
        raise MfkitError(
            f"The cells of {what} include one of VTK type {unknown[0]} with {unknown[1]} nodes, which is not known. "
            "Correct `cell_types`, or leave out the cells."
        )
    return cells, types


def _are_whole(numbers: np.ndarray, start: int, stop: int) -> bool:
    """Whether all are whole numbers from `start` up to, but not including, `stop`."""
    is_whole = numbers.dtype.kind != "f" or (numbers == numbers.round()).all()
    return bool(is_whole and (not numbers.size or (start <= numbers.min() and numbers.max() < stop)))


def cell_sizes(tiling: Tiling) -> np.ndarray:
    """The length, area or volume (c,) of each cell."""
    sizes = np.zeros(len(tiling.cells))
    for rows, _, integrals in _shape_integrals(tiling):
        sizes[rows] = integrals.sum(axis=(1, 2))
    return sizes


def integral_weights(tiling: Tiling) -> np.ndarray:
    """The integral (m,) of each node's shape function, so that a field's integral is `values @ weights`."""
    weights = np.zeros(len(tiling.nodes))
    for _, index, integrals in _shape_integrals(tiling):
        np.add.at(weights, index.ravel(), integrals.ravel())
    return weights


def known_weights(tiling: Tiling, known: np.ndarray, on_cells: bool) -> np.ndarray:
    """The weights of an integral over those cells whose values, at their nodes or `on_cells`, are all `known`."""
    if on_cells:
        return cell_sizes(tiling) * known
    return integral_weights(
        tiling if known.all() else tiling.take(np.flatnonzero(cells_within(tiling.cells, known)[1]))
    )


def node_sizes(tiling: Tiling) -> np.ndarray:
    """Each node's share (m,) of the cells around it.

    The corners of a quadratic cell have negative weights in an integral, so each node's share of a cell goes by the
    integral of its squared shape function (the lumping of Hinton, Rock and Zienkiewicz). A linear cell shares equally.
    """
    sizes, shared = cell_sizes(tiling), np.zeros(len(tiling.nodes))
    for kind, rows, cells in tiling.by_type():
        shares: np.ndarray = np.ones(cells.shape[1])
        if kind.element.order > 1:
            places, weights = kind.element.quadrature
            shares = np.bincount(kind.parts[0], weights @ kind.element.values(places) ** 2)
        np.add.at(shared, cells.ravel(), np.outer(sizes[rows], shares / shares.sum()).ravel())
    return shared


def _shape_integrals(tiling: Tiling) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """In blocks of cells: their rows (r,), their parts' nodes (r, p, n), and the integrals of those shape functions."""
    nodes = np.pad(tiling.nodes.astype(float), ((0, 0), (0, max(0, 3 - tiling.nodes.shape[1]))))[:, :3].T
    for kind, rows, cells in tiling.by_type():
        places, weights = kind.element.quadrature
        values, gradients = kind.element.values(places), kind.element.gradients(places)
        step = max(1, _GAUSS_POINTS // (len(places) * len(kind.parts)))
        for start in range(0, len(rows), step):
            index = cells[start : start + step, kind.parts]
            offsets = nodes[:, index] - nodes[:, index[..., :1]]
            tangents = [np.tensordot(offsets, along, (3, 1)) for along in gradients.swapaxes(0, 1)]
            sizes = _jacobians(tangents, is_polygon=kind.number == POLYGON) * weights
            yield rows[start : start + step], index, np.tensordot(sizes, values, 1)


def _jacobians(tangents: list[np.ndarray], is_polygon: bool) -> np.ndarray:
    """The size (r, p, q) that the tangents (3, r, p, q) span. It is negative where a concave cell folds back."""
    if len(tangents) == 1:
        return np.linalg.norm(tangents[0], axis=0)
    normals = np.cross(tangents[0], tangents[1], axis=0)
    if len(tangents) == 3:
        volumes = (normals * tangents[2]).sum(axis=0)
        return volumes * np.sign(volumes.sum(axis=2, keepdims=True))
    facing = normals.sum(axis=(2, 3) if is_polygon else 3, keepdims=True)
    return np.linalg.norm(normals, axis=0) * np.sign((normals * facing).sum(axis=0))


def simplices(tiling: Tiling) -> np.ndarray:
    """The segments, triangles or tetrahedra (s, d + 1) that tile the cells."""
    return np.vstack(
        [cells[:, kind.simplices].reshape(-1, tiling.dimension + 1) for kind, _, cells in tiling.by_type()]
    )


def cell_normals(tiling: Tiling) -> np.ndarray:
    """Unit normals (c, k) of lines in a plane or of faces in space."""
    normals = np.zeros((len(tiling.cells), tiling.nodes.shape[1]))
    for kind, rows, cells in tiling.by_type():
        for simplex in kind.simplices:
            edges = tiling.nodes[cells[:, simplex[1:]]] - tiling.nodes[cells[:, simplex[:1]]]
            normals[rows] += edges[:, 0, ::-1] * (1, -1) if len(simplex) == 2 else np.cross(edges[:, 0], edges[:, 1])
    return unit(normals)


def node_normals(tiling: Tiling) -> np.ndarray:
    """The sum (m, k) of the normals around each node."""
    rows, columns = np.nonzero(tiling.cells >= 0)
    nodes = tiling.cells[rows, columns]
    return np.column_stack([np.bincount(nodes, part[rows], len(tiling.nodes)) for part in cell_normals(tiling).T])


def cell_means(cells: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean (c, k) over each cell's nodes of `values` (m, k)."""
    padded = np.vstack([values, np.zeros_like(values[:1])])  # the last row is for -1
    total = reduce(np.add, (padded.take(column, axis=0) for column in cells.T))
    return total / sum(column[:, None] >= 0 for column in cells.T)


def stacked(blocks: list[np.ndarray]) -> np.ndarray:
    """Arrays of cells of different widths as one."""
    width = max(block.shape[1] for block in blocks)
    return np.vstack([np.pad(block, ((0, 0), (0, width - block.shape[1])), constant_values=-1) for block in blocks])


def cells_within(cells: np.ndarray, keep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells whose corners all pass the mask `keep` (m,), numbered among the kept nodes, and their mask (c,)."""
    whole = np.append(keep, True)[cells].all(axis=1)
    return np.append(np.cumsum(keep) - 1, -1)[cells[whole]], whole


def part_of(mesh: Mesh, keep: np.ndarray) -> Mesh:
    """The nodes that pass the mask `keep` (m,), with the cells that lie wholly among them."""
    nodes, weights, zones = (None if each is None else each[keep] for each in (mesh.nodes, mesh.weights, mesh.zones))
    part = Mesh(int(keep.sum()), nodes, None, None if weights is None else weights / weights.mean(), zones)
    if mesh.cells is None:
        return part
    cells, whole = cells_within(mesh.cells, keep)
    types = None if mesh.cell_types is None else mesh.cell_types[whole]
    return replace(part, cells=cells, cell_types=types) if len(cells) else part
