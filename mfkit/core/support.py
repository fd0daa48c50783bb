"""Where a source has data: its range, less the gaps that its runs leave in it.

A gap is a ball that holds no run, although it is so large that runs spaced as these are would hardly miss it by
chance. A space-filling design or a grid has none. An L, a hole or two clusters have large ones. Runs that change one
factor at a time support only their axes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from mfkit.core.boxes import beyond
from mfkit.core.layout import base_point, distinct_places, swept_steps
from mfkit.core.level import Level
from mfkit.core.rows import SAME_INPUT
from mfkit.core.subset import even_points, some_rows
from mfkit.graph.primitives import squared_distances
from mfkit.graph.tensor import Values, apply, side_by_side

_MOST_RUNS = 500  # that gaps are looked for among
_FEW_RUNS, _FEW_INPUTS = 100, 6  # up to which gaps are also looked for in each input and each pair of inputs
_PROBES, _CENTRES, _QUERIES = 1024, 128, 256
_ON_AXIS = 1e-3  # share of the range


@dataclass(frozen=True, eq=False)
class Balls:
    """Gaps around `centres` (k, d) with `radii` (k,), in the coordinates u @ `metric`.

    One unit of those is the share `unit` of the source's range.
    """

    centres: np.ndarray
    radii: np.ndarray
    metric: np.ndarray
    unit: float

    def depth(self, u: Values) -> Values:
        distances = np.sqrt(apply("kernel", u, self.centres, self.metric, family="squared_distance") + 1e-12)
        return np.maximum((self.radii - distances).max(1, keepdims=True), 0) * self.unit


@dataclass(frozen=True, eq=False)
class OffAxes:
    """The gap that is farther than `width` from the axes through `base` (c,), in the `columns` with these `spans`."""

    columns: list[int]
    base: np.ndarray
    spans: np.ndarray
    width: float

    def distance(self, u: Values) -> Values:
        squares = ((u[:, self.columns] - self.base) / self.spans) ** 2
        return np.sqrt(squares.sum(1, keepdims=True) - squares.max(1, keepdims=True) + 1e-12)

    def depth(self, u: Values) -> Values:
        return np.maximum(self.distance(u) - self.width, 0)

    def onto_axes(self, u: np.ndarray) -> np.ndarray:
        """The rows of `u`, moved onto each of the axes in turn."""
        moved, is_varied = u.copy(), np.arange(len(u))[:, None] % len(self.columns) == np.arange(len(self.columns))
        moved[:, self.columns] = np.where(is_varied, u[:, self.columns], self.base)
        return moved


@dataclass(frozen=True, eq=False)
class Support:
    """The `box` (d, 2) less its `gaps`."""

    box: np.ndarray
    gaps: tuple[Balls | OffAxes, ...] = ()

    @property
    def is_axial(self) -> bool:
        """Whether the runs change one input at a time."""
        return any(isinstance(gap, OffAxes) for gap in self.gaps)

    def depth(self, u: Values) -> Values:
        """How far (n, 1) each query lies inside a gap, as a share of the range; 0 outside the gaps."""
        if not self.gaps:
            return np.zeros((1, 1))
        return side_by_side([gap.depth(u) for gap in self.gaps]).max(1, keepdims=True)

    def covers(self, u: Values) -> Values:
        """1 (n, 1) where a query is near the source's data, and else 0."""
        outside = beyond(u, self.box[:, 0], self.box[:, 1]).max(1, keepdims=True)
        return 1.0 * (np.maximum(outside, self.depth(u)) < SAME_INPUT)


def range_of(level: Level) -> np.ndarray:
    """The source's range (d, 2): as declared, else that of its runs, out to each edge that they miss by a spacing."""
    box, declared = level.box.copy(), np.full(level.box.shape, np.nan) if level.declared is None else level.declared
    runs = level.u[distinct_places(level.u)]
    scattered = np.array([2 * len(np.unique(column)) > len(runs) for column in runs.T])
    inward = box * [1, -1] + [0, 1]
    near = (inward > 0) & (inward <= min(2 / len(runs), 0.2)) & scattered[:, None] & np.isnan(declared)
    box = np.where(near, [0.0, 1.0], box)
    box[list(level.ignores)] = -1e300, 1e300
    return box


