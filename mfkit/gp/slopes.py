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


class Slopes:
    """p symmetric matrices (n, n), one for each parameter, in parameter order."""

    def __init__(self, terms: Sequence[_Stack | _Gaps] = ()) -> None:
        self._terms = terms

    @staticmethod
    def of(matrices: "np.ndarray | Slopes") -> "Slopes":
        """From the matrices themselves, (p, n, n)."""
        return matrices if isinstance(matrices, Slopes) else Slopes([_Stack(matrices)] if len(matrices) else [])

    @staticmethod
    def of_gaps(common: np.ndarray, a: np.ndarray, b: np.ndarray) -> "Slopes":
        """The matrices common[i, j] (a[i, p] - a[j, p]) (b[i, p] - b[j, p]), which all radial kernels have."""
        if a.size * len(a) > _BUILT:
            return Slopes([_Gaps(common, a, b)])
        stack = _differences(a)
        stack *= stack if a is b else _differences(b)
        stack *= common
        return Slopes.of(stack)

    def __add__(self, other: "Slopes") -> "Slopes":
        """These parameters, then the other's."""
        return Slopes([*self._terms, *other._terms])

    def times(self, factor: np.ndarray | float) -> "Slopes":
        """Each matrix times a number, or elementwise times a symmetric matrix."""
        return Slopes([term.times(factor) for term in self._terms])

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
