"""Interpolation between nodes that have no cells."""

import numpy as np
from scipy.spatial import cKDTree

_BLOCK = 20_000


def cloud_weights(tree: cKDTree, points: np.ndarray, linear: bool) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights (n, terms) for `points` (n, k). The tree's nodes are distinct and sorted."""
    nodes, axes = tree.data, tree.m
    if axes == 1 and linear and len(nodes) > 1:
        right = np.searchsorted(nodes[:, 0], points[:, 0]).clip(1, len(nodes) - 1)
        share = ((points - nodes[right - 1]) / (nodes[right] - nodes[right - 1]))[:, 0].clip(0, 1)
        return np.column_stack([right - 1, right]), np.column_stack([1 - share, share])
    surface = axes in (2, 3) and _is_surface(tree)
    terms = min((2 * axes if surface else 4 * axes) if linear else 2 ** min(axes, 3), len(nodes))
    count = min(12 * (axes - 1), len(nodes)) if surface else terms
    index, weight = np.empty((len(points), terms), int), np.empty((len(points), terms))
    for start in range(0, len(points), _BLOCK):
        rows = slice(start, start + _BLOCK)
        distance, near = tree.query(points[rows], range(1, count + 1))
        offsets = nodes[near] - points[rows, None]
        if surface:
            patch = nodes[tree.query(nodes[near[:, 0]], count)[1]] - points[rows, None]
            distance[_on_far_side(patch, offsets) & (distance[:, :1] > 0)] = np.inf
        order = np.argsort(distance, axis=1, kind="stable")[:, :terms]
        index[rows], distance = np.take_along_axis(near, order, 1), np.take_along_axis(distance, order, 1)
        offsets = np.take_along_axis(offsets, order[..., None], 1)
        if surface and linear:
            distance[_off_plane(offsets)] = np.inf
        weight[rows] = _affine(offsets, distance, surface) if linear else nearest_weights(distance)
    return index, weight


def nearest_weights(distance: np.ndarray) -> np.ndarray:
    """Equal weights for the nodes (n, j) that are equally near."""
    tied = distance <= distance.min(axis=1, keepdims=True) * (1 + 1e-9)
    return tied / tied.sum(axis=1, keepdims=True)


def _affine(offsets: np.ndarray, distance: np.ndarray, surface: bool) -> np.ndarray:
    """Weights of a local linear fit by inverse squared distance, with its slope damped where it would extrapolate."""
    share = np.divide(distance[:, :1], distance, out=np.ones_like(distance), where=distance > 0) ** 2
    share /= share.sum(axis=1, keepdims=True)
    centre = share[:, None] @ offsets
    centred = offsets - centre
    variances, axes = np.linalg.eigh(centred.mT @ (share[..., None] * centred))
    used = variances > 1e-12 * variances[:, -1:]
    used[:, 0] &= not surface
    inverse = np.divide(1, variances, out=np.zeros_like(variances), where=used)
    slope = -share * ((centred @ axes) * inverse[:, None] * (centre @ axes)).sum(axis=2)
    return share + slope / np.maximum(1, np.abs(slope).sum(axis=1, keepdims=True) / 3)


def _off_plane(offsets: np.ndarray) -> np.ndarray:
    """Which neighbours (n, j), nearest first, rise steeply from the plane of the nearest few."""
    few = 2 * (offsets.shape[2] - 1)
    centred = offsets - offsets[:, :few].mean(axis=1, keepdims=True)
    normal = np.linalg.eigh(centred[:, :few].mT @ centred[:, :few])[1][..., :1]
    steep = np.abs(centred @ normal)[..., 0] > 0.25 * np.linalg.norm(centred, axis=2)
    steep[:, :few] = False
    return steep


