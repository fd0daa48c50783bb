"""Derivatives of a training covariance by its parameters, in forms that need not be built to be used."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_BUILT = 40_000  # up to this many entries it is faster to build the matrices


@dataclass(frozen=True, eq=False)
class _Stack:
    matrices: np.ndarray  # (p, n, n)

    def times(self, factor: np.ndarray | float) -> "_Stack":
        return _Stack(self.matrices * factor)

    def contract(self, weights: np.ndarray) -> np.ndarray:
        return self.matrices.reshape(len(self.matrices), weights.size) @ weights.ravel()

    def apply(self, columns: np.ndarray) -> np.ndarray:
        return (self.matrices @ columns).transpose(1, 0, 2)


@dataclass(frozen=True, eq=False)
class _Gaps:
    common: np.ndarray  # (n, n)
    a: np.ndarray  # (n, p)
    b: np.ndarray  # (n, p)

    def times(self, factor: np.ndarray | float) -> "_Gaps":
        return _Gaps(self.common * factor, self.a, self.b)

    def contract(self, weights: np.ndarray) -> np.ndarray:
        both = self.common * weights
        return 2 * (self.a * (both.sum(1)[:, None] * self.b - both @ self.b)).sum(0)

    def apply(self, columns: np.ndarray) -> np.ndarray:
        a, b, v = self.a[:, :, None], self.b[:, :, None], columns[:, None, :]

        def mixed(values: np.ndarray) -> np.ndarray:
            return (self.common @ values.reshape(len(values), -1)).reshape(values.shape)

        by_b = mixed(b * v)
        by_a = by_b if self.a is self.b else mixed(a * v)
        return a * (b * mixed(v) - by_b) - b * by_a + mixed(a * b * v)


@dataclass(frozen=True, eq=False)
class _WithSum:
    inner: "Derivatives"
    count: int

    def times(self, factor: np.ndarray | float) -> "_WithSum":
        return _WithSum(self.inner.times(factor), self.count)

    def contract(self, weights: np.ndarray) -> np.ndarray:
        each = self.inner.contract(weights)
        return np.append(each, each[: self.count].sum())

    def apply(self, columns: np.ndarray) -> np.ndarray:
        each = self.inner.apply(columns)
        return np.concatenate([each, each[:, : self.count].sum(1, keepdims=True)], axis=1)


class Derivatives:
    """p symmetric matrices (n, n), one for each parameter, in parameter order."""

    def __init__(self, terms: Sequence[_Stack | _Gaps | _WithSum] = ()) -> None:
        self._terms = terms

    @staticmethod
    def of(matrices: "np.ndarray | Derivatives") -> "Derivatives":
        """From the matrices themselves, (p, n, n)."""
        return (
            matrices if isinstance(matrices, Derivatives) else Derivatives([_Stack(matrices)] if len(matrices) else [])
        )

    @staticmethod
    def of_gaps(common: np.ndarray, a: np.ndarray, b: np.ndarray) -> "Derivatives":
        """The matrices common[i, j] (a[i, p] - a[j, p]) (b[i, p] - b[j, p]), which all radial kernels have."""
        if a.size * len(a) > _BUILT:
            return Derivatives([_Gaps(common, a, b)])
        stack = _differences(a)
        stack *= stack if a is b else _differences(b)
        stack *= common
        return Derivatives.of(stack)

    def __add__(self, other: "Derivatives") -> "Derivatives":
        """These parameters, then the other's."""
        return Derivatives([*self._terms, *other._terms])

    def with_sum(self, count: int) -> "Derivatives":
        """These, then the sum of the first `count`."""
        return Derivatives([_WithSum(self, count)])

    def times(self, factor: np.ndarray | float) -> "Derivatives":
        """Each matrix times a number, or elementwise times a symmetric matrix."""
        return Derivatives([term.times(factor) for term in self._terms])

    def contract(self, weights: np.ndarray) -> np.ndarray:
        """The sum (p,) of each matrix times the symmetric `weights`."""
        return np.concatenate([term.contract(weights) for term in self._terms] or [np.empty(0)])

    def apply(self, columns: np.ndarray) -> np.ndarray:
        """Each matrix times `columns` (n, k), as (n, p, k)."""
        parts = [term.apply(columns) for term in self._terms]
        return np.concatenate(parts or [np.empty((len(columns), 0, columns.shape[1]))], axis=1)


def _differences(columns: np.ndarray) -> np.ndarray:
    rows = np.ascontiguousarray(columns.T)
    return rows[:, :, None] - rows[:, None, :]
