"""What the error bars of every method hold beside its own error: stated noise, and ignorance in the runs' gaps."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import ErrorTerm, Estimate
from mfkit.core.level import Level
from mfkit.core.mixture import softmax
from mfkit.core.subset import some_rows
from mfkit.core.support import Support
from mfkit.graph.tensor import Values, apply

_NOISY_RUNS = 200  # that a stated noise is interpolated between
_MODES = 16
_SLOPE, _BLIND_SLOPE = 0.5, 2.0


@dataclass(frozen=True, eq=False)
class Banded(Predictor):
    """The `model` of the `target`, with two more errors.

    A new run has the noise variance `scatter` (n,) of the runs near it. In a gap of the `support` no run has checked
    what the model assumes, so a further error is a slope times the depth times the spread of the runs. The slope is
    steep if the design is `blind`: it never varies some inputs together, or never apart, so effects may be missing.
    """

    model: Predictor
    target: Level
    support: Support
    scatter: np.ndarray | None
    blind: bool

    def predict(self, u: Values, runs: Runs) -> Estimate:
        estimate = self.model.predict(u, runs)
        if self.support.gaps:
            size = self.support.depth(u) * (_BLIND_SLOPE if self.blind else _SLOPE)
            estimate += Estimate(0.0, (ErrorTerm(size**2, self._variation()),))
        if self.scatter is not None:
            estimate += Estimate(0.0, nodal=Estimate(0.0, (ErrorTerm(self._noise(u, self.scatter), noise=True),)))
        return estimate

    def _variation(self) -> np.ndarray:
        """Directions (t, r) with about the covariance of the runs."""
        y = self.target.some(500).y
        _, singular, modes = np.linalg.svd(y - y.mean(0), full_matrices=False)
        return (singular[:, None] * modes)[:_MODES] / np.sqrt(len(y))

    def _noise(self, u: Values, scatter: np.ndarray) -> Values:
        """A weighted mean (n, 1) over the runs, with weights that fall as the inverse fourth power of the distance."""
        if np.ptp(scatter) <= 1e-9 * scatter.max():
            return scatter[:1, None]
        rows, metric = some_rows(len(scatter), _NOISY_RUNS), np.eye(self.target.u.shape[1])
        squares = apply("kernel", u, self.target.u[rows], metric, family="squared_distance")
        return softmax(-2 * np.log(squares + 1e-6)) @ scatter[rows, None]

    def describe(self) -> dict[str, Any]:
        return self.model.describe()

    def tail_freedom(self) -> float | None:
        return self.model.tail_freedom()

    def linear_basis(self) -> tuple[np.ndarray, Predictor] | None:
        return self.model.linear_basis()
