"""Cells for nodes that came without any."""

from dataclasses import replace

import numpy as np

from mfkit.mesh.mesh import Mesh, turns_back
from mfkit.mesh.transfer import extent


def with_lines(mesh: Mesh) -> Mesh:
    """Nodes along one coordinate with lines between neighbours of one zone, or of one side if they run out and back."""
    if mesh.cells is not None or mesh.nodes is None or np.count_nonzero(np.ptp(mesh.nodes, axis=0)) != 1:
        return mesh
    zones = np.zeros(mesh.size) if mesh.zones is None else mesh.zones
    order = np.lexsort([zones] if turns_back(mesh.nodes.sum(axis=1)) else [*mesh.nodes.T, zones])
    return replace(mesh, cells=np.column_stack([order[:-1], order[1:]])[zones[order[:-1]] == zones[order[1:]]])


def traced(mesh: Mesh) -> Mesh:
    """With line cells, if the rows follow a curve in a plane, as a section of a wing is written."""
    is_plane = mesh.nodes is not None and np.count_nonzero(np.ptp(mesh.nodes, axis=0)) == 2
    return _along_rows(mesh) if is_plane else mesh


def with_any_cells(mesh: Mesh) -> Mesh:
    """With lines if the nodes lie on a curve, and with triangles if they fill a part of a plane."""
    return _triangulated(_along_rows(with_lines(mesh)))


def _along_rows(mesh: Mesh) -> Mesh:
    if mesh.cells is not None or mesh.nodes is None:
        return mesh
    lines = []
    zones = np.zeros(mesh.size) if mesh.zones is None else mesh.zones
    for zone in np.unique(zones):
        index = np.flatnonzero(zones == zone)
        steps = np.diff(mesh.nodes[index], axis=0)
        lengths = np.linalg.norm(steps, axis=1)
        size = extent(mesh.nodes[index])
        turns = np.einsum("nk,nk->n", steps[1:], steps[:-1]) < 0
        if len(index) < 8 or lengths.max() > 0.3 * size or lengths.sum() > 4 * size or turns.sum() > 3:
            return mesh
        gap = np.linalg.norm(mesh.nodes[index[0]] - mesh.nodes[index[-1]])
        index = np.append(index, index[0]) if 0 < gap <= 2 * max(lengths[0], lengths[-1]) else index
        lines.append(np.column_stack([index[:-1], index[1:]]))
    return replace(mesh, cells=np.vstack(lines))


def _triangulated(mesh: Mesh) -> Mesh:
    """Nodes that fill a part of a plane with Delaunay triangles, less those that bridge a hole or a notch.

    Such a triangle's circle is far wider than the spacing of the nodes at its corners.
    """
    from scipy.spatial import Delaunay, cKDTree

    nodes = mesh.nodes
    if mesh.cells is not None or nodes is None or nodes.shape[1] != 2 or mesh.size < 8:
        return mesh
    if np.linalg.matrix_rank(nodes - nodes[0], 1e-9 * extent(nodes)) < 2:
        return mesh
    triangles = Delaunay(nodes).simplices.astype(np.int64)
    sides = nodes[triangles] - nodes[np.roll(triangles, 1, axis=1)]
    spacing = cKDTree(nodes).query(nodes, [5])[0][triangles, 0].mean(axis=1)
    lengths, areas = np.linalg.norm(sides, axis=2), np.abs(np.linalg.det(sides[:, :2])) / 2
    kept = triangles[lengths.prod(axis=1) < 4 * areas * 1.5 * spacing]  # the circle's radius is a b c / (4 area)
    return replace(mesh, cells=kept) if len(kept) else mesh
