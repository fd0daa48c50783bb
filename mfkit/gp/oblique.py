"""A kernel that learns the geometry of the inputs: a bend of each axis, and oblique directions.

Physical responses often follow the logarithm of an input, or a product of powers of several (a Reynolds number, a
time constant). After bending the axes such a group is one straight direction, along which a GP needs far fewer runs.
"""

from dataclasses import dataclass

import numpy as np

from mfkit.gp.derivatives import Derivatives
from mfkit.gp.kernels import RADIAL_FACTOR, Bound, Evaluated, Family, Stationary, radial
from mfkit.graph.tensor import Values, apply

_BEND_PRIOR = (0.0, 1.0, -5.0, 5.0)
_RIDGE_PRIOR = (0.0, 1.0, -50.0, 50.0)


def bent(x: Values, bends: np.ndarray) -> Values:
    """Each column of `x` through a rising map of [0, 1] onto itself, continued by its tangents.

    The bend 0 is the identity. The bend log(b / a) is the logarithm of an input that ranges from a to b.
    """
    bends = np.where(np.abs(bends) < 1e-6, 1e-6, bends)
    growth, inside = np.expm1(bends), np.minimum(np.maximum(x, 0.0), 1.0)
    stretched = 1 + growth * inside
    return (np.log(stretched) + growth * (x - inside) / stretched) / bends


@dataclass(frozen=True)
class Oblique:
    """A radial correlation on the bent `columns` and on `ridges` linear combinations of them.

    Parameters: a log length scale per column, a bend per column, then each ridge's coefficients.
    """

    columns: tuple[int, ...]
    family: Family = "matern52"
    ridges: int = 0

    def priors(self) -> np.ndarray:
        d = len(self.columns)
        return np.vstack(
            [
                Stationary(self.columns).priors(),
                *[_BEND_PRIOR] * d,
                *[_RIDGE_PRIOR] * (d * self.ridges),
            ]
        )

    def split(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The bends (d,), and the matrix (d, d + ridges) from bent inputs to coordinates with unit length scales."""
        d = len(self.columns)
        return theta[d : 2 * d], np.hstack([np.diag(np.exp(-theta[:d])), theta[2 * d :].reshape(self.ridges, d).T])

    def matrix(self, theta: np.ndarray, a: Values, b: np.ndarray) -> Values:
        bends, metric = self.split(theta)
        ours, theirs = (bent(rows[:, self.columns], bends) for rows in (a, b))
        return apply("kernel", ours, theirs, metric * RADIAL_FACTOR[self.family] ** 0.5, family=self.family)

    def diagonal(self, theta: np.ndarray, a: np.ndarray) -> np.ndarray:
        return np.ones((1, 1))

    def bind(self, x: np.ndarray) -> Bound:
        x, d = x.take(self.columns, 1), len(self.columns)
        root = RADIAL_FACTOR[self.family] ** 0.5

        def evaluate(theta: np.ndarray) -> Evaluated:
            bends, metric = self.split(theta)
            warped = root * (bent(x, bends) - 0.5)
            places = warped @ metric
            value, slope = radial(self.family, places, places)

            def derivatives() -> Derivatives:
                by_bend = root * (bent(x, bends + 1e-4) - bent(x, bends - 1e-4)) / 2e-4
                a = np.hstack([places[:, :d], places @ metric.T, np.repeat(places[:, d:], d, axis=1)])
                return Derivatives.of_gaps(slope(), a, np.hstack([places[:, :d], -by_bend, *[-warped] * self.ridges]))

            return value, derivatives

        return evaluate
