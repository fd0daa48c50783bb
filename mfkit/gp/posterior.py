"""A fitted GP: mean, variance and closed-form hold-out. It needs numpy alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mfkit.gp.kernels import Kernel
from mfkit.graph.tensor import Values

#: Groups of queries, each with the training rows to leave out for it.
Holdout = Sequence[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Posterior:
    """k columns on one kernel, conditioned on n rows. Variances are of the signal, without noise.

    Every method takes the queries `x` (q, d) and their trend columns (q, p); None stands for a constant trend.
    """

    kernel: Kernel
    theta: np.ndarray
    x: np.ndarray  # (n, d)
    weights: np.ndarray  # (n, k): K^-1 (y - F beta)
    beta: np.ndarray  # (p, k)
    variance: np.ndarray  # (k,): the kernel's factor in each column
    whitener: np.ndarray  # (n, n): L^-1
    trend_basis: np.ndarray  # (n, p): Q of L^-1 F = Q R
    trend_root: np.ndarray  # (p, p): R^-1
    noise: float  # fitted noise variance, as a share of `variance`
    nugget: float
    cost: float  # minus the log posterior at `theta`: compares kernels fitted to the same data

    def mean(self, x: Values, trend: Values | None = None) -> Values:
        """(q, k)."""
        return self._cross(x) @ self.weights + self._trend(trend)

    def predict(self, x: Values, trend: Values | None = None) -> tuple[Values, Values]:
        """Mean and variance, both (q, k)."""
        mean, share = self.predict_shared(x, trend)
        return mean, share * self.variance

    def predict_shared(self, x: Values, trend: Values | None = None) -> tuple[Values, Values]:
        """Mean (q, k), and the share (q, 1) of each column's `variance` that is left."""
        cross = self._cross(x)
        share = self.kernel.diagonal(self.theta, x) - _explained(*self._whitened(cross, trend))
        return cross @ self.weights + self._trend(trend), np.maximum(share, 0)

    def covariance(
        self, a: np.ndarray, b: np.ndarray, trend_a: np.ndarray | None = None, trend_b: np.ndarray | None = None
    ) -> np.ndarray:
        """Posterior covariance (len(a), len(b)), as a share of each column's `variance`."""
        white_a, gap_a = self._whitened(self._cross(a), trend_a)
        white_b, gap_b = self._whitened(self._cross(b), trend_b)
        return self.kernel.matrix(self.theta, a, b) - white_a @ white_b.T + gap_a @ gap_b.T

    def influence(self, x: np.ndarray, trend: np.ndarray | None = None) -> np.ndarray:
        """The weight (q, n) of each training row in each prediction: the mean is this times y."""
        white, gap = self._whitened(self._cross(x), trend)
        return (white + gap @ self.trend_basis.T) @ self.whitener

    @cached_property
    def precision(self) -> np.ndarray:
        """P = K^-1 - K^-1 F (F'K^-1 F)^-1 F'K^-1, so that `weights` is P y."""
        root = self._precision_root()
        return root.T @ root

    @cached_property
    def _precisions(self) -> np.ndarray:
        root = self._precision_root()
        return np.maximum(np.einsum("ij,ij->j", root, root), 1e-300)

    def _precision_root(self) -> np.ndarray:
        return self.whitener - self.trend_basis @ (self.trend_basis.T @ self.whitener)

    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Residuals (n, k) of each row left out alone at fixed parameters, and their variance share (n, 1)."""
        share = 1 / self._precisions[:, None]
        return self.weights * share, share

    def predict_without(self, x: np.ndarray, holdout: Holdout) -> tuple[np.ndarray, np.ndarray]:
        """As `predict_shared`, with training rows left out for some of the queries, at fixed parameters."""
        (mean, share), influence = self.predict_shared(x), self.influence(x)
        if single := [(queries[0], rows[0]) for queries, rows in holdout if len(queries) == len(rows) == 1]:
            queries, rows = np.transpose(single)
            pull = (influence[queries, rows] / self._precisions[rows])[:, None]
            mean[queries] -= pull * self.weights[rows]
            share[queries] += pull**2 * self._precisions[rows, None]
        for queries, rows in holdout:
            if len(rows) and len(queries) + len(rows) > 2:
                own = influence[np.ix_(queries, rows)]
                pull = own @ np.linalg.pinv(self.precision[np.ix_(rows, rows)], hermitian=True, rtol=1e-13)
                mean[queries] -= pull @ self.weights[rows]
                share[queries] += np.abs((pull * own).sum(1, keepdims=True))
        return mean, share

    def _cross(self, x: Values) -> Values:
        return self.kernel.matrix(self.theta, x, self.x)

    @cached_property
    def _usual(self) -> tuple[np.ndarray, np.ndarray]:
        row = self._cross(self.x[:: len(self.x) // 8 + 1]).mean(0, keepdims=True)
        return row, row @ self.whitener.T

    def _trend(self, trend: np.ndarray | None) -> np.ndarray:
        return self.beta[0] if trend is None else trend @ self.beta

    def _whitened(self, cross: np.ndarray, trend: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """L^-1 k per query, and the part of its trend that the training rows leave open."""
        # Covariances are all nearly alike where length scales are long. Taking their usual row out first keeps the
        # rounding of the product small.
        white = (cross - self._usual[0]) @ self.whitener.T + self._usual[1]
        return white, (self.trend_root[0] if trend is None else trend @ self.trend_root) - white @ self.trend_basis


def _explained(white: Values, gap: Values) -> Values:
    return (white**2).sum(1, keepdims=True) - (gap**2).sum(1, keepdims=True)
