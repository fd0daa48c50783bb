"""Covariances between sources. One `column` of the rows holds each row's source, as 0, 1, 2 and so on.

Multiply them by a `Stationary` kernel on the other columns to get one GP over all sources.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mfkit.gp.kernels import Bound
from mfkit.graph.tensor import Values


@dataclass(frozen=True)
class _BetweenSources:
    column: int
    count: int

    def table(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The covariance (count, count) of the sources, and its derivatives (p, count, count)."""
        raise NotImplementedError

    def matrix(self, theta: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self._one_hot(a) @ self.table(theta)[0][:, self._sources(b)]

    def diagonal(self, theta: np.ndarray, a: np.ndarray) -> np.ndarray:
        return self._one_hot(a) @ self.table(theta)[0].diagonal()[:, None]

    def bind(self, x: np.ndarray) -> Bound:
        sources = self._sources(x)

        def evaluate(theta: np.ndarray) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
            value, slopes = self.table(theta)
            return value[sources].take(sources, 1), lambda: slopes[:, sources].take(sources, 2)

        return evaluate

    def _sources(self, x: np.ndarray) -> np.ndarray:
        return x[:, self.column].real.astype(int)

    def _one_hot(self, x: Values) -> Values:
        return 1.0 * (np.abs(x[:, [self.column]] - np.arange(self.count)) < 0.5)


@dataclass(frozen=True)
class Gower(_BetweenSources):
    """Any two different sources have the correlation exp(-t). The parameter is log t."""

    def priors(self) -> np.ndarray:
        return np.array([[np.log(0.1), 4.0, np.log(1e-6), np.log(20.0)]])

    def table(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        exponent = np.exp(theta[0]) * (np.eye(self.count) - 1)
        return np.exp(exponent), (exponent * np.exp(exponent))[None]


@dataclass(frozen=True)
class Coregional(_BetweenSources):
    """w w' + diag(kappa). The parameters are w, with its prior around `shared`, then log kappa, around log `own`."""

    shared: float = 1.0
    own: float = 0.01

    def priors(self) -> np.ndarray:
        rows = [[self.shared, 1.0, -30.0, 30.0], [np.log(self.own), 4.0, np.log(1e-9), np.log(100.0)]]
        return np.repeat(rows, self.count, axis=0)

    def table(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        w, kappa, unit = theta[: self.count], np.exp(theta[self.count :]), np.eye(self.count)
        by_w = unit[:, :, None] * w
        by_kappa = unit[:, :, None] * np.diag(kappa)
        return np.outer(w, w) + np.diag(kappa), np.concatenate([by_w + by_w.transpose(0, 2, 1), by_kappa])


@dataclass(frozen=True)
class Loadings(Coregional):
    """w w': one process that each source follows with its own factor. The parameters are w."""

    def priors(self) -> np.ndarray:
        return super().priors()[: self.count]

    def table(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        value, slopes = super().table(np.append(theta, np.full(self.count, -np.inf)))
        return value, slopes[: self.count]


@dataclass(frozen=True)
class OneSource(Coregional):
    """1 within the source `index`, and 0 elsewhere."""

    index: int = 0

    def priors(self) -> np.ndarray:
        return np.empty((0, 4))

    def table(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.diag(np.eye(self.count)[self.index]), np.empty((0, self.count, self.count))
