"""How far a source's runs reach."""

from dataclasses import dataclass

import numpy as np

from mfkit.core.boxes import beyond
from mfkit.core.level import Level
from mfkit.gp.geometry import spans
from mfkit.graph.tensor import Values


@dataclass(frozen=True, eq=False)
class Reach:
    """A source's range from `low` to `high` (d,), and the `margin` (d,) over which trust in it fades."""

    low: np.ndarray
    high: np.ndarray
    margin: np.ndarray

    def remoteness(self, u: Values) -> Values:
        """1 inside the range, plus the squared distance (n, 1) from it in margins."""
        return 1 + ((beyond(u, self.low, self.high) / self.margin) ** 2).sum(1, keepdims=True)


def reach_of(level: Level) -> Reach:
    """The extent of the runs, padded by their spacing, and cut to the declared range."""
    span = np.full(level.u.shape[1], 1e9)
    span[list(level.relevant)] = spans(level, level.relevant)
    pad = span / len(level)
    low, high = level.u.min(0) - pad, level.u.max(0) + pad
    if level.declared is not None:
        low, high = np.fmax(low, level.declared[:, 0]), np.fmin(high, level.declared[:, 1])
    return Reach(low, high, pad + 0.02 * span)
