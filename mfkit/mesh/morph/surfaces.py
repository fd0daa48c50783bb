"""Which point of one surface in 3-D is which of another."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree

from mfkit.errors import MfkitError
from mfkit.mesh.cell_types import TRIANGLE, unit
from mfkit.mesh.cells import Tiling, cell_means
from mfkit.mesh.locate import locate
from mfkit.mesh.morph.boundary import Boundary, components
from mfkit.mesh.morph.curves import Network, network_of, placed_on_network
from mfkit.mesh.morph.spline import Spline, subsample
from mfkit.mesh.transfer import extent

#: Angles between faces, in degrees, above which an edge is a crease. Coarse meshes need the larger ones. The last is
#: only tried for a crease that is flatter than in the reference.
_CREASES = (30, 40, 50, 60, 70, 80, 181, 12)
_FOLDED = 0.01  # the share of faces turned over at which other creases are tried
_ON_CURVES, _ON_FACES = 400, 500  # centres of the spline
#: The spline's smoothing at each stage of the pull, and how far a unit change of the normal counts, in part sizes.
_STAGES = ((1.0, 0.2), (0.1, 0.1), (0.01, 0.05), (1e-3, 0.03), (1e-4, 0.02))
_STEPS = 3
_TARGETS = 8000  # faces of the other surface that they are pulled to


@dataclass(frozen=True, eq=False)
class Surface:
    """A `boundary` of triangles."""

    boundary: Boundary
    _networks: dict[int, Network] = field(default_factory=dict)

    @cached_property
    def _windings(self) -> tuple[np.ndarray, np.ndarray]:
        """Each face's sheet (f,), and a sign (f,) with which all faces of a sheet wind alike."""
        edges, count = self.boundary.edges, len(self.boundary.simplices)
        if edges.alike.all():
            return components(edges.faces, count), np.ones(count)
        links = edges.faces + np.outer(~edges.alike, (0, count))  # face i + count is the back of face i
        front, back = components(np.vstack([links, (links + count) % (2 * count)]), 2 * count).reshape(2, -1)
        return np.unique(np.minimum(front, back), return_inverse=True)[1], np.where(front <= back, 1.0, -1.0)

    @cached_property
    def _area_vectors(self) -> np.ndarray:
        return _area_vectors(self.boundary.points.take(self.boundary.simplices, axis=0)) * self._windings[1][:, None]

    @cached_property
    def centres(self) -> np.ndarray:
        return cell_means(self.boundary.simplices, self.boundary.points)

    @cached_property
    def _sheets(self) -> tuple[np.ndarray, np.ndarray]:
        """For each sheet, its middle in the unit box, and its mean normal and signed volume, which tell its front."""
        sheet, areas = self._windings[0], np.linalg.norm(self._area_vectors, axis=1)

        def mean(weighted: np.ndarray) -> np.ndarray:
            sums = np.column_stack([np.bincount(sheet, values) for values in weighted.T])
            return sums / (np.bincount(sheet, areas)[:, None] + 1e-300)

        middles = mean(self.centres * areas[:, None])
        volumes = (self._area_vectors * (self.centres - middles[sheet])).sum(axis=1) / self.boundary.sides.max()
        in_box = (middles - self.boundary.points.min(axis=0)) / self.boundary.sides
        return in_box, mean(np.column_stack([self._area_vectors, 4 * volumes]))

    def normals(self, like: "Surface") -> np.ndarray:
        """Unit normals (f, 3) that point to the same side as those of the surface `like` it."""
        (middles, fronts), (their_middles, their_fronts) = self._sheets, like._sheets
        outward = their_fronts * np.where(their_fronts[:, 3:] < 0, -1, 1)
        agreement = (fronts * outward[cKDTree(their_middles).query(middles)[1]]).sum(axis=1)
        return unit(self._area_vectors) * np.where(agreement < 0, -1, 1)[self._windings[0], None]

    @cached_property
    def _angles(self) -> np.ndarray:
        """The angle (e,) in degrees between the faces at each shared edge."""
        edges, normals = self.boundary.edges, unit(self._area_vectors)
        cosines = np.einsum("ek,ek->e", *normals.take(edges.faces.T, axis=0))
        return np.degrees(np.arccos(cosines.clip(-1, 1)))

    def network(self, angle: int) -> Network:
        """The rims and the creases. Those are the borders between patches, and very sharp edges within one."""
        if angle not in self._networks:
            edges = self.boundary.edges
            patch = self._patches(angle)[edges.faces]
            is_crease = (patch[:, 0] != patch[:, 1]) | (self._angles > angle + 45)
            creases = edges.shared[is_crease]
            segments = creases if self.boundary.is_closed else np.vstack([edges.rim, creases])
            self._networks[angle] = network_of(self.boundary, segments)
        return self._networks[angle]

    def _patches(self, angle: int) -> np.ndarray:
        """A number (f,) for each face. Patches join, flattest first, where their border's mean angle is lower."""
        faces = self.boundary.edges.faces
        patch = components(faces[self._angles <= min(angle, _CREASES[0])], len(self.centres))
        for step in (each for each in _CREASES[1:-1] if each <= angle):
            border = np.flatnonzero(patch[faces[:, 0]] != patch[faces[:, 1]])
            pairs, pair = np.unique(np.sort(patch[faces[border]], axis=1), axis=0, return_inverse=True)
            means = np.bincount(pair, self._angles[border]) / np.bincount(pair)
            patch = components(pairs[means <= step], patch.max() + 1)[patch]
        return patch