def support_of(level: Level, categories: Sequence[int] = ()) -> Support:
    """The support of a source. `categories` are the columns of `u` that have no values between their runs'."""
    box, d = range_of(level), level.u.shape[1]
    columns = [j for j in range(d) if j not in (*level.ignores, *categories) and np.ptp(box[j]) > SAME_INPUT]
    low, span = box[columns, 0], np.ptp(box[columns], axis=1)
    runs = (level.u[:, columns] - low) / span
    if set(columns) <= set(level.columns) and (base := base_point(runs)) is not None:
        gap = OffAxes(columns, low + base * span, span, 0.0)
        return Support(box, (replace(gap, width=gap.distance(level.u).max() + _ON_AXIS),))
    runs = runs[distinct_places(runs)] if columns else runs[:1]
    if len(runs) < 3:
        return Support(box)

    steps, floor = _steps(runs)
    views = [list(range(len(columns)))]
    if not floor and len(runs) <= _FEW_RUNS and len(columns) <= _FEW_INPUTS:
        # A few runs leave large balls empty in many inputs, so a gap shows only when the others are ignored.
        scattered = [j for j, values in enumerate(runs.T) if len(np.unique(values)) > 0.9 * len(runs)]
        views += [list(some) for count in (1, 2) if count < len(columns) for some in combinations(scattered, count)]
    gaps = []
    for view in views:
        probes = even_points(_PROBES if view is views[0] else _PROBES // 2, len(view)) / steps[view]
        centres, radii = _gaps(runs[:, view] / steps[view], probes, floor, len(views))
        if len(radii):
            axes = np.eye(d)[columns][view]
            placed, metric = (low[view] + centres * (steps * span)[view]) @ axes, axes.T / (steps * span)[view]
            gaps.append(Balls(placed, radii, metric, float(np.exp(np.log(steps).mean()))))
    return Support(box, tuple(gaps))


def typical_queries(level: Level, support: Support, categories: Sequence[int], gapless: Sequence[int]) -> np.ndarray:
    """New queries that are spaced evenly over a source's `support`.

    They have the `categories` of its runs. In the other `gapless` columns they lie between two runs.
    """
    low, high = np.clip(support.box, np.minimum(level.u.min(0), 0)[:, None], np.maximum(level.u.max(0), 1)[:, None]).T
    u = low + even_points(8 * _QUERIES, len(low)) * (high - low)
    rng = np.random.default_rng(0)
    start, end = level.u[rng.integers(len(level), size=(2, len(u)))]
    u[:, gapless] = (start + rng.uniform(0, 0.5, (len(u), 1)) * (end - start))[:, gapless]
    u[:, categories] = start[:, categories]
    for gap in support.gaps:
        if isinstance(gap, OffAxes):
            u = gap.onto_axes(u)
    return u[(support.covers(u)[:, 0] > 0) & (level.find(u) < 0)][:_QUERIES]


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


def _gaps(runs: np.ndarray, probes: np.ndarray, floor: float, views: int) -> tuple[np.ndarray, np.ndarray]:
    """The centres and radii of the gaps in one of so many `views` of the runs. Volumes are counts of `probes`."""
    few = runs[some_rows(len(runs), _MOST_RUNS)]
    spacings, to_runs = np.maximum(_nearest(few), floor), squared_distances(probes, few)
    # The ball around a run that reaches its nearest neighbour is the volume that holds one run.
    per_run, spacing = max(np.sqrt(((to_runs < spacings**2).sum(0) ** 2).mean()), 1.0), float(np.median(spacings))
    free = np.sqrt(to_runs.min(1))
    tried = np.argsort(-free)[: 4 * _CENTRES]
    if len(few) < len(runs):
        free[tried] = [np.sqrt(squared_distances(probe[None], runs).min()) for probe in probes[tried]]
    # The largest ball that n random runs leave empty would hold about log n runs, and more in more inputs.
    needed = (np.log(len(few) * views) + 1.3 + 0.5 * min(runs.shape[1], 8)) * per_run

    def is_gap(centres: np.ndarray) -> np.ndarray:
        return (squared_distances(probes[centres], probes) < free[centres, None] ** 2).sum(1) > needed

    gaps = tried[is_gap(tried)] if is_gap(tried[:32]).any() else tried[:0]
    gaps = gaps[np.sort(some_rows(len(gaps), _CENTRES))]
    return probes[gaps], free[gaps] - 0.5 * spacing