def _is_surface(tree: cKDTree) -> bool:
    """Whether the nodes form a curve in a plane or a surface in space: wide neighbourhoods are flat or hollow."""
    if tree.n < 6 * (tree.m - 1) + 2:
        return False
    near = tree.data[tree.query(tree.data[:: max(1, tree.n // 500)], min(tree.n, 40 * (tree.m - 1) ** 2))[1]]
    places, widths, _ = np.linalg.svd(near - near.mean(axis=1, keepdims=True), full_matrices=False)
    kurtosis = near.shape[1] * (places[..., -1] ** 4).sum(axis=1)  # 1 for two sheets, 1.8 to 2 for a filled region
    return bool(np.mean((widths[:, -1] <= 0.4 * widths[:, -2]) | (kurtosis < 1.4)) > 0.6)


def _on_far_side(patch: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Which neighbours (n, j) of a point, at `offsets` (n, j, k) from it, lie on the other of two sheets.

    The sheets are fitted to the `patch` (n, j, k) around the nearest node, which on a stretched mesh keeps to one
    section. They are usually stacked along its thinnest principal axis; within one section, along the next.
    """
    count = patch.shape[1]
    if patch.shape[2] == 3:  # one or two nodes of the next section would be fitted exactly, on either sheet
        centred = patch - patch.mean(axis=1, keepdims=True)
        leverage = ((centred @ np.linalg.pinv(centred.mT @ centred, 1e-10, hermitian=True)) * centred).sum(axis=2)
        patch = np.where(leverage[..., None] > 0.45, patch[:, :1], patch)
    places = np.concatenate([patch, offsets, np.zeros_like(patch[:, :1])], axis=1) - patch.mean(axis=1, keepdims=True)
    places = places @ np.linalg.eigh(places[:, :count].mT @ places[:, :count])[1]
    places /= places[:, :count, -1].std(axis=1)[:, None, None] + 1e-150
    widths = places[:, :count].std(axis=1)
    far = np.zeros(offsets.shape[:2], bool)
    for axis in range(offsets.shape[2] - 1):
        undecided = ~far.any(axis=1) & ((widths[:, 0] < 1e-6) | (widths[:, 0] > 0.15 * widths[:, 1]) | (axis == 0))
        far[undecided] = _other_sheet(places[undecided, :, axis], np.delete(places[undecided], axis, axis=2), count)
    return far & ~far.all(axis=1, keepdims=True)


def _other_sheet(height: np.ndarray, along: np.ndarray, count: int) -> np.ndarray:
    """The places (n, 2 count + 1) are the patch, the neighbours, and the point itself.

    Heights are fitted as a quadratic mid-surface, plus or minus a linear half thickness. There are two sheets
    if that fits far better than one sheet does, and the point lies on one of them.
    """
    far = np.zeros((len(height), count), bool)
    first, second = np.triu_indices(along.shape[2])
    plane = np.concatenate([np.ones_like(along[..., :1]), along], axis=2)
    middle = np.concatenate([plane, 3e-4 * along[..., first] * along[..., second]], axis=2)  # so ridge spares the plane
    above = height - (middle @ _fit(middle[:, :count], height[:, :count]))[..., 0]
    one_sheet = above[:, :count].std(axis=1)
    rows = np.flatnonzero(one_sheet > 1e-5)
    height, plane, middle, above = height[rows], plane[rows], middle[rows], above[rows]
    for _ in range(3):
        sided = np.sign(above[:, :count, None]) * plane[:, :count]
        fit = _fit(np.concatenate([middle[:, :count], sided], axis=2), height[:, :count])
        above = height - (middle @ fit[:, : middle.shape[2]])[..., 0]
    half = np.abs(plane @ fit[:, middle.shape[2] :])[..., 0]
    miss = np.abs(np.abs(above) - half)
    upper = (above[:, :count] > 0).sum(axis=1)
    enough = np.minimum(upper, count - upper) >= plane.shape[2]
    two_sheets = np.sqrt((miss[:, :count] ** 2).mean(axis=1)) < 0.25 * one_sheet[rows]
    on_one = miss[:, -1] < 0.5 * half[:, -1]
    far[rows] = (above[:, count:-1] * above[:, -1:] < 0) & (enough & two_sheets & on_one)[:, None]
    return far


def _fit(basis: np.ndarray, height: np.ndarray) -> np.ndarray:
    """Least-squares coefficients (n, p, 1), with a ridge for directions that the patch does not span."""
    return np.linalg.solve(basis.mT @ basis + 1e-9 * np.eye(basis.shape[2]), basis.mT @ height[..., None])
