"""Covariance functions on inputs scaled to the unit cube, and their derivatives by their own parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol, get_args

import numpy as np

from mfkit.gp.slopes import Slopes

Family = Literal["matern52", "matern52_product", "matern32", "squared_exponential"]
FAMILIES: tuple[Family, ...] = get_args(Family)

#: The training matrix (n, n), and a function that gives its derivatives, as `Slopes` or as an array (p, n, n).
Evaluated = tuple[np.ndarray, Callable[[], np.ndarray | Slopes]]
Bound = Callable[[np.ndarray], Evaluated]

SHORTEST, LONGEST = 0.01, 100.0
_ROOT5 = 5**0.5
_FAR = 60.0  # exp(-60) is nothing, and exp is several times slower where it underflows


class Kernel(Protocol):
    """A family of covariances. `matrix` must accept a complex `a`, which is how Jacobians are taken."""

    def priors(self) -> np.ndarray:
        """A row per parameter: centre and width of its normal prior, lower and upper limit."""

    def matrix(self, theta: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Covariance (len(a), len(b)) between two sets of rows."""

    def diagonal(self, theta: np.ndarray, a: np.ndarray) -> np.ndarray:
        """Variance of each row."""

    def bind(self, x: np.ndarray) -> Bound:
        """Prepare for many evaluations on the training rows `x`."""


def _floored(values: np.ndarray, floor: float) -> np.ndarray:
    real = values.real
    np.maximum(real, floor, out=real)
    return values


def _decay(distance: np.ndarray) -> np.ndarray:
    exponent = _floored(-distance, -_FAR)
    return np.exp(exponent, out=exponent)


RADIAL_FACTOR = {"matern52": 5.0, "matern32": 3.0, "squared_exponential": 0.5}


def radial(family: str, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
    """Correlation between rows in units of their length scales over the root of the family's factor, and a function
    for -2 times its derivative by their squared distance."""
    return _of_squares(family, _row_terms(a) @ _column_terms(b))


def _row_terms(a: np.ndarray) -> np.ndarray:
    return np.concatenate([a, np.einsum("ij,ij->i", a, a)[:, None], np.ones((len(a), 1))], axis=1)


def _column_terms(b: np.ndarray) -> np.ndarray:
    return np.concatenate([-2 * b.T, np.ones((1, len(b))), np.einsum("ij,ij->i", b, b)[None]])


def _of_squares(family: str, squared: np.ndarray) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
    _floored(squared, 1e-30)
    if family == "squared_exponential":
        value = _decay(squared)
        return value, lambda: 2 * value
    distance = np.sqrt(squared)
    decay = _decay(distance)
    distance += 1
    distance *= decay
    if family == "matern32":
        return distance, lambda: decay
    decay *= squared
    decay *= 1 / 3
    decay += distance
    return decay, lambda: distance * (1 / 3)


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
        return self.against(theta, b)(a)

    def against(self, theta: np.ndarray, b: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """`matrix` as a function of `a`, with all work on `b` done once: for one query, that is most of it."""
        columns = np.array(self.columns, int)
        if self.family == "matern52_product":
            scale = np.exp(-theta) * _ROOT5
            return partial(_product_matrix, columns, scale, np.ascontiguousarray((b.take(columns, 1) * scale).T))
        rates, b = np.exp(-2 * theta) * RADIAL_FACTOR[self.family], b.take(columns, 1) - 0.5
        terms = np.vstack([-2 * (b * rates).T, np.broadcast_to(rates[:, None], b.T.shape)])
        return partial(_radial_matrix, self.family, columns, terms, (b * b) @ rates)

    def diagonal(self, theta: np.ndarray, a: np.ndarray) -> np.ndarray:
        return np.ones(len(a))

    def bind(self, x: np.ndarray) -> Bound:
        x = x.take(self.columns, 1) - 0.5
        if self.family == "matern52_product":
            columns = np.ascontiguousarray(x.T)
            return _bind_product(np.abs(columns[:, :, None] - columns[:, None, :]))
        x *= RADIAL_FACTOR[self.family] ** 0.5

        def evaluate(theta: np.ndarray) -> Evaluated:
            places = x * np.exp(-theta)
            value, slope = radial(self.family, places, places)
            return value, lambda: Slopes.of_gaps(slope(), places, places)

        return evaluate


def _radial_matrix(family: str, columns: np.ndarray, terms: np.ndarray, own: np.ndarray, a: np.ndarray) -> np.ndarray:
    a = a.take(columns, 1) - 0.5
    squared = np.concatenate([a, a * a], axis=1).dot(terms)
    squared += own
    return _of_squares(family, squared)[0]


def _product_matrix(columns: np.ndarray, scale: np.ndarray, b: np.ndarray, a: np.ndarray) -> np.ndarray:
    a = a.take(columns, 1) * scale
    total = np.zeros((len(a), b.shape[1]), a.dtype)
    value = np.ones_like(total)
    for left, right in zip(a.T, b, strict=True):
        gap = left[:, None] - right
        gap = gap * np.sign(gap.real) if gap.dtype.kind == "c" else np.abs(gap, out=gap)
        total += gap
        value *= (gap * (1 / 3) + 1) * gap + 1
    return value * np.exp(-total)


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


@dataclass(frozen=True)
class Linear:
    """The dot product of the given `columns`: a linear trend whose slopes are shrunk toward zero."""

    columns: tuple[int, ...]

    def priors(self) -> np.ndarray:
        return np.empty((0, 4))

    def matrix(self, theta: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a.take(self.columns, 1) @ b.take(self.columns, 1).T

    def diagonal(self, theta: np.ndarray, a: np.ndarray) -> np.ndarray:
        return (a.take(self.columns, 1) ** 2).sum(1)

    def bind(self, x: np.ndarray) -> Bound:
        value = self.matrix(np.empty(0), x, x)
        return lambda theta: (value, lambda: np.empty((0, *value.shape)))
