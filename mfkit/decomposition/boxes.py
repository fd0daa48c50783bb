"""Adaptive multi-fidelity data fusion (AMDF): a model for each region that the sources' ranges cut out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from mfkit.core.boxes import beyond
from mfkit.core.contract import Predictor
from mfkit.core.estimate import ErrorTerm
from mfkit.core.level import Level
from mfkit.core.quantity import Quantity
from mfkit.decomposition import Decomposition
from mfkit.decomposition.blend import Blend, Local
from mfkit.decomposition.cells import Cells, cut, scenario, snap
from mfkit.decomposition.regions import Region, find_regions, training_rows
from mfkit.decomposition.voids import extrapolator
from mfkit.errors import MfkitError
from mfkit.graph.tensor import placeholder


@dataclass(frozen=True)
class Boxes(Decomposition):
    """Follow the most trusted source that covers each region, blend the regions, and extrapolate only into voids.

    ranges: `declared` takes a source's `bounds` where it has them, `inferred` always the extent of its runs.
    tolerance: edges this close, as a share of the design space, are one edge. By default 0.05, or none if all edges
        are declared.
    fewest_runs: a region with fewer runs borrows the nearest ones. By default inputs + cheaper sources + 3, as
        far as those sources cover them.
    power: how strongly the blend favours higher fidelity.
    length: the width of the blend, as a share of the design space.
    overlap: a region also trains on its source's runs up to this many lengths outside it, where it still has weight.
    void_points: how many points the extrapolating RBF passes through; 0 lets the local models extrapolate.
    """

    option = "boxes"
    ranges: Literal["declared", "inferred"] = "declared"
    tolerance: float | None = None
    fewest_runs: int | None = None
    power: float = 3.0
    length: float = 0.05
    overlap: float = 2.0
    void_points: int = 400

    def __post_init__(self) -> None:
        limits = {
            "tolerance": (0, 0.5),
            "fewest_runs": (1, 10**9),
            "power": (0, 100),
            "length": (1e-6, 100),
            "overlap": (0, 1e6),
            "void_points": (0, 5000),
        }
        for name, (low, high) in limits.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise MfkitError(f"decomposition.{name} must lie between {low:g} and {high:g}, not {value}.")

    @property
    def common_mesh(self) -> bool:
        return True

    def fit(self, levels: Sequence[Level]) -> Blend:
        boxes = self._boxes(levels)
        cells, fidelities = cut(boxes), tuple(level.fidelity for level in levels)
        models = tuple(self._local(region, levels, cells, boxes) for region in find_regions(cells, fidelities))
        names = tuple(level.name for level in levels)
        blend = Blend(scenario(boxes), names, fidelities, cells, models, self.power, self.length, levels[0].frame)
        if not self.void_points or 0 not in cells.covering_sets():
            return blend
        return replace(blend, beyond=extrapolator(partial(_coordinates, blend, levels[0]), boxes, self.void_points))

    def _boxes(self, levels: Sequence[Level]) -> np.ndarray:
        if self.ranges == "inferred":
            levels = [replace(level, declared=None) for level in levels]
        declared = all(
            level.declared is not None and not np.isnan(np.delete(level.declared, level.ignores, 0)).any()
            for level in levels
        )
        default = 1e-9 if declared else 0.05
        return snap(np.array([level.box for level in levels]), default if self.tolerance is None else self.tolerance)

    def _local(self, region: Region, levels: Sequence[Level], cells: Cells, boxes: np.ndarray) -> Local:
        target = _in_trusted_frame(levels[region.target], levels[0])
        rows = training_rows(region, cells, target.u, boxes, self.fewest_runs, self.overlap * self.length)
        try:
            model = self.pipeline.fit([target.rows(rows), *(levels[index] for index in region.auxiliaries)])
        except MfkitError as error:
            raise MfkitError(f"In a region that follows '{target.name}': {error}") from None
        bias = (_bias(model, target.u[rows], levels[0]),) if region.target else ()
        return Local(region, model, len(rows), bias)


def _in_trusted_frame(level: Level, trusted: Level) -> Level:
    """`level` as a target whose predictions can be added to those of the `trusted` one."""
    return level if level is trusted else replace(level.on_common_mesh(), frame=trusted.frame)


def _coordinates(model: Predictor, trusted: Level, u: np.ndarray) -> np.ndarray:
    """The mean at `u` in the coordinates of the `trusted` level, with as much of any nodal part as they hold."""
    if trusted.frame is None or model.predict(placeholder("u", u.shape[1]), {}).nodal is None:
        return model.mean(u)
    return trusted.frame.reduce(Quantity.of(model, [trusted]).mean(u, {}))


def _bias(model: Predictor, u: np.ndarray, trusted: Level) -> ErrorTerm:
    """How much a cheap source's `model` misses the trusted runs that lie nearest to its own runs `u`."""
    distance = (beyond(trusted.u, u.min(0), u.max(0)) ** 2).sum(1)
    near = trusted.rows(np.argsort(distance, kind="stable")[: max(int((distance == 0).sum()), 3)])
    _, size, directions = np.linalg.svd(near.y - _coordinates(model, trusted, near.u), full_matrices=False)
    return ErrorTerm(size[None] ** 2 / len(near), directions)
