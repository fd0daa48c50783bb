"""Where a field's values sit."""

from dataclasses import dataclass

import numpy as np

AXES = ("x", "y", "z")


@dataclass(frozen=True, eq=False)
class Mesh:
    """`size` nodes, with coordinates (m, k), cells (c, corners), weights (m,) and zone numbers (m,) where known.

    A scalar has one node. Zone numbers are shared by all sources of a quantity. `cell_types` (c,) are VTK's numbers for
    the types of the cells; without them, each cell is taken as linear and its type is guessed from its corners.
    """

    size: int
    nodes: np.ndarray | None = None
    cells: np.ndarray | None = None
    weights: np.ndarray | None = None
    zones: np.ndarray | None = None
    cell_types: np.ndarray | None = None

    def matches(self, other: "Mesh") -> bool:
        """Whether values on `other` can be used on this mesh as they are."""
        if self.nodes is None or other.nodes is None:
            return self.size == other.size
        return np.array_equal(self.nodes, other.nodes)


def turns_back(places: np.ndarray) -> bool:
    """Whether a coordinate (m,) has one turn, with a good part of its values on either side, as around an airfoil."""
    steps = np.sign(np.diff(places[np.isfinite(places)]))
    steps = steps[steps != 0]
    return np.count_nonzero(np.diff(steps)) == 1 and min((steps > 0).sum(), (steps < 0).sum()) >= 4