class SurfaceMorph:
    """Lays the `reference` surface on others: its creases on theirs, and then its faces by non-rigid ICP."""

    def __init__(self, reference: Boundary) -> None:
        self.reference = Surface(reference)
        self._pulls: dict[bytes, _Pull] = {}

    def placed_on(self, boundary: Boundary) -> np.ndarray:
        """The place (b, 3) on `boundary` of each of the reference's points."""
        other, tried = Surface(boundary), {}
        for angle in _CREASES[:-1]:
            match = next(filter(None, _matches(self.reference.network(angle), other)), None)
            if match is None or (key := match[0].tobytes()) in tried:
                continue
            if key not in self._pulls:
                self._pulls[key] = _Pull(self.reference, match[0])
            tried[key] = self._pulls[key].onto(other, match[1])
            if tried[key][1] < _FOLDED:
                break
        if not tried:
            raise MfkitError("their rims are not joined alike")
        return min(tried.values(), key=lambda result: result[1])[0]


def _matches(network: Network, other: Surface) -> Iterator[tuple[np.ndarray, np.ndarray] | None]:
    """The network on each of the other's, and then its main part alone: a coarse mesh may blur a hole, or dent it."""
    for angle in _CREASES:
        yield placed_on_network(network, other.network(angle))
    for angle in _CREASES if network.main_part.curves else ():
        yield placed_on_network(network.main_part, other.network(angle).main_part)


class _Pull:
    """Pulls a surface onto another, while its points `fixed` stay where they were placed.

    A sample of its faces moves to the nearest faces that point the same way. A spline smooths those moves, less at
    each stage, and at last every point goes to the closest place on the other surface.
    """

    def __init__(self, surface: Surface, fixed: np.ndarray) -> None:
        points = surface.boundary.points
        self.surface, self.fixed = surface, fixed
        self.held, self.faces = subsample(points[fixed], _ON_CURVES), subsample(surface.centres, _ON_FACES)
        self.corners = surface.boundary.simplices[self.faces]
        self.spline = Spline(np.vstack([points[fixed[self.held]], surface.centres[self.faces]]))
        is_free = np.arange(len(self.spline.centres)) >= len(self.held)
        smoothings = (1e4, *(smoothing for smoothing, _ in _STAGES))
        self.fits = [self.spline.coefficients(np.eye(len(is_free)), each * is_free) for each in smoothings]
        self.at_corners = self.spline.basis(points[self.corners.ravel()])
        self.at_points = self.spline.evaluator(points)
        own = _area_vectors(points[self.corners])
        self.signs = np.sign((own * surface.normals(surface)[self.faces]).sum(axis=1, keepdims=True))

    def onto(self, other: Surface, placed: np.ndarray) -> tuple[np.ndarray, float]:
        """The points (b, 3) on the `other` surface, with the fixed ones as `placed`, and the share of folded faces."""
        own, theirs = self.surface.boundary, other.boundary
        start, piece = _in_boxes_of(own, theirs)
        start_corners, held = start[self.corners], (placed - start[self.fixed])[self.held]
        normals, size = other.normals(self.surface), extent(theirs.points)
        some = subsample(other.centres, _TARGETS)
        targets, target_normals = other.centres[some], normals[some]
        apart, their_apart = size * piece[self.corners[:, :1]], size * theirs.pieces[theirs.simplices[some, :1]]
        coefficients = self.fits[0] @ np.vstack([held, np.zeros((len(self.faces), 3))])
        for fit, (_, turning) in zip(self.fits[1:], _STAGES, strict=True):
            tree = cKDTree(np.hstack([targets, turning * size * target_normals, their_apart]), balanced_tree=False)
            for _ in range(_STEPS):
                corners = start_corners + (self.at_corners @ coefficients).reshape(-1, 3, 3)
                centres, facing = corners.mean(axis=1), unit(_area_vectors(corners)) * self.signs
                near = tree.query(np.hstack([centres, turning * size * facing, apart]), eps=0.2)[1]
                heights = ((targets[near] - centres) * target_normals[near]).sum(axis=1, keepdims=True)
                centres += heights * target_normals[near]
                coefficients = fit @ np.vstack([held, centres - start_corners.mean(axis=1)])
        points = start + self.at_points(coefficients)
        found = locate(Tiling(theirs.points, theirs.simplices, np.full(len(normals), TRIANGLE)), points, slack=0.05)
        points = np.einsum("nj,njk->nk", found.weight, theirs.points[found.index])
        points[self.fixed] = placed
        facing = _area_vectors(points[self.corners]) * self.signs
        return points, float(np.mean((facing * normals[found.cell[self.corners]].sum(axis=1)).sum(axis=1) <= 0))


def _in_boxes_of(own: Boundary, theirs: Boundary) -> tuple[np.ndarray, np.ndarray]:
    """The points (b, 3), with each piece stretched into the box of its twin, and the number (b,) of that twin."""
    ours, others = ([each.in_box[each.pieces == i] for i in range(own.pieces.max() + 1)] for each in (own, theirs))
    boxes, their_boxes = (
        np.array([[piece.min(axis=0), piece.max(axis=0)] for piece in each]) for each in (ours, others)
    )
    twin = linear_sum_assignment(((boxes[:, None] - their_boxes) ** 2).sum(axis=(2, 3)))[1][own.pieces]
    (low, high), (their_low, their_high) = boxes[own.pieces].swapaxes(0, 1), their_boxes[twin].swapaxes(0, 1)
    in_box = their_low + (own.in_box - low) * (their_high - their_low + 1e-6) / (high - low + 1e-6)
    return theirs.points.min(axis=0) + in_box * theirs.sides, twin


def _area_vectors(corners: np.ndarray) -> np.ndarray:
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
