"""Covariances of rank one between sources, on rows whose `column` holds the source's index."""

from dataclasses import dataclass

import numpy as np

from mfkit.gp.coregional import Coregional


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
