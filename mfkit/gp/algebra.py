"""Kernels made of other kernels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mfkit.gp.kernels import Bound, Evaluated, Kernel
from mfkit.gp.slopes import Slopes


@dataclass(frozen=True)
class Scaled:
    """`kernel` times a fitted variance, whose prior is log-normal around `variance` with the log width `width`."""

    kernel: Kernel
    variance: float = 1.0
    width: float = 4.0

    def priors(self) -> np.ndarray:
        centre = np.log(self.variance)
        return np.vstack([self.kernel.priors(), [centre, self.width, centre - 16, centre + 16]])

    def matrix(self, theta: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.exp(theta[-1]) * self.kernel.matrix(theta[:-1], a, b)

    def diagonal(self, theta: np.ndarray, a: np.ndarray) -> np.ndarray:
        return np.exp(theta[-1]) * self.kernel.diagonal(theta[:-1], a)

    def bind(self, x: np.ndarray) -> Bound:
        inner = self.kernel.bind(x)

        def evaluate(theta: np.ndarray) -> Evaluated:
            value, slopes = inner(theta[:-1])
            scale = np.exp(theta[-1])
            scaled = scale * value
            return scaled, lambda: Slopes.of(slopes()).times(scale) + Slopes.of(scaled[None])

        return evaluate


@dataclass(frozen=True, eq=False)
class Informed:
    """`kernel` with the priors of its parameters moved to `centre` (p,), with the widths `width` (p,)."""

    kernel: Kernel
    centre: np.ndarray
    width: np.ndarray

    def priors(self) -> np.ndarray:
        low, high = self.kernel.priors()[:, 2:].T
        return np.column_stack([np.clip(self.centre, low, high), self.width, low, high])

    def matrix(self, theta: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self.kernel.matrix(theta, a, b)

    def diagonal(self, theta: np.ndarray, a: np.ndarray) -> np.ndarray:
        return self.kernel.diagonal(theta, a)

    def bind(self, x: np.ndarray) -> Bound:
        return self.kernel.bind(x)


@dataclass(frozen=True)
class _Pair:
    left: Kernel
    right: Kernel

    @cached_property
    def _cut(self) -> int:
        return len(self.left.priors())

    def _join(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _chain(self, slopes: Slopes, other: np.ndarray) -> Slopes:
        raise NotImplementedError

    def priors(self) -> np.ndarray:
        return np.vstack([self.left.priors(), self.right.priors()])

    def matrix(self, theta: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self._join(self.left.matrix(theta[: self._cut], a, b), self.right.matrix(theta[self._cut :], a, b))

    def diagonal(self, theta: np.ndarray, a: np.ndarray) -> np.ndarray:
        return self._join(self.left.diagonal(theta[: self._cut], a), self.right.diagonal(theta[self._cut :], a))

    def bind(self, x: np.ndarray) -> Bound:
        left, right = self.left.bind(x), self.right.bind(x)

        def evaluate(theta: np.ndarray) -> Evaluated:
            (a, slopes_a), (b, slopes_b) = left(theta[: self._cut]), right(theta[self._cut :])
            return self._join(
                a, b
            ), lambda: self._chain(Slopes.of(slopes_a()), b) + self._chain(Slopes.of(slopes_b()), a)

        return evaluate


class Sum(_Pair):
    """The covariance of two independent processes added up."""

    def _join(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return left + right

    def _chain(self, slopes: Slopes, other: np.ndarray) -> Slopes:
        return slopes


class Product(_Pair):
    """The covariance of two independent processes multiplied."""

    def _join(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return left * right

    def _chain(self, slopes: Slopes, other: np.ndarray) -> Slopes:
        return slopes.times(other)
