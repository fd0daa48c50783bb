"""Carrying fields from one mesh to another."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfkit.errors import MfkitError, unknown
from mfkit.mesh.cells import Tiling, cell_means, cells_within, node_normals, tiling_of
from mfkit.mesh.mesh import Mesh, turns_back

KINDS = ("nearest", "linear")


@dataclass(frozen=True, eq=False)
class Transfer:
    """Each target node is a weighted sum of source nodes: `index` and `weight` are (m_target, terms).

    `distance` is the farthest that a target node lies from the source mesh. `warning` is set if they do not overlap.
    """

    index: np.ndarray
    weight: np.ndarray
    distance: float
    warning: str | None = None

    def apply(self, fields: np.ndarray) -> np.ndarray:
        """Fields (n, m_source) as (n, m_target), in the same precision."""
        out = np.zeros((len(fields), len(self.index)), np.result_type(fields.dtype, np.float32))
        for index, weight in zip(self.index.T, self.weight.T, strict=True):
            out += fields[:, index] * weight.astype(out.dtype)
        return out


def build_transfer(source: Mesh, target: Mesh, kind: str = "nearest") -> Transfer:
    """The transfer between two meshes that both have nodes. It does not depend on the order of either's nodes.

    A value comes from the target node's own zone and own side of a thin wall. Cells make the sides certain;
    without them they are told from the positions of the nodes.
    """
    from scipy import sparse

    if kind not in KINDS:
        raise unknown("kind of transfer", kind, KINDS)
    if source.nodes is None or target.nodes is None:
        raise MfkitError("Fields on different meshes need the coordinates of their nodes. Give `nodes` for both.")
    nodes, points = _common_axes(source.nodes, target.nodes)
    blocks, rows, distance, stray = [], [], 0.0, 0
    for ours, theirs in _zones(source, target):
        own = _part(source, nodes, ours)
        if own.tiling is None:
            _check_sides(source.nodes.reshape(source.size, -1)[ours])
        matrix, gaps, strays = _weights(own, _part(target, points, theirs), kind == "linear")
        blocks.append(matrix @ sparse.eye_array(source.size, format="csr")[np.flatnonzero(ours)])
        rows.append(np.flatnonzero(theirs))
        distance, stray = max(distance, float(gaps.max())), stray + int(strays.sum())
    index, weight = _padded(sparse.vstack(blocks, format="csr")[np.argsort(np.concatenate(rows))])
    return Transfer(index, weight, distance, _warning(nodes, points, index, distance, stray))


def extent(nodes: np.ndarray) -> float:
    """The diagonal of the box around `nodes` (m, k)."""
    return float(np.linalg.norm(np.ptp(nodes, axis=0)))


@dataclass(frozen=True, eq=False)
class _Part:
    """One zone of a mesh. Its `tiling` has the cells of the highest dimension."""

    nodes: np.ndarray
    tiling: Tiling | None


def _common_axes(nodes: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Without axes along which neither varies, and without the third if one mesh is plane and the other extruded."""
    nodes, points = (np.asarray(array, float).reshape(len(array), -1) for array in (nodes, points))
    count = min(nodes.shape[1], points.shape[1])
    if count == 1 and (np.ptp(nodes[:, 1:], axis=0).any() or np.ptp(points[:, 1:], axis=0).any()):
        raise MfkitError(
            f"One mesh has {nodes.shape[1]} coordinates per node and the other {points.shape[1]}, so values could land "
            "on the wrong side. Give both the same coordinates."
        )
    varies = np.ptp(np.vstack([nodes[:, :count], points[:, :count]]), axis=0) > 0
    axes = np.flatnonzero(varies) if varies.any() else [0]
    return nodes[:, axes], points[:, axes]


def _zones(source: Mesh, target: Mesh) -> list[tuple[np.ndarray, np.ndarray]]:
    """Masks of the source's and the target's nodes, for each zone of the target."""
    if source.zones is None or target.zones is None:
        return [(np.ones(source.size, bool), np.ones(target.size, bool))]
    zones = np.unique(target.zones)
    if len(lacking := np.setdiff1d(zones, source.zones)):
        raise MfkitError(
            f"Zone '{lacking[0]}' is on one mesh but not on the other, and values never cross zones. "
            "Use `zones` to keep the zones that both have, under the same labels."
        )
    return [(source.zones == zone, target.zones == zone) for zone in zones]


def _part(mesh: Mesh, nodes: np.ndarray, keep: np.ndarray) -> _Part:
    """The zone of `mesh` that the mask `keep` (m,) chooses, with `nodes` (m, k) as its coordinates."""
    tiling = tiling_of(replace(mesh, nodes=nodes))
    if tiling is None:
        return _Part(nodes[keep], None)
    cells, whole = cells_within(tiling.cells, keep)
    return _Part(nodes[keep], Tiling(nodes[keep], cells, tiling.types[whole]).highest() if len(cells) else None)


def _check_sides(nodes: np.ndarray) -> None:
    """Refuse nodes that cannot tell two sides apart: many coincide, or their one coordinate runs out and back."""
    folded = nodes.shape[1] == 1 and turns_back(nodes[:, 0])
    if folded or _distinct(nodes)[1].max() + 1 < 0.7 * len(nodes):
        raise MfkitError(
            "A mesh covers the same coordinates twice, as the two sides of a wing do, so a transfer would mix them. "
            "Give a further coordinate, `cells`, or `zones` that label each node's side."
        )


