"""Kernels made of other kernels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from mfkit.gp.derivatives import Derivatives
from mfkit.gp.kernels import Bound, Evaluated, Kernel
from mfkit.graph.tensor import Values


@dataclass(frozen=True)
class Scaled:
    """`kernel` times a fitted variance, whose prior is log-normal around `variance` with the log width `width`."""

    kernel: Kernel
    variance: float = 1.0
    width: float = 4.0

    def priors(self) -> np.ndarray:
        centre = np.log(self.variance)
        return np.vstack([self.kernel.priors(), [centre, self.width, centre - 16, centre + 16]])

    def matrix(self, theta: np.ndarray, a: Values, b: np.ndarray) -> Values:
        return np.exp(theta[-1]) * self.kernel.matrix(theta[:-1], a, b)

    def diagonal(self, theta: np.ndarray, a: Values) -> Values:
        return np.exp(theta[-1]) * self.kernel.diagonal(theta[:-1], a)

    def bind(self, x: np.ndarray) -> Bound:
        inner = self.kernel.bind(x)

        def evaluate(theta: np.ndarray) -> Evaluated:
            value, derivatives = inner(theta[:-1])
            scale = np.exp(theta[-1])
            scaled = scale * value
            return scaled, lambda: Derivatives.of(derivatives()).times(scale) + Derivatives.of(scaled[None])

        return evaluate


@dataclass(frozen=True, eq=False)
class Tied:
    """`kernel` with normal priors of this `centre` and `width` (p,), and one more parameter.

    That one is added to the first `count`, which are log length scales. So a few runs can find how smooth a function
    of many inputs is, even where they cannot tell which of the inputs matter.
    """

    kernel: Kernel
    count: int
    centre: np.ndarray
    width: np.ndarray

    def priors(self) -> np.ndarray:
        limits = self.kernel.priors()[:, 2:]
        limits[: self.count] = -5, 7
        own = np.column_stack([np.clip(self.centre, *limits.T), self.width, limits])
        return np.vstack([own, [0.0, 1.0, -4.0, 5.0]])

    def inner(self, theta: np.ndarray) -> np.ndarray:
        """The parameters of `kernel`."""
        inner = theta[:-1].copy()
        inner[: self.count] += theta[-1]
        return inner

    def matrix(self, theta: np.ndarray, a: Values, b: np.ndarray) -> Values:
        return self.kernel.matrix(self.inner(theta), a, b)

    def diagonal(self, theta: np.ndarray, a: Values) -> Values:
        return self.kernel.diagonal(self.inner(theta), a)

    def bind(self, x: np.ndarray) -> Bound:
        inner = self.kernel.bind(x)

        def evaluate(theta: np.ndarray) -> Evaluated:
            value, derivatives = inner(self.inner(theta))
            return value, lambda: Derivatives.of(derivatives()).with_sum(self.count)

        return evaluate


class _Combination:
    """Several kernels, whose parameters stand one after the other."""

    join: np.ufunc

    def __init__(self, *kernels: Kernel) -> None:
        self.kernels = kernels

    @cached_property
    def _slices(self) -> list[slice]:
        ends = np.cumsum([len(kernel.priors()) for kernel in self.kernels]).tolist()
        return list(map(slice, [0, *ends], ends))

    def _parts(self, theta: np.ndarray) -> Iterator[tuple[Kernel, np.ndarray]]:
        return zip(self.kernels, (theta[part] for part in self._slices), strict=True)

    def _chain(self, derivatives: Derivatives, others: list[np.ndarray]) -> Derivatives:
        """One kernel's derivatives as those of the whole, given the values of the `others`."""
        return derivatives

    def priors(self) -> np.ndarray:
        return np.vstack([kernel.priors() for kernel in self.kernels])

    def matrix(self, theta: np.ndarray, a: Values, b: np.ndarray) -> Values:
        return reduce(self.join, (kernel.matrix(own, a, b) for kernel, own in self._parts(theta)))

    def diagonal(self, theta: np.ndarray, a: Values) -> Values:
        return reduce(self.join, (kernel.diagonal(own, a) for kernel, own in self._parts(theta)))

    def bind(self, x: np.ndarray) -> Bound:
        bound = [kernel.bind(x) for kernel in self.kernels]

        def evaluate(theta: np.ndarray) -> Evaluated:
            results = [each(theta[part]) for each, part in zip(bound, self._slices, strict=True)]
            values = [value for value, _ in results]

            def derivatives() -> Derivatives:
                parts = (Derivatives.of(own()) for _, own in results)
                return sum(
                    (self._chain(each, values[:i] + values[i + 1 :]) for i, each in enumerate(parts)), Derivatives()
                )

            return reduce(self.join, values), derivatives

        return evaluate


class Sum(_Combination):
    """The covariance of independent processes added up."""

    join = np.add


class Product(_Combination):
    """The covariance of independent processes multiplied."""

    join = np.multiply

    def _chain(self, derivatives: Derivatives, others: list[np.ndarray]) -> Derivatives:
        return derivatives.times(reduce(np.multiply, others))
