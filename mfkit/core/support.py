"""Where a source has data: its range, less the gaps that its runs leave in it.

A gap is a ball that holds no run, although it is so large that runs spaced as these are would hardly miss it by
chance. A space-filling design or a grid has none. An L, a hole, two clusters or one factor at a time have large ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfkit.core.boxes import beyond
from mfkit.core.layout import distinct_places, swept_steps
from mfkit.core.level import SAME_INPUT, Level
from mfkit.core.subset import even_points, some_rows
from mfkit.graph.primitives import squared_distances
from mfkit.graph.tensor import Values, apply

_MOST_RUNS = 500  # that gaps are looked for among
_PROBES, _CENTRES = 1024, 128
_CHANCE = 2.0  # a gap would hold this many runs, plus the logarithm of their number


@dataclass(frozen=True, eq=False)
class Support:
    """The `box` (d, 2) less the balls around `centres` (k, d) with `radii` (k,), in the coordinates u @ `metric`.

    `spacing` is the usual distance between runs in those coordinates.
    """

    box: np.ndarray
    centres: np.ndarray
    radii: np.ndarray
    metric: np.ndarray
    spacing: float

    def depth(self, u: Values) -> Values:
        """How far (n, 1) each query lies inside a gap, in spacings; 0 outside the gaps."""
        if not len(self.radii):
            return np.zeros((1, 1))
        distances = np.sqrt(apply("kernel", u, self.centres, self.metric, family="squared_distance") + 1e-12)
        return np.maximum((self.radii - distances).max(1, keepdims=True), 0) / self.spacing

    def covers(self, u: Values) -> Values:
        """1 (n, 1) where a query is near the source's data, and else 0."""
        outside = beyond(u, self.box[:, 0], self.box[:, 1]).max(1, keepdims=True)
        return 1.0 * (np.maximum(outside, self.depth(u)) < SAME_INPUT)


def range_of(level: Level) -> np.ndarray:
    """The source's range (d, 2): as declared, else that of its runs, out to each edge that they miss by a spacing."""
    box, declared = level.box.copy(), np.full(level.box.shape, np.nan) if level.declared is None else level.declared
    scattered = np.array([2 * len(np.unique(column)) > len(level) for column in level.u.T])
    inward = box * [1, -1] + [0, 1]
    near = (inward > 0) & (inward <= min(2 / len(level), 0.2)) & scattered[:, None] & np.isnan(declared)
    box = np.where(near, [0.0, 1.0], box)
    box[list(level.ignores)] = -1e300, 1e300
    return box


def support_of(level: Level, categories: Sequence[int] = ()) -> Support:
    """The support of a source. `categories` are the columns of `u` that have no values between their runs'."""
    box, d = range_of(level), level.u.shape[1]
    columns = [j for j in range(d) if j not in (*level.ignores, *categories) and np.ptp(box[j]) > SAME_INPUT]
    low, span = box[columns, 0], np.ptp(box[columns], axis=1)
    runs = (level.u[:, columns] - low) / span
    runs = runs[distinct_places(runs)] if columns else runs[:1]
    if len(runs) < 3:
        return Support(box, np.empty((0, d)), np.empty(0), np.eye(d), 1.0)
    steps, floor = _steps(runs)
    centres, radii, spacing = _gaps(runs / steps, even_points(_PROBES, len(columns)) / steps, floor)
    placed = np.zeros((len(centres), d))
    placed[:, columns] = low + centres * steps * span
    return Support(box, placed, radii, np.eye(d)[:, columns] / (steps * span), spacing)


def _steps(runs: np.ndarray) -> tuple[np.ndarray, float]:
    """The unit (d,) of distance along each input in which the runs are evenly spaced, and their least spacing in it."""
    steps = swept_steps(runs)
    if (free := np.isnan(steps)).all():
        return np.ones(len(steps)), 0.0
    if free.any():
        lines = runs[:, free][distinct_places(runs[:, free])][:_MOST_RUNS]
        steps[free] = np.quantile(_nearest(lines), 0.75) if len(lines) > 1 else 1.0
    return steps, max(1.0, 0.5 * len(steps) ** 0.5)


def _nearest(points: np.ndarray) -> np.ndarray:
    squared = squared_distances(points, points)
    np.fill_diagonal(squared, np.inf)
    return np.sqrt(squared.min(1))


def _gaps(runs: np.ndarray, probes: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray, float]:
    """The centres and radii of the gaps, and the spacing of the runs. Volumes are counts of `probes`."""
    few = runs[some_rows(len(runs), _MOST_RUNS)]
    spacings, to_runs = np.maximum(_nearest(few), floor), squared_distances(probes, few)
    # The ball around a run that reaches its nearest neighbour is the volume that holds one run.
    per_run, spacing = max(np.sqrt(((to_runs < spacings**2).sum(0) ** 2).mean()), 1.0), float(np.median(spacings))
    free = np.sqrt(to_runs.min(1))
    tried = np.argsort(-free)[: 4 * _CENTRES]
    if len(few) < len(runs):
        free[tried] = [np.sqrt(squared_distances(probe[None], runs).min()) for probe in probes[tried]]
    needed = (_CHANCE + np.log(len(few))) * per_run

    def is_gap(centres: np.ndarray) -> np.ndarray:
        return (squared_distances(probes[centres], probes) < free[centres, None] ** 2).sum(1) > needed

    gaps = tried[is_gap(tried)] if is_gap(tried[:32]).any() else tried[:0]
    gaps = gaps[np.sort(some_rows(len(gaps), _CENTRES))]
    return probes[gaps], free[gaps] - 0.5 * spacing, spacing