def _distinct(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct nodes in sorted order, and which of them each node is."""
    order = np.lexsort(nodes.T[::-1])
    new = np.append(True, np.diff(nodes[order], axis=0).any(axis=1))
    which = np.empty(len(nodes), int)
    which[order] = np.cumsum(new) - 1
    return nodes[order[new]], which


def _weights(source: _Part, target: _Part, linear: bool) -> tuple[Any, np.ndarray, np.ndarray]:
    """The sparse matrix (m_target, m_source), each target node's distance from the source, and whether it is off it."""
    from scipy import sparse
    from scipy.spatial import cKDTree

    from mfkit.mesh.cloud import cloud_weights

    distinct, which = _distinct(source.nodes)
    tree = cKDTree(distinct, balanced_tree=False)
    if source.tiling is not None and _is_usable(source.tiling):
        index, weight, gaps = _cell_weights(source.tiling, which, target, linear)
        matrix = _sparse(index, weight, len(which))
    else:
        index, weight = cloud_weights(tree, target.nodes, linear)
        mean_of_coincident = sparse.csr_array((1 / np.bincount(which)[which], (which, np.arange(len(which)))))
        matrix, gaps = _sparse(index, weight, len(distinct)) @ mean_of_coincident, tree.query(target.nodes)[0]
    return matrix, gaps, _off_mesh(tree, target.nodes, gaps)


def _off_mesh(tree: Any, points: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Points outside the source's box or deep in a void, by more than the spacing of the nodes there explains."""
    beyond = np.linalg.norm(points - points.clip(tree.mins, tree.maxes), axis=1)
    off = (beyond > 0.02 * extent(tree.data)) | (gaps > 0.1 * extent(tree.data))
    spacing = tree.query(tree.data[tree.query(points[off])[1]], [min(2 * tree.m + 1, tree.n)])[0]
    off[off] = gaps[off] > 1.5 * spacing[:, 0]
    return off


def _is_usable(tiling: Tiling) -> bool:
    """Whether the cells fit the coordinates, and every node belongs to one."""
    meshed = np.count_nonzero(np.bincount(tiling.cells[tiling.cells >= 0])) == len(tiling.nodes)
    return meshed and 0 < tiling.dimension <= tiling.nodes.shape[1] <= 3


def _cell_weights(source: Tiling, rank: np.ndarray, target: _Part, linear: bool) -> tuple[np.ndarray, ...]:
    """`rank` (m,) sorts the source's nodes by position, so that their numbering cannot break a tie between cells."""
    from mfkit.mesh.cloud import nearest_weights
    from mfkit.mesh.locate import interpolation, locate

    source = source.take(np.lexsort(np.append(rank, -1)[source.cells].T))
    is_surface, normals = source.dimension == source.nodes.shape[1] - 1, None
    if is_surface and target.tiling is not None and target.tiling.dimension == source.dimension:
        normals = node_normals(target.tiling)
    found = locate(source, target.nodes + partings(target.tiling), normals)
    if linear:
        return *interpolation(source, found), found.distance
    corners = source.cells[found.cell]
    distance = np.column_stack([np.linalg.norm(source.nodes[column] - target.nodes, axis=1) for column in corners.T])
    return corners.clip(0), nearest_weights(np.where(corners < 0, np.inf, distance)), found.distance


def partings(tiling: Tiling | None) -> np.ndarray | float:
    """Tiny steps (m, k) that take coincident nodes, as on the faces of a crack, into their own cells."""
    if tiling is None or tiling.dimension < tiling.nodes.shape[1]:
        return 0.0
    which = _distinct(tiling.nodes)[1]
    rows, columns = np.nonzero(np.append(np.bincount(which)[which] > 1, False)[tiling.cells])
    steps, nodes = np.zeros(tiling.nodes.shape), tiling.cells[rows, columns]
    steps[nodes] = 1e-8 * (cell_means(tiling.cells[rows], tiling.nodes) - tiling.nodes[nodes])
    return steps


def _sparse(index: np.ndarray, weight: np.ndarray, size: int) -> Any:
    from scipy import sparse

    rows, terms = np.nonzero(np.abs(weight) > 1e-14)
    return sparse.csr_array((weight[rows, terms], (rows, index[rows, terms])), shape=(len(index), size))


def _padded(matrix: Any) -> tuple[np.ndarray, np.ndarray]:
    """A sparse matrix as `index` and `weight`. Padding repeats a row's first node, so no other node's NaN gets in."""
    counts = np.diff(matrix.indptr)
    filled = np.arange(counts.max()) < counts[:, None]
    index = np.repeat(matrix.indices[matrix.indptr[:-1], None], counts.max(), axis=1)
    weight = np.zeros(filled.shape)
    index[filled], weight[filled] = matrix.indices, matrix.data
    return index, weight


def _warning(nodes: np.ndarray, points: np.ndarray, index: np.ndarray, distance: float, stray: int) -> str | None:
    ours, theirs = extent(nodes), extent(points)
    sizes = f"The source mesh spans {ours:.3g} and the target {theirs:.3g}; if their units or origins differ, "
    remedy = sizes + "scale or offset the coordinates."
    if stray:
        return (
            f"The meshes do not overlap: {stray} of {len(points)} nodes lie off the source mesh, by a distance of "
            f"up to {distance:.3g}, and take the values at its edge. {remedy}"
        )
    shrunk = ours > 10 * theirs > 0 and len(np.unique(index[:, 0])) < 0.2 * min(len(points), len(nodes))
    if shrunk or abs(ours - 1000 * theirs) < 0.05 * ours:
        reach = float(np.linalg.norm(nodes - points.mean(axis=0), axis=1).max())
        return f"The meshes barely overlap: the source mesh reaches a distance of {reach:.3g} from the target. {remedy}"
    return None
