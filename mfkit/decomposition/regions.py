"""Regions: the parts of the input space in which one source is followed, helped by the same cheaper ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from mfkit.core.boxes import beyond
from mfkit.core.mixture import softmax
from mfkit.decomposition.cells import Cells
from mfkit.graph.tensor import Values

_TOUCHING = 1e-9


@dataclass(frozen=True)
class Region:
    """The indices of its `target` and `auxiliaries`, and the covering `sets` that give it."""

    target: int
    auxiliaries: tuple[int, ...]
    sets: tuple[int, ...]

    def squared_distance(self, table: Mapping[int, Values]) -> Values:
        """(n, 1), from the result of `Cells.squared_distances`."""
        return reduce(np.minimum, (table[cover] for cover in self.sets))


def find_regions(cells: Cells, fidelities: Sequence[float]) -> list[Region]:
    """Every region, in the order of the sources. Sources that tie for the top of a set each get their own."""
    found: dict[tuple[int, tuple[int, ...]], list[int]] = {}
    for cover in cells.covering_sets():
        members = [source for source in range(len(fidelities)) if cover >> source & 1]
        top = max((fidelities[source] for source in members), default=0.0)
        lower = tuple(source for source in members if fidelities[source] < top)
        for source in set(members) - set(lower):
            found.setdefault((source, lower), []).append(cover)
    return [Region(*key, tuple(sets)) for key, sets in sorted(found.items())]


def training_rows(
    region: Region, cells: Cells, u: np.ndarray, boxes: np.ndarray, fewest: int | None, margin: float = 0.0
) -> np.ndarray:
    """The target's runs `u` (n, d) within `margin` of `region`, topped up to `fewest` with the nearest others.

    By default that is d + auxiliaries + 3, but a run where an auxiliary would have to extrapolate is borrowed only
    while there are too few to fit anything. A run that snapping left outside its box counts at the nearest point in it.
    """
    u, helpers = np.clip(u, *boxes[region.target].T), boxes[list(region.auxiliaries), None]
    distance = region.squared_distance(cells.squared_distances(u))[:, 0]
    uncovered = (beyond(u, helpers[..., 0], helpers[..., 1]) > _TOUCHING).any((0, 2))
    if fewest is None:
        fewest = np.clip((~uncovered).sum(), len(helpers) + 3, u.shape[1] + len(helpers) + 3)
    return np.union1d(np.lexsort([distance, uncovered])[:fewest], np.flatnonzero(distance < (margin + _TOUCHING) ** 2))


def blend_weights(squared: Values, fidelities: np.ndarray, power: float, length: float) -> Values:
    """The ELFM weight (n, regions) of each region, from the `squared` distances to them and their `fidelities`."""
    return softmax(power * np.log(fidelities) - squared / (2 * length**2))
