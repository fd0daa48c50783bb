"""The geometry of sources' boxes: which sets of sources occur together, and how far a point is from each.

A set of sources is a bit mask. Cells are never listed: five ragged sources in twelve inputs cut 3e12 of them.
"""

from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from mfkit.core.boxes import beyond
from mfkit.errors import MfkitError
from mfkit.graph.tensor import Values

MOST_SETS = 256


def snap(boxes: np.ndarray, tolerance: float) -> np.ndarray:
    """`boxes` (sources, d, 2) cut to the unit cube, with edges that lie within `tolerance` made one."""
    snapped = np.clip(boxes, 0.0, 1.0)
    for edges in snapped.transpose(1, 0, 2):
        ordered = np.sort(np.append(edges, [0.0, 1.0]))
        while len(ordered):
            group, ordered = np.split(ordered, [np.searchsorted(ordered, ordered[0] + tolerance, "right")])
            common = 0.0 if group[0] == 0 else 1.0 if group[-1] == 1 else np.clip(group.mean(), group[0], group[-1])
            edges[(edges >= group[0]) & (edges <= group[-1])] = common
    return snapped


def overlap(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether two boxes (d, 2) share more than a face. A flat box overlaps what it lies on."""
    low, high = np.maximum(a[:, 0], b[:, 0]), np.minimum(a[:, 1], b[:, 1])
    flat = (a[:, 0] == a[:, 1]) | (b[:, 0] == b[:, 1])
    return bool(np.where(flat, low <= high, low < high).all())


def scenario(boxes: np.ndarray) -> str:
    """The type, I to IV, of snapped `boxes` (sources, d, 2)."""
    if len(boxes) == 1:
        return "I"
    if (boxes == boxes[0]).all():
        return "II"
    return "IV" if any(overlap(a, b) for a, b in combinations(boxes, 2)) else "III"


@dataclass(frozen=True, eq=False)
class Cells:
    """For each input, its intervals as (low, high, the mask of the sources whose range holds it)."""

    axes: tuple[tuple[tuple[float, float, int], ...], ...]

    def squared_distances(self, x: Values) -> dict[int, Values]:
        """For each covering set, the squared distance (n, 1) from `x` (n, d) to its cells. 0 is the void."""
        table: dict[int, Values] = {-1: 0.0}
        for column, intervals in enumerate(self.axes):
            reached: dict[int, Values] = {}
            for low, high, mask in intervals:
                step = beyond(x[:, [column]], low, high) ** 2
                for cover, so_far in table.items():
                    key = cover & mask
                    reached[key] = np.minimum(reached[key], so_far + step) if key in reached else so_far + step
            if len(reached) > MOST_SETS:
                raise MfkitError(
                    f"The sources' ranges overlap in more than {MOST_SETS} ways. Raise decomposition.tolerance, give "
                    "sources common `bounds`, or use method=auto."
                )
            table = reached
        return table

    def covering_sets(self) -> list[int]:
        """Every set of sources that covers some cell."""
        return sorted(self.squared_distances(np.empty((0, len(self.axes)))))


def cut(boxes: np.ndarray) -> Cells:
    """The cells that snapped `boxes` (sources, d, 2) cut the unit cube into."""
    axes = []
    for ranges in boxes.transpose(1, 0, 2).tolist():
        edges = sorted({0.0, 1.0, *(edge for pair in ranges for edge in pair)})
        intervals = [*pairwise(edges), *sorted({(low, high) for low, high in ranges if low == high})]
        masks = [sum(1 << s for s, (low, high) in enumerate(ranges) if low <= a and b <= high) for a, b in intervals]
        axes.append(tuple((a, b, mask) for (a, b), mask in zip(intervals, masks, strict=True)))
    return Cells(tuple(axes))
