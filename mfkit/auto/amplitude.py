"""A field as an amplitude times a shape.

Loads, moduli and source strengths multiply a whole field, which a sum of GPs cannot express. So each run is written as
y = zero + a s, where the amplitude a is its standard deviation over the nodes, and a and s are modelled apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfkit.core.contract import Predictor, Run, Runs
from mfkit.core.estimate import Deviations, Estimate
from mfkit.core.frame import Frame
from mfkit.core.level import Level, unshared
from mfkit.graph.tensor import Values, side_by_side


@dataclass(frozen=True, eq=False)
class Split:
    """Splits the fields of one frame. A shape lies in the `wide` frame, which also spans the constant field and has
    no origin. There the frame's origin is `origin`, and the field that is 1 everywhere is `one`."""

    wide: Frame
    origin: np.ndarray
    one: np.ndarray
    zero: float = 0.0

    def fields(self, y: Values) -> Values:
        """Coordinates (n, r) in the wide frame."""
        return side_by_side([y, np.zeros((1, len(self.origin) - y.shape[1]))]) + self.origin

    def moments(self, y: Values) -> tuple[Values, Values]:
        """The mean and the standard deviation (n, 1) of each field over its nodes."""
        fields, size = self.fields(y), self.one @ self.one
        mean = (fields * self.one).sum(1, keepdims=True) / size
        return mean, np.sqrt(((fields - mean * self.one) ** 2).sum(1, keepdims=True) / size + 1e-200)

    def shapes(self, y: Values, zero: float, amplitude: Values) -> Values:
        return (self.fields(y) - zero * self.one) / amplitude


def _split(level: Level, lasting: Level) -> Split:
    """The zero is where the runs' means would be at no amplitude, so an offset of the field does not matter."""
    frame = level.nodal_frame
    weights, ones = 1.0 if frame.mesh.weights is None else frame.mesh.weights, np.ones(frame.mesh.size)
    wide = replace(frame, origin=0 * ones)
    for vector in (ones, frame.origin):
        if wide.modes is None:
            break
        rest = vector - wide.expand(wide.reduce(vector[None]))[0]
        rest -= wide.expand(wide.reduce(rest[None]))[0]
        size = np.sqrt((weights * rest**2).sum())
        mode = rest / size if size > 1e-6 * np.linalg.norm(vector) else 0 * rest
        wide = replace(wide, modes=np.vstack([wide.modes, mode.astype(wide.modes.dtype)]))
    split = Split(wide, *wide.reduce(np.array([frame.origin, ones])))
    mean, amplitude = split.moments(lasting.y)
    return replace(
        split, zero=float(np.linalg.lstsq(np.c_[1 / amplitude, np.ones(len(mean))], mean / amplitude)[0][0, 0])
    )


@dataclass(frozen=True, eq=False)
class Factored:
    """The `amplitudes` and the `shapes` of some sources, and the `splits` that gave them, by name."""

    splits: dict[str, Split]
    amplitudes: list[Level]
    shapes: list[Level]


def factored(levels: Sequence[Level]) -> Factored | None:
    """None if some run is nearly constant over its nodes, and so has no shape."""
    splits, amplitudes, shapes = {}, [], []
    for level in levels:
        if level.frame is None or level.mesh.size == 1:
            return None
        split = splits[level.name] = _split(level, level if level is levels[0] else unshared(level, levels[0]))
        size = split.moments(level.y)[1]
        if size.min() < 1e-6 * size.max() or size.max() < 1e-90:
            return None
        common = None if level.common is None else splits[levels[0].name].shapes(level.common, split.zero, size)
        noise = None if level.noise is None else level.noise / size[:, 0] ** 2
        amplitudes.append(replace(level.with_outputs(size), noise=None))
        shapes.append(
            replace(level, y=split.shapes(level.y, split.zero, size), frame=split.wide, common=common, noise=noise)
        )
    return Factored(splits, amplitudes, shapes)


@dataclass(frozen=True, eq=False)
class Scaled(Predictor):
    """The `amplitude` times the `shape`, on the nodes. The target's split is first, and has `rank` modes."""

    splits: dict[str, Split]
    rank: int
    origin: np.ndarray
    amplitude: Predictor
    shape: Predictor

    def predict(self, u: Values, runs: Runs) -> Estimate:
        target, amplitudes, shapes = next(iter(self.splits.values())), {}, {}
        for name, run in runs.items():
            if split := self.splits.get(name):
                size = split.moments(run.y)[1]
                common = None if run.common is None else target.shapes(run.common, split.zero, size)
                amplitudes[name] = Run(run.given, size)
                rest = None if run.rest is None else run.rest / size
                shapes[name] = Run(run.given, split.shapes(run.y, split.zero, size), common, rest)
        amplitude, shape = self.amplitude.predict(u, amplitudes), self.shape.predict(u, shapes).on_nodes(target.wide)
        unsure = Deviations((shape.mean * np.sqrt(amplitude.variance()),))
        field = shape.scaled(amplitude.mean) + Estimate(target.zero - self.origin[None], (unsure,))
        return Estimate(np.zeros((1, self.rank)), nodal=field)

    def describe(self) -> dict[str, Any]:
        return {**self.shape.describe(), "amplitude": self.amplitude.describe()}

    def tail_freedom(self) -> float | None:
        return self.shape.tail_freedom()
