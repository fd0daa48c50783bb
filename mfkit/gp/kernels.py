"""Covariance functions on inputs scaled to the unit cube, and their derivatives by their own parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol, get_args

import numpy as np

from mfkit.gp.derivatives import Derivatives
from mfkit.graph import primitives
from mfkit.graph.tensor import Values, apply

Family = Literal["matern52", "matern52_product", "matern32", "squared_exponential"]
FAMILIES: tuple[Family, ...] = get_args(Family)

#: The training matrix (n, n), and a function that gives its derivatives, as `Derivatives` or as an array (p, n, n).
Evaluated = tuple[np.ndarray, Callable[[], np.ndarray | Derivatives]]
Bound = Callable[[np.ndarray], Evaluated]

SHORTEST, LONGEST = 0.01, 100.0
_ROOT5 = 5**0.5


class Kernel(Protocol):
    """A family of covariances. The queries `a` may be a `Tensor`, which records them."""

    def priors(self) -> np.ndarray:
        """A row per parameter: centre and width of its normal prior, lower and upper limit."""

    def matrix(self, theta: np.ndarray, a: Values, b: np.ndarray) -> Values:
        """Covariance (len(a), len(b)) between two sets of rows."""

    def diagonal(self, theta: np.ndarray, a: Values) -> Values:
        """Variance (len(a) or 1, 1) of each row."""

    def bind(self, x: np.ndarray) -> Bound:
        """Prepare for many evaluations on the training rows `x`."""


RADIAL_FACTOR = {"matern52": 5.0, "matern32": 3.0, "squared_exponential": 0.5, "matern52_product": 5.0}


def radial(family: str, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
    """Correlation between rows in units of their length scales over the root of the family's factor, and a function
    for -2 times its derivative by their squared distance."""
    rows = np.concatenate([a, np.einsum("ij,ij->i", a, a)[:, None], np.ones((len(a), 1))], axis=1)
    columns = np.concatenate([-2 * b.T, np.ones((1, len(b))), np.einsum("ij,ij->i", b, b)[None]])
    return primitives.radial(family, rows @ columns)


@dataclass(frozen=True)
class Stationary:
    """A correlation on the given `columns`, with a log length scale for each.

    The prior on a length scale is log-normal around `length`, with the log width `width`.
    """

    columns: tuple[int, ...]
    family: Family = "matern52"
    length: float = 1.0
    width: float = 1.5

    def priors(self) -> np.ndarray:
        return np.tile([np.log(self.length), self.width, np.log(SHORTEST), np.log(LONGEST)], (len(self.columns), 1))

    def matrix(self, theta: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        metric = np.diag(np.exp(-theta) * RADIAL_FACTOR[self.family] ** 0.5)
        return apply("kernel", a[:, self.columns], b[:, self.columns], metric, family=self.family)

    def diagonal(self, theta: np.ndarray, a: np.ndarray) -> np.ndarray:
        return np.ones((1, 1))

    def bind(self, x: np.ndarray) -> Bound:
        x = x.take(self.columns, 1) - 0.5
        if self.family == "matern52_product":
            columns = np.ascontiguousarray(x.T)
            return _bind_product(np.abs(columns[:, :, None] - columns[:, None, :]))
        x *= RADIAL_FACTOR[self.family] ** 0.5

        def evaluate(theta: np.ndarray) -> Evaluated:
            places = x * np.exp(-theta)
            value, slope = radial(self.family, places, places)
            return value, lambda: Derivatives.of_gaps(slope(), places, places)

        return evaluate


def _bind_product(gaps: np.ndarray) -> Bound:
    def evaluate(theta: np.ndarray) -> Evaluated:
        scaled = gaps * (_ROOT5 * np.exp(-theta))[:, None, None]
        factors = scaled * (1 / 3)
        factors += 1
        factors *= scaled
        factors += 1
        value = factors.prod(0) * np.exp(-scaled.sum(0))

        def derivatives() -> np.ndarray:
            stack = scaled + 1
            stack *= scaled
            stack *= scaled
            stack /= factors
            stack *= value * (1 / 3)
            return stack

        return value, derivatives

    return evaluate


@dataclass(frozen=True, eq=False)
class Linear:
    """The dot product of the given `columns`, each less its `centre` and over its `scale`: a plane whose slopes are
    shrunk toward zero."""

    columns: tuple[int, ...]
    centre: np.ndarray | float = 0.0
    scale: np.ndarray | float = 1.0

    def priors(self) -> np.ndarray:
        return np.empty((0, 4))

    def matrix(self, theta: np.ndarray, a: Values, b: np.ndarray) -> Values:
        return self._terms(a) @ self._terms(b).T

    def diagonal(self, theta: np.ndarray, a: Values) -> Values:
        return (self._terms(a) ** 2).sum(1, keepdims=True)

    def bind(self, x: np.ndarray) -> Bound:
        value = self.matrix(np.empty(0), x, x)
        return lambda theta: (value, lambda: np.empty((0, *value.shape)))

    def _terms(self, x: Values) -> Values:
        return (x[:, self.columns] - self.centre) / self.scale
